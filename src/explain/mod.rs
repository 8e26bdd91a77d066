//! Says how rules and prices led to the chosen program.

mod chain;
mod chosen;
mod copies;
mod export;
mod fusions;
mod guards;
mod lost;
pub mod stages;
mod tallies;
mod terms;
mod why;

use crate::extract::Extraction;
use crate::extract::decisions::Pins;
use crate::ir::Op;
use crate::ir::analysis::callees::function_name;
use crate::ir::functions::each_function;
use crate::pipeline::Saturated;
use crate::rules::Rules;
use crate::rules::trace::History;
use crate::{Module, Optimised, Options, Result};
use chosen::Derivation;
use egglog::EGraph;
use std::sync::Arc;

/// A program's saturated e-graphs, with all that happened in them. Its texts are for people.
pub struct Study<'a> {
    options: &'a Options,
    input: Module,
    /// With the terms that were chosen.
    module: Module,
    /// As `opt` runs them, so their times and their choices are the true ones.
    plain: Rules,
    traced: Rules,
    functions: Vec<Studied>,
}

struct Studied {
    name: String,
    saturated: Saturated,
    extraction: Extraction,
    /// The same terms, from the traced rules.
    egraph: EGraph,
    history: Arc<History>,
    derivation: Derivation,
}

impl<'a> Study<'a> {
    /// Optimises the program twice over, once with rules that record what they do.
    pub fn of(input: &Module, options: &'a Options) -> Result<Optimised<Self>> {
        let (plain, traced) = (Rules::load(options)?, Rules::traced(options)?);
        let mut module = input.prepared(&plain, options)?;
        let study = |function: &mut Op| {
            let name = function_name(function).into();
            let Some(saturated) = Saturated::of(function, &plain)? else { return Ok(None) };
            let extraction = saturated.extract_under(options, &Pins::default())?;
            *function = saturated.decode(&extraction.program);
            let egraph = saturated.again(&traced)?;
            let history = History::of(&egraph)?;
            let derivation = Derivation::of(&extraction.program, &egraph, &history);
            Ok(Some(Studied { name, saturated, extraction, egraph, history, derivation }))
        };
        let functions =
            each_function(&mut module.root, study).map_err(|error| module.locate(error))?;
        let outcome = Optimised::new((), &plain);
        let functions = functions.into_iter().flatten().collect();
        let program = Self { options, input: input.clone(), module, plain, traced, functions };
        Ok(outcome.with(program))
    }
}
