//! Joins a reduction with the fill that it starts from, and with the epilogue that its schedule asks for.

use super::facts::{Facts, accesses};
use super::kernel::{Epilogue, Kernel};
use crate::ir::analysis::definitions::allocates;
use crate::ir::{AffineMap, Linalg, MemRef, Op, Value};
use rustc_hash::FxHashSet;

/// An op, with what it has taken in.
pub struct Fused {
    pub op: Op,
    fill: Option<Value>,
    epilogue: Option<Op>,
}

impl Fused {
    pub fn alone(op: Op) -> Self {
        Self { op, fill: None, epilogue: None }
    }

    pub fn defined_within(&self) -> FxHashSet<Value> {
        self.epilogue.iter().chain([&self.op]).flat_map(Op::defined_within).collect()
    }

    pub fn kernel(&self, facts: &Facts) -> Option<Kernel<'_>> {
        let kernel = Kernel::of(&self.op, facts)?;
        let epilogue = self.epilogue.as_ref().and_then(|op| {
            let sums = kernel.op.outputs[0];
            let own_uses = 2 + op.operands.iter().filter(|&&it| it == sums).count();
            let is_dead = self.fill.is_some() && facts.uses_of_allocation(sums) == Some(own_uses);
            let kernel = Kernel::of(op, facts)?;
            let keeps_sums = !is_dead && !kernel.op.outputs.contains(&sums);
            Some(Box::new(Epilogue { kernel, keeps_sums }))
        });
        Some(Kernel { fill: self.fill, epilogue, ..kernel })
    }
}

fn fill_value(fill: &Op, reduction: &Kernel) -> Option<Value> {
    let &[output] = reduction.op.outputs else { return None };
    let fits = fill.is(Linalg::Fill)
        && fill.operands[1] == output
        && fill.operands[0].ty() == output.ty().element();
    (fits && !reduction.reduced.is_empty()).then(|| fill.operands[0])
}

/// One thread may finish a result while others still read, so the two must share nothing but that result.
fn can_follow(op: &Op, reduction: &Op, facts: &Facts) -> Option<()> {
    let (epilogue, first) = (Kernel::of(op, facts)?, Kernel::of(reduction, facts)?);
    let &[sums] = first.op.outputs else { return None };
    let identity = AffineMap::identity(epilogue.op.iterators.len());
    let mut reads = epilogue.op.operands().zip(&epilogue.op.maps).filter(|(it, _)| *it == sums);
    let mut in_bodies =
        [&epilogue, &first].into_iter().flat_map(|it| &it.op.body.ops).flat_map(accesses);
    let others = accesses(reduction);
    let is_apart = |&(own, writes): &(Value, bool)| {
        others.iter().all(|&(other, wrote)| {
            [own, other] == [sums; 2] || !(writes || wrote) || !facts.may_overlap(own, other)
        })
    };
    let fits = epilogue.schedule.epilogue
        && !first.reduced.is_empty()
        && !first.op.inputs.contains(&sums)
        && op.operands.contains(&sums)
        && reads.all(|(_, map)| *map == identity)
        && in_bodies.all(|(memref, _)| memref != sums)
        && accesses(op).iter().all(is_apart);
    fits.then_some(())
}

pub fn fuse(ops: Vec<Op>, facts: &Facts) -> Vec<Fused> {
    let mut all: Vec<Fused> = vec![];
    for op in ops {
        let is_work = |Fused { op, .. }: &Fused| {
            !allocates(op) && !op.is(MemRef::Dealloc) && !op.effects().is_pure()
        };
        let previous =
            Kernel::of(&op, facts).and_then(|it| Some((it, all.iter().rposition(is_work)?)));
        let Some((kernel, last)) = previous.filter(|&(_, last)| all[last].epilogue.is_none())
        else {
            all.push(Fused::alone(op));
            continue;
        };
        if let fill @ Some(_) = fill_value(&all[last].op, &kernel) {
            all.remove(last);
            all.push(Fused { op, fill, epilogue: None });
        } else if can_follow(&op, &all[last].op, facts).is_some() {
            let reduction = all.remove(last);
            let frees: Vec<_> = all.extract_if(last.., |it| it.op.is(MemRef::Dealloc)).collect();
            all.push(Fused { epilogue: Some(op), ..reduction });
            all.extend(frees);
        } else {
            all.push(Fused::alone(op));
        }
    }
    all
}
