//! Merges buffers one proposal at a time, and refuses any merge that could change a result.
//!
//! The nodes that share a buffer form a class. A merge checks only the writes of each class against
//! the live ranges of the other, walking the smaller one, so every state is legal and the whole
//! takes little more than linear time.

use super::flow::{Point, Reach};
use super::model::{Hold, Model, Need, NodeId, Origin, Place, Write};
use super::paths::{Step, Trail, Views};
use super::survey::Subject;
use crate::ir::{Mixed, Span, Type, UnionFind, Value, ViewKind};
use std::collections::BTreeSet;
use std::ops::Range;

const ALWAYS: Range<usize> = 0..usize::MAX;

/// The most views between a buffer and a place in it.
const LONGEST_PATH: usize = 32;

/// Why two places cannot be the same.
#[derive(Clone, Copy, Debug)]
pub enum Refusal {
    /// The write would destroy the defined value before it is read.
    Conflict {
        tensor: Value,
        definition: Span,
        write: Span,
        read: Span,
    },
    ReadOnly {
        tensor: Value,
        definition: Span,
        write: Span,
    },
    /// Workers would write the same memory.
    Race {
        write: Span,
    },
    /// The two lie in different buffers, neither of which can move.
    Distinct,
    NotOwned,
    Layout,
    /// The place is not known, or not sure to exist, where it would first be needed.
    Unavailable,
}

type Verdict = Result<(), Refusal>;

#[derive(Default)]
pub struct Class {
    /// The point before which the buffer has to exist.
    pub anchor: Option<Point>,
    size: usize,
    /// By time. Copies that are known to write nothing are left out.
    writes: BTreeSet<(usize, usize)>,
    /// By the logarithm of their length, then their start, to find those that span a time.
    lives: BTreeSet<(u32, usize, NodeId)>,
    /// By time.
    pub holds: BTreeSet<(usize, usize)>,
    needs: Vec<(NodeId, Need)>,
}

impl Class {
    pub fn is_used(&self) -> bool {
        !self.writes.is_empty() || !self.lives.is_empty() || !self.needs.is_empty()
    }

    pub fn must_be_whole(&self) -> bool {
        self.needs.iter().any(|(_, need)| matches!(need, Need::Owned | Need::Result(_)))
    }

    fn absorb(&mut self, mut other: Self) {
        if other.size > self.size {
            std::mem::swap(self, &mut other);
        }
        self.size += other.size;
        self.writes.extend(other.writes);
        self.lives.extend(other.lives);
        self.holds.extend(other.holds);
        self.needs.extend(other.needs);
    }
}

pub struct Buffers<'a> {
    pub subject: Subject<'a>,
    pub model: &'a Model,
    pub views: Views,
    /// The node in whose buffer each node lies, and the way there.
    parents: UnionFind<NodeId, Vec<Step>>,
    /// Only a root's class is filled.
    pub classes: Vec<Class>,
    /// The last time at which each node may be live.
    ends: Vec<usize>,
    /// The nodes that parallel regions build their results in, by the region's entry block.
    shared: rustc_hash::FxHashMap<usize, Vec<NodeId>>,
}

impl<'a> Buffers<'a> {
    /// Every node in its own buffer, but for those that are tied.
    pub fn new(subject: Subject<'a>, model: &'a Model) -> Self {
        let (views, parents) = (model.views.clone(), UnionFind::default());
        let shared = Default::default();
        let mut this =
            Self { subject, model, views, parents, classes: vec![], ends: vec![], shared };
        for (id, node) in model.nodes.iter().enumerate() {
            let uses =
                node.reads.iter().map(|read| subject.flow.last_time_live(node.defined, read.at));
            let end = node.memory.as_ref().map(|memory| memory.end).or(uses.max());
            let level = |end: usize| (end - node.defined.time + 1).next_power_of_two().ilog2();
            let lives = end.map(|end| (level(end), node.defined.time, id)).into_iter().collect();
            this.classes.push(Class {
                anchor: Some(node.needed),
                size: 1,
                lives,
                ..Class::default()
            });
            this.ends.push(end.unwrap_or(0));
            if subject.staged.shared.contains_key(&node.value) {
                this.shared.entry(node.defined.block).or_default().push(id);
            }
        }
        for (id, write) in model.writes.iter().enumerate() {
            this.classes[write.target.node].writes.insert((write.at.time, id));
        }
        for (id, hold) in model.holds.iter().enumerate() {
            this.classes[hold.node].holds.insert((hold.at.time, id));
        }
        model.needs.iter().for_each(|&need| this.classes[need.0].needs.push(need));
        for &(node, holder) in &model.ties {
            let (child, parent) = (this.root(node), this.root(holder));
            this.parents.union(child, parent, vec![]);
            this.commit(child, parent);
        }
        this
    }

    pub fn root(&self, node: NodeId) -> NodeId {
        self.parents.root(node)
    }

    /// The views that lead from the root's buffer to the place.
    pub fn path(&self, place: Place) -> Vec<Step> {
        let mut path = match self.parents.parent(place.node) {
            Some((parent, steps)) => {
                let mut path = self.path((*parent).into());
                steps.iter().for_each(|&step| self.views.extend(&mut path, step));
                path
            }
            None => vec![],
        };
        place.part.into_iter().for_each(|step| self.views.extend(&mut path, step));
        path
    }

    fn trail(&self, place: Place) -> Trail {
        self.views.trail(&self.path(place))
    }

    /// The position of a tensor argument of the function.
    pub fn argument(&self, node: NodeId) -> Option<usize> {
        let value = self.model.nodes[node].value;
        self.subject
            .function
            .body()
            .args
            .iter()
            .position(|&arg| arg == value && arg.ty().is_tensor())
    }

    pub fn anchor(&self, root: NodeId) -> Point {
        self.classes[root].anchor.unwrap_or(Point::ENTRY)
    }

    pub fn sizes(&self, node: NodeId) -> Vec<Mixed> {
        self.subject.staged.sizes(self.model.nodes[node].value)
    }

    pub fn root_type(&self, root: NodeId) -> Type {
        let node = &self.model.nodes[root];
        match node.origin {
            Origin::Given { ty, .. } => ty,
            _ => node.value.ty().buffer(None, self.subject.staged.spaces.get(&node.value)),
        }
    }

    fn memref_type(&self, node: NodeId) -> Option<Type> {
        let root = self.root_type(self.root(node));
        self.path(node.into()).iter().try_fold(root, |ty, &step| self.views.get(step).apply(ty))
    }

    pub fn coincide(&self, a: Place, b: Place) -> bool {
        self.root(a.node) == self.root(b.node) && self.trail(a) == self.trail(b)
    }

    pub fn is_elided(&self, write: &Write) -> bool {
        write.source.is_some_and(|source| self.coincide(source, write.target))
    }

    fn real_writes(&self, root: NodeId, times: Range<usize>) -> impl Iterator<Item = &'a Write> {
        let writes = self.classes[root].writes.range((times.start, 0)..(times.end, 0));
        writes.map(|&(_, id)| &self.model.writes[id]).filter(|write| !self.is_elided(write))
    }

    fn holds(&self, root: NodeId, times: Range<usize>) -> impl Iterator<Item = &'a Hold> {
        let holds = self.classes[root].holds.range((times.start, 0)..(times.end, 0));
        holds.map(|&(_, id)| &self.model.holds[id])
    }

    pub fn first_write(&self, root: NodeId) -> Option<&'a Write> {
        self.real_writes(root, ALWAYS).next()
    }

    /// Makes two places the same. `site` is an op that can only run if they have the same sizes.
    pub fn unify(&mut self, a: Place, b: Place, site: Option<Point>) -> Verdict {
        let mut sides = [a, b].map(|place| (self.root(place.node), self.path(place)));
        if sides[0].0 == sides[1].0 {
            return if self.coincide(a, b) { Ok(()) } else { Err(Refusal::Distinct) };
        }
        let [first, second] = [0, 1].map(|side| self.root_type(sides[side].0));
        if first.element() != second.element() || first.memory_space() != second.memory_space() {
            return Err(Refusal::Layout);
        }
        sides.sort_by_key(|(root, _)| self.classes[*root].size);
        let mut refusal = Refusal::Distinct;
        for [(child, own), (parent, target)] in [[&sides[0], &sides[1]], [&sides[1], &sides[0]]] {
            let back: Option<Vec<Step>> =
                own.iter().rev().map(|&s| self.views.inverse(s)).collect();
            let (Some(back), Origin::Fresh) = (back, self.model.nodes[*child].origin) else {
                continue;
            };
            let mut path = target.clone();
            back.into_iter().for_each(|step| self.views.extend(&mut path, step));
            if !self.can_reach(*child, *parent, &path, site) {
                refusal = Refusal::Unavailable;
                continue;
            }
            let merges = |step: &Step| matches!(self.views.get(*step).kind, ViewKind::Collapse(_));
            let viewable = path.iter().any(merges).then_some((*child, Need::Viewable));
            self.parents.union(*child, *parent, path);
            let verdict = self.check(*child, *parent, viewable);
            match verdict {
                Ok(()) => {
                    self.classes[*child].needs.extend(viewable);
                    self.commit(*child, *parent);
                }
                Err(_) => self.parents.split(*child),
            }
            return verdict;
        }
        Err(refusal)
    }

    fn commit(&mut self, child: NodeId, parent: NodeId) {
        let anchor = self.subject.flow.meet(self.anchor(child), self.anchor(parent));
        let absorbed = std::mem::take(&mut self.classes[child]);
        self.classes[parent].absorb(absorbed);
        self.classes[parent].anchor = Some(anchor);
    }

    /// Drops a copy that has become nothing from what later merges look at.
    pub fn forget(&mut self, write: usize) {
        let Write { at, target, .. } = self.model.writes[write];
        let root = self.root(target.node);
        self.classes[root].writes.remove(&(at.time, write));
    }

    /// Whether the place can be computed, lies in bounds and has the child's sizes wherever the
    /// child needs its buffer.
    fn can_reach(&self, child: NodeId, parent: NodeId, path: &[Step], site: Option<Point>) -> bool {
        let (flow, at) = (self.subject.flow, self.anchor(child));
        let is_static = |sizes: &[Mixed]| sizes.iter().all(|size| size.as_static().is_some());
        let step_is_safe = |&step: &Step| {
            let view = self.views.get(step);
            let values = view.values();
            let fixed = values.is_empty() && is_static(&view.from.sizes);
            flow.is_available(&values, at) && (fixed || flow.is_certain(step.site, at))
        };
        let (own, whole) = (self.sizes(child), self.sizes(parent));
        let known = !self.model.nodes[parent].value.ty().is_memref() || is_static(&whole);
        let target = path.last().map_or(&whole, |&step| &self.views.get(step).to.sizes);
        let same_sizes = own == *target && (known || !path.is_empty());
        if path.len() > LONGEST_PATH
            || !path.iter().all(step_is_safe)
            || !(same_sizes || site.is_some_and(|site| flow.is_certain(site, at)))
        {
            return false;
        }
        if matches!(self.model.nodes[parent].origin, Origin::Given { .. }) {
            return flow.dominates(self.anchor(parent), at);
        }
        let anchor = flow.meet(at, self.anchor(parent));
        is_static(&whole)
            || flow.is_available(&Mixed::split(&whole).1, anchor)
                && (flow.is_certain(self.anchor(parent), anchor) || own == whole && anchor == at)
    }

    fn check(&self, child: NodeId, parent: NodeId, extra: Option<(NodeId, Need)>) -> Verdict {
        let root = &self.model.nodes[parent];
        if let Origin::Given { writable: false, .. } = root.origin
            && let Some(write) = self.first_write(child)
        {
            return Err(Refusal::ReadOnly {
                tensor: root.value,
                definition: root.span,
                write: write.span,
            });
        }
        for &(node, need) in self.classes[child].needs.iter().chain(&extra) {
            self.check_need(node, need, parent)?;
        }
        let anchor = self.subject.flow.meet(self.anchor(child), self.anchor(parent));
        // Memory from outside is not renewed when its name is defined again.
        let is_external = root.memory.as_ref().is_some_and(|memory| memory.is_external);
        let renewal = if is_external { Point::ENTRY } else { anchor };
        let mut sides = [child, parent];
        sides.sort_by_key(|&root| self.classes[root].size);
        let [small, large] = sides;
        for side in sides {
            self.check_workers(side, renewal)?;
            // Its own holds and writes were apart, and stay so unless it is now renewed less often.
            if self.anchor(side).block != renewal.block {
                self.check_holds(side, side, renewal)?;
            }
        }
        self.check_holds(small, large, renewal)?;
        for &(_, start, node) in &self.classes[small].lives {
            self.real_writes(large, start..self.ends[node] + 1)
                .try_for_each(|w| self.check_live(w, node))?;
        }
        for write in self.real_writes(small, ALWAYS) {
            for times in self.subject.flow.times_before(write.at, renewal) {
                self.holds(large, times)
                    .try_for_each(|hold| self.check_hold(hold, write, renewal))?;
            }
            let time = write.at.time;
            self.live_at(large, time).try_for_each(|node| self.check_live(write, node))?;
            let trail = self.trail(write.target);
            let overlaps = |other: &&Write| self.views.overlap(&trail, &self.trail(other.target));
            if let Some(other) = self.real_writes(large, time..time + 1).find(overlaps) {
                return Err(self.conflict(other.target.node, write, other.span));
            }
        }
        Ok(())
    }

    fn conflict(&self, destroyed: NodeId, write: &Write, read: Span) -> Refusal {
        let node = &self.model.nodes[destroyed];
        let tensor = self.subject.staged.original(node.value);
        Refusal::Conflict { tensor, definition: node.span, write: write.span, read }
    }

    fn live_at(&self, root: NodeId, time: usize) -> impl Iterator<Item = NodeId> {
        let lives = &self.classes[root].lives;
        let level_from = |level: u32| lives.range((level, 0, 0)..).next().map(|live| live.0);
        std::iter::successors(level_from(0), move |level| level_from(level + 1))
            .flat_map(move |level| {
                lives.range((level, time.saturating_sub(1 << level), 0)..=(level, time, usize::MAX))
            })
            .map(|live| live.2)
            .filter(move |&node| self.ends[node] >= time)
    }

    fn check_need(&self, node: NodeId, need: Need, root: NodeId) -> Verdict {
        let ty = self.memref_type(node).ok_or(Refusal::Layout)?;
        match need {
            Need::Layout(wanted) if !ty.has_layout_of(wanted) => Err(Refusal::Layout),
            Need::Viewable | Need::Layout(_) => Ok(()),
            Need::Result(_)
                if self.argument(root).is_some() && self.path(node.into()).is_empty() =>
            {
                Ok(())
            }
            Need::Owned | Need::Result(_) => {
                let whole =
                    self.path(node.into()).iter().all(|&step| self.views.inverse(step).is_some());
                let lent =
                    matches!(self.model.nodes[root].origin, Origin::Given { owned: false, .. });
                if whole && !lent { Ok(()) } else { Err(Refusal::NotOwned) }
            }
        }
    }

    /// Nothing may write a held buffer until it is allocated anew.
    fn check_hold(&self, hold: &Hold, write: &Write, renewal: Point) -> Verdict {
        match self.subject.flow.reach(hold.at, write.at, renewal) {
            Reach::Never => Ok(()),
            _ => Err(self.conflict(hold.node, write, hold.span)),
        }
    }

    /// Checks the holds of one class against the writes of another, or its own.
    fn check_holds(&self, held: NodeId, written: NodeId, renewal: Point) -> Verdict {
        for hold in self.holds(held, ALWAYS) {
            for times in self.subject.flow.times_after(hold.at, renewal) {
                self.real_writes(written, times)
                    .try_for_each(|write| self.check_hold(hold, write, renewal))?;
            }
        }
        Ok(())
    }

    /// Where a buffer moves out of a parallel region, each worker may write only its own slices.
    fn check_workers(&self, root: NodeId, anchor: Point) -> Verdict {
        let flow = self.subject.flow;
        let home = flow.workers(anchor).next();
        if flow.workers(self.anchor(root)).next() == home {
            return Ok(());
        }
        for write in self.real_writes(root, ALWAYS) {
            let regions: Vec<Point> = flow.workers(write.at).collect();
            for nth in (0..regions.len()).take_while(|&nth| Some(regions[nth]) != home) {
                let mut results =
                    regions[nth..].iter().filter_map(|r| self.shared.get(&r.block)).flatten();
                let owns = |&result: &NodeId| {
                    result == write.target.node
                        || self.cover(write, result).is_some_and(|at| at.time > regions[nth].time)
                };
                if !results.any(owns) {
                    return Err(Refusal::Race { write: write.span });
                }
            }
        }
        Ok(())
    }

    /// Where the program itself replaces all that `write` changes in memory, before anything looks.
    fn cover(&self, write: &Write, id: NodeId) -> Option<Point> {
        let node = &self.model.nodes[id];
        let memory =
            node.memory.as_ref().filter(|_| self.root(id) == self.root(write.target.node))?;
        let trail = self.trail(write.target);
        let covers = |cover: &&Write| {
            let start = self.subject.flow.enclosing_in(write.at, cover.at.block);
            let Some(start) = start.filter(|start| start.time < cover.at.time) else {
                return false;
            };
            let between = |at: &Point| (start.time..cover.at.time).contains(&at.time);
            let mut reads = node.reads.iter().filter(|read| between(&read.at));
            trail.starts_with(&self.trail(cover.target))
                && !(memory.is_external && self.model.touches.iter().any(between))
                && !reads.any(|read| {
                    self.views.overlap(&trail, &self.trail(Place { node: id, part: read.part }))
                })
        };
        memory
            .covers
            .iter()
            .map(|&cover| &self.model.writes[cover])
            .find(covers)
            .map(|cover| cover.at)
    }

    /// Refuses a write that may destroy a part of the node that is read afterwards.
    fn check_live(&self, write: &Write, id: NodeId) -> Verdict {
        let (node, written) = (&self.model.nodes[id], self.trail(write.target));
        let part = |part| self.trail(Place { node: id, part });
        if write.target.node == id || !self.views.overlap(&written, &part(None)) {
            return Ok(());
        }
        let conflict = |read| Err(self.conflict(id, write, read));
        if node.memory.is_some() {
            return if self.cover(write, id).is_some() { Ok(()) } else { conflict(node.span) };
        }
        let flow = self.subject.flow;
        let later = flow.times_after(write.at, node.defined);
        for read in later.into_iter().flat_map(|times| node.reads_during(times)).rev() {
            let wanted = part(read.part);
            if !self.views.overlap(&written, &wanted) {
                continue;
            }
            let mut reach = flow.reach(write.at, read.at, node.defined);
            if reach == Reach::Looping {
                let common =
                    &written[..written.iter().zip(&wanted).take_while(|(a, b)| a == b).count()];
                let apart = |outside, indices: &[_]| self.separates(common, outside, indices);
                reach = flow.reach(
                    write.at,
                    read.at,
                    flow.innermost_apart(write.at, read.at, node.defined, apart),
                );
            }
            let spared = |&hole: &Step| {
                (reach == Reach::Forward || self.views.get(hole).values().is_empty())
                    && written.starts_with(&part(Some(hole)))
            };
            let same_op = read.at == write.at
                && !(read.aligned.contains(&write.target.node) && written == wanted);
            if same_op || reach != Reach::Never && !read.holes.iter().any(spared) {
                return conflict(read.span);
            }
        }
        Ok(())
    }
}
