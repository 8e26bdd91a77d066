//! Replacing ops, their operands, and the ops of a block.

use super::{Block, Builder, Op, Region, Scf, Value, ValueMap};
use crate::error::Result;

/// Follows replacements to the end.
pub fn resolve(replacements: &ValueMap, mut value: Value) -> Value {
    while let Some(&next) = replacements.get(&value) {
        value = next;
    }
    value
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

    /// Removes, from every nested block, the ops that fail the test.
    pub fn retain(&mut self, keep: &mut impl FnMut(&Op) -> bool) {
        self.walk_mut(&mut |op| op.blocks_mut().for_each(|block| block.ops.retain(&mut *keep)));
    }
}

/// Replaces each loop, innermost first. Unlike in `Op::rewrite`, its body is up to date, so it can be copied.
pub fn each_loop(
    parent: &mut Op,
    expand: &mut impl FnMut(Op, &mut Builder) -> Result<Vec<Value>>,
) -> Result<()> {
    let mut replacements = ValueMap::default();
    for block in parent.blocks_mut() {
        let mut builder = Builder::default();
        for mut op in std::mem::take(&mut block.ops) {
            each_loop(&mut op, expand)?;
            if !op.is(Scf::For) {
                builder.ops.push(op);
                continue;
            }
            builder.span = op.span;
            let pairs = op.results.clone().into_iter().zip(expand(op, &mut builder)?);
            replacements.extend(pairs.filter(|(old, new)| old != new));
        }
        block.ops = builder.ops;
    }
    parent.resolve_operands(&replacements);
    Ok(())
}

/// Replaces the block's ops with what `each` appends for them. New ops get the old one's span.
pub fn rebuild(block: &mut Block, mut each: impl FnMut(Op, &mut Builder)) {
    let mut builder = Builder::default();
    for op in std::mem::take(&mut block.ops) {
        builder.span = op.span;
        each(op, &mut builder);
    }
    block.ops = builder.ops;
}

/// For each block, the source of every branch to it, in order.
pub fn predecessors(region: &Region) -> Vec<Vec<usize>> {
    let mut predecessors = vec![vec![]; region.blocks.len()];
    for (position, block) in region.blocks.iter().enumerate() {
        block.successors().iter().for_each(|&next| predecessors[next].push(position));
    }
    predecessors
}

/// Of the last values, one for each flag, keeps those that are needed.
pub fn keep_only(values: &mut Vec<Value>, needed: &[bool]) {
    let tail = values.split_off(values.len() - needed.len());
    values.extend(tail.into_iter().zip(needed).filter(|(_, needed)| **needed).map(|(v, _)| v));
}

/// Removes the items at which `drops` holds.
pub fn drop_at<T>(items: &mut Vec<T>, drops: &[bool]) {
    let mut drops = drops.iter();
    items.retain(|_| drops.next() != Some(&true));
}
