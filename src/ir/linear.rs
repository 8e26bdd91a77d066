//! The normal form of linear index arithmetic, over any kind of atom.

/// A constant plus multiples of distinct atoms, in order. Like the `index` type, it wraps.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Linear<Atom> {
    terms: Vec<(Atom, i64)>,
    constant: i64,
}

impl<Atom> From<i64> for Linear<Atom> {
    fn from(constant: i64) -> Self {
        Self { terms: vec![], constant }
    }
}

impl<Atom: Copy + Ord> Linear<Atom> {
    pub fn new(mut terms: Vec<(Atom, i64)>, constant: i64) -> Self {
        terms.sort();
        terms.dedup_by(|next, kept| {
            let same = next.0 == kept.0;
            kept.1 = kept.1.wrapping_add(if same { next.1 } else { 0 });
            same
        });
        terms.retain(|(_, weight)| *weight != 0);
        Self { terms, constant }
    }

    pub fn atom(atom: Atom) -> Self {
        Self { terms: vec![(atom, 1)], constant: 0 }
    }

    pub fn terms(&self) -> &[(Atom, i64)] {
        &self.terms
    }

    pub fn constant_part(&self) -> i64 {
        self.constant
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn as_atom(&self) -> Option<Atom> {
        let (&[(atom, 1)], 0) = (&self.terms[..], self.constant) else { return None };
        Some(atom)
    }

    /// `self + factor * other`.
    pub fn plus(&self, factor: i64, other: &Self) -> Self {
        let scaled = other.terms.iter().map(|&(atom, weight)| (atom, weight.wrapping_mul(factor)));
        let constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        Self::new(self.terms.iter().copied().chain(scaled).collect(), constant)
    }

    pub fn times(&self, factor: i64) -> Self {
        Self::from(0).plus(factor, self)
    }

    /// `None` unless one of the two is a constant.
    pub fn product(&self, other: &Self) -> Option<Self> {
        let scaled = |by: &Self, sum: &Self| Some(sum.times(by.as_constant()?));
        scaled(self, other).or_else(|| scaled(other, self))
    }
}

#[cfg(test)]
mod tests {
    use super::Linear;

    #[test]
    fn equal_sums_have_one_form() {
        let [x, y] = ['x', 'y'].map(Linear::atom);
        assert_eq!(x.plus(2, &y), y.plus(1, &x).plus(1, &y));
        assert_eq!(x.plus(1, &y).plus(-1, &x).as_atom(), Some('y'));
        assert_eq!(x.times(1 << 62).times(4).as_constant(), Some(0));
        assert_eq!((x.product(&3.into()), x.product(&y)), (Some(x.times(3)), None));
    }
}
