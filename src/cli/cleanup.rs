//! However a command ends, it leaves no temporary file and no child process.

use super::Result;
use nestegg::process;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU, SIGXFSZ};
use signal_hook::iterator::{Handle, Signals};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;
use std::{fs, io, thread};
use tempfile::NamedTempFile;

static TEMPORARY: Mutex<Vec<PathBuf>> = Mutex::new(vec![]);
static WATCHER: OnceLock<Handle> = OnceLock::new();

/// Other threads may still add to a folder while it is removed.
const REMOVALS: usize = 10;
/// Kept free for removing files once the memory has run out.
const SPARE_BYTES: usize = 4 << 20;

fn temporary() -> MutexGuard<'static, Vec<PathBuf>> {
    TEMPORARY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes one folder for all the temporary files of this command and of the tools that it runs.
pub fn make_scratch_folder() -> Result<()> {
    let mut temporary = temporary();
    let folder = tempfile::Builder::new().prefix("nestegg-").tempdir();
    let folder =
        folder.map_err(|error| format!("cannot use the temporary folder: {error}"))?.keep();
    tempfile::env::override_temp_dir(&folder).ok();
    temporary.push(folder);
    Ok(())
}

/// A new file with the usual permissions, which is removed unless it is renamed.
pub fn draft_in(folder: &Path) -> io::Result<NamedTempFile> {
    let mut temporary = temporary();
    let file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    temporary.push(file.path().into());
    Ok(file)
}

fn remove(paths: &[PathBuf]) {
    for path in paths {
        for _ in (0..REMOVALS).take_while(|_| path.exists()) {
            fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)).ok();
        }
    }
}

/// After a signal this never returns, so that no error that the signal caused is reported.
pub fn finish() {
    remove(&temporary());
}

/// As under `nohup`.
fn is_ignored(signal: i32) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and a null action changes nothing.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// Starts the thread that cleans up, and ends the process, on a signal or on `give_up`.
pub fn watch() -> io::Result<()> {
    let wanted = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU, SIGXFSZ]
        .into_iter()
        .filter(|one| !is_ignored(*one));
    let mut signals = Signals::new(wanted)?;
    WATCHER.get_or_init(|| signals.handle());
    let watcher = move || {
        let spare = std::hint::black_box(Vec::<u8>::with_capacity(SPARE_BYTES));
        let signal = signals.forever().next();
        drop(spare);
        let temporary = temporary();
        process::kill_all();
        remove(&temporary);
        signal.map(signal_hook::low_level::emulate_default_handler);
        signal_hook::low_level::exit(2)
    };
    thread::Builder::new().stack_size(256 << 10).spawn(watcher).map(drop)
}

/// Ends the process with status 2. It allocates nothing, and this thread may hold any lock.
pub fn give_up() -> ! {
    if let Some(watcher) = WATCHER.get() {
        watcher.close();
        thread::sleep(Duration::from_secs(5));
    }
    signal_hook::low_level::exit(2)
}
