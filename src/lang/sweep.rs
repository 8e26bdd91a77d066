//! What the slices of a serial loop's trips add up to, and how a view of one trip's tile is a view of the whole.

use super::{Access, Atom, Index, Needs, Row, Shape, Space, partitions};

/// The index of a loop whose trips are counted exactly.
fn index_of(space: Space) -> Index {
    Atom::Var(space, 0).into()
}

fn weight_of(space: Space, index: Index) -> i64 {
    let term = index.terms().iter().find(|(atom, _)| *atom == Atom::Var(space, 0));
    term.map_or(0, |&(_, weight)| weight)
}

/// The length of a whole tile, and of all tiles together, if a trip's tile has this size.
fn tiled_length(space: Space, size: Index) -> Option<(i64, Index)> {
    // A single trip is equal to its loop, so what is raised from it would be raised again without end.
    let count = *space.counts().first().filter(|count| space.is_counted() && !count.is(1))?;
    let (length, whole) = match (size.as_constant(), size.terms()) {
        (Some(length), _) => (length, count * length),
        (_, &[(Atom::Min(a, b), 1)]) if size.constant_part() == 0 => {
            let (length, left) =
                a.as_constant().map(|a| (a, b)).or(b.as_constant().zip(Some(a)))?;
            (length, left + index_of(space) * length)
        }
        _ => return None,
    };
    let is_fixed = whole.is_small() && whole.needs().lies_outside(space);
    let is_size = space.is_running() || Index::from(0).at_most(whole);
    (length > 0 && is_fixed && is_size).then_some((length, whole))
}

/// The slice of `sizes` along whose dimension `dim` the trips' tiles lie side by side.
fn side_by_side(space: Space, sizes: &[Index], dim: usize) -> Option<(Vec<Index>, Access)> {
    let (length, whole) = tiled_length(space, *sizes.get(dim)?)?;
    let mut source = sizes.to_vec();
    source[dim] = whole;
    let mut rows: Vec<Row> = (0..sizes.len()).map(|dim| Row::plain(dim, sizes.len())).collect();
    rows[dim].offset = index_of(space) * length;
    let part = Access::new(&source, sizes, rows);
    (part.source.needs().lies_outside(space) && partitions(space, part)).then_some((source, part))
}

impl Needs {
    /// Whether it is the same in every run of `space`, in or around which it must lie.
    pub fn lies_outside(self, space: Space) -> bool {
        !self.conflicting && self.space.is_none_or(|own| own != space && own.encloses(space))
    }
}

impl Access {
    /// If the trips' slices tile a larger one: that slice, and each trip's part of it.
    pub fn swept(self, space: Space) -> Option<(Self, Self)> {
        let dim = self.rows.iter().position(|row| weight_of(space, row.offset) != 0)?;
        let size = |row: &Row| row.single().map_or(1.into(), |(dim, _)| self.shape[dim]);
        let sizes: Vec<Index> = self.rows.iter().map(size).collect();
        let (whole, part) = side_by_side(space, &sizes, dim)?;
        let row = |(dim, row): (usize, &Row)| {
            let offset = row.offset - index_of(space) * weight_of(space, row.offset);
            Row::along(dim, row.single().map_or(1, |(_, step)| step), offset, sizes.len())
        };
        let outer =
            Self::new(&self.source, &whole, self.rows.iter().enumerate().map(row).collect());
        let is_exact = self.is_slice() && outer.then(part) == Some(self);
        (is_exact && outer.is_safe_before(space) && !outer.leaves_source()).then_some((outer, part))
    }

    /// Each trip's terms, among those of a reduction whose first extent the trips cut into runs.
    pub fn run_of_terms(shape: Shape, extents: Shape, space: Space) -> Option<Self> {
        Some(side_by_side(space, &shape.followed_by(extents), shape.len())?.1)
    }

    /// The same, where the trips are one more extent, before the others.
    pub fn trip_of_terms(shape: Shape, extents: Shape, space: Space) -> Option<Self> {
        let sizes = [&shape[..], &[1.into()], &extents[..]].concat();
        Some(side_by_side(space, &sizes, shape.len())?.1)
    }

    /// Given that `self` gives each trip's `part` of a tensor, the one view that gives all of it.
    pub fn untiled(self, part: Self, space: Space) -> Option<Self> {
        (self.shape == part.shape).then_some(())?;
        let untile = |row: &Row| {
            let weight = weight_of(space, row.offset);
            let step = |of_part: &Row| match of_part.single() {
                Some((dim, _)) => row.steps[dim],
                None => weight,
            };
            Row {
                offset: row.offset - index_of(space) * weight,
                steps: part.rows.iter().map(step).collect(),
            }
        };
        let whole = Self::new(&self.source, &part.source, self.rows.iter().map(untile).collect());
        (whole.then(part) == Some(self) && whole.is_safe_before(space)).then_some(whole)
    }

    /// Given that `self` broadcasts or transposes a trip's own tensor into its `part` of another:
    /// that tensor's part of all the trips', and the view of those that gives all of the other.
    pub fn unbroadcast(self, part: Self, space: Space) -> Option<(Self, Self)> {
        let dims = self.rows.iter().map(|row| row.single().map(|(dim, _)| dim));
        let dims: Vec<usize> = dims.collect::<Option<_>>()?;
        (self.shape == part.shape && self == Self::projection(&self.shape, &dims)).then_some(())?;
        let row_of = |dim: Option<usize>| {
            part.rows.iter().position(|row| row.single().map(|(dim, _)| dim) == dim)
        };
        let kept: Vec<usize> = row_of(None)
            .into_iter()
            .chain(dims.iter().filter_map(|&dim| row_of(Some(dim))))
            .collect();
        let restrict = |&row: &usize| Row {
            offset: part.rows[row].offset,
            steps: dims.iter().map(|&dim| part.rows[row].steps[dim]).collect(),
        };
        let view = Self::projection(&part.source, &kept);
        let own = Self::new(&view.source, &self.source, kept.iter().map(restrict).collect());
        partitions(space, own).then_some((own, view))
    }

    /// Each trip's tensor of this shape, in one that holds them all along a new dimension `dim`.
    pub fn stacked(shape: Shape, dim: usize, space: Space) -> Option<Self> {
        let sizes = [shape.get(..dim)?, &[1.into()], &shape[dim..]].concat();
        Some(side_by_side(space, &sizes, dim)?.1)
    }

    /// The one access that takes what this takes in each trip, and each trip's part of that. Its dimensions
    /// stand in the order of their strides.
    pub fn over_trips(self, space: Space) -> Option<(Self, Self)> {
        let trips = Vec::from_iter(self.rows.iter().map(|row| weight_of(space, row.offset)));
        let column = |dim: usize| Vec::from_iter(self.rows.iter().map(|row| row.steps[dim]));
        let dim = (0..self.shape.len()).take_while(|&dim| column(dim) > trips).count();
        let part = Self::stacked(self.shape, dim, space)?;
        let outer = self.untiled(part, space)?;
        (trips.iter().all(|&step| step >= 0) && !outer.leaves_source()).then_some((outer, part))
    }

    /// What this takes in another trip of the loop.
    pub fn in_trip(self, space: Space, trip: Index) -> Self {
        let moved = |row: &Row| Row {
            offset: row.offset + (trip - index_of(space)) * weight_of(space, row.offset),
            steps: row.steps.clone(),
        };
        Self::new(&self.source, &self.shape, self.rows.iter().map(moved).collect())
    }

    /// Given that `self` views a trip's own tensor in the same way in each trip, as its `part` of a stack:
    /// the view of the stack of those tensors that gives all of that.
    pub fn of_stack(self, part: Self, space: Space) -> Option<Self> {
        let is_stack = part.source.len() == part.shape.len() + 1;
        (is_stack && self.needs.lies_outside(space)).then_some(())?;
        Self::stacked(self.source, 0, space)?.then(self)?.untiled(part, space)
    }

    /// The same elements as a view of what `slice` takes, if all of them are proved to lie in that.
    pub fn inside(self, slice: Self) -> Option<Self> {
        if self == slice {
            return Some(Self::identity(self.shape));
        }
        let rows = slice.rows.iter().zip(&self.rows).filter(|(outer, _)| outer.single().is_some());
        let shifted = |(outer, row): (&Row, &Row)| Row {
            offset: row.offset - outer.offset,
            steps: row.steps.clone(),
        };
        (slice.is_slice() && self.source == slice.source).then_some(())?;
        let within = Self::new(&slice.shape, &self.shape, rows.map(shifted).collect());
        let subscripts = within.subscripts(within.needs.space.unwrap_or(Space::outermost()));
        let fits =
            |(at, &size): (Index, &Index)| Index::from(0).at_most(at) && (at + 1).at_most(size);
        (slice.then(within) == Some(self)
            && subscripts.into_iter().zip(slice.shape.iter()).all(fits))
        .then_some(within)
    }

    /// Whether it can be formed before the loop, and stays in its source even if that never runs.
    fn is_safe_before(self, space: Space) -> bool {
        let is_whole = |(row, &size): (&Row, &Index)| {
            row.offset.is(0)
                && row.single().is_some_and(|(dim, step)| step == 1 && self.shape[dim] == size)
        };
        self.needs.and(self.source.needs()).lies_outside(space)
            && (space.is_running() || self.rows.iter().zip(self.source.iter()).all(is_whole))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{Origin, Trips};

    fn trips(count: i64) -> Space {
        Space::outermost().child(Origin::Counted(1, Trips::Running), vec![count.into()], false)
    }

    /// Rows from `first + step * i` of a matrix with 8 columns.
    fn rows(space: Space, first: i64, step: i64, length: Index) -> Access {
        let start = Row::along(0, 1, index_of(space) * step + first, 2);
        Access::new(&[100.into(), 8.into()], &[length, 8.into()], vec![start, Row::plain(1, 2)])
    }

    #[test]
    fn ragged_tiles_sweep_their_rows() {
        let space = trips(4);
        let length = Index::from(6).minimum(Index::from(21) - index_of(space) * 6);
        let (outer, part) = rows(space, 3, 6, length).swept(space).unwrap();
        assert_eq!(
            outer.to_string(),
            "(access-of (shape-of 100 8) (shape-of 21 8) (row 3 1 0) (row 0 0 1))"
        );
        assert!(partitions(space, part));
    }

    #[test]
    fn tiles_that_overlap_or_leave_gaps_sweep_nothing() {
        let space = trips(4);
        assert_eq!(rows(space, 0, 6, 7.into()).swept(space), None);
        assert_eq!(rows(space, 0, 6, 5.into()).swept(space), None);
    }

    #[test]
    fn an_operand_must_move_in_step_with_the_result() {
        let space = trips(4);
        let (_, part) = rows(space, 0, 6, 6.into()).swept(space).unwrap();
        let shifted = rows(space, 2, 6, 6.into()).untiled(part, space).unwrap();
        assert_eq!(
            shifted.to_string(),
            "(access-of (shape-of 100 8) (shape-of 24 8) (row 2 1 0) (row 0 0 1))"
        );
        assert_eq!(rows(space, 0, 5, 6.into()).untiled(part, space), None);
        assert_eq!(rows(space, 0, 0, 6.into()).untiled(part, space), None);
    }
}
