//! Compares a program with its optimised forms, on generated inputs.

mod compare;
mod inputs;
mod programs;

pub use compare::{Case, Tolerance, bytes_of};
pub use inputs::{Pins, cases};
pub use programs::{Program, program};
