//! Computes a kernel's body over one register tile.

use super::approximations::{approximate, decay};
use super::guarded::GuardedLoad;
use super::hints::bytes;
use super::interleave::{CHAINS, interleave};
use super::lanes::{
    Lanes, broadcast, combine, keeps_nans, lane, plain_extreme, retyped, select_if, steps,
};
use super::nest::Kernel;
use crate::ir::{
    AffineBinary, Arith, Builder, FloatPredicate, IntPredicate, Linalg, Math, MemRef, Mixed, Op,
    Type, Value, Vector, with_stack,
};
use rustc_hash::FxHashMap;

/// A row of a tile, and a vector in that row.
pub type Position = (i64, i64);

#[derive(Clone)]
pub struct Tile {
    /// The first point along each loop.
    pub starts: Vec<Mixed>,
    pub rows: i64,
    pub vectors: i64,
    /// Of each row's last vector, if that reaches past the edge.
    pub mask: Option<Mask>,
    /// How many lanes each row's last vector is moved back instead.
    pub overlap: i64,
    /// The trips of the rows' loop, if the rows and their start count through the loop before it too.
    pub wrap: Option<i64>,
    /// Whether its stores go past the caches.
    pub streams: bool,
}

#[derive(Clone, Copy)]
pub struct Mask {
    pub lanes: Value,
    /// How many lanes are inside: at least one, and it may be more than there are.
    pub inside: Mixed,
}

impl Mask {
    pub fn new(builder: &mut Builder, inside: Mixed, lanes: i64) -> Self {
        let count = builder.materialise(inside);
        let op = Op::new(Vector::CreateMask, &[count], &[Type::vector(lanes, Type::int(1))]);
        Self { lanes: builder.value(op), inside }
    }

    /// A lane's own number if it is inside, and otherwise the first lane's.
    pub fn clamp(self, builder: &mut Builder, lane: i64) -> Mixed {
        match self.inside {
            Mixed::Dynamic(inside) if lane > 0 => {
                let (lane, zero) = (builder.index(lane), builder.index(0));
                let is_inside = builder.compare(IntPredicate::Slt, lane, inside);
                Mixed::Dynamic(builder.apply(Arith::Select, &[is_inside, lane, zero]))
            }
            Mixed::Static(inside) if lane < inside => Mixed::Static(lane),
            _ => Mixed::Static(0),
        }
    }
}

impl Tile {
    pub fn len(&self) -> usize {
        (self.rows * self.vectors) as usize
    }

    pub fn positions(&self) -> impl Iterator<Item = Position> + use<> {
        let vectors = self.vectors;
        (0..self.rows).flat_map(move |row| (0..vectors).map(move |vector| (row, vector)))
    }

    pub fn mask_at(&self, (_, vector): Position) -> Option<Mask> {
        self.mask.filter(|_| vector + 1 == self.vectors)
    }
}

pub struct Emitter<'a> {
    pub kernel: &'a Kernel<'a>,
    pub builder: &'a mut Builder,
    pub tile: &'a Tile,
    pub values: FxHashMap<(Value, Position), Lanes>,
    broadcasts: FxHashMap<Value, Value>,
}

impl<'a> Emitter<'a> {
    pub fn new(kernel: &'a Kernel<'a>, builder: &'a mut Builder, tile: &'a Tile) -> Self {
        Self {
            kernel,
            builder,
            tile,
            values: FxHashMap::default(),
            broadcasts: FxHashMap::default(),
        }
    }

    pub fn width(&self) -> i64 {
        self.kernel.schedule.lanes
    }

    /// A value of the body at every position of the tile.
    pub fn all(&mut self, value: Value) -> Vec<Value> {
        self.at_each_position(|emitter, at| emitter.vector(value, at))
    }

    pub fn at_each_position(
        &mut self,
        mut compute: impl FnMut(&mut Self, Position) -> Value,
    ) -> Vec<Value> {
        let positions = Vec::from_iter(self.tile.positions());
        positions.chunks(CHAINS).flat_map(|group| self.side_by_side(group, &mut compute)).collect()
    }

    /// Computes a few values with their steps interleaved.
    pub fn side_by_side(
        &mut self,
        group: &[Position],
        mut compute: impl FnMut(&mut Self, Position) -> Value,
    ) -> Vec<Value> {
        let first = self.builder.ops.len();
        let values = group.iter().map(|&at| compute(self, at)).collect();
        let mut ops = self.builder.ops.split_off(first);
        interleave(&mut ops);
        self.builder.ops.extend(ops);
        values
    }

    /// Takes an argument of the body to hold these at the tile's positions.
    pub fn assume(&mut self, arg: Value, values: &[Value]) {
        for (at, &value) in self.tile.positions().zip(values) {
            let lanes =
                if value.ty().is_vector() { Lanes::Vector(value) } else { Lanes::Same(value) };
            self.values.insert((arg, at), lanes);
        }
    }

    /// Like `all`, for a reduction's initial value, which is a scalar if the lanes are folded.
    pub fn initial(&mut self, value: Value) -> Vec<Value> {
        if !self.kernel.lanes_are_folded() {
            return self.all(value);
        }
        self.tile.positions().map(|at| self.lanes(value, at).value()).collect()
    }

    /// Folds one more term into an accumulator.
    pub fn accumulate(&mut self, fold: &Op, sum: Value, at: Position) -> Value {
        let position = usize::from(fold.operands[0] == self.kernel.so_far());
        let product = self
            .kernel
            .definitions
            .get(&fold.operands[position])
            .filter(|term| term.is(Arith::MulF));
        let next =
            match product.filter(|_| fold.is(Arith::AddF) && fold.has_fast_math_flag("contract")) {
                Some(product) => {
                    let operands = [
                        self.vector(product.operands[0], at),
                        self.vector(product.operands[1], at),
                        sum,
                    ];
                    self.builder.apply(Math::Fma, &operands)
                }
                None if self.kernel.lanes_are_folded()
                    && self.tile.mask.is_none()
                    && keeps_nans(fold) =>
                {
                    self.extreme(fold, fold.operands[position], sum, at)
                }
                None => {
                    let mut operands = [sum; 2];
                    operands[position] = self.vector(fold.operands[position], at);
                    combine(self.builder, fold, operands)
                }
            };
        match self.tile.mask_at(at).filter(|_| self.kernel.lanes_are_folded()) {
            Some(mask) => self.builder.apply(Arith::Select, &[mask.lanes, next, sum]),
            None => next,
        }
    }

    /// One step of a maximum or a minimum whose accumulators are folded together in the end. The plain selection keeps a NaN
    /// that it has, but takes none in. One comparison finds those of two terms, and either's accumulator will do for them.
    fn extreme(&mut self, fold: &Op, term: Value, sum: Value, (row, vector): Position) -> Value {
        let own = self.vector(term, (row, vector));
        let next = plain_extreme(self.builder, fold, [own, sum]);
        if vector % 2 == 0 && vector + 1 < self.tile.vectors {
            return next;
        }
        let other = self.vector(term, (row, vector - vector % 2));
        // With all its bits set, selecting it takes an `or`.
        let nan = self.builder.constant(u64::MAX >> (64 - 8 * bytes(sum.ty())), sum.ty());
        select_if(self.builder, (own, FloatPredicate::Uno, other), [nan, next])
    }

    pub fn vector(&mut self, value: Value, at: Position) -> Value {
        let (lanes, width) = (self.lanes(value, at), self.width());
        let scalar = match lanes {
            Lanes::Same(scalar) | Lanes::Consecutive(scalar) if width > 1 => scalar,
            _ => return lanes.value(),
        };
        let same = *self
            .broadcasts
            .entry(scalar)
            .or_insert_with(|| broadcast(self.builder, scalar, width));
        if let Lanes::Same(_) = lanes {
            return same;
        }
        let steps = steps(self.builder, width);
        let rising = self.builder.apply(Arith::AddI, &[same, steps]);
        self.tile
            .mask_at(at)
            .map_or(rising, |mask| self.builder.apply(Arith::Select, &[mask.lanes, rising, same]))
    }

    /// One lane of each of these values of the body.
    pub fn scalars(&mut self, values: &[Value], at: Position, number: i64) -> Vec<Value> {
        values.iter().map(|&value| self.scalar(value, at, number)).collect()
    }

    pub fn scalar(&mut self, value: Value, at: Position, number: i64) -> Value {
        match self.lanes(value, at) {
            Lanes::Same(scalar) => scalar,
            _ => {
                let vector = self.vector(value, at);
                lane(self.builder, vector, number)
            }
        }
    }

    pub fn lanes(&mut self, value: Value, (row, vector): Position) -> Lanes {
        let Some(&(by_row, by_lane)) = self.kernel.varies.get(&value) else {
            return Lanes::Same(value);
        };
        let at = (if by_row { row } else { 0 }, if by_lane { vector } else { 0 });
        if let Some(&known) = self.values.get(&(value, at)) {
            return known;
        }
        let lanes = match self.kernel.definitions.get(&value) {
            Some(op) => with_stack(|| self.compute(op, at)),
            None => self.operand(value, at),
        };
        self.values.insert((value, at), lanes);
        lanes
    }

    /// The point of the first lane at a position, along one loop.
    pub fn point(&mut self, dim: usize, at: Position) -> Mixed {
        let (start, shift) = self.start_and_shift(dim, at);
        self.builder.arithmetic(AffineBinary::Add, start, Mixed::Static(shift))
    }

    /// That point, as a part that many positions share and a constant.
    pub fn start_and_shift(&mut self, dim: usize, at: Position) -> (Mixed, i64) {
        let (row_dim, starts) = (self.kernel.schedule.row_dim, &self.tile.starts);
        let (part, trips) = match self.tile.wrap {
            Some(trips) if dim == row_dim => (AffineBinary::Mod, trips),
            Some(trips) if dim + 1 == row_dim => (AffineBinary::FloorDiv, trips),
            _ => return (starts[dim], self.shift(dim, at)),
        };
        let row = self.builder.arithmetic(AffineBinary::Add, starts[row_dim], Mixed::Static(at.0));
        (self.builder.arithmetic(part, row, Mixed::Static(trips)), 0)
    }

    fn compute(&mut self, op: &Op, at: Position) -> Lanes {
        let (element, width) = (op.results[0].ty(), self.width());
        if op.is(Linalg::Index) {
            let dim = op.int("dim").unwrap_or(0) as usize;
            let first = self.point(dim, at);
            let first = self.builder.materialise(first);
            let rises = dim == self.kernel.schedule.lane_dim && width > 1;
            return if rises { Lanes::Consecutive(first) } else { Lanes::Same(first) };
        }
        if op.is(MemRef::Load) {
            return self.gather(op, at);
        }
        if let Some(guarded) = GuardedLoad::of(op) {
            return self.guarded_load(&guarded, at);
        }
        let operands: Vec<Lanes> =
            op.operands.iter().map(|&operand| self.lanes(operand, at)).collect();
        let firsts: Vec<Value> = operands.iter().map(|lanes| lanes.value()).collect();
        match operands[..] {
            _ if operands.iter().all(|lanes| matches!(lanes, Lanes::Same(_))) => {
                Lanes::Same(self.apply(op, &firsts, element))
            }
            [Lanes::Consecutive(_), Lanes::Same(_)] | [Lanes::Same(_), Lanes::Consecutive(_)]
                if op.is(Arith::AddI) =>
            {
                Lanes::Consecutive(self.apply(op, &firsts, element))
            }
            // LLVM has no form of these that takes a vector of exponents.
            _ if op.is(Math::FPowI) || op.is(Math::IPowI) => {
                self.lane_by_lane(element, |emitter, lane| {
                    let operands = emitter.scalars(&op.operands, at, lane);
                    emitter.apply(op, &operands, element)
                })
            }
            _ => {
                let vectors: Vec<Value> =
                    op.operands.iter().map(|&operand| self.vector(operand, at)).collect();
                Lanes::Vector(self.apply(op, &vectors, Type::vector(width, element)))
            }
        }
    }

    fn apply(&mut self, op: &Op, operands: &[Value], result: Type) -> Value {
        let operand = |op: &Op| self.kernel.definitions.get(op.operands.first()?).copied();
        let size = operand(op).filter(|it| it.is(Arith::NegF)).and_then(operand);
        size.filter(|it| it.is(Math::AbsF))
            .and_then(|_| decay(self.builder, op, operands[0]))
            .or_else(|| approximate(self.builder, op, operands))
            .unwrap_or_else(|| self.builder.value(retyped(op, operands, result)))
    }

    pub fn lane_by_lane(
        &mut self,
        element: Type,
        mut each: impl FnMut(&mut Self, i64) -> Value,
    ) -> Lanes {
        let scalars: Vec<Value> = (0..self.width()).map(|lane| each(self, lane)).collect();
        Lanes::Vector(self.builder.value(Op::new(
            Vector::FromElements,
            &scalars,
            &[Type::vector(self.width(), element)],
        )))
    }

    /// How far along one loop a position lies from the start of the tile.
    fn shift(&self, dim: usize, (row, vector): Position) -> i64 {
        let overlap = if vector + 1 == self.tile.vectors { self.tile.overlap } else { 0 };
        match dim {
            _ if dim == self.kernel.schedule.lane_dim => vector * self.width() - overlap,
            _ if dim == self.kernel.schedule.row_dim => row,
            _ => 0,
        }
    }
}
