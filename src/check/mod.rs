//! Compares a program with its optimised forms, on generated inputs.

mod arguments;
mod bench;
mod checker;
mod compare;
mod explore;
mod folders;
mod generate;
mod inputs;
mod optimiser;
mod programs;
mod shrink;
mod slots;
mod soundness;
mod steps;
mod terms;
mod witnesses;

pub use bench::{Bench, Symptom, Trial, Witnesses, trials};
pub use checker::{Call, Checker, Counterexample, Verdict};
pub use compare::{Case, Tolerance, bytes_of, compare as compare_arrays};
pub use folders::programs_in;
pub use generate::{Campaign, Findings, Tool};
pub use inputs::{Pins, cases};
pub use programs::{Generated, program};
pub use soundness::{Soundness, Unsound};
pub use steps::programs;
