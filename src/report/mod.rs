//! What a search found: its stored form, its ranking, and the ways to show it.

mod charts;
mod html;
mod suggest;
mod table;

use crate::search::{Buffer, Region, versioned};
use crate::{Error, Module, Result, Schedule};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt::Write;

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
    /// Those that were measured, the fastest first; then the others, the cheapest first; then those that failed.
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
    pub(crate) regions: Vec<Region>,
    /// By function.
    pub(crate) buffers: BTreeMap<String, Vec<Buffer>>,
    pub(crate) leads: Vec<Lead>,
    /// The keys of the programs whose times add up to its own, and how often each counts.
    pub(crate) parts: BTreeMap<String, usize>,
    /// On tensors.
    #[serde(skip)]
    pub(crate) program: String,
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
pub struct Lead {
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

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Shards {
    held: Vec<usize>,
    of: usize,
}

#[derive(Clone, Copy)]
pub struct Shard(usize, usize);

impl Shard {
    pub fn new((nth, count): (usize, usize)) -> Result<Self> {
        let is_valid = (1..=count).contains(&nth) && count <= 1 << 16;
        is_valid
            .then_some(Self(nth, count))
            .ok_or_else(|| Error::new("a shard is K/N, with 1 <= K <= N <= 65536"))
    }

    pub fn of<T>(self, all: Vec<T>) -> impl Iterator<Item = T> {
        all.into_iter().skip(self.0 - 1).step_by(self.1)
    }
}

/// The start of a program's text.
pub fn excerpt(module: &Module) -> String {
    struct Bounded(String);
    impl Write for Bounded {
        fn write_str(&mut self, text: &str) -> std::fmt::Result {
            let room = MOST_TEXT - self.0.len();
            self.0 += &text[..text.floor_char_boundary(room)];
            if text.len() > room { Err(std::fmt::Error) } else { Ok(()) }
        }
    }
    let mut text = Bounded(String::new());
    let is_cut = write!(text, "{module}").is_err();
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

impl Timing {
    /// The median, and the distance between the quartiles.
    fn summary(&self) -> Option<(f64, f64)> {
        let mut rounds = self.rounds.clone();
        rounds.sort_by(f64::total_cmp);
        let last = rounds.len().checked_sub(1).filter(|_| self.failure.is_none())?;
        Some((
            (rounds[last / 2] + rounds[last.div_ceil(2)]) / 2.0,
            rounds[last - last / 4] - rounds[last / 4],
        ))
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
            regions: vec![],
            buffers: BTreeMap::new(),
            leads: vec![],
            parts: BTreeMap::new(),
            program: String::new(),
        }
    }
}

impl Report {
    pub(crate) fn new(module: &Module, search: String, Shard(nth, of): Shard) -> Self {
        let (file, text) = &*module.source;
        let program = text[..text.floor_char_boundary(MOST_TEXT)].to_owned()
            + if text.len() > MOST_TEXT { "\n…" } else { "" };
        let (shards, timings) = (Shards { held: vec![nth], of }, BTreeMap::new());
        Self {
            version: VERSION,
            file: file.clone(),
            function: None,
            flags: vec![],
            search,
            shards,
            cpu: None,
            rank_correlation: None,
            candidates: vec![],
            timings,
            program,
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

    /// Gives each candidate the sum of its parts' times, and sorts them.
    pub(crate) fn rank(&mut self) {
        for candidate in &mut self.candidates {
            let parts = || {
                candidate.parts.iter().map(|(key, &count)| (self.timings.get(key), count as f64))
            };
            let total = parts().try_fold((0.0, 0.0), |sums, (timing, count)| {
                let (median, spread) = timing?.summary()?;
                Some((sums.0 + count * median, sums.1 + count * spread))
            });
            candidate.failure = parts().find_map(|(timing, _)| timing?.failure.clone());
            (candidate.measured_seconds, candidate.spread_seconds) =
                total.filter(|_| !candidate.parts.is_empty()).unzip();
        }
        let time = |candidate: &Candidate| candidate.measured_seconds.unwrap_or(f64::INFINITY);
        self.candidates.sort_by(|a, b| {
            let by_failure = a.failure.is_some().cmp(&b.failure.is_some());
            by_failure.then(time(a).total_cmp(&time(b))).then(a.model_rank.cmp(&b.model_rank))
        });
        self.rank_correlation = self.correlation();
    }

    /// Joins the shards of one search. Timings from different CPUs are refused, unless `cpu` names
    /// the one whose timings to keep.
    pub fn merge(shards: Vec<Self>, cpu: Option<&str>) -> Result<Self> {
        let mut cpus: Vec<String> = shards.iter().filter_map(|shard| shard.cpu.clone()).collect();
        cpus.sort();
        cpus.dedup();
        let kept = match (cpu, &cpus[..]) {
            (Some(cpu), _) if cpus.iter().any(|other| other == cpu) => Some(cpu.to_owned()),
            (None, [] | [_]) => cpus.pop(),
            _ => {
                return Err(Error::new(format!(
                    "timings from different CPUs cannot be ranked together. Name one of {cpus:?} with --cpu"
                )));
            }
        };
        let Some(first) = shards.first() else {
            return Err(Error::new("there are no shards to merge"));
        };
        let mut all =
            Self { cpu: kept, candidates: vec![], timings: BTreeMap::new(), ..first.clone() };
        all.shards.held.clear();
        for (nth, shard) in shards.into_iter().enumerate() {
            if (&shard.search, shard.shards.of) != (&all.search, all.shards.of) {
                return Err(Error::new(format!(
                    "report {} is from another search than the first: all shards need the same program, flags, target and N",
                    nth + 1
                )));
            }
            if let Some(twice) =
                shard.shards.held.iter().find(|held| all.shards.held.contains(held))
            {
                return Err(Error::new(format!("shard {twice}/{} is given twice", all.shards.of)));
            }
            all.shards.held.extend(shard.shards.held);
            all.candidates.extend(shard.candidates);
            all.timings.extend(shard.timings.into_iter().filter(|_| shard.cpu == all.cpu));
        }
        all.shards.held.sort_unstable();
        all.rank();
        Ok(all)
    }

    /// The shards of its search that it does not hold, counted from 1.
    pub fn missing_shards(&self) -> Vec<usize> {
        (1..=self.shards.of).filter(|nth| !self.shards.held.contains(nth)).collect()
    }

    fn correlation(&self) -> Option<f64> {
        let both = self
            .candidates
            .iter()
            .filter_map(|one| one.predicted_seconds.zip(one.measured_seconds));
        let (predicted, measured): (Vec<f64>, Vec<f64>) = both.unzip();
        // Each value's rank, less the mean rank. Equal values share theirs.
        let ranks = |values: &[f64]| -> Vec<f64> {
            let rank = |value: &f64| {
                values.iter().map(|other| f64::from(value.total_cmp(other) as i8)).sum()
            };
            values.iter().map(rank).collect()
        };
        let (x, y) = (ranks(&predicted), ranks(&measured));
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        Some(dot(&x, &y) / (dot(&x, &x) * dot(&y, &y)).sqrt())
            .filter(|rho| x.len() >= 3 && rho.is_finite())
    }
}
