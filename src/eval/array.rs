//! Dense arrays whose elements may be undefined: every tensor and vector, and a run's inputs and results.

use super::layout::{Layout, Window, check_bounds};
use super::scalar::Number;
use crate::ir::{Signedness, Type, TypeKind};
use crate::{Error, Result};
use rustc_hash::FxBuildHasher;
use std::fmt;
use std::hash::BuildHasher;

/// An element's bits, zero-extended; `None` when it is undefined.
pub type Cell = Option<u64>;

/// An argument or a result of a function. A scalar is an array of rank 0.
///
/// It prints as nested lists, with `?` for an undefined element, and `(re, im)` for a complex one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    pub(crate) element: Type,
    pub(crate) shape: Vec<i64>,
    /// Row-major. A complex element is two: its real part, then its imaginary part.
    pub(crate) cells: Vec<Cell>,
}

impl Array {
    pub(crate) fn scalar(element: Type, cell: Cell) -> Self {
        Self { element, shape: vec![], cells: vec![cell] }
    }

    /// A scalar of this type from a literal such as `-3`, `2.5`, `nan`, `true` or `(1,-2)`.
    pub(crate) fn literal(ty: Type, text: &str) -> Result<Self> {
        if ty.is_complex() {
            let parts = text.trim_start_matches('(').trim_end_matches(')');
            let (re, im) = parts.split_once(',').unwrap_or((parts, "0"));
            let [re, im] = [re, im].map(|part| Self::literal(ty.part(), part.trim()));
            return Ok(Self { element: ty, shape: vec![], cells: [re?.cells, im?.cells].concat() });
        }
        let number = Number::of(ty)?;
        let bits = match (number.float, text) {
            (Some(kind), _) => text.parse().ok().map(|value| kind.to_bits(value)),
            (None, "true" | "false") if number.width == 1 => Some((text == "true").into()),
            (None, _) => text
                .parse::<i128>()
                .ok()
                .filter(|value| (-1 << (number.width - 1)..1 << number.width).contains(value))
                .map(|value| number.wrap(value)),
        };
        match bits {
            None => Err(Error::new(format!("`{text}` is not a value of type {ty}"))),
            bits => Ok(Self::scalar(ty, bits)),
        }
    }

    /// The size of each dimension.
    pub fn shape(&self) -> &[i64] {
        &self.shape
    }

    /// How many elements are undefined.
    pub fn undefined(&self) -> usize {
        self.cells.chunks(self.element.parts()).filter(|parts| parts.contains(&None)).count()
    }

    pub(crate) fn layout(&self) -> Layout {
        Layout::row_major(&self.shape)
    }

    pub(crate) fn position(&self, point: &[i64]) -> Result<usize> {
        check_bounds(point, &self.shape)?;
        Ok(point.iter().zip(&self.shape).fold(0, |position, (i, size)| position * size + i)
            as usize)
    }

    pub(crate) fn at(&self, point: &[i64]) -> Result<Cell> {
        Ok(self.cells[self.position(point)?])
    }

    /// The cells of one element, which may be complex.
    pub(super) fn parts_at(&self, point: &[i64]) -> Result<&[Cell]> {
        let parts = self.element.parts();
        Ok(&self.cells[self.position(point)? * parts..][..parts])
    }

    pub(crate) fn set(&mut self, point: &[i64], parts: &[Cell]) -> Result<()> {
        let position = self.position(point)?;
        self.cells[position * parts.len()..][..parts.len()].copy_from_slice(parts);
        Ok(())
    }

    /// Where the cells are of the elements that `layout` picks.
    pub(super) fn cells_of(&self, layout: &Layout) -> impl Iterator<Item = usize> + use<> {
        let parts = self.element.parts();
        layout
            .positions()
            .into_iter()
            .flat_map(move |at| (0..parts).map(move |part| at as usize * parts + part))
    }

    /// Where a block of these sizes lies when it starts at `offsets`.
    pub(super) fn block(&self, offsets: Vec<i64>, sizes: &[i64]) -> Result<Layout> {
        self.layout().slice(&Window {
            offsets,
            sizes: sizes.to_vec(),
            strides: vec![1; sizes.len()],
        })
    }

    /// The elements that `layout` picks.
    pub(crate) fn gather(&self, layout: Layout) -> Self {
        let cells = self.cells_of(&layout).map(|at| self.cells[at]).collect();
        Self { element: self.element, shape: layout.sizes, cells }
    }

    /// The inverse of `gather`.
    pub(crate) fn scatter(&mut self, layout: &Layout, source: &Self) -> Result<()> {
        layout.check_sizes(&source.shape)?;
        for (at, cell) in self.cells_of(layout).zip(&source.cells) {
            self.cells[at] = *cell;
        }
        Ok(())
    }

    pub(crate) fn show(&self, cell: Cell) -> String {
        let (Some(bits), Ok(number)) = (cell, Number::of(self.element)) else { return "?".into() };
        match (number.float, self.element.part().kind()) {
            (Some(kind), _) if number.width < 64 => format!("{:?}", kind.value_of(bits) as f32),
            (Some(kind), _) => format!("{:?}", kind.value_of(bits)),
            _ if number.width == 1 => (bits == 1).to_string(),
            (_, TypeKind::Int { signedness: Signedness::Unsigned, .. }) => bits.to_string(),
            _ => number.signed(bits).to_string(),
        }
    }

    pub(crate) fn fingerprint(&self) -> u64 {
        FxBuildHasher.hash_one((&self.shape, &self.cells))
    }

    pub(crate) fn check_sizes_of(&self, other: &Self) -> std::result::Result<(), String> {
        match self.shape == other.shape {
            true => Ok(()),
            false => Err(format!("has sizes {:?}, not {:?}", other.shape, self.shape)),
        }
    }

    /// Names the first of the positions at which `other` is wrong, and what was allowed there.
    pub(crate) fn describe_difference(
        &self,
        other: &Self,
        mut wrong: impl Iterator<Item = usize>,
        allowance: impl Fn(usize) -> String,
    ) -> Option<String> {
        let first = wrong.next()?;
        let (is, not) = (other.show(other.cells[first]), self.show(self.cells[first]));
        let part = if self.element.is_complex() {
            ["the real part of ", "the imaginary part of "][first % 2]
        } else {
            ""
        };
        Some(format!(
            "has {is} for {not}{} at {part}element {} of sizes {:?}, and differs at {} more",
            allowance(first),
            first / self.element.parts(),
            self.shape,
            wrong.count()
        ))
    }

    fn write(&self, out: &mut fmt::Formatter, shape: &[i64], cells: &[Cell]) -> fmt::Result {
        let Some((&rows, inner)) = shape.split_first() else {
            return match *cells {
                [re, im] => write!(out, "({}, {})", self.show(re), self.show(im)),
                _ => out.write_str(&self.show(cells[0])),
            };
        };
        out.write_str("[")?;
        for row in 0..rows as usize {
            out.write_str(if row == 0 { "" } else { ", " })?;
            let length = cells.len() / rows as usize;
            self.write(out, inner, &cells[row * length..][..length])?;
        }
        out.write_str("]")
    }
}

impl fmt::Display for Array {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.write(out, &self.shape, &self.cells)
    }
}
