//! The formulas of `rulesets/meanings`, made ready to evaluate.
//!
//! A declared function is evaluated by the equations that define it: those in the meaning of its
//! first argument's constructor, or else those of an axiom or a convention.

use super::natives::Native;
use super::values::{Any, Name};
use crate::prove::sexp::Sexp;
use crate::rules::Primitive;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, PartialEq)]
pub enum Function {
    Native(Native),
    /// A position among those from Rust.
    Primitive(usize),
    Defined(usize),
    Declared(Name),
    /// `@Name` makes a term.
    Make(Name),
    /// `way-Name` takes one of the ways for a fact to hold.
    Way(Name),
}

#[derive(Clone)]
pub enum Formula {
    Known(Any),
    /// A position in the frame.
    Slot(usize),
    Call(Function, Vec<Formula>),
    Let(usize, Box<[Formula; 2]>),
    /// With `each`, or else with `some`.
    Quantified(bool, usize, Box<(Range, Formula)>),
}

#[derive(Clone)]
pub enum Range {
    In(Formula),
    Below(Formula),
    /// The elements of a type.
    Of(Formula),
    Sort(Name),
}

/// Its arguments take the first slots of its frame.
pub struct Definition {
    pub slots: usize,
    pub body: Formula,
}

/// Where its guards hold, a function has this value.
pub struct Clause {
    pub slots: usize,
    /// Those that take the fields of the first argument, and those that take the arguments.
    pub fields: Vec<usize>,
    pub arguments: Vec<usize>,
    pub guards: Vec<Formula>,
    pub value: Formula,
}

/// One way to make a fact hold. It is a definition that also takes new variables of these sorts.
pub struct Way {
    pub definition: usize,
    pub sorts: Vec<Name>,
}

#[derive(Default)]
pub struct Meanings {
    pub ways: FxHashMap<Name, Vec<Way>>,
    pub definitions: Vec<Definition>,
    /// By the function, and by what makes its first argument if they are only for that.
    pub clauses: FxHashMap<(Name, Option<Name>), Vec<Clause>>,
    /// Declared functions that only name something, as `row` does.
    pub namers: FxHashSet<Name>,
    /// What `also` states is tried first.
    is_refining: bool,
    /// The parameters and the body of each definition.
    sources: Vec<(Vec<Name>, Sexp)>,
    pub functions: FxHashMap<Name, Function>,
}

type Scope = Vec<(Name, Formula)>;

/// Where an equation stands in a formula.
#[derive(Clone, Default)]
struct Context {
    scope: Scope,
    guards: Vec<Formula>,
    quantified: Vec<usize>,
    /// The constructor whose meaning it is, and the number of its fields.
    owner: Option<(Name, usize)>,
}

fn native(function: Native, arguments: Vec<Formula>) -> Formula {
    Formula::Call(Function::Native(function), arguments)
}

fn fresh(slots: &mut usize) -> usize {
    *slots += 1;
    *slots - 1
}

fn in_slots(names: &[Name]) -> Scope {
    names.iter().copied().zip((0..).map(Formula::Slot)).collect()
}

fn name_of(binder: &Sexp) -> Name {
    binder.items().first().unwrap_or(binder).word().into()
}

impl Meanings {
    pub fn new<'a>(commands: impl Iterator<Item = &'a Sexp>, primitives: &[Primitive]) -> Self {
        let mut this = Self::default();
        let numbered = primitives.iter().enumerate();
        this.functions.extend(numbered.map(|(nth, it)| (it.name.into(), Function::Primitive(nth))));
        for command in commands {
            let [kind, name, first, rest @ ..] = command.items() else { continue };
            let parameters = Vec::from_iter(first.items().iter().map(name_of));
            this.is_refining = kind.word() == "also";
            match (kind.word(), rest) {
                ("define-fun", [_, body]) => this.define(name.word(), &parameters, body),
                ("function" | "primitive" | "relation", [meaning]) => {
                    this.define(&format!("means-{name}"), &parameters, meaning);
                }
                ("constructor" | "shorthand", [needs, meaning]) => {
                    let both = [&Sexp::Atom("and".into()), needs, meaning].map(Sexp::clone);
                    this.define(&format!("needs-{name}"), &parameters, needs);
                    this.define(&format!("means-{name}"), &parameters, meaning);
                    this.define(&format!("is-{name}"), &parameters, &Sexp::List(both.into()));
                    this.clauses.retain(|(_, of), _| *of != Some(name.word().into()));
                    this.add_meaning(name.word(), &parameters, meaning);
                }
                ("also", [given, meaning]) => {
                    this.define(&format!("given-{name}"), &parameters, given);
                    this.add_meaning(name.word(), &parameters, meaning);
                }
                ("shortcut", [test]) if let Function::Defined(nth) = this.function(name.word()) => {
                    let Definition { mut slots, ref body } = this.definitions[nth];
                    let test = this.compile(test, &in_slots(&parameters), &mut slots);
                    let body = native(Native::Or, vec![test, body.clone()]);
                    this.definitions[nth] = Definition { slots, body };
                }
                ("way", [binders, formula]) => {
                    let (name, binders) = (format!("way-{name}"), binders.items().iter());
                    let sorts = binders.clone().map(|it| it.items()[1].word().into()).collect();
                    let way = Way { definition: this.definitions.len(), sorts };
                    this.define(
                        &name,
                        &[parameters, binders.map(name_of).collect()].concat(),
                        formula,
                    );
                    let name = Name::from(&*name);
                    this.ways.entry(name).or_default().push(way);
                    this.functions.insert(name, Function::Way(name));
                }
                ("axiom" | "convention" | "recursion", []) => {
                    this.add_clauses(first, Context::default(), &mut 0);
                }
                _ => {}
            }
        }
        this
    }

    pub fn function(&self, name: &str) -> Function {
        if let Some(constructor) = name.strip_prefix('@') {
            return Function::Make(constructor.into());
        }
        let (native, name) = (name.parse().ok().map(Function::Native), Name::from(name));
        native.or(self.functions.get(&name).copied()).unwrap_or(Function::Declared(name))
    }

    pub fn defined(&self, prefix: &str, name: &str) -> Option<Function> {
        self.functions.get(&Name::from(&*format!("{prefix}-{name}"))).copied()
    }

    /// Those that the meaning of a term or a fact gives to its fields.
    pub fn field_names(&self, meaning: Function) -> &[Name] {
        if let Function::Defined(nth) = meaning { &self.sources[nth].0 } else { &[] }
    }

    fn define(&mut self, name: &str, parameters: &[Name], source: &Sexp) {
        let mut slots = parameters.len();
        let body = self.compile(source, &in_slots(parameters), &mut slots);
        self.functions.insert(name.into(), Function::Defined(self.definitions.len()));
        self.definitions.push(Definition { slots, body });
        self.sources.push((parameters.into(), source.clone()));
    }

    /// Brings a quantified variable into scope.
    fn bind(&self, binder: &Sexp, scope: &mut Scope, slots: &mut usize) -> (usize, Range) {
        let range = match binder.items() {
            [] => Range::Sort("Env".into()),
            [_, how, sizes] if how.word() == "in" => Range::In(self.compile(sizes, scope, slots)),
            [_, how, end] if how.word() == "below" => Range::Below(self.compile(end, scope, slots)),
            [_, how, ty] if how.word() == "of" => Range::Of(self.compile(ty, scope, slots)),
            [.., sort] => Range::Sort(sort.word().into()),
        };
        scope.push((name_of(binder), Formula::Slot(*slots)));
        (fresh(slots), range)
    }

    fn compile(&self, expr: &Sexp, scope: &Scope, slots: &mut usize) -> Formula {
        let Some((head, rest)) = expr.items().split_first() else {
            let word = expr.word();
            return match scope.iter().rfind(|(name, _)| **name == *word) {
                Some((_, formula)) => formula.clone(),
                None if word.starts_with('"') => {
                    Formula::Known(Any::Text(word.trim_matches('"').into()))
                }
                None if let Ok(truth) = word.parse() => Formula::Known(Any::Bool(truth)),
                None if let Ok(number) = word.parse() => Formula::Known(Any::Int(number)),
                None if word.contains('.')
                    && let Ok(number) = word.parse() =>
                {
                    Formula::Known(Any::Real(number))
                }
                None => Formula::Call(self.function(word), vec![]),
            };
        };
        match (head.word(), rest) {
            (kind @ ("each" | "some"), [binders, body, ..]) => {
                let mut inner = scope.clone();
                let bound = binders.items().iter().map(|it| self.bind(it, &mut inner, slots));
                let around = |body, (slot, range)| {
                    Formula::Quantified(kind == "each", slot, (range, body).into())
                };
                let bound = Vec::from_iter(bound);
                bound.into_iter().rfold(self.compile(body, &inner, slots), around)
            }
            ("let", [names, body]) => {
                let (mut inner, mut values) = (scope.clone(), vec![]);
                for named in names.items() {
                    let value = self.compile(&named.items()[1], scope, slots);
                    inner.push((name_of(named), Formula::Slot(*slots)));
                    values.push((fresh(slots), value));
                }
                let around = |body, (slot, value)| Formula::Let(slot, [value, body].into());
                values.into_iter().rfold(self.compile(body, &inner, slots), around)
            }
            (name, _) => {
                let arguments = rest.iter().map(|it| self.compile(it, scope, slots));
                Formula::Call(self.function(name), arguments.collect())
            }
        }
    }

    fn add_meaning(&mut self, constructor: &str, parameters: &[Name], meaning: &Sexp) {
        let owner = Some((constructor.into(), parameters.len() - 1));
        let context = Context { scope: in_slots(parameters), owner, ..Context::default() };
        self.add_clauses(meaning, context, &mut parameters.len());
    }

    /// Finds the equations that follow from a formula.
    fn add_clauses(&mut self, expr: &Sexp, mut context: Context, slots: &mut usize) {
        let Some((head, rest)) = expr.items().split_first() else { return };
        let mut compiled = |expr| self.compile(expr, &context.scope, slots);
        match (head.word(), rest) {
            ("and", _) => rest.iter().for_each(|it| self.add_clauses(it, context.clone(), slots)),
            ("=>" | "ite", [test, sides @ ..]) => {
                let test = compiled(test);
                for (side, guard) in
                    sides.iter().zip([test.clone(), native(Native::Not, vec![test])])
                {
                    let mut context = context.clone();
                    context.guards.push(guard);
                    self.add_clauses(side, context, slots);
                }
            }
            ("each", [binders, body, ..]) => {
                for binder in binders.items() {
                    let (slot, range) = self.bind(binder, &mut context.scope, slots);
                    let (own, zero) = (Formula::Slot(slot), Formula::Known(Any::Int(0)));
                    context.quantified.push(slot);
                    context.guards.extend(match range {
                        Range::In(sizes) => vec![native(Native::In, vec![sizes, own])],
                        Range::Below(end) => {
                            vec![
                                native(Native::AtMost, vec![zero, own.clone()]),
                                native(Native::Less, vec![own, end]),
                            ]
                        }
                        Range::Of(_) | Range::Sort(_) => vec![],
                    });
                }
                self.add_clauses(body, context, slots);
            }
            ("let", [names, body]) => {
                let named = Vec::from_iter(
                    names.items().iter().map(|it| (name_of(it), compiled(&it.items()[1]))),
                );
                context.scope.extend(named);
                self.add_clauses(body, context, slots);
            }
            ("=", [left, right, ..]) => {
                let sides = [compiled(left), compiled(right)];
                self.add_clause(sides, context, *slots);
            }
            ("not", [test]) => {
                let sides = [compiled(test), Formula::Known(Any::Bool(false))];
                self.add_clause(sides, context, *slots);
            }
            _ => match compiled(expr) {
                Formula::Call(Function::Defined(nth), arguments) => {
                    let (parameters, body) = self.sources[nth].clone();
                    context.scope = parameters.into_iter().zip(arguments).collect();
                    self.add_clauses(&body, context, slots);
                }
                test => {
                    _ = self.add_clause([test, Formula::Known(Any::Bool(true))], context, *slots)
                }
            },
        }
    }

    /// `None` if the equation defines nothing.
    fn add_clause(
        &mut self,
        [left, value]: [Formula; 2],
        context: Context,
        mut slots: usize,
    ) -> Option<()> {
        let Formula::Call(Function::Declared(function), patterns) = left else { return None };
        let (Context { guards, mut quantified, owner, .. }, mut tests) = (context, vec![]);
        let spare = fresh(&mut slots);
        // A pattern that is no new variable is compared with what stands there.
        let mut slot_for = |pattern: &Formula| match *pattern {
            Formula::Slot(slot) if let Some(nth) = quantified.iter().position(|&it| it == slot) => {
                quantified.swap_remove(nth)
            }
            _ => {
                tests.push(native(Native::Equal, vec![Formula::Slot(slots), pattern.clone()]));
                fresh(&mut slots)
            }
        };
        let (owner, fields, first) = match (owner, patterns.first()?) {
            (Some((name, fields)), Formula::Slot(0)) => (Some(name), Vec::from_iter(1..=fields), 0),
            (None, Formula::Call(Function::Declared(name), fields)) if *function == *"term" => {
                self.namers.insert(*name);
                (Some(*name), fields.iter().map(&mut slot_for).collect(), spare)
            }
            (None, first @ Formula::Slot(_)) => (None, vec![], slot_for(first)),
            _ => return None,
        };
        let arguments = [first].into_iter().chain(patterns[1..].iter().map(slot_for)).collect();
        let clause = Clause { slots, fields, arguments, guards: [tests, guards].concat(), value };
        let all = self.clauses.entry((function, owner)).or_default();
        all.insert(if self.is_refining { 0 } else { all.len() }, clause);
        Some(())
    }
}
