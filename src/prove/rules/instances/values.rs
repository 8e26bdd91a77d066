//! The values that an instance gives to a rule's variables, and the points and trips at which it is looked at.

use crate::eval::Cell;
use crate::ir::Type;
use crate::lang::{Access, Atom, Effects, Index, Memory, Needs, Shape, Space, Tile};
use internment::Intern;
use std::ops::Deref;

pub type Name = Intern<str>;

const MOST_RANK: usize = 8;
const MOST_LOOPS: usize = 4;
const MOST_ENVS: usize = 48;
/// Of a box whose points are listed.
const MOST_POINTS: i64 = 600;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Any {
    /// A variable that may have no value yet.
    Free(usize),
    /// A quantified variable that nothing has bound.
    Unset,
    Bool(bool),
    Int(i64),
    /// Also a float element, where floats are taken for real numbers.
    Real(f64),
    Text(Name),
    Cell(Type, Cell),
    Index(Index),
    Shape(Shape),
    Access(Access),
    Space(Space),
    Tile(Intern<Tile>),
    Effects(Effects),
    Memory(Intern<Memory>),
    Env(Env),
    Numbers(Numbers),
    /// A position among the instance's nodes.
    Term(usize),
}

impl Any {
    pub fn needs(self) -> Needs {
        match self {
            Self::Space(space) => Needs::space(space),
            Self::Index(index) => index.needs(),
            Self::Shape(shape) => shape.needs(),
            Self::Access(access) => access.needs.and(access.source.needs()),
            _ => Needs::default(),
        }
    }
}

/// A box or a point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Numbers {
    len: usize,
    all: [i16; MOST_RANK],
}

impl Deref for Numbers {
    type Target = [i16];
    fn deref(&self) -> &[i16] {
        self.all.split_at(self.len).0
    }
}

impl Numbers {
    pub fn push(&mut self, number: i64) -> Option<()> {
        (self.len < MOST_RANK && number == i64::from(number as i16)).then_some(())?;
        self.all[self.len] = number as i16;
        self.len += 1;
        Some(())
    }

    pub fn of(numbers: &[i16]) -> Option<Self> {
        Self::default().then(numbers)
    }

    pub fn then(mut self, more: &[i16]) -> Option<Self> {
        more.iter().try_for_each(|&number| self.push(number.into())).map(|()| self)
    }

    pub fn holds(self, point: Self) -> bool {
        let mut dim = 0;
        while dim < self.len && 0 <= point.all[dim] && point.all[dim] < self.all[dim] {
            dim += 1;
        }
        dim == self.len && self.len == point.len
    }

    pub fn product(self) -> Option<i64> {
        self.iter().try_fold(1_i64, |all, &size| all.checked_mul(size.max(0).into()))
    }

    /// `None` if there are too many to list.
    pub fn count(self) -> Option<i64> {
        self.product().filter(|&count| count <= MOST_POINTS)
    }

    /// In row-major order.
    pub fn point_at(mut self, mut place: i64) -> Self {
        let mut dim = self.len;
        while dim > 0 {
            dim -= 1;
            let size = i64::from(self.all[dim].max(1));
            (self.all[dim], place) = ((place % size) as i16, place / size);
        }
        self
    }

    pub fn place_of(self, point: Self) -> i64 {
        let digits = point.iter().zip(&*self);
        digits.fold(0, |outer, (&at, &size)| outer * i64::from(size) + i64::from(at))
    }
}

/// Which of two inputs a function has, its one run-time size, and the trip of each loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Env {
    pub input: u8,
    pub size: u8,
    pub trips: [u8; MOST_LOOPS],
    /// In the step of a recurrence, a position among `Instance::steps`.
    pub step: Option<u16>,
}

/// The loops that an instance mentions, and every `Env` in which each of them is at a trip.
#[derive(Clone)]
pub struct World {
    pub loops: Vec<Space>,
    pub envs: Vec<Env>,
}

/// All are equal when the function runs, but no rule knows that.
pub fn run_time_size(position: usize) -> Index {
    Atom::Symbol { position, space: Space::outermost(), is_size: true, typical: None }.into()
}

impl World {
    pub fn new(sizes: &[u8]) -> Self {
        let envs = sizes.iter().map(|&size| Env { size, ..Env::default() }).collect();
        Self { loops: vec![], envs }
    }

    /// Takes in the loops that a value mentions. `None` if those are too many, or never run.
    pub fn notice(&mut self, value: Any) -> Option<()> {
        let needs = value.needs();
        (!needs.conflicting).then_some(())?;
        needs.space.map_or(Some(()), |space| self.add(space))
    }

    fn add(&mut self, space: Space) -> Option<()> {
        if space.counts().is_empty() || self.loops.contains(&space) {
            return Some(());
        }
        let parent = space.parent()?;
        Shape::of(space.counts()).needs().met_at(parent, usize::MAX).then_some(())?;
        self.add(parent)?;
        let (nth, mut envs) = (self.loops.len(), vec![]);
        (nth < MOST_LOOPS).then_some(())?;
        for &env in &self.envs {
            // What lies around a serial loop of no trips is still to be looked at.
            for trip in 0..Some(self.trips(space, env)?.max(space.has_index().into()))
                .filter(|&it| it > 0)?
            {
                envs.push(env);
                envs.last_mut()?.trips[nth] = trip.try_into().ok()?;
            }
        }
        self.loops.push(space);
        self.envs = envs;
        (self.envs.len() <= MOST_ENVS).then_some(())
    }

    pub fn trips(&self, space: Space, env: Env) -> Option<i64> {
        self.sizes(space.counts(), env)?.count()
    }

    pub fn trip(&self, space: Space, env: Env) -> Option<i64> {
        Some(env.trips[self.loops.iter().position(|&it| it == space)?].into())
    }

    pub fn enter(&self, space: Space, mut env: Env, trip: i64) -> Option<Env> {
        self.trip(space, env)?;
        for (nth, &other) in self.loops.iter().enumerate() {
            if other.depth() >= space.depth() {
                env.trips[nth] = if other == space { trip.try_into().ok()? } else { 0 };
            }
        }
        Some(env)
    }

    pub fn index(&self, index: Index, env: Env) -> Option<i64> {
        let mut sum = index.constant_part();
        for &(atom, weight) in index.terms() {
            let value = match atom {
                Atom::Symbol { .. } => env.size.into(),
                Atom::Var(space, dim) => {
                    self.sizes(space.counts(), env)?.point_at(self.trip(space, env)?)[dim].into()
                }
                Atom::Product(a, b) => self.index(a, env)?.checked_mul(self.index(b, env)?)?,
                Atom::FloorDiv(a, divisor) => self.index(a, env)?.div_euclid(divisor),
                Atom::Min(a, b) => self.index(a, env)?.min(self.index(b, env)?),
                Atom::Max(a, b) => self.index(a, env)?.max(self.index(b, env)?),
            };
            sum = sum.checked_add(value.checked_mul(weight)?)?;
        }
        Some(sum)
    }

    /// `None` if one is negative.
    pub fn sizes(&self, shape: &[Index], env: Env) -> Option<Numbers> {
        let mut sizes = Numbers::default();
        for &size in shape {
            sizes.push(self.index(size, env).filter(|&size| size >= 0)?)?;
        }
        Some(sizes)
    }

    pub fn at(&self, access: Access, env: Env, point: Numbers) -> Option<Numbers> {
        (point.len == access.shape.len()).then_some(())?;
        let mut place = Numbers::default();
        for row in &access.rows {
            let mut at = self.index(row.offset, env)?;
            for (dim, step) in row.steps.iter().enumerate() {
                at = at.checked_add(step.checked_mul(point.all[dim].into())?)?;
            }
            place.push(at)?;
        }
        Some(place)
    }

    /// It looks only at the corners.
    pub fn stays_inside(&self, access: Access, env: Env) -> Option<bool> {
        let shape = self.sizes(&access.shape, env)?;
        let mut loops = access.needs.space.into_iter().flat_map(Space::outwards);
        // In a loop of no trips, nothing is viewed.
        if shape.contains(&0) || loops.any(|it| self.trips(it, env) == Some(0)) {
            return Some(true);
        }
        let source = self.sizes(&access.source, env)?;
        for (row, &size) in access.rows.iter().zip(&*source) {
            let mut ends = [i128::from(self.index(row.offset, env)?); 2];
            for (dim, step) in row.moving() {
                ends[usize::from(step > 0)] += i128::from(step) * i128::from(shape[dim] - 1);
            }
            if ends[0] < 0 || ends[1] >= size.into() {
                return Some(false);
            }
        }
        Some(true)
    }

    /// The last point of the view that lies at this place, if any does.
    pub fn from(&self, access: Access, env: Env, place: Numbers) -> Option<Option<Numbers>> {
        let sizes = self.sizes(&access.shape, env)?;
        for nth in (0..sizes.count()?).rev() {
            if self.at(access, env, sizes.point_at(nth))? == place {
                return Some(Some(sizes.point_at(nth)));
            }
        }
        Some(None)
    }
}
