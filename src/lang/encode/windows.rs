//! An op with no points may have a window that leaves its operand. Rules slice operands whether or
//! not a nest is empty, so such an op is encoded in a branch that only a nest with points takes.

use super::Encoder;
use crate::ir::{AffineExpr, Arith, Builder, IntPredicate, Op, Structured, Type, ValueMap};
use crate::lang::Index;

fn may_be_zero(size: Index) -> bool {
    !Index::from(1).at_most(size)
}

/// Whether the slice that a subscript ranges over lies within `size`, even where it is empty.
fn stays_within(subscript: &AffineExpr, trips: &[Index], size: Index) -> bool {
    let Some((steps, offset)) = subscript.as_linear(trips.len()) else { return true };
    let (mut first, mut last, mut open_steps) = (Index::from(offset), Index::from(offset), vec![]);
    for (&step, &count) in steps.iter().zip(trips).filter(|(step, _)| **step != 0) {
        let end = if step > 0 { &mut last } else { &mut first };
        *end = *end + (count + -1) * step;
        open_steps.extend(may_be_zero(count).then_some(step));
    }
    let starts_inside = matches!((&open_steps[..], offset), ([] | [1 | -1], _) | ([_], 0));
    starts_inside && Index::from(0).at_most(first) && last.at_most(size + -1)
}

impl Encoder {
    pub(super) fn may_overreach(&self, op: &Structured, trips: &[Index]) -> bool {
        let mut operands = op.inputs.iter().zip(&op.maps);
        // The size under a lone loop index is that loop's count, points or no points.
        let is_safe = |(subscript, &size): (&AffineExpr, &Index)| {
            matches!(subscript, AffineExpr::Dim(_)) || stays_within(subscript, trips, size)
        };
        !self.has_points
            && trips.iter().copied().any(may_be_zero)
            && operands.any(|(&operand, map)| {
                let sizes = self.sized(operand).map(|(_, sizes)| sizes).unwrap_or_default();
                !map.results.iter().zip(&sizes).all(is_safe)
            })
    }

    pub(super) fn unless_empty(&mut self, op: &Op, nest: &Structured, trips: &[Index]) {
        let mut builder = Builder::at(op.span);
        let (zero, mut has_points) = (builder.index(0), builder.constant(1, Type::int(1)));
        let open = (0..trips.len()).filter(|&dim| may_be_zero(trips[dim]));
        for (operand, dim) in open.filter_map(|dim| nest.extent_sources(dim).next()) {
            let count = builder.dim(operand, dim);
            let count = builder.materialise(count);
            let is_positive = builder.compare(IntPredicate::Sgt, count, zero);
            has_points = builder.apply(Arith::AndI, &[has_points, is_positive]);
        }
        let inner = op.duplicate(&mut ValueMap::default());
        self.used.extend(&inner.results);
        builder.if_else(has_points, |then| then.push(inner), |_| nest.outputs.to_vec());
        builder.ops.last_mut().expect("the branch was just added").results.clone_from(&op.results);
        self.has_points = true;
        builder.ops.iter().for_each(|op| self.op(op));
        self.has_points = false;
    }
}
