//! Loading rule files, and running them within limits.

mod catalogue;
mod choices;
mod examples;
mod guards;
mod hooks;
mod literals;
mod load;
mod loop_primitives;
mod lowerings;
mod ops;
pub mod plain;
mod primitives;
mod run;
mod sizes;
mod statements;
pub mod trace;
mod waiting;
mod written;

pub use catalogue::{Rule, catalogue, language};
pub(crate) use load::embedded;
pub use ops::matched_with_flags;
pub use primitives::Primitive;
pub use statements::{Statement, statements};

use crate::{Options, Result};
use egglog::{EGraph, Write};
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::ops::AddAssign;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::ThreadId;
use std::time::Duration;
use trace::History;

/// Which of a function's e-graphs is saturated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Layouts,
    Control,
    Tensors,
    Places,
    Schedules,
    /// The examples in a rule file.
    Examples,
}

impl Phase {
    /// Whether it is the one whose choices a built-in group makes.
    pub fn is_home_of(self, group: &str) -> bool {
        self == match group {
            "loops-raising"
            | "loops-memory"
            | "loops-nests"
            | "loops-order"
            | "fast-math-recurrences" => Self::Control,
            "layouts" | "layouts-moves" | "winograd" => Self::Layouts,
            "in-place" => Self::Places,
            "loops" | "schedules" => Self::Schedules,
            _ => Self::Tensors,
        }
    }

    fn runs(self, group: &str) -> bool {
        self.is_home_of(group)
            || matches!(
                (self, group),
                (Self::Examples, _)
                    | (_, load::FACTS)
                    | (Self::Layouts, "views" | "kernels" | "kernels-gpu")
                    | (Self::Control, "views" | "kernels" | "kernels-gpu" | "fast-math-functions")
            )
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

/// What one rule did.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub matches: usize,
    /// The terms and facts that it was the first to add. Only traced rules count them.
    pub nodes: usize,
    pub time: Duration,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, more: Self) {
        self.matches += more.matches;
        self.nodes += more.nodes;
        self.time += more.time;
    }
}

/// What happened in all the e-graphs saturated so far.
#[derive(Default)]
struct Record {
    /// The gravest stop, and the weight and the name of the rule that matched most on the way to it.
    stop: Option<(Stop, Option<(usize, String)>)>,
    /// By the rule's name.
    tallies: BTreeMap<String, Tally>,
    directives: choices::Counts,
    warnings: Vec<String>,
}

type Filter = dyn Fn(&Rule) -> bool + Send + Sync;

/// The loaded rules, and what they know of the target and the options.
pub struct Rules {
    shared: Arc<Shared>,
    record: Mutex<Record>,
}

struct Shared {
    loaded: load::Loaded,
    options: Options,
    is_kept: Box<Filter>,
    /// Clones of one `EGraph` share its list of changed tables, so two that change at the same time
    /// lose each other's rows. Each thread therefore clones one that was loaded for it alone.
    templates: Mutex<HashMap<ThreadId, EGraph>>,
}

fn load_with_target(is_kept: &Filter, is_traced: bool, options: &Options) -> Result<load::Loaded> {
    let mut loaded = load::load(is_kept, is_traced, options)?;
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
        Self::load_if(|_| true, options)
    }

    /// Also leaves out the rules that fail the test.
    pub fn load_if(
        is_wanted: impl Fn(&Rule) -> bool + Send + Sync + 'static,
        options: &Options,
    ) -> Result<Self> {
        let settings = options.clone();
        Self::new(
            Box::new(move |rule| rule.is_enabled(&settings) && is_wanted(rule)),
            false,
            options,
        )
    }

    /// Slower rules, which leave a `History` in each e-graph that they saturate.
    pub fn traced(options: &Options) -> Result<Self> {
        let settings = options.clone();
        Self::new(Box::new(move |rule| rule.is_enabled(&settings)), true, options)
    }

    /// What a named pass runs.
    pub fn only(groups: &[&str], options: &Options) -> Result<Self> {
        let groups: Vec<String> = groups.iter().map(|&group| group.into()).collect();
        let is_kept = move |rule: &Rule| rule.group == load::FACTS || groups.contains(&rule.group);
        Self::new(Box::new(is_kept), false, options)
    }

    fn new(is_kept: Box<Filter>, is_traced: bool, options: &Options) -> Result<Self> {
        let (loaded, options) = (load_with_target(&is_kept, is_traced, options)?, options.clone());
        let shared = Arc::new(Shared { loaded, options, is_kept, templates: Mutex::default() });
        Ok(Self { shared, record: Mutex::default() })
    }

    /// The same rules, with nothing recorded yet.
    pub fn afresh(&self) -> Self {
        Self { shared: self.shared.clone(), record: Mutex::default() }
    }

    pub fn options(&self) -> &Options {
        &self.shared.options
    }

    /// Whether a rule that passes the test is among those that run.
    pub fn runs_any(&self, test: impl Fn(&Rule) -> bool) -> bool {
        self.all().iter().any(|rule| test(rule) && (self.shared.is_kept)(rule))
    }

    /// Every rule of every file, whether it runs or not.
    pub fn all(&self) -> &[Rule] {
        &self.shared.loaded.rules
    }

    /// Takes egglog's name, in which the two directions of a `birewrite` differ.
    pub fn named(&self, name: &str) -> Option<&Rule> {
        self.shared.loaded.numbers.get(name).map(|&number| &self.all()[number])
    }

    /// An e-graph with the language and the rules, and no terms yet. Only this thread may change it.
    pub fn graph(&self) -> EGraph {
        let Shared { loaded, options, is_kept, templates } = &*self.shared;
        let lock = || templates.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut templates, thread) = (lock(), std::thread::current().id());
        if templates.is_empty() {
            templates.insert(thread, loaded.graph.clone());
        }
        if let Some(template) = templates.get(&thread) {
            return template.clone();
        }
        drop(templates);
        let again = load_with_target(is_kept, loaded.layouts.is_some(), options);
        lock().entry(thread).or_insert(again.expect("they loaded before").graph).clone()
    }

    /// Runs the groups in their order.
    pub fn saturate(&self, graph: &mut EGraph, phase: Phase) -> Result<()> {
        let Some(layouts) = &self.shared.loaded.layouts else {
            return run::saturate(self, graph, phase);
        };
        let history =
            History::record(graph, layouts.clone(), |graph| run::saturate(self, graph, phase))?;
        for (rule, nodes) in history.nodes_by_rule() {
            self.record().tallies.entry(self.all()[rule].name.clone()).or_default().nodes += nodes;
        }
        *graph.extension_state_or_default() = Some(Arc::new(history));
        Ok(())
    }

    fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn gravest_stop(&self) -> Stop {
        let stop = self.record().stop.as_ref().map_or(Stop::Finished, |(stop, _)| *stop);
        if self.options().is_out_of_time() { Stop::TimeLimit } else { stop }
    }

    /// The rule that did most to meet the limit that `gravest_stop` names.
    pub fn runaway(&self) -> Option<String> {
        self.record().stop.clone()?.1.map(|(_, name)| name)
    }

    /// By name, of the rules that have matched.
    pub fn tallies(&self) -> BTreeMap<String, Tally> {
        let mut tallies = self.record().tallies.clone();
        tallies.retain(|_, tally| tally.matches > 0);
        tallies
    }

    /// What users' rules have forced and forbidden.
    pub fn directives(&self) -> choices::Counts {
        self.record().directives.clone()
    }

    /// For `Optimised::warnings`.
    pub fn warn(&self, warning: String) {
        self.record().warnings.push(warning);
    }

    pub fn warnings(&self) -> Vec<String> {
        self.record().warnings.clone()
    }

    pub fn matches(&self) -> BTreeMap<String, usize> {
        self.tallies().into_iter().map(|(name, tally)| (name, tally.matches)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_rules_load_and_finish_on_an_empty_graph() {
        let rules = Rules::load(&Options::default()).unwrap_or_else(|error| panic!("{error}"));
        rules.saturate(&mut rules.graph(), Phase::Examples).unwrap();
        assert_eq!(rules.gravest_stop(), Stop::Finished);
    }
}
