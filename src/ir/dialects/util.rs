//! The part of IREE's `util` dialect that PCF programs come wrapped in.

use super::func::function;
use super::shapes::{types, yields};
use crate::ir::spec::{Spec, op};
use crate::ir::{Attr, Attrs, Op, Type};

dialect! {
    Util;
    Func = "util.func" => function("#tied_operands?: array, #inlining_policy?, $body*: util.return")
        .implies(untied_results),
    Return = "util.return" => yields(),
    OptimizationBarrier = "util.optimization_barrier" => op("%values* -> %results*")
        .form("{} ?{%values : !values}?")
        .effectful()
        .infers(|op| types(&op.operands)),
}

fn untied_results(op: &Op) -> Attrs {
    let count = op.signature().map_or(0, |(_, results)| results.len());
    let untied = Attr::Array(vec![Attr::Int(-1, Type::index()); count]);
    (count > 0).then(|| ("tied_operands".into(), untied)).into_iter().collect()
}
