//! The `memref` dialect.

use super::dma::{check_dma, dma};
use super::shapes::{
    SLICE, SLICE_FORM, check_block, check_exits, check_reshape, check_same_element,
    check_same_shape, check_slice, collapse, expand, may_equal, shapes_may_equal, types, yields,
};
use super::tensor::check_has_dims;
use crate::Result;
use crate::ir::spec::{Memory, Spec, op};
use crate::ir::{AffineExpr, Attr, Mixed, Op, Slice, Type, reassociation};

dialect! {
    MemRef;
    Alloc = "memref.alloc" => allocation(),
    Alloca = "memref.alloca" => allocation(),
    AllocaScope = "memref.alloca_scope" => op("$body: memref.alloca_scope.return? -> %results*")
        .form("?{-> !(results)}? $body {}")
        .check(|op| check_exits(op, &types(&op.results))),
    AllocaScopeReturn = "memref.alloca_scope.return" => yields(),
    Dealloc = "memref.dealloc" => op("%memref: any_memref").form("%memref {} : !memref").effectful(),
    Realloc = "memref.realloc" => op("%source: memref, %size?: sizes(result), #alignment?: i64 \
            -> %result: memref")
        .form("%source?{(%size)}? {} : !source to !result")
        .effectful()
        .check(check_realloc),
    Load = "memref.load" => op(&format!("{ACCESS} -> %result: element(memref)"))
        .form("%memref[%indices] {} : !memref")
        .memory(Memory::ReadIfBuffer),
    Store = "memref.store" => op(&format!("%value: element(memref), {ACCESS}"))
        .form("%value, %memref[%indices] {} : !memref")
        .effectful(),
    AtomicRmw = "memref.atomic_rmw" => op(&format!("%value: element(memref), %memref: memref, \
            %indices*: indices(memref), #kind: cases(64 {COMBINERS}) -> %result: element(memref)"))
        .form("#kind %value, %memref[%indices] {} : (!value, !memref) -> !result")
        .effectful(),
    GenericAtomicRmw = "memref.generic_atomic_rmw" => op("%memref: memref, \
            %indices*: indices(memref), $body: memref.atomic_yield -> %result: element(memref)")
        .form("%memref[%indices] : !memref $body {}")
        .effectful()
        .check(|op| check_block(op, op.body(), &types(&op.results), &types(&op.results))),
    AtomicYield = "memref.atomic_yield" => op("%value").form("%value {} : !value").terminator(),
    Copy = "memref.copy" => op("%source: any_memref, %target: any_memref")
        .form("%source, %target {} : !source to !target")
        .effectful()
        .check(check_same_shape)
        .check(check_same_element),
    Cast = "memref.cast" => cast().check(check_cast),
    Dim = "memref.dim" => op("%source: any_memref, %dim: index -> %size: index")
        .form("{} %source, %dim : !source")
        .check(check_has_dims),
    Rank = "memref.rank" => op("%memref: any_memref -> %rank: index").form("%memref {} : !memref"),
    Subview = "memref.subview" => op(&format!("%source: memref, {SLICE} -> %result: memref"))
        .form(&format!("%source{SLICE_FORM} : !source to !result"))
        .check(check_subview),
    ReinterpretCast = "memref.reinterpret_cast" => op(&format!("%source: any_memref, {SLICE} \
            -> %result: memref"))
        .form("%source to offset: [%offsets], sizes: [%sizes], strides: [%strides] {} \
            : !source to !result")
        .check(check_reinterpret_cast),
    ExpandShape = "memref.expand_shape" => expand("memref")
        .check(|op| check_grouping(op, op.results[0].ty(), op.operands[0].ty())),
    CollapseShape = "memref.collapse_shape" => collapse("memref")
        .check(|op| check_grouping(op, op.operands[0].ty(), op.results[0].ty())),
    Reshape = "memref.reshape" => op("%source: any_memref, %shape: memref -> %result: any_memref")
        .form("%source(%shape) {} : !*")
        .memory(Memory::ReadIfBuffer)
        .check(check_reshape),
    Transpose = "memref.transpose" => op("%source: memref, #permutation: map -> %result: memref")
        .form("%source #permutation {} : !source to !result")
        .check(check_transpose),
    View = "memref.view" => op("%source: memref, %shift: index, %sizes*: sizes(result) \
            -> %result: memref")
        .form("%source[%shift][%sizes] {} : !source to !result")
        .check(check_view),
    Global = "memref.global" => op("#sym_name: name, #sym_visibility?: string, #type: type, \
            #constant?: unit, #initial_value?, #alignment?: i64")
        .form("?{#sym_visibility}? ?{constant#constant}? #sym_name : #type @initial_value {}")
        .check(check_global),
    GetGlobal = "memref.get_global" => op("#name: symbol -> %result: memref")
        .form("#name : !result {}"),
    Prefetch = "memref.prefetch" => prefetch("%indices*: indices(memref)", "%indices"),
    DmaStart = "memref.dma_start" => dma("{}").check(|op| check_dma(op, &["mmim", "mmimii"])),
    DmaWait = "memref.dma_wait" => dma("{}").check(|op| check_dma(op, &["mi"])),
    AssumeAlignment = "memref.assume_alignment" => op("%memref: memref, #alignment: i32 \
            -> %result: like(memref)")
        .form("%memref, #alignment {} : !memref")
        .traps(),
    DistinctObjects = "memref.distinct_objects" => op("%memrefs+: memref -> %results+")
        .form("%memrefs {} : !memrefs")
        .traps()
        .infers(|op| types(&op.operands)),
    MemorySpaceCast = "memref.memory_space_cast" => cast(),
    ExtractStridedMetadata = "memref.extract_strided_metadata" => op("%source: memref -> %results+")
        .form("%source : !source -> !results {}")
        .check(check_metadata),
    ExtractAlignedPointerAsIndex = "memref.extract_aligned_pointer_as_index" => {
        op("%source: any_memref -> %pointer: index").form("%source : !source -> !pointer {}")
    },
}

pub(super) const ACCESS: &str =
    "%memref: memref, %indices*: indices(memref), #nontemporal?: bool, #alignment?: i64";
/// Numbered as in the `kind` of `memref.atomic_rmw` and the `reductions` of `affine.parallel`.
pub const COMBINERS: &str = "addf addi andi assign maximumf maxnumf maxs maxu minimumf minnumf mins minu mulf muli ori xori";

pub(super) fn prefetch(indices: &str, indices_form: &str) -> Spec {
    op(&format!(
        "%memref: memref, {indices}, #isWrite: cases(1 read write), #localityHint: i32, \
            #isDataCache: cases(1 instr data)"
    ))
    .form(&format!(
        "%memref[{indices_form}], #isWrite, locality<#localityHint>, #isDataCache {{}} : !memref"
    ))
    .effectful()
}

fn allocation() -> Spec {
    op("%sizes*: sizes(result), %symbols*: index, #alignment?: i64 -> %result: memref")
        .form("(%sizes)?{[%symbols]}? {} : !result")
        .effectful()
        .check(|op| {
            let fits =
                op.int("alignment").is_none_or(|bytes| bytes >= 0 && bytes.count_ones() <= 1);
            ensure!(op, fits, "needs an alignment that is a power of two");
            Ok(())
        })
}

fn cast() -> Spec {
    op("%source: any_memref -> %result: any_memref")
        .form("%source {} : !source to !result")
        .check(check_same_shape)
        .check(check_same_element)
}

fn source_and_result(op: &Op) -> (Type, Type) {
    (op.operands[0].ty(), op.results[0].ty())
}

fn check_realloc(op: &Op) -> Result<()> {
    let (source, result) = source_and_result(op);
    ensure!(op, source.rank() == 1 && result.rank() == 1, "works on rank 1 only");
    check_same_element(op)
}

fn check_cast(op: &Op) -> Result<()> {
    let (source, result) = source_and_result(op);
    if let Some((from, to)) = source.strided().zip(result.strided()) {
        let mut strides = source.shape().iter().zip(from.strides.iter().zip(&to.strides));
        let fits = strides.all(|(&size, (&a, &b))| size == Some(1) || may_equal(a, b));
        ensure!(
            op,
            fits && may_equal(from.offset, to.offset),
            "cannot turn {source} into {result}"
        );
    }
    Ok(())
}

fn check_subview(op: &Op) -> Result<()> {
    let (source, result) = source_and_result(op);
    check_slice(op, source, result)?;
    let Some((whole, part)) = source.strided().zip(result.strided()) else { return Ok(()) };
    let slice = Slice::of(op);
    let scaled = |items: &[Mixed]| {
        let pairs = items.iter().zip(&whole.strides);
        pairs.map(|(item, &stride)| item.as_static()?.checked_mul(stride?)).collect::<Vec<_>>()
    };
    let offset =
        scaled(&slice.offsets).into_iter().fold(whole.offset, |sum, n| sum?.checked_add(n?));
    let mut strides = scaled(&slice.strides).into_iter();
    let fits = part.strides.iter().all(|&kept| strides.any(|stride| may_equal(stride, kept)));
    ensure!(op, fits && may_equal(offset, part.offset), "does not give the layout of {result}");
    Ok(())
}

fn check_grouping(op: &Op, expanded: Type, collapsed: Type) -> Result<()> {
    let Some((fine, coarse)) = expanded.strided().zip(collapsed.strided()) else { return Ok(()) };
    ensure!(op, may_equal(fine.offset, coarse.offset), "cannot change the offset");
    let mut dims = expanded.shape().iter().zip(fine.strides);
    for (group, stride) in reassociation(op).iter().zip(coarse.strides) {
        let group = dims.by_ref().take(group.len());
        let group: Vec<_> = group.filter(|(size, _)| **size != Some(1)).collect();
        // A run-time size may be 1, and then its stride does not matter.
        if group.iter().all(|(size, _)| size.is_some()) {
            let fits = group.array_windows().all(|&[(_, outer), (&size, inner)]| {
                may_equal(outer, size.zip(inner).and_then(|(a, b)| a.checked_mul(b)))
            });
            ensure!(op, fits, "groups dimensions of {expanded} that are not contiguous");
            let fits = group.last().is_none_or(|&(_, innermost)| may_equal(innermost, stride));
            ensure!(op, fits, "cannot relate the strides of {expanded} and {collapsed}");
        }
    }
    Ok(())
}

fn check_reinterpret_cast(op: &Op) -> Result<()> {
    let (result, Slice { offsets, sizes, strides }) = (op.results[0].ty(), Slice::of(op));
    let fits = offsets.len() == 1
        && shapes_may_equal(&Mixed::shape(&sizes), result.shape())
        && result.strided().map_or(strides.len() == result.rank(), |layout| {
            may_equal(offsets[0].as_static(), layout.offset)
                && shapes_may_equal(&Mixed::shape(&strides), &layout.strides)
        });
    ensure!(op, fits, "has an offset, sizes or strides that do not fit {result}");
    check_same_element(op)
}

fn check_transpose(op: &Op) -> Result<()> {
    let ((source, result), map) = (source_and_result(op), op.properties["permutation"].as_map());
    let order = map.filter(|map| map.dims == source.rank()).map_or(&[][..], |map| &map.results);
    let fits = [order.len(), result.rank()] == [source.rank(); 2]
        && source.shape().iter().enumerate().all(|(dim, size)| {
            let position = order.iter().position(|expr| *expr == AffineExpr::Dim(dim));
            position.is_some_and(|position| result.shape()[position] == *size)
        });
    ensure!(op, fits, "needs a permutation that turns {source} into {result}");
    check_same_element(op)
}

fn check_view(op: &Op) -> Result<()> {
    let (source, result) = source_and_result(op);
    ensure!(op, source.rank() == 1 && source.element() == Type::int(8), "needs a row of i8");
    let fits = source.has_identity_layout() && result.has_identity_layout();
    ensure!(op, fits, "needs identity layouts");
    Ok(())
}

fn check_global(op: &Op) -> Result<()> {
    let Some(&Attr::Type(ty)) = op.attr("type") else { return Ok(()) };
    let fits = ty.is_memref() && ty.is_ranked() && ty.static_count().is_some();
    ensure!(op, fits, "needs a memref of static shape, not {ty}");
    let tensor = Type::tensor(ty.shape(), ty.element());
    let fits = match op.attr("initial_value") {
        None | Some(Attr::Unit) => true,
        Some(Attr::Opaque(text)) => text.ends_with(&format!(" : {tensor}")),
        Some(value) => value.ty() == Some(tensor),
    };
    ensure!(op, fits, "needs an initial value of type {tensor}");
    Ok(())
}

fn check_metadata(op: &Op) -> Result<()> {
    let (source, base) = source_and_result(op);
    let indices = 1 + 2 * source.rank();
    let fits = base == base.with_element(source.element()) && base.is_memref() && base.rank() == 0;
    let fits = fits && types(&op.results[1..]) == vec![Type::index(); indices];
    ensure!(op, fits, "gives a memref of rank 0 and {indices} indices");
    Ok(())
}
