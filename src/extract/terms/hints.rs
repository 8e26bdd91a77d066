//! Prices prefetches and streamed stores, which change what a tile's neighbours in memory cost.

use super::kernel::Candidate;
use super::plan::{Item, Plan};
use super::planner::Planner;
use super::selection::Selection;
use crate::cost::{Layout, LoopNest, estimate, tensor_bytes};
use crate::lang::graph::ClassId;
use crate::lang::{Access, Atom};

/// A tile that is being planned straight into a loop's result.
#[derive(Clone, Copy)]
pub(super) struct Destination {
    pub tile: ClassId,
    /// What streaming it there costs, less what storing it does.
    pub streaming: f64,
}

/// What a load will read in the next tile.
#[derive(Clone, Copy, Default)]
pub(super) struct Ahead {
    fetch: Item,
    /// The price of fetching it, over all the tiles.
    cycles: f64,
    /// How many bytes further on it lies.
    stride: f64,
    /// Its bytes over all the tiles, if it is the slice that follows this one along its first dimension.
    bytes: f64,
}

impl Planner<'_, '_> {
    /// `viewed` is the source's layout through `access`.
    pub(super) fn ahead(
        &self,
        source: &Plan,
        access: Access,
        viewed: &Layout,
        (fetch, cycles): (Item, f64),
    ) -> Ahead {
        let space = self.space();
        let innermost = space.counts().len().checked_sub(1).filter(|_| source.term.space != space);
        let index = innermost.map(|dim| Atom::Var(space, dim));
        let mut stride = 0.0;
        for (row, bytes) in access.rows.iter().zip(&source.layout.strides) {
            let weights = row.offset.terms().iter().filter(|&&(atom, _)| Some(atom) == index);
            stride += weights.map(|&(_, weight)| weight as f64 * bytes).sum::<f64>();
        }
        let first = viewed.strides.first().zip(access.shape.first());
        let follows = first.is_some_and(|(step, &size)| step * estimate(size) == stride);
        let bytes = tensor_bytes(viewed.element, access.shape) * self.problem.model.repeats(space);
        Ahead {
            fetch,
            cycles,
            stride,
            bytes: if follows && access.is_slice() { bytes } else { 0.0 },
        }
    }

    /// What a schedule's hints add to a kernel's price, which is `computing` without them. `None` if
    /// a hint cannot help.
    pub(super) fn hints(
        &self,
        class: ClassId,
        nest: &LoopNest,
        computing: f64,
        selection: &Selection,
    ) -> Option<f64> {
        let (mut price, schedule) = (0.0, nest.schedule);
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
            let of_panel = |it: &Candidate| {
                Some(it.ahead.cycles * nest.prefetched_share(it.load.as_ref()?, it.ahead.stride))
            };
            let panels: f64 = selected().filter_map(of_panel).sum();
            let (cycles, bytes) = if is_idle { (cycles, bytes) } else { (0.0, 0.0) };
            let saved = self.problem.model.prefetching(computing, cycles + panels, bytes);
            price -= Some(saved).filter(|&saved| cycles + panels > 0.0 && saved > 0.0)?;
        }
        Some(price)
    }
}
