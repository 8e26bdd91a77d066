//! Prices ops outside kernels: loops, branches, scalars and whatever else stands as it was written.

use super::CostModel;
use super::core::Instructions;
use crate::Options;
use crate::ir::{Scf, Tensor, Type};
use crate::lang::graph::OpCosts;
use crate::lang::{Head, Opcode, Position, ScalarOp, Source, Space};

impl CostModel {
    /// For a program whose tiles are still to be cut.
    pub fn untiled(options: &Options, op_costs: &OpCosts) -> Self {
        Self { is_untiled: true, ..Self::new(options, op_costs) }
    }

    /// The same, where the rule that fuses a sum with its products has yet to run too.
    pub fn before_fusion(options: &Options, op_costs: &OpCosts) -> Self {
        Self {
            will_contract: options.fast_math && options.target.fma,
            ..Self::untiled(options, op_costs)
        }
    }

    /// One op on scalars, each time `space` runs.
    pub fn scalar_op(&self, op: ScalarOp, ty: Type, space: Space) -> f64 {
        let (Instructions::Vector(count) | Instructions::EachLane(count)) =
            self.instructions(op, ty);
        count / self.target.core.arithmetic_per_cycle * self.repeats(space)
    }

    /// The op at a position, apart from the ops nested in it. One that the model does not know
    /// counts as a load, the least that it can do.
    pub fn op_as_written(&self, source: &Source, position: Position, opcode: &Opcode) -> f64 {
        let (op, term) = (&opcode.template, &source.terms[position]);
        let part = term.node.operands.first().map(|&part| &source.terms[part]);
        if let Some(scalar) = ScalarOp::of(op) {
            self.scalar_op(scalar, op.results[0].ty(), term.space)
        } else if let Some(body) = opcode.blocks.first().filter(|_| op.is(Scf::For)) {
            match opcode.ordered {
                true => self.scalar_loop(body.space),
                false => self.loop_overhead(body.space),
            }
        } else if op.is(Tensor::InsertSlice)
            && let Some((element, shape)) = part.and_then(|part| part.element.zip(part.shape))
        {
            // The slice lies as far away as all of the tensor that takes it.
            let storing = match source.stated_result(position).map(|(_, node)| node.head) {
                Some(Head::Insert(slice)) => self.transfer(
                    &self.layout(element, slice.source, term.space),
                    slice,
                    term.space,
                ),
                _ => 0.0,
            };
            self.copy(&self.layout(element, shape, term.space), shape, term.space) + storing
        } else {
            self.repeats(term.space) / self.target.core.loads_per_cycle
        }
    }
}
