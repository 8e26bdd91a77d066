//! Carries out the chosen program, one file a stage. Only hoisting and promotion make a trade-off, by the cost model's prices.

pub mod affine;
mod balance;
mod buffers;
pub mod cf;
mod complex;
mod copies;
pub mod dealloc;
mod dots;
mod expansions;
pub mod forall;
mod globals;
mod gpu;
pub mod hoist;
mod kernels;
pub mod legalise;
pub mod out_params;
pub mod pcf;
pub mod schedules;
pub mod stack;
pub mod synonyms;
#[cfg(test)]
mod tests;
mod threads;
pub mod variables;

pub use affine::expand_loops_and_accesses;
pub use buffers::{buffers, buffers_with};
pub use globals::Globals;

use crate::cost::CostModel;
use crate::error::Result;
use crate::ir::Op;
use crate::ir::analysis::callees;
use crate::ir::cleanup::simplify::simplify;
use crate::ir::functions::with_callees;
use crate::ir::memory::BORROWED;
use crate::options::Options;
use dealloc::Results;
use hoist::{Across, hoist_allocations};
use out_params::{OutParams, results_to_out_params};

/// The stack of a function that makes calls, whose frames add up and may recur.
const MOST_STACK_OF_CALLER: u64 = 1 << 10;

const OUT_PARAMS: OutParams = OutParams {
    public_functions: true,
    private_functions: false,
    in_place_if_static: true,
    in_place_if_dynamic: true,
    marks: false,
};

/// From a module on buffers, where PCF may still have references, to `--emit memref`.
pub fn to_memref(module: &mut Op, options: &Options) -> Result<()> {
    module.rewrite(&mut |op, builder| {
        Ok(if op.attr(BORROWED).is_some() { op.operands } else { builder.push(op) })
    })?;
    affine::expand_loops_and_accesses(module)?;
    stack::dissolve_scopes(module)?;
    pcf::resolve_tokens(module);
    pcf::convert_references(module)?;
    with_callees(module, &|function, callees| {
        simplify(function);
        dealloc::expand_reallocs(function, callees)
    })?;
    if options.out_params {
        results_to_out_params(module, OUT_PARAMS)?;
    }
    dealloc::copy_fixed_callees(module);
    let costs = CostModel::new(options, &Default::default());
    with_callees(module, &|function, callees| {
        hoist_allocations(function, callees, Across::WhatPays(&costs));
        dealloc::deallocate(function, callees, Results::AsWritten)?;
        dealloc::expand_clones(function)
    })
}

/// From `--emit memref` to `--emit cf`.
/// `choose_schedules` gives policies to the loops of a function once all of them exist.
pub fn to_cf(
    module: &mut Op,
    options: &Options,
    choose_schedules: impl Fn(&mut Op) -> Result<()> + Sync,
) -> Result<()> {
    let threads = options.thread_count();
    let costs = CostModel::new(options, &Default::default());
    with_callees(module, &|function, callees| {
        copies::expand_strided_copies(function)?;
        legalise::compound_ops(function)?;
        if let Some(gpu) = &options.target.gpu {
            gpu::lower(function, gpu, options)?;
        }
        kernels::lower(function, options.target.vector_bytes)?;
        pcf::lower_structure(function, threads)?;
        threads::distribute(function, threads);
        forall::serialise(function)?;
        complex::expand_formulas(function)?;
        simplify(function);
        hoist_allocations(function, callees, Across::WhatPays(&costs));
        stack::promote_to_stack(function, callees, stack_limits(function, options), &costs);
        choose_schedules(function)?;
        schedules::lower(function)?;
        if complex::pass_through_memory(function)? {
            stack::promote_to_stack(function, callees, stack_limits(function, options), &costs);
        }
        dots::select_instructions(function, &options.target)?;
        affine::expand_arithmetic(function)?;
        expansions::spell_out(function)?;
        legalise::simple_ops(function)?;
        simplify(function);
        cf::flatten(function);
        Ok(())
    })
}

fn stack_limits(function: &Op, options: &Options) -> stack::Limits {
    let calls = function.any(&callees::is_call);
    let total = if calls { options.max_stack.min(MOST_STACK_OF_CALLER) } else { options.max_stack };
    // A GPU would have to give a stack buffer back before its function ends.
    let total = if options.target.gpu.is_some() { 0 } else { total };
    stack::Limits { each: total, total }
}
