//! Floats of eight bits or fewer, which LLVM knows only as integers. They are computed in f64.

use crate::ir::FloatPredicate::Uno;
use crate::ir::IntPredicate::{Eq, Ne, Slt, Ugt};
use crate::ir::{Arith, Builder, FloatKind, Math, Op, OpKind, Rounding, Type, TypeKind, Value};

const F64_MANTISSA: u64 = 52;
const F64_BIAS: u64 = 1023;
/// The type of a scale: a power of two, with no sign and no zero.
const SCALE: &str = "f8E8M0FNU";

/// What a format has beside finite numbers.
#[derive(Clone, Copy, PartialEq)]
enum Specials {
    Ieee,
    /// The greatest magnitude is NaN.
    NanOnly,
    /// What would be -0 is NaN.
    NanForNegativeZero,
    None,
}

#[derive(Clone, Copy)]
struct Format {
    exponent: u64,
    mantissa: u64,
    bias: u64,
    specials: Specials,
}

fn name(ty: Type) -> &'static str {
    if let TypeKind::Opaque(name) = ty.element().kind() { name } else { "" }
}

impl Format {
    fn of(ty: Type) -> Option<Self> {
        let (exponent, mantissa, bias, specials) = match name(ty) {
            "f8E5M2" => (5, 2, 15, Specials::Ieee),
            "f8E4M3" => (4, 3, 7, Specials::Ieee),
            "f8E3M4" => (3, 4, 3, Specials::Ieee),
            "f8E4M3FN" => (4, 3, 7, Specials::NanOnly),
            "f8E5M2FNUZ" => (5, 2, 16, Specials::NanForNegativeZero),
            "f8E4M3FNUZ" => (4, 3, 8, Specials::NanForNegativeZero),
            "f8E4M3B11FNUZ" => (4, 3, 11, Specials::NanForNegativeZero),
            "f6E3M2FN" => (3, 2, 3, Specials::None),
            "f6E2M3FN" => (2, 3, 1, Specials::None),
            "f4E2M1FN" => (2, 1, 1, Specials::None),
            _ => return None,
        };
        Some(Self { exponent, mantissa, bias, specials })
    }

    fn sign(self) -> u64 {
        1 << (self.exponent + self.mantissa)
    }

    fn integer(self) -> Type {
        Type::int((1 + self.exponent + self.mantissa) as u32)
    }

    /// The bits of the greatest finite number.
    fn most(self) -> u64 {
        match self.specials {
            Specials::Ieee => self.sign() - (1 << self.mantissa) - 1,
            Specials::NanOnly => self.sign() - 2,
            Specials::NanForNegativeZero | Specials::None => self.sign() - 1,
        }
    }

    fn widen(self, x: Value, b: &mut Builder) -> Value {
        let bits = b.convert(Arith::Bitcast, x, self.integer());
        let bits = b.convert(Arith::ExtUI, bits, Type::int(64));
        let magnitude = b.with_constant(Arith::AndI, bits, self.sign() - 1);
        // Lined up with an f64's fields, subnormals too are right but for the bias.
        let aligned = b.with_constant(Arith::ShLI, magnitude, F64_MANTISSA - self.mantissa);
        let aligned = b.convert(Arith::Bitcast, aligned, double());
        let rebias = b.constant((2 * F64_BIAS - self.bias) << F64_MANTISSA, aligned.ty());
        let mut size = b.apply(Arith::MulF, &[aligned, rebias]);
        let is_nan = match self.specials {
            Specials::NanForNegativeZero => b.compare_with_constant(Eq, bits, self.sign()),
            _ => b.compare_with_constant(Ugt, magnitude, self.most()),
        };
        let nan = b.float(f64::NAN, size.ty());
        size = b.select(is_nan, nan, size);
        if self.specials == Specials::Ieee {
            let is_infinite = b.compare_with_constant(Eq, magnitude, self.most() + 1);
            let infinity = b.float(f64::INFINITY, size.ty());
            size = b.select(is_infinite, infinity, size);
        }
        let (is_negative, negated) =
            (b.compare_integers(Ne, bits, magnitude), b.apply(Arith::NegF, &[size]));
        b.select(is_negative, negated, size)
    }

    /// Counts the number in units of its last place, and rounds that count.
    fn narrow(self, x: Value, to: Type, mode: Rounding, b: &mut Builder) -> Value {
        let (bits, least) = (b.convert(Arith::Bitcast, x, Type::int(64)), F64_BIAS + 1 - self.bias);
        let exponent = b.with_constant(Arith::ShRUI, bits, F64_MANTISSA);
        let exponent = b.with_constant(Arith::AndI, exponent, 2 * F64_BIAS + 1);
        let exponent = b.with_constant(Arith::MaxUI, exponent, least);
        let inverse = b.constant(2 * F64_BIAS + self.mantissa, bits.ty());
        let scale = b.apply(Arith::SubI, &[inverse, exponent]);
        let scale = b.with_constant(Arith::ShLI, scale, F64_MANTISSA);
        let scale = b.convert(Arith::Bitcast, scale, double());
        let units = b.apply(Arith::MulF, &[x, scale]);
        let is_negative = b.compare_with_constant(Slt, bits, 0);
        let [no, yes] = [0, 1].map(|flag| b.constant(flag, is_negative.ty()));
        let (round, is_towards_zero) = match mode {
            Rounding::ToNearestEven => (Math::RoundEven, no),
            Rounding::ToNearestAway => (Math::Round, no),
            Rounding::TowardZero => (Math::Trunc, yes),
            Rounding::Upward => (Math::Ceil, is_negative),
            Rounding::Downward => (Math::Floor, b.apply(Arith::XOrI, &[is_negative, yes])),
        };
        let (units, is_finite) =
            (b.apply(round, &[units]), b.value(Op::new(Math::IsFinite, &[x], &[no.ty()])));
        let (units, none) = (b.apply(Math::AbsF, &[units]), b.float(0.0, x.ty()));
        let units = b.select(is_finite, units, none);
        let binade = b.with_constant(Arith::SubI, exponent, least);
        let parts = [
            b.with_constant(Arith::ShLI, binade, self.mantissa),
            b.convert(Arith::FPToUI, units, Type::int(64)),
        ];
        let magnitude = b.apply(Arith::AddI, &parts);
        // One past the greatest is infinity, or NaN where there is none.
        let beyond = self.most() + u64::from(self.specials != Specials::None);
        let [most, beyond, sign] =
            [self.most(), beyond, self.sign()].map(|it| b.constant(it, bits.ty()));
        let saturates = b.apply(Arith::AndI, &[is_towards_zero, is_finite]);
        let limit = b.select(saturates, most, beyond);
        let mut magnitude = b.apply(Arith::MinUI, &[magnitude, limit]);
        if self.specials == Specials::Ieee {
            let (is_nan, nan) =
                (b.compare_floats(Uno, x, x), b.constant(self.sign() - 1, bits.ty()));
            magnitude = b.select(is_nan, nan, magnitude);
        }
        let mut has_sign = is_negative;
        if self.specials == Specials::NanForNegativeZero {
            let is_not_zero = b.compare_with_constant(Ne, magnitude, 0);
            has_sign = b.apply(Arith::AndI, &[is_negative, is_not_zero]);
        }
        let negated = b.apply(Arith::OrI, &[magnitude, sign]);
        let bits = b.select(has_sign, negated, magnitude);
        let bits = b.convert(Arith::TruncI, bits, self.integer());
        b.convert(Arith::Bitcast, bits, to)
    }
}

fn double() -> Type {
    Type::float(FloatKind::F64)
}

fn is_narrow(ty: Type) -> bool {
    Format::of(ty).is_some() || name(ty) == SCALE
}

fn widen(x: Value, b: &mut Builder) -> Value {
    match Format::of(x.ty()) {
        Some(format) => format.widen(x, b),
        None if name(x.ty()) == SCALE => {
            power_of_two(b.convert(Arith::Bitcast, x, Type::int(8)), b)
        }
        None if x.ty().element().float_kind().is_some() => b.convert(Arith::ExtF, x, double()),
        None => x,
    }
}

fn narrow(x: Value, to: Type, op: &Op, b: &mut Builder) -> Value {
    match Format::of(to) {
        Some(format) => format.narrow(x, to, Rounding::of(op), b),
        None if name(to) == SCALE => {
            let bits = exponent_of(x, b);
            b.convert(Arith::Bitcast, bits, to)
        }
        None if x.ty().element() == to => x,
        None => {
            let mut truncation = Op::new(Arith::TruncF, &[x], &[x.ty().with_element(to)]);
            truncation
                .properties
                .extend(op.attr("roundingmode").map(|it| ("roundingmode".into(), it.clone())));
            b.value(truncation)
        }
    }
}

/// The bits of a scale. As in MLIR, they are an f32's exponent, with no rounding.
fn exponent_of(x: Value, b: &mut Builder) -> Value {
    let single = b.convert(Arith::TruncF, x, Type::float(FloatKind::F32));
    let bits = b.convert(Arith::Bitcast, single, Type::int(32));
    let exponent = b.with_constant(Arith::ShRUI, bits, 23);
    b.convert(Arith::TruncI, exponent, Type::int(8))
}

fn power_of_two(scale: Value, b: &mut Builder) -> Value {
    let (is_nan, exponent) =
        (b.compare_with_constant(Eq, scale, 255), b.convert(Arith::ExtUI, scale, Type::int(64)));
    let exponent = b.with_constant(Arith::AddI, exponent, F64_BIAS - 127);
    let bits = b.with_constant(Arith::ShLI, exponent, F64_MANTISSA);
    let power = b.convert(Arith::Bitcast, bits, double());
    let nan = b.float(f64::NAN, power.ty());
    b.select(is_nan, nan, power)
}

pub fn expand(op: &Op, b: &mut Builder) -> Option<Vec<Value>> {
    use Arith::{Bitcast, Constant, ExtF, ScalingExtF, ScalingTruncF, Select, TruncF};
    let is_scaling = op.is(ScalingExtF) || op.is(ScalingTruncF);
    let has_narrow = op.operands.iter().chain(&op.results).any(|value| is_narrow(value.ty()));
    if matches!(op.kind, OpKind::Arith(Bitcast | Constant | Select)) || !(is_scaling || has_narrow)
    {
        return None;
    }
    let operands: Vec<Value> = op.operands.iter().map(|&operand| widen(operand, b)).collect();
    let wide = match op.kind {
        OpKind::Arith(ExtF | TruncF) => operands,
        _ if is_scaling => {
            let scale = match name(op.operands[1].ty()) {
                SCALE => operands[1],
                _ => power_of_two(exponent_of(operands[1], b), b),
            };
            vec![b.apply(
                if op.is(ScalingExtF) { Arith::MulF } else { Arith::DivF },
                &[operands[0], scale],
            )]
        }
        _ => {
            let widened = |it: &Value| {
                if is_narrow(it.ty()) { it.ty().with_element(double()) } else { it.ty() }
            };
            let types: Vec<Type> = op.results.iter().map(widened).collect();
            b.push(Op { properties: op.properties.clone(), ..Op::new(op.kind, &operands, &types) })
        }
    };
    Some(
        wide.into_iter()
            .zip(&op.results)
            .map(|(x, to)| narrow(x, to.ty().element(), op, b))
            .collect(),
    )
}
