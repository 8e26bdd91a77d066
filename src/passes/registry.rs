//! Every pass: its name, its options, and the stages that it stands for.

use super::{Pass, Settings, Takes, bufferize, empties, transform};
use crate::cost::CostModel;
use crate::error::{Error, Result};
use crate::ir::analysis::callees::Callees;
use crate::ir::cleanup::simplify::{Effort, share_common_ops, simplify, simplify_with};
use crate::ir::functions::each_function;
use crate::ir::loops::Policy;
use crate::ir::scope::{Scope, Sequential};
use crate::ir::{Builtin, Op, signatures};
use crate::lower::dealloc::{self, Results};
use crate::lower::hoist::{Across, hoist_allocations};
use crate::lower::out_params::{OutParams, results_to_out_params};
use crate::lower::{Globals, pcf, schedules, stack};
use crate::pipeline::fuse;

const DYNAMIC_OWNERSHIP: &str = "private-function-dynamic-ownership";
const MOST_SCOPES: u64 = 16;

pub(super) const PASSES: &[Pass] = &[
    pass("canonicalize", canonicalize).with(&[
        ("max-iterations", Takes::Limit),
        ("max-num-rewrites", Takes::Limit),
        ("region-simplify", Takes::OneOf(&["disabled", "normal", "aggressive"])),
        ("test-convergence", Takes::Flag),
        ("top-down", Takes::Flag),
    ]),
    pass("cse", |op, _| infallible(op, |function, _| share_common_ops(function))),
    pass("iree-pcf-fuse-consumers", |op, settings| fuse(op, "fusion-consumers", settings.options)),
    pass("iree-pcf-fuse-producers", |op, settings| fuse(op, "fusion-producers", settings.options)),
    pass("iree-pcf-fuse-pcf-writes", |op, settings| fuse(op, "fusion-writes", settings.options)),
    pass("iree-pcf-resolve-tokens", |op, _| {
        pcf::resolve_tokens(op);
        Ok(())
    }),
    pass("iree-pcf-convert-sref-to-memref", |op, _| pcf::convert_references(op)),
    pass("iree-pcf-lower-structural-pcf", |op, settings| {
        pcf::lower_structure(op, settings.options.thread_count())
    }),
    pass("iree-pcf-test-convert-forall-to-loops", |op, _| pcf::foralls_to_loops(op, &Sequential)),
    pass("iree-pcf-test-convert-forall-to-generic-nest", generic_nest)
        .with(&[("num-sequential-scopes", Takes::Number)]),
    pass("iree-pcf-test-fold-forall-into-pcf-loop", |op, _| {
        pcf::fold_foralls_into_loops(op)?;
        simplify_functions(op)
    }),
    pass("pipeline-scf-for", |op, _| schedule(op, schedules::pipeline_loops)),
    pass("unroll-scf-for", |op, _| schedule(op, schedules::unroll_loops)),
    pass("one-shot-bufferize", |op, settings| {
        bufferize::one_shot(op, settings, &mut Globals::default())
    })
    .on_whole_module()
    .with(bufferize::ONE_SHOT_OPTIONS),
    pass("eliminate-empty-tensors", empties::eliminate_empty_tensors),
    pass("empty-tensor-to-alloc-tensor", |op, _| {
        op.walk_mut(&mut empties::empty_to_alloc);
        simplify_functions(op)
    }),
    pass("transform-interpreter", transform::interpret)
        .on_whole_module()
        .with(&[("entry-point", Takes::Name)]),
    pass("buffer-hoisting", |op, _| hoist(op, Across::Branches)),
    pass("buffer-loop-hoisting", |op, _| hoist(op, Across::Loops)),
    pass("promote-buffers-to-stack", promote).with(&[
        ("max-alloc-size-in-bytes", Takes::Number),
        ("max-rank-of-allocated-memref", Takes::Number),
    ]),
    pass("buffer-results-to-out-params", out_params).on_whole_module().with(&[
        ("add-result-attr", Takes::Flag),
        ("hoist-static-allocs", Takes::Flag),
        ("hoist-dynamic-allocs", Takes::Flag),
        ("modify-public-functions", Takes::Flag),
    ]),
    pass("drop-equivalent-buffer-results", |op, _| signatures::drop_equivalent_results(op))
        .on_whole_module(),
    pass("ownership-based-buffer-deallocation", |op, settings| {
        with_ownership(op, settings, |function, callees| {
            dealloc::insert_deallocations(function, callees, Results::Owned);
            Ok(())
        })
    })
    .with(&[(DYNAMIC_OWNERSHIP, Takes::Flag)]),
    pass("buffer-deallocation-simplification", |op, _| {
        functions(op, |function, callees| {
            simplify(function);
            dealloc::simplify_deallocations(function, callees)?;
            simplify(function);
            Ok(())
        })
    }),
    pass("bufferization-lower-deallocations", |op, _| functions(op, dealloc::lower_deallocations)),
    pass("optimize-allocation-liveness", |op, _| infallible(op, dealloc::free_sooner)),
    pass("buffer-deallocation-pipeline", |op, settings| {
        with_ownership(op, settings, |function, callees| {
            simplify(function);
            dealloc::deallocate(function, callees, Results::Owned)
        })
    })
    .with(&[(DYNAMIC_OWNERSHIP, Takes::Flag)]),
    pass("convert-bufferization-to-memref", |op, _| {
        functions(op, dealloc::lower_deallocations)?;
        dealloc::expand_clones(op)
    }),
];

const fn pass(name: &'static str, run: fn(&mut Op, &Settings) -> Result<()>) -> Pass {
    Pass { name, whole_module: false, options: &[], run }
}

impl Pass {
    const fn with(self, options: &'static [(&'static str, Takes)]) -> Self {
        Self { options, ..self }
    }

    const fn on_whole_module(self) -> Self {
        Self { whole_module: true, ..self }
    }
}

fn functions(op: &mut Op, stage: impl Fn(&mut Op, &Callees) -> Result<()> + Sync) -> Result<()> {
    let job = |function: &mut Op| match function.blocks().count() {
        0 => Ok(()),
        _ => stage(function, &Callees::unseen()),
    };
    each_function(op, job).map(drop)
}

fn infallible(op: &mut Op, stage: impl Fn(&mut Op, &Callees) + Sync) -> Result<()> {
    functions(op, |function, callees| {
        stage(function, callees);
        Ok(())
    })
}

fn simplify_functions(op: &mut Op) -> Result<()> {
    infallible(op, |function, _| simplify(function))
}

fn canonicalize(op: &mut Op, settings: &Settings) -> Result<()> {
    if settings.text("top-down").is_some() && !settings.flag("top-down") {
        return Err(Error::new(
            "`top-down` must be true: canonicalize visits ops in no other order",
        ));
    }
    let effort = Effort {
        rounds: settings.limit("max-iterations").unwrap_or(Effort::USUAL.rounds),
        folds: settings.limit("max-num-rewrites").unwrap_or(Effort::USUAL.folds),
        branches: settings.text("region-simplify") != Some("disabled"),
    };
    functions(op, |function, _| {
        match simplify_with(function, effort) || !settings.flag("test-convergence") {
            true => Ok(()),
            false => Err(function.error("is not canonical after `max-iterations`")),
        }
    })
}

/// Folds first, so that bounds which are arithmetic on constants count as exact.
fn schedule(op: &mut Op, stage: fn(&mut Op) -> Result<()>) -> Result<()> {
    functions(op, |function, _| {
        if !function.any(&Policy::is_stated) {
            return Ok(());
        }
        simplify(function);
        stage(function)?;
        simplify(function);
        Ok(())
    })
}

pub(super) fn hoist(op: &mut Op, across: Across) -> Result<()> {
    infallible(op, |function, callees| hoist_allocations(function, callees, across))
}

fn promote(op: &mut Op, settings: &Settings) -> Result<()> {
    let each = settings.number("max-alloc-size-in-bytes").unwrap_or(1 << 10);
    let limits = stack::Limits { each, total: settings.options.max_stack };
    let most_rank = settings.number("max-rank-of-allocated-memref").unwrap_or(1);
    let costs = CostModel::new(settings.options, &Default::default());
    infallible(op, |function, callees| {
        stack::promote_to_stack(function, callees, limits, &costs);
        stack::promote_sized_by_ranks(function, callees, most_rank as usize);
    })
}

fn out_params(module: &mut Op, settings: &Settings) -> Result<()> {
    let how = OutParams {
        public_functions: settings.flag("modify-public-functions"),
        private_functions: true,
        in_place_if_static: settings.flag("hoist-static-allocs"),
        in_place_if_dynamic: settings.flag("hoist-dynamic-allocs"),
        marks: settings.flag("add-result-attr"),
    };
    results_to_out_params(module, how)
}

fn generic_nest(op: &mut Op, settings: &Settings) -> Result<()> {
    let scopes = settings.number("num-sequential-scopes").unwrap_or(1);
    if !(1..=MOST_SCOPES).contains(&scopes) {
        return Err(Error::new(format!("`num-sequential-scopes` takes 1 to {MOST_SCOPES}")));
    }
    pcf::foralls_to_generic_nests(op, &vec![&Sequential as &dyn Scope; scopes as usize])?;
    simplify_functions(op)
}

/// Runs a stage that brings every function to MLIR's convention on who frees what.
fn with_ownership(
    op: &mut Op,
    settings: &Settings,
    stage: impl Fn(&mut Op, &Callees) -> Result<()> + Sync,
) -> Result<()> {
    let has_buffers = |op: &Op| op.results.iter().any(|result| result.ty().is_memref());
    let has_references = |op: &Op| op.attr("is_tied").is_some() && has_buffers(op);
    let mut early = None;
    op.walk(&mut |op| early = early.or(has_references(op).then_some(op)));
    if let Some(op) = early {
        let name = op.kind.name();
        let message = format!("{name} is still here: run iree-pcf-convert-sref-to-memref first");
        return Err(Error::at(op.span, message));
    }
    let mut callees = Callees::default();
    if settings.flag(DYNAMIC_OWNERSHIP) {
        if !op.is(Builtin::Module) {
            return Err(Error::new(format!(
                "{DYNAMIC_OWNERSHIP} changes callers too, so it runs on `builtin.module`"
            )));
        }
        let private = signatures::directly_called(op).map(|function| &*function);
        callees =
            Callees::returning_flags(private.filter(|f| !f.is_public() && f.blocks().count() > 0));
    }
    functions(op, |function, _| {
        dealloc::expand_reallocs(function, &callees)?;
        stage(function, &callees)
    })
}
