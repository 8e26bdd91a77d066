//! A function's valid inputs as a proptest strategy, and the moves that make one smaller and plainer.

use super::explore::{Draw, Explorer, work};
use super::shrink::{Greedy, Moves};
use super::{Case, Checker};
use crate::{Array, Function, Result, RunOptions};
use fastrand::Rng;
use proptest::prelude::RngExt;
use proptest::strategy::{NewTree, Strategy};
use proptest::test_runner::TestRunner;
use std::fmt;
use std::ops::Range;
use std::rc::Rc;

/// The steps that shrinking may spend on sizes, and half of which it may then spend on elements.
/// Each trial counts for at least a thousandth of them.
const BUDGET: u64 = 20_000_000;
/// What a step of a noisy run counts for, since it looks up how each operand came about.
const NOISY_STEP: u64 = 4;
/// Smaller sizes hold other elements, so a fault that depends on them takes a few draws to find again.
const REDRAWS: u64 = 4;
/// Steps away from a known input that may be invalid before that input itself is taken.
const MOST_MISSES: usize = 8;

impl Checker {
    /// Arguments on which the function is defined, as `check` draws them. They favour boundaries, and
    /// shrink to small sizes and then to zeros. It is an error if none is found.
    ///
    /// ```
    /// use nestegg::{Checker, Module};
    /// use proptest::test_runner::{TestError, TestRunner};
    ///
    /// let text = "func.func @f(%a: tensor<?xi8>, %b: tensor<?xi8>) -> tensor<?xi8> {
    ///   %sum = arith.addi %a, %b : tensor<?xi8>
    ///   return %sum : tensor<?xi8>
    /// }";
    /// let (module, checker) = (Module::parse("sum.mlir", text)?, Checker::default());
    /// let inputs = checker.inputs(module.function(None)?)?;
    /// let outcome = TestRunner::deterministic().run(&inputs, |inputs| {
    ///     assert_eq!(inputs[0].shape(), inputs[1].shape());
    ///     proptest::prop_assert!(inputs[0].shape()[0] < 2);
    ///     Ok(())
    /// });
    /// let Err(TestError::Fail(_, smallest)) = outcome else { panic!("some are longer") };
    /// assert_eq!(smallest[0].to_string(), "[0, 0]");
    /// # Ok::<(), nestegg::Error>(())
    /// ```
    pub fn inputs<'m>(
        &'m self,
        function: Function<'m>,
    ) -> Result<impl Strategy<Value = Vec<Array>> + use<'m>> {
        let mut explorer = Explorer::new(self, function, &[]);
        explorer.may_alias = false;
        let known = explorer.cases(&[])?;
        Ok(Inputs { explorer: Rc::new(explorer), known }.prop_map(|(_, case)| case.inputs))
    }
}

struct Inputs<'m> {
    explorer: Rc<Explorer<'m>>,
    known: Vec<(Draw, Case<'m>)>,
}

impl fmt::Debug for Inputs<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Inputs").finish_non_exhaustive()
    }
}

impl<'m> Strategy for Inputs<'m> {
    type Tree = Greedy<Shrinker<'m>>;
    type Value = (Draw, Case<'m>);

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        let mut random = Rng::with_seed(runner.rng().random());
        let known = &self.known[random.usize(..self.known.len())];
        let near = (0..MOST_MISSES).find_map(|_| self.explorer.neighbour(known, &mut random));
        Ok(Greedy::new(Shrinker::new(self.explorer.clone()), near.unwrap_or_else(|| known.clone())))
    }
}

enum Move {
    Unalias,
    Resize(Draw),
    /// Sets these elements of an argument to zero.
    Clear(usize, Range<usize>),
}

pub struct Shrinker<'m> {
    explorer: Rc<Explorer<'m>>,
    /// The last one comes first.
    pending: Vec<Move>,
    last: Option<Move>,
    has_started: bool,
    is_clearing: bool,
    spent: u64,
}

impl<'m> Shrinker<'m> {
    pub fn new(explorer: Rc<Explorer<'m>>) -> Self {
        Self {
            explorer,
            pending: vec![],
            last: None,
            has_started: false,
            is_clearing: false,
            spent: 0,
        }
    }

    /// Each makes one group of slots smaller, or all slots that are equal.
    fn resizes(&self, draw: &Draw) -> Vec<Move> {
        let equal_to = |number: &i64| {
            (0..draw.numbers.len()).filter(|&slot| draw.numbers[slot] == *number).collect()
        };
        let mut sets: Vec<Vec<usize>> = draw.numbers.iter().map(equal_to).collect();
        sets.extend(self.explorer.slots.groups.iter().map(|group| group.slots.clone()));
        sets.sort_unstable();
        sets.dedup();
        let mut moves = vec![];
        for set in sets {
            let numbers = set.iter().map(|&slot| draw.numbers[slot]);
            let now = numbers.min_by_key(|n| n.unsigned_abs()).unwrap_or(0);
            let mut smaller = vec![1, 2, now / 2, now - now.signum() * (now / 8).abs().max(1)];
            smaller.retain(|number| *number != 0 && number.unsigned_abs() < now.unsigned_abs());
            smaller.dedup();
            for (number, seed) in
                smaller.into_iter().flat_map(|n| (0..REDRAWS).map(move |seed| (n, seed)))
            {
                let mut trial = Draw { seed: draw.seed + seed, ..draw.clone() };
                set.iter().for_each(|&slot| trial.numbers[slot] = number);
                moves.push(Move::Resize(trial));
            }
        }
        moves.reverse();
        moves
    }

    /// Plans what follows from the last move.
    fn follow(&mut self, best: &Draw, was_adopted: bool) {
        match self.last.take() {
            Some(Move::Resize(_)) if was_adopted => self.pending = self.resizes(best),
            Some(Move::Clear(argument, range)) if !was_adopted && range.len() > 1 => {
                let middle = range.start + range.len() / 2;
                let halves = [range.start..middle, middle..range.end];
                self.pending.extend(halves.map(|half| Move::Clear(argument, half)));
            }
            _ => {}
        }
    }

    /// `None` if the function is not defined on the result.
    fn apply(&mut self, step: &Move, (draw, case): &(Draw, Case<'m>)) -> Option<(Draw, Case<'m>)> {
        let cost = work(case).max(BUDGET / 1000);
        self.spent += cost.max(NOISY_STEP * work(case) * case.probes());
        let (mut draw, mut inputs) = (draw.clone(), case.inputs.clone());
        let mut options = RunOptions { max_steps: 4 * cost, ..case.options.clone() };
        match step {
            Move::Unalias => options.alias_memrefs = false,
            Move::Resize(smaller) => {
                (draw, inputs) = (smaller.clone(), self.explorer.inputs(smaller).ok()?)
            }
            Move::Clear(argument, range) => inputs[*argument].cells[range.clone()].fill(Some(0)),
        }
        Some((draw, self.explorer.case(inputs, options).ok()?))
    }
}

impl<'m> Moves for Shrinker<'m> {
    type Value = (Draw, Case<'m>);

    fn next(&mut self, best: &Self::Value, was_adopted: bool) -> Option<Self::Value> {
        let (draw, case) = best;
        if !std::mem::replace(&mut self.has_started, true) {
            self.pending = self.resizes(draw);
            self.pending.extend(case.options.alias_memrefs.then_some(Move::Unalias));
        }
        self.follow(draw, was_adopted);
        loop {
            if !self.is_clearing && (self.pending.is_empty() || self.spent > BUDGET) {
                let whole = |(argument, input): (usize, &Array)| {
                    Move::Clear(argument, 0..input.cells.len())
                };
                self.pending = case.inputs.iter().enumerate().rev().map(whole).collect();
                (self.is_clearing, self.spent) = (true, self.spent.min(BUDGET / 2));
            }
            let step = self.pending.pop().filter(|_| self.spent <= BUDGET)?;
            if let Move::Clear(argument, range) = &step
                && case.inputs[*argument].cells[range.clone()].iter().all(|cell| *cell == Some(0))
            {
                continue;
            }
            let trial = self.apply(&step, best);
            self.last = Some(step);
            if trial.is_some() {
                return trial;
            }
            self.follow(draw, false);
        }
    }
}
