//! What is known of each mutant so far, kept in a file so that a run can go on where another stopped.

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions};
use std::io::{Result, Write};
use std::path::Path;
use std::sync::Mutex;

/// Each line has a stage, a mutant, a verdict and its details, between tabs.
pub struct Ledger {
    known: BTreeMap<(String, String), String>,
    file: Option<Mutex<File>>,
}

impl Ledger {
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let file =
            path.map(|it| OpenOptions::new().append(true).create(true).open(it)).transpose()?;
        let text = path.map(std::fs::read_to_string).transpose()?.unwrap_or_default();
        let entry = |line: &str| match Vec::from_iter(line.split('\t'))[..] {
            [stage, mutant, verdict, _] => Some(((stage.into(), mutant.into()), verdict.into())),
            _ => None,
        };
        Ok(Self { known: text.lines().filter_map(entry).collect(), file: file.map(Mutex::new) })
    }

    pub fn verdict(&self, stage: &str, mutant: &str) -> Option<&str> {
        self.known.get(&(stage.into(), mutant.into())).map(String::as_str)
    }

    /// The verdict that is known, or else that of the job, which also gives the details.
    pub fn or_else(
        &self,
        stage: &str,
        mutant: &str,
        job: impl FnOnce() -> (&'static str, String),
    ) -> String {
        self.verdict(stage, mutant).map(String::from).unwrap_or_else(|| {
            let (started, (verdict, details)) = (std::time::Instant::now(), job());
            let (details, seconds) =
                (details.replace(['\n', '\t'], " "), started.elapsed().as_secs_f64());
            let line = format!("{stage}\t{mutant}\t{verdict}\t{seconds:.2} s, {details}\n");
            match &self.file {
                Some(file) => {
                    file.lock().unwrap().write_all(line.as_bytes()).expect("the file takes it")
                }
                None => print!("{line}"),
            }
            verdict.into()
        })
    }
}
