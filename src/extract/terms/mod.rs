//! Chooses the terms of the program.
//!
//! A tensor that the input uses once is priced together with its user, by `Planner`. One that is
//! shared must be priced once for all its users, so each gets a `Sharing`. All start `Whole`; then,
//! users first, each gives that up if the plans that read it become cheaper by more than its own.

mod blocks;
mod constraints;
mod control;
mod epilogue;
mod gpu;
mod hints;
mod kernel;
mod layouts;
mod nests;
mod overlap;
mod plan;
mod planner;
mod regions;
mod selection;
mod sites;
#[cfg(test)]
mod tests;

pub use control::{Offer, Replacement, Verdict, replace_ops};
pub use layouts::choose_layouts;
pub use nests::Obstacle;
pub use sites::Sites;

use super::decisions::{Decisions, Pins};
use crate::cost::{CostModel, ScheduledNests, estimate};
use crate::ir::Schedule;
use crate::lang::directives::Verb;
use crate::lang::graph::{ClassId, Graph};
use crate::lang::{Access, Head, KernelKind, Node, Position, Program, Shape, Source, Term};
use crate::{Error, Options, Result};
use constraints::Constraints;
use planner::{Planner, Solution};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

/// A chain of terms that are each used once is planned in pieces of about this many.
const PIECE: usize = 48;
/// The most of the input's terms that one plan may take in. It keeps the search linear.
const LARGEST_PLAN: usize = 160;
/// A reduction has many more tiles and schedules to try, and counts as this many terms.
const REDUCTION_TERMS: usize = 8;
/// A piece with this many reductions gains too little from one more fusion to try it.
const HEAVY_PIECE: usize = 4;
/// A fold of no more terms, as one of Winograd's transforms is, mostly moves data, so no piece ends for its sake.
const SHORT_FOLD: f64 = 8.0;

/// How a tensor of the input reaches its users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Sharing {
    /// Each user computes what it needs, in registers if it can.
    Recomputed,
    /// Each loop stores the tile that its kernels need.
    Tile,
    /// Stored once, by a plan of its own.
    Whole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preference {
    Cheapest,
    /// The cheapest of the programs that fuse the most with the input's own parallel regions.
    Fused,
}

struct Problem<'a> {
    source: &'a Source,
    graph: &'a Graph,
    model: &'a CostModel,
    /// For each of the graph's lists of schedules.
    nests: Vec<OnceLock<Arc<ScheduledNests<'a>>>>,
    /// For each class, the access that reads all of it.
    identities: Vec<OnceLock<Access>>,
    scramble: Option<u64>,
    inner_results: bool,
    preference: Preference,
    constraints: Option<&'a Constraints<'a>>,
    /// For each class, the depth of the innermost space that its value depends on.
    depths: Vec<u32>,
    /// For each position, whether its one user needs the tensor in memory or under a view.
    boundaries: Vec<bool>,
    sharing: Vec<Sharing>,
}

/// The chosen program.
pub struct Extraction {
    pub program: Program,
    /// The price of each tensor that has a plan of its own.
    pub prices: BTreeMap<Position, f64>,
    /// Empty unless pins were given, if only none.
    pub decisions: Decisions,
}

/// `users` is `Source::users`.
pub fn choose(
    source: &Source,
    users: &[Option<Vec<Position>>],
    graph: &Graph,
    options: &Options,
    preference: Preference,
    pins: Option<&Pins>,
) -> Result<Extraction> {
    let constraints = pins.map(|pins| Constraints { pins, sites: Sites::of(source, graph) });
    let model = CostModel::new(options, &graph.op_costs);
    let mut problem = Problem::new(source, graph, &model, options, preference);
    problem.constraints = constraints.as_ref();
    let shared = problem.find_shared(users);
    let mut open = shared.clone();
    problem.pin_sharings(&mut open);
    let mut search = Search::start(&problem)?;
    for &position in open.iter().rev().take_while(|_| !options.is_out_of_time()) {
        search.try_to_fuse(&mut problem, position, &open);
    }
    let program = search.program(source);
    let price = |root: &Position| Some((*root, search.solutions.get(root)?.price));
    let prices = program.terms.keys().filter_map(price).collect();
    Ok(Extraction { decisions: search.decisions(&problem, &program, &shared), prices, program })
}

fn is_long(extents: Shape) -> bool {
    extents.iter().map(|&size| estimate(size)).product::<f64>() > SHORT_FOLD
}

/// One term without an index is proof enough that a class does not depend on it.
fn depths(source: &Source, graph: &Graph) -> Vec<u32> {
    let stated =
        |positions: &[Position]| positions.iter().map(|&p| source.terms[p].space.depth()).min();
    let mut depths: Vec<u32> =
        graph.classes.iter().map(|class| stated(&class.positions).unwrap_or(u32::MAX)).collect();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (id, class) in graph.classes.iter().enumerate() {
            let literal = class.literal.iter().map(|&head| (head, &[][..]));
            // A term that mentions two loops which do not nest has no place, and proves nothing.
            let nodes = class.nodes.iter().filter(|node| !node.head.needs().conflicting);
            let nodes = nodes.map(|node| (node.head, &node.operands[..]));
            let depth = |(head, operands): (Head, &[ClassId])| {
                let own = head.needs().space.map_or(0, |space| space.depth());
                let binds = matches!(head, Head::Par(_) | Head::Sweep(_)) || head.is_writes();
                operands
                    .iter()
                    .filter(|_| !binds)
                    .map(|&operand| depths[operand])
                    .fold(own, u32::max)
            };
            if let Some(least) =
                literal.chain(nodes).map(depth).min().filter(|&least| least < depths[id])
            {
                (depths[id], changed) = (least, true);
            }
        }
    }
    depths
}

impl<'a> Problem<'a> {
    fn new(
        source: &'a Source,
        graph: &'a Graph,
        model: &'a CostModel,
        options: &Options,
        preference: Preference,
    ) -> Self {
        Self {
            source,
            graph,
            model,
            nests: graph.schedules.iter().map(|_| OnceLock::new()).collect(),
            identities: vec![OnceLock::new(); graph.classes.len()],
            scramble: options.scramble,
            inner_results: options.inner_results,
            preference,
            constraints: None,
            depths: depths(source, graph),
            boundaries: vec![false; source.terms.len()],
            sharing: vec![Sharing::Recomputed; source.terms.len()],
        }
    }

    /// One kind of nest for a class, under each schedule that the class holds for it.
    fn nests(&self, class: ClassId, kind: KernelKind) -> Arc<ScheduledNests<'a>> {
        let under =
            |schedules: &[Schedule]| Arc::new(ScheduledNests::new(self.model, kind, schedules));
        let mut lists = self.graph.classes[class].schedules.iter().copied();
        match lists.find(|&list| self.graph.schedules[list].0 == kind) {
            Some(list) => {
                self.nests[list].get_or_init(|| under(&self.graph.schedules[list].1)).clone()
            }
            None => under(&[Schedule::SCALAR]),
        }
    }

    fn identity(&self, class: ClassId, shape: Shape) -> Access {
        let usual = *self.identities[class].get_or_init(|| Access::identity(shape));
        if usual.shape == shape { usual } else { Access::identity(shape) }
    }

    fn input(&self, position: Position) -> Arc<Term> {
        Term::input(self.source, position)
    }

    fn head(&self, position: Position) -> Head {
        self.source.terms[position].node.head
    }

    fn size_of(&self, results: &BTreeSet<Position>) -> usize {
        let reduces = |&operand: &Position| self.head(operand).fold().is_some();
        let size = |&result: &Position| match self.source.terms[result]
            .node
            .operands
            .iter()
            .any(reduces)
        {
            true => REDUCTION_TERMS,
            false => 1,
        };
        results.iter().map(size).sum()
    }

    /// Marks what must be whole and what starts whole, and returns the latter.
    fn find_shared(&mut self, users: &[Option<Vec<Position>>]) -> Vec<Position> {
        let (mut shared, mut piece) = (vec![], vec![0; users.len()]);
        let (mut reductions, mut folds) = (vec![0; users.len()], vec![0; users.len()]);
        for (position, direct) in users.iter().enumerate() {
            let Some(direct) = direct else { continue };
            let head = self.head(position);
            let before = |counts: &[usize], most: usize| {
                let operands = self.source.terms[position].node.operands.iter();
                operands.map(|&operand| counts[operand]).sum::<usize>().min(most)
            };
            piece[position] = 1 + before(&piece, PIECE);
            let is_long = head.fold().is_some_and(|(_, extents)| is_long(extents));
            reductions[position] = usize::from(is_long) + before(&reductions, HEAVY_PIECE);
            folds[position] = usize::from(head.fold().is_some()) + before(&folds, HEAVY_PIECE + 1);
            let is_view =
                |position: Position| matches!(self.head(position), Head::View(_) | Head::Merge(_));
            let mut readers = direct;
            while let [view] = readers[..]
                && is_view(view)
                && let Some(next) = &users[view]
            {
                readers = next;
            }
            let pinned = head.is_opaque()
                || head == Head::Commit
                || self.directive_on(position) == Some(Verb::Force)
                || direct.iter().any(|&user| self.head(user).is_opaque());
            let is_result = matches!(head, Head::Stored | Head::Par(_));
            let takes_terms = |user: &Node<Position>| match user.head {
                Head::Reduce(..) | Head::Recurrence(..) => user.operands[0] != position,
                head => matches!(head, Head::Map(..)),
            };
            let in_registers =
                matches!(direct[..], [user] if takes_terms(&self.source.terms[user].node));
            let is_heavy = reductions[position] >= HEAVY_PIECE && readers.len() == 1;
            // A heavy piece keeps the ops that finish its last reduction.
            let is_cut = piece[position] > PIECE || (is_heavy && !in_registers);
            let is_shared = is_result
                && (readers.len() > 1 || is_cut)
                && self.directive_on(position) != Some(Verb::Forbid);
            self.boundaries[position] = is_result && !in_registers && !is_shared;
            if pinned || is_shared {
                // Each try plans all of the piece again.
                let is_worth_trying = !is_heavy && folds[position] <= HEAVY_PIECE;
                shared.extend((!pinned && is_worth_trying).then_some(position));
                self.sharing[position] = Sharing::Whole;
                (piece[position], reductions[position], folds[position]) = (0, 0, 0);
            }
        }
        shared
    }
}

struct Search {
    solutions: BTreeMap<Position, Solution>,
    /// The plans that have looked at each position's sharing, now or before.
    readers: FxHashMap<Position, BTreeSet<Position>>,
}

/// New sharings, the plans that they change, and what that saves.
struct Trial {
    changes: Vec<(Position, Sharing)>,
    solutions: Vec<(Position, Solution)>,
    saving: f64,
}

impl Search {
    /// Plans each tensor that is whole.
    fn start(problem: &Problem) -> Result<Self> {
        let roots = (0..problem.sharing.len())
            .filter(|&p| problem.sharing[p] == Sharing::Whole && !problem.head(p).is_opaque());
        let solve = |position: Position| match Planner::solve(problem, position, &[]) {
            Some(solution) => Ok((position, solution)),
            None => Err(Error::at(
                problem.source.terms[position].span,
                "the rules left no way to compute this; see what yours force, forbid or subsume",
            )),
        };
        let solutions: Vec<_> = roots.collect::<Vec<_>>().into_par_iter().map(solve).collect();
        let mut search = Self { solutions: BTreeMap::new(), readers: FxHashMap::default() };
        search.adopt(solutions.into_iter().collect::<Result<_>>()?);
        Ok(search)
    }

    fn adopt(&mut self, solutions: Vec<(Position, Solution)>) {
        for (root, solution) in solutions {
            for &position in &solution.consulted {
                self.readers.entry(position).or_default().insert(root);
            }
            self.solutions.insert(root, solution);
        }
    }

    fn try_to_fuse(&mut self, problem: &mut Problem, position: Position, open: &[Position]) {
        let trial = |sharing: Sharing| self.trial(problem, vec![(position, sharing)]);
        let (tile, recomputed) =
            rayon::join(|| trial(Sharing::Tile), || trial(Sharing::Recomputed));
        let joint = self.with_its_folds(position, open).and_then(|all| self.trial(problem, all));
        let best = tile
            .into_iter()
            .chain(recomputed)
            .chain(joint)
            .max_by(|a, b| a.saving.total_cmp(&b.saving));
        if let Some(Trial { changes, solutions, .. }) = best.filter(|best| best.saving > 0.0) {
            for (position, sharing) in changes {
                problem.sharing[position] = sharing;
                self.solutions.remove(&position);
            }
            self.adopt(solutions);
        }
    }

    /// Folds that share a loop over blocks pay only once their terms, and all between, are stored by tile.
    fn with_its_folds(
        &self,
        position: Position,
        open: &[Position],
    ) -> Option<Vec<(Position, Sharing)>> {
        let is_due = |reader: &&Position| {
            open.binary_search(reader).is_ok()
                && self.solutions.get(reader).is_some_and(|it| it.offers_blocks)
        };
        let between = self.readers.get(&position)?.iter().filter(is_due);
        let all: Vec<_> =
            [&position].into_iter().chain(between).map(|&it| (it, Sharing::Tile)).collect();
        (all.len() > 1).then_some(all)
    }

    fn trial(&self, problem: &Problem, changes: Vec<(Position, Sharing)>) -> Option<Trial> {
        let (mut saving, mut affected) = (0.0, BTreeSet::new());
        for (position, _) in &changes {
            saving += self.solutions.get(position)?.price;
            let reads = |root: &&Position| {
                self.solutions.get(root).is_some_and(|s| s.consulted.contains(position))
            };
            affected
                .extend(self.readers.get(position).into_iter().flatten().filter(reads).copied());
        }
        let mut solutions = vec![];
        for root in
            affected.into_iter().filter(|root| changes.iter().all(|(changed, _)| changed != root))
        {
            let solution = Planner::solve(problem, root, &changes)
                .filter(|s| problem.size_of(&s.consulted) <= LARGEST_PLAN)?;
            saving += self.solutions[&root].price - solution.price;
            solutions.push((root, solution));
        }
        Some(Trial { changes, solutions, saving })
    }

    /// The function, and every term that it turns out to need.
    fn program(&self, source: &Source) -> Program {
        let mut program = Program::default();
        let mut pending = BTreeSet::from([source.terms.len() - 1]);
        while let Some(position) = pending.pop_last() {
            let root = match self.solutions.get(&position) {
                Some(solution) => solution.term.clone(),
                None => Term::as_written(source, position),
            };
            root.walk(&mut FxHashMap::default(), &mut |term| pending.extend(term.inputs()));
            // A nest may borrow all of a memref to read a part, and then needs all its sizes.
            let is_aside = source.memory.asides.contains(&position);
            let borrowed = source.terms[position].shape.filter(|_| is_aside);
            pending.extend(borrowed.into_iter().flat_map(|shape| Head::Splat(shape).symbols()));
            program.terms.insert(position, root);
        }
        program
    }
}
