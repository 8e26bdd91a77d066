//! Removes what no result depends on, the tensors that loops only pass round included.

use super::Staged;
use crate::ir::loops::uses;
use crate::ir::{Bufferization, Mixed, Op, OpKind, Value, ValueMap};
use rustc_hash::FxHashSet;

#[derive(Default)]
struct Dependencies {
    joined: FxHashSet<Value>,
    private: FxHashSet<Value>,
    needs: ValueMap<Vec<Value>>,
    /// What effects and results use.
    roots: Vec<Value>,
}

impl Dependencies {
    /// The allocation that the op stores a tensor in, if only a `to_tensor` can read it there.
    fn fills_private(&self, op: &Op) -> Option<Value> {
        let target = op.operands.get(1).filter(|_| op.is(Bufferization::MaterializeInDestination));
        target.copied().filter(|memref| self.private.contains(memref))
    }

    fn add(&mut self, op: &Op) {
        let is_control =
            matches!(op.kind, OpKind::Scf(_)) && op.results.iter().any(|r| self.joined.contains(r));
        if let Some(memref) = self.fills_private(op) {
            self.needs.entry(memref).or_default().push(op.operands[0]);
        } else if op.is_removable() && !is_control {
            let used = uses(op);
            op.results
                .iter()
                .for_each(|&result| self.needs.entry(result).or_default().extend(&used));
        } else {
            self.roots.extend(op.operands.iter().filter(|value| !self.joined.contains(value)));
            op.blocks().flat_map(|block| &block.ops).for_each(|op| self.add(op));
        }
    }
}

pub fn remove_dead(function: &mut Op, staged: &mut Staged) {
    let mut graph = Dependencies { private: staged.private.clone(), ..Dependencies::default() };
    for join in &staged.joins {
        graph.joined.extend(join.inputs.iter().chain(&join.outputs));
        let all = [&join.inputs[..], &join.outputs].concat();
        graph.needs.extend(all.iter().map(|&value| (value, all.clone())));
    }
    graph.add(function);
    let mut live = FxHashSet::default();
    while let Some(value) = graph.roots.pop() {
        if live.insert(value) {
            graph.roots.extend(graph.needs.get(&value).into_iter().flatten());
            graph.roots.extend(
                staged.sizes.get(&value).into_iter().flat_map(|sizes| Mixed::split(sizes).1),
            );
        }
    }

    let is_dead = |value: &Value| graph.joined.contains(value) && !live.contains(value);
    function.walk_mut(&mut |op| {
        if matches!(op.kind, OpKind::Scf(_) | OpKind::Cf(_)) {
            op.operands.retain(|value| !is_dead(value));
            op.results.retain(|value| !is_dead(value));
        }
        op.blocks_mut().for_each(|block| block.args.retain(|value| !is_dead(value)));
    });
    function.retain(&mut |op| graph.fills_private(op).is_none_or(|memref| live.contains(&memref)));
    staged.joins.retain(|join| live.contains(&join.outputs[0]));
    function.remove_unused(&live);
}
