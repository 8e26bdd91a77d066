//! The part of the `omp` dialect that threaded code is lowered to.

use super::shapes::{check_types, types};
use crate::Result;
use crate::ir::spec::{Spec, op};
use crate::ir::{Attr, Op};

dialect! {
    Omp;
    Parallel = "omp.parallel" => op("%allocate*, %allocators*, %if?: i1, %threads?: integer, \
            %private*, %reduction*, $body+: omp.terminator")
        .form("?{if(%if)}? ?{num_threads(%threads : !threads)}? $body {}")
        .effectful(),
    Wsloop = "omp.wsloop" => op("%allocate*, %allocators*, %linear*, %linear_steps*, %private*, \
            %reduction*, %chunk?: integer, #nowait?: unit, \
            #schedule_kind?: keyword(omp<schedulekind), $body")
        .form("?{nowait#nowait}? ?{schedule(#schedule_kind ?{= %chunk : !chunk}?)}? $body {}")
        .effectful(),
    LoopNest = "omp.loop_nest" => op("%lower+: integer, %upper+: like(lower), %steps+: like(lower), \
            #collapse_num_loops?: i64, #loop_inclusive?: unit, $body+: omp.yield")
        .form("@loop_nest = (%lower) to (%upper) ?{inclusive#loop_inclusive}? step (%steps) \
            ?{collapse(#collapse_num_loops)}? $body {}")
        .equal_groups()
        .effectful()
        .implies(|_| [("collapse_num_loops".into(), Attr::i64(1))].into())
        .check(check_loop_nest),
    Yield = "omp.yield" => op("%values*").form("?{(%values : !values)}? {}").terminator(),
    Terminator = "omp.terminator" => op("").form("{}").terminator(),
    Barrier = "omp.barrier" => op("").form("{}").effectful(),
}

fn check_loop_nest(op: &Op) -> Result<()> {
    check_types(op, "block arguments", &op.body().args, &types(op.group("upper")))?;
    check_types(op, "lower bounds", op.group("lower"), &types(op.group("upper")))
}
