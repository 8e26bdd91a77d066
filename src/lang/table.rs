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
    /// `None` unless the text has one float for each element.
    pub fn bits(self) -> Option<Vec<u64>> {
        let kind = self.element.float_kind()?;
        let bits = |word: &str| {
            let (above, below) = word.split_once('/').unwrap_or((word, "1"));
            Some(kind.to_bits(above.parse::<f64>().ok()? / below.parse::<f64>().ok()?))
        };
        let words = self.text.split(',').flat_map(str::split_whitespace);
        let all: Vec<u64> = words.map(bits).collect::<Option<_>>()?;
        let count = self.shape.iter().try_fold(1_i64, |n, size| n.checked_mul(size.as_constant()?));
        (count == Some(all.len() as i64)).then_some(all)
    }
}
