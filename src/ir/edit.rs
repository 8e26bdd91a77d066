//! Replacing ops, and following and redirecting branches.

use super::{Attr, Block, Builder, Cf, Op, OpKind, Pcf, Region, Type, Value, ValueMap};
use crate::error::Result;
use rustc_hash::FxHashSet;

/// Follows replacements to the end.
pub fn resolve(replacements: &ValueMap, mut value: Value) -> Value {
    while let Some(&next) = replacements.get(&value) {
        value = next;
    }
    value
}

/// A branch to a block of the same region.
#[derive(Clone, Debug)]
pub struct Edge {
    pub target: usize,
    pub args: Vec<Value>,
}

impl Op {
    /// Replaces each nested op, innermost first, with the ops that `expand` appends and the values
    /// that it returns. `Ok(builder.push(op))` keeps an op.
    pub fn rewrite(
        &mut self,
        expand: &mut impl FnMut(Op, &mut Builder) -> Result<Vec<Value>>,
    ) -> Result<()> {
        let mut replacements = ValueMap::default();
        self.rewrite_into(&mut replacements, expand)?;
        self.resolve_operands(&replacements);
        Ok(())
    }

    fn rewrite_into(
        &mut self,
        replacements: &mut ValueMap,
        expand: &mut impl FnMut(Op, &mut Builder) -> Result<Vec<Value>>,
    ) -> Result<()> {
        for block in self.blocks_mut() {
            let mut builder = Builder::default();
            for mut op in std::mem::take(&mut block.ops) {
                op.rewrite_into(replacements, expand)?;
                builder.span = op.span;
                let pairs = op.results.clone().into_iter().zip(expand(op, &mut builder)?);
                replacements.extend(pairs.filter(|(old, new)| old != new));
            }
            block.ops = builder.ops;
        }
        Ok(())
    }

    /// Like `substitute`, where a replacement may itself have been replaced.
    pub fn resolve_operands(&mut self, replacements: &ValueMap) {
        if !replacements.is_empty() {
            self.walk_mut(&mut |op| {
                op.operands.iter_mut().for_each(|value| *value = resolve(replacements, *value));
            });
        }
    }

    /// The results and block arguments of this op and of every op in it.
    pub fn defined_within(&self) -> FxHashSet<Value> {
        let mut values = FxHashSet::default();
        self.walk(&mut |op| {
            values.extend(op.blocks().flat_map(|block| &block.args).chain(&op.results))
        });
        values
    }

    /// Removes, from every nested block, the ops that fail the test.
    pub fn retain(&mut self, keep: &mut impl FnMut(&Op) -> bool) {
        self.walk_mut(&mut |op| op.blocks_mut().for_each(|block| block.ops.retain(&mut *keep)));
    }

    pub fn branch(target: usize, args: &[Value]) -> Self {
        Self { successors: vec![target], ..Self::new(Cf::Br, args, &[]) }
    }

    pub fn cond_branch(condition: Value, then: Edge, otherwise: Edge) -> Self {
        let op = Self::segmented(Cf::CondBr, &[&[condition], &then.args, &otherwise.args], &[]);
        Self { successors: vec![then.target, otherwise.target], ..op }
    }

    /// A terminator's branches; `None` if it is an unknown op that has some.
    pub fn edges(&self) -> Option<Vec<Edge>> {
        let groups: Vec<&[Value]> = match self.kind {
            _ if self.successors.is_empty() => vec![],
            OpKind::Cf(Cf::Br) => vec![&self.operands],
            OpKind::Cf(Cf::CondBr) => vec![self.segment(1), self.segment(2)],
            OpKind::Cf(Cf::Switch) => {
                let mut rest = self.segment(2);
                let sizes = self.ints("case_operand_segments").iter();
                let cases = sizes.map(|&size| rest.split_off(..size as usize));
                [Some(self.segment(1))].into_iter().chain(cases).collect::<Option<_>>()?
            }
            OpKind::Pcf(Pcf::CondReturn) => vec![self.operands.get(1..)?],
            _ => return None,
        };
        let edges = self.successors.iter().zip(groups);
        Some(edges.map(|(&target, args)| Edge { target, args: args.to_vec() }).collect())
    }

    /// The inverse of `edges`.
    pub fn set_edges(&mut self, edges: &[Edge]) {
        let [first, rest @ ..] = edges else { return };
        self.successors = edges.iter().map(|edge| edge.target).collect();
        self.operands.truncate(usize::from(!self.is(Cf::Br)));
        self.operands.extend(edges.iter().flat_map(|edge| &edge.args));
        let sizes: Vec<i64> = rest.iter().map(|edge| edge.args.len() as i64).collect();
        let segments = vec![1, first.args.len() as i64, sizes.iter().sum()];
        for (name, sizes) in [("operandSegmentSizes", segments), ("case_operand_segments", sizes)] {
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
