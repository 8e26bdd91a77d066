//! Prices prefetches and streamed stores, which change what a tile's neighbours in memory cost.

use super::kernel::Candidate;
use super::plan::{Item, Plan, Refill};
use super::planner::Planner;
use super::selection::Selection;
use crate::cost::{Fetch, LoopNest, Work, estimate, tensor_bytes};
use crate::ir::Schedule;
use crate::lang::graph::ClassId;
use crate::lang::{Access, Atom, KernelKind};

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
    /// Its bytes over all the tiles, if it is the slice that follows this one.
    bytes: f64,
    /// Whether its rows lie apart, so that the hardware's prefetchers miss the start of each.
    has_gaps: bool,
    /// If it is a panel that each tile fills anew.
    refill: Refill,
}

impl Selection<'_> {
    /// The prefetches in a reduction's innermost loop. Those for a refill lie outside it.
    pub(super) fn asking(&self, nest: &LoopNest) -> Work {
        let in_place = self.selected().flatten().filter(|it| it.ahead.refill.cycles == 0.0);
        let layouts = in_place.filter_map(|it| it.load.as_ref());
        layouts.fold(Work::default(), |all, layout| all + nest.asking_ahead(layout))
    }
}

impl Planner<'_, '_> {
    pub(super) fn ahead(&self, source: &Plan, access: Access, read: &Fetch, fetch: Item) -> Ahead {
        let Fetch { ref viewed, price: cycles, has_gaps, .. } = *read;
        let space = self.space();
        let innermost = space.counts().len().checked_sub(1).filter(|_| source.term.space != space);
        let index = innermost.map(|dim| Atom::Var(space, dim));
        let mut stride = 0.0;
        for (row, bytes) in access.rows.iter().zip(&source.layout.strides) {
            let weights = row.offset.terms().iter().filter(|&&(atom, _)| Some(atom) == index);
            stride += weights.map(|&(_, weight)| weight as f64 * bytes).sum::<f64>();
        }
        let dims = viewed.strides.iter().zip(access.shape.iter());
        let mut dims = dims.take(if has_gaps { access.shape.len() } else { 1 });
        let follows = dims.any(|(step, &size)| step * estimate(size) == stride);
        let bytes = tensor_bytes(viewed.element, access.shape) * self.problem.model.repeats(space);
        Ahead {
            fetch,
            cycles,
            stride,
            bytes: if follows && (access.is_slice() || has_gaps && access.is_injective()) {
                bytes
            } else {
                0.0
            },
            has_gaps,
            refill: if source.term.space == space { source.refill } else { Refill::default() },
        }
    }

    /// Of a pointwise kernel's loads, those whose next tile follows along its last loop.
    pub(super) fn refill(
        &self,
        kind: KernelKind,
        schedule: Schedule,
        body: &[Option<&Candidate>],
    ) -> Refill {
        let mut refill = Refill::default();
        let is_packing = kind.fold.is_none() && !schedule.prefetches;
        let Some(&width) = kind.shape.last().filter(|_| is_packing) else { return refill };
        for Candidate { load, ahead, .. } in body.iter().flatten() {
            if let Some(layout) = load
                && ahead.stride != 0.0
                && layout.strides.last().map(|step| step * estimate(width)) == Some(ahead.stride)
            {
                refill.cycles += ahead.cycles;
                refill.bytes += tensor_bytes(layout.element, kind.shape)
                    * self.problem.model.repeats(self.space());
            }
        }
        refill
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
        let (model, selected) = (self.problem.model, || selection.selected().flatten());
        let loads = || selected().filter_map(|it| Some((it.load.as_ref()?, it.ahead)));
        if loads().any(|(layout, _)| nest.meets_its_stream(layout)) {
            price += model.repeats(self.space()) * nest.draining();
        }
        for (layout, ahead) in loads() {
            price -= model.prefetching(computing * nest.streaming_share(layout), ahead.cycles, 0.0);
        }
        if schedule.prefetches_rows {
            // Any other reduction is best computed in its user's tile, which hides the whole fetch.
            loads().any(|(layout, _)| nest.is_panel(layout)).then_some(())?;
            let saved = |(layout, ahead): (_, Ahead)| {
                Some(model.starting_early(ahead.cycles, nest.rows_ahead(layout)?))
            };
            price -= Some(loads().filter_map(saved).sum::<f64>()).filter(|&saved| saved > 0.0)?;
        }
        if schedule.prefetches {
            let ahead = || selected().map(|it| it.ahead).filter(|ahead| ahead.bytes > 0.0);
            let (cycles, bytes) =
                ahead().fold((0.0, 0.0), |all, it| (all.0 + it.cycles, all.1 + it.bytes));
            // Memory is idle only if an earlier kernel has fetched this tile, or if computing takes longer.
            let was_fetched =
                |ahead: Ahead| selected().any(|it| it.is_local && it.costs.has(ahead.fetch));
            // Shuffles and streamed stores fill the core's window, so that it sees no gap coming.
            let is_stalled = (schedule.streams || schedule.rows > 1)
                && !nest.is_reduction()
                && ahead().any(|it| it.has_gaps);
            let is_idle =
                bytes > 0.0 && (computing > cycles || is_stalled || ahead().any(was_fetched));
            let (mut cycles, mut bytes) = if is_idle { (cycles, bytes) } else { (0.0, 0.0) };
            for (layout, ahead) in loads() {
                if ahead.refill.cycles > 0.0 {
                    cycles += ahead.refill.cycles * nest.refilled_share(layout);
                    bytes += ahead.refill.bytes;
                } else {
                    cycles += ahead.cycles * nest.prefetched_share(layout, ahead.stride);
                }
            }
            let saved = model.prefetching(computing, cycles, bytes);
            price -= Some(saved).filter(|&saved| cycles > 0.0 && saved > 0.0)?;
        }
        Some(price)
    }
}
