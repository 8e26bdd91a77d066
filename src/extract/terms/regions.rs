//! Plans parallel regions and their writes.

use super::hints::Destination;
use super::plan::{Bill, Plan};
use super::planner::Planner;
use crate::cost::tensor_bytes;
use crate::ir::with_stack;
use crate::lang::graph::ClassId;
use crate::lang::{Access, Head, Node, Space, Step, Term};
use std::rc::Rc;
use std::sync::Arc;

type Planned = (Arc<Term>, Bill);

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
        (is_root || space.loop_number().is_some() || self.sight(class).worth_storing)
            .then_some(())?;
        let (body, mut bill) = self.loop_body(space, writes)?;
        let init = self.initial(init)?;
        bill.include(&init.bill);
        let mut plan =
            self.fresh(class, Step::Node(Head::Par(space)), vec![init.term.clone(), body], bill)?;
        if !matches!(init.term.step, Step::Node(Head::Empty(..))) {
            plan.bill.waive(plan.buffer);
            plan.bill
                .charge(plan.buffer, model.overwriting(tensor_bytes(element, shape), self.space()));
        }
        Some(plan)
    }

    pub(super) fn commit(&mut self, class: ClassId) -> Option<Planned> {
        let stated = &self.problem.source.terms[self.root].node.operands;
        let (writes, bill) = self.writes(self.node(class, 0).operands[2])?;
        let operands = vec![self.problem.input(stated[0]), self.problem.input(stated[1]), writes];
        Some((self.term(Step::Node(Head::Commit), operands), bill))
    }

    fn loop_body(&mut self, space: Space, writes: ClassId) -> Option<Planned> {
        let (term, mut bill) = self.inside(space, |planner| planner.writes(writes))?;
        bill.charge(self.item(), self.problem.model.loop_overhead(space));
        Some((term, bill))
    }

    fn writes(&mut self, class: ClassId) -> Option<Planned> {
        let mut priced = vec![];
        for &node in &self.sight(class).nodes {
            let planned = with_stack(|| self.statement(self.node(class, node)));
            let planned = planned.and_then(|(term, mut bill)| {
                self.steer_writes(class, &term, &mut bill).map(|()| (term, bill))
            });
            priced.extend(planned.map(|planned| (self.distorted(planned.1.total()), planned)));
        }
        priced.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, planned)| planned)
    }

    fn statement(&mut self, Node { head, operands }: &Node<ClassId>) -> Option<Planned> {
        let (parts, bill) = match *head {
            Head::Write(slice) => {
                self.write(operands[0], slice).map(|(tile, bill)| (vec![tile], bill))?
            }
            Head::Nest(space) => {
                self.loop_body(space, operands[0]).map(|(body, bill)| (vec![body], bill))?
            }
            Head::When(space, _) => {
                let (body, bill) = self.inside(space, |planner| planner.writes(operands[1]))?;
                (vec![self.scalar(operands[0])?, body], bill)
            }
            _ => {
                let ((first, mut bill), (second, more)) =
                    (self.writes(operands[0])?, self.writes(operands[1])?);
                bill.include(&more);
                (vec![first, second], bill)
            }
        };
        Some((self.term(Step::Node(*head), parts), bill))
    }

    fn write(&mut self, class: ClassId, slice: Access) -> Option<Planned> {
        let (model, space, (element, _)) = (self.problem.model, self.space(), self.type_of(class)?);
        let result = model.layout(element, slice.source, space.parent()?);
        let mut price =
            model.transfer(&result, Some(slice).filter(|slice| slice.is_slice())?, space);
        let tile = if self.sight(class).stated.is_some() {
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
        let mut bill = tile.bill.clone();
        match tile.term.step {
            // It is computed straight into the result.
            Step::Kernel(..) | Step::Node(Head::Par(_)) if tile.term.space == space => {
                bill.waive(tile.buffer)
            }
            _ => price += model.copy(&tile.layout, slice.shape, space),
        }
        bill.charge(self.item(), price);
        Some((tile.term.clone(), bill))
    }
}
