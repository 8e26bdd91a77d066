//! Decodes parallel regions and their writes into PCF.

use super::{Decoder, Frame};
use crate::ir::loops::BALANCED;
use crate::ir::scope::{Scope, Sequential, SyncOnReturn, SyncScope, Workgroup};
use crate::ir::{
    Arith, Attr, Block, Mixed, Op, Pcf, Region, Scf, Slice, Type, TypeKind, Value, with_stack,
};
use crate::lang::program::{Step, Term};
use crate::lang::source::Position;
use crate::lang::{Access, Head, Space, never_overlaps};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// An iteration's own slice of a result, while it still holds the initial elements.
pub(super) struct Unwritten {
    init: Arc<Term>,
    slice: Access,
    reference: Value,
}

/// A result's reference, and the writes to it.
type Output<'a> = (Value, &'a Arc<Term>);

/// Whether a region needs no other run of itself, and nothing from `position` on.
fn stands_alone(region: &Arc<Term>, space: Space, position: Position) -> bool {
    let mut alone = true;
    region.walk(&mut FxHashMap::default(), &mut |term| {
        let is_another = matches!(term.step, Step::Node(Head::Par(other)) if other == space)
            && !Arc::ptr_eq(term, region);
        alone &= !is_another && term.inputs().iter().all(|&input| input < position);
    });
    alone
}

impl Decoder<'_> {
    /// Runs the `Par` terms of one space as one region, so that they share their work. It looks in
    /// the next of the input's terms to be computed, and in the `Par` terms right after it.
    pub(super) fn merge_siblings(&mut self, positions: &[Position]) {
        let (program, first, here) = (self.program, positions[0], self.frame().space);
        let stated_space = |term: &Term| match term.step {
            Step::Node(Head::Par(space)) => {
                Some(space).filter(|space| space.loop_number().is_some())
            }
            _ => None,
        };
        let leading = stated_space(&program.terms[&first]);
        let neighbours = positions[1..]
            .iter()
            .take_while(|p| leading.is_some() && stated_space(&program.terms[p]) == leading);
        let (mut seen, mut regions) =
            (FxHashMap::default(), IndexMap::<Space, Vec<&Arc<Term>>>::new());
        for position in positions[..1].iter().chain(neighbours) {
            program.terms[position].walk(&mut seen, &mut |term| {
                let is_due = term.space == here
                    && !self.frames[self.frames.len() - 1].terms.contains_key(&Arc::as_ptr(term));
                if let Some(space) =
                    stated_space(term).filter(|&space| is_due && stands_alone(term, space, first))
                {
                    regions.entry(space).or_default().push(term);
                }
            });
        }
        for (space, mut siblings) in regions {
            // An earlier region may have needed one of them.
            siblings.retain(|&term| {
                !self.frames[self.frames.len() - 1].terms.contains_key(&Arc::as_ptr(term))
            });
            if siblings.len() > 1 {
                self.builder().span = self.source.loops[&space].span;
                let operands: Vec<_> = siblings.iter().map(|term| &term.operands[..]).collect();
                for (term, result) in siblings.iter().zip(self.parallel_region(space, &operands)) {
                    self.frame().terms.insert(Arc::as_ptr(term), vec![result]);
                }
            }
        }
    }

    /// Each of `results` is an initial tensor and its writes.
    pub(super) fn parallel_region(&mut self, space: Space, results: &[&[Arc<Term>]]) -> Vec<Value> {
        let (mut inits, mut outputs, mut unwritten) = (vec![], vec![], vec![]);
        let mut is_balanced = false;
        for operands in results {
            let (init, mut writes) = (&operands[0], &operands[1]);
            if let Step::Node(Head::Balanced) = writes.step {
                (writes, is_balanced) = (&writes.operands[0], true);
            }
            let slice = writes.last_slice().expect("writes end in a write");
            let value = self.shaped(init, slice.source);
            let (shape, element) = (value.ty().shape().to_vec(), value.ty().element());
            let sref = TypeKind::Sref {
                shape,
                element,
                scope: self.scope(space),
                sync: Some(SyncOnReturn.attr()),
            };
            let reference = Value::new(sref.into());
            if matches!(writes.step, Step::Node(Head::Write(_))) && never_overlaps(space, slice) {
                unwritten.push(Unwritten { init: init.clone(), slice, reference });
            }
            inits.push(value);
            outputs.push((reference, writes));
        }
        let mut op = self.region_op(space, &inits, &outputs, unwritten);
        op.attributes.extend(is_balanced.then(|| (BALANCED.into(), Attr::Unit)));
        self.builder().push(op)
    }

    /// Reads an iteration's own slice of the initial tensor through the result's reference, which
    /// lets the result overwrite that tensor.
    pub(super) fn read_in_place(&mut self, tensor: &Arc<Term>, slice: Access) -> Option<Value> {
        let is_same = |a: &Arc<Term>, b: &Arc<Term>| match (a.step, b.step) {
            (Step::Input(a), Step::Input(b)) => a == b,
            _ => Arc::ptr_eq(a, b),
        };
        let Frame { unwritten, .. } = self.frame();
        let reference = unwritten
            .iter()
            .find(|own| own.slice == slice && is_same(&own.init, tensor))?
            .reference;
        let (slice, shape) = (self.slice(slice), slice.shape);
        let ty = Type::tensor(&Mixed::shape(&slice.sizes), reference.ty().element());
        let tile = self.builder().value(slice.op(Pcf::ReadSlice, &[reference], &[ty]));
        Some(self.coerce(tile, super::tensors::tensor_type(&shape, ty.element())))
    }

    fn scope(&self, space: Space) -> Attr {
        let stated = self.source.loops.get(&space).and_then(|op| op.attr("scope")).cloned();
        stated.unwrap_or_else(|| {
            if space.is_threaded() { Workgroup.attr() } else { Sequential.attr() }
        })
    }

    /// A region without `inits` writes to the references of a region around it.
    fn region_op(
        &mut self,
        space: Space,
        inits: &[Value],
        outputs: &[Output],
        unwritten: Vec<Unwritten>,
    ) -> Op {
        let stated = self.source.loops.get(&space);
        let workers =
            stated.filter(|op| op.is(Pcf::Generic)).and_then(|op| op.int("num_index_args"));
        let mut counts: Vec<Value> =
            space.counts().iter().map(|&count| self.index_value(count)).collect();
        let mut indices: Vec<Value> = (0..workers.unwrap_or(counts.len() as i64))
            .map(|_| Value::new(Type::index()))
            .collect();
        self.open(space, indices.clone());
        self.frame().unwritten = unwritten;
        outputs.iter().for_each(|&(reference, writes)| self.writes(reference, writes));
        self.builder().push(Op::new(Pcf::Return, &[], &[]));
        // Without threads PCF varies its first index fastest; tilings and `scf.forall` vary their last.
        if !space.is_threaded() && stated.is_none_or(|op| op.is(Scf::Forall)) {
            counts.reverse();
            indices.reverse();
        }
        let references = outputs.iter().take(inits.len()).map(|&(reference, _)| reference);
        let body = Block { args: references.chain(indices).collect(), ops: self.close() };
        let types: Vec<Type> = inits.iter().map(|init| init.ty()).collect();
        let op = match workers {
            Some(count) => Op::segmented(Pcf::Generic, &[inits, &[]], &types)
                .with("num_index_args", Attr::i64(count))
                .with("num_leading_args", Attr::i64(0))
                .with_region(Region::default()),
            None => Op::segmented(Pcf::Loop, &[&counts, inits, &[]], &types),
        };
        let sync =
            stated.and_then(|op| op.attr("sync_on_return")).cloned().unwrap_or(Attr::bool(false));
        op.with("scope", self.scope(space))
            .with("is_tied", Attr::Array(vec![Attr::bool(true); inits.len()]))
            .with("sync_on_return", sync)
            .with_region(body)
    }

    pub(super) fn writes(&mut self, reference: Value, term: &Arc<Term>) {
        let op = match term.step {
            Step::Node(Head::Write(access)) => self.write(reference, &term.operands[0], access),
            Step::Node(Head::Nest(space)) => {
                self.region_op(space, &[], &[(reference, &term.operands[0])], vec![])
            }
            Step::Node(Head::When(space, holds)) => {
                let mut condition = self.value(&term.operands[0]);
                if !holds {
                    let one = self.builder().constant(1, condition.ty());
                    condition = self.builder().apply(Arith::XOrI, &[condition, one]);
                }
                self.open(space, vec![]);
                self.writes(reference, &term.operands[1]);
                self.builder().push(Op::new(Scf::Yield, &[], &[]));
                let body = Block { args: vec![], ops: self.close() };
                Op::new(Scf::If, &[condition], &[]).with_region(body).with_region(Region::default())
            }
            _ => {
                let each = |part| with_stack(|| self.writes(reference, part));
                return term.operands.iter().for_each(each);
            }
        };
        self.builder().push(op);
    }

    fn write(&mut self, reference: Value, tile: &Arc<Term>, access: Access) -> Op {
        let (tile, mut slice) = (self.value(tile), self.slice(access));
        for (dim, _) in
            reference.ty().shape().iter().enumerate().filter(|(_, size)| **size == Some(1))
        {
            let Slice { offsets, sizes, strides } = &mut slice;
            [(offsets, 0), (sizes, 1), (strides, 1)]
                .into_iter()
                .for_each(|(list, n)| list.insert(dim, Mixed::Static(n)));
        }
        // A written tile has the rank of its destination.
        let tile =
            self.coerce(tile, Type::tensor(&Mixed::shape(&slice.sizes), tile.ty().element()));
        self.frame().unwritten.retain(|own| own.reference != reference);
        slice.op(Pcf::WriteSlice, &[tile, reference], &[])
    }
}
