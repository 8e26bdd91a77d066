//! Follows a memref, through any number of views, to the buffer that it lies in.

use super::definitions::allocates;
use crate::ir::{Func, MemRef, Op, OpKind, Value, ValueMap};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Allocation(Value),
    /// An argument or a global.
    Caller,
    Unknown,
}

impl Origin {
    pub fn may_meet(self, other: Self) -> bool {
        self == other || self == Self::Unknown || other == Self::Unknown
    }
}

#[derive(Default)]
pub struct Origins {
    /// For each view and each base buffer, the memref that it was taken from.
    sources: ValueMap,
    roots: ValueMap<Origin>,
}

pub fn is_view(op: &Op) -> bool {
    use MemRef::*;
    matches!(
        op.kind,
        OpKind::MemRef(Subview | Cast | CollapseShape | ExpandShape | ReinterpretCast | Transpose)
    )
}

impl Origins {
    pub fn within(parent: &Op) -> Self {
        let mut origins = Self::default();
        parent.walk(&mut |op| origins.record(op));
        origins
    }

    pub fn record(&mut self, op: &Op) {
        if is_view(op) || op.is(MemRef::ExtractStridedMetadata) {
            self.sources.insert(op.results[0], op.operands[0]);
        } else if allocates(op) {
            self.roots.insert(op.results[0], Origin::Allocation(op.results[0]));
        } else if op.is(MemRef::GetGlobal) {
            self.roots.insert(op.results[0], Origin::Caller);
        } else if op.is(Func::Func) {
            let arguments = op.blocks().take(1).flat_map(|entry| &entry.args);
            self.roots.extend(arguments.map(|&argument| (argument, Origin::Caller)));
        }
    }

    /// What a memref is a view of.
    pub fn root(&self, mut memref: Value) -> Value {
        while let Some(&source) = self.sources.get(&memref) {
            memref = source;
        }
        memref
    }

    pub fn of(&self, memref: Value) -> Origin {
        self.roots.get(&self.root(memref)).copied().unwrap_or(Origin::Unknown)
    }
}
