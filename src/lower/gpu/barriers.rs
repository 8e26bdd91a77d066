//! Puts a barrier between any two steps of a workgroup that touch one buffer, if either writes it.

use super::facts::accesses;
use super::indices::Indices;
use super::{INDEPENDENT, STEP};
use crate::ir::analysis::origins::Origin;
use crate::ir::{Block, Builder, Gpu, Op, Scf, Span, Value, ValueMap};
use crate::{Error, Result};
use rustc_hash::FxHashSet;

/// Buffers, each with whether it is written.
type Accesses = Vec<(Value, bool)>;

struct Barriers<'a> {
    passed: &'a ValueMap<Origin>,
    pinned: &'a [Value],
    /// The values that differ from thread to thread.
    varying: FxHashSet<Value>,
}

/// Also dissolves the steps. `thread` is the thread's id.
pub fn insert(
    launch: &mut Op,
    thread: Value,
    passed: &ValueMap<Origin>,
    pinned: &[Value],
) -> Result<()> {
    let barriers = Barriers { passed, pinned, varying: varying(launch, thread) };
    barriers.block(launch.body_mut(), &mut vec![], true)
}

/// The operands that decide whether, and how often, an op's regions run.
fn controls(op: &Op) -> Vec<Value> {
    match op.is(Scf::While) {
        true => op.body().yielded()[..1].to_vec(),
        false => op.operands.iter().take(3).copied().collect(),
    }
}

fn varying(launch: &Op, thread: Value) -> FxHashSet<Value> {
    let mut varying = FxHashSet::from_iter([thread]);
    loop {
        let before = varying.len();
        launch.body().ops.iter().for_each(|op| {
            op.walk(&mut |op| {
                let varies = |it: &Value| varying.contains(it);
                if op.operands.iter().chain(op.blocks().flat_map(Block::yielded)).any(varies) {
                    let has_even_index = op.is(Scf::For) && !controls(op).iter().any(varies);
                    let args = op.blocks().flat_map(|it| &it.args).skip(has_even_index.into());
                    varying.extend(op.results.iter().chain(args));
                }
            });
        });
        if varying.len() == before {
            return varying;
        }
    }
}

fn barrier(b: &mut Builder, pending: &mut Accesses, is_uniform: bool, span: Span) -> Result<()> {
    if !is_uniform {
        return Err(Error::at(
            span,
            "this needs a barrier, in control flow that differs from subgroup to subgroup",
        ));
    }
    b.barrier();
    pending.clear();
    Ok(())
}

impl Barriers<'_> {
    fn conflict(&self, earlier: &Accesses, later: &Accesses) -> bool {
        let origin = |it: &Value| self.passed.get(it).copied().unwrap_or(Origin::Allocation(*it));
        let meet = |a, b| {
            a == b
                || self.passed.contains_key(a)
                    && self.passed.contains_key(b)
                    && origin(a).may_meet(origin(b))
        };
        earlier
            .iter()
            .any(|(a, wrote)| later.iter().any(|(b, writes)| (*wrote || *writes) && meet(a, b)))
    }

    fn accesses(&self, ops: &[Op]) -> Accesses {
        let mut all = indexmap::IndexSet::<_>::from_iter(ops.iter().flat_map(accesses));
        all.retain(|(buffer, _)| !self.pinned.contains(buffer));
        all.into_iter().collect()
    }

    /// `pending` is what has been touched since the last barrier.
    fn block(&self, block: &mut Block, pending: &mut Accesses, is_uniform: bool) -> Result<()> {
        let mut b = Builder::default();
        for mut op in std::mem::take(&mut block.ops) {
            b.span = op.span;
            let is_step = |op: &Op| op.attr(STEP).is_some();
            if op.is(Gpu::Barrier) {
                barrier(&mut b, pending, is_uniform, op.span)?;
                continue;
            }
            if !is_step(&op) && !op.regions.is_empty() && op.effects().writes {
                self.regions(&mut op, pending, is_uniform)?;
                b.push(op);
                continue;
            }
            let own = self.accesses(std::slice::from_ref(&op));
            if self.conflict(pending, &own) {
                barrier(&mut b, pending, is_uniform, op.span)?;
            }
            pending.extend(own);
            match is_step(&op) {
                true => b.ops.extend(op.body().without_terminator().iter().cloned()),
                false => b.ops.push(op),
            }
        }
        block.ops = b.ops;
        Ok(())
    }

    fn regions(&self, op: &mut Op, pending: &mut Accesses, is_uniform: bool) -> Result<()> {
        let is_uniform = is_uniform && !controls(op).iter().any(|it| self.varying.contains(it));
        let (entry, is_independent) =
            (pending.clone(), op.attributes.remove(INDEPENDENT).is_some());
        let (is_for, is_while, span) = (op.is(Scf::For), op.is(Scf::While), op.span);
        for block in op.blocks_mut() {
            let mut inner = entry.clone();
            self.block(block, &mut inner, is_uniform)?;
            // What the next trip touches before its first barrier.
            let first =
                block.ops.iter().position(|it| it.is(Gpu::Barrier)).unwrap_or(block.ops.len());
            let mut next = self.accesses(&block.ops[..first]);
            next.retain(|(buffer, _)| !is_independent || !self.passed.contains_key(buffer));
            if is_while || is_for && self.conflict(&inner, &next) {
                let (mut end, last) = (Builder::at(span), block.ops.len() - 1);
                barrier(&mut end, &mut inner, is_uniform, span)?;
                block.ops.splice(last..last, end.ops);
            }
            pending.extend(inner);
        }
        Ok(())
    }
}
