//! Chooses where each tensor lives: which share a buffer, which are views, and what is copied.
//!
//! `stage` makes every possible copy explicit, `offers` gives the rules those and the program's terms,
//! `survey` notes who reads and writes what, and `certify` admits a merge of two buffers only if
//! no result can change. `solve` and `search` decide what to try.

mod access;
mod certify;
mod convention;
mod disjoint;
mod flow;
mod model;
mod offers;
mod order;
mod paths;
mod placement;
mod reasons;
mod recycle;
mod refill;
mod search;
mod solve;
mod spare;
mod stage;
mod survey;
#[cfg(test)]
mod tests;
mod unranked;

pub use access::{Access, accesses, is_delivery, is_move};
pub use certify::Refusal;
pub use convention::{Convention, Layouts, Signature};
pub use placement::{Home, Placement, Transfer};
pub use reasons::{Expense, Reason, Role, reasons};

use crate::cost::CostModel;
use crate::ir::analysis::callees::{callee, function_name as name};
use crate::ir::cleanup::{decompose::decompose, tidy::tidy};
use crate::ir::{Builtin, Func, Op};
use crate::rules::Rules;
use crate::{Error, Options, Result};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

struct Context<'a> {
    rules: &'a Rules,
    options: &'a Options,
    costs: CostModel,
    convention: Convention,
    /// Empty where functions keep their tensor arguments and results.
    signatures: FxHashMap<String, Signature>,
}

/// What was chosen for one op of a module.
#[derive(Default)]
pub struct Chosen {
    pub signature: Option<Signature>,
    pub placement: Option<Placement>,
    /// For the ops of a nested module.
    pub nested: Vec<Chosen>,
}

impl Context<'_> {
    fn callee(&self, call: &Op) -> Option<&Signature> {
        self.signatures.get(callee(call)?)
    }
}

/// Leaves each function staged, which only `lower::buffers` can read, and gives one choice for
/// each op of the module.
pub fn choose(
    module: &mut Op,
    rules: &Rules,
    options: &Options,
    convention: Convention,
) -> Result<Vec<Chosen>> {
    if convention.tidies {
        tidy(module)?;
    }
    let spare = spare::spare_arguments(module);
    let Some(body) = module.blocks_mut().next() else { return Ok(vec![]) };
    let ops = &mut body.ops;
    let callees: Vec<Vec<String>> = ops.iter().map(callees).collect();
    let costs = CostModel::new(options, &Default::default());
    let mut context =
        Context { rules, options, costs, convention, signatures: FxHashMap::default() };
    let mut chosen: Vec<Chosen> = ops.iter().map(|_| Chosen::default()).collect();
    let mut waiting = FxHashMap::default();
    for (nth, op) in ops.iter_mut().enumerate() {
        if op.is(Builtin::Module) {
            chosen[nth].nested = choose(op, rules, options, convention)?;
        } else if op.is(Func::Func) {
            chosen[nth].signature =
                Signature::of(op, convention, spare.get(name(op)).map(Vec::as_slice))?;
            context
                .signatures
                .extend(chosen[nth].signature.clone().map(|s| (name(op).to_owned(), s)));
            if op.any(&Op::involves_tensors) {
                waiting.insert(name(op).to_owned(), nth);
            }
        } else if op.any(&Op::involves_tensors) && !options.allow_unknown_ops {
            let message = format!("cannot bufferize `{}` outside a function", op.kind.name());
            return Err(Error::at(op.span, message));
        }
    }
    // Callees go first, so that a caller knows which arguments they leave alone. In a cycle of
    // calls, every argument that may be written is taken to be.
    while !waiting.is_empty() {
        let is_ready =
            |nth: &usize| !callees[*nth].iter().any(|callee| waiting.contains_key(callee));
        let mut ready: BTreeSet<usize> = waiting.values().copied().filter(is_ready).collect();
        if ready.is_empty() {
            ready.extend(waiting.values().min());
            for &nth in waiting.values() {
                chosen[nth].signature.iter_mut().for_each(|signature| signature.may_tie = false);
            }
        }
        let batch =
            ops.par_iter_mut().zip(&mut chosen).enumerate().filter(|(nth, _)| ready.contains(nth));
        let outcomes = batch.map(|(_, (function, chosen))| {
            decompose(function);
            chosen.placement = Some(search::place(function, chosen.signature.as_ref(), &context)?);
            Ok(())
        });
        outcomes.collect::<Vec<_>>().into_iter().collect::<Result<()>>()?;
        for nth in ready {
            let function = &ops[nth];
            waiting.remove(name(function));
            if let (Some(signature), Some(placement)) =
                (context.signatures.get_mut(name(function)), &chosen[nth].placement)
            {
                let args = &function.body().args;
                signature.writable =
                    args.iter().map(|arg| placement.written.contains(arg)).collect();
                placement
                    .tied
                    .iter()
                    .for_each(|&(result, argument)| signature.tied[result] = Some(argument));
                chosen[nth].signature = Some(signature.clone());
            }
        }
    }
    Ok(chosen)
}

fn callees(function: &Op) -> Vec<String> {
    let mut names = vec![];
    function.walk(&mut |op| names.extend(callee(op).map(str::to_owned)));
    names
}
