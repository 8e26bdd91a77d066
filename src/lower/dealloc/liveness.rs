//! Moves a `memref.dealloc` up to the last use of its allocation.

use crate::ir::analysis::callees::Callees;
use crate::ir::analysis::flow::Flow;
use crate::ir::{MemRef, Op};
use rustc_hash::FxHashMap;

pub fn free_sooner(function: &mut Op, callees: &Callees) {
    let flow = Flow::of(function, callees);
    function.walk_mut(&mut |parent| {
        for block in parent.blocks_mut() {
            let mut last_use = FxHashMap::default();
            let mut placed = vec![];
            for (position, op) in std::mem::take(&mut block.ops).into_iter().enumerate() {
                let freed = op.operands.first().filter(|_| op.is(MemRef::Dealloc));
                let freed =
                    freed.filter(|&&buffer| flow.is_fresh(buffer) && flow.stays_within(buffer, 1));
                let after = freed.and_then(|&buffer| last_use.get(&flow.class(buffer)).copied());
                if after.is_none() {
                    op.walk(&mut |op| {
                        let values = op.operands.iter().chain(&op.results);
                        last_use.extend(values.map(|&value| (flow.class(value), position)));
                    });
                }
                placed.push((after.unwrap_or(position), op));
            }
            placed.sort_by_key(|(position, _)| *position);
            block.ops = placed.into_iter().map(|(_, op)| op).collect();
        }
    });
}
