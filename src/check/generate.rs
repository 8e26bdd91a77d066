//! Tests an optimiser on generated programs, and shrinks those on which it is wrong.

use super::checker::Enough;
use super::optimiser::{Choice, Optimiser, Setting};
use super::refinement::{Effort, Form};
use super::steps::{Sample, Steps};
use super::{Checker, Counterexample, Generated, Verdict};
use crate::ir::{IteratorKind, Op, Structured, Tensor, Value};
use crate::{Error, Module, Result, Stage};
use rayon::prelude::*;
use std::collections::BTreeSet;

/// Generated programs are many, so each gets few cases.
const ENOUGH: Enough = Enough { cases: 8, steps: u64::MAX };

/// Another optimiser: it takes a program's text, and gives the optimised text or why it refused.
pub type Tool<'a> = &'a (dyn Fn(&str) -> std::result::Result<String, String> + Sync);

/// How many generated programs to test, and with what.
pub struct Campaign<'a> {
    pub programs: u64,
    /// It stops once it has found this many distinct faults.
    pub faults: usize,
    /// What is tested in nestegg's place.
    pub tool: Option<Tool<'a>>,
    /// Is told how many programs are done.
    pub progress: &'a dyn Fn(u64),
}

/// What a [`Campaign`] found.
#[derive(Debug, Default)]
pub struct Findings {
    pub faults: usize,
    /// Other programs that went wrong, in what seems to be one of the same ways.
    pub repeats: usize,
    /// Valid cases that showed no difference.
    pub cases: usize,
    /// Programs that could not be checked, and why the first could not.
    pub skipped: Option<(usize, String)>,
}

/// Tells faults apart by what their programs hold.
struct Signature {
    is_refusal: bool,
    constructs: BTreeSet<String>,
}

impl Signature {
    fn of(module: &Module, found: &Counterexample) -> Self {
        let mut constructs = BTreeSet::new();
        module.root.walk(&mut |op| constructs.extend(construct(op)));
        Self { is_refusal: found.call.is_none(), constructs }
    }

    /// Whether the other's program holds all that this one's fault needed.
    fn covers(&self, other: &Self) -> bool {
        self.is_refusal == other.is_refusal && self.constructs.is_subset(&other.constructs)
    }
}

/// An op that takes a tensor or a memref. Those of linalg count only by the kind of their loops.
fn construct(op: &Op) -> Option<String> {
    let nest = Structured::of(op);
    let read = nest.as_ref().map_or(&op.operands[..], |nest| nest.inputs);
    let is_array = |value: &Value| value.ty().is_tensor() || value.ty().is_memref();
    (read.iter().any(is_array) && !op.is(Tensor::Dim)).then(|| match nest {
        Some(nest) if nest.iterators.contains(&IteratorKind::Reduction) => "reduction".into(),
        Some(_) => "map".into(),
        None => op.kind.name().into(),
    })
}

impl Checker {
    /// As `pair`, starting from the inputs on which the generated program is known to be defined.
    pub fn generated(&self, original: &Generated, other: &Module) -> Result<Verdict> {
        let forms = vec![Form { module: other.clone(), stage: None }];
        Self { enough: ENOUGH, ..self.clone() }.judge(
            &original.sample()?,
            Ok(forms),
            Effort::Shrink,
        )
    }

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
}

/// What a campaign tests.
struct Subject<'a> {
    checker: Checker,
    tool: Option<Tool<'a>>,
    optimisers: [Optimiser; 2],
}

impl Subject<'_> {
    fn check(&self, nth: u64, steps: &Steps, effort: Effort) -> Result<Verdict> {
        let sample = steps.program().sample()?;
        let form = match self.tool {
            Some(tool) => {
                let text = tool(&sample.module.source.1).map_err(Error::new)?;
                Ok(Form { module: Module::parse("the tool's output", &text)?, stage: None })
            }
            None => {
                let choice = if nth % 2 == 1 { Choice::Drawn(nth) } else { Choice::Cheapest };
                let equals = self.optimisers[usize::from(nth % 4 >= 2)].saturate(&sample.module);
                equals.and_then(|equals| equals.choose(choice)?.form(Stage::Cf))
            }
        };
        self.checker.judge(&sample, form.map(|form| vec![form]), effort)
    }

    /// `None` if the program that it comes to does not differ again.
    fn shrink(&self, nth: u64, steps: Steps) -> Result<Option<(Signature, Box<Counterexample>)>> {
        let fails =
            |steps: &Steps| matches!(self.check(nth, steps, Effort::Find), Ok(Verdict::Differs(_)));
        let steps = steps.tree().shrink(fails);
        let Verdict::Differs(found) = self.check(nth, &steps, Effort::Shrink)? else {
            return Ok(None);
        };
        Ok(Some((Signature::of(&steps.program().sample()?.module, &found), found)))
    }
}

impl Campaign<'_> {
    /// `report` gets each fault as it is found, with the number of the program that showed it.
    pub fn run(
        &self,
        checker: &Checker,
        report: &mut dyn FnMut(u64, Box<Counterexample>),
    ) -> Result<Findings> {
        let optimiser = |setting| Optimiser::new(&checker.options, setting, &[]);
        let subject = Subject {
            checker: Checker { enough: ENOUGH, ..checker.clone() },
            tool: self.tool,
            optimisers: [optimiser(Setting::Tiny)?, optimiser(Setting::Given)?],
        };
        let steps = |nth| Steps::nth(checker.seed, nth, checker.options.fast_math);
        let (mut findings, mut known) = (Findings::default(), Vec::<Signature>::new());
        let check = |&nth: &u64| subject.check(nth, &steps(nth), Effort::Find);
        for (nth, verdict) in in_batches(0..self.programs, check) {
            (self.progress)(nth + 1);
            match verdict {
                Ok(Verdict::Agrees(cases)) => findings.cases += cases,
                Err(error) => findings.skipped.get_or_insert_with(|| (0, error.to_string())).0 += 1,
                Ok(Verdict::Differs(found)) => {
                    let signature = Signature::of(&steps(nth).program().sample()?.module, &found);
                    let is_known = |new: &Signature| known.iter().any(|old| old.covers(new));
                    let shrunk = (!is_known(&signature)).then(|| subject.shrink(nth, steps(nth)));
                    // A fault that comes and goes is reported as it was first seen.
                    let shrunk = shrunk.transpose()?.map(|it| it.unwrap_or((signature, found)));
                    match shrunk.filter(|(signature, _)| !is_known(signature)) {
                        Some((signature, found)) => {
                            known.push(signature);
                            findings.faults += 1;
                            report(nth, found);
                        }
                        None => findings.repeats += 1,
                    }
                }
            }
            if findings.faults >= self.faults {
                break;
            }
        }
        if findings.cases == 0 && findings.faults == 0 {
            let why = findings.skipped.map(|(_, why)| why).unwrap_or_default();
            return Err(Error::new(format!("no program could be checked: {why}")));
        }
        Ok(findings)
    }
}

/// Results in order. Jobs run in parallel, but never far ahead of the reader, who may stop.
pub(super) fn in_batches<T: Send + Sync, R: Send>(
    mut items: impl Iterator<Item = T>,
    job: impl Fn(&T) -> R + Sync,
) -> impl Iterator<Item = (T, R)> {
    let next = move || {
        let batch: Vec<T> = items.by_ref().take(8 * rayon::current_num_threads()).collect();
        let results: Vec<R> = batch.par_iter().with_max_len(1).map(&job).collect();
        (!batch.is_empty()).then(|| batch.into_iter().zip(results))
    };
    std::iter::from_fn(next).flatten()
}
