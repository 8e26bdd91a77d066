//! What several stages do to blocks and to lists of values.

use crate::ir::{Block, Builder, Op, Region, Value};

/// Replaces the block's ops with what `each` appends for them. New ops get the old one's span.
pub fn rebuild(block: &mut Block, mut each: impl FnMut(Op, &mut Builder)) {
    let mut builder = Builder::default();
    for op in std::mem::take(&mut block.ops) {
        builder.span = op.span;
        each(op, &mut builder);
    }
    block.ops = builder.ops;
}

/// For each block, the source of every branch to it, in order.
pub fn predecessors(region: &Region) -> Vec<Vec<usize>> {
    let mut predecessors = vec![vec![]; region.blocks.len()];
    for (position, block) in region.blocks.iter().enumerate() {
        block.successors().iter().for_each(|&next| predecessors[next].push(position));
    }
    predecessors
}

/// Of the last values, one for each flag, keeps those that are needed.
pub fn keep_only(values: &mut Vec<Value>, needed: &[bool]) {
    let tail = values.split_off(values.len() - needed.len());
    values.extend(tail.into_iter().zip(needed).filter(|(_, needed)| **needed).map(|(v, _)| v));
}

/// Removes the items at which `drops` holds.
pub fn drop_at<T>(items: &mut Vec<T>, drops: &[bool]) {
    let mut drops = drops.iter();
    items.retain(|_| drops.next() != Some(&true));
}
