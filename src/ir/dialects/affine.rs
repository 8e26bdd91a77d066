//! The `affine` dialect.

use super::dma::{check_dma, dma};
use super::memref::{COMBINERS, prefetch};
use super::scf::check_if;
use super::shapes::{check_block, check_same_element, check_types, types, yields};
use crate::Result;
use crate::ir::spec::{Memory, Spec, op};
use crate::ir::{AffineMap, Arith, Attr, DYNAMIC, Op, Type, Value};
use std::ops::Range;

dialect! {
    Affine;
    Apply = "affine.apply" => application().check(|op| check_results(op, 1)),
    Min = "affine.min" => application(),
    Max = "affine.max" => application(),
    For = "affine.for" => op("%lower*: index, %upper*: index, %inits*, #lowerBoundMap: map, \
            #upperBoundMap: map, #step, $body: affine.yield? -> %results*")
        .form("@affine_for $body {}")
        .check(check_for),
    Parallel = "affine.parallel" => op("%operands*: index, #lowerBoundsMap: map, \
            #lowerBoundsGroups, #upperBoundsMap: map, #upperBoundsGroups, #steps: array, \
            #reductions: array, $body: affine.yield? -> %results*")
        .form("@affine_parallel ?{-> !(results)}? $body {}")
        .check(check_parallel),
    If = "affine.if" => op("%operands*: index, #condition: set, $then: affine.yield?, \
            $else?: affine.yield? -> %results*")
        .form("@set_operands ?{-> !(results)}? $then ?{else $else}? {}")
        .check(|op| check_operands(op, "condition", &op.operands))
        .check(check_if),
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
    VectorLoad = "affine.vector_load" => op("%memref: memref, %operands*: index, #map: map \
            -> %result: vector")
        .form("%memref[@subscripts] {} : !memref, !result")
        .memory(Memory::ReadIfBuffer)
        .check(check_access)
        .check(check_same_element),
    VectorStore = "affine.vector_store" => op("%value: vector, %memref: memref, %operands*: index, \
            #map: map")
        .form("%value, %memref[@subscripts] {} : !memref, !value")
        .effectful()
        .check(check_access)
        .check(check_same_element),
    Prefetch = "affine.prefetch" => prefetch("%operands*: index, #map: map", "@subscripts")
        .check(check_access),
    DmaStart = "affine.dma_start" => dma("").check(|op| check_dma(op, &["mmmi", "mmmiii"])),
    DmaWait = "affine.dma_wait" => dma("").check(|op| check_dma(op, &["mi"])),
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
    op.attr(name).and_then(Attr::as_affine).unwrap_or(&EMPTY)
}

fn check_operands(op: &Op, name: &str, operands: &[Value]) -> Result<()> {
    let count = map(op, name).inputs();
    ensure!(op, count == operands.len(), "needs {count} operands for its map");
    Ok(())
}

fn check_map(op: &Op, name: &str, operands: &[Value]) -> Result<()> {
    check_operands(op, name, operands)?;
    let is_empty = map(op, name).results.is_empty();
    ensure!(op, !is_empty || op.operands.len() > operands.len(), "has an empty map");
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

/// The bounds of an `affine.parallel` on one side: each loop's is the tightest of a group of results.
pub struct Bounds<'a> {
    /// The property that holds the map.
    pub name: &'static str,
    pub map: &'a AffineMap,
    /// The positions of the map's operands among the op's.
    pub operands: Range<usize>,
    pub groups: Vec<Range<usize>>,
}

/// The map and the groups of the lower bounds, then of the upper ones.
pub const PARALLEL_BOUNDS: [[&str; 2]; 2] =
    [["lowerBoundsMap", "lowerBoundsGroups"], ["upperBoundsMap", "upperBoundsGroups"]];

/// What a verified `affine.parallel` states.
impl Op {
    pub fn parallel_bounds(&self) -> [Bounds<'_>; 2] {
        let mut first = 0;
        PARALLEL_BOUNDS.map(|[name, groups]| {
            let (map, sizes) = (map(self, name), self.properties[groups].as_elements());
            let sizes = (0..self.body().args.len()).filter_map(|nth| Some(sizes?.bits(nth)));
            let groups = sizes.scan(0, |start, size| Some(advance(start, size as usize)));
            Bounds {
                name,
                map,
                operands: advance(&mut first, map.inputs()),
                groups: groups.collect(),
            }
        })
    }

    pub fn parallel_steps(&self) -> Vec<i64> {
        self.properties["steps"].as_array().into_iter().flatten().filter_map(Attr::as_int).collect()
    }

    /// For each result, the op that combines two parts of it, and the bits that it starts from.
    pub fn parallel_reductions(&self) -> Vec<(Arith, u64)> {
        let kinds = self.properties["reductions"].as_array().into_iter().flatten();
        kinds.zip(&self.results).filter_map(|(kind, result)| reduction(kind, result.ty())).collect()
    }
}

fn advance(start: &mut usize, length: usize) -> Range<usize> {
    *start += length;
    *start - length..*start
}

fn reduction(kind: &Attr, ty: Type) -> Option<(Arith, u64)> {
    let float = |kind, value| Some((kind, ty.float_kind()?.to_bits(value)));
    let ones = u64::MAX >> (64 - ty.width().filter(|width| (1..=64).contains(width))?);
    let integer = |kind, bits| ty.is_integer().then_some((kind, bits));
    match COMBINERS.split(' ').nth(kind.as_int()?.try_into().ok()?)? {
        "addf" => float(Arith::AddF, 0.0),
        "mulf" => float(Arith::MulF, 1.0),
        "maximumf" => float(Arith::MaximumF, f64::NEG_INFINITY),
        "minimumf" => float(Arith::MinimumF, f64::INFINITY),
        "maxnumf" => float(Arith::MaxNumF, f64::NAN),
        "minnumf" => float(Arith::MinNumF, f64::NAN),
        "addi" => integer(Arith::AddI, 0),
        "muli" => integer(Arith::MulI, 1),
        "andi" => integer(Arith::AndI, ones),
        "ori" => integer(Arith::OrI, 0),
        "xori" => integer(Arith::XOrI, 0),
        "maxs" => integer(Arith::MaxSI, ones - ones / 2),
        "mins" => integer(Arith::MinSI, ones / 2),
        "maxu" => integer(Arith::MaxUI, 0),
        "minu" => integer(Arith::MinUI, ones),
        _ => None,
    }
}

fn check_parallel(op: &Op) -> Result<()> {
    let loops = op.body().args.len();
    check_block(op, op.body(), &vec![Type::index(); loops], &types(&op.results))?;
    let sizes = Type::tensor(&[Some(loops as i64)], Type::int(32));
    let fits = PARALLEL_BOUNDS.iter().all(|[_, groups]| op.properties[*groups].ty() == Some(sizes));
    let splits = |Bounds { map, groups, .. }: &Bounds| {
        !groups.iter().any(Range::is_empty)
            && groups.last().map_or(0, |last| last.end) == map.results.len()
    };
    ensure!(op, fits && op.parallel_bounds().iter().all(splits), "needs bounds for {loops} loops");
    let count = op.parallel_bounds()[1].operands.end;
    ensure!(op, count == op.operands.len(), "needs {count} operands for its bounds");
    let is_step = |step: &Attr| step.as_int() > Some(0) && step.ty() == Some(Type::int(64));
    let steps = op.properties["steps"].as_array().unwrap_or_default();
    ensure!(op, steps.len() == loops && steps.iter().all(is_step), "needs {loops} positive steps");
    let kinds = op.properties["reductions"].as_array().unwrap_or_default();
    let fits = [kinds.len(), op.parallel_reductions().len()] == [op.results.len(); 2]
        && kinds.iter().all(|kind| kind.ty() == Some(Type::int(64)));
    ensure!(op, fits, "needs a reduction that suits each of its results");
    Ok(())
}

fn check_basis(op: &Op, indices: &[Value]) -> Result<()> {
    let basis = op.ints("static_basis");
    let fits = basis.len() == indices.len() || basis.len() + 1 == indices.len();
    ensure!(op, fits, "needs a size for each index, or for each but the first");
    ensure!(op, basis.iter().all(|&size| size > 0 || size == DYNAMIC), "needs positive sizes");
    Ok(())
}
