//! What a proof assumes and asks, in order, and the outlines that lead z3 through a long one.

use super::formulas::{Parts, Writer, symbol, symbols};
use super::theory::{REAL_PRODUCTS, Theory};
use crate::prove::sexp::Sexp;
use std::collections::BTreeSet;

/// Ends a script. z3 seldom finds a model, and what it finds of a contradiction it finds soon.
pub const ARE_PREMISES_CONSISTENT: &str =
    "(set-option :rlimit 150000)(set-option :smt.arith.nl false)(check-sat)\n";

pub enum Step {
    Assume(String),
    /// What is claimed in words, and as a formula.
    Show(String, String),
    Command(String),
}

#[derive(Default)]
pub struct Script {
    pub steps: Vec<Step>,
    pub writer: Writer,
    /// The lemmas that it takes instances of, by number.
    pub lemmas: BTreeSet<usize>,
    /// What it assumes and does not show, in words.
    pub bounds: Vec<String>,
}

impl Script {
    pub fn assume(&mut self, formula: String) {
        self.steps.push(Step::Assume(formula));
    }

    pub fn show(&mut self, claim: String, formula: String) {
        self.steps.push(Step::Show(claim, formula));
    }

    pub fn claims(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().filter_map(|step| match step {
            Step::Show(claim, _) => Some(claim.as_str()),
            _ => None,
        })
    }

    /// One question for each claim, which must be unsat.
    pub fn questions(&self) -> String {
        let line = |step: &Step| match step {
            Step::Assume(formula) => format!("(assert {formula})\n"),
            Step::Show(_, formula) => format!("(push)(assert (not {formula}))(check-sat)(pop)\n"),
            Step::Command(command) => format!("{command}\n"),
        };
        self.steps.iter().map(line).collect()
    }

    fn command(&mut self, command: impl Into<String>) {
        self.steps.push(Step::Command(command.into()));
    }

    fn declare(&mut self, name: &str, sort: &str) {
        self.command(format!("(declare-const {name} {sort})"));
    }

    fn show_step(&mut self, formula: String) {
        self.show(format!("step {} of its outline holds", self.claims().count() + 1), formula);
    }

    /// Shows the formula for arbitrary values of its variables, and leaves those and its premises in scope.
    pub fn prove(&mut self, theory: &Theory, formula: &Sexp, outline: &[Sexp]) -> Option<()> {
        let Parts { binders, given, claim, .. } = Parts::of(formula);
        let (variables, guard) = self.writer.binders(binders)?;
        variables.iter().for_each(|(name, sort)| self.declare(name, sort));
        self.assume(guard);
        if let Some(given) = given {
            let given = self.writer.write(given)?;
            self.assume(given);
        }
        self.follow(theory, outline)?;
        let claim = self.writer.write(claim)?;
        self.show_step(claim);
        Some(())
    }

    /// `None` if the outline is malformed, or names what the theory or the rule lacks.
    pub fn follow(&mut self, theory: &Theory, outline: &[Sexp]) -> Option<()> {
        for step in outline {
            let (verb, rest) = step.items().split_first()?;
            let known = match (verb.word(), rest) {
                ("show", [formula, inner @ ..]) => {
                    self.command("(push)");
                    self.prove(theory, formula, inner)?;
                    self.command("(pop)");
                    self.writer.write(formula)?
                }
                ("induct", [k, end, invariant, inner @ ..]) => {
                    let (end, invariant) = (self.writer.write(end)?, self.writer.write(invariant)?);
                    self.command("(push)");
                    self.declare(k.word(), "Int");
                    self.declare(&format!("{k}-1"), "Int");
                    self.assume(format!(
                        "(and (<= 0 {k} {end}) (= {k} (+ {k}-1 1)) (=> (> {k} 0) (let (({k} {k}-1)) {invariant})))"
                    ));
                    self.follow(theory, inner)?;
                    self.show_step(invariant.clone());
                    self.command("(pop)");
                    format!("(=> (<= 0 {end}) (let (({k} {end})) {invariant}))")
                }
                ("use", [name, arguments @ ..]) => self.instance(theory, name, arguments)?,
                ("define", [name, sort, value]) => {
                    let value = self.fresh_definition(name, value)?;
                    self.declare(name.word(), sort.word());
                    format!("(= {name} {value})")
                }
                ("row", [name, q, value]) => {
                    let value = self.fresh_definition(name, value)?;
                    self.declare(name.word(), "Row");
                    format!(
                        "(forall (({q} Point)) (! (= (term {name} {q}) {value}) :pattern ((term {name} {q}))))"
                    )
                }
                ("obtain", [formula]) => {
                    let [head, binders, body, ..] = formula.items() else { return None };
                    (head.word() == "some").then_some(())?;
                    let exists = self.writer.write(formula)?;
                    self.show_step(exists);
                    let (variables, guard) = self.writer.binders(binders.items())?;
                    variables.iter().for_each(|(name, sort)| self.declare(name, sort));
                    format!("(and {guard} {})", self.writer.write(body)?)
                }
                ("make", [name, fields @ ..]) => {
                    let fields = self.writer.all(fields)?.join(" ");
                    let row =
                        format!("{name} ({} {fields}) {fields})", symbol("term", name.word()));
                    self.show_step(format!("(needs-{row}"));
                    format!("(is-{row}")
                }
                ("multiply", []) => REAL_PRODUCTS.into(),
                ("bound", [words, formula]) => {
                    self.bounds.push(words.word().trim_matches('"').into());
                    self.writer.write(formula)?
                }
                _ => return None,
            };
            self.assume(known);
        }
        Some(())
    }

    /// A definition that mentioned its own name could assume anything.
    fn fresh_definition(&mut self, name: &Sexp, value: &Sexp) -> Option<String> {
        self.writer.write(value).filter(|value| symbols(value).all(|it| it != name.word()))
    }

    /// Shows the premises of an axiom or a lemma for these arguments, and gives its claim.
    fn instance(&mut self, theory: &Theory, name: &Sexp, arguments: &[Sexp]) -> Option<String> {
        let (formula, lemma) = theory.theorems.get(name.word())?;
        let Parts { binders, given, claim, .. } = Parts::of(formula);
        let (variables, guard) = self.writer.binders(binders)?;
        (variables.len() == arguments.len()).then_some(())?;
        let bindings = variables.iter().zip(self.writer.all(arguments)?);
        let bindings: String = bindings.map(|((name, _), it)| format!("({name} {it})")).collect();
        let given = given.map_or(Some("true".into()), |given| self.writer.write(given))?;
        self.show_step(format!("(let ({bindings}) (and {guard} {given}))"));
        self.lemmas.extend(*lemma);
        Some(format!("(let ({bindings}) {})", self.writer.write(claim)?))
    }
}
