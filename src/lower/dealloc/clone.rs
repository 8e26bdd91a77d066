//! Spells out the two ops that allocate and copy in one: `bufferization.clone` and `memref.realloc`.

use crate::error::{Error, Result};
use crate::ir::AffineBinary::{Add, Mul};
use crate::ir::analysis::callees::Callees;
use crate::ir::analysis::flow::Flow;
use crate::ir::{
    Arith, Bufferization, Builder, IntPredicate, MemRef, Mixed, Op, Slice, Strided, Type, Value,
    memory,
};

pub fn expand_clones(root: &mut Op) -> Result<()> {
    root.rewrite(&mut |op, builder| {
        if !op.is(Bufferization::Clone) {
            return Ok(builder.push(op));
        }
        let copy = allocate_like(op.operands[0], builder)
            .ok_or_else(|| Error::at(op.span, "cannot allocate a buffer with this layout"))?;
        memory::copy(op.operands[0], copy, builder);
        Ok(vec![memory::cast(copy, op.results[0].ty(), builder)])
    })
}

fn allocate_like(model: Value, builder: &mut Builder) -> Option<Value> {
    if !model.ty().is_ranked() {
        return Some(allocate_unranked(model, builder));
    }
    let (ty, sizes) = (model.ty(), builder.dims(model));
    if let Some(plain) = memory::plain_type(ty) {
        let alloc = memory::alloc(plain, &sizes, builder);
        return Some(builder.value(alloc));
    }
    // The type fixes an offset or some strides, so the copy needs the same gaps as the original.
    let Strided { strides, offset } = ty.strided()?;
    let offset = offset.map_or_else(|| Mixed::Dynamic(builder.index(0)), Mixed::Static);
    let mut slice = Slice { offsets: vec![offset], ..Slice::whole(&sizes) };
    let mut span = Mixed::Static(1);
    let mut dims: Vec<usize> = (0..sizes.len()).rev().collect();
    dims.sort_by_key(|&dim| strides[dim].is_none());
    for dim in dims {
        slice.strides[dim] = match strides[dim] {
            Some(..0) => return None,
            Some(stride) => Mixed::Static(stride),
            None => Mixed::Dynamic(builder.materialise(span)),
        };
        let extent = builder.arithmetic(Mul, sizes[dim], slice.strides[dim]);
        span = builder.arithmetic(Add, span, extent);
    }
    let length = builder.arithmetic(Add, span, offset);
    let flat = ty.laid_out(&[length.as_static()], None);
    let storage = memory::alloc(flat, &[length], builder);
    let storage = builder.value(storage);
    Some(builder.value(slice.op(MemRef::ReinterpretCast, &[storage], &[ty])))
}

fn allocate_unranked(model: Value, builder: &mut Builder) -> Value {
    let (index, zero, one) = (Type::index(), builder.index(0), builder.index(1));
    let rank = builder.value(Op::new(MemRef::Rank, &[model], &[index]));
    let shape = memory::alloc(Type::memref(&[None], index), &[Mixed::Dynamic(rank)], builder);
    let shape = builder.value(shape);
    let count = builder.for_loop([zero, rank, one], &[one], |body, dim, count| {
        let size = body.apply(MemRef::Dim, &[model, dim]);
        body.push(Op::new(MemRef::Store, &[size, shape, dim], &[]));
        vec![body.apply(Arith::MulI, &[count[0], size])]
    });
    let flat = model.ty().laid_out(&[None], None);
    let flat = memory::alloc(flat, &[Mixed::Dynamic(count[0])], builder);
    let flat = builder.value(flat);
    let shaped = builder.value(Op::new(MemRef::Reshape, &[flat, shape], &[model.ty()]));
    builder.push(memory::free(shape));
    shaped
}

/// The old buffer is freed on the spot only where deallocation would not see to it.
pub fn expand_reallocs(function: &mut Op, callees: &Callees) -> Result<()> {
    if !function.any(&|op| op.is(MemRef::Realloc)) {
        return Ok(());
    }
    let flow = Flow::of(function, callees);
    function.rewrite(&mut |op, builder| {
        if !op.is(MemRef::Realloc) {
            return Ok(builder.push(op));
        }
        let (old, ty) = (op.operands[0], op.results[0].ty());
        let sizes = Mixed::sizes(ty, &op.operands[1..]);
        let prefix = Slice::whole(&builder.dims(old));
        let [before, after] = [prefix.sizes[0], sizes[0]].map(|size| builder.materialise(size));
        let grows = builder.compare(IntPredicate::Ult, before, after);
        let moved = |inner: &mut Builder| {
            let mut alloc = memory::alloc(ty, &sizes, inner);
            alloc.properties.extend(op.properties.clone());
            let new = inner.value(alloc);
            // A view of static size must fit a static buffer, even where it never runs.
            let start = memory::reinterpret(new, old.ty(), &prefix.sizes, inner);
            let start = inner.value(start);
            memory::copy(old, start, inner);
            if flow.is_kept(old) || flow.origins(old).foreign() {
                inner.push(memory::free(old));
            }
            vec![new]
        };
        let shrunk = |inner: &mut Builder| {
            let view = memory::reinterpret(old, ty, &sizes, inner);
            inner.push(view)
        };
        Ok(builder.if_else(grows, moved, shrunk))
    })
}
