//! The least and the greatest number that a term can give.

use super::Term;
use crate::ir::IntPredicate;
use egg::Id;

/// Wider than an index, so that one op on indices cannot overflow it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    pub const ANY: Self = Self { low: i64::MIN as i128, high: i64::MAX as i128 };
    pub const FLAG: Self = Self { low: 0, high: 1 };

    pub fn point(number: impl Into<i128>) -> Self {
        let number = number.into();
        Self { low: number, high: number }
    }

    pub fn as_point(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn upper_bound(self) -> Option<i64> {
        (self.high < Self::ANY.high).then_some(self.high as i64)
    }

    /// What an index can be whose exact value lies in this.
    pub fn wrapped(self) -> Self {
        match self.as_point() {
            Some(number) => Self::point(number as i64),
            None if self == self.clamped() => self,
            None => Self::ANY,
        }
    }

    pub fn clamped(self) -> Self {
        self.map(|bound| bound.clamp(Self::ANY.low, Self::ANY.high))
    }

    /// For a function that never falls.
    fn map(self, function: impl Fn(i128) -> i128) -> Self {
        Self { low: function(self.low), high: function(self.high) }
    }

    /// For a function that is monotonic in each operand while the other is fixed.
    fn corners(self, other: Self, function: impl Fn(i128, i128) -> i128) -> Self {
        let ends = |a| [other.low, other.high].map(|b| Self::point(function(a, b)));
        let ([a, b], [c, d]) = (ends(self.low), ends(self.high));
        a.hull(b).hull(c).hull(d)
    }

    fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// Before wrapping. `None` where nothing is known.
    pub fn of(term: &Term, range: impl Fn(Id) -> Self) -> Option<Self> {
        let both = |&[a, b]: &[Id; 2], function: fn(i128, i128) -> i128| {
            Some(range(a).corners(range(b), function))
        };
        let natural = |class: Id| Some(range(class)).filter(|range| range.low >= 0);
        let divisor = |class: Id| range(class).as_point().filter(|&divisor| divisor > 0);
        let quotient = |&[a, b]: &[Id; 2], divide: fn(i128, i128) -> i128| {
            divisor(b).map(|divisor| range(a).map(|bound| divide(bound, divisor)))
        };
        let ceil_div = |a: i128, b: i128| (a + b - 1).div_euclid(b);
        match term {
            &Term::Number(number) => Some(Self::point(number)),
            Term::Unknown(_) => None,
            Term::Add(pair) => both(pair, |a, b| a + b),
            Term::Sub(pair) => both(pair, |a, b| a - b),
            Term::Mul(pair) => both(pair, |a, b| a * b),
            Term::Min(pair) => both(pair, i128::min),
            Term::Max(pair) => both(pair, i128::max),
            Term::And(pair) => both(pair, |a, b| a & b),
            Term::Or(pair) => both(pair, |a, b| a | b),
            Term::Xor(pair) => both(pair, |a, b| a ^ b),
            // As unsigned, a negative number is greater than any other.
            &Term::MinUnsigned([a, b]) => match (natural(a), natural(b)) {
                (Some(a), Some(b)) => Some(a.corners(b, i128::min)),
                (a, b) => Some(Self { low: 0, high: a.or(b)?.high }),
            },
            &Term::MaxUnsigned([a, b]) => Some(natural(a)?.corners(natural(b)?, i128::max)),
            Term::Div(pair) => quotient(pair, |a, b| a / b),
            Term::FloorDiv(pair) => quotient(pair, i128::div_euclid),
            Term::CeilDiv(pair) => quotient(pair, ceil_div),
            Term::DivUnsigned(pair) => natural(pair[0]).and(quotient(pair, i128::div_euclid)),
            Term::CeilDivUnsigned(pair) => natural(pair[0]).and(quotient(pair, ceil_div)),
            &(Term::Mod([a, b]) | Term::Rem([a, b]) | Term::RemUnsigned([a, b])) => {
                let (dividend, divisor) = (range(a), divisor(b)?);
                let is_modulus = dividend.low >= 0 || matches!(term, Term::Mod(_));
                let is_one_period =
                    dividend.map(|bound| bound.div_euclid(divisor)).as_point().is_some();
                Some(match term {
                    _ if is_modulus && is_one_period => {
                        dividend.map(|bound| bound.rem_euclid(divisor))
                    }
                    Term::Rem(_) if !is_modulus => Self { low: 1 - divisor, high: divisor - 1 },
                    _ => Self { low: 0, high: divisor - 1 },
                })
            }
            &Term::Select([_, a, b]) => Some(range(a).hull(range(b))),
            &Term::Compare(predicate, [a, b]) if a == b => Some(Self::point(predicate.holds(0, 0))),
            &Term::Compare(predicate, [a, b]) => Some(range(a).compared(predicate, range(b))),
        }
    }

    fn compared(self, predicate: IntPredicate, other: Self) -> Self {
        use IntPredicate::{Uge, Ugt, Ule, Ult};
        if let Some((a, b)) = self.as_point().zip(other.as_point()) {
            return Self::point(predicate.holds(a as i64, b as i64));
        }
        if matches!(predicate, Ult | Ule | Ugt | Uge) && self.low.min(other.low) < 0 {
            return Self::FLAG;
        }
        let orders = [
            (self.low < other.high, (0, 1)),
            (self.low <= other.high && other.low <= self.high, (0, 0)),
            (self.high > other.low, (1, 0)),
        ];
        let possible = orders.into_iter().filter(|&(is_possible, _)| is_possible);
        possible
            .map(|(_, (a, b))| Self::point(predicate.holds(a, b)))
            .reduce(Self::hull)
            .unwrap_or(Self::FLAG)
    }
}
