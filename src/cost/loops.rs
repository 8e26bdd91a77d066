//! Prices a loop's schedule in cycles, on a core that runs instructions out of order.
//!
//! Such a core already overlaps short iterations, and the C compiler vectorises simple loops if they are left alone.
//! So a schedule pays only where an iteration is one chain too long for the core to see past.

use super::CostModel;
use super::core::{Instructions, overlapped};
use crate::ir::loops::{Known, Order, dependents, size, uses};
use crate::ir::{Arith, Math, MemRef, Op, OpKind, Type, ValueMap};
use crate::lang::{ASSUMED_SIZE, ScalarOp};

/// The count, and the test with its branch. The C compiler unrolls where they matter, so no schedule saves them.
const LOOP_OPS: f64 = 2.0;

#[derive(Clone, Copy)]
pub struct Profile<'a> {
    model: &'a CostModel,
    trips: f64,
    ops: f64,
    /// What they take of the arithmetic ports, and of those for loads and stores.
    arithmetic: f64,
    accesses: f64,
    /// The latency of the longest chain that does not depend on carried state, and of the longest that does.
    path: f64,
    recurrence: f64,
    /// The most values that are live in one copy of the body.
    live: f64,
    /// How many iterations the C compiler can run at once in a vector.
    lanes: f64,
    /// Whether memory order and nested control flow let copies run side by side.
    overlaps: bool,
    /// Whether a load depends on another.
    is_indirect: bool,
}

fn is_float(op: &Op) -> bool {
    op.operands.first().is_some_and(|value| value.ty().element().float_kind().is_some())
}

impl CostModel {
    fn latency(&self, op: &Op) -> f64 {
        use Arith::*;
        let core = &self.target.core;
        match op.kind {
            OpKind::Arith(DivF | DivSI | DivUI | RemSI | RemUI) | OpKind::Math(Math::Sqrt) => {
                core.division_latency
            }
            _ if op.own_effects().reads => core.load_latency[0],
            _ if is_float(op) || op.is(MulI) => core.arithmetic_latency,
            _ => 1.0,
        }
    }

    /// Slots of the arithmetic ports. A simple op on scalar integers has ports of its own.
    fn slots(&self, op: &Op) -> f64 {
        let Some(scalar) = ScalarOp::of(op) else { return 0.0 };
        let (Instructions::Vector(count) | Instructions::EachLane(count)) =
            self.instructions(scalar, op.results[0].ty());
        if is_float(op) || count > 1.0 { count } else { 0.0 }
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

impl<'a> Profile<'a> {
    pub fn of(op: &Op, known: &Known, model: &'a CostModel) -> Self {
        let (body, ops) = (op.body(), op.body().without_terminator());
        let (mut ready, mut longest) =
            ([ValueMap::<f64>::default(), ValueMap::default()], [0.0_f64; 2]);
        for (op, carried) in ops.iter().zip(dependents(ops, &body.args[1..])) {
            let (ready, longest) =
                (&mut ready[usize::from(carried)], &mut longest[usize::from(carried)]);
            let done =
                uses(op).iter().filter_map(|value| ready.get(value).copied()).fold(0.0, f64::max)
                    + model.latency(op);
            ready.extend(op.results.iter().map(|result| (*result, done)));
            *longest = longest.max(done);
        }
        let is_scalar = |ty: Type| ty == ty.element();
        // A float's recurrence keeps its order unless its ops say otherwise.
        let reassociates = ops.iter().any(|op| op.has_fast_math_flag("reassoc"));
        let vectorises =
            op.results.iter().all(|result| {
                is_scalar(result.ty()) && (result.ty().float_kind().is_none() || reassociates)
            }) && ops.iter().flat_map(|op| &op.results).all(|result| is_scalar(result.ty()));
        let has_store = ops.iter().any(|op| op.effects().writes);
        let is_load = |op: &Op| op.effects().reads && !op.effects().writes;
        let loaded: Vec<_> =
            ops.iter().filter(|op| is_load(op)).flat_map(|op| op.results.clone()).collect();
        Self {
            trips: known.trips(op).map_or(ASSUMED_SIZE, |trips| trips as f64),
            model,
            ops: (size(op) - 2) as f64,
            arithmetic: ops.iter().map(|op| model.slots(op)).sum(),
            accesses: ops.iter().map(Op::own_effects).filter(|it| it.reads || it.writes).count()
                as f64,
            path: longest[0],
            recurrence: longest[1],
            live: most_live(&body.ops).max(1) as f64,
            lanes: if vectorises { f64::from(model.target.vector_bytes / 4).max(1.0) } else { 1.0 },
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
        let (target, core) = (&self.model.target, &self.model.target.core);
        // A spilled value is stored and loaded once for each group of copies, and so is the queue shifted.
        let spills = 2.0 * (held - f64::from(target.vector_registers)).max(0.0);
        let cycles = |side_by_side: f64, path: f64, moves: f64, spills: f64| {
            let demands = [
                self.arithmetic / core.arithmetic_per_cycle,
                (self.accesses + spills) / core.loads_per_cycle,
                (self.ops + LOOP_OPS + moves + spills) / core.instructions_per_cycle,
            ];
            let iterations = side_by_side.max(core.scheduler_window / (self.ops + LOOP_OPS));
            overlapped(&demands, self.model.instructions_in_flight())
                .max(self.recurrence)
                .max(path / iterations)
        };
        if is_serial {
            return self.trips * cycles(1.0, self.path, 0.0, spills) / self.lanes + self.code();
        }
        // The core issues a load early by itself, unless its address waits for another.
        let hidden = if depth > 1.0 && self.is_indirect { 2.0 * core.load_latency[0] } else { 0.0 };
        let steady = cycles(side_by_side, self.path - hidden, queue / factor, spills / factor);
        let unscheduled = self.trips.min(depth - 1.0 + factor / 2.0);
        (self.trips - unscheduled) * steady
            + unscheduled * cycles(1.0, self.path, 0.0, 0.0)
            + self.code() * (factor + 2.0 * depth - 1.0)
    }

    fn code(&self) -> f64 {
        self.ops * self.model.target.core.decode_cycles
    }

    pub fn without_an_op(&self) -> Self {
        Self { ops: self.ops - 1.0, ..*self }
    }

    /// The loops over a whole tile have a known end, which saves a mispredicted branch. The code doubles.
    pub fn peeled(&self) -> f64 {
        self.serial() - self.trips * self.model.target.core.mispredict_cycles + self.code()
    }

    /// Both bodies in one loop. It vectorises only if both do, and their recurrences overlap.
    pub fn beside(&self, next: &Self) -> Self {
        Self {
            ops: self.ops + next.ops,
            arithmetic: self.arithmetic + next.arithmetic,
            accesses: self.accesses + next.accesses,
            path: self.path + next.path,
            recurrence: self.recurrence.max(next.recurrence),
            live: self.live.max(next.live),
            lanes: self.lanes.min(next.lanes),
            overlaps: false,
            ..*self
        }
    }
}
