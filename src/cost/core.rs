//! What a scalar op takes on the target's core, and how the core overlaps work.

use super::CostModel;
use crate::ir::{Arith, Math, OpKind, Type};
use crate::lang::ScalarOp;

/// Slots of the arithmetic ports. An op that is slower than they are counts as several.
#[derive(Clone, Copy)]
pub enum Instructions {
    Vector(f64),
    /// A library call, or an instruction that has no vector form.
    EachLane(f64),
}

/// The time for work that keeps several resources busy for so long each, with `in_flight`
/// independent pieces of it under way at once. This is the balanced job bound of a closed queueing
/// network: the sum for one piece, and the bottleneck alone for very many.
pub fn overlapped(demands: &[f64], in_flight: f64) -> f64 {
    let bottleneck = demands.iter().copied().fold(0.0, f64::max);
    bottleneck + (demands.iter().sum::<f64>() - bottleneck) / in_flight.max(1.0)
}

impl CostModel {
    /// What an op with this result takes: what a rule states, or else the model's own figure.
    pub(super) fn instructions(&self, op: ScalarOp, result: Type) -> Instructions {
        use Instructions::{EachLane, Vector};
        if !self.op_costs.is_empty()
            && let Some(&stated) = self.op_costs.get(&(op.without_permissions(), result))
        {
            return Vector(stated);
        }
        let core = &self.target.core;
        let slots = |cycles: f64| cycles * core.arithmetic_per_cycle;
        match op.kind {
            OpKind::Arith(Arith::DivF) => Vector(slots(core.division_cycles)),
            OpKind::Arith(Arith::MaximumF | Arith::MinimumF) if op.has_flag("nnan") => Vector(1.0),
            // The instruction, a test for NaN or for the sign, and blends.
            OpKind::Arith(Arith::MaximumF | Arith::MinimumF | Arith::MaxNumF | Arith::MinNumF) => {
                Vector(4.0)
            }
            OpKind::Arith(Arith::RemF) => EachLane(slots(core.math_call_cycles)),
            // An integer division. The divider takes the next one when it is halfway through.
            _ if op.may_trap() => EachLane(slots(core.division_latency / 2.0)),
            OpKind::Arith(_) => Vector(1.0),
            OpKind::Math(
                Math::Fma | Math::AbsF | Math::AbsI | Math::Floor | Math::Ceil | Math::Trunc,
            ) => Vector(1.0),
            // A few masks, shifts or table look-ups.
            OpKind::Math(
                Math::CopySign
                | Math::Round
                | Math::RoundEven
                | Math::Ctpop
                | Math::Ctlz
                | Math::Cttz,
            ) => Vector(4.0),
            OpKind::Math(Math::Sqrt) => Vector(slots(core.square_root_cycles)),
            OpKind::Math(Math::Rsqrt) => {
                Vector(slots(core.square_root_cycles + core.division_cycles))
            }
            // About the lengths of the sequences in lower/kernels/approximations.rs.
            OpKind::Math(Math::Exp) if op.has_flag("decay") => Vector(11.0),
            OpKind::Math(Math::Exp) if op.has_flag("afn") => Vector(16.0),
            OpKind::Math(Math::Log | Math::Erf | Math::Tanh) if op.has_flag("afn") => Vector(28.0),
            _ => EachLane(slots(core.math_call_cycles)),
        }
    }

    /// The independent instructions that it takes to keep the arithmetic ports busy.
    pub(super) fn instructions_in_flight(&self) -> f64 {
        self.target.core.arithmetic_latency * self.target.core.arithmetic_per_cycle
    }

    /// Computing and waiting for the caches at once. The core sees as many waits ahead as its
    /// window holds the instructions of.
    pub(super) fn computing_while_fetching(&self, computing: f64, fetching: f64) -> f64 {
        let core = &self.target.core;
        let issued_in_a_wait = core.load_latency[1] * core.instructions_per_cycle;
        overlapped(&[computing, fetching], core.reorder_window / issued_in_a_wait)
    }
}
