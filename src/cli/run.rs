//! `nestegg run`.

use super::Result;
use super::files::{print, read_module, write_file};
use super::messages::{note, warning};
use super::report::places;
use super::tuning::{Tuning, warn_of};
use nestegg::{Array, Executable, Function, Outcome, RunOptions};
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// A larger array is described instead.
const MOST_PRINTED: i64 = 4096;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  nestegg run model.mlir --input x.npy --input 0.5 --output y.npy
  nestegg run model.mlir --input x.npy --input 0.5 --native --fast-math --stats")]
pub struct Arguments {
    /// The program, at any stage, or `-` for standard input
    file: PathBuf,
    /// The function to run [default: the only public one]
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// One for each argument: a .npy file, or a literal such as -3, 2.5 or true
    #[arg(long = "input", value_name = "FILE.npy|LITERAL", allow_hyphen_values = true)]
    inputs: Vec<PathBuf>,
    /// One for each result, then for each memref argument; those without one are printed
    #[arg(short, long = "output", value_name = "FILE.npy")]
    outputs: Vec<PathBuf>,
    /// Optimise the program, compile it with MLIR 22 and clang, and run that
    #[arg(long)]
    native: bool,
    /// Report the bytes allocated, and the bytes copied or the native time
    #[arg(long)]
    stats: bool,
    /// Chooses the order in which parallel workers run
    #[arg(long, value_name = "N", default_value_t = RunOptions::default().seed)]
    seed: u64,
    /// Stop the interpreter after this many ops
    #[arg(long, value_name = "N", default_value_t = RunOptions::default().max_steps)]
    max_steps: u64,
    /// Stop the interpreter when it needs more memory than this, at 16 bytes an element
    #[arg(long, value_name = "BYTES", default_value_t = RunOptions::default().max_memory)]
    max_memory: u64,
    #[command(flatten)]
    tuning: Tuning,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let module = read_module(&arguments.file)?;
    let function = module.function(arguments.function.as_deref())?;
    let inputs = arguments
        .inputs
        .iter()
        .enumerate()
        .map(|(position, input)| read_input(function, position, input));
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    let tuning = arguments.tuning.options()?;
    let (outcome, cost) = if arguments.native {
        super::cleanup::make_scratch_folder()?;
        let optimised = Executable::build(function, &tuning)?;
        warn_of(&optimised);
        let (outcome, time) = optimised.program.run(&inputs)?;
        (outcome, format!("{time:?}"))
    } else {
        let mut options = RunOptions::default();
        (options.seed, options.max_steps, options.max_memory) =
            (arguments.seed, arguments.max_steps, arguments.max_memory);
        options.workers = tuning.threads.unwrap_or(options.workers);
        let outcome = function.interpret(&inputs, &options)?;
        let copied = format!("{} copied", outcome.bytes_copied);
        (outcome, copied)
    };
    if arguments.stats {
        note(format!("{} bytes allocated, {cost}", outcome.bytes_allocated));
    }
    write(&outcome, &arguments.outputs)?;
    outcome.leak.map_or(Ok(ExitCode::SUCCESS), |leak| Err(leak.into()))
}

pub fn read_input(function: Function, position: usize, input: &Path) -> Result<Array> {
    let name = input.display();
    if input.extension().is_none_or(|extension| extension != "npy") && !input.exists() {
        return Ok(function.literal(position, &name.to_string())?);
    }
    let file = File::open(input).map_err(|error| format!("cannot read {name}: {error}"))?;
    Ok(Array::read_npy(BufReader::new(file))
        .map_err(|error| format!("cannot read {name} as .npy: {error}"))?)
}

fn write(outcome: &Outcome, paths: &[PathBuf]) -> Result<()> {
    let results = outcome
        .results
        .iter()
        .enumerate()
        .map(|(position, array)| (format!("result {position}"), array));
    let memrefs =
        outcome.memrefs.iter().map(|(position, array)| (format!("argument {position}"), array));
    let arrays: Vec<_> = results.chain(memrefs).collect();
    if paths.len() > arrays.len() {
        Err(format!(
            "{} outputs are named, but there are {} results and memref arguments",
            paths.len(),
            arrays.len()
        ))?;
    }
    for (nth, (name, array)) in arrays.into_iter().enumerate() {
        match paths.get(nth) {
            Some(path) => {
                write_file(path, |out| array.write_npy(out))?;
                if array.undefined() > 0 {
                    warning(format!(
                        "{name} has {} undefined elements, written as 0",
                        array.undefined()
                    ));
                }
            }
            None if places(array) > MOST_PRINTED => {
                let (sizes, undefined) = (array.shape(), array.undefined());
                print(format_args!(
                    "{name} has sizes {sizes:?}, with {undefined} elements undefined; --output saves it\n"
                ))?;
            }
            None => print(format_args!("{name} = {array}\n"))?,
        }
    }
    Ok(())
}
