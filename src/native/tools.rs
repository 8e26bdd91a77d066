//! Finds and runs MLIR 22 and clang.

use crate::{Error, Result};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Where Debian and Ubuntu, Fedora, and Homebrew put LLVM 22.
const FOLDERS: [&str; 5] = [
    "/usr/lib/llvm-22/bin",
    "/usr/lib64/llvm22/bin",
    "/opt/homebrew/opt/llvm@22/bin",
    "/usr/local/opt/llvm@22/bin",
    "/opt/homebrew/opt/llvm/bin",
];

/// The first of the tool's usual names that answers as version 22.
pub fn find(tool: &str) -> Result<Command> {
    let on_path = [tool.to_owned(), format!("{tool}-22")].map(PathBuf::from);
    let mut candidates =
        on_path.into_iter().chain(FOLDERS.map(|folder| Path::new(folder).join(tool)));
    let is_22 = |path: &PathBuf| {
        let answer = Command::new(path).arg("--version").output();
        answer.is_ok_and(|answer| String::from_utf8_lossy(&answer.stdout).contains("version 22."))
    };
    candidates.find(is_22).map(Command::new).ok_or_else(|| {
        Error::new(format!(
            "{tool} 22 is not on PATH or in {}. Install MLIR 22, clang 22 and its OpenMP library; on Debian: \
             apt-get install mlir-22-tools llvm-22 clang-22 libomp-22-dev",
            FOLDERS[0]
        ))
    })
}

/// Runs a command to its end, and returns its standard output.
pub fn run(command: &mut Command) -> Result<Vec<u8>> {
    let program = Path::new(command.get_program());
    let name = program.file_name().unwrap_or_default().display().to_string();
    let output = command.stdin(Stdio::null()).output();
    let output = output.map_err(|error| Error::new(format!("cannot run {name}: {error}")))?;
    if !output.status.success() {
        let messages = String::from_utf8_lossy(&output.stderr);
        let first_lines: Vec<_> = messages.lines().take(8).collect();
        return Err(Error::new(format!(
            "{name} failed ({})\n{}",
            output.status,
            first_lines.join("\n")
        )));
    }
    Ok(output.stdout)
}
