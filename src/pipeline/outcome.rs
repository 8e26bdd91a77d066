//! What the optimiser reports beside its program.

use crate::rules::Rules;
use crate::{Module, Stop};
use std::collections::BTreeMap;

/// What the optimiser made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Optimised<T = Module> {
    pub program: T,
    /// The gravest reason for which any of the program's e-graphs stopped growing.
    pub stop: Stop,
    /// How often each rule matched, by its name. Rules that never did are absent.
    pub matches: BTreeMap<String, usize>,
    /// If a limit was met, the rule that did most to meet it.
    pub runaway: Option<String>,
    /// The entries of the options' schedule that were left out, since the program was edited.
    pub warnings: Vec<String>,
}

impl<T> Optimised<T> {
    pub(crate) fn new(program: T, rules: &Rules) -> Self {
        Self {
            program,
            stop: rules.gravest_stop(),
            matches: rules.matches(),
            runaway: rules.runaway(),
            warnings: rules.warnings(),
        }
    }

    /// The same outcome, for something made of the program.
    pub(crate) fn with<U>(self, program: U) -> Optimised<U> {
        let Self { stop, matches, runaway, warnings, .. } = self;
        Optimised { program, stop, matches, runaway, warnings }
    }
}
