//! `nestegg opt`.

use super::Result;
use super::files::{Output, Source};
use super::tuning::{Tuning, warn_of};
use nestegg::{Module, Stage};
use std::path::PathBuf;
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
pub struct Arguments {
    /// The program, or `-` for standard input
    file: PathBuf,
    #[command(flatten)]
    output: Output,
    /// The stage to print
    #[arg(long, value_enum, default_value = "cf")]
    emit: Emit,
    /// Run these passes instead, written as for mlir-opt
    #[arg(long, value_name = "PIPELINE", conflicts_with_all = ["emit", "out_params"])]
    pass_pipeline: Option<String>,
    /// Print every op in generic form
    #[arg(long, alias = "mlir-print-op-generic")]
    generic: bool,
    #[command(flatten)]
    tuning: Tuning,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let options = arguments.tuning.options()?;
    let Source { name, text } = Source::read(&arguments.file)?;
    let mut module = Module::parse(&name, &text)?;
    if let Some(pipeline) = &arguments.pass_pipeline {
        module.run_passes(pipeline, &options)?;
        return print(&module, arguments);
    }
    let stage = match arguments.emit {
        Emit::Tensor => Stage::Tensor,
        Emit::Memref => Stage::Memref,
        Emit::Cf => Stage::Cf,
        Emit::Sexp => {
            let terms = module.chosen_terms(&options)?;
            warn_of(terms.stop);
            return arguments.output.write(terms.program).map(|()| ExitCode::SUCCESS);
        }
    };
    let optimised = module.optimise(&options, stage)?;
    warn_of(optimised.stop);
    print(&optimised.program, arguments)
}

fn print(module: &Module, arguments: &Arguments) -> Result<ExitCode> {
    match arguments.generic {
        true => arguments.output.write(module.generic())?,
        false => arguments.output.write(module)?,
    }
    Ok(ExitCode::SUCCESS)
}
