//! The rules as their files state them.

use super::load::{FACTS, load};
use crate::{Options, Result};
use egglog::ast::Span;

#[derive(Clone, Debug)]
pub struct Rule {
    /// Its `:name`, or else its file and line.
    pub name: String,
    pub group: String,
    pub file: String,
    pub line: usize,
    /// With the comment above it.
    pub text: String,
}

/// Every rule, built in or in `options.rule_files`, in order. It type-checks the files.
pub fn catalogue(options: &Options) -> Result<Vec<Rule>> {
    Ok(load(&|_| true, options)?.rules)
}

impl Rule {
    pub(super) fn at(span: &Span, name: &str, group: &str) -> Self {
        let (file, before, text) = match span {
            Span::Egglog(at) => (at.file.name.as_deref(), &at.file.contents[..at.i], span.string()),
            _ => (None, "", ""),
        };
        let (file, line) = (file.unwrap_or_default(), before.matches('\n').count() + 1);
        let comments = before.rsplit('\n').skip(1).take_while(|line| line.starts_with(';'));
        Self {
            name: if name.is_empty() { format!("{file}:{line}") } else { name.into() },
            group: group.into(),
            file: file.into(),
            line,
            text: comments.fold(text.into(), |below, comment| format!("{comment}\n{below}")),
        }
    }

    /// A group named `a-b` is part of the group `a`.
    pub fn is_in(&self, family: &str) -> bool {
        self.group.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
    }

    pub(crate) fn is_enabled(&self, options: &Options) -> bool {
        self.group == FACTS
            || !options.no_rules && !options.without.iter().any(|family| self.is_in(family))
    }
}
