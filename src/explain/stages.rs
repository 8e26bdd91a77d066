//! The optimiser's stages one at a time, for benchmarks.

use crate::extract::Preference;
use crate::ir::functions::each_function;
use crate::pipeline::{Saturated, lower_chosen};
use crate::rules::Rules;
use crate::{Module, Options, Result, Stage};

/// Holds each stage's input, so that a stage can run again and again.
pub struct Stages {
    options: Options,
    rules: Rules,
    module: Module,
    saturated: Vec<Saturated>,
    chosen: Module,
}

impl Stages {
    pub fn new(module: Module, options: Options) -> Result<Self> {
        let (rules, chosen) =
            (Rules::load(&options)?, module.optimise(&options, Stage::Tensor)?.program);
        let mut stages = Self { options, rules, module, saturated: vec![], chosen };
        stages.saturate()?;
        Ok(stages)
    }

    pub fn saturate(&mut self) -> Result<()> {
        let all = each_function(&mut self.module.root.clone(), |function| {
            Saturated::of(function, &self.rules)
        })?;
        self.saturated = all.into_iter().flatten().collect();
        Ok(())
    }

    pub fn extract(&self) -> Result<()> {
        self.saturated
            .iter()
            .try_for_each(|one| one.extract(&self.options, Preference::Cheapest).map(drop))
    }

    pub fn lower(&self) -> Result<()> {
        lower_chosen(&mut self.chosen.root.clone(), &self.rules, &self.options, Stage::Cf)
    }
}
