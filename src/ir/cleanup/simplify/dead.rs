//! Removes ops, results and carried values that nothing needs.

use crate::ir::edit::keep_only;
use crate::ir::memory::drop_frees;
use crate::ir::{Bufferization, MemRef, Op, OpKind, Scf, Value};
use rustc_hash::FxHashSet;

/// Returns whether another round might remove more.
pub fn remove_dead_ops(parent: &mut Op) -> bool {
    remove_unused_allocations(parent);
    let mut sweep = Sweep::default();
    sweep.regions(parent);
    sweep.unfinished
}

fn allocates(op: &Op) -> bool {
    op.is(MemRef::Alloc) || op.is(MemRef::Alloca) || op.is(Bufferization::Clone)
}

fn remove_unused_allocations(parent: &mut Op) {
    let (mut allocated, mut used) = (FxHashSet::default(), FxHashSet::default());
    parent.walk(&mut |op| {
        allocated.extend(op.results.iter().copied().filter(|_| allocates(op)));
        let buffers = op.operands.iter().filter(|value| value.ty().is_memref());
        used.extend(buffers.copied().filter(|_| !op.is(MemRef::Dealloc)));
    });
    let unused = &allocated - &used;
    if !unused.is_empty() {
        drop_frees(parent, &unused);
    }
}

#[derive(Default)]
struct Sweep {
    live: FxHashSet<Value>,
    unfinished: bool,
}

impl Sweep {
    /// Goes backwards; the blocks are in dominance order.
    fn regions(&mut self, parent: &mut Op) {
        let is_module = matches!(parent.kind, OpKind::Builtin(_));
        for block in parent.regions.iter_mut().flat_map(|region| region.blocks.iter_mut().rev()) {
            let mut kept = vec![];
            for (from_end, op) in block.ops.iter_mut().rev().enumerate() {
                let is_needed = from_end == 0 && !is_module || !self.is_dead(op);
                if is_needed {
                    self.keep(op);
                }
                kept.push(is_needed);
            }
            block.ops.retain(|_| kept.pop() == Some(true));
        }
    }

    fn is_dead(&self, op: &Op) -> bool {
        if op.results.iter().any(|result| self.live.contains(result)) {
            return false;
        }
        // A loop without a count might never end.
        let matters =
            |op: &Op| op.own_effects().writes || op.is(Scf::While) || !op.successors.is_empty();
        let is_candidate = !op.results.is_empty() || matches!(op.kind, OpKind::Scf(_));
        let converts = op.is(Bufferization::ToTensor) || op.is(Bufferization::ToBuffer);
        allocates(op) || converts || is_candidate && !op.any(&matters)
    }

    fn keep(&mut self, op: &mut Op) {
        if op.is(Scf::If) || op.is(Scf::IndexSwitch) {
            let needed: Vec<bool> = op.results.iter().map(|r| self.live.contains(r)).collect();
            keep_results(op, &needed);
        }
        self.regions(op);
        if op.is(Scf::For) && op.attributes.is_empty() {
            let carried = op.results.iter().zip(&op.body().args[1..]);
            let needed: Vec<bool> =
                carried.map(|(a, b)| self.live.contains(a) || self.live.contains(b)).collect();
            self.unfinished |= needed.contains(&false);
            keep_only(&mut op.operands, &needed);
            keep_only(&mut op.body_mut().args, &needed);
            keep_results(op, &needed);
        }
        self.live.extend(&op.operands);
    }
}

fn keep_results(op: &mut Op, needed: &[bool]) {
    keep_only(&mut op.results, needed);
    let terminators = op.blocks_mut().filter_map(|block| block.ops.last_mut());
    terminators.for_each(|last| keep_only(&mut last.operands, needed));
}
