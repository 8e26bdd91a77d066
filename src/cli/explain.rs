//! `nestegg explain`.

use super::Result;
use super::files::{Output, Source};
use super::tuning::{Tuning, warn_of};
use nestegg::Module;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// The program, or `-` for standard input
    file: PathBuf,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    tuning: Tuning,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let options = arguments.tuning.options()?;
    let Source { name, text } = Source::read(&arguments.file)?;
    let explained = Module::parse(&name, &text)?.explain(&options)?;
    warn_of(explained.stop);
    arguments.output.write(explained.program).map(|()| ExitCode::SUCCESS)
}
