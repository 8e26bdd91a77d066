//! Arguments and printing: one file a command.

mod check;
mod explain;
mod files;
mod fmt;
mod opt;
mod report;
mod rules;
mod run;
mod tuning;

use clap::Parser;
use std::io::Write;
use std::process::ExitCode;

/// Any error ends the command with a message and exit status 2.
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
#[command(version, about)]
enum Command {
    /// Optimise a program and print it lowered
    Opt(opt::Arguments),
    /// Read and verify a program, and print it back
    Fmt(fmt::Arguments),
    /// Run a function in the checking interpreter, or natively
    Run(run::Arguments),
    /// Say why each allocation and copy that is left is there
    Explain(explain::Arguments),
    /// Look for an input on which two programs differ, or a program and its optimised forms
    Check(check::Arguments),
    /// List, print and test rules
    #[command(subcommand)]
    Rules(rules::Command),
}

pub fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Opt(arguments) => opt::run(&arguments),
        Command::Fmt(arguments) => fmt::run(&arguments),
        Command::Run(arguments) => run::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Rules(command) => rules::run(&command),
    };
    outcome.unwrap_or_else(|error| {
        // With standard error closed there is nobody left to tell.
        writeln!(std::io::stderr(), "error: {error}").ok();
        ExitCode::from(2)
    })
}
