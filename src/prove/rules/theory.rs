//! Reads `rulesets/meanings`, and writes it out as plain SMT-LIB.

use crate::lang::ScalarOp;
use crate::prove::sexp::Sexp;
use crate::rules::{Primitive, embedded};
use crate::{Error, Result};
use egglog::ast::FunctionSubtype;
use egglog::{ArcSort, EGraph};
use indexmap::{IndexMap, IndexSet};
use std::fmt::Write;

const FILES: &[(&str, &str)] = &embedded!["rulesets/meanings/":
    "points.smt2",
    "elements.smt2",
    "terms.smt2",
    "consumers.smt2",
    "functions.smt2",
    "facts.smt2",
    "folds.smt2"
];
/// Rust reads what this declares. What other files declare is for rules alone.
const SCHEMA: &str = include_str!("../../../rulesets/language.egg");

/// Matching alone is quick to give up, and a limit on work gives the same answer on any machine.
const OPTIONS: &str =
    "(set-option :auto_config false)\n(set-option :smt.mbqi false)\n(set-option :rlimit 2000000)\n";

/// Makes `times` the product of reals.
pub const REAL_PRODUCTS: &str = "(assert (multiplies true))\n";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Constructor,
    Relation,
    /// A table, whose value for a key may change as rules run.
    Function,
    Primitive,
}

/// In SMT-LIB's sorts.
pub struct Signature {
    pub role: Role,
    pub inputs: Vec<String>,
    /// None for a relation or a test.
    pub output: Option<String>,
    pub is_in_schema: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stated {
    Meaning,
    Proposal,
}

/// A statement on folds, and the questions whose answers prove it by induction.
pub struct Lemma {
    pub name: String,
    pub script: String,
}

pub struct Theory {
    pub signatures: IndexMap<String, Signature>,
    pub stated: IndexMap<String, Stated>,
    #[cfg(test)]
    pub commands: Vec<Sexp>,
    /// Those that each definition or meaning is made of.
    words: IndexMap<String, Vec<String>>,
    /// Each is without its quotes.
    texts: IndexSet<String>,
    declarations: String,
    /// The definitions, the axioms and the lemmas.
    body: String,
    lemmas: Vec<Lemma>,
}

fn sort_name(sort: &ArcSort) -> String {
    match sort.name() {
        "i64" => "Int".into(),
        "f64" => "Real".into(),
        "bool" => "Bool".into(),
        "String" => "Text".into(),
        name if SCHEMA.contains(&format!("({name}"))
            || SCHEMA.contains(&format!("(datatype {name}"))
            || !sort.is_eq_sort() && !sort.is_container_sort() =>
        {
            name.into()
        }
        name => symbol("sort", name),
    }
}

/// A symbol for any name, which no file of meanings can clash with.
pub fn symbol(kind: &str, name: &str) -> String {
    let safe = |c: char| {
        if c.is_ascii_alphanumeric() || " .-,".contains(c) {
            c.into()
        } else {
            format!("<{}>", u32::from(c))
        }
    };
    format!("|{kind} {}|", name.chars().map(safe).collect::<String>())
}

fn signatures(graph: &mut EGraph) -> Result<IndexMap<String, Signature>> {
    let schema = Sexp::parse(SCHEMA)?;
    let is_in_schema = |name: &str| {
        schema.iter().any(|it| it.items().get(1).is_some_and(|own| own.word() == name))
    };
    let tables: Vec<_> =
        graph.functions_iter().map(|(_, table)| table.func_type().clone()).collect();
    let mut all = IndexMap::new();
    for table in tables {
        let role = match table.subtype {
            FunctionSubtype::Custom => Role::Function,
            _ if graph.type_info().is_sort_unionable(&table.output) => Role::Constructor,
            _ => Role::Relation,
        };
        let (inputs, output) = (
            table.input.iter().map(sort_name).collect(),
            (role != Role::Relation).then(|| sort_name(&table.output)),
        );
        all.insert(
            table.name.clone(),
            Signature { role, inputs, output, is_in_schema: is_in_schema(&table.name) },
        );
    }
    for primitive in Primitive::all(graph).iter().filter(|it| !it.name.contains(' ')) {
        let mut inputs: Vec<String> = primitive.sorts.iter().map(sort_name).collect();
        let output = inputs.pop().filter(|sort| sort != "Unit");
        all.insert(
            primitive.name.into(),
            Signature { role: Role::Primitive, inputs, output, is_in_schema: false },
        );
    }
    Ok(all)
}

/// The variables of `each` or `some` with their sorts, and the conditions on them.
fn binders(list: &Sexp, write: &mut impl FnMut(&Sexp) -> String) -> (String, String) {
    let (mut variables, mut guards) = (String::new(), String::new());
    for binder in list.items() {
        _ = match binder.items() {
            [name, sort] => write!(variables, "({name} {sort})"),
            [name, how, range] if how.word() == "in" => {
                write!(guards, " (in {} {name})", write(range))
                    .and(write!(variables, "({name} Point)"))
            }
            [name, _, end] => write!(guards, " (<= 0 {name}) (< {name} {})", write(end))
                .and(write!(variables, "({name} Int)")),
            _ => write!(variables, "({binder} Env)"),
        };
    }
    (variables, format!("(and true{guards})"))
}

impl Theory {
    pub fn load(graph: &mut EGraph) -> Result<Self> {
        let mut theory = Self {
            signatures: signatures(graph)?,
            stated: IndexMap::new(),
            #[cfg(test)]
            commands: vec![],
            words: IndexMap::new(),
            texts: IndexSet::new(),
            declarations: String::new(),
            body: String::new(),
            lemmas: vec![],
        };
        let mut recursions = String::new();
        for (file, text) in FILES {
            for command in Sexp::parse(text)? {
                let added = theory.add(command.items(), &mut recursions);
                added.ok_or_else(|| {
                    Error::new(format!("{file}: this does not fit the language: {command}"))
                })?;
                if let [kind, name, rest @ ..] = command.items()
                    && !["axiom", "convention", "recursion", "lemma", "proposals"]
                        .contains(&kind.word())
                {
                    let text = Sexp::List(rest.to_vec()).to_string();
                    theory.words.insert(
                        name.to_string(),
                        text.split([' ', '(', ')']).map(String::from).collect(),
                    );
                }
                #[cfg(test)]
                theory.commands.push(command);
            }
        }
        let sorts = theory.signatures.values().flat_map(|it| it.inputs.iter().chain(&it.output));
        let sorts: IndexSet<&String> =
            sorts.filter(|sort| !["Int", "Real", "Bool"].contains(&sort.as_str())).collect();
        let mut declarations: String =
            sorts.iter().map(|sort| format!("(declare-sort {sort} 0)\n")).collect();
        declarations += "(declare-fun shape-of-1 (Int) Shape)\n";
        for (name, Signature { role, inputs, output, .. }) in &theory.signatures {
            if let (Role::Constructor | Role::Primitive, Some(output)) = (role, output) {
                _ = writeln!(
                    declarations,
                    "(declare-fun {} ({}) {output})",
                    theory.function(name),
                    inputs.join(" ")
                );
            }
        }
        theory.declarations = declarations;
        Ok(theory)
    }

    /// What stands for a constructor or a primitive.
    pub fn function(&self, name: &str) -> String {
        match self.signatures.get(name) {
            Some(Signature { role: Role::Primitive, .. }) => name.into(),
            _ => symbol("term", name),
        }
    }

    fn write(&mut self, expr: &Sexp) -> String {
        match expr.items() {
            [] if expr.word().starts_with('"') => {
                self.texts.insert(expr.word().trim_matches('"').into());
                symbol("text", expr.word().trim_matches('"'))
            }
            [] => expr.to_string(),
            [head, list, body, patterns @ ..] if ["each", "some"].contains(&head.word()) => {
                let (variables, guard) = binders(list, &mut |range| self.write(range));
                let (quantifier, link) =
                    if head.word() == "each" { ("forall", "=>") } else { ("exists", "and") };
                let body = format!("({link} {guard} {})", self.write(body));
                format!("({quantifier} ({variables}) {})", self.triggered(body, patterns))
            }
            items => {
                format!("({})", Vec::from_iter(items.iter().map(|item| self.write(item))).join(" "))
            }
        }
    }

    fn triggered(&mut self, body: String, patterns: &[Sexp]) -> String {
        let patterns: String =
            patterns.iter().map(|pattern| format!(" :pattern {}", self.write(pattern))).collect();
        if patterns.is_empty() { body } else { format!("(! {body}{patterns})") }
    }

    /// `None` if it is malformed, or names what the language lacks.
    fn add(&mut self, command: &[Sexp], recursions: &mut String) -> Option<()> {
        let text = match (command.first()?.word(), &command[1..]) {
            ("axiom" | "convention", [_, formula]) => format!("(assert {})\n", self.write(formula)),
            ("recursion", [_, formula]) => {
                return writeln!(recursions, "(assert {})", self.write(formula)).ok();
            }
            ("lemma", [name, variables, given, induction, claim, patterns @ ..]) => {
                let [k, end, invariant] = induction.items() else { return None };
                let [given, end, invariant, claim] =
                    [given, end, invariant, claim].map(|it| self.write(it));
                let constants: String = variables
                    .items()
                    .iter()
                    .map(|it| {
                        Some(format!(
                            "(declare-const {} {})",
                            it.items().first()?,
                            it.items().get(1)?
                        ))
                    })
                    .collect::<Option<_>>()?;
                let cases = [
                    "(invariant 0)".into(),
                    format!(
                        "(=> (and (<= 0 {k}) (< {k} {end}) (invariant {k})) (invariant (+ {k} 1)))"
                    ),
                    format!("(and (<= 0 {end}) (=> (invariant {end}) {claim}))"),
                ];
                let cases = cases
                    .map(|case| format!("(push)(assert (not {case}))(check-sat)(pop)\n"))
                    .concat();
                let script = format!(
                    "{}{recursions}{constants}(declare-const {k} Int)(define-fun invariant (({k} Int)) Bool {invariant})(assert {given})\n{cases}(check-sat)\n",
                    self.body
                );
                self.lemmas.push(Lemma { name: name.to_string(), script });
                format!(
                    "(assert (forall {variables} {}))\n",
                    self.triggered(format!("(=> {given} {claim})"), patterns)
                )
            }
            ("proposals", names) => {
                return names.iter().try_for_each(|name| {
                    self.stated.insert(name.to_string(), Stated::Proposal).is_none().then_some(())
                });
            }
            (
                "constructor" | "shorthand" | "function" | "primitive" | "relation",
                [name, parameters, formulas @ ..],
            ) => {
                let Signature { inputs, output, .. } = self.signatures.get(name.word())?;
                let sorts: Vec<&String> = output.iter().chain(inputs).collect();
                (sorts.len() == parameters.items().len()).then_some(())?;
                let typed: String = parameters
                    .items()
                    .iter()
                    .zip(sorts)
                    .map(|(name, sort)| format!("({name} {sort})"))
                    .collect();
                let define = |prefix: &str, formula: &str| {
                    format!("(define-fun {prefix}-{name} ({typed}) Bool {formula})\n")
                };
                self.stated.insert(name.to_string(), Stated::Meaning);
                match &Vec::from_iter(formulas.iter().map(|formula| self.write(formula)))[..] {
                    [meaning] => define("means", meaning),
                    [needs, meaning] => [
                        define("needs", needs),
                        define("means", meaning),
                        define("is", &format!("(and {needs} {meaning})")),
                    ]
                    .concat(),
                    _ => return None,
                }
            }
            _ => self.write(&Sexp::List(command.to_vec())) + "\n",
        };
        self.body += &text;
        Some(())
    }

    /// Whether what is stated of this name has the word in it, or in a definition that it uses.
    pub fn mentions(&self, name: &str, word: &str) -> bool {
        let (mut names, mut nth) = (IndexSet::from([name]), 0);
        while let Some(&name) = names.get_index(nth) {
            let name = ["means-", "is-", "needs-"]
                .iter()
                .find_map(|it| name.strip_prefix(it))
                .filter(|it| self.stated.contains_key(*it))
                .unwrap_or(name);
            names.extend(self.words.get(name).into_iter().flatten().map(String::as_str));
            nth += 1;
        }
        names.contains(word)
    }

    pub fn defines(&self, name: &str) -> bool {
        self.words.contains_key(name)
    }

    /// Declares these strings and the theory's own, and states what Rust says of those that name ops.
    fn texts(&self, more: &IndexSet<String>) -> (String, String) {
        let mut all: IndexSet<&str> = self.texts.iter().chain(more).map(String::as_str).collect();
        let ops: Vec<(&str, ScalarOp)> =
            all.iter().filter_map(|&text| Some((text, ScalarOp::named(text)?))).collect();
        all.extend(ops.iter().map(|(_, op)| op.kind.name()));
        let names: Vec<String> = all.iter().map(|text| symbol("text", text)).collect();
        let declarations: String =
            names.iter().map(|name| format!("(declare-const {name} Text)\n")).collect();
        let facts = ops.iter().map(|&(text, op)| {
            let (own, name, is_harmless, is_swapped) = (symbol("text", text), symbol("text", op.kind.name()), !op.may_trap(), op == op.swapped());
            format!("(assert (and (= (op-name {own}) {name}) (= (is-harmless {own}) {is_harmless}) (= (is-swapped {own}) {is_swapped})))\n")
        });
        (format!("{declarations}(assert (distinct {}))\n", names.join(" ")), facts.collect())
    }

    /// Asks questions that spell these strings.
    pub fn script(&self, texts: &IndexSet<String>, questions: &str) -> String {
        let (texts, facts) = self.texts(texts);
        [OPTIONS, &self.declarations, &texts, &self.body, &facts, questions].concat()
    }

    /// Each has the base, the step and the conclusion, which must be unsat, and last its premises alone.
    pub fn lemmas(&self) -> impl Iterator<Item = Lemma> {
        let (texts, facts) = self.texts(&IndexSet::new());
        self.lemmas.iter().map(move |Lemma { name, script }| {
            let (before, cases) = script.split_at(script.find("(push)").unwrap_or(0));
            Lemma {
                name: name.clone(),
                script: [OPTIONS, &self.declarations, &texts, before, &facts, cases].concat(),
            }
        })
    }
}
