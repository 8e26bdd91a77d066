//! The programs that nestegg holds equal to a given one: the cheapest, and arbitrary others.

use super::refinement::Form;
use super::terms::{Knowledge, compare_terms};
use crate::eval::Tolerance;
use crate::extract::Preference;
use crate::ir::functions::each_function;
use crate::ir::functions::functions;
use crate::lang::link_calls;
use crate::pipeline::{self, Saturated};
use crate::rules::{Rule, Rules};
use crate::target::Device;
use crate::{Error, Module, Options, Result, Stage, Target};
use std::panic::{AssertUnwindSafe, catch_unwind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    Given,
    /// A machine whose caches are so small, and whose threads so cheap, that small shapes are tiled.
    Tiny,
    /// No tiles, and every op's result stored, as in the named passes. Its e-graphs are the smallest.
    Untiled,
    /// The GPU that has most.
    Gpu,
}

#[derive(Clone, Copy)]
pub enum Choice {
    Cheapest,
    /// Every fusion with the input's own parallel regions.
    Fused,
    /// Arbitrary, by this seed.
    Drawn(u64),
}

/// The rules, loaded once for many programs.
pub struct Optimiser {
    options: Options,
    rules: Rules,
    setting: Setting,
}

/// One program's saturated e-graphs.
pub struct Equals<'a> {
    optimiser: &'a Optimiser,
    /// They record what they do for this program alone.
    pub rules: Rules,
    original: Module,
    module: Module,
    functions: Vec<Option<Saturated>>,
}

/// One of those programs, on tensors.
pub struct Chosen<'a> {
    rules: &'a Rules,
    options: Options,
    name: String,
    module: Module,
    /// The input, if this is the program that the options' schedule makes of it.
    scheduled: Option<&'a Module>,
}

impl Rule {
    /// Those of its text, without comments and reasons.
    pub(super) fn words(&self) -> impl Iterator<Item = &str> {
        let lines = self.text.lines().filter(|line| !line.starts_with("(Guard "));
        let code = lines.filter_map(|line| line.split(';').next());
        code.flat_map(|line| line.split(['(', ')', ' ', '\t']))
    }
}

fn caught<T>(job: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(job)).map_err(|_| Error::new("it panicked"))?
}

impl Optimiser {
    /// `without` names rules to leave out.
    pub fn new(options: &Options, setting: Setting, without: &[String]) -> Result<Self> {
        let (mut options, without) = (options.clone(), without.to_vec());
        if options.out_params {
            return Err(Error::new(
                "--out-params changes a function's arguments, so it cannot be checked",
            ));
        }
        if setting == Setting::Tiny {
            let tiny = Target::from_json(include_str!("../../rulesets/tiny_caches.json"))?;
            options.target = Target { gpu: options.target.gpu, ..tiny };
        } else if setting == Setting::Gpu {
            (options.target, options.threads) = (Target::of_device(Device::Sm90a), None);
        }
        let is_wanted = move |rule: &Rule| {
            let is_dropped = rule.is_built_in && (rule.group == "fusion" || rule.is_in("tiling"));
            !(without.contains(&rule.name) || setting == Setting::Untiled && is_dropped)
        };
        // Loops and scalars are replaced before any program is drawn, so these take every offer.
        let eager =
            Options { scramble: (setting != Setting::Given).then_some(0), ..options.clone() };
        Ok(Self { rules: Rules::load_if(is_wanted, &eager)?, options, setting })
    }

    pub fn saturate(&self, original: &Module) -> Result<Equals<'_>> {
        let rules = self.rules.afresh();
        let mut module = caught(|| original.prepared(&rules, &self.options))?;
        let job = || each_function(&mut module.root, |function| Saturated::of(function, &rules));
        let functions = caught(job).map_err(|error| original.locate(error))?;
        Ok(Equals { optimiser: self, rules, original: original.clone(), module, functions })
    }
}

impl Equals<'_> {
    /// Whether the input has parallel regions that rules can fuse with.
    pub fn has_regions(&self) -> bool {
        self.functions.iter().flatten().any(|function| !function.source.loops.is_empty())
    }

    /// Counts the terms that agree with their class on arbitrary contents, or describes two that do not.
    pub fn compare_terms(&self, seed: u64) -> Result<std::result::Result<usize, String>> {
        let own: Vec<_> = self.rules.all().iter().filter(|rule| !rule.is_built_in).collect();
        let sees_ops = own.iter().any(|rule| rule.words().any(|word| word == "Op"));
        let knows = |name: &str| {
            sees_ops
                && own.iter().any(|rule| rule.words().any(|word| word.trim_matches('"') == name))
        };
        let tolerance = Tolerance::under(&self.optimiser.options);
        let compare = |Saturated { source, graph, .. }: &Saturated| {
            compare_terms(&Knowledge { source, graph, knows: &knows }, seed, tolerance)
        };
        caught(|| Ok(self.functions.iter().flatten().map(compare).sum()))
    }

    /// The rows and the classes of the e-graphs. It saturates them again.
    pub fn size(&self) -> Result<(usize, usize)> {
        let (rules, mut size) = (self.rules.afresh(), (0, 0));
        for function in self.functions.iter().flatten() {
            size.0 += function.again(&rules)?.num_tuples();
            size.1 += function.graph.classes.len();
        }
        Ok(size)
    }

    pub fn choose(&self, choice: Choice) -> Result<Chosen<'_>> {
        let (mut options, mut module) = (self.optimiser.options.clone(), self.module.clone());
        let (preference, mut name) = match choice {
            Choice::Cheapest => (Preference::Cheapest, String::new()),
            Choice::Fused => (Preference::Fused, ", fused as far as it goes".into()),
            Choice::Drawn(seed) => {
                options.scramble = Some(seed);
                (Preference::Cheapest, format!(", drawn with seed {seed}"))
            }
        };
        name += match self.optimiser.setting {
            Setting::Given => "",
            Setting::Tiny => ", for tiny caches",
            Setting::Untiled => ", with no tiles",
            Setting::Gpu => ", for sm_90a",
        };
        let decode = || {
            for (function, saturated) in
                functions(&mut module.root).into_iter().zip(&self.functions)
            {
                if let Some(saturated) = saturated {
                    *function = saturated.decode(&saturated.extract(&options, preference)?);
                }
            }
            link_calls(&mut module.root)?;
            module.root.verify()
        };
        let failed =
            |error: Error| self.module.locate(error.explained(&format!("its tensor form{name}")));
        caught(decode).map_err(failed)?;
        let is_own = matches!((choice, self.optimiser.setting), (Choice::Cheapest, Setting::Given));
        let scheduled = (is_own && options.schedule.is_some()).then_some(&self.original);
        Ok(Chosen { rules: &self.rules, options, name, module, scheduled })
    }
}

impl Chosen<'_> {
    /// Printed and read again, as a user would get it.
    pub(super) fn form(&self, stage: Stage) -> Result<Form> {
        let (mut module, name) =
            (self.module.clone(), format!("{stage:?} form{}", self.name).to_lowercase());
        let lower = || match self.scheduled {
            Some(original) => original
                .optimise_with(self.rules, &self.options, stage)
                .map(|replayed| module = replayed),
            None => pipeline::lower_chosen(&mut module.root, self.rules, &self.options, stage),
        };
        caught(lower)
            .map_err(|error| self.module.locate(error.explained(&format!("its {name}"))))?;
        let module = Module::parse(&format!("nestegg's {name}"), &module.to_string())?;
        Ok(Form { module, stage: Some(stage) })
    }
}
