//! Arguments and printing: one file a command, and the parts that commands share.

mod build;
mod check;
mod claims;
mod cleanup;
mod completions;
mod destination;
mod expectations;
mod explain;
mod files;
mod filter;
mod fmt;
mod memory;
mod messages;
mod onnx;
mod opt;
mod report;
mod rules;
mod run;
mod saved;
mod search;
mod spelling;
mod suggest;
mod target;
mod tool;
mod tuning;

use claims::Claims;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};
use std::process::ExitCode;

/// Any error ends the command with a message and exit status 2.
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
#[command(
    version,
    about,
    after_help = "Examples:
  nestegg opt model.mlir --fast-math -o fast.mlir
  nestegg check model.mlir fast.mlir --fast-math
  nestegg run model.mlir --input x.npy --output y.npy

`nestegg COMMAND --help` lists a command's flags, with examples."
)]
enum Command {
    /// Optimise a program and print it lowered
    Opt(opt::Arguments),
    /// List the cheapest programs that really differ, measure them, and save the best
    Search(search::Arguments),
    /// Say which comparisons a report makes worth running next
    Suggest(suggest::Arguments),
    /// Make a shared library and a C header, with MLIR 22 and clang
    Build(build::Arguments),
    /// Print a machine's description as a file to edit, or measure this one
    Target(target::Arguments),
    /// Read and verify a program, and print it back
    Fmt(fmt::Arguments),
    /// Run a function in the checking interpreter, or natively
    Run(run::Arguments),
    /// Say why each copy is left, what was not fused, and what the rules did
    #[command(after_help = "Examples:
  nestegg explain model.mlir --fast-math")]
    Explain(explain::Arguments),
    /// Look for an input on which two programs differ, or a program and its optimised forms
    #[command(after_help = "Examples:
  nestegg check model.mlir
  nestegg check before.mlir after.mlir --native
  nestegg check --generate 100 --with 'mlir-opt --canonicalize'")]
    Check(check::Arguments),
    /// List, print and test rules
    #[command(
        subcommand,
        after_help = "Examples:
  nestegg rules list
  nestegg rules print fusion
  nestegg rules check mine.egg --on model.mlir"
    )]
    Rules(rules::Command),
    /// Print a script that completes commands and flags in a shell
    Completions(completions::Arguments),
}

pub fn main() -> ExitCode {
    let outcome = std::panic::catch_unwind(|| memory::within_the_cap(run));
    cleanup::finish();
    outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).unwrap_or_else(|error| {
        messages::error(error);
        ExitCode::from(2)
    })
}

fn run() -> Result<ExitCode> {
    cleanup::watch()?;
    let given = command_line()?;
    let mut claims = Claims::of(&Command::command(), &given)?;
    match Command::from_arg_matches(&given)? {
        Command::Opt(arguments) => opt::run(&arguments, &claims),
        Command::Search(arguments) => search::run(&arguments),
        Command::Suggest(arguments) => suggest::run(&arguments),
        Command::Build(arguments) => build::run(&arguments, &mut claims),
        Command::Target(arguments) => target::run(&arguments),
        Command::Fmt(arguments) => fmt::run(&arguments, &claims),
        Command::Run(arguments) => run::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Check(arguments) => check::run(&arguments, &mut claims),
        Command::Rules(command) => rules::run(&command, &mut claims),
        Command::Completions(arguments) => completions::run(&arguments),
    }
}

fn command_line() -> Result<ArgMatches> {
    let command = Command::command();
    let words = spelling::respelt(&command, std::env::args_os())?;
    Ok(command.get_matches_from(words))
}

#[test]
fn every_command_has_examples_that_parse() {
    let top = Command::command();
    for command in top.get_subcommands().chain([&top]) {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let calls = help
            .lines()
            .filter(|line| line.starts_with("  "))
            .flat_map(|line| line.split(['|', '>']));
        let calls: Vec<_> =
            calls.filter_map(shlex::split).filter(|call| call[0] == "nestegg").collect();
        assert!(!calls.is_empty(), "{} has no example", command.get_name());
        for call in calls {
            Command::try_parse_from(&call).unwrap_or_else(|error| panic!("{call:?}: {error}"));
        }
    }
}
