//! The cost model. Prices are predicted cycles of wall-clock time. Every figure is a property of the
//! `Target`, or has its derivation beside it.

mod control;
mod core;
mod gpu;
mod kernel;
mod loads;
pub mod loops;
mod memory;
mod nests;
pub mod places;
mod reordering;
#[cfg(test)]
mod tests;

pub use gpu::BodyStep;
pub use kernel::{LoopNest, Work, live_registers};
pub use memory::{Fetch, Layout};
pub use nests::{Instruction, ScheduledNests};

use crate::ir::Type;
use crate::ir::loops::{CHUNKS, COUNTER_BYTES};
use crate::lang::graph::OpCosts;
use crate::lang::{ASSUMED_SIZE, Index, Shape, Space};
use crate::target::Target;
use crate::{Objective, Options};

/// Under `--objective memory`, what one byte is worth in cycles: more than any schedule can save.
const CYCLES_A_BYTE: f64 = 1e6;
/// A core that falls behind does so by about this share of a loop, as when it has another thread to run.
const LAG: f64 = 0.25;

pub struct CostModel {
    target: Target,
    threads: f64,
    objective: Objective,
    max_stack: u64,
    op_costs: OpCosts,
    /// Tiles are still to be cut, so whatever a kernel reads again is taken to be in cache.
    is_untiled: bool,
    will_contract: bool,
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
            max_stack: options.max_stack,
            op_costs: op_costs.clone(),
            is_untiled: false,
            will_contract: false,
        }
    }

    pub fn target(&self) -> &Target {
        &self.target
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
        forks * self.target.fork_cycles + self.repeats(space) * self.kernel_entry()
    }

    /// How long a loop whose trips take so many `cycles` waits for the cores that fall behind. If the others take over
    /// their trips, it waits for half a chunk on average. But each is claimed, and every thread's counter comes from another core.
    pub fn waiting(&self, space: Space, cycles: f64, is_balanced: bool) -> f64 {
        let (core, runs) = (&self.target.core, space.parent().map_or(1.0, |it| self.repeats(it)));
        if !is_balanced {
            return core.uneven_share * cycles;
        }
        let chunks = (self.repeats(space) / runs).min(CHUNKS as f64);
        let claiming = chunks * core.claim_cycles + self.threads * core.load_latency[3];
        core.uneven_share * cycles * (0.5 / (LAG * chunks)).min(1.0) + runs * claiming
    }

    /// Whether a balanced loop can do without the heap.
    pub fn has_stack_for_counters(&self) -> bool {
        self.threads * COUNTER_BYTES as f64 <= self.max_stack as f64
    }

    /// A kernel's loops end in a mispredicted branch, and then the next one's first load is awaited.
    fn kernel_entry(&self) -> f64 {
        self.target.core.mispredict_cycles + self.target.core.load_latency[0]
    }

    /// Storage for a result that may be able to take over its operand's. Placement decides that later,
    /// so either counts as equally likely.
    pub fn overwriting(&self, bytes: f64, space: Space) -> f64 {
        0.5 * self.allocation(bytes, space)
    }

    /// Storage for one tensor. In a loop, each thread has one for all its iterations.
    pub fn allocation(&self, bytes: f64, space: Space) -> f64 {
        let copies = if space.outwards().any(Space::is_threaded) { self.threads } else { 1.0 };
        match self.objective {
            Objective::Time => self.target.core.allocation_cycles + self.spilling(bytes, space),
            Objective::Memory => {
                self.target.core.allocation_cycles + bytes * copies * CYCLES_A_BYTE
            }
        }
    }
}
