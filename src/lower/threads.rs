//! Shares the iterations of each outermost workgroup loop among OpenMP threads.

use super::forall::Range;
use crate::ir::edit::rebuild;
use crate::ir::loops::THREADED;
use crate::ir::{Attr, Block, Builder, MemRef, Omp, Op, Scf, Type, Value};

/// The loops that this leaves as they are will run in order.
pub fn distribute(parent: &mut Op, threads: u32) {
    if threads == 1 || parent.is(Omp::Parallel) {
        return;
    }
    for block in parent.blocks_mut() {
        rebuild(block, |mut op, builder| {
            if op.is(Scf::Forall) && op.attr(THREADED).is_some() && !op.any(&grows_the_stack) {
                op = parallel_region(op, threads, builder);
            }
            distribute(&mut op, threads);
            builder.push(op);
        });
    }
}

/// LLVM cannot allocate stack inside a shared loop, and only a static size can be hoisted out.
fn grows_the_stack(op: &Op) -> bool {
    op.is(MemRef::Alloca) && !op.operands.is_empty()
}

fn parallel_region(mut forall: Op, threads: u32, builder: &mut Builder) -> Op {
    let ranges = Range::all_of(&forall);
    let parts = (0..3).flat_map(|part| ranges.iter().map(move |range| range.parts()[part]));
    let bounds: Vec<Value> = parts.map(|part| builder.materialise(part)).collect();
    let mut body = std::mem::take(forall.body_mut());
    body.ops.pop();
    body.ops.push(Op::new(Omp::Yield, &[], &[]));
    let mut nest = Op::new(Omp::LoopNest, &bounds, &[]).with_region(body);
    if ranges.len() > 1 {
        nest = nest.with("collapse_num_loops", Attr::i64(ranges.len() as i64));
    }
    // The end of the parallel region already waits for every thread.
    let shared = Op::segmented(Omp::Wsloop, &[&[] as &[Value]; 7], &[])
        .with("nowait", Attr::Unit)
        .with("schedule_kind", Attr::Opaque("#omp<schedulekind static>".into()))
        .with_region(Block { args: vec![], ops: vec![nest] });
    let count = builder.constant(threads.into(), Type::int(32));
    let region = builder.block(&[], Omp::Terminator, |inner, _| inner.push(shared));
    Op::segmented(Omp::Parallel, &[&[], &[], &[], &[count], &[], &[]], &[]).with_region(region)
}
