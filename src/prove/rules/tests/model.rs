//! Evaluates the formulas of `rulesets/meanings`, with the real functions and the real evaluator of terms.

use super::super::formulas::Parts;
use super::super::theory::Theory;
use super::events::{self, Event};
use super::machine::{Fact, Machine};
use crate::check::{Evaluated, evaluate};
use crate::eval::{Scalar, try_each_point};
use crate::ir::{Type, Value};
use crate::lang::{
    Access, Atom, Effects, Head, Index, Memory, Node, Row, ScalarOp, Shape, Space, Table, Tile,
    type_named,
};
use crate::prove::sexp::Sexp;
use crate::rules::Primitive;
use egglog::sort::{BaseValues, F, S};
use egglog::{Core, EGraph};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

/// The one run-time size, and each loop that is not at its first trip.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Env {
    pub size: i64,
    pub trips: BTreeMap<Space, i64>,
    /// In a recurrence's step.
    pub accumulators: Vec<Option<u64>>,
}

/// Its type only says how ops read it.
#[derive(Clone, Copy, Debug)]
pub struct Cell(pub Type, pub Option<u64>);

impl PartialEq for Cell {
    fn eq(&self, other: &Self) -> bool {
        self.1 == other.1
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Any {
    Bool(bool),
    Int(i64),
    Real(f64),
    Text(String),
    Cell(Cell),
    Index(Index),
    Shape(Shape),
    Access(Access),
    Space(Space),
    Tile(Tile),
    Effects(Effects),
    Memory(Memory),
    Event(Event),
    Env(Env),
    /// A box, a point or a location.
    Numbers(Vec<i64>),
    /// A position in `Model::nodes`, of a value or of writes.
    Term(usize),
    Row(usize, Env, Vec<i64>),
    /// A term, or a list of terms, of an encoded function.
    Class(egglog::Value),
    List(Vec<Any>),
}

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
    known: RefCell<FxHashMap<(usize, Env), Rc<Evaluated>>>,
}

type Bindings<'a> = Vec<(&'a str, Any)>;

pub fn points(sizes: &[i64]) -> Vec<Vec<i64>> {
    let mut all = vec![];
    if sizes.iter().all(|&size| size > 0) {
        _ = try_each_point::<()>(sizes, |point| {
            all.push(point.to_vec());
            Ok(())
        });
    }
    all
}

fn is_in(sizes: &[i64], point: &[i64]) -> bool {
    sizes.len() == point.len() && point.iter().zip(sizes).all(|(at, &size)| (0..size).contains(at))
}

fn place(sizes: &[i64], point: &[i64]) -> i64 {
    point.iter().zip(sizes).fold(0, |outer, (at, size)| outer * size + at)
}

impl Env {
    pub fn sizes(&self, shape: &[Index]) -> Vec<i64> {
        shape.iter().map(|&size| self.index(size)).collect()
    }

    pub fn trips(&self, space: Space) -> i64 {
        self.sizes(space.counts()).iter().map(|&count| count.max(0)).product()
    }

    fn indices(&self, space: Space) -> Vec<i64> {
        let trip = self.trip(space) as usize;
        points(&self.sizes(space.counts()))
            .get(trip)
            .cloned()
            .unwrap_or(vec![0; space.counts().len()])
    }

    fn index(&self, index: Index) -> i64 {
        let value = |atom: Atom| match atom {
            Atom::Symbol { .. } => self.size,
            Atom::Var(space, dim) => self.indices(space)[dim],
            Atom::Product(a, b) => self.index(a) * self.index(b),
            Atom::FloorDiv(a, divisor) => self.index(a).div_euclid(divisor),
            Atom::Min(a, b) => self.index(a).min(self.index(b)),
            Atom::Max(a, b) => self.index(a).max(self.index(b)),
        };
        index.constant_part()
            + index.terms().iter().map(|&(atom, weight)| value(atom) * weight).sum::<i64>()
    }

    pub fn with(&self, space: Space, trip: i64) -> Self {
        let mut entered = self.clone();
        entered.trips.extend((trip != 0).then_some((space, trip)));
        entered
    }

    pub fn trip(&self, space: Space) -> i64 {
        self.trips.get(&space).copied().unwrap_or(0)
    }

    pub fn enter(&self, space: Space, trip: i64) -> Self {
        let mut outer = self.clone();
        outer.trips.retain(|other, _| other.depth() < space.depth());
        outer.with(space, trip)
    }

    pub fn at(&self, access: Access, point: &[i64]) -> Vec<i64> {
        let moves =
            |steps: &[i64]| steps.iter().zip(point).map(|(step, at)| step * at).sum::<i64>();
        access.rows.iter().map(|row| self.index(row.offset) + moves(&row.steps)).collect()
    }

    fn from(&self, access: Access, place: &[i64]) -> Option<Vec<i64>> {
        points(&self.sizes(&access.shape))
            .into_iter()
            .rfind(|point| self.at(access, point) == place)
    }
}

/// A test gives `true`, and so does a relation.
fn unwrapped(values: &BaseValues, sort: &str, value: egglog::Value) -> Any {
    match sort {
        "i64" => Any::Int(values.unwrap(value)),
        "f64" => Any::Real(values.unwrap::<F>(value).0.0),
        "String" => Any::Text(values.unwrap::<S>(value).0),
        "Index" => Any::Index(values.unwrap(value)),
        "Shape" => Any::Shape(values.unwrap(value)),
        "Access" => Any::Access(values.unwrap(value)),
        "Space" => Any::Space(values.unwrap(value)),
        "Tile" => Any::Tile(values.unwrap(value)),
        "Effects" => Any::Effects(values.unwrap(value)),
        "Memory" => Any::Memory(values.unwrap(value)),
        "Value" | "Values" => Any::Class(value),
        _ => Any::Bool(true),
    }
}

/// Of a tuple, or of a cell alone.
fn fields_of(value: &Any) -> Vec<Cell> {
    match value {
        Any::List(parts) => parts.iter().flat_map(fields_of).collect(),
        Any::Cell(cell) => vec![*cell],
        other => panic!("{other:?} has no fields"),
    }
}

fn type_or_index(name: &str) -> Type {
    type_named(name).unwrap_or(Type::index())
}

/// `None` if it traps.
pub fn apply(op: &str, ty: &str, operands: &[Any]) -> Option<Cell> {
    let cells = Vec::from_iter(
        operands.iter().filter_map(|it| if let Any::Cell(cell) = it { Some(*cell) } else { None }),
    );
    let ty = type_or_index(ty);
    let Some(op) = ScalarOp::named(op) else { return Some(Cell(ty, None)) };
    let values = Vec::from_iter(cells.iter().map(|cell| Value::new(cell.0)));
    let op = op.apply(&values, ty);
    let operand = |nth: usize| {
        op.operands
            .get(nth)
            .map_or(Some(0), |it| cells[values.iter().position(|own| own == it).unwrap()].1)
    };
    match Scalar::of(&op).unwrap().apply([0, 1, 2].map(operand), 0) {
        Err(error) if !error.undecided => None,
        result => Some(Cell(ty, result.ok().flatten())),
    }
}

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

    /// The nodes, with each accumulator, which is an index, replaced by its value.
    fn in_step(&self, accumulators: &[Option<u64>]) -> Vec<Node<usize>> {
        let known = |node: &Node<usize>| match node.head {
            Head::Accumulator(_, nth, shape) if let Some(bits) = accumulators.get(nth) => {
                let offset = Index::from(bits.expect("it is defined") as i64);
                let everywhere = vec![Row::fixed(offset, shape.len())];
                Node {
                    head: Head::Iota(Access::new(&[0.into()], &shape, everywhere)),
                    operands: vec![],
                }
            }
            _ => node.clone(),
        };
        self.nodes.iter().map(known).collect()
    }

    fn evaluated(&self, term: usize, env: &Env) -> Rc<Evaluated> {
        let spaces = self.domains["Space"]
            .iter()
            .filter_map(|it| if let Any::Space(space) = it { Some(*space) } else { None });
        let compute = || {
            Rc::new(evaluate(
                &self.in_step(&env.accumulators),
                term,
                env.size,
                spaces.map(|space| (space, env.indices(space))).collect(),
            ))
        };
        self.known.borrow_mut().entry((term, env.clone())).or_insert_with(compute).clone()
    }

    /// `None` where no write reaches the point.
    fn elem(&self, term: usize, env: &Env, point: &[i64]) -> Option<Cell> {
        let (ty, sizes) = (self.types[term].0, env.sizes(&self.types[term].1));
        let position = is_in(&sizes, point).then(|| place(&sizes, point) as usize);
        match &*self.evaluated(term, env) {
            Evaluated::Tensor(array) => {
                assert_eq!(
                    (array.element, &array.shape),
                    (ty, &Vec::from_iter(sizes.into_iter().filter(|&size| size != 1)))
                );
                Some(Cell(ty, position.and_then(|position| array.cells[position])))
            }
            Evaluated::Writes(cells) => {
                cells.iter().rfind(|(at, _)| Some(*at) == position).map(|(_, cell)| Cell(ty, *cell))
            }
        }
    }

    /// The accumulator after this many terms, and whether a step has trapped.
    fn fold(&self, arguments: &[Any], steps: Option<i64>) -> (Cell, bool) {
        let [
            Any::Text(op),
            Any::Text(ty),
            Any::Numbers(extents),
            Any::Cell(start),
            Any::Row(terms, env, point),
            ..,
        ] = arguments
        else {
            panic!("{arguments:?}")
        };
        points(extents).iter().take(steps.map_or(usize::MAX, |steps| steps as usize)).fold(
            (*start, false),
            |(so_far, trapped), inner| {
                let term = self.elem(*terms, env, &[&point[..], inner].concat()).unwrap();
                apply(op, ty, &[Any::Cell(so_far), Any::Cell(term)])
                    .map_or((Cell(so_far.0, None), true), |next| (next, trapped))
            },
        )
    }

    /// The functions that the files declare, and SMT-LIB's own.
    fn declared(&self, name: &str, arguments: &[Any]) -> Option<Any> {
        use Any::{
            Access as A, Bool, Env as E, Int, Numbers as N, Real, Shape as Sh, Space as Sp, Term,
            Text,
        };
        let index = |number: i64| Any::Cell(Cell(Type::index(), Some(number as u64)));
        let split = |numbers: &[i64], at: i64| {
            [&numbers[..numbers.len().min(at as usize)], &numbers[numbers.len().min(at as usize)..]]
                .map(|it| N(it.to_vec()))
        };
        let numbers = || {
            arguments
                .iter()
                .map(|it| if let Int(number) = it { *number } else { panic!("{name} of {it:?}") })
        };
        Some(match (name, arguments) {
            _ if let Some(value) =
                self.machine.as_ref().and_then(|it| it.declared(name, arguments)) =>
            {
                value
            }
            ("true" | "false", []) => Bool(name == "true"),
            ("not", [Bool(holds)]) => Bool(!holds),
            ("=", [first, rest @ ..]) => Bool(rest.iter().all(|it| it == first)),
            ("distinct", [a, b]) => Bool(a != b),
            ("<", _) => Bool(numbers().is_sorted_by(|a, b| a < b)),
            ("<=", _) => Bool(numbers().is_sorted()),
            (">", [Int(a), Int(b)]) => Bool(a > b),
            (">=", [Int(a), Int(b)]) => Bool(a >= b),
            ("+", _) => Int(numbers().sum()),
            ("*", _) => Int(numbers().product()),
            ("-", [Int(a), Int(b)]) => Int(a - b),
            ("scalar", []) => Sh(Shape::of(&[])),
            ("shape-of" | "shape-of-1", _) => Sh(numbers().map(Index::from).collect()),
            ("access-of", [Sh(source), Sh(shape), rows @ ..]) => {
                let number = |it: &Any| if let Int(number) = it { Some(*number) } else { None };
                let row = |row: &[i64]| Row { offset: row[0].into(), steps: row[1..].into() };
                let numbers = rows.iter().map(number).collect::<Option<Vec<_>>>()?;
                A(Access::new(source, shape, numbers.chunks(shape.len() + 1).map(row).collect()))
            }
            ("is-by-rows", [Any::Tile(tile), Sh(shape)]) => {
                Bool(Tile::whole(*shape).cut(*shape, 0, 1).as_ref() == Some(tile))
            }
            ("is-carried", [Term(term), Sp(space)]) => {
                Bool(self.nodes[*term].head == Head::Running(*space))
            }
            ("numbers-in", [Text(text)]) => Int(Table::fractions(text)?.len() as i64),
            ("number-in", [Text(text), Int(nth)]) => Table::fractions(text)?
                .get(*nth as usize)
                .map(|[above, below]| Real(above / below))?,
            ("holding", [E(env), fields]) => {
                let accumulators = fields_of(fields).iter().map(|cell| cell.1).collect();
                E(Env { accumulators, ..env.clone() })
            }
            ("first-field", [fields]) => Any::Cell(fields_of(fields)[0]),
            ("elem", [Term(term), rest @ ..]) if self.nodes[*term].head == Head::Tuple => {
                let field = |&it: &usize| self.declared(name, &[&[Term(it)], rest].concat());
                Any::List(self.nodes[*term].operands.iter().map(field).collect::<Option<_>>()?)
            }
            ("unit" | "only", []) => N(vec![]),
            ("box", [Sh(shape), E(env)]) => N(env.sizes(shape)),
            ("in", [N(sizes), N(point)]) => Bool(is_in(sizes, point)),
            ("dims" | "subscripts", [N(all)]) => Int(all.len() as i64),
            ("appended" | "joined", [N(a), N(b)]) => N([&a[..], b].concat()),
            ("leading" | "front", [Int(at), N(all)]) => split(all, *at)[0].clone(),
            ("trailing" | "back", [Int(at), N(all)]) => split(all, *at)[1].clone(),
            ("points", [N(sizes)]) => Int(points(sizes).len() as i64),
            ("point-at", [N(sizes), Int(nth)]) => N(points(sizes)[*nth as usize].clone()),
            ("place", [N(sizes), N(point)]) => Int(place(sizes, point)),
            ("at", [A(access), E(env), N(point)]) => N(env.at(*access, point)),
            ("from", [A(access), E(env), N(at)]) => {
                N(env.from(*access, at).unwrap_or(vec![-1; access.shape.len()]))
            }
            ("trips", [Sp(space), E(env)]) => Int(env.trips(*space)),
            ("trip", [Sp(space), E(env)]) => Int(env.trip(*space)),
            ("terms-before", [Sp(space), Sh(extents), E(env), Int(end)]) => Int((0..*end)
                .map(|trip| points(&env.enter(*space, trip).sizes(extents)).len() as i64)
                .sum()),
            ("terms-in-runs", [N(extents), Int(runs)]) => {
                Int(extents[0] / runs * runs * points(&extents[1..]).len() as i64)
            }
            ("run-start", [N(extents), Int(runs), Int(nth)]) => {
                Int(extents[0] / runs * nth * points(&extents[1..]).len() as i64)
            }
            ("onward", [N(point), Int(steps)]) => {
                let mut moved = point.clone();
                moved.last_mut().into_iter().for_each(|last| *last += steps);
                N(moved)
            }
            ("enter", [Sp(space), E(env), Int(trip)]) => E(env.enter(*space, *trip)),
            ("owner", [Sp(space), A(access), E(env), N(at)]) => Int((0..env.trips(*space))
                .find(|&trip| env.enter(*space, trip).from(*access, at).is_some())
                .unwrap_or(-1)),
            ("last-trip", [Sp(space), Term(writes), E(env), N(at)]) => Int((0..env.trips(*space))
                .rfind(|&trip| self.elem(*writes, &env.enter(*space, trip), at).is_some())
                .unwrap_or(-1)),
            ("undefined", []) => Any::Cell(Cell(Type::index(), None)),
            ("constant", [Text(ty), Int(bits)]) => {
                Any::Cell(Cell(type_named(ty)?, Some(*bits as u64)))
            }
            ("number", [Any::Index(number), E(env)]) => index(env.index(*number)),
            ("position", [N(point)]) => index(point[0]),
            ("as-index", [Int(number)]) => index(*number),
            ("looked-up", [Any::Cell(cell)]) => N(vec![cell.1.map_or(-1, |bits| bits as i64)]),
            ("apply1" | "apply2" | "apply3", [Text(op), Text(ty), cells @ ..]) => {
                Any::Cell(apply(op, ty, cells).unwrap_or(Cell(type_or_index(ty), None)))
            }
            ("is-of", [Text(ty), Any::Cell(cell)]) => Bool(cell.0 == type_or_index(ty)),
            ("traps", [Text(op), Text(ty), cells @ ..]) => Bool(apply(op, ty, cells).is_none()),
            ("is-harmless", [Text(op)]) => {
                Bool(ScalarOp::named(op).is_some_and(|op| !op.may_trap()))
            }
            ("is-swapped", [Text(op)]) => {
                Bool(ScalarOp::named(op).is_some_and(|op| op == op.swapped()))
            }
            ("op-name", [Text(op)]) if ScalarOp::named(op).is_none() => Text(op.clone()),
            ("inverse", [Real(number)]) => Real(1.0 / number),
            ("rounds-to", [Text(ty), Real(number), Int(bits)]) => {
                let kind = type_named(ty)?.float_kind()?;
                Bool(kind.value_of(kind.to_bits(*number)) == kind.value_of(*bits as u64))
            }
            ("shape" | "destination", [Term(term)]) => Sh(self.types[*term].1),
            ("element" | "written", [Term(term)]) => Text(self.types[*term].0.to_string()),
            ("elem" | "leaves", [Term(term), E(env), N(point)]) => {
                Any::Cell(self.elem(*term, env, point)?)
            }
            ("reaches", [Term(writes), E(env), N(point)]) => {
                Bool(self.elem(*writes, env, point).is_some())
            }
            ("row", [Term(terms), E(env), N(point)]) => {
                Any::Row(*terms, env.clone(), point.clone())
            }
            ("term", [Any::Row(terms, env, outer), N(inner)]) => {
                Any::Cell(self.elem(*terms, env, &[&outer[..], inner].concat())?)
            }
            ("fold", _) => Any::Cell(self.fold(arguments, None).0),
            ("fold-traps", _) => Bool(self.fold(arguments, None).1),
            ("after", [.., Int(steps)]) => Any::Cell(self.fold(arguments, Some(*steps)).0),
            ("trapped", [.., Int(steps)]) => Bool(self.fold(arguments, Some(*steps)).1),
            _ if let Some(value) = events::declared(name, arguments) => value,
            _ => {
                return self.primitive(
                    Primitive::all(&self.graph).iter().find(|it| it.name == name)?,
                    arguments,
                );
            }
        })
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
