//! Folds sizes, casts and views.

use super::Definitions;
use crate::ir::analysis::definitions::allocates;
use crate::ir::{
    Bufferization, Builder, MemRef, Mixed, Op, OpKind, Slice, Tensor, Value, Vector, memory,
};

pub fn fold(op: &mut Op, known: &Definitions, builder: &mut Builder) -> Option<Vec<Value>> {
    if takes_any_layout(op) {
        let copies = op.is(MemRef::Copy) || matches!(op.kind, OpKind::Linalg(_));
        for value in &mut op.operands {
            let source = uncast(*value, known);
            // Two static sizes that differ would not verify, even in code that never runs.
            if !copies || source.ty().shape() == value.ty().shape() {
                *value = source;
            }
        }
    }
    let value = match op.kind {
        OpKind::MemRef(MemRef::Copy) => return (op.operands[0] == op.operands[1]).then(Vec::new),
        OpKind::MemRef(MemRef::Dim) | OpKind::Tensor(Tensor::Dim) => {
            let dim = known.constant(op.operands[1])?.try_into().ok()?;
            let size = known.size(op.operands[0], dim)?;
            builder.materialise(size)
        }
        OpKind::MemRef(MemRef::Cast) | OpKind::Tensor(Tensor::Cast) => {
            let earlier = known.made_by(op.operands[0], op.kind).map(|cast| cast.operands[0]);
            [op.operands[0]].into_iter().chain(earlier).find(|v| v.ty() == op.results[0].ty())?
        }
        OpKind::MemRef(MemRef::Subview) => subview(op, known, builder)?,
        OpKind::MemRef(MemRef::ReinterpretCast) => {
            let (storage, ty) = (op.operands[0], op.results[0].ty());
            let mut sizes = Slice::of(op).sizes.into_iter().enumerate();
            let same = storage.ty() == ty
                && ty.has_identity_layout()
                && known.of(storage).is_some_and(allocates)
                && sizes.all(|(dim, wanted)| known.size(storage, dim) == Some(wanted));
            same.then_some(storage)?
        }
        OpKind::Bufferization(Bufferization::ToBuffer) => {
            let buffer = known.made_by(op.operands[0], Bufferization::ToTensor)?.operands[0];
            (buffer.ty() == op.results[0].ty()).then_some(buffer)?
        }
        _ => return None,
    };
    Some(vec![value])
}

fn takes_any_layout(op: &Op) -> bool {
    use {MemRef::*, Vector::*};
    match op.kind {
        OpKind::MemRef(MemRef::Store) => !op.operands[0].ty().is_memref(),
        OpKind::MemRef(MemRef::Load | Copy | Dim | Dealloc | ExtractAlignedPointerAsIndex) => true,
        OpKind::Vector(TransferRead | TransferWrite) => true,
        OpKind::Linalg(_) => !op.regions.is_empty(),
        _ => false,
    }
}

/// The memref before any casts that only forgot something about it.
fn uncast(mut value: Value, known: &Definitions) -> Value {
    while let Some(cast) = known.made_by(value, MemRef::Cast)
        && memory::widens_to(cast.operands[0].ty(), value.ty())
    {
        value = cast.operands[0];
    }
    value
}

/// Takes the slice from the memref whose type says most, so that loads see static strides.
fn subview(op: &Op, known: &Definitions, builder: &mut Builder) -> Option<Value> {
    let (source, ty, slice) = (uncast(op.operands[0], known), op.results[0].ty(), Slice::of(op));
    let settled = |item: Mixed| match item {
        Mixed::Dynamic(value) => known.constant(value).map_or(item, Mixed::Static),
        Mixed::Static(_) => item,
    };
    let all = |items: &[Mixed], number| items.iter().all(|&i| settled(i) == Mixed::Static(number));
    let spans =
        |dim: usize| known.size(source, dim).map(settled) == Some(settled(slice.sizes[dim]));
    let whole =
        all(&slice.offsets, 0) && all(&slice.strides, 1) && (0..slice.sizes.len()).all(spans);
    if whole && memory::widens_to(source.ty(), ty) {
        return Some(memory::cast(source, ty, builder));
    }
    if source == op.operands[0] || source.ty().shape() != op.operands[0].ty().shape() {
        return None;
    }
    let exact = memory::subview_type(source.ty(), &slice, slice.kept_dims(ty.shape())?)?;
    memory::widens_to(exact, ty).then(|| {
        let view = builder.value(slice.op(MemRef::Subview, &[source], &[exact]));
        memory::cast(view, ty, builder)
    })
}
