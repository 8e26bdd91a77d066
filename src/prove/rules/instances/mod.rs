//! Looks for small terms on which a rule's premises hold and one of its claims does not.
//!
//! Shapes, accesses and ops are real ones, functions from Rust are called, and elements come from the
//! interpreter's ops. Terms and facts are evaluated by what `rulesets/meanings` says of them.

mod cells;
mod classes;
mod dependence;
mod draws;
mod goals;
mod labels;
mod meanings;
mod memory;
mod model;
mod natives;
mod patterns;
#[cfg(test)]
mod tests;
mod values;

use super::Prover;
use super::obligations::rows_added;
use super::theory::Role;
use crate::Result;
use crate::lang::{Index, Touch};
use crate::prove::sexp::Sexp;
use crate::rules::Primitive;
use crate::rules::plain::{made, matched};
use classes::UNION;
use draws::Style;
use egglog::ast::{self, Action, Expr};
use fastrand::Rng;
use goals::{Kind, State, TRUE};
use indexmap::IndexSet;
use labels::Choice;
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
/// How many rules may lie between one that states a fact and one whose claim shows it to be wrong.
const MOST_BETWEEN: usize = 4;
/// A variant may bring in more sizes, until there are this many.
const MOST_SIZES: usize = 6;
/// Operands below this depth print as `_`.
const DEEPEST_PRINTED: usize = 4;

pub struct Search<'a> {
    prover: &'a Prover,
    meanings: Meanings,
    /// By table.
    sources: FxHashMap<String, Vec<Source<'a>>>,
}

/// What a search found.
#[derive(Default)]
pub struct Found {
    /// The claim that fails, and on what.
    pub counterexample: Option<String>,
    /// The instances on which some claim held.
    pub confirmed: usize,
}

/// Rules that share a part of the effort.
struct Group {
    rules: Vec<usize>,
    spent: i64,
    matches: Vec<Match>,
}

/// An instance on which a rule's claims held.
struct Match {
    number: usize,
    /// It gives the terms, and the rules by which the facts are derived.
    seed: u64,
    sizes: Vec<Index>,
    choices: Vec<Choice>,
}

struct Claim<'a> {
    /// What is wrong if it fails: a name, and the words around it.
    what: (&'static str, &'a str, &'static str),
    test: Function,
    fields: Vec<Any>,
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

impl<'a> Search<'a> {
    pub fn new(prover: &'a Prover) -> Result<Self> {
        let more = Sexp::parse(concat!(include_str!("more.smt2"), include_str!("memory.smt2")))?;
        let meanings = Meanings::new(
            prover.theory.commands.iter().chain(&more),
            Primitive::all(&prover.graph),
        );
        let mut sources: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (number, statement) in prover.statements.iter().enumerate() {
            for rule in &statement.directions {
                let rows = rows_added(rule).map(|(name, fields)| (name, Vec::from_iter(fields)));
                let settings = rule.head.0.iter().filter_map(|action| match action {
                    Action::Set(_, name, keys, value) => {
                        Some((name.as_str(), keys.iter().chain([value]).collect()))
                    }
                    _ => None,
                });
                let is_derived = |name: &str| {
                    prover.theory.signatures.get(name).is_some_and(|it| {
                        !it.is_in_schema && matches!(it.role, Role::Relation | Role::Function)
                    })
                };
                let derived =
                    matched(&rule.body).iter().filter(|call| is_derived(&call.name)).count();
                let unions = rule.head.0.iter().filter_map(|action| match action {
                    Action::Union(_, left, right @ Expr::Call(_, name, _))
                        if statement.rule.is_built_in && derived == 0 =>
                    {
                        Some((format!("{UNION}{name}"), vec![left, right]))
                    }
                    _ => None,
                });
                for (name, fields) in
                    rows.chain(settings).map(|it| (it.0.into(), it.1)).chain(unions)
                {
                    sources.entry(name).or_default().push(Source { number, rule, fields, derived });
                }
            }
        }
        Ok(Self { prover, meanings, sources })
    }

    /// The built-in rules that act on what this one states, at once or through others. Those that are nearer come first.
    fn readers(&self, number: usize) -> Vec<usize> {
        let (statements, mut found) = (&self.prover.statements, IndexSet::from([number]));
        let signatures = &self.prover.theory.signatures;
        for _ in 0..MOST_BETWEEN {
            let is_stated = |(name, all): &(&String, &Vec<Source>)| {
                signatures.get(*name).is_some_and(|it| !it.is_in_schema)
                    && all.iter().any(|it| found.contains(&it.number))
            };
            let tables = Vec::from_iter(
                self.sources.iter().filter(is_stated).map(|(name, _)| name.as_str()),
            );
            if tables.is_empty() {
                break;
            }
            let reads =
                |rule: &ast::Rule| matched(&rule.body).iter().any(|it| tables.contains(&&*it.name));
            found.extend((0..statements.len()).filter(|&it| {
                statements[it].rule.is_built_in && statements[it].directions.iter().any(reads)
            }));
        }
        found.into_iter().skip(1).collect()
    }

    /// Whether anything that a rule makes or states has a meaning.
    fn has_claims(&self, number: usize) -> bool {
        let is_claim = |action: &Action| match action {
            Action::Set(_, name, ..) => self.meanings.defined("means", name).is_some(),
            _ => matches!(action, Action::Union(..)),
        };
        self.prover.statements[number].directions.iter().any(|rule| {
            rule.head.0.iter().any(is_claim)
                || made(&rule.head.0)
                    .iter()
                    .any(|it| self.meanings.defined("means", &it.name).is_some())
        })
    }

    /// Half of the effort goes to a rule's own claims, and half to those of the rules that rely on it.
    /// A third of the instances are variants of others whose premises have held, since those are rare.
    pub fn refute(&self, number: usize, effort: i64, seed: u64) -> Found {
        let mut groups = [vec![number], self.readers(number)].map(|mut rules| {
            rules.retain(|&it| self.has_claims(it));
            // What a rule unites says most.
            let unites = |&number: &usize| {
                let mut actions =
                    self.prover.statements[number].directions.iter().flat_map(|it| &it.head.0);
                actions.any(|it| matches!(it, Action::Union(..)))
            };
            rules.sort_by_key(|it| !unites(it));
            Group { rules, spent: 0, matches: vec![] }
        });
        let (mut random, mut found, mut scalars) =
            (Rng::with_seed(seed), Found::default(), Default::default());
        while found.counterexample.is_none()
            && groups.iter().map(|it| it.spent).sum::<i64>() < effort
        {
            let open = groups.iter_mut().filter(|it| !it.rules.is_empty());
            let Some(group) = open.min_by_key(|it| it.spent) else { break };
            let like = random
                .choice(&group.matches)
                .filter(|it| !it.choices.is_empty() && random.u8(..3) == 0);
            let nearer = random.usize(..group.rules.len()).min(random.usize(..group.rules.len()));
            let (tried, seed) =
                like.map_or((group.rules[nearer], random.u64(..)), |it| (it.number, it.seed));
            let statement = &self.prover.statements[tried];
            let mut sizes = like.map_or(vec![], |it| it.sizes.clone());
            if sizes.is_empty() || sizes.len() < MOST_SIZES && random.u8(..3) == 0 {
                sizes.extend(Style::sizes(&mut random));
            }
            let mut instance =
                Instance::new(self, Rng::with_seed(seed), sizes.clone(), &mut scalars);
            instance.wanted = (tried != number).then_some(number);
            let confirmed = found.confirmed;
            let rule = instance.random.choice(&statement.directions);
            let mut choices = vec![];
            let cause = rule.and_then(|rule| {
                let scope = instance.build(rule)?;
                instance.random = random.fork();
                choices = instance.label(like.map_or(&[], |it| &it.choices))?;
                instance.refute(rule, scope, &mut found.confirmed)
            });
            found.counterexample = cause.map(|cause| match tried == number {
                true => cause,
                false => format!("in `{}`, which relies on it, {cause}", statement.rule.name),
            });
            group.spent += MOST_FOR_ONE - instance.fuel + 100;
            if found.confirmed > confirmed {
                // Variants must not crowd out the instances that were built otherwise.
                group.matches.retain(|it| it.seed != seed);
                group.matches.push(Match { number: tried, seed, sizes, choices });
            }
        }
        found
    }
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

    fn describe(&self, claim: &Claim, scope: &Scope) -> String {
        let (before, name, after) = claim.what;
        let mut text = format!("{before}`{name}`{after}");
        if let Some(sides @ [Any::Cell(..) | Any::Real(_) | Any::Shape(_) | Any::Text(_), _]) =
            self.difference
        {
            text +=
                &format!(": {} is not {}", self.printed(sides[0], 0), self.printed(sides[1], 0));
        }
        text += if self.is_ideal() {
            ", under --fast-math, where"
        } else {
            ", without --fast-math, where"
        };
        for (name, value) in scope {
            let name = if name.contains("--") { "its left side" } else { name };
            text += &format!("\n  {name} = {}", self.printed(*value, 0));
        }
        for (number, &tensor) in self.state.tensors.iter().enumerate() {
            text += &format!("\n  (term-of {number}) = {}", self.printed(tensor, 0));
        }
        text
    }

    fn printed(&self, value: Any, depth: usize) -> String {
        match self.resolved(value) {
            Any::Bool(it) => it.to_string(),
            Any::Int(it) => it.to_string(),
            Any::Real(it) => format!("{it:?}"),
            Any::Text(it) => format!("{:?}", &*it),
            Any::Cell(_, None) => "undefined".into(),
            Any::Cell(ty, Some(bits)) => {
                ty.float_kind().map_or(bits.to_string(), |it| format!("{:?}", it.value_of(bits)))
            }
            Any::Index(it) => it.to_string(),
            Any::Shape(it) => it.to_string(),
            Any::Access(it) => it.to_string(),
            Any::Space(it) => it.to_string(),
            Any::Tile(it) => format!("{:?}", *it),
            Any::Effects(it) => {
                let shown = |touch: Touch| {
                    let verb = if touch.writes { "writes" } else { "reads" };
                    format!("({verb} {})", touch.at.map_or("_".into(), |at| at.to_string()))
                };
                Vec::from_iter(it.touches().map(shown)).join(" ")
            }
            Any::Term(term) if depth < DEEPEST_PRINTED => {
                let Node { name, fields } = &self.nodes[term];
                let fields: String =
                    fields.iter().map(|&it| format!(" {}", self.printed(it, depth + 1))).collect();
                format!(
                    "({}{fields})",
                    name.map_or(format!("tensor{term}"), |name| name.to_string())
                )
            }
            _ => "_".into(),
        }
    }
}
