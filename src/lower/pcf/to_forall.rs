//! Turns the `pcf.loop` ops that decoding made into `scf` loops, which every MLIR tool reads.

use crate::Result;
use crate::ir::loops::{BALANCED, THREADED};
use crate::ir::scope::{Workers, scope_of};
use crate::ir::{
    Attr, Block, Mixed, Op, OpKind, Pcf, SEGMENTS, Scf, Slice, Tensor, Type, Value, ValueMap,
};
use crate::lower::forall::{Range, forall, nest};

/// On tensors their iterations may run in any order, and only the loop's own ops use its references.
pub fn to_forall(root: &mut Op) -> Result<()> {
    root.rewrite(&mut |mut op, builder| {
        if !op.is(Pcf::Loop) {
            return Ok(builder.push(op));
        }
        let is_threaded = scope_of(&op)?.workers() == Workers::Threads;
        let Block { args: mut references, mut ops } = std::mem::take(op.body_mut());
        let mut indices = references.split_off(op.results.len());
        let mut ranges: Vec<Range> =
            op.segment(0).iter().map(|&count| Range::up_to(Mixed::Dynamic(count))).collect();
        // Without threads PCF varies its first index fastest.
        if !is_threaded {
            indices.reverse();
            ranges.reverse();
        }
        let shared: Vec<Value> = op.results.iter().map(|result| Value::new(result.ty())).collect();
        let tensors: ValueMap = references.into_iter().zip(shared.iter().copied()).collect();
        // On buffers its iterations may share their scratch.
        if !is_threaded && op.results.is_empty() {
            return Ok(nest(&ranges, &indices, &[], ops, builder));
        }
        ops.pop();
        ops.iter_mut().for_each(|inner| on_tensors(inner, &tensors));
        let inserts = ops.extract_if(.., |inner| inner.is(Tensor::ParallelInsertSlice)).collect();
        let mut looped = forall(&ranges, [indices, shared].concat(), ops);
        if let Some(end) = looped.body_mut().ops.last_mut().filter(|end| end.is(Scf::InParallel)) {
            end.body_mut().ops = inserts;
        }
        let segments = vec![0, ranges.len() as i64, 0, op.results.len() as i64];
        looped.operands.extend(op.segment(1));
        looped.attributes.extend(is_threaded.then(|| (THREADED.into(), Attr::Unit)));
        looped.attributes.extend(op.attributes.remove_entry(BALANCED));
        looped.results = op.results;
        Ok(builder.push(looped.with(SEGMENTS, Attr::Ints(segments, Type::int(32)))))
    })
}

fn on_tensors(op: &mut Op, tensors: &ValueMap) {
    let (kind, leading) = match op.kind {
        OpKind::Pcf(Pcf::ReadSlice) => (Tensor::ExtractSlice, 1),
        OpKind::Pcf(Pcf::WriteSlice) => (Tensor::ParallelInsertSlice, 2),
        _ => return,
    };
    op.substitute(tensors);
    let sliced = Slice::of(op).op(kind, &op.operands[..leading], &[]);
    *op = Op { results: std::mem::take(&mut op.results), span: op.span, ..sliced };
}
