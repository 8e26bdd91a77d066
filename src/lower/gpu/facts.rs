//! What is known of a function's memrefs: where they lie, how they are aligned, and how large they can be.

use crate::ir::analysis::arithmetic::Arithmetic;
use crate::ir::analysis::definitions::Definitions;
use crate::ir::analysis::origins::{Origin, Origins, is_view};
use crate::ir::{Arith, MemRef, Mixed, NvGpu, Op, OpKind, Scf, Slice, Structured, Value, ValueMap};
use crate::lower::forall::Range;

/// How far the definition of an index is followed.
const MOST_STEPS: u32 = 12;

pub struct Facts {
    pub definitions: Definitions,
    pub arithmetic: Arithmetic,
    /// The lower and upper bound of each loop's index.
    pub ranges: ValueMap<[Mixed; 2]>,
    pub origins: Origins,
    /// How often each memref is an operand, other than to be freed.
    uses: ValueMap<usize>,
}

/// Each memref that the op, or one in it, reads or writes, and whether it writes it.
pub fn accesses(op: &Op) -> Vec<(Value, bool)> {
    let mut found = vec![];
    op.walk(&mut |op| {
        let effects = op.own_effects();
        let written = match (op.kind, Structured::of(op)) {
            (_, Some(nest)) => nest.outputs,
            (OpKind::MemRef(MemRef::Copy), _) => &op.operands[1..],
            (OpKind::NvGpu(NvGpu::AsyncCopy), _) => &op.operands[..1],
            _ if effects.writes => &op.operands,
            _ => &[],
        };
        let memrefs = op.operands.iter().filter(|it| it.ty().is_memref() && !effects.is_pure());
        found.extend(memrefs.map(|memref| (*memref, written.contains(memref))));
    });
    found
}

impl Facts {
    pub fn of(function: &Op) -> Self {
        let (mut uses, mut ranges) = (ValueMap::default(), ValueMap::default());
        function.walk(&mut |op| {
            if op.is(Scf::For) {
                ranges
                    .insert(op.body().args[0], [0, 1].map(|nth| Mixed::Dynamic(op.operands[nth])));
            } else if op.is(Scf::Forall) {
                let bounds = Range::all_of(op).into_iter().map(|it| [it.lower, it.upper]);
                ranges.extend(op.body().args.iter().copied().zip(bounds));
            }
            let used =
                op.operands.iter().filter(|it| it.ty().is_memref() && !op.is(MemRef::Dealloc));
            used.for_each(|&it| *uses.entry(it).or_default() += 1);
        });
        Self {
            uses,
            ranges,
            definitions: Definitions::within(function),
            arithmetic: Arithmetic::within(function),
            origins: Origins::within(function),
        }
    }

    /// Takes in an op that is new, or has changed.
    pub fn record(&mut self, op: &Op) {
        self.definitions.record(op);
        self.origins.record(op);
    }

    pub fn uses_of_allocation(&self, memref: Value) -> Option<usize> {
        self.uses
            .get(&memref)
            .copied()
            .filter(|_| self.origins.of(memref) == Origin::Allocation(memref))
    }

    pub fn may_overlap(&self, a: Value, b: Value) -> bool {
        self.origins.of(a).may_meet(self.origins.of(b))
    }

    /// Whether each row of a memref starts at a multiple of so many elements, a power of two, and holds a whole number of them.
    pub fn has_rows_of(&self, memref: Value, elements: i64) -> bool {
        let Some(layout) = memref.ty().strided() else { return false };
        let Some((Some(1), outer)) = layout.strides.split_last() else { return false };
        let length = self.definitions.size(memref, outer.len());
        outer.iter().all(|stride| stride.is_some_and(|stride| stride % elements == 0))
            && length.is_some_and(|it| self.twos(it, MOST_STEPS) >= elements.trailing_zeros())
            && self.twos_of_offset(memref) >= elements.trailing_zeros()
    }

    fn twos_of_offset(&self, memref: Value) -> u32 {
        let Some(view) = self.definitions.of(memref).filter(|op| is_view(op)) else {
            let is_whole = self.origins.root(memref).ty().has_identity_layout()
                && self.origins.of(memref) != Origin::Unknown;
            return if is_whole { u64::BITS } else { 0 };
        };
        let source = view.operands[0];
        match (view.kind, source.ty().strided()) {
            (OpKind::MemRef(MemRef::Subview), Some(layout)) => {
                let skipped = Slice::of(view).offsets.into_iter().zip(layout.strides);
                let twos = skipped.map(|(offset, stride)| {
                    self.twos(offset, MOST_STEPS) + stride.map_or(0, i64::trailing_zeros)
                });
                twos.fold(self.twos_of_offset(source), u32::min)
            }
            (OpKind::MemRef(MemRef::ReinterpretCast), _) if !memref.ty().has_identity_layout() => 0,
            _ => self.twos_of_offset(source),
        }
    }

    /// How many factors of two an index is proved to have.
    fn twos(&self, index: Mixed, steps: u32) -> u32 {
        let op = match index {
            Mixed::Static(number) => return number.trailing_zeros(),
            Mixed::Dynamic(value) => self.definitions.of(value).filter(|_| steps > 0),
        };
        let Some(op) = op else { return 0 };
        let of = |nth: usize| self.twos(Mixed::Dynamic(op.operands[nth]), steps - 1);
        match op.kind {
            OpKind::Arith(Arith::Constant) => op.int("value").map_or(0, i64::trailing_zeros),
            OpKind::Arith(Arith::AddI | Arith::SubI | Arith::MinSI | Arith::MaxSI) => {
                of(0).min(of(1))
            }
            OpKind::Arith(Arith::MulI) => (of(0) + of(1)).min(u64::BITS),
            _ => 0,
        }
    }
}
