//! Orders the ops of unrolled copies, keeping every dependence and every fence.

use crate::ir::loops::{Order, dependents, is_fence, needed, uses};
use crate::ir::{Block, Op, ValueMap};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Where an op of the copies came from.
#[derive(Clone, Copy)]
pub struct Place {
    pub copy: u64,
    pub position: u64,
    /// See `ranks`.
    pub rank: u64,
}

/// For each op of a loop's body: 0 on the carried chain, 1 if the chain needs it, else 2.
pub fn ranks(body: &Block) -> Vec<u64> {
    let ops = body.without_terminator();
    let chain = dependents(ops, &body.args[1..]);
    let (feeds, _) = needed(ops, &[], |position| chain[position], |_| false);
    chain.iter().zip(feeds).map(|(chain, feeds)| u64::from(!chain) + u64::from(!feeds)).collect()
}

/// `ops` are in linear order. Of those that are ready, the one that the order prefers goes next.
pub fn arrange(ops: Vec<Op>, places: &[Place], order: Order) -> Vec<Op> {
    let mut fences = 0;
    let priority = |(op, place): (&Op, &Place)| {
        // A fence stands alone between the stretch before it and the one after.
        let is_fence = u64::from(op.any(&is_fence));
        fences += 2 * is_fence;
        let within = match order {
            Order::Linear => [0, 0],
            Order::Interleaved => [place.position, place.copy],
            Order::Recurrence => [place.copy, place.rank],
        };
        (fences - is_fence, within)
    };
    let priorities: Vec<_> = ops.iter().zip(places).map(priority).collect();
    let (mut followers, mut waiting) = (vec![vec![]; ops.len()], vec![0; ops.len()]);
    for (later, earlier) in dependences(&ops).into_iter().enumerate() {
        waiting[later] = earlier.len();
        earlier.into_iter().for_each(|earlier| followers[earlier].push(later));
    }
    let entry = |position: usize| Reverse((priorities[position], position));
    let mut ready: BinaryHeap<_> =
        (0..ops.len()).filter(|position| waiting[*position] == 0).map(entry).collect();
    let (mut ops, mut arranged): (Vec<_>, _) = (ops.into_iter().map(Some).collect(), vec![]);
    while let Some(Reverse((_, next))) = ready.pop() {
        arranged.extend(ops[next].take());
        for &follower in &followers[next] {
            waiting[follower] -= 1;
            ready.extend((waiting[follower] == 0).then(|| entry(follower)));
        }
    }
    arranged
}

/// For each op, earlier ones that it must follow.
fn dependences(ops: &[Op]) -> Vec<Vec<usize>> {
    let (mut definers, mut last_write, mut reads) = (ValueMap::<usize>::default(), None, vec![]);
    let earlier = |(position, op): (usize, &Op)| {
        let mut earlier: Vec<usize> =
            uses(op).iter().filter_map(|value| definers.get(value).copied()).collect();
        definers.extend(op.results.iter().map(|result| (*result, position)));
        if op.effects().writes {
            earlier.extend(last_write.replace(position).into_iter().chain(reads.drain(..)));
        } else if op.may_trap() {
            // It counts as a read, since a write may be the assertion that guards it.
            earlier.extend(last_write);
            reads.push(position);
        }
        earlier
    };
    ops.iter().enumerate().map(earlier).collect()
}
