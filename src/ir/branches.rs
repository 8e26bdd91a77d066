//! Following and redirecting branches.

use super::spec::Count;
use super::{Attr, Block, Cf, Op, Region, SEGMENTS, Type, Value};

/// A branch to a block of the same region.
#[derive(Clone, Debug)]
pub struct Edge {
    pub target: usize,
    pub args: Vec<Value>,
}

impl Op {
    pub fn branch(target: usize, args: &[Value]) -> Self {
        Self { successors: vec![target], ..Self::new(Cf::Br, args, &[]) }
    }

    pub fn cond_branch(condition: Value, then: Edge, otherwise: Edge) -> Self {
        let op = Self::segmented(Cf::CondBr, &[&[condition], &then.args, &otherwise.args], &[]);
        Self { successors: vec![then.target, otherwise.target], ..op }
    }

    /// The values that a branch passes to one of its successors.
    pub fn successor_operands(&self, successor: usize) -> &[Value] {
        let declared = self.kind.spec().map_or(&[][..], |spec| &spec.successors);
        let Some((name, count)) = declared.get(successor).or(declared.last()) else { return &[] };
        if *count == Count::One {
            return self.group(name);
        }
        let sizes = self.ints("case_operand_segments").iter().map(|&size| size as usize);
        let case = successor + 1 - declared.len();
        let start: usize = sizes.clone().take(case).sum();
        self.group(name)
            .get(start..start + sizes.clone().nth(case).unwrap_or(0))
            .unwrap_or_default()
    }

    /// A terminator's branches; `None` if it is an unknown op that has some.
    pub fn edges(&self) -> Option<Vec<Edge>> {
        let edge = |(nth, &target)| Edge { target, args: self.successor_operands(nth).to_vec() };
        let is_known = self.successors.is_empty() || self.kind.spec().is_some();
        is_known.then(|| self.successors.iter().enumerate().map(edge).collect())
    }

    /// The inverse of `edges`.
    pub fn set_edges(&mut self, edges: &[Edge]) {
        let [first, rest @ ..] = edges else { return };
        self.successors = edges.iter().map(|edge| edge.target).collect();
        self.operands.truncate(usize::from(!self.is(Cf::Br)));
        self.operands.extend(edges.iter().flat_map(|edge| &edge.args));
        let sizes: Vec<i64> = rest.iter().map(|edge| edge.args.len() as i64).collect();
        let segments = vec![1, first.args.len() as i64, sizes.iter().sum()];
        for (name, sizes) in [(SEGMENTS, segments), ("case_operand_segments", sizes)] {
            if let Some(attr) = self.properties.get_mut(name) {
                *attr = Attr::Ints(sizes, Type::int(32));
            }
        }
    }
}

impl Block {
    pub fn successors(&self) -> &[usize] {
        self.ops.last().map_or(&[], |terminator| &terminator.successors)
    }
}

impl Region {
    /// The blocks that can run, each after all that dominate it.
    pub fn reverse_post_order(&self) -> Vec<usize> {
        let mut order = vec![];
        let mut seen = vec![false; self.blocks.len()];
        let mut stack: Vec<_> = self.blocks.first().map(|_| (0, 0)).into_iter().collect();
        while let Some((block, done)) = stack.pop() {
            seen[block] = true;
            let Some(&next) = self.blocks[block].successors().iter().rev().nth(done) else {
                order.push(block);
                continue;
            };
            stack.push((block, done + 1));
            if !seen[next] {
                stack.push((next, 0));
            }
        }
        order.reverse();
        order
    }

    pub fn has_cycle(&self) -> bool {
        let mut passed = vec![false; self.blocks.len()];
        self.reverse_post_order().into_iter().any(|block| {
            passed[block] = true;
            self.blocks[block].successors().iter().any(|&next| passed[next])
        })
    }

    /// Puts the blocks in reverse post-order, and drops those that cannot run.
    pub fn sort_blocks(&mut self) {
        let order = self.reverse_post_order();
        let mut position = vec![0; self.blocks.len()];
        order.iter().enumerate().for_each(|(new, &old)| position[old] = new);
        self.blocks = order.iter().map(|&old| std::mem::take(&mut self.blocks[old])).collect();
        for terminator in self.blocks.iter_mut().filter_map(|block| block.ops.last_mut()) {
            terminator.successors.iter_mut().for_each(|target| *target = position[*target]);
        }
    }
}
