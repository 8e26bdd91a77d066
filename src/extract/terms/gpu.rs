//! Prices a kernel's selected body under a GPU's schedule.

use super::planner::Planner;
use super::selection::Selection;
use crate::cost::BodyStep;
use crate::ir::Schedule;
use crate::lang::KernelKind;

impl Planner<'_, '_> {
    /// `None` if the schedule does not fit the body.
    pub(super) fn on_gpu(
        &self,
        kind: KernelKind,
        schedule: Schedule,
        selection: &Selection,
    ) -> Option<f64> {
        let steps = selection.selected().map(|it| {
            it.map(|it| BodyStep { head: it.head, load: it.load.as_ref(), operands: &it.operands })
        });
        self.problem.model.gpu_kernel(kind, schedule, &steps.collect::<Vec<_>>(), self.space())
    }
}
