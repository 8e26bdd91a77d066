//! Prices a kernel's loads and stores: their instructions, and what they read again.

use super::kernel::Loop;
use super::memory::{Footprint, SET_PERIOD, alignment};
use super::{Layout, LoopNest, Work, element_bytes};
use crate::ir::Schedule;
use smallvec::SmallVec;

/// For each of two padded dimensions, as an image has: a subscript, two comparisons and an `and`.
const GUARD_INSTRUCTIONS: f64 = 8.0;
/// A row's quotient and remainder by a constant take four, and its places in an operand and in the result three each.
const WRAPPING_INSTRUCTIONS: f64 = 10.0;
/// At -O3, LLVM unrolls a loop completely if that takes no more instructions than this.
const FULL_UNROLL_THRESHOLD: f64 = 300.0;

impl LoopNest<'_> {
    pub(super) fn stores(&self) -> Work {
        let (rank, Schedule { lane_dim, vectors, .. }) = (self.kind.shape.len(), self.schedule);
        let results: f64 = self.loops[..rank].iter().map(|l| l.pieces).product();
        let core = &self.model.target.core;
        let (each, masking) = match lane_dim {
            _ if lane_dim + 1 == rank => (1.0, self.masked_share() * core.masked_store_cycles),
            // Each lane is extracted and stored.
            _ if lane_dim < rank => (2.0 * self.lanes(), 0.0),
            // The vectors are folded into one, and that by halves: a shuffle and an op each time.
            _ => (vectors as f64 + 2.0 * self.lanes().log2(), 0.0),
        };
        let mut output = Layout::row_major(self.kind.element, self.kind.shape, 0.0);
        output.strides.resize(self.loops.len(), 0.0);
        let mut work = Work {
            loads: results * each,
            stalls: results * masking,
            traffic: self.rereading(&output),
            ..Work::default()
        };
        if self.schedule.wraps {
            let rows = self.loops[..rank].iter().enumerate();
            let rows =
                rows.map(|(dim, l)| if dim == self.schedule.row_dim { l.size } else { l.tiles });
            work.stalls +=
                rows.product::<f64>() * WRAPPING_INSTRUCTIONS / core.instructions_per_cycle;
        }
        if self.schedule.block > 0 {
            // Each pass but the first reads the output back.
            work.loads *= 2.0 - 1.0 / self.passes;
            let all = self.whole(&output);
            work.traffic += 2.0 * self.model.moving_again(all, all.occupancy);
        }
        work
    }

    /// Of the vectors along the lanes' loop, the share that reach past its end.
    fn ragged_share(&self) -> f64 {
        let along = self.loops.get(self.schedule.lane_dim);
        along
            .filter(|along| along.size % self.lanes() != 0.0)
            .map_or(0.0, |along| 1.0 / along.pieces)
    }

    /// Lowering moves such a vector back only where its tile has another, and its place is known.
    fn masked_share(&self) -> f64 {
        let overlaps = self.schedule.overlaps && self.loops[self.schedule.lane_dim].short.1 > 1.0;
        if overlaps { 0.0 } else { self.ragged_share() }
    }

    /// Testing whether each element of a padded tensor lies inside it. Lanes that are not
    /// contiguous each take a branch.
    pub(super) fn guard(&self, layout: &Layout) -> Work {
        let is_masked = layout.is_contiguous_along(self.schedule.lane_dim);
        self.repeated(
            self.vectors,
            GUARD_INSTRUCTIONS * if is_masked { 1.0 } else { self.lanes() },
            0.0,
        )
    }

    pub(super) fn load(&self, layout: &Layout) -> Work {
        let Schedule { lanes, lane_dim, row_dim, rows, .. } = self.schedule;
        let (registers, instances) =
            (self.registers(layout.element), self.instances(|dim| self.varies_along(layout, dim)));
        let core = &self.model.target.core;
        let work = if lanes == 1 || layout.strides[lane_dim] == 0.0 {
            Work { held: self.window(layout), ..self.repeated(instances, 0.0, 1.0) }
        } else if layout.is_contiguous_along(lane_dim) {
            let masking = self.masked_share() * core.masked_load_cycles * core.arithmetic_per_cycle;
            let held = self.window(layout) * (self.loops[lane_dim].step / self.lanes()).ceil();
            // A row loads only what the rows before it have not.
            let instances = instances / (1.0 + self.window(layout) * (1.0 - 1.0 / rows as f64));
            Work {
                held,
                ..self.repeated(instances, masking, registers * (1.0 + self.split_share(layout)))
            }
        } else if layout.strides[lane_dim] == 2.0 * element_bytes(layout.element) {
            // Two loads and two shuffles, or under a mask one of each for every lane.
            let each = 2.0 * registers + self.masked_share() * self.lanes();
            self.repeated(instances, each, each)
        } else if rows == lanes
            && !self.schedule.wraps
            && layout.is_contiguous_along(row_dim)
            && self.loops[row_dim].size >= self.lanes()
        {
            self.repeated(instances, registers * self.lanes().log2(), registers)
        } else {
            self.repeated(instances, self.lanes(), self.lanes())
        };
        Work { traffic: self.rereading(layout), ..work }
    }

    fn varies_along(&self, layout: &Layout, dim: usize) -> bool {
        let wraps = self.schedule.wraps && dim == self.schedule.row_dim;
        layout.strides[dim] != 0.0 || wraps && layout.strides[dim - 1] != 0.0
    }

    /// The share of vector loads that lie across two cache lines, and so count twice.
    fn split_share(&self, layout: &Layout) -> f64 {
        let target = &self.model.target;
        let bytes = (self.lanes() * element_bytes(layout.element)).min(target.vector_bytes.into());
        let alignment = (layout.strides.iter().zip(&self.loops).enumerate())
            .filter(|&(dim, (_, cut))| dim != self.schedule.lane_dim && cut.size > 1.0)
            .map(|(_, (&stride, _))| alignment(stride))
            .fold(bytes.min(layout.alignment), f64::min);
        let share = |alignment: f64| ((bytes - alignment) / f64::from(target.cache_line)).min(1.0);
        let moved_back = self.ragged_share() - self.masked_share();
        (1.0 - moved_back) * share(alignment) + moved_back * share(element_bytes(layout.element))
    }

    /// For how many more places a value that was loaded stays in a register. Once LLVM has unrolled
    /// a reduction's innermost loop, it keeps what a window along the rows will read again.
    fn window(&self, layout: &Layout) -> f64 {
        let Schedule { vectors, row_dim, rows: rows @ 2.., wraps: false, .. } = self.schedule
        else {
            return 0.0;
        };
        let innermost = self.loops.len() - 1;
        let (trips, slide) =
            (self.loops[innermost].size, layout.strides[row_dim] / layout.strides[innermost]);
        // The multiply-adds, the vectors' loads, and a load and a splat for each row.
        let body = (vectors * rows + vectors + 2 * rows) as f64;
        let is_unrolled = self.kind.fold.is_some() && trips * body <= FULL_UNROLL_THRESHOLD;
        if is_unrolled && (1.0..trips).contains(&slide) {
            ((trips - 1.0) / slide).floor()
        } else {
            0.0
        }
    }

    /// Whether a register tile's rows share this operand's vectors.
    pub fn is_panel(&self, layout: &Layout) -> bool {
        let Schedule { lane_dim, row_dim, rows, .. } = self.schedule;
        rows > 1 && !self.varies_along(layout, row_dim) && layout.is_contiguous_along(lane_dim)
    }

    /// The share of an operand that a reduction can ask for one panel early, if the next tile's part
    /// of it lies `stride` bytes further on.
    pub fn prefetched_share(&self, layout: &Layout, stride: f64) -> f64 {
        if !self.is_panel(layout) {
            return 0.0;
        }
        let inside = self.schedule.panel_loops(self.kind.shape.len(), self.loops.len());
        let extent =
            |(dim, cut): (usize, &Loop)| if inside.contains(&dim) { cut.size } else { 1.0 };
        let extents: SmallVec<[f64; 8]> = self.loops.iter().enumerate().map(extent).collect();
        let (panel, all) = (self.model.footprint(layout, &extents), self.whole(layout));
        let sizes = self.kind.sizes();
        let is_fixed =
            |&dim: &usize| layout.strides[dim] == 0.0 || sizes[dim].as_constant().is_some();
        // The second cache must hold this panel and the next.
        let fits = panel.occupancy <= self.model.target.cache_bytes[1] as f64;
        if !(fits && all.jumps == 0.0 && panel.jumps == 0.0 && inside.iter().all(is_fixed)) {
            return 0.0;
        }
        let all = all.bytes * self.passes;
        if stride == all { 1.0 } else { 1.0 - panel.bytes / all }
    }

    /// The share of what the next panel is packed from that a reduction can ask for early, if it is one column of
    /// register tiles that all read this panel. Each tile asks for its part at once, and waits for what the core cannot keep under way.
    pub fn refilled_share(&self, layout: &Layout) -> f64 {
        let Schedule { row_dim, block: 0, .. } = self.schedule else { return 0.0 };
        let (target, panel) = (&self.model.target, self.whole(layout));
        let mut parallel = self.loops[..self.kind.shape.len()].iter().enumerate();
        let is_sole_panel = self.kind.fold.is_some()
            && self.is_panel(layout)
            && parallel.all(|(dim, cut)| dim == row_dim || cut.size == cut.step)
            // The second cache must hold this panel and the next.
            && panel.occupancy <= target.cache_bytes[1] as f64;
        if !is_sole_panel {
            return 0.0;
        }
        let lines = panel.bytes / f64::from(target.cache_line) / self.loops[row_dim].tiles;
        (target.core.outstanding_misses / lines).min(1.0)
    }

    /// The share of a product's time in which the hardware's prefetchers bring in the rows of this operand.
    /// They follow an operand that has no gaps, but only while the product first reads it.
    pub fn streaming_share(&self, layout: &Layout) -> f64 {
        let Schedule { lane_dim, row_dim, rows: 2.., block: 0, .. } = self.schedule else {
            return 0.0;
        };
        let is_rows = self.kind.fold.is_some()
            && match lane_dim < self.kind.shape.len() {
                true => !self.varies_along(layout, lane_dim) && self.varies_along(layout, row_dim),
                false => !self.varies_along(layout, row_dim),
            }
            && layout.is_contiguous_along(self.loops.len() - 1)
            && self.whole(layout).jumps == 0.0;
        let repeating = self.loops.iter().zip(&layout.strides).filter(|(_, it)| **it == 0.0);
        if is_rows { 1.0 / repeating.map(|(cut, _)| cut.tiles).product::<f64>() } else { 0.0 }
    }

    /// The bytes of this operand that a register tile reads, if the next tile's rows follow them with no gap.
    pub fn rows_ahead(&self, layout: &Layout) -> Option<f64> {
        let Schedule { row_dim, rows, prefetches_rows: true, .. } = self.schedule else {
            return None;
        };
        let last = self.loops.len() - 1;
        let row = self.loops[last].size * element_bytes(layout.element);
        let follow = layout.is_contiguous_along(last) && layout.strides[row_dim] == row;
        follow.then_some(rows as f64 * row)
    }

    /// Whether all the rows that a register tile streams out, and those of this operand, may lie at one place in their pages.
    /// Large buffers tend to start alike, and a core takes a load for one of what it has just stored if that place is the same.
    pub fn meets_its_stream(&self, layout: &Layout) -> bool {
        let Schedule { lane_dim, row_dim, rows: 2.., streams: true, .. } = self.schedule else {
            return false;
        };
        layout.is_contiguous_along(lane_dim)
            && self.varies_along(layout, row_dim)
            && alignment(layout.strides[row_dim]) == SET_PERIOD
    }

    /// Waiting, in each register tile, until the stores of the one before have left the core.
    pub fn draining(&self) -> f64 {
        self.tiles * self.model.target.core.load_latency[2]
    }

    fn whole(&self, layout: &Layout) -> Footprint {
        self.model
            .footprint(layout, &self.loops.iter().map(|l| l.size).collect::<SmallVec<[f64; 8]>>())
    }

    /// Each loop reads again what its iterations share, from the level that held it meanwhile.
    fn rereading(&self, layout: &Layout) -> f64 {
        let all = self.whole(layout);
        let mut extents: SmallVec<[f64; 8]> = self.loops.iter().map(|l| l.step).collect();
        let (mut inside, mut cycles) = (self.model.footprint(layout, &extents), 0.0);
        for &dim in self.order.iter().rev() {
            let Loop { size, tiles, .. } = self.loops[dim];
            extents[dim] = size;
            let whole = self.model.footprint(layout, &extents);
            // Too many streams to prefetch: each piece of a run is waited for, from wherever it lies.
            let scattered = layout.strides[dim] != 0.0
                && inside.streams > self.model.target.core.prefetched_streams;
            let distance = if scattered { all.occupancy } else { inside.occupancy };
            let moving = |footprint| self.model.moving_again(footprint, distance);
            cycles = cycles * tiles + (tiles * moving(inside) - moving(whole)).max(0.0);
            inside = whole;
        }
        cycles
    }
}
