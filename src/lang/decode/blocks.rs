//! Decodes loops over the blocks of a fold. Those that were planned to share their work run as one.

use super::Decoder;
use crate::ir::{Block, Op, Scf, Type, Value, types};
use crate::lang::program::{Step, Term};
use crate::lang::{Head, Space};
use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

fn runs_over(term: &Term, space: Space) -> bool {
    matches!(term.step, Step::Node(Head::Par(own) | Head::Sweep(own)) if own == space)
}

/// The terms of a loop's body, unless it needs the result of another loop over its space.
fn body_terms(term: &Term, space: Space) -> Option<FxHashSet<*const Term>> {
    let (mut seen, mut body, mut alone) = (FxHashMap::default(), FxHashSet::default(), true);
    for operand in &term.operands {
        operand.walk(&mut seen, &mut |inner| {
            alone &= !runs_over(inner, space);
            body.extend((inner.space == space).then_some(Arc::as_ptr(inner)));
        });
    }
    alone.then_some(body)
}

impl<'a> Decoder<'a> {
    pub(super) fn loop_over_blocks(&mut self, term: &Term, space: Space) -> Value {
        let siblings = self.siblings(term, space);
        let others = siblings.iter().map(|sibling| &sibling.operands[..]);
        let all: Vec<&[Arc<Term>]> = [&term.operands[..]].into_iter().chain(others).collect();
        let results = match term.step {
            Step::Node(Head::Sweep(_)) => self.sweep(space, &all),
            _ => self.parallel_region(space, &all),
        };
        for (sibling, &result) in siblings.iter().zip(&results[1..]) {
            self.frame().terms.insert(Arc::as_ptr(sibling), vec![result]);
        }
        results[0]
    }

    /// The loops that are still to run, and have a term of their body in common with this one.
    fn siblings(&mut self, term: &Term, space: Space) -> Vec<&'a Arc<Term>> {
        let Some((body, &root)) = body_terms(term, space).zip(self.roots.last()) else {
            return vec![];
        };
        let (mut siblings, done) = (vec![], &self.frame().terms);
        root.walk(&mut FxHashMap::default(), &mut |other| {
            let is_sibling = matches!((other.step, term.step), (Step::Node(a), Step::Node(b)) if a == b)
                && !std::ptr::eq(&**other, term)
                && !done.contains_key(&Arc::as_ptr(other))
                && body_terms(other, space).is_some_and(|own| !own.is_disjoint(&body));
            siblings.extend(is_sibling.then_some(other));
        });
        siblings
    }

    /// Each of `results` lists its own `Running` and next value, then those of others that it needs.
    fn sweep(&mut self, space: Space, results: &[&[Arc<Term>]]) -> Vec<Value> {
        let pairs = results.iter().flat_map(|operands| operands.chunks_exact(2));
        let carried: IndexMap<_, _> = pairs.map(|pair| (Arc::as_ptr(&pair[0]), pair)).collect();
        let mut inits = vec![];
        for pair in carried.values() {
            let init = &pair[0].operands[0];
            inits.push(match init.step {
                Step::Node(Head::Splat(shape)) => self.initial_value(init, shape),
                _ => self.value(init),
            });
        }
        let bounds = [0.into(), space.counts()[0], 1.into()].map(|bound| self.index_value(bound));
        let mut args = vec![Value::new(Type::index())];
        self.open(space, args.clone());
        for (&running, init) in carried.keys().zip(&inits) {
            let arg = Value::new(init.ty());
            self.frame().terms.insert(running, vec![arg]);
            args.push(arg);
        }
        let mut nexts = vec![];
        for (pair, init) in carried.values().zip(&inits) {
            let next = self.value(&pair[1]);
            nexts.push(self.coerce(next, init.ty()));
        }
        self.builder().push(Op::new(Scf::Yield, &nexts, &[]));
        let body = Block { args, ops: self.close() };
        let op = Op::new(Scf::For, &[&bounds[..], &inits].concat(), &types(&inits));
        let lasts = self.builder().push(op.with_region(body));
        let lasts: FxHashMap<_, _> = carried.keys().copied().zip(lasts).collect();
        results.iter().map(|operands| lasts[&Arc::as_ptr(&operands[0])]).collect()
    }
}
