//! Proves rules against the meanings of their terms and facts, for every rank and size.

pub mod elementwise;
mod formulas;
pub mod instances;
mod laws;
mod obligations;
mod scripts;
#[cfg(test)]
mod tests;
mod theory;

use super::Assumption;
use super::sexp::Sexp;
use super::solver::{Answer, Solver};
use crate::rules::plain::matched;
use crate::rules::{Statement, statements};
use crate::{Options, Result};
use egglog::EGraph;
use egglog::ast::{self, Expr};
use laws::Law;
use obligations::{Obligations, rows_added};
use scripts::{ARE_PREMISES_CONSISTENT, Script};
use std::collections::BTreeSet;
use std::sync::OnceLock;
use theory::{Lemma, REAL_PRODUCTS, Role, Theory};

/// How many times over a relation with no meaning gives way to the rules that state it. Each is tried in turn.
const DEPTHS: [usize; 3] = [0, 1, 4];
/// A proof that takes one of these as given may rest on the reals.
const OF_THE_REALS: &str = "ideal";

pub struct Prover {
    pub graph: EGraph,
    pub statements: Vec<Statement>,
    theory: Theory,
    /// Whether z3 proves each lemma, once a proof has needed it.
    lemmas: Vec<OnceLock<bool>>,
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
        let theory = Theory::load(&mut graph)?;
        Ok(Self { lemmas: vec![OnceLock::new(); theory.lemmas.len()], theory, graph, statements })
    }

    fn lemma_holds(&self, solver: &Solver, number: usize) -> Result<bool> {
        if let Some(&holds) = self.lemmas[number].get() {
            return Ok(holds);
        }
        let holds = match &self.theory.lemmas[number].1 {
            Lemma::Bitwise(formula) => laws::holds_bit_by_bit(&self.theory, formula, solver)?,
            Lemma::Outlined(end, script) => {
                let questions = script.questions() + ARE_PREMISES_CONSISTENT;
                self.ask(solver, script, &questions, Some(*end))?.is_ok()
            }
        };
        Ok(*self.lemmas[number].get_or_init(|| holds))
    }

    /// The questions are the script's, and then whether its premises can hold. The inner error is why that is no proof.
    fn ask(
        &self,
        solver: &Solver,
        script: &Script,
        questions: &str,
        end: Option<usize>,
    ) -> Result<std::result::Result<(), String>> {
        let (text, lemmas) = self.theory.script(&script.writer.texts, questions, end);
        let answers = solver.run(&text)?;
        if answers.last() == Some(&Answer::Unsat) {
            return Ok(Err("what it matches cannot hold, or only of empty tensors".into()));
        }
        if let Some((claim, _)) = script.claims().zip(answers).find(|it| it.1 != Answer::Unsat) {
            return Ok(Err(format!("z3 finds no proof that {claim}")));
        }
        for &lemma in lemmas.union(&script.lemmas) {
            if !self.lemma_holds(solver, lemma)? {
                let name = &self.theory.lemmas[lemma].0;
                return Ok(Err(format!("z3 finds no proof of the lemma {name}")));
            }
        }
        Ok(Ok(()))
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
        // A variant of a rule, named by that rule's name and then a space, may follow its outline.
        let crate::Rule { name, is_built_in, .. } = &self.statements[number].rule;
        let name = if *is_built_in { name } else { name.split_once(' ').unwrap_or_default().0 };
        let outline = self.theory.outlines.get(name).map_or(&[][..], Vec::as_slice);
        for rule in directions {
            let proved = match self.prove(solver, rule, outline, &mut assumptions)? {
                Ok(proved) => proved,
                Err(reason) => return failed(reason),
            };
            claims += proved.script.claims().count();
            assumptions.extend(proved.script.bounds.iter().cloned().map(Assumption::Bound));
            let is_bitwise = |&it: &usize| matches!(self.theory.lemmas[it].1, Lemma::Bitwise(_));
            if proved.script.lemmas.iter().any(is_bitwise) {
                assumptions.insert(Assumption::UsualScalars);
            }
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
        outline: &[Sexp],
        assumptions: &mut BTreeSet<Assumption>,
    ) -> Result<std::result::Result<Obligations, String>> {
        let (mut asked, mut reason) = (String::new(), String::new());
        for depth in DEPTHS {
            let obligations = match Obligations::of(self, rule, depth, outline) {
                Ok(obligations) => obligations,
                Err(reason) => return Ok(Err(reason)),
            };
            if asked == obligations.questions() {
                break;
            }
            asked = obligations.questions();
            let mut known = String::new();
            for law in &obligations.laws {
                if law.holds(&self.theory, solver)? {
                    assumptions.insert(Assumption::UsualScalars);
                    known += &law.assertion();
                }
            }
            // Beside a fold, z3 would lose itself in products.
            let may_multiply =
                self.is_over_the_reals(&obligations) && !obligations.has_fold && outline.is_empty();
            for products in ["true", REAL_PRODUCTS].into_iter().take(1 + usize::from(may_multiply))
            {
                let questions = format!("{known}(assert {products})\n{asked}");
                match self.ask(solver, &obligations.script, &questions, None)? {
                    Ok(()) => return Ok(Ok(obligations)),
                    Err(open) => reason = open,
                }
            }
            // The rule may have the operands of an op the other way round from a meaning.
            let mut commutations = String::new();
            for law in obligations
                .script
                .writer
                .texts
                .iter()
                .filter(|_| depth == 0)
                .filter_map(|it| Law::of_op(it))
            {
                if law.holds(&self.theory, solver)? {
                    commutations += &format!("(assert {})\n", law.commutation());
                }
            }
            let questions = format!("{known}{commutations}{asked}");
            if !commutations.is_empty()
                && self.ask(solver, &obligations.script, &questions, None)?.is_ok()
            {
                assumptions.insert(Assumption::UsualScalars);
                return Ok(Ok(obligations));
            }
        }
        Ok(Err(reason))
    }
}
