//! The `(Guard name reason)` facts of rule files, which say why a rule asks for something.

use super::plain::{matched, two_texts};
use crate::{Error, Result};
use egglog::ast::{self, Command, Span};

pub const GUARD: &str = "Guard";

pub struct Guard {
    span: Span,
    /// Of a function or a relation.
    name: String,
    reason: String,
    /// Whether the rule that follows it has been seen.
    is_placed: bool,
}

impl Guard {
    pub fn of(command: &Command) -> Result<Option<Self>> {
        Ok(two_texts(command, GUARD)?.map(|(span, name, reason)| Self {
            span: span.clone(),
            name: name.into(),
            reason: reason.into(),
            is_placed: false,
        }))
    }

    /// The name and the reason of each of a file's guards that a rule asks for, the latest first.
    pub fn among(guards: &mut [Self], rule: &[ast::Rule]) -> Result<Vec<(String, String)>> {
        let calls: Vec<_> = rule.iter().flat_map(|direction| matched(&direction.body)).collect();
        let mut found = vec![];
        for Self { span, name, reason, is_placed } in guards.iter_mut().rev() {
            if calls.iter().any(|call| call.name == *name) {
                found.push((name.clone(), reason.clone()));
            } else if !*is_placed {
                return Err(Error::new(format!("{span}\nthe next rule does not ask for `{name}`")));
            }
            *is_placed = true;
        }
        Ok(found)
    }
}
