//! Affine expressions, maps and sets.

use super::Linear;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AffineExpr {
    Dim(usize),
    Symbol(usize),
    Const(i64),
    Binary(AffineBinary, Box<AffineExpr>, Box<AffineExpr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AffineBinary {
    Add,
    Mul,
    Mod,
    FloorDiv,
    CeilDiv,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AffineMap {
    pub dims: usize,
    pub symbols: usize,
    pub results: Vec<AffineExpr>,
}

/// The points at which each result of a map is zero, where `is_equality` says so, or else not negative.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AffineSet {
    pub map: AffineMap,
    pub is_equality: Vec<bool>,
}

impl AffineBinary {
    /// `None` on overflow, or when a divisor is not positive.
    pub fn apply(self, a: i64, b: i64) -> Option<i64> {
        match self {
            Self::Add => a.checked_add(b),
            Self::Mul => a.checked_mul(b),
            _ if b <= 0 => None,
            Self::Mod => Some(a.rem_euclid(b)),
            Self::FloorDiv => Some(a.div_euclid(b)),
            Self::CeilDiv => Some(a.div_euclid(b) + i64::from(a.rem_euclid(b) != 0)),
        }
    }
}

impl AffineExpr {
    pub fn binary(kind: AffineBinary, a: Self, b: Self) -> Self {
        Self::Binary(kind, Box::new(a), Box::new(b))
    }

    /// The expression `constant + Σ coefficients[d] · d`.
    pub fn from_linear(coefficients: &[i64], constant: i64) -> Self {
        let terms =
            coefficients.iter().enumerate().filter(|(_, c)| **c != 0).map(|(d, &c)| match c {
                1 => Self::Dim(d),
                _ => Self::binary(AffineBinary::Mul, Self::Dim(d), Self::Const(c)),
            });
        let terms = terms.chain((constant != 0).then_some(Self::Const(constant)));
        terms.reduce(|a, b| Self::binary(AffineBinary::Add, a, b)).unwrap_or(Self::Const(0))
    }

    /// The inverse of `from_linear`, if the expression has that form.
    pub fn as_linear(&self, dims: usize) -> Option<(Vec<i64>, i64)> {
        let leaf = |(): &mut (), leaf: &Self| match *leaf {
            Self::Dim(dim) if dim < dims => Some(Linear::atom(dim)),
            Self::Const(number) => Some(number.into()),
            _ => None,
        };
        let linear = self.fold(&mut (), &leaf, &|(), kind, a, b| match (kind, a?, b?) {
            (AffineBinary::Add, a, b) => Some(a.plus(1, &b)),
            (AffineBinary::Mul, a, b) => a.product(&b),
            (_, a, b) => kind.apply(a.as_constant()?, b.as_constant()?).map(Linear::from),
        })?;
        let mut coefficients = vec![0; dims];
        linear.terms().iter().for_each(|&(dim, weight)| coefficients[dim] = weight);
        Some((coefficients, linear.constant_part()))
    }

    /// Evaluates bottom up in any domain: `leaf` sees dimensions, symbols and constants.
    pub fn fold<T, C>(
        &self,
        context: &mut C,
        leaf: &impl Fn(&mut C, &Self) -> T,
        binary: &impl Fn(&mut C, AffineBinary, T, T) -> T,
    ) -> T {
        let Self::Binary(kind, a, b) = self else { return leaf(context, self) };
        let (a, b) = (a.fold(context, leaf, binary), b.fold(context, leaf, binary));
        binary(context, *kind, a, b)
    }
}

impl AffineMap {
    /// The map whose results are the listed dimensions.
    pub fn projection(dims: usize, kept: impl IntoIterator<Item = usize>) -> Self {
        Self { dims, symbols: 0, results: kept.into_iter().map(AffineExpr::Dim).collect() }
    }

    /// The number of values that it is applied to.
    pub fn inputs(&self) -> usize {
        self.dims + self.symbols
    }

    pub fn identity(dims: usize) -> Self {
        Self::projection(dims, 0..dims)
    }
}
