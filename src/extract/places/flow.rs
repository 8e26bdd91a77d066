//! Where each op stands in a function, and which can run after which.

use crate::cost::places::{self, ASSUMED_TRIPS};
use crate::ir::analysis::callees::is_call;
use crate::ir::analysis::flow::is_structured;
use crate::ir::edit::predecessors;
use crate::ir::{Block, Cf, Op, OpKind, Pcf, Scf, Value, ValueMap};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use std::ops::Range;

/// Ops are numbered as `Op::walk` meets them below the function. Op `n` runs at time `2n + 1`;
/// even times lie between ops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point {
    pub block: usize,
    pub time: usize,
}

impl Point {
    pub const ENTRY: Self = Self { block: 0, time: 0 };
}

/// How control can get from one point to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Never,
    /// Within one run of every block that holds both.
    Forward,
    /// Perhaps over a branch or into a later iteration, where indices differ.
    Looping,
}

pub type Stretches = SmallVec<[Range<usize>; 4]>;

#[derive(Clone, Default)]
struct BlockInfo {
    /// The op that holds the block.
    owner: Option<Point>,
    depth: usize,
    /// The last point outside the block that every path to it passes.
    dominator: Option<Point>,
    dominators: usize,
    /// The blocks of the same op that can run next.
    successors: Vec<usize>,
    /// Whether a block of its op may run again before the op ends.
    repeats: bool,
    start: usize,
    end: usize,
    owner_end: usize,
    /// Unless it repeats: times before it, and times after it, that belong to other ways of a branch.
    gap_before: Range<usize>,
    gap_after: Range<usize>,
    /// The entry of the innermost region around it that several workers may run at once.
    worker: Option<usize>,
    trips: f64,
    /// If it is the body of a counted loop: the indices that change, each with its step.
    indices: Option<Vec<(Value, i64)>>,
}

#[derive(Default)]
pub struct Flow {
    blocks: Vec<BlockInfo>,
    /// By op number.
    op_blocks: Vec<usize>,
    definitions: ValueMap<Point>,
    /// The times of ops that may not return.
    stops: Vec<usize>,
}

impl Flow {
    pub fn new(function: &Op, constants: &ValueMap<i64>) -> Self {
        let mut flow = Self::default();
        flow.add_regions(function, None, constants);
        flow
    }

    fn now(&self) -> usize {
        2 * self.op_blocks.len()
    }

    fn add_regions(&mut self, op: &Op, owner: Option<Point>, constants: &ValueMap<i64>) {
        let outer = owner.map(|at| self.blocks[at.block].clone()).unwrap_or_default();
        let sequential = matches!(op.kind, OpKind::Func(_)) || is_structured(op);
        let repeats = !sequential || op.is(Scf::For) || op.is(Scf::While);
        let trips = owner.map_or(1.0, |_| outer.trips)
            * if repeats { places::trips(op, |value| constants.get(&value).copied()) } else { 1.0 };
        let mut regions: Vec<Vec<usize>> = vec![];
        for region in &op.regions {
            let (mut ids, entry) = (Vec::<usize>::new(), self.blocks.len());
            let (predecessors, mut last_source) = (predecessors(region), None);
            for (block, sources) in region.blocks.iter().zip(&predecessors) {
                // Blocks are in reverse postorder, so the earlier predecessors settle dominance.
                let exit = |&id: &usize| Point { block: id, time: self.blocks[id].end - 1 };
                let earlier = sources.iter().filter_map(|&source| ids.get(source));
                let ends = earlier.clone().map(|&id| self.blocks[id].end);
                let previous_end = ends.max().or(owner.map(|at| at.time + 1)).unwrap_or(0);
                let gap_before = match (&sources[..], ids.last()) {
                    (&[only], Some(&last)) if only + 1 == ids.len() => {
                        self.blocks[last].gap_before.clone()
                    }
                    _ => previous_end..self.now(),
                };
                let dominator = earlier.map(exit).reduce(|a, b| self.meet(a, b)).or(owner);
                // A branch from this block or a later one leads back to it or to an earlier one.
                last_source = sources.last().copied().max(last_source);
                let in_cycle = last_source >= Some(ids.len());
                let id = self.blocks.len();
                ids.push(id);
                self.blocks.push(BlockInfo {
                    owner,
                    depth: outer.depth + 1,
                    dominator,
                    dominators: dominator.map_or(0, |at| self.blocks[at.block].dominators + 1),
                    start: self.now(),
                    gap_before,
                    worker: if sequential { outer.worker } else { Some(entry) },
                    trips: if in_cycle { trips * ASSUMED_TRIPS } else { trips },
                    indices: indices(op, constants),
                    ..BlockInfo::default()
                });
                self.define(&block.args, id);
                block.ops.iter().for_each(|op| self.add_op(op, id, constants));
                self.blocks[id].end = self.now();
            }
            regions.push(ids);
        }
        let entries = regions.iter().filter_map(|ids| ids.first().copied()).filter(|_| repeats);
        for (ids, region) in regions.iter().zip(&op.regions) {
            let goes_back =
                |(nth, block): (usize, &Block)| block.successors().iter().any(|&to| to <= nth);
            let repeats = repeats || region.blocks.iter().enumerate().any(goes_back);
            for (&id, block) in ids.iter().zip(&region.blocks).rev() {
                self.blocks[id].repeats = repeats;
                let targets = block.successors().iter().map(|&nth| ids[nth]);
                let starts = targets.clone().map(|target| self.blocks[target].start);
                let gap = self.blocks[id].end..starts.min().unwrap_or(self.now());
                self.blocks[id].gap_after = match *block.successors() {
                    [only] if gap.start == gap.end => self.blocks[ids[only]].gap_after.clone(),
                    _ => gap,
                };
                self.blocks[id].successors = targets.chain(entries.clone()).collect();
                self.blocks[id].owner_end = self.now();
            }
        }
    }

    fn add_op(&mut self, op: &Op, block: usize, constants: &ValueMap<i64>) {
        let at = Point { block, time: self.now() + 1 };
        self.op_blocks.push(block);
        if matches!(op.kind, OpKind::Unknown(_) | OpKind::Cf(Cf::Assert) | OpKind::Scf(Scf::While))
            || is_call(op)
        {
            self.stops.push(at.time);
        }
        if !op.regions.is_empty() {
            self.add_regions(op, Some(at), constants);
        }
        self.define(&op.results, block);
    }

    fn define(&mut self, values: &[Value], block: usize) {
        let at = Point { block, time: self.now() };
        self.definitions.extend(values.iter().map(|&value| (value, at)));
    }

    pub fn op(&self, number: usize) -> Point {
        Point { block: self.op_blocks[number], time: 2 * number + 1 }
    }

    pub fn definition(&self, value: Value) -> Point {
        self.definitions.get(&value).copied().unwrap_or(Point::ENTRY)
    }

    pub fn trips(&self, at: Point) -> f64 {
        self.blocks[at.block].trips
    }

    /// When the last block of the op that holds this point ends.
    pub fn owner_end(&self, at: Point) -> usize {
        self.blocks[at.block].owner_end
    }

    /// The entries of the parallel regions around a point, innermost first.
    pub fn workers(&self, at: Point) -> impl Iterator<Item = Point> {
        let outer = |&block: &usize| self.blocks[self.blocks[block].owner?.block].worker;
        std::iter::successors(self.blocks[at.block].worker, outer)
            .map(|block| Point { block, time: self.blocks[block].start })
    }

    /// The point itself, then the ops around it, outwards.
    fn nesting(&self, at: Point) -> impl Iterator<Item = Point> {
        std::iter::successors(Some(at), |at| self.blocks[at.block].owner)
    }

    /// The point itself or the op around it that stands in `block`.
    pub fn enclosing_in(&self, at: Point, block: usize) -> Option<Point> {
        self.nesting(at).find(|at| at.block == block)
    }

    /// The last point that every path to `a` and every path to `b` passes.
    pub fn meet(&self, mut a: Point, mut b: Point) -> Point {
        while a.block != b.block {
            let deeper = match self.blocks[a.block].dominators > self.blocks[b.block].dominators {
                true => &mut a,
                false => &mut b,
            };
            *deeper = self.blocks[deeper.block].dominator.unwrap_or(Point::ENTRY);
        }
        Point { block: a.block, time: a.time.min(b.time) }
    }

    pub fn dominates(&self, first: Point, second: Point) -> bool {
        self.meet(first, second) == first
    }

    pub fn is_available(&self, values: &[Value], at: Point) -> bool {
        values.iter().all(|&value| self.dominates(self.definition(value), at))
    }

    /// Whether `site` has run, or is sure to run, whenever `at` does.
    pub fn is_certain(&self, site: Point, at: Point) -> bool {
        let next_stop = self.stops.get(self.stops.partition_point(|&stop| stop < at.time));
        self.dominates(site, at)
            || self.enclosing_in(at, site.block).is_some()
                && next_stop.is_none_or(|&stop| stop >= site.time)
    }

    /// The last time that can lie between a definition and this use of it.
    pub fn last_time_live(&self, definition: Point, used: Point) -> usize {
        let mut last = used.time;
        for at in self.nesting(used).take_while(|at| at.block != definition.block) {
            if self.blocks[at.block].repeats {
                last = self.blocks[at.block].owner_end;
            }
            if self.blocks[at.block].depth == self.blocks[definition.block].depth {
                break;
            }
        }
        last
    }

    /// The blocks around a point, outwards, up to the one that holds `barrier`.
    fn blocks_within(&self, at: Point, barrier: Point) -> impl Iterator<Item = &BlockInfo> {
        let inside = self.nesting(at).take_while(move |at| at.block != barrier.block);
        let depth = self.blocks[barrier.block].depth;
        inside.map(|at| &self.blocks[at.block]).take_while(move |block| block.depth >= depth)
    }

    /// Stretches of time, in order, that hold `at` and every point that `reach` leads to from it.
    /// They leave out the other ways of each branch, which may be many.
    pub fn times_after(&self, at: Point, barrier: Point) -> Stretches {
        let (mut stretches, mut start) = (Stretches::new(), at.time);
        for block in self.blocks_within(at, barrier) {
            if block.repeats {
                stretches.clear();
                start = block.owner.map_or(0, |owner| owner.time);
            } else {
                stretches.push(start..block.gap_after.start);
                start = block.gap_after.end;
            }
        }
        stretches.push(start..usize::MAX);
        stretches
    }

    /// The same for the points that lead to `at`, the last stretch first.
    pub fn times_before(&self, at: Point, barrier: Point) -> Stretches {
        let (mut stretches, mut end) = (Stretches::new(), at.time + 1);
        for block in self.blocks_within(at, barrier) {
            if block.repeats {
                stretches.clear();
                end = block.owner_end;
            } else {
                stretches.push(block.gap_before.end..end);
                end = block.gap_before.start;
            }
        }
        stretches.push(0..end);
        stretches
    }

    /// How control gets from `from` to `to` without passing `barrier`, which dominates `to`.
    pub fn reach(&self, from: Point, to: Point, barrier: Point) -> Reach {
        let depth = |at: &Point| self.blocks[at.block].depth;
        let shared = depth(&from).min(depth(&to));
        let outward = |at| self.nesting(at).skip_while(|at| depth(at) > shared);
        let mut reach = Reach::Never;
        for (a, b) in outward(from).zip(outward(to)) {
            if depth(&a) < depth(&barrier) || (a.block == barrier.block && a.time < barrier.time) {
                break;
            }
            if self.blocks[a.block].owner != self.blocks[b.block].owner {
                continue;
            }
            if self.leads_to(a.block, b.block, barrier.block) {
                return Reach::Looping;
            }
            // Where both lie within one op, its own blocks have already given the answer.
            if a.block == b.block && (a.time < b.time || (a == from && from.time < to.time)) {
                reach = Reach::Forward;
            }
        }
        reach
    }

    /// The start of the innermost loop body around both points such that `apart` holds for it and
    /// for every loop between it and `barrier`; failing that, `barrier`.
    pub fn innermost_apart(
        &self,
        a: Point,
        b: Point,
        mut barrier: Point,
        apart: impl Fn(Point, &[(Value, i64)]) -> bool,
    ) -> Point {
        let depth = self.blocks[barrier.block].depth;
        let is_inside =
            |at: &Point| at.block != barrier.block && self.blocks[at.block].depth >= depth;
        let inside: Vec<Point> = self.nesting(b).take_while(is_inside).collect();
        for at in inside.iter().rev().filter(|at| !self.blocks[at.block].successors.is_empty()) {
            let BlockInfo { owner: Some(owner), indices: Some(indices), start, .. } =
                &self.blocks[at.block]
            else {
                break;
            };
            if self.enclosing_in(a, at.block).is_none() || !apart(*owner, indices) {
                break;
            }
            barrier = Point { block: at.block, time: *start };
        }
        barrier
    }

    fn leads_to(&self, from: usize, to: usize, avoided: usize) -> bool {
        // Where nothing repeats, control only goes on to later blocks.
        let last = if self.blocks[from].repeats { usize::MAX } else { to };
        if to == avoided || from >= last || self.blocks[from].successors.is_empty() {
            return false;
        }
        let (mut seen, mut stack) = (FxHashSet::from_iter([avoided]), vec![from]);
        while let Some(block) = stack.pop() {
            if self.blocks[block].successors.contains(&to) {
                return true;
            }
            stack.extend(
                self.blocks[block]
                    .successors
                    .iter()
                    .filter(|&&next| next < last && seen.insert(next)),
            );
        }
        false
    }
}

fn indices(op: &Op, constants: &ValueMap<i64>) -> Option<Vec<(Value, i64)>> {
    let args = &op.blocks().next()?.args;
    match op.kind {
        OpKind::Scf(Scf::For) => {
            Some(vec![(args[0], *constants.get(&op.operands[2]).unwrap_or(&1))])
        }
        OpKind::Scf(Scf::Forall) => Some(
            args.iter()
                .zip(op.ints("staticStep"))
                .map(|(&arg, &step)| (arg, step.max(1)))
                .collect(),
        ),
        OpKind::Pcf(Pcf::Loop) => {
            Some(args.iter().filter(|arg| arg.ty().is_index()).map(|&arg| (arg, 1)).collect())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Module;

    /// Branches, loops and blocks inside one another, with a marker op wherever one fits.
    const NESTED: &str = "func.func @f(%n: index, %p: i1) {
        MARK
        cf.cond_br %p, ^left, ^right
      ^left:
        scf.index_switch %n case 0 { MARK scf.yield } case 1 { scf.if %p { MARK } else { MARK } scf.yield } default { MARK }
        cf.br ^last
      ^last:
        cf.br ^join
      ^right:
        cf.br ^loop
      ^loop:
        scf.for %i = %n to %n step %n { MARK scf.if %p { MARK } else { MARK } MARK }
        cf.br ^join
      ^join:
        scf.execute_region { MARK cf.br ^head ^head: MARK cf.cond_br %p, ^head, ^exit ^exit: MARK scf.yield }
        MARK
        return
    }";

    /// The flow, all its ops, and its markers.
    fn nested() -> (Flow, Vec<Point>, Vec<Point>) {
        let mut module =
            Module::parse("test", &NESTED.replace("MARK", "cf.assert %p, \"\"\n")).unwrap();
        let function = &mut module.root.body_mut().ops[0];
        function.walk_mut(&mut |op| op.regions.iter_mut().for_each(|region| region.sort_blocks()));
        let (flow, mut is_marker) = (Flow::new(function, &ValueMap::default()), vec![]);
        function.walk(&mut |op| is_marker.push(op.is(Cf::Assert)));
        let points = Vec::from_iter((1..is_marker.len()).map(|number| flow.op(number - 1)));
        let markers =
            points.iter().zip(&is_marker[1..]).filter(|it| *it.1).map(|it| *it.0).collect();
        (flow, points, markers)
    }

    fn holds(stretches: &Stretches, at: Point) -> bool {
        stretches.iter().any(|times| times.contains(&at.time))
    }

    #[test]
    fn the_stretches_hold_all_that_control_can_reach() {
        let (flow, points, _) = nested();
        for &barrier in points.iter().chain([&Point::ENTRY]) {
            for &to in points.iter().filter(|&&to| flow.dominates(barrier, to)) {
                for &from in
                    points.iter().filter(|&&from| flow.reach(from, to, barrier) != Reach::Never)
                {
                    assert!(
                        holds(&flow.times_after(from, barrier), to),
                        "{from:?} {to:?} {barrier:?}"
                    );
                    assert!(
                        holds(&flow.times_before(to, barrier), from),
                        "{from:?} {to:?} {barrier:?}"
                    );
                }
            }
        }
    }

    #[test]
    fn the_other_ways_of_a_branch_are_left_out_unless_a_loop_comes_back() {
        let (flow, _, markers) = nested();
        let (default, case, then, otherwise) = (markers[1], markers[2], markers[6], markers[7]);
        assert_eq!(flow.reach(default, case, Point::ENTRY), Reach::Never);
        assert!(!holds(&flow.times_after(default, Point::ENTRY), case));
        assert!(!holds(&flow.times_before(case, Point::ENTRY), default));
        assert!(!holds(&flow.times_after(case, Point::ENTRY), then));
        assert!(!holds(&flow.times_before(then, Point::ENTRY), case));
        assert_eq!(flow.reach(otherwise, then, Point::ENTRY), Reach::Looping);
        assert_eq!(flow.reach(otherwise, then, markers[5]), Reach::Never);
    }
}
