//! Reads `rulesets/meanings`, and picks from it what a question needs.

use super::formulas::{Parts, Writer, symbol, symbols};
use super::scripts::Script;
use crate::lang::ScalarOp;
use crate::prove::sexp::Sexp;
use crate::rules::{Primitive, embedded};
use crate::{Error, Result};
use egglog::ast::FunctionSubtype;
use egglog::{ArcSort, EGraph};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

const FILES: &[(&str, &str)] = &embedded!["rulesets/meanings/":
    "points.smt2",
    "elements.smt2",
    "sums.smt2",
    "terms.smt2",
    "consumers.smt2",
    "functions.smt2",
    "facts.smt2",
    "regions.smt2",
    "runs.smt2",
    "online.smt2",
    "selection.smt2",
    "products.smt2",
    "winograd.smt2",
    "dots.smt2",
    "loops.smt2",
    "memory.smt2"
];
/// Rust reads what this declares. What other files declare is for rules alone.
const SCHEMA: &str = include_str!("../../../rulesets/language.egg");

/// Matching alone is quick to give up, and a limit on work gives the same answer on any machine.
const OPTIONS: &str =
    "(set-option :auto_config false)\n(set-option :smt.mbqi false)\n(set-option :rlimit 2000000)\n";

/// Makes `times` the product of reals.
pub const REAL_PRODUCTS: &str = "(multiplies true)";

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
    /// Of a term that only the encoder makes.
    Input,
    Proposal,
}

pub enum Lemma {
    /// It may use the items before this one.
    Outlined(usize, Box<Script>),
    Bitwise(Sexp),
}

/// One command of SMT-LIB.
struct Item {
    text: String,
    /// The items that declare or define its symbols.
    uses: Vec<usize>,
    /// An assertion is of use once all the functions in one of these are. Nothing else has any.
    triggers: Vec<Vec<usize>>,
    is_declaration: bool,
    is_for_lemmas: bool,
    lemma: Option<usize>,
}

#[derive(Default)]
pub struct Theory {
    pub signatures: IndexMap<String, Signature>,
    pub stated: IndexMap<String, Stated>,
    pub commands: Vec<Sexp>,
    /// The axioms and the lemmas, with the number of each lemma.
    pub theorems: FxHashMap<String, (Sexp, Option<usize>)>,
    pub lemmas: Vec<(String, Lemma)>,
    /// By the name of their rule.
    pub outlines: FxHashMap<String, Vec<Sexp>>,
    writer: Writer,
    sorts: String,
    items: Vec<Item>,
    /// The item that declares or defines each symbol.
    named: FxHashMap<String, usize>,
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

impl Theory {
    pub fn load(graph: &mut EGraph) -> Result<Self> {
        let mut theory = Self { signatures: signatures(graph)?, ..Self::default() };
        let sorts = theory.signatures.values().flat_map(|it| it.inputs.iter().chain(&it.output));
        let sorts: IndexSet<&String> =
            sorts.filter(|sort| !["Int", "Real", "Bool"].contains(&sort.as_str())).collect();
        theory.sorts = sorts.iter().map(|sort| format!("(declare-sort {sort} 0)\n")).collect();
        let functions = theory.signatures.iter().filter_map(|(name, it)| {
            let output = it.output.as_ref().filter(|_| it.role != Role::Function)?;
            let (name, inputs) = (theory.function(name), it.inputs.join(" "));
            Some(format!("(declare-fun {name} ({inputs}) {output})"))
        });
        let written = "(declare-fun shape-of-1 (Int) Shape)".to_string();
        Vec::from_iter(functions.chain([written])).into_iter().for_each(|it| theory.name(it));
        for (file, text) in FILES {
            for command in Sexp::parse(text)? {
                theory.add(command.items()).ok_or_else(|| {
                    Error::new(format!("{file}: this does not fit the language: {command}"))
                })?;
                theory.commands.push(command);
            }
        }
        Ok(theory)
    }

    /// What stands for a constructor or a primitive.
    pub fn function(&self, name: &str) -> String {
        match self.signatures.get(name) {
            Some(Signature { role: Role::Primitive, .. }) => name.into(),
            _ => symbol("term", name),
        }
    }

    fn items_for(&self, text: &str) -> Vec<usize> {
        Vec::from_iter(symbols(text).filter_map(|it| self.named.get(it).copied()))
    }

    fn item(&self, text: String) -> Item {
        let (uses, is_declaration) = (self.items_for(&text), text.starts_with("(declare"));
        Item { text, uses, triggers: vec![], is_declaration, is_for_lemmas: false, lemma: None }
    }

    /// Adds a declaration or a definition.
    fn name(&mut self, text: String) {
        let item = self.item(text);
        self.named.extend(symbols(&item.text).nth(1).map(|name| (name.into(), self.items.len())));
        self.items.push(item);
    }

    /// An `each` with no pattern is only there for outlines to `use`.
    fn assert(&mut self, kind: &str, name: &Sexp, formula: &Sexp) -> Option<()> {
        let lemma = ["lemma", "bitwise"].contains(&kind).then(|| self.lemmas.len() - 1);
        let (Parts { binders, patterns, .. }, text) =
            (Parts::of(formula), self.writer.write(formula)?);
        self.theorems.insert(name.to_string(), (formula.clone(), lemma)).is_none().then_some(())?;
        let own = self.writer.binders(binders)?.0;
        let functions = |pattern: &String| {
            let global = symbols(pattern).filter(|it| own.iter().all(|(name, _)| name != it));
            let items = global.filter_map(|it| self.named.get(it).copied());
            Vec::from_iter(items.filter(|&it| self.items[it].is_declaration))
        };
        let mut triggers = Vec::from_iter(self.writer.all(patterns)?.iter().map(functions));
        triggers.extend(binders.is_empty().then(Vec::new));
        let (item, is_for_lemmas) = (self.item(format!("(assert {text})")), kind == "recursion");
        self.items.push(Item { triggers, is_for_lemmas, lemma, ..item });
        Some(())
    }

    /// `None` if it is malformed, or names what the language lacks.
    fn add(&mut self, command: &[Sexp]) -> Option<()> {
        match (command.first()?.word(), &command[1..]) {
            (kind @ ("axiom" | "convention" | "recursion"), [name, formula]) => {
                self.assert(kind, name, formula)?;
            }
            ("lemma", [name, formula, outline @ ..]) => {
                let mut script = Script::default();
                script.prove(self, formula, outline)?;
                script.bounds.is_empty().then_some(())?;
                let lemma = Lemma::Outlined(self.items.len(), script.into());
                self.lemmas.push((name.to_string(), lemma));
                self.assert("lemma", name, formula)?;
            }
            ("bitwise", [name, formula]) => {
                self.lemmas.push((name.to_string(), Lemma::Bitwise(formula.clone())));
                self.assert("bitwise", name, formula)?;
            }
            ("outline", [rules, outline @ ..]) => {
                let several = rules.items().iter();
                for rule in several.chain([rules]).filter(|it| !it.word().is_empty()) {
                    self.outlines.insert(rule.to_string(), outline.to_vec());
                }
            }
            ("proposals", names) => names.iter().try_for_each(|name| {
                self.stated.insert(name.to_string(), Stated::Proposal).is_none().then_some(())
            })?,
            (
                kind @ ("constructor" | "shorthand" | "input" | "function" | "primitive"
                | "relation"),
                [name, parameters, formulas @ ..],
            ) => {
                let Signature { inputs, output, .. } = self.signatures.get(name.word())?;
                let sorts: Vec<&String> = output.iter().chain(inputs).collect();
                (sorts.len() == parameters.items().len()).then_some(())?;
                let typed = parameters.items().iter().zip(sorts);
                let typed: String = typed.map(|(name, sort)| format!("({name} {sort})")).collect();
                let stated = if kind == "input" { Stated::Input } else { Stated::Meaning };
                self.stated.insert(name.to_string(), stated).is_none().then_some(())?;
                let formulas = self.writer.all(formulas)?;
                let mut define = |prefix: &str, formula: &str| {
                    self.name(format!("(define-fun {prefix}-{name} ({typed}) Bool {formula})"));
                };
                match &formulas[..] {
                    [meaning] => define("means", meaning),
                    [needs, meaning] => {
                        define("needs", needs);
                        define("means", meaning);
                        define("is", &format!("(and {needs} {meaning})"));
                    }
                    _ => return None,
                }
            }
            ("declare-sort" | "define-sort", _) => {
                self.sorts += &format!("{}\n", Sexp::List(command.to_vec()));
            }
            ("declare-const" | "declare-fun" | "define-fun", _) => {
                let text = self.writer.write(&Sexp::List(command.to_vec()))?;
                self.name(text);
            }
            _ => return None,
        }
        Some(())
    }

    /// Adds these items, and all that they use.
    fn reach(&self, mut waiting: Vec<usize>, reached: &mut [bool]) {
        while let Some(next) = waiting.pop() {
            if !std::mem::replace(&mut reached[next], true) {
                waiting.extend(&self.items[next].uses);
            }
        }
    }

    /// Whether what is stated of this name has the word in it, or in a definition that it uses.
    pub fn mentions(&self, name: &str, word: &str) -> bool {
        let mut reached = vec![false; self.items.len()];
        self.reach(self.items_for(&format!("means-{name} needs-{name}")), &mut reached);
        self.named.get(word).is_some_and(|&item| reached[item])
    }

    pub fn defines(&self, name: &str) -> bool {
        self.named.contains_key(name)
    }

    /// Declares these strings, and states what Rust says of those that name ops.
    fn texts(mut all: IndexSet<&str>) -> (String, String) {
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

    /// Asks questions that spell these strings, after all that could bear on them. Also gives the lemmas among that.
    /// The proof of a lemma sees only the items before `end`.
    pub fn script(
        &self,
        texts: &IndexSet<String>,
        questions: &str,
        end: Option<usize>,
    ) -> (String, BTreeSet<usize>) {
        let mut reached = vec![false; self.items.len()];
        let mut more = self.items_for(&format!("op-name is-harmless is-swapped {questions}"));
        while !more.is_empty() {
            self.reach(more, &mut reached);
            let fires = |&nth: &usize| {
                let Item { triggers, is_for_lemmas, .. } = &self.items[nth];
                let is_visible = !reached[nth] && end.map_or(!is_for_lemmas, |end| nth < end);
                is_visible && triggers.iter().any(|all| all.iter().all(|&it| reached[it]))
            };
            more = (0..self.items.len()).filter(fires).collect();
        }
        let items = self.items.iter().zip(reached).filter_map(|(it, is)| is.then_some(it));
        let lemmas = items.clone().filter_map(|item| item.lemma).collect();
        let body: String = items.flat_map(|item| [&item.text, "\n"]).collect();
        let spelled: FxHashSet<&str> =
            symbols(&body).filter(|it| it.starts_with("text ")).collect();
        let is_spelled = |text: &&String| spelled.contains(symbol("text", text).trim_matches('|'));
        let own = self.writer.texts.iter().filter(is_spelled);
        let (texts, facts) = Self::texts(own.chain(texts).map(String::as_str).collect());
        ([OPTIONS, &self.sorts, &texts, &body, &facts, questions].concat(), lemmas)
    }
}
