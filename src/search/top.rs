//! Finds the cheapest programs, best first.
//!
//! Each decision of a program knows roughly what its alternatives would add. Those are queued at
//! that estimate, extracted when they reach the front, and lowered if they are still there then.

use super::SearchOptions;
use super::build::{Evaluated, pins_of};
use super::comparisons::is_new;
use super::moves::Proposal;
use super::report::bytes;
use crate::extract::decisions::{Aspect, Choice, Pins, Storage};
use crate::replay::{SearchSpace, Terms};
use crate::{Error, Function, Objective, Options, Result};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

/// A decision on which less than this share of the price depends makes no really different program.
const LEAST_STAKE: f64 = 0.02;
/// Proposals that are worked on at once. It is fixed, so that the result does not depend on the cores.
const BATCH: usize = 4;
/// Gives up after this many extractions and lowerings for each candidate that is asked for.
const EFFORT: usize = 24;

pub struct Searcher<'a> {
    pub space: &'a SearchSpace<'a>,
    pub request: &'a SearchOptions,
    /// What every candidate must obey.
    pub fixed: Vec<Pins>,
}

/// A proposal's terms, and the pins that gave them.
type Extracted = (Terms, Vec<Pins>);

#[derive(Default)]
struct Queue {
    waiting: Vec<(Proposal, Option<Extracted>)>,
    proposed: FxHashSet<Vec<Pins>>,
    /// All decisions of those that were extracted.
    decided: FxHashSet<Vec<Pins>>,
}

impl<'a> Searcher<'a> {
    /// Only `entry` and what it calls count, if it is given.
    pub fn new(
        space: &'a mut SearchSpace<'_>,
        request: &'a SearchOptions,
        entry: Option<Function>,
    ) -> Result<Self> {
        let mut fixed = space.scheduled_pins()?;
        fixed
            .iter_mut()
            .for_each(|pins| pins.most_registers = request.max_registers.map(|most| most.max(3)));
        space.count_runs(entry);
        Ok(Self { space, request, fixed })
    }

    fn extract(&self, proposal: &Proposal) -> Option<Extracted> {
        proposal.attempts.iter().find_map(|pins| Some((self.space.obey_all(pins)?, pins.clone())))
    }

    fn build(&self, (terms, pins): &Extracted, in_place: bool) -> Option<Evaluated> {
        self.space.build(terms, pins, in_place).ok().filter(|built| built.is_obedient)
    }

    pub fn evaluate(&self, proposal: &Proposal) -> Option<Evaluated> {
        self.build(&self.extract(proposal)?, proposal.in_place)
    }

    /// The program that `opt` makes.
    pub fn first(&self) -> Result<Evaluated> {
        let space = self.space;
        let terms = space.extract(&self.fixed)?;
        if space.options.schedule.is_some() {
            space.lower_as_scheduled(space.decode(&terms)?, &self.fixed, crate::Stage::Cf)?;
        }
        space.build(&terms, &self.fixed, space.is_in_place())
    }

    /// How a candidate breaks a budget, if it does.
    pub fn excess(&self, built: &Evaluated) -> Option<String> {
        let (request, candidate) = (self.request, &built.candidate);
        match (request.max_memory, candidate.peak_bytes) {
            (Some(_), None) => return Some("its memory depends on run-time sizes".into()),
            (Some(most), Some(peak)) if peak > most => {
                return Some(format!("it needs {peak} bytes ({})", bytes(peak)));
            }
            _ => {}
        }
        let needed = candidate.registers;
        request
            .max_registers
            .filter(|&most| needed > most)
            .map(|_| format!("it needs {needed} registers"))
    }

    /// Small steps from the fastest program may never reach a small one, so that is a start too.
    fn smallest(&self, fastest: &Evaluated) -> Option<Proposal> {
        let options = Options { objective: Objective::Memory, ..self.space.options.clone() };
        let mut pins = self.fixed.clone();
        for ((function, pins), decided) in
            self.space.functions.iter().zip(&mut pins).zip(&fastest.decisions)
        {
            let Some(saturated) = &function.saturated else { continue };
            let mut choices =
                pins_of(&saturated.extract_under(&options, pins).ok()?.decisions).choices;
            choices.retain(|site, _| site.aspect <= Aspect::Pack);
            for site in decided.keys().filter(|site| site.aspect == Aspect::Storage) {
                choices.entry(*site).or_insert(Choice::Storage(Storage::Registers));
            }
            pins.choices.extend(choices);
        }
        let mut changes = pins.clone();
        changes
            .iter_mut()
            .for_each(|pins| pins.choices.retain(|site, _| site.aspect == Aspect::Storage));
        Some(Proposal { changes, ..Proposal::exactly(pins, self.space.is_in_place()) })
    }

    /// The proposals that differ from `parent` in one more decision that matters. Kernels' times
    /// add up, so changing two of them would tell no more than changing each.
    pub fn neighbours(&self, parent: &Evaluated, changes: &[Pins]) -> Vec<Proposal> {
        let is_kernel = |choice: &Choice| matches!(choice, Choice::Kernel(_));
        let has_changed_kernel =
            changes.iter().flat_map(|pins| pins.choices.values()).any(is_kernel);
        let mut proposals = vec![];
        for policy in self.space.policies(parent) {
            let is_set = |pins: &[Pins]| {
                policy.sites.iter().any(|site| pins[policy.function].choices.contains_key(site))
            };
            let matters = policy.stake() >= LEAST_STAKE * parent.price
                && !(has_changed_kernel && is_kernel(&policy.decision.choice));
            if matters && !is_set(changes) && !is_set(&self.fixed) {
                proposals.extend(
                    policy
                        .alternatives()
                        .map(|other| policy.propose(parent, changes, &self.fixed, other)),
                );
            }
        }
        proposals
    }

    pub fn unchanged(&self) -> Vec<Pins> {
        vec![Pins::default(); self.fixed.len()]
    }

    /// `rivals` are candidates that were found otherwise.
    pub fn cheapest(&self, rivals: Vec<Evaluated>) -> Result<Vec<Evaluated>> {
        let (wanted, mut queue, mut found) =
            (self.request.top, Queue::default(), Vec::<Evaluated>::new());
        let first = self.first()?;
        let refusal = self.excess(&first).map(|why| {
            Error::new(format!(
                "no candidate was found within the budgets. As for the fastest, {why}"
            ))
        });
        let smallest = self.request.max_memory.and_then(|_| self.smallest(&first));
        let (mut built, mut effort) = (vec![(self.unchanged(), first)], 0);
        loop {
            for (changes, one) in built.drain(..) {
                if !is_new(&one, &found) {
                    continue;
                }
                queue.decided.insert(one.decisions.iter().map(pins_of).collect());
                let fits = self.excess(&one).is_none();
                let proposals = self
                    .neighbours(&one, &changes)
                    .into_iter()
                    .map(|proposal| Proposal { parent_fits: fits, ..proposal });
                let new =
                    proposals.filter(|proposal| queue.proposed.insert(proposal.changes.clone()));
                queue.waiting.extend(new.map(|proposal| (proposal, None)));
                found.extend(fits.then_some(one));
            }
            // It goes first, because the faster ones that do not fit could use up the effort.
            if let Some(smallest) = smallest.as_ref().filter(|_| effort == 0 && refusal.is_some()) {
                effort += 1;
                built.extend(self.evaluate(smallest).map(|one| (smallest.changes.clone(), one)));
                continue;
            }
            let missing = (wanted + usize::from(smallest.is_some() && refusal.is_some()))
                .saturating_sub(found.len());
            // What is left of the effort goes to the neighbours of programs within the budgets.
            if effort > EFFORT * wanted / 2 && !found.is_empty() {
                queue.waiting.retain(|(proposal, _)| proposal.parent_fits);
            }
            if missing == 0 || queue.waiting.is_empty() || effort > EFFORT * (wanted + 2) {
                break;
            }
            effort += self.advance(&mut queue, missing.min(BATCH), &mut built);
        }
        for rival in rivals {
            if is_new(&rival, &found) {
                found.push(rival);
            }
        }
        found.sort_by(|a, b| a.price.total_cmp(&b.price));
        found.truncate(wanted);
        refusal.filter(|_| found.is_empty()).map_or(Ok(found), Err)
    }

    /// Lowers those at the front that are extracted, or else extracts some. Returns how many.
    fn advance(
        &self,
        queue: &mut Queue,
        most: usize,
        built: &mut Vec<(Vec<Pins>, Evaluated)>,
    ) -> usize {
        queue.waiting.sort_by(|a, b| a.0.estimate.total_cmp(&b.0.estimate));
        let ready =
            queue.waiting.iter().take(most).take_while(|(_, terms)| terms.is_some()).count();
        let count = if ready > 0 { ready } else { queue.waiting.len().min(BATCH) };
        let batch: Vec<_> = queue.waiting.drain(..count).collect();
        if ready > 0 {
            let lowered = batch.into_par_iter().filter_map(|(proposal, extracted)| {
                Some((proposal.changes, self.build(&extracted?, proposal.in_place)?))
            });
            built.extend(lowered.collect::<Vec<_>>());
            return count;
        }
        let (done, fresh): (Vec<_>, Vec<_>) =
            batch.into_iter().partition(|(_, terms)| terms.is_some());
        queue.waiting.extend(done);
        let count = fresh.len();
        let fresh: Vec<_> = fresh
            .into_par_iter()
            .filter_map(|(proposal, _)| Some((self.extract(&proposal)?, proposal)))
            .collect();
        for ((terms, pins), mut proposal) in fresh {
            let mut decided = pins.clone();
            for (decided, chosen) in decided.iter_mut().zip(&terms) {
                decided
                    .choices
                    .extend(chosen.iter().flat_map(|chosen| pins_of(&chosen.decisions).choices));
                decided.most_registers = None;
            }
            if queue.decided.insert(decided) {
                proposal.estimate = self.space.price(&terms) + proposal.loop_price;
                queue.waiting.push((proposal, Some((terms, pins))));
            }
        }
        count
    }
}
