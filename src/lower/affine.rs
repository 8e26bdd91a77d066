//! Turns the affine dialect into scf, memref and arith ops.

use crate::error::Result;
use crate::ir::AffineBinary::{Add, FloorDiv, Mod, Mul};
use crate::ir::{
    Affine, Arith, Attr, Attrs, Builder, IntPredicate, MemRef, Mixed, Op, OpKind, Scf, Type, Value,
    Vector, dma_map_names,
};

/// Leaves only `affine.apply`, `min` and `max`, from which later stages read bounds.
pub fn expand_loops_and_accesses(root: &mut Op) -> Result<()> {
    root.rewrite(&mut |op, builder| {
        let OpKind::Affine(kind) = op.kind else { return Ok(builder.push(op)) };
        Ok(match kind {
            Affine::For => {
                let lower = extreme(Arith::MaxSI, &op, "lowerBoundMap", op.segment(0), builder);
                let upper = extreme(Arith::MinSI, &op, "upperBoundMap", op.segment(1), builder);
                let step = builder.index(op.int("step").unwrap_or(1));
                let operands = [&[lower, upper, step], op.segment(2)].concat();
                structured(Scf::For, operands, op, builder)
            }
            Affine::If => structured(Scf::If, vec![condition(&op, builder)], op, builder),
            Affine::Parallel => parallel(op, builder),
            Affine::Load => access(MemRef::Load, 1, op, builder),
            Affine::Store => access(MemRef::Store, 2, op, builder),
            Affine::VectorLoad => access(Vector::Load, 1, op, builder),
            Affine::VectorStore => access(Vector::Store, 2, op, builder),
            Affine::Prefetch => access(MemRef::Prefetch, 1, op, builder),
            Affine::DmaStart | Affine::DmaWait => dma(&op, builder),
            Affine::DelinearizeIndex => delinearise(&op, builder),
            Affine::LinearizeIndex => vec![linearise(&op, builder)],
            _ => builder.push(op),
        })
    })
}

/// The op of `scf` with the same regions.
fn structured(kind: Scf, operands: Vec<Value>, mut op: Op, builder: &mut Builder) -> Vec<Value> {
    let terminators = op.blocks_mut().filter_map(|block| block.ops.last_mut());
    terminators.for_each(|last| last.kind = Scf::Yield.into());
    builder.push(Op { kind: kind.into(), operands, properties: Attrs::new(), ..op })
}

/// The same access with plain indices, which start at operand `first`.
fn access(kind: impl Into<OpKind>, first: usize, mut op: Op, builder: &mut Builder) -> Vec<Value> {
    let operands = op.operands.split_off(first);
    op.operands.extend(evaluate(&op, "map", &operands, builder));
    op.properties.remove("map");
    builder.push(Op { kind: kind.into(), ..op })
}

fn dma(op: &Op, builder: &mut Builder) -> Vec<Value> {
    let mut groups: Vec<_> = op.dma_groups().into_iter().flatten().map(Vec::from).collect();
    for (group, name) in groups.iter_mut().zip(dma_map_names(op)) {
        let operands = group.split_off(1);
        group.extend(evaluate(op, name, &operands, builder));
    }
    let starts = op.is(Affine::DmaStart);
    if starts {
        // `memref` puts the count before the tag.
        groups.swap(2, 3);
    }
    let kind = if starts { MemRef::DmaStart } else { MemRef::DmaWait };
    builder.push(Op::new(kind, &groups.concat(), &[]))
}

fn condition(op: &Op, builder: &mut Builder) -> Value {
    let (zero, mut all) = (builder.index(0), builder.constant(1, Type::int(1)));
    let Some(Attr::Set(set)) = op.attr("condition") else { return all };
    let sides = evaluate(op, "condition", &op.operands, builder);
    for (side, &is_equality) in sides.into_iter().zip(&set.is_equality) {
        let predicate = if is_equality { IntPredicate::Eq } else { IntPredicate::Sge };
        let holds = builder.compare(predicate, side, zero);
        all = builder.apply(Arith::AndI, &[all, holds]);
    }
    all
}

fn parallel(mut op: Op, builder: &mut Builder) -> Vec<Value> {
    let [lower, upper] = op.parallel_bounds();
    let [mut lower, mut upper] =
        [(lower, Arith::MaxSI), (upper, Arith::MinSI)].map(|(side, choose)| {
            let values = evaluate(&op, side.name, &op.operands[side.operands], builder);
            Vec::from_iter(
                side.groups.into_iter().map(|group| tightest(choose, &values[group], builder)),
            )
        });
    let mut steps: Vec<_> = op.parallel_steps().iter().map(|&step| builder.index(step)).collect();
    let (mut inits, mut reduce) = (vec![], Op::new(Scf::Reduce, op.body().yielded(), &[]));
    for ((combine, neutral), result) in op.parallel_reductions().into_iter().zip(&op.results) {
        inits.push(builder.constant(neutral, result.ty()));
        let types = [result.ty(); 2];
        let block = builder.block(&types, Scf::ReduceReturn, |b, two| vec![b.apply(combine, two)]);
        reduce.regions.push(block.into());
    }
    let mut body = std::mem::take(op.body_mut());
    if steps.is_empty() {
        // `scf.parallel` needs a loop, so it gets one of a single trip.
        [lower, upper, steps] = [0, 1, 1].map(|number| vec![builder.index(number)]);
        body.args.push(Value::new(Type::index()));
    }
    body.ops.pop();
    body.ops.push(Op { span: op.span, ..reduce });
    let made = Op::segmented(Scf::Parallel, &[&lower, &upper, &steps, &inits], &[]);
    builder.push(Op { results: op.results, attributes: op.attributes, ..made.with_region(body) })
}

pub fn expand_arithmetic(root: &mut Op) -> Result<()> {
    root.rewrite(&mut |op, builder| {
        let choose = match op.kind {
            OpKind::Affine(Affine::Apply | Affine::Min) => Arith::MinSI,
            OpKind::Affine(Affine::Max) => Arith::MaxSI,
            _ => return Ok(builder.push(op)),
        };
        Ok(vec![extreme(choose, &op, "map", &op.operands, builder)])
    })
}

fn evaluate(op: &Op, map: &str, operands: &[Value], builder: &mut Builder) -> Vec<Value> {
    let Some(map) = op.attr(map).and_then(Attr::as_affine) else { return vec![] };
    let operands: Vec<Mixed> = operands.iter().copied().map(Mixed::Dynamic).collect();
    let (dims, symbols) = operands.split_at(map.dims);
    let result = |expr| {
        let value = builder.affine(expr, dims, symbols);
        builder.materialise(value)
    };
    map.results.iter().map(result).collect()
}

/// The least or the greatest result of a map, which has at least one.
fn extreme(choose: Arith, op: &Op, map: &str, operands: &[Value], builder: &mut Builder) -> Value {
    tightest(choose, &evaluate(op, map, operands, builder), builder)
}

fn tightest(choose: Arith, values: &[Value], builder: &mut Builder) -> Value {
    values[1..].iter().fold(values[0], |best, &value| builder.apply(choose, &[best, value]))
}

/// The sizes of all but the first of `count` indices.
fn inner_basis(op: &Op, dynamic: &[Value], count: usize) -> Vec<Mixed> {
    let mut basis = Mixed::join(op.ints("static_basis"), &mut dynamic.iter().copied());
    basis.split_off(basis.len() + 1 - count)
}

fn delinearise(op: &Op, builder: &mut Builder) -> Vec<Value> {
    let mut rest = Mixed::Dynamic(op.operands[0]);
    let mut indices = vec![];
    for size in inner_basis(op, &op.operands[1..], op.results.len()).into_iter().rev() {
        indices.push(builder.arithmetic(Mod, rest, size));
        rest = builder.arithmetic(FloorDiv, rest, size);
    }
    indices.push(rest);
    indices.into_iter().rev().map(|index| builder.materialise(index)).collect()
}

fn linearise(op: &Op, builder: &mut Builder) -> Value {
    let indices = op.segment(0);
    let mut linear = Mixed::Dynamic(indices[0]);
    for (size, &index) in
        inner_basis(op, op.segment(1), indices.len()).into_iter().zip(&indices[1..])
    {
        linear = builder.arithmetic(Mul, linear, size);
        linear = builder.arithmetic(Add, linear, Mixed::Dynamic(index));
    }
    builder.materialise(linear)
}
