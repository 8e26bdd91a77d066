//! The syntax of SMT-LIB, for what the solver answers and for the files of meanings.

use crate::{Error, Result};
use regex_lite::Regex;
use std::fmt;
use std::sync::LazyLock;

/// A string keeps its quotes, and a quoted symbol its bars.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Sexp {
    Atom(String),
    List(Vec<Sexp>),
}

impl Sexp {
    pub fn parse(text: &str) -> Result<Vec<Self>> {
        static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"[()]|;[^\n]*|"[^"]*"|\|[^|]*\||[^\s();"|]+"#).expect("a valid pattern")
        });
        let unbalanced = || Error::new("parentheses do not balance");
        let (mut outer, mut list) = (vec![], vec![]);
        for token in TOKEN.find_iter(text).map(|token| token.as_str()) {
            match token {
                "(" => outer.push(std::mem::take(&mut list)),
                ")" => {
                    let inner = std::mem::replace(&mut list, outer.pop().ok_or_else(unbalanced)?);
                    list.push(Self::List(inner));
                }
                _ if token.starts_with(';') => {}
                _ => list.push(Self::Atom(token.into())),
            }
        }
        outer.is_empty().then_some(list).ok_or_else(unbalanced)
    }

    /// Empty for a list.
    pub fn word(&self) -> &str {
        match self {
            Self::Atom(word) => word,
            Self::List(_) => "",
        }
    }

    /// Empty for an atom.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::Atom(_) => &[],
            Self::List(items) => items,
        }
    }
}

impl fmt::Display for Sexp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::List(items) = self else { return f.write_str(self.word()) };
        f.write_str("(")?;
        for (nth, item) in items.iter().enumerate() {
            write!(f, "{}{item}", if nth > 0 { " " } else { "" })?;
        }
        f.write_str(")")
    }
}
