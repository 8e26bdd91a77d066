//! A GPU has no C library. Its functions are series in f64, so a narrower result is rounded about once.

use crate::ir::FloatPredicate::{self, Oeq, Ogt, Olt, Uno};
use crate::ir::{Arith, Builder, FloatKind, IntPredicate, Math, Op, OpKind, Type, Value};
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LN_2, LOG2_E, LOG10_E};

/// ln 2 in two parts, the first so short that its multiples are exact.
const LN_2_PARTS: [f64; 2] = [6.931_471_803_691_238e-1, 1.908_214_929_270_587_7e-10];
const FRACTION_BITS: u64 = 52;
const BIAS: u64 = 1023;

/// Whether MLIR turns the op into instructions, and not into a call.
pub fn is_instruction(op: &Op) -> bool {
    use Math::*;
    match op.kind {
        OpKind::Math(kind) => {
            matches!(
                kind,
                AbsF | AbsI
                    | Ceil
                    | CopySign
                    | Ctlz
                    | Ctpop
                    | Cttz
                    | Floor
                    | Fma
                    | Round
                    | RoundEven
                    | Sqrt
                    | Trunc
            )
        }
        kind => kind != Arith::RemF.into(),
    }
}

pub fn expand(op: &Op, b: &mut Builder) -> Option<Value> {
    let (mut n, x) = (Numbers(b), *op.operands.first()?);
    let kind = match op.kind {
        OpKind::Arith(kind @ (Arith::FloorDivSI | Arith::CeilDivSI | Arith::CeilDivUI)) => {
            return Some(rounded_quotient(n.0, kind, x, op.operands[1]));
        }
        OpKind::Math(Math::IsNaN) => return Some(n.0.compare_floats(Uno, x, x)),
        OpKind::Math(Math::IsFinite) => {
            let size = n.0.apply(Math::AbsF, &[x]);
            return Some(n.compare(Olt, size, f64::INFINITY));
        }
        OpKind::Math(Math::Rsqrt) => {
            let operands = [n.number(1.0, x), n.0.apply(Math::Sqrt, &[x])];
            return Some(n.0.apply(Arith::DivF, &operands));
        }
        OpKind::Math(kind) if !is_instruction(op) => kind,
        _ => return None,
    };
    let (is_narrow, wide) = (x.ty().float_kind()? != FloatKind::F64, n.widened(x));
    let result = match kind {
        Math::Exp => n.exp(wide)[0],
        Math::ExpM1 => n.exp(wide)[1],
        Math::Log => n.log(wide),
        Math::Log1p => n.log1p(wide),
        // The rest have too few digits for an f64.
        _ if !is_narrow => return None,
        Math::Exp2 => {
            let scaled = n.times(wide, LN_2);
            n.exp(scaled)[0]
        }
        Math::Log2 | Math::Log10 => {
            let natural = n.log(wide);
            n.times(natural, if kind == Math::Log2 { LOG2_E } else { LOG10_E })
        }
        Math::Tanh => n.tanh(wide),
        Math::Erf => n.erf(wide),
        Math::PowF => {
            let exponent = n.widened(op.operands[1]);
            n.power(wide, exponent)
        }
        _ => return None,
    };
    Some(n.narrowed(result, x.ty()))
}

fn rounded_quotient(b: &mut Builder, kind: Arith, x: Value, y: Value) -> Value {
    let is_signed = kind != Arith::CeilDivUI;
    let quotient = b.apply(if is_signed { Arith::DivSI } else { Arith::DivUI }, &[x, y]);
    let (back, [zero, one]) =
        (b.apply(Arith::MulI, &[quotient, y]), [0, 1].map(|it| b.constant(it, x.ty())));
    let mut moves = b.compare(IntPredicate::Ne, back, x);
    if is_signed {
        let signs = b.apply(Arith::XOrI, &[x, y]);
        let side = b.compare(
            if kind == Arith::FloorDivSI { IntPredicate::Slt } else { IntPredicate::Sge },
            signs,
            zero,
        );
        moves = b.apply(Arith::AndI, &[moves, side]);
    }
    let moved = b
        .apply(if kind == Arith::FloorDivSI { Arith::SubI } else { Arith::AddI }, &[quotient, one]);
    b.select(moves, moved, quotient)
}

pub struct Numbers<'a>(pub &'a mut Builder);

impl Numbers<'_> {
    fn number(&mut self, number: f64, like: Value) -> Value {
        self.0.constant(like.ty().float_kind().map_or(0, |kind| kind.to_bits(number)), like.ty())
    }

    pub fn widened(&mut self, x: Value) -> Value {
        let single = if x.ty().width() < Some(32) {
            self.0.convert(Arith::ExtF, x, Type::float(FloatKind::F32))
        } else {
            x
        };
        self.0.convert(Arith::ExtF, single, Type::float(FloatKind::F64))
    }

    pub fn narrowed(&mut self, x: Value, ty: Type) -> Value {
        let single = if ty.width() < Some(32) {
            self.0.convert(Arith::TruncF, x, Type::float(FloatKind::F32))
        } else {
            x
        };
        self.0.convert(Arith::TruncF, single, ty)
    }

    pub fn bits(&mut self, x: Value) -> Value {
        self.0.convert(Arith::Bitcast, x, Type::int(x.ty().width().unwrap_or(64)))
    }

    fn with_bits(&mut self, kind: Arith, integer: Value, bits: u64) -> Value {
        let constant = self.0.constant(bits, integer.ty());
        self.0.apply(kind, &[integer, constant])
    }

    pub fn plus(&mut self, x: Value, number: f64) -> Value {
        let number = self.number(number, x);
        self.0.apply(Arith::AddF, &[x, number])
    }

    fn times(&mut self, x: Value, number: f64) -> Value {
        let number = self.number(number, x);
        self.0.apply(Arith::MulF, &[x, number])
    }

    pub fn compare(&mut self, predicate: FloatPredicate, x: Value, number: f64) -> Value {
        let number = self.number(number, x);
        self.0.compare_floats(predicate, x, number)
    }

    /// `then` where `x` compares so with a number.
    fn unless(
        &mut self,
        (x, predicate, number): (Value, FloatPredicate, f64),
        then: f64,
        otherwise: Value,
    ) -> Value {
        let (holds, then) = (self.compare(predicate, x, number), self.number(then, otherwise));
        self.0.select(holds, then, otherwise)
    }

    pub fn with_sign_of(&mut self, x: Value, sign: Value) -> Value {
        let (top, size, sign) =
            (1 << (x.ty().width().unwrap_or(64) - 1), self.bits(x), self.bits(sign));
        let parts =
            [self.with_bits(Arith::AndI, size, top - 1), self.with_bits(Arith::AndI, sign, top)];
        let bits = self.0.apply(Arith::OrI, &parts);
        self.0.convert(Arith::Bitcast, bits, x.ty())
    }

    /// The sum of `coefficient(k) * x^k`, for `k` below `terms`.
    fn series(&mut self, x: Value, terms: u32, coefficient: impl Fn(u32) -> f64) -> Value {
        let highest = self.number(coefficient(terms - 1), x);
        (0..terms - 1).rev().fold(highest, |sum, k| {
            let product = self.0.apply(Arith::MulF, &[sum, x]);
            self.plus(product, coefficient(k))
        })
    }

    /// `exp(x)` and `exp(x) - 1`, from `x = n ln 2 + r`. The power of two is applied in halves, each a normal number.
    fn exp(&mut self, x: Value) -> [Value; 2] {
        let raised = self.unless((x, Olt, -746.0), -746.0, x);
        let x = self.unless((x, Ogt, 710.0), 710.0, raised);
        let (scaled, rounder) = (self.times(x, LOG2_E), 1.5 * (1_u64 << FRACTION_BITS) as f64);
        let biased = self.plus(scaled, rounder);
        let n = self.plus(biased, -rounder);
        let r = LN_2_PARTS.iter().fold(x, |r, &part| {
            let multiple = self.times(n, part);
            self.0.apply(Arith::SubF, &[r, multiple])
        });
        let ratio = self.series(r, 13, |k| 1.0 / (1..=k + 1).map(f64::from).product::<f64>());
        let (excess, bits) = (self.0.apply(Arith::MulF, &[r, ratio]), self.bits(biased));
        let whole = self.with_bits(Arith::SubI, bits, rounder.to_bits() - 2 * BIAS);
        let half = self.with_bits(Arith::ShRSI, whole, 1);
        let exponents = [half, self.0.apply(Arith::SubI, &[whole, half])];
        let exp = exponents.into_iter().fold(self.plus(excess, 1.0), |product, exponent| {
            let power = self.with_bits(Arith::ShLI, exponent, FRACTION_BITS);
            let power = self.0.convert(Arith::Bitcast, power, x.ty());
            self.0.apply(Arith::MulF, &[product, power])
        });
        let (is_small, less_one) = (self.compare(Oeq, n, 0.0), self.plus(exp, -1.0));
        let less_one = self.0.select(is_small, excess, less_one);
        let is_nan = self.0.compare_floats(Uno, x, x);
        [exp, self.with_sign_of(less_one, x)].map(|it| self.0.select(is_nan, x, it))
    }

    /// `n ln 2 + 2 atanh(s)`, where `x = 2^n (1 + s) / (1 - s)`.
    fn log(&mut self, x: Value) -> Value {
        let (is_subnormal, raised) =
            (self.compare(Olt, x, f64::MIN_POSITIVE), self.times(x, (1_u64 << 54) as f64));
        let normal = self.0.select(is_subnormal, raised, x);
        let bits = self.bits(normal);
        let above = self.with_bits(Arith::SubI, bits, FRAC_1_SQRT_2.to_bits());
        let (n, power) = (
            self.with_bits(Arith::ShRSI, above, FRACTION_BITS),
            self.with_bits(Arith::AndI, above, !0 << FRACTION_BITS),
        );
        let reduced = self.0.apply(Arith::SubI, &[bits, power]);
        let (reduced, n) = (
            self.0.convert(Arith::Bitcast, reduced, x.ty()),
            self.0.convert(Arith::SIToFP, n, x.ty()),
        );
        let lowered = self.plus(n, -54.0);
        let (n, ends) = (
            self.0.select(is_subnormal, lowered, n),
            [self.plus(reduced, -1.0), self.plus(reduced, 1.0)],
        );
        let s = self.0.apply(Arith::DivF, &ends);
        let square = self.0.apply(Arith::MulF, &[s, s]);
        let ratio = self.series(square, 11, |k| 2.0 / f64::from(2 * k + 1));
        let finite =
            LN_2_PARTS.iter().rev().fold(self.0.apply(Arith::MulF, &[s, ratio]), |sum, &part| {
                let multiple = self.times(n, part);
                self.0.apply(Arith::AddF, &[sum, multiple])
            });
        let is_finite = self.compare(Olt, x, f64::INFINITY);
        let positive = self.0.select(is_finite, finite, x);
        let defined = self.unless((x, Oeq, 0.0), f64::NEG_INFINITY, positive);
        self.unless((x, Olt, 0.0), f64::NAN, defined)
    }

    /// `log(u) x / (u - 1)` makes up for the rounding of `u = 1 + x`.
    fn log1p(&mut self, x: Value) -> Value {
        let u = self.plus(x, 1.0);
        let (log, rounded) = (self.log(u), self.plus(u, -1.0));
        let ratio = self.0.apply(Arith::DivF, &[x, rounded]);
        let (product, is_tiny) =
            (self.0.apply(Arith::MulF, &[log, ratio]), self.compare(Oeq, u, 1.0));
        let finite = self.0.select(is_tiny, x, product);
        self.unless((x, Oeq, f64::INFINITY), f64::INFINITY, finite)
    }

    fn size_up_to(&mut self, x: Value, most: f64) -> Value {
        let size = self.0.apply(Math::AbsF, &[x]);
        self.unless((size, Ogt, most), most, size)
    }

    fn tanh(&mut self, x: Value) -> Value {
        let size = self.size_up_to(x, 20.0);
        let doubled = self.times(size, 2.0);
        let excess = self.exp(doubled)[1];
        let divisor = self.plus(excess, 2.0);
        let tanh = self.0.apply(Arith::DivF, &[excess, divisor]);
        self.with_sign_of(tanh, x)
    }

    /// `2 / √π · x exp(-x²) Σ (2x²)^k / (2k + 1)!!`, in which nothing cancels. Past 4 it rounds to 1 in f32.
    fn erf(&mut self, x: Value) -> Value {
        let size = self.size_up_to(x, 4.0);
        let square = self.0.apply(Arith::MulF, &[size, size]);
        let sum = self.series(square, 48, |k| {
            (1..=k).fold(FRAC_2_SQRT_PI, |term, it| term * 2.0 / f64::from(2 * it + 1))
        });
        let negated = self.0.apply(Arith::NegF, &[square]);
        let erf = [self.exp(negated)[0], size]
            .into_iter()
            .fold(sum, |product, it| self.0.apply(Arith::MulF, &[product, it]));
        self.with_sign_of(erf, x)
    }

    fn power(&mut self, x: Value, y: Value) -> Value {
        let size = self.0.apply(Math::AbsF, &[x]);
        let log = self.log(size);
        let exponent = self.0.apply(Arith::MulF, &[y, log]);
        let magnitude = self.exp(exponent)[0];
        let magnitude = self.unless((size, Oeq, 1.0), 1.0, magnitude);
        let [is_whole, is_even] = [y, self.times(y, 0.5)].map(|it| {
            let floor = self.0.apply(Math::Floor, &[it]);
            self.0.compare_floats(Oeq, floor, it)
        });
        let signed = self.with_sign_of(magnitude, x);
        let whole = self.0.select(is_even, magnitude, signed);
        let finite = self.unless((x, Olt, 0.0), f64::NAN, magnitude);
        let is_infinite = self.compare(Oeq, size, f64::INFINITY);
        let fractional = self.0.select(is_infinite, magnitude, finite);
        let power = self.0.select(is_whole, whole, fractional);
        self.unless((y, Oeq, 0.0), 1.0, power)
    }
}
