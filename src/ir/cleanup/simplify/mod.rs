//! Tidies up after a stage: folds what is known, shares equal ops and drops dead ones.
//!
//! Nothing here weighs one program against another, and no floating-point op is changed.

mod branches;
mod control;
mod integers;
mod shaped;

use crate::ir::analysis::arithmetic::Arithmetic;
use crate::ir::analysis::definitions::{Definitions, is_plain};
use crate::ir::dead::Liveness;
use crate::ir::{
    Affine, Arith, Attr, Attrs, Block, Bufferization, Builder, Op, OpKind, Region, Type, Value,
    ValueMap, resolve,
};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

/// How far to go.
#[derive(Clone, Copy)]
pub struct Effort {
    pub rounds: u64,
    /// In one round.
    pub folds: u64,
    /// Whether blocks and their branches may change.
    pub branches: bool,
}

impl Effort {
    /// A round finds nearly everything; only what a loop or a branch carries needs another.
    pub const USUAL: Self = Self { rounds: 8, folds: u64::MAX, branches: true };
}

pub fn simplify(parent: &mut Op) {
    simplify_with(parent, Effort::USUAL);
}

/// Returns whether it came to an end.
pub fn simplify_with(parent: &mut Op, effort: Effort) -> bool {
    (0..effort.rounds).any(|_| {
        let (folds_left, branches) = (effort.folds, effort.branches);
        let mut folder = Folder { folds_left, branches, ..Folder::default() };
        folder.isolated(parent);
        !(remove_dead(parent, branches) | folder.unfinished)
    })
}

/// Shares equal ops and drops dead ones, but folds nothing.
pub fn share_common_ops(parent: &mut Op) {
    Folder::default().isolated(parent);
    remove_dead(parent, false);
}

/// Returns whether another round might remove more.
fn remove_dead(parent: &mut Op, may_change_branches: bool) -> bool {
    let mut kept = vec![];
    if !may_change_branches {
        parent.walk(&mut |op| {
            let targets = op.regions.iter().flat_map(|region| region.blocks.iter().skip(1));
            kept.extend(targets.flat_map(|block| &block.args));
        });
    }
    Liveness::of(parent, kept, &|_| vec![]).sweep(parent)
}

/// The numbers stand for its properties and its attributes.
#[derive(PartialEq, Eq, Hash)]
struct Computation(OpKind, SmallVec<[Value; 3]>, [usize; 2], SmallVec<[Type; 1]>);

/// What can be reused in a region that sees no values from outside.
#[derive(Default)]
struct Available {
    /// They gather at the start of that region.
    constants: IndexMap<Attr, Op, FxBuildHasher>,
    /// A stack: leaving a block forgets what it added.
    computations: IndexSet<Computation, FxBuildHasher>,
    results: Vec<SmallVec<[Value; 1]>>,
}

#[derive(Default)]
struct Folder {
    folds_left: u64,
    branches: bool,
    definitions: Definitions,
    arithmetic: Arithmetic,
    available: Available,
    attrs: IndexSet<Attrs, FxBuildHasher>,
    replacements: ValueMap,
    /// Another round would find more.
    unfinished: bool,
}

impl Folder {
    fn isolated(&mut self, op: &mut Op) {
        let outer = std::mem::take(&mut self.available);
        for region in &mut op.regions {
            self.region(region);
            let constants = std::mem::take(&mut self.available.constants);
            if let Some(entry) = region.blocks.first_mut() {
                entry.ops.splice(0..0, constants.into_values());
            }
        }
        self.available = outer;
    }

    fn region(&mut self, region: &mut Region) {
        let before = self.available.results.len();
        if region.blocks.len() > 1 {
            region.sort_blocks();
        }
        let mut after_entry = None;
        for block in &mut region.blocks {
            self.block(block);
            self.forget(*after_entry.get_or_insert(self.available.results.len()));
        }
        self.forget(before);
        if self.branches && region.blocks.len() > 1 {
            self.unfinished |= branches::simplify_branches(region, &self.definitions);
        }
    }

    fn forget(&mut self, kept: usize) {
        self.available.computations.truncate(kept);
        self.available.results.truncate(kept);
    }

    fn block(&mut self, block: &mut Block) {
        let room = Vec::with_capacity(block.ops.len());
        for op in std::mem::replace(&mut block.ops, room) {
            self.op(op, &mut block.ops);
        }
    }

    fn op(&mut self, mut op: Op, out: &mut Vec<Op>) {
        op.operands.iter_mut().for_each(|value| *value = resolve(&self.replacements, *value));
        if self.folds_left > 0 && self.fold(&mut op, out) {
            return;
        }
        match op.kind {
            OpKind::Scf(_)
            | OpKind::Pcf(_)
            | OpKind::Omp(_)
            | OpKind::Tensor(_)
            | OpKind::Affine(_) => {
                op.regions.iter_mut().for_each(|region| self.region(region));
            }
            _ if op.regions.is_empty() => {}
            _ => self.isolated(&mut op),
        }
        if self.folds_left > 0 {
            self.unfinished |=
                control::forward_results(&mut op, &mut self.replacements, &self.definitions);
        }
        if let Some(value) = op.attr("value").filter(|_| op.is(Arith::Constant)) {
            if let Some(shared) = self.available.constants.get(value).map(|op| op.results[0]) {
                return self.replace(&op.results, &[shared]);
            }
            self.definitions.record(&op);
            self.available.constants.insert(value.clone(), op);
            return;
        }
        if is_plain(&op) && !op.is(Bufferization::AllocTensor) {
            let computation = self.computation(&op);
            if let (earlier, false) = self.available.computations.insert_full(computation) {
                return self.replace(&op.results, &self.available.results[earlier].clone());
            }
            self.available.results.push(op.results[..].into());
        }
        self.definitions.record(&op);
        out.push(op);
    }

    fn computation(&mut self, op: &Op) -> Computation {
        let attrs = [&op.properties, &op.attributes].map(|attrs| {
            let known = self.attrs.get_index_of(attrs);
            known.unwrap_or_else(|| self.attrs.insert_full(attrs.clone()).0)
        });
        let types = op.results.iter().map(|result| result.ty()).collect();
        Computation(op.kind, op.operands[..].into(), attrs, types)
    }

    /// Returns whether the op was replaced.
    fn fold(&mut self, op: &mut Op, out: &mut Vec<Op>) -> bool {
        let (known, mut builder) = (&self.definitions, Builder::at(op.span));
        let values = match op.kind {
            OpKind::Arith(_) | OpKind::Affine(Affine::Apply | Affine::Min | Affine::Max) => {
                integers::fold(op, &mut self.arithmetic, known, &mut builder)
                    .map(|value| vec![value])
            }
            OpKind::Scf(_) | OpKind::Cf(_) => control::fold(op, known, &mut builder),
            _ => shaped::fold(op, known, &mut builder),
        };
        let Some(values) = values else { return false };
        self.folds_left -= 1;
        self.unfinished |= self.folds_left == 0;
        builder.ops.into_iter().for_each(|new| self.op(new, out));
        self.replace(&op.results, &values);
        true
    }

    fn replace(&mut self, old: &[Value], new: &[Value]) {
        let pairs = old.iter().copied().zip(new.iter().copied());
        self.replacements.extend(pairs.filter(|(old, new)| old != new));
    }
}
