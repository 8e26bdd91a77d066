//! The `nestegg` command.

mod cli;

use std::process::ExitCode;

/// Walks over deeply nested programs recurse.
const STACK_BYTES: usize = 512 << 20;

fn main() -> ExitCode {
    stacker::grow(STACK_BYTES, cli::main)
}
