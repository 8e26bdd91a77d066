//! What the names of values and blocks stand for while a program is read.

use crate::ir::{Span, Type, Value};
use crate::{Error, Result};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use std::fmt::Display;

/// `%name` or `%name#number`, as it stands in the text.
#[derive(Clone, Copy)]
pub struct ValueName<'a> {
    pub name: &'a str,
    pub number: usize,
    pub span: Span,
}

/// The values of one function, or of whatever else is isolated from its surroundings.
#[derive(Default)]
pub struct ValueNames<'a> {
    /// In order of definition, so that leaving a region truncates it.
    defined: IndexMap<&'a str, Vec<Value>, rustc_hash::FxBuildHasher>,
    /// Used but not yet defined, with the first use.
    awaited: FxHashMap<(&'a str, usize), (Value, Span)>,
}

impl<'a> ValueNames<'a> {
    pub fn mark(&self) -> usize {
        self.defined.len()
    }

    pub fn forget_since(&mut self, mark: usize) {
        self.defined.truncate(mark);
    }

    /// A value that is already defined, for syntax that does not state its type.
    pub fn known(&self, used: ValueName<'a>) -> Result<Value> {
        let ValueName { name, number, span } = used;
        let values = self.defined.get(name).ok_or_else(|| undefined(name, span))?;
        let missing = || Error::at(span, format!("`{name}` has no result number {number}"));
        values.get(number).copied().ok_or_else(missing)
    }

    pub fn resolve(&mut self, used: ValueName<'a>, ty: Type) -> Result<Value> {
        let value = match self.defined.contains_key(used.name) {
            true => self.known(used)?,
            false => {
                let entry = self.awaited.entry((used.name, used.number));
                entry.or_insert_with(|| (Value::new(ty), used.span)).0
            }
        };
        if value.ty() != ty {
            return Err(mismatch(used.name, used.span, value.ty(), ty));
        }
        Ok(value)
    }

    /// Names the values, each of which gives way to the one that earlier uses were handed.
    pub fn define(&mut self, defined: ValueName<'a>, values: &mut [Value]) -> Result<()> {
        for (number, value) in values.iter_mut().enumerate() {
            if let Some((awaited, span)) = self.awaited.remove(&(defined.name, number)) {
                if awaited.ty() != value.ty() {
                    return Err(mismatch(defined.name, span, value.ty(), awaited.ty()));
                }
                *value = awaited;
            }
        }
        match self.defined.insert(defined.name, values.to_vec()) {
            Some(_) => Err(defined_twice(defined.name, defined.span)),
            None => Ok(()),
        }
    }

    pub fn finish(self) -> Result<()> {
        let first = self.awaited.into_iter().min_by_key(|(_, (_, span))| span.start);
        first.map_or(Ok(()), |((name, _), (_, span))| Err(undefined(name, span)))
    }
}

fn undefined(name: &str, span: Span) -> Error {
    Error::at(span, format!("`{name}` is not defined here"))
}

fn defined_twice(name: &str, span: Span) -> Error {
    Error::at(span, format!("`{name}` is defined twice"))
}

pub fn mismatch(name: &str, span: Span, actual: impl Display, stated: impl Display) -> Error {
    Error::at(span, format!("`{name}` has type {actual}, but is used as {stated}"))
}

/// The blocks of one region, numbered by first mention until all their positions are known.
#[derive(Default)]
pub struct BlockNames<'a>(IndexMap<&'a str, (Span, Option<usize>)>);

impl<'a> BlockNames<'a> {
    pub fn mention(&mut self, name: &'a str, span: Span) -> usize {
        let entry = self.0.entry(name);
        let number = entry.index();
        entry.or_insert((span, None));
        number
    }

    pub fn define(&mut self, name: &'a str, span: Span, position: usize) -> Result<()> {
        let number = self.mention(name, span);
        match self.0[number].1.replace(position) {
            Some(_) => Err(defined_twice(name, span)),
            None => Ok(()),
        }
    }

    /// The position of each block, by its number.
    pub fn positions(self) -> Result<Vec<usize>> {
        let known =
            |(name, (span, at)): (_, (_, Option<_>))| at.ok_or_else(|| undefined(name, span));
        self.0.into_iter().map(known).collect()
    }
}
