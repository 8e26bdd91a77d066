//! Moves small buffers from the heap to the stack of the function or the thread that uses them.

use super::hoist::{is_branch, is_serial_loop};
use crate::cost::CostModel;
use crate::cost::places::{Allocation, trips};
use crate::error::Result;
use crate::ir::analysis::arithmetic::Arithmetic;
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

/// Promotes the buffers that are cheaper there. Those that save most for each byte go first.
pub fn promote_to_stack(function: &mut Op, callees: &Callees, limits: Limits, costs: &CostModel) {
    let mut candidates = vec![];
    find_candidates(function, callees, &mut |alloc, site| {
        let Some(size) = bytes(alloc.results[0].ty()).filter(|&size| size <= limits.each) else {
            return;
        };
        let Site { trips, is_conditional, .. } = site;
        let bytes = size.max(1) as f64;
        let saving =
            costs.on_heap(Allocation { bytes, trips, is_conditional }) - costs.on_stack(bytes);
        candidates.extend((saving >= 0.0).then_some((saving / bytes, size, alloc.results[0])));
    });
    let mut used = 0_u64;
    function.walk(&mut |op| {
        let size = op.is(MemRef::Alloca).then(|| bytes(op.results[0].ty())).flatten();
        used = used.saturating_add(size.unwrap_or(0));
    });
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut chosen = FxHashSet::default();
    for (_, size, buffer) in candidates {
        let total = used.saturating_add(size.max(1).next_multiple_of(CACHE_LINE));
        if total <= limits.total {
            used = total;
            chosen.insert(buffer);
        }
    }
    drop_frees(function, &chosen);
    frame(function, &chosen);
}

/// A buffer whose run-time sizes are all ranks is small. Outside loops it can go on the stack
/// where it stands.
pub fn promote_sized_by_ranks(function: &mut Op, callees: &Callees, most_rank: usize) {
    let known = Definitions::within(function);
    let mut chosen = FxHashSet::default();
    find_candidates(function, callees, &mut |alloc, site| {
        let (sizes, buffer) = (&alloc.operands, alloc.results[0]);
        let are_ranks = sizes.iter().all(|&size| known.made_by(size, MemRef::Rank).is_some());
        if site.once == 1 && !sizes.is_empty() && are_ranks && buffer.ty().rank() <= most_rank {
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

/// Where an op stands in its function.
#[derive(Clone, Copy)]
struct Site {
    depth: Depth,
    /// The blocks at this depth and deeper run at most once together.
    once: Depth,
    trips: f64,
    is_conditional: bool,
}

/// Finds the allocations whose buffer is dead before they run again.
fn find_candidates(function: &Op, callees: &Callees, found: &mut impl FnMut(&Op, Site)) {
    if function.any(&|op| op.is(MemRef::Alloc)) {
        let site = Site { depth: 1, once: 1, trips: 1.0, is_conditional: false };
        find_in(function, site, &Flow::of(function, callees), &Arithmetic::within(function), found);
    }
}

fn find_in(
    parent: &Op,
    site: Site,
    flow: &Flow,
    known: &Arithmetic,
    found: &mut impl FnMut(&Op, Site),
) {
    for op in parent.blocks().flat_map(|block| &block.ops) {
        if op.is(MemRef::Alloc) && flow.stays_within(op.results[0], site.once) {
            found(op, site);
        }
        let repeats =
            if is_serial_loop(op) { trips(op, |value| known.constant(value)) } else { 1.0 };
        let inside = Site {
            depth: site.depth + 1,
            once: if is_branch(op) { site.once } else { site.depth + 1 },
            trips: site.trips * repeats,
            is_conditional: site.is_conditional || is_branch(op) && op.regions.len() > 1,
        };
        find_in(op, inside, flow, known, found);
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
