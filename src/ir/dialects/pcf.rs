//! The `pcf` dialect.

use super::shapes::{
    SLICE, SLICE_FORM, check_same_element, check_slice_bounds, check_slice_rank, check_types,
    shapes_may_equal, types, yields,
};
use crate::Result;
use crate::ir::scope::SYNC_ON_RETURN;
use crate::ir::spec::{Memory, Spec, op};
use crate::ir::{Attr, Mixed, Op, OpKind, Scf, Type, TypeKind, Value};

dialect! {
    Pcf;
    Alloc = "pcf.alloc" => op("%sizes*: sizes(result) -> %result: sref")
        .form("(%sizes) {} : !result")
        .effectful(),
    Generic = "pcf.generic" => op(&format!("{PARALLEL}, #num_index_args?: i64, \
            #num_leading_args?: i64, $initializer?: pcf.yield, $body+: pcf.return {RESULTS}"))
        .form("?{sync #sync_on_return}? scope(#scope) @execute $body {}")
        .memory(Memory::UpdatedIfBuffer)
        .implies(|_| {
            let counts = ["num_index_args", "num_leading_args"].map(|n| (n.into(), Attr::i64(0)));
            counts.into_iter().chain([unsynchronised()]).collect()
        })
        .check(check_generic),
    Loop = "pcf.loop" => op(&format!("%counts*: index, {PARALLEL}, $body: pcf.return {RESULTS}"))
        .form("?{sync #sync_on_return}? scope(#scope) count(%counts) @execute $body {}")
        .memory(Memory::UpdatedIfBuffer)
        .implies(|_| [unsynchronised()].into())
        .check(check_loop),
    CondReturn = "pcf.br.cond_return" => op("%condition: i1, %dest*, ^dest")
        .form("%condition ^dest?{(%dest : !dest)}? {}")
        .terminator(),
    WriteSlice = "pcf.write_slice" => op(&format!("%source: tensor|vector|memref, %dest: sref, {SLICE}"))
        .form(&format!("%source into %dest{SLICE_FORM} : !source into !dest"))
        .effectful()
        .check(|op| check_access(op, op.operands[1].ty(), op.operands[0].ty())),
    ReadSlice = "pcf.read_slice" => slice_of_sref("tensor|vector").memory(Memory::ReadIfBuffer),
    GetMemref = "pcf.get_memref" => slice_of_sref("memref").traps(),
    Yield = "pcf.yield" => yields(),
    Return = "pcf.return" => op("").form("{}").terminator(),
}

const PARALLEL: &str =
    "%inits*: tensor|memref, %sizes*: index, #scope, #is_tied: array, #sync_on_return?: bool";
const RESULTS: &str = "-> %results*: tensor|memref";

impl Op {
    /// How many arguments of a verified PCF op's body come before its references.
    pub fn leading_args(&self) -> usize {
        // On a `pcf.loop` the name is any attribute's, and nothing has checked its value.
        self.int("num_leading_args").filter(|_| self.is(Pcf::Generic)).unwrap_or(0) as usize
    }
}

fn unsynchronised() -> (String, Attr) {
    ("sync_on_return".into(), Attr::bool(false))
}

fn slice_of_sref(result: &str) -> Spec {
    op(&format!("%source: sref, {SLICE} -> %result: {result}"))
        .form(&format!("%source{SLICE_FORM} : !source to !result"))
        .check(|op| check_access(op, op.operands[0].ty(), op.results[0].ty()))
}

fn check_access(op: &Op, whole: Type, part: Type) -> Result<()> {
    let sizes = Mixed::shape(&check_slice_rank(op, whole)?.sizes);
    ensure!(op, part.rank() == whole.rank(), "needs one rank in {part} and {whole}");
    // A vector may be larger than the slice.
    let fits = part.is_vector() || shapes_may_equal(&sizes, part.shape());
    ensure!(op, fits, "has sizes that do not fit {part}");
    check_same_element(op)
}

/// IREE's verifier lets a constant slice leave its reference, so such a program can be read and
/// printed. It cannot be compiled, unless a branch may keep that op from running.
pub fn check_reference_bounds(op: &Op) -> Result<()> {
    let reference = match op.kind {
        OpKind::Pcf(Pcf::WriteSlice) => op.operands[1],
        OpKind::Pcf(Pcf::ReadSlice | Pcf::GetMemref) => op.operands[0],
        OpKind::Scf(Scf::If | Scf::IndexSwitch) => return Ok(()),
        _ => {
            let entries = op.regions.iter().filter_map(|region| region.blocks.first());
            return entries.flat_map(|entry| &entry.ops).try_for_each(check_reference_bounds);
        }
    };
    check_slice_bounds(op, reference.ty()).map(drop)
}

fn check_loop(op: &Op) -> Result<()> {
    let counts = op.group("counts").len();
    ensure!(op, counts > 0, "needs at least one count");
    check_parallel(op, &op.body().args, counts)
}

fn check_generic(op: &Op) -> Result<()> {
    let count = |name| usize::try_from(op.int(name).unwrap_or(0)).unwrap_or(usize::MAX);
    let arguments = &op.regions[1].blocks[0].args;
    let Some((leading, rest)) = arguments.split_at_checked(count("num_leading_args")) else {
        return Err(op.error("has fewer block arguments than num_leading_args"));
    };
    let initializer = op.regions[0].blocks.first();
    ensure!(op, initializer.is_none_or(|block| block.args.is_empty()), "initializes from nothing");
    let yielded = initializer.map_or(vec![], |block| types(block.yielded()));
    check_types(op, "leading arguments", leading, &yielded)?;
    let indices = count("num_index_args");
    ensure!(op, indices % 2 == 0, "needs a count for each worker id");
    check_parallel(op, rest, indices)
}

/// `arguments` are a reference for each result, then the indices.
fn check_parallel(op: &Op, arguments: &[Value], indices: usize) -> Result<()> {
    let results = op.results.len();
    let fits = arguments.len().checked_sub(results) == Some(indices);
    ensure!(op, fits, "needs {results} references and {indices} indices as block arguments");
    check_types(op, "indices", &arguments[results..], &vec![Type::index(); indices])?;
    for (reference, result) in arguments.iter().zip(&op.results) {
        check_reference(op, reference.ty(), result.ty())?;
    }
    let is_tied = op.properties["is_tied"].as_array().unwrap_or_default();
    let with_flag = |flag| {
        let results = op.results.iter().zip(is_tied).filter(|(_, is)| **is == Attr::bool(flag));
        results.map(|(result, _)| result.ty()).collect::<Vec<_>>()
    };
    let (tied, untied) = (with_flag(true), with_flag(false));
    let fits = is_tied.len() == results && tied.len() + untied.len() == results;
    ensure!(op, fits, "needs one flag in is_tied for each result");
    check_types(op, "tied values", op.group("inits"), &tied)?;
    let dynamic: usize = untied.into_iter().map(Type::dynamic_dims).sum();
    ensure!(op, op.group("sizes").len() == dynamic, "needs {dynamic} sizes for its untied results");
    Ok(())
}

fn check_reference(op: &Op, reference: Type, result: Type) -> Result<()> {
    let own = &op.properties["scope"];
    let TypeKind::Sref { shape, element, scope, sync } = reference.kind() else {
        return Err(op.error(format_args!("needs a !pcf.sref for {result}, not {reference}")));
    };
    ensure!(op, scope == own, "needs references of its scope {own}, not {reference}");
    let on_return = sync.as_ref().is_none_or(|sync| sync.to_string() == SYNC_ON_RETURN);
    ensure!(op, on_return, "needs references that sync on return or not at all, not {reference}");
    ensure!(op, shape == result.shape(), "needs one shape in {reference} and {result}");
    ensure!(op, *element == result.element(), "needs one element type in {reference} and {result}");
    Ok(())
}
