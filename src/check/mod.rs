//! Compares a program with its optimised forms, on generated inputs.

mod arguments;
mod bench;
mod checker;
mod compare;
mod convolutions;
mod explore;
mod floats;
mod folders;
mod generate;
mod inputs;
mod optimiser;
mod overflow;
mod programs;
mod proof;
mod refinement;
mod resize;
mod rule_proofs;
mod series;
mod shrink;
mod slots;
mod soundness;
mod spread;
mod stand_in;
mod steps;
mod terms;
mod witnesses;

pub use crate::eval::Tolerance;
pub use bench::{Bench, Symptom, Trial, Witnesses, trials};
pub use checker::{Call, Checker, Counterexample, Verdict};
pub use compare::{Case, bytes_of};
pub(crate) use convolutions::with_convolution_errors;
pub use folders::programs_in;
pub use generate::{Campaign, Findings, Tool};
pub use inputs::{Pins, cases};
pub use programs::{Generated, program};
pub use proof::Proof;
pub use soundness::{Soundness, Unsound};
pub use spread::Agreement;
pub(crate) use spread::{Probed, Spread};
pub(crate) use stand_in::{SEEDED, seeds, with_noise};
pub use steps::programs;
#[cfg(test)]
pub(crate) use {
    terms::{Evaluated, evaluate},
    witnesses::witnesses,
};
