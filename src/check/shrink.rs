//! Shrinking by one move at a time, as a proptest value tree.

use proptest::strategy::ValueTree;
use std::fmt::Debug;

/// A finite series of simplifications.
pub trait Moves {
    type Value: Clone + Debug;

    /// The next value to try. `was_adopted` says that the last one tried is now the `best`.
    fn next(&mut self, best: &Self::Value, was_adopted: bool) -> Option<Self::Value>;
}

/// Keeps each move after which the test still fails.
pub struct Greedy<M: Moves> {
    moves: M,
    best: M::Value,
    trial: Option<M::Value>,
}

impl<M: Moves> Greedy<M> {
    pub fn new(moves: M, start: M::Value) -> Self {
        Self { moves, best: start, trial: None }
    }

    /// What proptest's runner does with a value that fails.
    pub fn shrink(mut self, mut fails: impl FnMut(&M::Value) -> bool) -> M::Value {
        self.simplify();
        while let Some(trial) = &self.trial {
            if fails(trial) {
                self.simplify()
            } else {
                self.complicate()
            };
        }
        self.best
    }
}

impl<M: Moves> ValueTree for Greedy<M> {
    type Value = M::Value;

    fn current(&self) -> M::Value {
        self.trial.as_ref().unwrap_or(&self.best).clone()
    }

    fn simplify(&mut self) -> bool {
        let was_adopted = self.trial.take().map(|trial| self.best = trial).is_some();
        self.trial = self.moves.next(&self.best, was_adopted);
        self.trial.is_some()
    }

    fn complicate(&mut self) -> bool {
        let had_trial = self.trial.is_some();
        if had_trial {
            self.trial = self.moves.next(&self.best, false);
        }
        had_trial
    }
}
