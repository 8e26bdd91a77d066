//! `nestegg suggest`.

use super::Result;
use super::files::print;
use super::search::read_report;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  nestegg opt kernel.mlir --report r.json -o fast.mlir
  nestegg suggest r.json")]
pub struct Arguments {
    /// A JSON report from `opt` or `search`
    report: PathBuf,
}

pub fn run(Arguments { report }: &Arguments) -> Result<ExitCode> {
    print(read_report(report)?.suggestions(&report.to_string_lossy())?)?;
    Ok(ExitCode::SUCCESS)
}
