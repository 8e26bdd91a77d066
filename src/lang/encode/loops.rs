//! What the control stage knows beyond the other stages: a loop's exact trips, the sizes that it
//! keeps, and the terms that scalar ops and `tensor.insert_slice` are equal to.

use super::{Encoder, Purpose};
use crate::ir::loops::{RUNS, index_of, is_unsigned};
use crate::ir::{Op, OpKind, Scf, Slice, Structured, Tensor, Value};
use crate::lang::source::{Position, Range};
use crate::lang::{Atom, Head, Index, Node, Shape, Trips};

/// The operand whose sizes a result is sure to have.
fn model_of(op: &Op, result: usize) -> Option<Value> {
    match op.kind {
        OpKind::Tensor(Tensor::InsertSlice | Tensor::Insert) => Some(op.operands[1]),
        OpKind::Tensor(Tensor::Cast) if op.operands[0].ty() == op.results[0].ty() => {
            Some(op.operands[0])
        }
        OpKind::Scf(Scf::For) => {
            let (body, mut value) = (op.body(), op.body().yielded()[result]);
            for inner in body.ops.iter().rev() {
                if let Some(nth) = inner.results.iter().position(|&own| own == value) {
                    value = model_of(inner, nth)?;
                }
            }
            (value == body.args[result + 1]).then(|| op.operands[result + 3])
        }
        _ => Structured::of(op)?.outputs.get(result).copied(),
    }
}

impl Encoder {
    /// A loop's range, its count, and what is proved of that.
    pub(super) fn counted(&self, op: &Op) -> Option<(Range, Index, Trips)> {
        let is_plain = op.is(Scf::For) && op.operands[0].ty().is_index() && !is_unsigned(op);
        (self.source.memory.is_followed && is_plain).then_some(())?;
        let [lower, upper, step] = [0, 1, 2].map(|nth| self.index(op.operands[nth]));
        [lower, upper, step].iter().all(|index| index.is_small()).then_some(())?;
        let step = step.as_constant().filter(|&step| step > 0)?;
        let is_symbol = &mut |atom| matches!(atom, Atom::Symbol { .. });
        let cannot_wrap =
            !lower.mentions(is_symbol) && lower.bounds().is_some() && upper.lower_bound().is_some();
        // Dividing a multiple of a number that has wrapped would not give it back.
        let divides_truly =
            step == 1 || (upper - lower).terms().iter().all(|(_, by)| by.abs() == 1);
        let trips = (upper - lower).ceil_div(step);
        let proof = match cannot_wrap {
            true if Index::from(1).at_most(trips) => Trips::Running,
            _ if op.attr(RUNS).is_some() => Trips::Running,
            true => Trips::Exact,
            false => Trips::AtMost,
        };
        ((cannot_wrap || divides_truly) && !trips.at_most(0.into())).then_some((
            Range { lower, step },
            trips,
            proof,
        ))
    }

    /// Notes the values of a loop's body that are `min(step, upper - index)`.
    pub(super) fn note_ragged(&mut self, op: &Op, body: &[Op]) {
        let Some(Some(Range { lower, step })) = self.source.serial_loops.get(&self.space) else {
            return;
        };
        // With a lower bound that may be negative, `upper - index` could wrap.
        if lower.as_constant().is_none_or(|lower| lower < 0) {
            return;
        }
        let size =
            Index::from(*step).minimum(self.index(op.operands[1]) - self.index(index_of(op)));
        let is_ragged =
            |value: &Value| self.known.get(value).is_some_and(|it| it.index == Some(size));
        let sizes =
            Vec::from_iter(body.iter().flat_map(|op| &op.results).copied().filter(is_ragged));
        if *step > 1 && size.as_constant().is_none() && !sizes.is_empty() {
            self.source.memory.ragged.insert(index_of(op), sizes);
        }
    }

    /// The sizes of a result, or of the value that a loop carries for it, if they are an operand's.
    pub(super) fn kept_sizes(&self, op: &Op, result: usize) -> Option<Vec<Index>> {
        let ty = op.results.get(result)?.ty();
        (matches!(self.purpose, Purpose::Control | Purpose::Places)
            && ty.is_tensor()
            && ty.shape().contains(&None))
        .then_some(())?;
        let (_, sizes) = self.sized(model_of(op, result)?)?;
        // A type and its term must agree on which dimensions there are.
        let agrees = |(size, stated): (&Index, &Option<i64>)| size.is(1) == (*stated == Some(1));
        sizes.iter().zip(ty.shape()).all(agrees).then_some(sizes)
    }

    pub(super) fn note_equal_term(&mut self, op: &Op) {
        if let ([result], Purpose::Control | Purpose::Places) = (&op.results[..], self.purpose)
            && let Some(node) = self.equal_term(op)
        {
            self.source.equal_terms.insert(self.known[result].term, node);
        }
    }

    fn equal_term(&self, op: &Op) -> Option<Node<Position>> {
        if !op.is(Tensor::InsertSlice) {
            let scalar = self.scalar_op(op)?.flagged_as(op)?;
            let operands = op.operands.iter().map(|operand| self.known[operand].term).collect();
            return Some(Node { head: Head::Map(scalar, op.results[0].ty()), operands });
        }
        let ((part, own), (whole, sizes)) =
            (self.sized(op.operands[0])?, self.sized(op.operands[1])?);
        let (slice, _) = self.slice(&Slice::of(op), &sizes, op.operands[0].ty())?;
        let fits = slice.is_slice() && slice.shape == Shape::of(&own) && !slice.leaves_source();
        let is_whole = self.sized(op.results[0])?.1 == sizes;
        (fits && is_whole).then(|| Node { head: Head::Insert(slice), operands: vec![part, whole] })
    }
}
