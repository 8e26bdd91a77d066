//! Moves allocations into buffers that are dead for as long as they live.

use super::certify::Buffers;
use super::model::{NodeId, Origin, Place};
use super::paths::Step;
use crate::ir::{Extent, Mixed, View, ViewKind};
use fastrand::Rng;
use rustc_hash::FxHashMap;

/// The most dead buffers that are tried for one allocation.
const MOST_HOSTS: usize = 24;

impl Buffers<'_> {
    /// Whether the function may use the root for scratch. A caller would have
    /// to copy each argument that it still needs.
    pub fn may_recycle(&self, root: NodeId) -> bool {
        let argument = self.argument(root).zip(self.subject.signature);
        argument.is_none_or(|(nth, signature)| signature.spare.get(nth) == Some(&true))
    }
}

/// The largest go first.
pub fn recycle(buffers: &mut Buffers, mut random: Option<&mut Rng>) {
    let (model, flow) = (buffers.model, buffers.subject.flow);
    let mut offered = vec![false; model.nodes.len()];
    for (id, node) in model.nodes.iter().enumerate() {
        offered[buffers.root(id)] |= buffers.subject.offers.recycle.contains(&node.value);
    }
    let usable = |&root: &NodeId| match model.nodes[root].origin {
        Origin::Given { writable, .. } => {
            writable && model.nodes[root].value.ty().is_tensor() && buffers.may_recycle(root)
        }
        _ => buffers.classes[root].is_used(),
    };
    // Of equal buffers, those that cannot move come first, as they can still take the others in.
    let key = |root: NodeId| {
        let is_fresh = model.nodes[root].origin == Origin::Fresh;
        let turn = (is_fresh, !buffers.classes[root].must_be_whole(), buffers.anchor(root).time);
        (buffers.bytes(root), turn, root)
    };
    let mut roots: Vec<_> = buffers.roots().filter(usable).map(key).collect();
    roots.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    let mut pools: FxHashMap<_, Vec<NodeId>> = FxHashMap::default();
    for (_, (is_fresh, ..), root) in roots {
        let worker = flow.workers(buffers.anchor(root)).next().map(|entry| entry.block);
        let hosts = pools.entry((worker, model.nodes[root].value.ty().element())).or_default();
        let wanted = is_fresh
            && offered[root]
            && random.as_mut().is_none_or(|random| random.usize(..4) != 0);
        let mut candidates = hosts.iter().rev().take(if wanted { MOST_HOSTS } else { 0 });
        if !candidates.any(|&host| move_into(buffers, root, host)) {
            hosts.push(root);
        }
    }
}

/// Whether both have the same run-time sizes, and `needed` no more elements for each of them.
fn fits(needed: &[Mixed], room: &[Mixed]) -> bool {
    let count = |sizes: &[Mixed]| {
        sizes.iter().filter_map(|size| size.as_static()).try_fold(1, i64::checked_mul)
    };
    let times = |sizes: &[Mixed], size| sizes.iter().filter(|&&each| each == size).count();
    let mut dynamic = needed.iter().chain(room).filter(|size| size.as_static().is_none());
    dynamic.all(|&size| times(needed, size) == times(room, size))
        && count(needed).zip(count(room)).is_some_and(|(needed, room)| needed <= room)
}

fn move_into(buffers: &mut Buffers, root: NodeId, host: NodeId) -> bool {
    let host = buffers.root(host);
    let [from, to] = [host, root].map(|node| {
        let sizes = buffers.sizes(node);
        Extent { shape: Mixed::shape(&sizes), sizes }
    });
    let mut place = Place::from(host);
    if from.sizes != to.sizes {
        if !fits(&to.sizes, &from.sizes) || !buffers.root_type(host).has_identity_layout() {
            return false;
        }
        let view = buffers.views.add(View { kind: ViewKind::Prefix, from, to });
        place.part = Some(Step { view, site: buffers.anchor(root) });
    }
    buffers.unify(root.into(), place, None).is_ok()
}
