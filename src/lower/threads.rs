//! Shares the iterations of each outermost workgroup loop among OpenMP threads. Loops in a row share one parallel region.

use super::balance::balance;
use super::forall::Range;
use crate::ir::edit::rebuild;
use crate::ir::loops::{BALANCED, THREADED};
use crate::ir::memory::free;
use crate::ir::{Attr, Block, Builder, MemRef, Omp, Op, Scf, Type, Value};

/// The loops that this leaves as they are will run in order.
pub fn distribute(parent: &mut Op, threads: u32) {
    if threads == 1 || parent.is(Omp::Parallel) {
        return;
    }
    for block in parent.blocks_mut() {
        // The last region that this made and the frees of its counters, while nothing after them has to wait.
        let mut open = None;
        rebuild(block, |mut op, builder| {
            if op.is(Scf::Forall) && op.attr(THREADED).is_some() && !op.any(&grows_the_stack) {
                let mut ops: Vec<Op> = match open.take() {
                    Some(earlier) => builder.ops.drain(earlier).collect(),
                    None => vec![parallel_region(threads, builder)],
                };
                if op.attr(BALANCED).is_some() {
                    let counters;
                    (op, counters) = balance(op, threads.into(), builder);
                    ops.push(free(counters));
                }
                append(&mut ops[0], shared_loop(op, builder));
                open = Some(builder.ops.len()..builder.ops.len() + ops.len());
                ops.into_iter().for_each(|op| drop(builder.push(op)));
                return;
            }
            let is_inert = op.is(MemRef::Alloc) || op.regions.is_empty() && op.effects().is_pure();
            open = open.take().filter(|_| is_inert);
            distribute(&mut op, threads);
            builder.push(op);
        });
    }
}

/// LLVM cannot allocate stack inside a shared loop, and only a static size can be hoisted out.
fn grows_the_stack(op: &Op) -> bool {
    op.is(MemRef::Alloca) && !op.operands.is_empty()
}

fn parallel_region(threads: u32, builder: &mut Builder) -> Op {
    let count = builder.constant(threads.into(), Type::int(32));
    let body = builder.block(&[], Omp::Terminator, |_, _| vec![]);
    Op::segmented(Omp::Parallel, &[&[], &[], &[], &[count], &[], &[]], &[]).with_region(body)
}

/// Threads meet after each loop but the last, for which the end of the region serves.
fn append(region: &mut Op, shared: Op) {
    let ops = &mut region.body_mut().ops;
    ops.iter_mut().for_each(|earlier| _ = earlier.properties.remove("nowait"));
    ops.insert(ops.len() - 1, shared.with("nowait", Attr::Unit));
}

fn shared_loop(mut forall: Op, builder: &mut Builder) -> Op {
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
    let shared = Op::segmented(Omp::Wsloop, &[&[] as &[Value]; 7], &[])
        .with("schedule_kind", Attr::Opaque("#omp<schedulekind static>".into()))
        .with_region(Block { args: vec![], ops: vec![nest] });
    Op { span: forall.span, ..shared }
}
