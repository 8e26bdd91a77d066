//! Where commands read from and write to.

use super::Result;
use super::destination::Destination;
use super::onnx;
use encoding_rs_io::DecodeReaderBytesBuilder;
use nestegg::{Module, RuleFile};
use std::fmt::Display;
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

/// Places in a program are 32-bit offsets.
const MOST_BYTES: u64 = u32::MAX as u64;

/// A file's text, and the name that errors show.
pub struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Self> {
        let (name, text) = match path == "-" {
            true => ("<stdin>".into(), decode(io::stdin(), 0)),
            false => {
                let decode = |file: fs::File| decode(&file, file.metadata()?.len());
                (path.display().to_string(), fs::File::open(path).and_then(decode))
            }
        };
        let text = text.map_err(|error| format!("cannot read {name}: {error}"))?;
        if text.starts_with("ML\u{FFFD}R") {
            Err(format!("{name} is MLIR bytecode; `mlir-opt {name}` prints it as text"))?;
        }
        Ok(Self { name, text })
    }

    /// Reads a program. `sizes` fix run-time sizes of an ONNX model.
    pub fn program(path: &Path, sizes: &[String]) -> Result<Self> {
        if onnx::is_model(path) {
            let name = format!("{} as MLIR", path.display());
            return Ok(Self { name, text: onnx::import(path, sizes)? });
        }
        if !sizes.is_empty() {
            Err(format!("--size is for ONNX models, and {} is not one", path.display()))?;
        }
        Self::read(path)
    }

    pub fn into_module(self) -> Result<Module> {
        Ok(Module::parse(&self.name, &self.text)?)
    }

    /// For a reader whose errors do not name the file.
    pub fn parse_with<T>(&self, parse: fn(&str) -> nestegg::Result<T>) -> Result<T> {
        Ok(parse(&self.text).map_err(|error| format!("{}: {error}", self.name))?)
    }
}

pub fn read_module(path: &Path) -> Result<Module> {
    Source::program(path, &[])?.into_module()
}

pub fn read_rules(path: impl AsRef<Path>) -> Result<RuleFile> {
    Source::read(path.as_ref()).map(|Source { name, text }| RuleFile::new(name, text))
}

/// UTF-8, or what a byte-order mark says. A stray byte becomes U+FFFD, which only a comment may hold.
fn decode(bytes: impl Read, known_length: u64) -> io::Result<String> {
    let too_large = || io::Error::other("it is larger than 4 GiB");
    if known_length > MOST_BYTES {
        return Err(too_large());
    }
    let mut text = String::new();
    text.try_reserve_exact(known_length as usize)?;
    let mut decoder = DecodeReaderBytesBuilder::new();
    let decoder = decoder.encoding(Some(encoding_rs::UTF_8)).bom_override(true).build(bytes);
    let length = decoder.take(MOST_BYTES + 1).read_to_string(&mut text)?;
    if length as u64 > MOST_BYTES { Err(too_large()) } else { Ok(text) }
}

#[derive(clap::Args)]
pub struct Output {
    /// Write to this file instead of standard output
    #[arg(short, long = "output", value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Output {
    fn path(&self) -> &Path {
        self.output.as_deref().unwrap_or("-".as_ref())
    }

    pub fn is_file(&self) -> bool {
        matches!(Destination::of(self.path()), Ok(Destination::File(_)))
    }

    pub fn write(&self, content: impl Display) -> Result<()> {
        write_file(self.path(), |out| write!(out, "{content}"))
    }
}

/// Writes to standard output.
pub fn print(content: impl Display) -> Result<()> {
    write_file("-".as_ref(), |out| write!(out, "{content}"))
}

pub fn write_file(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let name = if path == "-" { Path::new("the output") } else { path }.display();
    let written = Destination::of(path).and_then(|destination| destination.write(fill));
    Ok(written.map_err(|error| format!("cannot write {name}: {error}"))?)
}

pub fn write_bytes(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    write_file(path, |out| out.write_all(bytes.as_ref()))
}
