//! Drops needless calls, and the tensors that private functions need not take or return.

use crate::error::Result;
use crate::ir::analysis::callees::{callee, function_name, returns};
use crate::ir::edit::drop_at;
use crate::ir::signatures::{directly_called, drop_call_results, drop_results, edit_signature};
use crate::ir::{Func, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// Where a caller finds the value of a result.
#[derive(Clone, Copy, PartialEq)]
enum Found {
    Returned,
    Argument(usize),
    Result(usize),
    Unused,
}

/// What a private function no longer takes or returns.
struct Trim {
    arguments: Vec<bool>,
    results: Vec<Found>,
}

fn does_nothing_else(function: &Op) -> bool {
    let is_pure = |op: &Op| op.is(Func::Return) || op.is_removable();
    function.is(Func::Func)
        && matches!(&function.regions[0].blocks[..], [only] if only.ops.iter().all(is_pure))
}

/// Returns whether anything changed.
pub fn trim_calls(module: &mut Op) -> Result<bool> {
    let mut used = FxHashSet::<Value>::default();
    module.walk(&mut |op| used.extend(&op.operands));
    let mut wanted = FxHashMap::<String, FxHashSet<usize>>::default();
    module.walk(&mut |op| {
        if let Some(name) = callee(op) {
            let positions = (0..op.results.len()).filter(|&nth| used.contains(&op.results[nth]));
            wanted.entry(name.into()).or_default().extend(positions);
        }
    });
    let pure = module.blocks().flat_map(|block| &block.ops).filter(|op| does_nothing_else(op));
    let pure: FxHashSet<String> = pure.map(|function| function_name(function).into()).collect();
    let mut trims = FxHashMap::default();
    for function in directly_called(module).filter(|f| !f.is_public() && returns(f).count() > 0) {
        let name = function_name(function).to_owned();
        trims.extend(wanted.get(&name).and_then(|w| trim(function, w, &used)).map(|t| (name, t)));
    }
    let mut changed = !trims.is_empty();
    module.rewrite(&mut |mut call, builder| {
        let name = callee(&call).unwrap_or_default();
        let mut values = call.results.clone();
        if pure.contains(name) && !values.iter().any(|value| used.contains(value)) {
            changed = true;
            return Ok(values);
        }
        if let Some(Trim { arguments, results }) = trims.get(name) {
            for (value, found) in values.iter_mut().zip(results) {
                match *found {
                    Found::Argument(nth) => *value = call.operands[nth],
                    Found::Result(nth) => *value = call.results[nth],
                    Found::Returned | Found::Unused => {}
                }
            }
            drop_at(&mut call.operands, arguments);
            drop_call_results(&mut call, &dropped(results));
        }
        builder.push(call);
        Ok(values)
    })?;
    Ok(changed)
}

fn dropped(results: &[Found]) -> Vec<bool> {
    results.iter().map(|&found| found != Found::Returned).collect()
}

/// `wanted` are the positions of the results that some caller uses.
fn trim(function: &mut Op, wanted: &FxHashSet<usize>, used: &FxHashSet<Value>) -> Option<Trim> {
    let args = function.body().args.clone();
    let column = |nth: usize| returns(function).map(|op| op.operands[nth]).collect::<Vec<_>>();
    let mut firsts = FxHashMap::default();
    let mut find = |nth: usize| {
        let values = column(nth);
        if !values[0].ty().is_tensor() {
            return Found::Returned;
        }
        if !wanted.contains(&nth) {
            return Found::Unused;
        }
        match args.iter().position(|&arg| values.iter().all(|&value| value == arg)) {
            Some(argument) => Found::Argument(argument),
            None => match *firsts.entry(values).or_insert(nth) {
                first if first == nth => Found::Returned,
                first => Found::Result(first),
            },
        }
    };
    let results: Vec<Found> =
        (0..returns(function).next()?.operands.len()).map(&mut find).collect();
    let arguments: Vec<bool> =
        args.iter().map(|arg| arg.ty().is_tensor() && !used.contains(arg)).collect();
    let drops = dropped(&results);
    if !drops.contains(&true) && !arguments.contains(&true) {
        return None;
    }
    drop_at(&mut function.body_mut().args, &arguments);
    edit_signature(function, |inputs, _| drop_at(inputs, &arguments));
    drop_results(function, &drops);
    Some(Trim { arguments, results })
}
