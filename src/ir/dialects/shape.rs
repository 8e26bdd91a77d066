//! The ops of the `shape` dialect that give a tensor's sizes as a tensor of indices.

use crate::Result;
use crate::ir::Op;
use crate::ir::spec::{Spec, op};

dialect! {
    ShapeOp;
    ShapeOf = "shape.shape_of" => op("%arg -> %result")
        .form("%arg {} : !arg -> !result")
        .check(check_extents)
        .check(check_rank),
    ToExtentTensor = "shape.to_extent_tensor" => op("%input -> %result")
        .form("%input {} : !input -> !result")
        .traps()
        .check(check_extents),
}

fn check_extents(op: &Op) -> Result<()> {
    let ty = op.results[0].ty();
    let fits =
        !ty.is_tensor() || ty.is_ranked_tensor() && ty.rank() == 1 && ty.element().is_index();
    ensure!(op, fits, "gives a list of indices, not {ty}");
    Ok(())
}

fn check_rank(op: &Op) -> Result<()> {
    let [of, ty] = [op.operands[0].ty(), op.results[0].ty()];
    let length = ty.shape().first().copied().flatten().filter(|_| of.is_ranked_tensor());
    ensure!(op, length.is_none_or(|it| it == of.rank() as i64), "cannot give {ty} for {of}");
    Ok(())
}

impl Op {
    /// Only then does a `shape` op have a meaning here: nothing is known of a `!shape.shape`.
    pub fn has_only_tensors(&self) -> bool {
        self.operands.iter().chain(&self.results).all(|value| value.ty().is_tensor())
    }
}
