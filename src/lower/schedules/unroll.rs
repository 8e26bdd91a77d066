//! Unrolling: a loop over groups of copies of the body, then one over the iterations left over.

use super::counter::{Count, Counter};
use super::order::{Place, arrange, ranks};
use super::{check_growth, each_loop};
use crate::ir::loops::{Factor, Known, Order, Policy, SCHEDULED};
use crate::ir::{Arith, Attr, Builder, Op, Value};
use crate::{Error, Result};

pub fn unroll_loops(function: &mut Op) -> Result<()> {
    let known = Known::of(function);
    each_loop(function, &mut |op, builder| unroll(op, &known, builder))
}

pub fn unroll(mut op: Op, known: &Known, builder: &mut Builder) -> Result<Vec<Value>> {
    let policy = Policy::of(&op)?;
    if policy.depth > Some(1) && policy.factor > Some(Factor::Copies(1)) {
        return Err(Error::at(
            op.span,
            "this loop is still to be pipelined: run `pipeline-scf-for` before `unroll-scf-for`",
        ));
    }
    Policy { depth: policy.depth, ..Policy::default() }.attach(&mut op);
    let factor = match (policy.factor, known.trips(&op)) {
        (None | Some(Factor::Copies(0 | 1)), _) => return Ok(builder.push(op)),
        (Some(Factor::Copies(factor)), trips) => factor.min(trips.unwrap_or(factor)),
        (Some(Factor::Full), Some(trips)) => trips,
        (Some(Factor::Full), None) => return Err(unresolved(&op, known)),
    };
    check_growth(&op, factor)?;
    // The new loops' bounds are counts, which cannot wrap.
    op.attributes.insert(SCHEDULED.into(), Attr::Unit);
    let (counter, order, inits) =
        (Counter::new(&op, known, builder), policy.order.unwrap_or_default(), &op.operands[3..]);
    let group = |builder: &mut Builder, base: Count, carried: &[Value]| {
        copies(&op, &counter, base, factor, order, carried, builder)
    };
    if counter.trips == factor.into() {
        return Ok(group(builder, 0.into(), inits));
    }
    let left_over = counter.apply(builder, Arith::RemUI, counter.trips, factor.into());
    let end = counter.apply(builder, Arith::SubI, counter.trips, left_over);
    let carried = counter.over(builder, [0.into(), end], factor, inits, group);
    Ok(counter.serial(builder, end, &carried))
}

fn unresolved(op: &Op, known: &Known) -> Error {
    let unknown = (0..3).find(|position| known.bound(op, *position).is_none());
    let cause = match unknown {
        Some(position) => {
            format!("its {} is not a constant", ["lower bound", "upper bound", "step"][position])
        }
        None => "its step is not positive".into(),
    };
    Error::at(
        op.span,
        format!("cannot unroll this loop fully: {cause}, so its trip count is not exact"),
    )
}

fn copies(
    op: &Op,
    counter: &Counter,
    base: Count,
    factor: u64,
    order: Order,
    inits: &[Value],
    builder: &mut Builder,
) -> Vec<Value> {
    let (ranks, mut linear) = (ranks(op.body()), Builder::at(op.span));
    let (mut carried, mut places) = (inits.to_vec(), vec![]);
    for copy in 0..factor {
        carried = counter.iteration(&mut linear, base, copy, &carried);
        let for_index = linear.ops.len() - places.len() - ranks.len();
        places.extend(std::iter::repeat_n(Place { copy, position: 0, rank: 1 }, for_index));
        places.extend(ranks.iter().zip(1..).map(|(&rank, position)| Place {
            copy,
            position,
            rank,
        }));
    }
    builder.ops.extend(arrange(linear.ops, &places, order));
    carried
}
