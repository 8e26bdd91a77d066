//! Gives the calls of a function whose type is fixed a copy of it that can say what they own.

use crate::ir::analysis::callees::{Callees, callee, function_name};
use crate::ir::signatures::directly_called;
use crate::ir::{Attr, Builtin, Func, Op, ValueMap};
use rustc_hash::{FxHashMap, FxHashSet};

/// After this, every function that must return flags is private, and only called by name.
pub fn copy_fixed_callees(module: &mut Op) {
    let callees = Callees::of(module);
    let private = directly_called(module).filter(|function| !function.is_public());
    let changeable: FxHashSet<String> = private.map(|op| function_name(op).into()).collect();
    let Some(body) = module.blocks_mut().next() else { return };
    let mut names: FxHashSet<String> =
        body.ops.iter().filter_map(Op::symbol).map(String::from).collect();
    let (mut copies, mut renamed) = (vec![], FxHashMap::default());
    for function in body.ops.iter().filter(|op| op.is(Func::Func)) {
        let name = function_name(function);
        if callees.returns_flags(name) && !changeable.contains(name) {
            let mut fresh = (0..).map(|number| format!("{name}.owning{number}"));
            let fresh = fresh.find(|name| names.insert(name.clone())).unwrap_or_default();
            let mut copy = function.duplicate(&mut ValueMap::default());
            copy.attributes.clear();
            let copy = copy.with("sym_visibility", Attr::String("private".into()));
            copies.push(copy.with("sym_name", Attr::String(fresh.clone())));
            renamed.insert(name.to_owned(), fresh);
        }
    }
    body.ops.append(&mut copies);
    for member in &mut body.ops {
        if member.is(Builtin::Module) {
            copy_fixed_callees(member);
            continue;
        }
        member.walk_mut(&mut |op| {
            if let Some(copy) = callee(op).and_then(|name| renamed.get(name)) {
                op.properties.insert("callee".into(), Attr::Symbol(vec![copy.clone()]));
            }
        });
    }
}
