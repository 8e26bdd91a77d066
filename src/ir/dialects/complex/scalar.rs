//! The notation in which the formulas are written.

use crate::ir::FloatPredicate::{self, Oeq, One, Uno};
use crate::ir::{Arith, Attr, Builder, Builtin, Math, Op, OpKind, Type, Value};
use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Sub};

/// A value whose operators append ops, so that a formula reads as one.
#[derive(Clone, Copy)]
pub struct Scalar<'a, 'b> {
    pub value: Value,
    pub builder: &'a RefCell<&'b mut Builder>,
}

macro_rules! operators {
    ($($name:ident $method:ident $kind:ident),*) => {$(
        impl $name for Scalar<'_, '_> {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                self.with(Arith::$kind, other)
            }
        }
    )*};
}

operators!(Add add AddF, Sub sub SubF, Mul mul MulF, Div div DivF, BitAnd bitand AndI, BitOr bitor OrI);

impl Neg for Scalar<'_, '_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.map(Arith::NegF)
    }
}

impl Scalar<'_, '_> {
    pub fn append(self, op: Op) -> Self {
        Self { value: self.builder.borrow_mut().value(op), ..self }
    }

    pub fn constant(self, bits: u64) -> Self {
        Self { value: self.builder.borrow_mut().constant(bits, self.value.ty()), ..self }
    }

    /// A constant of this value's type.
    pub fn number(self, number: f64) -> Self {
        self.constant(self.value.ty().float_kind().map_or(0, |kind| kind.to_bits(number)))
    }

    pub fn cast(self, kind: impl Into<OpKind>, to: Type) -> Self {
        self.append(Op::new(kind, &[self.value], &[to]))
    }

    pub fn bits_as(self, to: Type) -> Self {
        let from = self.value.ty();
        match from == to {
            true => self,
            // `arith` knows no signed or unsigned types.
            false if from.is_integer() && to.is_integer() => {
                self.cast(Builtin::UnrealizedConversionCast, to)
            }
            false => self.cast(Arith::Bitcast, to),
        }
    }

    pub fn map(self, kind: impl Into<OpKind>) -> Self {
        self.cast(kind, self.value.ty())
    }

    pub fn with(self, kind: impl Into<OpKind>, other: Self) -> Self {
        self.append(Op::new(kind, &[self.value, other.value], &[self.value.ty()]))
    }

    pub fn is(self, predicate: FloatPredicate, other: Self) -> Self {
        let compare = Op::new(Arith::CmpF, &[self.value, other.value], &[Type::int(1)]);
        self.append(compare.with("predicate", Attr::i64(predicate as i64)))
    }

    pub fn equals(self, number: f64) -> Self {
        self.is(Oeq, self.number(number))
    }

    pub fn is_nan(self) -> Self {
        self.is(Uno, self)
    }

    pub fn is_infinite(self) -> Self {
        self.map(Math::AbsF).equals(f64::INFINITY)
    }

    pub fn is_finite(self) -> Self {
        self.map(Math::AbsF).is(One, self.number(f64::INFINITY))
    }

    pub fn select(self, then: Self, otherwise: Self) -> Self {
        self.append(Op::new(
            Arith::Select,
            &[self.value, then.value, otherwise.value],
            &[then.value.ty()],
        ))
    }

    pub fn unless_nan(self, otherwise: Self) -> Self {
        self.is_nan().select(otherwise, self)
    }

    /// A number of this size, with this value's sign.
    pub fn signed(self, size: f64) -> Self {
        self.number(size).with(Math::CopySign, self)
    }
}
