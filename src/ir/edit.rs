//! Replacing ops and their operands.

use super::{Builder, Op, Value, ValueMap};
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
