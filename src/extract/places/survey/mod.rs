//! Walks a staged function and notes what each op reads, writes and proposes.

mod memory;
mod moves;

use super::access::{Access, accesses, aligned_operands, is_delivery, is_move, result_in};
use super::flow::{Flow, Point};
use super::model::*;
use super::offers::Offers;
use super::stage::Staged;
use super::{Context, Signature};
use crate::ir::{
    Bufferization, Func, Op, OpKind, Pcf, Scf, Span, Strided, Tensor, Type, Value, ValueMap,
};
use rustc_hash::FxHashSet;

/// The most slices that one read is known to leave out.
const MOST_HOLES: usize = 16;

/// A function with its ops in one order.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub function: &'a Op,
    pub flow: &'a Flow,
    pub staged: &'a Staged,
    pub offers: &'a Offers,
    pub context: &'a Context<'a>,
    /// `None` where the function keeps its tensor arguments and results.
    pub signature: Option<&'a Signature>,
}

struct Surveyor<'a> {
    subject: Subject<'a>,
    model: Model,
    ids: ValueMap<NodeId>,
    /// The mode of each join's inputs and outputs.
    modes: ValueMap<Mode>,
    undefined: FxHashSet<Value>,
    /// References that something other than a slice op may read or write.
    escaping: FxHashSet<Value>,
    /// The ops that may write any memref, each with the one memref that it keeps to, if known.
    clobbers: Vec<(Point, Span, Option<Value>)>,
    /// The `to_tensor` ops that let the tensor's buffer be used freely.
    lent: Vec<(NodeId, Point)>,
    /// For each memref that a raised nest borrows, the first of those that it borrows together.
    borrowed: ValueMap,
    ops_seen: usize,
    at: Point,
    span: Span,
}

/// `modes` has one mode for each join.
pub fn survey(subject: Subject, modes: &[Mode]) -> Model {
    let joins = subject.staged.joins.iter().zip(modes);
    let members = joins.clone().flat_map(|(join, &mode)| {
        join.inputs.iter().chain(&join.outputs).map(move |&value| (value, mode))
    });
    let mut surveyor = Surveyor {
        subject,
        model: Model::default(),
        ids: ValueMap::default(),
        modes: members.collect(),
        undefined: FxHashSet::default(),
        escaping: FxHashSet::default(),
        clobbers: vec![],
        lent: vec![],
        borrowed: ValueMap::default(),
        ops_seen: 0,
        at: Point::ENTRY,
        span: subject.function.span,
    };
    surveyor.regions(subject.function);
    for (join, _) in joins.filter(|(_, mode)| **mode == Mode::Stay) {
        let ids =
            join.inputs.iter().chain(&join.outputs).filter_map(|v| surveyor.ids.get(v).copied());
        let ids: Vec<NodeId> = ids.collect();
        surveyor.model.ties.extend(ids.iter().skip(1).map(|&id| (id, ids[0])));
    }
    surveyor.settle_memrefs();
    surveyor.spread_holes();
    surveyor.model
}

impl Surveyor<'_> {
    fn node(&mut self, value: Value, origin: Origin) -> NodeId {
        let defined = self.subject.flow.definition(value);
        let needed = if matches!(origin, Origin::Given { .. }) { defined } else { self.at };
        let node =
            Node { value, span: self.span, defined, needed, origin, reads: vec![], memory: None };
        self.model.nodes.push(node);
        self.ids.insert(value, self.model.nodes.len() - 1);
        self.model.nodes.len() - 1
    }

    fn buffer_type(&self, value: Value, layout: Option<Strided>) -> Type {
        value.ty().buffer(layout, self.subject.staged.spaces.get(&value))
    }

    /// A tensor that stays one, and is read through `to_buffer`.
    fn fenced(&self, value: Value) -> Origin {
        let layout = self.subject.context.convention.unknown.layout(value.ty().rank());
        Origin::Given { ty: self.buffer_type(value, layout), writable: false, owned: false }
    }

    fn joined_type(&self, value: Value, mode: Mode) -> Type {
        let mut layout = Strided::dynamic(value.ty().rank());
        layout.strides.last_mut().into_iter().for_each(|stride| *stride = Some(1));
        self.buffer_type(value, Some(layout).filter(|_| mode == Mode::Alias { strided: true }))
    }

    /// Adds the node of a block argument or a result that no operand holds.
    fn arrive(&mut self, value: Value) {
        let origin = match self.modes.get(&value) {
            Some(Mode::Stay) => Origin::Fresh,
            Some(&mode) => Origin::Given {
                ty: self.joined_type(value, mode),
                writable: !matches!(mode, Mode::Alias { .. }),
                owned: mode == Mode::Own,
            },
            None => self.fenced(value),
        };
        if self.subject.offers.undefined.contains(&value) {
            self.undefined.insert(value);
        }
        let id = self.node(value, origin);
        let node = &mut self.model.nodes[id];
        node.needed = self.subject.flow.meet(node.needed, node.defined);
    }

    fn read(&mut self, place: Place) -> &mut Read {
        let (at, span) = (self.at, self.span);
        let reads = &mut self.model.nodes[place.node].reads;
        reads.push(Read {
            at,
            span,
            part: place.part,
            holes: vec![],
            feeds: None,
            aligned: vec![],
        });
        let last = reads.len() - 1;
        &mut reads[last]
    }

    /// Reads a whole operand, unless nothing in it matters.
    fn read_operand(&mut self, value: Value) -> Option<&mut Read> {
        (!self.undefined.contains(&value)).then(|| self.read(self.ids[&value].into()))
    }

    fn write(&mut self, target: Place, source: Option<Place>) -> usize {
        self.model.writes.push(Write { at: self.at, span: self.span, target, source });
        self.model.writes.len() - 1
    }

    fn propose(&mut self, key: Key, from: Place, to: Place, write: Option<usize>, offered: bool) {
        let (site, span) = (self.at, self.span);
        self.model.proposals.push(Proposal { key, from, to, site, span, write, offered });
    }

    /// The op takes the operand's buffer as a memref.
    fn pass(&mut self, value: Value, ty: Type, need: Need) {
        self.read_operand(value);
        self.model.needs.push((self.ids[&value], need));
        self.model.passed.push((value, ty));
    }

    /// The operand's buffer lives on under another name, through which it may be written.
    fn hold(&mut self, value: Value, written: bool) {
        let node = self.ids[&value];
        self.model.holds.push(Hold { node, at: self.at, span: self.span });
        if written {
            self.write(node.into(), None);
        }
    }

    fn regions(&mut self, op: &Op) {
        let (at, span) = (self.at, self.span);
        for block in op.blocks() {
            (self.at, self.span) = (at, span);
            for (nth, &arg) in block.args.iter().enumerate() {
                let signature = self.subject.signature.filter(|_| op.is(Func::Func));
                if let Some(init) = self.subject.staged.shared.get(&arg) {
                    let id = self.node(arg, Origin::Fresh);
                    let end = self.subject.flow.owner_end(self.model.nodes[id].defined);
                    self.model.nodes[id].memory = Some(Memory { end, ..Memory::default() });
                    self.model.ties.push((id, self.ids[init]));
                } else if !arg.ty().is_tensor() {
                } else if let Some(signature) = signature.filter(|_| !self.modes.contains_key(&arg))
                {
                    let (ty, writable) = (signature.inputs[nth], signature.writable[nth]);
                    self.node(arg, Origin::Given { ty, writable, owned: false });
                } else {
                    if op.is(Func::Func) {
                        self.at = self.subject.flow.definition(arg);
                    }
                    self.arrive(arg);
                }
            }
            block.ops.iter().for_each(|op| self.op(op));
        }
        (self.at, self.span) = (at, span);
    }

    fn op(&mut self, op: &Op) {
        (self.at, self.span) = (self.subject.flow.op(self.ops_seen), op.span);
        self.ops_seen += 1;
        self.note_memory_effects(op);
        let ties = if is_move(op) {
            self.copy_or_view(op);
            vec![]
        } else if is_delivery(op) {
            self.deliver(op);
            vec![]
        } else if let Some(accesses) = accesses(op, &self.subject.context.options.bufferizable_ops)
        {
            self.declared(op, &accesses)
        } else {
            self.other(op)
        };
        self.regions(op);
        for (result, holder) in ties {
            let id = self.node(result, Origin::Fresh);
            self.model.ties.push((id, holder));
        }
        for &result in &op.results {
            if result.ty().is_tensor() && !self.ids.contains_key(&result) {
                self.arrive(result);
            }
        }
    }

    /// Returns each result with the node that holds it.
    fn declared(&mut self, op: &Op, accesses: &[Access]) -> Vec<(Value, NodeId)> {
        let (mut ties, aligned) = (vec![], aligned_operands(op));
        for (nth, (&operand, &access)) in op.operands.iter().zip(accesses).enumerate() {
            let Some(&node) = self.ids.get(&operand).filter(|_| operand.ty().is_tensor()) else {
                continue;
            };
            if let Some(result) = access.result() {
                self.write(node.into(), None);
                ties.push((op.results[result], node));
            }
            let outputs = aligned.iter().filter(|pair| pair.0 == nth).map(|pair| pair.1);
            let written: Vec<NodeId> =
                outputs.clone().map(|out| self.ids[&op.operands[out]]).collect();
            for (output, &to) in outputs.zip(&written) {
                let pair = (result_in(op, output), operand);
                let offered = self.subject.offers.overwrite.contains(&pair);
                self.propose(Key::Overwrite(pair.0, pair.1), node.into(), to.into(), None, offered);
            }
            if !matches!(access, Access::Overwrite(_))
                && let Some(read) = self.read_operand(operand)
            {
                read.aligned = written;
            }
        }
        ties
    }

    fn other(&mut self, op: &Op) -> Vec<(Value, NodeId)> {
        use OpKind as K;
        let tensors =
            || op.operands.iter().copied().enumerate().filter(|(_, v)| v.ty().is_tensor());
        match op.kind {
            _ if op.operands.is_empty() && op.results.is_empty() => {}
            K::Tensor(Tensor::Dim) => {}
            K::Arith(_) if op.results[0].ty().is_tensor() => {
                let ty = self.buffer_type(op.results[0], None);
                self.node(op.results[0], Origin::Given { ty, writable: false, owned: false });
            }
            K::Tensor(Tensor::Empty) | K::Bufferization(Bufferization::AllocTensor) => {
                let origin = if op.is(Tensor::Empty) { Origin::Fresh } else { Origin::Anchored };
                let node = self.node(op.results[0], origin);
                if origin == Origin::Anchored
                    && let [source] = op.segment(1)
                {
                    let from = Place::from(self.ids[source]);
                    self.read(from);
                    let write = self.write(node.into(), Some(from));
                    self.propose(Key::Need(op.results[0]), from, node.into(), Some(write), false);
                }
            }
            K::Bufferization(Bufferization::ToBuffer) => {
                let (tensor, ty) = (op.operands[0], op.results[0].ty());
                // No allocation has an unusual layout; lowering copies into one that does.
                if self.buffer_type(tensor, None).has_layout_of(ty) {
                    self.pass(tensor, ty, Need::Layout(ty));
                }
                self.read_operand(tensor);
                self.hold(tensor, op.attr("read_only").is_none());
            }
            K::Pcf(Pcf::ReadSlice | Pcf::WriteSlice) => {
                let reference = op.operands[usize::from(op.is(Pcf::WriteSlice))];
                if let Some(&node) = self.ids.get(&reference) {
                    if op.is(Pcf::WriteSlice) {
                        self.write(node.into(), None);
                    } else {
                        self.read(node.into());
                    }
                }
            }
            K::Pcf(Pcf::Loop | Pcf::Generic) | K::Scf(Scf::Forall) => return self.parallel(op),
            K::Func(Func::Return) if let Some(signature) = self.subject.signature => {
                for (nth, value) in tensors() {
                    let ty = signature.results[nth];
                    if signature.fresh_results {
                        self.pass(
                            value,
                            ty,
                            if signature.may_tie { Need::Result(nth) } else { Need::Owned },
                        );
                        self.hold(value, true);
                    } else {
                        self.pass(value, ty, Need::Layout(ty));
                    }
                }
            }
            K::Func(Func::Call) if let Some(callee) = self.subject.context.callee(op) => {
                for (nth, value) in tensors() {
                    self.pass(value, callee.inputs[nth], Need::Layout(callee.inputs[nth]));
                    if callee.writable[nth] {
                        self.write(self.ids[&value].into(), None);
                    }
                }
                let mut ties = vec![];
                for ((&result, &ty), tied) in
                    op.results.iter().zip(&callee.results).zip(&callee.tied)
                {
                    if let Some(argument) = *tied {
                        ties.push((result, self.ids[&op.operands[argument]]));
                    } else if result.ty().is_tensor() {
                        self.node(result, Origin::Given { ty, writable: true, owned: true });
                    }
                }
                return ties;
            }
            _ => tensors().for_each(|(_, value)| self.leave(value)),
        }
        vec![]
    }

    /// An operand that goes into a join, or to an op that keeps its tensors.
    fn leave(&mut self, value: Value) {
        let Some(&mode) = self.modes.get(&value) else {
            self.read_operand(value);
            return self.hold(value, false);
        };
        let ty = self.joined_type(value, mode);
        match mode {
            Mode::Stay => {
                self.read_operand(value);
                return;
            }
            Mode::Own => self.pass(value, ty, Need::Owned),
            Mode::Lend | Mode::Alias { .. } => self.pass(value, ty, Need::Layout(ty)),
        }
        self.hold(value, !matches!(mode, Mode::Alias { .. }));
    }

    fn parallel(&mut self, op: &Op) -> Vec<(Value, NodeId)> {
        let shared = &self.subject.staged.shared;
        let args = op.blocks().flat_map(|block| &block.args).filter(|arg| shared.contains_key(arg));
        let mut ties = vec![];
        for (&arg, &result) in args.zip(op.results.iter().filter(|result| result.ty().is_tensor()))
        {
            // An unknown op may be a barrier, across which workers see each other's writes.
            let exposes = |inner: &Op| match inner.kind {
                OpKind::Pcf(Pcf::ReadSlice | Pcf::WriteSlice) => false,
                kind => matches!(kind, OpKind::Unknown(_)) || inner.operands.contains(&arg),
            };
            let node = self.ids[&shared[&arg]];
            self.read_operand(shared[&arg]);
            if arg.ty().is_sref() && op.any(&exposes) {
                self.escaping.insert(arg);
                self.write(node.into(), None);
            }
            ties.push((result, node));
        }
        ties
    }

    /// What its only reader leaves out of a tensor does not matter in the tensor that it came from.
    fn spread_holes(&mut self) {
        for node in (0..self.model.nodes.len()).rev() {
            let mut reads = std::mem::take(&mut self.model.nodes[node].reads);
            for read in &mut reads {
                if let Some([only]) = read.feeds.map(|fed| &self.model.nodes[fed].reads[..])
                    && only.at.block == read.at.block
                {
                    read.holes.extend(only.holes.iter().take(MOST_HOLES));
                }
            }
            self.model.nodes[node].reads = reads;
        }
    }
}
