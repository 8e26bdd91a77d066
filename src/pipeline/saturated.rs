//! One function's way into its e-graph: the control stage, then the tensor rules.

use super::control::replace_control;
use crate::extract::decisions::Pins;
use crate::extract::{self, Extraction, Offer, Preference};
use crate::ir::cleanup::decompose::decompose_for_terms;
use crate::ir::{Op, Span};
use crate::lang::graph::{self, Graph};
use crate::lang::{self, Position, Program, Purpose, ScalarOp, Source};
use crate::rules::{Phase, Rules, matched_with_flags};
use crate::{Options, Result};
use egglog::EGraph;
use rustc_hash::{FxHashMap, FxHashSet};

/// Equal ops share a term, so a function may hold any number that each take a round to find.
const MOST_EXACT_ROUNDS: usize = 3;

/// A function's terms, and every equal term that the rules found.
pub struct Saturated {
    pub source: Source,
    pub(super) users: Vec<Option<Vec<Position>>>,
    pub graph: Graph,
    /// What rules offered for its loops, loads and scalar ops, before these terms were made.
    pub offers: Vec<Offer>,
}

impl Saturated {
    pub fn of(function: &mut Op, rules: &Rules) -> Result<Option<Self>> {
        Self::seeded(function, rules, |_, _| Ok(()))
    }

    /// `seed` may add facts before the rules run.
    pub fn seeded(
        function: &mut Op,
        rules: &Rules,
        seed: impl Fn(&Source, &mut EGraph) -> Result<()>,
    ) -> Result<Option<Self>> {
        decompose_for_terms(function);
        let offers = replace_control(function, rules)?;
        let saturated = saturate_function(function, rules, Purpose::Tensors, seed)?;
        Ok(saturated.map(|saturated| Self { offers, ..saturated }))
    }

    /// The same function under other rules, with all its facts.
    pub fn again(&self, rules: &Rules) -> Result<EGraph> {
        saturate(&self.source, &self.users, rules, Phase::Tensors, |_, _| Ok(()))
    }

    pub fn decode(&self, program: &Program) -> Op {
        lang::decode(&self.source, program)
    }

    pub fn extract(&self, options: &Options, preference: Preference) -> Result<Program> {
        let Self { source, users, graph, .. } = self;
        Ok(extract::choose(source, users, graph, options, preference, None)?.program)
    }

    /// The cheapest program that breaks no pin, with its prices and what was decided.
    pub fn extract_under(&self, options: &Options, pins: &Pins) -> Result<Extraction> {
        let Self { source, users, graph, .. } = self;
        extract::choose(source, users, graph, options, Preference::Cheapest, Some(pins))
    }
}

/// An op that a user's rule took for the one without flags may now equal any other. So it gives
/// its flags up, and the rules run again.
pub(super) fn saturate_function(
    function: &mut Op,
    rules: &Rules,
    purpose: Purpose,
    seed: impl Fn(&Source, &mut EGraph) -> Result<()>,
) -> Result<Option<Saturated>> {
    let phase = match purpose {
        Purpose::Layouts => Phase::Layouts,
        Purpose::Control => Phase::Control,
        _ => Phase::Tensors,
    };
    let mut round = 0;
    while let Some(source) = lang::encode(function, purpose, rules.options().fast_math) {
        round += 1;
        let users = source.users();
        let egraph = saturate(&source, &users, rules, phase, &seed)?;
        if !clear_matched_flags(function, &source, &egraph, round <= MOST_EXACT_ROUNDS)? {
            return Ok(Some(Saturated {
                graph: graph::read(&egraph)?,
                source,
                users,
                offers: vec![],
            }));
        }
    }
    Ok(None)
}

/// Returns whether any op had flags to give up. Unless `is_exact` and some match is on a term of
/// the input, a match counts for every op of its kind.
fn clear_matched_flags(
    function: &mut Op,
    source: &Source,
    egraph: &EGraph,
    is_exact: bool,
) -> Result<bool> {
    let mut matched = matched_with_flags(egraph)?;
    if matched.is_empty() {
        return Ok(false);
    }
    let mut spans: FxHashMap<_, Vec<Span>> = FxHashMap::default();
    for (position, class) in graph::input_classes(egraph)?.into_iter().filter(|_| is_exact) {
        spans.entry(class).or_default().push(source.terms[position].span);
    }
    if matched.iter().any(|(class, _)| spans.contains_key(class)) {
        matched.retain(|(class, _)| spans.contains_key(class));
    }
    let mut ops: FxHashMap<Span, FxHashSet<ScalarOp>> = FxHashMap::default();
    for (class, op) in matched {
        for &span in spans.get(&class).map_or(&[function.span][..], Vec::as_slice) {
            ops.entry(span).or_default().insert(op);
        }
    }
    let mut has_changed = false;
    function.walk_mut(&mut |outer| {
        for op in ops.get(&outer.span).into_iter().flatten() {
            outer.walk_mut(&mut |inner| has_changed |= op.clear_flags(inner));
        }
    });
    Ok(has_changed)
}

fn saturate(
    source: &Source,
    users: &[Option<Vec<Position>>],
    rules: &Rules,
    phase: Phase,
    seed: impl Fn(&Source, &mut EGraph) -> Result<()>,
) -> Result<EGraph> {
    let needed: Vec<_> = (0..users.len()).filter(|&position| users[position].is_some()).collect();
    let mut egraph = rules.graph();
    graph::insert(&mut egraph, source, &needed)?;
    seed(source, &mut egraph)?;
    rules.saturate(&mut egraph, phase).map(|()| egraph)
}
