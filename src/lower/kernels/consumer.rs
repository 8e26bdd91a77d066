//! An epilogue: an op that updates a reduction's result in place, on each register tile as that is
//! finished. Its schedule asks for this; where it cannot be done, the op runs by itself.

use super::nest::Kernel;
use super::tile::{Emitter, Tile};
use crate::ir::{AffineMap, Builder, Linalg, Op, OpKind, Schedule, Structured, Value};

/// A pointwise op under the schedule of the reduction before it.
pub struct Consumer<'a>(Kernel<'a>);

impl<'a> Consumer<'a> {
    /// `own` is the schedule that it would have alone.
    pub fn of(op: &'a Structured<'a>, own: Schedule, reduction: &Kernel) -> Option<Self> {
        let (schedule, output) = (reduction.schedule, reduction.op.outputs[0]);
        let rank = output.ty().rank();
        // The reduction's lanes past the edge hold anything.
        let is_total = |inner: &Op| {
            matches!(inner.kind, OpKind::Arith(_) | OpKind::Math(_)) && !inner.may_trap()
                || inner.is(Linalg::Index)
        };
        let fits = own.epilogue
            && reduction.is_reduction()
            && schedule.lane_dim + 1 == rank
            && op.outputs == [output]
            && op.iterators.len() == rank
            && op.body.without_terminator().iter().all(is_total);
        let kernel = Kernel::of(op, fits.then_some(schedule))?;
        let loads_whole_vectors = |(number, operand): (usize, Value)| match operand == output {
            true => op.maps[number] == AffineMap::identity(rank),
            false => {
                !operand.ty().is_memref() || matches!(kernel.spacing(number, rank - 1), Some(0 | 1))
            }
        };
        op.operands().enumerate().all(loads_whole_vectors).then_some(Self(kernel))
    }

    /// Whether another operand might be a second view of the result, and so must find it stored.
    pub fn may_reload(&self) -> bool {
        let op = self.0.op;
        let mut others =
            op.operands().zip(&op.maps).filter(|(operand, _)| *operand != op.outputs[0]);
        others.any(|(_, map)| (0..op.iterators.len()).all(|dim| uses(map, dim)))
    }

    pub fn apply(&self, builder: &mut Builder, tile: &Tile, results: &[Value]) -> Vec<Value> {
        let (op, mut emitter) = (self.0.op, Emitter::new(&self.0, builder, tile));
        for (_, &arg) in
            op.operands().zip(&op.body.args).filter(|(operand, _)| *operand == op.outputs[0])
        {
            emitter.assume(arg, results);
        }
        emitter.all(op.body.yielded()[0])
    }
}

fn uses(map: &AffineMap, dim: usize) -> bool {
    map.results.iter().any(|expr| expr.as_linear(map.dims).is_none_or(|(steps, _)| steps[dim] != 0))
}
