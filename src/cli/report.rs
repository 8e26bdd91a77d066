//! What `check` and `rules check` found: as text, as JSON, as JUnit XML, and as files to replay.

use super::Result;
use super::saved;
use nestegg::Counterexample;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// An input with more elements is only saved.
const MOST_PRINTED: i64 = 32;

/// In rising order of what decides the exit status.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Agrees,
    Unchecked,
    Differs,
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(match status {
            Status::Agrees => 0,
            Status::Differs => 1,
            Status::Unchecked => 2,
        })
    }
}

#[derive(serde::Serialize)]
pub struct Entry {
    pub name: String,
    pub status: Status,
    /// Valid cases, where none differed.
    pub cases: Option<usize>,
    pub message: String,
    /// Where the counterexample lies.
    pub saved: Option<String>,
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}: {}", self.name, self.message)
    }
}

/// The elements and the empty lists that it takes to print an array, at most.
pub fn places(array: &nestegg::Array) -> i64 {
    array.shape().iter().fold(1, |count, &size| count.saturating_mul(size.max(1)))
}

/// Saves a counterexample in `folder`, or else in a new temporary one, and describes it.
pub fn save(found: &Counterexample, folder: Option<&Path>) -> Result<(String, PathBuf)> {
    let made = match folder {
        Some(folder) => std::fs::create_dir_all(folder).map(|()| folder.to_owned()),
        None => tempfile::Builder::new()
            .prefix("nestegg-")
            .tempdir_in(std::env::temp_dir())
            .map(|folder| folder.keep()),
    };
    let folder = made.map_err(|error| {
        format!("{}\ncannot make a folder to save this in: {error}", found.cause)
    })?;
    let quoted = |word: &str| shlex::try_quote(word).map(String::from);
    let (mut text, mut flags) = (found.cause.clone(), String::new());
    for (position, input) in found.call.iter().flat_map(|call| &call.inputs).enumerate() {
        let mut bytes = vec![];
        input.write_npy(&mut bytes)?;
        let path = saved::write(&folder, &format!("input{position}.npy"), &bytes)?;
        flags += &format!(" --input {}", quoted(&path.to_string_lossy())?);
        if places(input) <= MOST_PRINTED {
            text += &format!("\n  input {position} = {input}");
        }
    }
    text += if found.call.is_some() { "\nto replay it:" } else { "\nthe program is saved as" };
    for (side, (name, program)) in found.programs.iter().enumerate() {
        let extension = if name.ends_with(".loom") { "loom" } else { "mlir" };
        let name = format!("{}.{extension}", ["original", "other"][side]);
        let path = saved::write(&folder, &name, program.as_bytes())?;
        let path = quoted(&path.to_string_lossy())?;
        text += &match &found.call {
            Some(call) => {
                let (function, seed, threads) =
                    (quoted(&call.functions[side])?, call.seed, call.workers);
                format!(
                    "\n  nestegg run {path} --function={function} --seed {seed} --threads {threads}{flags}"
                )
            }
            None => format!(" {path}"),
        };
    }
    Ok((text, folder))
}

pub fn json(entries: &[Entry], seed: u64) -> String {
    format!("{:#}\n", serde_json::json!({ "version": 1, "seed": seed, "checks": entries }))
}

pub fn junit(entries: &[Entry]) -> String {
    let count = |status| entries.iter().filter(|entry| entry.status == status).count();
    let (tests, failures, errors) =
        (entries.len(), count(Status::Differs), count(Status::Unchecked));
    let case = |entry: &Entry| {
        let tag = match entry.status {
            Status::Agrees => "system-out",
            Status::Differs => "failure",
            Status::Unchecked => "error",
        };
        let (name, message) = (escaped(&entry.name), escaped(&entry.message));
        format!(
            "  <testcase classname=\"nestegg\" name=\"{name}\"><{tag}>{message}</{tag}></testcase>\n"
        )
    };
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <testsuite name=\"nestegg check\" tests=\"{tests}\" failures=\"{failures}\" errors=\"{errors}\">\n{}</testsuite>\n",
        entries.iter().map(case).collect::<String>()
    )
}

fn escaped(text: &str) -> String {
    let escape = |c: char| match c {
        '&' | '<' | '>' | '"' => format!("&#{};", u32::from(c)),
        '\n' | '\t' | ' '..='\u{fffd}' | '\u{10000}'.. => c.into(),
        _ => char::REPLACEMENT_CHARACTER.into(),
    };
    text.chars().map(escape).collect()
}
