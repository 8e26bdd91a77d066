//! `nestegg opt`.

use super::Result;
use super::filter::{Filter, Printed};
use super::tuning::{Tuning, warn_of};
use nestegg::{Module, Options, Stage};
use std::process::ExitCode;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Emit {
    /// Tiled and fused, still on tensors
    Tensor,
    /// On buffers, with their deallocation
    Memref,
    /// Vectorised and threaded, without structured control flow
    Cf,
    /// The chosen terms, as s-expressions
    Sexp,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  nestegg opt model.mlir --fast-math -o fast.mlir
  nestegg opt model.mlir --emit tensor --target avx512 --threads 8
  nestegg opt model.mlir --pass-pipeline='builtin.module(one-shot-bufferize)'
  mlir-opt model.mlirbc | nestegg opt - --emit memref")]
pub struct Arguments {
    #[command(flatten)]
    filter: Filter,
    /// The stage to print
    #[arg(long, value_enum, default_value = "cf")]
    emit: Emit,
    /// Run these passes instead, written as for mlir-opt
    #[arg(long, value_name = "PIPELINE", conflicts_with_all = ["emit", "out_params"])]
    pass_pipeline: Option<String>,
    #[command(flatten)]
    tuning: Tuning,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let (filter, options) = (&arguments.filter, arguments.tuning.options()?);
    filter.run(|source| {
        let module = filter.parse(source)?;
        filter.timed("optimise", || optimise(module, &options, arguments))
    })
}

fn optimise(mut module: Module, options: &Options, arguments: &Arguments) -> Result<Printed> {
    if let Some(pipeline) = &arguments.pass_pipeline {
        module.run_passes(pipeline, options)?;
        return Ok(arguments.filter.printed(module));
    }
    let stage = match arguments.emit {
        Emit::Tensor => Stage::Tensor,
        Emit::Memref => Stage::Memref,
        Emit::Cf => Stage::Cf,
        Emit::Sexp => {
            let terms = module.chosen_terms(options)?;
            warn_of(&terms);
            return Ok(Box::new(terms.program));
        }
    };
    let optimised = module.optimise(options, stage)?;
    warn_of(&optimised);
    Ok(arguments.filter.printed(optimised.program))
}
