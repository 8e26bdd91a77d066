//! The values that the formulas of `rulesets/meanings` range over.

use super::events::Event;
use crate::eval::{Scalar, try_each_point};
use crate::ir::{Type, Value};
use crate::lang::{Access, Atom, Effects, Index, Memory, ScalarOp, Shape, Space, Tile, type_named};
use egglog::sort::{BaseValues, F, S};
use std::collections::BTreeMap;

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

pub fn is_in(sizes: &[i64], point: &[i64]) -> bool {
    sizes.len() == point.len() && point.iter().zip(sizes).all(|(at, &size)| (0..size).contains(at))
}

pub fn place(sizes: &[i64], point: &[i64]) -> i64 {
    point.iter().zip(sizes).fold(0, |outer, (at, size)| outer * size + at)
}

impl Env {
    pub fn sizes(&self, shape: &[Index]) -> Vec<i64> {
        shape.iter().map(|&size| self.index(size)).collect()
    }

    pub fn trips(&self, space: Space) -> i64 {
        self.sizes(space.counts()).iter().map(|&count| count.max(0)).product()
    }

    pub fn indices(&self, space: Space) -> Vec<i64> {
        let trip = self.trip(space) as usize;
        points(&self.sizes(space.counts()))
            .get(trip)
            .cloned()
            .unwrap_or(vec![0; space.counts().len()])
    }

    pub fn index(&self, index: Index) -> i64 {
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

    pub fn from(&self, access: Access, place: &[i64]) -> Option<Vec<i64>> {
        points(&self.sizes(&access.shape))
            .into_iter()
            .rfind(|point| self.at(access, point) == place)
    }
}

/// A test gives `true`, and so does a relation.
pub fn unwrapped(values: &BaseValues, sort: &str, value: egglog::Value) -> Any {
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
pub fn fields_of(value: &Any) -> Vec<Cell> {
    match value {
        Any::List(parts) => parts.iter().flat_map(fields_of).collect(),
        Any::Cell(cell) => vec![*cell],
        other => panic!("{other:?} has no fields"),
    }
}

pub fn type_or_index(name: &str) -> Type {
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
