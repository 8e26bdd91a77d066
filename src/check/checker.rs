//! Whether one program refines another, and whether the optimiser's forms of a program refine it.

use super::optimiser::{Choice, Optimiser, Setting};
use super::refinement::{Effort, Form};
use crate::{Array, Module, Options, Result, Stage};
use std::time::Duration;

/// Looks for an input on which one program differs from another. Only the methods named `prove_...` prove anything.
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
    /// For each question to the solver, in a proof.
    pub solver_time: Duration,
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
            solver_time: Duration::from_secs(10),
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
    /// There is neither where a rule fails on terms that come from no program.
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
}
