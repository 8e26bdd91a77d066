//! Turns complex ops into arithmetic on their parts.
//!
//! The type stays in signatures and memrefs, where MLIR lowers it to a pair. No other dialect can take
//! such a pair apart or make one, so that goes through a few bytes of memory, which LLVM does without.

use crate::Result;
use crate::ir::cleanup::simplify::share_common_ops;
use crate::ir::memory::{alloc, free};
use crate::ir::{Attr, Builder, Complex, MemRef, Omp, Op, Type, Value, ValueMap};

/// Those of a `complex<f64>`, the widest that has formulas.
const SLOT_BYTES: i64 = 16;

/// Leaves only the `re`, `im` and `create` ops whose value comes from, or goes to, another dialect.
pub fn expand_formulas(function: &mut Op) -> Result<()> {
    if !function.any(&Op::has_formula) {
        return Ok(());
    }
    let mut known = ValueMap::<Vec<Value>>::default();
    function.rewrite(&mut |op, b| {
        if !op.has_formula() {
            return Ok(b.push(op));
        }
        let mut parts = vec![];
        for &operand in &op.operands {
            let take = |kind| b.value(Op::new(kind, &[operand], &[operand.ty().part()]));
            match known.get(&operand) {
                Some(known) => parts.extend(known),
                None if operand.ty().is_complex() => {
                    parts.extend([Complex::Re, Complex::Im].map(take))
                }
                None => parts.push(operand),
            }
        }
        let (result, parts) = (op.results[0], op.on_parts(b, &parts));
        if !result.ty().is_complex() {
            return Ok(parts);
        }
        let whole = b.push(Op::new(Complex::Create, &parts, &[result.ty()]));
        known.insert(result, parts);
        Ok(whole)
    })?;
    share_common_ops(function);
    Ok(())
}

/// Replaces the ops that `expand_formulas` leaves. The function and each team's threads allocate one
/// slot for them. Returns whether any does.
pub fn pass_through_memory(function: &mut Op) -> Result<bool> {
    if !function.any(&Op::has_formula) {
        return Ok(false);
    }
    function.rewrite(&mut |mut op, b| {
        if op.is(Omp::Parallel) {
            use_one_slot(&mut op)?;
        }
        Ok(b.push(op))
    })?;
    use_one_slot(function).map(|()| true)
}

fn use_one_slot(scope: &mut Op) -> Result<()> {
    if !scope.any(&Op::has_formula) {
        return Ok(());
    }
    let (mut entry, bytes) =
        (Builder::at(scope.span), Type::memref(&[Some(SLOT_BYTES)], Type::int(8)));
    let slot = alloc(bytes, &[], &mut entry).with("alignment", Attr::i64(SLOT_BYTES / 2));
    let (slot, positions) = (entry.value(slot), [0, 1].map(|position| entry.index(position)));
    scope.rewrite(&mut |op, b| {
        if !op.has_formula() {
            return Ok(b.push(op));
        }
        let ty = if op.is(Complex::Create) { op.results[0].ty() } else { op.operands[0].ty() };
        let [whole, parts] = [Type::memref(&[], ty), Type::memref(&[Some(2)], ty.part())]
            .map(|view| b.value(Op::new(MemRef::View, &[slot, positions[0]], &[view])));
        if op.is(Complex::Create) {
            for (&part, position) in op.operands.iter().zip(positions) {
                b.push(Op::new(MemRef::Store, &[part, parts, position], &[]));
            }
            return Ok(b.push(Op::new(MemRef::Load, &[whole], &[ty])));
        }
        b.push(Op::new(MemRef::Store, &[op.operands[0], whole], &[]));
        Ok(b.push(Op::new(
            MemRef::Load,
            &[parts, positions[usize::from(op.is(Complex::Im))]],
            &[ty.part()],
        )))
    })?;
    scope.body_mut().ops.splice(..0, entry.ops);
    for block in scope.blocks_mut().filter(|block| block.successors().is_empty()) {
        block.ops.insert(block.without_terminator().len(), free(slot));
    }
    Ok(())
}
