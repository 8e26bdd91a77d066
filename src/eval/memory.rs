//! Buffers, and the checks on every access to them.

use super::array::{Array, Cell};
use super::layout::{Layout, count};
use super::races::{Clock, Shadow};
use super::scalar::Number;
use super::value::Val;
use crate::ir::{Span, Type};
use crate::{Error, Result};
use std::collections::BTreeSet;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The caller's, with the argument's position.
    Argument(usize),
    Global,
    /// The only kind that the program frees.
    Heap,
    /// It lives until its scope ends.
    Stack,
}

pub struct Buffer {
    pub origin: Origin,
    pub read_only: bool,
    pub allocated_at: Span,
    pub freed_at: Option<Span>,
    pub cells: Vec<Cell>,
    cell_bytes: u64,
    address: u64,
    shadow: Shadow,
}

#[derive(Clone, Debug)]
pub struct View {
    pub buffer: usize,
    pub element: Type,
    pub layout: Layout,
    /// The cell at position 0, and the cells to an element. A cell is a number or, under `memref.view`, a byte.
    pub base: i64,
    pub width: i64,
}

impl View {
    pub fn with(&self, layout: Layout) -> Self {
        Self { layout, ..*self }
    }

    /// The position of each element, with the number of each of its parts.
    fn parts(&self) -> impl Iterator<Item = (i64, usize)> + use<> {
        let parts = self.element.parts();
        self.layout
            .positions()
            .into_iter()
            .flat_map(move |at| (0..parts).map(move |part| (at, part)))
    }

    /// Where in the buffer the element at `position` starts.
    fn first_cell(&self, position: i64) -> i64 {
        self.base.wrapping_add(position.wrapping_mul(self.width))
    }
}

#[derive(Default)]
pub struct Memory {
    pub buffers: Vec<Buffer>,
    pub clock: Clock,
    /// The op that is running.
    pub span: Span,
    pub live_cells: u64,
    pub bytes_allocated: u64,
    pub bytes_copied: u64,
    /// Argument and cell, when they are recorded.
    pub reads: Option<BTreeSet<(usize, usize)>>,
}

impl Memory {
    /// The address has the stated alignment and no more, so that assuming more is caught.
    pub fn allocate(
        &mut self,
        element: Type,
        layout: Layout,
        origin: Origin,
        alignment: u64,
    ) -> Result<View> {
        let cell_bytes = u64::from(Number::of(element)?.width.div_ceil(8)).next_power_of_two();
        let cells = vec![None; layout.extent().max(0) as usize * element.parts()];
        self.live_cells += cells.len() as u64;
        if origin == Origin::Heap {
            self.bytes_allocated += cells.len() as u64 * cell_bytes;
        }
        let buffer = self.buffers.len();
        self.buffers.push(Buffer {
            origin,
            read_only: false,
            allocated_at: self.span,
            freed_at: None,
            cells,
            cell_bytes,
            address: ((buffer as u64 + 1) << 36).wrapping_add(alignment.max(cell_bytes)),
            shadow: Shadow::default(),
        });
        Ok(View { buffer, element, layout, base: 0, width: element.parts() as i64 })
    }

    pub fn release(&mut self, buffer: usize) {
        let buffer = &mut self.buffers[buffer];
        self.live_cells -= buffer.cells.len() as u64;
        (buffer.freed_at, buffer.cells, buffer.shadow) =
            (Some(self.span), vec![], Shadow::default());
    }

    pub fn free(&mut self, view: &View) -> Result<()> {
        let buffer = &mut self.buffers[view.buffer];
        if buffer.origin != Origin::Heap {
            return Err(Error::new("a buffer that is not from `memref.alloc` is freed"));
        }
        if let Some(first) = buffer.freed_at {
            return Err(Error::new("double free").with_note(first, "first freed here"));
        }
        let length = buffer.cells.len();
        (0..length).try_for_each(|at| buffer.shadow.write(at, length, &self.clock, self.span))?;
        self.release(view.buffer);
        Ok(())
    }

    pub fn address(&self, view: &View, position: i64) -> u64 {
        let buffer = &self.buffers[view.buffer];
        buffer
            .address
            .wrapping_add((view.first_cell(position) as u64).wrapping_mul(buffer.cell_bytes))
    }

    pub fn check_alignment(
        &self,
        view: &View,
        position: i64,
        alignment: Option<i64>,
    ) -> Result<()> {
        match alignment {
            Some(bytes @ 1..) if !self.address(view, position).is_multiple_of(bytes as u64) => {
                Err(Error::new(format!("the address is not known to be aligned to {bytes} bytes")))
            }
            _ => Ok(()),
        }
    }

    /// The cells of one part of the element at `position`.
    fn locate(&self, view: &View, position: i64, part: usize) -> Result<Range<usize>> {
        let buffer = &self.buffers[view.buffer];
        if let Some(freed) = buffer.freed_at {
            return Err(Error::new("use after free").with_note(freed, "freed here"));
        }
        let (first, length) = (view.first_cell(position), buffer.cells.len());
        if first < 0 || first > length as i64 - view.width {
            let message = format!("out of bounds: element {first} of a buffer of {length}");
            return Err(Error::new(message).with_note(buffer.allocated_at, "allocated here"));
        }
        let each = view.width as usize / view.element.parts();
        let first = first as usize + part * each;
        Ok(first..first + each)
    }

    pub fn load(&mut self, view: &View, position: i64) -> Result<Cell> {
        self.load_part(view, position, 0)
    }

    fn load_part(&mut self, view: &View, position: i64, part: usize) -> Result<Cell> {
        let cells = self.locate(view, position, part)?;
        let (first, buffer) = (cells.start, &mut self.buffers[view.buffer]);
        if let (Some(reads), Origin::Argument(argument)) = (&mut self.reads, buffer.origin) {
            reads.insert((argument, first));
        }
        buffer.shadow.read(first, buffer.cells.len(), &self.clock, self.span)?;
        if cells.len() == 1 {
            return Ok(buffer.cells[first]);
        }
        let bytes = buffer.cells[cells].iter();
        Ok(bytes.rev().try_fold(0, |bits, byte| Some(bits << 8 | (*byte)?)))
    }

    pub fn store(&mut self, view: &View, position: i64, cell: Cell) -> Result<()> {
        self.store_part(view, position, 0, cell)
    }

    fn store_part(&mut self, view: &View, position: i64, part: usize, cell: Cell) -> Result<()> {
        let cells = self.locate(view, position, part)?;
        let (first, buffer) = (cells.start, &mut self.buffers[view.buffer]);
        if buffer.read_only {
            return Err(Error::new(match buffer.origin {
                Origin::Argument(position) => {
                    format!("argument {position} is read-only, and is written")
                }
                _ => "a read-only buffer is written".into(),
            }));
        }
        buffer.shadow.write(first, buffer.cells.len(), &self.clock, self.span)?;
        if cells.len() == 1 {
            buffer.cells[first] = cell;
            return Ok(());
        }
        for (nth, byte) in buffer.cells[cells].iter_mut().enumerate() {
            *byte = cell.map(|bits| bits >> (8 * nth) & 0xff);
        }
        Ok(())
    }

    pub fn load_at(&mut self, view: &View, point: &[i64]) -> Result<Val> {
        let position = view.layout.position(point)?;
        let mut part = |nth| self.load_part(view, position, nth);
        Ok(match view.element.is_complex() {
            true => Val::element(view.element, &[part(0)?, part(1)?]),
            false => Val::Scalar(part(0)?),
        })
    }

    pub fn store_at(&mut self, view: &View, point: &[i64], element: &Val) -> Result<()> {
        let (position, mut parts) =
            (view.layout.position(point)?, element.cells()?.iter().enumerate());
        parts.try_for_each(|(part, cell)| self.store_part(view, position, part, *cell))
    }

    pub fn read(&mut self, view: &View) -> Result<Array> {
        let cells = view.parts().map(|(at, part)| self.load_part(view, at, part));
        let cells = cells.collect::<Result<_>>()?;
        Ok(Array { element: view.element, shape: view.layout.sizes.clone(), cells })
    }

    pub fn write(&mut self, view: &View, array: &Array) -> Result<()> {
        view.layout.check_sizes(&array.shape)?;
        let mut cells = view.parts().zip(&array.cells);
        cells.try_for_each(|((at, part), cell)| self.store_part(view, at, part, *cell))
    }

    /// As `memcpy`: the two ends are the same elements, or share none.
    pub fn copy(&mut self, source: &View, target: &View) -> Result<()> {
        if (source.buffer, source.base) == (target.buffer, target.base) {
            let (from, to) = (source.layout.positions(), target.layout.positions());
            let read: BTreeSet<i64> = from.iter().copied().collect();
            if from != to && to.iter().any(|at| read.contains(at)) {
                return Err(Error::new("the source and the target of a copy overlap"));
            }
        }
        self.count_copy(source);
        let array = self.read(source)?;
        self.write(target, &array)
    }

    pub fn count_copy(&mut self, view: &View) {
        self.bytes_copied += count(&view.layout.sizes) as u64 * view.element.bytes().unwrap_or(0);
    }
}
