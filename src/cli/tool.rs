//! Runs the optimiser that `check --with` names.

use nestegg::process::{self, Ended};
use std::io::{self, Seek, Write};
use std::process::Command;
use std::time::{Duration, Instant};

/// Generated programs are small, so a tool that takes longer has hung.
const TOOL_TIME: Duration = Duration::from_secs(60);

/// Runs a command on a text.
pub fn run(words: &[String], text: &str) -> io::Result<String> {
    let mut input = tempfile::tempfile()?;
    input.write_all(text.as_bytes())?;
    input.rewind()?;
    let mut command = Command::new(&words[0]);
    let Ended { status, output, messages, .. } =
        process::run(command.args(&words[1..]).stdin(input), Some(Instant::now() + TOOL_TIME))?;
    match status {
        Some(status) if status.success() => Ok(String::from_utf8_lossy(&output).into()),
        Some(status) => {
            let messages = String::from_utf8_lossy(&messages);
            let cause = messages.lines().next().unwrap_or_default();
            Err(io::Error::other(format!("{status}: {cause}")))
        }
        None => Err(io::Error::other(format!("no result after {TOOL_TIME:?}"))),
    }
}
