//! Puts a region of several blocks into the form that the analysis expects.

use crate::Result;
use crate::ir::{Block, Cf, Edge, Op, Region};

/// Afterwards only `cf.br` passes tensors, and every block follows those that dominate it.
pub fn normalise(region: &mut Region) -> Result<()> {
    if region.blocks.len() > 1 {
        split_edges(region)?;
        region.sort_blocks();
    }
    Ok(())
}

/// Gives each way out of a conditional branch a block, so that a copy runs only on its own edge.
fn split_edges(region: &mut Region) -> Result<()> {
    let (count, mut added) = (region.blocks.len(), vec![]);
    for branch in region.blocks.iter_mut().filter_map(|block| block.ops.last_mut()) {
        if branch.is(Cf::Br) || !branch.operands.iter().any(|value| value.ty().is_tensor()) {
            continue;
        }
        let mut edges = branch.edges().ok_or_else(|| branch.error("branches with a tensor"))?;
        for edge in &mut edges {
            let jump = Op { span: branch.span, ..Op::branch(edge.target, &edge.args) };
            *edge = Edge { target: count + added.len(), args: vec![] };
            added.push(Block { args: vec![], ops: vec![jump] });
        }
        branch.set_edges(&edges);
    }
    region.blocks.extend(added);
    Ok(())
}
