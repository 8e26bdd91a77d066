//! What each `arith` and `math` op does to one element.

use super::array::Cell;
use super::flags::Flags;
use crate::ir::{Arith, FloatKind, FloatPredicate, IntPredicate, Math, Op, OpKind, Type};
use crate::{Error, Result};

/// A type that the interpreter can hold in a cell. That of a complex number is its parts'.
#[derive(Clone, Copy, Debug)]
pub struct Number {
    pub width: u32,
    pub float: Option<FloatKind>,
}

impl Number {
    pub fn of(ty: Type) -> Result<Self> {
        match ty.part().width() {
            Some(width @ 1..=64) => Ok(Self { width, float: ty.part().float_kind() }),
            _ => Err(Error::undecided(format!("cannot run a program with elements of type {ty}"))),
        }
    }

    pub fn signed(self, bits: u64) -> i64 {
        (bits << (64 - self.width)) as i64 >> (64 - self.width)
    }

    pub fn wrap(self, value: i128) -> u64 {
        value as u64 & u64::MAX >> (64 - self.width)
    }

    fn holds_signed(self, value: i128) -> bool {
        i128::from(self.signed(self.wrap(value))) == value
    }

    fn holds_unsigned(self, value: i128) -> bool {
        i128::from(self.wrap(value)) == value
    }

    fn real(self, bits: u64) -> f64 {
        self.float.map_or(f64::NAN, |kind| kind.value_of(bits))
    }

    fn round(self, value: f64) -> Cell {
        self.float.map(|kind| kind.to_bits(value))
    }

    fn sign_bit(self) -> u64 {
        1 << (self.width - 1)
    }
}

/// An elementwise op, decoded once.
#[derive(Clone, Copy, Debug)]
pub struct Scalar {
    pub(super) kind: OpKind,
    pub(super) input: Number,
    /// The type of the last operand, which only `math.fpowi` has apart from the first.
    last: Number,
    pub(super) output: Number,
    predicate: usize,
    pub(super) flags: Flags,
}

impl Scalar {
    /// An op whose operands and result have one type.
    pub fn new(kind: impl Into<OpKind>, ty: Type) -> Result<Self> {
        let number = Number::of(ty)?;
        Ok(Self {
            kind: kind.into(),
            input: number,
            last: number,
            output: number,
            predicate: 0,
            flags: Flags::default(),
        })
    }

    /// The same, with the flags that `op` states.
    pub fn flagged_as(self, op: &Op) -> Self {
        Self { flags: Flags::of(op), ..self }
    }

    pub fn of(op: &Op) -> Result<Self> {
        Ok(Self {
            last: Number::of(op.operands[op.operands.len() - 1].ty().element())?,
            output: Number::of(op.results[0].ty().element())?,
            predicate: op.int("predicate").unwrap_or(0) as usize,
            ..Self::new(op.kind, op.operands[0].ty().element())?.flagged_as(op)
        })
    }

    /// The op's `result`-th result. Operands that the op does not have must be `Some(0)`.
    pub fn apply(&self, operands: [Cell; 3], result: usize) -> Result<Cell> {
        let cell = self.compute(operands, result)?;
        if !(self.flags.no_nans || self.flags.no_infinities) {
            return Ok(cell);
        }
        let numbers = [self.input, self.last, self.last, self.output];
        let mut values = numbers.into_iter().zip(operands.into_iter().chain([cell]));
        let breaks_promise = values.any(|(number, cell)| {
            number
                .float
                .zip(cell)
                .is_some_and(|(kind, bits)| self.flags.rules_out(kind.value_of(bits)))
        });
        Ok(cell.filter(|_| !breaks_promise))
    }

    fn compute(&self, operands: [Cell; 3], result: usize) -> Result<Cell> {
        use Arith::*;
        match (self.kind, operands) {
            (OpKind::Arith(Select), [Some(condition), a, b]) => {
                Ok(if condition == 1 { a } else { b })
            }
            (
                OpKind::Arith(DivSI | DivUI | CeilDivSI | CeilDivUI | FloorDivSI | RemSI | RemUI),
                [_, divisor @ (None | Some(0)), _],
            ) => Err(Error::new(match divisor {
                None => "division by an undefined value",
                _ => "division by zero",
            })),
            (OpKind::Arith(op), [Some(a), Some(b), Some(_)]) => match self.input.float {
                Some(_) => self.float(op, a, b),
                None => self.integer(op, a, b, result),
            },
            (OpKind::Math(Math::SinCos), [Some(a), ..]) if result == 1 => {
                self.math(Math::Cos, a, 0, 0)
            }
            (OpKind::Math(op), [Some(a), Some(b), Some(c)]) => self.math(op, a, b, c),
            _ => Ok(None),
        }
    }

    fn integer(&self, op: Arith, a: u64, b: u64, result: usize) -> Result<Cell> {
        use Arith::*;
        let Self { input, output, flags, .. } = *self;
        let (sa, sb) = (input.signed(a) as i128, input.signed(b) as i128);
        let (ua, ub) = (a as i128, b as i128);
        let flagged = |signed: i128, unsigned: i128| {
            let wraps = flags.no_signed_wrap && !output.holds_signed(signed)
                || flags.no_unsigned_wrap && !output.holds_unsigned(unsigned);
            Ok(if wraps { None } else { Some(output.wrap(signed)) })
        };
        let value = match op {
            AddI => return flagged(sa + sb, ua + ub),
            SubI => return flagged(sa - sb, ua - ub),
            MulI => return flagged(sa * sb, ua.saturating_mul(ub)),
            ShLI | ShRSI | ShRUI if b >= input.width.into() => return Ok(None),
            ShLI => return flagged(sa << b, ua << b),
            TruncI => return flagged(sa, ua),
            DivSI | CeilDivSI | FloorDivSI | RemSI if !input.holds_signed(sa / sb) => {
                return Err(Error::new("signed division overflows"));
            }
            DivSI if flags.exact && sa % sb != 0 => return Ok(None),
            DivUI if flags.exact && ua % ub != 0 => return Ok(None),
            ShRSI | ShRUI if flags.exact && a >> b << b != a => return Ok(None),
            ExtUI | IndexCastUI | UIToFP if flags.non_negative && sa < 0 => return Ok(None),
            DivSI => sa / sb,
            DivUI => ua / ub,
            CeilDivSI => sa / sb + i128::from(sa % sb != 0 && (sa < 0) == (sb < 0)),
            FloorDivSI => sa / sb - i128::from(sa % sb != 0 && (sa < 0) != (sb < 0)),
            CeilDivUI => a.div_ceil(b).into(),
            RemSI => sa % sb,
            RemUI => ua % ub,
            AndI => ua & ub,
            OrI => ua | ub,
            XOrI => ua ^ ub,
            ShRSI => sa >> b,
            ShRUI => ua >> b,
            MaxSI => sa.max(sb),
            MaxUI => ua.max(ub),
            MinSI => sa.min(sb),
            MinUI => ua.min(ub),
            AddUIExtended => (ua + ub) >> (input.width * result as u32),
            MulSIExtended => (sa * sb) >> (input.width * result as u32),
            MulUIExtended => ua.wrapping_mul(ub) >> (input.width * result as u32),
            CmpI => i128::from(match IntPredicate::from_repr(self.predicate) {
                Some(IntPredicate::Eq) => a == b,
                Some(IntPredicate::Ne) => a != b,
                Some(IntPredicate::Slt) => sa < sb,
                Some(IntPredicate::Sle) => sa <= sb,
                Some(IntPredicate::Sgt) => sa > sb,
                Some(IntPredicate::Sge) => sa >= sb,
                Some(IntPredicate::Ult) => a < b,
                Some(IntPredicate::Ule) => a <= b,
                Some(IntPredicate::Ugt) => a > b,
                Some(IntPredicate::Uge) => a >= b,
                None => return Err(self.unsupported()),
            }),
            ExtSI | IndexCast => sa,
            ExtUI | IndexCastUI | Bitcast => ua,
            SIToFP | UIToFP => {
                let value = if op == SIToFP { sa } else { ua };
                // Going through f64 would round a wide integer twice.
                return Ok(output.round(match output.width {
                    64 => value as f64,
                    _ => (value as f32).into(),
                }));
            }
            _ => return Err(self.unsupported()),
        };
        Ok(Some(output.wrap(value)))
    }

    /// f64 has over twice the digits of the narrower types, so rounding from it is exact here.
    fn float(&self, op: Arith, a: u64, b: u64) -> Result<Cell> {
        use Arith::*;
        let Self { input, output, .. } = *self;
        let (x, y) = (input.real(a), input.real(b));
        Ok(output.round(match op {
            AddF => x + y,
            SubF => x - y,
            MulF => x * y,
            DivF => x / y,
            RemF => x % y,
            NegF => return Ok(Some(a ^ input.sign_bit())),
            MaximumF | MinimumF if x.is_nan() || y.is_nan() => f64::NAN,
            MaxNumF | MinNumF if x.is_nan() => y,
            MaxNumF | MinNumF if y.is_nan() => x,
            MaximumF | MaxNumF => std::cmp::max_by(x, y, f64::total_cmp),
            MinimumF | MinNumF => std::cmp::min_by(x, y, f64::total_cmp),
            ExtF => x,
            TruncF => return Ok(output.float.map(|kind| self.flags.rounding.to_bits(kind, x))),
            Bitcast => return Ok(Some(a)),
            FPToSI | FPToUI => {
                let whole = x as i128;
                let holds =
                    if op == FPToSI { Number::holds_signed } else { Number::holds_unsigned };
                return Ok((!x.is_nan() && holds(output, whole)).then(|| output.wrap(whole)));
            }
            CmpF => {
                let predicate = FloatPredicate::from_repr(self.predicate);
                let predicate = predicate.ok_or_else(|| self.unsupported())?;
                return Ok(Some(compare(predicate, x, y).into()));
            }
            _ => return Err(self.unsupported()),
        }))
    }

    fn math(&self, op: Math, a: u64, b: u64, c: u64) -> Result<Cell> {
        use Math::*;
        let number = self.input;
        let (x, y, z) = (number.real(a), number.real(b), number.real(c));
        let integer = |value: i128| Ok(Some(number.wrap(value)));
        let truth = |value: bool| Ok(Some(value.into()));
        Ok(number.round(match op {
            AbsI => return integer(i128::from(number.signed(a)).abs()),
            Ctlz => return integer((a.leading_zeros() - (64 - number.width)).into()),
            Cttz => return integer(a.trailing_zeros().min(number.width).into()),
            Ctpop => return integer(a.count_ones().into()),
            IPowI => return integer(power(number.signed(a), number.signed(b))?.into()),
            IsFinite => return truth(x.is_finite()),
            IsInf => return truth(x.is_infinite()),
            IsNaN => return truth(x.is_nan()),
            IsNormal => {
                let exponent = number.round(f64::INFINITY).unwrap_or(0);
                return truth(x.is_finite() && a & exponent != 0);
            }
            AbsF => return Ok(Some(a & !number.sign_bit())),
            CopySign => return Ok(Some(a & !number.sign_bit() | b & number.sign_bit())),
            Fma if number.width == 32 => (x as f32).mul_add(y as f32, z as f32).into(),
            Fma => x.mul_add(y, z),
            ClampF if y > z => return Ok(None),
            ClampF if x.is_nan() || y.is_nan() || z.is_nan() => f64::NAN,
            ClampF => std::cmp::max_by(std::cmp::min_by(x, z, f64::total_cmp), y, f64::total_cmp),
            // It lowers to a square root and a division, and rounds after each.
            Rsqrt => 1.0 / number.real(number.round(x.sqrt()).unwrap_or(0)),
            // It lowers to squarings and products, and rounds after each.
            FPowI => {
                let (exponent, rounded) =
                    (self.last.signed(b), |x| number.real(number.round(x).unwrap_or(0)));
                let squares =
                    std::iter::successors(Some(x), |square| Some(rounded(square * square)));
                let factors = squares
                    .take(64)
                    .enumerate()
                    .filter(|(bit, _)| exponent.unsigned_abs() >> bit & 1 == 1);
                let product = factors.fold(1.0, |product, (_, square)| rounded(product * square));
                if exponent < 0 { 1.0 / product } else { product }
            }
            PowF => libm::pow(x, y),
            Atan2 => libm::atan2(x, y),
            Acos => libm::acos(x),
            // The crate's formula gives a number for some large negative arguments.
            Acosh if x < 1.0 => f64::NAN,
            Acosh => libm::acosh(x),
            Asin => libm::asin(x),
            Asinh => libm::asinh(x),
            Atan => libm::atan(x),
            Atanh => libm::atanh(x),
            Cbrt => libm::cbrt(x),
            Ceil => x.ceil(),
            Cos => libm::cos(x),
            Cosh => libm::cosh(x),
            Erf => libm::erf(x),
            Erfc => libm::erfc(x),
            Exp => libm::exp(x),
            Exp2 => libm::exp2(x),
            ExpM1 => libm::expm1(x),
            Floor => x.floor(),
            Log => libm::log(x),
            Log10 => libm::log10(x),
            Log1p => libm::log1p(x),
            Log2 => libm::log2(x),
            Round => x.round(),
            RoundEven => x.round_ties_even(),
            Sin | SinCos => libm::sin(x),
            Sinh => libm::sinh(x),
            Sqrt => x.sqrt(),
            Tan => libm::tan(x),
            Tanh => libm::tanh(x),
            Trunc => x.trunc(),
        }))
    }

    fn unsupported(&self) -> Error {
        super::worker::unsupported(self.kind)
    }
}

fn compare(predicate: FloatPredicate, x: f64, y: f64) -> bool {
    use FloatPredicate::*;
    if x.is_nan() || y.is_nan() {
        return matches!(predicate, Ueq | Ugt | Uge | Ult | Ule | Une | Uno | True);
    }
    match predicate {
        False | Uno => false,
        Ord | True => true,
        Oeq | Ueq => x == y,
        Ogt | Ugt => x > y,
        Oge | Uge => x >= y,
        Olt | Ult => x < y,
        Ole | Ule => x <= y,
        One | Une => x != y,
    }
}

fn power(base: i64, exponent: i64) -> Result<i64> {
    Ok(match (base, exponent) {
        (0, ..0) => return Err(Error::new("division by zero")),
        (1 | -1, _) => base.pow((exponent & 1) as u32),
        (_, ..0) => 0,
        _ => (0..63).rev().fold(1, |power: i64, bit| {
            power.wrapping_mul(power).wrapping_mul(if exponent >> bit & 1 == 1 { base } else { 1 })
        }),
    })
}
