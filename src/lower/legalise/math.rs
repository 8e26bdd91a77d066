//! The elementwise ops that have no conversion, in terms of those that do.

use crate::ir::FloatPredicate::{Oeq, Oge, Olt};
use crate::ir::IntPredicate::{Eq, Ne, Slt, Ult};
use crate::ir::{Arith, Builder, FloatKind, Math, Op, OpKind, Scf, Type, Value, ValueMap};

pub fn expand(op: &Op, constants: &ValueMap<i64>, b: &mut Builder) -> Option<Vec<Value>> {
    let value = match (op.kind, &op.operands[..]) {
        (OpKind::Math(Math::IsInf), &[x]) => {
            x.ty().element().float_kind()?;
            let (size, infinity) = (b.apply(Math::AbsF, &[x]), b.float(f64::INFINITY, x.ty()));
            b.compare_floats(Oeq, size, infinity)
        }
        (OpKind::Math(Math::IsNormal), &[x]) => {
            let least = match x.ty().element().float_kind()? {
                FloatKind::F16 => half::f16::MIN_POSITIVE.into(),
                FloatKind::BF16 | FloatKind::F32 => f32::MIN_POSITIVE.into(),
                FloatKind::F64 => f64::MIN_POSITIVE,
            };
            let size = b.apply(Math::AbsF, &[x]);
            let [least, infinity] = [least, f64::INFINITY].map(|number| b.float(number, x.ty()));
            let both = [b.compare_floats(Oge, size, least), b.compare_floats(Olt, size, infinity)];
            b.apply(Arith::AndI, &both)
        }
        (OpKind::Math(Math::ClampF), &[x, least, most]) => {
            let capped = b.apply(Arith::MinimumF, &[x, most]);
            b.apply(Arith::MaximumF, &[capped, least])
        }
        (OpKind::Math(Math::FPowI), &[base, exponent]) => {
            base.ty().element().float_kind()?;
            let one = b.float(1.0, base.ty());
            let power = power(Arith::MulF, [one, base, exponent], constants.get(&exponent), b);
            let (is_negative, inverse) =
                (b.compare_with_constant(Slt, exponent, 0), b.apply(Arith::DivF, &[one, power]));
            b.select(is_negative, inverse, power)
        }
        (OpKind::Math(Math::IPowI), &[base, exponent]) => {
            let [zero, one] = [0, 1].map(|number| b.constant(number, base.ty()));
            let power = power(Arith::MulI, [one, base, exponent], constants.get(&exponent), b);
            // Only 1 and -1 have an inverse that is not rounded to 0.
            let size = b.apply(Math::AbsI, &[base]);
            let both = [b.compare_integers(Slt, exponent, zero), b.compare_integers(Ne, size, one)];
            let vanishes = b.apply(Arith::AndI, &both);
            b.select(vanishes, zero, power)
        }
        // The conversion would leave the flags behind, as an attribute that nothing after it can read.
        (OpKind::Arith(kind @ (Arith::ExtF | Arith::TruncF)), &[x])
            if op.attr("fastmath").is_some() && op.attr("roundingmode").is_none() =>
        {
            b.convert(kind, x, op.results[0].ty().element())
        }
        (OpKind::Arith(Arith::AddUIExtended), &[x, y]) if x.ty().element().is_index() => {
            let sum = b.apply(Arith::AddI, &[x, y]);
            return Some(vec![sum, b.compare_integers(Ult, sum, x)]);
        }
        _ => return None,
    };
    Some(vec![value])
}

/// The base to the exponent's magnitude, by squaring, from the lowest bit up.
fn power(
    times: Arith,
    [one, base, exponent]: [Value; 3],
    known: Option<&i64>,
    b: &mut Builder,
) -> Value {
    if let Some(bits) = known.map(|exponent| exponent.unsigned_abs()) {
        let (mut product, mut square) = (one, base);
        for bit in 0..u64::BITS - bits.leading_zeros() {
            if bits >> bit & 1 == 1 {
                product = b.apply(times, &[product, square]);
            }
            square = b.apply(times, &[square, square]);
        }
        return product;
    }
    let zero = b.constant(0, exponent.ty());
    let negated = b.apply(Arith::SubI, &[zero, exponent]);
    let inits = [one, base, b.apply(Arith::MaxSI, &[exponent, negated])];
    let types: [Type; 3] = inits.map(Value::ty);
    let test = b.block(&types, Scf::Condition, |b, state| {
        let is_spent = b.compare_integers(Eq, state[2], zero);
        let is_done = b.all_lanes(is_spent);
        [&[b.with_constant(Arith::XOrI, is_done, 1)], state].concat()
    });
    let step = b.block(&types, Scf::Yield, |b, state| {
        let bit = b.with_constant(Arith::AndI, state[2], 1);
        let (is_set, more) = (b.compare_integers(Ne, bit, zero), b.apply(times, &state[..2]));
        let rest = match exponent.ty().element().width() {
            Some(1) => zero,
            _ => b.with_constant(Arith::ShRUI, state[2], 1),
        };
        vec![b.select(is_set, more, state[0]), b.apply(times, &[state[1]; 2]), rest]
    });
    b.push(Op::new(Scf::While, &inits, &types).with_region(test).with_region(step))[0]
}
