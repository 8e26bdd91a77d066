//! `nestegg fmt`.

use super::Result;
use super::files::{Output, Source};
use nestegg::Module;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// The program, or `-` for standard input
    file: PathBuf,
    #[command(flatten)]
    output: Output,
    /// Print every op in generic form
    #[arg(long, alias = "mlir-print-op-generic")]
    generic: bool,
    /// Print a Loom program as MLIR
    #[arg(long)]
    mlir: bool,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let Source { name, text } = Source::read(&arguments.file)?;
    match (arguments.generic, arguments.mlir) {
        (true, _) => arguments.output.write(Module::parse(&name, &text)?.generic())?,
        (_, true) => arguments.output.write(Module::parse(&name, &text)?)?,
        _ => arguments.output.write(Module::format(&name, &text)?)?,
    }
    Ok(ExitCode::SUCCESS)
}
