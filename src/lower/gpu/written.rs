//! A `gpu.launch` of the input. It keeps its threads and its barriers, and gets flat buffers.

use super::indices::Indices;
use super::scopes::step;
use super::{Host, PINNED, SHARERS, Workgroup, flatten, memory};
use crate::Result;
use crate::ir::analysis::definitions::allocates;
use crate::ir::{self, Attr, Block, Builder, LAUNCH_ARGUMENTS, MemRef, Mixed, Op, OpKind};
use crate::target::{Gpu, SUBGROUP_SIZE};
use Mixed::{Dynamic, Static};

const MOST_THREADS: i64 = 1024;

impl Host<'_> {
    pub(super) fn as_written(&self, mut launch: Op, host: &mut Builder) -> Result<()> {
        let size = |nth: usize| {
            self.facts
                .definitions
                .constant(launch.operands[nth])
                .filter(|it| (1..=MOST_THREADS).contains(it))
        };
        let sizes = [3, 4, 5].map(size).into_iter().collect::<Option<Vec<i64>>>();
        let sizes = sizes.filter(|sizes| sizes.iter().product::<i64>() <= MOST_THREADS);
        let sizes = sizes.ok_or_else(|| {
            launch
                .error(format_args!("needs a constant number of threads, from 1 to {MOST_THREADS}"))
        })?;
        let (threads, inside) = (sizes.iter().product(), launch.defined_within());
        let Block { mut args, mut ops } = std::mem::take(launch.body_mut());
        let (mut b, end) = (Builder::at(launch.span), ops.pop());
        let thread = (0..3)
            .rev()
            .fold(Static(0), |outer, dim| b.scaled(outer, sizes[dim], Dynamic(args[3 + dim])));
        let shared = args.split_off(LAUNCH_ARGUMENTS);
        // Within one step no buffer takes another's place, which would need a barrier.
        step(&mut b, |b| {
            let allocation = |&buffer| Op {
                results: vec![buffer],
                ..Op::segmented(MemRef::Alloca, &[&[], &[]], &[])
            };
            shared.iter().map(allocation).for_each(|op| drop(b.push(op)));
            b.ops.append(&mut ops);
        });
        *launch.body_mut() = Block { args: args.clone(), ops: b.ops };
        launch.rewrite(&mut |mut op, b| {
            let answer = match op.kind {
                OpKind::Gpu(ir::Gpu::LaneId) => b.divide(thread, Static(SUBGROUP_SIZE))[1],
                OpKind::Gpu(ir::Gpu::SubgroupId) => b.divide(thread, Static(SUBGROUP_SIZE))[0],
                OpKind::Gpu(ir::Gpu::SubgroupSize) => Static(SUBGROUP_SIZE),
                OpKind::Gpu(ir::Gpu::NumSubgroups) => b.pieces(Static(threads), SUBGROUP_SIZE),
                OpKind::Gpu(ir::Gpu::Shuffle) if self.gpu.shuffle_lanes < SUBGROUP_SIZE => {
                    return Err(op.error("needs a target whose `shuffle_lanes` is 32"));
                }
                _ if let Some(nth) = op.launch_argument() => Dynamic(args[nth]),
                _ if allocates(&op) => {
                    let sharers =
                        Attr::i64(if shared.contains(&op.results[0]) { threads } else { 1 });
                    op.attributes.extend([(SHARERS.into(), sharers), (PINNED.into(), Attr::Unit)]);
                    return Ok(b.push(op));
                }
                _ => return Ok(b.push(op)),
            };
            Ok(vec![b.materialise(answer)])
        })?;
        let gpu = Gpu { workgroup_threads: threads, ..self.gpu.clone() };
        let group = Workgroup {
            gpu: &gpu,
            facts: self.facts,
            fast_math: self.options.fast_math,
            thread,
            inside: &inside,
        };
        self.to_scalars(&mut launch)?;
        let buffers = flatten::flatten(&mut launch, &group, host)?;
        memory::place(&mut launch, buffers.locals, &gpu)?;
        let mut body = std::mem::take(launch.body_mut());
        let whole = body.ops.pop();
        body.ops
            .extend(whole.iter().flat_map(|it| it.body().without_terminator()).cloned().chain(end));
        self.finish(Op::launch(std::array::from_fn(|nth| launch.operands[nth]), body), host);
        Ok(())
    }
}
