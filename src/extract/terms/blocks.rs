//! Plans loops over the blocks of a fold.
//!
//! Folds over the same blocks share their terms, so one of them gains only if the others go along.
//! A tensor is therefore planned twice if need be: with no `Blockwise` term, and with every one.

use super::plan::{CostSet, Plan};
use super::planner::Planner;
use crate::lang::graph::ClassId;
use crate::lang::{Head, Space, Step, Term};
use indexmap::IndexSet;
use rustc_hash::FxHashSet;
use std::rc::Rc;
use std::sync::Arc;

/// What a planner does with the `Blockwise` terms that it meets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Blockwise {
    /// It will refuse them.
    Unmet,
    Refused,
    Taken,
}

impl Planner<'_, '_> {
    /// Leaves among a class's usable nodes only the `Blockwise` ones, or only the others.
    pub(super) fn settle_blockwise(&mut self, class: ClassId, nodes: &mut Vec<usize>) {
        let head = |node: &usize| self.problem.graph.classes[class].nodes[*node].head;
        if !nodes.iter().any(|node| head(node) == Head::Blockwise) {
            return;
        }
        if self.blockwise != Blockwise::Taken {
            nodes.retain(|node| head(node) != Head::Blockwise);
            self.blockwise = Blockwise::Refused;
            return;
        }
        // Each tile of the root makes the same choice in its turn.
        let is_root = self.problem.graph.class_at[&self.root] == class;
        nodes.retain(|node| match head(node) {
            Head::Par(_) => is_root,
            head => head == Head::Blockwise,
        });
    }

    pub(super) fn blockwise(&mut self, operand: ClassId) -> Option<Plan> {
        let plan = self.stored(operand)?;
        let term = self.term(Step::Node(Head::Blockwise), vec![plan.term.clone()]);
        Some(Plan { term, base: None, ..(*plan).clone() })
    }

    /// Its term's one operand is the initial value, which lies outside the loop.
    pub(super) fn running(&mut self, class: ClassId, space: Space, init: ClassId) -> Option<Plan> {
        (self.space() == space && space.is_over_blocks() && !space.is_threaded()).then_some(())?;
        let mut costs = CostSet::default();
        let init = self.outside(|planner| planner.reduction_start(init, &mut costs))?;
        self.fresh(class, Step::Node(Head::Running(space)), vec![init], costs)
    }

    /// Its term's operands are pairs of a `Running` and its next value: its own, then all that those read.
    pub(super) fn sweep(&mut self, class: ClassId, space: Space, own: ClassId) -> Option<Plan> {
        let (mut operands, mut costs) = (vec![], CostSet::default());
        self.inside(space, |planner| {
            let mut carried = IndexSet::<ClassId>::from_iter([own]);
            while let Some(&class) = carried.get_index(operands.len() / 2) {
                let is_running =
                    |plan: &Rc<Plan>| matches!(plan.term.step, Step::Node(Head::Running(_)));
                let running = planner.stored(class).filter(is_running)?;
                let next = planner.stored(*planner.problem.graph.nexts.get(&class)?)?;
                carried.extend(planner.carried_by(&next.term));
                for plan in [running, next] {
                    costs.include(&plan.costs);
                    operands.push(plan.term.clone());
                }
            }
            Some(())
        })?;
        costs.charge(self.item(), self.problem.model.loop_overhead(space));
        self.fresh(class, Step::Node(Head::Sweep(space)), operands, costs)
    }

    /// The classes of the current loop's `Running` terms that a term of its body reads.
    fn carried_by(&self, term: &Term) -> Vec<ClassId> {
        let (mut pending, mut seen, mut found) = (vec![term], FxHashSet::default(), vec![]);
        while let Some(term) = pending.pop() {
            if !self.space().encloses(term.space) || !seen.insert(std::ptr::from_ref(term)) {
                continue;
            }
            if let Step::Node(Head::Running(_)) = term.step {
                found.extend(self.class_planned_as(term));
            }
            pending.extend(term.operands.iter().map(Arc::as_ref));
        }
        found
    }
}
