//! The ops that give the same elements another shape.

use super::listed_index;
use crate::ir::{
    AffineBinary::FloorDiv, Builder, Mixed, Op, Tensor, Type, Value, reassociation,
    reassociation_attr,
};

fn cast(b: &mut Builder, value: Value, shape: &[Option<i64>]) -> Value {
    let ty = Type::tensor(shape, value.ty().element());
    if ty == value.ty() { value } else { b.value(Op::new(Tensor::Cast, &[value], &[ty])) }
}

fn collapsed_shape(shape: &[Option<i64>], groups: &[Vec<usize>]) -> Vec<Option<i64>> {
    groups.iter().map(|group| group.iter().map(|&dim| shape[dim]).product()).collect()
}

pub fn collapse(b: &mut Builder, source: Value, groups: &[Vec<usize>]) -> Value {
    if groups.len() == source.ty().rank() {
        return source;
    }
    let ty = Type::tensor(&collapsed_shape(source.ty().shape(), groups), source.ty().element());
    let op = Op::new(Tensor::CollapseShape, &[source], &[ty]);
    b.value(op.with("reassociation", reassociation_attr(groups)))
}

pub fn split(b: &mut Builder, source: Value, groups: &[Vec<usize>], sizes: &[Mixed]) -> Value {
    let source = cast(b, source, &collapsed_shape(&Mixed::shape(sizes), groups));
    if groups.len() == sizes.len() { source } else { expand_shape(b, source, groups, sizes) }
}

/// Defines `result` as the source with some dimensions merged, and those split again. Each side
/// has its sizes and its groups.
pub fn regroup(
    b: &mut Builder,
    source: Value,
    (old_sizes, merged): (&[Mixed], &[Vec<usize>]),
    (sizes, parts): (&[Mixed], &[Vec<usize>]),
    result: Value,
) {
    let start = b.ops.len();
    let source = cast(b, source, &Mixed::shape(old_sizes));
    let whole = collapse(b, source, merged);
    let value = split(b, whole, parts, sizes);
    super::define(b, start, value, result);
}

pub fn expand_shape(
    b: &mut Builder,
    source: Value,
    groups: &[Vec<usize>],
    sizes: &[Mixed],
) -> Value {
    let (numbers, values) = Mixed::split(sizes);
    let ty = Type::tensor(&Mixed::shape(sizes), source.ty().element());
    let op = Op::new(Tensor::ExpandShape, &[&[source], &values[..]].concat(), &[ty]);
    b.value(
        op.with("reassociation", reassociation_attr(groups)).with("static_output_shape", numbers),
    )
}

/// The only run-time size of a group follows from the size that the group splits, as in MLIR's
/// lowering. The expansion then cannot leave its source, whatever size it states.
pub fn with_inferred_sizes(b: &mut Builder, op: &Op) -> Value {
    let (source, ty) = (op.operands[0], op.results[0].ty());
    let mut sizes = op.mixed("shape");
    for (whole, group) in reassociation(op).iter().enumerate() {
        let (known, unknown): (Vec<usize>, Vec<usize>) =
            group.iter().partition(|&&dim| sizes[dim].as_static().is_some());
        let others = known.iter().try_fold(1_i64, |n, &dim| n.checked_mul(sizes[dim].as_static()?));
        if let (Some(others @ 1..), &[dim]) = (others, &unknown[..]) {
            let whole = b.dim(source, whole);
            let size = b.arithmetic(FloorDiv, whole, Mixed::Static(others));
            sizes[dim] = Mixed::Dynamic(b.materialise(size));
        }
    }
    let operands = [vec![source], Mixed::split(&sizes).1].concat();
    b.value(Op { operands, results: vec![Value::new(ty)], ..op.clone() })
}

pub fn reshape(b: &mut Builder, op: &Op) -> Value {
    let (source, shape, ty) = (op.operands[0], op.operands[1], op.results[0].ty());
    let size = |(dim, size): (i64, &Option<i64>)| {
        size.map(Mixed::Static).unwrap_or_else(|| Mixed::Dynamic(listed_index(b, shape, &[], dim)))
    };
    let sizes: Vec<Mixed> = (0..).zip(ty.shape()).map(size).collect();
    let flat = match source.ty().rank() {
        0 => split(b, source, &[], &[Mixed::Static(1)]),
        rank => collapse(b, source, &[(0..rank).collect()]),
    };
    if sizes.is_empty() {
        let single = cast(b, flat, &[Some(1)]);
        return collapse(b, single, &[]);
    }
    split(b, flat, &[(0..sizes.len()).collect()], &sizes)
}
