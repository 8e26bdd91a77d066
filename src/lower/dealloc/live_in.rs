//! Makes each block of a region take the region's buffers as arguments, so that ownership can
//! follow the branches.

use super::ownership::allocated_in;
use crate::ir::analysis::flow::Flow;
use crate::ir::edit::predecessors;
use crate::ir::{Op, Region, Value, ValueMap};
use crate::lower::pcf::expand_early_returns;
use indexmap::IndexSet;
use std::collections::BTreeSet;

/// Returns whether anything changed.
pub fn pass_buffers_explicitly(op: &mut Op, flow: &Flow) -> bool {
    let mut changed = false;
    // Inner regions go first: `flow` does not know the arguments that an outer one gains.
    for inner in op.blocks_mut().flat_map(|block| &mut block.ops) {
        changed |= pass_buffers_explicitly(inner, flow);
    }
    for region in op.regions.iter_mut().filter(|region| region.blocks.len() > 1) {
        let classes = allocated_in(region.blocks.iter(), flow);
        if !classes.is_empty() {
            expand_early_returns(region);
            region.sort_blocks();
            let tracked = |value| flow.class(value).is_some_and(|class| classes.contains(&class));
            pass_live_values(region, tracked);
            changed = true;
        }
    }
    changed
}

fn pass_live_values(region: &mut Region, tracked: impl Fn(Value) -> bool) {
    let mut values = IndexSet::new();
    let mut homes = vec![];
    let predecessors = predecessors(region);
    for (position, block) in region.blocks.iter().enumerate() {
        let args = block.args.iter().filter(|_| position > 0);
        let defined = args.chain(block.ops.iter().flat_map(|op| &op.results));
        values.extend(defined.copied().filter(|&value| tracked(value)));
        homes.resize(values.len(), position);
    }

    let mut pending = vec![];
    for (position, block) in region.blocks.iter().enumerate() {
        for op in &block.ops {
            op.walk(&mut |op| {
                let used = op.operands.iter().filter_map(|value| values.get_index_of(value));
                pending.extend(used.map(|value| (position, value)));
            });
        }
    }
    let mut live = vec![BTreeSet::new(); region.blocks.len()];
    while let Some((block, value)) = pending.pop() {
        if homes[value] != block && live[block].insert(value) {
            pending.extend(predecessors[block].iter().map(|&before| (before, value)));
        }
    }

    for (block, live_in) in region.blocks.iter_mut().zip(&live) {
        if let Some(last) = block.ops.last_mut() {
            let mut edges = last.edges().unwrap_or_default();
            for edge in &mut edges {
                edge.args.extend(live[edge.target].iter().map(|&value| values[value]));
            }
            last.set_edges(&edges);
        }
        let mut renamed = ValueMap::default();
        for old in live_in.iter().map(|&value| values[value]) {
            block.args.push(*renamed.entry(old).or_insert(Value::new(old.ty())));
        }
        block.ops.iter_mut().for_each(|op| op.substitute(&renamed));
    }
}
