//! Moves small buffers from the heap to the stack of the function or the thread that uses them.

use super::hoist::is_branch;
use crate::error::Result;
use crate::ir::analysis::callees::Callees;
use crate::ir::analysis::definitions::Definitions;
use crate::ir::analysis::flow::{Depth, Flow, is_structured};
use crate::ir::memory::drop_frees;
use crate::ir::{Attr, MemRef, Omp, Op, Type, Value};
use rustc_hash::FxHashSet;

const CACHE_LINE: u64 = 64;

/// In bytes.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub each: u64,
    /// Includes what the function has on its stack already.
    pub total: u64,
}

/// Replaces each `memref.alloca_scope`, which can hold no branches, with its body. Its buffers move
/// to the heap, from where they may be promoted like any other.
pub fn dissolve_scopes(root: &mut Op) -> Result<()> {
    root.rewrite(&mut |mut op, builder| {
        if !op.is(MemRef::AllocaScope) {
            return Ok(builder.push(op));
        }
        op.walk_mut(&mut |op| {
            if op.is(MemRef::Alloca) {
                op.kind = MemRef::Alloc.into();
            }
        });
        Ok(builder.inline(op.body(), &[]))
    })
}

/// The smallest go first, as each saves one allocation whatever its size.
pub fn promote_to_stack(function: &mut Op, callees: &Callees, limits: Limits) {
    let flow = Flow::of(function, callees);
    let mut candidates = vec![];
    find_candidates(function, &flow, 1, 1, &mut |alloc, _| {
        let size = bytes(alloc.results[0].ty()).filter(|&size| size <= limits.each);
        candidates.extend(size.map(|size| (size, alloc.results[0])));
    });
    let mut used = 0_u64;
    function.walk(&mut |op| {
        let size = op.is(MemRef::Alloca).then(|| bytes(op.results[0].ty())).flatten();
        used = used.saturating_add(size.unwrap_or(0));
    });
    candidates.sort_by_key(|(size, _)| *size);
    let fitting = candidates.into_iter().take_while(|(size, _)| {
        used = used.saturating_add((*size).max(1).next_multiple_of(CACHE_LINE));
        used <= limits.total
    });
    let chosen: FxHashSet<Value> = fitting.map(|(_, buffer)| buffer).collect();
    drop_frees(function, &chosen);
    frame(function, &chosen);
}

/// A buffer whose run-time sizes are all ranks is small. Outside loops it can go on the stack
/// where it stands.
pub fn promote_sized_by_ranks(function: &mut Op, callees: &Callees, most_rank: usize) {
    let (flow, known) = (Flow::of(function, callees), Definitions::within(function));
    let mut chosen = FxHashSet::default();
    find_candidates(function, &flow, 1, 1, &mut |alloc, once| {
        let (sizes, buffer) = (&alloc.operands, alloc.results[0]);
        let are_ranks = sizes.iter().all(|&size| known.made_by(size, MemRef::Rank).is_some());
        if once == 1 && !sizes.is_empty() && are_ranks && buffer.ty().rank() <= most_rank {
            chosen.insert(buffer);
        }
    });
    drop_frees(function, &chosen);
    function.walk_mut(&mut |op| {
        if op.is(MemRef::Alloc) && chosen.contains(&op.results[0]) {
            op.kind = MemRef::Alloca.into();
        }
    });
}

/// The blocks at depth `once` and deeper run at most once together: a buffer that stays among them
/// is dead before it is allocated again. `found` gets each such allocation, with that depth.
fn find_candidates(
    parent: &Op,
    flow: &Flow,
    depth: Depth,
    once: Depth,
    found: &mut impl FnMut(&Op, Depth),
) {
    for op in parent.blocks().flat_map(|block| &block.ops) {
        if op.is(MemRef::Alloc) && flow.stays_within(op.results[0], once) {
            found(op, once);
        }
        find_candidates(op, flow, depth + 1, if is_branch(op) { once } else { depth + 1 }, found);
    }
}

fn bytes(ty: Type) -> Option<u64> {
    let element = ty.element();
    let lanes = u64::try_from(ty.static_count()?.checked_mul(element.static_count()?)?).ok()?;
    let is_plain = ty.has_identity_layout() && ty.memory_space().is_none();
    lanes.checked_mul(element.element().bytes()?).filter(|&size| is_plain && size < u64::MAX / 2)
}

/// Gathers at the start of each region of `op` the chosen buffers that one worker uses there.
fn frame(op: &mut Op, chosen: &FxHashSet<Value>) {
    for region in &mut op.regions {
        let mut slots = vec![];
        region.blocks.iter_mut().for_each(|block| gather(&mut block.ops, chosen, &mut slots));
        if let Some(entry) = region.blocks.first_mut() {
            entry.ops.splice(0..0, slots);
        }
    }
}

fn gather(ops: &mut Vec<Op>, chosen: &FxHashSet<Value>, slots: &mut Vec<Op>) {
    for mut op in std::mem::take(ops) {
        if op.is(MemRef::Alloc) && chosen.contains(&op.results[0]) {
            let alignment = op.int("alignment").unwrap_or(0).max(CACHE_LINE as i64);
            slots.push(
                Op { kind: MemRef::Alloca.into(), ..op }.with("alignment", Attr::i64(alignment)),
            );
            continue;
        }
        if is_structured(&op) || op.is(Omp::Wsloop) || op.is(Omp::LoopNest) {
            op.blocks_mut().for_each(|block| gather(&mut block.ops, chosen, slots));
        } else {
            frame(&mut op, chosen);
        }
        ops.push(op);
    }
}
