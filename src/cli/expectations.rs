//! `--verify-diagnostics`: comments such as `// expected-error @+1 {{text}}`.

use super::Result;
use super::files::Source;
use regex_lite::{Captures, Regex};
use std::error::Error;
use std::sync::LazyLock;

static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"expected-(error|warning|remark|note)(-re)? *(?:@([+-]\d+|above|below|unknown))? *\{\{(.*)\}\}";
    Regex::new(pattern).expect("a valid pattern")
});

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Strictness {
    /// An error that no comment states is a failure too
    All,
    /// Only the comments are checked
    OnlyExpected,
}

struct Expectation {
    /// The place and the text of the comment.
    shown: String,
    is_error: bool,
    /// `None` for `@unknown`.
    line: Option<usize>,
    text: Regex,
}

pub struct Expectations {
    file: String,
    strictness: Strictness,
    all: Vec<Expectation>,
}

impl Expectations {
    pub fn of(source: &Source, strictness: Strictness) -> Result<Self> {
        let comment = |line| str::contains(line, "expected-").then(|| COMMENT.captures(line))?;
        let lines: Vec<Option<Captures>> = source.text.lines().map(comment).collect();
        let is_code = |at: &usize| lines[*at].is_none();
        let mut all = vec![];
        for (at, comment) in lines.iter().enumerate() {
            let Some(comment) = comment else { continue };
            let shown = format!("{}:{}: `{}`", source.name, at + 1, &comment[0]);
            let target = match comment.get(3).map_or("+0", |place| place.as_str()) {
                "unknown" => None,
                "above" => (0..at).rev().find(is_code),
                "below" => (at..lines.len()).find(is_code),
                offset => offset.parse().ok().and_then(|offset| at.checked_add_signed(offset)),
            };
            let text = Regex::new(&pattern(&comment[4], comment.get(2).is_some()))
                .map_err(|error| format!("{shown} has a bad pattern: {error}"))?;
            let (is_error, line) = (&comment[1] == "error", target.map(|at| at + 1));
            all.push(Expectation { shown, is_error, line, text });
        }
        Ok(Self { file: source.name.clone(), strictness, all })
    }

    /// One message for each way in which what happened differs from what the comments state.
    pub fn mismatches(mut self, error: Option<&(dyn Error + 'static)>) -> Vec<String> {
        let mut messages = vec![];
        if let Some(error) = error {
            let place = error.downcast_ref().and_then(nestegg::Error::place);
            let line = place.filter(|(file, _)| *file == self.file).map(|(_, line)| line);
            let message = error.to_string();
            // The lines after the first quote the source, and so the comment itself.
            let cause = message.lines().next().unwrap_or_default();
            let states =
                |it: &Expectation| it.is_error && it.line == line && it.text.is_match(cause);
            match self.all.iter().position(states) {
                Some(met) => drop(self.all.remove(met)),
                None if self.strictness == Strictness::OnlyExpected => {}
                None => messages.push(format!("no comment expects this: {message}")),
            }
        }
        messages.extend(self.all.iter().map(|unmet| format!("{} did not happen", unmet.shown)));
        messages
    }
}

/// After `-re`, what stands in further double braces is a regular expression.
fn pattern(text: &str, has_patterns: bool) -> String {
    let split = text.split_once("{{").filter(|_| has_patterns);
    match split.and_then(|(before, rest)| Some((before, rest.split_once("}}")?))) {
        Some((before, (inner, after))) => {
            format!("{}(?:{inner}){}", regex_lite::escape(before), pattern(after, true))
        }
        None => regex_lite::escape(text),
    }
}
