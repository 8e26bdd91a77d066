//! Prices prefetches and streamed stores, which change what a tile's neighbours in memory cost.

use super::plan::{Item, Plan};
use super::planner::Planner;
use super::selection::Selection;
use crate::cost::{Layout, estimate, tensor_bytes};
use crate::ir::Schedule;
use crate::lang::graph::ClassId;
use crate::lang::{Access, Atom};

/// A tile that is being planned straight into a loop's result.
#[derive(Clone, Copy)]
pub(super) struct Destination {
    pub tile: ClassId,
    /// What streaming it there costs, less what storing it does.
    pub streaming: f64,
}

/// What a load will read in the next tile, if that follows on from this one's: the price of
/// fetching it, and its bytes, over all the tiles.
#[derive(Clone, Copy, Default)]
pub(super) struct Ahead {
    fetch: Item,
    cycles: f64,
    bytes: f64,
}

impl Planner<'_, '_> {
    /// Nothing, unless the next iteration reads the slice that follows this one along its first
    /// dimension. `viewed` is the source's layout through `access`.
    pub(super) fn ahead(
        &self,
        source: &Plan,
        access: Access,
        viewed: &Layout,
        (fetch, cycles): (Item, f64),
    ) -> Ahead {
        let space = self.space();
        let innermost = space.counts().len().checked_sub(1).filter(|_| source.term.space != space);
        let Some(index) = innermost.map(|dim| Atom::Var(space, dim)) else {
            return Ahead::default();
        };
        let mut stride = 0.0;
        for (row, bytes) in access.rows.iter().zip(&source.layout.strides) {
            let weights = row.offset.terms().iter().filter(|&&(atom, _)| atom == index);
            stride += weights.map(|&(_, weight)| weight as f64 * bytes).sum::<f64>();
        }
        let first = viewed.strides.first().zip(access.shape.first());
        if first.is_none_or(|(step, &size)| step * estimate(size) != stride) || !access.is_slice() {
            return Ahead::default();
        }
        Ahead {
            fetch,
            cycles,
            bytes: tensor_bytes(viewed.element, access.shape) * self.problem.model.repeats(space),
        }
    }

    /// What a schedule's hints add to a kernel's price, which is `computing` without them. `None` if
    /// a hint cannot help.
    pub(super) fn hints(
        &self,
        class: ClassId,
        schedule: Schedule,
        computing: f64,
        selection: &Selection,
    ) -> Option<f64> {
        let mut price = 0.0;
        if schedule.streams {
            price += self.destination.filter(|destination| destination.tile == class)?.streaming;
        }
        if schedule.prefetches {
            let selected = || selection.selected().flatten();
            let ahead = || selected().map(|it| it.ahead).filter(|ahead| ahead.bytes > 0.0);
            let (cycles, bytes) =
                ahead().fold((0.0, 0.0), |all, it| (all.0 + it.cycles, all.1 + it.bytes));
            // Memory is idle only if an earlier kernel has fetched this tile, or if computing takes longer.
            let was_fetched =
                |ahead: Ahead| selected().any(|it| it.is_local && it.costs.has(ahead.fetch));
            let is_idle = bytes > 0.0 && (computing > cycles || ahead().any(was_fetched));
            let saved = self.problem.model.prefetching(computing, cycles, bytes);
            price -= Some(saved).filter(|&saved| is_idle && saved > 0.0)?;
        }
        Some(price)
    }
}
