//! Reads a pipeline such as `builtin.module(cse, func.func(a-pass{flag size=8}))`.

use super::registry::PASSES;
use super::{Pass, Step, Takes};
use crate::error::{Error, Result};
use crate::ir::Span;

const MODULE: &str = "builtin.module";
const DEEPEST: usize = 32;

/// Errors point into `pipeline`.
pub(super) fn parse(pipeline: &str) -> Result<Vec<Step<'_>>> {
    let mut reader = Reader { whole: pipeline, rest: pipeline };
    let anchor = reader.word();
    if ![MODULE, "any"].contains(&anchor) || !reader.eat('(') {
        return Err(reader.error(anchor, "a pipeline is written `builtin.module(...)`"));
    }
    let steps = reader.steps(MODULE, 0)?;
    match reader.rest.trim() {
        "" => Ok(steps),
        extra => Err(reader.error(extra, "expected the end of the pipeline")),
    }
}

pub(super) fn truth(value: &str) -> Option<bool> {
    match value {
        "" | "true" | "1" => Some(true),
        "false" | "0" => Some(false),
        _ => None,
    }
}

struct Reader<'a> {
    whole: &'a str,
    rest: &'a str,
}

impl<'a> Reader<'a> {
    /// `part` is a slice of the pipeline.
    fn error(&self, part: &str, message: impl Into<String>) -> Error {
        let start = (part.as_ptr().addr() - self.whole.as_ptr().addr()) as u32;
        Error::at(Span { start, end: start + part.len() as u32 }, message)
    }

    fn eat(&mut self, symbol: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn word(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let end = text.find(|c: char| c.is_whitespace() || "(){},=".contains(c));
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        self.rest = rest;
        word
    }

    /// Reads up to and including the closing parenthesis.
    fn steps(&mut self, anchor: &str, depth: usize) -> Result<Vec<Step<'a>>> {
        let mut steps = vec![];
        while !self.eat(')') {
            if !steps.is_empty() && !self.eat(',') {
                return Err(self.error(self.rest, "expected `,` or `)`"));
            }
            steps.push(self.step(anchor, depth)?);
        }
        Ok(steps)
    }

    fn step(&mut self, anchor: &str, depth: usize) -> Result<Step<'a>> {
        let name = self.word();
        if name.is_empty() {
            return Err(self.error(name, "expected a pass or `)`"));
        }
        if self.eat('(') {
            if ![MODULE, "func.func", "util.func", "any"].contains(&name) || depth == DEEPEST {
                return Err(self.error(name, "passes nest under `func.func` or `builtin.module`"));
            }
            return Ok(Step::Nested(name, self.steps(name, depth + 1)?));
        }
        let Some(pass) = PASSES.iter().find(|pass| pass.name == name) else {
            let known: Vec<&str> = PASSES.iter().map(|pass| pass.name).collect();
            let message = format!("unknown pass `{name}`; the passes are {}", known.join(", "));
            return Err(self.error(name, message));
        };
        if pass.whole_module && anchor != MODULE {
            return Err(self.error(name, format!("{name} runs on `{MODULE}`, not on `{anchor}`")));
        }
        let mut options = vec![];
        if self.eat('{') {
            while !self.eat('}') {
                options.push(self.option(pass)?);
            }
        }
        Ok(Step::Pass(pass, options))
    }

    fn option(&mut self, pass: &Pass) -> Result<(&'a str, &'a str)> {
        let key = self.word();
        if key.is_empty() {
            return Err(self.error(key, "expected an option or `}`; spaces separate options"));
        }
        let Some((_, takes)) = pass.options.iter().find(|(name, _)| *name == key) else {
            let known: Vec<&str> = pass.options.iter().map(|(name, _)| *name).collect();
            let known = if known.is_empty() { "none".into() } else { known.join(", ") };
            let message = format!("{} has no option `{key}`; it has {known}", pass.name);
            return Err(self.error(key, message));
        };
        let value = if self.eat('=') { self.word().trim_matches(['"', '\'']) } else { "" };
        let wanted = match takes {
            Takes::Flag if truth(value).is_none() => "true or false".into(),
            Takes::Number if value.parse::<u32>().is_err() => "a whole number".into(),
            Takes::Limit if value != "-1" && value.parse::<u32>().is_err() => {
                "a whole number, or -1 for no limit".into()
            }
            Takes::Name if value.is_empty() => "a name".into(),
            Takes::OneOf(choices) if !choices.contains(&value) => choices.join(" or "),
            _ => return Ok((key, value)),
        };
        Err(self.error(key, format!("`{key}` takes {wanted}")))
    }
}
