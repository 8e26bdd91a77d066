//! Index arithmetic in a normal form, so that equal sizes and offsets are the same value.

use super::{Needs, Space};
use crate::ir::Linear;
use internment::Intern;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::num::NonZeroU32;
use std::ops::{Add, Mul, Sub};
use std::sync::OnceLock;

/// A constant plus a weighted sum of atoms. Like the `index` type, it wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Index(Intern<Sum>);

/// A form, and what follows from it. Proofs ask for the same bounds again and again.
#[derive(Debug)]
struct Sum {
    form: Linear<Atom>,
    needs: OnceLock<Needs>,
    lower_bound: OnceLock<Option<i64>>,
}

impl PartialEq for Sum {
    fn eq(&self, other: &Self) -> bool {
        self.form == other.form
    }
}

impl Eq for Sum {}

impl Hash for Sum {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.form.hash(state);
    }
}

impl PartialOrd for Sum {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Sum {
    fn cmp(&self, other: &Self) -> Ordering {
        if std::ptr::eq(self, other) { Ordering::Equal } else { self.form.cmp(&other.form) }
    }
}

/// In the order in which `lower_bound` eliminates them, last first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Atom {
    /// The value of the input's term at this position. A size is never negative.
    Symbol {
        position: usize,
        space: Space,
        is_size: bool,
        /// What it is priced at, if the user has said.
        typical: Option<NonZeroU32>,
    },
    Product(Index, Index),
    FloorDiv(Index, i64),
    /// One of a loop's indices, which runs from zero to below its count.
    Var(Space, usize),
    Min(Index, Index),
    Max(Index, Index),
}

/// Eliminations that one bound may try: each `min` or `max` doubles the work.
const PROOF_FUEL: u32 = 64;

impl From<i64> for Index {
    fn from(constant: i64) -> Self {
        Self::sum(vec![], constant)
    }
}

impl From<Atom> for Index {
    fn from(atom: Atom) -> Self {
        Self::sum(vec![(atom, 1)], 0)
    }
}

impl Atom {
    fn needs(self) -> Needs {
        match self {
            Self::Symbol { position, space, .. } => {
                Needs { before: position + 1, ..Needs::space(space) }
            }
            Self::Var(space, _) => Needs::space(space),
            Self::FloorDiv(a, _) => a.needs(),
            Self::Product(a, b) | Self::Min(a, b) | Self::Max(a, b) => a.needs().and(b.needs()),
        }
    }
}

impl Index {
    fn of(form: Linear<Atom>) -> Self {
        Self(Intern::new(Sum { form, needs: OnceLock::new(), lower_bound: OnceLock::new() }))
    }

    fn sum(terms: Vec<(Atom, i64)>, constant: i64) -> Self {
        Self::of(Linear::new(terms, constant))
    }

    pub fn terms(self) -> &'static [(Atom, i64)] {
        self.0.as_ref().form.terms()
    }

    pub fn constant_part(self) -> i64 {
        self.0.form.constant_part()
    }

    pub fn as_constant(self) -> Option<i64> {
        self.0.form.as_constant()
    }

    pub fn is(self, constant: i64) -> bool {
        self.as_constant() == Some(constant)
    }

    pub fn needs(self) -> Needs {
        let and = |needs: Needs, (atom, _): &(Atom, i64)| needs.and(atom.needs());
        *self.0.needs.get_or_init(|| self.terms().iter().fold(Needs::default(), and))
    }

    /// Whether proofs about it are quick, and its constants too small to make it wrap.
    pub fn is_small(self) -> bool {
        let mut leaves = 0;
        let mut numbers =
            self.terms().iter().map(|(_, weight)| *weight).chain([self.constant_part()]);
        numbers.all(|number| number.unsigned_abs() < 1 << 31)
            && !self.mentions(&mut |_| {
                leaves += 1;
                leaves > 32
            })
    }

    /// Whether an atom, at any depth, passes the test.
    pub fn mentions(self, test: &mut impl FnMut(Atom) -> bool) -> bool {
        self.terms().iter().any(|&(atom, _)| match atom {
            Atom::Symbol { .. } | Atom::Var(..) => test(atom),
            Atom::FloorDiv(a, _) => a.mentions(test),
            Atom::Product(a, b) | Atom::Min(a, b) | Atom::Max(a, b) => {
                a.mentions(test) || b.mentions(test)
            }
        })
    }

    /// `divisor` must be positive.
    pub fn floor_div(self, divisor: i64) -> Self {
        let (exact, rest): (Vec<_>, Vec<_>) =
            self.terms().iter().partition(|(_, w)| w % divisor == 0);
        let exact = exact.into_iter().map(|(atom, weight)| (atom, weight / divisor)).collect();
        let quotient = Self::sum(exact, self.constant_part().div_euclid(divisor));
        let rest = Self::sum(rest, self.constant_part().rem_euclid(divisor));
        match rest.bounds().map(|(low, high)| (low.div_euclid(divisor), high.div_euclid(divisor))) {
            Some((low, high)) if low == high => quotient + low,
            _ => quotient + Self::from(Atom::FloorDiv(rest, divisor)),
        }
    }

    pub fn ceil_div(self, divisor: i64) -> Self {
        (self + (divisor - 1)).floor_div(divisor)
    }

    pub fn modulo(self, divisor: i64) -> Self {
        self - self.floor_div(divisor) * divisor
    }

    pub fn minimum(self, other: Self) -> Self {
        self.ordered(other).map_or_else(|(a, b)| Atom::Min(a, b).into(), |(low, _)| low)
    }

    pub fn maximum(self, other: Self) -> Self {
        self.ordered(other).map_or_else(|(a, b)| Atom::Max(a, b).into(), |(_, high)| high)
    }

    /// The lesser and the greater if that is proved, or else the two in a canonical order.
    fn ordered(self, other: Self) -> Result<(Self, Self), (Self, Self)> {
        match () {
            () if self.at_most(other) => Ok((self, other)),
            () if other.at_most(self) => Ok((other, self)),
            () => Err((self.min(other), self.max(other))),
        }
    }

    /// Whether `self <= other` is proved.
    pub fn at_most(self, other: Self) -> bool {
        // Bounds near the ends of the type would wrap in the difference.
        let moderate = |index: Self| i32::try_from(index.constant_part() >> 30).is_ok();
        moderate(self)
            && moderate(other)
            && (other - self).lower_bound().is_some_and(|low| low >= 0)
    }

    pub fn lower_bound(self) -> Option<i64> {
        if let Some(&known) = self.0.lower_bound.get() {
            return known;
        }
        // Not inside the cell's lock, which a proof that led back to this sum would wait for.
        let bound = Self::eliminate(&self.0.form, &mut { PROOF_FUEL });
        *self.0.lower_bound.get_or_init(|| bound)
    }

    pub fn upper_bound(self) -> Option<i64> {
        (self * -1).lower_bound()?.checked_neg()
    }

    pub fn bounds(self) -> Option<(i64, i64)> {
        self.lower_bound().zip(self.upper_bound())
    }

    /// Replaces the last atom by something that makes the sum no greater, until none is left.
    fn eliminate(form: &Linear<Atom>, fuel: &mut u32) -> Option<i64> {
        let Some(last) = form.terms().len().checked_sub(1) else {
            return Some(form.constant_part());
        };
        *fuel = fuel.checked_sub(1)?;
        // A serial loop's index that no `min` or `max` mentions goes before them, as its count may cancel them.
        let mut rest = form.terms().to_vec();
        let index = rest.iter().rposition(|(atom, _)| matches!(atom, Atom::Var(..)));
        let is_alone = |&nth: &usize| {
            let mut later = rest[nth + 1..].iter().filter_map(|(atom, _)| atom.needs().space);
            matches!(rest[nth].0, Atom::Var(space, _) if space.has_index() && !later.any(|it| space.encloses(it)))
        };
        let (atom, weight) = rest.remove(index.filter(is_alone).unwrap_or(last));
        let rest = Linear::new(rest, form.constant_part());
        let mut with = |value: Self| Self::eliminate(&rest.plus(weight, &value.0.form), fuel);
        match atom {
            Atom::Symbol { is_size: true, .. } | Atom::Var(..) if weight > 0 => with(0.into()),
            Atom::Var(space, dim) => with(space.counts()[dim] + -1),
            Atom::Min(a, b) | Atom::Max(a, b) => {
                let (a, b) = (with(a), with(b));
                let needs_both = matches!(atom, Atom::Min(..)) == (weight > 0);
                if needs_both { a.min(b) } else { a.max(b) }
            }
            Atom::FloorDiv(a, divisor) if weight % divisor == 0 => {
                let scaled = if weight > 0 { a + (1 - divisor) } else { a };
                Self::eliminate(&rest.plus(weight / divisor, &scaled.0.form), fuel)
            }
            Atom::FloorDiv(a, divisor) => {
                let bound = if weight > 0 { a.lower_bound() } else { a.upper_bound() };
                with(bound?.div_euclid(divisor).into())
            }
            Atom::Symbol { .. } | Atom::Product(..) => None,
        }
    }

    /// The value in a parallel loop's first iteration and a serial one's middle, if each run-time number were
    /// its typical one, or else `unknown`.
    pub fn estimate(self, unknown: f64) -> f64 {
        self.estimate_at(unknown, &|_| 0.0)
    }

    /// The same where each index is what `index` makes of its count.
    pub fn estimate_at(self, unknown: f64, index: &impl Fn(f64) -> f64) -> f64 {
        let of = |part: Self| part.estimate_at(unknown, index);
        let value = |atom: Atom| match atom {
            Atom::Symbol { typical, .. } => typical.map_or(unknown, |size| size.get().into()),
            Atom::Var(space, dim) if space.has_index() => {
                (space.counts()[dim].estimate(unknown) / 2.0).floor()
            }
            Atom::Var(space, dim) => index(space.counts()[dim].estimate(unknown)),
            Atom::Product(a, b) => of(a) * of(b),
            Atom::FloorDiv(a, divisor) => (of(a) / divisor as f64).floor(),
            Atom::Min(a, b) => of(a).min(of(b)),
            Atom::Max(a, b) => of(a).max(of(b)),
        };
        // What is taken from a size, as in `n - i`, is most likely a loop's index.
        let is_index = |&&(atom, weight): &&(Atom, i64)| {
            weight < 0 && matches!(atom, Atom::Symbol { is_size: false, .. })
        };
        let terms = self.terms().iter().filter(|term| !is_index(term));
        let terms = terms.map(|&(atom, weight)| value(atom) * weight as f64);
        self.constant_part() as f64 + terms.sum::<f64>()
    }
}

impl Add for Index {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        if other.is(0) {
            return self;
        }
        Self::of(self.0.form.plus(1, &other.0.form))
    }
}

impl Add<i64> for Index {
    type Output = Self;
    fn add(self, constant: i64) -> Self {
        self + Self::from(constant)
    }
}

impl Sub for Index {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self::of(self.0.form.plus(-1, &other.0.form))
    }
}

impl Mul<i64> for Index {
    type Output = Self;
    fn mul(self, factor: i64) -> Self {
        if factor == 1 {
            return self;
        }
        Self::of(self.0.form.times(factor))
    }
}

impl Mul for Index {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        match (self.as_constant(), other.as_constant()) {
            (Some(factor), _) => other * factor,
            (_, Some(factor)) => self * factor,
            _ => Atom::Product(self.min(other), self.max(other)).into(),
        }
    }
}

impl fmt::Display for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let term = |&(atom, weight): &(Atom, i64)| {
            let atom = match atom {
                Atom::Symbol { position, .. } => format!("${position}"),
                Atom::Var(space, dim) => format!("i{}.{dim}", space.depth()),
                Atom::Product(a, b) => format!("(* {a} {b})"),
                Atom::FloorDiv(a, divisor) => format!("(floordiv {a} {divisor})"),
                Atom::Min(a, b) => format!("(min {a} {b})"),
                Atom::Max(a, b) => format!("(max {a} {b})"),
            };
            if weight == 1 { atom } else { format!("(* {weight} {atom})") }
        };
        let mut parts: Vec<String> = self.terms().iter().map(term).collect();
        if self.constant_part() != 0 || parts.is_empty() {
            parts.push(self.constant_part().to_string());
        }
        match &parts[..] {
            [only] => f.write_str(only),
            _ => write!(f, "(+ {})", parts.join(" ")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::Origin;

    fn size() -> Index {
        Atom::Symbol { position: 0, space: Space::outermost(), is_size: true, typical: None }.into()
    }

    fn var(count: Index) -> Index {
        Atom::Var(Space::outermost().child(Origin::Tiling, vec![count], false), 0).into()
    }

    #[test]
    fn a_ragged_tile_is_never_empty_and_never_too_long() {
        let tile = Index::from(6).minimum(size() - var(size().ceil_div(6)) * 6);
        assert_eq!(tile.bounds(), Some((1, 6)));
    }

    #[test]
    fn an_even_tile_has_a_constant_size() {
        assert!(Index::from(6).minimum(Index::from(24) - var(4.into()) * 6).is(6));
        assert!(!Index::from(6).minimum(Index::from(23) - var(4.into()) * 6).is(6));
    }

    #[test]
    fn division_uses_the_range_of_an_index() {
        assert_eq!((size() * 8 + var(8.into())).floor_div(8), size());
        assert_ne!((size() * 8 + var(9.into())).floor_div(8), size());
        assert!(Index::from(-1).floor_div(8).is(-1));
        assert!(Index::from(-1).modulo(8).is(7));
    }

    #[test]
    fn nothing_is_proved_of_an_arbitrary_number() {
        let any = Index::from(Atom::Symbol {
            position: 1,
            space: Space::outermost(),
            is_size: false,
            typical: None,
        });
        assert_eq!((any.lower_bound(), any.upper_bound()), (None, None));
        assert!(!Index::from(i64::MAX).at_most(i64::MIN.into()));
    }
}
