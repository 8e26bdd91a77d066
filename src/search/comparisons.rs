//! Candidates that are there to be compared with, and not because they are cheap.

use super::build::{Evaluated, pins_of};
use super::moves::Proposal;
use super::report::{Control, Sensitivity};
use super::top::Searcher;
use crate::extract::decisions::{Aspect, Choice, LoopChoice, Pins, Site};
use crate::{Error, Result};
use rayon::prelude::*;

/// What `--vary` calls the choice between updating buffers in place and copying them.
pub const IN_PLACE: &str = "in_place";
/// A sample keeps to programs that are priced within this factor of the cheapest.
const SAMPLE_SPREAD: f64 = 4.0;
/// Most changes hardly move the price, so each step of a sample takes the best aimed of this many.
const SAMPLE_TRIES: usize = 8;
const MOST_SENSITIVITIES: usize = 12;

pub fn is_new(built: &Evaluated, among: &[Evaluated]) -> bool {
    among.iter().all(|other| other.candidate.sha256 != built.candidate.sha256)
}

impl Searcher<'_> {
    /// The best program with each loop given its cheapest schedule of one kind.
    fn with_loops(
        &self,
        best: &Evaluated,
        is_of_kind: impl Fn(LoopChoice) -> bool,
    ) -> Option<Evaluated> {
        let (mut pins, mut applies) = (best.pins.clone(), false);
        for (nth, decisions) in best
            .decisions
            .iter()
            .enumerate()
            .filter(|(nth, _)| self.space.functions[*nth].runs > 0.0)
        {
            let open = |site: &Site| {
                site.aspect == Aspect::Loop && !self.fixed[nth].choices.contains_key(site)
            };
            for (site, decision) in decisions.iter().filter(|(site, _)| open(site)) {
                let all =
                    decision.alternatives.iter().cloned().chain([(decision.choice.clone(), 0.0)]);
                let of_kind = all.filter(
                    |(choice, _)| matches!(*choice, Choice::Loop(choice) if is_of_kind(choice)),
                );
                let cheapest = of_kind.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(choice, _)| choice);
                applies |= cheapest.is_some();
                pins[nth]
                    .choices
                    .insert(*site, cheapest.unwrap_or(Choice::Loop(LoopChoice::SERIAL)));
            }
        }
        applies
            .then(|| self.evaluate(&Proposal::exactly(pins, best.candidate.schedule.in_place)))?
    }

    /// No tiles, and so no threads, and every loop plain.
    fn serial(&self, best: &Evaluated) -> Option<Evaluated> {
        let mut pins: Vec<Pins> = self.fixed.clone();
        for (nth, decisions) in best
            .decisions
            .iter()
            .enumerate()
            .filter(|(nth, _)| self.space.functions[*nth].runs > 0.0)
        {
            for site in decisions.keys().filter(|site| site.aspect != Aspect::Loop) {
                pins[nth]
                    .choices
                    .entry(Site { aspect: Aspect::Tiles, ..*site })
                    .or_insert(Choice::Tiles(vec![]));
            }
        }
        let terms = self.space.extract(&pins).ok()?;
        let untiled = self.space.build(&terms, &pins, best.candidate.schedule.in_place).ok()?;
        self.with_loops(&untiled, |choice| choice == LoopChoice::SERIAL).or(Some(untiled))
    }

    /// Marks the controls, and lets those that are missing take the last places, but under half of all.
    pub fn add_controls(&self, found: &mut Vec<Evaluated>) {
        let (best, top) = (&found[0], self.request.top);
        if top < 3 {
            return;
        }
        let control = |kind| match kind {
            Control::UnrollOnly => {
                self.with_loops(best, |choice| choice.depth == 1 && choice.factor > 1)
            }
            Control::PipelineOnly => {
                self.with_loops(best, |choice| choice.depth > 1 && choice.factor == 1)
            }
            _ => self.serial(best),
        };
        let kinds = [Control::Serial, Control::UnrollOnly, Control::PipelineOnly];
        let controls: Vec<_> =
            kinds.into_par_iter().filter_map(|kind| Some((kind, control(kind)?))).collect();
        let mut added = 0;
        for (kind, mut built) in
            controls.into_iter().filter(|(_, built)| self.excess(built).is_none())
        {
            if let Some(same) =
                found.iter_mut().find(|one| one.candidate.sha256 == built.candidate.sha256)
            {
                same.candidate.control.get_or_insert(kind);
                continue;
            }
            if found.len() == top {
                let last = found.iter().rposition(|one| one.candidate.control.is_none());
                let Some(last) = last.filter(|&last| last > 0 && 2 * (added + 1) < top) else {
                    continue;
                };
                found.remove(last);
            }
            built.candidate.control = Some(kind);
            found.push(built);
            added += 1;
        }
    }

    /// Adds programs that are one to three random changes away from the best, each aimed at a random price.
    pub fn add_sample(&self, found: &mut Vec<Evaluated>) {
        let wanted = found.len() + self.request.sample;
        let walk = |best: &Evaluated, seed: usize| {
            let (mut random, mut here) =
                (fastrand::Rng::with_seed(seed as u64), None::<(Evaluated, Vec<Pins>)>);
            let (unchanged, aim) =
                (self.unchanged(), best.price * SAMPLE_SPREAD.powf(random.f64()));
            let miss = |proposal: &Proposal| (proposal.estimate / aim).ln().abs();
            for _ in 0..random.usize(1..=3) {
                let (parent, changes) =
                    here.as_ref().map_or((best, &unchanged), |(built, changes)| (built, changes));
                let mut near = self.neighbours(parent, changes);
                near.retain(|proposal| proposal.estimate <= SAMPLE_SPREAD * best.price);
                let tries = random.choose_multiple(near, SAMPLE_TRIES).into_iter();
                let step = tries.min_by(|a, b| miss(a).total_cmp(&miss(b)));
                let step = step.and_then(|step| Some((self.evaluate(&step)?, step.changes)));
                here = step.or(here);
            }
            here.map(|(built, _)| built).filter(|built| built.price <= SAMPLE_SPREAD * best.price)
        };
        let mut seed = 0;
        while found.len() < wanted && seed < 6 * self.request.sample {
            let seeds = seed..seed + wanted - found.len();
            seed = seeds.end;
            let drawn: Vec<_> =
                seeds.into_par_iter().filter_map(|seed| walk(&found[0], seed)).collect();
            for mut built in drawn {
                built.candidate.control = Some(Control::Sample);
                if is_new(&built, found) && self.excess(&built).is_none() {
                    found.push(built);
                }
            }
        }
    }

    /// The first program, and those that differ from it in one policy and in no more else than they must.
    pub fn vary(&self, name: &str) -> Result<Vec<Evaluated>> {
        let mut first = self.first()?;
        first.candidate.control = Some(Control::Baseline);
        let mut proposals = vec![];
        if name == IN_PLACE {
            proposals
                .push(Proposal::exactly(first.pins.clone(), !first.candidate.schedule.in_place));
        } else {
            let policies = self.space.policies(&first);
            let name_of =
                |function: usize, site: &Site| self.space.functions[function].names.policy(*site);
            let names = |policy: &super::moves::Knob| {
                policy
                    .sites
                    .iter()
                    .filter_map(|site| name_of(policy.function, site))
                    .collect::<Vec<_>>()
            };
            let Some(policy) =
                policies.iter().find(|policy| names(policy).iter().any(|other| other == name))
            else {
                let known: Vec<_> = policies
                    .iter()
                    .flat_map(|policy| names(policy).into_iter().take(1))
                    .take(40)
                    .collect();
                return Err(Error::new(format!(
                    "there is no policy `{name}` to vary. Some that there are: {IN_PLACE} {}",
                    known.join(" ")
                )));
            };
            for other in policy.alternatives() {
                let mut proposal =
                    policy.propose(&first, &self.unchanged(), &self.unchanged(), other);
                let mut held: Vec<Pins> = first.decisions.iter().map(pins_of).collect();
                held[policy.function]
                    .choices
                    .extend(proposal.changes[policy.function].choices.clone());
                proposal.attempts.insert(0, held);
                proposals.push(proposal);
            }
        }
        proposals.sort_by(|a, b| a.estimate.total_cmp(&b.estimate));
        let mut found = vec![first];
        for batch in proposals.chunks(self.request.top) {
            let wanted = found.len() < self.request.top;
            let built: Vec<_> =
                batch.par_iter().filter(|_| wanted).filter_map(|one| self.evaluate(one)).collect();
            for one in built {
                if found.len() < self.request.top
                    && is_new(&one, &found)
                    && self.excess(&one).is_none()
                {
                    found.push(one);
                }
            }
        }
        Ok(found)
    }

    /// The weightiest policies of a candidate, each with its nearest alternative.
    pub fn sensitivities(&self, built: &Evaluated) -> Vec<Sensitivity> {
        let mut policies = self.space.policies(built);
        policies.sort_by(|a, b| b.stake().total_cmp(&a.stake()));
        let functions = self.space.module.functions();
        let public: Vec<_> =
            functions.iter().filter(|one| one.is_public()).map(|one| one.name()).collect();
        let leads = policies.iter().filter_map(|policy| {
            let (names, site) = (&self.space.functions[policy.function].names, policy.sites[0]);
            let (alternative, extra) = policy.alternatives().min_by(|a, b| a.1.total_cmp(&b.1))?;
            let is_priced = !matches!(site.aspect, Aspect::Storage | Aspect::Pack);
            Some(Sensitivity {
                policy: names.policy(site)?,
                function: (public.len() > 1 && public.contains(&names.function.as_str()))
                    .then(|| names.function.clone()),
                at: names.place(site.offset).into(),
                chosen: policy.decision.choice.describe(),
                alternative: alternative.describe(),
                share: (policy.stake() / built.price).min(1.0),
                extra: is_priced.then_some(extra / built.price),
            })
        });
        leads.take(MOST_SENSITIVITIES).collect()
    }
}
