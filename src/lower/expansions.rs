//! Spells out each `memref.expand_shape` that makes several run-time sizes of one.
//! MLIR 22 lowers the op by dividing the source's size, and crashes on those.

use crate::Result;
use crate::ir::memory::strided_metadata;
use crate::ir::{AffineBinary, Builder, MemRef, Mixed, Op, Slice, reassociation};

pub fn spell_out(root: &mut Op) -> Result<()> {
    root.rewrite(&mut |op, builder| {
        let cast = op.is(MemRef::ExpandShape).then(|| as_cast(&op, builder)).flatten();
        Ok(builder.push(cast.unwrap_or(op)))
    })
}

fn as_cast(op: &Op, builder: &mut Builder) -> Option<Op> {
    let (source, ty, groups) = (op.operands[0], op.results[0].ty(), reassociation(op));
    let unknowns = |group: &Vec<usize>| group.iter().filter(|&&d| ty.shape()[d].is_none()).count();
    let layout = ty.strided().filter(|_| groups.iter().any(|group| unknowns(group) > 1))?;
    let metadata = strided_metadata(source, builder);
    let sizes = builder.sizes_as_typed(ty, &op.mixed("shape"));
    let mut strides = sizes.clone();
    for (group, &innermost) in groups.iter().zip(&metadata[2 + groups.len()..]) {
        let mut stride = Mixed::Dynamic(innermost);
        for &dim in group.iter().rev() {
            let computed = || Mixed::Dynamic(builder.materialise(stride));
            strides[dim] = layout.strides[dim].map_or_else(computed, Mixed::Static);
            stride = builder.arithmetic(AffineBinary::Mul, strides[dim], sizes[dim]);
        }
    }
    let offsets = vec![layout.offset.map_or(Mixed::Dynamic(metadata[1]), Mixed::Static)];
    Some(Slice { offsets, sizes, strides }.op(MemRef::ReinterpretCast, &[source], &[ty]))
}
