//! Notes what happens to the memrefs that tensors are read from and written to.

use super::super::flow::{Flow, Point};
use super::super::model::{Memory, Model, NodeId, Origin, Write};
use super::Surveyor;
use crate::ir::memory::BORROWED;
use crate::ir::{Bufferization, Cf, Func, MemRef, Op, OpKind, Pcf, Span, Value, Vector};

type Clobber = (Point, Span, Option<Value>);

/// The writes in a loan's block, from its start to the first of another memref that is sure to run.
/// Whatever lives past a later one lives past that one too.
fn during_loan<'a>(
    clobbers: &'a [Clobber],
    start: Point,
    flow: &Flow,
    is_apart: impl Fn(Value) -> bool,
) -> &'a [Clobber] {
    let later = &clobbers[clobbers.partition_point(|it| it.0.time < start.time)..];
    let is_last = |(at, _, memref): &Clobber| match at.block == start.block {
        true => at.time > start.time && !memref.is_some_and(&is_apart) && memref.is_some(),
        false => flow.enclosing_in(*at, start.block).is_none(),
    };
    &later[..later.iter().position(is_last).map_or(later.len(), |last| last + 1)]
}

impl Surveyor<'_> {
    pub(super) fn note_memory_effects(&mut self, op: &Op) {
        use {Bufferization::*, OpKind as K};
        let staged = self.subject.staged;
        let is_own =
            |value: &Value| staged.shared.contains_key(value) || staged.private.contains(value);
        let effects = op.own_effects();
        let (touches, clobbers) = match op.kind {
            K::MemRef(MemRef::Alloc | MemRef::Alloca)
            | K::Bufferization(ToBuffer)
            | K::Cf(Cf::Assert)
            | K::Vector(Vector::Print)
            | K::Pcf(Pcf::Alloc) => (false, false),
            K::Pcf(_) | K::Bufferization(_) if op.operands.iter().any(is_own) => (false, false),
            K::Bufferization(ToTensor) => (true, false),
            K::Bufferization(MaterializeInDestination) => {
                (op.results.is_empty(), op.results.is_empty())
            }
            K::Func(Func::Return) => {
                (op.operands.iter().any(|value| value.ty().is_memref()), false)
            }
            _ => (!effects.is_pure(), effects.writes),
        };
        if op.attr(BORROWED).is_some() {
            self.borrowed.extend(op.results.iter().map(|&memref| (memref, op.results[0])));
        }
        self.model.touches.extend(touches.then_some(self.at));
        if clobbers {
            let only = op.is(MaterializeInDestination).then(|| op.operands[1]);
            if only.is_none() || op.attr("restrict").is_none() {
                self.clobbers.push((self.at, self.span, only));
            }
        }
    }

    /// The node of a memref that tensors are read from or written to.
    pub(super) fn external(&mut self, memref: Value) -> NodeId {
        self.ids.get(&memref).copied().unwrap_or_else(|| {
            let id =
                self.node(memref, Origin::Given { ty: memref.ty(), writable: true, owned: false });
            let is_external = !self.subject.staged.private.contains(&memref)
                && !self.borrowed.contains_key(&memref);
            let memory = Memory { end: usize::MAX >> 2, covers: vec![], is_external };
            self.model.nodes[id].memory = Some(memory);
            if !self.borrowed.contains_key(&memref) {
                self.model.nodes[id].defined = Point::ENTRY;
            }
            id
        })
    }

    /// Once a memref is lent, and nothing looks at it again, it is like a tensor's own buffer.
    /// Until then it keeps its contents, and changes under whatever may write it.
    pub(super) fn settle_memrefs(&mut self) {
        let Model { nodes, writes, touches, .. } = &mut self.model;
        for (id, node) in
            nodes.iter_mut().enumerate().filter(|(_, node)| node.value.ty().is_memref())
        {
            let Some(memory) = &mut node.memory else { continue };
            let lends_another =
                |at: &Point| self.lent.iter().any(|lent| lent.1 == *at && lent.0 != id);
            let loan = self.borrowed.get(&node.value);
            let is_last = |at: &Point| {
                let later = |other: Point| other.time > at.time;
                let block = if memory.is_external { Point::ENTRY.block } else { node.needed.block };
                loan.is_some()
                    || at.block == block
                        && !node.reads.iter().any(|read| later(read.at))
                        && !writes.iter().any(|write| write.target.node == id && later(write.at))
                        && (!memory.is_external
                            || touches.iter().filter(|&&other| later(other)).all(lends_another))
            };
            if let Some(at) =
                self.lent.iter().filter(|lent| lent.0 == id).map(|lent| lent.1).find(is_last)
            {
                memory.end = at.time;
                let (ty, is_private) = (node.value.ty(), !memory.is_external && loan.is_none());
                node.origin = Origin::Given {
                    ty,
                    writable: true,
                    owned: is_private && ty.has_identity_layout(),
                };
            }
            let is_apart = |memref: Value| {
                memref == node.value || loan.is_some() && self.borrowed.get(&memref) == loan
            };
            let clobbers = match loan {
                Some(_) => during_loan(&self.clobbers, node.defined, self.subject.flow, is_apart),
                None if memory.is_external => &self.clobbers[..],
                None => &[],
            };
            let others = clobbers.iter().filter(|clobber| !clobber.2.is_some_and(is_apart));
            writes.extend(others.map(|&(at, span, _)| Write {
                at,
                span,
                target: id.into(),
                source: None,
            }));
        }
    }
}
