//! `nestegg fmt`.

use super::Result;
use super::claims::Claims;
use super::filter::Filter;
use nestegg::Module;
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  nestegg fmt model.mlir
  nestegg fmt loops.loom --mlir
  nestegg fmt invalid.mlir --split-input-file --verify-diagnostics")]
pub struct Arguments {
    #[command(flatten)]
    filter: Filter,
    /// Print a Loom program as MLIR
    #[arg(long)]
    mlir: bool,
}

pub fn run(Arguments { filter, mlir }: &Arguments, claims: &Claims) -> Result<ExitCode> {
    filter.run(claims, |source| match filter.generic || *mlir {
        true => Ok(filter.printed(filter.parse(source)?)),
        false => Ok(Box::new(filter.timed("read", || Module::format(&source.name, &source.text))?)),
    })
}
