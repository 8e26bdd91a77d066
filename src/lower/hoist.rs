//! Moves allocations out of loops and branches, so that one buffer serves every iteration.
//!
//! Nothing crosses `omp.parallel`, so what a shared loop allocates ends up private to a thread.

use crate::cost::CostModel;
use crate::cost::places::{Allocation, trips};
use crate::ir::analysis::arithmetic::Arithmetic;
use crate::ir::analysis::callees::Callees;
use crate::ir::analysis::definitions::Definitions;
use crate::ir::analysis::flow::{Depth, Flow};
use crate::ir::edit::rebuild;
use crate::ir::scope::{Workers, scope_of};
use crate::ir::{
    Arith, Block, Builder, MemRef, Mixed, Omp, Op, OpKind, Pcf, Region, Scf, Value, ValueMap,
    memory, resolve,
};
use crate::lang::ASSUMED_SIZE;
use rustc_hash::{FxHashMap, FxHashSet};
use std::iter::successors;

/// A larger bound is more likely a limit on the input than a tile's size.
const MOST_PADDED_SIZE: i64 = 1 << 12;

/// Which ops an allocation may be moved out of.
#[derive(Clone, Copy)]
pub enum Across<'a> {
    /// Branches that yield it, or that pass it to another block.
    Branches,
    /// Loops, and branches within them that yield it.
    Loops,
    /// Loops, and any branch within them, where that is no dearer. This allocates even if the branch is never taken.
    WhatPays(&'a CostModel),
}

impl Across<'_> {
    fn is_branches(self) -> bool {
        matches!(self, Self::Branches)
    }
}

pub fn hoist_allocations(function: &mut Op, callees: &Callees, across: Across) {
    if !function.any(&is_allocation) {
        return;
    }
    let has_sizes = function.any(&|op| is_allocation(op) && !op.operands.is_empty());
    let definitions =
        if has_sizes { Definitions::within(function) } else { Definitions::default() };
    let flow = Flow::of(function, callees);
    let arithmetic = Arithmetic::within(function);
    Hoister { flow, definitions, arithmetic, across, stands_for: ValueMap::default() }
        .blocks(function, 1);
}

fn is_allocation(op: &Op) -> bool {
    op.is(MemRef::Alloc) || op.is(MemRef::Alloca)
}

/// Whether one thread runs the op's body again and again, each time to its end.
pub fn is_serial_loop(op: &Op) -> bool {
    match op.kind {
        OpKind::Scf(Scf::For | Scf::While) | OpKind::Omp(Omp::Wsloop) => true,
        OpKind::Pcf(Pcf::Loop) => scope_of(op).is_ok_and(|scope| scope.workers() == Workers::One),
        _ => false,
    }
}

/// Whether each op in the op's regions runs at most once.
pub fn is_branch(op: &Op) -> bool {
    matches!(op.kind, OpKind::Scf(Scf::If | Scf::IndexSwitch | Scf::ExecuteRegion))
        && !op.regions.iter().any(Region::has_cycle)
}

struct Hoister<'a> {
    flow: Flow,
    definitions: Definitions,
    arithmetic: Arithmetic,
    across: Across<'a>,
    /// For an allocation of the largest size, the one that it replaced.
    stands_for: ValueMap,
}

/// The ops that move to just before and just after one op.
struct Moved<'a> {
    before: &'a mut Builder,
    after: Vec<Op>,
    /// The values that the op defines in its regions.
    inside: FxHashSet<Value>,
    depth: Depth,
    trips: f64,
}

impl Hoister<'_> {
    fn blocks(&mut self, parent: &mut Op, depth: Depth) {
        for block in parent.blocks_mut() {
            rebuild(block, |mut op, builder| {
                self.blocks(&mut op, depth + 1);
                let leaves =
                    if self.across.is_branches() { is_branch(&op) } else { is_serial_loop(&op) };
                let mut after = vec![];
                if leaves && op.any(&is_allocation) {
                    let inside = op.defined_within();
                    let trips = trips(&op, |value| self.arithmetic.constant(value));
                    let mut moved = Moved { before: &mut *builder, after, inside, depth, trips };
                    self.take_from_op(&mut op, depth, false, &mut moved);
                    after = moved.after;
                }
                builder.push(op);
                builder.ops.append(&mut after);
            });
        }
        for region in parent.regions.iter_mut().filter(|region| region.blocks.len() > 1) {
            if self.across.is_branches() && !region.has_cycle() {
                self.above_branches(region, depth);
            }
        }
    }

    /// Moves each allocation to a block that dominates all those that it is passed to.
    fn above_branches(&mut self, region: &mut Region, depth: Depth) {
        region.sort_blocks();
        let dominators = region.immediate_dominators();
        let above = |block: usize| dominators[block].unwrap_or(0);
        let meet = |mut a: usize, mut b: usize| {
            while a != b {
                (a, b) = (a.min(b), above(a.max(b)));
            }
            a
        };
        let mut receivers = FxHashMap::default();
        for (position, block) in region.blocks.iter().enumerate().skip(1) {
            for class in block.args.iter().filter_map(|&arg| self.flow.class(arg)) {
                let common = receivers.entry(class).or_insert(position);
                *common = meet(*common, position);
            }
        }
        for position in 1..region.blocks.len() {
            let mut here = Builder::default();
            for op in std::mem::take(&mut region.blocks[position].ops) {
                here.span = op.span;
                let buffer = op.results.first().filter(|_| op.is(MemRef::Alloc));
                let buffer = buffer.map(|&buffer| resolve(&self.stands_for, buffer));
                let receiver = buffer
                    .filter(|&buffer| !self.flow.is_kept(buffer))
                    .and_then(|buffer| receivers.get(&self.flow.class(buffer)?));
                let target = receiver.map_or(position, |&receiver| meet(position, receiver));
                if target == position {
                    here.push(op);
                    continue;
                }
                let passed = successors(Some(position), |&block| Some(above(block)));
                let passed = passed.take_while(|&block| block != target && !op.operands.is_empty());
                let passed = passed.map(|block| &region.blocks[block]).collect::<Vec<_>>();
                let ops = passed.iter().flat_map(|block| &block.ops).chain(&here.ops);
                let args = passed.iter().flat_map(|block| &block.args);
                let inside = ops.flat_map(|op| &op.results).chain(args).copied().collect();
                let mut before = Builder::at(op.span);
                let mut moved =
                    Moved { before: &mut before, after: vec![], inside, depth, trips: 1.0 };
                if self.hoist(&op, &mut moved, &mut here).is_none() {
                    here.push(op);
                }
                let ops = &mut region.blocks[target].ops;
                ops.splice(ops.len() - 1..ops.len() - 1, before.ops);
            }
            region.blocks[position].ops = here.ops;
        }
    }

    /// `op` is at `depth`; `conditional` says that it does not run in every iteration.
    fn take_from_op(&mut self, op: &mut Op, depth: Depth, conditional: bool, moved: &mut Moved) {
        let branches = is_branch(op);
        for block in op.blocks_mut() {
            self.take_from_block(block, depth + 1, branches || conditional, moved);
        }
    }

    fn take_from_block(
        &mut self,
        block: &mut Block,
        depth: Depth,
        conditional: bool,
        moved: &mut Moved,
    ) {
        let mut hoisted = ValueMap::default();
        rebuild(block, |mut op, builder| {
            if op.is(MemRef::Dealloc)
                && let Some(&storage) = hoisted.get(&op.operands[0])
            {
                op.operands[0] = storage;
                moved.after.push(op);
            } else if is_allocation(&op)
                && self.may_move(&op, depth, conditional, moved)
                && let Some(storage) = self.hoist(&op, moved, builder)
            {
                hoisted.insert(op.results[0], storage);
            } else {
                if op.is(Omp::LoopNest) || is_branch(&op) && !self.across.is_branches() {
                    self.take_from_op(&mut op, depth, conditional, moved);
                }
                builder.push(op);
            }
        });
    }

    fn may_move(&self, alloc: &Op, depth: Depth, conditional: bool, moved: &Moved) -> bool {
        let buffer = resolve(&self.stands_for, alloc.results[0]);
        let is_yielded = !self.flow.stays_within(buffer, depth);
        match self.across {
            Across::Branches => is_yielded && alloc.is(MemRef::Alloc) && !self.flow.is_kept(buffer),
            _ if !self.flow.stays_within(buffer, moved.depth + 1) => false,
            Across::Loops => !conditional || is_yielded || alloc.is(MemRef::Alloca),
            Across::WhatPays(costs) => {
                let is_conditional = conditional && !is_yielded;
                // The branch may be what keeps a run-time size reasonable.
                let is_safe = !is_conditional
                    || alloc.operands.iter().all(|&size| self.padded(size).is_some());
                let once = Allocation::of(self.bytes(alloc));
                let in_place = Allocation { trips: moved.trips, is_conditional, ..once };
                // The stack gets nothing back until the function ends.
                is_safe
                    && (alloc.is(MemRef::Alloca) || costs.on_heap(once) <= costs.on_heap(in_place))
            }
        }
    }

    fn bytes(&self, alloc: &Op) -> f64 {
        let ty = alloc.results[0].ty();
        let largest = |size| match size {
            Mixed::Static(size) => size as f64,
            Mixed::Dynamic(size) => {
                self.arithmetic.largest_size(size).map_or(ASSUMED_SIZE, |it| it as f64)
            }
        };
        let count: f64 = Mixed::sizes(ty, &alloc.operands).into_iter().map(largest).product();
        count.max(0.0) * ty.element().bytes().unwrap_or(8) as f64
    }

    /// Allocates before the op, and returns that storage.
    fn hoist(&mut self, alloc: &Op, moved: &mut Moved, here: &mut Builder) -> Option<Value> {
        let (buffer, ty) = (alloc.results[0], alloc.results[0].ty());
        if alloc.operands.is_empty() {
            moved.inside.remove(&buffer);
            return Some(moved.before.value(alloc.clone()));
        }
        if !ty.has_identity_layout() {
            return None;
        }
        let sizes = Mixed::sizes(ty, &alloc.operands);
        let mut outside = Builder::at(alloc.span);
        let largest = sizes.iter().map(|&size| self.largest(size, &moved.inside, &mut outside));
        let largest = largest.collect::<Option<Vec<Mixed>>>()?;
        let storage_type = ty.laid_out(&Mixed::shape(&largest), None);
        let mut storage = memory::alloc(storage_type, &largest, &mut outside);
        if alloc.is(MemRef::Alloca) && !storage.operands.is_empty() {
            return None;
        }
        storage.kind = alloc.kind;
        storage.attributes = alloc.attributes.clone();
        storage.properties.extend(
            alloc.properties.get_key_value("alignment").map(|(k, v)| (k.clone(), v.clone())),
        );
        let storage = outside.value(storage);
        for op in &outside.ops {
            self.definitions.record(op);
            self.arithmetic.record(op);
        }
        moved.before.ops.append(&mut outside.ops);
        self.stands_for.insert(storage, buffer);
        let view = memory::reinterpret(storage, ty, &sizes, here);
        here.push(Op { results: vec![buffer], ..view });
        Some(storage)
    }

    /// A size that is known before the op, and is enough whenever the allocation runs.
    fn largest(
        &self,
        size: Mixed,
        inside: &FxHashSet<Value>,
        outside: &mut Builder,
    ) -> Option<Mixed> {
        let Mixed::Dynamic(size) = size else { return Some(size) };
        self.padded(size).or_else(|| {
            let exact = self.definitions.recompute(size, inside, outside)?;
            // Where the allocation would not have run, its size may be negative.
            let is_size = |op: &Op| op.is(MemRef::Dim) || self.is_clamped(op);
            if self.definitions.of(size).is_some_and(is_size) {
                return Some(Mixed::Dynamic(exact));
            }
            let zero = outside.index(0);
            Some(Mixed::Dynamic(outside.apply(Arith::MaxSI, &[exact, zero])))
        })
    }

    fn padded(&self, size: Value) -> Option<Mixed> {
        let most = self.arithmetic.largest_size(size).filter(|&most| most <= MOST_PADDED_SIZE)?;
        Some(Mixed::Static(most.max(0)))
    }

    fn is_clamped(&self, op: &Op) -> bool {
        op.is(Arith::MaxSI) && self.definitions.constant(op.operands[1]) == Some(0)
    }
}
