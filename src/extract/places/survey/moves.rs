//! Notes the ops that copy a tensor, unless its two ends come to be one place.

use super::super::model::{Hold, Key, Origin, Place};
use super::super::paths::Step;
use super::super::stage::kept_dims;
use super::Surveyor;
use crate::ir::{
    Bufferization, Extent, Mixed, Op, OpKind, Slice, Tensor, Value, View, ViewKind, reassociation,
};

impl Surveyor<'_> {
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
        let folded = staged.fold_slice(&slice);
        for (dim, &length) in whole.ty().shape().iter().enumerate() {
            let [offset, size, stride] =
                [&folded.offsets, &folded.sizes, &folded.strides].map(|list| list[dim]);
            // The verifier rejects a constant that is out of bounds, even where it never runs.
            let is_positive = |number: Mixed| number.as_static().is_none_or(|number| number > 0);
            if folded.may_fit(dim, length) && is_positive(size) && is_positive(stride) {
                [slice.offsets[dim], slice.sizes[dim], slice.strides[dim]] = [offset, size, stride];
            }
        }
        let sizes: Vec<Mixed> = kept.iter().map(|&dim| slice.sizes[dim]).collect();
        let to = Extent { shape: Mixed::shape(&sizes), sizes };
        Some(self.step(View { kind: ViewKind::Slice(slice, kept), from: self.extent(whole), to }))
    }

    pub(super) fn copy_or_view(&mut self, op: &Op) {
        let (source, result, offers) = (op.operands[0], op.results[0], self.subject.offers);
        let mut to = Place::from(self.node(result, Origin::Fresh));
        let mut offered = offers.share.contains(&result) && !self.escaping.contains(&source);
        if offers.skip.contains(&result) {
            self.undefined.insert(result);
            // A buffer that is there anyway is worth sharing even so.
            if !self.subject.staged.anchored.contains(&source) && !self.modes.contains_key(&source)
            {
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
                let is_private = self.subject.staged.private.contains(&source);
                if is_private || op.attr("restrict").is_some() && op.attr("writable").is_some() {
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

    pub(super) fn deliver(&mut self, op: &Op) {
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
            let is_borrowed = self.borrowed.contains_key(&whole);
            self.model.holds.extend(is_borrowed.then_some(Hold {
                node,
                at: self.at,
                span: self.span,
            }));
            let alone = is_borrowed
                || op.attr("restrict").is_some()
                || self.subject.staged.private.contains(&whole)
                || self.lent.iter().any(|lent| lent.0 == node);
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
}
