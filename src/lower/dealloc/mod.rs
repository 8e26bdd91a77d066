//! Frees each buffer once, soon after its last use.

mod anchors;
mod clone;
mod live_in;
mod liveness;
mod ownership;
mod private_copies;
mod resolve;

pub use clone::{expand_clones, expand_reallocs};
pub use liveness::free_sooner;
pub use ownership::{Results, insert_deallocations};
pub use private_copies::copy_fixed_callees;
pub use resolve::{lower_deallocations, simplify_deallocations};

use crate::error::Result;
use crate::ir::analysis::callees::Callees;
use crate::ir::cleanup::simplify::simplify;
use crate::ir::{Arith, Bufferization, Builder, Op, Type, Value};

/// All the stages, on one function. What the program frees itself is left as it is.
pub fn deallocate(function: &mut Op, callees: &Callees, results: Results) -> Result<()> {
    insert_deallocations(function, callees, results);
    simplify(function);
    if !function.any(&|op| op.is(Bufferization::Dealloc)) {
        return Ok(());
    }
    simplify_deallocations(function, callees)?;
    lower_deallocations(function, callees)?;
    simplify(function);
    Ok(())
}

fn flag(value: bool, builder: &mut Builder) -> Value {
    builder.constant(value.into(), Type::int(1))
}

fn either(a: Value, b: Value, builder: &mut Builder) -> Value {
    builder.apply(Arith::OrI, &[a, b])
}

fn unless(condition: Value, exception: Value, builder: &mut Builder) -> Value {
    let always = flag(true, builder);
    let allowed = builder.apply(Arith::XOrI, &[exception, always]);
    builder.apply(Arith::AndI, &[condition, allowed])
}
