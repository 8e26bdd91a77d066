//! What the stage for places needs beyond the others: a term for every tensor, wherever it is computed.

use super::{Encoder, Known, Purpose, is_rewritable};
use crate::ir::{Bufferization, Mixed, Op, Tensor};

/// Whether the op's regions compute tensors, and each value before its uses, as a graph region need not.
pub(super) fn computes_tensors_in_order(op: &Op) -> bool {
    let nested = || op.blocks().flat_map(|block| &block.ops);
    let gives_tensor = |op: &Op| op.results.iter().any(|result| result.ty().is_tensor());
    nested().any(|inner| inner.any(&gives_tensor)) && {
        let mut later: rustc_hash::FxHashSet<_> =
            nested().flat_map(|inner| &inner.results).collect();
        nested().all(|inner| {
            !inner.any(&|op| op.operands.iter().any(|operand| later.contains(operand)))
                && inner.results.iter().all(|result| later.remove(result))
        })
    }
}

impl Encoder {
    /// Nothing is decoded, so any tensor without contents is an `Empty`, whatever its element and its op.
    pub(super) fn undefined(&mut self, op: &Op) -> Option<()> {
        let dynamic = match op {
            _ if self.purpose != Purpose::Places => return None,
            _ if op.is(Tensor::Empty) => &op.operands,
            _ if op.is(Bufferization::AllocTensor) && op.segment(1).is_empty() => op.segment(0),
            _ => return None,
        };
        let ty = op.results[0].ty();
        let sizes = self.mixed(&Mixed::sizes(ty, dynamic));
        let term = self.empty(ty.element(), &sizes);
        let sizes = is_rewritable(ty).then_some(sizes);
        self.known.insert(op.results[0], Known { term, sizes, index: None });
        Some(())
    }

    pub(super) fn note_tensors(&mut self) {
        if self.purpose == Purpose::Places {
            let tensors = self.known.iter().filter(|(value, _)| value.ty().is_tensor());
            self.source.tensors = tensors.map(|(&value, known)| (value, known.term)).collect();
        }
    }
}
