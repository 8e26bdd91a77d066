//! Tests an optimiser on generated programs, and shrinks one on which it is wrong.

use super::checker::{Effort, Form, Optimiser};
use super::{Checker, Counterexample, Program, Verdict, program};
use crate::{Error, Module, Result, Stage};
use fastrand::Rng;
use rayon::prelude::*;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Valid cases for each generated program, unless their number is stated.
pub(super) const CASES: usize = 8;
const MOST_TRIALS: usize = 150;

/// Another optimiser: it takes a program's text, and gives the optimised text or why it refused.
pub type Tool<'a> = &'a (dyn Fn(&str) -> std::result::Result<String, String> + Sync);

#[derive(Debug)]
pub struct Campaign {
    pub verdict: Verdict,
    /// Programs that could not be checked, and why the first could not.
    pub skipped: Option<(usize, String)>,
}

/// The choices from which `program` builds one.
pub(super) struct Steps(Vec<Vec<u8>>);

/// A generated program, read, and the numbers on which it is known to be defined.
pub(super) struct Sample {
    pub module: Module,
    pub starts: Vec<Vec<i64>>,
}

impl Steps {
    pub fn draw(seed: u64, nth: u64) -> Self {
        let mut random =
            Rng::with_seed(Rng::with_seed(seed).u64(..) ^ Rng::with_seed(!nth).u64(..));
        let count = random.usize(2..=if nth % 3 == 2 { 12 } else { 5 });
        Self((0..count).map(|_| (0..32).map(|_| random.u8(..)).collect()).collect())
    }

    pub fn sample(&self, fast_math: bool) -> Result<Sample> {
        let Program { text, pins } = program(&self.0, fast_math);
        let numbers = |(scalars, shapes): (&Vec<String>, &Vec<Vec<i64>>), module: &Module| {
            let arguments = module.function(None)?.argument_types();
            let dynamic =
                arguments.iter().map(|ty| ty.shape()).filter(|shape| shape.contains(&None));
            let sizes = dynamic.flatten().zip(shapes.concat()).filter(|(dim, _)| dim.is_none());
            let scalars = scalars.iter().filter_map(|scalar| scalar.parse().ok());
            Ok(scalars.chain(sizes.map(|(_, size)| size)).collect())
        };
        let module = Module::parse("generated.mlir", &text)?;
        let starts = pins.scalars.iter().zip(&pins.shapes).map(|case| numbers(case, &module));
        Ok(Sample { starts: starts.collect::<Result<_>>()?, module })
    }

    /// Drops steps, then cuts each short, which sets its last choices to 0, then lowers single choices.
    pub fn shrink(mut self, fails: impl Fn(&Self) -> bool) -> Self {
        let mut trials = 0;
        let mut attempt = |steps: &mut Self, change: &dyn Fn(&mut Vec<Vec<u8>>)| {
            let mut trial = Self(steps.0.clone());
            change(&mut trial.0);
            let text = |steps: &Self| [false, true].map(|mode| program(&steps.0, mode).text);
            let is_same = text(&trial) == text(steps);
            trials += usize::from(!is_same);
            let keeps = is_same || trials <= MOST_TRIALS && fails(&trial);
            if keeps {
                *steps = trial;
            }
            keeps
        };
        for _ in 0..2 {
            for step in (1..self.0.len()).rev() {
                attempt(&mut self, &|steps| drop(steps.remove(step)));
            }
            for step in 0..self.0.len() {
                [0, 1, 4, 8, 12, 16]
                    .iter()
                    .any(|&kept| attempt(&mut self, &|steps| steps[step].truncate(kept)));
            }
        }
        for step in 0..self.0.len() {
            for choice in 0..self.0[step].len() {
                attempt(&mut self, &|steps| steps[step][choice] = 0);
            }
        }
        self
    }
}

impl Checker {
    /// An optimiser that fails on a valid program is as wrong as one that changes its meaning.
    pub(super) fn judge(
        &self,
        sample: &Sample,
        forms: Result<Vec<Form>>,
        effort: Effort,
    ) -> Result<Verdict> {
        match forms {
            Ok(forms) => self.compare(&sample.module, &forms, &sample.starts, effort),
            Err(error) => Ok(Verdict::Differs(Box::new(Counterexample {
                cause: format!("the optimiser fails: {error}"),
                programs: vec![(*sample.module.source).clone()],
                call: None,
            }))),
        }
    }

    /// Tests `tool`, or else nestegg, on `count` programs. It stops at the first that is wrong.
    pub fn generate(&self, count: u64, tool: Option<Tool>) -> Result<Campaign> {
        let checker = Self { cases: self.cases.or(Some(CASES)), ..self.clone() };
        let own = Optimiser::new(&self.options, false, &[])?;
        let tiny = Optimiser::new(&self.options, true, &[])?;
        let check = |nth: u64, steps: &Steps, effort| {
            let sample = steps.sample(self.options.fast_math)?;
            let form = match tool {
                Some(tool) => {
                    let text = tool(&sample.module.source.1).map_err(Error::new)?;
                    Ok(Form { module: Module::parse("the tool's output", &text)?, stage: None })
                }
                None => {
                    let optimiser = if nth % 4 < 2 { &tiny } else { &own };
                    optimiser.form(&sample.module, Stage::Cf, (nth % 2 == 1).then_some(nth))
                }
            };
            checker.judge(&sample, form.map(|form| vec![form]), effort)
        };
        let (cases, skipped, why) = (AtomicUsize::new(0), AtomicUsize::new(0), OnceLock::new());
        let is_wrong = |&nth: &u64| {
            match check(nth, &Steps::draw(self.seed, nth), Effort::Find) {
                Ok(Verdict::Differs(_)) => return true,
                Ok(Verdict::Agrees(count)) => cases.fetch_add(count, Relaxed),
                Err(error) => {
                    why.get_or_init(|| error.to_string());
                    skipped.fetch_add(1, Relaxed)
                }
            };
            false
        };
        // In batches, so that no thread runs far past the first program that is wrong.
        let batch = 4 * rayon::current_num_threads() as u64;
        let wrong = (0..count).step_by(batch as usize).find_map(|start| {
            (start..count.min(start.saturating_add(batch))).into_par_iter().find_first(is_wrong)
        });
        let skipped = why.into_inner().map(|why| (skipped.into_inner(), why));
        let verdict = match (wrong, cases.into_inner()) {
            (Some(nth), _) => {
                let fails = |steps: &Steps| {
                    matches!(check(nth, steps, Effort::Find), Ok(Verdict::Differs(_)))
                };
                match check(nth, &Steps::draw(self.seed, nth).shrink(fails), Effort::Shrink)? {
                    Verdict::Agrees(_) => {
                        return Err(Error::new(format!(
                            "program {nth} differed once, and then did not"
                        )));
                    }
                    differs => differs,
                }
            }
            (None, 0) => {
                let why = skipped.map(|(_, why)| why).unwrap_or_default();
                return Err(Error::new(format!("no program could be checked: {why}")));
            }
            (None, cases) => Verdict::Agrees(cases),
        };
        Ok(Campaign { verdict, skipped })
    }
}
