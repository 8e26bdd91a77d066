//! The `builtin` dialect, and the symbols that a module holds.

use super::shapes::check_types;
use crate::Result;
use crate::ir::spec::{Spec, op};
use crate::ir::{Attr, Func, MemRef, MlProgram, Op, OpKind};
use rustc_hash::FxHashMap;

dialect! {
    Builtin;
    Module = "builtin.module" => op("#sym_name?: name, #sym_visibility?: string, $body")
        .form("?{#sym_name}? ?{attributes {}}? $body")
        .isolated()
        .check(check_symbols),
    UnrealizedConversionCast = "builtin.unrealized_conversion_cast" => op("%inputs* -> %outputs*")
        .form("?{%inputs : !inputs}? to !outputs {}"),
}

impl Op {
    /// Whether a cast reads the same integers with another signedness, as StableHLO's lowering does
    /// around `arith`, which knows none.
    pub fn only_changes_signs(&self) -> bool {
        let ([from], [to]) = (&self.operands[..], &self.results[..]) else { return false };
        let [old, new] = [from, to].map(|value| value.ty().element());
        from.ty().with_element(new) == to.ty()
            && old.width() == new.width()
            && [old, new].iter().all(|ty| ty.is_integer() && !ty.is_index())
    }
}

type Symbols<'a> = FxHashMap<&'a str, &'a Op>;

fn check_symbols(module: &Op) -> Result<()> {
    ensure!(module, module.body().args.is_empty(), "takes no block arguments");
    let mut symbols = Symbols::default();
    for op in &module.body().ops {
        if let Some(name) = op.symbol() {
            ensure!(op, symbols.insert(name, op).is_none(), "defines @{name} a second time");
        }
    }
    let mut pending: Vec<&Op> = module.body().ops.iter().rev().collect();
    while let Some(op) = pending.pop() {
        check_use(op, &symbols)?;
        // An unknown op may hold symbols of its own.
        let is_table = matches!(op.kind, OpKind::Unknown(_)) && op.attr("sym_name").is_some();
        if !op.is(Builtin::Module) && !is_table {
            let blocks = op.regions.iter().rev().flat_map(|region| region.blocks.iter().rev());
            pending.extend(blocks.flat_map(|block| block.ops.iter().rev()));
        }
    }
    Ok(())
}

fn check_use(op: &Op, symbols: &Symbols) -> Result<()> {
    let (property, kind, stated): (_, OpKind, _) = match op.kind {
        OpKind::Func(Func::Call) => ("callee", Func::Func.into(), "function_type"),
        OpKind::Func(Func::Constant) => ("value", Func::Func.into(), "function_type"),
        OpKind::MemRef(MemRef::GetGlobal) => ("name", MemRef::Global.into(), "type"),
        OpKind::MlProgram(_) => ("global", MlProgram::Global.into(), "type"),
        _ => return Ok(()),
    };
    let Some(reference @ Attr::Symbol(path)) = op.attr(property) else { return Ok(()) };
    let found = symbols.get(&*path.join("::")).filter(|found| found.kind == kind);
    let Some(Attr::Type(ty)) = found.and_then(|found| found.attr(stated)) else {
        return Err(op.error(format_args!("names {reference}, which is no `{}` here", kind.name())));
    };
    let is_mutable = found.is_some_and(|found| found.attr("is_mutable").is_some());
    ensure!(
        op,
        is_mutable || !op.is(MlProgram::GlobalStore),
        "names {reference}, which is not mutable"
    );
    ensure!(
        op,
        !is_mutable || !op.is(MlProgram::GlobalLoadConst),
        "names {reference}, which is mutable"
    );
    match ty.signature() {
        _ if op.is(MlProgram::GlobalStore) => check_types(op, "operands", &op.operands, &[*ty]),
        Some((inputs, results)) if op.is(Func::Call) => {
            check_types(op, "operands", &op.operands, inputs)?;
            check_types(op, "results", &op.results, results)
        }
        _ => check_types(op, "results", &op.results, &[*ty]),
    }
}
