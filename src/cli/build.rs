//! `nestegg build`.

use super::Result;
use super::files::{read_module, write_bytes};
use super::tuning::{Tuning, warn_of};
use nestegg::testing::Library;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  nestegg build kernel.mlir --schedule best.json --out-params -o libkernel.so")]
pub struct Arguments {
    /// The program, or `-` for standard input
    file: PathBuf,
    /// The library. Each public function @f is exported as NAME_f
    #[arg(short, long, value_name = "libNAME.so")]
    output: PathBuf,
    /// The C header [default: libNAME.h, beside the library]
    #[arg(long, value_name = "FILE")]
    header: Option<PathBuf>,
    #[command(flatten)]
    tuning: Tuning,
}

pub fn run(Arguments { file, output, header, tuning }: &Arguments) -> Result<ExitCode> {
    let (options, header) =
        (tuning.options()?, header.clone().unwrap_or(output.with_extension("h")));
    if header == *output {
        Err("the library and its header need different names")?;
    }
    let module = read_module(file)?;
    super::cleanup::make_scratch_folder()?;
    let stem = output.file_prefix().unwrap_or_default().to_string_lossy();
    let library = Library::build(&module, &options, stem.strip_prefix("lib").unwrap_or(&stem))?;
    warn_of(&library);
    write_bytes(output, &library.program.binary)?;
    write_bytes(&header, &library.program.header)?;
    Ok(ExitCode::SUCCESS)
}
