//! Looks from a value to the op that computes it.

use crate::ir::{Arith, Builder, MemRef, Mixed, Op, OpKind, Slice, Tensor, Value, ValueMap};
use rustc_hash::FxHashSet;

/// Deeper definitions are not followed, which keeps a query cheap.
pub const MOST_STEPS: u32 = 6;

/// Whether an op has no regions, and only computes its results from its operands.
pub fn is_plain(op: &Op) -> bool {
    op.regions.is_empty() && !op.results.is_empty() && op.own_effects().is_pure()
}

/// Whether the op's first operands are the dynamic sizes of its result.
pub fn allocates(op: &Op) -> bool {
    op.is(MemRef::Alloc) || op.is(MemRef::Alloca) || op.is(Tensor::Empty)
}

/// Plain ops and allocations, by their results. Nothing asks about floats or vectors.
#[derive(Default)]
pub struct Definitions(ValueMap<Op>);

impl Definitions {
    pub fn within(parent: &Op) -> Self {
        let mut definitions = Self::default();
        parent.walk(&mut |op| definitions.record(op));
        definitions
    }

    pub fn record(&mut self, op: &Op) {
        if let [result] = op.results[..]
            && !result.ty().is_vector()
            && result.ty().float_kind().is_none()
            && (is_plain(op) || allocates(op))
        {
            self.0.insert(result, op.clone());
        }
    }

    pub fn of(&self, value: Value) -> Option<&Op> {
        self.0.get(&value)
    }

    pub fn made_by(&self, value: Value, kind: impl Into<OpKind>) -> Option<&Op> {
        let kind = kind.into();
        self.of(value).filter(|op| op.kind == kind)
    }

    /// The value of a scalar integer constant; `true` is 1.
    pub fn constant(&self, value: Value) -> Option<i64> {
        self.made_by(value, Arith::Constant)?.int("value")
    }

    /// One size of a tensor or a memref, as the op that made it was told.
    pub fn size(&self, shaped: Value, dim: usize) -> Option<Mixed> {
        let ty = shaped.ty();
        if let Some(size) = ty.shape().get(dim)? {
            return Some(Mixed::Static(*size));
        }
        let op = self.of(shaped)?;
        match op.kind {
            _ if allocates(op) => Mixed::sizes(ty, &op.operands).get(dim).copied(),
            OpKind::MemRef(MemRef::Cast) | OpKind::Tensor(Tensor::Cast) => {
                self.size(op.operands[0], dim)
            }
            OpKind::MemRef(MemRef::Subview | MemRef::ReinterpretCast)
            | OpKind::Tensor(Tensor::ExtractSlice) => {
                let slice = Slice::of(op);
                Some(slice.sizes[slice.kept_dims(ty.shape())?[dim]])
            }
            _ => None,
        }
    }

    /// The same value, computed at a place that sees none of the values in `inside`.
    pub fn recompute(
        &self,
        value: Value,
        inside: &FxHashSet<Value>,
        builder: &mut Builder,
    ) -> Option<Value> {
        self.recompute_in(MOST_STEPS, value, inside, builder)
    }

    fn recompute_in(
        &self,
        steps: u32,
        value: Value,
        inside: &FxHashSet<Value>,
        builder: &mut Builder,
    ) -> Option<Value> {
        if !inside.contains(&value) {
            return Some(value);
        }
        let op = self.of(value).filter(|op| is_plain(op) && !op.may_trap())?;
        let mut mapping = ValueMap::default();
        for &operand in &op.operands {
            mapping.insert(
                operand,
                self.recompute_in(steps.checked_sub(1)?, operand, inside, builder)?,
            );
        }
        Some(builder.value(op.duplicate(&mut mapping)))
    }
}
