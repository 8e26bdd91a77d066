//! The optimiser as callers see it: by the cost model's choices, or by a schedule's.

use crate::ir::{Op, OpKind};
use crate::rules::Rules;
use crate::{Module, Optimised, Options, Result, Stage, lower, pipeline, replay};

impl Module {
    /// Chooses the cheapest equal program, and lowers it as far as `stage`.
    pub fn optimise(&self, options: &Options, stage: Stage) -> Result<Optimised> {
        let has_pcf = self.root.any(&|op: &Op| matches!(op.kind, OpKind::Pcf(_)));
        let is_upstream = stage != Stage::Cf && !options.pcf && !has_pcf;
        let inner_results = is_upstream && stage == Stage::Tensor;
        let options = &Options { inner_results, ..options.timed_from_now() };
        let rules = Rules::load(options)?;
        let mut module = self.optimise_with(&rules, options, stage)?;
        if is_upstream {
            lower::pcf::to_forall(&mut module.root).map_err(|error| self.locate(error))?;
        }
        Ok(Optimised::new(module, &rules))
    }

    pub(crate) fn optimise_with(
        &self,
        rules: &Rules,
        options: &Options,
        stage: Stage,
    ) -> Result<Self> {
        match options.schedule {
            Some(_) => replay::replay(self, rules, options, stage),
            None => pipeline::optimise(self, rules, options, stage),
        }
    }

    /// The terms that `optimise` chooses, as s-expressions.
    pub fn chosen_terms(&self, options: &Options) -> Result<Optimised<String>> {
        let options = &options.timed_from_now();
        let rules = Rules::load(options)?;
        let terms = match options.schedule {
            Some(_) => replay::replayed_terms(self, &rules, options)?,
            None => pipeline::chosen_terms(self, &rules, options)?,
        };
        Ok(Optimised::new(terms, &rules))
    }
}
