//! Changes what functions take and return, together with their callers.

use super::analysis::callees::{callee, function_name, returns};
use super::analysis::definitions::Definitions;
use super::edit::drop_at;
use super::memory;
use crate::error::Result;
use crate::ir::{Attr, Attrs, Func, MemRef, Op, Type, TypeKind, Value};
use rustc_hash::{FxHashMap, FxHashSet};

pub fn result_types(function: &Op) -> &'static [Type] {
    function.signature().unwrap_or_default().1
}

/// The parameters or the results of a function, each with its attributes.
type Slots = Vec<(Type, Attrs)>;

pub fn edit_signature(function: &mut Op, edit: impl FnOnce(&mut Slots, &mut Slots)) {
    const LISTS: [&str; 2] = ["arg_attrs", "res_attrs"];
    let (inputs, results) = function.signature().unwrap_or_default();
    let [mut inputs, mut results] =
        [(inputs, LISTS[0]), (results, LISTS[1])].map(|(types, list)| {
            let all = function.attr(list).and_then(Attr::as_array).unwrap_or_default();
            let attrs = |position| match all.get(position) {
                Some(Attr::Dict(attrs)) => attrs.clone(),
                _ => Attrs::new(),
            };
            types.iter().copied().enumerate().map(|(position, ty)| (ty, attrs(position))).collect()
        });
    edit(&mut inputs, &mut results);
    let [inputs, results] = [(inputs, LISTS[0]), (results, LISTS[1])].map(|(slots, list)| {
        let (types, attrs): (Vec<Type>, Vec<Attrs>) = slots.into_iter().unzip();
        function.properties.remove(list);
        if attrs.iter().any(|attrs| !attrs.is_empty()) {
            let attrs = attrs.into_iter().map(Attr::Dict).collect();
            function.properties.insert(list.into(), Attr::Array(attrs));
        }
        types
    });
    let ty = TypeKind::Function { inputs, results }.into();
    function.properties.insert("function_type".into(), Attr::Type(ty));
}

/// The functions of a module whose address is not taken, so that all their calls can be found.
pub fn directly_called(module: &mut Op) -> impl Iterator<Item = &mut Op> {
    let mut taken = FxHashSet::default();
    module.walk(&mut |op| {
        if let Some(Attr::Symbol(path)) = op.attr("value").filter(|_| op.is(Func::Constant)) {
            taken.extend(path.last().cloned());
        }
    });
    let ops = module.blocks_mut().flat_map(|block| &mut block.ops);
    ops.filter(move |op| op.is(Func::Func) && !taken.contains(function_name(op)))
}

/// Takes the results at which `drops` holds out of a call.
pub fn drop_call_results(call: &mut Op, drops: &[bool]) {
    drop_at(&mut call.results, drops);
    for list in ["arg_attrs", "res_attrs"] {
        call.properties.remove(list);
    }
}

/// Takes the results at which `drops` holds out of a function.
pub fn drop_results(function: &mut Op, drops: &[bool]) {
    edit_signature(function, |_, results| drop_at(results, drops));
    let terminators = function.blocks_mut().filter_map(|block| block.ops.last_mut());
    terminators.filter(|op| op.is(Func::Return)).for_each(|op| drop_at(&mut op.operands, drops));
}

/// Removes the results of private functions that are always one of their arguments.
pub fn drop_equivalent_results(module: &mut Op) -> Result<()> {
    let mut dropped: FxHashMap<String, Vec<Option<usize>>> = FxHashMap::default();
    for function in directly_called(module).filter(|function| !function.is_public()) {
        let known = Definitions::within(function);
        let argument = |mut value: Value| {
            while let Some(cast) = known.made_by(value, MemRef::Cast) {
                value = cast.operands[0];
            }
            function.body().args.iter().position(|&arg| arg == value && arg.ty().is_memref())
        };
        let equivalent = |position: usize| {
            let mut arguments = returns(function).map(|op| argument(op.operands[position]));
            arguments.next()?.filter(|&first| arguments.all(|other| other == Some(first)))
        };
        let arguments: Vec<_> = (0..result_types(function).len()).map(equivalent).collect();
        let drops: Vec<bool> = arguments.iter().map(Option::is_some).collect();
        drop_results(function, &drops);
        dropped.insert(function_name(function).into(), arguments);
    }
    module.rewrite(&mut |mut op, builder| {
        let Some(arguments) = callee(&op).and_then(|name| dropped.get(name)) else {
            return Ok(builder.push(op));
        };
        let value = |(&result, argument): (&Value, &Option<usize>)| {
            argument.map_or(result, |n| memory::cast(op.operands[n], result.ty(), builder))
        };
        let values = op.results.iter().zip(arguments).map(value).collect();
        drop_call_results(&mut op, &arguments.iter().map(Option::is_some).collect::<Vec<_>>());
        builder.push(op);
        Ok(values)
    })
}
