//! Chooses a kernel: its schedule, what it computes in registers, and what it loads.

use super::Sharing;
use super::plan::{Bill, Plan};
use super::planner::{Planner, Shared};
use crate::extract::cost::{LoopNest, Work};
use crate::ir::Schedule;
use crate::lang::graph::ClassId;
use crate::lang::{Access, Head, KernelKind, Node, Step, Term};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::rc::Rc;
use std::sync::Arc;

/// One way to have a class's elements in registers. None depends on the schedule.
struct Way {
    head: Head,
    /// A scalar, a table or the tensor to load from.
    outside: Option<Arc<Term>>,
    /// The layout that a load sees, along the nest's loops.
    load: Option<crate::extract::cost::Layout>,
    bill: Bill,
    /// Positions in `Body::ways`, all before this one's.
    operands: Vec<usize>,
}

/// The ways for each class that a kernel's body might compute, operands first.
#[derive(Default)]
struct Body {
    ways: Vec<Vec<Way>>,
    /// `None` for a class that has no way, or whose ways are still being found.
    places: FxHashMap<ClassId, Option<usize>>,
}

/// The way chosen for each class that is used.
type Choice<'a> = IndexMap<usize, (&'a Way, Work), FxBuildHasher>;

impl Planner<'_> {
    /// The cheapest kernel that writes a class. Unless it `defines` it, it is one of its users.
    pub(super) fn kernel(&mut self, class: ClassId, defines: bool) -> Option<Plan> {
        let ((element, shape), sight) = (self.type_of(class)?, self.sight(class));
        let mut plans = vec![];
        for &node in sight.nodes.iter().filter(|_| defines) {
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
        let top = self.find_ways(&mut body, terms, defines)?;
        let (model, space) = (&self.problem.model, self.space());
        let output = model.layout(kind.element, kind.shape, space);
        let offered = self.problem.graph.schedules.get(&kind).into_iter().flatten().copied();
        let mut best: Option<(f64, Schedule, Choice, Bill)> = None;
        for schedule in [Schedule::SCALAR].into_iter().chain(offered) {
            let nest = LoopNest::new(model, kind, schedule);
            let choice = self.choose_ways(&body, top, &nest);
            let work = choice.values().fold(Work::default(), |sum, &(_, work)| sum + work);
            let mut bill = Bill::default();
            choice.values().for_each(|(way, _)| bill.include(&way.bill));
            bill.charge(
                self.item(),
                nest.cycles(work, &output) * model.repeats(space) + LoopNest::code_cycles(work),
            );
            let price = self.distorted(bill.total());
            if best.as_ref().is_none_or(|&(least, ..)| price < least) {
                best = Some((price, schedule, choice, bill));
            }
        }
        let (_, schedule, choice, mut bill) = best?;
        let mut operands = vec![];
        if let Some(init) = init {
            operands.push(self.reduction_start(init, &mut bill)?);
        }
        operands.push(self.body_term(top, &choice, &mut FxHashMap::default()));
        bill.charge(self.item(), model.transfer(&output, Access::identity(kind.shape), space));
        self.fresh(class, Step::Kernel(kind, schedule), operands, bill)
    }

    fn reduction_start(&mut self, class: ClassId, bill: &mut Bill) -> Option<Arc<Term>> {
        for &node in &self.sight(class).nodes {
            if let Node { head: head @ Head::Splat(_), operands } = self.node(class, node) {
                let scalar = self.scalar(operands[0])?;
                return Some(self.term(Step::Node(*head), vec![scalar]));
            }
        }
        let (init, (_, shape)) = (self.initial(class)?, self.type_of(class)?);
        bill.include(&init.bill);
        bill.charge(self.item(), self.problem.model.copy(&init.layout, shape, self.space()));
        Some(init.term.clone())
    }

    fn find_ways(&mut self, body: &mut Body, class: ClassId, defines: bool) -> Option<usize> {
        if let Some(&known) = body.places.get(&class) {
            return known;
        }
        body.places.insert(class, None);
        let sight = self.sight(class);
        let must_load = sight.sharing == Sharing::Tile && !defines;
        let mut may_load = must_load || sight.root.is_some();
        let mut ways = vec![];
        for &node in sight.nodes.iter().filter(|_| !must_load) {
            let Node { head, operands } = self.node(class, node);
            let way =
                |outside, operands, bill| Way { head: *head, outside, load: None, bill, operands };
            ways.extend(match *head {
                Head::Splat(_) => self
                    .scalar(operands[0])
                    .map(|scalar| way(Some(scalar), vec![], Bill::default())),
                Head::Iota(_) => Some(way(None, vec![], Bill::default())),
                Head::View(access) => {
                    self.viewed(class, operands[0]).map(|source| self.load(&source, access))
                }
                Head::Map(..) => {
                    let operands =
                        operands.iter().map(|&operand| self.find_ways_deep(body, operand));
                    operands
                        .collect::<Option<_>>()
                        .map(|operands| way(None, operands, Bill::default()))
                }
                Head::Gather => self
                    .stored(operands[0])
                    .zip(self.find_ways_deep(body, operands[1]))
                    .map(|(table, position)| {
                        way(Some(table.term.clone()), vec![position], table.bill.clone())
                    }),
                Head::Par(_) => {
                    may_load |= sight.worth_storing;
                    None
                }
                _ => {
                    may_load = true;
                    None
                }
            });
        }
        if may_load && (!defines || sight.root.is_some()) {
            let whole = self.stored(class).zip(self.type_of(class));
            ways.extend(
                whole.map(|(source, (_, shape))| self.load(&source, Access::identity(shape))),
            );
        }
        let place = (!ways.is_empty()).then_some(body.ways.len());
        body.ways.extend(place.map(|_| ways));
        body.places.insert(class, place);
        place
    }

    fn find_ways_deep(&mut self, body: &mut Body, class: ClassId) -> Option<usize> {
        stacker::maybe_grow(128 << 10, 1 << 20, || self.find_ways(body, class, false))
    }

    /// Kernels of one tile that read the same elements fetch them once.
    fn load(&mut self, source: &Rc<Plan>, access: Access) -> Way {
        if let Some((base, view)) = &source.base
            && let Some(direct) = view.then(access)
        {
            return self.load(base, direct);
        }
        let (space, mut bill) = (self.space(), source.bill.clone());
        let price = self.problem.model.transfer(&source.layout, access, space);
        let offsets = access.rows.iter().map(|row| row.offset).collect();
        let fetch = match space.tiling_depth() {
            0 => self.item(),
            _ => self.shared_item(Shared::Fetch {
                buffer: source.buffer,
                space,
                offsets,
                price: price.to_bits(),
            }),
        };
        bill.charge(fetch, price);
        let load = Some(source.layout.through(access));
        Way {
            head: Head::View(access),
            outside: Some(source.term.clone()),
            load,
            bill,
            operands: vec![],
        }
    }

    fn choose_ways<'b>(&mut self, body: &'b Body, top: usize, nest: &LoopNest) -> Choice<'b> {
        let repeats = self.problem.model.repeats(self.space());
        let mut best: Vec<(f64, &Way, Work)> = vec![];
        for ways in &body.ways {
            let mut price = |way: &'b Way| {
                let work = match (way.head, &way.load) {
                    (_, Some(layout)) => nest.load(layout),
                    (Head::Map(op, element), _) => nest.op(op, element),
                    (Head::Iota(_), _) => nest.iota(),
                    (Head::Gather, _) => nest.gather(),
                    _ => Work::default(),
                };
                let operands: f64 = way.operands.iter().map(|&operand| best[operand].0).sum();
                (
                    self.distorted(
                        LoopNest::rough_cycles(work) * repeats + way.bill.total() + operands,
                    ),
                    way,
                    work,
                )
            };
            let cheapest = ways.iter().map(&mut price).min_by(|a, b| a.0.total_cmp(&b.0));
            best.extend(cheapest);
        }
        let (mut choice, mut pending) = (Choice::default(), vec![top]);
        while let Some(place) = pending.pop() {
            let (_, way, work) = best[place];
            if choice.insert(place, (way, work)).is_none() {
                pending.extend(&way.operands);
            }
        }
        choice
    }

    fn body_term(
        &self,
        place: usize,
        choice: &Choice,
        made: &mut FxHashMap<usize, Arc<Term>>,
    ) -> Arc<Term> {
        if let Some(term) = made.get(&place) {
            return term.clone();
        }
        let way = choice[&place].0;
        let inner = way.operands.iter().map(|&operand| self.body_term(operand, choice, made));
        let term =
            self.term(Step::Node(way.head), way.outside.iter().cloned().chain(inner).collect());
        made.insert(place, term.clone());
        term
    }
}
