//! Plans parallel regions and their writes.

use super::hints::Destination;
use super::plan::{CostSet, Plan};
use super::planner::{Planner, Shared};
use crate::cost::tensor_bytes;
use crate::ir::with_stack;
use crate::lang::graph::ClassId;
use crate::lang::{Access, Head, Node, Space, Step, Term};
use std::rc::Rc;
use std::sync::Arc;

type Planned = (Arc<Term>, CostSet);

impl Planner<'_, '_> {
    pub(super) fn parallel_region(
        &mut self,
        class: ClassId,
        space: Space,
        init: ClassId,
        writes: ClassId,
    ) -> Option<Plan> {
        let ((element, shape), model) = (self.type_of(class)?, self.problem.model);
        // Tiles of what lives in its user's registers are reached through that user's tiles.
        let is_root = self.problem.graph.class_at[&self.root] == class;
        (is_root || space.loop_number().is_some() || self.scoped(class).worth_storing)
            .then_some(())?;
        let planned = self.loop_body(space, writes)?;
        let (body, mut costs) = self.balanced(space, writes, planned);
        let init = self.initial(init)?;
        costs.include(&init.costs);
        let mut plan =
            self.fresh(class, Step::Node(Head::Par(space)), vec![init.term.clone(), body], costs)?;
        if !matches!(init.term.step, Step::Node(Head::Empty(..))) {
            plan.costs.remove(plan.buffer);
            plan.costs
                .charge(plan.buffer, model.overwriting(tensor_bytes(element, shape), self.space()));
        }
        Some(plan)
    }

    /// Adds the wait for a CPU's slowest thread, and a `Balanced` if that is on offer and shortens it.
    fn balanced(&mut self, space: Space, writes: ClassId, (body, mut costs): Planned) -> Planned {
        let (class, model) = (&self.problem.graph.classes[writes], self.problem.model);
        if !space.is_threaded() || model.target().gpu.is_some() {
            return (body, costs);
        }
        let cycles = self.price_inside(&costs);
        let [plain, balanced] = [false, true].map(|it| model.waiting(space, cycles, it));
        let is_balanced = class.may_balance
            && (class.must_balance
                || model.has_stack_for_counters()
                    && self.distorted(balanced) < self.distorted(plain));
        let item = if space.is_over_blocks() {
            self.shared_item(Shared::Waiting(space))
        } else {
            self.item()
        };
        costs.charge(item, if is_balanced { balanced } else { plain });
        let wrapped = |body| Term { step: Step::Node(Head::Balanced), operands: vec![body], space };
        (if is_balanced { wrapped(body).into() } else { body }, costs)
    }

    pub(super) fn commit(&mut self, class: ClassId) -> Option<Planned> {
        let stated = &self.problem.source.terms[self.root].node.operands;
        let (writes, costs) = self.writes(self.node(class, 0).operands[2])?;
        let operands = vec![self.problem.input(stated[0]), self.problem.input(stated[1]), writes];
        Some((self.term(Step::Node(Head::Commit), operands), costs))
    }

    fn loop_body(&mut self, space: Space, writes: ClassId) -> Option<Planned> {
        let (term, mut costs) = self.inside(space, |planner| planner.writes(writes))?;
        costs.charge(self.item(), self.problem.model.loop_overhead(space));
        Some((term, costs))
    }

    fn writes(&mut self, class: ClassId) -> Option<Planned> {
        let mut priced = vec![];
        for &node in &self.scoped(class).nodes {
            let planned = with_stack(|| self.statement(self.node(class, node)));
            let planned = planned.and_then(|(term, mut costs)| {
                self.constrain_writes(class, &term, &mut costs)?;
                Some((self.with_inner_result(class, term)?, costs))
            });
            priced.extend(planned.map(|planned| (self.distorted(planned.1.total()), planned)));
        }
        priced.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, planned)| planned)
    }

    /// Where that is asked for, an inner loop that was planned to write to the outer one's result
    /// fills a tile instead, at the same price. The class still has the write that it came from.
    fn with_inner_result(&self, class: ClassId, writes: Arc<Term>) -> Option<Arc<Term>> {
        let (first, nest) = match (writes.step, &writes.operands[..]) {
            (Step::Node(Head::Then), [first, nest]) => (Some(first), nest),
            _ => (None, &writes),
        };
        let (true, Step::Node(Head::Nest(space))) = (self.problem.inner_results, nest.step) else {
            return Some(writes);
        };
        let nodes = self.problem.graph.classes[class].nodes.iter();
        let mut stated = nodes.filter_map(|node| match node.head {
            Head::Write(slice) => Some((node.operands[0], slice)),
            _ => None,
        });
        // Then it follows the write of the tile's initial elements, and is taken up with that.
        let Some((tile, slice)) = stated.next() else { return Some(writes) };
        let body = &nest.operands[0];
        let Step::Node(Head::Write(both)) = body.step else { return None };
        let regions =
            self.problem.graph.classes[tile].nodes.iter().filter(|it| it.head == Head::Par(space));
        let part = regions
            .flat_map(|it| &self.problem.graph.classes[it.operands[1]].nodes)
            .find_map(|it| match it.head {
                Head::Write(part) if slice.then(part) == Some(both) => Some(part),
                _ => None,
            })?;
        let init = match first {
            Some(first) => matches!(first.step, Step::Node(Head::Write(own)) if own == slice)
                .then(|| first.operands[0].clone())?,
            None => self.term(Step::Node(Head::Empty(self.type_of(tile)?.0, slice.shape)), vec![]),
        };
        let body =
            Term { step: Step::Node(Head::Write(part)), operands: body.operands.clone(), space };
        let region = self.term(Step::Node(Head::Par(space)), vec![init, Arc::new(body)]);
        Some(self.term(Step::Node(Head::Write(slice)), vec![region]))
    }

    fn statement(&mut self, Node { head, operands }: &Node<ClassId>) -> Option<Planned> {
        let (parts, costs) = match *head {
            Head::Write(slice) => {
                self.write(operands[0], slice).map(|(tile, costs)| (vec![tile], costs))?
            }
            Head::Nest(space) => {
                self.loop_body(space, operands[0]).map(|(body, costs)| (vec![body], costs))?
            }
            Head::When(space, _) => {
                let (body, costs) = self.inside(space, |planner| planner.writes(operands[1]))?;
                (vec![self.scalar(operands[0])?, body], costs)
            }
            _ => {
                let ((first, mut costs), (second, more)) =
                    (self.writes(operands[0])?, self.writes(operands[1])?);
                costs.include(&more);
                (vec![first, second], costs)
            }
        };
        Some((self.term(Step::Node(*head), parts), costs))
    }

    fn write(&mut self, class: ClassId, slice: Access) -> Option<Planned> {
        let (model, space, (element, _)) = (self.problem.model, self.space(), self.type_of(class)?);
        let result = model.layout(element, slice.source, space.parent()?);
        let mut price =
            model.transfer(&result, Some(slice).filter(|slice| slice.is_slice())?, space);
        let tile = if self.scoped(class).stated.is_some() || space.is_over_blocks() {
            self.stored(class)?
        } else {
            let streaming = model.streaming(&result, slice, space);
            let own = streaming
                .map(|streaming| Destination { tile: class, streaming: streaming - price });
            let outer = std::mem::replace(&mut self.destination, own);
            let tile = self.computed(class);
            self.destination = outer;
            Rc::new(tile?)
        };
        let mut costs = tile.costs.clone();
        match tile.term.step {
            // It is computed straight into the result.
            Step::Kernel(..) | Step::Node(Head::Par(_)) if tile.term.space == space => {
                costs.remove(tile.buffer)
            }
            _ => price += model.copy(&tile.layout, slice.shape, space),
        }
        costs.charge(self.item(), price);
        Some((tile.term.clone(), costs))
    }
}
