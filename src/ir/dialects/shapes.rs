//! Signatures and checks that several dialects share.

use crate::Result;
use crate::ir::spec::{Spec, op};
use crate::ir::{Attr, Block, Dim, Mixed, Op, Slice, Type, Value};

pub const SLICE: &str = "%offsets|static_offsets, %sizes|static_sizes, %strides|static_strides";
pub const SLICE_FORM: &str = "[%offsets] [%sizes] [%strides] {}";

/// A terminator that hands values to its parent.
pub fn yields() -> Spec {
    op("%values*").form("{} ?{%values : !values}?").terminator()
}

pub fn types(values: &[Value]) -> Vec<Type> {
    values.iter().map(|value| value.ty()).collect()
}

/// Requires `values`, which the message calls `what`, to have exactly these types.
pub fn check_types(op: &Op, what: &str, values: &[Value], wanted: &[Type]) -> Result<()> {
    let list = |types: &[Type]| types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
    let found = types(values);
    ensure!(
        op,
        found == wanted,
        "needs {what} of types ({}), not ({})",
        list(wanted),
        list(&found)
    );
    Ok(())
}

/// Requires a block's arguments, and what it yields, to have these types.
pub fn check_block(op: &Op, block: &Block, arguments: &[Type], yielded: &[Type]) -> Result<()> {
    check_types(op, "block arguments", &block.args, arguments)?;
    check_types(block.ops.last().unwrap_or(op), "operands", block.yielded(), yielded)
}

/// Requires each `exit` among the op's own blocks to have operands of these types.
pub fn check_exits(op: &Op, wanted: &[Type]) -> Result<()> {
    let exit = op.kind.spec().and_then(|spec| spec.regions.last()?.terminator);
    let ends = op.blocks().filter_map(|block| block.ops.last());
    let mut exits = ends.filter(|end| Some(end.kind) == exit);
    exits.try_for_each(|end| check_types(end, "operands", &end.operands, wanted))
}

pub fn may_equal(a: Dim, b: Dim) -> bool {
    a.zip(b).is_none_or(|(a, b)| a == b)
}

pub fn shapes_may_equal(a: &[Dim], b: &[Dim]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| may_equal(a, b))
}

pub fn is_permutation(items: &[i64], length: usize) -> bool {
    items.len() == length && (0..length as i64).all(|item| items.contains(&item))
}

/// Whether these are dimensions of a shape of this rank, each named once.
pub fn are_dims(items: &[i64], rank: usize) -> bool {
    (0..rank as i64).filter(|dim| items.contains(dim)).count() == items.len()
}

fn all_types(op: &Op) -> impl Iterator<Item = Type> {
    op.operands.iter().chain(&op.results).map(|value| value.ty())
}

/// All operands and results are the same kind of container, with shapes that may be equal.
pub fn check_same_shape(op: &Op) -> Result<()> {
    let first = op.operands[0].ty();
    let container = |ty: Type| [ty.is_tensor(), ty.is_memref(), ty.is_vector()];
    for ty in all_types(op) {
        let fits =
            !first.is_ranked() || !ty.is_ranked() || shapes_may_equal(first.shape(), ty.shape());
        ensure!(
            op,
            fits && container(first) == container(ty),
            "needs one shape in {first} and {ty}"
        );
    }
    Ok(())
}

/// All shaped operands and results have the same element type.
pub fn check_same_element(op: &Op) -> Result<()> {
    let shaped: Vec<Type> = all_types(op).filter(|&ty| ty.element() != ty).collect();
    for &[a, b] in shaped.array_windows() {
        ensure!(op, a.element() == b.element(), "needs one element type in {a} and {b}");
    }
    Ok(())
}

/// The element types that a cast goes from and to.
pub fn cast_elements(op: &Op) -> [Type; 2] {
    [op.operands[0], op.results[0]].map(|value| value.ty().element())
}

pub fn check_same_width(op: &Op) -> Result<()> {
    let [from, to] = cast_elements(op);
    let fits = from.width().zip(to.width()).is_none_or(|(from, to)| from == to);
    ensure!(op, fits, "cannot change the width, as from {from} to {to}");
    Ok(())
}

pub fn check_slice_rank(op: &Op, whole: Type) -> Result<Slice> {
    let slice = Slice::of(op);
    let lengths = [&slice.offsets, &slice.sizes, &slice.strides].map(Vec::len);
    ensure!(op, lengths == [whole.rank(); 3], "needs {} offsets, sizes and strides", whole.rank());
    let mut numbers = slice.offsets.iter().chain(&slice.sizes).filter_map(|item| item.as_static());
    ensure!(op, numbers.all(|number| number >= 0), "has a negative offset or size");
    Ok(slice)
}

/// The op's slice lies in `whole` as far as is known.
pub fn check_slice_bounds(op: &Op, whole: Type) -> Result<Slice> {
    let slice = check_slice_rank(op, whole)?;
    for (dim, &extent) in whole.shape().iter().enumerate() {
        let (Some(extent), Mixed::Static(offset)) = (extent, slice.offsets[dim]) else { continue };
        let (size, stride) = (slice.sizes[dim].as_static(), slice.strides[dim].as_static());
        let reach =
            size.zip(stride).map_or(0, |(n, stride)| i128::from(n - 1) * i128::from(stride));
        let inside = offset < extent && (0..extent.into()).contains(&(i128::from(offset) + reach));
        ensure!(op, inside || size == Some(0), "reaches outside {whole} in dimension {dim}");
    }
    Ok(slice)
}

/// The op's slice lies in `whole` as far as is known, and has the shape of `part`.
pub fn check_slice(op: &Op, whole: Type, part: Type) -> Result<()> {
    let slice = check_slice_bounds(op, whole)?;
    ensure!(op, slice.kept_dims(part.shape()).is_some(), "has sizes that do not fit {part}");
    check_same_element(op)
}

/// `collapse_shape`, on a `tensor` or a `memref`.
pub fn collapse(class: &str) -> Spec {
    op(&format!("%source: {class}, #reassociation: array -> %result: {class}"))
        .form("%source #reassociation {} : !source into !result")
        .check(|op| check_reassociation(op, op.operands[0].ty(), op.results[0].ty()))
}

pub fn expand(class: &str) -> Spec {
    op(&format!(
        "%source: {class}, %shape|static_output_shape, #reassociation: array \
            -> %result: {class}"
    ))
    .form("%source #reassociation output_shape [%shape] {} : !source into !result")
    .traps()
    .check(|op| {
        let result = op.results[0].ty();
        let sizes = op.mixed("shape");
        let fits = shapes_may_equal(&Mixed::shape(&sizes), result.shape());
        ensure!(op, fits, "has an output_shape that does not fit {result}");
        check_reassociation(op, result, op.operands[0].ty())
    })
}

fn check_reassociation(op: &Op, expanded: Type, collapsed: Type) -> Result<()> {
    let groups = op.properties["reassociation"].as_array().unwrap_or_default();
    ensure!(op, groups.len() == collapsed.rank(), "needs a group for each size of {collapsed}");
    let mut dims = (0..).zip(expanded.shape());
    for (group, &size) in groups.iter().zip(collapsed.shape()) {
        let group = group.as_array().unwrap_or_default();
        let in_order = |item: &Attr| dims.next().filter(|(dim, _)| item.as_int() == Some(*dim));
        let sizes: Option<Vec<_>> = group.iter().map(in_order).collect();
        let Some(sizes) = sizes.filter(|sizes| !sizes.is_empty()) else {
            return Err(op.error(format_args!("must group the dimensions of {expanded} in order")));
        };
        let product: Dim = sizes.into_iter().map(|(_, size)| *size).product();
        ensure!(op, product == size, "cannot relate {expanded} to {collapsed} by these groups");
    }
    let left_over = dims.any(|(_, &size)| !groups.is_empty() || size != Some(1));
    ensure!(op, !left_over, "leaves dimensions of {expanded} out of its groups");
    check_same_element(op)
}

/// `reshape`: the second operand lists the result's sizes.
pub fn check_reshape(op: &Op) -> Result<()> {
    let [source, shape, result] = [op.operands[0], op.operands[1], op.results[0]].map(Value::ty);
    let rank = result.is_ranked().then_some(result.rank() as i64);
    let fits = shape.rank() == 1 && (rank.is_none() || shape.shape()[0] == rank);
    ensure!(op, fits && shape.element().is_integer(), "needs an integer for each size of {result}");
    let count = |ty: Type| ty.static_count().filter(|_| ty.is_ranked());
    let fits = source.element() == result.element() && may_equal(count(source), count(result));
    ensure!(op, fits, "cannot turn {source} into {result}");
    Ok(())
}
