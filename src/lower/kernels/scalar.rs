//! A linalg op as plain nested loops, in the order that defines it.

use crate::ir::loops::uses;
use crate::ir::{AffineMap, Builder, Linalg, MemRef, Mixed, Op, Structured, Value, ValueMap};
use rustc_hash::FxHashSet;

/// The trip count of each loop.
pub fn trip_counts(builder: &mut Builder, op: &Structured) -> Vec<Mixed> {
    let count = |dim| {
        let dynamic = |&(operand, dim): &(Value, usize)| operand.ty().shape()[dim].is_none();
        let source = op.extent_sources(dim).min_by_key(dynamic);
        source.map_or(Mixed::Static(0), |(operand, dim)| builder.dim(operand, dim))
    };
    (0..op.iterators.len()).map(count).collect()
}

pub fn emit(builder: &mut Builder, op: &Structured) {
    let counts = trip_counts(builder, op);
    loops(builder, op, &counts, &[]);
}

fn loops(builder: &mut Builder, op: &Structured, counts: &[Mixed], indices: &[Mixed]) {
    let Some(&count) = counts.get(indices.len()) else { return point(builder, op, indices) };
    let bounds = [builder.index(0), builder.materialise(count), builder.index(1)];
    builder.for_loop(bounds, &[], |inner, index, _| {
        loops(inner, op, counts, &[indices, &[Mixed::Dynamic(index)]].concat());
        vec![]
    });
}

fn point(builder: &mut Builder, op: &Structured, indices: &[Mixed]) {
    let address = |builder: &mut Builder, memref: Value, map: &AffineMap| -> Vec<Value> {
        let subscript = |expr| {
            let subscript = builder.affine(expr, indices, &[]);
            builder.materialise(subscript)
        };
        [memref].into_iter().chain(map.results.iter().map(subscript)).collect()
    };
    let used: FxHashSet<Value> = op.body.ops.iter().flat_map(uses).collect();
    let mut args = vec![];
    for ((operand, map), arg) in op.operands().zip(&op.maps).zip(&op.body.args) {
        args.push(if operand.ty().is_memref() && used.contains(arg) {
            let address = address(builder, operand, map);
            builder.value(Op::new(MemRef::Load, &address, &[arg.ty()]))
        } else {
            operand
        });
    }
    let mut body = Builder::at(builder.span);
    let results = body.inline(op.body, &args);
    let mut positions = ValueMap::default();
    take_indices(&mut body.ops, &mut |result, dim| {
        positions.insert(result, builder.materialise(indices[dim]));
    });
    body.ops.iter_mut().for_each(|inner| inner.substitute(&positions));
    builder.ops.append(&mut body.ops);
    for ((&output, map), result) in op.outputs.iter().zip(&op.maps[op.inputs.len()..]).zip(results)
    {
        let address = address(builder, output, map);
        let result = *positions.get(&result).unwrap_or(&result);
        builder.push(Op::new(MemRef::Store, &[&[result], &address[..]].concat(), &[]));
    }
}

/// Removes each `linalg.index`, and reports its result and its loop.
fn take_indices(ops: &mut Vec<Op>, found: &mut impl FnMut(Value, usize)) {
    ops.retain_mut(|op| {
        op.blocks_mut().for_each(|block| take_indices(&mut block.ops, found));
        let dim = op.int("dim").filter(|_| op.is(Linalg::Index));
        dim.inspect(|&dim| found(op.results[0], dim as usize)).is_none()
    });
}
