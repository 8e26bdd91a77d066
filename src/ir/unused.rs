//! Removes ops whose results nothing uses.

use super::{Bufferization, MemRef, Op, OpKind, Pcf, Scf, Value, ValueMap};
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
                if unused && op.is_removable() {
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

    /// Whether the op has results, and does nothing but compute them.
    pub fn is_removable(&self) -> bool {
        use Bufferization::{ToBuffer, ToTensor};
        if self.results.is_empty() {
            return false;
        }
        // The references through which PCF builds tensors are no memory that anything else can see.
        let mut own = FxHashSet::<Value>::default();
        let mut matters = false;
        self.walk(&mut |op| match op.kind {
            OpKind::Pcf(Pcf::Loop | Pcf::Generic)
                if op.results.iter().all(|result| result.ty().is_tensor()) =>
            {
                own.extend(op.blocks().flat_map(|block| &block.args).skip(op.leading_args()));
            }
            OpKind::Pcf(Pcf::ReadSlice | Pcf::WriteSlice) => {
                matters |= !op.operands.iter().any(|v| v.ty().is_sref() && own.contains(v))
            }
            OpKind::MemRef(MemRef::Alloc) | OpKind::Bufferization(ToTensor | ToBuffer) => {}
            _ => {
                matters |=
                    op.is(Scf::While) || !op.successors.is_empty() || !op.own_effects().is_pure()
            }
        });
        !matters
    }
}
