//! `nestegg build`.

use super::Result;
use super::claims::Claims;
use super::destination::Destination;
use super::files::{read_module, write_bytes};
use super::tuning::{Tuning, warn_of};
use nestegg::{Format, Library};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  nestegg build kernel.mlir --schedule best.json --out-params -o libkernel.so")]
pub struct Arguments {
    /// The program, or `-` for standard input
    file: PathBuf,
    /// The shared library, or a static one (.a), or an object (.o). Each public function @f is exported as NAME_f
    #[arg(short, long, value_name = "libNAME.so")]
    output: PathBuf,
    /// The C header [default: libNAME.h, beside the library]
    #[arg(long, value_name = "FILE")]
    header: Option<PathBuf>,
    #[command(flatten)]
    tuning: Tuning,
}

pub fn run(
    Arguments { file, output, header, tuning }: &Arguments,
    claims: &mut Claims,
) -> Result<ExitCode> {
    let header = header.clone().map_or_else(|| beside(output, claims), |named| Ok(Some(named)))?;
    let options = tuning.options()?;
    let module = read_module(file)?;
    super::cleanup::make_scratch_folder()?;
    let stem = output.file_prefix().unwrap_or_default().to_string_lossy();
    let name = stem.strip_prefix("lib").unwrap_or(&stem);
    let library = Library::build(&module, &options, name, Format::of(output))?;
    warn_of(&library);
    write_bytes(output, &library.program.binary)?;
    header.iter().try_for_each(|header| write_bytes(header, &library.program.header))?;
    Ok(ExitCode::SUCCESS)
}

/// The header that goes with a library, unless that is no file.
fn beside(library: &Path, claims: &mut Claims) -> Result<Option<PathBuf>> {
    let Destination::File(_) = Destination::of(library)? else { return Ok(None) };
    let header = library.with_extension("h");
    claims.write_unnamed("the default --header", &header, |text| {
        text.starts_with(b"/* Made by nestegg")
    })?;
    Ok(Some(header))
}
