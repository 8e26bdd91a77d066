//! `one-shot-bufferize`: what `opt` does from tensors to buffers, on the program as it is written.

use super::annotate::{mark_conflicts, mark_operands};
use super::{Settings, Takes};
use crate::extract::places::{self, Chosen, Convention, Layouts, Placement};
use crate::ir::{Block, Builtin, Op};
use crate::lower::Globals;
use crate::rules::Rules;
use crate::{Error, Options, Result, lower};

const IDENTITY: &str = "identity-layout-map";
const LAYOUTS: Takes = Takes::OneOf(&[IDENTITY, "fully-dynamic-layout-map", "infer-layout-map"]);

pub(super) const ONE_SHOT_OPTIONS: &[(&str, Takes)] = &[
    ("bufferize-function-boundaries", Takes::Flag),
    ("allow-unknown-ops", Takes::Flag),
    ("allow-return-allocs-from-loops", Takes::Flag),
    ("function-boundary-type-conversion", LAYOUTS),
    ("unknown-type-conversion", Takes::OneOf(&[IDENTITY, "fully-dynamic-layout-map"])),
    ("test-analysis-only", Takes::Flag),
    ("print-conflicts", Takes::Flag),
];

/// `op` is a module or a function. The constants of a function go among the `outer` globals.
pub(super) fn one_shot(op: &mut Op, settings: &Settings, outer: &mut Globals) -> Result<()> {
    let layouts = |option| match settings.text(option) {
        Some(IDENTITY) => Layouts::Identity,
        _ => Layouts::FullyDynamic,
    };
    let boundary = layouts("function-boundary-type-conversion");
    let convention = Convention {
        boundary: settings.flag("bufferize-function-boundaries").then_some(boundary),
        unknown: layouts("unknown-type-conversion"),
        fresh_results: false,
        infers_results: matches!(
            settings.text("function-boundary-type-conversion"),
            None | Some("infer-layout-map")
        ),
        loops_pass_buffers: settings.flag("allow-return-allocs-from-loops"),
        tidies: false,
        donates: true,
    };
    let mut options = settings.options.clone();
    options.allow_unknown_ops |= settings.flag("allow-unknown-ops");
    let conflicts = settings.flag("print-conflicts");
    if settings.flag("test-analysis-only") {
        return analyse(op, &options, convention, &mut |function, placement| {
            mark_operands(function, placement, &options);
            if conflicts {
                mark_conflicts(function, placement, &options);
            }
        });
    }
    if conflicts {
        return Err(Error::new("`print-conflicts` needs `test-analysis-only`"));
    }
    let is_module = op.is(Builtin::Module);
    as_module(op, |module| {
        let chosen = places::choose(module, &Rules::load(&options)?, &options, convention)?;
        match is_module {
            true => lower::buffers(module, &chosen, &options),
            false => lower::buffers_with(module, &chosen, &options, outer),
        }
    })
}

/// Runs `stage` on the op if it is a module, else on a module of just that op, which it must not add to.
fn as_module(op: &mut Op, stage: impl FnOnce(&mut Op) -> Result<()>) -> Result<()> {
    if op.is(Builtin::Module) {
        return stage(op);
    }
    let body = Block { args: vec![], ops: vec![op.clone()] };
    let mut module = Op::new(Builtin::Module, &[], &[]).with_region(body);
    stage(&mut module)?;
    *op = module.body_mut().ops.remove(0);
    Ok(())
}

/// Gets a function as it was written, and where its tensors would lie.
type Visit<'a> = &'a mut dyn FnMut(&mut Op, &Placement);

pub(super) fn analyse(
    op: &mut Op,
    options: &Options,
    convention: Convention,
    visit: Visit,
) -> Result<()> {
    fn each(module: &mut Op, chosen: &[Chosen], visit: Visit) {
        for (op, chosen) in module.blocks_mut().flat_map(|block| &mut block.ops).zip(chosen) {
            match &chosen.placement {
                Some(placement) => visit(op, placement),
                None => each(op, &chosen.nested, visit),
            }
        }
    }
    as_module(op, |module| {
        let chosen =
            places::choose(&mut module.clone(), &Rules::load(options)?, options, convention)?;
        each(module, &chosen, visit);
        Ok(())
    })
}
