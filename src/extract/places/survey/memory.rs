//! Notes what happens to the memrefs that tensors are read from and written to.

use super::super::flow::Point;
use super::super::model::{Memory, NodeId, Origin, Write};
use super::Surveyor;
use crate::ir::{Bufferization, Cf, Func, MemRef, Op, OpKind, Pcf, Value, Vector};

impl Surveyor<'_> {
    pub(super) fn note_memory_effects(&mut self, op: &Op) {
        use {Bufferization::*, OpKind as K};
        let is_own = |value: &Value| self.subject.staged.shared.contains_key(value);
        let effects = op.own_effects();
        let (touches, clobbers) = match op.kind {
            K::MemRef(MemRef::Alloc | MemRef::Alloca)
            | K::Bufferization(ToBuffer)
            | K::Cf(Cf::Assert)
            | K::Vector(Vector::Print)
            | K::Pcf(Pcf::Alloc) => (false, false),
            K::Pcf(_) if op.operands.iter().any(is_own) => (false, false),
            K::Bufferization(ToTensor) => (true, false),
            K::Bufferization(MaterializeInDestination) => {
                (op.results.is_empty(), op.results.is_empty())
            }
            K::Func(Func::Return) => {
                (op.operands.iter().any(|value| value.ty().is_memref()), false)
            }
            _ => (!effects.is_pure(), effects.writes),
        };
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
            let memory = Memory { end: usize::MAX >> 2, covers: vec![], is_external: true };
            self.model.nodes[id].memory = Some(memory);
            self.model.nodes[id].defined = Point::ENTRY;
            id
        })
    }

    /// A memref that is lent, and that nothing looks at afterwards, is like a tensor argument.
    /// Any other keeps its contents, and changes under whatever may write memory.
    pub(super) fn settle_external_memory(&mut self) {
        for node in 0..self.model.nodes.len() {
            if !self.model.nodes[node].memory.as_ref().is_some_and(|memory| memory.is_external) {
                continue;
            }
            let value = self.model.nodes[node].value;
            let lending = self.lent.iter().find(|lent| lent.0 == node).map(|lent| lent.1);
            let is_lending =
                |at: &Point| self.lent.iter().any(|lent| lent.1 == *at && lent.0 != node);
            if let Some(at) = lending.filter(|at| at.block == Point::ENTRY.block)
                && self.model.nodes[node].reads.len() == 1
                && self.model.touches.iter().filter(|later| later.time > at.time).all(is_lending)
            {
                let node = &mut self.model.nodes[node];
                (node.memory, node.defined, node.needed) = (None, at, at);
                continue;
            }
            for &(at, span, _) in self.clobbers.iter().filter(|clobber| clobber.2 != Some(value)) {
                self.model.writes.push(Write { at, span, target: node.into(), source: None });
            }
        }
    }
}
