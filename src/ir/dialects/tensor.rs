//! The `tensor` dialect.

use super::shapes::{
    SLICE, SLICE_FORM, are_dims, check_block, check_reshape, check_same_element, check_same_shape,
    check_same_width, check_slice, collapse, expand, may_equal,
};
use crate::Result;
use crate::ir::spec::{Spec, op};
use crate::ir::{Op, Type};

dialect! {
    Tensor;
    Bitcast = "tensor.bitcast" => cast().check(check_same_width),
    Cast = "tensor.cast" => cast().traps().check(check_same_element),
    CollapseShape = "tensor.collapse_shape" => collapse("tensor"),
    Concat = "tensor.concat" => op("%inputs+: tensor, #dim: i64 -> %result: tensor")
        .form("dim(#dim) %inputs {} : !*")
        .check(check_concat),
    Dim = "tensor.dim" => op("%source: any_tensor, %dim: index -> %size: index")
        .form("{} %source, %dim : !source")
        .check(check_has_dims),
    Empty = "tensor.empty" => op("%sizes*: sizes(result) -> %result: tensor")
        .form("(%sizes) {} : !result"),
    ExpandShape = "tensor.expand_shape" => expand("tensor"),
    Extract = "tensor.extract" => op("%tensor: tensor, %indices*: indices(tensor) \
            -> %result: element(tensor)")
        .form("%tensor[%indices] {} : !tensor")
        .traps(),
    ExtractSlice = "tensor.extract_slice" => op(&format!("%source: tensor, {SLICE} -> %result: tensor"))
        .form(&format!("%source{SLICE_FORM} : !source to !result"))
        .traps()
        .check(|op| check_slice(op, op.operands[0].ty(), op.results[0].ty())),
    FromElements = "tensor.from_elements" => from_elements("tensor"),
    Gather = "tensor.gather" => op("%source: tensor, %indices: tensor, #gather_dims: i64s, \
            #unique?: unit -> %result: tensor")
        .form("%source[%indices] gather_dims(#gather_dims) ?{unique#unique}? {} : !*")
        .traps()
        .check(|op| check_indexed(op, "gather_dims", op.operands[0].ty(), op.results[0].ty())),
    Generate = "tensor.generate" => op("%sizes*: sizes(result), $body: tensor.yield \
            -> %result: tensor")
        .form("%sizes $body {} : !result")
        .check(check_generator),
    Insert = "tensor.insert" => op("%scalar: element(dest), %dest: tensor, %indices*: indices(dest) \
            -> %result: like(dest)")
        .form("%scalar into %dest[%indices] {} : !dest")
        .traps(),
    InsertSlice = "tensor.insert_slice" => insertion("-> %result: like(dest)"),
    Pad = "tensor.pad" => op("%source: tensor, %low|static_low, %high|static_high, #nofold?: unit, \
            $body: tensor.yield -> %result: tensor")
        .form("%source ?{nofold#nofold}? low[%low] high[%high] $body {} : !source to !result")
        .check(check_pad)
        .check(check_generator),
    ParallelInsertSlice = "tensor.parallel_insert_slice" => insertion(""),
    Rank = "tensor.rank" => op("%tensor: any_tensor -> %rank: index").form("%tensor {} : !tensor"),
    Reshape = "tensor.reshape" => op("%source: any_tensor, %shape: tensor -> %result: any_tensor")
        .form("%source(%shape) {} : !*")
        .traps()
        .check(check_reshape),
    Scatter = "tensor.scatter" => op("%source: tensor, %dest: tensor, %indices: tensor, \
            #scatter_dims: i64s, #unique?: unit -> %result: like(dest)")
        .form("%source into %dest[%indices] scatter_dims(#scatter_dims) ?{unique#unique}? {} : !*")
        .traps()
        .check(|op| check_indexed(op, "scatter_dims", op.operands[1].ty(), op.operands[0].ty())),
    Splat = "tensor.splat" => op("%value: element(result), %sizes*: sizes(result) -> %result: tensor")
        .form("%value?{[%sizes]}? {} : !result"),
    Yield = "tensor.yield" => op("%value").form("%value {} : !value").terminator(),
}

fn cast() -> Spec {
    op("%source: any_tensor -> %result: any_tensor")
        .form("%source {} : !source to !result")
        .check(check_same_shape)
}

fn insertion(result: &str) -> Spec {
    op(&format!("%source: tensor, %dest: tensor, {SLICE} {result}"))
        .form(&format!("%source into %dest{SLICE_FORM} : !source into !dest"))
        .traps()
        .check(|op| check_slice(op, op.operands[1].ty(), op.operands[0].ty()))
}

pub(super) fn from_elements(class: &str) -> Spec {
    let spec = op(&format!("%elements*: element(result) -> %result: {class}"));
    spec.form("%elements {} : !result").check(|op| {
        let (result, count) = (op.results[0].ty(), op.operands.len() as i64);
        ensure!(op, result.static_count() == Some(count), "cannot make {result} of {count} values");
        Ok(())
    })
}

pub(super) fn check_has_dims(op: &Op) -> Result<()> {
    let source = op.operands[0].ty();
    ensure!(op, !source.is_ranked() || source.rank() > 0, "finds no dimension in {source}");
    Ok(())
}

fn check_concat(op: &Op) -> Result<()> {
    let (result, along) = (op.results[0].ty(), op.int("dim").unwrap_or(0));
    ensure!(op, are_dims(&[along], result.rank()), "finds no dimension {along} in {result}");
    let fits = op.operands.iter().all(|input| input.ty().rank() == result.rank());
    ensure!(op, fits, "needs inputs of rank {}", result.rank());
    for (dim, &size) in result.shape().iter().enumerate() {
        let mut sizes = op.operands.iter().map(|input| input.ty().shape()[dim]);
        let fits = if dim as i64 == along {
            may_equal(sizes.try_fold(0_i64, |sum, size| Some(sum.saturating_add(size?))), size)
        } else {
            let known = sizes.clone().flatten().next().or(size);
            sizes.chain([size]).all(|size| may_equal(size, known))
        };
        ensure!(op, fits, "has inputs that do not make {result} in dimension {dim}");
    }
    check_same_element(op)
}

/// The body gives the element at an index of the result.
fn check_generator(op: &Op) -> Result<()> {
    let result = op.results[0].ty();
    check_block(op, op.body(), &vec![Type::index(); result.rank()], &[result.element()])
}

fn check_pad(op: &Op) -> Result<()> {
    let (source, result) = (op.operands[0].ty(), op.results[0].ty());
    let (low, high, rank) = (op.mixed("low"), op.mixed("high"), source.rank());
    ensure!(
        op,
        [low.len(), high.len(), result.rank()] == [rank; 3],
        "needs rank {rank} throughout"
    );
    for dim in 0..rank {
        let parts = [low[dim].as_static(), source.shape()[dim], high[dim].as_static()];
        let size = parts.into_iter().try_fold(0_i64, |sum, part| Some(sum.saturating_add(part?)));
        ensure!(op, may_equal(size, result.shape()[dim]), "does not give {result}");
    }
    check_same_element(op)
}

/// `part` holds, for each tuple of coordinates, what they select from `whole`.
fn check_indexed(op: &Op, name: &str, whole: Type, part: Type) -> Result<()> {
    let (dims, indices) = (op.ints(name), op.group("indices")[0].ty());
    let fits = !dims.is_empty() && dims.is_sorted() && are_dims(dims, whole.rank());
    ensure!(op, fits, "needs rising dimensions of {whole} in {name}");
    let batch = indices.shape().strip_suffix(&[Some(dims.len() as i64)]);
    let Some(batch) = batch.filter(|_| indices.element().is_integer()) else {
        return Err(op.error(format_args!("needs tuples of {} integers as indices", dims.len())));
    };
    let shape = |unit: Option<Option<i64>>| {
        let sizes = (0..).zip(whole.shape());
        let sizes =
            sizes.filter_map(|(dim, &size)| if dims.contains(&dim) { unit } else { Some(size) });
        batch.iter().copied().chain(sizes).eq(part.shape().iter().copied())
    };
    let fits = (shape(None) || shape(Some(Some(1)))) && whole.element() == part.element();
    ensure!(op, fits, "does not select {part} from {whole}");
    Ok(())
}
