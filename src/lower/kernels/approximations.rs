//! Inline `exp`, `log`, `erf` and `tanh` for f32 ops marked `afn`. NaNs and infinities come out as
//! the exact functions give them. The coefficients are minimax fits for the result's relative
//! error, lowest first.

use super::lanes::{Lanes, select_if};
use crate::ir::{Arith, Builder, FloatKind, FloatPredicate, Math, Op, OpKind, Type, Value};

/// `exp` over [-ln 2 / 2, ln 2 / 2].
const EXP: [f32; 6] = [1.0, 1.0, 0.499_992_3, 0.166_671_14, 0.041_890_12, 0.008_312_528];
/// Beyond these, `exp` rounds to zero and to infinity.
const EXP_LIMITS: [f32; 2] = [-104.0, 89.0];
/// ln 2 in two parts, the first so short that its multiples are exact.
const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];

/// `(log(1 + r) - r) / r²`, for `1 + r` between the roots of a half and of two.
const LOG: [f32; 8] = [
    -0.499_999_9,
    0.333_339_45,
    -0.250_017_73,
    0.199_622_33,
    -0.165_703_97,
    0.149_165_3,
    -0.143_071_67,
    0.087_375_56,
];

/// `s / √(1 + s²)`, where `s = x + x · excess(x²)`. As `s` grows its own rounding ceases to
/// matter, which that of a rational function's two halves does not. It is exactly 1 at `limit`.
struct Sigmoid {
    limit: f32,
    excess: &'static [f32],
}

const ERF: Sigmoid = Sigmoid {
    limit: 4.25,
    excess: &[
        0.128_379_21,
        0.342_219_74,
        0.080_480_14,
        0.012_590_064,
        0.001_459_971,
        9.343_385e-5,
        2.510_352_7e-5,
        -1.590_691_9e-6,
        2.187_085_8e-7,
    ],
};

const TANH: Sigmoid = Sigmoid {
    limit: 11.0,
    excess: &[
        0.0,
        0.166_666_63,
        0.008_333_437,
        1.983_432_4e-4,
        2.772_701e-6,
        2.335_908_4e-8,
        2.276_198e-10,
    ],
};

pub fn approximate(builder: &mut Builder, op: &Op, operands: &[Value]) -> Option<Value> {
    let &[x] = operands else { return None };
    is_approximate(op, x).then_some(())?;
    let mut floats = Floats { builder, ty: x.ty() };
    match op.kind {
        OpKind::Math(Math::Exp) => Some(floats.exp(x)),
        OpKind::Math(Math::Log) => Some(floats.log(x)),
        OpKind::Math(Math::Erf) => Some(floats.sigmoid(x, &ERF)),
        OpKind::Math(Math::Tanh) => Some(floats.sigmoid(x, &TANH)),
        _ => None,
    }
}

/// The same of an `exp` whose operand is known not to be positive.
pub fn decay(builder: &mut Builder, op: &Op, x: Value) -> Option<Value> {
    (op.is(Math::Exp) && is_approximate(op, x)).then(|| Floats { builder, ty: x.ty() }.decay(x))
}

fn is_approximate(op: &Op, x: Value) -> bool {
    op.has_fast_math_flag("afn") && x.ty().element() == Type::float(FloatKind::F32)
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

    /// `then` where `bound` compares so with `x`, and `otherwise` elsewhere.
    fn choose(
        &mut self,
        (bound, predicate, x): (f32, FloatPredicate, Value),
        then: Value,
        otherwise: Value,
    ) -> Value {
        let bound = self.constant(bound);
        select_if(self.builder, (bound, predicate, x), [then, otherwise])
    }

    /// The bound, where it compares so with `x`. An ordered comparison is false for a NaN, which therefore stays.
    fn bounded(&mut self, bound: f32, predicate: FloatPredicate, x: Value) -> Value {
        let then = self.constant(bound);
        self.choose((bound, predicate, x), then, x)
    }

    fn clamp(&mut self, x: Value, [low, high]: [f32; 2]) -> Value {
        let x = self.bounded(low, FloatPredicate::Ogt, x);
        self.bounded(high, FloatPredicate::Olt, x)
    }

    fn cast(&mut self, kind: Arith, x: Value, ty: Type) -> Value {
        self.builder.value(Op::new(kind, &[x], &[ty]))
    }

    fn polynomial(&mut self, x: Value, coefficients: &[f32]) -> Value {
        let coefficients: Vec<Value> =
            coefficients.iter().rev().map(|&c| self.constant(c)).collect();
        coefficients[1..]
            .iter()
            .fold(coefficients[0], |sum, &next| self.builder.apply(Math::Fma, &[sum, x, next]))
    }

    /// Of an odd number of coefficients. It takes one more product, but half as many wait for one another.
    fn polynomial_by_pairs(&mut self, x: Value, coefficients: &[f32]) -> Value {
        let (low, high) = coefficients.split_at(coefficients.len() - 3);
        let (square, high) = (self.builder.apply(Arith::MulF, &[x, x]), self.polynomial(x, high));
        low.chunks(2).rev().fold(high, |sum, pair| {
            let pair = self.polynomial(x, pair);
            self.builder.apply(Math::Fma, &[sum, square, pair])
        })
    }

    fn sigmoid(&mut self, x: Value, function: &Sigmoid) -> Value {
        let (x, one) = (self.clamp(x, [-function.limit, function.limit]), self.constant(1.0));
        let square = self.builder.apply(Arith::MulF, &[x, x]);
        let excess = self.polynomial_by_pairs(square, function.excess);
        let s = self.builder.apply(Math::Fma, &[x, excess, x]);
        let sum = self.builder.apply(Math::Fma, &[s, s, one]);
        let root = self.builder.apply(Math::Sqrt, &[sum]);
        self.builder.apply(Arith::DivF, &[s, root])
    }

    /// `n · ln 2 + log(1 + r)`, where `x = 2^n · (1 + r)`. Subnormal numbers are scaled up first.
    fn log(&mut self, x: Value) -> Value {
        let [zero, one, scale, shortfall, pole, nan] =
            [0.0, 1.0, 8_388_608.0, 23.0, f32::NEG_INFINITY, f32::NAN].map(|c| self.constant(c));
        let is_subnormal = (f32::MIN_POSITIVE, FloatPredicate::Ogt, x);
        let scale = self.choose(is_subnormal, scale, one);
        let shortfall = self.choose(is_subnormal, shortfall, zero);
        let (normal, integer) =
            (self.builder.apply(Arith::MulF, &[x, scale]), self.like(Type::int(32)));
        let [least, shift, exponent] = [std::f32::consts::FRAC_1_SQRT_2.to_bits(), 23, 0xFF80_0000]
            .map(|bits| self.builder.constant(bits.into(), integer));
        let bits = self.cast(Arith::Bitcast, normal, integer);
        let above = self.builder.apply(Arith::SubI, &[bits, least]);
        let n = self.builder.apply(Arith::ShRSI, &[above, shift]);
        let n = self.cast(Arith::SIToFP, n, self.ty);
        let n = self.builder.apply(Arith::SubF, &[n, shortfall]);
        let power = self.builder.apply(Arith::AndI, &[above, exponent]);
        let reduced = self.builder.apply(Arith::SubI, &[bits, power]);
        let reduced = self.cast(Arith::Bitcast, reduced, self.ty);
        let r = self.builder.apply(Arith::SubF, &[reduced, one]);
        let (square, rest) = (self.builder.apply(Arith::MulF, &[r, r]), self.polynomial(r, &LOG));
        let near_one = self.builder.apply(Math::Fma, &[square, rest, r]);
        let finite = LN_2.iter().rev().fold(near_one, |sum, &part| {
            let part = self.constant(part);
            self.builder.apply(Math::Fma, &[n, part, sum])
        });
        let positive = self.choose((f32::INFINITY, FloatPredicate::Ogt, x), finite, x);
        let defined = self.choose((0.0, FloatPredicate::Oeq, x), pole, positive);
        self.choose((0.0, FloatPredicate::Ogt, x), nan, defined)
    }

    /// `r`, and an integer whose low bits are `n + bias`, where `x = n · ln 2 + r`.
    fn by_ln_2(&mut self, x: Value, bias: f32) -> (Value, Value) {
        // Adding 1.5 · 2^23 rounds to an integer.
        let [log2_e, rounder] =
            [std::f32::consts::LOG2_E, 12_582_912.0 + bias].map(|c| self.constant(c));
        let biased = self.builder.apply(Math::Fma, &[x, log2_e, rounder]);
        let n = self.builder.apply(Arith::SubF, &[biased, rounder]);
        let r = LN_2.iter().fold(x, |r, part| {
            let part = self.constant(-part);
            self.builder.apply(Math::Fma, &[n, part, r])
        });
        (r, self.cast(Arith::Bitcast, biased, self.like(Type::int(32))))
    }

    /// `2^(n + 24) · (exp(r) / 2^24)`. The power is a normal number for any `n` from -150 to 0.
    fn decay(&mut self, x: Value) -> Value {
        let x = self.bounded(EXP_LIMITS[0], FloatPredicate::Ogt, x);
        let (r, bits) = self.by_ln_2(x, 127.0 + 24.0);
        let shift = self.builder.constant(23, bits.ty());
        let power = self.builder.apply(Arith::ShLI, &[bits, shift]);
        let power = self.cast(Arith::Bitcast, power, self.ty);
        let fraction = self.polynomial(r, &EXP.map(|c| c / 16_777_216.0));
        self.builder.apply(Arith::MulF, &[fraction, power])
    }

    /// `2^n · exp(r)`. The power is applied in two halves, each a normal number with a bias of its own,
    /// so that overflow and gradual underflow happen in the last product.
    fn exp(&mut self, x: Value) -> Value {
        let x = self.clamp(x, EXP_LIMITS);
        let (r, bits) = self.by_ln_2(x, 2.0 * 127.0);
        let [half_shift, shift, exponent] =
            [22, 23, 0x7F80_0000].map(|number| self.builder.constant(number, bits.ty()));
        let half = self.builder.apply(Arith::ShLI, &[bits, half_shift]);
        let half = self.builder.apply(Arith::AndI, &[half, exponent]);
        let whole = self.builder.apply(Arith::ShLI, &[bits, shift]);
        let rest = self.builder.apply(Arith::SubI, &[whole, half]);
        [half, rest].into_iter().fold(self.polynomial(r, &EXP), |product, power| {
            let power = self.cast(Arith::Bitcast, power, self.ty);
            self.builder.apply(Arith::MulF, &[product, power])
        })
    }
}
