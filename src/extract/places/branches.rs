//! Puts a region of several blocks into the form that the analysis expects.

use crate::ir::{Attr, Block, Cf, Op, OpKind, Pcf, Region, Type};
use crate::{Error, Result};

/// Afterwards only `cf.br` passes tensors, and every block follows those that dominate it.
pub fn normalise(region: &mut Region) -> Result<()> {
    if region.blocks.len() > 1 {
        split_edges(region)?;
        sort_blocks(region);
    }
    Ok(())
}

/// Gives each way out of a conditional branch a block, so that a copy runs only on its own edge.
fn split_edges(region: &mut Region) -> Result<()> {
    let arities: Vec<usize> = region.blocks.iter().map(|block| block.args.len()).collect();
    let mut edges = vec![];
    for branch in region.blocks.iter_mut().filter_map(|block| block.ops.last_mut()) {
        let passes_tensors = branch.operands.iter().any(|value| value.ty().is_tensor());
        if branch.successors.is_empty() || branch.is(Cf::Br) || !passes_tensors {
            continue;
        }
        if !matches!(branch.kind, OpKind::Cf(_) | OpKind::Pcf(Pcf::CondReturn)) {
            let name = branch.kind.name();
            return Err(Error::at(branch.span, format!("`{name}` branches with a tensor")));
        }
        let mut passed = branch.operands.split_off(1).into_iter();
        for target in &mut branch.successors {
            let operands: Vec<_> = passed.by_ref().take(arities[*target]).collect();
            let (successors, span) = (vec![*target], branch.span);
            *target = arities.len() + edges.len();
            let jump = Op { successors, span, ..Op::new(Cf::Br, &operands, &[]) };
            edges.push(Block { args: vec![], ops: vec![jump] });
        }
        for (name, kept) in [("operandSegmentSizes", 1), ("case_operand_segments", 0)] {
            let mut counts = branch.ints(name).to_vec();
            counts.iter_mut().skip(kept).for_each(|count| *count = 0);
            if let Some(attr) = branch.properties.get_mut(name) {
                *attr = Attr::Ints(counts, Type::int(32));
            }
        }
    }
    region.blocks.extend(edges);
    Ok(())
}

pub fn successors(block: &Block) -> &[usize] {
    block.ops.last().map_or(&[], |terminator| &terminator.successors)
}

/// Reverse postorder. Unreachable blocks go.
fn sort_blocks(region: &mut Region) {
    let mut seen = vec![false; region.blocks.len()];
    let (mut order, mut stack) = (vec![], vec![(0, successors(&region.blocks[0]).iter())]);
    while let Some((block, targets)) = stack.last_mut() {
        match targets.next_back() {
            Some(&next) if !std::mem::replace(&mut seen[next], true) => {
                stack.push((next, successors(&region.blocks[next]).iter()));
            }
            Some(_) => {}
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    let mut positions = vec![0; seen.len()];
    order.iter().enumerate().for_each(|(position, &block)| positions[block] = position);
    region.blocks = order.iter().map(|&block| std::mem::take(&mut region.blocks[block])).collect();
    for branch in region.blocks.iter_mut().filter_map(|block| block.ops.last_mut()) {
        branch.successors.iter_mut().for_each(|target| *target = positions[*target]);
    }
}
