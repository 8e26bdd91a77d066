//! The body of a workgroup. All its threads follow its control flow together, and share its kernels.

use super::fusion::{Fused, fuse};
use super::indices::Indices;
use super::kernel::Kernel;
use super::threads::Mapping;
use super::{INDEPENDENT, SHARERS, STEP, Workgroup};
use crate::Result;
use crate::ir::analysis::definitions::allocates;
use crate::ir::scope::{LANE_SCOPE, Workers, scope_of};
use crate::ir::{
    Attr, Block, Builder, IntPredicate, Mixed, Op, Pcf, Scf, Structured, Value, ValueMap,
};
use crate::target::SUBGROUP_SIZE;
use Mixed::Static;

/// Who runs a stretch of code once.
#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    Workgroup,
    /// Each subgroup for which the condition holds.
    Subgroup(Option<Value>),
    Thread,
}

pub fn is_hardware_scope(op: &Op) -> bool {
    (op.is(Pcf::Loop) || op.is(Pcf::Generic))
        && scope_of(op).is_ok_and(|it| it.workers() == Workers::Hardware)
}

/// Whether an op has work for several threads.
pub fn is_shared(op: &Op) -> bool {
    op.any(&|op| is_hardware_scope(op) || Structured::of(op).is_some())
}

/// Ops whose threads need no barrier among them, or have their own.
pub fn step<T>(b: &mut Builder, fill: impl FnOnce(&mut Builder) -> T) -> T {
    let mut inner = Builder::at(b.span);
    let outcome = fill(&mut inner);
    inner.push(Op::new(Scf::Yield, &[], &[]));
    let mut region =
        Op::new(Scf::ExecuteRegion, &[], &[]).with_region(Block { args: vec![], ops: inner.ops });
    region.attributes.insert(STEP.into(), Attr::Unit);
    b.push(region);
    outcome
}

fn is_zero(b: &mut Builder, index: Mixed) -> Option<Value> {
    let [index, zero] = [index, Static(0)].map(|it| b.materialise(it));
    Some(b.compare(IntPredicate::Eq, index, zero))
}

impl Workgroup<'_> {
    pub fn lower_ops(&self, ops: Vec<Op>, level: Level, b: &mut Builder) -> Result<()> {
        let is_shared = level == Level::Workgroup;
        let ops = if is_shared {
            fuse(ops, self.facts)
        } else {
            ops.into_iter().map(Fused::alone).collect()
        };
        for fused in ops {
            b.span = fused.op.span;
            match fused.kernel(self.facts).filter(|_| is_shared) {
                Some(kernel) => step(b, |b| self.lower_kernel(kernel, b)),
                None => self.lower_op(fused.op, level, b)?,
            }
        }
        Ok(())
    }

    fn lower_kernel(&self, mut kernel: Kernel, b: &mut Builder) {
        kernel.count_trips(b);
        let mapping = Mapping::of(&kernel, self);
        let pieces = mapping.pieces(&kernel, self, b);
        b.repeat(pieces, &[], |b, piece, _| {
            mapping.emit(&kernel, self, piece, b);
            vec![]
        });
    }

    /// How many threads run code of this level as one.
    fn sharers(&self, level: Level) -> i64 {
        match level {
            Level::Workgroup => self.threads(),
            Level::Subgroup(_) => SUBGROUP_SIZE,
            Level::Thread => 1,
        }
    }

    fn lower_op(&self, mut op: Op, level: Level, b: &mut Builder) -> Result<()> {
        let active = if let Level::Subgroup(active) = level { active } else { None };
        let has_work = match level {
            Level::Workgroup => is_shared(&op) && Structured::of(&op).is_none(),
            _ => op.any(&is_hardware_scope),
        };
        let is_for_one = op.results.is_empty() && op.effects().writes && !has_work;
        if is_hardware_scope(&op) {
            return self.lower_scope(op, level, b);
        } else if allocates(&op) {
            op.attributes.insert(SHARERS.into(), Attr::i64(self.sharers(level)));
        } else if is_for_one && level != Level::Thread {
            let lane = b.divide(self.thread, Static(self.sharers(level)))[1];
            let is_first = is_zero(b, lane);
            let runs = b.both(active, is_first);
            // Whatever it allocates belongs to the one thread that runs it.
            let sharers = Attr::i64(self.sharers(level));
            op.walk_mut(&mut |op| {
                op.attributes.extend(allocates(op).then(|| (SHARERS.into(), sharers.clone())))
            });
            step(b, |b| b.when(runs, |b| drop(b.push(op))));
            return Ok(());
        } else if Structured::of(&op).is_none() {
            for block in op.blocks_mut() {
                let mut inner = Builder::at(b.span);
                self.lower_ops(std::mem::take(&mut block.ops), level, &mut inner)?;
                block.ops = inner.ops;
            }
        }
        b.push(op);
        Ok(())
    }

    /// Workers are numbered along the first id, which varies fastest.
    fn lower_scope(&self, mut op: Op, level: Level, b: &mut Builder) -> Result<()> {
        let scope = scope_of(&op)?;
        scope.worker(&mut Builder::at(op.span))?;
        let [subgroup, lane] = b.divide(self.thread, Static(SUBGROUP_SIZE));
        let is_lanes = scope.name() == LANE_SCOPE;
        let (id, workers, runs) = match (is_lanes, level) {
            (false, Level::Workgroup) => (subgroup, self.threads() / SUBGROUP_SIZE, None),
            (true, Level::Workgroup) => (lane, SUBGROUP_SIZE, is_zero(b, subgroup)),
            (true, Level::Subgroup(active)) => (lane, SUBGROUP_SIZE, active),
            _ => return Err(op.error("lies in a scope that is no wider than its own")),
        };
        let mut region = op.regions.pop().unwrap_or_default();
        crate::lower::pcf::expand_early_returns(&mut region);
        let Block { args, mut ops } = super::structured(region, &op)?;
        ops.pop();
        let counts =
            op.operands.iter().rev().map(|&it| b.most(self.known(Mixed::Dynamic(it)), Static(0)));
        let counts: Vec<Mixed> = counts.collect();
        let (all, is_loop) = (b.product(&counts), op.is(Pcf::Loop));
        let rounds = if is_loop { b.pieces(all, workers) } else { Static(1) };
        let mut outcome = Ok(());
        let run = |b: &mut Builder| {
            b.repeat(rounds, &[], |b, round, _| {
                let position = b.scaled(round, workers, id);
                let exists = is_loop.then(|| b.inside(position, all, workers)).flatten();
                let ids = if is_loop {
                    // A subgroup without work follows the last one that has some, to meet the same barriers.
                    let last = b.plus(all, Static(-1));
                    let position = b.least(position, last);
                    b.delinearise(position, &counts).into_iter().rev().collect()
                } else {
                    let along = |first, rest| {
                        (0..args.len() / 2)
                            .map(move |dim| if dim == 0 { first } else { Static(rest) })
                    };
                    along(id, 0).chain(along(Static(workers), 1)).collect::<Vec<_>>()
                };
                let ids: ValueMap =
                    args.iter().zip(ids).map(|(&arg, id)| (arg, b.materialise(id))).collect();
                ops.iter_mut().for_each(|op| op.substitute(&ids));
                match is_lanes {
                    true => b.when(exists, |b| outcome = self.lower_ops(ops, Level::Thread, b)),
                    false => outcome = self.lower_ops(ops, Level::Subgroup(exists), b),
                }
                vec![]
            });
            if rounds != Static(1) && !is_lanes {
                b.mark_last(INDEPENDENT);
            }
        };
        match is_lanes {
            true => step(b, |b| b.when(runs, run)),
            false => run(b),
        }
        if op.int("sync_on_return") == Some(1) {
            scope.barrier(b)?;
        }
        outcome
    }
}
