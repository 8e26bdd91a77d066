//! One call from outside: passes the arguments, and holds the results to the calling convention.

use super::array::Array;
use super::code::Program;
use super::layout::{Layout, count};
use super::memory::Origin;
use super::noise::Arithmetic;
use super::team::Seat;
use super::value::Val;
use super::worker::Worker;
use super::{Function, Outcome, RunOptions};
use crate::ir::loops::is_marked_noalias;
use crate::{Error, Result};
use std::collections::BTreeSet;

impl Function<'_> {
    /// Runs a lowered form of `original`, and holds it to the calling convention that this implies.
    pub(crate) fn interpret_as(
        &self,
        original: &Function,
        inputs: &[Array],
        options: &RunOptions,
    ) -> Result<Outcome> {
        let (inputs, program) = (self.accept(inputs)?, Program::new(self.parent));
        let mut worker = Worker {
            program: &program,
            options,
            world: Box::default(),
            slots: vec![],
            stack: vec![],
            nests: vec![],
            calls: 0,
            seat: Seat::Alone,
            gpu_thread: None,
        };
        worker.world.arithmetic = Arithmetic::new(options.probe);
        worker.world.random.seed(options.seed);
        worker.world.memory.span = self.op.span;
        worker.world.memory.reads = options.record_reads.then(BTreeSet::new);
        let outcome = self.pass(&mut worker, original, inputs).and_then(|args| {
            let results = worker.call(self.name(), args.clone())?;
            self.collect(&mut worker, original, &args, &results)
        });
        outcome.map_err(|error| self.module.locate(error.or_at(worker.world.memory.span)))
    }

    fn pass(
        &self,
        worker: &mut Worker,
        original: &Function,
        inputs: Vec<Array>,
    ) -> Result<Vec<Val>> {
        let (mut args, stated) = (Vec::<Val>::new(), original.argument_types());
        let kept = original.kept_tensors(worker.options.donate);
        for (position, (input, ty)) in inputs.into_iter().zip(self.argument_types()).enumerate() {
            let may_alias = |position: usize| {
                worker.options.alias_memrefs
                    && stated.get(position).is_some_and(|ty| ty.is_memref())
                    && !is_marked_noalias(original.op, position)
            };
            let is_twin = |&other: &usize| {
                may_alias(position)
                    && may_alias(other)
                    && stated[other] == stated[position]
                    && args[other].sizes() == input.shape
            };
            args.push(if let Some(twin) = (0..position).find(is_twin) {
                args[twin].clone()
            } else if ty.is_memref() {
                let view = worker.spill(ty, &input, Origin::Argument(position), None)?;
                worker.world.memory.buffers[view.buffer].read_only =
                    kept.get(position) == Some(&true);
                view.into()
            } else if ty == ty.element() {
                Val::element(ty, &input.cells)
            } else {
                input.into()
            });
        }
        Ok(args)
    }

    fn collect(
        &self,
        worker: &mut Worker,
        original: &Function,
        args: &[Val],
        results: &[Val],
    ) -> Result<Outcome> {
        let reads = worker.world.memory.reads.take().unwrap_or_default();
        let (mut outcome, mut returned) =
            (Outcome { reads, steps: worker.world.steps, ..Outcome::default() }, vec![]);
        for (position, (value, ty)) in results.iter().zip(self.result_types()).enumerate() {
            outcome.results.push(match value {
                Val::Scalar(cell) => Array::scalar(ty.element(), *cell),
                _ => worker.duplicate(value)?,
            });
            let Val::Ref(view) = value else { continue };
            let (buffer, sizes) = (&worker.world.memory.buffers[view.buffer], &view.layout.sizes);
            let is_whole = buffer.cells.len() as i64 == count(sizes) * view.width
                && view.layout.positions() == Layout::row_major(sizes).positions();
            let is_own = buffer.origin == Origin::Heap
                && buffer.freed_at.is_none()
                && !returned.contains(&view.buffer);
            if original.result_types().get(position).is_some_and(|ty| ty.is_tensor())
                && !(is_whole && is_own || worker.options.any_results)
            {
                return Err(Error::new(format!(
                    "result {position} is not a whole allocation of its own"
                )));
            }
            returned.push(view.buffer);
        }
        for (position, (value, ty)) in args.iter().zip(original.argument_types()).enumerate() {
            if ty.is_memref() {
                outcome.memrefs.push((position, worker.duplicate(value)?));
            }
        }
        outcome.globals = worker.final_globals()?;
        let (memory, arithmetic) = (&worker.world.memory, &worker.world.arithmetic);
        let memrefs = outcome.memrefs.iter_mut().map(|(_, array)| array);
        let arrays = outcome.results.iter_mut().chain(memrefs).chain(outcome.globals.values_mut());
        arrays.for_each(|array| arithmetic.untag(array));
        let mut buffers = memory.buffers.iter().enumerate();
        let leaked = buffers.find(|(id, buffer)| {
            buffer.origin == Origin::Heap && buffer.freed_at.is_none() && !returned.contains(id)
        });
        outcome.leak = leaked.map(|(_, buffer)| {
            self.module.locate(Error::at(
                buffer.allocated_at,
                "leak: this buffer is neither freed nor returned",
            ))
        });
        Ok(Outcome {
            bytes_allocated: memory.bytes_allocated,
            bytes_copied: memory.bytes_copied,
            has_varied: arithmetic.has_varied(),
            ..outcome
        })
    }
}
