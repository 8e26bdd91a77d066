//! Builds the memref ops that several stages need.

use crate::ir::{
    AffineBinary, Attr, Builder, COMBINERS, Extent, IntPredicate, MemRef, Mixed, Op, Slice,
    Strided, Type, TypeKind, Value, View, ViewKind,
};
use rustc_hash::FxHashSet;

/// A cache line, and the widest vector.
pub const ALIGNMENT: i64 = 64;

/// On a `memref.distinct_objects` whose results only `to_tensor` and `materialize_in_destination` use, before any other op
/// touches memory. None that is written overlaps another, so placement may treat each as a tensor's own buffer.
pub const BORROWED: &str = "nestegg.borrowed";

/// Whether `memref.cast` goes from one ranked type to the other whatever the run-time sizes.
pub fn widens_to(from: Type, to: Type) -> bool {
    let mut sizes = from.shape().iter().zip(to.shape());
    from.strided().is_some()
        && to.strided().is_some()
        && from.rank() == to.rank()
        && sizes.all(|(from, to)| to.is_none() || from == to)
        && from.has_layout_of(to)
}

/// The identity-layout type that widens to this one.
pub fn plain_type(ty: Type) -> Option<Type> {
    Some(ty.laid_out(ty.shape(), None)).filter(|&plain| widens_to(plain, ty))
}

/// The buffer of a tensor of unknown rank.
pub fn unranked_buffer(tensor: Type) -> Type {
    TypeKind::UnrankedMemRef { element: tensor.element(), space: None }.into()
}

/// MLIR's verifier refuses a constant slice that is out of bounds, even where it never runs. It
/// says nothing of one whose offset is a value.
pub fn disguise_overflow(slice: &mut Slice, whole: Type, builder: &mut Builder) {
    for dim in 0..slice.offsets.len() {
        if !slice.may_fit(dim, whole.shape()[dim]) {
            slice.offsets[dim] = Mixed::Dynamic(builder.materialise(slice.offsets[dim]));
        }
    }
}

/// The type of a slice that keeps the dimensions in `kept`; `None` if the layout is not strided.
pub fn subview_type(source: Type, slice: &Slice, kept: Vec<usize>) -> Option<Type> {
    let extent = |shape| Extent { shape, sizes: vec![] };
    let to = extent(kept.iter().map(|&dim| slice.sizes[dim].as_static()).collect());
    let from = extent(source.shape().to_vec());
    View { kind: ViewKind::Slice(slice.clone(), kept), from, to }.apply(source)
}

/// A `memref.alloc` of `ty`, given all its sizes.
pub fn alloc(ty: Type, sizes: &[Mixed], builder: &mut Builder) -> Op {
    let dynamic = sizes.iter().zip(ty.shape()).filter(|(_, known)| known.is_none());
    let dynamic: Vec<Value> = dynamic.map(|(&size, _)| builder.materialise(size)).collect();
    Op::segmented(MemRef::Alloc, &[&dynamic, &[]], &[ty])
}

/// Converts to a compatible layout, shape and memory space.
pub fn cast(mut buffer: Value, to: Type, builder: &mut Builder) -> Value {
    if let TypeKind::MemRef { shape, element, layout, space } = buffer.ty().kind().clone()
        && space.as_ref() != to.memory_space()
    {
        let moved = TypeKind::MemRef { shape, element, layout, space: to.memory_space().cloned() };
        buffer = builder.value(Op::new(MemRef::MemorySpaceCast, &[buffer], &[moved.into()]));
    }
    builder.cast_memref(buffer, to)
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

/// It gives what the element held before.
pub fn atomic_add(integer: Value, memref: Value, indices: &[Value]) -> Op {
    let kind = COMBINERS.split(' ').take_while(|&name| name != "addi").count();
    Op::new(MemRef::AtomicRmw, &[&[integer, memref], indices].concat(), &[integer.ty()])
        .with("kind", Attr::i64(kind as i64))
}

pub fn drop_frees(function: &mut Op, buffers: &FxHashSet<Value>) {
    function.retain(&mut |op| !(op.is(MemRef::Dealloc) && buffers.contains(&op.operands[0])));
}

/// The whole buffer, the offset, the sizes and the strides of a strided memref.
pub fn strided_metadata(buffer: Value, builder: &mut Builder) -> Vec<Value> {
    let ty = buffer.ty();
    let types = [vec![ty.laid_out(&[], None)], vec![Type::index(); 1 + 2 * ty.rank()]].concat();
    builder.push(Op::new(MemRef::ExtractStridedMetadata, &[buffer], &types))
}

pub fn aligned_pointer(buffer: Value, builder: &mut Builder) -> Value {
    builder.value(Op::new(MemRef::ExtractAlignedPointerAsIndex, &[buffer], &[Type::index()]))
}

/// Whether two memrefs are views of one allocation, found at run time.
pub fn same_allocation(a: Value, b: Value, builder: &mut Builder) -> Value {
    let [a, b] = [a, b].map(|buffer| aligned_pointer(buffer, builder));
    builder.compare(IntPredicate::Eq, a, b)
}
