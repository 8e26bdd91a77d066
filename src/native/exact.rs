//! Mends the ops that MLIR's conversions or LLVM compile to something that is only nearly right, or to nothing.
//!
//! `--emit cf` keeps these ops, since they are legal and other back ends may do better.

use super::failures::{call, declaration};
use crate::Result;
use crate::ir::{
    Arith, Attr, Builder, FloatKind, FloatPredicate, Math, MemRef, Op, OpKind, Type, Value,
    ValueMap, Vector,
};
use indexmap::IndexMap;

pub fn mend(module: &mut Op) -> Result<()> {
    module.rewrite(&mut |op, b| Ok(in_single_precision(&op, b).unwrap_or_else(|| b.push(op))))?;
    let (mut constants, mut called) = (ValueMap::<f64>::default(), IndexMap::new());
    module.rewrite(&mut |op, b| {
        constants.extend(splat(&op, &constants).map(|number| (op.results[0], number)));
        let value = match op.kind {
            OpKind::Arith(Arith::MaximumF | Arith::MinimumF) => {
                with_ordered_zeros(&op, &constants, b)
            }
            OpKind::Math(Math::ExpM1) => {
                from_the_c_library("expm1", op.operands[0], &mut called, b)
            }
            OpKind::Math(Math::Log1p) => {
                from_the_c_library("log1p", op.operands[0], &mut called, b)
            }
            OpKind::MemRef(MemRef::GenericAtomicRmw) => atomic_on_bits(&op, b),
            _ => None,
        };
        Ok(value.map_or_else(|| b.push(op), |value| vec![value]))
    })?;
    let members = &mut module.body_mut().ops;
    called.retain(|name, _| !members.iter().any(|op| op.symbol() == Some(name)));
    members.extend(called.into_iter().map(|(name, ty)| declaration(&name, vec![ty], vec![ty])));
    Ok(())
}

/// The float that every lane of the op's result holds.
fn splat(op: &Op, constants: &ValueMap<f64>) -> Option<f64> {
    let bits = match op.attr("value").filter(|_| op.is(Arith::Constant)) {
        Some(Attr::Float(bits, _)) => *bits,
        Some(Attr::Elements(lanes)) if lanes.is_splat() => lanes.bits(0),
        _ if op.is(Vector::Broadcast) => return constants.get(&op.operands[0]).copied(),
        _ => return None,
    };
    Some(op.results[0].ty().element().float_kind()?.value_of(bits))
}

/// LLVM rounds to bf16 with an instruction that flushes subnormals, or else with a call for each lane.
/// MLIR's expansion of a plain `truncf` does neither. The C library has no functions on f16.
pub fn in_single_precision(op: &Op, b: &mut Builder) -> Option<Vec<Value>> {
    use Arith::{
        AddF, DivF, MaxNumF, MaximumF, MinNumF, MinimumF, MulF, RemF, SIToFP, SubF, UIToFP,
    };
    let (narrow, single) = (op.results.first()?.ty().element(), Type::float(FloatKind::F32));
    let is_promoted = match (op.kind, narrow.float_kind()?) {
        (OpKind::Math(Math::ExpM1 | Math::Log1p), FloatKind::F16) => true,
        // It rounds twice in the narrow type.
        (OpKind::Math(Math::Rsqrt), _) => false,
        (OpKind::Math(_) | OpKind::Vector(Vector::Fma), FloatKind::BF16) => true,
        (OpKind::Arith(kind), FloatKind::BF16) => {
            [AddF, SubF, MulF, DivF, RemF, MaximumF, MinimumF, MaxNumF, MinNumF, SIToFP, UIToFP]
                .contains(&kind)
        }
        _ => false,
    };
    is_promoted.then(|| {
        let widen = |&it: &Value| {
            if it.ty().element() == narrow { b.convert(Arith::ExtF, it, single) } else { it }
        };
        let operands = op.operands.iter().map(widen).collect();
        let results =
            op.results.iter().map(|it| Value::new(it.ty().with_element(single))).collect();
        let wide = b.push(Op { operands, results, ..op.clone() });
        wide.into_iter().map(|it| b.convert(Arith::TruncF, it, narrow)).collect()
    })
}

/// MLIR gives the second operand when the two are equal, as 0 and -0 are. A constant makes that right at no cost.
fn with_ordered_zeros(op: &Op, constants: &ValueMap<f64>, b: &mut Builder) -> Option<Value> {
    let (x, y, is_maximum) = (op.operands[0], op.operands[1], op.is(Arith::MaximumF));
    let integer = Type::int(x.ty().element().float_kind()?.width());
    let wins_ties = |it: Value| {
        constants.get(&it).is_some_and(|it| *it != 0.0 || it.is_sign_positive() == is_maximum)
    };
    if wins_ties(y) || constants.get(&x).is_some_and(|it| *it != 0.0) {
        return None;
    }
    if wins_ties(x) {
        return Some(b.apply(op.kind, &[y, x]));
    }
    // Each choice is one instruction. The two differ only for the zeros and for NaN, which `or` keeps.
    let beats = if is_maximum { FloatPredicate::Ogt } else { FloatPredicate::Olt };
    let choices = [(x, y), (y, x)].map(|(first, second)| {
        let wins = b.compare_floats(beats, first, second);
        let chosen = b.select(wins, first, second);
        b.convert(Arith::Bitcast, chosen, integer)
    });
    let mut bits = b.apply(if is_maximum { Arith::AndI } else { Arith::OrI }, &choices);
    if is_maximum {
        let is_nan = b.compare_floats(FloatPredicate::Uno, x, y);
        let nan = b.convert(Arith::ExtSI, is_nan, integer);
        bits = b.apply(Arith::OrI, &[bits, nan]);
    }
    Some(b.convert(Arith::Bitcast, bits, x.ty().element()))
}

/// MLIR computes `exp(x) - 1` and `log(1 + x)`, which lose every digit of a small `x`.
fn from_the_c_library(
    name: &str,
    x: Value,
    called: &mut IndexMap<String, Type>,
    b: &mut Builder,
) -> Option<Value> {
    let (ty, element) = (x.ty(), x.ty().element());
    let name = format!("{name}{}", if element.float_kind()? == FloatKind::F32 { "f" } else { "" });
    called.insert(name.clone(), element);
    if !ty.is_vector() {
        return Some(call(&name, &[x], &[ty], b)[0]);
    }
    let lanes =
        b.push(Op::new(Vector::ToElements, &[x], &vec![element; ty.static_count()? as usize]));
    let lanes: Vec<Value> =
        lanes.into_iter().flat_map(|lane| call(&name, &[lane], &[element], b)).collect();
    Some(b.value(Op::new(Vector::FromElements, &lanes, &[ty])))
}

/// LLVM compares and exchanges only integers.
fn atomic_on_bits(op: &Op, b: &mut Builder) -> Option<Value> {
    let float = op.results[0].ty();
    let (integer, mut operands) = (Type::int(float.float_kind()?.width()), op.operands.clone());
    operands[0] = b.convert(Arith::Bitcast, operands[0], integer);
    let body = b.block(&[integer], MemRef::AtomicYield, |b, old| {
        let old = b.convert(Arith::Bitcast, old[0], float);
        let new = b.inline(op.body(), &[old])[0];
        vec![b.convert(Arith::Bitcast, new, integer)]
    });
    let old = b.value(Op::new(op.kind, &operands, &[integer]).with_region(body));
    Some(b.convert(Arith::Bitcast, old, float))
}
