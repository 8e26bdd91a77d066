//! Evaluates the formulas of `rulesets/meanings`.

use super::super::formulas::Parts;
use super::super::theory::Theory;
use super::machine::{Fact, Machine};
use super::values::{Any, Cell, Env, points, type_or_index, unwrapped};
use crate::check::Evaluated;
use crate::ir::Type;
use crate::lang::{Node, Shape};
use crate::prove::sexp::Sexp;
use crate::rules::Primitive;
use egglog::sort::{F, S};
use egglog::{Core, EGraph};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;

pub struct Model<'a> {
    definitions: FxHashMap<String, (&'a [Sexp], Vec<&'a Sexp>)>,
    pub graph: EGraph,
    /// Gives the values of an encoded function, in place of the nodes.
    pub machine: Option<Machine>,
    pub nodes: Vec<Node<usize>>,
    /// What each node is said to have, apart from the meanings. Writes have their destination's.
    pub types: Vec<(Type, Shape)>,
    /// What the variables of each sort range over.
    pub domains: FxHashMap<&'static str, Vec<Any>>,
    pub known: RefCell<FxHashMap<(usize, Env), Rc<Evaluated>>>,
}

type Bindings<'a> = Vec<(&'a str, Any)>;

/// The function, its parameters and its value, if the formula is an equation that defines one.
fn defined_by(formula: &Sexp) -> Option<(&str, &[Sexp], &Sexp)> {
    let Parts { binders, given: None, claim, .. } = Parts::of(formula) else { return None };
    let [equals, call, value] = claim.items() else { return None };
    let (name, arguments) = call.items().split_first().filter(|_| equals.word() == "=")?;
    let names = binders.iter().map(|it| it.items().first().unwrap_or(it).word());
    arguments.iter().map(Sexp::word).eq(names).then_some((name.word(), binders, value))
}

impl<'a> Model<'a> {
    pub fn new(theory: &'a Theory, graph: EGraph) -> Self {
        let mut definitions = FxHashMap::default();
        for command in &theory.commands {
            let [kind, name, parameters, rest @ ..] = command.items() else { continue };
            if let ("convention", Some((name, binders, body))) =
                (kind.word(), defined_by(parameters))
            {
                definitions.insert(name.into(), (binders, vec![body]));
            }
            let mut define = |name: String, formulas: &'a [Sexp]| {
                definitions.insert(name, (parameters.items(), Vec::from_iter(formulas)))
            };
            match (kind.word(), rest) {
                ("define-fun", [_, ..]) => _ = define(name.to_string(), &rest[1..]),
                ("primitive" | "input" | "relation" | "function", [_]) => {
                    _ = define(format!("means-{name}"), rest)
                }
                ("constructor", [_, _]) => {
                    define(format!("needs-{name}"), &rest[..1]);
                    define(format!("means-{name}"), &rest[1..]);
                }
                _ => {}
            }
        }
        let (nodes, types, domains, known) = Default::default();
        Self { definitions, graph, machine: None, nodes, types, domains, known }
    }

    /// Must follow any change to the nodes.
    pub fn forget(&self) {
        self.known.borrow_mut().clear();
    }

    pub fn primitives(&self) -> Vec<Primitive> {
        Primitive::all(&self.graph).to_vec()
    }

    /// Calls a function of Rust's. A test gives `true`.
    pub fn primitive(&self, primitive: &Primitive, arguments: &[Any]) -> Option<Any> {
        self.graph.read(|state| {
            let values = state.base_values();
            let value = |argument: &Any| match argument.clone() {
                Any::Int(it) => values.get(it),
                Any::Real(it) => values.get(F::new(it.into())),
                Any::Text(it) => values.get(S::new(it)),
                Any::Index(it) => values.get(it),
                Any::Shape(it) => values.get(it),
                Any::Access(it) => values.get(it),
                Any::Space(it) => values.get(it),
                Any::Tile(it) => values.get(it),
                Any::Effects(it) => values.get(it),
                Any::Memory(it) => values.get(it),
                other => panic!("no function takes {other:?}"),
            };
            let result = (primitive.apply)(values, &Vec::from_iter(arguments.iter().map(value)))?;
            Some(unwrapped(values, primitive.sorts.last()?.name(), result))
        })
    }

    /// The rows of each table, each with its result first unless it is a relation's.
    pub fn facts(&self) -> Vec<Fact> {
        let mut facts = vec![];
        for (name, table) in self.graph.functions_iter() {
            let mut rows = vec![];
            let mut add = |result, keys: &[_]| rows.push([&[result], keys].concat());
            _ = self.graph.constructor_enodes(name, |node| add(node.eclass, node.children));
            _ = self.graph.function_entries(name, |entry| add(entry.output, entry.inputs));
            let sorts = [&table.func_type().output].into_iter().chain(&table.func_type().input);
            facts.extend(rows.into_iter().map(|row| {
                let fields = row.into_iter().zip(sorts.clone()).map(|(value, sort)| {
                    self.graph.read(|state| unwrapped(state.base_values(), sort.name(), value))
                });
                (name.to_string(), fields.filter(|it| *it != Any::Bool(true)).collect())
            }));
        }
        facts
    }

    pub fn call(&self, name: &str, arguments: Vec<Any>) -> Any {
        let Some((parameters, formulas)) = self.definitions.get(name) else {
            return self
                .declared(name, &arguments)
                .unwrap_or_else(|| panic!("`{name}` is not defined on {arguments:?}"));
        };
        let names = parameters.iter().map(|it| it.items().first().unwrap_or(it).word());
        self.value(formulas[0], &mut names.zip(arguments).collect())
    }

    pub fn holds(&self, formula: &'a Sexp, bindings: &mut Bindings<'a>) -> bool {
        self.value(formula, bindings) == Any::Bool(true)
    }

    /// Whether the body has this truth value for some choice of the variables.
    fn is_ever(
        &self,
        truth: bool,
        binders: &'a [Sexp],
        body: &'a Sexp,
        bindings: &mut Bindings<'a>,
    ) -> bool {
        let Some((binder, rest)) = binders.split_first() else {
            return self.holds(body, bindings) == truth;
        };
        let (name, range) = match binder.items() {
            [name, sort] => (name, self.domains[sort.word()].clone()),
            [name, _, range] => match self.value(range, bindings) {
                Any::Text(ty) => {
                    let ty = type_or_index(&ty);
                    let bits = |number: f64| match ty.float_kind() {
                        Some(kind) => kind.to_bits(number),
                        None => number as i64 as u64 & u64::MAX >> (64 - ty.width().unwrap_or(64)),
                    };
                    let numbers = [0.0, -0.0, 1.0, -7.5, f64::INFINITY, f64::NEG_INFINITY];
                    (name, numbers.map(|it| Any::Cell(Cell(ty, Some(bits(it))))).to_vec())
                }
                Any::Int(end) => (name, (0..end).map(Any::Int).collect()),
                Any::Numbers(sizes) => {
                    (name, points(&sizes).into_iter().map(Any::Numbers).collect())
                }
                other => panic!("{other:?} is no range"),
            },
            _ => (binder, self.domains["Env"].clone()),
        };
        range.into_iter().any(|value| {
            bindings.push((name.word(), value));
            (self.is_ever(truth, rest, body, bindings), bindings.pop()).0
        })
    }

    fn value(&self, expr: &'a Sexp, bindings: &mut Bindings<'a>) -> Any {
        let Some((head, rest)) = expr.items().split_first() else {
            let word = expr.word();
            return match bindings.iter().rfind(|(name, _)| *name == word) {
                Some((_, value)) => value.clone(),
                None if word.starts_with('"') => Any::Text(word.trim_matches('"').into()),
                None => word
                    .parse()
                    .map(Any::Int)
                    .or(word.parse().map(Any::Real))
                    .unwrap_or_else(|_| self.call(word, vec![])),
            };
        };
        match (head.word(), rest) {
            ("and", _) => Any::Bool(rest.iter().all(|it| self.holds(it, bindings))),
            ("or", _) => Any::Bool(rest.iter().any(|it| self.holds(it, bindings))),
            ("=>", [given, claim]) => {
                Any::Bool(!self.holds(given, bindings) || self.holds(claim, bindings))
            }
            ("ite", [test, then, otherwise]) => {
                self.value(if self.holds(test, bindings) { then } else { otherwise }, bindings)
            }
            ("each", [binders, body, ..]) => {
                Any::Bool(!self.is_ever(false, binders.items(), body, bindings))
            }
            ("some", [binders, body, ..]) => {
                Any::Bool(self.is_ever(true, binders.items(), body, bindings))
            }
            ("let", [names, body]) => {
                let named = Vec::from_iter(
                    names
                        .items()
                        .iter()
                        .map(|it| (it.items()[0].word(), self.value(&it.items()[1], bindings))),
                );
                self.value(body, &mut [bindings.clone(), named].concat())
            }
            (name, _) => self.call(name, rest.iter().map(|it| self.value(it, bindings)).collect()),
        }
    }
}
