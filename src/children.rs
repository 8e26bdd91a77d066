//! Runs other programs, so that none outlives its deadline or this process.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use wait_timeout::ChildExt;

/// Each child leads a process group, which holds what it starts in turn. That also keeps Ctrl-C
/// from it, which would look like a crash of the program that is being measured.
static GROUPS: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());

/// How a child ended, and what it wrote.
#[derive(Debug)]
#[non_exhaustive]
pub struct Ended {
    /// `None` if it was killed at the deadline.
    pub status: Option<ExitStatus>,
    pub output: Vec<u8>,
    pub messages: Vec<u8>,
}

fn groups() -> MutexGuard<'static, BTreeSet<u32>> {
    GROUPS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns whether the group still had a member.
fn kill(group: u32) -> bool {
    // SAFETY: no memory is passed.
    unsafe { libc::killpg(group as libc::pid_t, libc::SIGKILL) == 0 }
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = vec![];
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
}

/// Runs a command in a process group of its own, which is killed at the deadline or by [`kill_all`].
/// The caller chooses the command's standard input.
pub fn run(command: &mut Command, deadline: Option<Instant>) -> io::Result<Ended> {
    // Files, because a full pipe would stop a child that is only waited for.
    let (output, messages) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdout(output.try_clone()?).stderr(messages.try_clone()?).process_group(0);
    // The child may start in another folder.
    command.env("TMPDIR", std::path::absolute(tempfile::env::temp_dir())?);
    #[cfg(target_os = "linux")]
    // SAFETY: `prctl` takes no lock and allocates nothing, so it may follow a fork.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
    let mut child = {
        let mut groups = groups();
        let child = command.spawn()?;
        groups.insert(child.id());
        child
    };
    let status = match deadline {
        Some(deadline) => child.wait_timeout(deadline.saturating_duration_since(Instant::now())),
        None => child.wait().map(Some),
    };
    if !matches!(status, Ok(Some(_))) {
        kill(child.id());
        child.wait()?;
    }
    groups().remove(&child.id());
    Ok(Ended { status: status?, output: contents(output)?, messages: contents(messages)? })
}

/// Kills every child, for a process that is about to end. From now on [`run`] never returns.
pub fn kill_all() {
    let (groups, started) = (groups(), Instant::now());
    let any_left = || groups.iter().filter(|group| kill(**group)).count() > 0;
    while any_left() && started.elapsed() < Duration::from_millis(200) {
        std::thread::sleep(Duration::from_millis(1));
    }
    std::mem::forget(groups);
}

/// What fails after `kill_all` must not be stored as a finding, so this then never returns.
pub fn hold_if_ending() {
    drop(groups());
}
