//! Turns a rule into questions: given what it matches, is each of its actions right?

use super::Prover;
use super::formulas::{symbol, written_form};
use super::laws::Law;
use super::scripts::{ARE_PREMISES_CONSISTENT, Script, Step};
use super::theory::{Role, Signature, Stated};
use crate::lang::Table;
use crate::prove::sexp::Sexp;
use crate::rules::plain::{in_dependency_order, matched};
use egglog::ast::{self, Action, Expr, Fact, Literal};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::fmt::Write;

/// The error is why a rule cannot be encoded.
type Result<T> = std::result::Result<T, String>;

#[derive(Clone)]
struct Term {
    text: String,
    /// Empty for a fact.
    sort: String,
}

type Scope = FxHashMap<String, Term>;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// A pattern, in which a relation with no meaning gives way to the rules that state it, this many times over.
    Matched(usize),
    Made,
}

/// One direction of a rule.
#[derive(Default)]
pub struct Obligations {
    declarations: String,
    pub script: Script,
    /// A tensor that it makes equal to another.
    joined: Option<String>,
    /// The names whose meanings or contracts it takes as given.
    pub assumed: BTreeSet<String>,
    /// The rules whose patterns it took in.
    pub unfolded: BTreeSet<usize>,
    pub laws: BTreeSet<Law>,
    pub has_fold: bool,
}

struct Encoder<'a> {
    prover: &'a Prover,
    found: Obligations,
    /// The relations that are being unfolded.
    open: Vec<String>,
    variables: usize,
    /// What the actions claim of the terms that they have made, in words and as formulas.
    claims: Vec<(String, String)>,
}

fn fact() -> Term {
    Term { text: "true".into(), sort: String::new() }
}

fn applied(function: &str, arguments: &[&Term]) -> String {
    let arguments: String = arguments.iter().map(|term| format!(" {}", term.text)).collect();
    if arguments.is_empty() { function.into() } else { format!("({function}{arguments})") }
}

fn signed(is_negative: bool, size: String) -> String {
    if is_negative { format!("(- {size})") } else { size }
}

fn real(number: f64) -> String {
    let size = match number.abs().to_string() {
        _ if number.is_nan() => "no-number".into(),
        _ if number.is_infinite() => "infinity".into(),
        size if size.contains('.') => size,
        size => size + ".0",
    };
    signed(number < 0.0, size)
}

/// The numbers in a table's text, and their multiples, which z3 is slow to work out.
fn numbers_in(text: &str) -> Option<String> {
    let (fractions, name) = (Table::fractions(text)?, symbol("text", text));
    fractions.iter().all(|[above, below]| (above / below).is_finite()).then_some(())?;
    let fact = |(nth, &[above, below]): (usize, &[f64; 2])| {
        let x = format!("(/ {} {})", real(above), real(below));
        let product = format!("(! (= (times {x} y) (* {x} y)) :pattern ((times {x} y)))");
        format!(" (= (number-in {name} {nth}) {x}) (forall ((y Real)) {product})")
    };
    let facts: String = fractions.iter().enumerate().map(fact).collect();
    Some(format!("(and (= (numbers-in {name}) {}){facts})", fractions.len()))
}

/// As far as a message needs it.
fn abridged(expr: &Expr) -> String {
    match expr {
        Expr::Call(_, name, _) => format!("`{name}`"),
        _ => format!("`{expr}`"),
    }
}

/// The rows that a rule adds to a relation.
pub fn rows_added(rule: &ast::Rule) -> impl Iterator<Item = (&str, &[Expr])> {
    rule.head.0.iter().filter_map(|action| match action {
        Action::Expr(_, Expr::Call(_, verb, offer)) if verb == "Force" => match offer.first()? {
            Expr::Call(_, name, fields) => Some((name.as_str(), fields.as_slice())),
            _ => None,
        },
        Action::Expr(_, Expr::Call(_, name, fields)) => Some((name.as_str(), fields.as_slice())),
        _ => None,
    })
}

impl Obligations {
    /// An outline stands between the terms that the rule makes and its claims, but for the steps before a `(made)`.
    pub fn of(prover: &Prover, rule: &ast::Rule, depth: usize, outline: &[Sexp]) -> Result<Self> {
        let (found, open, claims) = Default::default();
        let mut encoder = Encoder { prover, found, open, variables: 0, claims };
        let is_mark = |step: &Sexp| matches!(step.items(), [word] if word.word() == "made");
        let (early, late) = match outline.iter().position(is_mark) {
            Some(mark) => (&outline[..mark], &outline[mark + 1..]),
            None => (&[][..], outline),
        };
        let mut scope = encoder.premises(rule, depth)?;
        encoder.follow(early, &scope)?;
        rule.head.0.iter().try_for_each(|action| encoder.action(action, &mut scope))?;
        encoder.follow(late, &scope)?;
        let Encoder { mut found, claims, .. } = encoder;
        claims.into_iter().for_each(|(claim, formula)| found.script.show(claim, formula));
        Ok(found)
    }

    /// One question for each claim, which must be unsat. The last asks whether all that was assumed can hold.
    pub fn questions(&self) -> String {
        let mut script = self.declarations.clone() + &self.script.questions();
        // Without an element to reason about, z3 would use no meaning.
        if let Some(value) = &self.joined {
            script += "(declare-const |an env| Env)(declare-const |a point| Point)(declare-const |a cell| Cell)";
            _ = writeln!(
                script,
                "(assert (and (in (sizes {value} |an env|) |a point|) (= |a cell| (elem {value} |an env| |a point|))))"
            );
        }
        script + ARE_PREMISES_CONSISTENT
    }
}

impl Encoder<'_> {
    fn variable(&mut self, name: &str, sort: &str) -> Term {
        self.variables += 1;
        let text = symbol(&self.variables.to_string(), name);
        _ = writeln!(self.found.declarations, "(declare-const {text} {sort})");
        Term { text, sort: sort.into() }
    }

    fn assume(&mut self, formula: String) {
        self.found.script.assume(formula);
    }

    fn show(&mut self, claim: String, formula: String) {
        self.claims.push((claim, formula));
    }

    fn follow(&mut self, outline: &[Sexp], scope: &Scope) -> Result<()> {
        let (script, names) = (&mut self.found.script, scope.iter());
        script.writer.variables = names.map(|(name, it)| (name.clone(), it.text.clone())).collect();
        script.follow(&self.prover.theory, outline).ok_or("its outline does not fit it".into())
    }

    fn premises(&mut self, rule: &ast::Rule, depth: usize) -> Result<Scope> {
        let (mut scope, mode) = (Scope::default(), Mode::Matched(depth));
        for call in matched(&rule.body) {
            let sorts =
                self.prover.theory.signatures.get(&call.name).map_or(&[][..], |it| &it.inputs);
            for (argument, sort) in call.arguments.iter().zip(sorts) {
                self.expr(argument, Some(sort), &mut scope, None)?;
            }
        }
        for premise in in_dependency_order(rule.body.clone(), &self.prover.graph) {
            match &premise {
                Fact::Fact(expr) => _ = self.expr(expr, None, &mut scope, Some(mode))?,
                Fact::Eq(_, left, right) => {
                    let is_new = matches!(left, Expr::Var(_, name) if !scope.contains_key(name));
                    let (first, second) = if is_new { (right, left) } else { (left, right) };
                    let first = self.expr(first, None, &mut scope, Some(mode))?;
                    // A pattern's variable may stand for a fact, for `Force` or `Forbid` to take.
                    if let (true, Expr::Var(_, name)) = (first.sort.is_empty(), second) {
                        scope.insert(name.clone(), first);
                        continue;
                    }
                    let second = self.expr(second, Some(&first.sort), &mut scope, Some(mode))?;
                    self.assume(applied("=", &[&first, &second]));
                }
            }
        }
        Ok(scope)
    }

    fn literal(&mut self, literal: &Literal) -> Term {
        let (text, sort) = match literal {
            Literal::Int(number) => (signed(*number < 0, number.unsigned_abs().to_string()), "Int"),
            Literal::Float(number) => (real(number.0), "Real"),
            Literal::String(text) => {
                self.found.script.writer.texts.insert(text.clone());
                (symbol("text", text), "Text")
            }
            Literal::Bool(truth) => (truth.to_string(), "Bool"),
            Literal::Unit => return fact(),
        };
        Term { text, sort: sort.into() }
    }

    /// With no mode, it only declares a variable.
    fn expr(
        &mut self,
        expr: &Expr,
        sort: Option<&str>,
        scope: &mut Scope,
        mode: Option<Mode>,
    ) -> Result<Term> {
        match (expr, mode) {
            (Expr::Var(_, name), _) => {
                if !scope.contains_key(name) {
                    let sort = sort.ok_or_else(|| format!("the sort of `{name}` is not known"))?;
                    scope.insert(name.clone(), self.variable(name, sort));
                }
                Ok(scope[name].clone())
            }
            (Expr::Lit(_, literal), Some(_)) => Ok(self.literal(literal)),
            (Expr::Call(_, name, arguments), Some(mode)) => {
                let signature = self.prover.theory.signatures.get(name);
                let is_written = name.ends_with("-of") && signature.is_none();
                let mut terms = vec![];
                for (nth, argument) in arguments.iter().enumerate() {
                    let sort = signature.and_then(|it| it.inputs.get(nth)).map(String::as_str);
                    terms.push(self.expr(
                        argument,
                        sort.or(is_written.then_some("Int")),
                        scope,
                        Some(mode),
                    )?);
                }
                if let ("Table", [.., Expr::Lit(_, Literal::String(text))]) =
                    (name.as_str(), &arguments[..])
                {
                    self.found.script.steps.extend(numbers_in(text).map(Step::Assume));
                }
                match signature {
                    Some(signature) => self.call(name, signature, &terms, mode),
                    None => self.built_in(name, &terms),
                }
            }
            (_, None) => Ok(fact()),
        }
    }

    /// egglog's own functions, and the written forms. Where a number overflows, the rule does not match.
    fn built_in(&mut self, name: &str, terms: &[Term]) -> Result<Term> {
        let sort = terms.first().map_or("", |term| term.sort.as_str());
        let texts: Vec<&str> = terms.iter().map(|term| term.text.as_str()).collect();
        let quotient =
            |a: &str, b: &str| format!("(ite (>= {a} 0) (div {a} {b}) (- (div (- {a}) {b})))");
        let text = match (name, &texts[..], sort) {
            ("shape-of" | "access-of", ..) => {
                let sort = if name == "shape-of" { "Shape" } else { "Access" };
                let is_plain = terms.iter().all(|it| ["Int", "Shape"].contains(&it.sort.as_str()));
                return Ok(match written_form(name, &texts).filter(|_| is_plain) {
                    Some(text) => Term { text, sort: sort.into() },
                    None => self.variable(name, sort),
                });
            }
            ("<" | "<=" | ">" | ">=", [a, b], "Int" | "Real") => {
                self.assume(format!("({name} {a} {b})"));
                return Ok(fact());
            }
            // Two classes that differ now may be joined later.
            ("!=", [a, b], _) => {
                if ["Int", "Text", "Bool"].contains(&sort) {
                    self.assume(format!("(distinct {a} {b})"));
                }
                return Ok(fact());
            }
            ("+" | "-" | "*", [a, b], "Int" | "Real") => format!("({name} {a} {b})"),
            ("min", [a, b], "Int" | "Real") => format!("(ite (< {a} {b}) {a} {b})"),
            ("max", [a, b], "Int" | "Real") => format!("(ite (< {a} {b}) {b} {a})"),
            ("/", [a, b], "Int") => quotient(a, b),
            ("%", [a, b], "Int") => format!("(- {a} (* {b} {}))", quotient(a, b)),
            ("/", [a, b], "Real") => format!("(times {a} (inverse {b}))"),
            ("^", [a, b], "Real") => format!("(raised {a} {b})"),
            ("<<", ["1", b], "Int") => format!("(two-to {b})"),
            ("abs", [a], "Real") => format!("(magnitude {a})"),
            _ => return Err(format!("`{name}` has no encoding")),
        };
        Ok(Term { text, sort: sort.into() })
    }

    fn call(
        &mut self,
        name: &str,
        signature: &Signature,
        terms: &[Term],
        mode: Mode,
    ) -> Result<Term> {
        let theory = &self.prover.theory;
        let (stated, arguments) = (theory.stated.get(name).copied(), Vec::from_iter(terms));
        let result = match (&signature.output, signature.role) {
            (None, _) => None,
            (Some(sort), Role::Function) => Some(self.variable(name, sort)),
            (Some(sort), _) => {
                Some(Term { text: applied(&theory.function(name), &arguments), sort: sort.clone() })
            }
        };
        self.found.has_fold |= theory.mentions(name, "fold");
        let all = Vec::from_iter(result.iter().chain(terms));
        let about = |prefix: &str| applied(&format!("{prefix}-{name}"), &all);
        match (signature.role, stated, mode) {
            (Role::Constructor, Some(Stated::Meaning), Mode::Made) => {
                self.found.script.show(format!("its `{name}` is well formed"), about("needs"));
                self.assume(about("is"));
            }
            (Role::Constructor, Some(Stated::Meaning), _) => {
                self.found.assumed.insert(name.into());
                self.assume(about("is"));
            }
            (_, Some(Stated::Input), Mode::Matched(_)) => self.assume(about("means")),
            (_, Some(Stated::Input), Mode::Made) => {
                return Err(format!("only the input may have a `{name}`"));
            }
            (Role::Relation, Some(Stated::Meaning), Mode::Made) => {
                self.show(format!("`{name}` holds"), about("means"))
            }
            (_, Some(Stated::Meaning), _) => {
                self.found.assumed.insert(name.into());
                self.assume(about("means"));
            }
            (Role::Constructor, None, Mode::Made) => {
                return Err(format!("no meaning is stated for `{name}`"));
            }
            (Role::Relation, None, Mode::Made) => self.prover.may_go_without_meaning(name)?,
            (Role::Relation, None, Mode::Matched(depth @ 1..)) if !signature.is_in_schema => {
                self.unfold(name, terms, depth - 1)
            }
            _ => {}
        }
        Ok(result.unwrap_or_else(fact))
    }

    /// A row is there only because one of the rules that add such rows has matched.
    fn unfold(&mut self, name: &str, terms: &[Term], depth: usize) {
        if self.open.iter().any(|open| open == name) {
            return;
        }
        self.open.push(name.into());
        let (prover, around) = (self.prover, std::mem::take(&mut self.found.script.steps));
        let mut case = |(number, rule, fields): (usize, &ast::Rule, &[Expr])| {
            self.found.unfolded.insert(number);
            let (mut scope, mode) = (self.premises(rule, depth)?, Some(Mode::Matched(0)));
            for action in &rule.head.0 {
                if let Action::Let(_, variable, expr) = action {
                    let term = self.expr(expr, None, &mut scope, mode)?;
                    scope.insert(variable.clone(), term);
                }
            }
            for (field, term) in fields.iter().zip(terms) {
                let own = self.expr(field, Some(&term.sort), &mut scope, mode)?;
                self.assume(applied("=", &[&own, term]));
            }
            let formula = |step| match step {
                Step::Assume(formula) => format!(" {formula}"),
                _ => String::new(),
            };
            Ok(format!(
                " (and true{})",
                self.found.script.steps.drain(..).map(formula).collect::<String>()
            ))
        };
        let cases: Result<String> = prover.sources_of(name).map(&mut case).collect();
        self.found.script.steps = around;
        self.open.pop();
        if let Ok(cases) = cases {
            self.assume(format!("(or false{cases})"));
        }
    }

    fn action(&mut self, action: &Action, scope: &mut Scope) -> Result<()> {
        let (theory, mode) = (&self.prover.theory, Some(Mode::Made));
        match action {
            Action::Let(_, name, expr) => {
                let term = self.expr(expr, None, scope, mode)?;
                scope.insert(name.clone(), term);
            }
            Action::Expr(_, Expr::Call(_, verb, offers))
                if ["Force", "Forbid"].contains(&verb.as_str()) =>
            {
                offers
                    .iter()
                    .try_for_each(|offer| self.expr(offer, None, scope, mode).map(drop))?;
            }
            Action::Expr(_, expr) => {
                self.found.laws.extend(Law::asserted_by(expr));
                self.expr(expr, None, scope, mode)?;
            }
            Action::Set(_, name, keys, value) => {
                let terms = [value]
                    .into_iter()
                    .chain(keys)
                    .map(|it| self.expr(it, None, scope, mode))
                    .collect::<Result<Vec<_>>>()?;
                match theory.stated.get(name) {
                    Some(Stated::Meaning) => self.show(
                        format!("`{name}` is set rightly"),
                        applied(&format!("means-{name}"), &Vec::from_iter(&terms)),
                    ),
                    Some(_) => {}
                    None => self.prover.may_go_without_meaning(name)?,
                }
            }
            Action::Union(_, left, right) => {
                let terms =
                    [self.expr(left, None, scope, mode)?, self.expr(right, None, scope, mode)?];
                let (sort, side) = (&terms[0].sort, abridged(right));
                if theory.stated.get(sort.as_str()) == Some(&Stated::Proposal) {
                    return Ok(());
                }
                if !theory.defines(&format!("same-{sort}")) {
                    return Err(format!("nothing says when two of the sort {sort} are equal"));
                }
                let both = |test: &str| applied(&format!("{test}-{sort}"), &[&terms[0], &terms[1]]);
                self.show(
                    format!("{side} has the shape and the type of what it joins"),
                    both("alike"),
                );
                self.show(format!("{side} is equal to what it joins"), both("same"));
                if sort == "Value" {
                    self.found.joined = Some(terms[1].text.clone());
                }
            }
            Action::Change(..) | Action::Panic(..) => {}
        }
        Ok(())
    }
}
