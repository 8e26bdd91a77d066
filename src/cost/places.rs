//! Prices buffers: making them, copying between them, and where they are allocated.

use super::core::Instructions;
use super::{CYCLES_A_BYTE, CostModel, element_bytes};
use crate::Objective;
use crate::ir::{Mixed, Op, OpKind, Pcf, Scf, Type, Value};
use crate::lang::ScalarOp;

/// For a loop whose bounds are not constants. Any count well above one ranks its body over what surrounds it.
pub const ASSUMED_TRIPS: f64 = 16.0;
/// With nothing known of a condition, either way is as likely.
const BRANCH_TAKEN: f64 = 0.5;

/// An allocation, and how it runs each time control passes some place before it.
#[derive(Clone, Copy, Debug)]
pub struct Allocation {
    pub bytes: f64,
    /// Of the loops in between.
    pub trips: f64,
    pub is_conditional: bool,
}

impl Allocation {
    /// One that runs once.
    pub fn of(bytes: f64) -> Self {
        Self { bytes, trips: 1.0, is_conditional: false }
    }
}

/// How often an op that repeats runs its body, at least once. `constant` gives what is known of its operands.
pub fn trips(op: &Op, constant: impl Fn(Value) -> Option<i64>) -> f64 {
    known_trips(op, |&value| constant(value).map(|number| number as f64))
        .map_or(ASSUMED_TRIPS, |trips| trips.max(1.0))
}

fn known_trips(op: &Op, number: impl Fn(&Value) -> Option<f64>) -> Option<f64> {
    match op.kind {
        OpKind::Scf(Scf::For) => {
            let [lower, upper, step] = [0, 1, 2].map(|nth| number(&op.operands[nth]));
            Some(((upper? - lower?) / step?.max(1.0)).ceil())
        }
        OpKind::Scf(Scf::Forall) => {
            let bounds =
                Mixed::join(op.ints("staticUpperBound"), &mut op.segment(1).iter().copied());
            let steps = op.ints("staticStep").iter().map(|&step| step.max(1) as f64);
            let count = |(bound, step): (&Mixed, f64)| Some(bound.as_static()? as f64 / step);
            bounds.iter().zip(steps).map(count).product()
        }
        OpKind::Pcf(Pcf::Loop) => op.segment(0).iter().map(number).product(),
        OpKind::Pcf(_) => Some(1.0),
        _ => None,
    }
}

impl CostModel {
    /// Holding so many bytes, which costs no time.
    fn holding(&self, bytes: f64) -> f64 {
        if self.objective == Objective::Memory { bytes * CYCLES_A_BYTE } else { 0.0 }
    }

    /// Reading a copy's source. Places are chosen before loops are, so no cache is counted on.
    pub fn copying(&self, bytes: f64) -> f64 {
        bytes / self.target.bytes_per_cycle[2]
    }

    /// A buffer of its own in place of one that is in use: each of its lines is fetched once more.
    pub fn fresh_buffer(&self, bytes: f64) -> f64 {
        self.copying(bytes) + self.holding(bytes)
    }

    /// Computing so many bytes of `element` by a kernel that reads no tensor, and has these ops.
    pub fn generating(&self, body: &[Op], element: Type, bytes: f64) -> f64 {
        let elements = bytes / element_bytes(element);
        let of_op = |op: &Op| {
            let values = op.operands.iter().chain(&op.results);
            let widest = values.map(|value| element_bytes(value.ty())).fold(0.0, f64::max);
            let vectors = elements * widest / f64::from(self.target.vector_bytes);
            match ScalarOp::of(op).map(|scalar| self.instructions(scalar, op.results[0].ty())) {
                Some(Instructions::Vector(count)) => count * vectors,
                Some(Instructions::EachLane(count)) => count * elements,
                // A position or a constant is one instruction; anything else is not vectorised.
                None if op.operands.is_empty() => vectors,
                None => elements,
            }
        };
        body.iter().map(of_op).sum::<f64>() / self.target.core.arithmetic_per_cycle
    }

    /// Allocating and freeing on the heap. A buffer is freed before the next trip allocates its own.
    pub fn on_heap(&self, allocation: Allocation) -> f64 {
        let chance = if allocation.is_conditional { BRANCH_TAKEN } else { 1.0 };
        chance
            * (allocation.trips * self.target.core.allocation_cycles
                + self.holding(allocation.bytes))
    }

    /// A slot in the frame, which takes no time, and is there whether or not it is needed.
    pub fn on_stack(&self, bytes: f64) -> f64 {
        self.holding(bytes)
    }
}
