//! The ways to change one decision of a candidate.

use super::build::{Evaluated, pins_of};
use super::tree::signature;
use crate::extract::decisions::{Aspect, Choice, Decision, Pins, Site};
use crate::replay::SearchSpace;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

/// One decision, or the same one in each of a function's equal regions, which change together.
pub struct Knob<'a> {
    pub function: usize,
    pub sites: Vec<Site>,
    pub decision: &'a Decision,
    /// Of its function.
    runs: f64,
}

/// A program that is yet to be extracted.
#[derive(Clone)]
pub struct Proposal {
    /// What sets it apart from the cheapest program.
    pub changes: Vec<Pins>,
    /// The pins to extract it under, and then those to fall back on.
    pub attempts: Vec<Vec<Pins>>,
    pub in_place: bool,
    /// In the objective's units.
    pub estimate: f64,
    /// The part of that which is not for terms.
    pub loop_price: f64,
    /// Whether it comes from a program within the budgets.
    pub parent_fits: bool,
}

impl Proposal {
    /// One that is to be made whatever it costs.
    pub fn exactly(pins: Vec<Pins>, in_place: bool) -> Self {
        Self {
            changes: pins.clone(),
            attempts: vec![pins],
            in_place,
            estimate: 0.0,
            loop_price: 0.0,
            parent_fits: true,
        }
    }
}

impl Knob<'_> {
    pub fn stake(&self) -> f64 {
        self.decision.stake * self.sites.len() as f64 * self.runs
    }

    /// Each with the cycles that it would add.
    pub fn alternatives(&self) -> impl Iterator<Item = (&Choice, f64)> {
        let count = self.sites.len() as f64 * self.runs;
        self.decision.alternatives.iter().map(move |(choice, extra)| (choice, extra * count))
    }

    /// `changes` are the parent's, and `fixed` is what the caller wants in every candidate.
    ///
    /// A finer decision is changed with all else held. A coarser one voids the finer ones that rest on it.
    pub fn propose(
        &self,
        parent: &Evaluated,
        changes: &[Pins],
        fixed: &[Pins],
        (choice, extra): (&Choice, f64),
    ) -> Proposal {
        let aspect = self.sites[0].aspect;
        let is_kept = |site: &Site| match aspect {
            Aspect::Storage | Aspect::Tiles => site.aspect <= Aspect::Tiles,
            Aspect::InnerTiles | Aspect::HelperTiles | Aspect::Pack => site.aspect <= Aspect::Pack,
            Aspect::Kernel | Aspect::HelperKernel | Aspect::CopyKernel => {
                site.aspect != Aspect::Loop
            }
            Aspect::Loop => true,
        };
        let mut changes = changes.to_vec();
        changes[self.function].choices.retain(|site, _| is_kept(site));
        changes[self.function]
            .choices
            .extend(self.sites.iter().map(|site| (*site, choice.clone())));
        let mut held = pins_of(&parent.decisions[self.function]).choices;
        held.retain(|site, _| match aspect {
            Aspect::Storage | Aspect::Tiles => false,
            Aspect::InnerTiles | Aspect::HelperTiles | Aspect::Pack => site.aspect <= Aspect::Tiles,
            _ => is_kept(site),
        });
        let mut pins = fixed.to_vec();
        for (nth, pins) in pins.iter_mut().enumerate() {
            let held = if nth == self.function { &held } else { &parent.pins[nth].choices };
            let all = held.iter().chain(&changes[nth].choices).chain(&fixed[nth].choices);
            pins.choices = all.map(|(site, choice)| (*site, choice.clone())).collect();
        }
        let in_place = parent.candidate.schedule.in_place;
        let loop_price = parent.loop_price + if aspect == Aspect::Loop { extra } else { 0.0 };
        Proposal {
            changes,
            attempts: vec![pins],
            in_place,
            estimate: parent.price + extra,
            loop_price,
            parent_fits: true,
        }
    }
}

impl SearchSpace<'_> {
    pub fn policies<'b>(&self, built: &'b Evaluated) -> Vec<Knob<'b>> {
        let mut policies: IndexMap<_, Knob> = IndexMap::new();
        for (function, prepared) in
            self.functions.iter().enumerate().filter(|(nth, _)| self.functions[*nth].runs > 0.0)
        {
            // For each root, its signature and the decisions met so far.
            let mut roots = FxHashMap::default();
            for (&site, decision) in &built.decisions[function] {
                if prepared.names.number(site.offset).is_none() {
                    continue;
                }
                let place = decision.root.and_then(|root| {
                    let term = built.terms[function].as_ref()?.program.terms.get(&root)?;
                    let source = &prepared.saturated.as_ref()?.source;
                    let (kind, met) =
                        roots.entry(root).or_insert_with(|| (signature(source, term), 0));
                    *met += 1;
                    Some((*kind, *met, site.aspect, &decision.choice))
                });
                let new = Knob { function, sites: vec![], decision, runs: prepared.runs };
                policies.entry((function, place.ok_or(site))).or_insert(new).sites.push(site);
            }
        }
        policies.into_values().collect()
    }
}
