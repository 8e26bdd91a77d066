//! Gives each loop of a function its policy: the pinned one, or else the cheapest on offer.

use super::{Loop, Offers};
use crate::extract::decisions::{Aspect, Choice, Decision, Decisions, LoopChoice, Pins, Site};
use crate::ir::cleanup::{reshape::reshape_loops, simplify::simplify};
use crate::ir::loops::{Factor, Known, Policy, ReadAhead, index_of, is_innermost};
use crate::ir::{Op, Scf, ValueMap};
use crate::lang::ASSUMED_SIZE;
use crate::rules::Rules;
use crate::{Options, Result};
use rustc_hash::FxHashMap;

const MOST_RESHAPINGS: usize = 3;

/// The innermost loops that are not a kernel's.
#[derive(Default)]
pub struct Scheduled {
    pub cycles: f64,
    /// The most values that one of them keeps live.
    pub registers: u32,
    /// Of those that have no stated policy.
    pub decisions: Decisions,
}

/// Changing a loop's form changes its facts, so that comes first, in rounds.
pub fn choose_schedules(
    function: &mut Op,
    rules: &Rules,
    options: &Options,
    pins: &Pins,
) -> Result<Scheduled> {
    let mut round = 0;
    let (mut policies, scheduled) = loop {
        let Some(offers) = Offers::of(function, rules, options)? else { break Default::default() };
        let reshapes = offers.reshapes()?;
        if reshapes.chosen.is_empty() || round == MOST_RESHAPINGS {
            break offers.schedules(function, pins)?;
        }
        reshape_loops(function, &reshapes)?;
        simplify(function);
        round += 1;
    };
    // The flags reach a kernel's loops too.
    let known =
        (options.unroll.is_some() || options.pipeline.is_some()).then(|| Known::of(function));
    function.walk_mut(&mut |op| {
        if op.is(Scf::For)
            && let Some(policy) =
                policies.remove(&index_of(op)).or_else(|| imposed(op, known.as_ref()?, options))
        {
            policy.attach(op);
        }
    });
    Ok(scheduled)
}

impl LoopChoice {
    fn policy(self) -> Policy {
        let unrolls = self.factor > 1;
        Policy {
            depth: (self.depth > 1).then_some(self.depth),
            factor: unrolls.then_some(Factor::Copies(self.factor)),
            order: unrolls.then_some(self.order),
        }
    }

    fn of(policy: Policy, trips: Option<u64>) -> Self {
        let factor = match policy.factor {
            Some(Factor::Copies(copies)) => copies,
            Some(Factor::Full) => trips.unwrap_or(1),
            None => 1,
        };
        Self {
            depth: policy.depth.unwrap_or(1),
            factor: factor.max(1),
            order: policy.order.unwrap_or_default(),
        }
    }
}

impl Offers<'_> {
    /// The policies by each loop's index.
    fn schedules(&self, function: &Op, pins: &Pins) -> Result<(ValueMap<Policy>, Scheduled)> {
        let (mut policies, mut runs) = (ValueMap::default(), ValueMap::default());
        let mut scheduled = Scheduled::default();
        let (mut instances, Scheduled { cycles, registers, decisions }) =
            (FxHashMap::default(), &mut scheduled);
        count_runs(function, 1.0, &self.known, &mut runs);
        for (position, (Loop { op, .. }, offered)) in
            self.loops.iter().zip(self.offered()?).enumerate()
        {
            let (profile, width, index) = (self.profile(op), self.queue_width(op), index_of(op));
            let price = |choice: &LoopChoice| {
                runs[&index] * profile.price(choice.depth, width, choice.factor, choice.order)
            };
            let seen = |choice: &&LoopChoice| self.distorted((position, choice), price(choice));
            let cheapest = offered.iter().min_by(|a, b| seen(a).total_cmp(&seen(b))).copied();
            let mut choice = cheapest.unwrap_or(LoopChoice::SERIAL);
            // `imposed` passes over a malformed policy, so it is refused here.
            Policy::of(op)?;
            if let Some(policy) = imposed(op, &self.known, self.options) {
                choice = LoopChoice::of(policy, self.known.trips(op));
            } else {
                if is_innermost(op) {
                    let instance =
                        *instances.entry(op.span.start).and_modify(|n| *n += 1).or_insert(0);
                    let site = Site { offset: op.span.start, instance, aspect: Aspect::Loop };
                    if let Some(&Choice::Loop(pinned)) = pins.choices.get(&site)
                        && (pinned.depth == 1 || ReadAhead::of(op, &self.known).is_ok())
                    {
                        choice = pinned;
                    }
                    let (others, stake) =
                        (offered.iter().filter(|other| **other != choice), price(&choice));
                    let alternatives =
                        others.map(|other| (Choice::Loop(*other), price(other) - stake)).collect();
                    decisions.insert(
                        site,
                        Decision { choice: Choice::Loop(choice), alternatives, stake, root: None },
                    );
                }
                policies.insert(index, choice.policy());
            }
            if is_innermost(op) {
                *cycles += price(&choice);
                *registers = profile
                    .held(choice.depth, width, choice.factor, choice.order)
                    .max((*registers).into()) as u32;
            }
        }
        Ok((policies, scheduled))
    }
}

/// What the loop's author stated, or else `--unroll` and `--pipeline`, as far as they are legal.
fn imposed(op: &Op, known: &Known, options: &Options) -> Option<Policy> {
    if Policy::is_stated(op) {
        return Policy::of(op).ok();
    }
    let legal = |depth: u16| if ReadAhead::of(op, known).is_ok() { depth.into() } else { 1 };
    let factor = options.unroll.map(|factor| Factor::Copies(factor.into()));
    let forced = Policy { depth: options.pipeline.map(legal), factor, order: None };
    (is_innermost(op) && forced != Policy::default()).then_some(forced)
}

/// How often each loop is entered, by its index.
fn count_runs(op: &Op, entries: f64, known: &Known, runs: &mut ValueMap<f64>) {
    let mut inside = entries;
    if op.is(Scf::For) {
        runs.insert(index_of(op), entries);
        inside *= known.trips(op).map_or(ASSUMED_SIZE, |trips| trips as f64);
    }
    op.blocks().flat_map(|block| &block.ops).for_each(|op| count_runs(op, inside, known, runs));
}
