//! The chosen places of one function, in the terms that lowering and `explain` need.

use super::certify::Refusal;
use super::model::{Key, Need, Origin};
use super::solve::Solution;
use crate::ir::{Mixed, Span, Type, Value, ValueMap, View};
use rustc_hash::FxHashSet;

/// The root's buffer, seen through these views.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Home {
    pub root: Value,
    pub views: Vec<View>,
}

pub struct Allocation {
    /// It goes before the op of this number, as `Op::walk` meets them below the function.
    pub before: usize,
    pub root: Value,
    pub ty: Type,
    pub sizes: Vec<Mixed>,
    pub span: Span,
    pub purpose: Purpose,
}

/// Why an allocation is there.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// It is returned, or handed to a loop or out of a branch.
    HandedOver,
    Stated,
    /// It cannot lie in the buffer that it is copied or computed from.
    Refused(Refusal),
    /// No dead buffer fits it.
    Scratch,
    /// Nothing reads or writes it, so at most its sizes are asked for.
    Unused,
}

/// A copy between an op's operand and its result or destination, each through at most one view.
pub struct Transfer {
    pub from: Option<View>,
    pub to: Option<View>,
    /// The type of what is copied.
    pub ty: Type,
    /// The operand, in the program as it was written.
    pub source: Value,
    /// The copy is what the op is for.
    pub is_stated: bool,
    pub span: Span,
    pub time: usize,
    /// `None` if no rule offered to do without it.
    pub refusal: Option<Refusal>,
}

#[derive(Default)]
pub struct Placement {
    /// Of each tensor and shared reference that has a buffer.
    pub homes: ValueMap<Home>,
    /// In the order in which they are made.
    pub allocations: Vec<Allocation>,
    /// The tensors that arrive as a memref of this type.
    pub received: ValueMap<Type>,
    /// The operands that leave as a memref of this type.
    pub passed: ValueMap<Type>,
    /// By the result that they define.
    pub copies: ValueMap<Transfer>,
    /// By the operand that they copy into its destination.
    pub deliveries: ValueMap<Transfer>,
    /// The arguments whose buffer the function writes.
    pub written: FxHashSet<Value>,
    /// The positions of each result that is left in an argument, and of that argument.
    pub(super) tied: Vec<(usize, usize)>,
    /// The tensors, as the program was written, that lie in the slice that they are delivered to.
    pub delivered_in_place: FxHashSet<Value>,
    /// The copies that pass on another that is made.
    relayed: FxHashSet<Value>,
}

impl Placement {
    pub(super) fn of(solution: &Solution) -> Self {
        let (buffers, model) = (&solution.buffers, solution.buffers.model);
        let staged = buffers.subject.staged;
        let value = |node: usize| model.nodes[node].value;
        let view = |step| buffers.views.get(step).clone();
        let mut this = Self { passed: model.passed.iter().copied().collect(), ..Self::default() };
        let mut purposes = vec![Purpose::Scratch; model.nodes.len()];
        for proposal in model.proposals.iter().rev() {
            let refusal = solution.refusals.get(&proposal.key).copied();
            if let Some(refusal) = refusal.filter(|_| !buffers.coincide(proposal.from, proposal.to))
            {
                let own = if matches!(proposal.key, Key::Deliver(_)) {
                    proposal.from
                } else {
                    proposal.to
                };
                purposes[buffers.root(own.node)] = Purpose::Refused(refusal);
            }
        }
        for &(node, need) in &model.needs {
            match (need, buffers.argument(buffers.root(node))) {
                (Need::Result(nth), Some(argument)) => {
                    this.passed.remove(&value(node));
                    this.tied.push((nth, argument));
                }
                (Need::Owned | Need::Result(_), _) => {
                    purposes[buffers.root(node)] = Purpose::HandedOver
                }
                _ => {}
            }
        }
        for (id, node) in model.nodes.iter().enumerate().filter(|(_, n)| !n.value.ty().is_memref())
        {
            let views = buffers.path(id.into()).into_iter().map(view).collect();
            this.homes.insert(node.value, Home { root: value(buffers.root(id)), views });
            if let Origin::Given { ty, .. } = node.origin {
                this.received.insert(node.value, ty);
                this.written.extend(buffers.first_write(id).map(|_| node.value));
            }
        }
        for root in buffers.roots() {
            let node = &model.nodes[root];
            if !matches!(node.origin, Origin::Given { .. }) {
                this.allocations.push(Allocation {
                    before: buffers.anchor(root).time / 2,
                    root: node.value,
                    ty: buffers.root_type(root),
                    sizes: buffers.sizes(root),
                    span: node.span,
                    purpose: match node.origin {
                        _ if !buffers.classes[root].is_used() => Purpose::Unused,
                        Origin::Anchored => Purpose::Stated,
                        _ => purposes[root],
                    },
                });
            }
        }
        this.allocations.sort_by_key(|allocation| allocation.before);
        for copy in solution.copies() {
            let (list, key) = match copy.key {
                Key::Deliver(part) => (&mut this.deliveries, part),
                _ => (&mut this.copies, value(copy.to.node)),
            };
            let (from, to) = (copy.from.part.map(view), copy.to.part.map(view));
            let refusal = solution.refusals.get(&copy.key).copied();
            let (span, time) = (copy.span, copy.site.time);
            let (ty, source) = (key.ty(), staged.original(value(copy.from.node)));
            let is_stated = staged.anchored.contains(&key);
            list.insert(key, Transfer { from, to, ty, source, is_stated, span, time, refusal });
        }
        for proposal in model.proposals.iter().filter(|p| buffers.coincide(p.from, p.to)) {
            if let Key::Deliver(part) = proposal.key
                && !this.copies.contains_key(&part)
            {
                this.delivered_in_place.insert(staged.original(part));
            }
        }
        let relays =
            model.proposals.iter().filter(|p| this.copies.contains_key(&value(p.from.node)));
        this.relayed = relays.map(|proposal| value(proposal.to.node)).collect();
        this
    }

    pub(super) fn is_copied(&self, value: Value) -> bool {
        self.copies.contains_key(&value) || self.relayed.contains(&value)
    }
}
