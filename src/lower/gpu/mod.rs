//! Turns each parallel loop, and each kernel outside one, into a `gpu.launch`. The rest of a function stays on the host.

mod barriers;
mod bounds;
mod carried;
mod facts;
mod flatten;
mod fusion;
mod indices;
mod kernel;
mod memory;
mod operands;
mod registers;
mod scopes;
mod staged;
mod tensor_cores;
mod threads;
mod warpgroups;
mod written;

use super::forall::{self, Range};
use super::kernels::{self, approximate};
use super::{affine, copies, legalise, pcf};
use crate::ir::analysis::origins::Origin;
use crate::ir::cleanup::simplify::simplify;
use crate::ir::loops::{SCHEDULED, THREADED};
use crate::ir::{
    self, Attr, Block, Builder, DEVICE, LAUNCH_ARGUMENTS, Math, MemRef, Mixed, Op, Region, Scf,
    Structured, Type, Value, ValueMap, WORKGROUP_MEMORY_ALIGNMENT,
};
use crate::target::Gpu;
use crate::{Error, Options, Result};
use Mixed::{Dynamic, Static};
use facts::Facts;
use fusion::{Fused, fuse};
use indices::Indices;
use rustc_hash::FxHashSet;
use scopes::{Level, is_hardware_scope, is_shared, step};
use threads::Mapping;

/// On an `scf.execute_region`: see `scopes::step`.
const STEP: &str = "nestegg.step";
/// On a loop whose trips share only the kernel's own buffers.
const INDEPENDENT: &str = "nestegg.independent";
/// On an allocation: how many neighbouring threads share it; and that it is a step's own.
const SHARERS: &str = "nestegg.sharers";
const PINNED: &str = "nestegg.pinned";

/// The most that every device launches along one dimension. They take turns if there is more work.
const MOST_WORKGROUPS: i64 = 65_535;

/// A workgroup, as one of its threads sees it.
struct Workgroup<'a> {
    gpu: &'a Gpu,
    facts: &'a Facts,
    fast_math: bool,
    thread: Mixed,
    /// The values that the kernel defines.
    inside: &'a FxHashSet<Value>,
}

impl Workgroup<'_> {
    fn threads(&self) -> i64 {
        self.gpu.workgroup_threads
    }

    fn known(&self, index: Mixed) -> Mixed {
        let constant =
            if let Dynamic(value) = index { self.facts.definitions.constant(value) } else { None };
        constant.map_or(index, Static)
    }

    fn is_global(&self, memref: Value) -> bool {
        !matches!(self.facts.origins.of(memref), Origin::Allocation(it) if self.inside.contains(&it))
    }

    /// Workgroup memory for one step, which must end its use with a barrier. Such buffers are placed first,
    /// so rounding their sizes aligns them all.
    fn scratch(&self, b: &mut Builder, elements: i64, element: Type) -> Value {
        let unit = WORKGROUP_MEMORY_ALIGNMENT / element.bytes().unwrap_or(8);
        let elements = (elements as u64).next_multiple_of(unit) as i64;
        let mut op =
            Op::segmented(MemRef::Alloca, &[&[], &[]], &[Type::memref(&[Some(elements)], element)]);
        op.attributes
            .extend([(PINNED.into(), Attr::Unit), (SHARERS.into(), Attr::i64(self.threads()))]);
        b.value(op)
    }
}

fn unsupported(op: &Op, how: &str) -> Error {
    op.error(format_args!("{how} in a GPU kernel, which is not supported"))
}

fn is_parallel(op: &Op) -> bool {
    op.is(Scf::Forall) && op.attr(THREADED).is_some() || is_hardware_scope(op)
}

fn is_as_written(op: &Op) -> bool {
    op.is(ir::Gpu::Launch) && op.attr(DEVICE).is_none()
}

pub fn lower(function: &mut Op, gpu: &Gpu, options: &Options) -> Result<()> {
    pcf::lower_structure_if(function, options.thread_count(), |op| !is_hardware_scope(op))?;
    let is_kernel = |op: &Op| is_parallel(op) || is_as_written(op);
    // A kernel's buffers are placed by their lifetimes, so nothing needs to know who owns them.
    function.walk_mut(&mut |op| {
        if is_kernel(op) {
            op.retain(&mut |inner| !inner.is(MemRef::Dealloc));
        }
    });
    affine::expand_arithmetic(function)?;
    simplify(function);
    let (mut facts, mut outcome) = (Facts::of(function), Ok(()));
    function.walk_mut(&mut |op| {
        if is_kernel(op) && outcome.is_ok() {
            outcome = forall::serialise(op).and_then(|()| {
                op.blocks_mut().try_for_each(|it| carried::give_buffers(it, &mut facts))
            });
        }
    });
    outcome?;
    copies::expand_copies_if(function, |_| true)?;
    let host = Host { gpu, options, facts: &Facts::of(function) };
    function.blocks_mut().try_for_each(|block| host.block(block))
}

/// The one block of a region. A branch to a block that only returns becomes an `scf.if` around the rest.
fn structured(mut region: Region, owner: &Op) -> Result<Block> {
    fn from(region: &mut Region, at: usize, b: &mut Builder) -> Option<()> {
        let mut ops = std::mem::take(&mut region.blocks[at].ops);
        let end = ops.pop()?;
        b.ops.append(&mut ops);
        let returns =
            |to: usize| matches!(&region.blocks[to].ops[..], [it] if it.successors.is_empty());
        let onward: Vec<usize> =
            (0..end.successors.len()).filter(|&it| !returns(end.successors[it])).collect();
        let mut sides = [Builder::at(end.span), Builder::at(end.span)];
        for &side in &onward {
            let target = end.successors[side];
            let passed: ValueMap = region.blocks[target]
                .args
                .iter()
                .copied()
                .zip(end.successor_operands(side).iter().copied())
                .collect();
            from(region, target, sides.get_mut(side).filter(|_| !end.is(ir::Cf::Switch))?)?;
            sides[side].ops.iter_mut().for_each(|op| op.substitute(&passed));
        }
        let [then, otherwise] = sides.map(|side| {
            move |b: &mut Builder| {
                b.ops = [std::mem::take(&mut b.ops), side.ops].concat();
                vec![]
            }
        });
        drop(if end.is(ir::Cf::CondBr) {
            b.if_else(end.operands[0], then, otherwise)
        } else {
            then(b)
        });
        Some(())
    }
    let mut b = Builder::at(owner.span);
    from(&mut region, 0, &mut b)
        .ok_or_else(|| unsupported(owner, "has branches that meet again"))?;
    b.push(Op::new(Scf::Yield, &[], &[]));
    Ok(Block { args: std::mem::take(&mut region.blocks[0].args), ops: b.ops })
}

struct Host<'a> {
    gpu: &'a Gpu,
    options: &'a Options,
    facts: &'a Facts,
}

impl Host<'_> {
    fn block(&self, block: &mut Block) -> Result<()> {
        let mut b = Builder::default();
        for fused in fuse(std::mem::take(&mut block.ops), self.facts) {
            let op = &fused.op;
            b.span = op.span;
            let is_work = is_parallel(op) || Structured::of(op).is_some();
            let inside = if is_work { fused.defined_within() } else { FxHashSet::default() };
            let thread = Value::new(Type::index());
            let group = Workgroup {
                gpu: self.gpu,
                facts: self.facts,
                fast_math: self.options.fast_math,
                thread: Dynamic(thread),
                inside: &inside,
            };
            if let Some(mut kernel) = fused.kernel(self.facts) {
                kernel.count_trips(&mut b);
                let mapping = Mapping::of(&kernel, &group);
                let pieces = mapping.pieces(&kernel, &group, &mut b);
                self.launch(&group, pieces, &mut b, |piece, b| {
                    step(b, |b| mapping.emit(&kernel, &group, piece, b));
                    Ok(())
                })?;
                continue;
            }
            let Fused { mut op, .. } = fused;
            if is_hardware_scope(&op) {
                self.launch(&group, Static(1), &mut b, |_, b| {
                    group.lower_ops(vec![op], Level::Workgroup, b)
                })?;
            } else if is_parallel(&op) {
                self.parallel_loop(op, &group, &mut b)?;
            } else if is_as_written(&op) {
                self.as_written(op, &mut b)?;
            } else {
                if !is_work && !op.is(ir::Gpu::Launch) {
                    op.blocks_mut().try_for_each(|inner| self.block(inner))?;
                }
                b.push(op);
            }
        }
        block.ops = b.ops;
        Ok(())
    }

    /// An iteration is a workgroup if it has work for several threads, and otherwise a thread.
    fn parallel_loop(&self, mut op: Op, group: &Workgroup, host: &mut Builder) -> Result<()> {
        let (ranges, at_once) =
            (Range::all_of(&op), if is_shared(&op) { 1 } else { group.threads() });
        let trips = |range: &Range| {
            let [lower, upper, step] = range.parts().map(|it| group.known(it));
            let length = host.minus(upper, lower);
            let length = host.most(length, Static(0));
            host.arithmetic(ir::AffineBinary::CeilDiv, length, step)
        };
        let counts: Vec<Mixed> = ranges.iter().map(trips).collect();
        let all = host.product(&counts);
        let Block { args, mut ops } = std::mem::take(op.body_mut());
        ops.pop();
        let pieces = host.pieces(all, at_once);
        self.launch(group, pieces, host, |piece, b| {
            let mut run = |b: &mut Builder, position, level| {
                let mut indices = ValueMap::default();
                for ((&arg, trip), range) in
                    args.iter().zip(b.delinearise(position, &counts)).zip(&ranges)
                {
                    let skipped = b.times(trip, range.step);
                    let index = b.plus(range.lower, skipped);
                    indices.insert(arg, b.materialise(index));
                }
                ops.iter_mut().for_each(|op| op.substitute(&indices));
                group.lower_ops(std::mem::take(&mut ops), level, b)
            };
            if at_once == 1 {
                return run(b, piece, Level::Workgroup);
            }
            step(b, |b| {
                let (position, mut outcome) = (b.scaled(piece, at_once, group.thread), Ok(()));
                let exists = b.inside(position, all, at_once);
                b.when(exists, |b| outcome = run(b, position, Level::Thread));
                outcome
            })
        })
    }

    /// `fill` gives the work of one workgroup on one piece.
    fn launch(
        &self,
        group: &Workgroup,
        pieces: Mixed,
        host: &mut Builder,
        fill: impl FnOnce(Mixed, &mut Builder) -> Result<()>,
    ) -> Result<()> {
        let (piece, mut b) = (Value::new(Type::index()), Builder::at(host.span));
        fill(Dynamic(piece), &mut b)?;
        let mut args: Vec<Value> =
            (0..LAUNCH_ARGUMENTS).map(|_| Value::new(Type::index())).collect();
        args[3] = b.materialise(group.thread);
        let (workgroup, thread, stride) = (args[0], args[3], args[6]);
        args.push(piece);
        let mut launch = Op { span: host.span, ..Op::new(ir::Gpu::Launch, &[], &[]) }
            .with_region(Block { args, ops: b.ops });
        self.to_scalars(&mut launch)?;
        let buffers = flatten::flatten(&mut launch, group, host)?;
        launch.body_mut().args.pop();
        let placement = memory::place(&mut launch, buffers.locals, self.gpu)?;

        // Each workgroup that may be running has its own share of what did not fit.
        let resident = i64::from(self.options.thread_count())
            * (self.gpu.resident_threads / group.threads()).min(4);
        let most = if placement.overflow.is_empty() {
            MOST_WORKGROUPS
        } else {
            resident.min(MOST_WORKGROUPS)
        };
        let workgroups = host.least(pieces, Static(most));
        let workgroups = host.most(workgroups, Static(1));
        let spilled = memory::spill(&mut launch, &placement.overflow, workgroups, host)?;
        if workgroups == pieces {
            launch.substitute(&ValueMap::from_iter([(piece, workgroup)]));
        } else {
            let mut ops = std::mem::take(&mut launch.body_mut().ops);
            ops.push(Op::new(Scf::Yield, &[], &[]));
            let mut turns = Op {
                span: host.span,
                ..Op::new(Scf::For, &[workgroup, host.materialise(pieces), stride], &[])
            };
            turns.attributes.extend([INDEPENDENT, SCHEDULED].map(|it| (it.into(), Attr::Unit)));
            launch.body_mut().ops.push(turns.with_region(Block { args: vec![piece], ops }));
        }
        launch.body_mut().ops.push(Op::new(ir::Gpu::Terminator, &[], &[]));
        barriers::insert(&mut launch, thread, &buffers.passed, &placement.pinned)?;

        let sizes =
            [workgroups, Static(1), Static(1), Static(group.threads()), Static(1), Static(1)]
                .map(|it| host.materialise(it));
        self.finish(Op::launch(sizes, std::mem::take(launch.body_mut())), host);
        host.ops.extend(spilled.into_iter().map(ir::memory::free));
        Ok(())
    }

    fn finish(&self, mut launch: Op, host: &mut Builder) {
        launch.attributes.insert(DEVICE.into(), Attr::String(self.gpu.device.to_string()));
        host.push(launch);
    }

    /// Leaves only arithmetic on scalars, with the linalg ops that one thread runs as loops.
    fn to_scalars(&self, launch: &mut Op) -> Result<()> {
        launch.walk_mut(&mut |op| ir::Schedule::detach(op));
        kernels::lower(launch, 0)?;
        launch.rewrite(&mut |mut op, b| {
            if op.is(Scf::ExecuteRegion) && op.attr(STEP).is_none() && op.results.is_empty() {
                let region = op.regions.pop().unwrap_or_default();
                b.ops.extend_from_slice(structured(region, &op)?.without_terminator());
                return Ok(vec![]);
            }
            let (first, approximated) = (b.ops.len(), approximate(b, &op, &op.operands));
            let results = approximated.map_or_else(|| b.push(op), |it| vec![it]);
            // Vulkan fuses such an op only where it chooses to.
            let fused = b.ops[first..]
                .iter_mut()
                .filter(|it| it.is(Math::Fma) && it.attr("fastmath").is_none());
            for op in fused.filter(|_| approximated.is_some() || self.options.fast_math) {
                op.properties
                    .insert("fastmath".into(), Attr::Opaque("#arith.fastmath<contract>".into()));
            }
            Ok(results)
        })?;
        legalise::simple_ops(launch)
    }
}
