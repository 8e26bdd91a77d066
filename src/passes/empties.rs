//! The passes that replace `tensor.empty`.

use super::{Settings, bufferize::analyse};
use crate::extract::places::{Convention, Placement, accesses, is_delivery};
use crate::ir::{Attr, Bufferization, Op, Scf, Slice, Tensor, Value, ValueMap};
use crate::{Options, Result};
use rustc_hash::FxHashSet;

pub(super) fn empty_to_alloc(op: &mut Op) {
    if op.is(Tensor::Empty) {
        let alloc = Op::segmented(Bufferization::AllocTensor, &[&op.operands, &[], &[]], &[]);
        (op.kind, op.properties) = (alloc.kind, alloc.properties);
    }
}

/// Where extraction would compute a tensor inside its destination, says so in the program.
pub(super) fn eliminate_empty_tensors(op: &mut Op, settings: &Settings) -> Result<()> {
    let mut options = settings.options.clone();
    options.allow_unknown_ops = true;
    let convention = Convention { tidies: false, donates: true, ..Convention::standard(&options) };
    analyse(op, &options, convention, &mut |function, placement| {
        let (mut uses, mut empties) = (ValueMap::<usize>::default(), vec![]);
        function.walk(&mut |op| {
            op.operands.iter().for_each(|&value| *uses.entry(value).or_default() += 1);
            empties.extend(op.results.iter().filter(|_| op.is(Tensor::Empty)));
        });
        let chains =
            Chains { placement, options: &options, uses, empties: empties.into_iter().collect() };
        function.walk_mut(&mut |op| {
            op.blocks_mut().for_each(|block| chains.redirect_all(&mut block.ops))
        });
        // The pass removes nothing but empty tensors.
        function.remove_unused(&(&function.defined_within() - &chains.empties));
    })
}

/// Chains of ops that each write into the last one's result, from an empty tensor to a delivery.
struct Chains<'a> {
    placement: &'a Placement,
    options: &'a Options,
    uses: ValueMap<usize>,
    empties: FxHashSet<Value>,
}

impl Chains<'_> {
    fn redirect_all(&self, ops: &mut Vec<Op>) {
        let mut nth = 0;
        while let Some(op) = ops.get(nth) {
            let deliveries =
                if op.is(Scf::InParallel) { &op.body().ops[..] } else { &ops[nth..=nth] };
            let inside = |op: &&Op| {
                is_delivery(op) && self.placement.delivered_in_place.contains(&op.operands[0])
            };
            for delivery in deliveries.iter().filter(inside).cloned().collect::<Vec<_>>() {
                nth += usize::from(self.redirect(ops, nth, &delivery).is_some());
            }
            nth += 1;
        }
    }

    /// The operand whose buffer a result takes over.
    fn holder(&self, op: &Op, result: Value) -> Option<usize> {
        let position = op.results.iter().position(|&each| each == result)?;
        if let Some(accesses) = accesses(op, &self.options.bufferizable_ops) {
            return accesses.iter().position(|access| access.result() == Some(position));
        }
        let carries = op.is(Scf::For) || op.is(Scf::Forall) || op.is(Tensor::Cast);
        let last = op.operands.len().checked_sub(op.results.len() - position).filter(|_| carries);
        last.or(op.is(Tensor::InsertSlice).then_some(1))
    }

    /// Adds one op, if it replaces an empty tensor by the place that the delivery at `end` writes.
    fn redirect(&self, ops: &mut Vec<Op>, end: usize, delivery: &Op) -> Option<()> {
        let (mut value, mut chain, mut operand) = (delivery.operands[0], vec![], None);
        while !self.empties.contains(&value) {
            let before = chain.last().map_or(end, |&(nth, _)| nth);
            let nth = ops[..before].iter().rposition(|op| op.results.contains(&value))?;
            chain.push((nth, value));
            value = ops[nth].operands[*operand.insert(self.holder(&ops[nth], value)?)];
        }
        let (mut head, operand) = (chain.last()?.0, operand?);
        let (whole, ty) = (delivery.operands[1], value.ty());
        let place = match delivery.is(Bufferization::MaterializeInDestination) {
            _ if ty != delivery.operands[0].ty() || whole.ty().is_sref() => return None,
            true if whole.ty().is_tensor() => Op::new(Tensor::Cast, &[whole], &[ty]),
            true if delivery.attr("restrict").is_none() || whole.ty().shape() != ty.shape() => {
                return None;
            }
            true => Op::new(Bufferization::ToTensor, &[whole], &[ty])
                .with("restrict", Attr::Unit)
                .with("writable", Attr::Unit),
            false => Slice::of(delivery).op(Tensor::ExtractSlice, &[whole], &[ty]),
        };
        // The place may not be known yet, or an assertion may guard its bounds.
        let hinders =
            |op: &Op| op.effects().writes || op.results.iter().any(|r| place.operands.contains(r));
        if ops[head..end].iter().any(hinders) {
            let can_sink = |&(nth, value): &(usize, Value)| {
                ops[nth].results == [value]
                    && self.uses[&value] == 1
                    && ops[nth].effects().is_pure()
            };
            chain.iter().all(can_sink).then_some(())?;
            let sunk: Vec<Op> = chain.iter().map(|&(nth, _)| ops.remove(nth)).collect();
            head = end - sunk.len();
            ops.splice(head..head, sunk.into_iter().rev());
        }
        ops[head].operands[operand] = place.results[0];
        ops.insert(head, Op { span: delivery.span, ..place });
        Some(())
    }
}
