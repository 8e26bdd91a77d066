//! Pipelining: start-up fills a queue of loaded values, a loop keeps it full, and the drain empties it.

use super::counter::{Count, Counter};
use super::unroll::unroll;
use super::{check_growth, each_loop};
use crate::Result;
use crate::ir::loops::{Factor, Known, Order, Policy, ReadAhead, dependents, index_of, uses};
use crate::ir::{Arith, Builder, IntPredicate, Op, Scf, Value, ValueMap};

pub fn pipeline_loops(function: &mut Op) -> Result<()> {
    let known = Known::of(function);
    each_loop(function, &mut |mut op, builder| {
        if Policy::of(&op)?.depth > Some(1) {
            expose_loads(&mut op, &known)?;
        }
        Ok(builder.push(op))
    })?;
    let known = Known::of(function);
    each_loop(function, &mut |op, builder| pipeline(op, &known, builder))
}

/// Carries out early the full linear unrolling of inner loops that both load and consume, which no cut could part.
fn expose_loads(outer: &mut Op, known: &Known) -> Result<()> {
    let mut carried: Vec<Value> = outer.body().args[1..].to_vec();
    outer.walk(&mut |op| {
        if op.is(Scf::For) && op.operands.iter().any(|value| carried.contains(value)) {
            carried.extend(&op.body().args[1..]);
        }
        for block in op.blocks() {
            let dependent = block.ops.iter().zip(dependents(&block.ops, &carried));
            carried.extend(
                dependent
                    .filter(|(_, depends)| *depends)
                    .flat_map(|(op, _)| op.results.clone())
                    .collect::<Vec<_>>(),
            );
        }
    });
    // Decided beforehand, since unrolling renames values.
    let mut mixed = vec![];
    outer.body().ops.iter().for_each(|op| {
        op.walk(&mut |op| {
            let is_mixed = op.is(Scf::For)
                && ReadAhead::is_mixed(op, uses(op).iter().any(|value| carried.contains(value)));
            mixed.extend(is_mixed.then(|| index_of(op)));
        });
    });
    each_loop(outer, &mut |op, builder| {
        let Policy { depth, factor, order } = Policy::of(&op)?;
        let is_full = factor == Some(Factor::Full)
            || factor.is_some() && factor == known.trips(&op).map(Factor::Copies);
        match is_full
            && depth <= Some(1)
            && order.unwrap_or_default() == Order::Linear
            && mixed.contains(&index_of(&op))
        {
            true => unroll(op, known, builder),
            false => Ok(builder.push(op)),
        }
    })
}

fn pipeline(mut op: Op, known: &Known, builder: &mut Builder) -> Result<Vec<Value>> {
    let policy = Policy::of(&op)?;
    Policy { depth: None, ..policy }.attach(&mut op);
    let Some(depth @ 2..) = policy.depth else { return Ok(builder.push(op)) };
    let parts = ReadAhead::of(&op, known)?;
    let is_short = known.trips(&op).is_some_and(|trips| trips < depth);
    // A full unroll with no exact count is refused later, in terms of the bounds that the author wrote.
    let is_doomed = policy.factor == Some(Factor::Full) && known.trips(&op).is_none();
    if parts.queued.is_empty() || is_short || is_doomed {
        return Ok(builder.push(op));
    }
    check_growth(&op, depth)?;
    let counter = Counter::new(&op, known, builder);
    let stages = Stages { op: &op, counter: &counter, parts, lead: depth - 1 };
    let Count::RunTime(trips) = counter.trips else { return Ok(stages.run(builder)) };
    let depth = counter.value(builder, depth.into());
    let is_long = builder.compare(IntPredicate::Uge, trips, depth);
    let serial = |short: &mut Builder| {
        let results = counter.serial(short, 0.into(), &op.operands[3..]);
        // So short a loop would never enter that many copies.
        if policy.factor > Some(Factor::Copies(stages.lead)) {
            short.ops.last_mut().into_iter().for_each(|made| Policy::default().attach(made));
        }
        results
    };
    Ok(builder.if_else(is_long, |long| stages.run(long), serial))
}

struct Stages<'a> {
    op: &'a Op,
    counter: &'a Counter<'a>,
    parts: ReadAhead,
    /// How many iterations the queue holds.
    lead: u64,
}

impl Stages<'_> {
    /// The loop must have more iterations than the queue holds.
    fn run(&self, builder: &mut Builder) -> Vec<Value> {
        let (Self { counter, lead, .. }, inits) = (self, &self.op.operands[3..]);
        let (width, mut state) = (self.parts.queued.len(), inits.to_vec());
        // The loop's first barrier may be what makes earlier writes visible to its loads.
        builder.ops.extend(self.parts.barrier.clone());
        for iteration in 0..*lead {
            state.extend(self.load(builder, 0.into(), iteration));
        }
        let end = counter.apply(builder, Arith::SubI, counter.trips, (*lead).into());
        let state = counter.over(builder, [0.into(), end], 1, &state, |inner, iteration, state| {
            let (carried, queue) = state.split_at(inits.len());
            let newest = self.load(inner, iteration, *lead);
            let carried = self.consume(inner, iteration, 0, carried, &queue[..width]);
            [&carried, &queue[width..], &newest].concat()
        });
        let (carried, queue) = state.split_at(inits.len());
        let drain = |carried: Vec<Value>, (oldest, offset)| {
            self.consume(builder, end, offset, &carried, oldest)
        };
        queue.chunks(width).zip(0..).fold(carried.to_vec(), drain)
    }

    fn load(&self, builder: &mut Builder, base: Count, offset: u64) -> Vec<Value> {
        let index = self.counter.index(builder, base, offset);
        let mapping = [(index_of(self.op), index)].into_iter().collect();
        self.copy(builder, &self.parts.early, mapping, &self.parts.queued)
    }

    fn consume(
        &self,
        builder: &mut Builder,
        base: Count,
        offset: u64,
        carried: &[Value],
        loaded: &[Value],
    ) -> Vec<Value> {
        let (body, index) = (self.op.body(), self.counter.index(builder, base, offset));
        let (old, new) =
            (body.args.iter().chain(&self.parts.queued), [&[index], carried, loaded].concat());
        self.copy(builder, &self.parts.late, old.copied().zip(new).collect(), body.yielded())
    }

    /// Copies part of the body, and returns what stands for `wanted` in the copy.
    fn copy(
        &self,
        builder: &mut Builder,
        part: &[bool],
        mut mapping: ValueMap,
        wanted: &[Value],
    ) -> Vec<Value> {
        let ops = self.op.body().ops.iter().zip(part).filter(|(_, chosen)| **chosen);
        builder.ops.extend(ops.map(|(op, _)| op.duplicate(&mut mapping)));
        wanted.iter().map(|value| *mapping.get(value).unwrap_or(value)).collect()
    }
}
