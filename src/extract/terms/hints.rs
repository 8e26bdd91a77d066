//! Prices prefetches and streamed stores, which change what a tile's neighbours in memory cost.

use super::plan::Plan;
use super::planner::Planner;
use crate::cost::{CostModel, estimate};
use crate::ir::Schedule;
use crate::lang::graph::ClassId;
use crate::lang::{Access, Atom, Index};

/// A tile that is being planned straight into a loop's result.
#[derive(Clone, Copy)]
pub(super) struct Destination {
    pub tile: ClassId,
    /// What streaming it there costs, less what storing it does.
    pub streaming: f64,
}

impl Planner<'_, '_> {
    /// Whether the next iteration reads the slice that follows this one along its first dimension.
    pub(super) fn runs_on(&self, source: &Plan, access: Access) -> bool {
        let space = self.space();
        let Some(innermost) = space.counts().len().checked_sub(1) else { return false };
        let index = Index::from(Atom::Var(space, innermost));
        let mut stride = 0.0;
        for (row, bytes) in access.rows.iter().zip(&source.layout.strides) {
            let weights =
                row.offset.terms().iter().filter(|&&(atom, _)| Index::from(atom) == index);
            stride += weights.map(|&(_, weight)| weight as f64 * bytes).sum::<f64>();
        }
        let first =
            source.layout.through(access).strides.first().copied().zip(access.shape.first());
        access.is_slice()
            && source.term.space != space
            && first.is_some_and(|(step, &size)| step * estimate(size) == stride)
    }

    /// What a schedule's hints add to a kernel's price. `computing` is its own price, and `fetching`
    /// that of the loads that run on. `None` if a hint cannot help.
    pub(super) fn hints(
        &self,
        class: ClassId,
        schedule: Schedule,
        computing: f64,
        fetching: impl FnOnce() -> f64,
    ) -> Option<f64> {
        let mut price = 0.0;
        if schedule.streams {
            price += self.destination.filter(|destination| destination.tile == class)?.streaming;
        }
        if schedule.prefetches {
            price -=
                Some(CostModel::prefetching(computing, fetching())).filter(|&saved| saved > 0.0)?;
        }
        Some(price)
    }
}
