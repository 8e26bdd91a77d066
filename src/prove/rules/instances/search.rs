//! Spreads a search's effort over a rule, those that rely on it, and variants of the instances that have matched.

use super::classes::UNION;
use super::draws::Style;
use super::labels::Choice;
use super::meanings::Meanings;
use super::patterns::Source;
use super::{Instance, MOST_FOR_ONE, Search};
use crate::Result;
use crate::lang::Index;
use crate::prove::rules::Prover;
use crate::prove::rules::obligations::rows_added;
use crate::prove::rules::theory::Role;
use crate::prove::sexp::Sexp;
use crate::rules::Primitive;
use crate::rules::plain::{made, matched};
use egglog::ast::{self, Action, Expr};
use fastrand::Rng;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

/// How many rules may lie between one that states a fact and one whose claim shows it to be wrong.
const MOST_BETWEEN: usize = 4;
/// A variant may bring in more sizes, until there are this many.
const MOST_SIZES: usize = 6;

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
