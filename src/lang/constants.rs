//! Evaluates, when nestegg runs, the ops that need only constants.

use super::contraction::evaluate_contraction;
use super::encode::captures;
use super::repeats::state_signature;
use crate::eval::RunOptions;
use crate::ir::{Attr, Block, Builder, Builtin, Elements, Func, Module, Op, Value, ValueMap};
use rustc_hash::FxHashSet;

/// The op that gives each value of a function.
pub struct Definitions<'a>(ValueMap<&'a Op>);

/// The ops that compute a value.
pub struct Recipe {
    /// What they start from, and no op gives.
    pub leaves: Vec<Value>,
    /// Each after those that it needs.
    ops: Vec<Op>,
    result: Value,
}

impl<'a> Definitions<'a> {
    pub fn of(function: &'a Op) -> Self {
        let mut all = ValueMap::default();
        function.walk(&mut |op| all.extend(op.results.iter().map(|&result| (result, op))));
        Self(all)
    }

    /// It goes no further back than the values that are `known`.
    pub fn recipe(&self, result: Value, known: impl Fn(Value) -> bool) -> Recipe {
        let mut recipe = Recipe { leaves: vec![], ops: vec![], result };
        let (mut pending, mut seen) = (vec![(result, false)], FxHashSet::default());
        while let Some((value, is_ready)) = pending.pop() {
            match self.0.get(&value).filter(|op| !known(value) && op.effects().is_pure()) {
                Some(&op) if is_ready => recipe.ops.push(op.clone()),
                _ if !seen.insert(value) => {}
                Some(op) => {
                    seen.extend(&op.results);
                    pending.push((value, true));
                    let needed = op.operands.iter().copied().chain(captures(op));
                    pending.extend(needed.map(|operand| (operand, false)));
                }
                None => recipe.leaves.push(value),
            }
        }
        recipe
    }
}

impl Recipe {
    /// Adds its ops, with these values for its leaves.
    pub fn apply(&self, builder: &mut Builder, given: impl IntoIterator<Item = Value>) -> Value {
        let mut mapping: ValueMap = self.leaves.iter().copied().zip(given).collect();
        builder.ops.extend(self.ops.iter().map(|op| op.duplicate(&mut mapping)));
        mapping[&self.result]
    }

    /// `None` if a leaf is not known, or the interpreter finds a fault or an undefined element.
    pub fn evaluate(&self, known: &ValueMap<Elements>) -> Option<Elements> {
        if let Some(sums) = evaluate_contraction(&self.ops, known) {
            return Some(sums);
        }
        let mut body = Builder::default();
        let leaves = self.leaves.iter().map(|leaf| Some(body.elements(known.get(leaf)?.clone())));
        let leaves: Vec<Value> = leaves.collect::<Option<_>>()?;
        let result = self.apply(&mut body, leaves);
        body.push(Op::new(Func::Return, &[result], &[]));
        let mut function = Op::new(Func::Func, &[], &[])
            .with("sym_name", Attr::String("constant".into()))
            .with_region(Block { args: vec![], ops: body.ops });
        state_signature(&mut function);
        let root = Op::new(Builtin::Module, &[], &[])
            .with_region(Block { args: vec![], ops: vec![function] });
        let module = Module { root, source: Default::default() };
        let outcome = module.function(None).ok()?.interpret(&[], &RunOptions::default()).ok()?;
        let bits: Vec<u64> =
            outcome.results.first()?.cells.iter().copied().collect::<Option<_>>()?;
        Some(Elements::from_bits(result.ty(), bits))
    }
}
