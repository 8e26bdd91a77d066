//! Replaces arithmetic on indices and flags by the constant or the operand that it is equal to.

use super::Definitions;
use crate::ir::analysis::arithmetic::Arithmetic;
use crate::ir::{Arith, Builder, Op, Value};

pub fn fold(
    op: &Op,
    arithmetic: &mut Arithmetic,
    known: &Definitions,
    builder: &mut Builder,
) -> Option<Value> {
    if !arithmetic.record(op) || op.is(Arith::Constant) {
        return None;
    }
    let result = op.results[0];
    // Only a select can be free of poison while an operand is not, so no other value may stand for it.
    let candidates: Vec<Value> = match op.operands[..] {
        [condition, a, b] if op.is(Arith::Select) => match arithmetic.constant(condition) {
            Some(holds) => vec![if holds == 0 { b } else { a }],
            None => vec![if a == b { a } else { condition }],
        },
        _ => {
            let definitions = op.operands.iter().filter_map(|&operand| known.of(operand));
            let strict = definitions.filter(|inner| !inner.is(Arith::Select));
            op.operands.iter().chain(strict.flat_map(|inner| &inner.operands)).copied().collect()
        }
    };
    let equal = candidates.into_iter().find(|&value| arithmetic.are_equal(result, value));
    equal.or_else(|| Some(builder.constant(arithmetic.constant(result)? as u64, result.ty())))
}
