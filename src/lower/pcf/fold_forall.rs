//! Turns an `scf.forall` and the `pcf.loop` inside it into one `pcf.generic`.

use super::from_forall::{Forall, convert, flat_forall, flatten, parallel_op};
use crate::error::Result;
use crate::ir::AffineBinary::{Add, Mul};
use crate::ir::analysis::definitions::Definitions;
use crate::ir::edit::rebuild;
use crate::ir::scope::{Workers, scope_of};
use crate::ir::{Attr, Block, Builder, Mixed, Op, OpKind, Pcf, Slice, Tensor, Value, ValueMap};
use crate::lower::forall::Range;

/// Where each iteration of a forall only runs a `pcf.loop` on its own slices, the workers share
/// out the iterations of both, and write straight into the results.
pub fn fold_foralls_into_loops(root: &mut Op) -> Result<()> {
    let definitions = Definitions::within(root);
    convert(root, |forall, builder| {
        let (inner, prefix) = forall.ops.split_last().filter(|(last, _)| last.is(Pcf::Loop))?;
        let scope = scope_of(inner).ok()?;
        let targets = targets(forall, inner, &definitions)?;
        let waits = inner.int("sync_on_return") == Some(1) && scope.workers() != Workers::One;
        if waits || prefix.iter().any(|op| !op.effects().is_pure()) {
            return None;
        }
        let inside = forall.axes.iter().map(|axis| &axis.0).chain(forall.shared);
        let inside = inside.chain(prefix.iter().flat_map(|op| &op.results)).copied().collect();
        let mut outside = Builder::at(builder.span);
        let counts = inner
            .segment(0)
            .iter()
            .map(|&n| definitions.recompute(n, &inside, &mut outside).map(Mixed::Dynamic));
        let mut counts = counts.collect::<Option<Vec<Mixed>>>()?;
        builder.ops.append(&mut outside.ops);
        counts.extend(forall.counts(builder));
        Some(parallel_op(scope, None, forall.inits, builder, |builder, references, worker| {
            let (counts, total) = flatten(&counts, builder);
            let [lower, upper, step] = [worker[0], total, worker[1]].map(Mixed::Dynamic);
            flat_forall(Range { lower, upper, step }, &counts, builder, |builder, ids| {
                let (inner_ids, outer_ids) = ids.split_at(inner.segment(0).len());
                let mut mapping = forall.bind(outer_ids, builder);
                builder.ops.extend(prefix.iter().map(|op| op.duplicate(&mut mapping)));
                let mut body = inner.duplicate(&mut mapping);
                let places = targets.iter().map(|&(result, insert)| {
                    (references[result], Slice::of(&insert.duplicate(&mut mapping)))
                });
                redirect(&mut body, places.collect(), inner_ids, builder);
            });
        }))
    })
}

/// For each result of the inner loop, the insert that takes it; `None` unless writing there
/// directly gives the same elements.
fn targets<'a>(
    forall: &Forall<'a>,
    inner: &Op,
    known: &Definitions,
) -> Option<Vec<(usize, &'a Op)>> {
    let references = &inner.body().args[..inner.results.len()];
    let misuses = |op: &Op| {
        let is_access = matches!(op.kind, OpKind::Pcf(Pcf::WriteSlice | Pcf::ReadSlice));
        !is_access && op.operands.iter().any(|value| references.contains(value))
    };
    if inner.any(&misuses) || forall.inserts.len() != references.len() || inner.blocks().count() > 1
    {
        return None;
    }
    let tied = inner.attr("is_tied")?.as_array()?.iter().map(|tied| *tied == Attr::bool(true));
    let mut inits = inner.segment(1).iter();
    let target = |(&result, tied): (&Value, bool)| {
        let &(out, insert) =
            forall.inserts.iter().find(|(_, insert)| insert.operands[0] == result)?;
        let slice = Slice::of(insert);
        // What the loop does not write keeps the value of its init.
        let keeps = |init: Value| {
            known.of(init).is_some_and(|init| {
                init.is(Tensor::Empty)
                    || init.is(Tensor::ExtractSlice)
                        && init.operands[0] == forall.shared[out]
                        && Slice::of(init) == slice
            })
        };
        let fits = slice.sizes.len() == result.ty().rank() && (!tied || keeps(*inits.next()?));
        fits.then_some((out, insert))
    };
    inner.results.iter().zip(tied).map(target).collect()
}

/// Appends the body of a `pcf.loop`, with each reference replaced by a slice of another.
fn redirect(inner: &mut Op, places: Vec<(Value, Slice)>, ids: &[Value], builder: &mut Builder) {
    let (references, old_ids) = inner.body().args.split_at(places.len());
    let mapping: ValueMap = old_ids.iter().copied().zip(ids.iter().copied()).collect();
    let places: ValueMap<(Value, Slice)> = references.iter().copied().zip(places).collect();
    inner.substitute(&mapping);
    inner.walk_mut(&mut |parent| {
        for block in parent.blocks_mut() {
            compose_accesses(block, &places);
        }
    });
    inner.body_mut().ops.pop();
    builder.ops.append(&mut inner.body_mut().ops);
}

fn compose_accesses(block: &mut Block, places: &ValueMap<(Value, Slice)>) {
    rebuild(block, |mut op, builder| {
        let position = usize::from(op.is(Pcf::WriteSlice));
        if let Some((reference, outer)) = op.operands.get(position).and_then(|v| places.get(v)) {
            let mut slice = Slice::of(&op);
            for dim in 0..slice.sizes.len() {
                let distance = builder.arithmetic(Mul, slice.offsets[dim], outer.strides[dim]);
                slice.offsets[dim] = builder.arithmetic(Add, outer.offsets[dim], distance);
                slice.strides[dim] =
                    builder.arithmetic(Mul, slice.strides[dim], outer.strides[dim]);
            }
            let leading = [&op.operands[..position], &[*reference]].concat();
            op = Op { results: op.results, ..slice.op(op.kind, &leading, &[]) };
        }
        builder.push(op);
    });
}
