//! Where commands read from and write to.

use super::Result;
use std::fmt::Display;
use std::fs;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

/// A program's text, and the name that errors show.
pub struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Self> {
        let (name, bytes) = if path == "-" {
            let mut bytes = vec![];
            ("<stdin>".into(), io::stdin().read_to_end(&mut bytes).map(|_| bytes))
        } else {
            (path.display().to_string(), fs::read(path))
        };
        let bytes = bytes.map_err(|error| format!("cannot read {name}: {error}"))?;
        if bytes.starts_with(b"ML\xEFR") {
            Err(format!("{name} is MLIR bytecode; `mlir-opt {name}` prints it as text"))?;
        }
        let text =
            String::from_utf8(bytes).map_err(|error| format!("{name} is not UTF-8: {error}"))?;
        Ok(Self { name, text })
    }
}

#[derive(clap::Args)]
pub struct Output {
    /// Write to this file instead of standard output
    #[arg(short, long = "output", value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Output {
    pub fn write(&self, content: impl Display) -> Result<()> {
        match self.output.as_deref().filter(|&path| path != "-") {
            Some(path) => write_file(path, |out| write!(out, "{content}")),
            None => print(content),
        }
    }
}

/// Writes to standard output. A reader that has gone away is no error.
pub fn print(content: impl Display) -> Result<()> {
    match buffered(io::stdout().lock(), |out| write!(out, "{content}")) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the output: {error}").into())
        }
        _ => Ok(()),
    }
}

/// Replaces a file in one step, so that a failure leaves it as it was.
pub fn write_file(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    replace(path, fill).map_err(|error| format!("cannot write {}: {error}", path.display()).into())
}

fn replace(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // A device or a pipe, such as /dev/null, must not be renamed over.
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return buffered(fs::File::create(path)?, fill);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    let file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions())?;
    }
    buffered(file.as_file(), fill)?;
    file.persist(path)?;
    Ok(())
}

fn buffered(
    out: impl Write,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    fill(&mut out)?;
    out.flush()
}
