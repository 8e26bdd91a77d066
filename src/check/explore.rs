//! A random walk over the inputs on which a function is defined. It favours boundaries.

use super::convolutions::Erring;
use super::floats::{Floats, PATTERNS, Pattern, Span, position};
use super::inputs::{SIZES, Values, array, forbids_aliases};
use super::slots::{Slots, is_integer_scalar};
use super::stand_in::StandIn;
use super::{Case, Checker};
use crate::eval::{Globals, Number};
use crate::ir::{Attr, Type};
use crate::{Array, Error, Function, Result, RunOptions};
use fastrand::Rng;
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::hash::BuildHasher;
use std::rc::Rc;

const BOUNDARY_SIZES: [i64; 20] =
    [0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 15, 16, 17, 31, 32, 33, 65];
/// Once one input is valid, the walk stays below this many elements, or a multiple of the first's.
const MOST_ELEMENTS: u64 = 1 << 14;
/// Likewise for steps, since an extreme integer may bound a loop.
const MOST_STEPS: u64 = 1 << 20;

/// All that it takes to make an input again.
#[derive(Clone, Debug)]
pub struct Draw {
    /// One for each slot.
    pub numbers: Vec<i64>,
    pub seed: u64,
    /// Selects the kind of elements.
    pub turn: usize,
}

pub struct Explorer<'m> {
    pub slots: Slots,
    pub function: Function<'m>,
    checker: &'m Checker,
    pub run: RunOptions,
    erring: Rc<Erring<'m>>,
    pub stand_in: Option<Rc<StandIn<'m>>>,
    pub may_alias: bool,
    /// The programs' own constants and sizes, and their neighbours.
    integers: Vec<i64>,
    floats: Vec<f64>,
}

/// What it costs to make and run a case, in steps.
pub fn work(case: &Case) -> u64 {
    case.expected.steps + case.inputs.iter().map(|input| input.cells.len() as u64).sum::<u64>()
}

impl<'m> Explorer<'m> {
    /// `others` only lend their constants, tile sizes among them.
    pub fn new(checker: &'m Checker, function: Function<'m>, others: &[Function]) -> Self {
        let (mut integers, mut floats) = (vec![], vec![]);
        for program in others.iter().map(|other| other.parent).chain([function.parent]) {
            program.walk(&mut |op| {
                integers.extend(op.results.iter().flat_map(|value| value.ty().shape()).flatten());
                match op.attr("value") {
                    Some(Attr::Float(bits, ty)) => {
                        floats.extend(ty.float_kind().map(|kind| kind.value_of(*bits)))
                    }
                    Some(Attr::Elements(splat)) if splat.is_splat() => {
                        let kind = splat.ty.element().float_kind();
                        floats.extend(kind.map(|kind| kind.value_of(splat.bits(0))))
                    }
                    value => integers.extend(value.and_then(Attr::as_int)),
                }
            });
        }
        integers =
            integers.iter().flat_map(|n: &i64| [-1, 0, 1].map(|by| n.wrapping_add(by))).collect();
        integers.sort_unstable();
        integers.dedup();
        floats.retain(|value| value.is_normal());
        let workers = checker.options.thread_count();
        let run = RunOptions {
            max_steps: checker.max_steps,
            workers,
            globals: Some(Globals::new()),
            donate: checker.options.donate,
            ..RunOptions::default()
        };
        let memrefs = function.argument_types().iter().filter(|ty| ty.is_memref()).count();
        let may_alias = memrefs > 1 && !function.parent.any(&forbids_aliases);
        let slots = Slots::of(function);
        Self {
            slots,
            function,
            checker,
            run,
            erring: Erring::new(function),
            stand_in: None,
            may_alias,
            integers,
            floats,
        }
    }

    /// Distinct valid cases, of which one at least has no empty run-time size unless `starts` are given.
    /// `starts` are numbers that are known to be valid.
    pub fn cases(&self, starts: &[Vec<i64>]) -> Result<Vec<(Draw, Case<'m>)>> {
        let wanted = self.checker.cases.unwrap_or(self.checker.enough.cases);
        let search = if self.slots.scalars.is_empty() { 12 } else { 2000 };
        let mut random = Rng::with_seed(self.checker.seed);
        let (mut found, mut footholds, mut tried) = (vec![], starts.to_vec(), FxHashSet::default());
        let (mut first_work, mut spent, mut undecided, mut refusal) = (None, 0, 0, None);
        for attempt in 0..wanted.saturating_mul(20).saturating_add(search) {
            let is_enough = found.len() >= wanted
                || self.checker.cases.is_none() && spent > self.checker.enough.steps;
            if if footholds.is_empty() { attempt >= search || undecided == 3 } else { is_enough } {
                break;
            }
            let alias_memrefs = self.may_alias && attempt % 5 == 4;
            // A step would often give the memrefs different sizes, and those do not alias.
            let start = starts.get(if alias_memrefs { attempt / 5 } else { attempt });
            let numbers = match (start, random.choice(&footholds)) {
                (Some(start), _) => start.clone(),
                (_, Some(foothold)) => self.step_from(foothold, &mut random),
                _ => self.guess(attempt, &mut random),
            };
            let allowance =
                first_work.filter(|_| attempt >= starts.len()).map(|work: u64| 8 * work);
            if self.elements(&numbers) > allowance.map_or(1 << 26, |n| n.max(MOST_ELEMENTS)) {
                refusal.get_or_insert(Error::new("its inputs have more than 2^26 elements"));
                continue;
            }
            let draw = Draw { numbers, seed: random.u16(..).into(), turn: attempt };
            let inputs = self.inputs(&draw)?;
            let contents: Vec<_> =
                inputs.iter().map(|input| (&input.shape, &input.cells)).collect();
            if !tried.insert(FxBuildHasher.hash_one((contents, alias_memrefs))) {
                continue;
            }
            let max_steps =
                allowance.map_or(u64::MAX, |n| n.max(MOST_STEPS)).min(self.run.max_steps);
            let options =
                RunOptions { seed: draw.seed, alias_memrefs, max_steps, ..self.run.clone() };
            match self.case(inputs, options) {
                // An empty input often does nothing, so it is kept only beside one that is not.
                Ok(_) if footholds.is_empty() && self.is_empty(&draw.numbers) => {}
                Ok(case) => {
                    spent += work(&case);
                    first_work =
                        first_work.max(Some(work(&case)).filter(|_| found.len() <= starts.len()));
                    footholds.extend((!self.is_empty(&draw.numbers)).then(|| draw.numbers.clone()));
                    found.push((draw, case));
                }
                Err(error) => {
                    undecided += usize::from(error.undecided);
                    refusal = refusal.filter(|_| !error.undecided).or(Some(error));
                }
            }
        }
        if found.is_empty() {
            let why = refusal.map(|error| format!(": {error}")).unwrap_or_default();
            return Err(Error::undecided(format!(
                "no valid input was found for @{}{why}",
                self.function.name()
            )));
        }
        Ok(found)
    }

    /// Whether the interpreter comes to an end within these steps, on one input. There must be no slots.
    pub fn is_quick(&self, max_steps: u64) -> bool {
        let run = |inputs: Vec<Array>| {
            let max_steps = max_steps.min(self.run.max_steps);
            self.function.interpret(&inputs, &RunOptions { max_steps, ..self.run.clone() })
        };
        let outcome = self.inputs(&Draw { numbers: vec![], seed: 0, turn: 0 }).and_then(run);
        !outcome.is_err_and(|error| error.undecided)
    }

    /// A valid case near one that is known, with other elements.
    pub fn neighbour(
        &self,
        (known, case): &(Draw, Case),
        random: &mut Rng,
    ) -> Option<(Draw, Case<'m>)> {
        let (numbers, allowance) = (self.step_from(&known.numbers, random), 8 * work(case));
        (self.elements(&numbers) <= allowance.max(MOST_ELEMENTS)).then_some(())?;
        let draw = Draw { numbers, seed: random.u16(..).into(), turn: random.usize(..) };
        let options = RunOptions { max_steps: allowance.max(MOST_STEPS), ..self.run.clone() };
        let case = self.case(self.inputs(&draw).ok()?, options).ok()?;
        Some((draw, case))
    }

    /// Runs the original within `options`. Other programs get the full limit of steps.
    pub fn case(&self, inputs: Vec<Array>, options: RunOptions) -> Result<Case<'m>> {
        let mut case = Case::new(self.erring.clone(), inputs, options, self.stand_in.clone())?;
        (case.options.max_steps, case.allow_leaks) =
            (self.checker.max_steps, self.checker.allow_leaks);
        Ok(case)
    }

    fn is_empty(&self, numbers: &[i64]) -> bool {
        self.slots.sizes(numbers).any(|size| size == 0)
    }

    fn shapes(&self, numbers: &[i64]) -> Vec<Vec<i64>> {
        let mut sizes = self.slots.sizes(numbers);
        let shape =
            |ty: &Type| ty.shape().iter().filter_map(|dim| dim.or_else(|| sizes.next())).collect();
        self.function.argument_types().iter().map(shape).collect()
    }

    /// Of the largest argument, if none of its sizes were 0.
    fn elements(&self, numbers: &[i64]) -> u64 {
        let count = |shape: &Vec<i64>| {
            shape.iter().fold(1_u64, |n, size| n.saturating_mul((*size).max(1) as u64))
        };
        self.shapes(numbers).iter().map(count).max().unwrap_or(0)
    }

    fn size(&self, random: &mut Rng) -> i64 {
        let own = random
            .choice(&self.integers)
            .filter(|size| (0..=4097).contains(*size) && random.u8(..4) == 0);
        *own.unwrap_or(&BOUNDARY_SIZES[random.usize(..BOUNDARY_SIZES.len())])
    }

    fn extreme_integer(&self, number: Number, random: &mut Rng) -> u64 {
        let most = (1_i128 << (number.width - 1)) - 1;
        let own = random.choice(&self.integers).map_or(0, |own| (*own).into());
        let all = [0, 1, -1, most, most - 1, -most, -most - 1, own, own, random.i64(..).into()];
        number.wrap(all[random.usize(..all.len())])
    }

    /// Numbers with which to look for a first valid input: mostly one size throughout.
    fn guess(&self, attempt: usize, random: &mut Rng) -> Vec<i64> {
        let common = SIZES.get(attempt).copied().unwrap_or_else(|| self.size(random));
        let mut numbers = vec![0; self.slots.scalars.len()];
        for group in &self.slots.groups {
            let is_scalar = group.slots.iter().all(|&slot| self.slots.scalars[slot].is_some());
            let number = match group.fixed {
                Some(size) if size >= 0 && attempt % 8 != 7 => size,
                _ if is_scalar && random.u8(..4) > 0 => random.i64(0..3),
                _ if attempt % 2 == 1 && random.bool() => self.size(random),
                _ => common,
            };
            group.slots.iter().for_each(|&slot| numbers[slot] = number);
        }
        numbers
    }

    /// Changes one group, several together, or one slot alone in case the groups are wrong.
    fn step_from(&self, foothold: &[i64], random: &mut Rng) -> Vec<i64> {
        let mut numbers = foothold.to_vec();
        let free: Vec<_> = self.slots.groups.iter().filter(|group| group.fixed.is_none()).collect();
        let (size, shift) = (self.size(random), random.i64(-3..=3));
        let some = free.iter().filter(|_| random.bool()).flat_map(|group| group.slots.clone());
        let some: Vec<usize> = some.collect();
        match (random.u8(..10), random.choice(&free), random.choice(0..numbers.len())) {
            (0..=3, Some(group), _) => group.slots.iter().for_each(|&slot| numbers[slot] = size),
            (4, ..) => some.iter().for_each(|&slot| numbers[slot] = size),
            (5, ..) => some
                .iter()
                .for_each(|&slot| numbers[slot] = numbers[slot].saturating_add(shift).max(0)),
            (6, ..) => {
                for group in free {
                    let size = self.size(random);
                    group.slots.iter().for_each(|&slot| numbers[slot] = size);
                }
            }
            (7..=9, _, Some(slot)) => {
                numbers[slot] = match self.slots.scalars[slot].and_then(|ty| Number::of(ty).ok()) {
                    Some(number) => number.signed(self.extreme_integer(number, random)),
                    None => size,
                };
            }
            _ => {}
        }
        numbers
    }

    /// One for each float argument. Half of the time some stay plain, as weights do beside a mask.
    fn patterns(&self, turn: usize, random: &mut Rng) -> Vec<Pattern> {
        let pattern = match PATTERNS[turn % PATTERNS.len()] {
            pattern if self.stand_in.as_ref().is_none_or(|code| code.noisy.is_none()) => pattern,
            // Machine code cannot say where a regrouping may overflow.
            Pattern::Extremes(_) | Pattern::NearConstants => Pattern::Plain,
            Pattern::Scaled(_) => Pattern::Scaled(Span::Moderate),
            Pattern::Mixed(_) => Pattern::Mixed(Span::Moderate),
            pattern => pattern,
        };
        let types = self.function.argument_types();
        let count = types.iter().filter(|ty| ty.element().part().float_kind().is_some()).count();
        let (is_for_all, chosen) =
            (pattern == Pattern::Whole || random.bool(), random.choice(0..count));
        let pick = |nth| match is_for_all || Some(nth) == chosen || random.u8(..4) == 0 {
            _ if pattern == Pattern::Scaled(Span::High) && Some(nth) != chosen => {
                Pattern::Scaled(Span::Low)
            }
            true => pattern,
            false => Pattern::Plain,
        };
        (0..count).map(pick).collect()
    }

    pub fn inputs(&self, draw: &Draw) -> Result<Vec<Array>> {
        let random = &mut Rng::with_seed(draw.seed);
        let numbers = draw.numbers.iter().zip(&self.slots.scalars);
        let mut scalars = numbers.filter(|(_, ty)| ty.is_some()).map(|(number, _)| *number);
        let size = self.slots.sizes(&draw.numbers).min().unwrap_or(1);
        let values = Values {
            size: (size - 1).max(0),
            spread: draw.turn.is_multiple_of(2),
            specials: false,
        };
        let (shared, mut patterns) = (random.fork(), self.patterns(draw.turn, random).into_iter());
        let input = |(ty, shape): (Type, Vec<i64>)| {
            let number = Number::of(ty.element())?;
            if is_integer_scalar(ty) {
                return Ok(Array::scalar(ty, scalars.next().map(|n| number.wrap(n.into()))));
            }
            let mut input = array(self.function, ty, shape, values, random)?;
            let length = input.cells.len();
            match (number.float, PATTERNS[draw.turn % PATTERNS.len()]) {
                (Some(kind), _) => {
                    let (constants, shared) = (&self.floats[..], shared.clone());
                    let pattern = patterns.next().unwrap_or(Pattern::Plain);
                    input.cells = Floats { kind, constants, random, shared }.cells(pattern, length);
                }
                (None, Pattern::Extremes(share)) => {
                    for _ in 0..share.of(length) {
                        let at = position(length, random);
                        input.cells[at] = Some(self.extreme_integer(number, random));
                    }
                }
                (None, _) => {}
            }
            Ok(input)
        };
        self.function
            .argument_types()
            .into_iter()
            .zip(self.shapes(&draw.numbers))
            .map(input)
            .collect()
    }
}
