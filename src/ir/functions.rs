//! Runs a job on the functions of a module, in parallel.

use super::analysis::callees::Callees;
use crate::error::Result;
use crate::ir::{Builtin, Func, Op, Util};
use rayon::prelude::*;

/// In order, those of nested modules among them. An op that is no module stands for itself.
pub fn functions(op: &mut Op) -> Vec<&mut Op> {
    if op.is(Builtin::Module) {
        members(op).into_iter().flat_map(functions).collect()
    } else {
        vec![op]
    }
}

pub fn each_function<T: Send>(
    root: &mut Op,
    job: impl Fn(&mut Op) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    in_parallel(functions(root), job)
}

/// Runs a stage on each function that has a body, with what the functions beside it do.
pub fn with_callees(
    module: &mut Op,
    stage: &(impl Fn(&mut Op, &Callees) -> Result<()> + Sync),
) -> Result<()> {
    let callees = Callees::of(module);
    let job = |op: &mut Op| match op.is(Builtin::Module) {
        true => with_callees(op, stage),
        false if op.blocks().count() == 0 => Ok(()),
        false => stage(op, &callees),
    };
    in_parallel(members(module), job).map(drop)
}

fn members(module: &mut Op) -> Vec<&mut Op> {
    let ops = module.blocks_mut().flat_map(|block| &mut block.ops);
    ops.filter(|op| op.is(Builtin::Module) || op.is(Func::Func) || op.is(Util::Func)).collect()
}

/// The results, and the first error, are in the order of the ops, whichever thread was quickest.
fn in_parallel<T: Send>(
    ops: Vec<&mut Op>,
    job: impl Fn(&mut Op) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    ops.into_par_iter().map(&job).collect::<Vec<_>>().into_iter().collect()
}
