//! `linalg.softmax` on memrefs, row by row. The output holds the powers, so it needs no other buffer.

use crate::ir::{Arith, Builder, Math, MemRef, Op, Value};

pub fn as_loops(op: &Op, b: &mut Builder) -> Option<Vec<Value>> {
    op.operands.iter().all(|operand| operand.ty().is_memref()).then(|| rows(op, &[], b))
}

fn all_along(op: &Op, dim: usize, b: &mut Builder) -> [Value; 3] {
    let size = b.dim(op.operands[0], dim);
    [b.index(0), b.materialise(size), b.index(1)]
}

/// `row` holds the indices so far, without the one along which the softmax runs.
fn rows(op: &Op, row: &[Value], b: &mut Builder) -> Vec<Value> {
    let (input, output) = (op.operands[0], op.operands[1]);
    let (along, element) = (op.int("dimension").unwrap_or(0) as usize, input.ty().element());
    if let Some(dim) = (0..input.ty().rank()).filter(|&dim| dim != along).nth(row.len()) {
        let bounds = all_along(op, dim, b);
        return b.for_loop(bounds, &[], |b, index, _| rows(op, &[row, &[index]].concat(), b));
    }
    let address = |memref, index| [&[memref], &row[..along], &[index], &row[along..]].concat();
    let load = |memref, index, b: &mut Builder| {
        b.value(Op::new(MemRef::Load, &address(memref, index), &[element]))
    };
    let store = |value, index, b: &mut Builder| {
        b.push(Op::new(MemRef::Store, &[vec![value], address(output, index)].concat(), &[]))
    };
    let bounds = all_along(op, along, b);
    let [lowest, zero] = [f64::NEG_INFINITY, 0.0].map(|number| b.float(number, element));
    let top = b.for_loop(bounds, &[lowest], |b, index, top| {
        let term = load(input, index, b);
        vec![b.apply(Arith::MaxNumF, &[top[0], term])]
    });
    let sum = b.for_loop(bounds, &[zero], |b, index, sum| {
        let term = load(input, index, b);
        let shifted = b.apply(Arith::SubF, &[term, top[0]]);
        let power = b.apply(Math::Exp, &[shifted]);
        store(power, index, b);
        vec![b.apply(Arith::AddF, &[sum[0], power])]
    });
    b.for_loop(bounds, &[], |b, index, _| {
        let power = load(output, index, b);
        store(b.apply(Arith::DivF, &[power, sum[0]]), index, b)
    })
}
