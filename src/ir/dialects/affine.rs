//! The `affine` dialect.

use super::shapes::{check_block, check_types, types, yields};
use crate::Result;
use crate::ir::spec::{Memory, Spec, op};
use crate::ir::{AffineMap, Attr, DYNAMIC, Op, Type, Value};

dialect! {
    Affine;
    Apply = "affine.apply" => application().check(|op| check_results(op, 1)),
    Min = "affine.min" => application(),
    Max = "affine.max" => application(),
    For = "affine.for" => op("%lower*: index, %upper*: index, %inits*, #lowerBoundMap: map, \
            #upperBoundMap: map, #step, $body: affine.yield? -> %results*")
        .form("@affine_for $body {}")
        .check(check_for),
    Yield = "affine.yield" => yields(),
    Load = "affine.load" => op("%memref: memref, %operands*: index, #map: map \
            -> %result: element(memref)")
        .form("%memref[@subscripts] {} : !memref")
        .memory(Memory::ReadIfBuffer)
        .check(check_access),
    Store = "affine.store" => op("%value: element(memref), %memref: memref, %operands*: index, \
            #map: map")
        .form("%value, %memref[@subscripts] {} : !memref")
        .effectful()
        .check(check_access),
    DelinearizeIndex = "affine.delinearize_index" => op("%linear: index, %basis|static_basis \
            -> %indices+: index")
        .form("%linear into (%basis) {} : !indices")
        .traps()
        .check(|op| check_basis(op, &op.results)),
    LinearizeIndex = "affine.linearize_index" => op("%indices+: index, %basis|static_basis, \
            #disjoint?: unit -> %linear: index")
        .form("?{disjoint#disjoint}? [%indices] by (%basis) {} : !linear")
        .check(|op| check_basis(op, op.group("indices"))),
}

fn application() -> Spec {
    op("%operands*: index, #map: map -> %result: index")
        .form("@map_operands {}")
        .check(|op| check_map(op, "map", &op.operands))
}

fn map<'a>(op: &'a Op, name: &str) -> &'a AffineMap {
    static EMPTY: AffineMap = AffineMap { dims: 0, symbols: 0, results: vec![] };
    op.attr(name).and_then(Attr::as_map).unwrap_or(&EMPTY)
}

fn check_map(op: &Op, name: &str, operands: &[Value]) -> Result<()> {
    let AffineMap { dims, symbols, results } = map(op, name);
    ensure!(op, dims + symbols == operands.len(), "needs {} operands for its map", dims + symbols);
    ensure!(op, !results.is_empty() || op.operands.len() > operands.len(), "has an empty map");
    Ok(())
}

fn check_results(op: &Op, count: usize) -> Result<()> {
    ensure!(op, map(op, "map").results.len() == count, "needs a map with {count} results");
    Ok(())
}

fn check_access(op: &Op) -> Result<()> {
    check_map(op, "map", op.group("operands"))?;
    check_results(op, op.group("memref")[0].ty().rank())
}

fn check_for(op: &Op) -> Result<()> {
    for (name, group) in [("lowerBoundMap", "lower"), ("upperBoundMap", "upper")] {
        check_map(op, name, op.group(group))?;
        ensure!(op, !map(op, name).results.is_empty(), "has an empty bound");
    }
    ensure!(op, op.int("step") > Some(0), "needs a positive step");
    let carried = types(&op.results);
    check_types(op, "initial values", op.group("inits"), &carried)?;
    check_block(op, op.body(), &[&[Type::index()], &carried[..]].concat(), &carried)
}

fn check_basis(op: &Op, indices: &[Value]) -> Result<()> {
    let basis = op.ints("static_basis");
    let fits = basis.len() == indices.len() || basis.len() + 1 == indices.len();
    ensure!(op, fits, "needs a size for each index, or for each but the first");
    ensure!(op, basis.iter().all(|&size| size > 0 || size == DYNAMIC), "needs positive sizes");
    Ok(())
}
