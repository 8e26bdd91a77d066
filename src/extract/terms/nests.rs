//! Chooses what becomes of each nest over memrefs: tensor terms, threads, another order, or nothing.

use super::control::{Chooser, Offer, Verdict};
use super::planner::{Planner, Solution};
use super::{Problem, Sharing};
use crate::extract::arbitrary_price;
use crate::ir::loops::FALLBACK;
use crate::ir::{Schedule, Span};
use crate::lang::graph::LoopOrder;
use crate::lang::{Head, Nest, Position, Space, Step, Term, Touch};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// What lowering does to a loop that stays one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reordering {
    /// The trips that a thread takes at a time, or 0 for its whole share.
    pub strip: Option<i64>,
    pub is_interchanged: bool,
    /// How many of its body's ops with effects go into the first of two loops.
    pub split: Option<i64>,
}

impl Reordering {
    pub fn makes_loops(self) -> bool {
        self.is_interchanged || self.split.is_some()
    }
}

/// A load or a store of the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    pub span: Span,
    pub writes: bool,
}

impl From<Touch> for Use {
    fn from(Touch { span, writes, .. }: Touch) -> Self {
        Self { span, writes }
    }
}

/// Why a loop's trips must run in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// The first, in one trip, may touch the same element as the second in a later one.
    Dependence(Use, Use),
    CarriedValue,
    /// It does more than load and store, or has no index in which its subscripts can be stated.
    Unknown,
}

/// The prices of a loop, with all that it holds.
#[derive(Clone, Copy, Default)]
pub struct LoopPrices {
    pub as_written: f64,
    /// With the choices so far, but on one thread.
    pub serial: f64,
}

enum Form {
    Raised(Solution),
    Reordered(Reordering),
}

impl Chooser<'_> {
    pub(super) fn consider_nest(&mut self, op: Position) {
        let (source, model) = (self.problem.source, self.problem.model);
        let Some(opcode) = source.opcode_at(op).filter(|it| it.template.attr(FALLBACK).is_none())
        else {
            return;
        };
        let (Some(body), term) = (opcode.blocks.first().map(|it| it.space), &source.terms[op])
        else {
            return;
        };
        let class = &self.problem.graph.classes[self.problem.graph.class_at[&op]];
        let (held, best) = (self.held.get(&body).copied().unwrap_or_default(), self.cones[op]);
        let serial = best + held.serial - self.inside.get(&body).copied().unwrap_or(0.0);
        let shared = |serial: f64| model.shared_among_threads(serial, term.space);
        let offer = |cycles, verdict| Offer {
            span: term.span,
            space: term.space,
            op: opcode.template.kind.name(),
            cycles_as_written: best,
            cycles,
            verdict,
        };
        // Each is a form, its price, and its price on one thread.
        let mut forms = vec![];
        if let Some(solution) = source.memory.nests.get(&op).and_then(|nest| self.raise(op, nest)) {
            // Plain loops are what the nest is already.
            let is_plain = has_only_plain_loops(&solution.term);
            let least = if is_plain { serial } else { 0.0 };
            let price = solution.price.max(least) + model.entering(term.space);
            let threaded = if is_plain { price } else { shared(price).min(price) };
            forms.push((Form::Raised(solution), threaded, price));
        }
        let is_interchangeable = class.orders.contains(&LoopOrder::Interchanged);
        let sunk = is_interchangeable.then(|| (true, model.interchanged(held.as_written, body)));
        let strips = class.orders.iter().filter_map(|order| match *order {
            LoopOrder::Threaded(strip) => Some(strip).filter(|strip| (0..1 << 31).contains(strip)),
            LoopOrder::Interchanged | LoopOrder::Split(_) => None,
        });
        let may_fork = !term.space.outwards().any(Space::is_threaded);
        for (is_interchanged, serial) in [(false, serial)].into_iter().chain(sunk) {
            let form = |strip| Form::Reordered(Reordering { strip, is_interchanged, split: None });
            forms.extend(is_interchanged.then(|| (form(None), serial, serial)));
            let strips = strips.clone().filter(|_| may_fork);
            forms.extend(strips.map(|strip| (form(Some(strip)), shared(serial), serial)));
        }
        for (effects, price) in class.orders.iter().filter_map(|&order| self.split(order, body)) {
            let form =
                Form::Reordered(Reordering { split: Some(effects), ..Reordering::default() });
            // There are then two loops to count.
            let price = price + 2.0 * model.scalar_loop(body);
            forms.push((form, price, price));
        }
        let seen = |nth: usize, price| {
            self.problem.scramble.map_or(price, |seed| arbitrary_price((seed, op, nth)))
        };
        let ranked = forms.into_iter().enumerate().map(|(nth, form)| (seen(nth + 1, form.1), form));
        let Some((rank, (form, price, on_one_thread))) = ranked.min_by(|a, b| a.0.total_cmp(&b.0))
        else {
            let effects = self.problem.graph.trip_effects.get(&body).filter(|_| body.has_index());
            let obstacle = match effects.map(|each| each.dependence(body, *each, body)) {
                Some(Some((earlier, later))) => Obstacle::Dependence(earlier.into(), later.into()),
                Some(None) if opcode.template.results.is_empty() => return,
                Some(None) => Obstacle::CarriedValue,
                None => Obstacle::Unknown,
            };
            return self.offers.push(offer(best, Verdict::Serial(obstacle)));
        };
        let is_taken = rank < seen(0, best) || class.is_forced;
        let verdict = match form {
            _ if !is_taken => Verdict::Dearer,
            Form::Raised(_) => Verdict::Taken,
            Form::Reordered(reordering) => Verdict::Reordered(reordering),
        };
        self.offers.push(offer(price, verdict));
        if !is_taken {
            return;
        }
        for space in term.space.outwards() {
            *self.inside.entry(space).or_default() += price - best;
            self.held.entry(space).or_default().serial += on_one_thread - serial;
        }
        self.cones[op] = price;
        match form {
            Form::Raised(solution) => {
                self.reorderings.retain(|&inner, _| !body.encloses(source.terms[inner].space));
                self.offers.retain(|inner| !body.encloses(inner.space));
                self.search.solutions.insert(op, solution);
            }
            Form::Reordered(reordering) => _ = self.reorderings.insert(op, reordering),
        }
    }

    /// Where a body is split, and its price if the trips of its independent part are lanes.
    fn split(&self, order: LoopOrder, body: Space) -> Option<(i64, f64)> {
        let (LoopOrder::Split(store), Problem { source, graph, model, .. }) = (order, self.problem)
        else {
            return None;
        };
        let store = *graph.classes[store].positions.first()?;
        let own =
            source.memory.own_effects.get(&store).filter(|_| source.terms[store].space == body)?;
        let (first, _) = graph.trip_effects.get(&body)?.split_after(*own)?;
        let mut parts = [
            self.written_up_to[store],
            self.held.get(&body)?.as_written - self.written_up_to[store],
        ];
        let free = &mut parts[usize::from(first.dependence(body, first, body).is_some())];
        *free = model.interchanged(*free, body);
        let before = |&state: &Position| source.terms[state].node.operands.first().copied();
        Some((std::iter::successors(before(&store), before).count() as i64, parts.iter().sum()))
    }

    /// The nest's results and the contents that it leaves, from the contents that it finds.
    fn raise(&self, op: Position, nest: &Nest) -> Option<Solution> {
        let (problem, stated) = (self.problem, &self.problem.source.terms[op]);
        let at_hand = Vec::from_iter(nest.before.iter().map(|&it| (it, Sharing::Whole)));
        let (mut operands, mut price) = (vec![problem.input(stated.node.operands[0])], 0.0);
        for &root in nest.results.iter().chain(&nest.after) {
            let solution = Planner::solve(problem, root, &at_hand)?;
            let mut parts = vec![solution.term.clone()];
            if nest.after.contains(&root) {
                let memref = problem.source.terms[root].node.operands[1];
                let stores = problem.source.stores(memref, &solution.term)?;
                let whole = problem.source.memory.buffers.get(&memref)?;
                let slices = stores.iter().filter(|(slice, _)| !slice.is_identity());
                let placing = slices.map(|(slice, tile)| {
                    let is_computed = matches!(tile.step, Step::Kernel(..));
                    problem.model.placing(whole.element, *slice, is_computed, stated.space)
                });
                price += placing.sum::<f64>().max(-solution.price);
                parts = stores.into_iter().map(|(_, tile)| tile).collect();
                operands.push(problem.input(memref));
            }
            parts.iter().all(|part| is_computable_before(part, op)).then_some(())?;
            operands.push(solution.term);
            price += solution.price;
        }
        let step = Step::Node(Head::Op(nest.write_back));
        let term = Arc::new(Term { step, operands, space: stated.space });
        Some(Solution::fixed(term, price))
    }
}

/// Only a memref can take an insertion that is no slice.
fn is_computable_before(term: &Arc<Term>, op: Position) -> bool {
    let mut fits = true;
    term.walk(&mut FxHashMap::default(), &mut |term| {
        fits &= term.inputs().iter().all(|&input| input < op)
            && !matches!(term.step, Step::Node(Head::Insert(access)) if !access.is_slice());
    });
    fits
}

fn has_only_plain_loops(term: &Arc<Term>) -> bool {
    let mut schedules = vec![];
    term.walk(&mut FxHashMap::default(), &mut |term| {
        if let Step::Kernel(_, schedule) = term.step {
            schedules.push(schedule);
        }
    });
    !schedules.is_empty() && schedules.iter().all(|&schedule| schedule == Schedule::SCALAR)
}
