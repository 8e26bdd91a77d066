//! Turns copies of strided views into `linalg.copy`, which the kernel stage vectorises.
//!
//! MLIR lowers a copy of whole buffers to `memcpy`, but any other to a library call an element.

use crate::error::Result;
use crate::ir::{Attr, Linalg, MemRef, Op, Value};

/// Marks a copy whose ends are the same elements or none of them, as those of a `memref.copy` must be.
pub const DISJOINT: &str = "nestegg.disjoint";

pub fn expand_strided_copies(root: &mut Op) -> Result<()> {
    expand_copies_if(root, |copy| !copy.operands.iter().all(|it| it.ty().has_identity_layout()))
}

pub fn expand_copies_if(root: &mut Op, is_wanted: impl Fn(&Op) -> bool) -> Result<()> {
    root.rewrite(&mut |op, builder| {
        let is_strided = |value: &Value| {
            value.ty().strided().is_some() && value.ty().element().bytes().is_some()
        };
        if !op.is(MemRef::Copy) || !op.operands.iter().all(is_strided) || !is_wanted(&op) {
            return Ok(builder.push(op));
        }
        let element = op.operands[0].ty().element();
        let body = builder.block(&[element; 2], Linalg::Yield, |_, args| vec![args[0]]);
        let (from, to) = op.operands.split_at(1);
        let copy = Op::segmented(Linalg::Copy, &[from, to], &[]).with_region(body);
        Ok(builder.push(copy.with(DISJOINT, Attr::Unit)))
    })
}
