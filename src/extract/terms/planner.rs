//! Finds the cheapest way to have one of the input's tensors in memory, given how the others are
//! shared. It may use only what the input had computed before that tensor, in a space around the
//! use, so plans have no cycles and move nothing to where it might not have run.

use super::blocks::Blockwise;
use super::constraints::Recorded;
use super::hints::Destination;
use super::plan::{CostSet, Item, Plan, Refill};
use super::{Preference, Problem, Sharing};
use crate::cost::{Layout, tensor_bytes};
use crate::extract::arbitrary_price;
use crate::extract::decisions::{Decision, Site};
use crate::ir::{Type, with_stack};
use crate::lang::graph::ClassId;
use crate::lang::{Access, Head, Index, Node, Origin, Position, Shape, Space, Step, Term};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

/// What `Preference::Fused` charges for each fusion left undone: more than any program takes.
const UNFUSED_CYCLES: f64 = 1e13;

pub struct Solution {
    pub term: Arc<Term>,
    pub price: f64,
    /// The positions whose sharing it rests on.
    pub consulted: BTreeSet<Position>,
    pub decisions: Vec<(Site, Decision)>,
    /// Whether it met a `Blockwise` term, taken or not.
    pub offers_blocks: bool,
}

impl Solution {
    /// One that rests on no sharing and no decision.
    pub fn fixed(term: Arc<Term>, price: f64) -> Self {
        Self { offers_blocks: false, term, price, consulted: BTreeSet::new(), decisions: vec![] }
    }
}

/// The plans made in one space. `None` also marks one that is still being made.
struct Frame {
    space: Space,
    plans: FxHashMap<ClassId, Option<Rc<Plan>>>,
    classes: FxHashMap<ClassId, Rc<ScopedClass>>,
    /// Loops over the same blocks share their plans, since they will run as one.
    blocks: FxHashMap<Space, Frame>,
}

/// A class, as seen from one space.
pub(super) struct ScopedClass {
    /// The input's term in it that has a plan of its own.
    pub root: Option<Position>,
    /// The outermost space in which the input computed it.
    pub stated: Option<Space>,
    /// Its own, or that of a tensor that it views.
    pub sharing: Sharing,
    /// The positions, among the class's nodes, of those that may be used.
    pub nodes: Vec<usize>,
    /// Whether storing it could ever beat computing it in its user's registers.
    pub worth_storing: bool,
}

/// Something that several kernels may need, and that is paid for once.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Shared {
    Buffer(Position),
    /// For the slowest thread of the loops over these blocks, which run as one.
    Waiting(Space),
    Fetch {
        buffer: Item,
        space: Space,
        offsets: Vec<Index>,
        price: u64,
    },
}

pub(super) struct Planner<'a, 'g> {
    pub problem: &'a Problem<'g>,
    changes: &'a [(Position, Sharing)],
    pub root: Position,
    pub destination: Option<Destination>,
    frames: Vec<Frame>,
    consulted: BTreeSet<Position>,
    items: Item,
    shared: FxHashMap<Shared, Item>,
    pub recorded: Recorded,
    pub blockwise: Blockwise,
}

impl Frame {
    fn new(space: Space) -> Self {
        Self {
            space,
            plans: FxHashMap::default(),
            classes: FxHashMap::default(),
            blocks: FxHashMap::default(),
        }
    }
}

impl<'a, 'g> Planner<'a, 'g> {
    pub fn solve(
        problem: &'a Problem<'g>,
        root: Position,
        changes: &'a [(Position, Sharing)],
    ) -> Option<Solution> {
        let apart = Self::solve_with(problem, root, changes, Blockwise::Unmet)?;
        let joined =
            apart.offers_blocks.then(|| Self::solve_with(problem, root, changes, Blockwise::Taken));
        let Some(joined) = joined.flatten() else { return Some(apart) };
        let consulted = &apart.consulted | &joined.consulted;
        Some(Solution { consulted, ..if joined.price < apart.price { joined } else { apart } })
    }

    fn solve_with(
        problem: &'a Problem<'g>,
        root: Position,
        changes: &'a [(Position, Sharing)],
        blockwise: Blockwise,
    ) -> Option<Solution> {
        let mut frames: Vec<Frame> =
            problem.source.terms[root].space.outwards().map(Frame::new).collect();
        frames.reverse();
        let (consulted, shared, recorded) = Default::default();
        let mut planner = Self {
            problem,
            changes,
            root,
            destination: None,
            frames,
            consulted,
            items: 0,
            shared,
            recorded,
            blockwise,
        };
        let class = problem.graph.class_at[&root];
        let (term, costs) = match problem.head(root) {
            Head::Commit => planner.commit(class)?,
            _ => planner.stored(class).map(|plan| (plan.term.clone(), plan.costs.clone()))?,
        };
        let price = planner.distorted(costs.total());
        let decisions = planner.decisions_on(&costs);
        let offers_blocks = planner.blockwise != Blockwise::Unmet;
        Some(Solution { term, price, decisions, consulted: planner.consulted, offers_blocks })
    }

    pub fn space(&self) -> Space {
        self.frames[self.frames.len() - 1].space
    }

    /// Plans within a space that lies directly in the current one.
    pub fn inside<T>(
        &mut self,
        space: Space,
        plan: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        (space.parent() == Some(self.space())).then_some(())?;
        let known = self.frames.last_mut()?.blocks.remove(&space);
        self.frames.push(known.unwrap_or_else(|| Frame::new(space)));
        let planned = plan(self);
        if let Some(frame) = self.frames.pop().filter(|_| space.is_over_blocks()) {
            self.frames.last_mut()?.blocks.insert(space, frame);
        }
        planned
    }

    /// Plans within the space around the current one.
    pub fn outside<T>(&mut self, plan: impl FnOnce(&mut Self) -> T) -> T {
        let inner = self.frames.pop();
        let planned = plan(self);
        self.frames.extend(inner);
        planned
    }

    /// The price of a loop's body, without what it needs from the spaces around the loop.
    pub fn price_inside(&self, body: &CostSet) -> f64 {
        let mut own = body.clone();
        let outside = self.frames.iter().flat_map(|frame| frame.plans.values().flatten());
        outside.filter(|plan| body.includes(&plan.costs)).for_each(|plan| own.exclude(&plan.costs));
        own.total()
    }

    /// The class whose plan in the current space this is.
    pub fn class_planned_as(&self, term: &Term) -> Option<ClassId> {
        let is_it = |plan: &Rc<Plan>| std::ptr::eq(&*plan.term, term);
        let mut plans = self.frames.last()?.plans.iter();
        plans.find(|(_, plan)| plan.as_ref().is_some_and(is_it)).map(|(&class, _)| class)
    }

    pub fn term(&self, step: Step, operands: Vec<Arc<Term>>) -> Arc<Term> {
        Arc::new(Term { step, operands, space: self.space() })
    }

    pub fn item(&mut self) -> Item {
        self.items += 1;
        self.items
    }

    pub fn shared_item(&mut self, key: Shared) -> Item {
        let fresh = self.item();
        *self.shared.entry(key).or_insert(fresh)
    }

    /// The price as comparisons see it: itself, unless a test has asked for arbitrary choices.
    pub fn distorted(&mut self, price: f64) -> f64 {
        match self.problem.scramble {
            Some(seed) => arbitrary_price((seed, self.root, self.item())),
            None => price,
        }
    }

    pub fn node(&self, class: ClassId, node: usize) -> &'a Node<ClassId> {
        &self.problem.graph.classes[class].nodes[node]
    }

    /// Equal tensors each name their run-time sizes, as in two branches, and only some names are in scope.
    pub fn type_of(&self, class: ClassId) -> Option<(Type, Shape)> {
        let class = &self.problem.graph.classes[class];
        let stated = class.positions.iter().filter_map(|&it| self.problem.source.terms[it].shape);
        let mut shapes = class.shape.into_iter().chain(stated);
        class.element.zip(shapes.find(|shape| shape.needs().met_at(self.space(), self.root)))
    }

    /// The input's terms in a class that are in scope, and how each is shared.
    fn visible(&mut self, class: ClassId) -> Vec<(Position, Sharing)> {
        let (problem, space) = (self.problem, self.space());
        let positions = problem.graph.classes[class].positions.iter().copied();
        let visible =
            positions.filter(|&p| p < self.root && problem.source.terms[p].space.encloses(space));
        let sharing = |position: Position| {
            let changed = self.changes.iter().find(|(changed, _)| *changed == position);
            (position, changed.map_or(problem.sharing[position], |&(_, sharing)| sharing))
        };
        let visible: Vec<_> = visible.map(sharing).collect();
        let results = visible.iter().filter(|&&(p, _)| {
            matches!(problem.head(p), Head::Stored | Head::Par(_) | Head::Insert(_))
        });
        self.consulted.extend(results.map(|&(position, _)| position));
        visible
    }

    pub fn scoped(&mut self, class: ClassId) -> Rc<ScopedClass> {
        if let Some(scoped) = self.frames[self.frames.len() - 1].classes.get(&class) {
            return scoped.clone();
        }
        let (problem, visible) = (self.problem, self.visible(class));
        let all = &problem.graph.classes[class].nodes;
        let usable = |&node: &usize| {
            all[node].head.needs().met_at(self.space(), self.root)
                && !all[node].operands.contains(&class)
        };
        let mut nodes: Vec<usize> = (0..all.len()).filter(usable).collect();
        let mut sharing =
            visible.iter().map(|&(_, sharing)| sharing).max().unwrap_or(Sharing::Recomputed);
        let is_trivial = |&node: &usize| {
            matches!(all[node].head, Head::Empty(..) | Head::Splat(_) | Head::Iota(_))
        };
        if nodes.iter().any(is_trivial) {
            nodes.retain(is_trivial);
            sharing = Sharing::Recomputed;
        }
        for &node in nodes.iter().filter(|&&node| matches!(all[node].head, Head::View(_))) {
            sharing = self
                .visible(all[node].operands[0])
                .iter()
                .fold(sharing, |most, &(_, next)| most.max(next));
        }
        let computes = |&node: &usize| {
            use Head::{Blockwise, Gather, Map, Padded, Provided, Recurrence, Reduce};
            matches!(
                all[node].head,
                Map(..) | Gather | Padded(_) | Reduce(..) | Recurrence(..) | Blockwise | Provided
            )
        };
        if sharing == Sharing::Whole {
            // Inner tiles would compute it again too, and from there every tensor before it.
            let is_inner = |head| matches!(head, Head::Par(space) if space.tiling_depth() > 1);
            nodes.retain(|node| !computes(node) && !is_inner(all[*node].head));
        }
        self.settle_blockwise(class, &mut nodes);
        let in_registers =
            nodes.iter().any(|&node| matches!(all[node].head, Head::Map(..) | Head::Gather));
        let scoped = Rc::new(ScopedClass {
            root: visible
                .iter()
                .find(|&&(_, sharing)| sharing == Sharing::Whole)
                .map(|&(position, _)| position),
            stated: visible
                .iter()
                .map(|&(p, _)| problem.source.terms[p].space)
                .min_by_key(|space| space.depth()),
            sharing: if nodes.iter().any(computes) { sharing } else { Sharing::Recomputed },
            worth_storing: !in_registers
                || problem.graph.classes[class].is_precomputed
                || visible.is_empty()
                || visible.iter().any(|&(p, _)| problem.boundaries[p]),
            nodes,
        });
        let innermost = self.frames.len() - 1;
        self.frames[innermost].classes.insert(class, scoped.clone());
        scoped
    }

    pub fn scalar(&mut self, class: ClassId) -> Option<Arc<Term>> {
        let literal = self.problem.graph.classes[class].literal;
        match self.scoped(class).root {
            Some(position) => Some(self.problem.input(position)),
            None => literal
                .filter(|head| head.needs().met_at(self.space(), self.root))
                .map(|head| self.term(Step::Node(head), vec![])),
        }
    }

    pub fn stored(&mut self, class: ClassId) -> Option<Rc<Plan>> {
        let plan = self.stored_at_home(class)?;
        if self.problem.preference == Preference::Cheapest || !self.is_unfused(class, &plan) {
            return Some(plan);
        }
        let mut plan = (*plan).clone();
        plan.costs.charge(self.item(), UNFUSED_CYCLES);
        Some(Rc::new(plan))
    }

    /// Whether a tensor passes through memory out of, or into, a region that the input wrote.
    fn is_unfused(&self, class: ClassId, plan: &Plan) -> bool {
        let head = match plan.term.step {
            Step::Input(position) => self.problem.head(position),
            Step::Node(head) => head,
            Step::Kernel(..) => Head::Stored,
        };
        match head {
            Head::Par(_) => class != self.problem.graph.class_at[&self.root],
            Head::Stored => plan.term.space != self.space(),
            _ => false,
        }
    }

    /// Plans a tensor where the input computed it, or else outside the tiles that it does not need.
    fn stored_at_home(&mut self, class: ClassId) -> Option<Rc<Plan>> {
        let scoped = self.scoped(class);
        if let Some(position) = scoped.root {
            let (element, shape) = self.type_of(class)?;
            let term = self.problem.input(position);
            let layout = self.problem.model.layout(element, shape, term.space);
            let buffer = self.shared_item(Shared::Buffer(position));
            return Some(Rc::new(Plan {
                term,
                layout,
                buffer,
                costs: CostSet::default(),
                base: None,
                refill: Refill::default(),
            }));
        }
        let untiled = self.space().outwards().find(|space| space.origin() != Origin::Tiling)?;
        let needed = self.problem.depths[class].clamp(untiled.depth(), self.space().depth());
        let depth = scoped.stated.map_or(needed, Space::depth) as usize;
        if let Some(known) = self.frames[depth].plans.get(&class) {
            return known.clone();
        }
        let inner = self.frames.split_off(depth + 1);
        self.frames[depth].plans.insert(class, None);
        let plan = with_stack(|| self.computed(class));
        let plan = plan.and_then(|plan| self.constrain_storage(class, plan)).map(Rc::new);
        self.frames[depth].plans.insert(class, plan.clone());
        self.frames.extend(inner);
        plan
    }

    /// What a view reads from, unless computing the view itself is surely better.
    pub fn viewed(&mut self, view: ClassId, source: ClassId) -> Option<Rc<Plan>> {
        let (scoped_view, scoped_source) = (self.scoped(view), self.scoped(source));
        let computable = scoped_view
            .nodes
            .iter()
            .any(|&node| matches!(self.node(view, node).head, Head::Map(..)));
        (scoped_source.worth_storing || scoped_source.root.is_some() || !computable)
            .then(|| self.stored(source))?
    }

    /// The cheapest plan in the current space.
    pub fn computed(&mut self, class: ClassId) -> Option<Plan> {
        let scoped = self.scoped(class);
        let is_pad =
            scoped.nodes.iter().any(|&it| matches!(self.node(class, it).head, Head::Padded(_)));
        let mut plans = vec![];
        for &node in &scoped.nodes {
            let Node { head, operands } = self.node(class, node);
            plans.extend(match *head {
                Head::Empty(..) => return self.undefined(class),
                Head::Table(_) => self.free(class, *head, vec![]),
                Head::View(access) => self.alias(class, operands[0], access),
                Head::Merge(_) => self.reshaped(class, *head, operands[0]),
                // An op that only copies has nothing to compute, and loads its operand.
                Head::Stored => {
                    self.kernel(operands[0], true).or_else(|| self.kernel(operands[0], false))
                }
                Head::Pack => self.kernel(operands[0], false),
                Head::Prepacked(access) => self.prepacked(class, operands[0], access),
                // Any other way to pad is a kernel.
                Head::Insert(slice) if is_pad => self.framed(class, slice, operands),
                Head::Insert(slice) => self.inserted(slice, operands[0], operands[1]),
                Head::Call(..) => self.called(class, *head, operands),
                Head::Blockwise => self.blockwise(operands[0]),
                Head::Running(space) => self.running(class, space, operands[0]),
                Head::Sweep(space) => self.sweep(class, space, operands[0]),
                Head::Par(space) => self.parallel_region(class, space, operands[0], operands[1]),
                _ => None,
            });
        }
        // No kernel beats a view that costs nothing.
        if !plans.iter().any(|plan| plan.costs.is_empty()) {
            plans.extend(self.kernel(class, true));
        }
        self.constrain_tiles(class, &mut plans);
        let unconditional = self.cheapest(plans)?;
        if let Some(plan) = self.precomputed(class, &unconditional) {
            return self.cheapest(vec![plan, unconditional]);
        }
        let mut plans = vec![];
        for &node in &scoped.nodes {
            if let Node { head: Head::Provided, operands } = self.node(class, node) {
                plans.extend(self.provided(operands[0], operands[1], &unconditional));
            }
        }
        if plans.is_empty() {
            return Some(unconditional);
        }
        plans.insert(0, unconditional);
        self.cheapest(plans)
    }

    /// The condition is expected to hold, so the fallback is not paid for.
    fn provided(&mut self, condition: ClassId, offer: ClassId, fallback: &Plan) -> Option<Plan> {
        let (condition, offer) = (self.stored(condition)?, self.stored(offer)?);
        let operands = [&condition.term, &offer.term, &fallback.term].map(Arc::clone).into();
        let mut costs = offer.costs.clone();
        costs.include(&condition.costs);
        let term = self.term(Step::Node(Head::Provided), operands);
        Some(Plan { term, costs, base: None, ..(*offer).clone() })
    }

    pub fn cheapest(&mut self, plans: Vec<Plan>) -> Option<Plan> {
        let priced: Vec<(f64, Plan)> =
            plans.into_iter().map(|plan| (self.distorted(plan.costs.total()), plan)).collect();
        priced.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, plan)| plan)
    }

    /// A plan that fills a new buffer.
    pub fn fresh(
        &mut self,
        class: ClassId,
        step: Step,
        operands: Vec<Arc<Term>>,
        mut costs: CostSet,
    ) -> Option<Plan> {
        let ((element, shape), model) = (self.type_of(class)?, self.problem.model);
        let buffer = self.item();
        costs.charge(buffer, model.allocation(tensor_bytes(element, shape), self.space()));
        Some(Plan {
            term: self.term(step, operands),
            layout: model.layout(element, shape, self.space()),
            buffer,
            costs,
            base: None,
            refill: Refill::default(),
        })
    }

    fn undefined(&mut self, class: ClassId) -> Option<Plan> {
        let (element, shape) = self.type_of(class)?;
        self.free(class, Head::Empty(element, shape), vec![])
    }

    /// It costs nothing when the program runs.
    fn free(&mut self, class: ClassId, head: Head, operands: Vec<Arc<Term>>) -> Option<Plan> {
        let plan = self.fresh(class, Step::Node(head), operands, CostSet::default())?;
        Some(Plan { costs: CostSet::default(), ..plan })
    }

    fn alias(&mut self, class: ClassId, source: ClassId, access: Access) -> Option<Plan> {
        (access.is_slice() || access.groups().is_some()).then_some(())?;
        let source = self.viewed(class, source)?;
        let term = self.term(Step::Node(Head::View(access)), vec![source.term.clone()]);
        Some(Plan {
            term,
            layout: source.layout.through(access),
            base: Some((source.clone(), access)),
            ..(*source).clone()
        })
    }

    fn prepacked(&mut self, class: ClassId, weights: ClassId, access: Access) -> Option<Plan> {
        access.is_fixed().then_some(())?;
        let (source, root) = (self.problem.source, self.scoped(weights).root);
        let is_precomputed = self.problem.graph.classes[weights].is_precomputed;
        let weights = match root.filter(|&position| source.holds_weights(position)) {
            Some(position) => self.problem.input(position),
            None => is_precomputed.then(|| self.stored(weights))??.term.clone(),
        };
        self.free(class, Head::Prepacked(access), vec![weights])
    }

    /// What this plan gives, evaluated at compile time.
    fn precomputed(&mut self, class: ClassId, plan: &Plan) -> Option<Plan> {
        self.problem.graph.classes[class].is_precomputed.then_some(())?;
        let whole = Access::identity(self.type_of(class)?.1);
        (whole.is_fixed() && !whole.shape.is_empty()).then_some(())?;
        self.free(class, Head::Prepacked(whole), vec![plan.term.clone()])
    }

    fn inserted(&mut self, slice: Access, part: ClassId, whole: ClassId) -> Option<Plan> {
        ((slice.is_slice() || self.problem.source.memory.asides.contains(&self.root))
            && !slice.is_identity())
        .then_some(())?;
        let (part, whole) = (self.stored(part)?, self.initial(whole)?);
        let mut costs = part.costs.clone();
        costs.include(&whole.costs);
        costs.charge(self.item(), self.problem.model.copy(&part.layout, slice.shape, self.space()));
        let term =
            self.term(Step::Node(Head::Insert(slice)), vec![part.term.clone(), whole.term.clone()]);
        Some(Plan { term, costs, base: None, ..(*whole).clone() })
    }

    /// A tensor that is computed inside a splat, of which only the frame is filled.
    fn framed(&mut self, class: ClassId, slice: Access, operands: &[ClassId]) -> Option<Plan> {
        let (model, space, strips) = (self.problem.model, self.space(), slice.frame()?);
        let scoped = self.scoped(operands[1]);
        let mut nodes = scoped.nodes.iter().map(|&node| self.node(operands[1], node));
        let splat = nodes.find(|node| matches!(node.head, Head::Splat(_)))?;
        let (scalar, part) = (self.scalar(splat.operands[0])?, self.stored(operands[0])?);
        let is_computed = matches!(part.term.step, Step::Kernel(..) | Step::Node(Head::Par(_)));
        (is_computed && part.term.space == space).then_some(())?;
        let (layout, mut costs) =
            (model.layout(part.layout.element, slice.source, space), part.costs.clone());
        costs.remove(part.buffer);
        for strip in strips {
            costs.charge(self.item(), model.copy(&layout.through(strip), strip.shape, space));
        }
        let operands = vec![part.term.clone(), self.term(Step::Node(splat.head), vec![scalar])];
        self.fresh(class, Step::Node(Head::Insert(slice)), operands, costs)
    }

    /// A function never stands for its own body.
    fn called(&mut self, class: ClassId, head: Head, arguments: &[ClassId]) -> Option<Plan> {
        let Head::Call(name, _, _, cycles) = head else { return None };
        (self.problem.source.function_name() != Some(&name)).then_some(())?;
        let (mut operands, mut costs) = (vec![], CostSet::default());
        for &argument in arguments {
            operands.push(match self.problem.graph.classes[argument].shape {
                Some(_) => {
                    self.stored(argument).inspect(|plan| costs.include(&plan.costs))?.term.clone()
                }
                None => self.scalar(argument)?,
            });
        }
        costs.charge(self.item(), cycles as f64 * self.problem.model.repeats(self.space()));
        self.fresh(class, Step::Node(head), operands, costs)
    }

    fn reshaped(&mut self, class: ClassId, head: Head, source: ClassId) -> Option<Plan> {
        let (source, (element, shape)) = (self.stored(source)?, self.type_of(class)?);
        let layout = Layout::row_major(element, shape, source.layout.distance);
        Some(Plan {
            term: self.term(Step::Node(head), vec![source.term.clone()]),
            layout,
            base: None,
            ..(*source).clone()
        })
    }

    /// What a loop or a reduction starts from. Undefined elements are never shared.
    pub fn initial(&mut self, class: ClassId) -> Option<Rc<Plan>> {
        let is_empty = self
            .scoped(class)
            .nodes
            .iter()
            .any(|&n| matches!(self.node(class, n).head, Head::Empty(..)));
        if is_empty { self.undefined(class).map(Rc::new) } else { self.stored(class) }
    }
}
