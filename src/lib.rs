//! An equality-saturation optimiser for MLIR.

mod error;
mod ir;
mod options;

pub use error::{Error, Result};
pub use options::{Objective, Options, Stage};
