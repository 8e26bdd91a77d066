//! What an op may do besides computing its results.

use super::memory::BORROWED;
use super::spec::Memory;
use super::{MemRef, Op};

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
        if self.is(MemRef::DistinctObjects) && self.attr(BORROWED).is_some() {
            return Effects { reads: true, writes: true };
        }
        let mut values = self.operands.iter().chain(&self.results);
        let has_buffer = values.any(|value| value.ty().is_memref() || value.ty().is_sref());
        let (reads, writes) = match self.kind.spec().map_or(Memory::Updated, |spec| spec.memory) {
            Memory::Untouched => (false, false),
            Memory::ReadIfBuffer => (has_buffer, false),
            Memory::UpdatedIfBuffer => (has_buffer, has_buffer),
            Memory::Updated => (true, true),
        };
        Effects { reads, writes }
    }

    /// Whether this op, or one nested in it, has undefined behaviour for some operands.
    pub fn may_trap(&self) -> bool {
        self.any(&|op| op.kind.spec().is_none_or(|spec| spec.traps) || !op.own_effects().is_pure())
    }
}
