//! `nestegg opt`.

use super::Result;
use super::claims::Claims;
use super::filter::{Filter, Printed};
use super::search::Reports;
use super::tuning::{Tuning, warn_of};
use nestegg::{Module, Options, SearchOptions, Stage};
use std::process::ExitCode;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Emit {
    /// Tiled and fused, still on tensors
    Tensor,
    /// On buffers, with their deallocation
    Memref,
    /// Vectorised and threaded, without structured control flow
    Cf,
    /// The kernels for a CUDA target, through mlir-opt
    Ptx,
    /// The chosen terms, as s-expressions
    Sexp,
}

#[derive(clap::Args)]
#[command(mut_arg("paths", |report| report.conflicts_with("split_input_file")))]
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
    #[arg(long, value_name = "PIPELINE", conflicts_with_all = ["emit", "out_params", "schedule", "paths"])]
    pass_pipeline: Option<String>,
    #[command(flatten)]
    reports: Reports,
    #[command(flatten)]
    tuning: Tuning,
}

pub fn run(arguments: &Arguments, claims: &Claims) -> Result<ExitCode> {
    let (filter, options) = (&arguments.filter, arguments.tuning.options()?);
    filter.run(claims, |source| {
        let module = filter.parse(source)?;
        filter.timed("optimise", || optimise(module, &options, arguments))
    })
}

fn optimise(mut module: Module, options: &Options, arguments: &Arguments) -> Result<Printed> {
    if let Some(pipeline) = &arguments.pass_pipeline {
        module.run_passes(pipeline, options)?;
        return Ok(arguments.filter.printed(module));
    }
    if !arguments.reports.paths.is_empty() {
        let mut only = SearchOptions::default();
        only.top = 1;
        let mut report = module.search(options, &only)?.program;
        report.flags = Tuning::as_given();
        arguments.reports.write(&report)?;
    }
    let stage = match arguments.emit {
        Emit::Tensor => Stage::Tensor,
        Emit::Memref => Stage::Memref,
        Emit::Cf | Emit::Ptx => Stage::Cf,
        Emit::Sexp => {
            let terms = module.chosen_terms(options)?;
            warn_of(&terms);
            return Ok(Box::new(terms.program));
        }
    };
    let optimised = module.optimise(options, stage)?;
    warn_of(&optimised);
    if let Emit::Ptx = arguments.emit {
        return Ok(Box::new(optimised.program.to_ptx()?));
    }
    Ok(arguments.filter.printed(optimised.program))
}
