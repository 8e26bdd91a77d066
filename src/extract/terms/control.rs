//! Chooses which loops, branches, loads and scalar ops give way to the terms that rules offer.
//!
//! Nothing is tiled or fused yet, so each tensor op is priced with ideal caches: it moves its
//! operands once. What is chosen here is encoded again, and tiled like any other program.

use super::planner::{Planner, Solution};
use super::{Preference, Problem, Search, Sharing};
use crate::cost::CostModel;
use crate::ir::loops::Policy;
use crate::ir::{Span, with_stack};
use crate::lang::graph::{ClassId, Graph};
use crate::lang::{Head, Position, Program, Source, Space, Step, Term};
use crate::{Options, Result};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// What rules offered in place of one op of the input.
#[derive(Clone, Debug)]
pub struct Offer {
    pub span: Span,
    pub op: &'static str,
    pub cycles_as_written: f64,
    pub cycles: f64,
    pub verdict: Verdict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Taken,
    Dearer,
    /// The op has to run anyway: it has effects, a stated policy or another result.
    Needed,
}

/// The program, if any offer was taken.
pub fn replace_ops(
    source: &Source,
    users: &[Option<Vec<Position>>],
    graph: &Graph,
    options: &Options,
) -> Result<(Option<Program>, Vec<Offer>)> {
    let model = CostModel::with_ideal_caches(options, &graph.op_costs);
    let mut problem = Problem::new(source, graph, &model, options, Preference::Cheapest);
    let live = (0..users.len()).filter(|&position| users[position].is_some());
    if !live.clone().any(|position| has_offer(&problem, position)) {
        return Ok((None, vec![]));
    }
    problem.find_shared(users);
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
        offers: vec![],
    };
    live.for_each(|position| chooser.visit(position));
    let is_changed = chooser.offers.iter().any(|offer| offer.verdict == Verdict::Taken);
    Ok((is_changed.then(|| chooser.search.program(&problem)), chooser.offers))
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

struct Chooser<'a> {
    problem: &'a Problem<'a>,
    users: &'a [Option<Vec<Position>>],
    search: Search,
    /// For each term, its price with that of the terms that only it needs.
    cones: Vec<f64>,
    /// The price of all that has been seen in each space.
    inside: FxHashMap<Space, f64>,
    offers: Vec<Offer>,
}

impl Chooser<'_> {
    fn charge(&mut self, space: Space, price: f64) {
        space.outwards().for_each(|space| *self.inside.entry(space).or_default() += price);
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
            Some(opcode) => model.op_as_written(source, position, opcode),
            None => self.search.solutions.get(&position).map_or(0.0, |solution| solution.price),
        };
        self.charge(term.space, own);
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
        Some(Solution { term, price, consulted: Default::default(), decisions: vec![] })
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
                problem.model.scalar_op(op, ty, space) + prices.iter().sum::<f64>(),
            ))
        });
        let op = problem.source.terms[root].node.operands[0];
        let whole = |(term, price): &(Arc<Term>, f64)| price + self.cones_of(term, op);
        let cheapest = plans.min_by(|a, b| whole(a).total_cmp(&whole(b)));
        known.insert(class, cheapest.clone());
        cheapest
    }
}
