//! Reads and builds `scf.forall`, and runs it and `scf.parallel` in order.

use crate::error::{Error, Result};
use crate::ir::{Block, Builder, Mixed, Op, OpKind, Scf, Type, Value};

/// The values of one induction variable.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    pub lower: Mixed,
    pub upper: Mixed,
    pub step: Mixed,
}

const LISTS: [&str; 3] = ["staticLowerBound", "staticUpperBound", "staticStep"];

impl Range {
    pub fn up_to(upper: Mixed) -> Self {
        Self { lower: Mixed::Static(0), upper, step: Mixed::Static(1) }
    }

    /// The ranges of an `scf.forall` or an `scf.parallel`.
    pub fn all_of(op: &Op) -> Vec<Self> {
        let [lower, upper, step]: [Vec<Mixed>; 3] = std::array::from_fn(|group| {
            let mut values = op.segment(group).iter().copied();
            match op.is(Scf::Forall) {
                true => Mixed::join(op.ints(LISTS[group]), &mut values),
                false => values.map(Mixed::Dynamic).collect(),
            }
        });
        let triples = lower.into_iter().zip(upper).zip(step);
        triples.map(|((lower, upper), step)| Self { lower, upper, step }).collect()
    }

    pub fn parts(self) -> [Mixed; 3] {
        [self.lower, self.upper, self.step]
    }
}

/// An `scf.forall` without results that runs `ops` for all `indices`.
pub fn forall(ranges: &[Range], indices: Vec<Value>, mut ops: Vec<Op>) -> Op {
    let lists: [_; 3] = std::array::from_fn(|part| {
        Mixed::split(&ranges.iter().map(|range| range.parts()[part]).collect::<Vec<_>>())
    });
    ops.push(Op::new(Scf::InParallel, &[], &[]).with_region(Block::default()));
    let op = Op::segmented(Scf::Forall, &[&lists[0].1, &lists[1].1, &lists[2].1, &[]], &[]);
    let op = LISTS.iter().zip(lists).fold(op, |op, (name, (numbers, _))| op.with(name, numbers));
    op.with_region(Block { args: indices, ops })
}

/// Turns every `scf.forall` and `scf.parallel` into `scf.for` loops, the last index innermost.
pub fn serialise(root: &mut Op) -> Result<()> {
    serialise_if(root, |op| matches!(op.kind, OpKind::Scf(Scf::Forall | Scf::Parallel)))
}

pub fn serialise_if(root: &mut Op, is_wanted: impl Fn(&Op) -> bool) -> Result<()> {
    root.rewrite(&mut |mut op, builder| {
        if !is_wanted(&op) {
            return Ok(builder.push(op));
        }
        if op.is(Scf::Forall) && !op.results.is_empty() {
            return Err(Error::at(
                op.span,
                "this loop is on tensors: run one-shot-bufferize first",
            ));
        }
        let body = std::mem::take(op.body_mut());
        Ok(nest(&Range::all_of(&op), &body.args, op.segment(3), body.ops, builder))
    })
}

/// `scf.for` loops around `ops`, the last of which is a terminator.
pub fn nest(
    ranges: &[Range],
    indices: &[Value],
    carried: &[Value],
    mut ops: Vec<Op>,
    builder: &mut Builder,
) -> Vec<Value> {
    let Some(range) = ranges.first() else {
        let Some(reduce) = ops.pop() else { return vec![] };
        builder.ops.append(&mut ops);
        let reductions = reduce.blocks().zip(carried.iter().zip(&reduce.operands));
        return reductions.flat_map(|(block, (&a, &b))| builder.inline(block, &[a, b])).collect();
    };
    let bounds = range.parts().map(|part| builder.materialise(part));
    let types: Vec<Type> = carried.iter().map(|value| value.ty()).collect();
    let mut block = builder.block(&types, Scf::Yield, |inner, carried| {
        nest(&ranges[1..], &indices[1..], carried, ops, inner)
    });
    block.args.insert(0, indices[0]);
    builder.push(Op::new(Scf::For, &[&bounds, carried].concat(), &types).with_region(block))
}
