//! Proves that the iterations of a loop keep to tiles of their own.

use super::certify::Buffers;
use super::flow::Point;
use crate::ir::{Mixed, Slice, Value};

impl Buffers<'_> {
    /// Whether two runs of a loop's body never reach a common element through `trail`. `indices`
    /// are the loop's, each with its step.
    pub fn separates(&self, trail: &[usize], outside: Point, indices: &[(Value, i64)]) -> bool {
        let varies =
            |&&item: &&usize| !self.subject.flow.is_available(&self.views.values(item), outside);
        let Some(slice) = trail.iter().find(varies).and_then(|&item| self.views.slice(item)) else {
            return false;
        };
        indices.iter().all(|&(index, step)| {
            let is_tiled = |dim| self.tile_fits(slice, dim, index, step, outside) == Some(true);
            (0..slice.sizes.len()).any(is_tiled)
        })
    }

    /// Whether the slice spans, along `dim`, no more than its offset moves when only `index` does.
    fn tile_fits(
        &self,
        slice: &Slice,
        dim: usize,
        index: Value,
        step: i64,
        outside: Point,
    ) -> Option<bool> {
        let (staged, flow) = (self.subject.staged, self.subject.flow);
        let Mixed::Dynamic(offset) = slice.offsets[dim] else { return None };
        let terms = staged.terms.get(&offset).cloned().unwrap_or_else(|| vec![(offset, 1)]);
        let mut moving = terms.iter().filter(|(atom, _)| !flow.is_available(&[*atom], outside));
        let &(atom, factor) = moving.next().filter(|_| moving.next().is_none())?;
        let size = match slice.sizes[dim] {
            Mixed::Static(size) => size,
            Mixed::Dynamic(size) => *staged.bounds.get(&size)?,
        };
        let span =
            (size - 1).checked_mul(slice.strides[dim].as_static().filter(|&stride| stride > 0)?)?;
        Some(atom == index && span < factor.checked_mul(step)?.checked_abs()?)
    }
}
