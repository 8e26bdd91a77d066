//! Decides what a `bufferization.dealloc` frees: now where aliasing is known, else at run time.

use super::{either, flag, unless};
use crate::error::Result;
use crate::ir::analysis::callees::Callees;
use crate::ir::analysis::flow::{Flow, Relation};
use crate::ir::memory::{self, same_allocation};
use crate::ir::{Arith, Bufferization, Builder, Op, Region, Scf, Type, TypeKind, Value, ValueMap};

/// Drops the operands that cannot matter, and splits off those that alias no other.
pub fn simplify_deallocations(function: &mut Op, callees: &Callees) -> Result<()> {
    let flow = Flow::of(function, callees);
    let mut constants = ValueMap::default();
    function.rewrite(&mut |op, builder| {
        if op.is(Arith::Constant) {
            constants.insert(op.results[0], op.int("value"));
        }
        if !op.is(Bufferization::Dealloc) {
            return Ok(builder.push(op));
        }
        let retained = op.segment(2);
        let mut owned = vec![flag(false, builder); retained.len()];
        let mut groups: Vec<(Vec<Value>, Vec<Value>)> = vec![];
        for (&buffer, &condition) in op.segment(0).iter().zip(op.segment(1)) {
            let relations: Vec<_> = retained.iter().map(|&r| flow.relation(buffer, r)).collect();
            if constants.get(&condition) == Some(&Some(0)) {
                continue;
            }
            if relations.contains(&Relation::Same) && !relations.contains(&Relation::Unknown) {
                for (owned, _) in owned.iter_mut().zip(relations).filter(|x| x.1 == Relation::Same)
                {
                    *owned = either(*owned, condition, builder);
                }
                continue;
            }
            let mut group = (vec![], vec![]);
            for other in groups.extract_if(.., |group| may_alias(&flow, buffer, &group.0)) {
                group.0.extend(other.0);
                group.1.extend(other.1);
            }
            group.0.push(if flow.is_fresh(buffer) { flow.base(buffer) } else { buffer });
            group.1.push(condition);
            groups.push(group);
        }
        for (buffers, conditions) in groups {
            let heirs = (0..retained.len()).filter(|&r| may_alias(&flow, retained[r], &buffers));
            let (heirs, kept): (Vec<usize>, Vec<Value>) = heirs.map(|r| (r, retained[r])).unzip();
            let types = vec![Type::int(1); kept.len()];
            let split = Op::segmented(op.kind, &[&buffers, &conditions, &kept], &types);
            for (heir, share) in heirs.into_iter().zip(builder.push(split)) {
                owned[heir] = either(owned[heir], share, builder);
            }
        }
        Ok(owned)
    })
}

fn may_alias(flow: &Flow, buffer: Value, others: &[Value]) -> bool {
    others.iter().any(|&other| flow.relation(buffer, other) != Relation::Distinct)
}

/// Leaves `memref.dealloc` ops under conditions.
pub fn lower_deallocations(function: &mut Op, callees: &Callees) -> Result<()> {
    let flow = Flow::of(function, callees);
    let shared = |a, b, condition, builder: &mut Builder| match flow.relation(a, b) {
        Relation::Distinct => None,
        Relation::Same => Some(condition),
        Relation::Unknown => {
            let same = same_allocation(flow.base(a), flow.base(b), builder);
            Some(builder.apply(Arith::AndI, &[condition, same]))
        }
    };
    function.rewrite(&mut |op, builder| {
        if !op.is(Bufferization::Dealloc) {
            return Ok(builder.push(op));
        }
        let (buffers, conditions, retained) = (op.segment(0), op.segment(1), op.segment(2));
        let mut owned: Vec<Value> = retained.iter().map(|_| flag(false, builder)).collect();
        let mut verdicts = vec![];
        for (&buffer, &condition) in buffers.iter().zip(conditions) {
            let mut frees = condition;
            for (owned, &heir) in owned.iter_mut().zip(retained) {
                if let Some(inherits) = shared(buffer, heir, condition, builder) {
                    *owned = either(*owned, inherits, builder);
                    frees = unless(frees, inherits, builder);
                }
            }
            for (&earlier, &earlier_frees) in buffers.iter().zip(&verdicts) {
                if let Some(freed) = shared(buffer, earlier, earlier_frees, builder) {
                    frees = unless(frees, freed, builder);
                }
            }
            verdicts.push(frees);
        }
        for (&buffer, frees) in buffers.iter().zip(verdicts) {
            let then = builder.block(&[], Scf::Yield, |inner, _| {
                let whole = whole_allocation(&flow, buffer, inner);
                inner.push(memory::free(whole))
            });
            let guard = Op::new(Scf::If, &[frees], &[]);
            builder.push(guard.with_region(then).with_region(Region::default()));
        }
        Ok(owned)
    })
}

fn whole_allocation(flow: &Flow, buffer: Value, builder: &mut Builder) -> Value {
    let (base, ty) = (flow.base(buffer), buffer.ty());
    if flow.is_fresh(buffer) && base.ty().has_identity_layout() {
        return base;
    }
    let scalar = ty.laid_out(&[], None);
    match ty.kind() {
        TypeKind::UnrankedMemRef { .. } => {
            let view = memory::reinterpret(buffer, scalar, &[], builder);
            builder.value(view)
        }
        _ if ty == scalar || ty.strided().is_none() => buffer,
        _ => memory::strided_metadata(buffer, builder)[0],
    }
}
