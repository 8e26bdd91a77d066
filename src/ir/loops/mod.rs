//! What is stated about an `scf.for`, and what can be proved of it.

mod flattened;
mod known;
mod policy;
mod provenance;
mod read_ahead;
mod reshape;
mod siblings;
mod versions;

pub use known::Known;
pub use policy::{
    BALANCED, CHUNKS, COUNTER_BYTES, Factor, MAX_DEPTH, Order, Policy, ROLLED, SCHEDULED, THREADED,
};
pub use provenance::{Provenance, Provenances, is_marked_noalias};
pub use read_ahead::ReadAhead;
pub use reshape::{Reshape, is_speculable};
pub use siblings::next_sibling;
pub use versions::{
    FALLBACK, RESHAPED, RUNS, Subject, accessed, add_versions, nest_memrefs, settle_versions,
};

use super::{Op, Scf, Value};
use rustc_hash::FxHashSet;

pub fn is_fence(op: &Op) -> bool {
    op.kind.name() == "scf.schedule.fence"
}

pub fn is_unsigned(op: &Op) -> bool {
    op.attr("unsignedCmp").is_some()
}

/// A loop's induction variable, which also identifies the loop.
pub fn index_of(op: &Op) -> Value {
    op.body().args[0]
}

pub fn is_innermost(op: &Op) -> bool {
    !op.body().ops.iter().any(|op| op.any(&|op| op.is(Scf::For) || op.is(Scf::While)))
}

/// The op and all that are nested in it.
pub fn size(op: &Op) -> u64 {
    let mut count = 0;
    op.walk(&mut |_| count += 1);
    count
}

/// The operands of the op and of all that are nested in it.
pub fn uses(op: &Op) -> Vec<Value> {
    let mut values = vec![];
    op.walk(&mut |op| values.extend(&op.operands));
    values
}

/// Whether each op of the block depends on the seeds.
pub fn dependents(ops: &[Op], seeds: &[Value]) -> Vec<bool> {
    let mut tainted: FxHashSet<Value> = seeds.iter().copied().collect();
    let depends = |op: &Op| {
        let depends = uses(op).iter().any(|value| tainted.contains(value));
        tainted.extend(op.results.iter().filter(|_| depends));
        depends
    };
    ops.iter().map(depends).collect()
}

/// Whether each op of the block is a root, or computes something that a root or `wanted` needs.
/// What an op needs in turn is not followed where `stops` holds.
pub fn needed(
    ops: &[Op],
    wanted: &[Value],
    is_root: impl Fn(usize) -> bool,
    stops: impl Fn(usize) -> bool,
) -> (Vec<bool>, FxHashSet<Value>) {
    let (mut flags, mut live) =
        (vec![false; ops.len()], wanted.iter().copied().collect::<FxHashSet<_>>());
    for (position, op) in ops.iter().enumerate().rev().filter(|(position, _)| !stops(*position)) {
        flags[position] =
            is_root(position) || op.results.iter().any(|result| live.contains(result));
        if flags[position] {
            live.extend(uses(op));
        }
    }
    (flags, live)
}
