//! Readies tensors for their buffers: drops those that nothing needs, across calls too, and takes
//! reshapes out of loops.

use super::simplify::simplify;
use super::trim::trim_calls;
use crate::error::Result;
use crate::ir::{Builtin, Func, Op, OpKind, Pcf, Scf, Tensor};
use rustc_hash::FxHashSet;

/// A round gets one call further down or up.
const MOST_ROUNDS: usize = 8;

pub fn tidy(module: &mut Op) -> Result<()> {
    for _ in 0..MOST_ROUNDS {
        let ops = module.blocks_mut().flat_map(|block| &mut block.ops);
        for function in ops.filter(|op| op.is(Func::Func) && op.any(&Op::involves_tensors)) {
            hoist_reshapes(function);
            simplify(function);
            function.remove_unused(&FxHashSet::default());
        }
        // A nested module may give a name another meaning.
        let nests = module.blocks().flat_map(|block| &block.ops).any(|op| op.is(Builtin::Module));
        if nests || !module.any(&|op| op.is(Func::Call)) || !trim_calls(module)? {
            break;
        }
    }
    Ok(())
}

/// Inside a loop, a reshape would count as reading all of its tensor in every iteration, even where
/// only one tile of it is used.
fn hoist_reshapes(parent: &mut Op) {
    let cannot_fail = |op: &Op| {
        op.is(Tensor::CollapseShape)
            || op.is(Tensor::ExpandShape)
                && op.operands.len() == 1
                && op.operands[0].ty().static_count().is_some()
    };
    for block in parent.blocks_mut() {
        for mut op in std::mem::take(&mut block.ops) {
            hoist_reshapes(&mut op);
            let is_loop = matches!(
                op.kind,
                OpKind::Scf(Scf::For | Scf::Forall) | OpKind::Pcf(Pcf::Loop | Pcf::Generic)
            );
            if is_loop && op.blocks().flat_map(|body| &body.ops).any(cannot_fail) {
                let mut inside = op.defined_within();
                for body in op.blocks_mut() {
                    block.ops.extend(body.ops.extract_if(.., |inner| {
                        cannot_fail(inner)
                            && !inside.contains(&inner.operands[0])
                            && inside.remove(&inner.results[0])
                    }));
                }
            }
            block.ops.push(op);
        }
    }
}
