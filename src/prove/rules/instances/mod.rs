//! Looks for small terms on which a rule's premises hold and one of its claims does not.
//!
//! Shapes, accesses and ops are real ones, functions from Rust are called, and elements come from the
//! interpreter's ops. Terms and facts are evaluated by what `rulesets/meanings` says of them.

mod cells;
mod claims;
mod classes;
mod dependence;
mod describe;
mod draws;
mod goals;
mod labels;
mod meanings;
mod memory;
mod model;
mod natives;
mod patterns;
mod search;
#[cfg(test)]
mod tests;
mod values;

use super::Prover;
use crate::lang::Index;
use draws::Style;
use egglog::ast;
use fastrand::Rng;
use goals::{Kind, State, TRUE};
use meanings::{Function, Meanings};
use model::{Node, Outcome};
use patterns::{Scope, Source};
use rustc_hash::FxHashMap;
use values::{Any, Env, Name, Numbers, World};

/// The steps of a search, each about one call of a function. They give the same verdict on any machine.
pub const EFFORT: i64 = 20_000_000;
/// Of those, what one instance may take.
const MOST_FOR_ONE: i64 = 200_000;
/// How often the claims of one instance are tried, and how often its tensors are filled to that end.
const TRIES: usize = 2;
const MOST_FILLINGS: usize = 14;

pub struct Search<'a> {
    prover: &'a Prover,
    meanings: Meanings,
    /// By table.
    sources: FxHashMap<String, Vec<Source<'a>>>,
}

struct Instance<'a> {
    search: &'a Search<'a>,
    random: Rng,
    style: Style,
    fuel: i64,
    depth: usize,
    state: State<'a>,
    nodes: Vec<Node>,
    /// How many of those the premises have.
    matched: usize,
    /// Whether two terms that meet are sides of a pattern, and so may be different ones of one class.
    is_matching: bool,
    /// The terms that a rule has matched, and that are yet to be built in one of their ways.
    ways: Vec<(Function, Vec<Any>)>,
    /// Whether a tensor has been filled otherwise since some elements were computed.
    is_stale: bool,
    /// Whether it evaluates claims, and no longer premises.
    is_claiming: bool,
    writes: Vec<Any>,
    /// Whether floats are taken for real numbers. They are only if a premise says so.
    ideal: Any,
    /// The strings that its rules spell.
    spelled: Vec<Name>,
    /// The rows that a rule has matched, and that are yet to be made true.
    facts: Vec<(&'a str, Vec<Any>)>,
    /// Those that have been made true.
    rows: Vec<(&'a str, Vec<Any>)>,
    /// Those of its program, if it has one.
    stated: Vec<(&'static str, Vec<Any>)>,
    /// The rule that should state one of those, and whether it has.
    wanted: Option<usize>,
    has_wanted: bool,
    /// The seed of the tensors' contents, once every variable has a value.
    contents: Option<u64>,
    /// By node.
    fillings: Vec<cells::Filling>,
    /// The tensor that was read last, and the last that is not constant.
    last_read: [Option<usize>; 2],
    elements: FxHashMap<(usize, Env, Numbers), Outcome>,
    /// What the accumulators of a recurrence have held, for an `Env` to name.
    steps: Vec<Any>,
    scalars: &'a mut cells::Scalars,
    /// The sides of the last equation that failed.
    difference: Option<[Any; 2]>,
}

impl<'a> Instance<'a> {
    fn new(
        search: &'a Search<'a>,
        mut random: Rng,
        sizes: Vec<Index>,
        scalars: &'a mut cells::Scalars,
    ) -> Self {
        let style = Style::draw(&mut random, sizes);
        let world = World::new(if style.is_dynamic { &[1, 3] } else { &[0] });
        let state = State {
            variables: vec![],
            goals: vec![],
            world,
            tensors: vec![],
            bound: 0,
            joins: u8::from(random.u8(..3) == 0),
        };
        let (nodes, writes, spelled, facts, elements) = Default::default();
        let mut this = Self {
            search,
            random,
            style,
            fuel: MOST_FOR_ONE,
            depth: 0,
            state,
            nodes,
            matched: 0,
            is_matching: false,
            ways: vec![],
            is_stale: false,
            is_claiming: false,
            writes,
            ideal: Any::Unset,
            spelled,
            facts,
            wanted: None,
            has_wanted: false,
            contents: None,
            elements,
            steps: vec![],
            rows: vec![],
            stated: vec![],
            fillings: vec![],
            last_read: [None; 2],
            scalars,
            difference: None,
        };
        this.ideal = this.fresh(Kind::Bool);
        this
    }

    /// Makes the terms that a rule matches, and the goals for what else its variables are.
    fn build(&mut self, rule: &'a ast::Rule) -> Option<Scope<'a>> {
        let scope = self.premises(rule)?;
        self.make_facts_true(0).filter(|()| self.has_wanted == self.wanted.is_some())?;
        if self.stated.is_empty() {
            // A loop that no term mentions may still change what one holds.
            let space = self.style.spaces[[0, 0, 0, 1, 1, 2][self.random.usize(..6)]];
            self.state.world.notice(Any::Space(space))?;
        }
        self.propagate()?;
        self.fill_terms().map(|()| scope)
    }

    fn refute(
        &mut self,
        rule: &'a ast::Rule,
        mut scope: Scope<'a>,
        confirmed: &mut usize,
    ) -> Option<String> {
        self.matched = self.nodes.len();
        let (matched, mut claims) = (scope.len(), vec![]);
        self.actions(rule, &mut scope, &mut claims);
        claims.first()?;
        let others =
            Vec::from_iter(self.state.world.envs.iter().map(|&env| Env { input: 1, ..env }));
        self.state.world.envs.extend(others);
        let (saved, nodes) = (self.state.clone(), self.nodes.len());
        let mut tries = 0;
        self.fill_anew();
        for _ in 0..MOST_FILLINGS {
            (self.state, self.contents) = (saved.clone(), Some(self.random.u64(..)));
            self.elements.clear();
            self.steps.clear();
            self.nodes.truncate(nodes);
            (self.last_read, self.is_claiming) = ([None; 2], false);
            if self.propagate().is_none() || !self.state.goals.is_empty() {
                self.fill_tamer().filter(|()| self.fuel > 0)?;
                continue;
            }
            if std::mem::take(&mut self.is_stale) {
                continue;
            }
            self.is_claiming = true;
            // What follows a claim may take it as given.
            for (nth, claim) in claims.iter().enumerate() {
                self.difference = None;
                match self
                    .call(claim.test, claim.fields.clone())
                    .and_then(|holds| self.known(holds))
                {
                    Ok(TRUE) => *confirmed += usize::from(nth + 1 == claims.len()),
                    Ok(_) => return Some(self.describe(claim, &scope[..matched].to_vec())),
                    Err(_) if claim.what.0 == "its " => break,
                    Err(_) => {}
                }
            }
            tries += 1;
            (tries < TRIES && self.fuel > 0).then_some(())?;
            self.nodes.truncate(nodes);
            self.fill_anew();
        }
        None
    }
}
