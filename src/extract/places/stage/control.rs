//! Stages branches, loops and parallel regions.

use super::{Join, Stager, tensors};
use crate::ir::{Attr, Block, Builder, Mixed, Op, Pcf, Region, Scf, Tensor, Value};
use crate::{Error, Result};

impl Stager<'_> {
    /// Adds one join for each position of the lists.
    pub(super) fn join(
        &mut self,
        group: usize,
        inputs: &[Vec<Value>],
        outputs: &[Vec<Value>],
        acyclic: bool,
    ) {
        for nth in 0..outputs[0].len() {
            let column = |lists: &[Vec<Value>]| lists.iter().map(|list| list[nth]).collect();
            let (inputs, outputs): (Vec<Value>, Vec<Value>) = (column(inputs), column(outputs));
            let steady = outputs[0].ty().static_count().is_some();
            if let Some(&first) = inputs.first().filter(|_| acyclic) {
                self.staged.inherit_space(outputs[0], first);
            }
            for &value in inputs.iter().chain(&outputs[1..]) {
                self.staged.spaces.remove(&value);
                self.staged.inherit_space(value, outputs[0]);
            }
            self.staged.joins.push(Join {
                inputs,
                outputs,
                steady,
                acyclic,
                confined: false,
                group,
            });
        }
    }

    pub(super) fn branch(&mut self, op: &mut Op) -> Result<()> {
        let mut inputs = vec![];
        for region in &mut op.regions {
            self.region(region, &mut |stager, b, exit| {
                inputs.push(stager.stage_operands(b, exit, false));
            })?;
        }
        let first = self.staged.joins.len();
        self.join(first, &inputs, &[tensors(&op.results)], true);
        // Sizes that two regions agree on come from outside both.
        for nth in (first..self.staged.joins.len()).filter(|_| op.regions.len() > 1) {
            let Join { inputs, outputs, .. } = self.staged.joins[nth].clone();
            let sizes: Vec<_> = inputs.iter().map(|&v| self.staged.sizes(v)).collect();
            if sizes.iter().all(|each| *each == sizes[0]) {
                self.staged.joins[nth].steady = true;
                self.staged.inherit(outputs[0], inputs[0]);
            }
        }
        Ok(())
    }

    pub(super) fn sequential_loop(&mut self, b: &mut Builder, op: &mut Op) -> Result<()> {
        let first = if op.is(Scf::For) { self.for_loop(b, op)? } else { self.while_loop(b, op)? };
        for join in &mut self.staged.joins[first..] {
            join.confined = !self.context.convention.loops_pass_buffers;
            if join.confined && !join.steady {
                return Err(op.error("carries a tensor whose size may change, which needs allow-return-allocs-from-loops"));
            }
        }
        Ok(())
    }

    fn carried_region(&mut self, region: &mut Region) -> Result<Vec<Value>> {
        let mut passed = vec![];
        self.region(region, &mut |stager, b, exit| passed = stager.stage_carried(b, exit))?;
        Ok(passed)
    }

    /// Returns the position of its first join.
    fn for_loop(&mut self, b: &mut Builder, op: &mut Op) -> Result<usize> {
        let (inits, args) = (self.stage_operands(b, op, true), tensors(&op.body().args));
        args.iter().zip(&inits).for_each(|(&arg, &init)| self.staged.inherit_space(arg, init));
        let nexts = self.carried_region(&mut op.regions[0])?;
        let first = self.staged.joins.len();
        self.join(first, &[inits, nexts], &[args, tensors(&op.results)], false);
        for nth in first..self.staged.joins.len() {
            let Join { inputs, outputs, .. } = self.staged.joins[nth].clone();
            let [init, next, arg] =
                [inputs[0], inputs[1], outputs[0]].map(|v| self.staged.sizes(v));
            if (0..init.len()).all(|dim| next[dim] == arg[dim] || next[dim] == init[dim]) {
                self.settle(b, nth, inputs[0]);
            }
        }
        Ok(first)
    }

    /// Records that a loop's join keeps the sizes of `init`.
    fn settle(&mut self, b: &mut Builder, join: usize, init: Value) {
        self.staged.joins[join].steady = true;
        let outputs = self.staged.joins[join].outputs.clone();
        for (inside, outside) in
            self.staged.sizes(outputs[0]).into_iter().zip(self.staged.sizes(init))
        {
            if let Mixed::Dynamic(inside) = inside
                && let Mixed::Dynamic(outside) = self.materialise(b, outside)
            {
                self.renamed.insert(inside, outside);
            }
        }
        let sizes = self.staged.sizes(init);
        outputs[1..].iter().for_each(|&result| self.staged.set_sizes(result, &sizes));
    }

    /// Returns the position of its first join.
    fn while_loop(&mut self, b: &mut Builder, op: &mut Op) -> Result<usize> {
        let inits = self.stage_operands(b, op, true);
        let [before, after] = [0, 1].map(|nth| tensors(&op.regions[nth].blocks[0].args));
        before.iter().zip(&inits).for_each(|(&arg, &init)| self.staged.inherit_space(arg, init));
        let tested = self.carried_region(&mut op.regions[0])?;
        after.iter().zip(&tested).for_each(|(&arg, &input)| self.staged.inherit_space(arg, input));
        let nexts = self.carried_region(&mut op.regions[1])?;
        let group = self.staged.joins.len();
        let sizes =
            |values: &[Value]| values.iter().map(|&v| self.staged.sizes(v)).collect::<Vec<_>>();
        let steady = sizes(&tested) == sizes(&before)
            && sizes(&nexts) == sizes(&after)
            && after.len() == before.len();
        self.join(group, &[inits.clone(), nexts], &[before], false);
        self.join(group, &[tested], &[after, tensors(&op.results)], false);
        // Each tensor keeps its position and its sizes all the way round.
        for nth in (0..2 * inits.len()).filter(|_| steady) {
            self.settle(b, group + nth, inits[nth % inits.len()]);
        }
        Ok(group)
    }

    fn share(&mut self, init: Value, arg: Value, result: Value) {
        self.staged.inherit(arg, init);
        self.staged.inherit(result, init);
        self.staged.shared.insert(arg, init);
    }

    /// The inserts move out of the terminator, to the end of the body.
    pub(super) fn forall(&mut self, b: &mut Builder, op: &mut Op) -> Result<()> {
        let (inits, args) = (self.stage_operands(b, op, true), tensors(&op.body().args));
        (0..inits.len()).for_each(|nth| self.share(inits[nth], args[nth], op.results[nth]));
        self.region(&mut op.regions[0], &mut |stager, b, exit| {
            let mut inserts = std::mem::take(&mut exit.body_mut().ops);
            for insert in inserts.iter_mut().filter(|op| op.is(Tensor::ParallelInsertSlice)) {
                b.span = insert.span;
                stager.copy(b, &mut insert.operands[0], true);
            }
            b.ops.extend(inserts);
        })
    }

    /// Every tensor result gets tied to an operand.
    pub(super) fn pcf(&mut self, b: &mut Builder, op: &mut Op) -> Result<()> {
        let counted = usize::from(op.is(Pcf::Loop));
        let (mut tied, mut sizes) = (op.segment(counted).iter(), op.segment(counted + 1));
        let flags = op.attr("is_tied").and_then(Attr::as_array).unwrap_or_default();
        let args = &op.regions[op.regions.len() - 1].blocks[0].args;
        let refs = &args[op.int("num_leading_args").unwrap_or(0) as usize..];
        let (mut inits, mut kept_sizes, mut new_flags) = (vec![], vec![], vec![]);
        for ((&result, flag), &arg) in op.results.iter().zip(flags).zip(refs) {
            let ty = result.ty();
            let mut init = (flag.as_int() == Some(1)).then(|| tied.next().copied()).flatten();
            if init.is_none() {
                let own;
                (own, sizes) = sizes.split_at(ty.shape().iter().filter(|d| d.is_none()).count());
                match ty.is_tensor() {
                    true => init = Some(self.empty(b, ty, &Mixed::sizes(ty, own))),
                    false => kept_sizes.extend(own),
                }
            }
            if let Some(init) = init.as_mut().filter(|_| ty.is_tensor()) {
                self.copy(b, init, true);
                self.share(*init, arg, result);
            }
            new_flags.push(Attr::bool(init.is_some()));
            inits.extend(init);
        }
        let groups = [op.segment(0), &inits, &kept_sizes];
        let rebuilt = Op::segmented(op.kind, &groups[1 - counted..], &[])
            .with("is_tied", Attr::Array(new_flags));
        op.operands = rebuilt.operands;
        op.properties.extend(rebuilt.properties);
        let yields_tensors = |block: &Block| !tensors(block.yielded()).is_empty();
        if op.blocks().any(yields_tensors) {
            return Err(Error::at(op.span, "cannot bufferize a tensor that an initializer yields"));
        }
        op.regions.iter_mut().try_for_each(|region| self.region(region, &mut |_, _, _| {}))
    }
}
