//! Generated programs as a proptest strategy, and the moves that make one shorter.

use super::programs::{Generated, Kind, Style, styled};
use super::shrink::{Greedy, Moves};
use crate::{Module, Result};
use fastrand::Rng;
use proptest::prelude::RngExt;
use proptest::strategy::{NewTree, Strategy};
use proptest::test_runner::TestRunner;

/// Programs that shrinking may try.
const MOST_TRIALS: usize = 150;
const CHOICES: usize = 32;

/// Well-formed tensor programs of linalg ops, slices, reshapes, loops, branches, calls, PCF and
/// bufferization ops, and one in five of loop nests over memrefs.
/// Each has up to `most_steps` constructs, and shrinks to fewer and plainer ones.
/// With `fast_math` they have no comparison, division or root of floats, which would magnify rounding.
///
/// ```
/// use nestegg::{Checker, Module, Verdict};
/// use proptest::test_runner::{TestError, TestRunner};
///
/// let my_optimiser = |text: &str| text.replace("arith.addf", "arith.subf");
/// let outcome = TestRunner::deterministic().run(&nestegg::programs(3, false), |program| {
///     let optimised = Module::parse("optimised.mlir", &my_optimiser(&program.text))?;
///     let verdict = Checker::default().generated(&program, &optimised)?;
///     proptest::prop_assert!(matches!(verdict, Verdict::Agrees(_)));
///     Ok(())
/// });
/// let Err(TestError::Fail(_, smallest)) = outcome else { panic!("it is wrong") };
/// assert!(smallest.text.contains("arith.addf"));
/// ```
pub fn programs(most_steps: usize, fast_math: bool) -> impl Strategy<Value = Generated> {
    Programs { most_steps, fast_math }.prop_map(|steps| steps.program())
}

#[derive(Debug)]
struct Programs {
    most_steps: usize,
    fast_math: bool,
}

impl Strategy for Programs {
    type Tree = Greedy<Shortener>;
    type Value = Steps;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        let mut random = Rng::with_seed(runner.rng().random());
        let style = Style {
            continuous: self.fast_math,
            kind: Kind::TURNS[random.usize(..Kind::TURNS.len())],
        };
        Ok(Steps::draw(&mut random, self.most_steps, style).tree())
    }
}

/// The choices from which a program is built. The first step sets its sizes.
#[derive(Clone, Debug)]
pub(super) struct Steps {
    choices: Vec<Vec<u8>>,
    style: Style,
}

/// A program, and the numbers on which it is known to be defined.
pub(super) struct Sample {
    pub module: Module,
    pub starts: Vec<Vec<i64>>,
}

impl Steps {
    fn draw(random: &mut Rng, most: usize, style: Style) -> Self {
        let count = random.usize(2..=most.max(1).saturating_add(1));
        let choices = if style.kind == Kind::Loops { 2 * CHOICES } else { CHOICES };
        let step = |_| (0..choices).map(|_| random.u8(..)).collect();
        Self { choices: (0..count).map(step).collect(), style }
    }

    /// One of a seed's series, which does not depend on those before it.
    pub fn nth(seed: u64, nth: u64, fast_math: bool) -> Self {
        let mut random =
            Rng::with_seed(Rng::with_seed(seed).u64(..) ^ Rng::with_seed(!nth).u64(..));
        let kind = Kind::TURNS[nth as usize % Kind::TURNS.len()];
        let style = Style { continuous: fast_math, kind };
        Self::draw(&mut random, if nth % 3 == 2 { 11 } else { 4 }, style)
    }

    pub fn program(&self) -> Generated {
        styled(&self.choices, self.style)
    }

    pub fn tree(self) -> Greedy<Shortener> {
        let steps = 0..self.choices.len();
        let drops = steps.clone().skip(1).rev().map(Move::Drop);
        let cuts =
            steps.clone().flat_map(|step| [0, 1, 4, 8, 12, 16].map(|kept| Move::Cut(step, kept)));
        let choices =
            |step: usize| (0..self.choices[step].len()).map(move |it| Move::Zero(step, it));
        let zeros = steps.flat_map(choices);
        let round = drops.chain(cuts);
        let pending: Vec<Move> = round.clone().chain(round).chain(zeros).collect();
        Greedy::new(Shortener { pending: pending.into_iter(), trials: 0 }, self)
    }
}

impl Generated {
    pub(super) fn sample(&self) -> Result<Sample> {
        let module = Module::parse("generated.mlir", &self.text)?;
        let arguments = module.function(None)?.argument_types();
        let numbers = |(scalars, shapes): (&Vec<String>, &Vec<Vec<i64>>)| {
            let dynamic =
                arguments.iter().map(|ty| ty.shape()).filter(|shape| shape.contains(&None));
            let sizes = dynamic.flatten().zip(shapes.concat()).filter(|(dim, _)| dim.is_none());
            let scalars = scalars.iter().filter_map(|scalar| scalar.parse().ok());
            scalars.chain(sizes.map(|(_, size)| size)).collect()
        };
        let starts = self.pins.scalars.iter().zip(&self.pins.shapes).map(numbers).collect();
        Ok(Sample { module, starts })
    }
}

#[derive(Clone, Copy)]
enum Move {
    Drop(usize),
    /// Keeps this many of a step's choices, which sets the others to 0.
    Cut(usize, usize),
    Zero(usize, usize),
}

pub(super) struct Shortener {
    pending: std::vec::IntoIter<Move>,
    trials: usize,
}

impl Moves for Shortener {
    type Value = Steps;

    fn next(&mut self, best: &Steps, _: bool) -> Option<Steps> {
        self.trials += 1;
        (self.trials <= MOST_TRIALS).then_some(())?;
        let text = best.program().text;
        self.pending.find_map(|step| {
            let mut trial = best.clone();
            match step {
                Move::Drop(step) => {
                    drop((step < trial.choices.len()).then(|| trial.choices.remove(step)))
                }
                Move::Cut(step, kept) => trial.choices.get_mut(step)?.truncate(kept),
                Move::Zero(step, choice) => *trial.choices.get_mut(step)?.get_mut(choice)? = 0,
            }
            (trial.choices != best.choices && trial.program().text != text).then_some(trial)
        })
    }
}
