//! An equality-saturation optimiser for MLIR.
//!
//! # Optimising
//!
//! [`Module::parse`] reads a program, [`Module::optimise`] chooses and lowers it, and `Display` prints it.
//!
//! ```
//! use nestegg::{Module, Options, Stage};
//!
//! let text = "
//!     func.func @scale_and_add(%x: tensor<1024xf32>, %y: tensor<1024xf32>) -> tensor<1024xf32> {
//!       %product = arith.mulf %x, %y : tensor<1024xf32>
//!       %sum = arith.addf %product, %y : tensor<1024xf32>
//!       return %sum : tensor<1024xf32>
//!     }";
//! let mut options = Options::default();
//! options.threads = Some(1);
//! let module = Module::parse("example.mlir", text)?;
//! let lowered = module.optimise(&options, Stage::Cf)?.program.to_string();
//!
//! // The two ops became one vector loop, and the only buffer is the result.
//! assert!(lowered.contains("vector.store"));
//! assert_eq!(lowered.matches("memref.alloc(").count(), 1);
//! # Ok::<(), nestegg::Error>(())
//! ```

mod check;
mod children;
mod cost;
mod error;
mod eval;
mod explain;
mod extract;
mod ir;
mod lang;
mod lower;
mod memory_cap;
mod native;
mod optimise;
mod options;
mod passes;
mod pipeline;
mod rules;
mod search;
mod syntax;
mod target;

pub use check::{Call, Checker, Counterexample, Generated, Soundness, Unsound, Verdict, programs};
pub use error::{Error, Result};
pub use eval::{Array, Function, Outcome, RunOptions};
pub use extract::places::{Access, BufferizableOp};
pub use ir::Module;
pub use native::Executable;
pub use options::{Objective, Options, Stage};
pub use pipeline::Optimised;
pub use rules::{Limits, Rule, RuleFile, Stop};
pub use search::report::{Candidate, Control, Report};
pub use search::{MeasureOptions, Schedule, SearchOptions};
pub use target::Target;

/// What this crate's own command and tests need. It is not part of the API, and may change in any release.
#[doc(hidden)]
pub mod testing {
    pub use crate::check::*;
    pub use crate::explain::Study;
    pub use crate::explain::stages::Stages;
    pub use crate::memory_cap::memory_cap;
    pub use crate::native::tools::{find as find_tool, run as run_tool};
    pub use crate::native::{Format, Library};
    pub use crate::passes::names as pass_names;
    pub use crate::pipeline::bufferized;
    pub use crate::rules::plain::plain_rules;
    pub use crate::rules::{catalogue, language};

    pub mod children {
        pub use crate::children::{Ended, kill_all, run};
    }
}
