//! Simplifies the graph of a region with several blocks.

use super::Definitions;
use crate::ir::edit::{keep_only, predecessors};
use crate::ir::{Cf, Edge, Op, Region, Value, ValueMap, resolve};

/// Returns whether anything changed.
pub fn simplify_branches(region: &mut Region, known: &Definitions) -> bool {
    let terminators = || region.blocks.iter().map(|block| block.ops.last());
    if terminators().any(|last| last.and_then(Op::edges).is_none()) {
        return false;
    }
    let size = |region: &Region| -> usize {
        region.blocks.iter().map(|block| 1 + block.args.len() + block.successors().len()).sum()
    };
    let before = size(region);
    let mut replacements = ValueMap::default();
    shorten_edges(region, known);
    region.sort_blocks();
    while bypass_arguments(region, &mut replacements) {}
    merge_blocks(region);
    region.sort_blocks();
    let ops = region.blocks.iter_mut().flat_map(|block| &mut block.ops);
    ops.for_each(|op| op.resolve_operands(&replacements));
    size(region) != before
}

fn edges(region: &Region, block: usize) -> Vec<Edge> {
    region.blocks[block].ops.last().and_then(Op::edges).unwrap_or_default()
}

fn set_edges(region: &mut Region, block: usize, edges: &[Edge]) {
    region.blocks[block].ops.last_mut().into_iter().for_each(|last| last.set_edges(edges));
}

/// Takes decided branches, and skips blocks that only branch.
fn shorten_edges(region: &mut Region, known: &Definitions) {
    for block in (0..region.blocks.len()).rev() {
        let mut edges = edges(region, block);
        for edge in &mut edges {
            let next = &region.blocks[edge.target];
            if let ([], [only]) = (&next.args[..], &next.ops[..])
                && only.is(Cf::Br)
            {
                *edge = Edge { target: only.successors[0], args: only.operands.clone() };
            }
        }
        set_edges(region, block, &edges);
        if let Some(last) = region.blocks[block].ops.last_mut().filter(|last| last.is(Cf::CondBr))
            && let Some(condition) = known.constant(last.operands[0])
        {
            let taken = &edges[usize::from(condition == 0)];
            *last = Op { span: last.span, ..Op::branch(taken.target, &taken.args) };
        }
    }
}

/// Removes the arguments that get the same value from every branch.
fn bypass_arguments(region: &mut Region, replacements: &mut ValueMap) -> bool {
    let mut incoming = vec![vec![]; region.blocks.len()];
    for edge in (0..region.blocks.len()).flat_map(|block| edges(region, block)) {
        incoming[edge.target].push(edge.args);
    }
    let before = replacements.len();
    for (block, incoming) in region.blocks.iter().zip(&incoming) {
        for (position, &arg) in block.args.iter().enumerate() {
            let values = incoming.iter().map(|args| resolve(replacements, args[position]));
            let mut values = values.filter(|&value| value != arg);
            if let Some(first) = values.next().filter(|&first| values.all(|other| other == first)) {
                replacements.insert(arg, first);
            }
        }
    }
    keep_arguments(region, |arg| !replacements.contains_key(arg));
    replacements.len() != before
}

fn keep_arguments(region: &mut Region, keep: impl Fn(&Value) -> bool) {
    let needed: Vec<Vec<bool>> =
        region.blocks.iter().map(|block| block.args.iter().map(&keep).collect()).collect();
    for block in 0..region.blocks.len() {
        let mut edges = edges(region, block);
        edges.iter_mut().for_each(|edge| keep_only(&mut edge.args, &needed[edge.target]));
        set_edges(region, block, &edges);
        if block > 0 {
            keep_only(&mut region.blocks[block].args, &needed[block]);
        }
    }
}

/// Appends to each block the successor that only it reaches.
fn merge_blocks(region: &mut Region) {
    let predecessors = predecessors(region);
    for block in 0..region.blocks.len() {
        while let Some(last) = region.blocks[block].ops.last()
            && let (true, &[next]) = (last.is(Cf::Br), &last.successors[..])
            && predecessors[next].len() == 1
            && last.operands.is_empty()
        {
            let mut ops = std::mem::take(&mut region.blocks[next].ops);
            region.blocks[block].ops.pop();
            region.blocks[block].ops.append(&mut ops);
        }
    }
}
