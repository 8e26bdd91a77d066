//! What can be proved of the slices that a parallel region writes, and how a write moves across
//! a view or a reshape of the region's result.

use super::{Access, Atom, Index, Row, Shape, Space};

/// Whether, over the space, the slices cover each element of their source exactly once.
pub fn partitions(space: Space, slice: Access) -> bool {
    let mut unused: Vec<usize> = (0..space.counts().len()).collect();
    let covers = |(row, &whole): (&Row, &Index)| {
        let Some(size) = slice.reach(row) else { return false };
        match *row.offset.terms() {
            _ if row.moving().any(|(_, step)| step != 1) => false,
            [] => row.offset.is(0) && size == whole,
            [(Atom::Var(owner, var), length)] if owner == space && length > 0 => {
                let fresh = unused.contains(&var);
                unused.retain(|&other| other != var);
                fresh
                    && row.offset.constant_part() == 0
                    && space.counts()[var] == whole.ceil_div(length)
                    && size == Index::from(length).minimum(whole - row.offset)
            }
            _ => false,
        }
    };
    slice.is_slice()
        && slice.rows.iter().zip(slice.source.iter()).all(covers)
        && unused.iter().all(|&var| space.counts()[var].is(1))
}

/// Whether the slices of two different iterations have no element in common.
pub fn never_overlaps(space: Space, slice: Access) -> bool {
    let separates = |row: &Row, var: usize| {
        let atom = Atom::Var(space, var);
        let Some(&(_, weight)) = row.offset.terms().iter().find(|(other, _)| *other == atom) else {
            return false;
        };
        let rest = row.offset - Index::from(atom) * weight;
        rest.needs().space.is_none_or(|needed| needed.depth() < space.depth())
            && slice.reach(row).is_some_and(|reach| reach.at_most(weight.saturating_abs().into()))
    };
    !space.counts().is_empty()
        && (0..space.counts().len()).all(|var| {
            space.counts()[var].is(1) || slice.rows.iter().any(|row| separates(row, var))
        })
}

impl Access {
    /// How far past its offset a subscript of a slice ends. It is not positive if the slice is empty.
    fn reach(self, row: &Row) -> Option<Index> {
        match row.moving().next() {
            None => Some(1.into()),
            Some(_) => row
                .single()
                .filter(|&(_, step)| step > 0)
                .map(|(dim, step)| (self.shape[dim] + -1) * step + 1),
        }
    }

    /// A subscript's least and greatest values. They mean nothing if the view is empty.
    fn range(self, row: &Row) -> (Index, Index) {
        row.moving().fold((row.offset, row.offset), |(least, most), (dim, step)| {
            let distance = (self.shape[dim] + -1) * step;
            if step > 0 { (least, most + distance) } else { (least + distance, most) }
        })
    }

    /// Whether two views of one tensor are proved to have no element in common.
    pub fn is_apart_from(self, other: Self) -> bool {
        self.rows.iter().zip(&other.rows).any(|(a, b)| {
            let (a, b) = (self.range(a), other.range(b));
            (a.1 + 1).at_most(b.0) || (b.1 + 1).at_most(a.0)
        })
    }

    /// Where a tile written at `slice` shows in this view: the view of the tile, and the slice of
    /// the view that it fills. The view may transpose, broadcast and crop.
    pub fn crossing(self, slice: Self) -> Option<(Self, Self)> {
        let rank = self.shape.len();
        let mut sizes = self.shape.to_vec();
        let mut placed: Vec<Row> = (0..rank).map(|dim| Row::plain(dim, rank)).collect();
        let (mut of_tile, mut seen) = (vec![], vec![]);
        for ((row, written), &whole) in self.rows.iter().zip(&slice.rows).zip(self.source.iter()) {
            let (dim, _) = row.single().filter(|&(dim, step)| step == 1 && !seen.contains(&dim))?;
            seen.push(dim);
            let (length, step) =
                written.single().map_or((1.into(), 1), |(dim, step)| (slice.shape[dim], step));
            let (mut start, mut skipped) = (written.offset, Index::from(0));
            if row.offset.is(0) && self.shape[dim] == whole {
                sizes[dim] = length;
            } else {
                let clamp = |index: Index, most: Index| index.maximum(0.into()).minimum(most);
                let before = Some(written.offset - row.offset).filter(|_| step == 1)?;
                (start, skipped) = (clamp(before, self.shape[dim]), clamp(before * -1, length));
                sizes[dim] = clamp(before + length, self.shape[dim]) - start;
                (sizes[dim].is_small() && !sizes[dim].at_most(0.into())).then_some(())?;
            }
            placed[dim] = Row::along(dim, step, start, rank);
            of_tile.extend(written.single().map(|_| Row::along(dim, 1, skipped, rank)));
        }
        (slice.is_slice() && slice.source == self.source).then(|| {
            (Self::new(&slice.shape, &sizes, of_tile), Self::new(&self.shape, &sizes, placed))
        })
    }

    /// Given that `self` splits a tensor's dimensions, restates a write to the split tensor: how
    /// the tile's dimensions merge, and the slice that it fills. Each group must be evenly spaced.
    pub fn merging(self, slice: Self) -> Option<(Self, Self)> {
        (slice.is_slice() && slice.source == self.shape).then_some(())?;
        let (groups, mut tile_groups, mut sizes, mut rows) =
            (self.groups()?, vec![], vec![], vec![]);
        for (position, (group, strides)) in groups.iter().zip(&self.rows).enumerate() {
            let (mut offset, mut count, mut step, mut dims) =
                (Index::from(0), Index::from(1), None, vec![]);
            for &dim in group.iter().rev() {
                offset = offset + slice.rows[dim].offset * strides.steps[dim];
                if let Some((tile_dim, stride)) = slice.rows[dim].single() {
                    let stride = stride.checked_mul(strides.steps[dim])?;
                    (count * *step.get_or_insert(stride)).is(stride).then_some(())?;
                    count = count * slice.shape[tile_dim];
                    dims.insert(0, tile_dim);
                }
            }
            tile_groups.push(dims);
            sizes.push(count);
            rows.push(Row::along(position, step.unwrap_or(1), offset, groups.len()));
        }

        Self::splitting(&slice.shape, &tile_groups)
            .map(|tile| (tile, Self::new(&self.source, &sizes, rows)))
    }

    /// The inverse of `extended`.
    pub fn leading(self, extents: Shape) -> Option<Self> {
        let (rows, dims) = (
            self.rows.len().checked_sub(extents.len())?,
            self.shape.len().checked_sub(extents.len())?,
        );
        let shorten = |row: &Row| Row { offset: row.offset, steps: row.steps[..dims].to_vec() };
        let leading = Self::new(
            &self.source[..rows],
            &self.shape[..dims],
            self.rows[..rows].iter().map(shorten).collect(),
        );
        (leading.extended(extents) == self).then_some(leading)
    }
}
