//! Tidies up after a stage: folds what is known, shares equal ops and drops dead ones.
//!
//! Nothing here weighs one program against another, and no floating-point op is changed.

mod branches;
mod control;
mod dead;
mod integers;
mod shaped;

use super::definitions::{Definitions, is_plain};
use crate::ir::{
    Affine, Arith, Attr, Attrs, Block, Builder, Op, OpKind, Region, Type, Value, ValueMap, resolve,
};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

/// A round finds nearly everything; only what a loop or a branch carries needs another.
const MOST_ROUNDS: usize = 8;

pub fn simplify(parent: &mut Op) {
    for _ in 0..MOST_ROUNDS {
        let mut folder = Folder { folds: true, ..Folder::default() };
        folder.isolated(parent);
        if !(dead::remove_dead_ops(parent) | folder.unfinished) {
            break;
        }
    }
}

/// Shares equal ops and drops dead ones, but folds nothing.
pub fn share_common_ops(parent: &mut Op) {
    Folder::default().isolated(parent);
    dead::remove_dead_ops(parent);
}

#[derive(PartialEq, Eq, Hash)]
struct Computation(OpKind, Vec<Value>, Attrs, Attrs, Vec<Type>);

/// What can be reused in a region that sees no values from outside.
#[derive(Default)]
struct Available {
    /// They gather at the start of that region.
    constants: IndexMap<Attr, Op, FxBuildHasher>,
    /// A stack: leaving a block forgets what it added.
    computations: IndexSet<Computation, FxBuildHasher>,
    results: Vec<Vec<Value>>,
}

#[derive(Default)]
struct Folder {
    folds: bool,
    definitions: Definitions,
    available: Available,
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
        if self.folds && region.blocks.len() > 1 {
            self.unfinished |= branches::simplify_branches(region, &self.definitions);
        }
    }

    fn forget(&mut self, kept: usize) {
        self.available.computations.truncate(kept);
        self.available.results.truncate(kept);
    }

    fn block(&mut self, block: &mut Block) {
        for op in std::mem::take(&mut block.ops) {
            self.op(op, &mut block.ops);
        }
    }

    fn op(&mut self, mut op: Op, out: &mut Vec<Op>) {
        op.operands.iter_mut().for_each(|value| *value = resolve(&self.replacements, *value));
        if self.folds && self.fold(&mut op, out) {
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
        if self.folds {
            self.unfinished |=
                control::forward_results(&mut op, &mut self.replacements, &self.definitions);
        }
        self.definitions.record(&op);
        if let Some(value) = op.attr("value").filter(|_| op.is(Arith::Constant)).cloned() {
            let result = op.results[0];
            let shared = self.available.constants.entry(value).or_insert(op).results[0];
            return self.replace(&[result], &[shared]);
        }
        if is_plain(&op) {
            let types = op.results.iter().map(|result| result.ty()).collect();
            let (properties, attributes) = (op.properties.clone(), op.attributes.clone());
            let computation =
                Computation(op.kind, op.operands.clone(), properties, attributes, types);
            if let (earlier, false) = self.available.computations.insert_full(computation) {
                return self.replace(&op.results, &self.available.results[earlier].clone());
            }
            self.available.results.push(op.results.clone());
        }
        out.push(op);
    }

    /// Returns whether the op was replaced.
    fn fold(&mut self, op: &mut Op, out: &mut Vec<Op>) -> bool {
        let (known, mut builder) = (&self.definitions, Builder::at(op.span));
        let values = match op.kind {
            OpKind::Arith(_) | OpKind::Affine(Affine::Apply | Affine::Min | Affine::Max) => {
                integers::fold(op, known, &mut builder).map(|value| vec![value])
            }
            OpKind::Scf(_) | OpKind::Cf(_) => control::fold(op, known, &mut builder),
            _ => shaped::fold(op, known, &mut builder),
        };
        let Some(values) = values else { return false };
        builder.ops.into_iter().for_each(|new| self.op(new, out));
        self.replace(&op.results, &values);
        true
    }

    fn replace(&mut self, old: &[Value], new: &[Value]) {
        let pairs = old.iter().copied().zip(new.iter().copied());
        self.replacements.extend(pairs.filter(|(old, new)| old != new));
    }
}
