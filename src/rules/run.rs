//! Runs the groups in their order on one e-graph, within the limits.

use super::load::{FACTS, USER};
use super::{Phase, Record, Rule, Rules, Stop, Tally, choices, sizes};
use crate::{Error, Limits, Result};
use egglog::ast::Schedule;
use egglog::{Core, EGraph, PureState};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::time::Instant;

/// A user's rule is blamed for a limit unless a built-in one matched this many times as often.
const USERS_WEIGHT: usize = 16;

/// What rules may still do in one round, which could otherwise fill the memory by itself.
#[derive(Clone, Copy)]
struct Allowance {
    matches: usize,
    started: Instant,
    limits: Limits,
    overrun: Option<Stop>,
}

thread_local! {
    static ALLOWANCE: Cell<Option<Allowance>> = const { Cell::new(None) };
}

/// Counts matches against the round's allowance, and ends the round once that or the time is up.
pub fn spend(state: &PureState, matches: usize) {
    let Some(mut left) = ALLOWANCE.get() else { return };
    left.matches += matches;
    if left.matches > left.limits.nodes {
        left.overrun = Some(Stop::NodeLimit);
    } else if left.started.elapsed() > left.limits.time {
        left.overrun = Some(Stop::TimeLimit);
    }
    if left.overrun.is_some() {
        state.trigger_early_stop();
    }
    ALLOWANCE.set(Some(left));
}

struct Run<'a> {
    rules: &'a Rules,
    graph: &'a mut EGraph,
    phase: Phase,
    started: Instant,
    ceiling: usize,
    stop: Option<Stop>,
    tallies: BTreeMap<&'a str, Tally>,
}

/// Each step of the order has the limits to itself, so a group that explodes does not starve those after it.
pub fn saturate(rules: &Rules, graph: &mut EGraph, phase: Phase) -> Result<()> {
    let started = rules.options().started.unwrap_or_else(Instant::now);
    let has_users = !rules.options().rule_files.is_empty();
    sizes::reset();
    for step in &rules.shared.loaded.order {
        let ceiling = graph.num_tuples().saturating_add(rules.shared.options.limits.nodes);
        let mut run =
            Run { rules, graph, phase, started, ceiling, stop: None, tallies: BTreeMap::new() };
        run.schedule(step)?;
        run.report(&mut rules.record());
        if has_users {
            choices::enforce(graph, |table| rules.shared.loaded.is_built_in_table(table))?;
        }
    }
    for (directive, count) in choices::count(graph)? {
        *rules.record().directives.entry(directive).or_default() += count;
    }
    Ok(())
}

impl Run<'_> {
    /// Returns whether the e-graph changed.
    fn schedule(&mut self, schedule: &Schedule) -> Result<bool> {
        match schedule {
            Schedule::Run(_, config) => {
                let users = self.rules.shared.loaded.user_groups();
                let also = if config.ruleset == USER { users } else { &[] };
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
            if round >= self.rules.shared.options.limits.iterations {
                self.stop.get_or_insert(Stop::IterationLimit);
            }
        }
        Ok(round > 0)
    }

    fn step(&mut self, group: &str) -> Result<bool> {
        let (limits, started) = (self.rules.shared.options.limits, self.started);
        let is_users =
            group == USER || self.rules.shared.loaded.user_groups().iter().any(|it| it == group);
        if !is_users && !self.phase.runs(group) {
            return Ok(false);
        }
        if self.graph.num_tuples() > self.ceiling {
            self.stop.get_or_insert(Stop::NodeLimit);
        } else if started.elapsed() > limits.time {
            self.stop.get_or_insert(Stop::TimeLimit);
        }
        if self.stop.is_some() {
            return Ok(false);
        }
        self.rules.shared.loaded.waiting.admit(group, self.graph)?;
        ALLOWANCE.set(Some(Allowance { matches: 0, started, limits, overrun: None }));
        let report = self.graph.step_rules(group);
        self.stop = ALLOWANCE.take().and_then(|left| left.overrun);
        sizes::check()?;
        let report = report.map_err(|error| self.blame(group, &error.to_string()))?;
        for (name, &matches) in &report.num_matches_per_rule {
            let time = report.search_and_apply_time_per_rule.get(name).copied().unwrap_or_default();
            if let Some(rule) = self.rules.named(name) {
                *self.tallies.entry(&rule.name).or_default() += Tally { matches, nodes: 0, time };
            }
        }
        Ok(report.updated)
    }

    /// egglog gives the place of an action that failed, as `In LINE:... of FILE:`, and not its rule.
    fn blame(&self, group: &str, message: &str) -> Error {
        let line =
            message.split_once("In ").and_then(|(_, rest)| rest.split(':').next()?.parse().ok());
        let is_before = |rule: &&Rule| {
            rule.group == group
                && message.contains(&format!(" of {}: ", rule.file))
                && line.is_some_and(|line: usize| rule.line <= line)
        };
        let cause = message.strip_prefix("Panic: ").unwrap_or(message);
        let hint = "; a number overflowed, or a function is undefined there";
        let hint = if message.contains("call of primitive") { hint } else { "" };
        Error::new(match self.rules.all().iter().rfind(is_before) {
            Some(rule) => format!("the rule `{}` failed: {cause}{hint}", rule.name),
            None => format!("a rule of the group `{group}` failed: {cause}{hint}"),
        })
    }

    fn report(self, record: &mut Record) {
        // Analyses match whatever another rule adds, and built-in rules run on what users' rules add.
        let rank = |(&name, tally): (&&str, &Tally)| {
            let rule = self.rules.named(name).filter(|_| tally.matches > 0)?;
            let share = if rule.is_built_in { 1 } else { USERS_WEIGHT };
            let is_choice = rule.group != FACTS || !rule.is_built_in;
            Some((is_choice, tally.matches.saturating_mul(share), name.to_owned()))
        };
        if let Some(stop) = self.stop {
            let busiest = self.tallies.iter().filter_map(rank).max();
            let met = Some((stop, busiest.map(|(_, matches, name)| (matches, name))));
            record.stop = record.stop.take().max(met);
        }
        for (name, tally) in self.tallies {
            *record.tallies.entry(name.into()).or_default() += tally;
        }
    }
}
