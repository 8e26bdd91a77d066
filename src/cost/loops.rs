//! Prices a loop's schedule in cycles, on a core that runs instructions out of order.
//!
//! Such a core already overlaps short iterations, and the C compiler vectorises simple loops if they are left alone.
//! So a schedule pays only where an iteration is one chain too long for the core to see past.

use super::core::{ACCUMULATOR_LATENCY, CODE_CYCLES};
use crate::Target;
use crate::ir::loops::{Known, Order, dependents, size, uses};
use crate::ir::{Arith, Attr, Math, MemRef, Op, OpKind, Type, ValueMap};

/// Ops that start in one cycle. An op may be several instructions.
const ISSUE_WIDTH: f64 = 3.0;
const ASSUMED_TRIPS: f64 = 1000.0;
/// Ops that can wait for their operands at one time.
const WINDOW: f64 = 48.0;
const LOAD_LATENCY: f64 = 5.0;
/// The count, the test and the branch.
const LOOP_OPS: f64 = 2.0;
/// The model is coarse, so a schedule must promise this much to be worth its code.
const MARGIN: f64 = 1.25;

#[derive(Clone, Copy)]
pub struct Profile {
    trips: f64,
    ops: f64,
    /// The latency of the longest chain that does not depend on carried state, and of the longest that does.
    path: f64,
    recurrence: f64,
    /// The most values that are live in one copy of the body.
    live: f64,
    registers: f64,
    /// How many iterations the C compiler can run at once in a vector.
    lanes: f64,
    /// Whether memory order and nested control flow let copies run side by side.
    overlaps: bool,
    /// Whether a load depends on another.
    is_indirect: bool,
}

fn latency(op: &Op) -> f64 {
    use Arith::*;
    let is_float =
        op.operands.first().is_some_and(|value| value.ty().element().float_kind().is_some());
    match op.kind {
        OpKind::Arith(DivF | DivSI | DivUI | RemSI | RemUI) | OpKind::Math(Math::Sqrt) => 14.0,
        OpKind::Arith(MulI) => 3.0,
        _ if op.own_effects().reads => LOAD_LATENCY,
        _ if is_float => ACCUMULATOR_LATENCY,
        _ => 1.0,
    }
}

/// Whether the op becomes a few instructions, with no branch or call.
fn is_straight(op: &Op) -> bool {
    match op.kind {
        OpKind::Math(kind) => matches!(kind, Math::Fma | Math::AbsF | Math::Sqrt),
        OpKind::Arith(kind) => kind != Arith::RemF,
        OpKind::Vector(_) | OpKind::Affine(_) | OpKind::MemRef(MemRef::Load | MemRef::Store) => {
            true
        }
        _ => false,
    }
}

/// The most results that await a later op of the block.
fn most_live(ops: &[Op]) -> usize {
    let last_use: ValueMap<usize> = ops
        .iter()
        .enumerate()
        .flat_map(|(at, op)| uses(op).into_iter().map(move |value| (value, at)))
        .collect();
    let (mut deaths, mut live, mut most) = (vec![0; ops.len()], 0, 0);
    for (at, op) in ops.iter().enumerate() {
        live -= deaths[at];
        for last in op.results.iter().filter_map(|result| last_use.get(result)) {
            deaths[*last] += 1;
            live += 1;
        }
        most = most.max(live);
    }
    most
}

impl Profile {
    pub fn of(op: &Op, known: &Known, target: &Target) -> Self {
        let (body, ops) = (op.body(), op.body().without_terminator());
        let (mut ready, mut longest) =
            ([ValueMap::<f64>::default(), ValueMap::default()], [0.0_f64; 2]);
        for (op, carried) in ops.iter().zip(dependents(ops, &body.args[1..])) {
            let (ready, longest) =
                (&mut ready[usize::from(carried)], &mut longest[usize::from(carried)]);
            let done =
                uses(op).iter().filter_map(|value| ready.get(value).copied()).fold(0.0, f64::max)
                    + latency(op);
            ready.extend(op.results.iter().map(|result| (*result, done)));
            *longest = longest.max(done);
        }
        let is_scalar = |ty: Type| ty == ty.element();
        // A float's recurrence keeps its order unless its ops say otherwise.
        let allows = |flags: &str| flags.contains("<fast>") || flags.contains("reassoc");
        let reassociates = ops
            .iter()
            .any(|op| matches!(op.attr("fastmath"), Some(Attr::Opaque(flags)) if allows(flags)));
        let vectorises =
            op.results.iter().all(|result| {
                is_scalar(result.ty()) && (result.ty().float_kind().is_none() || reassociates)
            }) && ops.iter().flat_map(|op| &op.results).all(|result| is_scalar(result.ty()));
        let has_store = ops.iter().any(|op| op.effects().writes);
        let is_load = |op: &Op| op.effects().reads && !op.effects().writes;
        let loaded: Vec<_> =
            ops.iter().filter(|op| is_load(op)).flat_map(|op| op.results.clone()).collect();
        Self {
            trips: known.trips(op).map_or(ASSUMED_TRIPS, |trips| trips as f64),
            ops: (size(op) - 2) as f64,
            path: longest[0],
            recurrence: longest[1],
            live: most_live(&body.ops).max(1) as f64,
            registers: target.vector_registers.into(),
            lanes: if vectorises { f64::from(target.vector_bytes / 4).max(1.0) } else { 1.0 },
            overlaps: ops.iter().all(is_straight) && (!has_store || loaded.is_empty()),
            is_indirect: ops
                .iter()
                .zip(dependents(ops, &loaded))
                .any(|(op, waits)| waits && is_load(op)),
        }
    }

    pub fn serial(&self) -> f64 {
        self.price(1, 0, 1, Order::Linear)
    }

    fn side_by_side(&self, factor: u64, order: Order) -> f64 {
        if order == Order::Interleaved && self.overlaps { factor.max(1) as f64 } else { 1.0 }
    }

    /// The most values that are live at once, the queue's among them.
    pub fn held(&self, depth: u64, width: usize, factor: u64, order: Order) -> f64 {
        self.live * self.side_by_side(factor, order) + (depth as f64 - 1.0) * width as f64
    }

    /// `width` values are queued for each iteration.
    pub fn price(&self, depth: u64, width: usize, factor: u64, order: Order) -> f64 {
        let (held, side_by_side) =
            (self.held(depth, width, factor, order), self.side_by_side(factor, order));
        let (depth, factor) = (depth as f64, factor.max(1) as f64);
        let (is_serial, queue) = (depth == 1.0 && factor == 1.0, (depth - 1.0) * width as f64);
        // A spilled value is stored and loaded once for each group of copies, and so is the queue shifted.
        let spills = 2.0 * (held - self.registers).max(0.0);
        let cycles = |lanes: f64, side_by_side: f64, path: f64, extra: f64| {
            let in_flight = side_by_side.max(WINDOW / (self.ops + LOOP_OPS)).max(1.0);
            ((self.ops + extra) / ISSUE_WIDTH).max(self.recurrence).max(path / in_flight) / lanes
        };
        let plain = cycles(
            if is_serial { self.lanes } else { 1.0 },
            1.0,
            self.path,
            LOOP_OPS + if is_serial { spills } else { 0.0 },
        );
        let code = self.ops * CODE_CYCLES;
        if is_serial {
            return self.trips * plain + code;
        }
        // The core issues a load early by itself, unless its address waits for another.
        let path = if depth > 1.0 && self.is_indirect {
            self.path - 2.0 * LOAD_LATENCY
        } else {
            self.path
        };
        let steady = cycles(1.0, side_by_side, path, (LOOP_OPS + queue + spills) / factor);
        let unscheduled = self.trips.min(depth - 1.0 + factor / 2.0);
        MARGIN * ((self.trips - unscheduled) * steady + unscheduled * plain)
            + code * (factor + 2.0 * depth - 1.0)
    }

    pub fn without_an_op(&self) -> Self {
        Self { ops: self.ops - 1.0, ..*self }
    }

    /// Whole tiles lose their tests and remainders, taken to be a tenth of their time, and the code doubles.
    pub fn peeled(&self) -> f64 {
        0.9 * self.serial() + self.ops * CODE_CYCLES
    }

    /// Both bodies in one loop. It vectorises only if both do, and their recurrences overlap.
    pub fn beside(&self, next: &Self) -> Self {
        Self {
            ops: self.ops + next.ops,
            path: self.path + next.path,
            recurrence: self.recurrence.max(next.recurrence),
            live: self.live.max(next.live),
            lanes: self.lanes.min(next.lanes),
            overlaps: false,
            ..*self
        }
    }
}
