//! Checks the run-time sizes of a program as it was written: the optimiser assumes that they agree.
//!
//! Whatever follows from the arguments' sizes and integers is checked before the function starts.
//! An op whose sizes depend on data gets assertions beside it, which the optimiser then keeps.

mod ahead;
mod requirements;
mod varying;

use super::failures::{Places, without_numbers};
use crate::ir::edit::rebuild;
use crate::ir::{ADDED_CHECK, Attr, Block, Builder, Cf, Func, Mixed, Op, Span, Type, Value};
use crate::lower::affine::expand_loops_and_accesses;
use crate::lower::synonyms::respell;
use crate::{Function, Module, Result};
use ahead::{Slots, Walker, slot_types};
use requirements::{Requirements, is_array, require_equal};
use rustc_hash::FxHashSet;

/// What can be checked before one function starts.
pub struct SizeCheck {
    /// From the arguments' integers and run-time sizes to those of the results' arrays, if all are known.
    body: Block,
    arguments: usize,
    results: &'static [Type],
    pub knows_results: bool,
    /// The ops that it cannot answer for.
    late: FxHashSet<Span>,
}

impl SizeCheck {
    /// One for each of the functions, which share a module.
    pub fn of_all(functions: &[Function]) -> Result<Vec<Self>> {
        let Some(first) = functions.first() else { return Ok(vec![]) };
        let (mut module, places) = (first.parent.clone(), Places::in_source_of(first.module));
        respell(&mut module).map_err(|error| first.module.locate(error))?;
        expand_loops_and_accesses(&mut module)?;
        let mut walker = Walker::new(&module, &places);
        Ok(functions.iter().map(|function| Self::of(*function, &mut walker)).collect())
    }

    fn of(function: Function, walker: &mut Walker) -> Self {
        let types: Vec<_> = function.argument_types().into_iter().map(slot_types).collect();
        let mut knows_results = true;
        let body = Builder::at(function.op.span).block(&types.concat(), Func::Return, |b, args| {
            let mut args = args.iter().copied().map(Some);
            let args = types.iter().map(|types| args.by_ref().take(types.len()).collect());
            let results = walker.function(function.name(), args.collect(), b).unwrap_or_default();
            let arrays =
                function.result_types().iter().enumerate().filter(|(_, ty)| is_array(**ty));
            let sizes = arrays.flat_map(|(nth, ty)| -> Slots {
                results.get(nth).cloned().unwrap_or(vec![None; ty.dynamic_dims()])
            });
            let sizes: Option<Vec<Value>> = sizes.collect();
            knows_results = sizes.is_some();
            sizes.unwrap_or_default()
        });
        Self {
            body,
            arguments: types.len(),
            results: function.result_types(),
            knows_results,
            late: std::mem::take(&mut walker.late),
        }
    }

    /// `args` are the original's arguments, with buffers for tensors, and then any out-parameters.
    pub fn emit(&self, args: &[Value], b: &mut Builder) {
        let (args, outputs) = args.split_at(self.arguments);
        let mut slots = |value: Value| match value.ty().is_integer() {
            true => vec![value],
            false => Mixed::split(&b.dims(value)).1,
        };
        let inputs: Vec<Value> = args.iter().flat_map(|&arg| slots(arg)).collect();
        let outputs: Vec<_> = outputs.iter().map(|&output| slots(output)).collect();
        let mut sizes = b.inline(&self.body, &inputs).into_iter();
        let arrays = self.results.iter().enumerate().filter(|(_, ty)| is_array(**ty));
        for ((nth, _), given) in arrays.zip(outputs) {
            let complaint = format!("result{nth} and its buffer have sizes that disagree");
            for (given, size) in given.into_iter().zip(sizes.by_ref()) {
                require_equal(Mixed::Dynamic(size), Mixed::Dynamic(given), &complaint, b);
            }
        }
    }
}

/// The module, with assertions before each op that the checks cannot answer for.
pub fn with_late_checks(module: &Module, checks: &[SizeCheck]) -> Module {
    let (mut guarded, places) = (module.clone(), Places::in_source_of(module));
    let requirements = Requirements::within(&module.root);
    let is_late = |op: &Op| checks.iter().any(|check| check.late.contains(&op.span));
    guarded.root.walk_mut(&mut |parent| {
        for block in parent.blocks_mut().filter(|block| block.ops.iter().any(is_late)) {
            rebuild(block, |op, b| {
                let first = b.ops.len();
                is_late(&op).then(|| requirements.of_arrays(&op, b));
                for step in &mut b.ops[first..] {
                    step.attributes.insert(ADDED_CHECK.into(), Attr::Unit);
                    if step.is(Cf::Assert) {
                        places.attribute(step, &op);
                        without_numbers(step);
                    }
                }
                b.push(op);
            });
        }
    });
    guarded
}
