//! Makes an input on which two programs differ smaller and plainer.

use super::Case;
use super::explore::{Draw, Explorer, work};
use crate::{Array, Error, RunOptions};

/// The steps that shrinking may spend. Each trial counts for at least a thousandth of them.
const BUDGET: u64 = 20_000_000;
/// Smaller sizes hold other elements, so a fault that depends on them takes a few draws to find again.
const REDRAWS: u64 = 4;

pub struct Shrinker<'a, 'm> {
    explorer: &'a Explorer<'m>,
    fails: &'a dyn Fn(&Case) -> Option<Error>,
    case: Case<'m>,
    cause: Error,
    spent: u64,
}

impl<'a, 'm> Shrinker<'a, 'm> {
    /// `fails` says how the other program differs on a case, if it does.
    pub fn new(
        explorer: &'a Explorer<'m>,
        fails: &'a dyn Fn(&Case) -> Option<Error>,
        case: Case<'m>,
        cause: Error,
    ) -> Self {
        Self { explorer, fails, case, cause, spent: 0 }
    }

    pub fn shrink(mut self, mut draw: Draw) -> (Case<'m>, Error) {
        if self.case.options.alias_memrefs {
            self.adopts(self.case.inputs.clone(), false);
        }
        while let Some(smaller) = self.smaller(&draw) {
            draw = smaller;
        }
        self.spent = self.spent.min(BUDGET / 2);
        for argument in 0..self.case.inputs.len() {
            self.clear(argument, 0..self.case.inputs[argument].cells.len());
        }
        (self.case, self.cause)
    }

    fn adopts(&mut self, inputs: Vec<Array>, alias_memrefs: bool) -> bool {
        if self.spent > BUDGET {
            return false;
        }
        let cost = work(&self.case).max(BUDGET / 1000);
        self.spent += cost;
        let options =
            RunOptions { alias_memrefs, max_steps: 4 * cost, ..self.case.options.clone() };
        let Ok(case) = self.explorer.case(inputs, options) else { return false };
        let Some(cause) = (self.fails)(&case) else { return false };
        (self.case, self.cause) = (case, cause);
        true
    }

    fn smaller(&mut self, draw: &Draw) -> Option<Draw> {
        let slots = &self.explorer.slots;
        let equal_to = |number: &i64| {
            (0..draw.numbers.len()).filter(|&slot| draw.numbers[slot] == *number).collect()
        };
        let mut sets: Vec<Vec<usize>> = draw.numbers.iter().map(equal_to).collect();
        sets.extend(slots.groups.iter().map(|group| group.slots.clone()));
        sets.sort_unstable();
        sets.dedup();
        for set in sets {
            let now =
                set.iter().map(|&slot| draw.numbers[slot]).min_by_key(|n| n.unsigned_abs())?;
            let mut smaller = vec![1, 2, now / 2, now - now.signum() * (now / 8).abs().max(1)];
            smaller.retain(|number| *number != 0 && number.unsigned_abs() < now.unsigned_abs());
            smaller.dedup();
            for (number, seed) in
                smaller.into_iter().flat_map(|n| (0..REDRAWS).map(move |seed| (n, seed)))
            {
                let mut trial = Draw { seed: draw.seed + seed, ..draw.clone() };
                set.iter().for_each(|&slot| trial.numbers[slot] = number);
                if self.spent > BUDGET {
                    return None;
                }
                if self.adopts(self.explorer.inputs(&trial).ok()?, self.case.options.alias_memrefs)
                {
                    return Some(trial);
                }
            }
        }
        None
    }

    /// Sets to zero all of these elements that the difference does not need.
    fn clear(&mut self, argument: usize, range: std::ops::Range<usize>) {
        let is_clear =
            self.case.inputs[argument].cells[range.clone()].iter().all(|cell| *cell == Some(0));
        if is_clear || self.spent > BUDGET {
            return;
        }
        let mut inputs = self.case.inputs.clone();
        inputs[argument].cells[range.clone()].fill(Some(0));
        if !self.adopts(inputs, self.case.options.alias_memrefs) && range.len() > 1 {
            let middle = range.start + range.len() / 2;
            self.clear(argument, middle..range.end);
            self.clear(argument, range.start..middle);
        }
    }
}
