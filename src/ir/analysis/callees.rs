//! What a call does with the buffers that it is given, and what it hands back.

use super::flow::{Flow, Origins};
use crate::ir::signatures::result_types;
use crate::ir::{Attr, Func, MemRef, Op, Type, Value};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// The arguments that the callee may free or store away.
    pub kept_arguments: Vec<usize>,
    pub results: Vec<Returned>,
    /// Addresses cannot tell a caller what it owns. So after its results it returns an anchor for each
    /// that is shifted, and then for each memref whether the caller owns it.
    pub returns_flags: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Returned {
    pub origins: Origins,
    /// The earlier results that may be the same allocation.
    pub like: Vec<usize>,
    /// It may have passed through a `memref.view`.
    pub shifted: bool,
}

impl Summary {
    /// The positions of the results whose anchors are returned too.
    pub fn anchored(&self) -> impl Iterator<Item = usize> {
        (0..self.results.len()).filter(|&nth| self.returns_flags && self.results[nth].shifted)
    }

    /// The results, and then their anchors.
    pub fn with_anchors(&self) -> impl Iterator<Item = Returned> {
        let anchor = |nth: usize| {
            let Returned { origins, like, .. } = &self.results[nth];
            Returned { origins: *origins, like: [&like[..], &[nth]].concat(), shifted: false }
        };
        self.results.iter().cloned().chain(self.anchored().map(anchor))
    }
}

/// What is assumed of a function that has no summary.
#[derive(Clone, Copy, Default, PartialEq)]
enum Assumption {
    /// MLIR's convention: it borrows its arguments, and each result is a new allocation.
    #[default]
    Convention,
    /// The convention, if it is called by name: it is then external.
    ConventionIfNamed,
    /// It borrows its arguments, and may return anything.
    Borrows,
}

#[derive(Default)]
pub struct Callees {
    summaries: FxHashMap<String, Summary>,
    otherwise: Assumption,
}

pub fn is_call(op: &Op) -> bool {
    op.is(Func::Call) || op.is(Func::CallIndirect)
}

pub fn callee(op: &Op) -> Option<&str> {
    match op.attr("callee") {
        Some(Attr::Symbol(path)) if op.is(Func::Call) => path.last().map(String::as_str),
        _ => None,
    }
}

pub fn function_name(function: &Op) -> &str {
    function.symbol().unwrap_or_default()
}

/// The `func.return` ops of a function.
pub fn returns(function: &Op) -> impl Iterator<Item = &Op> {
    function.blocks().filter_map(|block| block.ops.last()).filter(|op| op.is(Func::Return))
}

impl Callees {
    /// Finds out what the functions of a module really do.
    pub fn of(module: &Op) -> Self {
        let mut callees = Self::default();
        if !module.any(&is_call) {
            return callees;
        }
        let ops = module.blocks().flat_map(|block| &block.ops);
        let functions: Vec<&Op> =
            ops.filter(|op| op.is(Func::Func) && op.blocks().next().is_some()).collect();
        let mut callers: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        for (position, function) in functions.iter().enumerate() {
            // Starting from "returns nothing" finds the least answer for recursive functions.
            callees.summaries.insert(function_name(function).into(), Summary::default());
            function.walk(&mut |op| {
                if let Some(name) = callee(op) {
                    callers.entry(name).or_default().push(position);
                }
            });
        }
        callees.otherwise = Assumption::ConventionIfNamed;
        let mut pending: BTreeSet<usize> = (0..functions.len()).collect();
        while let Some(position) = pending.pop_first() {
            let name = function_name(functions[position]);
            let summary = summarise(functions[position], &callees, &callees.summaries[name]);
            if callees.summaries.insert(name.into(), summary.clone()) != Some(summary) {
                pending.extend(callers.get(name).into_iter().flatten());
            }
        }
        for (name, summary) in &mut callees.summaries {
            summary.returns_flags &= callers.contains_key(name.as_str());
        }
        callees
    }

    /// For a stage that may see one function alone.
    pub fn unseen() -> Self {
        Self { otherwise: Assumption::Borrows, ..Self::default() }
    }

    /// MLIR's convention, except that these functions will say at run time what their caller owns.
    pub fn returning_flags<'a>(functions: impl Iterator<Item = &'a Op>) -> Self {
        let functions: Vec<&Op> = functions.collect();
        let shifts = functions.iter().any(|function| function.any(&|op| op.is(MemRef::View)));
        let summary = |function: &Op| {
            let origins = Origins { managed: true, argument: true, ..Origins::default() };
            let returned = |(position, ty): (usize, &Type)| Returned {
                origins,
                like: (0..position).collect(),
                shifted: shifts && ty.is_memref(),
            };
            let results = result_types(function).iter().enumerate().map(returned).collect();
            Summary { kept_arguments: vec![], results, returns_flags: true }
        };
        let summaries = functions
            .into_iter()
            .map(|function| (function_name(function).into(), summary(function)));
        Self { summaries: summaries.collect(), ..Self::default() }
    }

    pub fn returns_flags(&self, name: &str) -> bool {
        self.summaries.get(name).is_some_and(|summary| summary.returns_flags)
    }

    /// The positions of the results whose anchors the function returns too.
    pub fn anchored(&self, name: &str) -> Vec<usize> {
        self.summaries.get(name).into_iter().flat_map(Summary::anchored).collect()
    }

    pub fn summary(&self, call: &Op) -> Summary {
        if let Some(summary) = callee(call).and_then(|name| self.summaries.get(name)) {
            return summary.clone();
        }
        let is_blind = self.otherwise == Assumption::ConventionIfNamed && callee(call).is_none();
        let origins = match is_blind || self.otherwise == Assumption::Borrows {
            true => Origins { argument: true, elsewhere: true, ..Origins::default() },
            false => Origins { managed: true, ..Origins::default() },
        };
        Summary {
            kept_arguments: (0..call.operands.len()).filter(|_| is_blind).collect(),
            results: vec![Returned { origins, ..Returned::default() }; call.results.len()],
            ..Summary::default()
        }
    }
}

/// The result includes all of `before`, so that iterating it ends.
fn summarise(function: &Op, callees: &Callees, before: &Summary) -> Summary {
    let flow = Flow::of(function, callees);
    let is_kept = |arg: &Value| arg.ty().is_memref() && flow.is_kept(*arg);
    let args = function.body().args.iter().enumerate();
    let kept_arguments = args.filter(|(_, arg)| is_kept(arg)).map(|(n, _)| n).collect();
    let mut results = before.results.clone();
    for values in returns(function).map(|op| &op.operands) {
        results.resize_with(values.len(), Returned::default);
        for (position, (returned, &value)) in results.iter_mut().zip(values).enumerate() {
            returned.origins = returned.origins.union(flow.origins(value));
            returned.shifted |= value.ty().is_memref() && flow.is_shifted(value);
            let shares = |&other: &usize| flow.class(values[other]) == flow.class(value);
            returned
                .like
                .extend((0..position).filter(|other| value.ty().is_memref() && shares(other)));
            returned.like.sort_unstable();
            returned.like.dedup();
        }
    }
    let shifts = results.iter().any(|returned| returned.shifted);
    let is_unclear = |Returned { origins, like, .. }: &Returned| {
        shifts && (origins.argument || !like.is_empty())
            || origins.managed && (origins.elsewhere || origins.manual)
    };
    Summary { kept_arguments, returns_flags: results.iter().any(is_unclear), results }
}
