//! One operand of a staged contraction: how a block of it lies in workgroup memory, and how it gets there.

use super::Workgroup;
use super::indices::Indices;
use super::kernel::{Computed, Kernel, loops_of, with_indices};
use super::staged::{Terms, Tile};
use crate::ir::loops::uses;
use crate::ir::warpgroups::{SWIZZLE_PERIOD, SWIZZLED_LINE};
use crate::ir::{AffineExpr, Attr, Builder, Mixed, NvGpu, Op, Schedule, Type, Value};
use crate::target::CHUNK_BYTES;
use Mixed::Static;

pub struct Operand {
    pub value: Value,
    /// 0 if it follows the rows, and 1 if the columns; their loop; and how many a tile has.
    pub side: usize,
    dim: usize,
    length: i64,
    /// Whether terms are neighbours in memory, as they are in its source.
    pub terms_are_inner: bool,
    /// The elements from one line of its buffer to the next, and in the whole of it.
    pub lead: i64,
    pub size: i64,
    /// If it is swizzled, the elements of a panel, which holds one stretch of each line.
    panel: Option<i64>,
    /// The neighbouring elements that one thread stages, and their loop.
    run: i64,
    along: usize,
    /// The input that it copies, if it can do so asynchronously.
    pub copied: Option<usize>,
}

fn bytes(value: Value) -> i64 {
    value.ty().bytes().unwrap_or(8) as i64
}

/// An input that varies as the value does, and that it is computed from.
fn source(kernel: &Kernel, value: Value) -> Option<usize> {
    match kernel.definitions.get(&value) {
        Some(op) => source(
            kernel,
            uses(op).into_iter().find(|&it| kernel.varies(it) == kernel.varies(value))?,
        ),
        None => kernel.op.body.args[..kernel.op.inputs.len()].iter().position(|&it| it == value),
    }
}

impl Operand {
    pub fn new(
        kernel: &Kernel,
        group: &Workgroup,
        value: Value,
        (side, dim, length): (usize, usize, i64),
    ) -> Self {
        let Schedule { block, prefetches, tensor_cores, warpgroups, .. } = kernel.schedule;
        let input = source(kernel, value);
        let results = input.map_or(&[][..], |nth| &kernel.op.maps[nth].results);
        let terms_are_inner = results.last().is_none_or(|last| loops_of(last) >> dim & 1 == 0);
        let (inner, lines) = if terms_are_inner { (block, length) } else { (length, block) };
        let along = kernel.reduced.last().copied().filter(|_| terms_are_inner).unwrap_or(dim);
        let chunk = CHUNK_BYTES / bytes(value);
        let in_chunks = input.filter(|&nth| {
            let others = &results[..results.len().saturating_sub(1)];
            inner % chunk == 0
                && results.last() == Some(&AffineExpr::Dim(along))
                && others.iter().all(|other| loops_of(other) >> along & 1 == 0)
                && group.facts.has_rows_of(kernel.op.inputs[nth], chunk)
        });
        let copied = in_chunks.filter(|&nth| {
            prefetches
                && group.gpu.async_copies
                && kernel.op.body.args[nth] == value
                && group.is_global(kernel.op.inputs[nth])
        });
        let run = in_chunks.map_or(1, |_| chunk);
        // Padding by one access puts the lines in different banks.
        let padding = if terms_are_inner && !tensor_cores { run } else { chunk };
        let (lead, size) = match warpgroups {
            true => (SWIZZLED_LINE, lines * inner),
            false => (inner + padding, lines * (inner + padding)),
        };
        let panel = warpgroups.then_some(lines * SWIZZLED_LINE);
        Self { value, side, dim, length, terms_are_inner, lead, size, panel, run, along, copied }
    }

    pub fn element_bytes(&self) -> i64 {
        bytes(self.value)
    }

    /// A pair of numbers for a line and a place within it, as one for the tile's side and the terms, or back.
    fn turned<T>(&self, [a, b]: [T; 2]) -> [T; 2] {
        if self.terms_are_inner { [a, b] } else { [b, a] }
    }

    pub fn place(&self, b: &mut Builder, start: Mixed, along_and_term: [Mixed; 2]) -> Mixed {
        let [line, mut within] = self.turned(along_and_term);
        if let Some(elements) = self.panel {
            let [panel, rest] = b.divide(within, Static(SWIZZLED_LINE));
            let phase = b.divide(line, Static(SWIZZLE_PERIOD))[1];
            let flips = b.times(phase, Static(SWIZZLE_PERIOD));
            let rest = b.xor(rest, flips);
            within = b.scaled(panel, elements, rest);
        }
        let place = b.scaled(line, self.lead, within);
        b.plus(start, place)
    }

    /// The whole workgroup puts one block at `start` in `buffer`.
    pub fn stage(
        &self,
        kernel: &Kernel,
        group: &Workgroup,
        (tile, terms): (&Tile, &Terms),
        (buffer, start): (Value, Mixed),
        b: &mut Builder,
    ) {
        let (depth, threads) = (kernel.schedule.block, group.threads());
        let [lines, runs] = self.turned([self.length, depth]);
        let (all, runs) = (Static(lines * runs / self.run), runs / self.run);
        let rounds = b.pieces(all, threads);
        b.unroll(rounds, &[], |b, round, _| {
            let position = b.scaled(round, threads, group.thread);
            let has_work = b.inside(position, all, threads);
            b.when(has_work, |b| {
                // Where it can, a thread keeps its place in the line, so that its addresses differ by constants.
                let [line, nth] = if threads % runs == 0 {
                    let [line, nth] = b.divide(group.thread, Static(runs));
                    [b.scaled(round, threads / runs, line), nth]
                } else {
                    b.divide(position, Static(runs))
                };
                let first = b.times(nth, Static(self.run));
                let [along, term] = self.turned([line, first]);
                let place = self.place(b, start, [along, term]);
                let exists = [
                    b.inside(along, tile.sizes[self.side], self.length),
                    b.inside(term, terms.count, depth),
                ];
                let exists = b.both(exists[0], exists[1]);
                let copy = |b: &mut Builder| {
                    let (index, position) =
                        (b.plus(tile.first[self.dim], along), b.plus(terms.first, term));
                    let indices = with_indices(&tile.first, &[self.dim], &[index]);
                    let indices = kernel.at_term(b, &indices, position);
                    self.copy_run(kernel, &indices, (buffer, place), b);
                    vec![]
                };
                // Tensor cores take whole blocks, so the terms that are missing become -0 times 0.
                let pad = |b: &mut Builder| {
                    let zero = b.constant(if self.side == 0 { 0x8000 } else { 0 }, self.value.ty());
                    store_run(b, &vec![zero; self.run as usize], (buffer, place));
                    vec![]
                };
                match exists.filter(|_| kernel.schedule.tensor_cores) {
                    Some(exists) => drop(b.if_else(exists, copy, pad)),
                    None => b.when(exists, |b| drop(copy(b))),
                }
            });
            vec![]
        });
    }

    /// `indices` are those of the run's first element.
    fn copy_run(&self, kernel: &Kernel, indices: &[Mixed], to: (Value, Mixed), b: &mut Builder) {
        if let Some(input) = self.copied {
            let subscripts = kernel.subscripts(b, input, indices);
            return start_copy(b, (kernel.op.inputs[input], &subscripts), to, self.run);
        }
        let (along, mut known) = (self.along, Computed::default());
        let value = |nth| {
            let index = b.plus(indices[along], Static(nth));
            kernel.value(b, self.value, &with_indices(indices, &[along], &[index]), &mut known)
        };
        let values: Vec<Value> = (0..self.run).map(value).collect();
        store_run(b, &values, to);
    }
}

fn store_run(b: &mut Builder, values: &[Value], (buffer, first): (Value, Mixed)) {
    for (&value, nth) in values.iter().zip(0..) {
        let place = b.plus(first, Static(nth));
        b.store(value, buffer, &[place]);
    }
}

fn start_copy(
    b: &mut Builder,
    (source, from): (Value, &[Mixed]),
    (target, to): (Value, Mixed),
    elements: i64,
) {
    let (from, to) = (Vec::from_iter(from.iter().map(|&it| b.materialise(it))), b.materialise(to));
    let copy = Op::segmented(
        NvGpu::AsyncCopy,
        &[&[target], &[to], &[source], &from, &[]],
        &[Type::copy_token()],
    );
    b.push(
        copy.with("dstElements", Attr::Int(elements.into(), Type::index()))
            .with("bypassL1", Attr::Unit),
    );
}
