//! An equality-saturation optimiser for MLIR.

mod error;
mod extract;
mod ir;
mod lang;
mod options;
mod rules;
mod syntax;

pub use error::{Error, Result};
pub use extract::Target;
pub use ir::Module;
pub use options::{Objective, Options, Stage};
pub use rules::{Limits, RuleFile, Stop};
