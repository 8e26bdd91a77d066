//! Compiles parts in parallel, checks each against the unoptimised program, and times them in turn.

use super::agreement::Expected;
use super::journal::{Finding, Journal};
use super::parts::Part;
use super::report::Timing;
use crate::native::{Call, Reply, Request, cpu_name, tools};
use crate::{Array, Error, Executable, Module, Options, Result};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Each part is timed this often, in a new process and for this long. A shared machine is slow for
/// longer than a round, so many short rounds tell more than few long ones.
const ROUNDS: usize = 11;
const ROUND: Duration = Duration::from_millis(20);
/// The unoptimised program may take this many times a candidate's limit.
const PATIENCE: u32 = 20;
const MOST_ACCEPTED: usize = 4;

/// How to measure. Start from `MeasureOptions::default()`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MeasureOptions {
    /// Stops compiling and timing this long after the search began.
    pub budget: Option<Duration>,
    /// A run that takes longer is recorded as hanging, until this is raised. Where the unoptimised program is quick, less is allowed.
    pub timeout: Duration,
    /// Measurements are appended to this file, and those found there are not taken again.
    pub journal: Option<PathBuf>,
    /// Forgets what the file says of these candidates.
    pub again: bool,
    /// One for each argument. With none they are drawn at random, and run-time sizes are the typical ones.
    pub inputs: Vec<Array>,
    /// Times whole programs even if they repeat a region.
    pub whole: bool,
    /// Shows a bar on standard error, if that is a terminal.
    pub progress: bool,
}

impl Default for MeasureOptions {
    fn default() -> Self {
        let timeout = Duration::from_secs(60);
        Self {
            budget: None,
            timeout,
            journal: None,
            again: false,
            inputs: vec![],
            whole: false,
            progress: false,
        }
    }
}

/// An unoptimised program, and its inputs.
struct Reference<'a> {
    request: Request,
    /// Absent if every part that needs it was checked in an earlier run.
    run: Option<Expected<'a>>,
    /// The latest that passed. Most candidates give the same bits as another, which is quick to see.
    accepted: Vec<Reply>,
}

enum Task<'a> {
    Reference(&'a Part),
    Compile(&'a Part),
}

enum Done<'a> {
    Reference(&'a Part, Box<Result<Reference<'a>>>),
    Compiled(&'a Part, Result<Executable<'a>>),
}

struct Benchmark<'a> {
    settings: &'a MeasureOptions,
    options: &'a Options,
    deadline: Option<Instant>,
    journal: Journal,
    references: FxHashMap<*const Module, Result<Reference<'a>>>,
    bar: ProgressBar,
}

pub fn measure(
    parts: &[Part],
    settings: &MeasureOptions,
    options: &Options,
    started: Instant,
) -> Result<BTreeMap<String, Timing>> {
    ["mlir-opt", "mlir-translate", "clang"]
        .into_iter()
        .try_for_each(|tool| tools::find(tool).map(drop))?;
    let mut journal = Journal::open(settings.journal.as_deref(), cpu_name(), settings.timeout)?;
    for part in parts.iter().filter(|_| settings.again) {
        journal.record(&part.key, Finding::Forgotten(true))?;
    }
    let mut pending: Vec<&Part> =
        parts.iter().filter(|part| rounds_left(&journal, part) > 0).collect();
    let steps = pending.iter().map(|part| 1 + rounds_left(&journal, part) as u64).sum();
    let bar = if settings.progress { ProgressBar::new(steps) } else { ProgressBar::hidden() };
    bar.set_style(
        ProgressStyle::with_template("{msg:10} {wide_bar} {pos}/{len} {elapsed}")
            .expect("it is well formed"),
    );
    let deadline = settings.budget.and_then(|budget| started.checked_add(budget));
    let mut benchmark =
        Benchmark { settings, options, deadline, journal, references: FxHashMap::default(), bar };
    while !pending.is_empty() && !benchmark.is_late() {
        let ready = benchmark.prepare(&mut pending)?;
        benchmark.later_rounds(ready)?;
    }
    benchmark.bar.finish_and_clear();
    Ok(parts.iter().map(|part| (part.key.clone(), benchmark.journal.timing(&part.key))).collect())
}

fn rounds_left(journal: &Journal, part: &Part) -> usize {
    let Timing { rounds, failure } = journal.timing(&part.key);
    if failure.is_some() { 0 } else { ROUNDS.saturating_sub(rounds.len()) }
}

fn compile<'a>(part: &'a Part, deadline: Option<Instant>) -> Result<Executable<'a>> {
    let name = Some(part.function.as_str());
    Executable::compile_until(part.original.function(name)?, part.lowered.function(name)?, deadline)
}

fn reference<'a>(
    part: &'a Part,
    must_run: bool,
    (settings, options): (&MeasureOptions, &Options),
    deadline: Option<Instant>,
) -> Result<Reference<'a>> {
    let function = part.original.function(Some(&part.function))?;
    let inputs = match settings.inputs.is_empty() {
        true => function.samples(&options.typical_sizes)?,
        false => settings.inputs.clone(),
    };
    let request = Request::new(function, &inputs)?;
    if !must_run {
        return Ok(Reference { request, run: None, accepted: vec![] });
    }
    let call = Call {
        limit: Some(settings.timeout.saturating_mul(PATIENCE)),
        deadline,
        ..Call::default()
    };
    let run = Some(Expected::of(function, (inputs, &request), options, call)?);
    Ok(Reference { request, run, accepted: vec![] })
}

impl<'a> Benchmark<'a> {
    fn is_late(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    fn is_checked(&self, part: &Part) -> bool {
        !self.journal.timing(&part.key).rounds.is_empty()
    }

    /// Takes parts from the front, for half of the time that is left, and returns those that are right.
    fn prepare(&mut self, pending: &mut Vec<&'a Part>) -> Result<Vec<(&'a Part, Executable<'a>)>> {
        self.bar.set_message("compiling");
        let (deadline, now) = (self.deadline, Instant::now());
        let enough = deadline.map(|deadline| now + deadline.saturating_duration_since(now) / 2);
        let unchecked: Vec<usize> = pending
            .iter()
            .filter(|part| !self.is_checked(part))
            .map(|part| Arc::as_ptr(&part.original).addr())
            .collect();
        let (mut tasks, mut planned) = (vec![], Vec::from_iter(self.references.keys().copied()));
        for part in pending.iter() {
            if !planned.contains(&Arc::as_ptr(&part.original)) {
                planned.push(Arc::as_ptr(&part.original));
                tasks.push(Task::Reference(part));
            }
            tasks.push(Task::Compile(part));
        }
        let (setup, bar) = ((self.settings, self.options), &self.bar);
        // The first part is always made, with its reference.
        let in_time = |&(nth, _): &(usize, Task)| {
            nth < 2 || enough.is_none_or(|enough| Instant::now() < enough)
        };
        let work = |(nth, task)| match task {
            Task::Reference(part) => {
                let must_run = unchecked.contains(&Arc::as_ptr(&part.original).addr());
                (nth, Done::Reference(part, reference(part, must_run, setup, deadline).into()))
            }
            Task::Compile(part) => {
                let compiled = compile(part, deadline);
                bar.inc(1);
                (nth, Done::Compiled(part, compiled))
            }
        };
        let mut done: Vec<_> =
            tasks.into_iter().enumerate().take_while(in_time).par_bridge().map(work).collect();
        done.sort_by_key(|(nth, _)| *nth);
        self.bar.set_message("checking");
        let mut ready = vec![];
        for (_, done) in done {
            match done {
                Done::Reference(part, reference) => {
                    drop(self.references.insert(Arc::as_ptr(&part.original), *reference))
                }
                Done::Compiled(part, compiled) => {
                    pending.retain(|other| other.key != part.key);
                    if let Err(error) = &self.references[&Arc::as_ptr(&part.original)]
                        && !self.is_late()
                    {
                        let hint = "the unoptimised program cannot be run, so nothing can be checked (other inputs may help)";
                        return Err(error.clone().explained(hint));
                    }
                    match compiled
                        .and_then(|executable| self.check(part, &executable).map(|()| executable))
                    {
                        Ok(executable) => {
                            // At once, since a round is what says that the check need not be repeated.
                            self.round(part, &executable, 0)?;
                            ready.push((part, executable));
                        }
                        Err(error) => self.fail(part, &error)?,
                    }
                }
            }
        }
        Ok(ready)
    }

    /// What the end of the budget cut short is no failure.
    fn fail(&mut self, part: &Part, error: &Error) -> Result<()> {
        if self.is_late() || error.undecided {
            return Ok(());
        }
        crate::children::hold_if_ending();
        self.bar.inc(rounds_left(&self.journal, part) as u64);
        self.journal.record(&part.key, Finding::Failure(error.to_string()))
    }

    fn call(
        &self,
        part: &Part,
        executable: &Executable,
        repeat_for: Option<Duration>,
    ) -> Result<Reply> {
        let reference =
            self.references[&Arc::as_ptr(&part.original)].as_ref().map_err(Error::clone)?;
        let ample = reference.run.as_ref().map(|run| Duration::from_secs(5) + run.time * PATIENCE);
        let limit =
            Some(ample.map_or(self.settings.timeout, |ample| ample.min(self.settings.timeout)));
        executable.call(
            &reference.request,
            Call { fill: None, repeat_for, limit, deadline: self.deadline },
        )
    }

    fn check(&mut self, part: &Part, executable: &Executable) -> Result<()> {
        if self.is_checked(part) || self.is_late() {
            return Ok(());
        }
        let reply = self.call(part, executable, None)?;
        let Some(Ok(Reference { request, run: Some(expected), accepted })) =
            self.references.get_mut(&Arc::as_ptr(&part.original))
        else {
            return Err(Error::undecided("the unoptimised program did not run"));
        };
        if accepted.iter().any(|other| other.agrees_with(&reply)) {
            return Ok(());
        }
        expected.check(&executable.outcome(&reply)?.0, request, self.deadline)?;
        accepted.insert(0, reply);
        accepted.truncate(MOST_ACCEPTED);
        Ok(())
    }

    /// Does nothing if an earlier run has taken this round.
    fn round(&mut self, part: &Part, executable: &Executable, round: usize) -> Result<()> {
        if self.is_late() || rounds_left(&self.journal, part) < ROUNDS - round {
            return Ok(());
        }
        self.bar.inc(1);
        match self.call(part, executable, Some(ROUND)).and_then(|reply| reply.time()) {
            Ok(time) => self.journal.record(&part.key, Finding::Seconds(time.as_secs_f64())),
            Err(error) => self.fail(part, &error),
        }
    }

    /// Every other round runs backwards, so that a drift of the machine favours nobody.
    fn later_rounds(&mut self, mut ready: Vec<(&Part, Executable)>) -> Result<()> {
        self.bar.set_message("timing");
        (1..ROUNDS).try_for_each(|round| {
            ready.reverse();
            ready.iter().try_for_each(|(part, executable)| self.round(part, executable, round))
        })
    }
}
