//! A command that turns one program's text into another's, with the flags that `mlir-opt` has for that.

use super::Result;
use super::claims::Claims;
use super::expectations::{Expectations, Strictness};
use super::files::{Output, Source};
use super::messages::{error, note};
use indexmap::IndexMap;
use nestegg::Module;
use std::cell::RefCell;
use std::fmt::{self, Display};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

const SPLIT_MARKER: &str = "// -----";
/// Each part is read with a line for every line before it.
const MOST_PARTS: usize = 1 << 16;

/// Text that is made only as it is written, since weights would double in memory.
pub type Printed = Box<dyn Display>;

#[derive(clap::Args)]
pub struct Filter {
    /// The program [default: standard input, also written `-`]
    file: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    /// Print every op in generic form
    #[arg(long, visible_alias = "mlir-print-op-generic")]
    pub generic: bool,
    /// Cut the input at each line that starts with the marker, and treat the parts one by one
    #[arg(long, value_name = "MARKER", num_args = 0..=1, require_equals = true,
        default_missing_value = SPLIT_MARKER, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    split_input_file: Option<String>,
    /// Succeed if the errors are those that `// expected-error {{text}}` comments state
    #[arg(long, value_name = "WHICH", value_enum, num_args = 0..=1, require_equals = true,
        default_missing_value = "all")]
    verify_diagnostics: Option<Strictness>,
    /// Changes nothing: any op is read in generic form
    #[arg(long)]
    allow_unregistered_dialect: bool,
    /// Report the time that each step took
    #[arg(long, visible_alias = "mlir-timing")]
    timing: bool,
    #[arg(skip)]
    times: RefCell<IndexMap<&'static str, Duration>>,
}

impl Filter {
    /// Applies `job` to each part of the input. After a failure the output file stays as it was.
    pub fn run(
        &self,
        claims: &Claims,
        job: impl Fn(Source) -> Result<Printed>,
    ) -> Result<ExitCode> {
        if self.file.is_none() && std::io::stdin().is_terminal() {
            Err("name the program's file, or `-` to type it in")?;
        }
        let path = self.file.as_deref().unwrap_or(Path::new("-"));
        let source = self.timed("read", || Source::program(path, &[]))?;
        let parts = match &self.split_input_file {
            Some(marker) => Box::new(split(&source, marker)?) as Box<dyn Iterator<Item = Source>>,
            None => Box::new([source].into_iter()),
        };
        let (mut outputs, mut status) = (vec![], 0);
        for part in parts {
            let expected = self.verify_diagnostics.map(|which| Expectations::of(&part, which));
            let expected = expected.transpose()?;
            let outcome = job(part);
            if let Some(expected) = expected {
                let mismatches = expected.mismatches(outcome.as_ref().err().map(|error| &**error));
                mismatches.iter().for_each(error);
                status |= u8::from(!mismatches.is_empty());
            } else if let Err(refusal) = &outcome {
                error(refusal);
                status = 2;
            }
            // A module holds its text, with all the blank lines.
            outputs.push(outcome.ok().map(|printed| match self.split_input_file {
                Some(_) => Box::new(printed.to_string()),
                None => printed,
            }));
        }
        if status == 0 && claims.is_in_place && outputs.iter().any(Option::is_none) {
            Err(format!(
                "{} is left as it was: writing it in place would drop the parts that have errors",
                path.display()
            ))?;
        }
        if status == 0 || !self.output.is_file() {
            self.timed("print", || self.output.write(joined(&outputs)))?;
        }
        for (step, time) in self.times.borrow().iter().filter(|_| self.timing) {
            note(format_args!("{:9.3} s  {step}", time.as_secs_f64()));
        }
        Ok(status.into())
    }

    pub fn timed<T>(&self, step: &'static str, job: impl FnOnce() -> T) -> T {
        let (start, result) = (Instant::now(), job());
        *self.times.borrow_mut().entry(step).or_default() += start.elapsed();
        result
    }

    pub fn parse(&self, Source { name, text }: Source) -> Result<Module> {
        Ok(self.timed("read", || Module::parse(&name, &text))?)
    }

    pub fn printed(&self, module: Module) -> Printed {
        match self.generic {
            true => Box::new(fmt::from_fn(move |f| module.generic().fmt(f))),
            false => Box::new(module),
        }
    }
}

/// Blank lines in front of each part keep the line numbers of the file.
fn split(source: &Source, marker: &str) -> Result<impl Iterator<Item = Source>> {
    let lines: Vec<&str> = source.text.split_inclusive('\n').collect();
    let cuts = (0..lines.len()).filter(|&line| lines[line].trim_start().starts_with(marker));
    let ends: Vec<usize> = cuts.chain([lines.len()]).collect();
    if ends.len() > MOST_PARTS {
        Err(format!("{} has {} parts, and the limit is {MOST_PARTS}", source.name, ends.len()))?;
    }
    Ok(ends.into_iter().scan(0, move |next, end| {
        let start = std::mem::replace(next, end + 1);
        let text = "\n".repeat(start) + &lines[start..end].concat();
        Some(Source { name: source.name.clone(), text })
    }))
}

/// A part that was refused leaves a gap between its markers.
fn joined(outputs: &[Option<Printed>]) -> impl Display {
    fmt::from_fn(move |f| {
        outputs.iter().enumerate().try_for_each(|(position, output)| {
            if position > 0 {
                writeln!(f, "\n{SPLIT_MARKER}")?;
            }
            output.iter().try_for_each(|output| output.fmt(f))
        })
    })
}
