//! Prices one loop nest under one schedule: its arithmetic, its loads and its registers.

use super::core::{
    ACCUMULATOR_LATENCY, ARITHMETIC_A_CYCLE, CODE_CYCLES, INSTRUCTIONS_A_CYCLE, Instructions,
    LOADS_A_CYCLE, PREFETCHED_STREAMS,
};
use super::memory::{Footprint, Layout, alignment};
use super::{CostModel, element_bytes, estimate};
use crate::Target;
use crate::ir::{Arith, Schedule, Type};
use crate::lang::{ASSUMED_SIZE, Access, Atom, Head, Index, KernelKind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::{Add, Mul};
use std::sync::{Arc, Mutex, PoisonError};

const MASK_INSTRUCTIONS: f64 = 2.0;
/// Fitted on Zen 3, where a product that broadcasts for every multiply-add runs a third slower.
const BROADCAST_LOADS: f64 = 1.4;
/// Instructions in each trip of a tile that leaves under a sixteenth of the registers free. LLVM
/// loads operands ahead, and now and then spills an accumulator of such a tile to do so.
const CROWDING_PREMIUM: f64 = 0.25;
const GUARD_INSTRUCTIONS: f64 = 8.0;
const UNROLLED_TRIPS: f64 = 8.0;
/// Entering the nest, and leaving a reduction's innermost loop.
const LOOP_EXIT_CYCLES: f64 = 12.0;
/// Of an instruction. Where an exact form is nearly as fast, it is the better one.
const ROUNDING_PREMIUM: f64 = 0.1;
/// The share of the lesser of computing and waiting for memory that the other does not hide.
const UNHIDDEN: f64 = 0.3;

/// What part of a kernel's body does in one pass over the output.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    arithmetic: f64,
    loads: f64,
    /// Cycles to read again what the first cache level has lost.
    traffic: f64,
    /// Instructions in one register tile.
    code: f64,
}

impl Add for Work {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self {
            arithmetic: self.arithmetic + other.arithmetic,
            loads: self.loads + other.loads,
            traffic: self.traffic + other.traffic,
            code: self.code + other.code,
        }
    }
}

impl Mul<f64> for Work {
    type Output = Self;
    fn mul(self, share: f64) -> Self {
        Self {
            arithmetic: self.arithmetic * share,
            loads: self.loads * share,
            traffic: self.traffic * share,
            code: self.code * share,
        }
    }
}

/// One loop, cut as lowering cuts it.
#[derive(Clone, Copy)]
struct Loop {
    size: f64,
    step: f64,
    /// Register tiles, with those for the remainder.
    tiles: f64,
    /// Vectors along the lanes' loop, and elements along any other.
    pieces: f64,
    /// The tiles for the remainder, on average, and the pieces in each.
    short: (f64, f64),
}

impl Loop {
    /// A remainder that is known only at run time is done one piece at a time.
    fn new(size: Index, step: f64, lanes: f64) -> Self {
        let left = |size: f64| (size % step / lanes).ceil();
        let (first, last) = (estimate(size), size.estimate_at(ASSUMED_SIZE, &|count| count - 1.0));
        let (mut tiles, pieces) = ((first / step).floor(), (first / lanes).ceil());
        let mut short = (left(first).min(1.0), left(first));
        if size.as_constant().is_none() {
            short = (left(first) + left(last.max(1.0)) / iterations(size), 1.0);
        }
        tiles += short.0;
        Self { size: first, step: step.min(first), tiles, pieces, short }
    }
}

/// Of the tiling whose last tile is the short one; endless if there is none.
fn iterations(size: Index) -> f64 {
    let mut trips = f64::INFINITY;
    size.mentions(&mut |atom| {
        if let Atom::Var(space, dim) = atom {
            trips = trips.min(estimate(space.counts()[dim]));
        }
        false
    });
    trips
}

pub struct LoopNest<'a> {
    model: &'a CostModel,
    kind: KernelKind,
    pub schedule: Schedule,
    /// Its position among the `ScheduledNests`.
    number: usize,
    loops: Vec<Loop>,
    order: Vec<usize>,
    /// Over the output. `loops` describes one.
    passes: f64,
    /// Register tiles, and vectors, in one pass.
    tiles: f64,
    vectors: f64,
    /// The part of the work that is the same for any body.
    frame: Work,
}

/// An element type, and the bits of each stride and of the alignment.
type Strides = (Type, SmallVec<[u64; 8]>);

/// One step of a kernel's body, as far as it can be priced without a schedule.
pub enum Instruction {
    Free,
    Op(Instructions, Type),
    /// A product that a contracted sum takes in with it.
    Contracted,
    Gather,
    /// Its work in each of the `ScheduledNests`.
    Load(Arc<[Work]>),
    Padded(Arc<[Work]>, Layout),
}

/// One kind of nest under each schedule that was offered for it. A model has many equal kernels,
/// so the prices of their loads are remembered.
pub struct ScheduledNests<'a> {
    model: &'a CostModel,
    pub nests: Vec<LoopNest<'a>>,
    /// The access to all of the result.
    pub identity: Access,
    contracts: bool,
    loads: Mutex<FxHashMap<Strides, Arc<[Work]>>>,
}

impl<'a> ScheduledNests<'a> {
    pub fn new(model: &'a CostModel, kind: KernelKind, schedules: &[Schedule]) -> Self {
        let nest =
            |(number, &schedule)| LoopNest { number, ..LoopNest::new(model, kind, schedule) };
        Self {
            model,
            nests: schedules.iter().enumerate().map(nest).collect(),
            identity: Access::identity(kind.shape),
            contracts: kind.fold.is_some_and(|(fold, _)| fold.has_flag("contract")),
            loads: Mutex::default(),
        }
    }

    /// `load` has one stride for each loop. The last step gives a reduction its terms.
    pub fn instruction(&self, head: Head, load: Option<&Layout>, is_last: bool) -> Instruction {
        let op = |op, element| Instruction::Op(self.model.instructions(op, element), element);
        match (head, load) {
            (Head::Padded(_), Some(layout)) => {
                Instruction::Padded(self.load(layout), layout.clone())
            }
            (_, Some(layout)) => Instruction::Load(self.load(layout)),
            (Head::Map(op, _), _) if is_last && self.contracts && op.kind == Arith::MulF.into() => {
                Instruction::Contracted
            }
            (Head::Map(scalar, element), _) => op(scalar, element),
            (Head::Iota(_), _) => op(Arith::AddI.into(), Type::index()),
            (Head::Gather, _) => Instruction::Gather,
            _ => Instruction::Free,
        }
    }

    fn load(&self, layout: &Layout) -> Arc<[Work]> {
        let numbers = layout.strides.iter().chain([&layout.alignment]);
        let key = (layout.element, numbers.map(|number| number.to_bits()).collect());
        let mut loads = self.loads.lock().unwrap_or_else(PoisonError::into_inner);
        loads
            .entry(key)
            .or_insert_with(|| self.nests.iter().map(|nest| nest.load(layout)).collect())
            .clone()
    }
}

impl<'a> LoopNest<'a> {
    fn new(model: &'a CostModel, kind: KernelKind, schedule: Schedule) -> Self {
        let cut = |(dim, &size): (usize, &Index)| {
            let lanes = if dim == schedule.lane_dim { schedule.lanes as f64 } else { 1.0 };
            Loop::new(size, schedule.step(dim) as f64, lanes)
        };
        let mut loops: Vec<Loop> = kind.sizes().iter().enumerate().map(cut).collect();
        let mut passes = 1.0;
        if let Some(first) = loops.get_mut(kind.shape.len()).filter(|_| schedule.block > 0) {
            passes = (first.size / schedule.block as f64).ceil();
            let size = first.size / passes;
            *first = Loop { size, step: 1.0, tiles: size, pieces: size, short: (0.0, 0.0) };
        }
        let (tiles, vectors) =
            (loops.iter().map(|l| l.tiles).product(), loops.iter().map(|l| l.pieces).product());
        let order = schedule.order(kind.shape.len(), loops.len());
        let nest = Self {
            model,
            kind,
            schedule,
            number: 0,
            loops,
            order,
            passes,
            tiles,
            vectors,
            frame: Work::default(),
        };
        Self { frame: nest.stores() + nest.accumulation(), ..nest }
    }

    fn stores(&self) -> Work {
        let (rank, Schedule { lane_dim, vectors, .. }) = (self.kind.shape.len(), self.schedule);
        let results: f64 = self.loops[..rank].iter().map(|l| l.pieces).product();
        let each = match lane_dim {
            _ if lane_dim + 1 == rank => 1.0,
            _ if lane_dim < rank => 2.0 * self.lanes(),
            _ => vectors as f64 + 2.0 * self.lanes().log2(),
        };
        let mut output = Layout::row_major(self.kind.element, self.kind.shape, 0.0);
        output.strides.resize(self.loops.len(), 0.0);
        let mut work =
            Work { loads: results * each, traffic: self.rereading(&output), ..Work::default() };
        if self.schedule.block > 0 {
            // Each pass reads the output back, and the first finds it filled.
            work.loads *= 2.0 + 1.0 / self.passes;
            let all = self.whole(&output);
            work.traffic += 2.0 * self.model.moving(all, all.occupancy);
        }
        work
    }

    /// A reduction's own op, and the spilling of accumulators that do not fit in registers.
    fn accumulation(&self) -> Work {
        let Some((op, _)) = self.kind.fold else { return Work::default() };
        let needed = live_registers(&self.model.target, self.kind, self.schedule);
        let registers = self.model.target.vector_registers;
        let spilled = f64::from(needed.saturating_sub(registers));
        let crowding = if needed > registers - registers / 16 { CROWDING_PREMIUM } else { 0.0 };
        self.op(self.model.instructions(op, self.kind.element), self.kind.element)
            + Work {
                arithmetic: self.idle_slots() + self.tiles * crowding,
                loads: 2.0 * self.tiles * spilled,
                ..Work::default()
            }
    }

    /// A tile for the remainder may have too few accumulators to hide their latency.
    fn idle_slots(&self) -> f64 {
        let Schedule { lane_dim, row_dim, rows: 2.., .. } = self.schedule else { return 0.0 };
        let idle = |cut: Loop, other: Loop| {
            let accumulators = cut.short.1 * other.pieces / other.tiles;
            let slots = (ACCUMULATOR_LATENCY * ARITHMETIC_A_CYCLE - accumulators).max(0.0);
            slots * cut.short.0 * self.tiles / cut.tiles
        };
        let (across, along) = (self.loops[row_dim], self.loops[lane_dim]);
        idle(across, along) + idle(along, across)
    }

    /// How many times a value is computed, if it varies only along the loops that pass the test.
    fn instances(&self, varies: impl Fn(usize) -> bool) -> f64 {
        self.loops
            .iter()
            .enumerate()
            .map(|(dim, l)| if varies(dim) { l.pieces } else { l.tiles })
            .product()
    }

    /// The dimension of a register tile's rows and their number, if there are several.
    pub fn rows(&self) -> Option<(usize, i64)> {
        let Schedule { row_dim, rows: 2.., .. } = self.schedule else { return None };
        Some((row_dim, self.loops[row_dim].step.ceil() as i64))
    }

    fn lanes(&self) -> f64 {
        self.schedule.lanes as f64
    }

    fn registers(&self, element: Type) -> f64 {
        (self.lanes() * element_bytes(element) / f64::from(self.model.target.vector_bytes)).ceil()
    }

    fn repeated(&self, instances: f64, arithmetic: f64, loads: f64) -> Work {
        let code = (arithmetic + loads) * instances / self.tiles;
        Work { arithmetic: instances * arithmetic, loads: instances * loads, traffic: 0.0, code }
    }

    fn op(&self, instructions: Instructions, element: Type) -> Work {
        let each = match instructions {
            Instructions::Vector(count) => count * self.registers(element),
            Instructions::EachLane(count) => count * self.lanes(),
        };
        self.repeated(self.vectors, each, 0.0)
    }

    /// The instruction must come from this nest's `ScheduledNests`.
    pub fn work(&self, instruction: &Instruction) -> Work {
        match instruction {
            Instruction::Free => Work::default(),
            Instruction::Op(instructions, element) => self.op(*instructions, *element),
            Instruction::Contracted => self.repeated(self.vectors, ROUNDING_PREMIUM, 0.0),
            Instruction::Gather => self.repeated(self.vectors, self.lanes(), self.lanes()),
            Instruction::Load(works) => works[self.number],
            Instruction::Padded(works, layout) => works[self.number] + self.guard(layout),
        }
    }

    /// Testing whether each element of a padded tensor lies inside it. Lanes that are not
    /// contiguous each take a branch.
    fn guard(&self, layout: &Layout) -> Work {
        let is_masked = layout.is_contiguous_along(self.schedule.lane_dim);
        self.repeated(
            self.vectors,
            GUARD_INSTRUCTIONS * if is_masked { 1.0 } else { self.lanes() },
            0.0,
        )
    }

    fn load(&self, layout: &Layout) -> Work {
        let Schedule { lanes, lane_dim, row_dim, rows, .. } = self.schedule;
        let (registers, instances) =
            (self.registers(layout.element), self.instances(|dim| layout.strides[dim] != 0.0));
        let work = if lanes == 1 || layout.strides[lane_dim] == 0.0 {
            let loads = if lanes == 1 { 1.0 } else { BROADCAST_LOADS };
            self.repeated(instances, 0.0, loads) + self.window_spills(layout, 1.0)
        } else if layout.is_contiguous_along(lane_dim) {
            let along = self.loops[lane_dim];
            let masked = if along.size % self.lanes() == 0.0 { 0.0 } else { 1.0 / along.pieces };
            let loads = registers * (1.0 + self.split_share(layout));
            self.repeated(instances, masked * MASK_INSTRUCTIONS, loads)
                + self.window_spills(layout, (along.step / self.lanes()).ceil())
        } else if layout.strides[lane_dim] == 2.0 * element_bytes(layout.element) {
            let along = self.loops[lane_dim];
            let ragged =
                if along.size % self.lanes() == 0.0 { 0.0 } else { self.lanes() / along.pieces };
            self.repeated(instances, 2.0 * registers + ragged, 2.0 * registers + ragged)
        } else if rows == lanes
            && layout.is_contiguous_along(row_dim)
            && self.loops[row_dim].size >= self.lanes()
        {
            self.repeated(instances, registers * self.lanes().log2(), registers)
        } else {
            self.repeated(instances, self.lanes(), self.lanes())
        };
        Work { traffic: self.rereading(layout), ..work }
    }

    /// The share of vector loads that lie across two cache lines, and so count twice.
    fn split_share(&self, layout: &Layout) -> f64 {
        let target = &self.model.target;
        let bytes = (self.lanes() * element_bytes(layout.element)).min(target.vector_bytes.into());
        let alignment = (layout.strides.iter().zip(&self.loops).enumerate())
            .filter(|&(dim, (_, cut))| dim != self.schedule.lane_dim && cut.size > 1.0)
            .map(|(_, (&stride, _))| alignment(stride))
            .fold(bytes.min(layout.alignment), f64::min);
        ((bytes - alignment) / f64::from(target.cache_line)).min(1.0)
    }

    /// LLVM unrolls a short innermost loop, and then keeps in registers what a window along the rows
    /// will read again: `held` registers for each place. If that pushes accumulators out, each step
    /// waits for them.
    fn window_spills(&self, layout: &Layout, held: f64) -> Work {
        let Schedule { vectors, row_dim, rows: rows @ 2.., .. } = self.schedule else {
            return Work::default();
        };
        let innermost = self.loops.len() - 1;
        let (trips, slide) =
            (self.loops[innermost].size, layout.strides[row_dim] / layout.strides[innermost]);
        let is_window =
            self.kind.fold.is_some() && trips <= UNROLLED_TRIPS && (1.0..trips).contains(&slide);
        let needed = (vectors * rows + vectors + 1) as f64 + held * ((trips - 1.0) / slide).floor();
        let spills = is_window && needed > f64::from(self.model.target.vector_registers);
        let arithmetic = if spills { 0.5 * held * self.vectors } else { 0.0 };
        Work { arithmetic, ..Work::default() }
    }

    fn whole(&self, layout: &Layout) -> Footprint {
        self.model.footprint(layout, &self.loops.iter().map(|l| l.size).collect::<Vec<_>>())
    }

    /// Each loop reads again what its iterations share, from the level that held it meanwhile.
    fn rereading(&self, layout: &Layout) -> f64 {
        let all = self.whole(layout);
        let mut extents: Vec<f64> = self.loops.iter().map(|l| l.step).collect();
        let (mut inside, mut cycles) = (self.model.footprint(layout, &extents), 0.0);
        for &dim in self.order.iter().rev() {
            let Loop { size, tiles, .. } = self.loops[dim];
            extents[dim] = size;
            let whole = self.model.footprint(layout, &extents);
            // Too many streams to prefetch: each piece of a run is waited for, from wherever it lies.
            let scattered = layout.strides[dim] != 0.0 && inside.jumps > PREFETCHED_STREAMS;
            let distance = if scattered { all.occupancy } else { inside.occupancy };
            let moving = |footprint| self.model.moving(footprint, distance);
            cycles = cycles * tiles + (tiles * moving(inside) - moving(whole)).max(0.0);
            inside = whole;
        }
        cycles
    }

    /// A price that adds up over a body, for comparing ways to compute one part of it.
    pub fn rough_cycles(&self, work: Work) -> f64 {
        self.passes
            * (work.arithmetic / ARITHMETIC_A_CYCLE + work.loads / LOADS_A_CYCLE + work.traffic)
    }

    /// One run of the nest around this body.
    pub fn cycles(&self, body: Work) -> f64 {
        let (work, tiles) = (body + self.frame, self.tiles);
        let (latency, exits) = match self.kind.fold {
            Some(_) => (
                tiles * ACCUMULATOR_LATENCY,
                self.loops[..self.kind.shape.len()].iter().map(|l| l.tiles).product(),
            ),
            None => (0.0, 1.0),
        };
        // Each trip counts and branches, and outside a reduction moves on along each of its rows.
        let stepping = if self.kind.fold.is_some() { 2.0 } else { 1.0 + self.schedule.rows as f64 };
        let issue = (work.arithmetic + work.loads + stepping * tiles) / INSTRUCTIONS_A_CYCLE;
        let bounds =
            [work.arithmetic / ARITHMETIC_A_CYCLE, work.loads / LOADS_A_CYCLE, issue, latency];
        // Among schedules with the same bottleneck, the one with fewer instructions.
        let computing =
            bounds.into_iter().fold(0.0, f64::max) + 0.1 * issue + exits * LOOP_EXIT_CYCLES;
        self.passes * (computing.max(work.traffic) + UNHIDDEN * computing.min(work.traffic))
    }

    /// Paid once, however often the nest runs.
    pub fn code_cycles(body: Work) -> f64 {
        body.code * CODE_CYCLES
    }
}

/// The vector registers that a register tile holds at once: a reduction's accumulators and the
/// operands that they share, or else one vector for each row.
pub fn live_registers(target: &Target, kind: KernelKind, schedule: Schedule) -> u32 {
    let Schedule { lanes, vectors, rows, .. } = schedule;
    let each = (lanes as f64 * element_bytes(kind.element) / f64::from(target.vector_bytes)).ceil();
    let held = if kind.fold.is_some() { vectors * rows + vectors.min(rows) } else { rows };
    each as u32 * held as u32 + 1
}
