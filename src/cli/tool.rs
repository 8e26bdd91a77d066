//! Runs the optimiser that `check --with` names.

use std::io::{self, Read, Seek, Write};
use std::process::Command;
use std::time::Duration;
use wait_timeout::ChildExt;

/// Generated programs are small, so a tool that takes longer has hung.
const TOOL_TIME: Duration = Duration::from_secs(60);

/// Runs a command on a text. Files stand in for pipes, which could fill up.
pub fn run(words: &[String], text: &str) -> io::Result<String> {
    let (mut input, output, errors) =
        (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    input.write_all(text.as_bytes())?;
    input.rewind()?;
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).stdin(input).stdout(output.try_clone()?).stderr(errors.try_clone()?);
    let mut child = command.spawn()?;
    if child.wait_timeout(TOOL_TIME)?.is_none() {
        child.kill()?;
    }
    let status = child.wait()?;
    let (mut file, mut bytes) = (if status.success() { output } else { errors }, vec![]);
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    match status.success() {
        true => Ok(text.into()),
        false => {
            Err(io::Error::other(format!("{status}: {}", text.lines().next().unwrap_or_default())))
        }
    }
}
