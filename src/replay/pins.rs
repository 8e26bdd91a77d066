//! Makes the one program that a schedule describes, or says which entry stands in the way.

use super::schedule::{Stored, blame};
use super::space::{Lowered, LoweredFunction, SearchSpace, Terms, without_loops};
use crate::extract::decisions::{Aspect, Choice, Decisions, Pins, Site, Storage};
use crate::ir::Schedule as KernelSchedule;
use crate::lang::graph::Graph;
use crate::lang::{Head, Source, Tile};
use crate::pipeline::Saturated;
use crate::rules::Rules;
use crate::{Error, Module, Options, Result, Stage};
use egglog::{Core, EGraph, Write};

/// The first pin that was not obeyed, among those on loops or among the others.
pub fn unmet<'p>(
    pins: &'p Pins,
    decisions: &Decisions,
    on_loops: bool,
) -> Option<(Site, &'p Choice)> {
    let is_met = |site: &Site, pin: &Choice| match decisions.get(site) {
        Some(decision) => pin.admits(&decision.choice),
        None => *pin == Choice::Storage(Storage::Mixed),
    };
    let mut relevant =
        pins.choices.iter().filter(|(site, _)| (site.aspect == Aspect::Loop) == on_loops);
    relevant.find(|(site, pin)| !is_met(site, pin)).map(|(site, pin)| (*site, pin))
}

pub fn replay(module: &Module, rules: &Rules, options: &Options, stage: Stage) -> Result<Module> {
    let mut space = SearchSpace::new(module, options, rules)?;
    let pins = space.scheduled_pins()?;
    let tensors = space.decode(&space.extract(&pins)?)?;
    Ok(space.lower_as_scheduled(tensors, &pins, stage)?.module)
}

/// As s-expressions.
pub fn replayed_terms(module: &Module, rules: &Rules, options: &Options) -> Result<String> {
    let mut space = SearchSpace::new(module, options, rules)?;
    let pins = space.scheduled_pins()?;
    let functions = space.functions.iter().zip(space.extract(&pins)?);
    let texts = functions.map(|(function, chosen)| {
        let both = function.saturated.as_ref().zip(chosen);
        let terms = both.map(|(saturated, chosen)| chosen.program.to_sexp(&saturated.source));
        format!("(function {:?}\n{})\n", function.names.function, terms.unwrap_or_default())
    });
    Ok(texts.collect())
}

/// A pin that cannot be obeyed, and why.
struct Refusal {
    function: usize,
    site: Site,
    error: Error,
}

impl SearchSpace<'_> {
    /// The pins of the options' schedule, if there is one, once they are known to be obeyed.
    pub fn scheduled_pins(&mut self) -> Result<Vec<Pins>> {
        let Some(schedule) = &self.options.schedule else {
            return Ok(vec![Pins::default(); self.functions.len()]);
        };
        let names: Vec<_> = self.functions.iter().map(|function| &function.names).collect();
        let stored = schedule.pins(&names, self.rules)?;
        let mut all: Vec<Pins> = stored.iter().map(|it| it.pins.clone()).collect();
        let rules = self.rules;
        let leave_out = |Refusal { function, site, error }, all: &mut [Pins]| {
            if !stored[function].is_edited || all[function].choices.remove(&site).is_none() {
                return Err(error);
            }
            rules.warn(format!("{error}; it is left out, since the function was edited"));
            Ok(())
        };
        for (nth, Stored { pins, .. }) in stored.iter().enumerate() {
            // A person, or another release, may ask for what the rules do not propose.
            if !self.obeys(nth, pins) {
                let seed = |source: &Source, graph: &mut EGraph| propose_tiles(source, graph, pins);
                let mut saturated =
                    Saturated::seeded(&mut self.functions[nth].op.clone(), self.rules, seed)?;
                saturated
                    .iter_mut()
                    .for_each(|saturated| propose_kernels(&mut saturated.graph, pins));
                self.replace(nth, saturated);
                while !self.obeys(nth, &all[nth]) {
                    leave_out(self.diagnose(nth, &all[nth])?, &mut all)?;
                }
            }
        }
        if stored.iter().any(|it| it.is_edited && it.pins != without_loops(&it.pins)) {
            let tensors = self.decode(&self.extract(&all)?)?;
            while let Err(refusal) = self.lower_or_refuse(&tensors, &all, Stage::Cf)? {
                leave_out(refusal, &mut all)?;
            }
        }
        Ok(all)
    }

    fn obeys(&self, function: usize, pins: &Pins) -> bool {
        self.decided(function, pins).is_ok_and(|decisions| unmet(pins, &decisions, false).is_none())
    }

    fn decided(&self, function: usize, pins: &Pins) -> Result<Decisions> {
        Ok(self
            .extract_one(function, pins)?
            .map(|chosen| chosen.decisions.clone())
            .unwrap_or_default())
    }

    pub fn obey_all(&self, pins: &[Pins]) -> Option<Terms> {
        let terms = self.extract(pins).ok()?;
        (0..pins.len()).all(|nth| self.obeys(nth, &pins[nth])).then_some(terms)
    }

    /// Blames the first pin, from the coarsest on, after which no program is left; or else one
    /// that the program found a way around.
    fn diagnose(&self, function: usize, pins: &Pins) -> Result<Refusal> {
        let mut order: Vec<_> = without_loops(pins).choices.into_iter().collect();
        order.sort_by_key(|(site, _)| site.aspect);
        let first = |count: usize| Pins {
            choices: order[..count].iter().cloned().collect(),
            most_registers: None,
        };
        let counts: Vec<usize> = (1..=order.len()).collect();
        let possible =
            counts.partition_point(|&count| self.decided(function, &first(count)).is_ok());
        let decisions = self.decided(function, &first(possible))?;
        let culprit =
            order.get(possible).map(|(site, pin)| (*site, pin)).or(unmet(pins, &decisions, false));
        let (site, pin) = culprit.ok_or_else(|| Error::new("the schedule cannot be obeyed"))?;
        Ok(self.refuse(function, site, pin, &decisions))
    }

    fn refuse(&self, function: usize, site: Site, pin: &Choice, decisions: &Decisions) -> Refusal {
        let why = match decisions.get(&site) {
            None => "does not apply: under the other entries, this op has no such choice".into(),
            Some(_) if site.aspect == Aspect::Loop => {
                "is not legal: this loop's loads cannot be read ahead".into()
            }
            Some(decision) if site.aspect == Aspect::Storage => {
                format!(
                    "is not possible with the other entries, which give `{}`",
                    decision.choice.describe()
                )
            }
            Some(decision) => {
                let others = decision
                    .alternatives
                    .iter()
                    .map(|(choice, _)| choice)
                    .filter(|choice| *choice != pin);
                let offered: Vec<_> =
                    [&decision.choice].into_iter().chain(others).map(Choice::describe).collect();
                format!("is not legal here. These are: {}", offered.join("; "))
            }
        };
        Refusal { function, site, error: blame(&self.functions[function].names, site, pin, &why) }
    }

    /// Lowers with the space's own options, and blames a loop's entry if that fails.
    pub fn lower_as_scheduled(
        &self,
        tensors: Module,
        pins: &[Pins],
        stage: Stage,
    ) -> Result<Lowered> {
        self.lower_or_refuse(&tensors, pins, stage)?.map_err(|refusal| refusal.error)
    }

    fn lower_or_refuse(
        &self,
        tensors: &Module,
        pins: &[Pins],
        stage: Stage,
    ) -> Result<std::result::Result<Lowered, Refusal>> {
        let lower =
            |pins: &[Pins]| self.lower(tensors.clone(), pins, (self.rules, self.options), stage);
        let error = match lower(pins) {
            Ok(lowered) => {
                let refusal = |(nth, function): (usize, &LoweredFunction)| {
                    let (site, pin) = unmet(&pins[nth], &function.loops.decisions, true)?;
                    Some(self.refuse(nth, site, pin, &function.loops.decisions))
                };
                let scheduled = lowered.functions.iter().enumerate().filter(|_| stage == Stage::Cf);
                let refusal = scheduled.filter_map(refusal).next();
                return Ok(refusal.map_or(Ok(lowered), Err));
            }
            Err(error) => error,
        };
        let mut fewer: Vec<Pins> = pins.iter().map(without_loops).collect();
        lower(&fewer)?;
        for (function, pins) in pins.iter().enumerate() {
            for (&site, pin) in pins.choices.iter().filter(|(it, _)| it.aspect == Aspect::Loop) {
                fewer[function].choices.insert(site, pin.clone());
                if let Err(error) = lower(&fewer) {
                    let why = format!("is not legal: {error}");
                    let error = blame(&self.functions[function].names, site, pin, &why);
                    return Ok(Err(Refusal { function, site, error }));
                }
            }
        }
        Err(error)
    }
}

/// Any tiles are legal, so pinned ones are proposed just as a rule would.
fn propose_tiles(source: &Source, graph: &mut EGraph, pins: &Pins) -> Result<()> {
    let mut proposals = vec![];
    for (site, choice) in &pins.choices {
        let (Aspect::Tiles, Choice::Tiles(lengths)) = (site.aspect, choice) else { continue };
        let results = source
            .terms
            .iter()
            .filter(|term| term.span.start == site.offset && term.node.head == Head::Stored);
        for (element, shape) in results.filter_map(|term| term.element.zip(term.shape)) {
            let mut cuts = lengths.iter().enumerate().filter(|(_, length)| **length > 0);
            let tile = cuts
                .try_fold(Tile::whole(shape), |tile, (dim, &length)| tile.cut(shape, dim, length));
            proposals.extend(tile.map(|tile| (element.to_string(), shape, tile)));
        }
    }
    Ok(graph.update(|mut state| {
        for (element, shape, tile) in proposals {
            let (shape, tile) = (state.base_to_value(shape), state.base_to_value(tile));
            state.add("Tiling", (element, shape, tile))?;
        }
        Ok(())
    })?)
}

/// Only a rule can say whether lanes may run along a reduction, so a pin must find an offer whose
/// lanes run its way. Its other fields replace that offer's.
fn propose_kernels(graph: &mut Graph, pins: &Pins) {
    for (kind, offers) in &mut graph.schedules {
        let mut proposals = vec![];
        for choice in pins.choices.values() {
            let Choice::Kernel(fields) = choice else { continue };
            proposals.extend(offers.iter().filter_map(|offer| {
                let numbers: Vec<_> = fields
                    .iter()
                    .zip(offer.numbers())
                    .map(|(pin, own)| pin.unwrap_or(own))
                    .collect();
                let schedule =
                    KernelSchedule::from_numbers(&numbers, kind.shape.len(), kind.sizes().len())?;
                (schedule.lane_dim == offer.lane_dim || schedule.lane_dim < kind.shape.len())
                    .then_some(schedule)
            }));
        }
        offers.extend(proposals);
        offers.sort_unstable();
        offers.dedup();
    }
}
