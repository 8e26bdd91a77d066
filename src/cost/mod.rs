//! The cost model. Prices are predicted cycles of wall-clock time.

mod control;
pub mod core;
mod kernel;
pub mod loops;
mod memory;
pub mod places;

pub use kernel::{Instruction, LoopNest, ScheduledNests, Work, live_registers};
pub use memory::Layout;

use crate::ir::Type;
use crate::lang::graph::OpCosts;
use crate::lang::{ASSUMED_SIZE, Index, ScalarOp, Shape, Space};
use crate::target::Target;
use crate::{Objective, Options};

/// Under `--objective memory`, what one byte is worth in cycles: more than any schedule can save.
const CYCLES_A_BYTE: f64 = 1e6;
const ALLOCATION_CYCLES: f64 = 60.0;
/// Working out one tile's offsets and sizes.
const ITERATION_CYCLES: f64 = 20.0;

pub struct CostModel {
    target: Target,
    threads: f64,
    objective: Objective,
    op_costs: OpCosts,
}

pub fn estimate(size: Index) -> f64 {
    size.estimate(ASSUMED_SIZE).max(1.0)
}

fn element_bytes(element: Type) -> f64 {
    element.bytes().unwrap_or(8) as f64
}

pub fn tensor_bytes(element: Type, shape: Shape) -> f64 {
    element_bytes(element) * shape.iter().map(|&size| estimate(size)).product::<f64>()
}

impl CostModel {
    pub fn new(options: &Options, op_costs: &OpCosts) -> Self {
        let threads = options.thread_count().into();
        Self {
            target: options.target.clone(),
            threads,
            objective: options.objective,
            op_costs: op_costs.clone(),
        }
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    /// What an op with this result takes: what a rule states, or else the model's own figure.
    fn instructions(&self, op: ScalarOp, result: Type) -> core::Instructions {
        let stated =
            self.op_costs.iter().find(|(it, _)| **it == (op.without_permissions(), result));
        stated
            .map_or_else(|| core::instructions(op), |(_, &count)| core::Instructions::Vector(count))
    }

    /// How often the busiest thread runs the body of a space.
    pub fn repeats(&self, space: Space) -> f64 {
        let trips = |space: Space| {
            let trips: f64 = space.counts().iter().map(|&count| estimate(count)).product();
            if space.is_threaded() { (trips / self.threads).ceil() } else { trips }
        };
        space.outwards().map(trips).product()
    }

    /// Running a loop's iterations, apart from what they do.
    pub fn loop_overhead(&self, space: Space) -> f64 {
        let forks = space
            .parent()
            .filter(|_| space.is_threaded())
            .map_or(0.0, |parent| self.repeats(parent));
        forks * self.target.fork_cycles + self.repeats(space) * ITERATION_CYCLES
    }

    /// Storage for a result that may be able to take over its operand's. Placement decides that later.
    pub fn overwriting(&self, bytes: f64, space: Space) -> f64 {
        0.5 * self.allocation(bytes, space)
    }

    /// Storage for one tensor. In a loop, each thread has one for all its iterations.
    pub fn allocation(&self, bytes: f64, space: Space) -> f64 {
        let copies = if space.outwards().any(Space::is_threaded) { self.threads } else { 1.0 };
        match self.objective {
            Objective::Time => ALLOCATION_CYCLES,
            Objective::Memory => ALLOCATION_CYCLES + bytes * copies * CYCLES_A_BYTE,
        }
    }
}
