//! Turns an `scf.forall` into PCF: a `pcf.loop`, or a nest of `pcf.generic`.

use crate::error::Result;
use crate::ir::AffineBinary::{Add, CeilDiv, Mul};
use crate::ir::cleanup::decompose::expand_shape;
use crate::ir::scope::{Scope, SyncOnReturn, SyncScope};
use crate::ir::{
    Arith, Attr, Builder, Mixed, Op, Pcf, Region, Scf, Slice, Tensor, Type, TypeKind, Value,
    ValueMap,
};
use crate::lower::forall::{Range, forall};

/// A forall that can be converted, taken apart.
pub struct Forall<'a> {
    /// Each induction variable with its range, the fastest first.
    pub axes: Vec<(Value, Range)>,
    pub inits: &'a [Value],
    pub shared: &'a [Value],
    pub ops: &'a [Op],
    /// Each `tensor.parallel_insert_slice`, with the position of its result.
    pub inserts: Vec<(usize, &'a Op)>,
}

impl<'a> Forall<'a> {
    fn of(op: &'a Op) -> Option<Self> {
        let body = op.is(Scf::Forall).then(|| op.body())?;
        let (indices, shared) = body.args.split_at(body.args.len() - op.results.len());
        let mut axes: Vec<_> = indices.iter().copied().zip(Range::all_of(op)).rev().collect();
        // Any mapping but IREE's local one is for some other part of a compiler.
        if let Some(mapping) = op.attr("mapping").and_then(Attr::as_array).filter(|m| !m.is_empty())
        {
            let ranks = mapping.iter().rev().map(local_rank).collect::<Option<Vec<u32>>>()?;
            let mut ranked: Vec<_> = ranks.into_iter().zip(axes).collect();
            ranked.sort_by_key(|(rank, _)| *rank);
            axes = ranked.into_iter().map(|(_, axis)| axis).collect();
        }
        let inserts = body.ops.last()?.blocks().flat_map(|block| &block.ops).map(|insert| {
            let target = insert.is(Tensor::ParallelInsertSlice).then(|| insert.operands[1])?;
            Some((shared.iter().position(|&out| out == target)?, insert))
        });
        let (inits, ops) = (op.segment(3), body.without_terminator());
        Some(Self { axes, inits, shared, ops, inserts: inserts.collect::<Option<_>>()? })
    }

    pub fn counts(&self, builder: &mut Builder) -> Vec<Mixed> {
        let count = |(_, range): &(Value, Range)| {
            let before = builder.arithmetic(Mul, range.lower, Mixed::Static(-1));
            let span = builder.arithmetic(Add, range.upper, before);
            builder.arithmetic(CeilDiv, span, range.step)
        };
        self.axes.iter().map(count).collect()
    }

    /// What the block's arguments stand for in the iteration with these ids.
    pub fn bind(&self, ids: &[Value], builder: &mut Builder) -> ValueMap {
        let mut mapping: ValueMap =
            self.shared.iter().copied().zip(self.inits.iter().copied()).collect();
        for (&(index, range), &id) in self.axes.iter().zip(ids) {
            let distance = builder.arithmetic(Mul, Mixed::Dynamic(id), range.step);
            let position = builder.arithmetic(Add, distance, range.lower);
            mapping.insert(index, builder.materialise(position));
        }
        mapping
    }

    fn iteration(&self, ids: &[Value], references: &[Value], builder: &mut Builder) {
        let mut mapping = self.bind(ids, builder);
        builder.ops.extend(self.ops.iter().map(|op| op.duplicate(&mut mapping)));
        for &(result, insert) in &self.inserts {
            let insert = insert.duplicate(&mut mapping);
            let slice = Slice::of(&insert);
            let data = with_unit_dims(insert.operands[0], &slice, builder);
            builder.push(slice.op(Pcf::WriteSlice, &[data, references[result]], &[]));
        }
    }
}

fn local_rank(mapping: &Attr) -> Option<u32> {
    let Attr::Opaque(text) = mapping else { return None };
    text.strip_prefix("#iree_codegen.local_mapping<")?.strip_suffix('>')?.trim().parse().ok()
}

/// A `pcf.loop` if there are counts, else a `pcf.generic` with one id, tied to the inits.
/// `fill` gets the references, then the index arguments.
pub fn parallel_op(
    scope: &dyn Scope,
    counts: Option<&[Value]>,
    inits: &[Value],
    builder: &mut Builder,
    fill: impl FnOnce(&mut Builder, &[Value], &[Value]),
) -> Vec<Value> {
    let results: Vec<Type> = inits.iter().map(|init| init.ty()).collect();
    let reference = |ty: &Type| {
        let (shape, element) = (ty.shape().to_vec(), ty.element());
        TypeKind::Sref { shape, element, scope: scope.attr(), sync: Some(SyncOnReturn.attr()) }
            .into()
    };
    let indices = vec![Type::index(); counts.map_or(2, <[Value]>::len)];
    let args: Vec<Type> = results.iter().map(reference).chain(indices).collect();
    let body = builder.block(&args, Pcf::Return, |inner, args| {
        fill(inner, &args[..inits.len()], &args[inits.len()..]);
        vec![]
    });
    let op = match counts {
        Some(counts) => Op::segmented(Pcf::Loop, &[counts, inits, &[]], &results),
        None => Op::segmented(Pcf::Generic, &[inits, &[]], &results)
            .with("num_index_args", Attr::i64(2))
            .with("num_leading_args", Attr::i64(0))
            .with_region(Region::default()),
    };
    let op = op
        .with("scope", scope.attr())
        .with("is_tied", Attr::Array(vec![Attr::bool(true); inits.len()]))
        .with("sync_on_return", Attr::bool(false));
    builder.push(op.with_region(body))
}

/// Gives back the dimensions that a rank-reducing insert leaves out.
fn with_unit_dims(data: Value, slice: &Slice, builder: &mut Builder) -> Value {
    let (ty, rank) = (data.ty(), slice.sizes.len());
    let Some(kept) = slice.kept_dims(ty.shape()).filter(|kept| kept.len() < rank) else {
        return data;
    };
    let group = |nth: usize| {
        let start = if nth == 0 { 0 } else { kept[nth] };
        (start..kept.get(nth + 1).copied().unwrap_or(rank)).collect()
    };
    expand_shape(builder, data, &(0..kept.len()).map(group).collect::<Vec<_>>(), &slice.sizes)
}

pub fn convert(
    root: &mut Op,
    mut build: impl FnMut(&Forall, &mut Builder) -> Option<Vec<Value>>,
) -> Result<()> {
    root.rewrite(&mut |op, builder| {
        let converted = Forall::of(&op).and_then(|forall| build(&forall, builder));
        Ok(converted.unwrap_or_else(|| builder.push(op)))
    })
}

pub fn foralls_to_loops(root: &mut Op, scope: &dyn Scope) -> Result<()> {
    convert(root, |forall, builder| {
        let counts: Vec<Value> =
            forall.counts(builder).iter().map(|&n| builder.materialise(n)).collect();
        Some(parallel_op(scope, Some(&counts), forall.inits, builder, |inner, references, ids| {
            forall.iteration(ids, references, inner);
        }))
    })
}

/// The workers of the scopes, outermost first, each take one run of iterations.
pub fn foralls_to_generic_nests(root: &mut Op, scopes: &[&dyn Scope]) -> Result<()> {
    convert(root, |forall, builder| {
        let (outermost, inner_scopes) = scopes.split_first()?;
        let counts = forall.counts(builder);
        Some(parallel_op(*outermost, None, forall.inits, builder, |builder, references, worker| {
            nest(inner_scopes, [worker[0], worker[1]], builder, &|builder, [id, workers]| {
                let (counts, total) = flatten(&counts, builder);
                let share = builder.apply(Arith::CeilDivUI, &[total, workers]);
                let start = builder.apply(Arith::MulI, &[id, share]);
                let end = builder.apply(Arith::AddI, &[start, share]);
                let end = builder.apply(Arith::MinUI, &[end, total]);
                let range =
                    Range { lower: Mixed::Dynamic(start), ..Range::up_to(Mixed::Dynamic(end)) };
                flat_forall(range, &counts, builder, |inner, ids| {
                    forall.iteration(ids, references, inner)
                });
            });
        }))
    })
}

/// `fill` gets a worker's id among all the scopes together, and their count.
fn nest(
    scopes: &[&dyn Scope],
    [id, count]: [Value; 2],
    builder: &mut Builder,
    fill: &dyn Fn(&mut Builder, [Value; 2]),
) {
    let Some((scope, inner_scopes)) = scopes.split_first() else {
        return fill(builder, [id, count]);
    };
    parallel_op(*scope, None, &[], builder, |inner, _, worker| {
        let first = inner.apply(Arith::MulI, &[id, worker[1]]);
        let id = inner.apply(Arith::AddI, &[first, worker[0]]);
        let count = inner.apply(Arith::MulI, &[count, worker[1]]);
        nest(inner_scopes, [id, count], inner, fill);
    });
}

/// The counts, none below zero, and their product.
pub fn flatten(counts: &[Mixed], builder: &mut Builder) -> (Vec<Value>, Value) {
    let zero = builder.index(0);
    let mut total = builder.index(1);
    let mut clamped = vec![];
    for &count in counts {
        let count = builder.materialise(count);
        clamped.push(builder.apply(Arith::MaxSI, &[count, zero]));
        total = builder.apply(Arith::MulI, &[total, clamped[clamped.len() - 1]]);
    }
    (clamped, total)
}

/// A forall over positions in a space of these counts; `fill` gets the ids, the fastest first.
pub fn flat_forall(
    range: Range,
    counts: &[Value],
    builder: &mut Builder,
    fill: impl FnOnce(&mut Builder, &[Value]),
) {
    let (position, mut inner) = (Value::new(Type::index()), Builder::at(builder.span));
    let mut rest = position;
    let mut ids = vec![];
    for &count in counts {
        ids.push(inner.apply(Arith::RemUI, &[rest, count]));
        rest = inner.apply(Arith::DivUI, &[rest, count]);
    }
    fill(&mut inner, &ids);
    builder.push(forall(&[range], vec![position], inner.ops));
}
