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
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let Source { name, text } = Source::read(&arguments.file)?;
    let module = Module::parse(&name, &text)?;
    match arguments.generic {
        true => arguments.output.write(module.generic())?,
        false => arguments.output.write(module)?,
    }
    Ok(ExitCode::SUCCESS)
}
