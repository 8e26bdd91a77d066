//! Turns the buffers that functions return into parameters that their callers allocate.

use crate::error::{Error, Result};
use crate::ir::analysis::callees::{callee, function_name, returns};
use crate::ir::analysis::definitions::Definitions;
use crate::ir::edit::drop_at;
use crate::ir::signatures::{directly_called, drop_call_results, edit_signature, result_types};
use crate::ir::{Attr, Builder, Func, MemRef, Mixed, Op, Type, Value, ValueMap, memory};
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
    let chosen =
        |op: &Op| if op.is_public() { how.public_functions } else { how.private_functions };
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
