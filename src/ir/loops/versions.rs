//! Gives a nest a second version, behind a test, of which more can be proved: that its
//! memrefs do not overlap, and that its loops run. The test stays only if rules made use of that.

use super::flattened::Arithmetic;
use super::{Known, Policy, index_of, is_speculable, is_unsigned, uses};
use crate::ir::edit::{rebuild, resolve};
use crate::ir::memory::{aligned_pointer, strided_metadata};
use crate::ir::{
    Arith, Attr, Builder, IntPredicate, MemRef, Op, OpKind, Scf, Type, Value, ValueMap, types,
};
use indexmap::IndexMap;
use rustc_hash::FxHashSet;

/// On a loop that a test has shown to run at least one trip.
pub const RUNS: &str = "nestegg.runs";
/// On a loop that stays as it is, as do those of the version that keeps the input's order.
pub const FALLBACK: &str = "nestegg.fallback";
/// On a loop or a parallel region that only the tested version may have.
pub const RESHAPED: &str = "nestegg.reshaped";
/// On the `scf.if` of the two versions, and on what its test proves of the memrefs.
const VERSIONS: &str = "nestegg.versions";
/// The test compares every pair.
const MOST_MEMREFS: usize = 32;

/// The memref that a load or a store names.
pub fn accessed(op: &Op) -> Option<Value> {
    match op.kind {
        OpKind::MemRef(MemRef::Load) => Some(op.operands[0]),
        OpKind::MemRef(MemRef::Store) => Some(op.operands[1]),
        _ => None,
    }
}

/// The memrefs of a loop whose only effects are loads and stores to memrefs from outside, each with
/// whether it is written. `None` for any other op, and where a policy is stated.
pub fn nest_memrefs(op: &Op) -> Option<IndexMap<Value, bool>> {
    (op.is(Scf::For) && op.attr(FALLBACK).is_none()).then_some(())?;
    let is_other =
        |op: &Op| accessed(op).is_none() && !op.own_effects().is_pure() || Policy::is_stated(op);
    (!op.any(&is_other)).then_some(())?;
    let mut memrefs = IndexMap::new();
    op.walk(&mut |op| {
        if let Some(memref) = accessed(op) {
            *memrefs.entry(memref).or_default() |= op.is(MemRef::Store);
        }
    });
    let own = op.defined_within();
    let has_addresses = |ty: Type| ty.strided().is_some() && ty.element().bytes().is_some();
    let fits = memrefs.keys().all(|memref| !own.contains(memref) && has_addresses(memref.ty()));
    (fits && (1..=MOST_MEMREFS).contains(&memrefs.len())).then_some(memrefs)
}

/// The nests that get a second version.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Memrefs,
    /// A branch around these keeps other ops from fusing with them, so only those get one that stayed loops without.
    Tensors,
}

impl Subject {
    /// The memrefs of such a nest.
    pub fn of(self, op: &Op) -> Option<IndexMap<Value, bool>> {
        let is_free = || op.effects().is_pure() && !op.any(&Policy::is_stated);
        match self {
            Self::Memrefs => nest_memrefs(op),
            Self::Tensors => {
                (op.is(Scf::For) && op.involves_tensors() && is_free()).then(IndexMap::new)
            }
        }
    }
}

/// `unsure` has the index of each loop that is not proved to run. Returns whether any nest got a test.
pub fn add_versions(function: &mut Op, subject: Subject, unsure: &FxHashSet<Value>) -> bool {
    Versioner { known: Known::of(function), subject, unsure }.within(function, false);
    function.any(&|op| op.attr(VERSIONS).is_some())
}

struct Versioner<'a> {
    known: Known,
    subject: Subject,
    unsure: &'a FxHashSet<Value>,
}

impl Versioner<'_> {
    /// `is_tested` says that the memrefs of every nest in there have passed their tests.
    fn within(&self, parent: &mut Op, is_tested: bool) {
        for block in parent.blocks_mut() {
            rebuild(block, |mut op, builder| match self.subject.of(&op) {
                Some(_) if is_tested => self.version(op, &IndexMap::new(), builder),
                Some(memrefs) => self.version(op, &memrefs, builder),
                None => {
                    self.within(&mut op, is_tested);
                    builder.push(op);
                }
            });
        }
    }

    fn may_overlap(&self, memrefs: &IndexMap<Value, bool>) -> Vec<[Value; 2]> {
        let mut pairs = vec![];
        for (nth, (&a, &writes)) in memrefs.iter().enumerate() {
            let earlier = memrefs.iter().take(nth);
            let others =
                earlier.filter(|&(&b, &too)| (writes || too) && !self.known.are_disjoint(a, b));
            pairs.extend(others.map(|(&b, _)| [b, a]));
        }
        pairs
    }

    fn version(&self, mut nest: Op, memrefs: &IndexMap<Value, bool>, builder: &mut Builder) {
        let mut own = nest.defined_within();
        hoist_indices(&mut nest, &self.known, &mut own, builder);
        let (mut fallback, mut ranges) = (nest.duplicate(&mut ValueMap::default()), vec![]);
        nest.walk_mut(&mut |op| {
            if op.is(Scf::For)
                && !is_unsigned(op)
                && self.unsure.contains(&index_of(op))
                && !op.operands[..2].iter().any(|bound| own.contains(bound))
                && op.attributes.insert(RUNS.into(), Attr::Unit).is_none()
            {
                ranges.push([op.operands[0], op.operands[1]]);
            }
        });
        let mut tests: Vec<Value> = ranges
            .iter()
            .map(|&[low, high]| builder.compare(IntPredicate::Slt, low, high))
            .collect();
        let (arithmetic, mut matrices) = (Arithmetic::of(&nest, &self.known), vec![]);
        for (matrix, more) in memrefs.keys().filter_map(|&it| arithmetic.matrix(&nest, it, builder))
        {
            matrices.push(matrix);
            tests.extend(more);
        }
        let pairs = self.may_overlap(memrefs);
        let tested = memrefs.keys().filter(|memref| pairs.iter().any(|pair| pair.contains(memref)));
        let tested: Vec<Value> = tested.copied().collect();
        let spans: ValueMap<_> =
            tested.iter().map(|&memref| (memref, addresses(memref, builder))).collect();
        for [a, b] in &pairs {
            let before = builder.compare(IntPredicate::Ule, spans[a].1, spans[b].0);
            let after = builder.compare(IntPredicate::Ule, spans[b].1, spans[a].0);
            tests.push(builder.apply(Arith::OrI, &[before, after]));
        }
        let Some(test) = tests.into_iter().reduce(|a, b| builder.apply(Arith::AndI, &[a, b]))
        else {
            self.within(&mut nest, true);
            return builder.ops.push(nest);
        };
        mark_loops(&mut fallback, FALLBACK);
        let results = std::mem::replace(&mut nest.results, fallback.results.clone());
        nest.results.iter_mut().for_each(|result| *result = Value::new(result.ty()));
        let fast = |inner: &mut Builder| {
            let mut names = ValueMap::default();
            if !tested.is_empty() {
                // It replaces what an earlier such op says, so it takes the untested memrefs too.
                let all = Vec::from_iter(memrefs.keys().copied());
                let mut distinct = Op::new(MemRef::DistinctObjects, &all, &types(&all));
                distinct.attributes.insert(VERSIONS.into(), Attr::Unit);
                names.extend(all.into_iter().zip(inner.push(distinct)));
            }
            matrices.iter().for_each(|matrix| matrix.apply(&mut nest, &names, inner));
            nest.substitute(&names);
            self.within(&mut nest, true);
            inner.push(nest)
        };
        builder.if_else(test, fast, |inner| inner.push(fallback));
        if let Some(both) = builder.ops.last_mut() {
            both.results = results;
            both.attributes.insert(VERSIONS.into(), Attr::Unit);
        }
    }
}

fn mark_loops(nest: &mut Op, mark: &str) {
    nest.walk_mut(&mut |op| {
        op.attributes.extend(op.is(Scf::For).then(|| (mark.into(), Attr::Unit)))
    });
}

/// Moves before the nest the integers that it only computes from outside values, so that a test can read its bounds.
fn hoist_indices(parent: &mut Op, known: &Known, own: &mut FxHashSet<Value>, before: &mut Builder) {
    for block in parent.blocks_mut() {
        block.ops.retain_mut(|op| {
            hoist_indices(op, known, own, before);
            let is_integer = |value: &Value| value.ty().is_index() || value.ty().is_integer();
            let rank = || 0..op.operands[0].ty().rank() as i64;
            let is_size = op.is(MemRef::Dim)
                && known.constant(op.operands[1]).is_some_and(|dim| rank().contains(&dim));
            let moves = (is_speculable(op) || is_size)
                && op.results.iter().all(is_integer)
                && !uses(op).iter().any(|value| own.contains(value));
            if moves {
                op.results.iter().for_each(|result| _ = own.remove(result));
                before.ops.push(op.clone());
            }
            !moves
        });
    }
}

/// The first byte that a memref may reach, and the one after the last.
fn addresses(memref: Value, builder: &mut Builder) -> (Value, Value) {
    let (ty, metadata) = (memref.ty(), strided_metadata(memref, builder));
    let (sizes, strides) = metadata[2..].split_at(ty.rank());
    let (zero, one) = (builder.index(0), builder.index(1));
    let (mut first, mut end) = (metadata[1], builder.apply(Arith::AddI, &[metadata[1], one]));
    for (&size, &stride) in sizes.iter().zip(strides) {
        let last = builder.apply(Arith::SubI, &[size, one]);
        let reach = builder.apply(Arith::MulI, &[last, stride]);
        for (side, extreme) in [(&mut first, Arith::MinSI), (&mut end, Arith::MaxSI)] {
            let part = builder.apply(extreme, &[reach, zero]);
            *side = builder.apply(Arith::AddI, &[*side, part]);
        }
    }
    let bytes = builder.index(ty.element().bytes().unwrap_or(1) as i64);
    let base = aligned_pointer(memref, builder);
    let address = |elements| {
        let distance = builder.apply(Arith::MulI, &[elements, bytes]);
        builder.apply(Arith::AddI, &[base, distance])
    };
    [first, end].map(address).into()
}

/// Leaves two versions only of the nests that changed, and takes the marks off. Returns whether any did.
pub fn settle_versions(function: &mut Op) -> bool {
    let loops = |op: &Op, side: usize| {
        let (mut count, ops) = (0, op.regions[side].blocks.iter().flat_map(|block| &block.ops));
        let is_own = |op: &Op| op.is(Scf::For) && op.attr(FALLBACK).is_some() == (side == 1);
        ops.for_each(|op| op.walk(&mut |op| count += usize::from(is_own(op))));
        count
    };
    let is_changed = |op: &Op| {
        op.is(Scf::If) && (loops(op, 0) < loops(op, 1) || op.any(&|op| op.attr(RESHAPED).is_some()))
    };
    let mut is_kept = false;
    let mut replacements = ValueMap::default();
    function.walk_mut(&mut |parent| {
        for block in parent.blocks_mut() {
            rebuild(block, |mut op, builder| {
                if op.attr(VERSIONS).is_none() || is_changed(&op) {
                    is_kept |= op.attr(VERSIONS).is_some();
                    builder.ops.push(op);
                } else if op.is(Scf::If) {
                    let mut ops = std::mem::take(&mut op.regions[1].blocks[0].ops);
                    let yielded = ops.pop().map(|last| last.operands).unwrap_or_default();
                    replacements.extend(op.results.into_iter().zip(yielded));
                    builder.ops.extend(ops);
                } else {
                    replacements.extend(op.results.into_iter().zip(op.operands));
                }
            });
        }
    });
    function.walk_mut(&mut |op| {
        op.operands.iter_mut().for_each(|value| *value = resolve(&replacements, *value));
        [RUNS, FALLBACK, RESHAPED, VERSIONS]
            .iter()
            .for_each(|&mark| _ = op.attributes.remove(mark));
    });
    is_kept
}
