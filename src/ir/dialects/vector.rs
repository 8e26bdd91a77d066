//! The `vector` dialect.

use super::arith::FASTMATH;
use super::memref::ACCESS;
use super::shapes::{check_exits, check_same_element, is_permutation, types, yields};
use super::tensor::from_elements;
use crate::Result;
use crate::ir::spec::{Memory, Spec, op};
use crate::ir::{AffineExpr, AffineMap, Attr, Attrs, Op, Type, TypeKind};

dialect! {
    Vector;
    Load = "vector.load" => op(&format!("{ACCESS} -> %result: vector"))
        .form("%memref[%indices] {} : !memref, !result")
        .memory(Memory::ReadIfBuffer)
        .check(|op| check_lanes(op, op.operands[0].ty(), op.results[0].ty())),
    Store = "vector.store" => op(&format!("%value: vector, {ACCESS}"))
        .form("%value, %memref[%indices] {} : !memref, !value")
        .effectful()
        .check(|op| check_lanes(op, op.operands[1].ty(), op.operands[0].ty())),
    MaskedLoad = "vector.maskedload" => masked_load(),
    ExpandLoad = "vector.expandload" => masked_load(),
    MaskedStore = "vector.maskedstore" => masked_store(),
    CompressStore = "vector.compressstore" => masked_store(),
    Gather = "vector.gather" => op(&format!("{MASKED}, %offsets: vector, %mask: bools(value), \
            %value: vector -> %result: like(value)"))
        .form("%base[%indices] [%offsets], %mask, %value {} \
            : !base, !offsets, !mask, !value into !result")
        .memory(Memory::ReadIfBuffer)
        .traps(),
    Scatter = "vector.scatter" => op(&format!("{MASKED}, %offsets: vector, %mask: bools(value), \
            %value: vector -> %result?: like(base)"))
        .form("%base[%indices] [%offsets], %mask, %value {} \
            : !base, !offsets, !mask, !value ?{-> !result}?")
        .memory(Memory::UpdatedIfBuffer)
        .traps(),
    Broadcast = "vector.broadcast" => op("%source -> %result: vector")
        .form("%source {} : !source to !result")
        .check(check_broadcast),
    Extract = "vector.extract" => op("%source: vector, %position|static_position -> %result")
        .form("%source[%position] {} : !result from !source")
        .check(|op| check_position(op, op.operands[0].ty(), op.results[0].ty())),
    Insert = "vector.insert" => op("%value, %dest: vector, %position|static_position \
            -> %result: like(dest)")
        .form("%value, %dest[%position] {} : !value into !dest")
        .check(|op| check_position(op, op.operands[1].ty(), op.operands[0].ty())),
    ExtractStridedSlice = "vector.extract_strided_slice" => op("%source: vector, #offsets: array, \
            #sizes: array, #strides: array -> %result: vector")
        .form("%source {} : !source to !result")
        .check(check_same_element),
    InsertStridedSlice = "vector.insert_strided_slice" => op("%value: vector, %dest: vector, \
            #offsets: array, #strides: array -> %result: like(dest)")
        .form("%value, %dest {} : !value into !dest")
        .check(check_same_element),
    ScalableExtract = "vector.scalable.extract" => op("%source: vector, #pos: i64 -> %result: vector")
        .form("%source[#pos] {} : !result from !source")
        .check(check_same_element),
    ScalableInsert = "vector.scalable.insert" => op("%value: vector, %dest: vector, #pos: i64 \
            -> %result: like(dest)")
        .form("%value, %dest[#pos] {} : !value into !dest")
        .check(check_same_element),
    FromElements = "vector.from_elements" => from_elements("vector"),
    ToElements = "vector.to_elements" => op("%source: vector -> %elements+: element(source)")
        .form("%source {} : !source")
        .infers(|op| {
            let source = op.operands.first().map(|source| source.ty());
            let count = source.and_then(Type::static_count).filter(|&count| count <= 1 << 16);
            source.zip(count).map_or(vec![], |(ty, count)| vec![ty.element(); count as usize])
        }),
    Shuffle = "vector.shuffle" => op("%a: vector, %b: vector, #mask: i64s -> %result: vector")
        .form("%a, %b #mask {} : !a, !b")
        .infers(|op| resized(op, |shape| shape[0] = Some(op.ints("mask").len() as i64)))
        .check(check_shuffle),
    Interleave = "vector.interleave" => op("%a: vector, %b: like(a) -> %result: vector")
        .form("%a, %b {} : !a -> !result")
        .check(check_same_element),
    Deinterleave = "vector.deinterleave" => op("%source: vector -> %even: vector, %odd: like(even)")
        .form("%source {} : !source -> !even")
        .check(check_same_element),
    ShapeCast = "vector.shape_cast" => cast().check(check_shape_cast),
    Bitcast = "vector.bitcast" => cast(),
    TypeCast = "vector.type_cast" => op("%source: memref -> %result: memref")
        .form("%source {} : !source to !result"),
    Transpose = "vector.transpose" => op("%source: vector, #permutation: i64s -> %result: vector")
        .form("%source, #permutation {} : !source to !result")
        .check(check_transpose),
    Fma = "vector.fma" => op("%a: vector, %b: like(a), %c: like(a) -> %result: like(a)")
        .form("%a, %b, %c {} : !a"),
    Reduction = "vector.reduction" => op(&format!("%source: vector, %init?: element(source), \
            #kind: {KINDS}, {FASTMATH} -> %result: element(source)"))
        .form("#kind, %source?{, %init}? ?{fastmath#fastmath}? {} : !source into !result"),
    MultiReduction = "vector.multi_reduction" => op("%source: vector, %init: like(result), \
            #kind: enum(vector.kind), #reduction_dims: i64s -> %result")
        .form("#kind, %source, %init {} #reduction_dims : !source to !result"),
    Scan = "vector.scan" => op(&format!("%source: vector, %init: vector, #kind: {KINDS}, \
            #reduction_dim: i64, #inclusive: bool -> %result: like(source), %total: like(init)"))
        .form("#kind, %source, %init {} : !source, !init")
        .check(check_scan),
    Contract = "vector.contract" => op("%a: vector, %b: vector, %init, #indexing_maps: maps, \
            #iterator_types: iterators(vector.iterator_type), #kind?: enum(vector.kind) \
            -> %result: like(init)")
        .form("{#} %a, %b, %init {} : !a, !b into !init")
        .implies(adds),
    OuterProduct = "vector.outerproduct" => op("%a: vector, %b, %init?: like(result), \
            #kind?: enum(vector.kind) -> %result: vector")
        .form("%a, %b?{, %init}? {} : !a, !b")
        .implies(adds)
        .infers(|op| resized(op, |shape| {
            shape.extend(op.operands.get(1).into_iter().flat_map(|b| b.ty().shape()));
        })),
    CreateMask = "vector.create_mask" => op("%bounds+: index -> %result: vector")
        .form("%bounds {} : !result")
        .check(|op| check_mask(op, op.operands.len())),
    ConstantMask = "vector.constant_mask" => op("#mask_dim_sizes: i64s -> %result: vector")
        .form("#mask_dim_sizes {} : !result")
        .check(|op| check_mask(op, op.ints("mask_dim_sizes").len())),
    Mask = "vector.mask" => op("%mask: vector, %value?, $body: vector.yield -> %results*")
        .form("%mask?{, %value}? @masked {} : !mask ?{-> !(results)}?")
        .check(|op| check_exits(op, &types(&op.results))),
    Yield = "vector.yield" => yields(),
    Step = "vector.step" => op("-> %result: vector").form("{} : !result"),
    Vscale = "vector.vscale" => op("-> %result: index").form("{}"),
    TransferRead = "vector.transfer_read" => transfer(
            "%base: tensor|memref, %indices*: indices(base), %padding: element(base), %mask?: vector",
            "%vector: vector",
        )
        .form("%base[%indices], %padding?{, %mask}? {} : !base, !vector")
        .memory(Memory::ReadIfBuffer),
    TransferWrite = "vector.transfer_write" => transfer(
            "%vector: vector, %base: tensor|memref, %indices*: indices(base), %mask?: vector",
            "%result?",
        )
        .form("%vector, %base[%indices]?{, %mask}? {} : !vector, !base")
        .memory(Memory::UpdatedIfBuffer)
        .infers(|op| types(op.segment(1)).into_iter().filter(|ty| ty.is_tensor()).collect()),
    Print = "vector.print" => op("%source?, #stringLiteral?: string, \
            #punctuation?: enum(vector.punctuation no_punctuation newline comma open close)")
        .form("?{%source : !source}? ?{str #stringLiteral}? ?{punctuation #punctuation}? {}")
        .effectful()
        .implies(|_| {
            [("punctuation".into(), Attr::Opaque("#vector.punctuation<newline>".into()))].into()
        }),
}

const KINDS: &str = "enum(vector.kind add mul minui minsi minnumf maxui maxsi maxnumf and or xor \
    minimumf maximumf)";
const MASKED: &str = "%base: memref|tensor, %indices*: indices(base), #alignment?: i64";

fn masked_load() -> Spec {
    op(&format!("{MASKED}, %mask: bools(value), %value: vector -> %result: like(value)"))
        .form("%base[%indices], %mask, %value {} : !base, !mask, !value into !result")
        .memory(Memory::ReadIfBuffer)
        .check(|op| check_lanes(op, op.operands[0].ty(), op.results[0].ty()))
}

fn masked_store() -> Spec {
    op(&format!("{MASKED}, %mask: bools(value), %value: vector"))
        .form("%base[%indices], %mask, %value {} : !base, !mask, !value")
        .effectful()
        .check(|op| check_lanes(op, op.operands[0].ty(), op.group("value")[0].ty()))
}

fn cast() -> Spec {
    op("%source: vector -> %result: vector").form("%source {} : !source to !result")
}

fn adds(_: &Op) -> Attrs {
    [("kind".into(), Attr::Opaque("#vector.kind<add>".into()))].into()
}

/// The type of the first operand, given at least rank 1 and then another shape.
fn resized(op: &Op, resize: impl FnOnce(&mut Vec<Option<i64>>)) -> Vec<Type> {
    let Some(mut kind) = op.operands.first().map(|first| first.ty().kind().clone()) else {
        return vec![];
    };
    if let TypeKind::Vector { shape, .. } = &mut kind {
        shape.resize(shape.len().max(1), Some(1));
        resize(shape);
    }
    vec![kind.into()]
}

fn transfer(operands: &str, results: &str) -> Spec {
    op(&format!("{operands}, #permutation_map: map, #in_bounds: array -> {results}"))
        .traps()
        .implies(|op| {
            let Some((rank, lanes)) = transfer_ranks(op) else { return Attrs::new() };
            let mut map = AffineMap::projection(rank, rank.saturating_sub(lanes)..rank);
            if rank == 0 && lanes == 1 {
                map.results.push(AffineExpr::Const(0));
            }
            let in_bounds = Attr::Array(vec![Attr::bool(false); lanes]);
            [("permutation_map".into(), Attr::Map(map)), ("in_bounds".into(), in_bounds)].into()
        })
        .check(check_transfer)
}

/// The rank of the base, and the number of vector dimensions that range over it.
fn transfer_ranks(op: &Op) -> Option<(usize, usize)> {
    let (base, vector) = (op.group("base").first()?.ty(), op.group("vector").first()?.ty());
    Some((base.rank(), vector.rank().checked_sub(base.element().rank())?))
}

fn check_transfer(op: &Op) -> Result<()> {
    let Some(((rank, lanes), map)) =
        transfer_ranks(op).zip(op.properties["permutation_map"].as_map())
    else {
        return Err(op.error("has a vector of lower rank than the elements"));
    };
    let dims = (0..rank).filter(|&dim| map.results.contains(&AffineExpr::Dim(dim))).count();
    let zeros = map.results.iter().filter(|expr| **expr == AffineExpr::Const(0)).count();
    let zeros = if op.is(Vector::TransferRead) || rank == 0 { zeros } else { 0 };
    let fits = (map.dims, map.symbols, map.results.len(), dims + zeros) == (rank, 0, lanes, lanes);
    ensure!(op, fits, "needs a permutation_map from {rank} dimensions to {lanes} of them");
    let flags = op.properties["in_bounds"].as_array().unwrap_or_default();
    let fits = flags.len() == lanes && flags.iter().all(|flag| flag.ty() == Some(Type::int(1)));
    ensure!(op, fits, "needs {lanes} flags in in_bounds");
    let fits = op
        .group("mask")
        .iter()
        .all(|mask| mask.ty().element() == Type::int(1) && mask.ty().rank().max(1) == dims.max(1));
    ensure!(op, fits, "needs a mask of i1 with {dims} dimensions");
    Ok(())
}

fn check_lanes(op: &Op, base: Type, vector: Type) -> Result<()> {
    let fits = base.element() == vector || base.element() == vector.element();
    ensure!(op, fits, "cannot find {vector} in {base}");
    Ok(())
}

fn check_broadcast(op: &Op) -> Result<()> {
    let (source, result) = (op.operands[0].ty(), op.results[0].ty());
    let mut sizes = source.shape().iter().rev().zip(result.shape().iter().rev());
    let fits = source.rank() <= result.rank() && sizes.all(|(a, b)| a == b || *a == Some(1));
    let fits = fits && (source.is_vector() || source == source.element());
    ensure!(op, fits && source.element() == result.element(), "cannot turn {source} into {result}");
    Ok(())
}

fn check_position(op: &Op, whole: Type, part: Type) -> Result<()> {
    let position = op.mixed("position");
    let fits = whole.shape().get(position.len()..) == Some(part.shape());
    let fits = fits && (part.is_vector() || part == part.element());
    ensure!(op, fits && whole.element() == part.element(), "finds no {part} there in {whole}");
    // -1 stands for a poison index.
    let mut indices = position.iter().map(|index| index.as_static()).zip(whole.shape());
    let inside = indices.all(|(index, &size)| index.is_none() || (Some(-1)..size).contains(&index));
    ensure!(op, inside, "has a position outside {whole}");
    Ok(())
}

fn check_shuffle(op: &Op) -> Result<()> {
    let [a, b] = [0, 1].map(|position| op.operands[position].ty());
    let fits = a.rank() == b.rank() && a.shape().get(1..) == b.shape().get(1..);
    ensure!(op, fits, "cannot shuffle {a} with {b}");
    let rows = |ty: Type| ty.shape().first().copied().flatten().unwrap_or(1);
    let (mask, rows) = (op.ints("mask"), rows(a).saturating_add(rows(b)));
    let fits = !mask.is_empty() && mask.iter().all(|row| (-1..rows).contains(row));
    ensure!(op, fits, "needs a mask of positions below {rows}");
    check_same_element(op)
}

fn check_scan(op: &Op) -> Result<()> {
    let ([source, init], dim) = ([0, 1].map(|nth| op.operands[nth].ty()), op.int("reduction_dim"));
    let others = (0..).zip(source.shape()).filter(|&(at, _)| Some(at) != dim).map(|(_, size)| size);
    let fits = init.rank() + 1 == source.rank() && others.eq(init.shape());
    ensure!(op, fits, "cannot start a scan of {source} along that dimension from {init}");
    check_same_element(op)
}

fn check_shape_cast(op: &Op) -> Result<()> {
    let (source, result) = (op.operands[0].ty(), op.results[0].ty());
    ensure!(
        op,
        source.static_count() == result.static_count(),
        "cannot turn {source} into {result}"
    );
    check_same_element(op)
}

fn check_transpose(op: &Op) -> Result<()> {
    let (source, result, order) = (op.operands[0].ty(), op.results[0].ty(), op.ints("permutation"));
    let fits = is_permutation(order, source.rank())
        && order.iter().map(|&dim| &source.shape()[dim as usize]).eq(result.shape());
    ensure!(op, fits, "needs a permutation that turns {source} into {result}");
    check_same_element(op)
}

fn check_mask(op: &Op, bounds: usize) -> Result<()> {
    let result = op.results[0].ty();
    let fits = result.element() == Type::int(1) && bounds == result.rank().max(1);
    ensure!(op, fits, "cannot make {result} from {bounds} bounds");
    Ok(())
}
