//! Prices what may become of a nest over memrefs, before its kernels are tiled.

use super::CostModel;
use crate::ir::Type;
use crate::lang::{Access, Space};

impl CostModel {
    /// A scalar loop counts, tests and branches in one cycle of each trip.
    pub fn scalar_loop(&self, body: Space) -> f64 {
        self.repeats(body)
    }

    /// Starting a kernel, each time `space` runs.
    pub fn entering(&self, space: Space) -> f64 {
        self.repeats(space) * self.kernel_entry()
    }

    /// What it adds to the price of an insertion that it goes into this slice of a memref. A tile that a kernel
    /// computes is not copied, but stored there at once.
    pub fn placing(&self, element: Type, slice: Access, is_computed: bool, space: Space) -> f64 {
        let [whole, tile] =
            [slice.source, slice.shape].map(|shape| self.layout(element, shape, space));
        let stores = self.copy(&whole.through(slice), slice.shape, space);
        stores - self.copy(&tile, slice.shape, space) * if is_computed { 2.0 } else { 1.0 }
    }

    /// A scalar op that the next trip waits for, each time `space` runs.
    pub fn awaited(&self, space: Space) -> f64 {
        self.repeats(space) * self.target.core.arithmetic_latency
    }

    /// Work that one thread takes so long for, if all share it each time `space` runs.
    pub fn shared_among_threads(&self, cycles: f64, space: Space) -> f64 {
        match space.outwards().any(Space::is_threaded) {
            true => cycles,
            false => cycles / self.threads + self.repeats(space) * self.target.fork_cycles,
        }
    }

    /// The scalar work of a loop's body, with that loop innermost: its trips are then lanes. A vector is taken to hold
    /// the widest scalars, and every op of the body to enter the loop anew.
    pub fn interchanged(&self, cycles: f64, body: Space) -> f64 {
        let trips = self.repeats(body) / body.parent().map_or(1.0, |parent| self.repeats(parent));
        let lanes = f64::from(self.target.vector_bytes / 8).clamp(1.0, trips.max(1.0));
        cycles / lanes + cycles / trips * self.kernel_entry()
    }
}
