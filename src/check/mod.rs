//! Compares a program with its optimised forms, on generated inputs.

mod checker;
mod compare;
mod explore;
mod folders;
mod generate;
mod inputs;
mod programs;
mod shrink;
mod slots;
mod soundness;

pub use checker::{Call, Checker, Counterexample, Verdict};
pub use compare::{Case, Tolerance, bytes_of};
pub use folders::programs_in;
pub use generate::{Campaign, Tool};
pub use inputs::{Pins, cases};
pub use programs::{Program, program};
pub use soundness::{Soundness, Unsound};
