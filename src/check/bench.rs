//! Tests some rules on one program at a time. Where they match, it runs programs drawn from the
//! e-graph, and evaluates its terms.

use super::checker::Enough;
use super::optimiser::{Choice, Equals, Optimiser, Setting};
use super::overflow::overflow;
use super::refinement::{Effort, Form};
use super::resize::resized;
use super::steps::{Sample, Steps};
use super::witnesses::witnesses;
use super::{Checker, Counterexample, Verdict};
use crate::rules::Rule;
use crate::{Error, Module, Result, Stage, Stop};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

/// Each with whether it allows fast math, and the threads that it has in place of those given.
const SETTINGS: [(Setting, bool, Option<u32>); 5] = [
    (Setting::Given, false, None),
    (Setting::Tiny, false, Some(3)),
    (Setting::Untiled, false, None),
    (Setting::Tiny, true, None),
    (Setting::Gpu, true, None),
];
const EVERY_SETTING: &[usize] = &[0, 1, 2, 3];
/// Only for the witnesses of its own rules, since many programs cannot run on a GPU.
const GPU_SETTING: &[usize] = &[4];
const ENOUGH: Enough = Enough { cases: 16, steps: 50_000 };
/// Arbitrary programs from an e-graph in which a user's rule matched.
const DRAWS: u64 = 8;
/// Built-in rules match in every e-graph, so each gets fewer.
const BUILT_IN_DRAWS: u64 = 1;

/// A program, and one setting of the optimiser.
#[derive(Clone)]
pub struct Trial {
    origin: Origin,
    setting: usize,
}

#[derive(Clone)]
enum Origin {
    Written(Arc<Module>),
    Generated(Steps),
}

impl Trial {
    /// Whether its program is a part of this file.
    pub fn is_from(&self, file: &str) -> bool {
        matches!(&self.origin, Origin::Written(module) if module.source.0.starts_with(file))
    }

    fn sample(&self) -> Result<Sample> {
        match &self.origin {
            Origin::Written(module) => Ok(Sample { module: Module::clone(module), starts: vec![] }),
            Origin::Generated(steps) => steps.program().sample(),
        }
    }
}

/// In which settings the witnesses are tried.
#[derive(Clone, Copy)]
pub enum Witnesses {
    None,
    /// The two in which all built-in rules fire.
    Quickly,
    Fully,
}

/// The `given` programs, as they are and in other sizes; then, in turns, the witnesses and `count` generated programs.
pub fn trials(
    checker: &Checker,
    given: &[Module],
    how: Witnesses,
    count: u64,
) -> Result<impl Iterator<Item = Trial> + use<>> {
    let in_settings = |settings: &'static [usize]| {
        move |module: Module| {
            let origin = Origin::Written(Arc::new(module));
            settings.iter().map(move |&setting| Trial { origin: origin.clone(), setting })
        }
    };
    let (seed, fast_math) = (checker.seed, checker.options.fast_math);
    let mut generated = (0..count).map(move |nth| {
        let setting = (nth % EVERY_SETTING.len() as u64) as usize;
        Trial {
            origin: Origin::Generated(Steps::nth(seed, nth, fast_math || SETTINGS[setting].1)),
            setting,
        }
    });
    let (witnesses, settings) = match how {
        Witnesses::None => (vec![], EVERY_SETTING),
        Witnesses::Quickly => (witnesses()?, &[2, 3][..]),
        Witnesses::Fully => (witnesses()?, EVERY_SETTING),
    };
    let mut first: Vec<Trial> =
        given.iter().cloned().flat_map(in_settings(EVERY_SETTING)).collect();
    let resized = given.iter().flat_map(|module| resized(checker, module));
    first.extend(resized.flat_map(in_settings(&[0, 3])));
    let is_for_gpus = |module: &Module| module.source.0.contains("/gpu.mlir:");
    let own =
        |module| in_settings(if is_for_gpus(&module) { GPU_SETTING } else { settings })(module);
    for trial in witnesses.into_iter().flat_map(own) {
        first.extend(generated.next().into_iter().chain([trial]));
    }
    Ok(first.into_iter().chain(generated))
}

pub struct Bench<'a> {
    checker: Checker,
    suspects: &'a [Rule],
    without: Vec<String>,
    optimisers: [OnceLock<Result<Optimiser>>; SETTINGS.len()],
    /// Also runs programs in which no suspect matches, and draws more.
    is_thorough: bool,
}

/// How a difference shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symptom {
    /// A drawn program gives another result.
    Result,
    /// The optimiser fails, or prints an invalid program.
    Failure,
    /// Terms of one class have different values.
    Terms,
}

/// What one trial showed.
pub struct Tested {
    pub difference: Option<(Symptom, Box<Counterexample>)>,
    /// How often each suspect matched, if it did.
    pub matches: BTreeMap<String, usize>,
}

impl<'a> Bench<'a> {
    /// `without` names rules to leave out.
    pub fn new(checker: &Checker, suspects: &'a [Rule], without: Vec<String>) -> Self {
        let checker = Checker { enough: ENOUGH, ..checker.clone() };
        Self { checker, suspects, without, optimisers: Default::default(), is_thorough: false }
    }

    /// Looks for a difference. It is an error if saturation meets a limit.
    pub fn test(&self, trial: &Trial) -> Result<Tested> {
        self.test_with(trial, Effort::Find)
    }

    /// How often each suspect matches, with nothing run.
    pub fn matches(&self, trial: &Trial) -> Result<BTreeMap<String, usize>> {
        let equals = self.optimiser(trial)?.saturate(&trial.sample()?.module)?;
        equals.choose(Choice::Cheapest)?.form(Stage::Cf)?;
        Ok(self.matches_in(&equals))
    }

    fn checker(&self, trial: &Trial) -> Checker {
        let mut checker = self.checker.clone();
        let (_, fast_math, threads) = SETTINGS[trial.setting];
        checker.options.fast_math |= fast_math;
        checker.options.threads = threads.or(checker.options.threads);
        checker
    }

    fn optimiser(&self, trial: &Trial) -> Result<&Optimiser> {
        let load = || {
            Optimiser::new(&self.checker(trial).options, SETTINGS[trial.setting].0, &self.without)
        };
        self.optimisers[trial.setting].get_or_init(load).as_ref().map_err(Error::clone)
    }

    fn matches_in(&self, equals: &Equals) -> BTreeMap<String, usize> {
        let mut matches = equals.rules.matches();
        matches.retain(|name, _| self.suspects.iter().any(|rule| rule.name == *name));
        matches
    }

    /// Programs come first, because a difference between them can be replayed.
    fn test_with(&self, trial: &Trial, effort: Effort) -> Result<Tested> {
        let (sample, checker) = (trial.sample()?, self.checker(trial));
        let equals = self.optimiser(trial)?.saturate(&sample.module);
        let (forms, matches) = match &equals {
            Ok(equals) => {
                within_limits(equals)?;
                let forms = self.forms(equals, equals);
                within_limits(equals)?;
                (forms, self.matches_in(equals))
            }
            Err(error) => (Err(error.clone()), BTreeMap::new()),
        };
        if matches.is_empty() && forms.is_ok() && !self.is_thorough {
            return Ok(Tested { difference: None, matches });
        }
        let overflow = forms
            .iter()
            .flatten()
            .find_map(|form| overflow(&sample.module, &form.module, &checker));
        let verdict = match overflow {
            Some(found) => Verdict::Differs(found),
            None => checker.judge(&sample, forms, effort)?,
        };
        let mut difference = match verdict {
            Verdict::Differs(found) if found.call.is_some() => Some((Symptom::Result, found)),
            Verdict::Differs(found) => Some((Symptom::Failure, found)),
            Verdict::Agrees(_) => equals?.compare_terms(checker.seed)?.err().map(|cause| {
                let programs = vec![(*sample.module.source).clone()];
                (Symptom::Terms, Box::new(Counterexample { cause, programs, call: None }))
            }),
        };
        if let (Some((_, found)), true) = (&mut difference, checker.options.fast_math) {
            found.cause.insert_str(0, "under --fast-math, ");
        }
        Ok(Tested { difference, matches })
    }

    /// Distinct programs of the e-graphs. Lowering is slow, so only the first two are lowered unless
    /// a suspect that shows no earlier has matched in `matched`.
    fn forms(&self, equals: &Equals, matched: &Equals) -> Result<Vec<Form>> {
        let has_matched = |stage: Option<Stage>| {
            let matches = matched.rules.matches();
            let is_asked = |rule: &&Rule| stage.is_none_or(|stage| rule.stage == stage);
            self.is_thorough
                || self
                    .suspects
                    .iter()
                    .filter(is_asked)
                    .any(|rule| matches.contains_key(&rule.name))
        };
        let may_match_later = self.suspects.iter().any(|rule| rule.stage == Stage::Cf);
        let draws = match self.suspects.iter().all(|rule| rule.is_built_in) {
            true => BUILT_IN_DRAWS,
            false => DRAWS << u8::from(self.is_thorough),
        };
        let drawn = (0..draws).map(|nth| Choice::Drawn(self.checker.seed.wrapping_add(nth)));
        let (mut forms, mut seen) = (vec![], FxHashSet::default());
        for (nth, choice) in [Choice::Cheapest]
            .into_iter()
            .chain(drawn)
            .chain(equals.has_regions().then_some(Choice::Fused))
            .enumerate()
        {
            if !(has_matched(None) || nth == 0 && may_match_later) {
                break;
            }
            let is_lowered =
                nth < 2 || has_matched(Some(Stage::Cf)) && !matches!(choice, Choice::Fused);
            let form =
                equals.choose(choice)?.form(if is_lowered { Stage::Cf } else { Stage::Tensor })?;
            if seen.insert(form.module.source.1.clone()) {
                forms.push(form);
            }
        }
        Ok(forms)
    }

    /// Whether a trial in which a rule matched, and nothing differed, compared what the rule made.
    /// It did if less is compared without the rule, or if other rules make the same.
    pub(super) fn compares(&self, trial: &Trial, rule: &Rule) -> Result<bool> {
        let without = [&self.without[..], std::slice::from_ref(&rule.name)].concat();
        let lacking = Bench::new(&self.checker, self.suspects, without);
        let module = trial.sample()?.module;
        let with = self.optimiser(trial)?.saturate(&module)?;
        // A rule that the optimiser cannot do without has a part in each program.
        let Ok(without) = lacking.optimiser(trial)?.saturate(&module) else { return Ok(true) };
        let seed = self.checker.seed;
        if with.compare_terms(seed)? != without.compare_terms(seed)?
            || with.size()? == without.size()?
        {
            return Ok(true);
        }
        let Ok(before) = self.forms(&without, &with) else { return Ok(true) };
        let is_new =
            |form: &Form| before.iter().all(|old| old.module.source.1 != form.module.source.1);
        Ok(self.forms(&with, &with)?.iter().any(is_new))
    }

    fn symptom(&self, trial: &Trial) -> Option<Symptom> {
        self.test(trial).ok()?.difference.map(|(symptom, _)| symptom)
    }

    /// Makes a trial that shows a difference small. Then it leaves out one suspect after another, and
    /// keeps those that the difference needs.
    pub(super) fn blame(
        &self,
        mut trial: Trial,
        symptom: Symptom,
    ) -> Result<(Vec<Rule>, Box<Counterexample>)> {
        if let Origin::Generated(steps) = &trial.origin {
            let with =
                |steps: Steps| Trial { origin: Origin::Generated(steps), setting: trial.setting };
            let fails = |steps: &Steps| self.symptom(&with(steps.clone())) == Some(symptom);
            trial = with(steps.clone().tree().shrink(fails));
        }
        let Tested { difference: Some((_, found)), matches } =
            self.test_with(&trial, Effort::Shrink)?
        else {
            return Err(Error::new("a program differed once, and then did not"));
        };
        // A rule that fails as it runs is not counted as having matched.
        let took_part = |rule: &&Rule| matches.is_empty() || matches.contains_key(&rule.name);
        let (mut innocent, mut needed) = (self.without.clone(), vec![]);
        for rule in self.suspects.iter().filter(took_part) {
            let without = [&innocent[..], std::slice::from_ref(&rule.name)].concat();
            let bench =
                Bench { is_thorough: true, ..Bench::new(&self.checker, self.suspects, without) };
            // Leaving out a rule may itself make the optimiser fail.
            let remains = |other: Symptom| other == symptom || other != Symptom::Failure;
            match bench.symptom(&trial).is_some_and(remains) {
                true => innocent = bench.without,
                false => needed.push(rule.clone()),
            }
        }
        Ok((needed, found))
    }
}

fn within_limits(equals: &Equals) -> Result<()> {
    match (equals.rules.gravest_stop(), equals.rules.runaway()) {
        (Stop::Finished, _) => Ok(()),
        (stop, Some(rule)) => {
            Err(Error::new(format!("saturation {stop}; the rule `{rule}` did most to reach it")))
        }
        (stop, None) => Err(Error::new(format!("saturation {stop}"))),
    }
}
