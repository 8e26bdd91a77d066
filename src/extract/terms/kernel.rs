//! Chooses a kernel: its schedule, what it computes in registers, and what it loads.

use super::Sharing;
use super::overlap::own_shares;
use super::plan::{CostSet, Item, Plan};
use super::planner::{Planner, Shared};
use crate::cost::{Layout, LoopNest, Work};
use crate::ir::with_stack;
use crate::lang::graph::ClassId;
use crate::lang::{Access, Head, Index, KernelKind, Node, Step, Term};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Add;
use std::rc::Rc;
use std::sync::Arc;

/// Slices whose offsets differ by less than this, as those of a stencil do, are fetched as one.
const NEIGHBOURHOOD: i64 = 8;

/// One way to have a class's elements in registers. None depends on the schedule.
pub(super) struct Candidate {
    pub head: Head,
    /// What it loads from.
    pub buffer: Option<Item>,
    /// A scalar, a table or the tensor to load from.
    outside: Option<Arc<Term>>,
    /// The layout that a load sees, along the nest's loops.
    load: Option<Layout>,
    /// The price of fetching what it loads, if the next tile reads on from there.
    runs_on: f64,
    costs: CostSet,
    /// Positions in `Body::candidates`, all before this one's.
    pub operands: Vec<usize>,
}

/// The candidates for each class that a kernel's body might compute: operands first, the result last.
#[derive(Default)]
struct Body {
    candidates: Vec<Vec<Candidate>>,
    /// `None` for a class that has no candidate, or whose candidates are still being found.
    places: FxHashMap<ClassId, Option<usize>>,
}

/// For each class of a body, the candidate that computes it, or `None` if it is not needed.
type Choice = Vec<Option<usize>>;

/// What parts of a body need from outside the kernel. Most schedules choose the same candidates, so each
/// cost set is added up once.
#[derive(Default)]
struct CostSets {
    all: Vec<(CostSet, f64)>,
    /// By a class, its candidate and its operands' cost sets.
    known: FxHashMap<(usize, usize, [usize; 3]), usize>,
}

/// The cheapest candidate for one class under one schedule.
#[derive(Clone, Copy)]
struct Best {
    candidate: usize,
    work: Work,
    /// The rough cycles of this and its operands, as a tree.
    cycles: f64,
    costs: usize,
}

impl Body {
    fn chosen<'a>(&'a self, choice: &'a Choice) -> impl Iterator<Item = &'a Candidate> {
        self.candidates
            .iter()
            .zip(choice)
            .filter_map(|(candidates, candidate)| Some(&candidates[(*candidate)?]))
    }

    fn loads_a_buffer_twice(&self) -> bool {
        let mut buffers = FxHashSet::default();
        !self
            .candidates
            .iter()
            .flatten()
            .filter_map(|candidate| candidate.buffer)
            .all(|one| buffers.insert(one))
    }

    /// The candidates that the result needs.
    fn needed(&self, best: &[Best]) -> Choice {
        let mut choice: Choice = vec![None; best.len()];
        choice[best.len() - 1] = Some(best[best.len() - 1].candidate);
        for place in (0..best.len()).rev() {
            let Some(candidate) = choice[place] else { continue };
            self.candidates[place][candidate]
                .operands
                .iter()
                .for_each(|&operand| choice[operand] = Some(best[operand].candidate));
        }
        choice
    }

    /// The work of the chosen candidates, each counted once. `rows` is a register tile's dimension and
    /// length, if its rows may overlap.
    fn work(&self, choice: &Choice, best: &[Best], rows: Option<(usize, i64)>) -> Work {
        let candidates = self
            .candidates
            .iter()
            .zip(choice)
            .map(|(candidates, candidate)| Some(&candidates[(*candidate)?]));
        let shares = rows.map(|(dim, length)| own_shares(candidates, dim, length));
        let work = |place: usize| best[place].work * shares.as_ref().map_or(1.0, |all| all[place]);
        let needed = (0..best.len()).rev().filter(|&place| choice[place].is_some());
        needed.map(work).fold(Work::default(), Add::add)
    }
}

impl CostSets {
    fn of(
        &mut self,
        (place, number): (usize, usize),
        candidate: &Candidate,
        best: &[Best],
    ) -> usize {
        let operands = std::array::from_fn(|k| {
            candidate.operands.get(k).map_or(usize::MAX, |&operand| best[operand].costs)
        });
        *self.known.entry((place, number, operands)).or_insert_with(|| {
            let mut costs = candidate.costs.clone();
            candidate
                .operands
                .iter()
                .for_each(|&operand| costs.include(&self.all[best[operand].costs].0));
            let total = costs.total();
            self.all.push((costs, total));
            self.all.len() - 1
        })
    }
}

impl Planner<'_, '_> {
    /// The cheapest kernel that writes a class. Unless it `defines` it, it is one of its users.
    pub(super) fn kernel(&mut self, class: ClassId, defines: bool) -> Option<Plan> {
        let ((element, shape), scoped) = (self.type_of(class)?, self.scoped(class));
        let mut plans = vec![];
        for &node in scoped.nodes.iter().filter(|_| defines) {
            if let Node { head: Head::Reduce(op, _, extents), operands } = self.node(class, node) {
                let kind = KernelKind { element, shape, fold: Some((*op, *extents)) };
                plans.extend(self.nest(class, kind, Some(operands[0]), operands[1], false));
            }
        }
        plans.extend(self.nest(
            class,
            KernelKind { element, shape, fold: None },
            None,
            class,
            defines,
        ));
        self.cheapest(plans)
    }

    fn nest(
        &mut self,
        class: ClassId,
        kind: KernelKind,
        init: Option<ClassId>,
        terms: ClassId,
        defines: bool,
    ) -> Option<Plan> {
        let mut body = Body::default();
        self.find_candidates(&mut body, terms, defines)?;
        let (model, space, offers) = (self.problem.model, self.space(), self.problem.nests(kind));
        let load =
            |candidate: &Candidate| candidate.load.as_ref().map(|layout| offers.load(layout));
        let loads: Vec<Vec<_>> = body
            .candidates
            .iter()
            .map(|candidates| candidates.iter().map(load).collect())
            .collect();
        let (mut cheapest, mut cost_sets) = (None, CostSets::default());
        let may_overlap = body.loads_a_buffer_twice();
        let (site, mut priced) = (self.kernel_site(class, init.is_none() && !defines), vec![]);
        for (number, nest) in offers.nests.iter().enumerate() {
            let work = |place: usize, candidate: usize| match (
                body.candidates[place][candidate].head,
                &loads[place][candidate],
            ) {
                (Head::Padded(_), Some(load)) => {
                    let layout = body.candidates[place][candidate].load.iter();
                    layout.fold(load[number], |work, layout| work + nest.guard(layout))
                }
                (_, Some(load)) => load[number],
                (Head::Map(op, element), _) if place + 1 == loads.len() => {
                    nest.last_op(op, element)
                }
                (Head::Map(op, element), _) => nest.op(op, element),
                (Head::Iota(_), _) => nest.iota(),
                (Head::Gather, _) => nest.gather(),
                _ => Work::default(),
            };
            let best = self.best_candidates(&body, nest, work, &mut cost_sets);
            let (choice, costs) = (body.needed(&best), best.last()?.costs);
            let work = body.work(&choice, &best, nest.rows().filter(|_| may_overlap));
            let own = nest.cycles(work) * model.repeats(space) + LoopNest::code_cycles(work);
            let fetching = || body.chosen(&choice).map(|candidate| candidate.runs_on).sum();
            let Some(hints) = self.hints(class, nest.schedule, own, fetching) else { continue };
            let own = own + hints;
            let price = self.distorted(own + cost_sets.all[costs].1);
            if self.constrain_schedule(site, (kind, nest.schedule, price), &mut priced)
                && cheapest.as_ref().is_none_or(|&(least, _, _, _, _)| price < least)
            {
                cheapest = Some((price, own, nest.schedule, choice, costs));
            }
        }
        let (_, own, schedule, choice, costs) = cheapest?;
        let (mut costs, output) =
            (cost_sets.all.swap_remove(costs).0, model.layout(kind.element, kind.shape, space));
        costs.charge(self.item(), own);
        self.record_schedule(site, schedule, &priced, own, &mut costs);
        let mut operands = vec![];
        if let Some(init) = init {
            operands.push(self.reduction_start(init, &mut costs)?);
        }
        operands.push(self.body_term(&body, &choice)?);
        costs.charge(self.item(), model.transfer(&output, Access::identity(kind.shape), space));
        self.fresh(class, Step::Kernel(kind, schedule), operands, costs)
    }

    fn reduction_start(&mut self, class: ClassId, costs: &mut CostSet) -> Option<Arc<Term>> {
        for &node in &self.scoped(class).nodes {
            if let Node { head: head @ Head::Splat(_), operands } = self.node(class, node) {
                let scalar = self.scalar(operands[0])?;
                return Some(self.term(Step::Node(*head), vec![scalar]));
            }
        }
        let (init, (_, shape)) = (self.initial(class)?, self.type_of(class)?);
        costs.include(&init.costs);
        costs.charge(self.item(), self.problem.model.copy(&init.layout, shape, self.space()));
        Some(init.term.clone())
    }

    fn find_candidates(&mut self, body: &mut Body, class: ClassId, defines: bool) -> Option<usize> {
        if let Some(&known) = body.places.get(&class) {
            return known;
        }
        body.places.insert(class, None);
        let scoped = self.scoped(class);
        let must_load = scoped.sharing == Sharing::Tile && !defines;
        let mut may_load = must_load || scoped.root.is_some();
        let mut candidates = vec![];
        for &node in scoped.nodes.iter().filter(|_| !must_load) {
            let node @ Node { head, operands } = self.node(class, node);
            let candidate = |outside, operands, costs| Candidate {
                head: *head,
                buffer: None,
                outside,
                load: None,
                runs_on: 0.0,
                costs,
                operands,
            };
            let candidate = match *head {
                Head::Splat(_) => self
                    .scalar(operands[0])
                    .map(|scalar| candidate(Some(scalar), vec![], CostSet::default())),
                Head::Iota(_) => Some(candidate(None, vec![], CostSet::default())),
                Head::View(access) => {
                    self.viewed(class, operands[0]).map(|source| self.load(&source, access))
                }
                Head::Padded(access) => self
                    .stored(operands[0])
                    .zip(self.find_candidates_deep(body, operands[1]))
                    .map(|(source, outside)| Candidate {
                        head: *head,
                        operands: vec![outside],
                        ..self.fetch(&source, access)
                    }),
                Head::Map(..) => {
                    let operands =
                        operands.iter().map(|&operand| self.find_candidates_deep(body, operand));
                    operands
                        .collect::<Option<_>>()
                        .map(|operands| candidate(None, operands, CostSet::default()))
                }
                Head::Gather => self
                    .stored(operands[0])
                    .zip(self.find_candidates_deep(body, operands[1]))
                    .map(|(table, position)| {
                        candidate(Some(table.term.clone()), vec![position], table.costs.clone())
                    }),
                Head::Par(_) => {
                    may_load |= scoped.worth_storing;
                    None
                }
                _ => {
                    may_load = true;
                    None
                }
            };
            candidates.extend(candidate.and_then(|mut candidate| {
                self.constrain_candidate(class, node, defines, &mut candidate.costs)
                    .map(|()| candidate)
            }));
        }
        if may_load && (!defines || scoped.root.is_some()) {
            let whole = self.stored(class).zip(self.type_of(class));
            candidates.extend(
                whole.map(|(source, (_, shape))| self.load(&source, Access::identity(shape))),
            );
        }
        let place = (!candidates.is_empty()).then_some(body.candidates.len());
        body.candidates.extend(place.map(|_| candidates));
        body.places.insert(class, place);
        place
    }

    fn find_candidates_deep(&mut self, body: &mut Body, class: ClassId) -> Option<usize> {
        with_stack(|| self.find_candidates(body, class, false))
    }

    fn load(&mut self, source: &Rc<Plan>, access: Access) -> Candidate {
        match source.base.as_ref().and_then(|(base, view)| Some((base, view.then(access)?))) {
            Some((base, direct)) => self.load(base, direct),
            None => self.fetch(source, access),
        }
    }

    /// Kernels of one tile that read the same elements fetch them once.
    fn fetch(&mut self, source: &Plan, access: Access) -> Candidate {
        let (space, mut costs) = (self.space(), source.costs.clone());
        let price = self.problem.model.transfer(&source.layout, access, space);
        let roughly = |offset: Index| offset + -(offset.constant_part() % NEIGHBOURHOOD);
        let offsets = access.rows.iter().map(|row| roughly(row.offset)).collect();
        let fetch = match space.tiling_depth() {
            0 => self.item(),
            _ => self.shared_item(Shared::Fetch {
                buffer: source.buffer,
                space,
                offsets,
                price: price.to_bits(),
            }),
        };
        costs.charge(fetch, price);
        let load = Some(source.layout.through(access));
        Candidate {
            head: Head::View(access),
            buffer: Some(source.buffer),
            outside: Some(source.term.clone()),
            load,
            runs_on: if self.runs_on(source, access) { price } else { 0.0 },
            costs,
            operands: vec![],
        }
    }

    fn best_candidates(
        &mut self,
        body: &Body,
        nest: &LoopNest,
        work: impl Fn(usize, usize) -> Work,
        cost_sets: &mut CostSets,
    ) -> Vec<Best> {
        let repeats = self.problem.model.repeats(self.space());
        let mut best: Vec<Best> = Vec::with_capacity(body.candidates.len());
        for (place, candidates) in body.candidates.iter().enumerate() {
            let price = |(number, candidate): (usize, &Candidate)| {
                let distinct = candidate
                    .operands
                    .iter()
                    .enumerate()
                    .filter(|&(k, operand)| !candidate.operands[..k].contains(operand));
                let work = work(place, number);
                let cycles = nest.rough_cycles(work)
                    + distinct.map(|(_, &operand)| best[operand].cycles).sum::<f64>();
                let costs = cost_sets.of((place, number), candidate, &best);
                (
                    self.distorted(cycles * repeats + cost_sets.all[costs].1),
                    Best { candidate: number, work, cycles, costs },
                )
            };
            let cheapest =
                candidates.iter().enumerate().map(price).min_by(|a, b| a.0.total_cmp(&b.0));
            best.extend(cheapest.map(|(_, best)| best));
        }
        best
    }

    fn body_term(&self, body: &Body, choice: &Choice) -> Option<Arc<Term>> {
        let mut terms: Vec<Option<Arc<Term>>> = vec![];
        for (candidates, candidate) in body.candidates.iter().zip(choice) {
            terms.push(candidate.map(|candidate| &candidates[candidate]).map(|candidate| {
                let inner = candidate.operands.iter().filter_map(|&operand| terms[operand].clone());
                self.term(
                    Step::Node(candidate.head),
                    candidate.outside.iter().cloned().chain(inner).collect(),
                )
            }));
        }
        terms.pop()?
    }
}
