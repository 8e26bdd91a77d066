//! What each complex op means: arithmetic on its parts that gives the bits that MLIR's
//! `convert-complex-to-standard` gives, at infinities and NaNs too.

use super::Complex;
use super::scalar::Scalar;
use crate::ir::FloatPredicate::{Oeq, Oge, Ogt, Olt, Ord, Une};
use crate::ir::{Arith, Attr, Builder, Math, Op, OpKind, Type, Value};
use std::cell::RefCell;
use std::ops::{Add, Div, Mul};

const INFINITY: f64 = f64::INFINITY;

/// The coefficients of Cephes' `(cos(x) - 1 + x²/2) / x⁴` as a polynomial in `x²`, highest first.
const COSINE_TAIL: [f64; 7] = [
    4.737_750_796_424_621e-14,
    -1.147_028_484_342_536e-11,
    2.087_675_428_708_152e-9,
    -2.755_731_921_499_979e-7,
    2.480_158_730_157_055e-5,
    -1.388_888_888_888_887_2e-3,
    4.166_666_666_666_666_4e-2,
];
/// (π/4)², where that polynomial ends, to the five digits that MLIR takes.
const SMALL_ANGLE_SQUARED: f64 = 0.61685;

impl Op {
    /// Whether this is a complex op, on parts that nestegg computes with.
    pub fn has_formula(&self) -> bool {
        let is_known = |value: &Value| match value.ty().is_complex() {
            true => matches!(value.ty().part().width(), Some(1..=64)),
            false => value.ty().width().is_some(),
        };
        matches!(self.kind, OpKind::Complex(_))
            && self.operands.iter().chain(&self.results).all(is_known)
    }

    /// Appends the formula of an op that has one. A complex operand or result is two of these values.
    pub fn on_parts(&self, builder: &mut Builder, parts: &[Value]) -> Vec<Value> {
        use Complex::*;
        let (ty, builder) = (self.results[0].ty(), RefCell::new(builder));
        let parts: Vec<Scalar> =
            parts.iter().map(|&value| Scalar { value, builder: &builder }).collect();
        let pair = |nth: usize| Pair { re: parts[2 * nth], im: parts[2 * nth + 1] };
        let OpKind::Complex(kind) = self.kind else {
            unreachable!("only complex ops have formulas")
        };
        let result = match kind {
            Constant => {
                let stated = self.properties["value"].as_array().unwrap_or_default().iter();
                let constant = |part: &Attr| {
                    Op::new(Arith::Constant, &[], &[ty.part()]).with("value", part.clone())
                };
                return stated.map(|part| builder.borrow_mut().value(constant(part))).collect();
            }
            Bitcast => return bitcast(&parts, ty).iter().map(|part| part.value).collect(),
            Re => return vec![parts[0].value],
            Im => return vec![parts[1].value],
            Abs => return vec![pair(0).abs().value],
            Angle => return vec![pair(0).angle().value],
            Eq => return vec![(parts[0].is(Oeq, parts[2]) & parts[1].is(Oeq, parts[3])).value],
            Neq => return vec![(parts[0].is(Une, parts[2]) | parts[1].is(Une, parts[3])).value],
            Create => pair(0),
            Add => pair(0) + pair(1),
            Sub => Pair { re: parts[0] - parts[2], im: parts[1] - parts[3] },
            Mul => pair(0) * pair(1),
            Div => pair(0) / pair(1),
            Pow => pair(0).pow(pair(1)),
            PowI => pair(0).pow(Pair {
                re: parts[2].cast(Arith::SIToFP, ty.part()),
                im: parts[0].number(0.0),
            }),
            Atan2 => pair(0).atan2(pair(1)),
            Neg => Pair { re: -parts[0], im: -parts[1] },
            Conj => Pair { re: parts[0], im: -parts[1] },
            Sign => pair(0).sign(),
            Sqrt => pair(0).sqrt(),
            Rsqrt => pair(0).rsqrt(),
            Exp => pair(0).exp(),
            ExpM1 => pair(0).expm1(),
            Log => pair(0).log(),
            Log1p => pair(0).log1p(),
            Sin => pair(0).sin(),
            Cos => pair(0).cos(),
            Tan => pair(0).tan(),
            Tanh => pair(0).tanh(),
        };
        vec![result.re.value, result.im.value]
    }
}

/// The real part is the low half.
fn bitcast<'a, 'b>(parts: &[Scalar<'a, 'b>], to: Type) -> Vec<Scalar<'a, 'b>> {
    let width = |ty: Type| ty.width().unwrap_or(0);
    match *parts {
        [re, im] if !to.is_complex() => {
            let (half, whole) = (width(to) / 2, Type::int(width(to)));
            let [low, high] =
                [re, im].map(|part| part.bits_as(Type::int(half)).cast(Arith::ExtUI, whole));
            vec![(low | high.with(Arith::ShLI, high.constant(half.into()))).bits_as(to)]
        }
        [number] if to.is_complex() => {
            let half = width(to.part());
            let whole = number.bits_as(Type::int(2 * half));
            let halves = [whole, whole.with(Arith::ShRUI, whole.constant(half.into()))];
            halves.map(|bits| bits.cast(Arith::TruncI, Type::int(half)).bits_as(to.part())).to_vec()
        }
        _ => parts.to_vec(),
    }
}

impl Scalar<'_, '_> {
    /// `cos(x) - 1`, without cancellation near zero.
    fn cosm1(self) -> Self {
        let square = self * self;
        let tail = COSINE_TAIL[1..].iter().fold(self.number(COSINE_TAIL[0]), |tail, &next| {
            let operands = [tail.value, square.value, self.number(next).value];
            self.append(Op::new(Math::Fma, &operands, &[self.value.ty()]))
        });
        let series = square * square * tail + self.number(-0.5) * square;
        let direct = self.map(Math::Cos) + self.number(-1.0);
        square.is(Oge, self.number(SMALL_ANGLE_SQUARED)).select(direct, series)
    }
}

#[derive(Clone, Copy)]
struct Pair<'a, 'b> {
    re: Scalar<'a, 'b>,
    im: Scalar<'a, 'b>,
}

impl Add for Pair<'_, '_> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl Mul for Pair<'_, '_> {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let (Self { re: a, im: b }, Self { re: c, im: d }) = (self, other);
        Self { re: a * c - b * d, im: b * c + a * d }
    }
}

impl Div for Pair<'_, '_> {
    type Output = Self;
    /// Smith's method. Where that gives two NaNs, C's Annex G recovers zeros and infinities.
    fn div(self, other: Self) -> Self {
        let (Self { re: a, im: b }, Self { re: c, im: d }) = (self, other);
        let (steep, flat) = (c / d, d / c);
        let quotient = Self { re: a + b * flat, im: b - a * flat }.over(c + flat * d).unless(
            c.map(Math::AbsF).is(Olt, d.map(Math::AbsF)),
            Self { re: a * steep + b, im: b * steep - a }.over(d + steep * c),
        );
        let by_zero = (a.is(Ord, a) | b.is(Ord, b)) & other.is_zero();
        let recovered = quotient
            .unless(
                self.is_finite() & other.is_infinite(),
                self.times_conjugate(other.direction()).times(a.number(0.0)),
            )
            .unless(
                self.is_infinite() & other.is_finite(),
                self.direction().times_conjugate(other).times(a.number(INFINITY)),
            )
            .unless(by_zero, self.times(c.signed(INFINITY)));
        quotient.unless(quotient.re.is_nan() & quotient.im.is_nan(), recovered)
    }
}

impl<'a, 'b> Pair<'a, 'b> {
    fn number(self, re: f64, im: f64) -> Self {
        Self { re: self.re.number(re), im: self.im.number(im) }
    }

    fn unless(self, condition: Scalar<'a, 'b>, other: Self) -> Self {
        Self { re: condition.select(other.re, self.re), im: condition.select(other.im, self.im) }
    }

    fn times(self, factor: Scalar<'a, 'b>) -> Self {
        Self { re: factor * self.re, im: factor * self.im }
    }

    fn over(self, divisor: Scalar<'a, 'b>) -> Self {
        Self { re: self.re / divisor, im: self.im / divisor }
    }

    fn times_conjugate(self, other: Self) -> Self {
        let (Self { re: a, im: b }, Self { re: c, im: d }) = (self, other);
        Self { re: a * c + b * d, im: b * c - a * d }
    }

    fn at_angle(angle: Scalar<'a, 'b>) -> Self {
        Self { re: angle.map(Math::Cos), im: angle.map(Math::Sin) }
    }

    /// Each infinite part as ±1, and each other as ±0.
    fn direction(self) -> Self {
        let [re, im] = [self.re, self.im].map(|part| {
            part.is_infinite().select(part.number(1.0), part.number(0.0)).with(Math::CopySign, part)
        });
        Self { re, im }
    }

    fn is_zero(self) -> Scalar<'a, 'b> {
        self.re.equals(0.0) & self.im.equals(0.0)
    }

    fn is_finite(self) -> Scalar<'a, 'b> {
        self.re.is_finite() & self.im.is_finite()
    }

    fn is_infinite(self) -> Scalar<'a, 'b> {
        self.re.is_infinite() | self.im.is_infinite()
    }

    /// The larger and the smaller size of the parts, and the square of their ratio, which cannot overflow.
    fn sides(self) -> [Scalar<'a, 'b>; 3] {
        let [re, im] = [self.re, self.im].map(|part| part.map(Math::AbsF));
        let (long, short) = (re.with(Arith::MaximumF, im), re.with(Arith::MinimumF, im));
        let ratio = short / long;
        [long, short, ratio * ratio]
    }

    fn abs(self) -> Scalar<'a, 'b> {
        let [long, short, square] = self.sides();
        (long * (square + long.number(1.0)).map(Math::Sqrt)).unless_nan(short)
    }

    fn angle(self) -> Scalar<'a, 'b> {
        self.im.with(Math::Atan2, self.re)
    }

    fn sign(self) -> Self {
        self.over(self.abs()).unless(self.is_zero(), self)
    }

    fn sqrt(self) -> Self {
        let (Self { re, im }, [long, short, square]) = (self, self.sides());
        let (zero, stretch) =
            (re.number(0.0), (square + re.number(1.0)).with(Math::PowF, re.number(0.25)));
        let size = (long.map(Math::Sqrt) * stretch).unless_nan(short);
        let unit = Self::at_angle(self.angle() * re.number(0.5));
        let root = unit.times(size);
        let real = (re.equals(-INFINITY) & im.is_finite()).select(zero, root.re);
        let imaginary = size.is_nan().select(size, unit.im.equals(0.0).select(zero, root.im));
        Self {
            re: (im.is_infinite() | re.equals(INFINITY)).select(re.number(INFINITY), real),
            im: (im.is_infinite() | re.equals(-INFINITY)).select(im.signed(INFINITY), imaginary),
        }
        .unless(size.equals(0.0), self.number(0.0, 0.0))
    }

    fn rsqrt(self) -> Self {
        let (Self { re, im }, [long, short, square]) = (self, self.sides());
        let shrink = (square + re.number(1.0)).map(Math::Rsqrt).map(Math::Sqrt);
        let size = (long.map(Math::Rsqrt) * shrink).unless_nan(short.map(Math::Rsqrt));
        Self::at_angle(self.angle() * re.number(-0.5))
            .times(size)
            .unless(
                im.is_infinite() & re.is_nan() | re.is_infinite(),
                Self { re: re.signed(0.0), im: -im.signed(0.0) },
            )
            .unless(self.is_zero(), self.number(INFINITY, f64::NAN))
    }

    /// Where the power overflows, it is applied in two halves.
    fn exp(self) -> Self {
        let (Self { re, im }, unit) = (self, Self::at_angle(self.im));
        let (power, half) = (re.map(Math::Exp), (re * re.number(0.5)).map(Math::Exp));
        let result = unit.times(power).unless(power.equals(INFINITY), unit.times(half).times(half));
        Self { im: im.equals(0.0).select(im.number(0.0), result.im), ..result }
    }

    fn expm1(self) -> Self {
        let Self { re, im } = self;
        let (growth, cosm1, one) = (re.map(Math::ExpM1), im.cosm1(), re.number(1.0));
        Self {
            re: growth * (cosm1 + one) + cosm1,
            im: im.equals(0.0).select(im.number(0.0), (growth + one) * im.map(Math::Sin)),
        }
    }

    fn log(self) -> Self {
        Self { re: self.abs().map(Math::Log), im: self.angle() }
    }

    fn log1p(self) -> Self {
        let (Self { re, im }, one) = (self, self.re.number(1.0));
        let shifted = Self { re: re + one, im };
        let [long, short, square] = shifted.sides();
        let excess = shifted.re.is(Ogt, im.map(Math::AbsF)).select(re, long - one);
        let size = re.number(0.5) * square.map(Math::Log1p) + excess.map(Math::Log1p);
        Self { re: size.unless_nan(short), im: shifted.angle() }
    }

    /// `e^im / 2` and `e^-im / 2`.
    fn half_powers(self) -> [Scalar<'a, 'b>; 2] {
        let (half, power) = (self.im.number(0.5), self.im.map(Math::Exp));
        [half * power, half / power]
    }

    fn sin(self) -> Self {
        let ([up, down], unit) = (self.half_powers(), Self::at_angle(self.re));
        Self { re: (up + down) * unit.im, im: (up - down) * unit.re }
    }

    fn cos(self) -> Self {
        let ([up, down], unit) = (self.half_powers(), Self::at_angle(self.re));
        Self { re: (down + up) * unit.re, im: (down - up) * unit.im }
    }

    /// `tan(z) = -i tanh(iz)`.
    fn tan(self) -> Self {
        let turned = Self { re: -self.im, im: self.re }.tanh();
        Self { re: turned.im, im: -turned.re }
    }

    fn tanh(self) -> Self {
        let (Self { re, im }, unit) = (self, Self::at_angle(self.im));
        let (twice, four) = (re + re, re.number(4.0));
        let (up, down) = (twice.map(Math::ExpM1), (-twice).map(Math::ExpM1));
        let (sum, swing) = (up + down, four * (unit.re * unit.im));
        let quotient = Self { re: up - down, im: swing }.over(sum + unit.re * unit.re * four);
        let real = sum.equals(INFINITY).select(re.signed(1.0), quotient.re);
        let is_real = im.equals(0.0) | re.is_infinite() & swing.is_nan();
        Self {
            re: re.is_infinite().select(real, swing.is_nan().select(swing, real)),
            im: is_real.select(im.number(0.0), quotient.im),
        }
    }

    fn pow(self, power: Self) -> Self {
        let (Self { re: c, im: d }, size, angle) = (power, self.abs(), self.angle());
        let (zero, one, is_real) =
            (self.number(0.0, 0.0), self.number(1.0, 0.0), self.im.equals(0.0));
        let is_real_power = d.equals(0.0);
        let of_infinity = self.re.equals(INFINITY) & is_real & is_real_power;
        Self::at_angle(c * angle + d * size.map(Math::Log))
            .times(size.with(Math::PowF, c) * (-d * angle).map(Math::Exp))
            .unless(size.equals(0.0) & is_real_power & c.is(Oge, zero.re), zero)
            .unless(power.is_zero() | self.re.equals(1.0) & is_real, one)
            .unless(of_infinity & c.is(Ogt, zero.re), self.number(INFINITY, 0.0))
            .unless(of_infinity & c.is(Olt, zero.re), zero)
    }

    /// `atan2(y, x) = -i log((x + iy) / sqrt(x² + y²))`.
    fn atan2(self, x: Self) -> Self {
        let ratio = (x + self.number(0.0, 1.0) * self) / (x * x + self * self).sqrt();
        self.number(0.0, -1.0) * ratio.log()
    }
}
