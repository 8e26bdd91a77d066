//! Which neighbouring loops can run as one.

use super::{Known, Policy, SCHEDULED, index_of, is_unsigned, uses};
use crate::ir::{MemRef, Op, OpKind, Scf, Value};

struct Access<'a> {
    memref: Value,
    writes: bool,
    /// The subscripts, where it touches one element.
    element: Option<&'a [Value]>,
}

/// `None` if the loop has an effect that is no access to a memref that it names.
fn accesses(op: &Op) -> Option<Vec<Access<'_>>> {
    let (mut found, mut understood) = (vec![], true);
    op.walk(&mut |op| {
        let (writes, memrefs) =
            (op.own_effects().writes, op.operands.iter().filter(|value| value.ty().is_memref()));
        match op.kind {
            _ if op.own_effects().is_pure() => {}
            OpKind::MemRef(MemRef::Load | MemRef::Store) => {
                let at = usize::from(writes);
                found.push(Access {
                    memref: op.operands[at],
                    writes,
                    element: Some(&op.operands[at + 1..]),
                });
            }
            OpKind::Vector(_) | OpKind::MemRef(MemRef::Copy)
                if memrefs.clone().next().is_some() =>
            {
                found.extend(memrefs.map(|memref| Access {
                    memref: *memref,
                    writes,
                    element: None,
                }));
            }
            _ => understood = false,
        }
    });
    understood.then_some(found)
}

/// Merging runs an iteration of `second` before the later ones of `first`, so those must not conflict.
fn are_independent(first: &Op, second: &Op, known: &Known) -> bool {
    let (Some(earlier), Some(later)) = (accesses(first), accesses(second)) else { return false };
    let indices = (&index_of(first), &index_of(second));
    let meet_only_in_step = |a: &Access, b: &Access| {
        a.memref == b.memref
            && a.memref.ty().has_identity_layout()
            && a.element
                .zip(b.element)
                .is_some_and(|(a, b)| a.iter().zip(b).any(|pair| pair == indices))
    };
    let commute = |a: &Access, b: &Access| {
        !(a.writes || b.writes) || known.are_disjoint(a.memref, b.memref) || meet_only_in_step(a, b)
    };
    earlier.iter().all(|a| later.iter().all(|b| commute(a, b)))
}

/// The position of the loop that the loop `ops[0]` can be moved down to and merged with.
pub fn next_sibling(ops: &[Op], known: &Known) -> Option<usize> {
    let first = ops.first()?;
    let is_free =
        |op: &Op| op.is(Scf::For) && !Policy::is_stated(op) && op.attr(SCHEDULED).is_none();
    let is_passable = |op: &Op| op.regions.is_empty() && op.effects().is_pure();
    let position = 1 + ops[1..].iter().position(|op| !is_passable(op))?;
    let second = &ops[position];
    let mergeable = is_free(first)
        && is_free(second)
        && first.operands[..3] == second.operands[..3]
        && is_unsigned(first) == is_unsigned(second)
        && !ops[1..=position].iter().flat_map(uses).any(|value| first.results.contains(&value))
        && are_independent(first, second, known);
    mergeable.then_some(position)
}
