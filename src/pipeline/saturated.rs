//! One function's way into its e-graph: the control stage, then the tensor rules.

use crate::extract::decisions::Pins;
use crate::extract::{self, Extraction, Offer, Preference};
use crate::ir::cleanup::decompose::decompose_for_terms;
use crate::ir::{Affine, MemRef, Op, OpKind, Scf};
use crate::lang::graph::{self, Graph};
use crate::lang::{self, Position, Program, Purpose, Source};
use crate::rules::{Phase, Rules};
use crate::{Options, Result, lower};
use egglog::EGraph;

/// A function's terms, and every equal term that the rules found.
pub struct Saturated {
    pub source: Source,
    users: Vec<Option<Vec<Position>>>,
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
        seed: impl FnOnce(&Source, &mut EGraph) -> Result<()>,
    ) -> Result<Option<Self>> {
        decompose_for_terms(function);
        let offers = replace_control(function, rules)?;
        let Some(source) = lang::encode(function, Purpose::Tensors, rules.options().fast_math)
        else {
            return Ok(None);
        };
        let users = source.users();
        Ok(Some(Self {
            graph: graph::read(&saturate(&source, &users, rules, Phase::Tensors, seed)?)?,
            source,
            users,
            offers,
        }))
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

/// Takes the offers for loops, loads and scalar ops that are cheaper than those.
fn replace_control(function: &mut Op, rules: &Rules) -> Result<Vec<Offer>> {
    let is_control = |op: &Op| {
        matches!(
            op.kind,
            OpKind::Scf(Scf::For)
                | OpKind::MemRef(MemRef::Store)
                | OpKind::Affine(Affine::For | Affine::Store)
        )
    };
    let has_control = function.any(&is_control);
    if !rules
        .runs_any(|rule| !rule.is_built_in || has_control && Phase::Control.is_home_of(&rule.group))
    {
        return Ok(vec![]);
    }
    lower::expand_loops_and_accesses(function)?;
    let options = rules.options();
    let Some(source) = lang::encode(function, Purpose::Control, options.fast_math) else {
        return Ok(vec![]);
    };
    let users = source.users();
    let graph = graph::read(&saturate(&source, &users, rules, Phase::Control, |_, _| Ok(()))?)?;
    let (program, offers) = extract::replace_ops(&source, &users, &graph, options)?;
    if let Some(program) = program {
        *function = lang::decode(&source, &program);
    }
    Ok(offers)
}

fn saturate(
    source: &Source,
    users: &[Option<Vec<Position>>],
    rules: &Rules,
    phase: Phase,
    seed: impl FnOnce(&Source, &mut EGraph) -> Result<()>,
) -> Result<EGraph> {
    let needed: Vec<_> = (0..users.len()).filter(|&position| users[position].is_some()).collect();
    let mut egraph = rules.graph();
    graph::insert(&mut egraph, source, &needed)?;
    seed(source, &mut egraph)?;
    rules.saturate(&mut egraph, phase).map(|()| egraph)
}
