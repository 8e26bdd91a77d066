//! Finds the reduction on whose register tiles a pointwise kernel can run, as its epilogue.
//!
//! Lowering joins the two if the kernel is then placed over the reduction's result, which is dead.

use super::plan::{Item, Plan};
use super::selection::Selection;
use crate::ir::Schedule;
use crate::lang::{Access, Head, KernelKind, Space, Step};

#[derive(Clone, Copy)]
pub(super) struct Host {
    kind: KernelKind,
    schedule: Schedule,
    /// Reading its result back, and the price of that.
    pub fetch: (Item, f64),
}

impl Host {
    /// `source` is read through `access` by a kernel in `space`.
    pub fn of(source: &Plan, access: Access, space: Space, fetch: (Item, f64)) -> Option<Self> {
        let Step::Kernel(kind, schedule) = source.term.step else { return None };
        let stores_vectors = kind.fold.is_some() && schedule.lane_dim + 1 == kind.shape.len();
        (stores_vectors && source.term.space == space && access.is_identity()).then_some(Self {
            kind,
            schedule,
            fetch,
        })
    }

    /// How many times larger the epilogue's code is than under its `own` schedule.
    pub fn copies(self, own: Schedule) -> f64 {
        (self.schedule.vectors * self.schedule.rows) as f64 / (own.vectors * own.rows) as f64
    }
}

impl Selection<'_> {
    /// The host, and its place in the body. It must be the last thing that runs before the kernel.
    pub(super) fn host(
        &self,
        kind: KernelKind,
        own: Schedule,
        is_gpu: bool,
    ) -> Option<(usize, Host)> {
        let selected = || self.selected().enumerate().filter_map(|(place, it)| Some((place, it?)));
        let (place, last) = selected().filter(|(_, candidate)| candidate.is_local).last()?;
        // A GPU's thread finishes one result at a time, and only those that exist.
        if is_gpu {
            let reads_it_once =
                selected().all(|(other, it)| other == place || it.buffer != last.buffer);
            return last.host.filter(|_| reads_it_once).map(|host| (place, host));
        }
        let host = last
            .host
            .filter(|host| host.kind.element == kind.element && host.schedule.lanes == own.lanes)?;
        // Lanes past the edge hold anything, which must not reach an address or a divisor.
        let fits = selected().all(|(other, candidate)| match (candidate.head, &candidate.load) {
            (Head::View(_), Some(layout)) => {
                let lane_dim = host.schedule.lane_dim;
                (layout.strides[lane_dim] == 0.0 || layout.is_contiguous_along(lane_dim))
                    && (other == place || candidate.buffer != last.buffer)
            }
            (Head::Map(op, _), _) => !op.may_trap(),
            (head, _) => matches!(head, Head::Splat(_) | Head::Iota(_)),
        });
        fits.then_some((place, host))
    }
}
