//! Draws small values of each kind.

use super::Instance;
use super::goals::{Kind, Task};
use super::values::{Any, Name, run_time_size};
use crate::lang::{
    Access, Atom, Index, Origin, Row, ScalarOp, Shape, Space, Tile, Trips, type_named,
};
use fastrand::Rng;

/// Draws for an access that has the source and the shape that are asked for.
const TRIES: usize = 12;
const TYPES: [&str; 12] =
    ["f32", "f32", "f32", "f32", "i32", "i32", "i32", "i8", "f16", "bf16", "i16", "index"];
const RARE_TYPES: [&str; 5] = ["i1", "i2", "i3", "i64", "f64"];
const OPS: [&str; 28] = [
    "arith.addf",
    "arith.subf",
    "arith.mulf",
    "arith.divf",
    "arith.maximumf",
    "arith.maxnumf",
    "arith.subf swapped",
    "arith.addi",
    "arith.subi",
    "arith.muli",
    "arith.maxsi",
    "arith.xori",
    "arith.cmpi slt",
    "arith.cmpf ogt",
    "math.powf",
    "math.fpowi",
    "arith.select",
    "math.fma",
    "arith.negf",
    "math.exp",
    "math.sqrt",
    "math.tanh",
    "math.absi",
    "math.ctpop",
    "arith.extf",
    "arith.extsi",
    "arith.trunci",
    "arith.sitofp",
];
const TRAPPING: [&str; 2] = ["arith.divsi", "arith.remui"];
const INTEGERS: [i64; 20] = [0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 8, 16, 32, 64, 4096, -1];
/// Three of these have more points than an `i32` counts. No claim that needs their elements is tried.
const LARGE: i64 = 2048;
const REALS: [f64; 12] = [-2.0, -2.0, -1.5, -0.25, 0.0, 0.5, 0.5, 2.0, 2.0, 3.0, 1e-6, 1e6];

/// The count of a loop that has no trips in some runs. Rules may or may not know that it is never negative.
pub fn maybe_no_trips(random: &mut Rng) -> Index {
    let count = run_time_size(0) + -1;
    if random.bool() { count } else { count.maximum(0.into()) }
}

/// What the values of one instance have in common, so that they often fit one another.
pub struct Style {
    ty: Name,
    sizes: Vec<Index>,
    /// The function's body, a loop in that, and one in that loop.
    pub spaces: [Space; 3],
    pub is_dynamic: bool,
    /// Whether sizes may change from trip to trip.
    is_ragged: bool,
    /// How many of 20 ops of a program are branches.
    pub branches: u8,
}

impl Style {
    pub fn sizes(random: &mut Rng) -> Vec<Index> {
        let ([n, renamed], [two, three]) = ([0, 1].map(run_time_size), [2, 3].map(Index::from));
        match random.u8(..24) {
            0..2 => vec![two],
            2..7 => vec![two, three],
            7..9 => vec![two, 4.into()],
            9..12 => vec![two, three, 4.into(), 6.into()],
            12..14 => vec![two, two, 5.into(), 8.into()],
            14 => vec![two, n],
            15 => vec![two, n + 1],
            16..19 => vec![two, n + -1],
            19..22 => vec![n, renamed],
            22 => vec![two, LARGE.into()],
            _ => vec![LARGE.into()],
        }
    }

    pub fn draw(random: &mut Rng, sizes: Vec<Index>) -> Self {
        let is_dynamic = sizes.iter().any(|size| size.as_constant().is_none());
        let mut spaces = [Space::outermost(); 3];
        for depth in 1..3 {
            let (number, count) = (depth as u32, [2, 2, 2, 2, 2, 3, 3, 1][random.usize(..8)]);
            let origin = match random.u8(..8) {
                0..2 => Origin::Counted(number, Trips::Running),
                2 => Origin::Counted(number, Trips::Exact),
                3..6 => Origin::Loop(number),
                _ => Origin::Tiling,
            };
            // Such a loop may have no trips.
            let may_be_empty = is_dynamic && origin == Origin::Counted(1, Trips::Exact);
            let count = if may_be_empty { maybe_no_trips(random) } else { count.into() };
            let is_threaded = !matches!(origin, Origin::Counted(..)) && random.bool();
            spaces[depth] = spaces[depth - 1].child(origin, vec![count], is_threaded);
        }
        let ty = TYPES[random.usize(..TYPES.len())].into();
        Self { ty, sizes, spaces, is_dynamic, is_ragged: random.u8(..6) == 0, branches: 0 }
    }
}

impl Instance<'_> {
    pub(super) fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    pub(super) fn draw(&mut self, variable: usize) -> Option<Any> {
        Some(match self.state.variables[variable].kind {
            Kind::Bool => Any::Bool(Any::Free(variable) != self.ideal && self.random.bool()),
            Kind::Int => Any::Int(self.random.choice(INTEGERS)?),
            Kind::Few => Any::Int(self.random.choice([0, 0, 0, 0, 1, 1, 1, 2, 2, 3, 4, 64])?),
            Kind::Size => Any::Int(self.random.choice([1, 2, 2, 2, 2, 2, 3, 3, 3, 4, 5])?),
            Kind::Real => Any::Real(self.random.choice(REALS)?),
            Kind::Bits => {
                let is_own = |task: &Task| matches!(task, &Task::Fits([_, bits]) if self.resolved(bits) == Any::Free(variable));
                let ty = match self
                    .state
                    .goals
                    .iter()
                    .map(|goal| &goal.task)
                    .find(|task| is_own(task))
                {
                    Some(&Task::Fits([ty, _])) if let Any::Text(ty) = self.resolved(ty) => ty,
                    _ => self.style.ty,
                };
                Any::Int(match type_named(&ty)?.float_kind() {
                    Some(kind) => kind.to_bits(self.random.choice(REALS)?) as i64,
                    None => self.random.i64(0..5),
                })
            }
            kind @ (Kind::Op | Kind::Text) => {
                let is_like = |text: &&Name| ScalarOp::named(text).is_some() == (kind == Kind::Op);
                let spelled = self
                    .random
                    .choice(Vec::from_iter(self.spelled.iter().filter(is_like)))
                    .copied();
                Any::Text(match (kind, self.random.u8(..10), spelled) {
                    (_, 0..3, Some(text)) => text,
                    (Kind::Op, 3 | 4, _) => self.random.choice(TRAPPING)?.into(),
                    (Kind::Op, ..) => self.random.choice(OPS)?.into(),
                    (_, 3, _) => self.random.choice(RARE_TYPES)?.into(),
                    (_, 4..6, _) => self.random.choice(TYPES)?.into(),
                    _ => self.style.ty,
                })
            }
            Kind::Index => {
                Any::Index(self.trip().map_or(0.into(), |(trip, _)| trip) + self.random.i64(0..3))
            }
            Kind::Space => {
                let loops = self.state.world.loops.clone();
                let known = self.random.choice(loops).filter(|_| self.chance(30));
                Any::Space(
                    known.unwrap_or(
                        self.style.spaces[[0, 0, 0, 1, 1, 1, 2][self.random.usize(..7)]],
                    ),
                )
            }
            Kind::Shape => Any::Shape(self.shape()),
            Kind::Tile => {
                let shape = self.known_shape().filter(|shape| !shape.is_empty())?;
                let (dim, length) = (self.random.usize(..shape.len()), self.random.i64(1..3));
                Any::Tile(Tile::whole(shape).cut(shape, dim, length)?.into())
            }
            Kind::Access(_) => {
                let ends = self.ends_of(Any::Free(variable))?.map(|end| self.resolved(end));
                Any::Access(self.access(
                    ends.map(|end| if let Any::Shape(it) = end { Some(it) } else { None }),
                )?)
            }
            Kind::Computed | Kind::Term(_) => return None,
        })
    }

    /// A shape that has one size more, one less, or another.
    pub(super) fn shape_near(&mut self, shape: Shape) -> Shape {
        let (mut sizes, dim) = (shape.to_vec(), self.random.usize(..=shape.len()));
        let end = shape.len().min(dim + self.random.usize(..2));
        sizes.splice(dim..end, Some(self.size()).filter(|_| dim == end || self.chance(75)));
        Shape::of(&sizes)
    }

    fn known_shape(&mut self) -> Option<Shape> {
        let known = Vec::from_iter(
            self.in_use().filter_map(|it| if let Any::Shape(it) = it { Some(it) } else { None }),
        );
        self.random.choice(known).filter(|shape| !shape.iter().any(|size| size.is(0)))
    }

    fn size(&mut self) -> Index {
        let size = self.style.sizes[self.random.usize(..self.style.sizes.len())];
        match self.trip().filter(|_| self.style.is_ragged && self.random.bool()) {
            Some((trip, _)) => size + trip,
            None => size,
        }
    }

    fn shape(&mut self) -> Shape {
        if self.chance(50)
            && let Some(known) = self.known_shape()
        {
            if self.style.is_ragged && !known.is_empty() && self.chance(40) {
                let ((trip, count), mut sizes) =
                    (self.trip().unwrap_or((0.into(), 1)), known.to_vec());
                sizes[0] = sizes[0] + [trip, 1.into(), count.into()][self.random.usize(..3)];
                return Shape::of(&sizes);
            }
            let (front, back) = known.split_at(self.random.usize(..=known.len()));
            return Shape::of([&known[..], &known[..], front, back][self.random.usize(..4)]);
        }
        (0..[0, 0, 1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4][self.random.usize(..14)])
            .map(|_| self.size())
            .collect()
    }

    /// The index of a loop of the instance, and its count.
    fn trip(&mut self) -> Option<(Index, i64)> {
        let space = *self.random.choice(&self.state.world.loops)?;
        Some((Atom::Var(space, 0).into(), space.counts()[0].as_constant()?))
    }

    fn access(&mut self, [source, shape]: [Option<Shape>; 2]) -> Option<Access> {
        let known = Vec::from_iter(
            self.in_use().filter_map(|it| if let Any::Access(it) = it { Some(it) } else { None }),
        );
        (0..TRIES).find_map(|_| {
            self.fuel -= 5;
            let other = self.random.choice(&known).copied().filter(|_| self.chance(20));
            let access = match (other, source, shape) {
                (Some(other), ..) if self.chance(40) => other,
                (Some(other), ..) => other.then(self.view_of(other.shape))?,
                (_, Some(source), Some(shape)) if self.chance(15) => {
                    self.view_between(source, shape)
                }
                (_, Some(source), _) if shape.is_none() || self.random.bool() => {
                    self.view_of(source)
                }
                _ => {
                    let shape = shape.unwrap_or_else(|| self.shape());
                    self.view_as(shape)?
                }
            };
            (source.is_none_or(|it| it == access.source)
                && shape.is_none_or(|it| it == access.shape))
            .then_some(access)
        })
    }

    /// A view that has this shape: a broadcast, a transpose, a split, a window, a tile, a slice, a pad, or several of them.
    fn view_as(&mut self, shape: Shape) -> Option<Access> {
        let (rank, mut dims) = (shape.len(), Vec::from_iter(0..shape.len()));
        if rank > 1 && self.chance(12) {
            let later = dims.split_off(self.random.usize(..rank));
            return Access::splitting(&shape, &[dims, later]);
        }
        if rank > 0 && self.chance(if rank > 3 { 80 } else { 45 }) {
            dims.remove(self.random.usize(..rank));
            let share = if rank > 3 { self.random.u8(..100) } else { 80 };
            dims.retain(|_| self.chance(share));
        }
        if self.chance(20) {
            self.random.shuffle(&mut dims);
        }
        let mut rows = Vec::from_iter(dims.iter().map(|&dim| (shape[dim], Row::plain(dim, rank))));
        if rows.len() > 1 && self.chance(8) {
            let (size, _) = rows.pop()?;
            rows[0].0 = rows[0].0 + size + -1;
            rows[0].1.steps[*dims.last()?] = 1;
        }
        let trip = self.trip().filter(|_| self.chance(55));
        for change in [trip.map(|_| 0), self.chance(25).then_some(1), self.chance(6).then_some(2)]
            .into_iter()
            .flatten()
        {
            let nth = self.random.usize(..=rows.len());
            if nth == rows.len() || self.chance(10) {
                rows.insert(nth, (1.into(), Row::fixed(0.into(), rank)));
            }
            let (size, row) = &mut rows[nth];
            match (change, trip) {
                (0, Some((trip, count))) => {
                    (*size, row.offset) = (*size * count, row.offset + trip * *size)
                }
                (1, _) => {
                    let (step, start, rest) =
                        (self.random.i64(1..3), self.random.i64(0..2), self.random.i64(0..2));
                    row.steps.iter_mut().for_each(|own| *own *= step);
                    (*size, row.offset) =
                        ((*size + -1) * step + (1 + start + rest), row.offset * step + start);
                }
                _ => (*size, row.offset) = ((*size + -1).maximum(2.into()), row.offset + -1),
            }
        }
        let (source, rows): (Vec<_>, _) = rows.into_iter().unzip();
        Some(Access::new(&source, &shape, rows))
    }

    /// The same kinds of view, of this source.
    fn view_of(&mut self, source: Shape) -> Access {
        let (mut sizes, rank) = (source.to_vec(), source.len() + 2);
        let mut rows = Vec::from_iter((0..source.len()).map(|dim| Row::plain(dim, rank)));
        // One more dimension splits another, or is a window on it. The last is a broadcast.
        sizes.extend([1.into(), if self.chance(30) { self.size() } else { 1.into() }]);
        for dim in 0..source.len() {
            let (size, row) = (source[dim], &mut rows[dim]);
            match (self.random.u8(..20), size.as_constant(), self.trip()) {
                (0..6, Some(size), Some((trip, count))) if size >= count => {
                    let length = (size + count - 1) / count;
                    row.offset = trip * length;
                    sizes[dim] = Index::from(length).minimum(Index::from(size) - row.offset);
                }
                (6..8, ..) => (sizes[dim], row.offset) = (size + -1, self.random.i64(0..2).into()),
                (8, ..) => (sizes[dim], row.steps[dim]) = (size.ceil_div(2), 2),
                (9, ..) => (sizes[dim], row.offset) = (size + self.random.i64(1..3), (-1).into()),
                (10..12, Some(size), _) if sizes[rank - 2].is(1) => {
                    let (step, length) = if size % 2 == 0 { (2, size / 2) } else { (1, size - 1) };
                    (sizes[dim], sizes[rank - 2]) = (length.into(), 2.into());
                    (row.steps[dim], row.steps[rank - 2]) = (step, 1);
                }
                _ => {}
            }
        }
        let mut order = Vec::from_iter(0..rank);
        match self.random.u8(..10) {
            0..2 => self.random.shuffle(&mut order),
            2..6 => order[self.random.usize(..rank - 1)..].rotate_right(1),
            _ => {}
        }
        rows.iter_mut()
            .for_each(|row| row.steps = order.iter().map(|&dim| row.steps[dim]).collect());
        Access::new(&source, &Vec::from_iter(order.iter().map(|&dim| sizes[dim])), rows)
    }

    fn view_between(&mut self, source: Shape, shape: Shape) -> Access {
        let row = |&whole: &Index| {
            let fitting = Vec::from_iter((0..shape.len()).filter(|&dim| shape[dim].at_most(whole)));
            self.random
                .choice(fitting)
                .map_or(Row::fixed(0.into(), shape.len()), |dim| Row::plain(dim, shape.len()))
        };
        Access::new(&source, &shape, source.iter().map(row).collect())
    }
}
