//! Walks a staged function and notes what each op reads, writes and proposes.

use super::access::{Access, accesses, aligned_operands};
use super::flow::{Flow, Point};
use super::model::*;
use super::offers::{Offers, is_delivery, is_move, is_undefined, result_in};
use super::stage::{Staged, kept_dims};
use super::{Context, Signature, callee};
use crate::ir::{
    Bufferization, Cf, Extent, Func, MemRef, Mixed, Op, OpKind, Pcf, Scf, Slice, Span, Strided,
    Tensor, Type, Value, ValueMap, Vector, View, ViewKind, reassociation,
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
    surveyor.settle_external_memory();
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
        let mut ties = vec![];
        if is_move(op) {
            self.copy_or_view(op);
        } else if is_delivery(op) {
            self.deliver(op);
        } else if let Some(accesses) = accesses(op, &self.subject.context.options.bufferizable_ops)
        {
            ties = self.declared(op, &accesses);
        } else {
            ties = self.other(op);
        }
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

    fn note_memory_effects(&mut self, op: &Op) {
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

    fn extent(&self, value: Value) -> Extent {
        Extent { shape: value.ty().shape().to_vec(), sizes: self.subject.staged.sizes(value) }
    }

    fn step(&mut self, view: View) -> Step {
        Step { view: self.model.views.add(view), site: self.at }
    }

    /// `None` if the op's slice is all of `whole`.
    fn slice(&mut self, op: &Op, whole: Value, part: Value) -> Option<Step> {
        let (staged, mut slice) = (self.subject.staged, Slice::of(op));
        if staged.is_whole(&slice, whole, part) {
            return None;
        }
        let kept = kept_dims(&slice, part);
        for (dim, bound) in whole.ty().shape().iter().enumerate() {
            let folded =
                [&slice.offsets, &slice.sizes, &slice.strides].map(|l| staged.fold(l[dim]));
            // The verifier rejects a constant that is out of bounds, even where it never runs.
            let [offset, size, stride] = folded.map(|n| n.as_static().map(i128::from));
            let (offset, size, stride) =
                (offset.unwrap_or(0), size.unwrap_or(1), stride.unwrap_or(1));
            let last = offset + (size - 1) * stride;
            if offset >= 0 && size > 0 && stride > 0 && bound.is_none_or(|n| last < n.into()) {
                [slice.offsets[dim], slice.sizes[dim], slice.strides[dim]] = folded;
            }
        }
        let sizes: Vec<Mixed> = kept.iter().map(|&dim| slice.sizes[dim]).collect();
        let to = Extent { shape: Mixed::shape(&sizes), sizes };
        Some(self.step(View { kind: ViewKind::Slice(slice, kept), from: self.extent(whole), to }))
    }

    /// The node of a memref that tensors are read from or written to.
    fn external(&mut self, memref: Value) -> NodeId {
        self.ids.get(&memref).copied().unwrap_or_else(|| {
            let id =
                self.node(memref, Origin::Given { ty: memref.ty(), writable: true, owned: false });
            let memory = Memory { end: usize::MAX >> 2, covers: vec![], is_external: true };
            self.model.nodes[id].memory = Some(memory);
            self.model.nodes[id].defined = Point::ENTRY;
            id
        })
    }

    fn copy_or_view(&mut self, op: &Op) {
        let (source, result, offers) = (op.operands[0], op.results[0], self.subject.offers);
        let mut to = Place::from(self.node(result, Origin::Fresh));
        let mut offered = offers.share.contains(&result) && !self.escaping.contains(&source);
        if offers.skip.contains(&result) {
            self.undefined.insert(result);
            if !self.subject.staged.anchored.contains(&source) {
                return;
            }
        }
        let node = match op.is(Bufferization::ToTensor) {
            true => self.external(source),
            false => match self.ids.get(&source) {
                Some(&node) => node,
                None => {
                    self.write(to, None);
                    return;
                }
            },
        };
        let mut from = Place::from(node);
        match op.kind {
            OpKind::Tensor(Tensor::Cast) => {}
            OpKind::Bufferization(_) => {
                offered &= source.ty().strided().is_some();
                if op.attr("restrict").is_some() && op.attr("writable").is_some() {
                    self.lent.push((node, self.at));
                }
            }
            // Any layout can be split but not any merged, so a copy splits the merged side.
            OpKind::Tensor(kind @ (Tensor::ExpandShape | Tensor::CollapseShape)) => {
                let (side, merged, split) = match kind {
                    Tensor::ExpandShape => (&mut from, source, result),
                    _ => (&mut to, result, source),
                };
                let kind = ViewKind::Expand(reassociation(op));
                side.part = Some(self.step(View {
                    kind,
                    from: self.extent(merged),
                    to: self.extent(split),
                }));
            }
            _ => from.part = self.slice(op, source, result),
        }
        let write = (!self.undefined.contains(&result)).then(|| {
            self.read(from).feeds = Some(to.node).filter(|_| from.part.or(to.part).is_none());
            self.write(to, Some(from))
        });
        self.propose(Key::Need(result), from, to, write, offered);
    }

    fn deliver(&mut self, op: &Op) {
        let (part, whole) = (op.operands[0], op.operands[1]);
        let from = Place::from(self.ids[&part]);
        let mut offered =
            self.subject.offers.inside.contains(&part) && !self.escaping.contains(&whole);
        let result = op.results.first().map(|&result| self.node(result, Origin::Fresh));
        let to = if !op.is(Bufferization::MaterializeInDestination) {
            let Some(&node) = self.ids.get(&whole) else {
                self.read(from);
                return;
            };
            let slice = self.slice(op, whole, part);
            if let Some(result) = result {
                self.model.ties.push((result, node));
                if let Some(read) = self.read_operand(whole) {
                    (read.holes, read.feeds) = (slice.into_iter().collect(), Some(result));
                }
            }
            Place { node, part: slice }
        } else if let Some(result) = result {
            let key = Key::Materialise(op.results[0]);
            self.propose(key, self.ids[&whole].into(), result.into(), None, true);
            result.into()
        } else {
            let node = self.external(whole);
            // Otherwise other tensors may be views of the same memory, and see the early write.
            let alone =
                op.attr("restrict").is_some() || self.lent.iter().any(|lent| lent.0 == node);
            offered &= alone && whole.ty().strided().is_some();
            node.into()
        };
        self.read(from);
        let write = self.write(to, Some(from));
        if let Some(memory) = self.model.nodes[to.node].memory.as_mut().filter(|_| offered) {
            memory.covers.push(write);
        }
        self.propose(Key::Deliver(part), from, to, Some(write), offered);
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
                if !is_undefined(op) {
                    let from = Place::from(self.ids[&op.segment(1)[0]]);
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
                        self.pass(value, ty, Need::Owned);
                        self.hold(value, true);
                    } else {
                        self.pass(value, ty, Need::Layout(ty));
                    }
                }
            }
            K::Func(Func::Call) if let Some(callee) = callee(op, self.subject.context) => {
                for (nth, value) in tensors() {
                    self.pass(value, callee.inputs[nth], Need::Layout(callee.inputs[nth]));
                    if callee.writable[nth] {
                        self.write(self.ids[&value].into(), None);
                    }
                }
                for (&result, &ty) in op.results.iter().zip(&callee.results) {
                    if result.ty().is_tensor() {
                        self.node(result, Origin::Given { ty, writable: true, owned: true });
                    }
                }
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

    /// A memref that is lent, and that nothing looks at afterwards, is like a tensor argument.
    /// Any other keeps its contents, and changes under whatever may write memory.
    fn settle_external_memory(&mut self) {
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
