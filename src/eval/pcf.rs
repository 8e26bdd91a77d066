//! The `pcf` ops. A `pcf.sref` is a view of a buffer.

use super::code::Code;
use super::control::Space;
use super::layout::{Layout, for_each_point};
use super::memory::{Origin, View};
use super::value::{Val, indices, segment, sizes, window};
use super::worker::{Worker, unsupported};
use crate::Result;
use crate::ir::scope::{Workers, scope_of};
use crate::ir::{Attr, Builder, Op, Pcf, Value};

/// Whether the op's scope has several workers.
fn is_parallel(op: &Op) -> Result<bool> {
    let scope = scope_of(op)?;
    // A scope that cannot say who its workers are has none to run on.
    scope.worker(&mut Builder::at(op.span))?;
    Ok(scope.workers() != Workers::One)
}

impl Worker<'_> {
    pub fn pcf(&mut self, kind: Pcf, code: &Code, args: &[Val]) -> Result<Vec<Val>> {
        let op = code.op;
        Ok(match kind {
            Pcf::Alloc => {
                let ty = code.result_type();
                vec![self.allocate(ty, &sizes(ty, &mut args.iter())?, Origin::Stack, None)?.into()]
            }
            Pcf::Generic | Pcf::Loop => self.scoped(|worker| worker.distribute(code, args))?,
            Pcf::GetMemref => vec![slice(op, args)?.into()],
            Pcf::ReadSlice if code.result_type().is_vector() => {
                let (source, mut vector) = (slice(op, args)?, self.blank(code.result_type(), &[])?);
                for_each_point(&overlap(&source.layout, &vector.shape), |point| {
                    vector.set(point, self.world.memory.load_at(&source, point)?.cells()?)
                })?;
                vec![vector.into()]
            }
            Pcf::ReadSlice => vec![self.duplicate(&slice(op, args)?.into())?.into()],
            Pcf::WriteSlice => {
                let (target, memory) = (slice(op, &args[1..])?, &mut self.world.memory);
                match &args[0] {
                    Val::Ref(source) => memory.copy(source, &target)?,
                    Val::Dense(vector) if op.operands[0].ty().is_vector() => {
                        for_each_point(&overlap(&target.layout, &vector.shape), |point| {
                            memory.store_at(&target, point, &Val::Scalar(vector.at(point)?))
                        })?
                    }
                    tensor => memory.write(&target, tensor.dense()?)?,
                }
                vec![]
            }
            _ => return Err(unsupported(op.kind)),
        })
    }

    fn distribute(&mut self, code: &Code, args: &[Val]) -> Result<Vec<Val>> {
        let (op, parallel) = (code.op, is_parallel(code.op)?);
        let refs = self.result_refs(op, args)?;
        if op.is(Pcf::Loop) {
            let counts = indices(segment(op, args, 0))?;
            let space = Space::new(&vec![0; counts.len()], &counts, &vec![1; counts.len()])?;
            let job = |worker: &mut Worker, nth| {
                worker.region(&code.regions[0], [&refs[..], &space.point(nth)].concat()).map(drop)
            };
            match parallel {
                true => self.team(code, space.count(), &job)?,
                false => {
                    (0..space.count()).try_for_each(|nth| self.scoped(|worker| job(worker, nth)))?
                }
            }
        } else {
            let leading = self.region(&code.regions[0], vec![])?;
            let size = if parallel { self.options.workers.into() } else { 1 };
            // All workers lie along the first dimension.
            let dims = op.int("num_index_args").unwrap_or(0) / 2;
            let along = |first: i64, rest: i64| {
                (0..dims).map(move |dim| Val::from(if dim == 0 { first } else { rest }))
            };
            self.team(code, size, &|worker, id| {
                let args =
                    leading.iter().chain(&refs).cloned().chain(along(id, 0)).chain(along(size, 1));
                worker.region(&code.regions[1], args.collect()).map(drop)
            })?;
        }
        let finish = |(value, result): (Val, &Value)| match result.ty().is_tensor() {
            true => self.duplicate(&value).map(Val::from),
            false => Ok(value),
        };
        refs.into_iter().zip(&op.results).map(finish).collect()
    }

    /// The storage of each result: its init's, a copy of that, or new.
    fn result_refs(&mut self, op: &Op, args: &[Val]) -> Result<Vec<Val>> {
        let first = usize::from(op.is(Pcf::Loop));
        let (mut inits, mut dynamic) =
            (segment(op, args, first).iter(), segment(op, args, first + 1).iter());
        let tied = op.attr("is_tied").and_then(Attr::as_array).unwrap_or_default();
        let mut refs = vec![];
        for (result, tied) in op.results.iter().zip(tied) {
            let ty = result.ty();
            refs.push(match (tied.as_int() != Some(0)).then(|| inits.next()).flatten() {
                Some(Val::Dense(init)) => self.spill(ty, init, Origin::Stack, None)?.into(),
                Some(memref) => memref.clone(),
                None => {
                    let origin = if ty.is_tensor() { Origin::Stack } else { Origin::Heap };
                    self.allocate(ty, &sizes(ty, &mut dynamic)?, origin, None)?.into()
                }
            });
        }
        Ok(refs)
    }
}

/// `args` are the reference, then the slice's operands.
fn slice(op: &Op, args: &[Val]) -> Result<View> {
    let whole = args[0].view()?;
    Ok(whole.with(whole.layout.slice(&window(op, &args[1..])?)?))
}

/// A vector may be larger than its slice.
fn overlap(slice: &Layout, vector: &[i64]) -> Vec<i64> {
    slice.sizes.iter().zip(vector).map(|(a, b)| *a.min(b)).collect()
}
