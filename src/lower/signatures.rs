//! Changes how functions return buffers, together with their callers.

use super::callees::{callee, function_name, returns};
use super::definitions::Definitions;
use super::memory;
use crate::error::{Error, Result};
use crate::ir::{Attr, Attrs, Builder, Func, MemRef, Mixed, Op, Type, TypeKind, Value, ValueMap};
use rustc_hash::{FxHashMap, FxHashSet};

/// Which results become parameters, and how.
#[derive(Clone, Copy, Debug)]
pub struct OutParams {
    pub public_functions: bool,
    pub private_functions: bool,
    /// A result of static shape is computed in its parameter, not copied there.
    pub in_place_if_static: bool,
    pub in_place_if_dynamic: bool,
    /// Marks the new parameters with `bufferize.result`.
    pub marks: bool,
}

pub fn result_types(function: &Op) -> &'static [Type] {
    function.signature().unwrap_or_default().1
}

pub fn is_public(function: &Op) -> bool {
    function.attr("sym_visibility").and_then(Attr::as_str).is_none_or(|word| word == "public")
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
pub(super) fn drop_call_results(call: &mut Op, drops: &[bool]) {
    drop_at(&mut call.results, drops);
    for list in ["arg_attrs", "res_attrs"] {
        call.properties.remove(list);
    }
}

/// Takes the results at which `drops` holds out of a function.
pub(super) fn drop_results(function: &mut Op, drops: &[bool]) {
    edit_signature(function, |_, results| drop_at(results, drops));
    let terminators = function.blocks_mut().filter_map(|block| block.ops.last_mut());
    terminators.filter(|op| op.is(Func::Return)).for_each(|op| drop_at(&mut op.operands, drops));
}

pub(super) fn drop_at<T>(items: &mut Vec<T>, drops: &[bool]) {
    let mut drops = drops.iter();
    items.retain(|_| drops.next() != Some(&true));
}

/// Removes the results of private functions that are always one of their arguments.
pub fn drop_equivalent_results(module: &mut Op) -> Result<()> {
    let mut dropped: FxHashMap<String, Vec<Option<usize>>> = FxHashMap::default();
    for function in directly_called(module).filter(|function| !is_public(function)) {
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

/// How a caller computes the dynamic sizes of a function's results.
struct Sizes {
    args: Vec<Value>,
    ops: Vec<Op>,
    /// For each result, all its sizes, if they follow from the arguments.
    results: Vec<Option<Vec<Mixed>>>,
}

/// Makes each memref result a parameter after the others, which the caller allocates.
pub fn results_to_out_params(module: &mut Op, how: OutParams) -> Result<()> {
    let mut changed: FxHashMap<String, Sizes> = FxHashMap::default();
    let chosen = |op: &Op| if is_public(op) { how.public_functions } else { how.private_functions };
    for function in directly_called(module).filter(|function| chosen(function)) {
        let results = result_types(function);
        let moves: Vec<bool> = results.iter().map(|ty| ty.is_memref()).collect();
        if let Some(ty) =
            results.iter().find(|ty| ty.is_memref() && memory::plain_type(**ty).is_none())
        {
            return Err(Error::at(function.span, format!("a caller cannot allocate {ty}")));
        }
        changed.insert(function_name(function).into(), sizes_of_results(function));
        edit_signature(function, |inputs, results| {
            let mark = how.marks.then(|| ("bufferize.result".into(), Attr::Unit));
            let moved = results.extract_if(.., |(ty, _)| ty.is_memref());
            inputs.extend(
                moved.map(|(ty, attrs)| (ty, attrs.into_iter().chain(mark.clone()).collect())),
            );
        });
        if function.blocks().next().is_some() {
            write_results(function, results, &moves, how)?;
        }
    }
    module.rewrite(&mut |op, builder| match callee(&op).and_then(|name| changed.get(name)) {
        Some(sizes) => call_with_out_params(op, sizes, builder),
        None => Ok(builder.push(op)),
    })
}

fn sizes_of_results(function: &Op) -> Sizes {
    let known = Definitions::within(function);
    let args = function.blocks().next().map_or(vec![], |entry| entry.args.clone());
    let mut inside = function.defined_within();
    args.iter().for_each(|arg| _ = inside.remove(arg));
    let mut builder = Builder::default();
    let only_return = returns(function).next().filter(|_| returns(function).count() == 1);
    let mut size = |position: usize, dim: usize| match known
        .size(only_return?.operands[position], dim)?
    {
        Mixed::Dynamic(size) => known.recompute(size, &inside, &mut builder).map(Mixed::Dynamic),
        fixed => Some(fixed),
    };
    let results = result_types(function).iter().enumerate().map(|(position, ty)| {
        let dims = ty.shape().iter().enumerate();
        dims.map(|(dim, fixed)| fixed.map(Mixed::Static).or_else(|| size(position, dim))).collect()
    });
    Sizes { results: results.collect(), args, ops: builder.ops }
}

fn write_results(function: &mut Op, types: &[Type], moves: &[bool], how: OutParams) -> Result<()> {
    let params: Vec<Value> =
        types.iter().filter(|ty| ty.is_memref()).map(|&ty| Value::new(ty)).collect();
    function.body_mut().args.extend(&params);
    let known = Definitions::within(function);
    let buffers = |op: &Op| -> Vec<Value> {
        op.operands.iter().copied().filter(|value| value.ty().is_memref()).collect()
    };
    let mut homes = ValueMap::default();
    let mut placed = vec![false; params.len()];
    // An allocation in the entry block runs once.
    let once: FxHashSet<Value> =
        function.body().ops.iter().flat_map(|op| &op.results).copied().collect();
    if let [only] = returns(function).collect::<Vec<_>>()[..] {
        for ((buffer, &param), placed) in buffers(only).into_iter().zip(&params).zip(&mut placed) {
            let is_static = param.ty().static_count().is_some();
            let wanted = if is_static { how.in_place_if_static } else { how.in_place_if_dynamic };
            let storage = whole_allocation(buffer, &known).filter(|storage| once.contains(storage));
            if let Some(storage) = storage.filter(|_| wanted && param.ty().has_identity_layout()) {
                *placed = *homes.entry(storage).or_insert(param) == param;
            }
        }
    }
    function.rewrite(&mut |mut op, builder| {
        if let Some(&param) = op.results.first().and_then(|storage| homes.get(storage)) {
            let ty = op.results[0].ty();
            if ty == param.ty() {
                return Ok(vec![param]);
            }
            let sizes = Mixed::sizes(ty, &op.operands);
            op = memory::reinterpret(param, ty, &sizes, builder);
        } else if op.is(Func::Return) {
            let pairs = buffers(&op).into_iter().zip(&params).zip(&placed);
            pairs
                .filter(|(_, placed)| !**placed)
                .for_each(|((from, &to), _)| memory::copy(from, to, builder));
            drop_at(&mut op.operands, moves);
        }
        Ok(builder.push(op))
    })
}

/// The allocation that has the same elements in the same order.
fn whole_allocation(mut buffer: Value, known: &Definitions) -> Option<Value> {
    loop {
        let op = known.of(buffer).filter(|_| buffer.ty().has_identity_layout())?;
        if op.is(MemRef::Alloc) {
            return Some(buffer);
        }
        let reshapes = [MemRef::Cast, MemRef::ExpandShape, MemRef::CollapseShape];
        buffer = reshapes.iter().any(|&kind| op.is(kind)).then(|| op.operands[0])?;
    }
}

fn call_with_out_params(mut call: Op, sizes: &Sizes, builder: &mut Builder) -> Result<Vec<Value>> {
    let mut mapping: ValueMap =
        sizes.args.iter().copied().zip(call.operands.iter().copied()).collect();
    builder.ops.extend(sizes.ops.iter().map(|op| op.duplicate(&mut mapping)));
    let mut values = call.results.clone();
    for (value, sizes) in values.iter_mut().zip(&sizes.results).filter(|(v, _)| v.ty().is_memref())
    {
        let (Some(plain), Some(sizes)) = (memory::plain_type(value.ty()), sizes) else {
            let message = "the size of this result does not follow from the arguments, \
                so the caller cannot allocate it";
            return Err(Error::at(call.span, message));
        };
        let mut alloc = memory::alloc(plain, sizes, builder);
        alloc.substitute(&mapping);
        *value = memory::cast(builder.value(alloc), value.ty(), builder);
        call.operands.push(*value);
    }
    let drops: Vec<bool> = values.iter().map(|value| value.ty().is_memref()).collect();
    drop_call_results(&mut call, &drops);
    builder.push(call);
    Ok(values)
}
