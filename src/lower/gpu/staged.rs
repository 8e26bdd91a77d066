//! A contraction whose operands pass through workgroup memory, one block of its terms at a time.
//!
//! What is staged is whatever the body computes from a row alone or from a column alone, so each is computed once for a tile.

use super::Workgroup;
use super::indices::Indices;
use super::kernel::{Computed, Kernel, Point, loops_of, with_indices};
use super::tensor_cores::{self, factors};
use super::threads::spread;
use crate::ir::loops::uses;
use crate::ir::{AffineExpr, Attr, Builder, Mixed, NvGpu, Op, Schedule, Type, Value};
use Mixed::Static;
use indexmap::IndexSet;

/// What one asynchronous copy moves.
const CHUNK_BYTES: i64 = 16;

pub struct Staged<'a> {
    /// The loops along a tile's rows and along its columns, and its length along each.
    pub dims: [usize; 2],
    pub lengths: [i64; 2],
    pub operands: Vec<Operand>,
    /// The sum, if tensor cores take it.
    pub fold: Option<&'a Op>,
}

pub struct Operand {
    value: Value,
    /// 0 if it follows the rows, and 1 if the columns.
    side: usize,
    /// Whether terms are neighbours in memory, as they are in its source.
    pub terms_are_inner: bool,
    /// The elements from one line of its buffer to the next, and in the whole of it.
    pub lead: i64,
    size: i64,
    /// The input that it copies, if it can do so asynchronously.
    copied: Option<usize>,
}

/// A workgroup's tile: the indices of its first result, and the rows and columns that exist.
pub struct Tile {
    pub first: Vec<Mixed>,
    pub sizes: [Mixed; 2],
}

/// One block of terms: the first, their number, and each operand's buffer with the block's place in it.
pub struct Terms {
    first: Mixed,
    count: Mixed,
    pub places: Vec<(Value, Mixed)>,
}

fn bytes(value: Value) -> i64 {
    value.ty().bytes().unwrap_or(8) as i64
}

impl Operand {
    fn new(
        kernel: &Kernel,
        group: &Workgroup,
        value: Value,
        (side, dim, length): (usize, usize, i64),
    ) -> Self {
        let Schedule { block, prefetches, tensor_cores, .. } = kernel.schedule;
        let input = source(kernel, value);
        let results = input.map_or(&[][..], |nth| &kernel.op.maps[nth].results);
        let terms_are_inner = results.last().is_none_or(|last| loops_of(last) >> dim & 1 == 0);
        let (inner, outer) = if terms_are_inner { (block, length) } else { (length, block) };
        let (along, chunk) =
            (if terms_are_inner { kernel.reduced[0] } else { dim }, CHUNK_BYTES / bytes(value));
        let copied = input.filter(|&nth| {
            let (memref, others) =
                (kernel.op.inputs[nth], &results[..results.len().saturating_sub(1)]);
            prefetches
                && group.gpu.async_copies
                && kernel.op.body.args[nth] == value
                && kernel.reduced.len() == 1
                && inner % chunk == 0
                && results.last() == Some(&AffineExpr::Dim(along))
                && others.iter().all(|other| loops_of(other) >> along & 1 == 0)
                && group.facts.has_rows_of(memref, chunk)
                && group.is_global(memref)
        });
        // Padding puts the lines in different banks.
        let lead = inner + if copied.is_some() || tensor_cores { chunk } else { 1 };
        Self { value, side, terms_are_inner, lead, size: outer * lead, copied }
    }

    pub fn place(&self, b: &mut Builder, start: Mixed, [along, term]: [Mixed; 2]) -> Mixed {
        let (line, within) = if self.terms_are_inner { (along, term) } else { (term, along) };
        let place = b.scaled(line, self.lead, within);
        b.plus(start, place)
    }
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

impl<'a> Staged<'a> {
    pub fn of(kernel: &Kernel<'a>, group: &Workgroup) -> Option<Self> {
        let schedule = kernel.schedule;
        let (dims, lengths) =
            ([schedule.row_dim, schedule.lane_dim], schedule.workgroup_tile(group.threads())?);
        (dims.iter().all(|dim| kernel.parallel.contains(dim)) && !kernel.reduced.is_empty())
            .then_some(())?;
        let (values, fold) = match schedule.tensor_cores {
            true => {
                (group.gpu.tensor_core_rate > 0.0 && group.fast_math).then_some(())?;
                factors(kernel, dims).map(|(fold, [a, b])| (vec![(a, 0), (b, 1)], Some(fold)))?
            }
            false => (one_sided(kernel, dims), None),
        };
        let operand = |(value, side): (Value, usize)| {
            Operand::new(kernel, group, value, (side, dims[side], lengths[side]))
        };
        let operands: Vec<Operand> = values.into_iter().map(operand).collect();
        let all: i64 = operands.iter().map(|it| it.size * bytes(it.value)).sum();
        let fits = all * schedule.stages() <= group.gpu.staging_bytes();
        (fits && !operands.is_empty()).then_some(Self { dims, lengths, operands, fold })
    }

    fn order(&self, kernel: &Kernel) -> Vec<usize> {
        kernel
            .parallel
            .iter()
            .copied()
            .filter(|dim| !self.dims.contains(dim))
            .chain(self.dims)
            .collect()
    }

    fn length(&self, dim: usize) -> i64 {
        self.dims.iter().position(|&it| it == dim).map_or(1, |side| self.lengths[side])
    }

    pub fn tile_counts(&self, kernel: &Kernel, b: &mut Builder) -> Vec<Mixed> {
        self.order(kernel)
            .into_iter()
            .map(|dim| b.pieces(kernel.counts[dim], self.length(dim)))
            .collect()
    }

    pub fn emit(&self, kernel: &Kernel, group: &Workgroup, piece: Mixed, b: &mut Builder) {
        let (counts, mut first) =
            (self.tile_counts(kernel, b), vec![Static(0); kernel.counts.len()]);
        for (dim, nth) in self.order(kernel).into_iter().zip(b.delinearise(piece, &counts)) {
            first[dim] = b.times(nth, Static(self.length(dim)));
        }
        let sizes =
            self.dims.map(|dim| b.piece_length(kernel.counts[dim], first[dim], self.length(dim)));
        let tile = Tile { first, sizes };
        match self.fold {
            Some(fold) => tensor_cores::emit(self, (kernel, fold), group, &tile, b),
            None => self.in_registers(kernel, group, &tile, b),
        }
    }

    fn in_registers(&self, kernel: &Kernel, group: &Workgroup, tile: &Tile, b: &mut Builder) {
        let Schedule { lanes, vectors, rows, .. } = kernel.schedule;
        let own = b.divide(group.thread, Static(lanes));
        let mut points = vec![Point { indices: tile.first.clone(), exists: None }];
        // For each side, this thread's places in the tile, each with its index.
        let mut places: [Vec<(Mixed, Mixed)>; 2] = Default::default();
        for (side, count) in [rows, vectors].into_iter().enumerate() {
            let (dim, length, mut along) = (self.dims[side], self.lengths[side], vec![]);
            for nth in 0..count {
                let mut place = b.plus(own[side], Static(nth * (length / count)));
                let exists = b.inside(place, tile.sizes[side], length);
                if exists.is_some() {
                    let last = b.plus(tile.sizes[side], Static(-1));
                    place = b.least(place, last);
                }
                let index = b.plus(tile.first[dim], place);
                places[side].push((place, index));
                along.push((index, exists));
            }
            points = spread(b, &points, dim, &along);
        }
        let start = kernel.start(b, &points);
        let totals = self.over_blocks(kernel, group, tile, (b, &start), |b, terms, so_far| {
            b.repeat(terms.count, so_far, |b, term, so_far| {
                let position = b.plus(terms.first, term);
                let (indices, mut known) =
                    (kernel.at_term(b, &tile.first, position), Computed::default());
                for (operand, &(buffer, start)) in self.operands.iter().zip(&terms.places) {
                    for &(place, index) in &places[operand.side] {
                        let place = operand.place(b, start, [place, term]);
                        let indices = with_indices(&indices, &[self.dims[operand.side]], &[index]);
                        known.insert(kernel.key(operand.value, &indices), b.load(buffer, &[place]));
                    }
                }
                let trip: Vec<Mixed> = kernel.reduced.iter().map(|&dim| indices[dim]).collect();
                kernel.step(b, (&points, &trip), so_far, known)
            })
        });
        kernel.finish(b, &points, &totals);
    }

    /// Stages each block of terms, and passes it to `compute`. With two stages, the next block is copied meanwhile.
    pub fn over_blocks(
        &self,
        kernel: &Kernel,
        group: &Workgroup,
        tile: &Tile,
        (b, start): (&mut Builder, &[Value]),
        compute: impl FnOnce(&mut Builder, &Terms, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let (depth, stages) = (kernel.schedule.block, kernel.schedule.stages());
        let scratch = |it: &Operand| group.scratch(b, it.size * stages, it.value.ty());
        let buffers: Vec<Value> = self.operands.iter().map(scratch).collect();
        let all = b.product(&kernel.counts_of(&kernel.reduced));
        let block = |b: &mut Builder, nth: Mixed| {
            let (first, stage) = (b.times(nth, Static(depth)), b.divide(nth, Static(stages))[1]);
            let starts = self.operands.iter().map(|it| b.times(stage, Static(it.size)));
            let places = buffers.iter().copied().zip(starts).collect();
            Terms { first, count: b.piece_length(all, first, depth), places }
        };
        let stage = |b: &mut Builder, terms: &Terms| {
            for nth in 0..self.operands.len() {
                self.stage(kernel, group, (tile, terms), nth, b);
            }
        };
        let blocks = b.pieces(all, depth);
        if stages == 1 {
            return b.repeat(blocks, start, |b, nth, so_far| {
                let terms = block(b, nth);
                stage(b, &terms);
                b.barrier();
                let next = compute(b, &terms, so_far);
                b.barrier();
                next
            });
        }
        let first = block(b, Static(0));
        stage(b, &first);
        let totals = b.repeat(blocks, start, |b, nth, so_far| {
            if self.operands.iter().any(|it| it.copied.is_some()) {
                let copies = b.value(Op::new(NvGpu::CreateGroup, &[], &[Type::copy_token()]));
                b.push(Op::new(NvGpu::Wait, &[copies], &[]));
            }
            b.barrier();
            let next = b.plus(nth, Static(1));
            let has_next = b.inside(next, blocks, i64::MAX);
            b.when(has_next, |b| {
                let terms = block(b, next);
                stage(b, &terms);
            });
            let terms = block(b, nth);
            compute(b, &terms, so_far)
        });
        b.barrier();
        totals
    }

    fn stage(
        &self,
        kernel: &Kernel,
        group: &Workgroup,
        (tile, terms): (&Tile, &Terms),
        nth: usize,
        b: &mut Builder,
    ) {
        let (operand, (buffer, start), depth) =
            (&self.operands[nth], terms.places[nth], kernel.schedule.block);
        let (dim, length) = (self.dims[operand.side], self.lengths[operand.side]);
        let chunk = operand.copied.map_or(1, |_| CHUNK_BYTES / bytes(operand.value));
        let (line, all) = (
            (if operand.terms_are_inner { depth } else { length }) / chunk,
            depth * length / chunk,
        );
        let rounds = b.pieces(Static(all), group.threads());
        b.repeat(rounds, &[], |b, round, _| {
            let position = b.scaled(round, group.threads(), group.thread);
            let has_work = b.inside(position, Static(all), group.threads());
            b.when(has_work, |b| {
                let [outer, inner] = b.divide(position, Static(line));
                let inner = b.times(inner, Static(chunk));
                let [along, term] =
                    if operand.terms_are_inner { [outer, inner] } else { [inner, outer] };
                let place = operand.place(b, start, [along, term]);
                let (index, position) = (b.plus(tile.first[dim], along), b.plus(terms.first, term));
                let exists = [
                    b.inside(along, tile.sizes[operand.side], length),
                    b.inside(term, terms.count, depth),
                ];
                let exists = b.both(exists[0], exists[1]);
                let copy = |b: &mut Builder| {
                    let indices =
                        kernel.at_term(b, &with_indices(&tile.first, &[dim], &[index]), position);
                    match operand.copied {
                        Some(input) => {
                            let subscripts = kernel.subscripts(b, input, &indices);
                            start_copy(
                                b,
                                (kernel.op.inputs[input], &subscripts),
                                (buffer, place),
                                chunk,
                            );
                        }
                        None => {
                            let value =
                                kernel.value(b, operand.value, &indices, &mut Computed::default());
                            b.store(value, buffer, &[place]);
                        }
                    }
                    vec![]
                };
                // Tensor cores take whole blocks, so the terms that are missing become -0 times 0.
                let pad = |b: &mut Builder| {
                    let zero =
                        b.constant(if operand.side == 0 { 0x8000 } else { 0 }, operand.value.ty());
                    for element in 0..chunk {
                        let place = b.plus(place, Static(element));
                        b.store(zero, buffer, &[place]);
                    }
                    vec![]
                };
                match exists.filter(|_| self.fold.is_some()) {
                    Some(exists) => drop(b.if_else(exists, copy, pad)),
                    None => b.when(exists, |b| drop(copy(b))),
                }
            });
            vec![]
        });
    }
}

/// The values that vary with the terms and with one side, and that meet the other side in the body.
fn one_sided(kernel: &Kernel, dims: [usize; 2]) -> Vec<(Value, usize)> {
    let sides = |value: Value| dims.map(|dim| kernel.varies(value) >> dim & 1 == 1);
    let has_terms =
        |value: &Value| kernel.reduced.iter().any(|dim| kernel.varies(*value) >> dim & 1 == 1);
    let meetings =
        kernel.op.body.ops.iter().filter(|op| op.results.iter().all(|&it| sides(it) == [true; 2]));
    let met: IndexSet<Value> = meetings.flat_map(uses).filter(has_terms).collect();
    let sided = |value| match sides(value) {
        [true, false] => Some((value, 0)),
        [false, true] => Some((value, 1)),
        _ => None,
    };
    met.into_iter().filter_map(sided).collect()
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
