//! Prefetches and streamed stores. Neither changes what a kernel computes.

use super::nest::Kernel;
use super::tile::{Emitter, Position, Tile};
use crate::ir::AffineBinary::{Add, CeilDiv, Mul};
use crate::ir::loops::dependents;
use crate::ir::memory::{aligned_pointer, strided_metadata};
use crate::ir::{
    Arith, Attr, Block, Builder, IntPredicate, MemRef, Mixed, Op, Schedule, Slice, Type, Value,
    ValueMap,
};
use rustc_hash::FxHashSet;

/// The shortest cache line of the targets. Asking twice for a longer one does no harm.
pub const LINE_BYTES: i64 = 64;
/// Of 3: into the second cache, since the first holds this tile.
const LOCALITY: i128 = 2;

pub fn bytes(ty: Type) -> i64 {
    ty.element().bytes().unwrap_or(1) as i64
}

pub fn past_the_caches(store: Op) -> Op {
    let vector = store.operands[0].ty();
    let alignment = bytes(vector) * vector.static_count().unwrap_or(1);
    store.with("nontemporal", Attr::bool(true)).with("alignment", Attr::i64(alignment))
}

/// A prefetch past the end of a buffer does nothing.
pub fn prefetch(address: &[Value]) -> Op {
    Op::new(MemRef::Prefetch, address, &[])
        .with("isWrite", Attr::bool(false))
        .with("localityHint", Attr::Int(LOCALITY, Type::int(32)))
        .with("isDataCache", Attr::bool(true))
}

/// The elements of an operand that a reduction will read next. Each trip asks for a few of them.
pub struct NextRun {
    operand: usize,
    /// It starts so many rows, and so many elements, after the run that is being read.
    rows: i64,
    elements: i64,
    /// Each of the run's loops, its first point, and the elements that are asked for at each of its points.
    paces: Vec<(usize, Mixed, Mixed)>,
    /// Cache lines in one trip.
    lines: i64,
}

impl NextRun {
    pub fn prefetch(&self, kernel: &Kernel, builder: &mut Builder, trip: &Tile) {
        let (mut corner, mut offset) = (trip.clone(), Mixed::Static(self.elements));
        for &(dim, first, pace) in &self.paces {
            corner.starts[dim] = first;
            let before = builder.arithmetic(Mul, first, Mixed::Static(-1));
            let done = builder.arithmetic(Add, trip.starts[dim], before);
            let asked = builder.arithmetic(Mul, done, pace);
            offset = builder.arithmetic(Add, offset, asked);
        }
        let mut address =
            Emitter::new(kernel, builder, &corner).address(self.operand, (self.rows, 0), 0);
        let (last, line) = (address.len() - 1, LINE_BYTES / bytes(address[0].ty()));
        let start = builder.arithmetic(Add, Mixed::Dynamic(address[last]), offset);
        for nth in 0..self.lines {
            let subscript = builder.arithmetic(Add, start, Mixed::Static(nth * line));
            address[last] = builder.materialise(subscript);
            builder.push(prefetch(&address));
        }
    }
}

impl Kernel<'_> {
    /// For one pass, in which each loop takes `counts` trips from `firsts`.
    pub(super) fn next_runs(
        &self,
        builder: &mut Builder,
        (firsts, counts): (&[Mixed], &[Mixed]),
    ) -> Vec<NextRun> {
        let (mut runs, schedule) = (vec![], self.schedule);
        if schedule.prefetches && schedule.rows > 1 && self.is_reduction() {
            runs.extend(self.next_panels(builder, (firsts, counts)));
        }
        if schedule.prefetches_rows {
            runs.extend((0..self.op.inputs.len()).filter_map(|it| self.next_rows(it, firsts)));
        }
        runs
    }

    /// The rows after a register tile's, taken as one run, if the reduction's loop goes along them.
    fn next_rows(&self, operand: usize, firsts: &[Mixed]) -> Option<NextRun> {
        let (Schedule { row_dim, rows, .. }, dim) = (self.schedule, firsts.len() - 1);
        let has_rows = self.subscripts[operand].iter().any(|(steps, _)| steps[row_dim] != 0);
        (has_rows && self.spacing(operand, dim)? == 1).then_some(())?;
        let asked = rows * self.schedule.step(dim) * bytes(self.memref(operand).ty());
        let paces = vec![(dim, firsts[dim], Mixed::Static(rows))];
        Some(NextRun { operand, rows, elements: 0, paces, lines: (asked - 1) / LINE_BYTES + 1 })
    }

    /// What follows each panel that the rows share.
    fn next_panels(
        &self,
        builder: &mut Builder,
        (firsts, counts): (&[Mixed], &[Mixed]),
    ) -> Vec<NextRun> {
        let schedule = self.schedule;
        let dims = schedule.panel_loops(self.op.outputs[0].ty().rank(), counts.len());
        let panel = |operand: usize| {
            let elements = self.panel_elements(operand, &dims, counts)?;
            let (mut share, mut paces) = (Mixed::Static(elements), vec![]);
            for &dim in &dims {
                let count = match counts[dim] {
                    Mixed::Static(count) => Mixed::Static(count.max(1)),
                    Mixed::Dynamic(count) => {
                        let one = builder.index(1);
                        Mixed::Dynamic(builder.apply(Arith::MaxSI, &[count, one]))
                    }
                };
                let pace = builder.arithmetic(CeilDiv, share, count);
                let step = schedule.step(dim).min(count.as_static().unwrap_or(i64::MAX));
                share = builder.arithmetic(Mul, pace, Mixed::Static(step));
                paces.push((dim, firsts[dim], pace));
            }
            let asked = share.as_static().unwrap_or(1) * bytes(self.memref(operand).ty());
            Some(NextRun { operand, rows: 0, elements, paces, lines: (asked - 1) / LINE_BYTES + 1 })
        };
        let is_refilled = |input: &Value| self.refills.iter().any(|refill| refill.panel == *input);
        let operands = self.op.inputs.iter().enumerate().filter(|(_, input)| !is_refilled(input));
        operands.map(|(operand, _)| operand).filter_map(panel).collect()
    }

    /// The size of what these loops read of an operand, if the rows share it and it has no gaps.
    fn panel_elements(&self, operand: usize, dims: &[usize], counts: &[Mixed]) -> Option<i64> {
        let strides = self.memref(operand).ty().strided()?.strides;
        let stride = |dim: usize| {
            let moving = self.subscripts[operand].iter().zip(&strides);
            let moving = moving.filter(|((steps, _), _)| steps[dim] != 0);
            moving.map(|((steps, _), &stride)| Some(steps[dim] * stride?)).sum::<Option<i64>>()
        };
        let is_shared = stride(self.schedule.row_dim)? == 0;
        (is_shared && self.spacing(operand, self.schedule.lane_dim)? == 1).then_some(())?;
        let loops = dims.iter().map(|&dim| Some((stride(dim)?, counts[dim].as_static())));
        let mut loops = loops.collect::<Option<Vec<_>>>()?;
        loops.retain(|&(stride, count)| stride != 0 && count != Some(1));
        loops.sort_unstable();
        let extend = |run: i64, (stride, count): (i64, Option<i64>)| {
            run.checked_mul(count?).filter(|&longer| stride == run && longer > 0)
        };
        loops.into_iter().try_fold(1, extend)
    }

    /// Whether it asks for this operand's next tile: a slice that moves, and of which it takes each element once.
    fn prefetches_tile(&self, operand: usize) -> bool {
        let layout = self.memref(operand).ty().strided();
        self.schedule.prefetches
            && layout.is_some_and(|layout| layout.offset.is_none())
            && self.subscripts[operand].len() == self.op.iterators.len()
    }

    /// Beside one input's next tile, a core has room to fetch the output's too.
    pub(super) fn prefetches_output(&self) -> bool {
        (0..self.op.inputs.len()).filter(|&input| self.prefetches_tile(input)).count() == 1
    }

    /// Tests at run time that every vector of the output is aligned, as a streamed store must be.
    /// A caller's buffer need not be.
    pub(super) fn may_stream(&self, builder: &mut Builder) -> Option<Value> {
        let (output, lanes) = (self.op.outputs[0], self.schedule.lanes);
        let ty = output.ty();
        let in_rows = self.spacing(self.op.inputs.len(), self.schedule.lane_dim) == Some(1);
        (self.schedule.streams && in_rows && bytes(ty).count_ones() == 1).then_some(())?;
        let (layout, base) = (strided_metadata(output, builder), aligned_pointer(output, builder));
        let [size, low_bits, zero] =
            [bytes(ty), bytes(ty) * lanes - 1, 0].map(|n| builder.index(n));
        let strides = &layout[2 + ty.rank()..layout.len() - 1];
        let all = [layout[1]].iter().chain(strides).fold(base, |all, &elements| {
            let distance = builder.apply(Arith::MulI, &[elements, size]);
            builder.apply(Arith::OrI, &[all, distance])
        });
        let excess = builder.apply(Arith::AndI, &[all, low_bits]);
        Some(builder.compare(IntPredicate::Eq, excess, zero))
    }
}

/// For each slice that a loop's body takes, the dimension along which the next trip's lies.
pub fn moving_dims(body: &Block) -> ValueMap<usize> {
    let innermost = Vec::from_iter(body.args.last().copied());
    let moving = body.ops.iter().zip(dependents(&body.ops, &innermost));
    let moving: Vec<&Op> = moving.filter_map(|(op, moves)| moves.then_some(op)).collect();
    let values: FxHashSet<_> = moving.iter().flat_map(|op| &op.results).chain(&innermost).collect();
    let moves = |offset: Mixed| matches!(offset, Mixed::Dynamic(value) if values.contains(&value));
    let dim = |op: &&Op| {
        let (slice, view) = (op.is(MemRef::Subview).then(|| Slice::of(op))?, op.results[0]);
        let kept = slice.kept_dims(view.ty().shape())?;
        Some((view, kept.iter().position(|&dim| moves(slice.offsets[dim]))?))
    };
    moving.iter().filter_map(dim).collect()
}

impl Emitter<'_> {
    /// Asks, once a line, for the same place in the slice that follows this operand.
    pub(super) fn prefetch_next_tile(&mut self, operand: usize, address: &[Value], at: Position) {
        let (kernel, ty) = (self.kernel, address[0].ty());
        let starts_line = at.1 * self.width() * bytes(ty) % LINE_BYTES == 0;
        if !(kernel.prefetches_tile(operand) && starts_line) {
            return;
        }
        let dim = kernel.moving_dims.and_then(|dims| dims.get(&address[0]).copied()).unwrap_or(0);
        let (length, mut ahead) = (self.builder.dim(address[0], dim), address.to_vec());
        let length = self.builder.materialise(length);
        ahead[1 + dim] = self.builder.apply(Arith::AddI, &[ahead[1 + dim], length]);
        self.builder.push(prefetch(&ahead));
    }
}
