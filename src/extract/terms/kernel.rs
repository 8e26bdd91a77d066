//! Chooses a kernel: its schedule, what it computes in registers, and what it loads.

use super::Sharing;
use super::epilogue::Host;
use super::hints::Ahead;
use super::plan::{CostSet, Item, Plan};
use super::planner::{Planner, Shared};
use super::selection::Selection;
use crate::cost::{Fetch, Layout};
use crate::ir::with_stack;
use crate::lang::graph::{Class, ClassId};
use crate::lang::{Access, Head, Index, KernelKind, Node, Step, Term};
use rustc_hash::FxHashMap;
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
    pub load: Option<Layout>,
    /// What a prefetch could fetch for it.
    pub ahead: Ahead,
    /// The reduction that it loads, if the kernel could be that one's epilogue.
    pub host: Option<Host>,
    /// Whether this plan computes what it loads, and in the kernel's own space.
    pub is_local: bool,
    pub costs: CostSet,
    /// Positions in `Body::candidates`, all before this one's.
    pub operands: Vec<usize>,
}

/// The candidates for each class that a kernel's body might compute: operands first, the result last.
#[derive(Default)]
struct Body {
    candidates: Vec<Vec<Candidate>>,
    /// `None` for a class that has no candidate, or whose candidates are still being found.
    places: FxHashMap<ClassId, Option<usize>>,
    /// How many it may read: none outside a recurrence.
    accumulators: usize,
    /// For each fetch that the tile's kernels share, the part that this one pays again.
    refetches: FxHashMap<Item, Item>,
}

impl Planner<'_, '_> {
    /// The cheapest kernel that writes a class. Unless it `defines` it, it is one of its users.
    pub(super) fn kernel(&mut self, class: ClassId, defines: bool) -> Option<Plan> {
        let ((element, shape), scoped) = (self.type_of(class)?, self.scoped(class));
        let mut plans = vec![];
        for &node in scoped.nodes.iter().filter(|_| defines) {
            let Node { head, operands } = self.node(class, node);
            if let fold @ Some(_) = head.fold() {
                let kind = KernelKind { element, shape, fold };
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
        let mut body = Body { accumulators: self.accumulators(kind, init), ..Body::default() };
        self.find_candidates(&mut body, terms, defines)?;
        let (model, space, nests) =
            (self.problem.model, self.space(), self.problem.nests(class, kind));
        let (mut selection, repeats) =
            (Selection::new(&body.candidates, &nests), model.repeats(space));
        let (site, mut priced) = (self.kernel_site(class, init.is_none() && !defines), vec![]);
        let (mut cheapest, mut selected, mut costs) = (None, vec![], CostSet::default());
        let output = model.layout(kind.element, kind.shape, space);
        let (store, storing) = (self.item(), model.transfer(&output, nests.identity, space));
        for nest in &nests.nests {
            selection.select(nest, repeats, |price| self.distorted(price));
            let host = nest
                .schedule
                .epilogue
                .then(|| selection.host(kind, nest.schedule, model.target().is_gpu()));
            if host.is_some_and(|host| host.is_none()) {
                continue;
            }
            let (host, (outside, total)) = (host.flatten(), selection.costs());
            let work = selection.work(nest, host.map(|(place, _)| place)) + selection.asking(nest);
            let copies = host.map_or(1.0, |(_, host)| host.copies(nest.schedule));
            let own = nest.cycles(work) * repeats + nest.code_cycles(work) * copies;
            let own = match model.target().gpu {
                Some(_) => self.on_gpu(kind, nest.schedule, &selection),
                None => self.hints(class, nest, own, &selection).map(|hints| own + hints),
            };
            let Some(own) = own else { continue };
            // An epilogue finds its operand in registers, and its result takes that one's place.
            let fetch = host.map(|(_, host)| host.fetch);
            let moving = fetch.map_or(storing, |(_, fetching)| -fetching);
            let price = self.distorted(own + total + moving);
            if self.constrain_schedule(site, (kind, nest.schedule, price), &mut priced)
                && cheapest.is_none_or(|(least, _, _)| price < least)
            {
                (cheapest, costs) = (Some((price, own, nest.schedule)), outside.clone());
                match fetch {
                    Some((fetch, _)) => costs.remove(fetch),
                    None => costs.charge(store, storing),
                }
                selected.splice(.., selection.selected());
            }
        }
        let (_, own, schedule) = cheapest?;
        costs.charge(self.item(), own);
        self.record_schedule(site, schedule, &priced, own, &mut costs);
        let mut operands = vec![];
        if let Some(init) = init {
            operands.push(self.reduction_start(init, &mut costs)?);
        }
        operands.push(self.body_term(&selected)?);
        let plan = self.fresh(class, Step::Kernel(kind, schedule), operands, costs)?;
        Some(Plan { refill: self.refill(kind, schedule, &selected), ..plan })
    }

    fn accumulators(&self, kind: KernelKind, init: Option<ClassId>) -> usize {
        let rest = |&class: &ClassId| {
            let mut nodes = self.problem.graph.classes[class].nodes.iter();
            nodes.find(|node| node.head == Head::Tuple).map(|tuple| tuple.operands[1])
        };
        let inits = init.filter(|_| matches!(kind.fold_head(), Some(Head::Recurrence(..))));
        std::iter::successors(inits, rest).take(self.problem.graph.classes.len()).count()
    }

    pub(super) fn reduction_start(
        &mut self,
        class: ClassId,
        costs: &mut CostSet,
    ) -> Option<Arc<Term>> {
        for &node in &self.scoped(class).nodes {
            if let Node { head: Head::Tuple, operands } = self.node(class, node) {
                let fields = operands.iter().map(|&field| self.reduction_start(field, costs));
                let fields = fields.collect::<Option<_>>()?;
                return Some(self.term(Step::Node(Head::Tuple), fields));
            }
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
        let Class { nodes, is_precomputed, .. } = &self.problem.graph.classes[class];
        let is_own_copy = nodes.iter().any(|it| it.head == Head::Pack && it.operands[0] == class);
        let mut may_load = must_load || scoped.root.is_some() || *is_precomputed || is_own_copy;
        let mut candidates = vec![];
        for &node in scoped.nodes.iter().filter(|_| !must_load) {
            let node @ Node { head, operands } = self.node(class, node);
            let candidate = |outside, operands, costs| Candidate {
                head: *head,
                buffer: None,
                outside,
                load: None,
                ahead: Ahead::default(),
                host: None,
                is_local: false,
                costs,
                operands,
            };
            let candidate = match *head {
                Head::Splat(_) => self
                    .scalar(operands[0])
                    .map(|scalar| candidate(Some(scalar), vec![], CostSet::default())),
                Head::Iota(_) => Some(candidate(None, vec![], CostSet::default())),
                Head::Accumulator(_, nth, _) => {
                    (nth < body.accumulators).then(|| candidate(None, vec![], CostSet::default()))
                }
                Head::Tuple if body.accumulators == 0 => None,
                Head::View(access) => {
                    self.viewed(class, operands[0]).map(|source| self.load(body, &source, access))
                }
                Head::Padded(access) => self
                    .stored(operands[0])
                    .zip(self.find_candidates_deep(body, operands[1]))
                    .map(|(source, outside)| Candidate {
                        head: *head,
                        operands: vec![outside],
                        ..self.fetch(body, &source, access)
                    }),
                Head::Map(..) | Head::Tuple => {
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
            candidates.extend(whole.map(|(source, (_, shape))| {
                self.load(body, &source, self.problem.identity(class, shape))
            }));
        }
        if scoped.sharing != Sharing::Recomputed {
            // Its other users need it as the reduction left it.
            candidates.iter_mut().for_each(|candidate| candidate.host = None);
        }
        let place = (!candidates.is_empty()).then_some(body.candidates.len());
        body.candidates.extend(place.map(|_| candidates));
        body.places.insert(class, place);
        place
    }

    fn find_candidates_deep(&mut self, body: &mut Body, class: ClassId) -> Option<usize> {
        with_stack(|| self.find_candidates(body, class, false))
    }

    fn load(&mut self, body: &mut Body, source: &Rc<Plan>, access: Access) -> Candidate {
        let composed =
            |view: Access| if access.is_identity() { Some(view) } else { view.then(access) };
        match source.base.as_ref().and_then(|(base, view)| Some((base, composed(*view)?))) {
            Some((base, direct)) => self.load(body, base, direct),
            None => self.fetch(body, source, access),
        }
    }

    /// Kernels of one tile that read the same elements fetch them once.
    fn fetch(&mut self, body: &mut Body, source: &Plan, access: Access) -> Candidate {
        let (space, mut costs) = (self.space(), source.costs.clone());
        let read @ Fetch { price, again, .. } =
            self.problem.model.fetch(&source.layout, access, space);
        let roughly = |offset: Index| match offset.constant_part() % NEIGHBOURHOOD {
            0 => offset,
            near => offset + -near,
        };
        let fetch = match space.tiling_depth() {
            0 => self.item(),
            _ => self.shared_item(Shared::Fetch {
                buffer: source.buffer,
                space,
                offsets: access.rows.iter().map(|row| roughly(row.offset)).collect(),
                price: price.to_bits(),
            }),
        };
        costs.charge(fetch, price - again);
        if again > 0.0 {
            costs.charge(*body.refetches.entry(fetch).or_insert_with(|| self.item()), again);
        }
        Candidate {
            head: Head::View(access),
            buffer: Some(source.buffer),
            outside: Some(source.term.clone()),
            ahead: self.ahead(source, access, &read, fetch),
            host: Host::of(source, access, space, (fetch, price - again)),
            is_local: source.term.space == space && !source.costs.is_empty(),
            load: Some(read.viewed),
            costs,
            operands: vec![],
        }
    }

    fn body_term(&self, selected: &[Option<&Candidate>]) -> Option<Arc<Term>> {
        let mut terms: Vec<Option<Arc<Term>>> = vec![];
        for candidate in selected {
            terms.push(candidate.map(|candidate| {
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
