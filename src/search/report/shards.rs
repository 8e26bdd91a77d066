//! Shares of one search, and the joining of their reports.

use super::Report;
use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shards {
    held: Vec<usize>,
    pub of: usize,
}

/// The K-th of N shares, counted from 1.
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

impl From<Shard> for Shards {
    fn from(Shard(nth, of): Shard) -> Self {
        Self { held: vec![nth], of }
    }
}

impl Report {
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
}
