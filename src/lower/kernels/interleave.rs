//! Puts the steps of long, independent chains side by side. A core looks only a few dozen instructions ahead,
//! so it could not overlap them one after another, and LLVM keeps the order that it is given.

use crate::ir::loops::uses;
use crate::ir::{Op, ValueMap};
use std::cmp::Reverse;

/// The core overlaps two such groups, and eight chains fill two ports with a latency of four. Each chain
/// holds about three values, so no more fit in sixteen registers.
pub const CHAINS: usize = 4;
/// A scheduler of 64 entries sees eight chains of this length by itself.
const SHORT_CHAIN: usize = 8;

/// Orders ops that write nothing by the vector instructions that must follow each, most first.
pub fn interleave(ops: &mut Vec<Op>) {
    let (mut after, mut heights) = (ValueMap::<usize>::default(), vec![0; ops.len()]);
    for (op, height) in ops.iter().zip(&mut heights).rev() {
        let own = usize::from(op.results.iter().any(|result| result.ty().is_vector()));
        *height = own + op.results.iter().filter_map(|it| after.get(it)).max().unwrap_or(&0);
        for operand in uses(op) {
            let most = after.entry(operand).or_default();
            *most = (*most).max(*height);
        }
    }
    if heights.iter().any(|&height| height > SHORT_CHAIN) {
        let mut all: Vec<_> = heights.into_iter().zip(ops.drain(..)).collect();
        all.sort_by_key(|&(height, _)| Reverse(height));
        ops.extend(all.into_iter().map(|(_, op)| op));
    }
}
