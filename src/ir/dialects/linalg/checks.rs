//! What linalg's ops require beyond their signatures.

use super::bodies::argument_type;
use super::{Linalg, loops, tensor_outputs};
use crate::Result;
use crate::ir::dialects::shapes::{
    are_dims, check_block, check_same_element, check_same_shape, check_types, is_permutation,
    may_equal,
};
use crate::ir::{AffineBinary, AffineExpr, Op, Structured, Type};

pub fn nest(op: &Op) -> Result<()> {
    let Some(nest) = Structured::of(op) else {
        return Err(op.error("has a permutation, strides, dilations or iterators that do not fit"));
    };
    let (operands, dims) = (op.operands.len(), nest.iterators.len());
    let fits = op.is(Linalg::Generic) || op.is(Linalg::Reduce) || nest.outputs.len() == 1;
    ensure!(op, fits, "needs one output");
    ensure!(
        op,
        nest.maps.len() == operands,
        "has {} maps for {operands} operands",
        nest.maps.len()
    );
    ensure!(op, are_dims(op.ints("dimensions"), dims), "names dimensions that it does not have");
    let fits = !op.is(Linalg::Transpose) || is_permutation(op.ints("permutation"), dims);
    ensure!(op, fits, "needs a permutation of {dims} dimensions");
    for (ty, map) in nest.operands().map(|operand| operand.ty()).zip(&nest.maps) {
        ensure!(op, (map.dims, map.symbols) == (dims, 0), "needs maps of {dims} loops, not {map}");
        let ranked = ty.is_ranked() && !ty.is_sref() || ty == ty.element();
        ensure!(op, ranked && map.results.len() == loops::rank(ty), "cannot index {ty} by {map}");
    }
    let has = |test: fn(Type) -> bool| op.operands.iter().any(|operand| test(operand.ty()));
    ensure!(op, !(has(Type::is_tensor) && has(Type::is_memref)), "mixes tensors and memrefs");
    check_types(op, "results", &op.results, &tensor_outputs(op))?;
    check_extents(op, &nest)?;
    let arguments: Vec<Type> = nest.operands().map(argument_type).collect();
    check_block(op, nest.body, &arguments, &arguments[nest.inputs.len()..])?;
    for index in nest.body.ops.iter().filter(|inner| inner.is(Linalg::Index)) {
        ensure!(index, are_dims(&[index.int("dim").unwrap_or(0)], dims), "names no loop of {dims}");
    }
    Ok(())
}

fn check_extents(op: &Op, nest: &Structured) -> Result<()> {
    let mut extents = vec![];
    for dim in 0..nest.iterators.len() {
        let sizes = nest.extent_sources(dim).map(|(operand, at)| operand.ty().shape()[at]);
        let sizes: Vec<_> = sizes.collect();
        ensure!(op, !sizes.is_empty(), "has no operand whose size bounds loop d{dim}");
        let extent = sizes.iter().find_map(|&size| size);
        let fits = sizes.iter().all(|&size| may_equal(size, extent));
        ensure!(op, fits, "has operands of different sizes along loop d{dim}");
        extents.push(extent);
    }
    if extents.contains(&Some(0)) {
        return Ok(());
    }
    // The first and the last iteration are certain to happen.
    let corners = [vec![Some(0); extents.len()], extents.iter().map(|&n| Some(n? - 1)).collect()];
    for (operand, map) in nest.operands().zip(&nest.maps) {
        for (expr, &size) in map.results.iter().zip(operand.ty().shape()) {
            let inside = corners.iter().all(|corner| {
                let index = evaluate(expr, corner).filter(|_| extents.iter().all(Option::is_some));
                index.zip(size).is_none_or(|(index, size)| (0..size).contains(&index))
            });
            ensure!(op, inside, "reaches outside {} at index {expr}", operand.ty());
        }
    }
    Ok(())
}

fn evaluate(expr: &AffineExpr, dims: &[Option<i64>]) -> Option<i64> {
    let leaf = |_: &mut (), leaf: &AffineExpr| match *leaf {
        AffineExpr::Dim(dim) => *dims.get(dim)?,
        AffineExpr::Const(number) => Some(number),
        _ => None,
    };
    expr.fold(&mut (), &leaf, &|_, kind, a, b| kind.apply(a?, b?))
}

pub fn softmax(op: &Op) -> Result<()> {
    let (input, dim) = (op.operands[0].ty(), op.int("dimension").unwrap_or(0));
    ensure!(op, are_dims(&[dim], input.rank()), "finds no dimension {dim} in {input}");
    check_same_shape(op)
}

pub fn packing(op: &Op, plain: Type, packed: Type) -> Result<()> {
    let (tiled, order) = (op.ints("inner_dims_pos"), op.ints("outer_dims_perm"));
    let (tiles, rank) = (op.mixed("tiles"), plain.rank());
    let fits = are_dims(tiled, rank) && tiles.len() == tiled.len();
    ensure!(op, fits, "needs one dimension of {plain} for each tile");
    ensure!(op, order.is_empty() || is_permutation(order, rank), "needs a permutation of {rank}");
    ensure!(op, packed.rank() == rank + tiles.len(), "needs a rank of {}", rank + tiles.len());
    let mut outer = plain.shape().to_vec();
    for ((&dim, tile), &inner) in tiled.iter().zip(&tiles).zip(&packed.shape()[rank..]) {
        let (tile, size) = (tile.as_static(), &mut outer[dim as usize]);
        ensure!(op, tile.is_none_or(|tile| tile > 0), "needs positive tiles");
        ensure!(op, may_equal(tile, inner), "has tiles that do not fit {packed}");
        let known = size.zip(tile);
        let pads = op.is(Linalg::Unpack) || !op.group("padding").is_empty();
        let whole = known.is_none_or(|(size, tile)| size % tile == 0);
        ensure!(op, pads || whole, "needs a padding_value, as its tiles do not divide {plain}");
        *size = known.and_then(|(size, tile)| AffineBinary::CeilDiv.apply(size, tile));
    }
    for (position, &size) in packed.shape()[..rank].iter().enumerate() {
        let dim = order.get(position).map_or(position, |&dim| dim as usize);
        ensure!(op, may_equal(outer[dim], size), "cannot relate {plain} to {packed} by its tiles");
    }
    check_same_element(op)
}
