//! A small tensor of floats that a rule spells out.

use super::Shape;
use crate::ir::Type;
use internment::Intern;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Table {
    pub element: Type,
    pub shape: Shape,
    /// Numbers and fractions in row-major order. Commas may part the rows.
    pub text: Intern<str>,
}

impl Table {
    /// The numerator and the denominator of each number in the text.
    pub fn fractions(text: &str) -> Option<Vec<[f64; 2]>> {
        let fraction = |word: &str| {
            let (above, below) = word.split_once('/').unwrap_or((word, "1"));
            Some([above.parse().ok()?, below.parse().ok()?])
        };
        text.split(',').flat_map(str::split_whitespace).map(fraction).collect()
    }

    /// `None` unless the text has one float for each element.
    pub fn bits(self) -> Option<Vec<u64>> {
        let kind = self.element.float_kind()?;
        let fractions = Self::fractions(&self.text)?.into_iter();
        let all = Vec::from_iter(fractions.map(|[above, below]| kind.to_bits(above / below)));
        let count = self.shape.iter().try_fold(1_i64, |n, size| n.checked_mul(size.as_constant()?));
        (count == Some(all.len() as i64)).then_some(all)
    }
}
