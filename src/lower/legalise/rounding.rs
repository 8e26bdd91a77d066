//! `arith.truncf` under a rounding mode. LLVM takes a mode as a promise about the processor's, and rounds to nearest.

use crate::ir::FloatPredicate::{Oeq, Ogt, Olt, One};
use crate::ir::{Arith, Builder, FloatKind, Math, Op, Rounding, Type, Value};

pub fn expand(op: &Op, b: &mut Builder) -> Option<Vec<Value>> {
    let x = *op.operands.first().filter(|_| op.is(Arith::TruncF))?;
    let to = op.results[0].ty().element();
    let kinds = (x.ty().element().float_kind()?, to.float_kind()?);
    Some(vec![match op.attr("roundingmode") {
        Some(_) => rounded(x, to, Rounding::of(op), b),
        // LLVM would call a helper that few C libraries have. An odd f32 is rounded again without harm.
        None if kinds == (FloatKind::F64, FloatKind::BF16) => {
            let single = Type::float(FloatKind::F32);
            let cut = rounded(x, single, Rounding::TowardZero, b);
            let back = b.convert(Arith::ExtF, cut, x.ty().element());
            let is_inexact = b.compare_floats(One, back, x);
            let bits = [
                b.convert(Arith::Bitcast, cut, Type::int(32)),
                b.convert(Arith::ExtUI, is_inexact, Type::int(32)),
            ];
            let odd = b.apply(Arith::OrI, &bits);
            let odd = b.convert(Arith::Bitcast, odd, single);
            b.convert(Arith::TruncF, odd, to)
        }
        None => return None,
    }])
}

/// Rounds to nearest, and then steps to the neighbour if that went the wrong way.
fn rounded(x: Value, to: Type, mode: Rounding, b: &mut Builder) -> Value {
    let nearest = b.convert(Arith::TruncF, x, to);
    let bits = b.convert(Arith::Bitcast, nearest, Type::int(to.width().unwrap_or(0)));
    let [smaller, larger] = [Arith::SubI, Arith::AddI].map(|step| {
        let neighbour = b.with_constant(step, bits, 1);
        b.convert(Arith::Bitcast, neighbour, to)
    });
    let [back, beyond] = [nearest, larger].map(|it| b.convert(Arith::ExtF, it, x.ty().element()));
    let [size, size_back] = [x, back].map(|it| b.apply(Math::AbsF, &[it]));
    let grew = b.compare_floats(Ogt, size_back, size);
    let (is_wrong, neighbour) = match mode {
        Rounding::ToNearestEven => return nearest,
        Rounding::TowardZero => (grew, smaller),
        Rounding::Downward => (b.compare_floats(Ogt, back, x), b.select(grew, smaller, larger)),
        Rounding::Upward => (b.compare_floats(Olt, back, x), b.select(grew, smaller, larger)),
        Rounding::ToNearestAway => {
            let gaps = [[x, back], [beyond, x]].map(|pair| b.apply(Arith::SubF, &pair));
            (b.compare_floats(Oeq, gaps[0], gaps[1]), larger)
        }
    };
    b.select(is_wrong, neighbour, nearest)
}
