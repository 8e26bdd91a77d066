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
mod prove;
mod replay;
mod rules;
mod search;
mod syntax;
mod target;
mod text;

pub use check::{
    Call, Campaign, Checker, Counterexample, Findings, Generated, Proof, Soundness, Tool, Unsound,
    Verdict, programs, programs_in,
};
pub use error::{Error, Result};
pub use eval::{Array, Function, Outcome, RunOptions};
pub use explain::Study;
pub use ir::{Access, BufferizableOp, Module};
pub use native::{Executable, Format, Library};
pub use options::schedule::Schedule;
pub use options::{Limits, Objective, Options, RuleFile, Stage, TypicalSize};
pub use passes::pass_names;
pub use pipeline::Optimised;
pub use prove::Assumption;
pub use rules::{Rule, Stop, catalogue};
pub use search::report::{Candidate, Control, Report};
pub use search::{MeasureOptions, SearchOptions};
pub use target::Target;

/// For a program that hosts nestegg: the tools that it starts, and the memory that it may take.
pub mod process {
    pub use crate::children::{Ended, kill_all, run};
    pub use crate::memory_cap::memory_cap;
}

/// What this crate's own tests and benchmarks need. It is not part of the API, and may change in any release.
#[doc(hidden)]
pub mod testing {
    pub use crate::check::*;
    pub use crate::explain::stages::Stages;
    pub use crate::native::tools::{find as find_tool, run as run_tool};
    pub use crate::pipeline::bufferized;
    pub use crate::rules::language;
    pub use crate::rules::plain::plain_rules;

    /// With a seed, makes every choice an arbitrary legal one.
    pub fn scramble(options: &mut crate::Options, seed: Option<u64>) {
        options.scramble = seed;
    }
}

// As in the command. The system's allocator makes the tests a tenth slower.
#[cfg(test)]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
