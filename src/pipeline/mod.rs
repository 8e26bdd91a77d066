//! The one path from a program to its optimised form.

mod control;
mod layouts;
mod outcome;
mod saturated;
mod terms;

pub use outcome::Optimised;
pub use saturated::Saturated;
pub use terms::chosen_terms;

use crate::extract::Preference;
use crate::extract::decisions::Pins;
use crate::extract::loops::choose_schedules;
use crate::extract::places::{self, Convention};
use crate::ir::analysis::callees::function_name;
use crate::ir::functions::{each_function, functions};
use crate::ir::{Op, check_reference_bounds};
use crate::lang::{self, Program, Source};
use crate::rules::Rules;
use crate::{Module, Objective, Options, Result, Stage, lower};

pub fn optimise(input: &Module, rules: &Rules, options: &Options, stage: Stage) -> Result<Module> {
    let mut module = input.prepared(rules, options)?;
    let chosen = each_function(&mut module.root, |function| {
        if let Some((source, program)) = choose(function, rules, options, Preference::Cheapest)? {
            *function = lang::decode(&source, &program);
        }
        Ok(())
    });
    let lowered = chosen.and_then(|_| lower_chosen(&mut module.root, rules, options, stage));
    lowered.map(|()| module).map_err(|error| input.locate(error))
}

/// One function's terms, and those chosen from its saturated e-graph.
fn choose(
    function: &mut Op,
    rules: &Rules,
    options: &Options,
    preference: Preference,
) -> Result<Option<(Source, Program)>> {
    let Some(saturated) = Saturated::of(function, rules)? else { return Ok(None) };
    let program = saturated.extract(options, preference)?;
    Ok(Some((saturated.source, program)))
}

/// Takes a program whose terms are chosen as far as `stage`.
pub fn lower_chosen(root: &mut Op, rules: &Rules, options: &Options, stage: Stage) -> Result<()> {
    lower_with(root, rules, options, stage, |function| {
        choose_schedules(function, rules, options, &Pins::default()).map(drop)
    })
}

/// `schedule` chooses for the loops of each function, once its kernels are lowered.
fn lower_with(
    root: &mut Op,
    rules: &Rules,
    options: &Options,
    stage: Stage,
    schedule: impl Fn(&mut Op) -> Result<()> + Sync,
) -> Result<()> {
    link_and_verify(root, options)?;
    lang::prepack_weights(root);
    if stage == Stage::Tensor {
        return Ok(());
    }
    to_buffers(root, rules, options)?;
    if stage == Stage::Memref {
        return Ok(());
    }
    lower::to_cf(root, options, schedule)
}

/// Users' rules may have made calls, or nonsense.
pub fn link_and_verify(root: &mut Op, options: &Options) -> Result<()> {
    if options.rule_files.is_empty() {
        return Ok(());
    }
    lang::link_calls(root)?;
    root.verify().map_err(|error| error.explained("a rule made an ill-formed program"))
}

pub fn to_buffers(root: &mut Op, rules: &Rules, options: &Options) -> Result<()> {
    lower::variables::give_buffers(root)?;
    let places = places::choose(root, rules, options, Convention::standard(options))?;
    lower::buffers(root, &places, options)?;
    lower::to_memref(root, options)
}

impl Module {
    /// A copy in which the target's properties, and the policies that follow from them, are numbers.
    pub(crate) fn specialised(&self, options: &Options) -> Result<Self> {
        let mut module = self.clone();
        lang::state_typical_sizes(&mut module.root, &options.typical_sizes)?;
        let properties = |property| options.target.property(property);
        let fix = |function: &mut Op| match options.amounts.get(function_name(function)) {
            Some(values) => function.fix_amounts(values, &properties),
            None => Ok(()),
        };
        let fixed = functions(&mut module.root).into_iter().try_for_each(fix);
        let outcome = fixed.and_then(|()| module.root.specialise(Some(&properties)));
        outcome.map(|()| module).map_err(|error| self.locate(error))
    }

    /// The functions to search. A call would keep buffers from being shared, so the least memory
    /// is sought in a model as it stands.
    pub(crate) fn prepared(&self, rules: &Rules, options: &Options) -> Result<Self> {
        if !options.allow_unknown_ops {
            self.root.refuse_front_ends().map_err(|error| self.locate(error))?;
        }
        check_reference_bounds(&self.root).map_err(|error| self.locate(error))?;
        let mut module = self.specialised(options)?;
        lower::synonyms::respell(&mut module.root).map_err(|error| self.locate(error))?;
        lower::variables::inline_constants(&mut module.root).map_err(|error| self.locate(error))?;
        lang::unify_sizes(&mut module.root);
        if options.objective == Objective::Time {
            layouts::choose_layouts(&mut module.root, rules).map_err(|error| self.locate(error))?;
            // Again, since the layouts stage makes new values.
            let sizes = lang::unify_sizes(&mut module.root);
            lang::outline_repeats(&mut module.root, &sizes);
        }
        Ok(module)
    }
}

/// The program on buffers, with its tensor ops and their destinations as they were written.
pub fn bufferized(module: &Module, options: &Options) -> Result<Module> {
    let (rules, mut module) = (Rules::load(options)?, module.specialised(options)?);
    to_buffers(&mut module.root, &rules, options).map_err(|error| module.locate(error))?;
    Ok(module)
}

/// Makes every fusion that one group of rules offers. A function with none stays as it is.
pub fn fuse(root: &mut Op, group: &str, options: &Options) -> Result<()> {
    let (plain, fusing) =
        (Rules::only(&["views"], options)?, Rules::only(&["views", group], options)?);
    let job = |function: &mut Op| {
        let before = choose(function, &plain, options, Preference::Fused)?;
        let after = choose(function, &fusing, options, Preference::Fused)?;
        if let Some(((_, before), (source, after))) = before.zip(after)
            && before.to_sexp(&source) != after.to_sexp(&source)
        {
            *function = lang::decode(&source, &after);
        }
        Ok(())
    };
    each_function(root, job).map(drop)
}
