//! The functions that `rulesets/meanings` only declares, by the real code and the real evaluator of terms.

use super::events;
use super::model::Model;
use super::values::{Any, Cell, Env, apply, fields_of, is_in, place, points, type_or_index};
use crate::check::{Evaluated, evaluate};
use crate::ir::Type;
use crate::lang::{Access, Head, Index, Node, Row, ScalarOp, Shape, Table, Tile, type_named};
use crate::rules::Primitive;
use std::rc::Rc;

impl Model<'_> {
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
    pub fn declared(&self, name: &str, arguments: &[Any]) -> Option<Any> {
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
}
