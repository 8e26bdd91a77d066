//! Chooses which loops, branches, loads and scalar ops give way to the terms that rules offer.
//!
//! Nothing is tiled or fused yet, so each tensor op is priced with ideal caches: it moves its
//! operands once. What is chosen here is encoded again, and tiled like any other program.

use super::nests::{LoopPrices, Obstacle, Reordering};
use super::planner::{Planner, Solution};
use super::{Preference, Problem, Search, Sharing};
use crate::cost::CostModel;
use crate::ir::loops::Policy;
use crate::ir::{Scf, Span, with_stack};
use crate::lang::graph::{ClassId, Graph};
use crate::lang::{Head, Position, Program, Source, Space, Step, Term};
use crate::{Options, Result};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;

/// What rules offered in place of one op of the input.
#[derive(Clone, Debug)]
pub struct Offer {
    pub span: Span,
    pub space: Space,
    pub op: &'static str,
    pub cycles_as_written: f64,
    pub cycles: f64,
    pub verdict: Verdict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Taken,
    /// The loop stays, on threads or in another order.
    Reordered(Reordering),
    Dearer,
    /// Nothing was offered for a loop.
    Serial(Obstacle),
    /// The op has to run anyway: it has effects, a stated policy or another result.
    Needed,
}

/// What the control stage chose.
#[derive(Default)]
pub struct Replacement {
    /// If any offer was taken.
    pub program: Option<Program>,
    pub reorderings: Vec<(Position, Reordering)>,
    pub offers: Vec<Offer>,
}

pub fn replace_ops(
    source: &Source,
    users: &[Option<Vec<Position>>],
    graph: &Graph,
    options: &Options,
) -> Result<Replacement> {
    let model = CostModel::untiled(options, &graph.op_costs);
    let mut problem = Problem::new(source, graph, &model, options, Preference::Cheapest);
    let live = (0..users.len()).filter(|&position| users[position].is_some());
    let asides = &source.memory.asides;
    let is_reordered = graph.classes.iter().any(|class| !class.orders.is_empty());
    if asides.is_empty() && !is_reordered && !live.clone().any(|it| has_offer(&problem, it)) {
        return Ok(Replacement::default());
    }
    problem.find_shared(users);
    // Memory holds only its present contents, so each nest may read only those that it finds.
    asides.iter().for_each(|&aside| problem.sharing[aside] = Sharing::Recomputed);
    for position in
        live.clone().filter(|&position| source.terms[position].node.head == Head::Stored)
    {
        problem.sharing[position] = Sharing::Whole;
    }
    let (search, cones) = (Search::start(&problem)?, vec![0.0; users.len()]);
    let mut chooser = Chooser {
        problem: &problem,
        users,
        search,
        cones,
        inside: FxHashMap::default(),
        held: FxHashMap::default(),
        written_up_to: vec![0.0; users.len()],
        reorderings: BTreeMap::new(),
        reshapes_nests: options.unroll.is_none() && options.pipeline.is_none(),
        offers: vec![],
    };
    live.filter(|it| !asides.contains(it)).for_each(|position| chooser.visit(position));
    Ok(chooser.finish())
}

/// Whether an op's result is equal to anything but itself.
fn has_offer(problem: &Problem, position: Position) -> bool {
    if !matches!(problem.head(position), Head::Get(_)) {
        return false;
    }
    let class = &problem.graph.classes[problem.graph.class_at[&position]];
    let own = problem.source.equal_terms.get(&position).map(|node| node.head);
    let is_new =
        |head: Head| Some(head) != own && !matches!(head, Head::View(view) if view.is_identity());
    class.literal.is_some()
        || class.is_forced
        || class.positions[0] < position
        || class.nodes.iter().any(|node| is_new(node.head))
        || class.nodes.iter().filter(|node| Some(node.head) == own).count() > 1
}

pub(super) struct Chooser<'a> {
    pub problem: &'a Problem<'a>,
    users: &'a [Option<Vec<Position>>],
    pub search: Search,
    /// For each term, its price with that of the terms that only it needs.
    pub cones: Vec<f64>,
    /// The price of all that has been seen in each space.
    pub inside: FxHashMap<Space, f64>,
    pub held: FxHashMap<Space, LoopPrices>,
    /// For each term, the price as written of its space up to it.
    pub written_up_to: Vec<f64>,
    pub reorderings: BTreeMap<Position, Reordering>,
    pub offers: Vec<Offer>,
    /// `--unroll` and `--pipeline` state a policy for the innermost loops, which must then stay.
    reshapes_nests: bool,
}

impl Chooser<'_> {
    /// A split or an interchange makes new loops, so all else is chosen again once it is made.
    fn finish(mut self) -> Replacement {
        let source = self.problem.source;
        if self.reorderings.values().any(|it| it.makes_loops()) {
            self.search
                .solutions
                .retain(|position, _| !source.terms[*position].node.head.is_opaque());
            self.offers
                .retain(|it| matches!(it.verdict, Verdict::Reordered(it) if it.makes_loops()));
            // A loop around it is to get the threads instead.
            let body = |&op: &Position| Some(source.opcode_at(op)?.blocks.first()?.space);
            let threaded = self.reorderings.iter().filter(|(_, it)| it.strip.is_some());
            let threaded: Vec<Space> = threaded.filter_map(|(op, _)| body(op)).collect();
            self.reorderings.retain(|&op, it| {
                it.strip.take_if(|_| {
                    threaded.iter().any(|outer| outer.encloses(source.terms[op].space))
                });
                it.makes_loops()
            });
        }
        let is_changed = !self.reorderings.is_empty()
            || self.offers.iter().any(|it| it.verdict == Verdict::Taken);
        Replacement {
            program: is_changed.then(|| self.search.program(source)),
            reorderings: self.reorderings.into_iter().collect(),
            offers: self.offers,
        }
    }

    fn charge(&mut self, space: Space, price: f64) {
        for space in space.outwards() {
            *self.inside.entry(space).or_default() += price;
            let held = self.held.entry(space).or_default();
            (held.as_written, held.serial) = (held.as_written + price, held.serial + price);
        }
    }

    /// An op that lies on its loop's recurrence takes its whole latency.
    fn waiting(&self, class: ClassId, space: Space) -> f64 {
        let waits = self.problem.graph.classes[class].waits == space.depth();
        if waits { self.problem.model.awaited(space) } else { 0.0 }
    }

    /// The one term that needs this one, if it would be dead without that.
    fn sole_user(&self, position: Position) -> Option<Position> {
        let source = self.problem.source;
        let &[user] = self.users[position].as_deref()? else { return None };
        let is_pure = source.opcode_at(position).is_none_or(|opcode| !opcode.ordered);
        (is_pure && source.terms[user].space == source.terms[position].space).then_some(user)
    }

    fn visit(&mut self, position: Position) {
        let (source, model) = (self.problem.source, self.problem.model);
        let (term, opcode) = (&source.terms[position], source.opcode_at(position));
        let own = match opcode {
            Some(opcode) => {
                let result = source.stated_result(position);
                let class = result.and_then(|(it, _)| self.problem.graph.class_at.get(&it));
                let waiting = class.map_or(0.0, |&class| self.waiting(class, term.space));
                model.op_as_written(source, position, opcode) + waiting
            }
            None => self.search.solutions.get(&position).map_or(0.0, |solution| solution.price),
        };
        self.charge(term.space, own);
        self.written_up_to[position] = self.held[&term.space].as_written;
        let blocks = opcode.into_iter().flat_map(|opcode| &opcode.blocks);
        let nested = blocks.filter(|block| block.space.parent() == Some(term.space));
        let nested: f64 = nested.filter_map(|block| self.inside.get(&block.space)).sum();
        let mut operands = term.node.operands.clone();
        operands.sort_unstable();
        operands.dedup();
        operands.retain(|&operand| self.sole_user(operand) == Some(position));
        self.cones[position] =
            own + nested + operands.iter().map(|&it| self.cones[it]).sum::<f64>();
        if let Some(opcode) = opcode {
            let must_run = opcode.ordered || Policy::is_stated(&opcode.template);
            self.consider(position, opcode.template.kind.name(), must_run);
            if self.reshapes_nests
                && opcode.ordered
                && opcode.template.is(Scf::For)
                && !Policy::is_stated(&opcode.template)
            {
                self.consider_nest(position);
            }
        }
    }

    fn consider(&mut self, op: Position, name: &'static str, must_run: bool) {
        let problem = self.problem;
        let users = self.users[op].iter().flatten().copied();
        let results: Vec<_> =
            users.filter(|&user| matches!(problem.head(user), Head::Get(_))).collect();
        let offered = results.iter().filter(|&&result| has_offer(problem, result));
        let mut found: Vec<_> =
            offered.filter_map(|&result| Some((result, self.solve(result)?))).collect();
        if found.is_empty() {
            return;
        }
        let (written, term) = (self.cones[op], &problem.source.terms[op]);
        let price: f64 = found
            .iter()
            .map(|(_, solution)| solution.price + self.cones_of(&solution.term, op))
            .sum();
        let is_forced = |result| problem.graph.classes[problem.graph.class_at[result]].is_forced;
        let verdict = if must_run || found.len() < results.len() {
            // A value that is at hand frees its users from waiting, and may leave the op unused.
            found.retain(|(_, solution)| solution.term.operands.is_empty());
            if found.is_empty() { Verdict::Needed } else { Verdict::Taken }
        } else if price < written || results.iter().any(is_forced) || problem.scramble.is_some() {
            self.charge(term.space, price - written);
            self.cones[op] = price;
            Verdict::Taken
        } else {
            Verdict::Dearer
        };
        if verdict == Verdict::Taken {
            self.search.solutions.extend(found);
        }
        self.offers.push(Offer {
            span: term.span,
            space: term.space,
            op: name,
            cycles_as_written: written,
            cycles: price,
            verdict,
        });
    }

    /// The price of the terms that would be dead but for an offer for `op`.
    fn cones_of(&self, offer: &Arc<Term>, op: Position) -> f64 {
        let mut inputs = vec![];
        offer.walk(&mut FxHashMap::default(), &mut |term| inputs.extend(term.inputs()));
        inputs.sort_unstable();
        inputs.dedup();
        let feeds_only = |&input: &Position| {
            std::iter::successors(Some(input), |&term| self.sole_user(term))
                .find(|&term| term >= op)
                == Some(op)
        };
        inputs.into_iter().filter(feeds_only).map(|input| self.cones[input]).sum()
    }

    fn solve(&self, result: Position) -> Option<Solution> {
        if self.problem.source.terms[result].shape.is_some() {
            return Planner::solve(self.problem, result, &[]);
        }
        let class = self.problem.graph.class_at[&result];
        let (term, price) = self.scalar(class, result, &mut FxHashMap::default())?;
        Some(Solution::fixed(term, price))
    }

    /// The cheapest way to compute a scalar from what the input had before `root`.
    fn scalar(
        &self,
        class: ClassId,
        root: Position,
        known: &mut FxHashMap<ClassId, Option<(Arc<Term>, f64)>>,
    ) -> Option<(Arc<Term>, f64)> {
        if let Some(found) = known.get(&class) {
            return found.clone();
        }
        let (problem, space) = (self.problem, self.problem.source.terms[root].space);
        let term = |head, operands| Arc::new(Term { step: Step::Node(head), operands, space });
        let members = &problem.graph.classes[class];
        let is_visible =
            |&&it: &&Position| it < root && problem.source.terms[it].space.encloses(space);
        if let Some(head) = members.literal.filter(|head| head.needs().met_at(space, root)) {
            return Some((term(head, vec![]), 0.0));
        } else if let Some(&position) = members.positions.iter().find(is_visible) {
            return Some((problem.input(position), 0.0));
        }
        known.insert(class, None);
        let plans = members.nodes.iter().filter_map(|node| {
            let Head::Map(op, ty) = node.head else { return None };
            let is_scalar = |&operand: &ClassId| problem.graph.classes[operand].shape.is_none();
            node.operands.iter().all(is_scalar).then_some(())?;
            let operands =
                node.operands.iter().map(|&it| with_stack(|| self.scalar(it, root, known)));
            let (operands, prices): (_, Vec<f64>) = operands.collect::<Option<_>>()?;
            Some((
                term(node.head, operands),
                problem.model.scalar_op(op, ty, space)
                    + self.waiting(class, space)
                    + prices.iter().sum::<f64>(),
            ))
        });
        let op = problem.source.terms[root].node.operands[0];
        let whole = |(term, price): &(Arc<Term>, f64)| price + self.cones_of(term, op);
        let cheapest = plans.min_by(|a, b| whole(a).total_cmp(&whole(b)));
        known.insert(class, cheapest.clone());
        cheapest
    }
}
