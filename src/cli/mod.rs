//! Arguments and printing: one file a command, and the parts that commands share.

mod build;
mod check;
mod cleanup;
mod completions;
mod expectations;
mod explain;
mod files;
mod filter;
mod fmt;
mod memory;
mod messages;
mod opt;
mod report;
mod rules;
mod run;
mod search;
mod suggest;
mod target;
mod tool;
mod tuning;

use clap::{CommandFactory, Parser};
use std::ffi::OsString;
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
    match Command::parse_from(std::env::args_os().map(with_two_dashes)) {
        Command::Opt(arguments) => opt::run(&arguments),
        Command::Search(arguments) => search::run(&arguments),
        Command::Suggest(arguments) => suggest::run(&arguments),
        Command::Build(arguments) => build::run(&arguments),
        Command::Target(arguments) => target::run(&arguments),
        Command::Fmt(arguments) => fmt::run(&arguments),
        Command::Run(arguments) => run::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Rules(command) => rules::run(&command),
        Command::Completions(arguments) => completions::run(&arguments),
    }
}

/// LLVM's tools take `-split-input-file` as well as `--split-input-file`.
fn with_two_dashes(argument: OsString) -> OsString {
    let Some(flag) = argument.to_str().and_then(|text| text.strip_prefix('-')) else {
        return argument;
    };
    let (name, commands) = (flag.split('=').next().unwrap_or(flag), Command::command());
    let flags = commands.find_subcommand("opt").into_iter().flat_map(|opt| opt.get_arguments());
    let mut names = flags.filter_map(|flag| flag.get_long_and_visible_aliases()).flatten();
    // A name of one word could be a short flag with its value: `-output` is `-o utput`.
    let is_long = name.contains('-') && names.any(|known| known == name);
    if is_long { format!("--{flag}").into() } else { argument }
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
