//! Carries out the policies of `scf.for` loops, whether an author stated them or extraction chose them.

mod counter;
mod order;
mod pipeline;
mod reshape;
mod unroll;

pub use pipeline::pipeline_loops;
pub use reshape::reshape_loops;
pub use unroll::unroll_loops;

use crate::ir::loops::{Known, SCHEDULED, is_fence, is_unsigned, size};
use crate::ir::{Builder, Op, Scf, Value, ValueMap};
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

/// Replaces each loop, innermost first. Unlike in `Op::rewrite`, its body is up to date, so it can be copied.
fn each_loop(
    parent: &mut Op,
    expand: &mut impl FnMut(Op, &mut Builder) -> Result<Vec<Value>>,
) -> Result<()> {
    let mut replacements = ValueMap::default();
    for block in parent.blocks_mut() {
        let mut builder = Builder::default();
        for mut op in std::mem::take(&mut block.ops) {
            each_loop(&mut op, expand)?;
            if !op.is(Scf::For) {
                builder.ops.push(op);
                continue;
            }
            builder.span = op.span;
            let pairs = op.results.clone().into_iter().zip(expand(op, &mut builder)?);
            replacements.extend(pairs.filter(|(old, new)| old != new));
        }
        block.ops = builder.ops;
    }
    parent.resolve_operands(&replacements);
    Ok(())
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
