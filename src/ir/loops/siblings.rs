//! Which loops are neighbours.

use super::{Policy, SCHEDULED, is_unsigned, uses};
use crate::ir::{Op, Scf};

/// The position of the next loop, if nothing up to its end needs the results of the loop `ops[0]`.
pub fn next_sibling(ops: &[Op]) -> Option<usize> {
    let first = ops.first()?;
    let is_free =
        |op: &Op| op.is(Scf::For) && !Policy::is_stated(op) && op.attr(SCHEDULED).is_none();
    let is_passable = |op: &Op| op.regions.is_empty() && op.effects().is_pure();
    let position = 1 + ops[1..].iter().position(|op| !is_passable(op))?;
    let second = &ops[position];
    let follows = is_free(first)
        && is_free(second)
        && is_unsigned(first) == is_unsigned(second)
        && !ops[1..=position].iter().flat_map(uses).any(|value| first.results.contains(&value));
    follows.then_some(position)
}
