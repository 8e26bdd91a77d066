//! Encodes a parallel region as one `Par` for each result, if all that it does is write slices of
//! its results and read slices that still hold their initial elements. Any other region stays an
//! `Op`, whose reads and writes are ordered by the state.

use super::{Encoder, Known, is_rewritable};
use crate::ir::loops::{BALANCED, THREADED};
use crate::ir::scope::{Workers, scope_of};
use crate::ir::{Cf, Mixed, Op, OpKind, Pcf, Region, Scf, Slice, Tensor, Value, with_stack};
use crate::lang::source::Position;
use crate::lang::{Access, Atom, Head, Index, Origin, Shape, Space, never_overlaps};

/// Stands for a reference's run-time size, which no write needs.
const UNKNOWN_SIZE: i64 = 1 << 40;

/// A result, while the region's body is encoded.
struct Destination {
    reference: Value,
    init: Position,
    sizes: Vec<Index>,
    written: Vec<Access>,
    read: Vec<Access>,
}

/// For each destination, the writes to it, if there are any.
type Writes = Vec<Option<Position>>;

impl Encoder {
    pub(super) fn parallel_region(&mut self, op: &Op) -> Option<()> {
        let on_tensors =
            !op.results.is_empty() && op.results.iter().all(|result| is_rewritable(result.ty()));
        // Trying each region once keeps nests of them from taking exponential time.
        (on_tensors && self.refused.insert(op)).then_some(())?;
        let outer = (self.space, self.state);
        let lifted = self.lift(op).filter(|_| self.state == outer.1);
        ((self.space, self.state), self.span) = (outer, op.span);
        let (space, destinations, writes) = lifted?;
        self.refused.remove(&std::ptr::from_ref(op));
        for ((&result, Destination { init, sizes, .. }), writes) in
            op.results.iter().zip(destinations).zip(writes)
        {
            let (element, shape) = (result.ty().element(), Shape::of(&sizes));
            let term = writes.map_or(init, |writes| {
                self.tensor(Head::Par(space), &[init, writes], element, shape)
            });
            self.bind_tensor(result, term, sizes);
        }
        Some(())
    }

    /// A `pcf.write_slice` of a tensor to a reference that no `Par` owns.
    pub(super) fn commit(&mut self, op: &Op) -> Option<()> {
        let shape = op.operands[1].ty().shape().iter();
        let sizes: Vec<Index> = shape.map(|size| size.unwrap_or(UNKNOWN_SIZE).into()).collect();
        let (write, _) = self.write(op, &sizes).filter(|_| op.attributes.is_empty())?;
        self.state = self.add(
            Head::Commit,
            &[self.state, self.known[&op.operands[1]].term, write],
            None,
            None,
        );
        Some(())
    }

    fn lift(&mut self, op: &Op) -> Option<(Space, Vec<Destination>, Writes)> {
        let region = op
            .regions
            .last()
            .filter(|_| op.regions.len() == 1 || op.regions[0].blocks.is_empty())?;
        let args = &region.blocks.first()?.args;
        let (references, indices) = match op.is(Scf::Forall) {
            true => {
                (&args[args.len() - op.results.len()..], &args[..args.len() - op.results.len()])
            }
            false => args.split_at(op.results.len()),
        };
        let mut destinations = self.destinations(op, references)?;
        let space = self.enter(op, indices)?;
        let writes = self.sequence(region, 0, &mut destinations)?;
        // A worker of `pcf.generic` runs once, and to meet another's write would be a race.
        let sees_init = |to: &Destination| {
            let own_slice = |&read: &Access| {
                to.written.iter().all(|&slice| slice == read && never_overlaps(space, slice))
            };
            op.is(Pcf::Generic) || to.read.iter().all(own_slice)
        };
        destinations.iter().all(sees_init).then_some((space, destinations, writes))
    }

    fn destinations(&mut self, op: &Op, references: &[Value]) -> Option<Vec<Destination>> {
        let (mut inits, mut dynamic) = match op.kind {
            OpKind::Pcf(Pcf::Generic) => (op.segment(0), op.segment(1)),
            OpKind::Pcf(_) => (op.segment(1), op.segment(2)),
            _ => (op.segment(3), &[][..]),
        };
        let mut destinations = vec![];
        for (number, (&reference, result)) in references.iter().zip(&op.results).enumerate() {
            let tied = op.attr("is_tied").and_then(|tied| tied.as_array()?.get(number)?.as_int())
                != Some(0);
            let (init, sizes) = if tied {
                self.sized(*inits.split_off_first()?)?
            } else {
                let count = result.ty().dynamic_dims();
                let sizes = self.sizes_of(result.ty(), dynamic.split_off(..count)?)?;
                (self.empty(result.ty().element(), &sizes), sizes)
            };
            destinations.push(Destination {
                reference,
                init,
                sizes,
                written: vec![],
                read: vec![],
            });
        }
        Some(destinations)
    }

    /// Opens a region's space and binds its indices.
    fn enter(&mut self, op: &Op, indices: &[Value]) -> Option<Space> {
        let workers = match op.is(Scf::Forall) {
            true if op.attr(THREADED).is_some() => Workers::Threads,
            true => Workers::One,
            false => scope_of(op).ok()?.workers(),
        };
        let is_plain = |name: &String| name == BALANCED || name == THREADED && op.is(Scf::Forall);
        (op.attributes.keys().all(is_plain) && op.attr("mapping").is_none()).then_some(())?;
        let ranges = self.ranges(op)?;
        let counts =
            ranges.iter().map(|&(lower, upper, step)| (upper - lower).ceil_div(step)).collect();
        self.spaces += 1;
        let space = self.space.child(Origin::Loop(self.spaces), counts, workers != Workers::One);
        self.source.loops.insert(space, op.without_nested_ops());
        self.space = space;
        for (dim, &value) in indices.iter().enumerate() {
            let index = match ranges.get(dim) {
                Some(&(lower, ..)) if space.counts()[dim].is(1) => lower,
                Some(&(lower, _, step)) => lower + Index::from(Atom::Var(space, dim)) * step,
                // The ids of the one worker, and then the counts.
                None if workers == Workers::One => i64::from(2 * dim >= indices.len()).into(),
                None => {
                    self.bind_opaque(value, Head::Param(space, dim), &[]);
                    continue;
                }
            };
            let known = Known { term: self.number(index), sizes: None, index: Some(index) };
            self.known.insert(value, known);
        }
        Some(space)
    }

    /// The first value, the bound and the step of each index.
    fn ranges(&self, op: &Op) -> Option<Vec<(Index, Index, i64)>> {
        let mut dynamic = op.operands.iter().copied();
        let [lower, upper, steps] = match op.kind {
            OpKind::Pcf(Pcf::Generic) => return Some(vec![]),
            OpKind::Pcf(_) => {
                let counts: Vec<Mixed> =
                    op.segment(0).iter().copied().map(Mixed::Dynamic).collect();
                let Slice { offsets, sizes, strides } = Slice::whole(&counts);
                [offsets, sizes, strides]
            }
            _ => ["staticLowerBound", "staticUpperBound", "staticStep"]
                .map(|list| Mixed::join(op.ints(list), &mut dynamic)),
        }
        .map(|list| self.mixed(&list));
        let range = |dim: usize| {
            let step = steps[dim].as_constant().filter(|&step| step > 0)?;
            [lower[dim], upper[dim], steps[dim]]
                .iter()
                .all(|index| index.is_small())
                .then_some((lower[dim], upper[dim], step))
        };
        (0..upper.len()).map(range).collect()
    }

    fn sequence(
        &mut self,
        region: &Region,
        block: usize,
        destinations: &mut [Destination],
    ) -> Option<Writes> {
        let mut all: Writes = vec![None; destinations.len()];
        for op in &region.blocks[block].ops {
            self.span = op.span;
            let next = with_stack(|| self.statement(region, op, destinations))?;
            self.append(&mut all, next);
        }
        Some(all)
    }

    fn append(&mut self, all: &mut Writes, next: Writes) {
        for (all, next) in all.iter_mut().zip(next) {
            *all = match (*all, next) {
                (Some(first), Some(second)) => {
                    Some(self.add(Head::Then, &[first, second], None, None))
                }
                (first, second) => first.or(second),
            };
        }
    }

    fn statement(
        &mut self,
        region: &Region,
        op: &Op,
        destinations: &mut [Destination],
    ) -> Option<Writes> {
        let mut writes: Writes = vec![None; destinations.len()];
        let find = |value: &Value| destinations.iter().position(|to| to.reference == *value);
        let touches = op.any(&|inner| inner.operands.iter().any(|operand| find(operand).is_some()));
        match op.kind {
            OpKind::Pcf(Pcf::Return) | OpKind::Scf(Scf::Yield) => {}
            OpKind::Scf(Scf::InParallel) => return self.sequence(&op.regions[0], 0, destinations),
            OpKind::Cf(Cf::CondBr) | OpKind::Pcf(Pcf::CondReturn) => {
                let condition = Some(op.operands[0]).filter(|_| op.operands.len() == 1)?;
                for (arm, &block) in op.successors.iter().enumerate() {
                    let jumps = region
                        .blocks
                        .iter()
                        .flat_map(|from| from.ops.last())
                        .flat_map(|last| &last.successors);
                    (jumps.filter(|&&to| to == block).count() == 1).then_some(())?;
                    let next = self.guarded(
                        (condition, arm == 0 && op.is(Cf::CondBr)),
                        region,
                        block,
                        destinations,
                    )?;
                    self.append(&mut writes, next);
                }
            }
            _ if !op.successors.is_empty() => return None,
            _ if !touches => self.op(op),
            OpKind::Pcf(Pcf::WriteSlice) | OpKind::Tensor(Tensor::ParallelInsertSlice) => {
                let number = find(&op.operands[1]).filter(|_| find(&op.operands[0]).is_none())?;
                let (write, slice) = self.write(op, &destinations[number].sizes)?;
                destinations[number].written.push(slice);
                writes[number] = Some(write);
            }
            OpKind::Pcf(Pcf::ReadSlice) | OpKind::Tensor(Tensor::ExtractSlice) => {
                let (from, result) = (&mut destinations[find(&op.operands[0])?], op.results[0]);
                let (slice, sizes) = self.slice(&Slice::of(op), &from.sizes, result.ty())?;
                (is_rewritable(result.ty())
                    && from.written.iter().all(|&earlier| earlier.is_apart_from(slice)))
                .then_some(())?;
                from.read.push(slice);
                let term = self.view(from.init, slice)?;
                self.bind_tensor(result, term, sizes);
            }
            OpKind::Scf(Scf::If) if op.results.is_empty() => {
                for (arm, region) in
                    op.regions.iter().enumerate().filter(|(_, region)| !region.blocks.is_empty())
                {
                    let next = self.guarded((op.operands[0], arm == 0), region, 0, destinations)?;
                    self.append(&mut writes, next);
                }
            }
            OpKind::Pcf(Pcf::Loop)
                if op.results.is_empty() && !op.any(&|inner| inner.is(Pcf::ReadSlice)) =>
            {
                let (outer, space) = (self.space, self.enter(op, &op.body().args)?);
                let inner = self.sequence(&op.regions[0], 0, destinations)?;
                self.space = outer;
                return Some(
                    inner
                        .into_iter()
                        .map(|w| Some(self.add(Head::Nest(space), &[w?], None, None)))
                        .collect(),
                );
            }
            _ => return None,
        }
        Some(writes)
    }

    fn guarded(
        &mut self,
        (condition, holds): (Value, bool),
        region: &Region,
        block: usize,
        destinations: &mut [Destination],
    ) -> Option<Writes> {
        self.spaces += 1;
        let (outer, space) =
            (self.space, self.space.child(Origin::Block(self.spaces), vec![], false));
        self.space = space;
        let inner = self.sequence(region, block, destinations)?;
        self.space = outer;
        let (head, condition) = (Head::When(space, holds), self.known[&condition].term);
        Some(
            inner
                .into_iter()
                .map(|writes| Some(self.add(head, &[condition, writes?], None, None)))
                .collect(),
        )
    }

    fn write(&mut self, op: &Op, destination: &[Index]) -> Option<(Position, Access)> {
        let (term, sizes) = self.sized(op.operands[0])?;
        let (slice, expected) = self.slice(&Slice::of(op), destination, op.operands[0].ty())?;
        let tile = self
            .conform(term, &sizes, &expected)
            .filter(|_| slice.is_slice() && !slice.leaves_source())?;
        Some((self.add(Head::Write(slice), &[tile], None, None), slice))
    }
}
