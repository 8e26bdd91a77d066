//! Carries out the policies of `scf.for` loops, whether an author stated them or extraction chose them.

mod counter;
pub mod nests;
mod order;
mod pipeline;
mod unroll;

pub use pipeline::pipeline_loops;
pub use unroll::unroll_loops;

use crate::ir::Op;
use crate::ir::edit::each_loop;
use crate::ir::loops::{Known, SCHEDULED, is_fence, is_unsigned, size};
use crate::{Error, Result};
use counter::Counter;

/// The most ops that the copies of one loop's body may have. Each takes about 2 KiB on its way out.
const MAX_OPS: u64 = 1 << 18;

/// Leaves loops that are safe to lower to branches, and no policy or fence.
pub fn lower(function: &mut Op) -> Result<()> {
    pipeline_loops(function)?;
    unroll_loops(function)?;
    function.retain(&mut |op| !is_fence(op));
    let known = Known::of(function);
    each_loop(function, &mut |op, builder| {
        if op.attr(SCHEDULED).is_some() || !may_wrap(&op, &known) {
            return Ok(builder.push(op));
        }
        let counter = Counter::new(&op, &known, builder);
        Ok(counter.serial(builder, 0.into(), &op.operands[3..]))
    })
}

/// Whether the index might not fit its type after the last iteration, which need not be defined.
fn may_wrap(op: &Op, known: &Known) -> bool {
    let width = op.operands[0].ty().width().unwrap_or(64).min(64);
    let largest = (1_i128 << (width - u32::from(!is_unsigned(op)))) - 1;
    match (known.bound(op, 1), known.bound(op, 2)) {
        (_, Some(1)) => false,
        (Some(upper), Some(step)) => upper - 1 + step > largest,
        _ => true,
    }
}

fn check_growth(op: &Op, copies: u64) -> Result<()> {
    match copies.saturating_mul(size(op) - 1) > MAX_OPS {
        true => Err(Error::at(
            op.span,
            format!("{copies} copies of this loop's body would pass the limit of {MAX_OPS} ops"),
        )),
        false => Ok(()),
    }
}
