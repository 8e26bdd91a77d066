//! The `scf` dialect.

use super::shapes::{check_block, check_exits, check_types, types, yields};
use crate::Result;
use crate::ir::spec::{Spec, op};
use crate::ir::{Mixed, Op, OpKind, Tensor, Type};

dialect! {
    Scf;
    For = "scf.for" => op("%lower: integer, %upper: like(lower), %step: like(lower), %inits*, \
            #unsignedCmp?: unit, $body: scf.yield? -> %results*")
        .form("?{unsigned#unsignedCmp}? @for $body {}")
        .check(check_for),
    If = "scf.if" => op("%condition: i1, $then: scf.yield?, $else?: scf.yield? -> %results*")
        .form("%condition ?{-> !(results)}? $then ?{else $else}? {}")
        .check(check_if),
    // It may never end.
    While = "scf.while" => op("%inits*, $before: scf.condition, $after: scf.yield -> %results*")
        .form("@while $before do $after ?{attributes {}}?")
        .traps()
        .check(check_while),
    Condition = "scf.condition" => op("%condition: i1, %values*")
        .form("(%condition) {} ?{%values : !values}?")
        .terminator(),
    Yield = "scf.yield" => yields(),
    ExecuteRegion = "scf.execute_region" => op("#no_inline?: unit, $body+: scf.yield -> %results*")
        .form("?{-> !(results)}? ?{no_inline#no_inline}? $body {}")
        .check(|op| check_types(op, "block arguments", &op.body().args, &[]))
        .check(|op| check_exits(op, &types(&op.results))),
    IndexSwitch = "scf.index_switch" => op("%flag: index, #cases: i64s, $default: scf.yield?, \
            $cases...: scf.yield? -> %results*")
        .form("%flag {} ?{-> !results}? @index_cases default $default")
        .check(check_index_switch),
    Forall = "scf.forall" => op("%lower|staticLowerBound, %upper|staticUpperBound, \
            %steps|staticStep, %outputs*: tensor, #mapping?: array, \
            $body: scf.forall.in_parallel? -> %results*")
        .form("@forall $body {}")
        .check(check_forall),
    InParallel = "scf.forall.in_parallel" => op("$body").form("$body {}").terminator(),
    Parallel = "scf.parallel" => op("%lower+: index, %upper+: index, %steps+: index, %inits*, \
            $body: scf.reduce? -> %results*")
        .form("@parallel = (%lower) to (%upper) step (%steps) ?{init (%inits)}? \
            ?{-> !(results)}? $body {}")
        .check(check_parallel),
    Reduce = "scf.reduce" => op("%values*, $reductions...: scf.reduce.return")
        .form("?{(%values : !values)}? $reductions {}")
        .terminator()
        .check(check_reduce),
    ReduceReturn = "scf.reduce.return" => op("%value").form("%value {} : !value").terminator(),
}

fn check_for(op: &Op) -> Result<()> {
    let carried = types(&op.results);
    check_types(op, "initial values", &op.operands[3..], &carried)?;
    check_block(op, op.body(), &[&[op.operands[0].ty()], &carried[..]].concat(), &carried)
}

fn check_branches(op: &Op) -> Result<()> {
    op.blocks().try_for_each(|block| check_block(op, block, &[], &types(&op.results)))
}

pub(super) fn check_if(op: &Op) -> Result<()> {
    ensure!(op, op.results.is_empty() || op.blocks().count() == 2, "needs `else` to have results");
    check_branches(op)
}

fn check_while(op: &Op) -> Result<()> {
    let (carried, results) = (types(&op.operands), types(&op.results));
    check_block(op, op.body(), &carried, &[&[Type::int(1)], &results[..]].concat())?;
    check_block(op, &op.regions[1].blocks[0], &results, &carried)
}

fn check_index_switch(op: &Op) -> Result<()> {
    let mut cases = op.ints("cases").to_vec();
    ensure!(op, cases.len() + 1 == op.regions.len(), "needs a region for each case");
    cases.sort_unstable();
    ensure!(op, cases.array_windows().all(|[a, b]| a != b), "has the same case twice");
    check_branches(op)
}

fn check_forall(op: &Op) -> Result<()> {
    let [lower, upper, steps] = ["lower", "upper", "steps"].map(|name| op.mixed(name));
    let rank = upper.len();
    ensure!(op, lower.len() == rank && steps.len() == rank, "needs as many bounds as steps");
    let positive = |step: &Mixed| step.as_static().is_none_or(|step| step > 0);
    ensure!(op, steps.iter().all(positive), "needs positive steps");
    let shared = types(&op.results);
    check_types(op, "shared outputs", op.group("outputs"), &shared)?;
    check_block(op, op.body(), &[vec![Type::index(); rank], shared].concat(), &[])?;
    let writes = op.body().ops.last().into_iter().flat_map(Op::blocks).flat_map(|block| &block.ops);
    for write in writes.filter(|write| !matches!(write.kind, OpKind::Unknown(_))) {
        let fits = write.is(Tensor::ParallelInsertSlice)
            && write.operands.get(1).is_some_and(|dest| op.body().args[rank..].contains(dest));
        ensure!(write, fits, "must be a tensor.parallel_insert_slice into a shared output");
    }
    Ok(())
}

fn check_parallel(op: &Op) -> Result<()> {
    let indices = types(op.group("lower"));
    check_types(op, "upper bounds", op.group("upper"), &indices)?;
    check_types(op, "steps", op.group("steps"), &indices)?;
    check_types(op, "initial values", op.group("inits"), &types(&op.results))?;
    check_block(op, op.body(), &indices, &types(&op.results))
}

fn check_reduce(op: &Op) -> Result<()> {
    ensure!(op, op.regions.len() == op.operands.len(), "needs a region for each operand");
    let mut reductions = op.blocks().zip(types(&op.operands));
    reductions.try_for_each(|(block, ty)| check_block(op, block, &[ty, ty], &[ty]))
}
