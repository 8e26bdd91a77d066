//! Turns each linalg op on memrefs into loops: vector code if it has a schedule, else scalar code.

mod approximations;
mod consumer;
mod guarded;
mod hints;
mod interleave;
mod lanes;
mod memory;
mod nest;
mod refill;
mod scalar;
mod tile;

pub use approximations::approximate;
pub use nest::stepping;
pub use scalar::trip_counts;

use super::copies::DISJOINT;
use crate::ir::{
    Block, Builder, Linalg, MemRef, Op, OpKind, Schedule, Structured, Value, ValueMap,
};
use crate::{Error, Result};
use consumer::Consumer;
use nest::Kernel;
use refill::Refill;

pub fn lower(root: &mut Op, vector_bytes: u32) -> Result<()> {
    root.blocks_mut().try_for_each(|block| lower_block(block, vector_bytes))
}

fn lower_block(block: &mut Block, vector_bytes: u32) -> Result<()> {
    let moving_dims = hints::moving_dims(block);
    let mut pending: Vec<Option<Op>> =
        std::mem::take(&mut block.ops).into_iter().map(Some).collect();
    // Backwards, so that a kernel can take over the ones before it.
    let mut lowered: Vec<Vec<Op>> = vec![];
    while let Some(next) = pending.pop() {
        let Some(mut op) = next else { continue };
        let mut builder = Builder::at(op.span);
        // A body may hold kernels too, each with a `linalg.index` of its own.
        lower(&mut op, vector_bytes)?;
        match Structured::of(&op) {
            Some(structured) => {
                lower_op(&mut builder, (&op, &structured), &mut pending, &moving_dims, vector_bytes)
            }
            None if matches!(op.kind, OpKind::Linalg(kind) if kind != Linalg::Yield && kind != Linalg::Index) =>
            {
                return Err(Error::at(
                    op.span,
                    format!("`{}` cannot be lowered on memrefs", op.kind.name()),
                ));
            }
            None => builder.ops.push(op),
        }
        lowered.push(builder.ops);
    }
    block.ops = lowered.into_iter().rev().flatten().collect();
    Ok(())
}

fn lower_op(
    builder: &mut Builder,
    (op, structured): (&Op, &Structured),
    earlier: &mut [Option<Op>],
    moving_dims: &ValueMap<usize>,
    vector_bytes: u32,
) {
    let Some(mut kernel) = Kernel::of(structured, schedule(op, structured, vector_bytes)) else {
        return scalar::emit(builder, structured);
    };
    if let Some(position) = last_effect(earlier)
        && let (before, [slot, ..]) = earlier.split_at_mut(position)
        && let Some(producer) = slot.as_ref()
        && let Some(loops) = Structured::of(producer)
        && let Some(reduction) = Kernel::of(&loops, schedule(producer, &loops, vector_bytes))
        && let Some(consumer) = Consumer::of(structured, kernel.schedule, &reduction)
    {
        emit_reduction(builder, reduction, before, Some(&consumer));
        *slot = None;
        return;
    }
    kernel.moving_dims = Some(moving_dims);
    match kernel.is_reduction() {
        true => emit_reduction(builder, kernel, earlier, None),
        false => kernel.emit(builder, None, None),
    }
}

fn emit_reduction(
    builder: &mut Builder,
    mut reduction: Kernel,
    earlier: &mut [Option<Op>],
    consumer: Option<&Consumer>,
) {
    reduction.refills = Refill::all(&reduction, earlier);
    reduction.emit(builder, take_fill(earlier, reduction.op), consumer);
}

/// Whether a kernel may be moved across it.
fn is_inert(op: &Op) -> bool {
    op.is(MemRef::Alloc) || op.is(MemRef::Alloca) || op.effects().is_pure()
}

fn last_effect(ops: &[Option<Op>]) -> Option<usize> {
    ops.iter().rposition(|slot| !slot.as_ref().is_none_or(is_inert))
}

/// The schedule that extraction chose. The copies and fills that lowering itself adds involve no
/// choice: they move one vector at a time. The ends of any other copy may overlap.
fn schedule(op: &Op, structured: &Structured, vector_bytes: u32) -> Option<Schedule> {
    let (output, loops) = (structured.outputs.first()?.ty(), structured.iterators.len());
    Schedule::of(op, output.rank(), loops).or_else(|| {
        let contiguous = structured
            .operands()
            .all(|operand| !operand.ty().is_memref() || memory::has_unit_stride(operand));
        let lanes = (u64::from(vector_bytes) / output.element().bytes()?.max(4)) as i64;
        let last = loops as i64 - 1;
        let moves = op.attr(DISJOINT).is_some() || op.is(Linalg::Fill);
        Schedule::from_numbers(&[lanes, last, 1, last, 1, 0], loops, loops)
            .filter(|_| moves && contiguous)
    })
}

/// Removes a fill of the reduction's output if nothing else can see it, and gives its value.
fn take_fill(earlier: &mut [Option<Op>], reduction: &Structured) -> Option<Value> {
    let slot = &mut earlier[last_effect(earlier)?];
    let output = reduction.outputs[0];
    let fills_output = |op: &mut Op| {
        op.is(Linalg::Fill)
            && op.operands[1] == output
            && op.operands[0].ty() == output.ty().element()
    };
    // A scheduled kernel's inputs never overlap the output of its reduction.
    slot.take_if(fills_output).map(|fill| fill.operands[0])
}
