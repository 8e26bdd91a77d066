//! What a contraction asks of a multiprocessor if its operands pass through workgroup memory.

use super::{ACCESS_BYTES, BANK_BYTES, Demands, INDEX_INSTRUCTIONS, LANES, Nest};
use crate::cost::{BodyStep, Layout, element_bytes};
use crate::ir::warpgroups::WARPGROUP_SIZE;
use crate::ir::{Arith, FRAGMENT, Schedule, Type};
use crate::lang::Head;

const CHUNK_BYTES: f64 = crate::target::CHUNK_BYTES as f64;

impl Nest<'_> {
    /// The narrow factors of a sum of products.
    fn factors(&self) -> Option<[usize; 2]> {
        let is = |place: usize, kind: Arith| {
            self.body[place]
                .filter(|it| matches!(it.head, Head::Map(op, _) if op.kind == kind.into()))
        };
        let narrow = |place: usize| is(place, Arith::ExtF).map_or(place, |it| it.operands[0]);
        let product = is(narrow(self.body.len() - 1), Arith::MulF)?;
        let [x, y] = [0, 1].map(|nth| narrow(product.operands[nth]));
        let fits = |&[a, b]: &[usize; 2]| {
            self.element(a) == self.element(b)
                && self.element(a).is_some_and(|it| self.schedule.multiplies(it))
                && !self.follows(a, self.schedule.lane_dim)
                && !self.follows(b, self.schedule.row_dim)
        };
        [[x, y], [y, x]].into_iter().find(fits)
    }

    fn element(&self, place: usize) -> Option<Type> {
        match self.body[place]? {
            BodyStep { head: Head::Map(_, ty), .. } => Some(ty),
            step => step.load.map(|layout| layout.element),
        }
    }

    /// Whatever follows only the rows or only the columns is computed once for a workgroup's tile, into its memory.
    pub(super) fn staged(&self) -> Option<Demands> {
        (!self.schedule.warpgroups || self.gpu.has_warpgroups()).then_some(())?;
        let Schedule {
            lane_dim,
            vectors,
            row_dim,
            rows,
            block,
            prefetches,
            tensor_cores,
            warpgroups,
            ..
        } = self.schedule;
        let (rank, core, dims) =
            (self.kind.shape.len(), &self.model.target.core, [row_dim, lane_dim]);
        let lengths = self
            .schedule
            .workgroup_tile(self.gpu.workgroup_threads)
            .filter(|_| row_dim < rank)?
            .map(|it| it as f64);
        let side = |place: usize| match dims.map(|dim| self.follows(place, dim)) {
            _ if !(rank..self.sizes.len()).any(|dim| self.follows(place, dim)) => None,
            [true, false] => Some(0),
            [false, true] => Some(1),
            _ => None,
        };
        let meetings = self.steps().filter(|&(place, _)| side(place).is_none());
        let mut staged: Vec<usize> = meetings
            .flat_map(|(_, step)| step.operands)
            .copied()
            .filter(|&it| side(it).is_some())
            .collect();
        if tensor_cores {
            staged = self.factors().filter(|_| self.gpu.tensor_core_rate > 0.0)?.into();
        }
        staged.dedup();
        (!staged.is_empty()).then_some(())?;
        let tiles = (0..2).fold(self.results(), |tiles, nth| {
            tiles / self.sizes[dims[nth]] * (self.sizes[dims[nth]] / lengths[nth]).ceil()
        });
        let (depth, subgroups) = (block as f64, self.gpu.workgroup_threads as f64 / LANES);
        let blocks = tiles * (self.terms() / depth).ceil();
        let (trips, tile) = (subgroups * tiles * self.terms(), (rows * vectors) as f64);
        let (mut demands, mut wait) = (Demands::default(), 0_f64);
        let is_copied = |place: usize| {
            let is_global = |layout: &Layout| {
                !self.is_in_workgroup_memory(layout) && layout.alignment >= CHUNK_BYTES
            };
            prefetches
                && self.gpu.async_copies
                && staged.contains(&place)
                && self.body[place].and_then(|it| it.load).is_some_and(is_global)
        };
        for (place, step) in self.steps() {
            let bytes = self.element(place).map_or(8.0, element_bytes);
            let Some(side) =
                side(place).filter(|_| !tensor_cores || staged.iter().any(|&it| it >= place))
            else {
                let runs = if tensor_cores {
                    0.0
                } else {
                    trips * if self.follows(place, row_dim) { tile } else { 1.0 }
                };
                demands.instructions += runs * self.instructions(place, step);
                demands.accesses += step
                    .load
                    .map_or(0.0, |it| runs * self.accesses(it, it.strides[lane_dim], LANES));
                continue;
            };
            let elements = blocks * depth * lengths[side];
            let is_chunked = step
                .load
                .is_some_and(|it| it.alignment >= CHUNK_BYTES && it.strides.contains(&bytes));
            let runs = elements / LANES / if is_chunked { CHUNK_BYTES / bytes } else { 1.0 };
            demands.instructions += runs * self.instructions(place, step);
            if let Some(layout) = step.load {
                let least = layout
                    .strides
                    .iter()
                    .map(|it| it.abs())
                    .filter(|&it| it > 0.0)
                    .fold(f64::INFINITY, f64::min);
                demands.accesses += runs * self.accesses(layout, least, LANES);
                demands.traffic += self.rereading(layout, elements * bytes);
                wait = wait.max(if is_copied(place) { 0.0 } else { self.latency(layout) });
            }
            if staged.contains(&place) {
                demands.instructions += runs * INDEX_INSTRUCTIONS;
                demands.accesses += elements * bytes.max(BANK_BYTES) / ACCESS_BYTES;
                // A line is padded by at most a chunk.
                let padding = if warpgroups { 0.0 } else { depth.max(lengths[side]) * CHUNK_BYTES };
                demands.staging_bytes +=
                    (depth * lengths[side] * bytes + padding) * self.schedule.stages() as f64;
                let reads = trips * [rows, vectors][side] as f64;
                if tensor_cores {
                    // A warpgroup reads the columns once for each of its subgroups' rows of fragments.
                    let again = if warpgroups && side == 1 {
                        rows as f64 * LANES / WARPGROUP_SIZE as f64
                    } else {
                        1.0
                    };
                    demands.accesses += reads * again * FRAGMENT as f64 * bytes / ACCESS_BYTES;
                } else {
                    // A chunk is one instruction, and two accesses, since lanes ask for it in pairs.
                    let joined = (CHUNK_BYTES / bytes).min([depth, vectors as f64][side]);
                    demands.instructions += reads / joined;
                    demands.accesses += reads * (2.0 / joined).min(1.0);
                }
            }
        }
        let (area, barrier) = (lengths[0] * lengths[1], core.load_latency[0]);
        let (barriers, by_fragments) =
            (if prefetches { 1.0 } else { 2.0 }, tensor_cores && !warpgroups);
        demands.latency = blocks * (wait + barrier * barriers) + tiles * core.load_latency[2];
        demands.instructions +=
            tiles * area / LANES * if by_fragments { INDEX_INSTRUCTIONS } else { 2.0 };
        if tensor_cores {
            demands.tensor_cycles = blocks * depth * area / self.gpu.tensor_core_rate;
            demands.latency += f64::from(by_fragments) * tiles * tile * 2.0 * barrier;
        } else {
            demands.instructions += trips * tile;
        }
        (demands.staging_bytes <= self.gpu.staging_bytes(self.schedule) as f64).then_some(demands)
    }
}
