//! What a core of the last ten years can do, near enough.

use crate::ir::{Arith, Math, OpKind};
use crate::lang::ScalarOp;

pub const ARITHMETIC_A_CYCLE: f64 = 2.0;
pub const LOADS_A_CYCLE: f64 = 2.0;
pub const INSTRUCTIONS_A_CYCLE: f64 = 4.5;
pub const ACCUMULATOR_LATENCY: f64 = 4.0;
pub const PREFETCHED_STREAMS: f64 = 24.0;
/// Fetching and decoding one instruction for the first time.
pub const CODE_CYCLES: f64 = 2.0;

#[derive(Clone, Copy)]
pub enum Instructions {
    Vector(f64),
    /// A library call, or an instruction that has no vector form.
    EachLane(f64),
}

pub fn instructions(op: ScalarOp) -> Instructions {
    use Instructions::{EachLane, Vector};
    match op.kind {
        OpKind::Arith(Arith::DivF) => Vector(9.0),
        OpKind::Arith(Arith::MaximumF | Arith::MinimumF) if op.has_flag("nnan") => Vector(1.0),
        OpKind::Arith(Arith::MaximumF | Arith::MinimumF | Arith::MaxNumF | Arith::MinNumF) => {
            Vector(4.0)
        }
        OpKind::Arith(Arith::RemF) => EachLane(40.0),
        _ if op.may_trap() => EachLane(14.0),
        OpKind::Arith(_) => Vector(1.0),
        OpKind::Math(
            Math::Fma | Math::AbsF | Math::AbsI | Math::Floor | Math::Ceil | Math::Trunc,
        ) => Vector(1.0),
        OpKind::Math(
            Math::CopySign | Math::Round | Math::RoundEven | Math::Ctpop | Math::Ctlz | Math::Cttz,
        ) => Vector(4.0),
        OpKind::Math(Math::Sqrt) => Vector(12.0),
        OpKind::Math(Math::Rsqrt) => Vector(21.0),
        OpKind::Math(Math::Exp) if op.has_flag("afn") => Vector(16.0),
        OpKind::Math(Math::Log | Math::Erf | Math::Tanh) if op.has_flag("afn") => Vector(28.0),
        _ => EachLane(40.0),
    }
}
