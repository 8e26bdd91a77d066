//! What a path stands for, however it is spelt, and how it is written.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Write};
use std::os::fd::{BorrowedFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Equal for two names of one file.
#[derive(PartialEq, Eq, Hash)]
pub enum Identity {
    Existing { device: u64, inode: u64 },
    New(PathBuf),
}

impl Identity {
    /// A device or a pipe has none, since it holds nothing that could be lost.
    pub fn of(metadata: &Metadata) -> Option<Self> {
        metadata.is_file().then(|| Self::Existing { device: metadata.dev(), inode: metadata.ino() })
    }
}

pub enum Destination {
    /// `-`, `/dev/stdout` or `/dev/fd/3`: the caller has opened it, perhaps to append.
    Stream(File),
    /// A device or a named pipe, which must not be renamed over.
    Device(PathBuf),
    /// Its path holds no links.
    File(PathBuf),
}

/// Follows the links in as much of the path as exists.
pub fn resolved(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    fs::canonicalize(&path).or_else(|error| match path.parent().zip(path.file_name()) {
        Some((folder, name)) => Ok(resolved(folder)?.join(name)),
        None => Err(error),
    })
}

fn inherited(descriptor: RawFd) -> io::Result<File> {
    // SAFETY: it is borrowed only if it is open. Those of this process's own close on exec.
    unsafe {
        if libc::fcntl(descriptor, libc::F_GETFD) != 0 {
            return Err(io::Error::other("the caller has not opened it"));
        }
        Ok(BorrowedFd::borrow_raw(descriptor).try_clone_to_owned()?.into())
    }
}

impl Destination {
    pub fn of(path: &Path) -> io::Result<Self> {
        if path == "-" {
            return inherited(libc::STDOUT_FILENO).map(Self::Stream);
        }
        if path.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        let (descriptors, mut path) = (resolved("/dev/fd".as_ref())?, std::path::absolute(path)?);
        for _ in 0..MOST_LINKS {
            let (folder, name) =
                path.parent().zip(path.file_name()).ok_or(io::ErrorKind::NotFound)?;
            let folder = resolved(folder)?;
            if let Some(number) = name.to_str().and_then(|name| name.parse().ok())
                && folder == descriptors
            {
                return inherited(number).map(Self::Stream);
            }
            path = folder.join(name);
            match fs::read_link(&path) {
                Ok(target) => path = folder.join(target),
                Err(_) if path.exists() && !path.is_file() => return Ok(Self::Device(path)),
                Err(_) => return Ok(Self::File(path)),
            }
        }
        Err(io::Error::other("its links form a loop"))
    }

    pub fn identity(&self) -> Option<Identity> {
        match self {
            Self::Stream(file) => Identity::of(&file.metadata().ok()?),
            Self::Device(_) => None,
            Self::File(path) => match fs::metadata(path) {
                Ok(metadata) => Identity::of(&metadata),
                Err(_) => Some(Identity::New(path.clone())),
            },
        }
    }

    /// A file is replaced in one step, so that a failure leaves it as it was. A reader that has gone away is no error.
    pub fn write(self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let buffered = |file: &File| {
            let mut out = BufWriter::with_capacity(1 << 16, file);
            fill(&mut out).and_then(|()| out.flush())
        };
        let outcome = match self {
            Self::Stream(file) => buffered(&file),
            Self::Device(path) => buffered(&File::create(path)?),
            Self::File(path) => {
                let draft = super::cleanup::draft_in(path.parent().unwrap_or(&path))?;
                if let Ok(existing) = fs::metadata(&path) {
                    draft.as_file().set_permissions(existing.permissions())?;
                }
                buffered(draft.as_file())?;
                Ok(draft.persist(path).map(drop)?)
            }
        };
        outcome.or_else(|error| match error.kind() {
            io::ErrorKind::BrokenPipe => Ok(()),
            _ => Err(error),
        })
    }
}
