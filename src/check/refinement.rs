//! Compares the functions of an original with those of other programs, case by case.

use super::arguments::Shrinker;
use super::convolutions::with_convolution_errors;
use super::explore::{Draw, Explorer};
use super::series::check_series;
use super::shrink::Greedy;
use super::stand_in::{SEEDED, StandIn, with_noise};
use super::{Agreement, Call, Case, Checker, Counterexample, Tolerance, Verdict};
use crate::eval::is_variable;
use crate::ir::{Type, TypeKind};
use crate::{Error, Executable, Function, Module, Options, Result, Stage};
use std::cell::OnceCell;
use std::rc::Rc;

/// Under `native`, an original that takes more steps is compiled if it can be.
const MOST_INTERPRETED: u64 = 1 << 20;

impl Tolerance {
    pub fn under(options: &Options) -> Self {
        if options.fast_math { Self::FastMath } else { Self::Exact }
    }
}

/// A program that should refine the original.
pub(super) struct Form {
    pub module: Module,
    /// How far nestegg lowered it, if nestegg made it.
    pub stage: Option<Stage>,
}

/// Whether a counterexample is made small, or only found.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effort {
    Find,
    Shrink,
}

impl Checker {
    /// `starts` are valid numbers for the slots of the only public function, if any are known.
    pub(super) fn compare(
        &self,
        original: &Module,
        forms: &[Form],
        starts: &[Vec<i64>],
        effort: Effort,
    ) -> Result<Verdict> {
        let (mut count, mut unchecked, mut compared) = (0, None, vec![]);
        let functions = entry_points(original);
        if functions.is_empty() {
            return Err(Error::undecided(format!("{} defines no function", original.source.0)));
        }
        let noisy: Vec<_> = functions.iter().map(|_| OnceCell::new()).collect();
        let keeps_state = |module: &Module| module.root.any(&is_variable);
        let has_state = keeps_state(original) || forms.iter().any(|form| keeps_state(&form.module));
        for (&function, noisy) in functions.iter().zip(&noisy) {
            let others =
                forms.iter().map(|form| counterpart(function, functions.len() == 1, &form.module));
            let subject = others.collect::<Result<Vec<_>>>().and_then(|others| {
                let mut explorer = Explorer::new(self, function, &others);
                explorer.run.any_results = forms.iter().any(|form| form.stage.is_none());
                let cases = match self.native && !has_state {
                    true => self.native_cases(&mut explorer, starts, noisy)?,
                    false => explorer.cases(starts)?,
                };
                Ok(Subject { explorer: Rc::new(explorer), others, cases })
            });
            let verdict = subject.and_then(|subject| {
                let verdict = self.compare_function(&subject, forms, effort);
                compared.extend(has_state.then_some(subject));
                verdict
            });
            match verdict {
                Ok(Verdict::Agrees(cases)) => count += cases,
                Ok(differs) => return Ok(differs),
                Err(error) => unchecked = unchecked.or(Some(error)),
            }
        }
        for nth in (0..forms.len()).filter(|_| has_state) {
            let steps = compared.iter().flat_map(|Subject { cases, others, .. }| {
                cases.iter().map(move |(_, case)| (case, others[nth]))
            });
            match check_series(steps.collect(), self.tolerance(), self.seed) {
                Ok(()) => {}
                Err((_, error)) if error.undecided => unchecked = unchecked.or(Some(error)),
                Err(((case, other), cause)) => {
                    return Ok(Verdict::Differs(differs(case.clone(), other, &cause)));
                }
            }
        }
        unchecked.map_or(Ok(Verdict::Agrees(count)), Err)
    }

    /// Machine code cannot say that an input is invalid, so it stands in for the interpreter only
    /// where the inputs are plain and the interpreter would take long.
    fn native_cases<'m>(
        &self,
        explorer: &mut Explorer<'m>,
        starts: &[Vec<i64>],
        noisy: &'m OnceCell<Option<Module>>,
    ) -> Result<Vec<(Draw, Case<'m>)>> {
        let function = explorer.function;
        let is_plain =
            |ty: &Type| ty.element().float_kind().is_some() && !ty.shape().contains(&None);
        if function.argument_types().iter().all(is_plain) && !explorer.is_quick(MOST_INTERPRETED) {
            let lowered = self.lowered(function)?;
            let lowered = lowered.function(Some(function.name()))?;
            // A GPU's functions are not those of the C library, which the stand-in calls.
            let least =
                if self.options.target.is_gpu() { Tolerance::Library } else { Tolerance::Exact };
            let erring = with_convolution_errors(function.module, self.tolerance())?;
            let erring =
                erring.map(|it| self.lowered(it.function(Some(function.name()))?)).transpose()?;
            let erring = erring.as_ref().map(|it| it.function(Some(function.name())));
            let module = with_noise(erring.unwrap_or(Ok(lowered))?, self.tolerance().max(least))?;
            let noisy = noisy.get_or_init(|| module).as_ref();
            let noisy = noisy.map(|module| module.function(Some(SEEDED))).transpose()?;
            let noisy = noisy.map(|noisy| Executable::compile(noisy, noisy)).transpose()?;
            let stand_in = StandIn { exact: Executable::compile(function, lowered)?, noisy };
            (explorer.stand_in, explorer.may_alias) = (Some(Rc::new(stand_in)), false);
        }
        explorer.cases(starts)
    }

    /// Counts the cases that showed each form to agree.
    fn compare_function(
        &self,
        subject: &Subject,
        forms: &[Form],
        effort: Effort,
    ) -> Result<Verdict> {
        let Subject { explorer, others, cases } = subject;
        let (mut count, mut unchecked) = (cases.len(), None);
        for (form, &other) in forms.iter().zip(others) {
            let compiled = self
                .native
                .then(|| self.compile(explorer.function, other, form.stage))
                .transpose()?;
            let check = |case: &Case| self.check(case, other, compiled.as_ref());
            let mut shown = 0;
            let failure = cases.iter().find_map(|(draw, case)| {
                let outcome = check(case).map(|is| shown += usize::from(is == Agreement::Shown));
                outcome.err().map(|cause| (draw, case.clone(), cause))
            });
            let Some((draw, mut case, mut cause)) = failure else {
                count = count.min(shown);
                continue;
            };
            if cause.undecided {
                unchecked = Some(cause);
                continue;
            }
            if effort == Effort::Shrink {
                let fails = |case: &Case| check(case).err().filter(|error| !error.undecided);
                let tree = Greedy::new(Shrinker::new(explorer.clone()), (draw.clone(), case));
                (_, case) = tree.shrink(|(_, case)| fails(case).map(|why| cause = why).is_some());
            }
            return Ok(Verdict::Differs(differs(case, other, &cause)));
        }
        match (unchecked, count) {
            (Some(error), _) => Err(error),
            (None, 0) => Err(Error::undecided(format!(
                "on each input that was tried, rounding could make anything of what @{} gives",
                explorer.function.name()
            ))),
            (None, _) => Ok(Verdict::Agrees(count)),
        }
    }

    /// What is compiled is interpreted too where that can be done, since only that shows aliased
    /// arguments, globals and undefined behaviour.
    fn check(
        &self,
        case: &Case,
        other: Function,
        compiled: Option<&Executable>,
    ) -> Result<Agreement> {
        let interpret =
            || case.interpreted(other, self.tolerance()).map(|(_, agreement)| agreement);
        let Some(executable) = compiled else { return interpret() };
        match case.stand_in.is_none().then(interpret) {
            Some(Err(error)) if !error.undecided => Err(error),
            _ => case.check_native(executable, self.tolerance().max(Tolerance::Library)),
        }
    }

    pub(super) fn tolerance(&self) -> Tolerance {
        Tolerance::under(&self.options)
    }

    /// With no rules.
    fn lowered(&self, function: Function) -> Result<Module> {
        let plain = Options {
            no_rules: true,
            threads: Some(self.options.thread_count()),
            ..Options::default()
        };
        Ok(function.module.optimise(&plain, Stage::Cf)?.program)
    }

    fn compile<'m>(
        &self,
        original: Function<'m>,
        function: Function,
        stage: Option<Stage>,
    ) -> Result<Executable<'m>> {
        if stage == Some(Stage::Cf) {
            return Executable::compile(original, function);
        }
        Executable::compile(original, self.lowered(function)?.function(Some(function.name()))?)
    }
}

/// One function of the original, with its cases and its counterpart in each form.
struct Subject<'m> {
    explorer: Rc<Explorer<'m>>,
    others: Vec<Function<'m>>,
    cases: Vec<(Draw, Case<'m>)>,
}

pub(super) fn differs(case: Case, other: Function, cause: &Error) -> Box<Counterexample> {
    let functions = [case.function, other];
    let call = Call {
        functions: functions.map(|function| function.name().into()),
        inputs: case.inputs,
        seed: case.options.seed,
        workers: case.options.workers,
    };
    Box::new(Counterexample {
        cause: format!("{} differs at {cause}", other.module.source.0),
        programs: functions.map(|function| (*function.module.source).clone()).into(),
        call: Some(call),
    })
}

/// The public functions or, if there are none, all.
pub(super) fn entry_points(module: &Module) -> Vec<Function<'_>> {
    let mut functions = module.functions();
    if functions.iter().any(Function::is_public) {
        functions.retain(Function::is_public);
    }
    functions
}

/// The function of the same name, or the only one on each side. It must take and give the same.
pub(super) fn counterpart<'m>(
    function: Function,
    is_alone: bool,
    module: &'m Module,
) -> Result<Function<'m>> {
    let (name, file) = (function.name(), &module.source.0);
    let twins = |module: &Module, of: Function| {
        let namesakes = module.functions().into_iter().filter(|other| other.name() == name);
        namesakes.take_while(|other| !std::ptr::eq(other.op, of.op)).count()
    };
    // Nested modules may each define the name.
    let mut namesakes = module.functions().into_iter().filter(|other| other.name() == name);
    let other = match (namesakes.nth(twins(function.module, function)), &entry_points(module)[..]) {
        (Some(other), _) => other,
        (None, [only]) if is_alone => *only,
        _ => return Err(Error::new(format!("{file} does not define @{name}"))),
    };
    let kinds = |types: &[Type]| types.iter().map(|ty| ty.element()).collect::<Vec<_>>();
    let arguments = function.argument_types();
    let is_unranked = |ty: &Type| {
        matches!(ty.kind(), TypeKind::UnrankedTensor { .. } | TypeKind::UnrankedMemRef { .. })
    };
    if arguments.iter().any(is_unranked) {
        return Err(function.refuse("inputs cannot be generated for an unranked argument".into()));
    }
    if kinds(&arguments) != kinds(&other.argument_types())
        || kinds(function.result_types()) != kinds(other.result_types())
    {
        return Err(other.refuse(format!(
            "the number or the element types of the arguments and results of @{name} differ"
        )));
    }
    Ok(other)
}
