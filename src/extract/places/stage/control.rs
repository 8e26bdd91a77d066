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
                lane: nth,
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

    /// Stages the first values of what a loop carries, and returns them with its arguments.
    fn enter_loop(&mut self, b: &mut Builder, op: &mut Op) -> [Vec<Value>; 2] {
        let (inits, args) = (self.stage_operands(b, op, true), tensors(&op.body().args));
        for (&arg, &init) in args.iter().zip(&inits) {
            match self.guessed.contains(&arg) {
                true => self.staged.inherit(arg, init),
                false => self.staged.inherit_space(arg, init),
            }
        }
        [inits, args]
    }

    /// Gives up the guesses that the next values refute. The joins from `first` on are the loop's.
    fn check_guesses(&mut self, first: usize, count: usize) {
        for nth in first..first + count {
            let Join { inputs, outputs, .. } = self.staged.joins[nth].clone();
            if !self.guessed.contains(&outputs[0]) {
                continue;
            }
            if self.staged.sizes(inputs[0]) != self.staged.sizes(inputs[1]) {
                self.guessed.remove(&outputs[0]);
            }
            self.staged.joins[nth].steady = true;
            outputs[1..].iter().for_each(|&result| self.staged.inherit(result, outputs[0]));
        }
    }

    /// Returns the position of its first join.
    fn for_loop(&mut self, b: &mut Builder, op: &mut Op) -> Result<usize> {
        let [inits, args] = self.enter_loop(b, op);
        let nexts = self.carried_region(&mut op.regions[0])?;
        let (first, count) = (self.staged.joins.len(), inits.len());
        self.join(first, &[inits, nexts], &[args, tensors(&op.results)], false);
        self.check_guesses(first, count);
        Ok(first)
    }

    /// Returns the position of its first join.
    fn while_loop(&mut self, b: &mut Builder, op: &mut Op) -> Result<usize> {
        let [inits, before] = self.enter_loop(b, op);
        let tested = self.carried_region(&mut op.regions[0])?;
        let (after, results) = (tensors(&op.regions[1].blocks[0].args), tensors(&op.results));
        let (inside, mut steady) = (op.defined_within(), vec![]);
        for ((&input, &arg), &result) in tested.iter().zip(&after).zip(&results) {
            let sizes = Mixed::split(&self.staged.sizes(input)).1;
            let is_steady = !sizes.iter().any(|size| inside.contains(size));
            steady.push(is_steady);
            match is_steady {
                true => [arg, result].into_iter().for_each(|v| self.staged.inherit(v, input)),
                false => self.staged.inherit_space(arg, input),
            }
        }
        let nexts = self.carried_region(&mut op.regions[1])?;
        let (first, count) = (self.staged.joins.len(), inits.len());
        self.join(first, &[inits, nexts], &[before], false);
        self.check_guesses(first, count);
        self.join(first, &[tested], &[after, results], false);
        for (join, steady) in self.staged.joins[first + count..].iter_mut().zip(steady) {
            join.steady = steady;
        }
        Ok(first)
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
        let refs = &args[op.leading_args()..];
        let (mut inits, mut kept_sizes, mut new_flags) = (vec![], vec![], vec![]);
        for ((&result, flag), &arg) in op.results.iter().zip(flags).zip(refs) {
            let ty = result.ty();
            let mut init = (flag.as_int() == Some(1)).then(|| tied.next().copied()).flatten();
            if init.is_none() {
                let own;
                (own, sizes) = sizes.split_at(ty.dynamic_dims());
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
