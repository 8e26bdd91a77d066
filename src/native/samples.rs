//! Seeded inputs to time a function on.

use crate::eval::Number;
use crate::ir::Type;
use crate::lang::{ASSUMED_SIZE, state_typical_sizes_of, typical_number, typical_size};
use crate::{Array, Function, Result, TypicalSize};
use std::num::NonZeroU32;

const MOST_ELEMENTS: i64 = 1 << 28;

pub fn random_bits(element: Type, count: i64, seed: usize) -> Result<impl Iterator<Item = u64>> {
    let (number, mut random) = (Number::of(element)?, fastrand::Rng::with_seed(seed as u64));
    Ok((0..count * element.parts() as i64).map(move |_| match number.float {
        Some(kind) => kind.to_bits(random.f64() * 2.0 - 1.0),
        None if number.width == 8 => random.u64(..256),
        None => random.u64(..2),
    }))
}

impl Function<'_> {
    /// Whether the argument at `position` has no dimensions.
    pub fn takes_scalar(&self, position: usize) -> bool {
        self.argument_types().get(position).is_some_and(|ty| ty.shape().is_empty())
    }

    /// An input for the argument at `position`, of these sizes. Floats lie between -1 and 1, bytes
    /// are any, and wider integers, which may be indices, are 0 or 1.
    pub fn sample(&self, position: usize, sizes: &[i64]) -> Result<Array> {
        let element = self.literal(position, "0")?.element;
        let count = sizes
            .iter()
            .try_fold(1_i64, |count, &size| count.checked_mul(size).filter(|_| size >= 0));
        let Some(count) = count.filter(|&count| count <= MOST_ELEMENTS) else {
            return Err(self.refuse(format!(
                "argument {position} cannot have sizes {sizes:?}: the limit is 2^28 elements"
            )));
        };
        let cells = random_bits(element, count, position)?.map(Some).collect();
        Ok(Array { element, shape: sizes.into(), cells })
    }

    /// One for each argument. Run-time sizes, and scalars that may be sizes, are what the cost model assumes.
    pub(crate) fn samples(&self, typical: &[TypicalSize]) -> Result<Vec<Array>> {
        let mut signature = self.op.without_nested_ops();
        state_typical_sizes_of(&mut signature, typical);
        let assumed =
            |typical: Option<NonZeroU32>| typical.map_or(ASSUMED_SIZE as i64, |it| it.get().into());
        let number = assumed(typical_number(&signature)).to_string();
        let sample = |(position, ty): (usize, Type)| match ty.width() {
            _ if ty.is_index() => self.literal(position, &number),
            Some(16..) if ty.is_integer() => self.literal(position, &number),
            _ => {
                let size = |(dim, size): (usize, &Option<i64>)| {
                    size.unwrap_or_else(|| assumed(typical_size(&signature, position, dim)))
                };
                self.sample(position, &Vec::from_iter(ty.shape().iter().enumerate().map(size)))
            }
        };
        self.argument_types().into_iter().enumerate().map(sample).collect()
    }
}
