//! Finds and runs MLIR 22 and clang.

use crate::children::{self, Ended};
use crate::{Error, Result};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

/// Where Debian and Ubuntu, Fedora, and Homebrew put LLVM 22.
const FOLDERS: [&str; 5] = [
    "/usr/lib/llvm-22/bin",
    "/usr/lib64/llvm22/bin",
    "/opt/homebrew/opt/llvm@22/bin",
    "/usr/local/opt/llvm@22/bin",
    "/opt/homebrew/opt/llvm/bin",
];

/// The first of the tool's usual names that is version 22.
pub fn find(tool: &str) -> Result<Command> {
    static FOUND: Mutex<BTreeMap<String, PathBuf>> = Mutex::new(BTreeMap::new());
    let mut found = FOUND.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(path) = found.get(tool) {
        return Ok(Command::new(path));
    }
    let (versioned, usual) = (format!("{tool}-22"), FOLDERS.map(|it| Path::new(it).join(tool)));
    let mut candidates = [tool, &versioned].map(PathBuf::from).into_iter().chain(usual);
    let is_22 = |path: &PathBuf| {
        // Asking takes as long as a small job does.
        if path.as_os_str() == &*versioned {
            return which::which(path).is_ok();
        }
        let answer = Command::new(path).arg("--version").output();
        answer.is_ok_and(|answer| String::from_utf8_lossy(&answer.stdout).contains("version 22."))
    };
    candidates.find(is_22).map(|path| Command::new(found.entry(tool.into()).or_insert(path))).ok_or_else(|| {
        Error::new(format!(
            "{tool} 22 is not on PATH or in {}. Install MLIR 22, clang 22 and its OpenMP library; on Debian: \
             apt-get install mlir-22-tools llvm-22 clang-22 libomp-22-dev",
            FOLDERS[0]
        ))
    })
}

/// Runs a command to its end, and returns its standard output.
pub fn run(command: &mut Command) -> Result<Vec<u8>> {
    run_until(command, None)
}

/// At the deadline it kills the command, and the error is undecided.
pub fn run_until(command: &mut Command, deadline: Option<Instant>) -> Result<Vec<u8>> {
    let program = Path::new(command.get_program());
    let name = program.file_name().unwrap_or_default().display().to_string();
    let ended = children::run(command.stdin(Stdio::null()), deadline);
    let Ended { status, output, messages } =
        ended.map_err(|error| Error::new(format!("cannot run {name}: {error}")))?;
    match status {
        None => Err(Error::undecided(format!("{name} did not end in time"))),
        Some(status) if status.success() => Ok(output),
        Some(status) => {
            let messages = String::from_utf8_lossy(&messages);
            let first_lines: Vec<_> = messages.lines().take(8).collect();
            Err(Error::new(format!("{name} failed ({status})\n{}", first_lines.join("\n"))))
        }
    }
}
