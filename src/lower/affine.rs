//! Turns the affine dialect into scf, memref and arith ops.

use crate::error::Result;
use crate::ir::AffineBinary::{Add, FloorDiv, Mod, Mul};
use crate::ir::{Affine, Arith, Attr, Builder, MemRef, Mixed, Op, OpKind, Scf, Value};

/// Leaves only `affine.apply`, `min` and `max`, from which later stages read bounds.
pub fn expand_loops_and_accesses(root: &mut Op) -> Result<()> {
    root.rewrite(&mut |mut op, builder| {
        let OpKind::Affine(kind) = op.kind else { return Ok(builder.push(op)) };
        Ok(match kind {
            Affine::For => {
                let lower = extreme(Arith::MaxSI, &op, "lowerBoundMap", op.segment(0), builder);
                let upper = extreme(Arith::MinSI, &op, "upperBoundMap", op.segment(1), builder);
                let step = builder.index(op.int("step").unwrap_or(1));
                let operands = [&[lower, upper, step], op.segment(2)].concat();
                op.body_mut()
                    .ops
                    .last_mut()
                    .into_iter()
                    .for_each(|last| last.kind = Scf::Yield.into());
                op.properties.clear();
                builder.push(Op { kind: Scf::For.into(), operands, ..op })
            }
            Affine::Load | Affine::Store => {
                let stores = kind == Affine::Store;
                let operands = op.operands.split_off(1 + usize::from(stores));
                op.operands.extend(evaluate(&op, "map", &operands, builder));
                op.properties.clear();
                builder.push(Op {
                    kind: if stores { MemRef::Store } else { MemRef::Load }.into(),
                    ..op
                })
            }
            Affine::DelinearizeIndex => delinearise(&op, builder),
            Affine::LinearizeIndex => vec![linearise(&op, builder)],
            _ => builder.push(op),
        })
    })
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
    let Some(map) = op.attr(map).and_then(Attr::as_map) else { return vec![] };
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
    let values = evaluate(op, map, operands, builder);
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
