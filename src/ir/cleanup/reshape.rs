//! Hoists from, prunes, peels and merges loops.

use crate::Result;
use crate::ir::dead::Liveness;
use crate::ir::edit::each_loop;
use crate::ir::loops::{Policy, Reshape, index_of, is_speculable, next_sibling};
use crate::ir::{Arith, Builder, IntPredicate, Op, Scf, Value, ValueMap};
use rustc_hash::FxHashSet;

#[derive(Default)]
pub struct Reshapes {
    /// Each names its loop by the index.
    pub chosen: FxHashSet<(Value, Reshape)>,
    /// By its first result, the index of the loop that an op is to leave.
    pub hoisted: ValueMap,
    /// By the loop's index, its values of the form `min(step, upper - index)`.
    pub ragged: ValueMap<Vec<Value>>,
}

pub fn reshape_loops(function: &mut Op, reshapes: &Reshapes) -> Result<()> {
    let Reshapes { chosen, hoisted, ragged } = reshapes;
    let is_chosen = |op: &Op, reshape| op.is(Scf::For) && chosen.contains(&(index_of(op), reshape));
    function.walk_mut(&mut |op| {
        for block in op.blocks_mut() {
            for position in (0..block.ops.len()).rev() {
                if is_chosen(&block.ops[position], Reshape::MergeWithNext)
                    && let Some(distance) = next_sibling(&block.ops[position..])
                {
                    let first = block.ops.remove(position);
                    merge(first, &mut block.ops[position + distance - 1]);
                }
            }
        }
    });
    each_loop(function, &mut |mut op, builder| {
        if is_chosen(&op, Reshape::Hoist) || is_chosen(&op, Reshape::HoistGuarded) {
            let (mut own, index) = (op.defined_within(), index_of(&op));
            let moves = |op: &mut Op| {
                // That an inner loop leaves memory alone says nothing of this one.
                let left = op.results.first().and_then(|result| hoisted.get(result));
                let is_due = op.is(Arith::Constant)
                    || left.is_some_and(|&left| left == index || is_speculable(op));
                let moves = is_due && !op.operands.iter().any(|operand| own.contains(operand));
                op.results.iter().filter(|_| moves).for_each(|result| _ = own.remove(result));
                moves
            };
            builder.ops.extend(op.body_mut().ops.extract_if(.., moves));
        }
        let peels = is_chosen(&op, Reshape::PeelLast) && !Policy::is_stated(&op);
        Ok(match ragged.get(&index_of(&op)).filter(|_| peels) {
            Some(sizes) => peel_last(op, sizes, builder),
            None => builder.push(op),
        })
    })?;
    let pruned = chosen.iter().filter(|(_, reshape)| *reshape == Reshape::DropDeadValues);
    Liveness::pruning(function, pruned.map(|&(index, _)| index).collect()).sweep(function);
    Ok(())
}

/// The merged loop defines the results of both.
fn merge(mut first: Op, second: &mut Op) {
    first.substitute(&[(index_of(&first), index_of(second))].into_iter().collect());
    second.operands.extend(&first.operands[3..]);
    second.results.extend(&first.results);
    let (from, into) = (first.body_mut(), second.body_mut());
    into.args.extend(&from.args[1..]);
    if let (Some(earlier), Some(later)) = (from.ops.pop(), into.ops.last_mut()) {
        later.operands.extend(earlier.operands);
    }
    into.ops.splice(0..0, from.ops.drain(..));
}

/// A loop over the whole tiles, in which their size is a constant, then the ragged one if there is one.
fn peel_last(mut op: Op, sizes: &[Value], builder: &mut Builder) -> Vec<Value> {
    let [lower, upper, step] = [0, 1, 2].map(|position| op.operands[position]);
    let end = builder.apply(Arith::MaxSI, &[lower, upper]);
    let span = builder.apply(Arith::SubI, &[end, lower]);
    let ragged = builder.apply(Arith::RemUI, &[span, step]);
    let split = builder.apply(Arith::SubI, &[end, ragged]);
    let last = op.body().clone();
    op.operands[1] = split;
    op.substitute(&sizes.iter().map(|&size| (size, step)).collect::<ValueMap>());
    op.results = op.results.iter().map(|result| Value::new(result.ty())).collect();
    let carried = builder.push(op);
    let is_ragged = builder.compare(IntPredicate::Slt, split, end);
    builder.if_else(
        is_ragged,
        |inner| inner.inline(&last, &[&[split], &carried[..]].concat()),
        |_| carried.clone(),
    )
}
