//! What an op may do besides computing its results.

use super::{Arith, Bufferization, Cf, Func, Linalg, MemRef, Op, OpKind, Pcf, Tensor, Vector};

/// Allocation, freeing, calls, asserts and unknown ops count as writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    pub reads: bool,
    pub writes: bool,
}

impl Effects {
    pub fn is_pure(self) -> bool {
        !self.reads && !self.writes
    }
}

impl Op {
    /// What this op, with all that is nested in it, may do to memory.
    pub fn effects(&self) -> Effects {
        let mut all = Effects::default();
        self.walk(&mut |op| {
            let own = op.own_effects();
            all = Effects { reads: all.reads || own.reads, writes: all.writes || own.writes };
        });
        all
    }

    /// The same, leaving out the ops nested in it.
    pub fn own_effects(&self) -> Effects {
        use {MemRef::*, OpKind as K};
        let on_memory = self.operands.iter().any(|v| v.ty().is_memref() || v.ty().is_sref());
        let (reads, writes) = match self.kind {
            K::MemRef(Load) | K::Pcf(Pcf::ReadSlice) => (true, false),
            K::Vector(Vector::Load | Vector::MaskedLoad | Vector::TransferRead) => {
                (on_memory, false)
            }
            K::Vector(Vector::Print) => (true, true),
            K::Linalg(Linalg::Yield) => (false, false),
            K::Vector(_) | K::Linalg(_) => (on_memory, on_memory),
            K::MemRef(Alloc | Alloca | Dealloc | Realloc | Store | Copy | Prefetch)
            | K::Func(Func::Call | Func::CallIndirect)
            | K::Cf(Cf::Assert)
            | K::Pcf(Pcf::Alloc | Pcf::WriteSlice)
            | K::Omp(_)
            | K::Unknown(_) => (true, true),
            K::Bufferization(kind) if kind != Bufferization::AllocTensor => (true, true),
            _ => (false, false),
        };
        Effects { reads, writes }
    }

    /// Whether this op, or one nested in it, has undefined behaviour for some operands.
    pub fn may_trap(&self) -> bool {
        use Arith::*;
        self.any(&|op| match op.kind {
            OpKind::Arith(kind) => {
                matches!(kind, DivSI | DivUI | CeilDivSI | CeilDivUI | FloorDivSI | RemSI | RemUI)
            }
            OpKind::Tensor(kind) => matches!(kind, Tensor::Extract | Tensor::Insert),
            _ => !op.own_effects().is_pure(),
        })
    }
}
