//! The verifier. Later stages rely on all that an op's description promises.

mod signature;

use super::{Block, Linalg, Op, OpKind, Pcf, Region, Scf, Tensor, Ub, Value, with_stack};
use crate::Result;
use indexmap::IndexSet;

/// The values in scope, in the order in which they came into it.
type Visible = IndexSet<Value, rustc_hash::FxBuildHasher>;

impl Op {
    /// Verifies an op that uses no values from outside, with all that is nested in it.
    pub fn verify(&self) -> Result<()> {
        verify_op(self, &mut vec![], &mut Visible::default())
    }
}

fn verify_op<'a>(op: &'a Op, parents: &mut Vec<&'a Op>, visible: &mut Visible) -> Result<()> {
    if let Some(position) = op.operands.iter().position(|operand| !visible.contains(operand)) {
        return Err(op.error(format_args!("may run before its operand {position} is defined")));
    }
    check_place(op, parents)?;
    let mut fresh = Visible::default();
    let visible = if op.kind.spec().is_some_and(|s| s.is_isolated) { &mut fresh } else { visible };
    parents.push(op);
    for region in &op.regions {
        with_stack(|| verify_region(op, region, parents, visible))?;
    }
    parents.pop();
    op.verify_alone()
}

/// Some ops mean something only inside others.
fn check_place(op: &Op, parents: &[&Op]) -> Result<()> {
    let Some(parent) = parents.last() else { return Ok(()) };
    let nest =
        parents.iter().rev().find(|outer| outer.kind.spec().is_some_and(|s| s.nest.is_some()));
    let fits = match (op.kind, parent.kind.spec()) {
        (OpKind::Linalg(Linalg::Index), _) => nest.is_some(),
        (OpKind::Request(_), _) => parent.is(Scf::For),
        (_, None) | (OpKind::Ub(Ub::Unreachable), _) => true,
        (OpKind::Tensor(Tensor::ParallelInsertSlice), _) => parent.is(Scf::InParallel),
        (OpKind::Pcf(Pcf::CondReturn), _) => parent.is(Pcf::Generic),
        (kind, Some(spec)) => {
            !op.successors.is_empty()
                || !kind.is_terminator()
                || spec.regions.iter().any(|region| region.terminator == Some(kind))
        }
    };
    ensure!(op, fits, "cannot stand in `{}`", parent.kind.name());
    Ok(())
}

fn verify_region<'a>(
    owner: &Op,
    region: &'a Region,
    parents: &mut Vec<&'a Op>,
    visible: &mut Visible,
) -> Result<()> {
    region.blocks.iter().try_for_each(|block| check_branches(block, region))?;
    let outside = visible.len();
    if let [block] = &region.blocks[..] {
        // An unknown op's region may be a graph, whose ops stand in any order.
        if owner.kind.spec().is_none() {
            visible.extend(block.ops.iter().flat_map(|op| &op.results));
        }
        verify_block(block, parents, visible)?;
    } else if !region.blocks.is_empty() {
        let dominators = region.immediate_dominators();
        let (mut dominated, mut unreachable) = (vec![vec![]; region.blocks.len()], vec![]);
        for (block, dominator) in dominators.into_iter().enumerate().skip(1).rev() {
            dominator.map_or(&mut unreachable, |above| &mut dominated[above]).push(block);
        }
        let mut pending = vec![(0, outside)];
        while let Some((block, in_scope)) = pending.pop() {
            visible.truncate(in_scope);
            verify_block(&region.blocks[block], parents, visible)?;
            pending.extend(dominated[block].iter().map(|&below| (below, visible.len())));
        }
        // Every block dominates one that is never reached.
        for block in region.blocks.iter().filter(|_| !unreachable.is_empty()) {
            visible.extend(block.args.iter().chain(block.ops.iter().flat_map(|op| &op.results)));
        }
        unreachable
            .iter()
            .try_for_each(|&at| verify_block(&region.blocks[at], parents, visible))?;
    }
    visible.truncate(outside);
    Ok(())
}

fn verify_block<'a>(
    block: &'a Block,
    parents: &mut Vec<&'a Op>,
    visible: &mut Visible,
) -> Result<()> {
    visible.extend(&block.args);
    for op in &block.ops {
        verify_op(op, parents, visible)?;
        visible.extend(&op.results);
    }
    Ok(())
}

fn check_branches(block: &Block, region: &Region) -> Result<()> {
    for op in block.without_terminator() {
        let ends = !op.successors.is_empty() || op.kind.is_terminator();
        ensure!(op, !ends, "must be the last op of its block");
    }
    let Some(end) = block.ops.last().filter(|end| !end.successors.is_empty()) else {
        return Ok(());
    };
    end.verify_alone()?;
    for (position, &target) in end.successors.iter().enumerate() {
        ensure!(
            end,
            (1..region.blocks.len()).contains(&target),
            "cannot branch to the entry block"
        );
        let (passed, taken) = (end.successor_operands(position), &region.blocks[target].args);
        let fits = passed.iter().map(|value| value.ty()).eq(taken.iter().map(|value| value.ty()));
        let fits = fits || end.kind.spec().is_none();
        ensure!(end, fits, "passes values that do not fit the arguments of successor {position}");
    }
    Ok(())
}
