//! Turns chosen terms into a finished candidate: its schedule, its program and its resources.

use super::report::{Candidate, StatedPolicy, bytes};
use super::tree::{Region, has_kernel};
use crate::extract::decisions::{Decisions, Pins};
use crate::ir::loops::{Factor, Policy};
use crate::replay::{SearchSpace, Terms, digest, peak, unmet, without_loops};
use crate::{Module, Objective, Options, Result, Schedule, Stage};

pub struct Evaluated {
    pub candidate: Candidate,
    /// What its schedule says.
    pub pins: Vec<Pins>,
    /// For each function, those about terms and those about loops.
    pub decisions: Vec<Decisions>,
    pub terms: Terms,
    /// In the objective's units.
    pub price: f64,
    /// The part of that which is not for terms.
    pub loop_price: f64,
    pub tensors: Module,
    pub lowered: Module,
    /// Whether every pin on a loop was obeyed.
    pub is_obedient: bool,
}

pub fn pins_of(decisions: &Decisions) -> Pins {
    let choices = decisions.iter().map(|(site, decision)| (*site, decision.choice.clone()));
    Pins { choices: choices.collect(), most_registers: None }
}

impl SearchSpace<'_> {
    /// A candidate is by definition what its schedule replays to. The schedule lists every decision,
    /// unless those would lead elsewhere; then it lists only the pins that `terms` were chosen under.
    fn reproducible(&self, nth: usize, terms: &Terms, given: &Pins) -> Pins {
        let names = &self.functions[nth].names;
        let (Some(chosen), Some(saturated)) = (&terms[nth], &self.functions[nth].saturated) else {
            return Pins::default();
        };
        let mut all = pins_of(&chosen.decisions);
        all.choices.retain(|site, _| names.number(site.offset).is_some());
        let is_same = self.extract_one(nth, &all).ok().flatten().is_some_and(|again| {
            unmet(&all, &again.decisions, false).is_none()
                && again.program.to_sexp(&saturated.source)
                    == chosen.program.to_sexp(&saturated.source)
        });
        if !is_same {
            let given = without_loops(given).choices;
            all.choices.retain(|site, _| given.contains_key(site));
        }
        all
    }

    pub fn build(&self, chosen: &Terms, given: &[Pins], in_place: bool) -> Result<Evaluated> {
        let mut pins: Vec<_> = given
            .iter()
            .enumerate()
            .map(|(nth, given)| self.reproducible(nth, chosen, given))
            .collect();
        let terms = self.extract(&pins)?;
        let tensors = self.decode(&terms)?;
        let lowered = self.with_places(in_place, |rules, options| {
            self.lower(tensors.clone(), given, (rules, options), Stage::Cf)
        })?;
        let (mut decisions, mut is_obedient, mut loop_price) = (vec![], true, 0.0);
        let mut candidate = Candidate::new(Schedule::of(self.options, in_place, [].into_iter()));
        let mut peaks = vec![];
        for (nth, function) in lowered.functions.into_iter().enumerate() {
            let mut loops = function.loops.decisions;
            is_obedient &= unmet(&given[nth], &loops, true).is_none();
            loops.retain(|site, _| self.functions[nth].names.number(site.offset).is_some());
            pins[nth].choices.extend(pins_of(&loops).choices);
            loops.extend(chosen[nth].iter().flat_map(|chosen| chosen.decisions.clone()));
            decisions.push(loops);
            if self.functions[nth].runs > 0.0 {
                loop_price += self.functions[nth].runs * function.loops.cycles;
                candidate.registers = candidate.registers.max(function.loops.registers);
                peaks.push((self.functions[nth].is_called, peak(&function.buffers)));
                candidate.stated.extend(self.stated_policies(nth));
                candidate.regions.extend(self.regions(nth, &pins[nth])?);
                candidate
                    .buffers
                    .insert(self.functions[nth].names.function.clone(), function.buffers);
            }
        }
        let mut seconds = self.options.target.seconds(loop_price);
        for region in &candidate.regions {
            seconds += region.predicted_seconds;
            candidate.registers = candidate.registers.max(region.registers);
        }
        candidate.predicted_seconds = (seconds > 0.0).then_some(seconds);
        // Whatever is called is taken to be running while its caller holds the most.
        let add =
            |(own, called): (u64, u64), (is_called, peak): (bool, Option<u64>)| match is_called {
                true => Some((own, called.checked_add(peak?)?)),
                false => Some((own.max(peak?), called)),
            };
        candidate.peak_bytes = peaks
            .into_iter()
            .try_fold((0, 0), add)
            .and_then(|(own, called)| own.checked_add(called));
        candidate.copies = lowered.copies;
        lowered.module.root.walk(&mut |_| candidate.code_ops += 1);
        candidate.cliffs = self.cliffs(&candidate);
        candidate.sha256 = digest(lowered.module.to_string());
        let functions = self.functions.iter().map(|function| &function.names).zip(&pins);
        candidate.schedule = Schedule::of(self.options, in_place, functions);
        let price = self.price(&terms) + loop_price;
        Ok(Evaluated {
            candidate,
            pins,
            decisions,
            terms,
            price,
            loop_price,
            tensors,
            lowered: lowered.module,
            is_obedient,
        })
    }

    fn stated_policies(&self, nth: usize) -> impl Iterator<Item = StatedPolicy> {
        let names = &self.functions[nth].names;
        names.policies.iter().map(|&(op, Policy { depth, factor, order })| {
            let unroll = factor.map(|factor| match factor {
                Factor::Copies(copies) => format!("unroll({copies})"),
                Factor::Full => "unroll".into(),
            });
            let parts = [
                depth.map(|it| format!("pipeline({it})")),
                unroll,
                order.map(|it| format!("schedule({it})")),
            ];
            StatedPolicy {
                function: names.function.clone(),
                op,
                at: names.offset(op).map_or("", |offset| names.place(offset)).into(),
                policy: parts.into_iter().flatten().collect::<Vec<_>>().join(" "),
            }
        })
    }

    fn regions(&self, nth: usize, pins: &Pins) -> Result<Vec<Region>> {
        let (function, target) = (&self.functions[nth], &self.options.target);
        let (Some(saturated), Some(chosen)) = (&function.saturated, self.extract_one(nth, pins)?)
        else {
            return Ok(vec![]);
        };
        // Another objective's prices are not times.
        let timed = match self.options.objective {
            Objective::Time => chosen,
            _ => {
                let options = Options { objective: Objective::Time, ..self.options.clone() };
                saturated.extract_under(&options, &without_loops(pins))?.into()
            }
        };
        let region = |(&position, &cycles)| {
            let root = Some(&timed.program.terms[&position])
                .filter(|root| cycles > 0.0 || has_kernel(root))?;
            let region = Region::of(&saturated.source, position, root, target);
            let place = function.names.place(saturated.source.terms[position].span.start);
            let (name, runs) = (&function.names.function, function.runs);
            let at = format!("@{name}: {place}")
                + &if runs > 1.0 { format!(", {runs} times") } else { String::new() };
            let (operations, bytes) = (runs * region.operations, runs * region.bytes);
            Some(Region {
                at,
                predicted_seconds: target.seconds(runs * cycles),
                operations,
                bytes,
                ..region
            })
        };
        Ok(timed.prices.iter().filter_map(region).collect())
    }

    fn cliffs(&self, candidate: &Candidate) -> Vec<String> {
        let (target, mut cliffs) = (&self.options.target, vec![]);
        if candidate.registers > target.vector_registers {
            cliffs.push(format!(
                "spills: {} of {} registers",
                candidate.registers, target.vector_registers
            ));
        }
        let most = candidate
            .regions
            .iter()
            .map(|region| region.working_set_bytes as u64)
            .max()
            .unwrap_or(0);
        if let Some(level) = target.cache_bytes.iter().rposition(|&size| most > size) {
            cliffs.push(format!("exceeds L{}: {}", level + 1, bytes(most)));
        }
        cliffs
    }
}
