//! Prices one loop nest under one schedule: its instructions against the core's ports, and its registers.

use super::core::{Instructions, overlapped};
use super::{CostModel, Instruction, Layout, element_bytes, estimate};
use crate::Target;
use crate::ir::{Arith, OpKind, Schedule, Type};
use crate::lang::{ASSUMED_SIZE, Atom, Index, KernelKind};
use std::ops::{Add, Mul};

/// What part of a kernel's body does in one pass over the output.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    pub(super) arithmetic: f64,
    pub(super) loads: f64,
    /// Cycles in which nothing else runs.
    pub(super) stalls: f64,
    /// Cycles to read again what the first cache level has lost.
    pub(super) traffic: f64,
    /// Instructions in one register tile.
    pub(super) code: f64,
    /// Registers that it keeps from one trip to the next.
    pub(super) held: f64,
}

impl Add for Work {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self {
            arithmetic: self.arithmetic + other.arithmetic,
            loads: self.loads + other.loads,
            stalls: self.stalls + other.stalls,
            traffic: self.traffic + other.traffic,
            code: self.code + other.code,
            held: self.held + other.held,
        }
    }
}

impl Mul<f64> for Work {
    type Output = Self;
    fn mul(self, share: f64) -> Self {
        Self {
            arithmetic: self.arithmetic * share,
            loads: self.loads * share,
            stalls: self.stalls * share,
            traffic: self.traffic * share,
            code: self.code * share,
            held: self.held * share,
        }
    }
}

/// One loop, cut as lowering cuts it.
#[derive(Clone, Copy)]
pub(super) struct Loop {
    pub size: f64,
    pub step: f64,
    /// Register tiles, with those for the remainder.
    pub tiles: f64,
    /// Vectors along the lanes' loop, and elements along any other.
    pub pieces: f64,
    /// The tiles for the remainder, on average, and the pieces in each.
    pub short: (f64, f64),
}

impl Loop {
    /// A remainder that is known only at run time is done one piece at a time, unless it `is_one_tile`.
    fn new(size: Index, step: f64, lanes: f64, is_one_tile: bool) -> Self {
        let left = |size: f64| (size % step / lanes).ceil();
        let (first, last) = (estimate(size), size.estimate_at(ASSUMED_SIZE, &|count| count - 1.0));
        let (mut tiles, pieces) = ((first / step).floor(), (first / lanes).ceil());
        let mut short = (left(first).min(1.0), left(first));
        if size.as_constant().is_none() && !is_one_tile {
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
    pub(super) model: &'a CostModel,
    pub(super) kind: KernelKind,
    pub schedule: Schedule,
    /// Its position among the `ScheduledNests`.
    number: usize,
    pub(super) loops: Vec<Loop>,
    pub(super) order: Vec<usize>,
    /// Over the output. `loops` describes one.
    pub(super) passes: f64,
    /// Register tiles, and vectors, in one pass.
    pub(super) tiles: f64,
    pub(super) vectors: f64,
    /// The parts of the work that are the same for any body.
    stores: Work,
    accumulation: Work,
    /// Register tiles of the output.
    output_tiles: f64,
}

impl<'a> LoopNest<'a> {
    pub(super) fn new(
        model: &'a CostModel,
        kind: KernelKind,
        schedule: Schedule,
        number: usize,
    ) -> Self {
        let cut = |(dim, &size): (usize, &Index)| {
            let lanes = if dim == schedule.lane_dim { schedule.lanes as f64 } else { 1.0 };
            let is_one_tile = schedule.has_one_remainder(dim, kind.shape.len(), kind.sizes().len());
            Loop::new(size, schedule.step(dim) as f64, lanes, is_one_tile)
        };
        let mut sizes = kind.sizes().to_vec();
        if schedule.wraps
            && let [.., outer, inner] = &mut sizes[..=schedule.row_dim]
            && outer.as_constant().and(inner.as_constant()).is_some()
        {
            (*outer, *inner) = (1.into(), *outer * *inner);
        }
        let mut loops: Vec<Loop> = sizes.iter().enumerate().map(cut).collect();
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
            number,
            output_tiles: loops[..kind.shape.len()].iter().map(|l| l.tiles).product(),
            loops,
            order,
            passes,
            tiles,
            vectors,
            stores: Work::default(),
            accumulation: Work::default(),
        };
        Self { stores: nest.stores(), accumulation: nest.accumulation(), ..nest }
    }

    /// A reduction's own op.
    fn accumulation(&self) -> Work {
        let Some((op, _)) = self.kind.fold else { return Work::default() };
        let is_extreme = [Arith::MaximumF, Arith::MinimumF].map(OpKind::from).contains(&op.kind);
        let instructions = match self.model.instructions(op, self.kind.element) {
            // Lanes that are folded in the end share one test for NaNs between two terms.
            Instructions::Vector(slots)
                if is_extreme && self.schedule.lane_dim >= self.kind.shape.len() =>
            {
                Instructions::Vector(slots.min(2.0))
            }
            instructions => instructions,
        };
        let work = self.op(instructions, self.kind.element);
        Work {
            arithmetic: work.arithmetic + self.idle_slots(),
            held: live_registers(&self.model.target, self.kind, self.schedule).into(),
            ..work
        }
    }

    /// A tile for the remainder may have too few accumulators to hide their latency.
    fn idle_slots(&self) -> f64 {
        let Schedule { lane_dim, row_dim, rows: 2.., .. } = self.schedule else { return 0.0 };
        let idle = |cut: Loop, other: Loop| {
            let accumulators = cut.short.1 * other.pieces / other.tiles;
            let slots = (self.model.instructions_in_flight() - accumulators).max(0.0);
            slots * cut.short.0 * self.tiles / cut.tiles
        };
        let (across, along) = (self.loops[row_dim], self.loops[lane_dim]);
        idle(across, along) + idle(along, across)
    }

    /// How many times a value is computed, if it varies only along the loops that pass the test.
    pub(super) fn instances(&self, varies: impl Fn(usize) -> bool) -> f64 {
        self.loops
            .iter()
            .enumerate()
            .map(|(dim, l)| if varies(dim) { l.pieces } else { l.tiles })
            .product()
    }

    /// The dimension of a register tile's rows and their number, if there are several along one loop.
    pub fn rows(&self) -> Option<(usize, i64)> {
        let Schedule { row_dim, rows: 2.., wraps: false, .. } = self.schedule else { return None };
        Some((row_dim, self.loops[row_dim].step.ceil() as i64))
    }

    pub fn is_reduction(&self) -> bool {
        self.kind.fold.is_some()
    }

    pub(super) fn lanes(&self) -> f64 {
        self.schedule.lanes as f64
    }

    pub(super) fn registers(&self, element: Type) -> f64 {
        (self.lanes() * element_bytes(element) / f64::from(self.model.target.vector_bytes)).ceil()
    }

    pub(super) fn repeated(&self, instances: f64, arithmetic: f64, loads: f64) -> Work {
        let code = (arithmetic + loads) * instances / self.tiles;
        Work {
            arithmetic: instances * arithmetic,
            loads: instances * loads,
            code,
            ..Work::default()
        }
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
            Instruction::Gather => self.repeated(self.vectors, self.lanes(), self.lanes()),
            Instruction::Load(works) => works[self.number],
            Instruction::Padded(works, layout) => works[self.number] + self.guard(layout),
        }
    }

    /// Each trip of a reduction asks for a little of this operand's next panel, or of its next rows.
    pub fn asking_ahead(&self, layout: &Layout) -> Work {
        let asks = self.schedule.prefetches && self.kind.fold.is_some() && self.is_panel(layout);
        let lines = |bytes: f64| {
            let trips = self.loops[self.loops.len() - 1].tiles;
            (bytes / trips / f64::from(self.model.target.cache_line)).ceil()
        };
        let each = f64::from(asks) + self.rows_ahead(layout).map_or(0.0, lines);
        Work { loads: each * self.tiles, ..Work::default() }
    }

    /// A price that adds up over a body, for comparing ways to compute one part of it.
    pub fn rough_cycles(&self, work: Work) -> f64 {
        let core = &self.model.target.core;
        let ports = work.arithmetic / core.arithmetic_per_cycle + work.loads / core.loads_per_cycle;
        self.passes * (ports + work.traffic)
    }

    /// One run of the nest around this body. An epilogue has no loops and no stores of its own.
    pub fn cycles(&self, body: Work) -> f64 {
        let (target, tiles) = (&self.model.target, self.tiles);
        let (core, mut work) = (&target.core, body + self.accumulation);
        let (mut chain, mut stepping, mut exits) = (0.0, 0.0, 0.0);
        if self.kind.fold.is_some() {
            // An accumulator that finds no register is stored and loaded again in every trip.
            let spilled = (work.held - f64::from(target.vector_registers)).max(0.0);
            work.loads += 2.0 * spilled * tiles;
            chain = core.arithmetic_latency + spilled.min(1.0) * core.load_latency[0];
            // Each trip of each loop counts and branches, and the last one's branch is mispredicted.
            let inner = self.loops.iter().skip(self.kind.shape.len() + 1);
            let trips = inner.fold(1.0, |outer, cut| 1.0 + outer / cut.tiles.max(1.0));
            (work, stepping, exits) = (work + self.stores, 2.0 * trips, self.output_tiles);
        } else if !self.schedule.epilogue {
            // Each trip branches, and moves on along each of its rows.
            (work, stepping, exits) = (work + self.stores, 1.0 + self.schedule.rows as f64, 1.0);
        }
        let demands = [
            work.arithmetic / core.arithmetic_per_cycle,
            work.loads / core.loads_per_cycle,
            (work.arithmetic + work.loads + stepping * tiles) / core.instructions_per_cycle,
            chain * tiles,
        ];
        let computing = overlapped(&demands, self.model.instructions_in_flight())
            + work.stalls
            + exits * core.mispredict_cycles;
        self.passes * self.model.computing_while_fetching(computing, work.traffic)
    }

    /// Paid once, however often the nest runs.
    pub fn code_cycles(&self, body: Work) -> f64 {
        body.code * self.model.target.core.decode_cycles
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
