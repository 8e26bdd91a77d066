//! Finds the arguments that a function can use for scratch without making any caller copy.

use crate::ir::analysis::callees::callee;
use crate::ir::{Block, Op, OpKind, Pcf, Structured, Tensor, Value, ValueMap};
use rustc_hash::{FxHashMap, FxHashSet};

/// For each function that is called, whether every call gives up each argument. It is a guess: a
/// caller still copies what it needs.
pub fn spare_arguments(module: &Op) -> FxHashMap<String, Vec<bool>> {
    let (mut uses, mut blocks) = (ValueMap::<usize>::default(), vec![]);
    module.walk(&mut |op| {
        let operands = op.operands.iter().filter(|v| v.ty().is_tensor() && !op.is(Tensor::Dim));
        operands.for_each(|&value| *uses.entry(value).or_default() += 1);
        blocks.extend(op.blocks().filter(|block| block.ops.iter().any(|op| callee(op).is_some())));
    });
    let mut found = FxHashMap::<String, Vec<bool>>::default();
    for block in blocks {
        let temporaries = temporaries(block, &uses);
        for (name, call) in block.ops.iter().filter_map(|op| Some((callee(op)?, op))) {
            let spare = found.entry(name.into()).or_insert_with(|| vec![true; call.operands.len()]);
            for (spare, operand) in spare.iter_mut().zip(&call.operands) {
                *spare &= temporaries.contains(operand);
            }
        }
    }
    found
}

/// The tensors that the block computes for one use.
fn temporaries(block: &Block, uses: &ValueMap<usize>) -> FxHashSet<Value> {
    let mut found = FxHashSet::default();
    for op in &block.ops {
        let computes = match op.kind {
            OpKind::Tensor(Tensor::Cast | Tensor::CollapseShape | Tensor::ExpandShape) => {
                found.contains(&op.operands[0])
            }
            OpKind::Tensor(Tensor::Insert | Tensor::InsertSlice)
            | OpKind::Pcf(Pcf::Loop | Pcf::Generic) => true,
            _ => callee(op).is_some() || Structured::of(op).is_some(),
        };
        found.extend(op.results.iter().filter(|result| computes && uses.get(result) == Some(&1)));
    }
    found
}
