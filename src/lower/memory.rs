//! Builds the memref ops that several stages need.

use crate::ir::{
    AffineBinary, Attr, Builder, Dim, IntPredicate, MemRef, Mixed, Op, Slice, Strided, Type,
    TypeKind, Value,
};

pub fn memory_space(ty: Type) -> Option<Attr> {
    match ty.kind() {
        TypeKind::MemRef { space, .. } | TypeKind::UnrankedMemRef { space, .. } => space.clone(),
        _ => None,
    }
}

pub fn has_identity_layout(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::MemRef { layout: None, .. })
}

/// A memref type with the element and the memory space of `ty`.
pub fn memref_like(ty: Type, shape: &[Dim], layout: Option<Strided>) -> Type {
    let (element, layout) = (ty.element(), layout.map(Attr::Strided));
    TypeKind::MemRef { shape: shape.to_vec(), element, layout, space: memory_space(ty) }.into()
}

/// Whether `memref.cast` goes from one ranked type to the other whatever the run-time sizes.
pub fn widens_to(from: Type, to: Type) -> bool {
    let numbers = |ty: Type| {
        let layout = ty.strided()?;
        Some([ty.shape(), &layout.strides, &[layout.offset]].concat())
    };
    let (Some(from), Some(to)) = (numbers(from), numbers(to)) else { return false };
    from.len() == to.len() && from.iter().zip(to).all(|(from, to)| to.is_none() || *from == to)
}

/// The type of a slice that keeps the dimensions in `kept`; `None` if the layout is not strided.
pub fn subview_type(source: Type, slice: &Slice, kept: &[usize]) -> Option<Type> {
    let layout = source.strided()?;
    let scaled = |item: Mixed, dim: usize| match (item.as_static(), layout.strides[dim]) {
        (Some(0), _) | (_, Some(0)) => Some(0),
        (a, b) => a?.checked_mul(b?),
    };
    let mut offsets = slice.offsets.iter().enumerate();
    let offset = layout.offset.and_then(|start| {
        offsets.try_fold(start, |sum, (dim, &offset)| sum.checked_add(scaled(offset, dim)?))
    });
    let strides = kept.iter().map(|&dim| scaled(slice.strides[dim], dim)).collect();
    let shape: Vec<Dim> = kept.iter().map(|&dim| slice.sizes[dim].as_static()).collect();
    Some(memref_like(source, &shape, Some(Strided { strides, offset })))
}

/// A `memref.alloc` of `ty`, given all its sizes.
pub fn alloc(ty: Type, sizes: &[Mixed], builder: &mut Builder) -> Op {
    let dynamic = sizes.iter().zip(ty.shape()).filter(|(_, known)| known.is_none());
    let dynamic: Vec<Value> = dynamic.map(|(&size, _)| builder.materialise(size)).collect();
    Op::segmented(MemRef::Alloc, &[&dynamic, &[]], &[ty])
}

/// All the sizes of a shaped type, given its dynamic ones.
pub fn sizes(ty: Type, dynamic: &mut impl Iterator<Item = Value>) -> Vec<Mixed> {
    let size =
        |known: &Dim| known.map(Mixed::Static).or_else(|| dynamic.next().map(Mixed::Dynamic));
    ty.shape().iter().filter_map(size).collect()
}

/// Converts to a compatible layout, shape and memory space.
pub fn cast(mut buffer: Value, to: Type, builder: &mut Builder) -> Value {
    if let TypeKind::MemRef { shape, element, layout, space } = buffer.ty().kind().clone()
        && space != memory_space(to)
    {
        let moved = TypeKind::MemRef { shape, element, layout, space: memory_space(to) };
        buffer = builder.value(Op::new(MemRef::MemorySpaceCast, &[buffer], &[moved.into()]));
    }
    if buffer.ty() == to { buffer } else { builder.value(Op::new(MemRef::Cast, &[buffer], &[to])) }
}

/// The start of `storage`, seen as an identity-layout memref of these sizes.
pub fn reinterpret(storage: Value, ty: Type, sizes: &[Mixed], builder: &mut Builder) -> Op {
    let mut slice = Slice::whole(sizes);
    slice.offsets = vec![Mixed::Static(0)];
    for dim in (1..sizes.len()).rev() {
        slice.strides[dim - 1] =
            builder.arithmetic(AffineBinary::Mul, slice.strides[dim], sizes[dim]);
    }
    // The type says which of the numbers are static.
    for (stride, known) in slice.strides.iter_mut().zip(Strided::row_major(ty.shape()).strides) {
        if known.is_none() {
            *stride = Mixed::Dynamic(builder.materialise(*stride));
        }
    }
    slice.op(MemRef::ReinterpretCast, &[storage], &[ty])
}

pub fn copy(from: Value, to: Value, builder: &mut Builder) {
    builder.push(Op::new(MemRef::Copy, &[from, to], &[]));
}

pub fn free(buffer: Value) -> Op {
    Op::new(MemRef::Dealloc, &[buffer], &[])
}

/// Whether two memrefs are views of one allocation, found at run time.
pub fn same_allocation(a: Value, b: Value, builder: &mut Builder) -> Value {
    let [a, b] = [a, b].map(|buffer| {
        builder.value(Op::new(MemRef::ExtractAlignedPointerAsIndex, &[buffer], &[Type::index()]))
    });
    builder.compare(IntPredicate::Eq, a, b)
}
