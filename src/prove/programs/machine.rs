//! Runs a function on unknown inputs: the state, and the elements of tensors and buffers.
//!
//! A tensor is a function from subscripts to an element, so its sizes need not be known.

use crate::ir::{Op, Type, ValueMap, with_stack};
use crate::prove::scalars::{Cell, Scalars};
use crate::prove::terms::{INDEX, Term, Terms};
use crate::{Error, Result};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The ops that one run may take and the elements that it may look up, and likewise the terms of both runs.
const MOST_STEPS: usize = 1 << 19;

#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    /// A position in `Machine::contents`.
    id: usize,
    pub sizes: Vec<Term>,
}

/// Which elements of a tensor or a buffer a slice takes.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    pub sizes: Vec<Term>,
    /// One for each dimension of the whole.
    pub subscripts: Vec<Subscript>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Subscript {
    pub offset: Term,
    /// The slice's dimension that it moves with, and by how much.
    pub along: Option<(usize, Term)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Val {
    Scalar(Cell),
    Tensor(Tensor),
    /// A position in `Machine::buffers`.
    MemRef(usize, Window),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    Heap,
    Borrowed,
    ReadOnly,
}

#[derive(Clone)]
pub struct Buffer {
    pub contents: Tensor,
    pub is_live: Term,
    pub storage: Storage,
}

type Contents<'a> = Rc<dyn Fn(&mut Machine<'a>, &[Term]) -> Result<Cell> + 'a>;

/// What an op's body sees.
#[derive(Clone)]
pub struct Scope {
    pub values: ValueMap<Val>,
    pub buffers: Vec<Buffer>,
    /// The condition under which control is here.
    pub path: Term,
    /// The index of each linalg op, or other op with a body for each element, that lies around.
    pub nests: Vec<Vec<Term>>,
}

pub struct Machine<'a> {
    pub scalars: &'a Scalars,
    pub terms: &'a Terms,
    /// The op whose body holds the functions.
    pub module: &'a Op,
    pub scope: Scope,
    /// Each is a condition under which the run is undefined.
    pub faults: Vec<Term>,
    /// A loop whose trips are not constant runs this many times.
    pub most_trips: usize,
    /// Each is a condition under which such a loop would run on.
    pub overruns: Vec<Term>,
    /// The position, the subscripts and the value of each element of an argument that was looked up.
    pub reads: Vec<(usize, Vec<Term>, Term)>,
    pub calls: usize,
    contents: Vec<Contents<'a>>,
    known: FxHashMap<(usize, Vec<Term>), Cell>,
    steps: usize,
}

impl Val {
    pub fn cell(&self) -> Result<Cell> {
        match self {
            Self::Scalar(cell) => Ok(*cell),
            _ => Err(Error::undecided("a tensor stands where the encoding has only scalars")),
        }
    }

    pub fn sizes(&self) -> &[Term] {
        match self {
            Self::Scalar(_) => &[],
            Self::Tensor(Tensor { sizes, .. }) | Self::MemRef(_, Window { sizes, .. }) => sizes,
        }
    }
}

impl Window {
    pub fn whole(t: &Terms, sizes: &[Term]) -> Self {
        let plain = |dim| Subscript { offset: t.index(0), along: Some((dim, t.index(1))) };
        Self { sizes: sizes.to_vec(), subscripts: (0..sizes.len()).map(plain).collect() }
    }

    pub fn place(&self, t: &Terms, point: &[Term]) -> Vec<Term> {
        let at = |it: &Subscript| {
            it.along.map_or(it.offset, |(dim, step)| t.plus(it.offset, t.times(point[dim], step)))
        };
        self.subscripts.iter().map(at).collect()
    }

    /// A slice of this slice.
    pub fn then(&self, t: &Terms, next: Self) -> Self {
        let compose = |&own: &Subscript| {
            let Some((dim, step)) = own.along else { return own };
            let Subscript { offset, along } = next.subscripts[dim];
            let along = along.map(|(dim, inner)| (dim, t.times(inner, step)));
            Subscript { offset: t.plus(own.offset, t.times(offset, step)), along }
        };
        Self { subscripts: self.subscripts.iter().map(compose).collect(), sizes: next.sizes }
    }

    /// Whether it takes this element of the whole, and as which of its own.
    fn find(&self, t: &Terms, place: &[Term]) -> Result<(Term, Vec<Term>)> {
        let (mut point, mut conditions) = (self.sizes.clone(), vec![]);
        for (&Subscript { offset, along }, &at) in self.subscripts.iter().zip(place) {
            let Some((dim, step)) = along else {
                conditions.push(t.equal(at, offset));
                continue;
            };
            if t.as_index(step).is_none_or(|step| step <= 0) {
                return Err(Error::undecided("a write has a stride that is no positive constant"));
            }
            let (quotient, remainder) = t.divide(t.minus(at, offset), step);
            conditions.extend([t.not(t.below(at, offset)), t.equal(remainder, t.index(0))]);
            point[dim] = quotient;
        }
        Ok((t.all([t.all(conditions), t.is_within(&point, &self.sizes)]), point))
    }
}

/// Any one point of this rank. Ops of both programs that lie equally deep share it, so that what the original
/// promises of a point is known where the other may go wrong.
pub fn any_point(t: &Terms, depth: usize, rank: usize) -> Vec<Term> {
    (0..rank).map(|dim| t.unknown(INDEX, &format!("point {depth} {dim}"), &[])).collect()
}

impl<'a> Machine<'a> {
    pub fn new(scalars: &'a Scalars, module: &'a Op, most_trips: usize) -> Self {
        let terms = &scalars.terms;
        Self {
            scalars,
            terms,
            module,
            scope: Scope {
                values: ValueMap::default(),
                buffers: vec![],
                path: terms.truth(true),
                nests: vec![],
            },
            faults: vec![],
            most_trips,
            overruns: vec![],
            reads: vec![],
            calls: 0,
            contents: vec![],
            known: FxHashMap::default(),
            steps: 0,
        }
    }

    pub fn spend(&mut self) -> Result<()> {
        self.steps += 1;
        match self.steps.max(self.terms.count()) > MOST_STEPS {
            true => {
                Err(Error::undecided(format!("its formula takes over {MOST_STEPS} steps to build")))
            }
            false => Ok(()),
        }
    }

    pub fn fail_if(&mut self, condition: Term) {
        self.faults.push(self.terms.all([self.scope.path, condition]));
    }

    pub fn require(&mut self, condition: Term) {
        self.fail_if(self.terms.not(condition));
    }

    /// A scalar that decides what runs or what is addressed, and so must be defined.
    pub fn number(&mut self, value: &Val) -> Result<Term> {
        let Cell { value, is_defined } = value.cell()?;
        self.require(is_defined);
        Ok(value)
    }

    pub fn numbers(&mut self, values: &[Val]) -> Result<Vec<Term>> {
        values.iter().map(|value| self.number(value)).collect()
    }

    pub fn scalar(&self, value: Term) -> Val {
        Val::Scalar(self.scalars.defined(value))
    }

    /// Runs a job that control reaches only under a condition.
    pub fn when<T>(
        &mut self,
        condition: Term,
        job: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let before = self.scope.path;
        self.scope.path = self.terms.all([before, condition]);
        let result = job(self);
        self.scope.path = before;
        result
    }

    pub fn tensor(
        &mut self,
        sizes: Vec<Term>,
        contents: impl Fn(&mut Self, &[Term]) -> Result<Cell> + 'a,
    ) -> Tensor {
        self.contents.push(Rc::new(contents));
        Tensor { id: self.contents.len() - 1, sizes }
    }

    pub fn filled(&mut self, sizes: Vec<Term>, cell: Cell) -> Tensor {
        sizes.iter().for_each(|&size| self.fail_if(self.terms.is_negative(size)));
        self.tensor(sizes, move |_, _| Ok(cell))
    }

    /// A tensor whose elements an op computes, as if here and now. What may go wrong there is looked for at any one point.
    pub fn computed(
        &mut self,
        op: &Op,
        sizes: Vec<Term>,
        element: impl Fn(&mut Self, &[Term]) -> Result<Cell> + 'a,
    ) -> Result<Tensor> {
        let mut values = ValueMap::default();
        op.walk(&mut |inner| {
            values.extend(
                inner
                    .operands
                    .iter()
                    .filter_map(|it| Some((*it, self.scope.values.get(it)?.clone()))),
            );
        });
        let Scope { buffers, path, nests, .. } = &self.scope;
        let scope = Scope { values, buffers: buffers.clone(), path: *path, nests: nests.clone() };
        let (own, point) = (sizes.clone(), any_point(self.terms, nests.len(), sizes.len()));
        let tensor = self.tensor(sizes, move |this, point| {
            let around = std::mem::replace(&mut this.scope, scope.clone());
            this.scope.nests.push(point.to_vec());
            let cell = this.when(this.terms.is_within(point, &own), |this| element(this, point));
            this.scope = around;
            cell
        });
        self.element(&tensor, &point)?;
        Ok(tensor)
    }

    /// It may be anything where the point lies outside.
    pub fn element(&mut self, tensor: &Tensor, point: &[Term]) -> Result<Cell> {
        let key = (tensor.id, point.to_vec());
        if let Some(&cell) = self.known.get(&key) {
            return Ok(cell);
        }
        self.spend()?;
        let contents = self.contents[tensor.id].clone();
        let cell = with_stack(|| contents(self, point))?;
        self.known.insert(key, cell);
        Ok(cell)
    }

    pub fn load(&mut self, from: &Val, point: &[Term]) -> Result<Cell> {
        self.require(self.terms.is_within(point, from.sizes()));
        let tensor = self.read(from)?;
        self.element(&tensor, point)
    }

    pub fn slice(&mut self, whole: Tensor, window: Window) -> Tensor {
        if window == Window::whole(self.terms, &whole.sizes) {
            return whole;
        }
        self.tensor(window.sizes.clone(), move |this, point| {
            this.element(&whole, &window.place(this.terms, point))
        })
    }

    /// What a value holds now. A scalar has no dimensions.
    pub fn read(&mut self, value: &Val) -> Result<Tensor> {
        Ok(match value {
            Val::Scalar(cell) => self.filled(vec![], *cell),
            Val::Tensor(tensor) => tensor.clone(),
            Val::MemRef(buffer, window) => {
                let Buffer { contents, is_live, .. } = self.scope.buffers[*buffer].clone();
                self.require(is_live);
                self.slice(contents, window.clone())
            }
        })
    }

    /// The whole, with the part in that slice where the condition holds.
    pub fn inserted(
        &mut self,
        whole: Tensor,
        window: Window,
        part: Tensor,
        condition: Term,
    ) -> Tensor {
        self.tensor(whole.sizes.clone(), move |this, place| {
            let (is_taken, point) = window.find(this.terms, place)?;
            this.either(this.terms.all([condition, is_taken]), (&part, &point), (&whole, place))
        })
    }

    fn either(
        &mut self,
        condition: Term,
        then: (&Tensor, &[Term]),
        otherwise: (&Tensor, &[Term]),
    ) -> Result<Cell> {
        match self.terms.as_constant(condition) {
            Some(0) => self.element(otherwise.0, otherwise.1),
            Some(_) => self.element(then.0, then.1),
            None => Ok(self.scalars.choose(
                condition,
                self.element(then.0, then.1)?,
                self.element(otherwise.0, otherwise.1)?,
            )),
        }
    }

    /// The buffer, for an op that changes it.
    pub fn changed(&mut self, buffer: usize) -> Result<&mut Buffer> {
        if !self.scope.nests.is_empty() {
            return Err(Error::undecided("a body that computes one element also changes memory"));
        }
        let Buffer { is_live, storage, .. } = self.scope.buffers[buffer];
        self.require(self.terms.all([is_live, self.terms.truth(storage != Storage::ReadOnly)]));
        Ok(&mut self.scope.buffers[buffer])
    }

    pub fn write(&mut self, buffer: usize, window: Window, part: Tensor) -> Result<()> {
        let before = self.changed(buffer)?.contents.clone();
        self.scope.buffers[buffer].contents = self.inserted(before, window, part, self.scope.path);
        Ok(())
    }

    pub fn allocate(&mut self, contents: Tensor, storage: Storage) -> Val {
        let window = Window::whole(self.terms, &contents.sizes);
        self.scope.buffers.push(Buffer { contents, is_live: self.scope.path, storage });
        Val::MemRef(self.scope.buffers.len() - 1, window)
    }

    pub fn merge(
        &mut self,
        condition: Term,
        then: Vec<Val>,
        otherwise: Vec<Val>,
    ) -> Result<Vec<Val>> {
        let t = self.terms;
        let merge = |pair: (Val, Val)| match (t.as_constant(condition), pair) {
            (Some(0), (_, otherwise)) => Ok(otherwise),
            (known, (then, otherwise)) if known.is_some() || then == otherwise => Ok(then),
            (_, (Val::Scalar(a), Val::Scalar(b))) => {
                Ok(Val::Scalar(self.scalars.choose(condition, a, b)))
            }
            (_, (Val::Tensor(a), Val::Tensor(b))) => {
                let sizes = a
                    .sizes
                    .iter()
                    .zip(&b.sizes)
                    .map(|(&a, &b)| t.choose(condition, a, b))
                    .collect();
                Ok(Val::Tensor(
                    self.tensor(sizes, move |this, at| this.either(condition, (&a, at), (&b, at))),
                ))
            }
            _ => Err(Error::undecided("which memref a value is depends on the input")),
        };
        then.into_iter().zip(otherwise).map(merge).collect()
    }

    /// Requires the sizes that a type states.
    pub fn conform(&mut self, value: &Val, ty: Type) {
        let t = self.terms;
        let stated = value.sizes().iter().zip(ty.shape());
        self.require(
            t.all(stated.filter_map(|(&size, dim)| Some(t.equal(size, t.index((*dim)?))))),
        );
    }
}
