//! The loops of a scheduled kernel: register tiles, their remainders, and accumulators.

use super::consumer::Consumer;
use super::guarded::GuardedLoad;
use super::hints::NextRun;
use super::lanes::{Lanes, fold_lanes, identity};
use super::refill::Refill;
use super::scalar::trip_counts;
use super::tile::{Emitter, Mask, Tile};
use crate::ir::loops::{ROLLED, SCHEDULED, uses};
use crate::ir::{
    AffineBinary, AffineMap, Arith, Attr, Builder, IntPredicate, IteratorKind, Linalg, MemRef,
    Mixed, Op, OpKind, Schedule, Structured, Value, ValueMap,
};

/// Over a tile of eight rows, LLVM unrolls so many trips completely, and no loop is left to spill in.
const FEW_TRIPS: i64 = 12;

/// Each subscript of an operand, as a step for each loop and a constant.
pub type Subscripts = Vec<(Vec<i64>, i64)>;

/// A linalg op that has the form which a schedule presumes.
pub struct Kernel<'a> {
    pub op: &'a Structured<'a>,
    pub schedule: Schedule,
    /// For each input, and then each output.
    pub subscripts: Vec<Subscripts>,
    pub definitions: ValueMap<&'a Op>,
    /// Whether each value of the body changes from row to row, and from lane to lane.
    pub varies: ValueMap<(bool, bool)>,
    /// Whether lanes beyond the edge must hold real data, because other data could trap.
    pub may_trap: bool,
    pub refills: Vec<Refill>,
    /// For a slice that the loop around it moves, the dimension along which.
    pub moving_dims: Option<&'a ValueMap<usize>>,
    /// A reduction's op, which takes the value so far and a term.
    fold: Option<&'a Op>,
    rank: usize,
}

/// What a reduction does before its first term and after its last.
#[derive(Clone, Copy)]
struct Ends<'a> {
    fill: Option<Value>,
    consumer: Option<&'a Consumer<'a>>,
    /// If it runs in blocks, whether this pass is the first, and the last.
    is_first: Option<Value>,
    is_last: Option<Value>,
    next_runs: &'a [NextRun],
}

type Visit<'v> = dyn FnMut(&mut Builder, &Tile, &[Value]) -> Vec<Value> + 'v;

impl<'a> Kernel<'a> {
    pub fn of(op: &'a Structured<'a>, schedule: Option<Schedule>) -> Option<Self> {
        let (schedule, loops) = (schedule?, op.iterators.len());
        let (rank, body) = (op.outputs.first()?.ty().rank(), op.body.without_terminator());
        let is_scalar = |value: &Value| value.ty().width().is_some();
        let fits = |inner: &Op| {
            let known = matches!(inner.kind, OpKind::Arith(_) | OpKind::Math(_))
                || inner.is(Linalg::Index)
                || inner.is(MemRef::Load)
                || GuardedLoad::of(inner).is_some();
            known && matches!(&inner.results[..], [result] if is_scalar(result))
        };
        let regular = op.maps[op.inputs.len()..]
            .iter()
            .all(|map| *map == AffineMap::projection(loops, 0..rank))
            && (loops > rank || op.outputs.len() == 1)
            && op.iterators[..rank].iter().all(|&kind| kind == IteratorKind::Parallel)
            && op.body.args.iter().all(is_scalar)
            && body.iter().all(fits);
        regular.then_some(())?;
        let linear =
            |map: &AffineMap| map.results.iter().map(|expr| expr.as_linear(loops)).collect();
        let subscripts: Vec<Subscripts> = op.maps.iter().map(linear).collect::<Option<_>>()?;
        let definitions: ValueMap<&Op> =
            body.iter().map(|inner| (inner.results[0], inner)).collect();
        let fold = Self::sole_step(op, &definitions).filter(|_| loops > rank);
        (loops == rank || schedule.lane_dim < rank || fold.and_then(identity).is_some())
            .then_some(())?;
        let along = |moves: &dyn Fn(usize) -> bool| {
            let Schedule { lane_dim, row_dim, rows, wraps, .. } = schedule;
            (rows > 1 && (moves(row_dim) || wraps && moves(row_dim - 1)), moves(lane_dim))
        };
        let mut varies = ValueMap::default();
        for (&arg, subscripts) in op.body.args.iter().zip(&subscripts) {
            varies.insert(arg, along(&|dim| subscripts.iter().any(|(steps, _)| steps[dim] != 0)));
        }
        for inner in body {
            let own = along(&|dim| inner.is(Linalg::Index) && inner.int("dim") == Some(dim as i64));
            let all = uses(inner)
                .iter()
                .filter_map(|operand| varies.get(operand))
                .fold(own, |all, &(rows, lanes): &(bool, bool)| (all.0 || rows, all.1 || lanes));
            varies.insert(inner.results[0], all);
        }
        let may_trap = body.iter().any(Op::may_trap);
        Some(Self {
            op,
            schedule,
            subscripts,
            definitions,
            varies,
            may_trap,
            refills: vec![],
            moving_dims: None,
            fold,
            rank,
        })
    }

    /// The one op that takes the one accumulator, and gives its next value.
    fn sole_step(op: &Structured, definitions: &ValueMap<&'a Op>) -> Option<&'a Op> {
        let &[so_far] = &op.body.args[op.inputs.len()..] else { return None };
        let step = *definitions.get(&op.body.yielded()[0])?;
        let reads = op.body.ops.iter().flat_map(uses).filter(|&value| value == so_far).count();
        (step.operands.len() == 2 && step.operands.contains(&so_far) && reads == 1).then_some(step)
    }

    pub fn is_reduction(&self) -> bool {
        self.fold.is_some()
    }

    /// `fill` is the value of every element of the output, which then need not be read.
    pub fn emit(&self, builder: &mut Builder, fill: Option<Value>, consumer: Option<&Consumer>) {
        let mut counts = trip_counts(builder, self.op);
        let mut firsts = vec![Mixed::Static(0); counts.len()];
        let (block, ends) = (
            self.schedule.block,
            Ends { fill, consumer, is_first: None, is_last: None, next_runs: &[] },
        );
        if block == 0 {
            let pass = |builder: &mut Builder, streams: bool| {
                self.pass(builder, (firsts.clone(), &counts), ends, streams);
                vec![]
            };
            match self.may_stream(builder) {
                Some(aligned) => builder.if_else(aligned, |b| pass(b, true), |b| pass(b, false)),
                None => pass(builder, false),
            };
            return;
        }
        let whole = counts[self.rank];
        // A reduction of no terms still needs one pass, for its fill and its consumer.
        let end = match whole {
            Mixed::Static(whole) => Mixed::Static(whole.max(1)),
            Mixed::Dynamic(whole) => {
                let one = builder.index(1);
                Mixed::Dynamic(builder.apply(Arith::MaxSI, &[whole, one]))
            }
        };
        stepping(builder, (Mixed::Static(0), end, block), &[], |builder, first, _| {
            let is_even = whole == end && whole.as_static().is_some_and(|whole| whole % block == 0);
            let [all, done, most] =
                [whole, first, Mixed::Static(block)].map(|n| builder.materialise(n));
            let left = builder.apply(Arith::SubI, &[all, done]);
            firsts[self.rank] = first;
            counts[self.rank] = match is_even {
                true => Mixed::Static(block),
                false => Mixed::Dynamic(builder.apply(Arith::MinSI, &[left, most])),
            };
            let is_first = Some(builder.compare(IntPredicate::Slt, done, most));
            let is_last = Some(builder.compare(IntPredicate::Sle, left, most));
            self.pass(
                builder,
                (firsts.clone(), &counts),
                Ends { is_first, is_last, ..ends },
                false,
            );
            vec![]
        });
    }

    /// One pass over the output, in which each loop takes `counts` trips from `firsts`.
    fn pass(
        &self,
        builder: &mut Builder,
        (firsts, counts): (Vec<Mixed>, &[Mixed]),
        ends: Ends,
        streams: bool,
    ) {
        let order = self.schedule.order(self.rank, counts.len());
        let (parallel, folded) = order.split_at(self.rank);
        let Schedule { rows, row_dim, vectors, .. } = self.schedule;
        let (counts, wrap) = &self.with_wrapped_rows(counts);
        let ends = Ends { next_runs: &self.next_runs(builder, (&firsts, counts)), ..ends };
        let whole =
            Tile { starts: firsts, rows, vectors, mask: None, overlap: 0, wrap: *wrap, streams };
        self.loops(builder, parallel, counts, &whole, &[], &mut |builder, tile, _| {
            for refill in &self.refills {
                refill.prefetch(builder, tile, (row_dim, counts[row_dim]));
            }
            let mut results = match self.fold {
                None if folded.is_empty() && tile.streams => {
                    Emitter::new(self, builder, tile).store_in_groups(self.op.body.yielded()[0]);
                    return vec![];
                }
                None if !folded.is_empty() => return self.recur(builder, (folded, counts), tile),
                Some(fold) => self.reduce(builder, fold, (folded, counts), tile, ends),
                None => Emitter::new(self, builder, tile).all(self.op.body.yielded()[0]),
            };
            if let Some(consumer) = ends.consumer {
                let finish = |builder: &mut Builder| {
                    if consumer.may_reload() {
                        Emitter::new(self, builder, tile).store(&results);
                    }
                    consumer.apply(builder, tile, &results)
                };
                results = match ends.is_last {
                    Some(is_last) => builder.if_else(is_last, finish, |_| results.clone()),
                    None => finish(builder),
                };
            }
            Emitter::new(self, builder, &self.output_tile(tile)).store(&results);
            vec![]
        });
    }

    /// The trips of each loop once the rows' loop has taken over those of the one before, and then its own.
    fn with_wrapped_rows(&self, counts: &[Mixed]) -> (Vec<Mixed>, Option<i64>) {
        let (mut counts, Schedule { row_dim, wraps, .. }) = (counts.to_vec(), self.schedule);
        let wrap = match &mut counts[..if wraps { row_dim + 1 } else { 0 }] {
            [.., Mixed::Static(outer), Mixed::Static(inner @ 1..)] => {
                let all = *inner * std::mem::replace(outer, 1);
                Some(std::mem::replace(inner, all))
            }
            _ => None,
        };
        (counts, wrap)
    }

    pub fn so_far(&self) -> Value {
        self.op.body.args[self.op.inputs.len()]
    }

    pub fn lanes_are_folded(&self) -> bool {
        self.schedule.lane_dim >= self.rank
    }

    fn output_tile(&self, tile: &Tile) -> Tile {
        Tile { vectors: if self.lanes_are_folded() { 1 } else { tile.vectors }, ..tile.clone() }
    }

    /// One register tile of a reduction's results.
    fn reduce(
        &self,
        builder: &mut Builder,
        fold: &Op,
        (dims, counts): (&[usize], &[Mixed]),
        tile: &Tile,
        Ends { fill, is_first, next_runs, .. }: Ends,
    ) -> Vec<Value> {
        let so_far = self.so_far();
        let read = |builder: &mut Builder, value: Value| {
            Emitter::new(self, builder, &self.output_tile(tile)).initial(value)
        };
        let initial = |builder: &mut Builder| match fill.zip(is_first) {
            Some((fill, is_first)) => {
                builder.if_else(is_first, |b| read(b, fill), |b| read(b, so_far))
            }
            None => read(builder, fill.unwrap_or(so_far)),
        };
        let starts = match identity(fold).filter(|_| self.lanes_are_folded()) {
            Some(bits) => vec![
                builder
                    .constant(bits, Lanes::type_of(self.schedule.lanes, so_far.ty()));
                tile.len()
            ],
            None => initial(builder),
        };
        let width = tile.vectors as usize;
        let sums = self.loops(builder, dims, counts, tile, &starts, &mut |builder, part, sums| {
            next_runs.iter().for_each(|run| run.prefetch(self, builder, part));
            let mut sums = sums.to_vec();
            Emitter::new(self, builder, part).at_each_position(|emitter, (row, vector)| {
                let sum = &mut sums[row as usize * width + vector as usize];
                *sum = emitter.accumulate(fold, *sum, (row, vector));
                *sum
            });
            sums
        });
        if !self.lanes_are_folded() {
            return sums;
        }
        let firsts = initial(builder);
        let finish = |(first, row): (Value, &[Value])| fold_lanes(builder, fold, first, row);
        firsts.into_iter().zip(sums.chunks(width)).map(finish).collect()
    }

    /// Computes and stores one register tile of each output of a fold that has any other step.
    fn recur(
        &self,
        builder: &mut Builder,
        (dims, counts): (&[usize], &[Mixed]),
        tile: &Tile,
    ) -> Vec<Value> {
        let accumulators = &self.op.body.args[self.op.inputs.len()..];
        let mut emitter = Emitter::new(self, builder, tile);
        let starts: Vec<Value> = accumulators.iter().flat_map(|&arg| emitter.all(arg)).collect();
        let lasts =
            self.loops(builder, dims, counts, tile, &starts, &mut |builder, part, carried| {
                let mut emitter = Emitter::new(self, builder, part);
                for (&arg, values) in accumulators.iter().zip(carried.chunks(tile.len())) {
                    emitter.assume(arg, values);
                }
                self.op.body.yielded().iter().flat_map(|&next| emitter.all(next)).collect()
            });
        for (output, results) in lasts.chunks(tile.len()).enumerate() {
            Emitter::new(self, builder, tile).store_to(output, results);
        }
        vec![]
    }

    /// Visits every tile over `dims`, and threads `carried` through the visits.
    fn loops(
        &self,
        builder: &mut Builder,
        dims: &[usize],
        counts: &[Mixed],
        tile: &Tile,
        carried: &[Value],
        visit: &mut Visit,
    ) -> Vec<Value> {
        let Some((&dim, inner_dims)) = dims.split_first() else {
            return visit(builder, tile, carried);
        };
        let (count, step) = (counts[dim], self.schedule.step(dim));
        let mut inner =
            |builder: &mut Builder, start: Mixed, length: Mixed, most: i64, carried: &[Value]| {
                let part = self.part(builder, tile, dim, start, length, most);
                self.loops(builder, inner_dims, counts, &part, carried, visit)
            };
        let end = match count {
            Mixed::Dynamic(count) if step > 1 => {
                let step = builder.index(step);
                let left = builder.apply(Arith::RemUI, &[count, step]);
                Mixed::Dynamic(builder.apply(Arith::SubI, &[count, left]))
            }
            Mixed::Dynamic(_) => count,
            Mixed::Static(count) => Mixed::Static(count - count % step),
        };
        let carried =
            stepping(builder, (Mixed::Static(0), end, step), carried, |builder, start, carried| {
                inner(builder, start, Mixed::Static(step), step, carried)
            });
        // LLVM would compute the terms of two trips for all the rows before it folds any, and spill them.
        let is_wide =
            dim == self.schedule.lane_dim && self.lanes_are_folded() && self.schedule.rows > 2;
        // It does the same to a tall tile of one vector, whose rows each take a register for their splat.
        let is_tall = dim >= self.rank
            && inner_dims.is_empty()
            && tile.vectors == 1
            && tile.rows >= 8
            && count.as_static().is_none_or(|count| count > FEW_TRIPS);
        let spills = is_wide || is_tall;
        if let Some(op) = builder.ops.last_mut().filter(|op| spills && op.results == carried) {
            op.attributes.insert(ROLLED.into(), Attr::Unit);
        }
        match count {
            _ if end == count => carried,
            Mixed::Static(count) => {
                inner(builder, end, Mixed::Static(count % step), count % step, &carried)
            }
            Mixed::Dynamic(_) if self.schedule.has_one_remainder(dim, self.rank, counts.len()) => {
                let (lanes, before) = (self.schedule.lanes, Mixed::Static(-1));
                let before = builder.arithmetic(AffineBinary::Mul, end, before);
                let left = builder.arithmetic(AffineBinary::Add, count, before);
                let needed = builder.arithmetic(AffineBinary::CeilDiv, left, Mixed::Static(lanes));
                (1..=self.schedule.vectors).fold(carried, |carried, vectors| {
                    let (needed, these) = (builder.materialise(needed), builder.index(vectors));
                    let fits = builder.compare(IntPredicate::Eq, needed, these);
                    let tile = |b: &mut Builder| inner(b, end, left, vectors * lanes, &carried);
                    builder.if_else(fits, tile, |_| carried.clone())
                })
            }
            Mixed::Dynamic(bound) => {
                let unit = if dim == self.schedule.lane_dim { self.schedule.lanes } else { 1 };
                stepping(builder, (end, count, unit), &carried, |builder, start, carried| {
                    let first = builder.materialise(start);
                    let left = Mixed::Dynamic(builder.apply(Arith::SubI, &[bound, first]));
                    inner(
                        builder,
                        start,
                        if unit == 1 { Mixed::Static(1) } else { left },
                        unit,
                        carried,
                    )
                })
            }
        }
    }

    /// The tile that covers, along `dim`, `length` points from `start` but no more than `most`.
    fn part(
        &self,
        builder: &mut Builder,
        tile: &Tile,
        dim: usize,
        start: Mixed,
        length: Mixed,
        most: i64,
    ) -> Tile {
        let (mut part, Schedule { lanes, lane_dim, row_dim, .. }) = (tile.clone(), self.schedule);
        part.starts[dim] = builder.arithmetic(AffineBinary::Add, tile.starts[dim], start);
        if dim == lane_dim {
            part.vectors = (most + lanes - 1) / lanes;
            let last = builder.arithmetic(
                AffineBinary::Add,
                length,
                Mixed::Static((1 - part.vectors) * lanes),
            );
            // A tile loads everything before it stores, so it may compute an element twice.
            match last.as_static().filter(|_| self.schedule.overlaps && part.vectors > 1) {
                Some(last) => part.overlap = lanes - last,
                None => {
                    part.mask =
                        (last != Mixed::Static(lanes)).then(|| Mask::new(builder, last, lanes))
                }
            }
        } else if dim == row_dim {
            part.rows = most;
        }
        part
    }
}

/// A loop, or its body alone if it is known to run once.
pub fn stepping(
    builder: &mut Builder,
    (start, end, step): (Mixed, Mixed, i64),
    carried: &[Value],
    mut body: impl FnMut(&mut Builder, Mixed, &[Value]) -> Vec<Value>,
) -> Vec<Value> {
    match start.as_static().zip(end.as_static()).map(|(start, end)| end - start) {
        Some(..=0) => carried.to_vec(),
        Some(length) if length == step => body(builder, start, carried),
        _ => {
            let bounds =
                [builder.materialise(start), builder.materialise(end), builder.index(step)];
            let results = builder.for_loop(bounds, carried, |inner, index, carried| {
                body(inner, Mixed::Dynamic(index), carried)
            });
            if let Some(op) = builder.ops.last_mut() {
                op.attributes.insert(SCHEDULED.into(), Attr::Unit);
            }
            results
        }
    }
}
