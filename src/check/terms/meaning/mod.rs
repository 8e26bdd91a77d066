//! Evaluates the constructors of `rulesets/language.egg`, on one sample of arbitrary contents.
//!
//! A read out of bounds, or an op that traps, gives an undefined element: arbitrary contents may
//! be no valid input. The index of a loop that a term mentions and does not bind is arbitrary too.

mod folds;
#[cfg(test)]
pub mod tests;

use super::definitions::{Defined, Definition, loops_around};
use crate::Array;
use crate::check::inputs::SPECIALS;
use crate::eval::{Arithmetic, Cell, Number, Probe, Scalar, try_each_point};
use crate::ir::{Type, Value, with_stack};
use crate::lang::graph::{ClassId, Graph};
use crate::lang::{Access, Atom, Head, Index, Node, Position, ScalarOp, Source, Space};
use fastrand::Rng;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::{BuildHasher, Hash};
use std::rc::Rc;

/// A larger tensor is not evaluated.
const MOST_ELEMENTS: i64 = 1 << 16;
/// The elements that one sample may compute.
const FUEL: usize = 1 << 22;
/// What it takes to evaluate a term besides its elements, counted in those.
const TERM_FUEL: usize = 16;
/// Every run-time size of a plain sample. It is ragged, and several tiles long on tiny caches.
const PLAIN_SIZE: u64 = 11;

#[derive(Clone, Copy)]
pub struct Sample {
    pub seed: u64,
    /// Sizes agree, integers are small, and each loop is at its last trip.
    pub is_plain: bool,
    /// Puts noise into float ops.
    pub probe: Option<Probe>,
}

#[derive(Clone)]
pub enum Meaning {
    /// With no size of 1. A scalar has no sizes.
    Tensor(Rc<Array>),
    Writes(Vec<Rc<Write>>),
}

pub struct Write {
    pub tile: Rc<Array>,
    pub slice: Window,
}

/// An access with numbers for its sizes and offsets.
pub struct Window {
    sizes: Vec<i64>,
    pub whole: Vec<i64>,
    /// Where each element lies in the whole, if it does.
    positions: Vec<Option<usize>>,
}

pub enum Failure {
    /// It is too large, or this sample's sizes are impossible.
    Unknown,
    IllFormed(String),
}

type Result<T> = std::result::Result<T, Failure>;

pub struct Evaluator<'a> {
    source: &'a Source,
    graph: &'a Graph,
    definitions: &'a [Option<Definition>],
    sample: Sample,
    /// The loops that are being run, outermost first, and their indices.
    running: Vec<(Space, Vec<i64>)>,
    known: FxHashMap<(ClassId, Vec<i64>), Option<Meaning>>,
    fuel: usize,
    pub arithmetic: Arithmetic,
}

fn count(sizes: &[i64]) -> usize {
    sizes.iter().product::<i64>() as usize
}

pub fn without_ones(sizes: &[i64]) -> Vec<i64> {
    sizes.iter().copied().filter(|&size| size != 1).collect()
}

fn tensor(element: Type, sizes: &[i64], cells: Vec<Cell>) -> Meaning {
    Meaning::Tensor(Rc::new(Array { element, shape: without_ones(sizes), cells }))
}

fn has_sizes(shape: &[i64], sizes: &[i64]) -> Result<()> {
    match without_ones(shape) == without_ones(sizes) {
        true => Ok(()),
        false => Err(Failure::IllFormed(format!("an operand has sizes {shape:?}, not {sizes:?}"))),
    }
}

fn scalar_function(
    op: ScalarOp,
    types: &[Type],
    result: Type,
) -> Result<impl Fn(&mut Arithmetic, &[Cell]) -> Cell + use<>> {
    let values: Vec<Value> = types.iter().map(|&ty| Value::new(ty)).collect();
    let op = op.apply(&values, result);
    let is_swapped = op.operands != values;
    let scalar = Scalar::of(&op).map_err(|_| Failure::Unknown)?;
    Ok(move |arithmetic: &mut Arithmetic, cells: &[Cell]| {
        let mut operands = [Some(0); 3];
        operands[..cells.len()].copy_from_slice(cells);
        operands.swap(0, usize::from(is_swapped));
        arithmetic.apply(&scalar, operands, 0).ok().flatten()
    })
}

pub fn overwritten(mut array: Array, writes: &[Rc<Write>]) -> Result<Array> {
    for write in writes {
        has_sizes(&array.shape, &write.slice.whole)?;
        for (position, &cell) in write.slice.positions.iter().zip(&write.tile.cells) {
            array.cells[position.ok_or(Failure::Unknown)?] = cell;
        }
    }
    Ok(array)
}

impl<'a> Evaluator<'a> {
    pub fn new(
        source: &'a Source,
        graph: &'a Graph,
        definitions: &'a [Option<Definition>],
        sample: Sample,
    ) -> Self {
        let (running, known) = Default::default();
        Self {
            source,
            graph,
            definitions,
            sample,
            running,
            known,
            fuel: FUEL,
            arithmetic: Arithmetic::new(sample.probe),
        }
    }

    fn spend(&mut self, elements: usize) -> Result<()> {
        self.fuel = self.fuel.saturating_sub(elements);
        if self.fuel > 0 { Ok(()) } else { Err(Failure::Unknown) }
    }

    fn random(&self, key: impl Hash) -> Rng {
        Rng::with_seed(FxBuildHasher.hash_one((self.sample.seed, key)))
    }

    pub fn class(&mut self, class: ClassId) -> Result<Meaning> {
        let Definition { defined, loops } =
            self.definitions[class].as_ref().ok_or(Failure::Unknown)?;
        let key = (class, self.points(loops.iter().copied())?);
        if !self.known.contains_key(&key) {
            let meaning = with_stack(|| match defined {
                Defined::Arbitrary(position, space) => self.input(class, *position, *space),
                &Defined::As(Node { head: Head::Running(space), .. }) => {
                    self.var(space, 0).and_then(|trip| self.before_trip(class, space, trip))
                }
                Defined::As(node) => self.node(node),
            });
            self.known.insert(key.clone(), meaning.ok());
        }
        self.known[&key].clone().ok_or(Failure::Unknown)
    }

    fn input(&mut self, class: ClassId, position: Position, space: Space) -> Result<Meaning> {
        let term = &self.source.terms[position];
        let element = term.element.ok_or(Failure::Unknown)?;
        if let Head::Size(_) = term.node.head {
            let size = if self.sample.is_plain { PLAIN_SIZE } else { self.random(class).u64(..7) };
            return Ok(tensor(element, &[], vec![Some(size)]));
        }
        let sizes = term.shape.map_or(Ok(vec![]), |shape| self.sizes(&shape))?;
        let point = self.points(loops_around(Some(space)))?;
        self.arbitrary(element, &sizes, (class, point)).map(|array| Meaning::Tensor(array.into()))
    }

    /// The same key gives the same contents.
    pub fn arbitrary(&mut self, element: Type, sizes: &[i64], key: impl Hash) -> Result<Array> {
        let number = Number::of(element).map_err(|_| Failure::Unknown)?;
        let (mut random, Sample { is_plain, .. }) = (self.random(key), self.sample);
        let mut draw = || match number.float {
            Some(kind) if !is_plain && random.u8(..8) == 0 => {
                kind.to_bits(SPECIALS[random.usize(..SPECIALS.len())])
            }
            Some(kind) => kind.to_bits(random.f64().mul_add(4.0, -2.0)),
            None if is_plain || element.is_index() => number.wrap(random.i128(0..4)),
            None => number.wrap(random.i128(..)),
        };
        self.spend(count(sizes))?;
        let cells = (0..count(sizes)).map(|_| Some(draw())).collect();
        Ok(Array { element, shape: without_ones(sizes), cells })
    }

    /// The indices of these loops, one after another.
    fn points(&mut self, loops: impl Iterator<Item = Space>) -> Result<Vec<i64>> {
        let vars = loops.flat_map(|space| (0..space.counts().len()).map(move |dim| (space, dim)));
        vars.map(|(space, dim)| self.var(space, dim)).collect()
    }

    fn var(&mut self, space: Space, dim: usize) -> Result<i64> {
        if let Some((_, point)) = self.running.iter().rfind(|(running, _)| *running == space) {
            return Ok(point[dim]);
        }
        match self.index(space.counts()[dim])? {
            ..=0 => Err(Failure::Unknown),
            trips if self.sample.is_plain => Ok(trips - 1),
            trips => Ok(self.random((space.depth(), dim)).i64(0..trips)),
        }
    }

    fn index(&mut self, index: Index) -> Result<i64> {
        index.terms().iter().try_fold(index.constant_part(), |sum, &(atom, weight)| {
            let value = match atom {
                Atom::Symbol { position, .. } => {
                    let class = self.graph.class_at.get(&position).ok_or(Failure::Unknown)?;
                    self.scalar(*class)?.cells[0].ok_or(Failure::Unknown)? as i64
                }
                Atom::Var(space, dim) => self.var(space, dim)?,
                Atom::Product(a, b) => self.index(a)?.wrapping_mul(self.index(b)?),
                Atom::FloorDiv(a, divisor) => self.index(a)?.div_euclid(divisor),
                Atom::Min(a, b) => self.index(a)?.min(self.index(b)?),
                Atom::Max(a, b) => self.index(a)?.max(self.index(b)?),
            };
            Ok(sum.wrapping_add(value.wrapping_mul(weight)))
        })
    }

    pub fn sizes(&mut self, shape: &[Index]) -> Result<Vec<i64>> {
        let sizes = shape.iter().map(|&size| self.index(size)).collect::<Result<Vec<_>>>()?;
        let bound = sizes.iter().fold(1_i64, |count, &size| count.saturating_mul(size.max(1)));
        let is_possible = bound <= MOST_ELEMENTS && sizes.iter().all(|&size| size >= 0);
        is_possible.then_some(sizes).ok_or(Failure::Unknown)
    }

    fn array(&mut self, class: ClassId) -> Result<Rc<Array>> {
        match self.class(class)? {
            Meaning::Tensor(array) => Ok(array),
            Meaning::Writes(_) => Err(Failure::Unknown),
        }
    }

    fn sized(&mut self, class: ClassId, sizes: &[i64]) -> Result<Rc<Array>> {
        let array = self.array(class)?;
        has_sizes(&array.shape, sizes).map(|()| array)
    }

    fn scalar(&mut self, class: ClassId) -> Result<Rc<Array>> {
        self.sized(class, &[])
    }

    fn writes(&mut self, class: ClassId) -> Result<Vec<Rc<Write>>> {
        match self.class(class)? {
            Meaning::Writes(writes) => Ok(writes),
            Meaning::Tensor(_) => Err(Failure::Unknown),
        }
    }

    /// The sizes of a view, and each of its elements' subscripts, one row after another.
    fn subscripts(&mut self, access: Access) -> Result<(Vec<i64>, Vec<i64>)> {
        let (sizes, mut all) = (self.sizes(&access.shape)?, vec![]);
        let offsets = access.rows.iter().map(|row| self.index(row.offset));
        let offsets = offsets.collect::<Result<Vec<_>>>()?;
        self.spend(count(&sizes))?;
        try_each_point(&sizes, |point| {
            all.extend(access.rows.iter().zip(&offsets).map(|(row, &offset)| {
                let moves = row.steps.iter().zip(point).map(|(step, &at)| step.wrapping_mul(at));
                moves.fold(offset, i64::wrapping_add)
            }));
            Ok(())
        })?;
        Ok((sizes, all))
    }

    fn window(&mut self, access: Access) -> Result<Window> {
        let ((sizes, subscripts), whole) = (self.subscripts(access)?, self.sizes(&access.source)?);
        let position = |element: usize| {
            let mut rows = subscripts[element * whole.len()..].iter().zip(&whole);
            rows.try_fold(0, |outer, (&at, &size)| {
                (0..size).contains(&at).then(|| outer * size as usize + at as usize)
            })
        };
        let positions = (0..count(&sizes)).map(position).collect();
        Ok(Window { sizes, whole, positions })
    }

    fn view(&mut self, operands: &[ClassId], access: Access) -> Result<Meaning> {
        let Window { sizes, whole, positions } = self.window(access)?;
        let source = self.sized(operands[0], &whole)?;
        let outside = operands.get(1).map(|&outside| self.sized(outside, &sizes)).transpose()?;
        let cell = |(nth, position): (usize, Option<usize>)| match position {
            Some(position) => source.cells[position],
            None => outside.as_ref()?.cells[nth],
        };
        Ok(tensor(source.element, &sizes, positions.into_iter().enumerate().map(cell).collect()))
    }

    fn write(&mut self, tile: ClassId, access: Access) -> Result<Write> {
        let slice = self.window(access)?;
        Ok(Write { tile: self.sized(tile, &slice.sizes)?, slice })
    }

    fn map(&mut self, op: ScalarOp, result: Type, operands: &[ClassId]) -> Result<Meaning> {
        let sizes = self.array(operands[0])?.shape.clone();
        let arrays = operands.iter().map(|&operand| self.sized(operand, &sizes));
        let arrays = arrays.collect::<Result<Vec<_>>>()?;
        let function =
            scalar_function(op, &Vec::from_iter(arrays.iter().map(|a| a.element)), result)?;
        self.spend(count(&sizes))?;
        let cell = |nth: usize| {
            let cells: [Cell; 3] = std::array::from_fn(|k| arrays.get(k)?.cells[nth]);
            function(&mut self.arithmetic, &cells[..arrays.len()])
        };
        Ok(tensor(result, &sizes, (0..count(&sizes)).map(cell).collect()))
    }

    /// A `Reduce`, with its terms in order or else last first.
    pub fn fold(&mut self, node: &Node<ClassId>, backwards: bool) -> Result<Meaning> {
        let Head::Reduce(op, ty, extents) = node.head else { return Err(Failure::Unknown) };
        let (init, extents) = (self.array(node.operands[0])?, self.sizes(&extents)?);
        let terms = self.sized(node.operands[1], &[&init.shape[..], &extents].concat())?;
        let (function, length) = (scalar_function(op, &[ty, ty], ty)?, count(&extents));
        self.spend(terms.cells.len())?;
        let cell = |(nth, &start): (usize, &Cell)| {
            let own = terms.cells[nth * length..][..length].iter();
            let step = |so_far: Cell, &term: &Cell| function(&mut self.arithmetic, &[so_far, term]);
            if backwards { own.rfold(start, step) } else { own.fold(start, step) }
        };
        Ok(tensor(ty, &init.shape, init.cells.iter().enumerate().map(cell).collect()))
    }

    fn run(&mut self, space: Space, body: ClassId) -> Result<Vec<Rc<Write>>> {
        let trips: Vec<Index> =
            space.counts().iter().map(|trips| trips.maximum(0.into())).collect();
        let mut all = vec![];
        try_each_point(&self.sizes(&trips)?, |point| {
            self.running.push((space, point.into()));
            let writes = self.writes(body);
            self.running.pop();
            all.extend(writes?);
            self.spend(TERM_FUEL)
        })?;
        Ok(all)
    }

    pub fn node(&mut self, node: &Node<ClassId>) -> Result<Meaning> {
        self.spend(TERM_FUEL)?;
        let operands = &node.operands[..];
        let filled =
            |element, sizes: Vec<i64>, cell| tensor(element, &sizes, vec![cell; count(&sizes)]);
        Ok(match node.head {
            Head::Const(ty, bits) => filled(ty, vec![], Some(bits)),
            Head::Number(index) => filled(Type::index(), vec![], Some(self.index(index)? as u64)),
            Head::Empty(ty, shape) => filled(ty, self.sizes(&shape)?, None),
            Head::Splat(shape) => {
                let scalar = self.scalar(operands[0])?;
                filled(scalar.element, self.sizes(&shape)?, scalar.cells[0])
            }
            Head::Table(table) => {
                let cells = table.bits().into_iter().flatten().map(Some).collect();
                tensor(table.element, &self.sizes(&table.shape)?, cells)
            }
            Head::Iota(access) if access.rows.len() == 1 => {
                let (sizes, subscripts) = self.subscripts(access)?;
                tensor(
                    Type::index(),
                    &sizes,
                    subscripts.iter().map(|&at| Some(at as u64)).collect(),
                )
            }
            Head::View(access) | Head::Prepacked(access) | Head::Padded(access) => {
                self.view(operands, access)?
            }
            Head::Merge(split) => {
                let write = self.write(operands[0], split)?;
                let (element, shape) = (write.tile.element, write.slice.whole.clone());
                let empty = Array { element, cells: vec![None; count(&shape)], shape };
                let Array { shape, cells, .. } = overwritten(empty, &[write.into()])?;
                tensor(element, &shape, cells)
            }
            Head::Map(op, ty) => self.map(op, ty, operands)?,
            Head::Gather => {
                let (table, at) = (self.array(operands[0])?, self.array(operands[1])?);
                let cell = |&at: &Cell| *table.cells.get(usize::try_from(at?).ok()?)?;
                tensor(table.element, &at.shape, at.cells.iter().map(cell).collect())
            }
            Head::Reduce(..) => self.fold(node, false)?,
            Head::Recurrence(ty, extents) => self.recurrence(ty, extents, operands)?,
            Head::Sweep(space) => {
                let trips = self.index(space.counts()[0])?;
                self.before_trip(operands[0], space, trips)?
            }
            Head::Provided if self.scalar(operands[0])?.cells[0] == Some(1) => {
                self.class(operands[1])?
            }
            Head::Stored | Head::Pack | Head::Blockwise => self.class(operands[0])?,
            Head::Par(space) => {
                let (init, writes) = (self.array(operands[0])?, self.run(space, operands[1])?);
                self.spend(init.cells.len())?;
                Meaning::Tensor(overwritten(Array::clone(&init), &writes)?.into())
            }
            Head::Write(access) => Meaning::Writes(vec![self.write(operands[0], access)?.into()]),
            Head::Then => {
                Meaning::Writes([self.writes(operands[0])?, self.writes(operands[1])?].concat())
            }
            Head::When(_, holds) => {
                match self.scalar(operands[0])?.cells[0] == Some(holds.into()) {
                    true => self.class(operands[1])?,
                    false => Meaning::Writes(vec![]),
                }
            }
            Head::Nest(space) => Meaning::Writes(self.run(space, operands[0])?),
            _ => return Err(Failure::Unknown),
        })
    }
}
