//! Tests rules by running programs that are drawn from e-graphs in which they matched.

use super::checker::{Effort, Optimiser};
use super::generate::{CASES, Sample, Steps};
use super::{Checker, Counterexample, Verdict};
use crate::rules::{Rule, Rules, catalogue};
use crate::{Error, Module, Result, Stage, Stop};
use std::collections::BTreeMap;

/// Programs drawn from each e-graph in which a user's rule matched. Built-in rules match in all of
/// them, so those get one.
const DRAWS: u64 = 8;

#[derive(Debug, Default)]
pub struct Soundness {
    pub examples: usize,
    /// A located message for each example that fails.
    pub failed_examples: Vec<String>,
    /// Each rule under test, and the number of programs that passed in which it matched.
    pub rules: Vec<(Rule, usize)>,
    pub unsound: Option<Unsound>,
}

#[derive(Debug)]
pub struct Unsound {
    /// Without any one of these the difference goes away. If there are none, no rule under test causes it.
    pub rules: Vec<Rule>,
    pub counterexample: Box<Counterexample>,
}

/// One setting of the optimiser.
struct Bench<'a> {
    checker: Checker,
    optimiser: Optimiser,
    is_tiny: bool,
    suspects: &'a [Rule],
    draws: u64,
    /// Terms are chosen at the first stage, which is quick. Places and schedules need the last.
    stage: Stage,
    /// Passes over a program in which no suspect matches.
    skips_unmatched: bool,
}

impl Checker {
    /// Tests the rules of the rule file named `file`, or else all, on the `given` programs and on
    /// `count` generated ones, with and without fast math.
    pub fn rules(&self, file: Option<&str>, given: &[Module], count: u64) -> Result<Soundness> {
        let mut suspects = catalogue(&self.options)?;
        suspects.retain(|rule| {
            file.is_none_or(|file| rule.file == file) && rule.is_enabled(&self.options)
        });
        let (examples, failed_examples) = Rules::load(&self.options)?.run_examples()?;
        let bench = |(fast_math, is_tiny, stage): (bool, bool, Stage)| {
            let mut checker = self.clone();
            checker.options.fast_math |= fast_math;
            checker.cases = self.cases.or(Some(2 * CASES));
            let optimiser = Optimiser::new(&checker.options, is_tiny, &[])?;
            Ok(Bench {
                checker,
                optimiser,
                is_tiny,
                suspects: &suspects,
                draws: if file.is_some() { DRAWS } else { 1 },
                stage: if file.is_some() { stage } else { Stage::Cf },
                skips_unmatched: true,
            })
        };
        let settings = [
            (false, true, Stage::Tensor),
            (false, false, Stage::Cf),
            (true, true, Stage::Cf),
            (true, false, Stage::Tensor),
        ];
        let benches = settings.into_iter().map(bench).collect::<Result<Vec<_>>>()?;
        let (mut programs, mut unsound) = (BTreeMap::new(), None);
        let given =
            given.iter().flat_map(|module| benches.iter().map(move |bench| (bench, Err(module))));
        let generated = (0..count)
            .zip(benches.iter().cycle())
            .map(|(nth, bench)| (bench, Ok(Steps::draw(self.seed, nth))));
        for (bench, origin) in given.chain(generated) {
            let fast_math = bench.checker.options.fast_math;
            let mut sample = match &origin {
                Ok(steps) => steps.sample(fast_math)?,
                Err(module) => Sample { module: Module::clone(module), starts: vec![] },
            };
            let (verdict, matched) = bench.test(&sample, Effort::Find)?;
            if let Some(Verdict::Differs(_)) = verdict {
                if let Ok(steps) = origin {
                    let fails = |steps: &Steps| {
                        steps.sample(fast_math).is_ok_and(|sample| bench.fails(&sample))
                    };
                    sample = steps.shrink(fails).sample(fast_math)?;
                }
                unsound = Some(bench.blame(&sample)?);
                break;
            }
            matched.into_iter().for_each(|name| *programs.entry(name).or_insert(0) += 1);
        }
        let count = |rule: &Rule| (rule.clone(), programs.get(&rule.name).copied().unwrap_or(0));
        Ok(Soundness {
            examples,
            failed_examples,
            rules: suspects.iter().map(count).collect(),
            unsound,
        })
    }
}

impl Bench<'_> {
    /// The verdict, unless no suspect matched, and the names of those that did.
    fn test(&self, sample: &Sample, effort: Effort) -> Result<(Option<Verdict>, Vec<String>)> {
        let (rules, seed) = (&self.optimiser.rules, self.checker.seed);
        let before = rules.matches();
        let cheapest = self.optimiser.form(&sample.module, self.stage, None);
        let after = rules.matches();
        let new = |name: &String| after.get(name).unwrap_or(&0) - before.get(name).unwrap_or(&0);
        let names = self.suspects.iter().map(|rule| rule.name.clone());
        let matched: Vec<String> = names.filter(|name| new(name) > 0).collect();
        if let Some(name) = matched
            .iter()
            .max_by_key(|name| new(name))
            .filter(|_| rules.gravest_stop() != Stop::Finished)
        {
            let (stop, count) = (rules.gravest_stop(), new(name));
            return Err(Error::new(format!(
                "saturation {stop}; the rule `{name}` matched most, {count} times"
            )));
        }
        if matched.is_empty() && cheapest.is_ok() && self.skips_unmatched {
            return Ok((None, matched));
        }
        let verdict = self.checker.judge(sample, cheapest.map(|form| vec![form]), effort)?;
        if let Verdict::Differs(_) = verdict {
            return Ok((Some(verdict), matched));
        }
        let drawn = (0..self.draws).map(|nth| {
            let stage = if nth % 4 == 0 { self.stage } else { Stage::Tensor };
            self.optimiser.form(&sample.module, stage, Some(seed.wrapping_add(nth)))
        });
        Ok((Some(self.checker.judge(sample, drawn.collect(), effort)?), matched))
    }

    fn fails(&self, sample: &Sample) -> bool {
        matches!(self.test(sample, Effort::Find), Ok((Some(Verdict::Differs(_)), _)))
    }

    /// Leaves out one rule after another, and keeps those that the difference needs.
    fn blame(&self, sample: &Sample) -> Result<Unsound> {
        let (Some(Verdict::Differs(mut counterexample)), matched) =
            self.test(sample, Effort::Shrink)?
        else {
            return Err(Error::new("a program differed once, and then did not"));
        };
        let (mut innocent, mut needed) = (vec![], vec![]);
        // A rule that fails as it runs is not counted as having matched.
        let is_error = counterexample.call.is_none();
        for rule in self.suspects.iter().filter(|rule| is_error || matched.contains(&rule.name)) {
            innocent.push(rule.name.clone());
            let optimiser = Optimiser::new(&self.checker.options, self.is_tiny, &innocent)?;
            let bench = Bench {
                checker: self.checker.clone(),
                optimiser,
                draws: 2 * DRAWS,
                skips_unmatched: false,
                ..*self
            };
            if !bench.fails(sample) {
                innocent.pop();
                needed.push(rule.clone());
            }
        }
        if self.checker.options.fast_math {
            counterexample.cause.insert_str(0, "under --fast-math, ");
        }
        Ok(Unsound { rules: needed, counterexample })
    }
}
