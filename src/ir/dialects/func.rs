//! The `func` dialect.

use super::shapes::{check_exits, check_types, yields};
use crate::Result;
use crate::ir::spec::{Spec, op};
use crate::ir::{Attr, Op, Type};

dialect! {
    #[expect(clippy::enum_variant_names, reason = "MLIR names the op after its dialect")]
    Func;
    Func = "func.func" => function("#no_inline?: unit, $body*: func.return"),
    Call = "func.call" => op("%operands*, #callee: symbol, #arg_attrs?: array, #res_attrs?: array, \
            #no_inline?: unit -> %results*")
        .form("#callee(%operands) {} : !*")
        .effectful(),
    CallIndirect = "func.call_indirect" => op("%callee, %operands*, #arg_attrs?: array, \
            #res_attrs?: array -> %results*")
        .form("%callee(%operands) {} : !callee")
        .effectful()
        .infers(|op| callee_signature(op).map_or(vec![], |(_, results)| results.to_vec()))
        .check(check_indirect_call),
    Constant = "func.constant" => op("#value: symbol -> %function").form("{} #value : !function"),
    Return = "func.return" => yields(),
}

/// A function of any dialect. `rest` declares its body, and any further properties.
pub(super) fn function(rest: &str) -> Spec {
    op(&format!(
        "#sym_name: name, #sym_visibility?: visibility, #function_type: type, \
            #arg_attrs?: array, #res_attrs?: array, {rest}"
    ))
    .form("?{#sym_visibility}? #sym_name@signature ?{attributes {}}? ?{$body}?")
    .isolated()
    .check(check_function)
}

impl Op {
    /// The argument and result types of a function.
    pub fn signature(&self) -> Option<(&'static [Type], &'static [Type])> {
        match self.attr("function_type")? {
            Attr::Type(ty) => ty.signature(),
            _ => None,
        }
    }
}

fn check_function(op: &Op) -> Result<()> {
    let Some((inputs, results)) = op.signature() else {
        return Err(op.error("needs a function type"));
    };
    for (name, count) in [("arg_attrs", inputs.len()), ("res_attrs", results.len())] {
        let fits = op.attr(name).and_then(Attr::as_array).is_none_or(|dicts| {
            dicts.len() == count && dicts.iter().all(|dict| matches!(dict, Attr::Dict(_)))
        });
        ensure!(op, fits, "needs {count} dictionaries in {name}");
    }
    match op.blocks().next() {
        Some(entry) => check_types(op, "arguments", &entry.args, inputs)?,
        None if op.is(Func::Func) => {
            let visibility = op.attr("sym_visibility").and_then(Attr::as_str);
            ensure!(
                op,
                visibility.is_some_and(|v| v != "public"),
                "must be private to have no body"
            );
        }
        None => {}
    }
    check_exits(op, results)
}

fn callee_signature(op: &Op) -> Option<(&'static [Type], &'static [Type])> {
    op.operands.first()?.ty().signature()
}

fn check_indirect_call(op: &Op) -> Result<()> {
    let (inputs, _) = callee_signature(op).ok_or_else(|| op.error("needs a function to call"))?;
    check_types(op, "operands", &op.operands[1..], inputs)
}
