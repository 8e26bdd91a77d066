//! Inline `exp`, `erf` and `tanh` for f32 ops marked `afn`. NaNs and infinities come out as the
//! exact functions give them. The coefficients are minimax fits for relative error, lowest first.

use super::lanes::{Lanes, has_flag};
use crate::ir::{Arith, Attr, Builder, FloatKind, FloatPredicate, Math, Op, OpKind, Type, Value};

/// `exp` over [-ln 2 / 2, ln 2 / 2].
const EXP: [f32; 6] = [1.0, 1.0, 0.499_992_3, 0.166_671_14, 0.041_890_12, 0.008_312_528];
/// ln 2 in two parts, the first so short that its multiples are exact.
const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];

/// `x · numerator(x²) / denominator(x²)`, which is exactly 1 at `limit`.
struct OddRational {
    limit: f32,
    numerator: &'static [f32],
    denominator: &'static [f32],
}

const ERF: OddRational = OddRational {
    limit: 3.714_243_7,
    numerator: &[
        std::f32::consts::FRAC_2_SQRT_PI.next_down(),
        0.190_404_34,
        0.052_748_45,
        0.003_765_527,
        2.848_808_7e-4,
        2.050_106_6e-6,
    ],
    denominator: &[1.0, 0.502_074_2, 0.114_108_24, 0.014_969_038, 0.001_162_513_9, 3.809_181_7e-5],
};

const TANH: OddRational = OddRational {
    limit: 8.203_394,
    numerator: &[1.0, 0.134_004_8, 0.003_518_759_7, 2.099_407_9e-5, 1.389_795_4e-8],
    denominator: &[1.0, 0.467_338, 0.025_964_955, 3.323_673_2e-4, 7.996_663_4e-7],
};

pub fn approximate(builder: &mut Builder, op: &Op, operands: &[Value]) -> Option<Value> {
    let &[x] = operands else { return None };
    (has_flag(op, "afn") && x.ty().element() == Type::float(FloatKind::F32)).then_some(())?;
    let mut floats = Floats { builder, ty: x.ty() };
    match op.kind {
        OpKind::Math(Math::Exp) => Some(floats.exp(x)),
        OpKind::Math(Math::Erf) => Some(floats.odd_rational(x, &ERF)),
        OpKind::Math(Math::Tanh) => Some(floats.odd_rational(x, &TANH)),
        _ => None,
    }
}

struct Floats<'a> {
    builder: &'a mut Builder,
    ty: Type,
}

impl Floats<'_> {
    fn constant(&mut self, value: f32) -> Value {
        self.builder.constant(value.to_bits().into(), self.ty)
    }

    fn like(&self, element: Type) -> Type {
        Lanes::type_of(self.ty.static_count().unwrap_or(1), element)
    }

    /// An ordered comparison is false for a NaN, which therefore stays.
    fn clamp(&mut self, x: Value, low: f32, high: f32) -> Value {
        [(low, FloatPredicate::Ogt), (high, FloatPredicate::Olt)].into_iter().fold(
            x,
            |x, (bound, predicate)| {
                let bound = self.constant(bound);
                let compare = Op::new(Arith::CmpF, &[bound, x], &[self.like(Type::int(1))]);
                let beyond =
                    self.builder.value(compare.with("predicate", Attr::i64(predicate as i64)));
                self.builder.apply(Arith::Select, &[beyond, bound, x])
            },
        )
    }

    fn polynomial(&mut self, x: Value, coefficients: &[f32]) -> Value {
        let coefficients: Vec<Value> =
            coefficients.iter().rev().map(|&c| self.constant(c)).collect();
        coefficients[1..]
            .iter()
            .fold(coefficients[0], |sum, &next| self.builder.apply(Math::Fma, &[sum, x, next]))
    }

    fn odd_rational(&mut self, x: Value, function: &OddRational) -> Value {
        let x = self.clamp(x, -function.limit, function.limit);
        let square = self.builder.apply(Arith::MulF, &[x, x]);
        let [above, below] =
            [function.numerator, function.denominator].map(|part| self.polynomial(square, part));
        let above = self.builder.apply(Arith::MulF, &[x, above]);
        self.builder.apply(Arith::DivF, &[above, below])
    }

    /// `2^n · exp(r)`, where `x = n · ln 2 + r`. The power is applied in two halves, each a normal
    /// number, so that overflow and gradual underflow happen in the last product.
    fn exp(&mut self, x: Value) -> Value {
        let x = self.clamp(x, -104.0, 89.0);
        // Adding 1.5 · 2^23 rounds to an integer, and leaves n plus two biases in the low bits.
        let [log2_e, rounder] =
            [std::f32::consts::LOG2_E, 12_582_912.0 + 254.0].map(|c| self.constant(c));
        let biased = self.builder.apply(Math::Fma, &[x, log2_e, rounder]);
        let n = self.builder.apply(Arith::SubF, &[biased, rounder]);
        let r = LN_2.iter().fold(x, |r, part| {
            let part = self.constant(-part);
            self.builder.apply(Math::Fma, &[n, part, r])
        });
        let integer = self.like(Type::int(32));
        let bits = self.builder.value(Op::new(Arith::Bitcast, &[biased], &[integer]));
        let [half_shift, shift, exponent] =
            [22, 23, 0x7F80_0000].map(|bits| self.builder.constant(bits, integer));
        let half = self.builder.apply(Arith::ShLI, &[bits, half_shift]);
        let half = self.builder.apply(Arith::AndI, &[half, exponent]);
        let whole = self.builder.apply(Arith::ShLI, &[bits, shift]);
        let rest = self.builder.apply(Arith::SubI, &[whole, half]);
        [half, rest].into_iter().fold(self.polynomial(r, &EXP), |product, power| {
            let power = self.builder.value(Op::new(Arith::Bitcast, &[power], &[self.ty]));
            self.builder.apply(Arith::MulF, &[product, power])
        })
    }
}
