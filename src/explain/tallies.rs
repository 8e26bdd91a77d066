//! The table of what each rule did.

use super::Study;
use crate::Stage;
use crate::extract::{Obstacle, Offer, Verdict};
use crate::ir::Lines;
use crate::lang::directives::Verb;
use crate::pipeline::lower_chosen;
use crate::rules::Tally;
use std::collections::{BTreeMap, BTreeSet};

/// Nothing, if it has no lines.
fn section(title: &str, lines: impl Iterator<Item = String>) -> String {
    let lines: String = lines.map(|line| format!("  {line}\n")).collect();
    if lines.is_empty() { lines } else { format!("{title}:\n{lines}\n") }
}

fn directed(((rule, verb, table), count): (&(String, Verb, String), &usize)) -> String {
    let verb = if *verb == Verb::Force { "forces" } else { "forbids" };
    format!("`{rule}` {verb} {count} of `{table}`")
}

impl Study<'_> {
    /// Each rule's matches, nodes and time, by whether the chosen program rests on it.
    pub fn rules(&self) -> String {
        let (mut terms, traced) = (self.plain.tallies(), self.traced.tallies());
        for (name, tally) in &mut terms {
            tally.nodes = traced.get(name).map_or(0, |traced| traced.nodes);
        }
        let mut used = BTreeSet::new();
        for function in &self.functions {
            let rules = function.derivation.firings.iter().map(|&it| function.history.rule(it));
            used.extend(rules.map(|rule| &self.traced.all()[rule].name));
        }
        let later = self.traced.afresh();
        let lowered = lower_chosen(&mut self.module.root.clone(), &later, self.options, Stage::Cf);
        let mut directives = later.directives();
        directives.extend(self.plain.directives());
        let mut later = later.tallies();
        let has_lost = |name: &&String| !used.contains(name);
        let lost = self.lost_offers(&terms.keys().chain(later.keys()).filter(has_lost).collect());
        later.retain(|name, _| !terms.contains_key(name));
        let (led, others) = terms.into_iter().partition(|(name, _)| used.contains(name));
        let mut text = [
            section("choices that your rules force or forbid", directives.iter().map(directed)),
            self.offers(),
            section("offers of your rules that lost", lost.into_iter()),
            self.table("rules that led to the chosen terms and kernels", &led),
            self.table("other rules that matched them", &others),
            self.table("rules that offered places and loop schedules", &later),
        ]
        .concat();
        text.extend(
            lowered.err().map(|error| format!("lowering stops: {}\n\n", self.module.locate(error))),
        );
        text
    }

    /// What became of each offer for a loop, a load or a scalar op.
    fn offers(&self) -> String {
        let lines = Lines::of(&self.module.source.1);
        let line = |offer: &Offer| {
            let Offer { span, op, cycles_as_written: written, cycles, verdict, .. } = offer;
            let number = lines.at(*span);
            let verdict = match verdict {
                Verdict::Taken => "replaced",
                Verdict::Reordered(it) => match (it.strip, it.is_interchanged) {
                    (None, false) => "split",
                    (None, true) => "interchanged",
                    (_, false) => "shared among threads",
                    (_, true) => "interchanged, and shared among threads",
                },
                Verdict::Serial(obstacle) => {
                    return format!(
                        "{op}, line {number}: serial, as {}",
                        why_serial(obstacle, &lines)
                    );
                }
                Verdict::Dearer => "kept, as the offer is no cheaper",
                Verdict::Needed => {
                    "kept, as its effects, its stated policy or another result need it"
                }
            };
            format!(
                "{op}, line {number}: {verdict} ({cycles:.1} cycles against {written:.1} as written)"
            )
        };
        let offers = self.functions.iter().flat_map(|function| &function.saturated.offers);
        section("offers for loops, loads and scalar ops", offers.map(line))
    }

    /// In the order of the rule files.
    fn table(&self, title: &str, tallies: &BTreeMap<String, Tally>) -> String {
        if tallies.is_empty() {
            return format!("{title}: none\n\n");
        }
        let names = self.plain.all().iter().map(|rule| rule.name.len()).max().unwrap_or(0);
        let groups = self.plain.all().iter().map(|rule| rule.group.len()).max().unwrap_or(0);
        let mut text = format!(
            "{title}:\n  {:names$}  {:groups$}  matches    nodes       ms\n",
            "rule", "group"
        );
        for rule in self.plain.all() {
            if let Some(Tally { matches, nodes, time }) = tallies.get(&rule.name) {
                let (name, group, time) = (&rule.name, &rule.group, time.as_secs_f64() * 1e3);
                text +=
                    &format!("  {name:names$}  {group:groups$} {matches:8} {nodes:8} {time:8.2}\n");
            }
        }
        text + "\n"
    }
}

fn why_serial(obstacle: &Obstacle, lines: &Lines) -> String {
    let (earlier, later) = match obstacle {
        Obstacle::Dependence(earlier, later) => (earlier, later),
        Obstacle::CarriedValue => return "it carries a value that is no fold".into(),
        Obstacle::Unknown => {
            return "it does more than load and store, or its step is not a constant `index`"
                .into();
        }
    };
    format!(
        "a later trip may {} on line {} what an earlier one {} on line {}",
        if later.writes { "write" } else { "read" },
        lines.at(later.span),
        if earlier.writes { "wrote" } else { "read" },
        lines.at(earlier.span),
    )
}
