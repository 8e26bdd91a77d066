//! Loading rule files, and running them within limits.

mod catalogue;
mod examples;
mod load;
mod primitives;

pub use catalogue::{Rule, catalogue};

use crate::{Error, Options, Result};
use egglog::ast::Schedule;
use egglog::{EGraph, Write};
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

/// A user's rules, in egglog's syntax.
#[derive(Clone, Debug)]
pub struct RuleFile {
    name: String,
    text: String,
}

impl RuleFile {
    /// `name` stands in error messages.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into() }
    }
}

/// Where saturation gives up on one e-graph. The program is correct wherever it stops.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// Nodes and facts that rules may add.
    pub nodes: usize,
    /// Rounds that one `saturate` may take.
    pub iterations: usize,
    pub time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self { nodes: 1_000_000, iterations: 100_000, time: Duration::from_secs(60) }
    }
}

/// Why saturation stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Stop {
    /// The groups ran to the end of their order.
    Finished,
    NodeLimit,
    IterationLimit,
    TimeLimit,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Finished => "finished",
            Self::NodeLimit => "stopped at the node limit",
            Self::IterationLimit => "stopped at the iteration limit",
            Self::TimeLimit => "stopped at the time limit, so the result may vary between runs",
        })
    }
}

/// What happened in all the e-graphs saturated so far.
#[derive(Default)]
struct Record {
    stop: Option<Stop>,
    /// By the rule's name.
    matches: BTreeMap<String, usize>,
}

type Filter = dyn Fn(&Rule) -> bool + Send + Sync;

/// The loaded rules, and what they know of the target and the options.
pub struct Rules {
    loaded: load::Loaded,
    options: Options,
    is_kept: Box<Filter>,
    /// Clones of one `EGraph` share its list of changed tables, so two that change at the same time
    /// lose each other's rows. Each thread therefore clones one that was loaded for it alone.
    templates: Mutex<HashMap<ThreadId, EGraph>>,
    record: Mutex<Record>,
}

fn load_with_target(is_kept: &Filter, options: &Options) -> Result<load::Loaded> {
    let mut loaded = load::load(is_kept, options)?;
    let target = options.target.properties(options.thread_count());
    loaded.graph.update(|mut state| {
        if options.fast_math {
            state.add("FastMath", egglog::RawValues(vec![]))?;
        }
        target.iter().try_for_each(|&(name, value)| state.set("target", name, value))
    })?;
    Ok(loaded)
}

impl Rules {
    pub fn load(options: &Options) -> Result<Self> {
        Self::load_without(&[], options)
    }

    /// Also leaves out the rules of these names.
    pub fn load_without(names: &[String], options: &Options) -> Result<Self> {
        let (names, settings) = (names.to_vec(), options.clone());
        let is_kept = move |rule: &Rule| rule.is_enabled(&settings) && !names.contains(&rule.name);
        Self::load_where(Box::new(is_kept), options)
    }

    /// What a named pass runs.
    pub fn only(groups: &[&str], options: &Options) -> Result<Self> {
        let groups: Vec<String> = groups.iter().map(|&group| group.into()).collect();
        Self::load_where(Box::new(move |rule| groups.contains(&rule.group)), options)
    }

    fn load_where(is_kept: Box<Filter>, options: &Options) -> Result<Self> {
        let (loaded, options) = (load_with_target(&is_kept, options)?, options.clone());
        Ok(Self { loaded, options, is_kept, templates: Mutex::default(), record: Mutex::default() })
    }

    /// An e-graph with the language and the rules, and no terms yet. Only this thread may change it.
    pub fn graph(&self) -> EGraph {
        let lock = || self.templates.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut templates, thread) = (lock(), std::thread::current().id());
        if templates.is_empty() {
            templates.insert(thread, self.loaded.graph.clone());
        }
        if let Some(template) = templates.get(&thread) {
            return template.clone();
        }
        drop(templates);
        let loaded = load_with_target(&self.is_kept, &self.options).expect("they loaded before");
        lock().entry(thread).or_insert(loaded.graph).clone()
    }

    /// Runs the groups in their order. Each step of the order has the limits to itself, so a
    /// group that explodes does not starve those after it.
    pub fn saturate(&self, graph: &mut EGraph) -> Result<()> {
        let mut run = Run { rules: self, graph, started: Instant::now(), ceiling: 0, stop: None };
        for step in &self.loaded.order {
            (run.ceiling, run.stop) =
                (run.graph.num_tuples().saturating_add(self.options.limits.nodes), None);
            run.schedule(step)?;
            let mut record = self.record();
            record.stop = record.stop.max(run.stop);
        }
        Ok(())
    }

    fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn gravest_stop(&self) -> Stop {
        self.record().stop.unwrap_or(Stop::Finished)
    }

    pub fn matches(&self) -> BTreeMap<String, usize> {
        self.record().matches.clone()
    }
}

struct Run<'a> {
    rules: &'a Rules,
    graph: &'a mut EGraph,
    started: Instant,
    ceiling: usize,
    stop: Option<Stop>,
}

impl Run<'_> {
    /// Returns whether the e-graph changed.
    fn schedule(&mut self, schedule: &Schedule) -> Result<bool> {
        match schedule {
            Schedule::Run(_, config) => {
                let users = self.rules.loaded.user_groups();
                let also = if config.ruleset == load::USER { users } else { &[] };
                let mut groups = [&config.ruleset].into_iter().chain(also);
                groups.try_fold(false, |changed, group| Ok(self.step(group)? || changed))
            }
            Schedule::Sequence(_, all) => {
                all.iter().try_fold(false, |changed, inner| Ok(self.schedule(inner)? || changed))
            }
            Schedule::Repeat(_, rounds, inner) => self.repeat(inner, *rounds),
            Schedule::Saturate(_, inner) => self.repeat(inner, usize::MAX),
        }
    }

    fn repeat(&mut self, schedule: &Schedule, rounds: usize) -> Result<bool> {
        let mut round = 0;
        while round < rounds && self.schedule(schedule)? {
            round += 1;
            if round >= self.rules.options.limits.iterations {
                self.stop.get_or_insert(Stop::IterationLimit);
            }
        }
        Ok(round > 0)
    }

    fn step(&mut self, group: &str) -> Result<bool> {
        if self.graph.num_tuples() > self.ceiling {
            self.stop.get_or_insert(Stop::NodeLimit);
        } else if self.started.elapsed() > self.rules.options.limits.time {
            self.stop.get_or_insert(Stop::TimeLimit);
        }
        if self.stop.is_some() {
            return Ok(false);
        }
        let in_group = |error| Error::new(format!("in the rule group `{group}`: {error}"));
        let report = self.graph.step_rules(group).map_err(in_group)?;
        let mut record = self.rules.record();
        for (rule, &count) in report.num_matches_per_rule.iter().filter(|(_, count)| **count > 0) {
            // The two directions of a `birewrite` count as one rule.
            let name = rule.strip_suffix("=>").or(rule.strip_suffix("<=")).unwrap_or(rule);
            *record.matches.entry(name.into()).or_default() += count;
        }
        Ok(report.updated)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_rules_load_and_finish_on_an_empty_graph() {
        let rules = Rules::load(&Options::default()).unwrap_or_else(|error| panic!("{error}"));
        rules.saturate(&mut rules.graph()).unwrap();
        assert_eq!(rules.gravest_stop(), Stop::Finished);
    }
}
