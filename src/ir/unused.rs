//! Removes ops whose results nothing uses.

use super::{Bufferization, MemRef, Op, OpKind, Scf, Value, ValueMap};
use rustc_hash::FxHashSet;

impl Op {
    /// Removes the nested ops that have no effect and whose results are neither used nor `kept`.
    pub fn remove_unused(&mut self, kept: &FxHashSet<Value>) {
        let mut uses: ValueMap<usize> = kept.iter().map(|&value| (value, 1)).collect();
        self.walk(&mut |op| op.operands.iter().for_each(|&v| *uses.entry(v).or_default() += 1));
        self.sweep(&mut uses);
    }

    fn sweep(&mut self, uses: &mut ValueMap<usize>) {
        for block in self.regions.iter_mut().flat_map(|region| region.blocks.iter_mut().rev()) {
            for mut op in std::mem::take(&mut block.ops).into_iter().rev() {
                let unused = op.results.iter().all(|r| uses.get(r).is_none_or(|&count| count == 0));
                if unused && !op.results.is_empty() && op.is_removable() {
                    op.walk(&mut |op| {
                        op.operands.iter().for_each(|&v| *uses.entry(v).or_default() -= 1)
                    });
                } else {
                    op.sweep(uses);
                    block.ops.push(op);
                }
            }
            block.ops.reverse();
        }
    }

    fn is_removable(&self) -> bool {
        let may_not_end = |op: &Op| op.is(Scf::While) || !op.successors.is_empty();
        matches!(
            self.kind,
            OpKind::MemRef(MemRef::Alloc)
                | OpKind::Bufferization(Bufferization::ToTensor | Bufferization::ToBuffer)
        ) || self.effects().is_pure() && !self.any(&may_not_end)
    }
}
