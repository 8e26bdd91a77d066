//! Prices buffers: making them, copying between them, and where they are allocated.

use super::core::{ARITHMETIC_A_CYCLE, Instructions, instructions};
use super::{CYCLES_A_BYTE, CostModel, element_bytes};
use crate::Objective;
use crate::ir::{Op, Type};
use crate::lang::ScalarOp;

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
            match ScalarOp::of(op).map(instructions) {
                Some(Instructions::Vector(count)) => count * vectors,
                Some(Instructions::EachLane(count)) => count * elements,
                // A position or a constant is one instruction; anything else is not vectorised.
                None if op.operands.is_empty() => vectors,
                None => elements,
            }
        };
        body.iter().map(of_op).sum::<f64>() / ARITHMETIC_A_CYCLE
    }
}
