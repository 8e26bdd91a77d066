//! Runs code that was lowered for a GPU as its only lane, as the interpreter does.

use crate::Result;
use crate::ir::{Gpu, Op, OpKind, Util};

pub fn as_one_lane(module: &mut Op) -> Result<()> {
    module.rewrite(&mut |op, b| {
        Ok(match op.kind {
            OpKind::Gpu(Gpu::BlockId | Gpu::ThreadId | Gpu::LaneId | Gpu::SubgroupId) => {
                vec![b.index(0)]
            }
            OpKind::Gpu(Gpu::BlockDim | Gpu::GridDim | Gpu::NumSubgroups | Gpu::SubgroupSize) => {
                vec![b.index(1)]
            }
            OpKind::Gpu(Gpu::Barrier | Gpu::SubgroupReduce)
            | OpKind::Util(Util::OptimizationBarrier) => op.operands,
            _ => b.push(op),
        })
    })
}

/// A processor has one memory. `text` is a printed module.
pub fn in_one_memory(text: String) -> String {
    let spaces =
        ["global", "workgroup", "private"].map(|name| format!(", #gpu.address_space<{name}>>"));
    spaces.iter().fold(
        text,
        |text, space| if text.contains(space) { text.replace(space, ">") } else { text },
    )
}
