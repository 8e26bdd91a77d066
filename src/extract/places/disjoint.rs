//! States slices of buffers as accesses, for the prover in `lang` to tell them apart.

use super::certify::Buffers;
use super::flow::Point;
use crate::ir::{Mixed, Slice, Value};
use crate::lang::{Access, Atom, Index, Origin, Row, Space, never_overlaps};

/// A number of which nothing is known, and that may differ in each run of the space.
fn unknown(space: Space, is_size: bool) -> Index {
    Atom::Symbol { position: 0, space, is_size, typical: None }.into()
}

/// An access that reaches at least what the slice does. `offset` and `size` give what is known of a value.
fn access(
    slice: &Slice,
    space: Space,
    offset: impl Fn(Value) -> Option<Index>,
    size: impl Fn(Value) -> Option<Index>,
) -> Access {
    let rank = slice.sizes.len();
    let number = |item, known: &dyn Fn(Value) -> Option<Index>| {
        let index = match item {
            Mixed::Static(number) => Some(number.into()),
            Mixed::Dynamic(value) => known(value),
        };
        index.filter(|index| index.is_small())
    };
    let row = |dim: usize| {
        let step = number(slice.strides[dim], &|_| None).and_then(Index::as_constant);
        let (start, step) = number(slice.offsets[dim], &offset)
            .zip(step.filter(|&step| step > 0))
            .unwrap_or((unknown(space, false), 1));
        let size = number(slice.sizes[dim], &size).unwrap_or(unknown(space, true));
        (size, Row::along(dim, step, start, rank))
    };
    let (sizes, rows): (Vec<Index>, Vec<Row>) = (0..rank).map(row).unzip();
    Access::new(&vec![0.into(); rank], &sizes, rows)
}

/// What the slice reaches whenever it is taken. Two slices may be taken in different iterations, so
/// only constants count.
pub fn at_any_time(slice: &Slice) -> Access {
    access(slice, Space::outermost(), |_| None, |_| None)
}

impl Buffers<'_> {
    /// Whether two runs of a loop's body never reach a common element through `trail`. `indices`
    /// are the loop's, each with its step.
    pub fn separates(&self, trail: &[usize], outside: Point, indices: &[(Value, i64)]) -> bool {
        let (staged, flow) = (self.subject.staged, self.subject.flow);
        let varies = |&&item: &&usize| !flow.is_available(&self.views.values(item), outside);
        let Some(slice) = trail.iter().find(varies).and_then(|&item| self.views.slice(item)) else {
            return false;
        };
        let counts = vec![unknown(Space::outermost(), true); indices.len()];
        let body = Space::outermost().child(Origin::Loop(0), counts, false);
        // What is the same in every run moves all the slices alike.
        let offset = |value: Value| {
            let terms = staged.terms.get(&value).cloned().unwrap_or_else(|| vec![(value, 1)]);
            let mut moving =
                terms.into_iter().filter(|&(atom, _)| !flow.is_available(&[atom], outside));
            moving.try_fold(Index::from(0), |sum, (atom, factor)| {
                let dim = indices.iter().position(|&(index, _)| index == atom)?;
                Some(sum + Index::from(Atom::Var(body, dim)) * factor.checked_mul(indices[dim].1)?)
            })
        };
        let size = |value: Value| staged.bounds.get(&value).map(|&most| most.into());
        never_overlaps(body, access(slice, body, offset, size))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Type;

    #[test]
    fn only_constants_tell_two_slices_apart() {
        let (n, fixed) = (Mixed::Dynamic(Value::new(Type::index())), Mixed::Static);
        let slice = |[offset, size, stride]: [Mixed; 3]| {
            at_any_time(&Slice { offsets: vec![offset], sizes: vec![size], strides: vec![stride] })
        };
        for (other, is_apart) in [
            ([7, 4, 1].map(fixed), true),
            ([6, 4, 1].map(fixed), false),
            ([fixed(7), n, fixed(1)], true),
            ([n, fixed(1), fixed(1)], false),
            ([fixed(7), fixed(4), n], false),
            ([7, 4, -1].map(fixed), false),
        ] {
            assert_eq!(
                slice([0, 4, 2].map(fixed)).is_apart_from(slice(other)),
                is_apart,
                "{other:?}"
            );
        }
    }
}
