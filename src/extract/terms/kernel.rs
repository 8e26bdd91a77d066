//! Chooses a kernel: its schedule, what it computes in registers, and what it loads.

use super::Sharing;
use super::overlap::own_shares;
use super::plan::{Bill, Item, Plan};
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
pub(super) struct Way {
    pub head: Head,
    /// What it loads from.
    pub buffer: Option<Item>,
    /// A scalar, a table or the tensor to load from.
    outside: Option<Arc<Term>>,
    /// The layout that a load sees, along the nest's loops.
    load: Option<Layout>,
    /// The price of fetching what it loads, if the next tile reads on from there.
    runs_on: f64,
    bill: Bill,
    /// Positions in `Body::ways`, all before this one's.
    pub operands: Vec<usize>,
}

/// The ways for each class that a kernel's body might compute: operands first, the result last.
#[derive(Default)]
struct Body {
    ways: Vec<Vec<Way>>,
    /// `None` for a class that has no way, or whose ways are still being found.
    places: FxHashMap<ClassId, Option<usize>>,
}

/// For each class of a body, the way that computes it, or `None` if it is not needed.
type Choice = Vec<Option<usize>>;

/// What parts of a body need from outside the kernel. Most schedules choose the same ways, so each
/// bill is added up once.
#[derive(Default)]
struct Bills {
    all: Vec<(Bill, f64)>,
    /// By a class, its way and its operands' bills.
    known: FxHashMap<(usize, usize, [usize; 3]), usize>,
}

/// The cheapest way for one class under one schedule.
#[derive(Clone, Copy)]
struct Best {
    way: usize,
    work: Work,
    /// The rough cycles of this and its operands, as a tree.
    cycles: f64,
    bill: usize,
}

impl Body {
    fn chosen<'a>(&'a self, choice: &'a Choice) -> impl Iterator<Item = &'a Way> {
        self.ways.iter().zip(choice).filter_map(|(ways, way)| Some(&ways[(*way)?]))
    }

    fn loads_a_buffer_twice(&self) -> bool {
        let mut buffers = FxHashSet::default();
        !self.ways.iter().flatten().filter_map(|way| way.buffer).all(|one| buffers.insert(one))
    }

    /// The ways that the result needs.
    fn needed(&self, best: &[Best]) -> Choice {
        let mut choice: Choice = vec![None; best.len()];
        choice[best.len() - 1] = Some(best[best.len() - 1].way);
        for place in (0..best.len()).rev() {
            let Some(way) = choice[place] else { continue };
            self.ways[place][way]
                .operands
                .iter()
                .for_each(|&operand| choice[operand] = Some(best[operand].way));
        }
        choice
    }

    /// The work of the chosen ways, each counted once. `rows` is a register tile's dimension and
    /// length, if its rows may overlap.
    fn work(&self, choice: &Choice, best: &[Best], rows: Option<(usize, i64)>) -> Work {
        let ways = self.ways.iter().zip(choice).map(|(ways, way)| Some(&ways[(*way)?]));
        let shares = rows.map(|(dim, length)| own_shares(ways, dim, length));
        let work = |place: usize| best[place].work * shares.as_ref().map_or(1.0, |all| all[place]);
        let needed = (0..best.len()).rev().filter(|&place| choice[place].is_some());
        needed.map(work).fold(Work::default(), Add::add)
    }
}

impl Bills {
    fn of(&mut self, (place, number): (usize, usize), way: &Way, best: &[Best]) -> usize {
        let operands = std::array::from_fn(|k| {
            way.operands.get(k).map_or(usize::MAX, |&operand| best[operand].bill)
        });
        *self.known.entry((place, number, operands)).or_insert_with(|| {
            let mut bill = way.bill.clone();
            way.operands.iter().for_each(|&operand| bill.include(&self.all[best[operand].bill].0));
            let total = bill.total();
            self.all.push((bill, total));
            self.all.len() - 1
        })
    }
}

impl Planner<'_, '_> {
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
        self.find_ways(&mut body, terms, defines)?;
        let (model, space, offers) = (self.problem.model, self.space(), self.problem.offers(kind));
        let load = |way: &Way| way.load.as_ref().map(|layout| offers.load(layout));
        let loads: Vec<Vec<_>> =
            body.ways.iter().map(|ways| ways.iter().map(load).collect()).collect();
        let (mut cheapest, mut bills) = (None, Bills::default());
        let may_overlap = body.loads_a_buffer_twice();
        let (site, mut priced) = (self.kernel_site(class, init.is_none() && !defines), vec![]);
        for (number, nest) in offers.nests.iter().enumerate() {
            let work =
                |place: usize, way: usize| match (body.ways[place][way].head, &loads[place][way]) {
                    (Head::Padded(_), Some(load)) => {
                        let layout = body.ways[place][way].load.iter();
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
            let best = self.best_ways(&body, nest, work, &mut bills);
            let (choice, bill) = (body.needed(&best), best.last()?.bill);
            let work = body.work(&choice, &best, nest.rows().filter(|_| may_overlap));
            let own = nest.cycles(work) * model.repeats(space) + LoopNest::code_cycles(work);
            let fetching = || body.chosen(&choice).map(|way| way.runs_on).sum();
            let Some(hints) = self.hints(class, nest.schedule, own, fetching) else { continue };
            let own = own + hints;
            let price = self.distorted(own + bills.all[bill].1);
            if self.steer_schedule(site, (kind, nest.schedule, price), &mut priced)
                && cheapest.as_ref().is_none_or(|&(least, _, _, _, _)| price < least)
            {
                cheapest = Some((price, own, nest.schedule, choice, bill));
            }
        }
        let (_, own, schedule, choice, bill) = cheapest?;
        let (mut bill, output) =
            (bills.all.swap_remove(bill).0, model.layout(kind.element, kind.shape, space));
        bill.charge(self.item(), own);
        self.note_schedule(site, schedule, &priced, own, &mut bill);
        let mut operands = vec![];
        if let Some(init) = init {
            operands.push(self.reduction_start(init, &mut bill)?);
        }
        operands.push(self.body_term(&body, &choice)?);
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
            let node @ Node { head, operands } = self.node(class, node);
            let way = |outside, operands, bill| Way {
                head: *head,
                buffer: None,
                outside,
                load: None,
                runs_on: 0.0,
                bill,
                operands,
            };
            let way = match *head {
                Head::Splat(_) => self
                    .scalar(operands[0])
                    .map(|scalar| way(Some(scalar), vec![], Bill::default())),
                Head::Iota(_) => Some(way(None, vec![], Bill::default())),
                Head::View(access) => {
                    self.viewed(class, operands[0]).map(|source| self.load(&source, access))
                }
                Head::Padded(access) => self
                    .stored(operands[0])
                    .zip(self.find_ways_deep(body, operands[1]))
                    .map(|(source, outside)| Way {
                        head: *head,
                        operands: vec![outside],
                        ..self.fetch(&source, access)
                    }),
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
            };
            ways.extend(way.and_then(|mut way| {
                self.steer_way(class, node, defines, &mut way.bill).map(|()| way)
            }));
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
        with_stack(|| self.find_ways(body, class, false))
    }

    fn load(&mut self, source: &Rc<Plan>, access: Access) -> Way {
        match source.base.as_ref().and_then(|(base, view)| Some((base, view.then(access)?))) {
            Some((base, direct)) => self.load(base, direct),
            None => self.fetch(source, access),
        }
    }

    /// Kernels of one tile that read the same elements fetch them once.
    fn fetch(&mut self, source: &Plan, access: Access) -> Way {
        let (space, mut bill) = (self.space(), source.bill.clone());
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
        bill.charge(fetch, price);
        let load = Some(source.layout.through(access));
        Way {
            head: Head::View(access),
            buffer: Some(source.buffer),
            outside: Some(source.term.clone()),
            load,
            runs_on: if self.runs_on(source, access) { price } else { 0.0 },
            bill,
            operands: vec![],
        }
    }

    fn best_ways(
        &mut self,
        body: &Body,
        nest: &LoopNest,
        work: impl Fn(usize, usize) -> Work,
        bills: &mut Bills,
    ) -> Vec<Best> {
        let repeats = self.problem.model.repeats(self.space());
        let mut best: Vec<Best> = Vec::with_capacity(body.ways.len());
        for (place, ways) in body.ways.iter().enumerate() {
            let price = |(number, way): (usize, &Way)| {
                let distinct = way
                    .operands
                    .iter()
                    .enumerate()
                    .filter(|&(k, operand)| !way.operands[..k].contains(operand));
                let work = work(place, number);
                let cycles = nest.rough_cycles(work)
                    + distinct.map(|(_, &operand)| best[operand].cycles).sum::<f64>();
                let bill = bills.of((place, number), way, &best);
                (
                    self.distorted(cycles * repeats + bills.all[bill].1),
                    Best { way: number, work, cycles, bill },
                )
            };
            let cheapest = ways.iter().enumerate().map(price).min_by(|a, b| a.0.total_cmp(&b.0));
            best.extend(cheapest.map(|(_, best)| best));
        }
        best
    }

    fn body_term(&self, body: &Body, choice: &Choice) -> Option<Arc<Term>> {
        let mut terms: Vec<Option<Arc<Term>>> = vec![];
        for (ways, way) in body.ways.iter().zip(choice) {
            terms.push(way.map(|way| &ways[way]).map(|way| {
                let inner = way.operands.iter().filter_map(|&operand| terms[operand].clone());
                self.term(Step::Node(way.head), way.outside.iter().cloned().chain(inner).collect())
            }));
        }
        terms.pop()?
    }
}
