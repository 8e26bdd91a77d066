//! A register tile's loads and stores. No lane beyond the edge touches memory beyond the edge.

use super::hints::past_the_caches;
use super::interleave::CHAINS;
use super::lanes::{Lanes, broadcast, lane, shuffle, transpose};
use super::nest::Kernel;
use super::tile::{Emitter, Position};
use crate::ir::{AffineBinary, Arith, Builder, MemRef, Mixed, Op, Type, Value, Vector};

/// Whether whole vectors can move along the last dimension. A vector of `i1` is packed in memory,
/// but a memref of them is not.
pub fn has_unit_stride(memref: Value) -> bool {
    let (ty, element) = (memref.ty(), memref.ty().element());
    element.bytes().map(|bytes| 8 * bytes) == element.width().map(u64::from)
        && ty.strided().is_some_and(|layout| layout.strides.last() == Some(&Some(1)))
}

pub fn weighted_sum(builder: &mut Builder, terms: impl IntoIterator<Item = (Mixed, i64)>) -> Value {
    let mut sum = Mixed::Static(0);
    for (index, weight) in terms {
        let term = builder.arithmetic(AffineBinary::Mul, index, Mixed::Static(weight));
        sum = builder.arithmetic(AffineBinary::Add, sum, term);
    }
    builder.materialise(sum)
}

impl Kernel<'_> {
    pub(super) fn memref(&self, operand: usize) -> Value {
        let inputs = self.op.inputs;
        inputs.get(operand).copied().unwrap_or_else(|| self.op.outputs[operand - inputs.len()])
    }

    /// How many elements apart a loop's trips lie, if they stay in one row of the operand.
    pub(super) fn spacing(&self, operand: usize, dim: usize) -> Option<i64> {
        let ((last, _), others) = self.subscripts[operand].split_last()?;
        let in_row = others.iter().all(|(steps, _)| steps[dim] == 0);
        (in_row && has_unit_stride(self.memref(operand))).then(|| last[dim])
    }
}

impl Emitter<'_> {
    fn moves_along(&self, operand: usize, dim: usize) -> bool {
        self.kernel.subscripts[operand].iter().any(|(steps, _)| steps[dim] != 0)
    }

    fn is_contiguous_along(&self, operand: usize, dim: usize) -> bool {
        self.kernel.spacing(operand, dim) == Some(1)
    }

    /// The memref and its subscripts, for one lane at a position.
    pub(super) fn address(&mut self, operand: usize, at: Position, lane: i64) -> Vec<Value> {
        let (kernel, lane_dim) = (self.kernel, self.kernel.schedule.lane_dim);
        let lane = self
            .tile
            .mask_at(at)
            .map_or(Mixed::Static(lane), |mask| mask.clamp(self.builder, lane));
        let mut address = vec![kernel.memref(operand)];
        for (steps, constant) in &kernel.subscripts[operand] {
            let (mut terms, mut shift) = (vec![], *constant);
            for (dim, &step) in steps.iter().enumerate().filter(|(_, step)| **step != 0) {
                let (start, further) = self.start_and_shift(dim, at);
                terms.push((start, step));
                shift += step * further;
            }
            terms.extend([(Mixed::Static(shift), 1), (lane, steps[lane_dim])]);
            address.push(weighted_sum(self.builder, terms));
        }
        address
    }

    fn load_scalar(&mut self, address: &[Value]) -> Value {
        self.builder.value(Op::new(MemRef::Load, address, &[address[0].ty().element()]))
    }

    fn load_vector(&mut self, address: &[Value], at: Position) -> Value {
        let ty = Type::vector(self.width(), address[0].ty().element());
        let Some(mask) = self.tile.mask_at(at) else {
            return self.builder.value(Op::new(Vector::Load, address, &[ty]));
        };
        let outside = if self.kernel.may_trap {
            let first = self.load_scalar(address);
            broadcast(self.builder, first, self.kernel.schedule.lanes)
        } else {
            self.builder.constant(0, ty)
        };
        self.builder.value(Op::new(
            Vector::MaskedLoad,
            &[address, &[mask.lanes, outside]].concat(),
            &[ty],
        ))
    }

    /// What an argument of the body holds.
    pub(super) fn operand(&mut self, arg: Value, at: Position) -> Lanes {
        let operand = self.kernel.op.body.args.iter().take_while(|&&other| other != arg).count();
        let (schedule, width) = (self.kernel.schedule, self.width());
        if !self.kernel.memref(operand).ty().is_memref() {
            return Lanes::Same(self.kernel.memref(operand));
        }
        if width == 1 || !self.moves_along(operand, schedule.lane_dim) {
            let address = self.address(operand, at, 0);
            return Lanes::Same(self.load_scalar(&address));
        }
        if self.is_contiguous_along(operand, schedule.lane_dim) {
            let address = self.address(operand, at, 0);
            self.prefetch_next_tile(operand, &address, at);
            return Lanes::Vector(self.load_vector(&address, at));
        }
        if self.kernel.spacing(operand, schedule.lane_dim) == Some(2)
            && self.tile.mask_at(at).is_none()
        {
            return Lanes::Vector(self.load_every_other(operand, at));
        }
        if self.tile.rows == width
            && self.tile.wrap.is_none()
            && self.tile.mask_at(at).is_none()
            && self.is_contiguous_along(operand, schedule.row_dim)
        {
            let column = |lane| {
                let address = self.address(operand, (0, at.1), lane);
                self.prefetch_next_tile(operand, &address, (0, 0));
                self.load_vector(&address, at)
            };
            let columns = (0..width).map(column).collect();
            for (row, vector) in transpose(self.builder, columns).into_iter().enumerate() {
                self.values.insert((arg, (row as i64, at.1)), Lanes::Vector(vector));
            }
            return self.values[&(arg, at)];
        }
        self.lane_by_lane(arg.ty(), |emitter, lane| {
            let address = emitter.address(operand, at, lane);
            emitter.load_scalar(&address)
        })
    }

    /// The two loads overlap by one element, so that the second ends at the last one needed.
    fn load_every_other(&mut self, operand: usize, at: Position) -> Value {
        let (mut address, width) = (self.address(operand, at, 0), self.width());
        let first = self.load_vector(&address, at);
        let (further, last) = (self.builder.index(width - 1), address.len() - 1);
        address[last] = self.builder.apply(Arith::AddI, &[address[last], further]);
        let second = self.load_vector(&address, at);
        let lanes = (0..width).map(|lane| (2 * lane + i64::from(2 * lane >= width)) as usize);
        shuffle(self.builder, first, second, lanes)
    }

    /// A `memref.load` in the body.
    pub(super) fn gather(&mut self, load: &Op, at: Position) -> Lanes {
        let operands: Vec<Lanes> =
            load.operands.iter().map(|&operand| self.lanes(operand, at)).collect();
        let firsts: Vec<Value> = operands.iter().map(|lanes| lanes.value()).collect();
        match operands
            .iter()
            .position(|lanes| !matches!(lanes, Lanes::Same(_)))
            .map(|first| &operands[first..])
        {
            None => Lanes::Same(self.load_scalar(&firsts)),
            Some([Lanes::Consecutive(_)]) if has_unit_stride(firsts[0]) => {
                Lanes::Vector(self.load_vector(&firsts, at))
            }
            Some(_) => self.lane_by_lane(load.results[0].ty(), |emitter, lane| {
                let address = emitter.scalars(&load.operands, at, lane);
                emitter.load_scalar(&address)
            }),
        }
    }

    /// Writes one result for each position.
    pub fn store(&mut self, results: &[Value]) {
        self.store_to(0, results);
    }

    pub fn store_to(&mut self, nth_output: usize, results: &[Value]) {
        let output = self.kernel.op.inputs.len() + nth_output;
        for (at, &result) in self.tile.positions().zip(results) {
            self.store_at(output, result, at);
        }
    }

    /// Computes a value of the body, and stores each group of results at once, which frees their registers.
    pub fn store_in_groups(&mut self, value: Value) {
        for group in Vec::from_iter(self.tile.positions()).chunks(CHAINS) {
            let results = self.side_by_side(group, |emitter, at| emitter.vector(value, at));
            for (&at, result) in group.iter().zip(results) {
                self.store_at(self.kernel.op.inputs.len(), result, at);
            }
        }
    }

    fn store_at(&mut self, output: usize, result: Value, at: Position) {
        if !result.ty().is_vector() {
            self.store_scalar(output, result, at, 0);
        } else if self.is_contiguous_along(output, self.kernel.schedule.lane_dim) {
            let address = self.address(output, at, 0);
            if !self.tile.streams && self.kernel.prefetches_output() {
                self.prefetch_next_tile(output, &address, at);
            }
            self.builder.push(match self.tile.mask_at(at) {
                Some(mask) => Op::new(
                    Vector::MaskedStore,
                    &[&address[..], &[mask.lanes, result]].concat(),
                    &[],
                ),
                None => {
                    let store = Op::new(Vector::Store, &[&[result], &address[..]].concat(), &[]);
                    if self.tile.streams { past_the_caches(store) } else { store }
                }
            });
        } else {
            // Lanes beyond the edge land on the first lane's element, so that one goes last.
            for number in (0..self.width()).rev() {
                let scalar = lane(self.builder, result, number);
                self.store_scalar(output, scalar, at, number);
            }
        }
    }

    fn store_scalar(&mut self, output: usize, scalar: Value, at: Position, lane: i64) {
        let address = self.address(output, at, lane);
        self.builder.push(Op::new(MemRef::Store, &[&[scalar], &address[..]].concat(), &[]));
    }
}
