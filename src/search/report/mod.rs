//! What a search found, in the form in which it is stored.

mod charts;
mod html;
mod rank;
mod shards;
mod suggest;
mod table;

pub use shards::Shard;

use crate::replay::{Buffer, versioned};
use crate::search::Region;
use crate::{Error, Module, Result, Schedule};
use serde::{Deserialize, Serialize};
use shards::Shards;
use std::collections::BTreeMap;
use std::fmt::{Display, Write};

const VERSION: u32 = 1;
/// A page shows no more of a program.
const MOST_TEXT: usize = 200_000;

/// The candidates of one search. `Display` prints them as a table.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    version: u32,
    file: String,
    /// The function that was named, or measured.
    pub(crate) function: Option<String>,
    /// The optimiser's flags, for the commands that `suggestions` gives.
    pub flags: Vec<String>,
    /// Equal in reports that have the same candidates.
    search: String,
    /// Which shares of the search this is, out of how many.
    shards: Shards,
    pub(crate) cpu: Option<String>,
    /// Spearman's, of predicted and measured time, if at least three candidates have both.
    pub rank_correlation: Option<f64>,
    /// The model ranks of the candidates that are within noise of the fastest, if there are several. The lowest comes first in `candidates`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub within_noise: Vec<usize>,
    /// The best; the others that were measured, the fastest first; the rest, the cheapest first; then those that failed.
    pub candidates: Vec<Candidate>,
    /// By the key of a part.
    pub(crate) timings: BTreeMap<String, Timing>,
    #[serde(skip)]
    program: String,
}

/// One program, and what is known of its cost. `None` is unknown.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Candidate {
    /// Its place by the cost model, from 1.
    pub model_rank: usize,
    pub predicted_seconds: Option<f64>,
    /// The median of the rounds.
    pub measured_seconds: Option<f64>,
    /// The range of the middle half of the rounds.
    pub spread_seconds: Option<f64>,
    /// How it crashed, hung or gave a wrong result.
    pub failure: Option<String>,
    /// Set if it is there for comparison.
    pub control: Option<Control>,
    pub peak_bytes: Option<u64>,
    pub registers: u32,
    pub code_ops: usize,
    pub copies: usize,
    /// The resources that it runs out of.
    pub cliffs: Vec<String>,
    /// Of the text that `opt` prints under its schedule.
    pub sha256: String,
    pub schedule: Schedule,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) stated: Vec<StatedPolicy>,
    pub(crate) regions: Vec<Region>,
    /// By function.
    pub(crate) buffers: BTreeMap<String, Vec<Buffer>>,
    #[serde(rename = "leads")]
    pub(crate) sensitivities: Vec<Sensitivity>,
    /// The keys of the programs whose times add up to its own, and how often each counts.
    pub(crate) parts: BTreeMap<String, usize>,
    /// On tensors.
    #[serde(skip)]
    pub(crate) program: String,
}

/// A loop's own policy, which a search obeys.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StatedPolicy {
    pub function: String,
    pub op: usize,
    pub at: String,
    /// As Loom writes it.
    pub policy: String,
}

/// Why a candidate is in a report whatever its price.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Control {
    /// No tiles or threads, and no loop unrolled or pipelined.
    Serial,
    UnrollOnly,
    PipelineOnly,
    /// What the others vary one policy of.
    Baseline,
    /// Drawn at random.
    Sample,
}

/// A policy that much of a candidate's price depends on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sensitivity {
    pub policy: String,
    /// The public function to measure it by, where there are several.
    pub function: Option<String>,
    pub at: String,
    pub chosen: String,
    /// The cheapest other choice.
    pub alternative: String,
    /// Of the price: what depends on it, and what the alternative would add.
    pub share: f64,
    pub extra: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    /// The median seconds of each.
    pub rounds: Vec<f64>,
    pub failure: Option<String>,
}

/// The start of a program's text.
pub fn excerpt(program: impl Display) -> String {
    struct Bounded(String);
    impl Write for Bounded {
        fn write_str(&mut self, text: &str) -> std::fmt::Result {
            let room = MOST_TEXT - self.0.len();
            self.0 += &text[..text.floor_char_boundary(room)];
            if text.len() > room { Err(std::fmt::Error) } else { Ok(()) }
        }
    }
    let mut text = Bounded(String::new());
    let is_cut = write!(text, "{program}").is_err();
    text.0 + if is_cut { "\n…" } else { "" }
}

pub fn bytes(count: u64) -> String {
    indicatif::BinaryBytes(count).to_string()
}

fn seconds(time: Option<f64>) -> String {
    match time {
        None => "?".into(),
        Some(time @ ..1e-6) => format!("{:.1} ns", time * 1e9),
        Some(time @ ..1e-3) => format!("{:.1} µs", time * 1e6),
        Some(time @ ..1.0) => format!("{:.3} ms", time * 1e3),
        Some(time) => format!("{time:.3} s"),
    }
}

impl Candidate {
    pub(crate) fn new(schedule: Schedule) -> Self {
        Self {
            model_rank: 0,
            predicted_seconds: None,
            measured_seconds: None,
            spread_seconds: None,
            failure: None,
            control: None,
            peak_bytes: None,
            registers: 0,
            code_ops: 0,
            copies: 0,
            cliffs: vec![],
            sha256: String::new(),
            schedule,
            stated: vec![],
            regions: vec![],
            buffers: BTreeMap::new(),
            sensitivities: vec![],
            parts: BTreeMap::new(),
            program: String::new(),
        }
    }
}

impl Report {
    pub(crate) fn new(module: &Module, search: String, shard: Shard) -> Self {
        let (file, text) = &*module.source;
        Self {
            version: VERSION,
            file: file.clone(),
            function: None,
            flags: vec![],
            search,
            shards: shard.into(),
            cpu: None,
            rank_correlation: None,
            within_noise: vec![],
            candidates: vec![],
            timings: BTreeMap::new(),
            program: excerpt(text),
        }
    }

    pub fn from_json(text: &str) -> Result<Self> {
        let report: Self = versioned(text, "report", VERSION)?;
        Shard::new((1, report.shards.of))?;
        Ok(report)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is a string") + "\n"
    }

    /// The first candidate, unless all have failed.
    pub fn best(&self) -> Result<&Candidate> {
        let best = self.candidates.first().filter(|best| best.failure.is_none());
        best.ok_or_else(|| Error::new("the report has no candidate that works"))
    }
}

impl Schedule {
    /// Reads a schedule file, or the schedule of a report's first candidate.
    pub fn from_json(text: &str) -> Result<Self> {
        match Report::from_json(text) {
            Ok(report) => report.best()?.schedule.clone().checked(),
            Err(_) => Self::read(text),
        }
    }
}
