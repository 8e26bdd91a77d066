//! The file of measurements. Each is one appended line, so a kill loses none that was finished.

use super::report::Timing;
use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

const VERSION: u32 = 1;
/// How the failure of a run that met its limit starts.
const HUNG: &str = "hung";
const START_OF_A_LINE: &[u8] = b"{\"version\":";

#[derive(Serialize, Deserialize)]
struct Line {
    version: u32,
    cpu: String,
    part: String,
    #[serde(flatten)]
    finding: Finding,
    /// Beside a failure: the limit on a run's time, in seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    timeout: Option<f64>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    /// The median of one round of calls. The part has passed its check.
    Seconds(f64),
    Failure(String),
    /// What came before is void.
    Forgotten(bool),
}

pub struct Journal {
    file: Option<(File, PathBuf)>,
    cpu: String,
    /// What was found on this kind of CPU, by the part's key.
    timings: BTreeMap<String, Timing>,
    timeout: Duration,
}

fn failed(path: &Path, why: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot keep measurements in {}: {why}", path.display()))
}

fn open(path: &Path) -> io::Result<(File, Vec<u8>)> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let (file, mut bytes) =
        (File::options().read(true).append(true).create(true).open(path)?, vec![]);
    (&file).take(file.metadata()?.len()).read_to_end(&mut bytes)?;
    Ok((file, bytes))
}

impl Journal {
    /// With no path it is kept only in memory. A run that met a lower limit than `timeout` counts as not yet made.
    pub fn open(path: Option<&Path>, cpu: String, timeout: Duration) -> Result<Self> {
        let mut journal = Self { file: None, cpu, timings: BTreeMap::new(), timeout };
        let Some(path) = path else { return Ok(journal) };
        let (mut file, bytes) = open(path).map_err(|error| failed(path, error))?;
        for (number, text) in bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).enumerate()
        {
            let is_cut_short =
                text.starts_with(START_OF_A_LINE) || START_OF_A_LINE.starts_with(text);
            match serde_json::from_slice::<Line>(text) {
                Ok(line) if line.version == VERSION && line.cpu == journal.cpu => {
                    journal.learn(line)
                }
                Ok(line) if line.version == VERSION => {}
                Err(error) if !error.is_data() && is_cut_short => {}
                _ => {
                    return Err(failed(
                        path,
                        format!("line {} is no measurement of version {VERSION}", number + 1),
                    ));
                }
            }
        }
        if bytes.last().is_some_and(|&byte| byte != b'\n') {
            file.write_all(b"\n").map_err(|error| failed(path, error))?;
        }
        journal.file = Some((file, path.into()));
        Ok(journal)
    }

    fn learn(&mut self, Line { part, finding, timeout, .. }: Line) {
        let is_raised = timeout.is_none_or(|then| then + 1e-9 < self.timeout.as_secs_f64());
        let timing = self.timings.entry(part).or_default();
        match finding {
            Finding::Seconds(seconds) => {
                timing.rounds.push(seconds);
                timing.failure.take_if(|why| why.starts_with(HUNG));
            }
            Finding::Failure(why) if why.starts_with(HUNG) && is_raised => {}
            Finding::Failure(why) => timing.failure = Some(why),
            Finding::Forgotten(_) => *timing = Timing::default(),
        }
    }

    pub fn record(&mut self, part: &str, finding: Finding) -> Result<()> {
        let timeout = matches!(finding, Finding::Failure(_)).then_some(self.timeout.as_secs_f64());
        let line =
            Line { version: VERSION, cpu: self.cpu.clone(), part: part.into(), finding, timeout };
        if let Some((file, path)) = &mut self.file {
            let text = serde_json::to_string(&line).map_err(|error| failed(path, error))? + "\n";
            file.write_all(text.as_bytes()).map_err(|error| failed(path, error))?;
        }
        self.learn(line);
        Ok(())
    }

    pub fn timing(&self, part: &str) -> Timing {
        self.timings.get(part).cloned().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_loads_past_a_torn_line_and_keeps_cpus_apart() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, include_str!("../../tests/formats/measurements-1.jsonl")).unwrap();
        let open = || Journal::open(Some(file.path()), "one".into(), Duration::MAX).unwrap();
        open().record("a", Finding::Seconds(3.0)).unwrap();
        assert_eq!(open().timing("a").rounds, [1.0, 2.0, 3.0]);
        assert_eq!(open().timing("b").failure.as_deref(), Some("it crashed"));
        assert_eq!(open().timing("c"), Timing::default());
    }

    #[test]
    fn a_hang_stands_only_until_the_limit_is_raised() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let open = |limit| {
            Journal::open(Some(file.path()), "one".into(), Duration::from_secs(limit)).unwrap()
        };
        open(3).record("slow", Finding::Failure("hung: no result after 3.0s".into())).unwrap();
        open(3).record("bad", Finding::Failure("it crashed".into())).unwrap();
        let has_failed = |part| [2, 3, 4].map(|limit| open(limit).timing(part).failure.is_some());
        assert_eq!([has_failed("slow"), has_failed("bad")], [[true, true, false], [true; 3]]);
        open(4).record("slow", Finding::Seconds(3.5)).unwrap();
        assert_eq!(open(3).timing("slow"), Timing { rounds: vec![3.5], failure: None });
    }

    #[test]
    fn another_file_is_left_alone() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "notes").unwrap();
        let error = Journal::open(Some(file.path()), "one".into(), Duration::MAX).err().unwrap();
        assert!(error.to_string().contains("line 1 is no measurement"));
        assert_eq!(fs::read_to_string(&file).unwrap(), "notes");
    }
}
