//! The `nestegg` command.

mod cli;

use std::process::ExitCode;

/// Extraction makes and drops millions of small plans.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Walks over deeply nested programs recurse.
const STACK_BYTES: usize = 512 << 20;

fn main() -> ExitCode {
    stacker::grow(STACK_BYTES, cli::main)
}
