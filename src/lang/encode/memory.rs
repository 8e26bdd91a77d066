//! What the stages for loops know of memrefs: which element each access names, what each op touches,
//! and the contents that a nest starts from and leaves.

use super::{Encoder, Purpose, is_rewritable};
use crate::ir::loops::{accessed, is_fence, is_speculable, nest_memrefs};
use crate::ir::{Bufferization, MemRef, Op, OpKind, Scf, Tensor, Type, Value};
use crate::lang::memory::{Buffer, Movable, Nest, WRITE_BACK};
use crate::lang::source::{Opcode, Position};
use crate::lang::{Access, Atom, Effects, Head, Index, Memory, Node, Row, Shape, Touch};

fn tensor_of(memref: Value) -> Type {
    Type::tensor(memref.ty().shape(), memref.ty().element())
}

impl Encoder {
    fn memory(&self, value: Value) -> Memory {
        let space = self.source.terms[self.known[&value].term].space;
        Memory { value, provenance: self.provenances.get(value), space }
    }

    /// All of a memref's sizes, if its contents can be a tensor.
    fn memref_sizes(&mut self, memref: Value) -> Option<Vec<Index>> {
        let (ty, term, memory) = (memref.ty(), self.known[&memref].term, self.memory(memref));
        let fits = memory.provenance.is_injective && ty.memory_space().is_none();
        (fits && is_rewritable(tensor_of(memref))).then_some(())?;
        let (here, mut sizes) = (std::mem::replace(&mut self.space, memory.space), vec![]);
        for size in ty.shape() {
            sizes.push(size.map(Index::from).unwrap_or_else(|| {
                let dim = Head::Size(Shape::of(&sizes).len());
                let position = self.add(dim, &[term], Some(Type::index()), None);
                let typical = self.typical(memref, sizes.len());
                Atom::Symbol { position, space: memory.space, is_size: true, typical }.into()
            }));
        }
        self.space = here;
        let buffer = Buffer { memory, element: ty.element(), shape: Shape::of(&sizes) };
        self.source.memory.buffers.insert(term, buffer);
        Some(sizes)
    }

    fn element(&self, sizes: &[Index], subscripts: &[Value]) -> Option<Access> {
        let row = |&value: &Value| Some(self.index(value)).filter(|index| index.is_small());
        let rows = subscripts.iter().map(|value| Some(Row::fixed(row(value)?, 0)));
        Some(Access::new(sizes, &[], rows.collect::<Option<_>>()?)).filter(|at| !at.leaves_source())
    }

    /// Notes what the op at `term` touches, if it lies in a loop.
    pub(super) fn note_effects(&mut self, op: &Op, term: Position) {
        let is_loop = |space| self.source.serial_loops.contains_key(&space);
        if !self.source.memory.is_followed || !self.space.outwards().any(is_loop) {
            return;
        }
        let effects = op.own_effects();
        let memrefs = op.operands.iter().copied().filter(|value| value.ty().is_memref());
        let at = match (op.kind, accessed(op)) {
            (_, Some(memref)) => self.memref_sizes(memref).and_then(|sizes| {
                self.element(&sizes, &op.operands[1 + usize::from(effects.writes)..])
            }),
            (OpKind::Vector(_) | OpKind::MemRef(MemRef::Copy), _)
                if memrefs.clone().count() > 0 =>
            {
                None
            }
            _ => return,
        };
        let (writes, space, span) = (effects.writes, self.space, op.span);
        let touch = |memref| Touch { memory: self.memory(memref), writes, at, space, span };
        let own = Effects::of(memrefs.map(touch).collect());
        self.source.memory.own_effects.extend(own.map(|own| (term, own)));
        self.source.memory.addresses.extend(at.map(|at| (term, at)));
    }

    /// Notes a branch whose terms, from `first` on, cannot trap or leave a memref.
    pub(super) fn note_speculable(&mut self, op: &Op, first: Position, term: Position) {
        let source = &self.source;
        let is_safe = |position: Position| {
            source.opcode_at(position).is_none_or(|Opcode { template: op, .. }| {
                match source.memory.addresses.get(&position) {
                    Some(at) => at.unproved_rows().is_empty(),
                    None => op.is(Scf::Yield) || op.is(Scf::If) || is_speculable(op),
                }
            })
        };
        if self.purpose == Purpose::Control && op.is(Scf::If) && (first..term).all(is_safe) {
            self.source.memory.speculable.insert(term);
        }
    }

    /// Notes the ops that the body of a lowered loop may give up.
    pub(super) fn note_movable(&mut self, parent: &Op, ops: &[Op]) {
        if self.purpose != Purpose::Schedules || !parent.is(Scf::For) {
            return;
        }
        self.note_ragged(parent, ops);
        let is_passable = |op: &&Op| !op.any(&|op| is_fence(op) || op.is(Scf::While));
        for op in ops.iter().take_while(is_passable).filter(|op| op.regions.is_empty()) {
            let Some(&result) = op.results.first() else { continue };
            let Some(known) = self.known.get(&result) else { continue };
            let Node { head: Head::Get(_), operands } = &self.source.terms[known.term].node else {
                continue;
            };
            let facts = &mut self.source.memory;
            facts
                .movable
                .entry(operands[0])
                .or_default()
                .push(Movable { result, space: self.space });
            facts.speculable.extend(is_speculable(op).then_some(operands[0]));
        }
    }

    /// A term that only rules and extraction need. It takes no turn among the ops with effects.
    fn aside(&mut self, template: Op, operands: &[Position], shape: Shape) -> Position {
        let (element, ordered) = (template.results[0].ty().element(), operands.len() > 1);
        let opcode = self.opcode(Opcode { template, ordered, captures: vec![], blocks: vec![] });
        let term = self.tensor(Head::Op(opcode), operands, element, shape);
        self.source.memory.asides.insert(term);
        term
    }

    /// The contents of each of a nest's memrefs at this point, or of those that it writes.
    pub(super) fn contents(&mut self, op: &Op, written_only: bool) -> Option<Vec<Position>> {
        (self.purpose == Purpose::Control).then_some(())?;
        let memrefs = nest_memrefs(op)?.into_iter().filter(|&(_, writes)| writes || !written_only);
        let contents = |(memref, _): (Value, bool)| {
            let shape = Shape::of(&self.memref_sizes(memref)?);
            let template = Op::new(Bufferization::ToTensor, &[memref], &[tensor_of(memref)]);
            Some(self.aside(template, &[self.state, self.known[&memref].term], shape))
        };
        memrefs.map(contents).collect()
    }

    /// Notes a nest whose results are bound, given the contents that it started from.
    pub(super) fn note_nest(&mut self, op: &Op, term: Position, before: Vec<Position>) {
        let Some(after) = self.contents(op, true) else { return };
        let boxed = |&result: &Value| {
            let ty = Some(Type::tensor(&[], result.ty())).filter(|&ty| is_rewritable(ty))?;
            let template = Op::new(Tensor::FromElements, &[result], &[ty]);
            Some(self.aside(template, &[self.known[&result].term], Shape::of(&[])))
        };
        let Some(results) = op.results.iter().map(boxed).collect() else { return };
        let template = Op::new(OpKind::named(WRITE_BACK), &[], &crate::ir::types(&op.results));
        let opcode = Opcode { template, ordered: true, captures: vec![], blocks: vec![] };
        let write_back = self.opcode(opcode);
        self.source.memory.nests.insert(term, Nest { before, after, results, write_back });
    }
}
