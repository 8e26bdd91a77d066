//! Which allocations each memref of a function may be a view of, and how far each one gets.
//!
//! The nodes of the graph are the buffers that are not views. Edges follow selects, yields,
//! branches and calls. Every question is answered by one linear sweep over it.

use super::callees::Callees;
use crate::ir::{
    Arith, Bufferization, Func, MemRef, Omp, Op, OpKind, Region, Scf, Value, ValueMap,
};

/// Where the storage behind a memref may have come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origins {
    /// An allocation that the program leaves for deallocation to free.
    pub managed: bool,
    /// An allocation that the program frees or stores away itself.
    pub manual: bool,
    pub argument: bool,
    /// A global, the stack, or anything unknown.
    pub elsewhere: bool,
}

impl Origins {
    pub fn union(self, other: Self) -> Self {
        Self {
            managed: self.managed | other.managed,
            manual: self.manual | other.manual,
            argument: self.argument | other.argument,
            elsewhere: self.elsewhere | other.elsewhere,
        }
    }

    pub fn foreign(self) -> bool {
        self.argument || self.elsewhere
    }
}

/// Whether two memrefs are views of one allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Same,
    Distinct,
    Unknown,
}

/// Names a set of memrefs that share no managed storage with any other set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Class(usize);

/// How many regions enclose a block; a function's own blocks are at 1.
pub type Depth = usize;

struct Node {
    value: Value,
    /// The nodes whose storage this one may take.
    sources: Vec<usize>,
    /// How many edges lead from it.
    users: usize,
    origins: Origins,
    /// It may be a new heap allocation.
    allocates: bool,
    /// It is distinct from every buffer that existed before it.
    fresh: bool,
    /// The program itself frees it or stores it away.
    kept: bool,
    /// Its address may be that of a `memref.view`, and not that of its allocation.
    shifted: bool,
    /// Its op does not say which of its sources it is, or at what distance.
    untraceable: bool,
    /// The least depth to which control flow hands it on; 0 if that is not structured.
    reach: Depth,
    depth: Depth,
    /// Larger than that of every definition that dominates it.
    time: usize,
    /// The time at which its block starts.
    block: usize,
    class: usize,
}

#[derive(Default)]
pub struct Flow {
    nodes: Vec<Node>,
    node_of: ValueMap<usize>,
    /// Views through a `memref.view`, whose address is no longer that of their allocation.
    shifting_views: rustc_hash::FxHashSet<Value>,
    clock: usize,
    /// The flow could not be followed, so nothing may be freed or moved.
    lost: bool,
}

/// Tensors and references count too, as either can keep a buffer in use.
fn is_storage(value: &Value) -> bool {
    value.ty().is_memref() || value.ty().is_tensor() || value.ty().is_sref()
}

fn is_view(op: &Op) -> bool {
    use MemRef::*;
    matches!(
        op.kind,
        OpKind::MemRef(
            Cast | Subview
                | ReinterpretCast
                | ExpandShape
                | CollapseShape
                | Reshape
                | Transpose
                | View
                | AssumeAlignment
                | MemorySpaceCast
                | ExtractStridedMetadata
        )
    )
}

/// Whether values pass from the op's operands and yields to its arguments and results by position.
pub fn is_structured(op: &Op) -> bool {
    use Scf::*;
    matches!(op.kind, OpKind::Scf(For | While | If | IndexSwitch | ExecuteRegion))
}

impl Flow {
    pub fn of(function: &Op, callees: &Callees) -> Self {
        let mut flow = Self::default();
        for region in &function.regions {
            flow.region(region, function, 1, callees);
            for arg in region.blocks.iter().take(1).flat_map(|entry| &entry.args) {
                flow.update(*arg, |node| node.origins.argument = true);
            }
        }
        flow.solve();
        flow
    }

    /// The memref that this one is a view of, or itself.
    pub fn base(&self, value: Value) -> Value {
        self.node(value).map_or(value, |node| node.value)
    }

    pub fn class(&self, value: Value) -> Option<Class> {
        self.node(value).map(|node| Class(node.class))
    }

    pub fn origins(&self, value: Value) -> Origins {
        self.node(value).map_or(Origins { elsewhere: true, ..Origins::default() }, |n| n.origins)
    }

    /// Whether the op that defines this value may hand over an allocation that must be freed.
    pub fn is_managed_allocation(&self, value: Value) -> bool {
        self.node(value).is_some_and(|node| node.value == value && node.allocates && !node.kept)
    }

    pub fn is_fresh(&self, value: Value) -> bool {
        self.node(value).is_some_and(|node| node.fresh)
    }

    /// Whether it is a whole new allocation that goes on under just one other name.
    pub fn is_passed_once(&self, value: Value) -> bool {
        self.is_managed_allocation(value)
            && self.node(value).is_some_and(|it| it.fresh && it.users == 1)
    }

    /// Whether the program itself may free this buffer or store it away.
    pub fn is_kept(&self, value: Value) -> bool {
        self.node(value).is_none_or(|node| node.kept)
    }

    /// Whether a `memref.view` lies between this memref and its base.
    pub fn is_shifting_view(&self, value: Value) -> bool {
        self.shifting_views.contains(&value)
    }

    /// Whether its address may differ from that of its allocation.
    pub fn is_shifted(&self, value: Value) -> bool {
        self.is_shifting_view(value) || self.node(value).is_some_and(|node| node.shifted)
    }

    /// Whether this is a choice among memrefs, of which one hides its allocation.
    pub fn hides_allocation(&self, value: Value) -> bool {
        let hides = |node: &Node| node.shifted && !node.untraceable;
        value.ty().is_memref() && self.node(value).is_some_and(|n| n.value == value && hides(n))
    }

    /// The depth at which the base of this memref is defined.
    pub fn depth(&self, value: Value) -> Depth {
        self.node(value).map_or(0, |node| node.depth)
    }

    /// Whether the buffer stays among the blocks at `depth` and deeper, where at most a
    /// `memref.dealloc` in its own block frees it.
    pub fn stays_within(&self, value: Value, depth: Depth) -> bool {
        self.node(value).is_some_and(|node| node.reach >= depth)
    }

    /// For two memrefs that are both in scope at some op.
    pub fn relation(&self, a: Value, b: Value) -> Relation {
        let (Some(a), Some(b)) = (self.node(a), self.node(b)) else { return Relation::Unknown };
        let newer = if a.time > b.time { a } else { b };
        let known = |node: &Node| !node.origins.elsewhere;
        let apart = a.class != b.class
            && !(a.origins.foreign() && b.origins.foreign())
            && (known(a) || !b.origins.manual)
            && (known(b) || !a.origins.manual);
        match a.value == b.value {
            true => Relation::Same,
            false if newer.fresh || apart => Relation::Distinct,
            false => Relation::Unknown,
        }
    }

    fn node(&self, value: Value) -> Option<&Node> {
        self.node_of.get(&value).map(|&node| &self.nodes[node])
    }

    fn index(&mut self, value: Value) -> usize {
        *self.node_of.entry(value).or_insert_with(|| {
            self.nodes.push(Node {
                value,
                sources: vec![],
                users: 0,
                origins: Origins::default(),
                allocates: false,
                fresh: false,
                kept: false,
                shifted: false,
                untraceable: false,
                reach: Depth::MAX,
                depth: 0,
                time: 0,
                block: 0,
                class: self.nodes.len(),
            });
            self.nodes.len() - 1
        })
    }

    fn update(&mut self, value: Value, change: impl FnOnce(&mut Node)) {
        if is_storage(&value) {
            let node = self.index(value);
            change(&mut self.nodes[node]);
        }
    }

    fn define(&mut self, values: &[Value], depth: Depth, block: usize) {
        for &value in values {
            self.clock += 1;
            let time = self.clock;
            self.update(value, |node| (node.depth, node.time, node.block) = (depth, time, block));
        }
    }

    fn link(&mut self, from: Value, to: Value) {
        if is_storage(&from) {
            let (source, shifted) = (self.index(from), self.is_shifting_view(from));
            self.update(to, |node| {
                node.sources.push(source);
                node.shifted |= shifted;
            });
        }
    }

    /// Control flow hands `from` on to `to`, which belong to an op at `depth`.
    fn hand_on(&mut self, from: &[Value], to: &[Value], depth: Depth) {
        for (&from, &to) in from.iter().zip(to) {
            self.link(from, to);
            self.update(to, |node| node.reach = node.reach.min(depth));
            // Only a memref can be freed, so only a memref can take ownership along.
            if !from.ty().is_memref() {
                self.keep(from);
            }
        }
    }

    fn keep(&mut self, value: Value) {
        self.update(value, |node| (node.kept, node.reach) = (true, 0));
    }

    fn region(&mut self, region: &Region, parent: &Op, depth: Depth, callees: &Callees) {
        // What a cycle of branches carries may come back to where it was allocated.
        let branch_reach = if region.has_cycle() { 0 } else { depth };
        for position in region.reverse_post_order() {
            let block = &region.blocks[position];
            self.clock += 1;
            let start = self.clock;
            self.define(&block.args, depth, start);
            for op in &block.ops {
                op.regions.iter().for_each(|inner| self.region(inner, op, depth + 1, callees));
                if is_view(op) {
                    if op.is(MemRef::View) || self.is_shifting_view(op.operands[0]) {
                        self.shifting_views.insert(op.results[0]);
                    }
                    let base = self.index(op.operands[0]);
                    self.node_of.insert(op.results[0], base);
                } else {
                    self.define(&op.results, depth, start);
                    self.op(op, depth, start, callees);
                }
            }
            match block.ops.last().map(|last| (last, last.edges())) {
                Some((last, Some(edges))) if edges.is_empty() => self.exit(last, parent, depth),
                Some((_, Some(edges))) => edges.iter().for_each(|edge| {
                    self.hand_on(&edge.args, &region.blocks[edge.target].args, branch_reach);
                }),
                // An unknown branch hides which buffers the other blocks get.
                Some((_, None)) => self.lost = true,
                None => {}
            }
        }
    }

    fn exit(&mut self, last: &Op, parent: &Op, depth: Depth) {
        if last.is(Func::Return) {
            for &value in &last.operands {
                self.update(value, |node| {
                    node.reach = 0;
                    node.kept |= !value.ty().is_memref();
                });
            }
        } else if !is_structured(parent) && !last.is(Omp::LoopNest) {
            last.walk(&mut |op| {
                for &value in &op.operands {
                    if self.depth(value) <= depth {
                        self.keep(value);
                    }
                }
            });
        }
    }

    fn op(&mut self, op: &Op, depth: Depth, block: usize, callees: &Callees) {
        match op.kind {
            OpKind::MemRef(MemRef::Alloc) | OpKind::Bufferization(Bufferization::Clone) => {
                self.update(op.results[0], |node| (node.allocates, node.fresh) = (true, true));
            }
            OpKind::MemRef(MemRef::Alloca) => self.update(op.results[0], |node| {
                (node.origins.elsewhere, node.fresh) = (true, true);
            }),
            OpKind::MemRef(MemRef::Dealloc) => self.update(op.operands[0], |node| {
                node.kept = true;
                if node.value != op.operands[0] || node.block != block || !node.fresh {
                    node.reach = 0;
                }
            }),
            OpKind::Bufferization(Bufferization::Dealloc) => {
                op.segment(0).iter().for_each(|&value| self.keep(value));
            }
            OpKind::MemRef(MemRef::Store | MemRef::ExtractAlignedPointerAsIndex) => {
                self.keep(op.operands[0]);
            }
            OpKind::MemRef(MemRef::Realloc) => {
                self.hand_on(&op.operands[..1], &op.results, 0);
                self.update(op.results[0], |node| node.allocates = true);
            }
            OpKind::Arith(Arith::Select) => {
                op.operands[1..].iter().for_each(|&value| self.link(value, op.results[0]));
            }
            OpKind::Func(Func::Call | Func::CallIndirect) => self.call(op, callees),
            _ if is_structured(op) => self.structured(op, depth),
            _ => self.opaque(op),
        }
    }

    fn structured(&mut self, op: &Op, depth: Depth) {
        let args = |region: usize| &op.regions[region].blocks[0].args[..];
        let yielded = |region: usize| op.regions[region].blocks[0].yielded();
        match op.kind {
            OpKind::Scf(Scf::For) => {
                self.hand_on(&op.operands[3..], &args(0)[1..], depth);
                self.hand_on(yielded(0), &args(0)[1..], depth);
                self.hand_on(&args(0)[1..], &op.results, depth);
            }
            OpKind::Scf(Scf::While) => {
                self.hand_on(&op.operands, args(0), depth);
                self.hand_on(yielded(1), args(0), depth);
                self.hand_on(&yielded(0)[1..], args(1), depth);
                self.hand_on(&yielded(0)[1..], &op.results, depth);
            }
            _ => {
                for block in op.blocks().filter(|block| block.successors().is_empty()) {
                    self.hand_on(block.yielded(), &op.results, depth);
                }
            }
        }
    }

    fn call(&mut self, op: &Op, callees: &Callees) {
        let summary = callees.summary(op);
        summary.kept_arguments.iter().for_each(|&argument| self.keep(op.operands[argument]));
        for (&result, returned) in op.results.iter().zip(summary.with_anchors()) {
            let Origins { managed, manual, argument, elsewhere } = returned.origins;
            let earlier = returned.like.iter().map(|&other| op.results[other]);
            let arguments = op.operands.iter().copied().filter(|_| argument);
            earlier.chain(arguments).for_each(|source| self.link(source, result));
            self.update(result, |node| {
                node.origins.elsewhere = elsewhere || manual;
                node.shifted |= returned.shifted && summary.returns_flags;
                node.allocates = managed && (summary.returns_flags || !node.origins.elsewhere);
                node.fresh = node.allocates && node.sources.is_empty() && !summary.returns_flags;
            });
        }
    }

    /// Whatever an op defines may be a view of whatever it uses, or of something else.
    fn opaque(&mut self, op: &Op) {
        let args = op.blocks().flat_map(|block| &block.args);
        let mut defined = op.results.iter().chain(args).copied().filter(is_storage);
        let Some(first) = defined.next() else { return };
        op.operands.iter().for_each(|&value| self.link(value, first));
        self.update(first, |node| (node.origins.elsewhere, node.untraceable) = (true, true));
        for other in defined {
            self.link(first, other);
            self.update(other, |node| node.untraceable = true);
        }
    }

    fn solve(&mut self) {
        let count = self.nodes.len();
        let sources: Vec<Vec<usize>> = self.nodes.iter().map(|n| n.sources.clone()).collect();
        let mut users = vec![vec![]; count];
        for (user, sources) in sources.iter().enumerate() {
            sources.iter().for_each(|&source| users[source].push(user));
        }
        let both: Vec<_> = sources.iter().zip(&users).map(|(a, b)| [&a[..], b].concat()).collect();

        let shifted = self.spread(&users, |node| node.shifted, Ord::max);
        for ((node, shifted), users) in self.nodes.iter_mut().zip(shifted).zip(&users) {
            (node.shifted, node.users) = (shifted, users.len());
            // Wherever it goes on to, its allocation would be freed under it.
            if shifted && node.untraceable && (!users.is_empty() || node.reach == 0) {
                (node.kept, node.reach) = (true, 0);
            }
        }
        let lost = self.lost;
        let reach = self.spread(&sources, |node| if lost { 0 } else { node.reach }, Ord::min);
        let kept = self.spread(&sources, |node| lost || node.kept, Ord::max);
        let class = self.spread(&both, |node| node.class, Ord::min);
        for (position, node) in self.nodes.iter_mut().enumerate() {
            (node.reach, node.kept, node.class) =
                (reach[position], kept[position], class[position]);
            node.origins.managed = node.allocates && !node.kept;
            node.origins.manual = node.allocates && node.kept;
            node.origins.elsewhere |= lost;
        }
        let origins = self.spread(&users, |node| node.origins, Origins::union);
        self.nodes.iter_mut().zip(origins).for_each(|(node, origins)| node.origins = origins);
    }

    /// Merges a fact along edges until none changes. The least facts go first, so that a minimum
    /// passes each node once.
    fn spread<T: Copy + Ord>(
        &self,
        edges: &[Vec<usize>],
        fact: impl Fn(&Node) -> T,
        merge: impl Fn(T, T) -> T,
    ) -> Vec<T> {
        let mut facts: Vec<T> = self.nodes.iter().map(fact).collect();
        let mut pending: Vec<usize> = (0..facts.len()).collect();
        pending.sort_by_key(|&node| std::cmp::Reverse(facts[node]));
        while let Some(from) = pending.pop() {
            for &to in &edges[from] {
                let merged = merge(facts[from], facts[to]);
                if std::mem::replace(&mut facts[to], merged) != merged {
                    pending.push(to);
                }
            }
        }
        facts
    }
}
