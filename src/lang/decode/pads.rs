//! Decodes pads and insertions.

use super::Decoder;
use super::tensors::tensor_type;
use crate::ir::{Mixed, Op, Tensor, Type, Value};
use crate::lang::program::{Step, Term};
use crate::lang::{Access, Head, Index, Row};
use std::sync::Arc;

impl Decoder<'_> {
    /// The first operand in a slice of the second. Of a splat, only the frame around it is filled.
    pub(super) fn insert(&mut self, operands: &[Arc<Term>], slice: Access) -> Value {
        let part = self.shaped(&operands[0], slice.shape);
        let is_splat = matches!(operands[1].step, Step::Node(Head::Splat(_)));
        let Some(strips) = slice.frame().filter(|_| is_splat) else {
            let whole = self.initial_value(&operands[1], slice.source);
            return self.insert_slice(part, whole, slice);
        };
        let empty = self.empty(part.ty().element(), slice.source);
        let inside = self.insert_slice(part, empty, slice);
        strips.into_iter().fold(inside, |whole, strip| {
            let filled = self.initial_value(&operands[1], strip.shape);
            self.insert_slice(filled, whole, strip)
        })
    }

    fn insert_slice(&mut self, part: Value, whole: Value, slice: Access) -> Value {
        let op = self.slice(slice).op(Tensor::InsertSlice, &[part, whole], &[whole.ty()]);
        self.builder().value(op)
    }

    /// A `tensor.pad` that holds all that a `Padded` reads, and the view of it that does so.
    pub(super) fn pad(
        &mut self,
        operands: &[Arc<Term>],
        access: Access,
    ) -> Option<(Value, Access)> {
        matches!(operands[1].step, Step::Node(Head::Splat(_))).then_some(())?;
        let (mut lows, mut highs, mut sizes, mut rows) = (vec![], vec![], vec![], vec![]);
        let at_least_0 =
            |it: Index| if Index::from(0).at_most(it) { it } else { it.maximum(0.into()) };
        for (row, &size) in access.rows.iter().zip(access.source.iter()) {
            let span = match row.single() {
                Some((dim, 1)) => access.shape[dim],
                _ => access.span(row)?,
            };
            let (low, high) = (at_least_0(row.offset * -1), at_least_0(row.offset + span - size));
            lows.push(low);
            highs.push(high);
            sizes.push(low + size + high);
            rows.push(Row { offset: row.offset + low, steps: row.steps.clone() });
        }
        let source = self.shaped(&operands[0], access.source);
        let scalar = self.value(&operands[1].operands[0]);
        let [(low, lows), (high, highs)] = [lows, highs].map(|it| Mixed::split(&self.indices(&it)));
        let indices = vec![Type::index(); sizes.len()];
        let body = self.builder().block(&indices, Tensor::Yield, |_, _| vec![scalar]);
        let pad = Op::segmented(
            Tensor::Pad,
            &[&[source], &lows, &highs],
            &[tensor_type(&sizes, scalar.ty())],
        );
        let pad = pad.with("static_low", low).with("static_high", high).with_region(body);
        Some((self.builder().value(pad), Access::new(&sizes, &access.shape, rows)))
    }
}
