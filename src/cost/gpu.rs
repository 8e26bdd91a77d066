//! Prices a kernel on one multiprocessor of a GPU. An instruction is that of a whole subgroup.
//!
//! Tiles, launches and first reads are priced as on a processor: workgroup memory stands in the place of the second cache.

use super::core::{Instructions, overlapped};
use super::{CostModel, Layout, LoopNest, Work, element_bytes, estimate};
use crate::ir::warpgroups::WARPGROUP_SIZE;
use crate::ir::{Arith, FRAGMENT, Schedule, Type};
use crate::lang::{Head, KernelKind, Space};
use crate::target::{Gpu, SUBGROUP_SIZE};

const LANES: f64 = SUBGROUP_SIZE as f64;
/// Workgroup memory has a bank of four bytes for each lane, and the first cache serves as many bytes in one access.
const BANK_BYTES: f64 = 4.0;
const ACCESS_BYTES: f64 = LANES * BANK_BYTES;
/// What one asynchronous copy moves for each lane.
const CHUNK_BYTES: f64 = 16.0;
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
    fn staged(&self) -> Option<Demands> {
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
