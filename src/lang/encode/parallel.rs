//! Encodes as `Par` the parallel loops whose body is one write. Any other stays an `Op`, whose
//! reads and writes are ordered by the state.

use super::{Encoder, Known, is_ordered, is_rewritable};
use crate::ir::scope::{Workers, scope_of};
use crate::ir::{Mixed, Op, Pcf, Slice, Tensor, Value};
use crate::lang::{Atom, Head, Index, Origin, Shape};

/// A loop in either spelling.
struct OneWrite<'a> {
    init: Option<Value>,
    dynamic_sizes: &'a [Value],
    /// Each index, its first value, its bound and its step.
    indices: Vec<(Value, Mixed, Mixed, Mixed)>,
    threaded: bool,
    ops: Vec<&'a Op>,
    write: &'a Op,
}

impl<'a> OneWrite<'a> {
    fn of(op: &'a Op) -> Option<Self> {
        let (&[result], body) = (&op.results[..], op.body()) else { return None };
        (is_rewritable(result.ty()) && op.attributes.is_empty()).then_some(())?;
        let (destination, found) = if op.is(Pcf::Loop) {
            let (&destination, indices) = body.args.split_first()?;
            let (writes, ops): (Vec<_>, _) =
                body.without_terminator().iter().partition(|op| op.is(Pcf::WriteSlice));
            let &[write] = &writes[..] else { return None };
            let counted = |(&index, &count)| {
                (index, Mixed::Static(0), Mixed::Dynamic(count), Mixed::Static(1))
            };
            let workers = Some(scope_of(op).ok()?.workers()).filter(|&w| w != Workers::Hardware)?;
            let found = Self {
                init: op.segment(1).first().copied(),
                dynamic_sizes: op.segment(2),
                indices: indices.iter().zip(op.segment(0)).map(counted).collect(),
                threaded: workers == Workers::Threads,
                ops,
                write,
            };
            (destination, found)
        } else {
            let (&destination, indices) = body.args.split_last()?;
            let [write] = &body.ops.last()?.body().ops[..] else { return None };
            (write.is(Tensor::ParallelInsertSlice) && op.attr("mapping").is_none()).then_some(())?;
            let mut dynamic = op.operands.iter().copied();
            let [lower, upper, step] = ["staticLowerBound", "staticUpperBound", "staticStep"]
                .map(|list| Mixed::join(op.ints(list), &mut dynamic));
            let found = Self {
                init: dynamic.next(),
                dynamic_sizes: &[],
                indices: indices
                    .iter()
                    .enumerate()
                    .map(|(k, &i)| (i, lower[k], upper[k], step[k]))
                    .collect(),
                threaded: false,
                ops: body.without_terminator().iter().collect(),
                write,
            };
            (destination, found)
        };
        let keeps_to_itself = |op: &&Op| {
            !op.any(&|inner| inner.operands.contains(&destination))
                && (!is_ordered(op) || Self::of_any(op))
        };
        let written = found.write.operands[0];
        let simple = found.write.operands[1] == destination
            && written != destination
            && is_rewritable(written.ty());
        (simple && found.ops.iter().all(keeps_to_itself)).then_some(found)
    }

    fn of_any(op: &Op) -> bool {
        op.is(Pcf::Loop) && OneWrite::of(op).is_some()
    }
}

impl Encoder {
    pub(super) fn parallel_loop(&mut self, op: &Op) -> Option<()> {
        let found = OneWrite::of(op)?;
        let (result, element) = (op.results[0], op.results[0].ty().element());
        let (init, sizes) = match found.init {
            Some(init) => self.sized(init)?,
            None => {
                let sizes = self.sizes_of(result.ty(), found.dynamic_sizes)?;
                (self.empty(element, &sizes), sizes)
            }
        };
        let (mut counts, mut starts) = (vec![], vec![]);
        for &(index, lower, upper, step) in &found.indices {
            let bounds = self.mixed(&[lower, upper, step]);
            let step = bounds[2].as_constant().filter(|&step| step > 0)?;
            bounds.iter().all(|bound| bound.is_small()).then_some(())?;
            counts.push((bounds[1] - bounds[0]).ceil_div(step));
            starts.push((index, bounds[0], step));
        }
        self.spaces += 1;
        let space = self.space.child(Origin::Loop(self.spaces), counts, found.threaded);
        let outer = (std::mem::replace(&mut self.space, space), self.state);
        for (dim, (value, start, step)) in starts.into_iter().enumerate() {
            let single = space.counts()[dim].is(1);
            let index =
                if single { start } else { start + Index::from(Atom::Var(space, dim)) * step };
            let known = Known { term: self.number(index), sizes: None, index: Some(index) };
            self.known.insert(value, known);
        }
        found.ops.iter().for_each(|op| self.op(op));
        let write = self.write(found.write, &sizes).filter(|_| self.state == outer.1);
        (self.space, self.state) = outer;
        self.span = op.span;
        let term = self.tensor(Head::Par(space), &[init, write?], element, Shape::of(&sizes));
        self.bind_tensor(result, term, sizes);
        Some(())
    }

    fn write(&mut self, op: &Op, destination: &[Index]) -> Option<usize> {
        let (term, sizes) = self.sized(op.operands[0])?;
        let (slice, expected) = self.slice(&Slice::of(op), destination, op.operands[0].ty())?;
        let tile = self.conform(term, &sizes, &expected).filter(|_| !slice.leaves_source())?;
        Some(self.add(Head::Write(slice), &[tile], None, None))
    }
}
