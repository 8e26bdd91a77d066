//! Whether one program refines another, and whether the optimiser's forms of a program refine it.

use super::arguments::Shrinker;
use super::explore::Explorer;
use super::optimiser::{Choice, Optimiser, Setting};
use super::shrink::Greedy;
use super::{Case, Tolerance};
use crate::ir::{OpKind, Type, TypeKind};
use crate::{Array, Error, Executable, Function, Module, Options, Result, Stage};
use std::rc::Rc;

/// Looks for an input on which one program differs from another. It tests, and proves nothing.
///
/// Start from `Checker::default()`. An error from any method means that it could not check.
///
/// ```
/// use nestegg::{Checker, Module, Verdict};
///
/// let returning = |value: &str| {
///     let text = format!(
///         "func.func @f(%x: f32) -> f32 {{
///            %zero = arith.constant 0.0 : f32
///            %sum = arith.addf %x, %zero : f32
///            return {value} : f32
///          }}"
///     );
///     Module::parse("f.mlir", &text)
/// };
/// let (sum, itself) = (returning("%sum")?, returning("%x")?);
/// let checker = Checker::default();
/// assert!(matches!(checker.optimised(&sum, 2)?, Verdict::Agrees(_)));
///
/// let Verdict::Differs(found) = checker.pair(&sum, &itself)? else { panic!("they differ") };
/// assert_eq!(found.call.unwrap().inputs[0].to_string(), "-0.0");
/// # Ok::<(), nestegg::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Checker {
    /// How nestegg optimises. `fast_math` also lets floats differ by rounding.
    pub options: Options,
    /// Chooses the inputs and the programs.
    pub seed: u64,
    /// Valid cases for each function. If unset, up to 100, and fewer where they take long.
    pub cases: Option<usize>,
    /// The interpreter's limit for one run.
    pub max_steps: u64,
    /// Compares machine code, which takes MLIR 22 and clang.
    pub native: bool,
    /// A buffer that is never freed is no difference.
    pub allow_leaks: bool,
    pub(super) enough: Enough,
}

/// Where the search for cases ends, unless their number is stated.
#[derive(Clone, Copy, Debug)]
pub(super) struct Enough {
    pub cases: usize,
    /// Of the original, over all cases.
    pub steps: u64,
}

impl Default for Checker {
    fn default() -> Self {
        Self {
            options: Options::default(),
            seed: 0,
            cases: None,
            max_steps: 1_000_000_000,
            native: false,
            allow_leaks: false,
            enough: Enough { cases: 100, steps: 10_000_000 },
        }
    }
}

/// What a check found.
#[derive(Debug)]
pub enum Verdict {
    /// No difference in this many valid cases, which is never zero.
    Agrees(usize),
    Differs(Box<Counterexample>),
}

/// How a program fails to refine another.
#[derive(Debug)]
#[non_exhaustive]
pub struct Counterexample {
    /// For people.
    pub cause: String,
    /// The name and the text of the original and, if there is one, of the program that differs.
    pub programs: Vec<(String, String)>,
    /// Absent where the optimiser itself failed, or where only terms of its e-graph differ.
    pub call: Option<Call>,
}

/// A call that shows a difference.
#[derive(Debug)]
#[non_exhaustive]
pub struct Call {
    /// The function's name in each program.
    pub functions: [String; 2],
    pub inputs: Vec<Array>,
    /// As in `RunOptions`.
    pub seed: u64,
    pub workers: u32,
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
    /// Whether each public function of `other` refines that of the same name in `original`.
    pub fn pair(&self, original: &Module, other: &Module) -> Result<Verdict> {
        self.compare(original, &[Form { module: other.clone(), stage: None }], &[], Effort::Shrink)
    }

    /// Compares a program with its optimised form at each stage, and with `alternatives` arbitrary
    /// programs of its e-graph.
    pub fn optimised(&self, original: &Module, alternatives: u64) -> Result<Verdict> {
        let stages =
            if self.native { &[Stage::Cf][..] } else { &[Stage::Tensor, Stage::Memref, Stage::Cf] };
        let mut forms = vec![];
        for (setting, first) in [(Setting::Given, 1), (Setting::Tiny, 0)] {
            if first == 0 && alternatives == 0 {
                break;
            }
            let optimiser = Optimiser::new(&self.options, setting, &[])?;
            let equals = optimiser.saturate(original)?;
            if setting == Setting::Given {
                let cheapest = equals.choose(Choice::Cheapest)?;
                forms.extend(stages.iter().map(|&stage| cheapest.form(stage)));
            }
            for nth in (first..alternatives).step_by(2) {
                forms.push(
                    equals.choose(Choice::Drawn(self.seed.wrapping_add(nth)))?.form(Stage::Cf),
                );
            }
        }
        self.compare(original, &forms.into_iter().collect::<Result<Vec<_>>>()?, &[], Effort::Shrink)
    }

    /// `starts` are valid numbers for the slots of the only public function, if any are known.
    pub(super) fn compare(
        &self,
        original: &Module,
        forms: &[Form],
        starts: &[Vec<i64>],
        effort: Effort,
    ) -> Result<Verdict> {
        let (mut cases, mut unchecked) = (0, None);
        let functions = entry_points(original);
        if functions.is_empty() {
            return Err(Error::undecided(format!("{} defines no function", original.source.0)));
        }
        for &function in &functions {
            match self.compare_function(function, functions.len() == 1, forms, starts, effort) {
                Ok(Verdict::Agrees(count)) => cases += count,
                Ok(differs) => return Ok(differs),
                Err(error) => unchecked = unchecked.or(Some(error)),
            }
        }
        unchecked.map_or(Ok(Verdict::Agrees(cases)), Err)
    }

    fn compare_function(
        &self,
        function: Function,
        is_alone: bool,
        forms: &[Form],
        starts: &[Vec<i64>],
        effort: Effort,
    ) -> Result<Verdict> {
        let others = forms.iter().map(|form| counterpart(function, is_alone, &form.module));
        let others = others.collect::<Result<Vec<_>>>()?;
        let mut explorer = Explorer::new(self, function, &others);
        explorer.run.any_results = forms.iter().any(|form| form.stage.is_none());
        // Native code cannot say that an input is invalid, so it stands in only where none can be.
        let is_plain =
            |ty: &Type| ty.element().float_kind().is_some() && !ty.shape().contains(&None);
        if self.native && function.argument_types().iter().all(is_plain) {
            explorer.compiled = Some(self.compile(function, function, None)?);
        }
        let (cases, explorer) = (explorer.cases(starts)?, Rc::new(explorer));
        let mut unchecked = None;
        for (form, &other) in forms.iter().zip(&others) {
            let compiled =
                self.native.then(|| self.compile(function, other, form.stage)).transpose()?;
            let tolerance = self.tolerance(function);
            let check = |case: &Case| match &compiled {
                Some(executable) => case.check_native(executable, tolerance),
                None => case.check(other, tolerance).map(drop),
            };
            let failure = cases
                .iter()
                .find_map(|(draw, case)| Some((draw, case.clone(), check(case).err()?)));
            let Some((draw, mut case, mut cause)) = failure else { continue };
            if cause.undecided {
                unchecked = Some(cause);
                continue;
            }
            if effort == Effort::Shrink {
                let fails = |case: &Case| check(case).err().filter(|error| !error.undecided);
                let tree = Greedy::new(Shrinker::new(explorer.clone()), (draw.clone(), case));
                (_, case) = tree.shrink(|(_, case)| fails(case).map(|why| cause = why).is_some());
            }
            let call = Call {
                functions: [function, other].map(|function| function.name().into()),
                inputs: case.inputs,
                seed: case.options.seed,
                workers: case.options.workers,
            };
            return Ok(Verdict::Differs(Box::new(Counterexample {
                cause: format!("{} differs at {cause}", form.module.source.0),
                programs: vec![(*function.module.source).clone(), (*form.module.source).clone()],
                call: Some(call),
            })));
        }
        unchecked.map_or(Ok(Verdict::Agrees(cases.len())), Err)
    }

    fn tolerance(&self, function: Function) -> Tolerance {
        if self.options.fast_math {
            Tolerance::Cancelling
        } else if self.native && function.parent.any(&|op| matches!(op.kind, OpKind::Math(_))) {
            Tolerance::Library
        } else {
            Tolerance::Exact
        }
    }

    /// What is not yet lowered is lowered with no rules.
    fn compile<'m>(
        &self,
        original: Function<'m>,
        function: Function,
        stage: Option<Stage>,
    ) -> Result<Executable<'m>> {
        if stage == Some(Stage::Cf) {
            return Executable::compile(original, function);
        }
        let plain = Options {
            no_rules: true,
            threads: Some(self.options.thread_count()),
            ..Options::default()
        };
        let lowered = function.module.optimise(&plain, Stage::Cf)?.program;
        Executable::compile(original, lowered.function(Some(function.name()))?)
    }
}

/// The public functions or, if there are none, all.
fn entry_points(module: &Module) -> Vec<Function<'_>> {
    let mut functions = module.functions();
    if functions.iter().any(Function::is_public) {
        functions.retain(Function::is_public);
    }
    functions
}

/// The function of the same name, or the only one on each side. It must take and give the same.
fn counterpart<'m>(function: Function, is_alone: bool, module: &'m Module) -> Result<Function<'m>> {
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
