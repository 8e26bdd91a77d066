//! Offers a model's proposals to the certifier, dearest first, and prices what is left.

use super::certify::{Buffers, Refusal};
use super::model::{Key, Model, NodeId, Origin, Proposal};
use super::recycle::recycle;
use super::survey::Subject;
use crate::ir::Mixed;
use crate::{Error, Result};
use fastrand::Rng;
use rustc_hash::FxHashMap;

/// In which order proposals are tried.
#[derive(Clone, Default)]
pub struct Priorities {
    /// These come before all others.
    pub first: Vec<Key>,
    /// Of equally dear ones, the later in the program comes first.
    pub backwards: bool,
}

pub struct Solution<'a> {
    pub buffers: Buffers<'a>,
    /// For each proposal that was tried in vain.
    pub refusals: FxHashMap<Key, Refusal>,
    /// Those proposals, dearest first.
    pub refused: Vec<Key>,
}

impl Buffers<'_> {
    pub fn bytes(&self, node: NodeId) -> f64 {
        self.subject.staged.bytes(self.model.nodes[node].value)
    }

    /// The bytes that a proposal's copy would move in one call. A slice is smaller than its tensor.
    fn traffic(&self, proposal: &Proposal) -> f64 {
        let bytes = self.bytes(proposal.from.node).min(self.bytes(proposal.to.node));
        let is_part = proposal.from.part.or(proposal.to.part).is_some();
        bytes * self.subject.flow.trips(proposal.site) * if is_part { 0.999 } else { 1.0 }
    }

    pub fn roots(&self) -> impl Iterator<Item = NodeId> {
        (0..self.classes.len()).filter(|&node| self.classes[node].anchor.is_some())
    }

    pub fn allocated(&self) -> impl Iterator<Item = NodeId> {
        let is_given = |root: NodeId| matches!(self.model.nodes[root].origin, Origin::Given { .. });
        self.roots().filter(move |&root| !is_given(root) && self.classes[root].is_used())
    }

    /// How often the root is allocated, once allocations have moved out of loops where they can.
    fn allocations(&self, root: NodeId) -> f64 {
        let (flow, anchor) = (self.subject.flow, self.anchor(root));
        let sizes = Mixed::split(&self.sizes(root)).1.into_iter().map(|size| flow.definition(size));
        let escapes = (!self.classes[root].holds.is_empty()).then_some(anchor);
        let bounds = sizes.chain(escapes).chain(flow.workers(anchor).next());
        bounds.map(|at| flow.trips(at)).fold(1.0, f64::max)
    }
}

pub fn solve<'a>(
    subject: Subject<'a>,
    model: &'a Model,
    priorities: &Priorities,
    mut random: Option<&mut Rng>,
) -> Result<Solution<'a>> {
    let mut buffers = Buffers::new(subject, model);
    let mut ranked: Vec<(usize, f64, &Proposal)> = vec![];
    for proposal in model.proposals.iter().filter(|proposal| proposal.offered) {
        let promoted = priorities.first.iter().position(|&key| key == proposal.key);
        let saves_copy = priorities.first.len() + 1;
        let rank = match (proposal.key, &mut random, promoted) {
            (Key::Materialise(_), ..) => 0,
            (_, Some(random), _) => 1 + random.usize(..1 << 20),
            (_, _, Some(position)) => 1 + position,
            (Key::Overwrite(..), ..) => saves_copy + 1,
            _ => saves_copy,
        };
        if rank == 0 || random.as_mut().is_none_or(|random| random.usize(..8) != 0) {
            ranked.push((rank, buffers.traffic(proposal), proposal));
        }
    }
    if priorities.backwards {
        ranked.reverse();
    }
    ranked.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
    let mut pending: Vec<&Proposal> = ranked.into_iter().map(|ranked| ranked.2).collect();
    let mut refusals = FxHashMap::default();
    // A copy that a later merge makes needless no longer stands in the way of an earlier one.
    for _ in 0..2 {
        pending.retain(|proposal| {
            let onto = buffers.root(proposal.from.node);
            if matches!(proposal.key, Key::Overwrite(..)) && !buffers.may_recycle(onto) {
                return false;
            }
            let verdict = buffers.unify(proposal.from, proposal.to, Some(proposal.site));
            match verdict {
                Ok(()) => proposal.write.into_iter().for_each(|write| buffers.forget(write)),
                Err(refusal) => {
                    refusals.entry(proposal.key).or_insert(refusal);
                }
            }
            verdict.is_err()
        });
    }
    if let Some(stated) = pending.iter().find(|p| matches!(p.key, Key::Materialise(_))) {
        let why = match refusals[&stated.key] {
            Refusal::ReadOnly { .. } => "its destination is read-only",
            Refusal::Conflict { .. } => "its destination's old contents are still needed",
            _ => "its destination's buffer cannot be written here",
        };
        return Err(Error::at(stated.span, format!("cannot materialize in place: {why}")));
    }
    recycle(&mut buffers, random);
    Ok(Solution {
        buffers,
        refusals,
        refused: pending.iter().map(|proposal| proposal.key).collect(),
    })
}

impl Solution<'_> {
    /// The proposals whose copy is still made.
    pub fn copies(&self) -> impl Iterator<Item = &Proposal> {
        let model = self.buffers.model;
        let is_made = |write: usize| !self.buffers.is_elided(&model.writes[write]);
        model.proposals.iter().filter(move |proposal| proposal.write.is_some_and(is_made))
    }

    pub fn price(&self) -> f64 {
        let (buffers, costs) = (&self.buffers, &self.buffers.subject.context.costs);
        let copied: f64 = self.copies().map(|copy| buffers.traffic(copy)).sum();
        let allocated: f64 =
            buffers.allocated().map(|root| buffers.bytes(root) * buffers.allocations(root)).sum();
        costs.fresh_buffer(allocated) + costs.copying(copied)
    }
}
