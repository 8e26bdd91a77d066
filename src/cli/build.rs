//! `nestegg build`.

use super::Result;
use super::claims::Claims;
use super::destination::Destination;
use super::files::{Source, print, write_bytes};
use super::tuning::{Tuning, warn_of};
use nestegg::{Format, Library};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  nestegg build kernel.mlir --schedule best.json --out-params -o libkernel.so
  nestegg build model.onnx --size batch=1 --fast-math -o libmodel.so")]
pub struct Arguments {
    /// The program, an ONNX model, or `-` for standard input
    file: PathBuf,
    /// The shared library, or a static one (.a), or an object (.o). Each public function @f is exported as NAME_f
    /// [default: libNAME.so in the current folder, after the program's name]
    #[arg(short, long, value_name = "libNAME.so")]
    output: Option<PathBuf>,
    /// The C header [default: libNAME.h, beside the library]
    #[arg(long, value_name = "FILE")]
    header: Option<PathBuf>,
    /// Fix run-time sizes of an ONNX model: a dimension's, as batch=1, or an input's, as tokens=1x128
    #[arg(long = "size", value_name = "NAME=SIZES")]
    sizes: Vec<String>,
    /// Also print what the header declares, as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    tuning: Tuning,
}

pub fn run(
    Arguments { file, output, header, sizes, json, tuning }: &Arguments,
    claims: &mut Claims,
) -> Result<ExitCode> {
    let output = &output.clone().map_or_else(|| named_after(file, claims), Ok)?;
    let header = header.clone().map_or_else(|| beside(output, claims), |named| Ok(Some(named)))?;
    let options = tuning.options()?;
    let module = Source::program(file, sizes)?.into_module()?;
    super::cleanup::make_scratch_folder()?;
    let stem = output.file_prefix().unwrap_or_default().to_string_lossy();
    let name = stem.strip_prefix("lib").unwrap_or(&stem);
    let library = Library::build(&module, &options, name, Format::of(output))?;
    warn_of(&library);
    write_bytes(output, &library.program.binary)?;
    header.iter().try_for_each(|header| write_bytes(header, &library.program.header))?;
    if *json {
        print(&library.program.interface)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// A library that is there already counts as nestegg's if its header does.
fn named_after(program: &Path, claims: &mut Claims) -> Result<PathBuf> {
    let stem = program.file_prefix().filter(|_| program != "-");
    let stem = stem.ok_or("the program has no name to give the library: add -o libNAME.so")?;
    let library = PathBuf::from(format!("lib{}.so", stem.display()));
    let header = std::fs::read(library.with_extension("h")).unwrap_or_default();
    claims.write_unnamed("the default --output", &library, |_| is_our_header(&header))?;
    Ok(library)
}

fn is_our_header(text: &[u8]) -> bool {
    text.starts_with(b"/* Made by nestegg")
}

/// The header that goes with a library, unless that is no file.
fn beside(library: &Path, claims: &mut Claims) -> Result<Option<PathBuf>> {
    let Destination::File(_) = Destination::of(library)? else { return Ok(None) };
    let header = library.with_extension("h");
    claims.write_unnamed("the default --header", &header, is_our_header)?;
    Ok(Some(header))
}
