//! Proves rules against the meanings of their terms and facts, for every rank and size.

pub mod elementwise;
mod laws;
mod obligations;
#[cfg(test)]
mod tests;
mod theory;

use super::Assumption;
use super::solver::{Answer, Solver};
use crate::rules::plain::matched;
use crate::rules::{Statement, statements};
use crate::{Error, Options, Result};
use egglog::EGraph;
use egglog::ast::{self, Expr};
use obligations::{Obligations, rows_added};
use rayon::prelude::*;
use std::collections::BTreeSet;
use theory::{REAL_PRODUCTS, Role, Theory};

/// How many times over a relation with no meaning gives way to the rules that state it. Each is tried in turn.
const DEPTHS: [usize; 3] = [0, 1, 4];
/// A proof that takes one of these as given may rest on the reals.
const OF_THE_REALS: &str = "ideal";

pub struct Prover {
    pub graph: EGraph,
    pub statements: Vec<Statement>,
    theory: Theory,
}

/// What became of one rule's own claims.
pub struct Attempt {
    /// The error is the reason why it is not proved.
    pub outcome: std::result::Result<BTreeSet<Assumption>, String>,
    /// The rules whose patterns the proof takes in.
    pub rests_on: BTreeSet<usize>,
}

impl Prover {
    pub fn new(options: &Options) -> Result<Self> {
        let (mut graph, statements) = statements(options)?;
        Ok(Self { theory: Theory::load(&mut graph)?, graph, statements })
    }

    /// Every proof of a rule may use them.
    pub fn prove_lemmas(&self, solver: &Solver) -> Result<()> {
        Vec::from_iter(self.theory.lemmas()).par_iter().try_for_each(|lemma| {
            match &solver.run(&lemma.script)?[..] {
                [Answer::Unsat, Answer::Unsat, Answer::Unsat, premises]
                    if *premises != Answer::Unsat =>
                {
                    Ok(())
                }
                answers => Err(Error::undecided(format!(
                    "z3 does not prove the lemma {}: {answers:?}",
                    lemma.name
                ))),
            }
        })
    }

    /// Each row that a rule adds to the relation: the rule's number, its direction and the row's fields.
    fn sources_of<'a>(
        &'a self,
        relation: &'a str,
    ) -> impl Iterator<Item = (usize, &'a ast::Rule, &'a [Expr])> {
        let directions = self
            .statements
            .iter()
            .enumerate()
            .flat_map(|(number, it)| it.directions.iter().map(move |rule| (number, rule)));
        directions.flat_map(move |(number, rule)| {
            rows_added(rule)
                .filter(move |(name, _)| *name == relation)
                .map(move |(_, fields)| (number, rule, fields))
        })
    }

    /// A fact with no meaning is harmless only if rules alone read it, for their proofs assume nothing more of it than is shown.
    fn may_go_without_meaning(&self, table: &str) -> std::result::Result<(), String> {
        let is_in_schema = self.theory.signatures.get(table).is_none_or(|it| it.is_in_schema);
        let has =
            |calls: Vec<crate::rules::plain::Call>| calls.iter().any(|call| call.name == table);
        let built_in = || {
            self.statements.iter().filter(|it| it.rule.is_built_in).flat_map(|it| &it.directions)
        };
        let is_built_in = built_in().any(|rule| has(crate::rules::plain::made(&rule.head.0)));
        match is_in_schema || is_built_in && !built_in().any(|rule| has(matched(&rule.body))) {
            true => Err(format!("no meaning is stated for `{table}`")),
            false => Ok(()),
        }
    }

    /// The rules on whose patterns a proof of this one may rest.
    pub fn may_rest_on(&self, number: usize) -> BTreeSet<usize> {
        let (mut found, mut waiting) = (BTreeSet::new(), vec![number]);
        while let Some(next) = waiting.pop() {
            for call in self.statements[next].directions.iter().flat_map(|rule| matched(&rule.body))
            {
                let is_unfolded = self
                    .theory
                    .signatures
                    .get(&call.name)
                    .is_some_and(|it| it.role == Role::Relation && !it.is_in_schema);
                if is_unfolded && !self.theory.stated.contains_key(&call.name) {
                    waiting.extend(
                        self.sources_of(&call.name)
                            .map(|(source, ..)| source)
                            .filter(|&source| found.insert(source)),
                    );
                }
            }
        }
        found
    }

    pub fn attempt(&self, solver: &Solver, number: usize) -> Result<Attempt> {
        let (mut assumptions, mut rests_on, mut contracts) =
            (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        let failed = |reason: String| {
            Ok(Attempt { outcome: Err(reason), rests_on: self.may_rest_on(number) })
        };
        let (directions, mut claims) = (&self.statements[number].directions, 0);
        if directions.is_empty() {
            return failed("it calls a function that the prover cannot see".into());
        }
        for rule in directions {
            let proved = match self.prove(solver, rule, &mut assumptions)? {
                Ok(proved) => proved,
                Err(reason) => return failed(reason),
            };
            claims += proved.claims().count();
            assumptions.extend(self.is_over_the_reals(&proved).then_some(Assumption::Reals));
            rests_on.extend(proved.unfolded);
            contracts.extend(
                proved
                    .assumed
                    .into_iter()
                    .filter(|name| self.theory.signatures[name].role == Role::Primitive),
            );
        }
        assumptions.extend(
            (!contracts.is_empty()).then(|| Assumption::Contracts(Vec::from_iter(contracts))),
        );
        Ok(Attempt {
            outcome: Ok(if claims == 0 { [Assumption::OnlyProposes].into() } else { assumptions }),
            rests_on,
        })
    }

    fn is_over_the_reals(&self, obligations: &Obligations) -> bool {
        obligations.assumed.iter().any(|name| self.theory.mentions(name, OF_THE_REALS))
    }

    /// The inner error is the reason why it is not proved.
    fn prove(
        &self,
        solver: &Solver,
        rule: &ast::Rule,
        assumptions: &mut BTreeSet<Assumption>,
    ) -> Result<std::result::Result<Obligations, String>> {
        let (mut asked, mut reason) = (String::new(), String::new());
        for depth in DEPTHS {
            let obligations = match Obligations::of(self, rule, depth) {
                Ok(obligations) => obligations,
                Err(reason) => return Ok(Err(reason)),
            };
            if asked == obligations.questions() {
                break;
            }
            asked = obligations.questions();
            let mut known = String::new();
            for law in &obligations.laws {
                if law.holds(solver)? {
                    assumptions.insert(Assumption::UsualScalars);
                    known += &law.assertion();
                }
            }
            // Beside a fold, z3 would lose itself in products.
            let may_multiply = self.is_over_the_reals(&obligations) && !obligations.has_fold;
            for products in ["", REAL_PRODUCTS].into_iter().take(1 + usize::from(may_multiply)) {
                let script =
                    self.theory.script(&obligations.texts, &[&known, products, &asked].concat());
                let answers = solver.run(&script)?;
                if answers.last() == Some(&Answer::Unsat) {
                    return Ok(Err("what it matches cannot hold, or only of empty tensors".into()));
                }
                let open = obligations
                    .claims()
                    .zip(&answers)
                    .find(|(_, answer)| **answer != Answer::Unsat);
                match open.map(|(claim, _)| format!("z3 finds no proof that {claim}")) {
                    Some(open) => reason = open,
                    None => return Ok(Ok(obligations)),
                }
            }
        }
        Ok(Err(reason))
    }
}
