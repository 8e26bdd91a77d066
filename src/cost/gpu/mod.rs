//! Prices a kernel on one multiprocessor of a GPU. An instruction is that of a whole subgroup.
//!
//! Tiles, launches and first reads are priced as on a processor: workgroup memory stands in the place of the second cache.

mod staged;

use super::core::{Instructions, overlapped};
use super::{CostModel, Layout, LoopNest, Work, element_bytes, estimate};
use crate::ir::{Arith, FRAGMENT, Schedule};
use crate::lang::{Head, KernelKind, Space};
use crate::target::{Gpu, SUBGROUP_SIZE};

const LANES: f64 = SUBGROUP_SIZE as f64;
/// Workgroup memory has a bank of four bytes for each lane, and the first cache serves as many bytes in one access.
const BANK_BYTES: f64 = 4.0;
const ACCESS_BYTES: f64 = LANES * BANK_BYTES;
/// Finding a thread's place takes a division, a remainder and a test, in 64 bits.
const INDEX_INSTRUCTIONS: f64 = 8.0;
/// Compilers unroll a loop four times, so as many trips' loads are under way at once.
const TRIPS_IN_FLIGHT: f64 = 4.0;
/// For addresses and operands, beside a thread's accumulators.
const SPARE_REGISTERS: f64 = 40.0;
/// A tensor is stored by tile because several kernels need it: one writes it, and at least two read it.
const SPILL_PASSES: f64 = 3.0;
/// A multiprocessor has four schedulers, each with a subgroup of its own.
const SCHEDULERS: f64 = 4.0;

/// One step of a kernel's body. Its operands are positions in the body.
#[derive(Clone, Copy)]
pub struct BodyStep<'a> {
    pub head: Head,
    pub load: Option<&'a Layout>,
    pub operands: &'a [usize],
}

/// What a workgroup asks of its multiprocessor.
#[derive(Default)]
struct Demands {
    instructions: f64,
    /// Of workgroup memory and the first cache.
    accesses: f64,
    /// Bytes that are read again from the last cache.
    traffic: f64,
    tensor_cycles: f64,
    /// What one thread waits for, which only other workgroups can fill.
    latency: f64,
    staging_bytes: f64,
}

struct Nest<'a> {
    model: &'a CostModel,
    gpu: &'a Gpu,
    kind: KernelKind,
    schedule: Schedule,
    sizes: Vec<f64>,
    body: &'a [Option<BodyStep<'a>>],
    /// For each step, the loops along which it varies, one bit each.
    varies: Vec<u64>,
}

impl CostModel {
    /// What it costs to keep a tile that workgroup memory cannot hold. It is chosen before its readers are priced,
    /// so its way out to memory and back is charged here.
    pub(super) fn spilling(&self, bytes: f64, space: Space) -> f64 {
        let is_spilled = self.copies_in_last_cache(2.0 * bytes, space) > 1.0;
        let passes = if is_spilled { SPILL_PASSES * self.repeats(space) } else { 0.0 };
        passes * bytes / self.target.bytes_per_cycle[2]
    }

    /// A tile that workgroup memory cannot hold shares the last cache with those of all other workgroups.
    pub(super) fn copies_in_last_cache(&self, distance: f64, space: Space) -> f64 {
        let is_spilled = self.target.is_gpu()
            && space.tiling_depth() > 0
            && distance > self.target.cache_bytes[1] as f64;
        if is_spilled { self.threads } else { 1.0 }
    }

    /// All the runs of a kernel in `space`. `None` if the schedule does not fit the body.
    pub fn gpu_kernel(
        &self,
        kind: KernelKind,
        schedule: Schedule,
        body: &[Option<BodyStep>],
        space: Space,
    ) -> Option<f64> {
        let gpu = self.target.gpu.as_ref()?;
        let sizes = kind.sizes().iter().map(|&size| estimate(size)).collect();
        let nest = Nest { model: self, gpu, kind, schedule, sizes, body, varies: variation(body) };
        let demands = if schedule.block > 0 { nest.staged()? } else { nest.direct() };
        let (threads, core) = (gpu.workgroup_threads as f64, &self.target.core);
        let held = (schedule.rows * schedule.vectors) as f64
            * if schedule.tensor_cores { nest.fragment_registers() } else { 1.0 };
        let blocks = space.outwards().find(|space| space.is_threaded());
        let waves = blocks
            .and_then(|it| Some(self.repeats(it) / self.repeats(it.parent()?)))
            .unwrap_or(1.0);
        let room = [
            waves,
            gpu.resident_threads as f64 / threads,
            gpu.registers as f64 / threads / (held + SPARE_REGISTERS),
            gpu.multiprocessor_bytes() as f64 / demands.staging_bytes.max(1.0),
        ];
        let resident = room.into_iter().fold(f64::INFINITY, f64::min).floor().max(1.0);
        let resources = [
            demands.instructions / core.arithmetic_per_cycle,
            demands.accesses / core.loads_per_cycle,
            demands.traffic / self.target.bytes_per_cycle[1],
            demands.tensor_cycles,
            demands.latency / resident,
        ];
        let launch =
            if blocks.is_none() && !schedule.epilogue { self.target.fork_cycles } else { 0.0 };
        Some(
            self.repeats(space)
                * (launch + overlapped(&resources, resident * threads / LANES / SCHEDULERS)),
        )
    }
}

impl LoopNest<'_> {
    /// `rough_cycles`, if the target is a GPU. Most of a staged body runs once for each row or column of a workgroup's tile.
    pub fn rough_gpu_cycles(&self, work: Work) -> Option<f64> {
        let (target, gpu) = (&self.model.target, self.model.target.gpu.as_ref()?);
        let ports = work.arithmetic / target.core.arithmetic_per_cycle
            + work.loads / target.core.loads_per_cycle;
        let sharing = self
            .schedule
            .workgroup_tile(gpu.workgroup_threads)
            .map_or(1, |[rows, columns]| rows.min(columns));
        Some(self.passes * ports * f64::from(target.vector_bytes) / ACCESS_BYTES / sharing as f64)
    }
}

fn variation(body: &[Option<BodyStep>]) -> Vec<u64> {
    let mut all: Vec<u64> = vec![];
    let bits = |moves: &mut dyn Iterator<Item = bool>| {
        moves.zip(0..64).fold(0, |bits, (it, dim)| bits | u64::from(it) << dim)
    };
    for step in body {
        all.push(step.map_or(0, |step| match (step.head, step.load) {
            (_, Some(layout)) => bits(&mut layout.strides.iter().map(|&stride| stride != 0.0)),
            (Head::Iota(access), _) => {
                bits(&mut access.rows[0].steps.iter().map(|&step| step != 0))
            }
            (Head::Accumulator(..), _) => !0,
            _ => step.operands.iter().fold(0, |bits, &operand| bits | all[operand]),
        }));
    }
    all
}

impl Nest<'_> {
    fn steps(&self) -> impl Iterator<Item = (usize, BodyStep<'_>)> {
        self.body.iter().enumerate().filter_map(|(place, step)| Some((place, (*step)?)))
    }

    fn follows(&self, place: usize, dim: usize) -> bool {
        dim < 64 && self.varies[place] >> dim & 1 == 1
    }

    fn terms(&self) -> f64 {
        self.sizes[self.kind.shape.len()..].iter().product()
    }

    fn results(&self) -> f64 {
        self.sizes[..self.kind.shape.len()].iter().product()
    }

    fn fragment_registers(&self) -> f64 {
        (FRAGMENT * FRAGMENT) as f64 / LANES
    }

    fn instructions(&self, place: usize, step: BodyStep) -> f64 {
        let is_fused = place + 1 == self.body.len()
            && self.kind.fold.is_some_and(|(op, _)| op.has_flag("contract"));
        match step.head {
            Head::Map(op, _) if is_fused && op.kind == Arith::MulF.into() => 0.0,
            Head::Map(op, ty) => match self.model.instructions(op, ty) {
                Instructions::Vector(count) | Instructions::EachLane(count) => count,
            },
            Head::Padded(_) | Head::Gather => INDEX_INSTRUCTIONS,
            Head::View(_) | Head::Iota(_) => 1.0,
            _ => 0.0,
        }
    }

    fn is_in_workgroup_memory(&self, layout: &Layout) -> bool {
        layout.distance <= self.model.target.cache_bytes[1] as f64
    }

    fn latency(&self, layout: &Layout) -> f64 {
        let level = self
            .model
            .target
            .cache_bytes
            .iter()
            .filter(|&&bytes| layout.distance > bytes as f64)
            .count();
        self.model.target.core.load_latency[level]
    }

    /// For one load by lanes that lie so many bytes apart: bank conflicts, or the lines that are not coalesced.
    fn accesses(&self, layout: &Layout, stride: f64, lanes: f64) -> f64 {
        let lines = (lanes * stride.abs() / ACCESS_BYTES).clamp(1.0, lanes.max(1.0));
        let in_one_bank = (lanes * super::memory::alignment(stride) / ACCESS_BYTES).max(1.0);
        if self.is_in_workgroup_memory(layout) { lines.min(in_one_bank) } else { lines }
    }

    /// Of the bytes that a kernel asks for, those that neither are its first reads nor stay in the first cache.
    fn rereading(&self, layout: &Layout, asked: f64) -> f64 {
        let touched = self.sizes.iter().zip(&layout.strides).filter(|(_, stride)| **stride != 0.0);
        let touched =
            touched.map(|(size, _)| size).product::<f64>() * element_bytes(layout.element);
        if touched <= self.model.target.cache_bytes[1] as f64 / 2.0 {
            0.0
        } else {
            (asked - touched).max(0.0)
        }
    }

    /// Each thread reads its own operands.
    fn direct(&self) -> Demands {
        let Schedule { lanes, mut lane_dim, vectors, row_dim, rows, .. } = self.schedule;
        let (rank, threads, core) =
            (self.kind.shape.len(), self.gpu.workgroup_threads as f64, &self.model.target.core);
        if self.schedule == Schedule::SCALAR {
            lane_dim = rank.checked_sub(1).unwrap_or(usize::MAX);
        }
        let is_shared = (rank..self.sizes.len()).contains(&lane_dim);
        let sharers = if is_shared { threads.min(lanes as f64) } else { 1.0 };
        let trips_along = self.kind.sizes().get(lane_dim).and_then(|it| it.as_constant());
        let (run, vectors) =
            (self.schedule.run(trips_along) as f64, if is_shared { 1 } else { vectors });
        let length = |dim: usize| if dim == lane_dim { vectors } else if dim == row_dim { rows } else { 1 } as f64;
        let tiles = |dim: usize| (self.sizes[dim] / length(dim)).ceil();
        let busy = (0..rank).map(tiles).product::<f64>() * sharers;
        let (rounds, subgroups, trips) =
            ((busy / threads).ceil(), (busy / LANES).ceil(), (self.terms() / sharers).ceil());
        // A subgroup that is longer than its dimension goes on along the next one out.
        let along = if is_shared {
            sharers
        } else if lane_dim < rank {
            tiles(lane_dim)
        } else {
            1.0
        }
        .min(LANES);
        let outer = (0..rank).rfind(|&dim| dim != lane_dim);
        // Whether a lane's run is one access. So many fewer lanes are served at once.
        let is_wide = |layout: &Layout| {
            layout.strides.get(lane_dim) == Some(&element_bytes(layout.element))
                && layout.alignment >= run * element_bytes(layout.element)
        };
        let accesses = |layout: &Layout| {
            let stride = |dim: Option<usize>| {
                dim.and_then(|dim| layout.strides.get(dim)).copied().unwrap_or(0.0)
            };
            let (along, apart) =
                if is_wide(layout) { (LANES.min(along * run), 1.0) } else { (along, run) };
            let across = outer.map_or(1.0, |dim| (LANES / along).floor().min(tiles(dim)));
            self.accesses(layout, apart * stride(Some(lane_dim)), along)
                * self.accesses(layout, stride(outer), across)
        };
        let (tile, output) = (
            (vectors * rows) as f64,
            Layout::row_major(self.kind.element, self.kind.shape, f64::INFINITY),
        );
        let mut demands = Demands {
            instructions: subgroups
                * (INDEX_INSTRUCTIONS * rank as f64 + tile + trips * (tile + 1.0 / run)),
            accesses: subgroups * tile * if is_shared { 1.0 } else { accesses(&output) },
            ..Demands::default()
        };
        let mut wait: f64 = 0.0;
        for (place, step) in self.steps() {
            let instances =
                (0..rank).filter(|&dim| self.follows(place, dim)).map(length).product::<f64>();
            let runs = subgroups * trips * instances;
            let joined = if step.load.is_some_and(is_wide) { run } else { 1.0 };
            demands.instructions += runs * self.instructions(place, step) / joined;
            if let Some(layout) = step.load {
                demands.accesses += runs * accesses(layout);
                let stride = layout.strides.get(lane_dim).map_or(0.0, |it| it.abs());
                let bytes = (along * stride.min(self.model.target.cache_line.into()))
                    .max(element_bytes(layout.element));
                demands.traffic += self.rereading(layout, runs * bytes);
                wait = wait.max(self.latency(layout));
            }
        }
        demands.latency = rounds
            * ((trips / TRIPS_IN_FLIGHT / if is_shared { run } else { 1.0 }).ceil() * wait
                + trips * core.arithmetic_latency)
            + core.load_latency[0];
        if is_shared {
            // Shuffles, and then what is left one part after another, between two barriers.
            let shuffled = sharers.min(self.gpu.shuffle_lanes as f64);
            let parts = if sharers > shuffled { sharers / shuffled } else { 0.0 };
            demands.accesses += subgroups * shuffled.log2() + parts * subgroups.min(self.results());
            demands.latency += rounds
                * ((shuffled.log2() + 2.0 * parts.min(1.0)) * core.load_latency[0]
                    + parts * core.arithmetic_latency);
        }
        demands
    }
}
