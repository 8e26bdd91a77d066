//! MLIR and Loom text, in and out.

mod affine;
mod aliases;
mod attrs;
mod blobs;
mod cursor;
mod custom;
mod elements;
mod loom;
mod names;
mod printer;
mod reader;
#[cfg(test)]
mod tests;
mod types;

use crate::ir::{Module, Op};
use crate::{Error, Result};
use std::fmt::{self, Display, Formatter};

/// How deep regions, types and attributes may nest, all counted together.
const MAX_NESTING: usize = 256;
const MAX_RANK: usize = 64;

impl Module {
    /// Reads and verifies a program, in MLIR or in Loom. `name` is the file name that errors show.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        if u32::try_from(text.len()).is_err() {
            return Err(Error::new(format!("{name} is larger than 4 GiB")));
        }
        let read = match loom::is_loom(name, text) {
            true => loom::read(text).and_then(|program| loom::translate(&program)),
            false => reader::Reader::new(text).file().and_then(|root| root.verify().map(|()| root)),
        };
        let root = read.map_err(|error| error.located_in(name, text))?;
        Ok(Self { root, source: (name.into(), text.into()).into() })
    }

    /// Verifies a program, and prints it afresh in the language that it is written in.
    pub fn format(name: &str, text: &str) -> Result<impl Display + use<>> {
        let module = Self::parse(name, text)?;
        let loom = loom::is_loom(name, text).then(|| loom::read(text)).transpose()?;
        let loom = loom.map(|program| program.to_string());
        Ok(fmt::from_fn(move |f| match &loom {
            Some(program) => program.fmt(f),
            None => module.fmt(f),
        }))
    }

    /// The program with every op in MLIR's generic form.
    pub fn generic(&self) -> impl Display {
        fmt::from_fn(|f| printer::print(&self.root, true, f))
    }
}

/// The program in MLIR 22's syntax.
impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.root.fmt(f)
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        printer::print(self, false, f)
    }
}

/// Items with commas between them.
struct Commas<I>(I);

impl<I: IntoIterator<Item: Display> + Clone> Display for Commas<I> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.0.clone().into_iter().enumerate().try_for_each(|(position, item)| {
            write!(f, "{}{item}", if position == 0 { "" } else { ", " })
        })
    }
}
