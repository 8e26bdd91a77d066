//! Runs the products of warpgroups. Each thread works out its own sums, from the addresses that tensor cores would read.

use super::array::{Array, Cell};
use super::gpu::sum_of_products;
use super::memory::View;
use super::value::Val;
use super::worker::{Worker, unsupported};
use crate::ir::warpgroups::{Product, WARPGROUP_SIZE, Warpgroup, descriptor};
use crate::ir::{FRAGMENT, FloatKind, Op, Type};
use crate::{Error, Result};
use std::collections::VecDeque;

/// The elements of one row or column, as a product found them.
struct Reading {
    view: View,
    places: Vec<i64>,
    cells: Vec<Cell>,
}

/// What a thread's products read while they are under way, by group. The last group is still open.
#[derive(Default)]
pub struct Products(VecDeque<Vec<Reading>>);

impl Products {
    fn open(&mut self) -> &mut Vec<Reading> {
        let last = self.0.len().max(1) - 1;
        self.0.resize_with(last + 1, Vec::new);
        &mut self.0[last]
    }
}

/// In bytes: 128 to a line, whose chunks of 16 are permuted by bits 7 to 9.
fn address(descriptor: u64, terms_are_inner: bool, along: i64, term: i64) -> i64 {
    let field = |shift: u32| (descriptor >> shift & descriptor::FIELD) as i64 * 16;
    let (line, within, panel) =
        if terms_are_inner { (along, term, 0) } else { (term, along % 64, along / 64) };
    let lines = line / 8 * field(descriptor::PERIOD_STRIDE) + line % 8 * 128;
    let plain = field(0) + panel * field(descriptor::PANEL_STRIDE) + lines + within * 2;
    plain ^ (plain >> 3 & 0x70)
}

impl Worker<'_> {
    /// Only a thread of a launch has warpgroups.
    pub(super) fn warpgroup(&mut self, op: &Op, args: &[Val]) -> Result<Vec<Val>> {
        let refused = || unsupported(op.kind);
        let (thread, kind) = self.gpu_thread.as_mut().zip(Warpgroup::of(op)).ok_or_else(refused)?;
        let position = || {
            op.ints("position")
                .first()
                .map(|&it| it as usize)
                .filter(|&it| it < 256)
                .ok_or_else(refused)
        };
        let results = match (kind, args) {
            (Warpgroup::PublishMemory | Warpgroup::PublishSums, []) => vec![],
            (Warpgroup::CreateGroup, []) => {
                thread.products.open();
                thread.products.0.push_back(vec![]);
                vec![]
            }
            (Warpgroup::Wait, []) => {
                let left = (op.int("group").unwrap_or(0) as usize).saturating_add(1);
                let done = thread.products.0.len().saturating_sub(left);
                for Reading { view, places, cells } in thread.products.0.drain(..done).flatten() {
                    let now = places.iter().map(|&it| self.world.memory.load(&view, it));
                    if now.collect::<Result<Vec<_>>>()? != cells {
                        return Err(Error::new(
                            "an operand changed while tensor cores were reading it",
                        ));
                    }
                }
                vec![]
            }
            (Warpgroup::Insert, [sums, value]) => {
                let mut cells = sums.dense().map_or(vec![], |it| it.cells.clone());
                cells.resize(cells.len().max(position()? + 1), None);
                cells[position()?] = value.cell()?;
                let (element, shape) = (Type::float(FloatKind::F32), vec![cells.len() as i64]);
                vec![Array { element, shape, cells }.into()]
            }
            (Warpgroup::Extract, [sums]) => {
                let is_done = thread.products.0.iter().all(Vec::is_empty);
                let cell = sums.dense()?.cells.get(position()?).copied().flatten();
                vec![Val::Scalar(cell.filter(|_| is_done))]
            }
            (Warpgroup::Multiply, [sums, left, right]) => {
                let (product, mut sums) =
                    (Product::of(op).ok_or_else(refused)?, sums.dense()?.clone());
                let member = thread.id % WARPGROUP_SIZE;
                let (top, first) = (member / 32 * FRAGMENT + member % 32 / 4, member % 4 * 2);
                self.spend((product.share() * FRAGMENT) as u64)?;
                let rows =
                    [self.read(product, (0, left), top)?, self.read(product, (0, left), top + 8)?];
                for (sums, eighth) in sums.cells.chunks_exact_mut(4).zip(0..product.columns / 8) {
                    for next in 0..2 {
                        let column =
                            self.read(product, (1, right), eighth * 8 + first + next as i64)?;
                        for (row, sum) in rows.iter().zip([next, next + 2]) {
                            let terms = row.iter().copied().zip(column.iter().copied());
                            sums[sum] = sum_of_products(
                                &mut self.world.arithmetic,
                                product.element,
                                sums[sum],
                                terms,
                            )?;
                        }
                    }
                }
                vec![sums.into()]
            }
            _ => return Err(refused()),
        };
        (results.len() == op.results.len()).then_some(results).ok_or_else(refused)
    }

    /// The terms of one row of the left operand, or of one column of the right.
    fn read(
        &mut self,
        product: Product,
        (side, descriptor): (usize, &Val),
        along: i64,
    ) -> Result<Vec<Cell>> {
        let descriptor = descriptor.index()? as u64;
        let address = |term| address(descriptor, product.terms_are_inner[side], along, term);
        let misplaced =
            || Error::new("a descriptor names no swizzled operand of its type in workgroup memory");
        let thread = self.gpu_thread.as_mut().ok_or_else(misplaced)?;
        let (start, view) =
            thread.buffers.iter().rfind(|(start, _)| *start <= address(0)).ok_or_else(misplaced)?;
        if descriptor >> 46 << 46 != descriptor::IS_SWIZZLED
            || view.element != Type::float(product.element)
        {
            return Err(misplaced());
        }
        let places = (0..FRAGMENT).map(|term| view.layout.position(&[(address(term) - start) / 2]));
        let places = places.collect::<Result<Vec<_>>>()?;
        let cells = places
            .iter()
            .map(|&it| self.world.memory.load(view, it))
            .collect::<Result<Vec<_>>>()?;
        let reading = Reading { view: view.clone(), places, cells: cells.clone() };
        thread.products.open().push(reading);
        Ok(cells)
    }
}
