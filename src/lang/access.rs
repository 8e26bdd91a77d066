//! Shapes, and the linear maps by which one tensor views another.

use super::{Index, Needs};
use internment::Intern;
use std::fmt;
use std::ops::Deref;

/// A tensor's sizes. The language has no dimension of size 1, so that a batch of one, a row
/// and a rank-reduced slice of it are all one term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape(Intern<Vec<Index>>);

impl FromIterator<Index> for Shape {
    fn from_iter<I: IntoIterator<Item = Index>>(sizes: I) -> Self {
        Self(Intern::new(sizes.into_iter().filter(|size| !size.is(1)).collect()))
    }
}

impl Deref for Shape {
    type Target = [Index];
    fn deref(&self) -> &[Index] {
        &self.0
    }
}

impl Shape {
    pub fn of(sizes: &[Index]) -> Self {
        sizes.iter().copied().collect()
    }

    pub fn followed_by(self, other: Self) -> Self {
        self.iter().chain(other.iter()).copied().collect()
    }

    pub fn needs(self) -> Needs {
        Needs::of(self.iter().copied())
    }
}

/// One subscript of an access: `offset + steps · i`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Row {
    pub offset: Index,
    pub steps: Vec<i64>,
}

impl Row {
    pub fn fixed(offset: Index, rank: usize) -> Self {
        Self { offset, steps: vec![0; rank] }
    }

    pub fn along(dim: usize, step: i64, offset: Index, rank: usize) -> Self {
        Self { offset, steps: (0..rank).map(|d| if d == dim { step } else { 0 }).collect() }
    }

    pub fn plain(dim: usize, rank: usize) -> Self {
        Self::along(dim, 1, 0.into(), rank)
    }

    /// The dimensions that the subscript moves with, and by how much.
    pub fn moving(&self) -> impl Iterator<Item = (usize, i64)> + '_ {
        self.steps.iter().copied().enumerate().filter(|(_, step)| *step != 0)
    }

    /// The dimension and step, if it moves with exactly one.
    pub fn single(&self) -> Option<(usize, i64)> {
        let mut moving = self.moving();
        moving.next().filter(|_| moving.next().is_none())
    }
}

/// Element `i` of a view of `shape` is the element `rows(i)` of a tensor of shape `source`.
/// It says slice, transpose, broadcast, window and the splitting of a dimension alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access(Intern<AccessFields>);

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct AccessFields {
    pub source: Shape,
    pub shape: Shape,
    pub rows: Vec<Row>,
    pub needs: Needs,
}

impl Deref for Access {
    type Target = AccessFields;
    fn deref(&self) -> &AccessFields {
        &self.0
    }
}

impl Access {
    /// Takes sizes and rows that may still have dimensions of size 1.
    pub fn new(source: &[Index], sizes: &[Index], rows: Vec<Row>) -> Self {
        let squeeze = |(mut row, _): (Row, &Index)| {
            let mut sizes = sizes.iter();
            row.steps.retain(|_| sizes.next().is_some_and(|size| !size.is(1)));
            row
        };
        let rows: Vec<Row> =
            rows.into_iter().zip(source).filter(|(_, size)| !size.is(1)).map(squeeze).collect();
        let needs = Needs::of(sizes.iter().copied().chain(rows.iter().map(|row| row.offset)));
        let (source, shape) = (Shape::of(source), Shape::of(sizes));
        Self(Intern::new(AccessFields { source, shape, rows, needs }))
    }

    /// Views dimension `dims[k]` of `sizes` as the source's dimension `k`.
    pub fn projection(sizes: &[Index], dims: &[usize]) -> Self {
        let source: Vec<Index> = dims.iter().map(|&dim| sizes[dim]).collect();
        Self::new(&source, sizes, dims.iter().map(|&dim| Row::plain(dim, sizes.len())).collect())
    }

    pub fn identity(shape: Shape) -> Self {
        Self::projection(&shape, &Vec::from_iter(0..shape.len()))
    }

    /// The access whose one subscript is the position along a dimension, for `Iota`.
    pub fn position(sizes: &[Index], dim: usize) -> Self {
        Self::new(&[0.into()], sizes, vec![Row::plain(dim, sizes.len())])
    }

    pub fn is_identity(self) -> bool {
        self.source == self.shape && self.keeps_positions()
    }

    /// Whether each element has the same subscripts in the view and in the source, whatever their sizes.
    pub fn keeps_positions(self) -> bool {
        let plain = |(dim, row): (usize, &Row)| row.offset.is(0) && row.single() == Some((dim, 1));
        self.source.len() == self.shape.len() && self.rows.iter().enumerate().all(plain)
    }

    pub fn uses(self, dim: usize) -> bool {
        self.rows.iter().any(|row| row.steps[dim] != 0)
    }

    /// The one dimension before `end` that it uses, if there is only one.
    pub fn sole_dim(self, end: usize) -> Option<usize> {
        let mut used = (0..end.min(self.shape.len())).filter(|&dim| self.uses(dim));
        used.next().filter(|_| used.next().is_none())
    }

    /// The one access that views through `self` and then through `next`.
    pub fn then(self, next: Self) -> Option<Self> {
        let compose = |row: &Row| {
            let mut composed = Row::fixed(row.offset, next.shape.len());
            for (dim, step) in row.moving() {
                composed.offset = composed.offset + next.rows[dim].offset * step;
                for (sum, inner) in composed.steps.iter_mut().zip(&next.rows[dim].steps) {
                    *sum = inner.checked_mul(step)?.checked_add(*sum)?;
                }
            }
            Some(composed)
        };
        if next.source != self.shape {
            return None;
        }
        let rows = self.rows.iter().map(compose).collect::<Option<_>>()?;
        Some(Self::new(&self.source, &next.shape, rows))
    }

    /// The same view of a tensor with more dimensions, which are kept whole.
    pub fn extended(self, extents: Shape) -> Self {
        let sizes = self.shape.followed_by(extents);
        let mut rows = self.rows.clone();
        rows.iter_mut().for_each(|row| row.steps.resize(sizes.len(), 0));
        rows.extend((self.shape.len()..sizes.len()).map(|dim| Row::plain(dim, sizes.len())));
        Self::new(&self.source.followed_by(extents), &sizes, rows)
    }

    /// Whether it is proved that no element of the source is viewed twice.
    pub fn is_injective(self) -> bool {
        let mut recovered = vec![false; self.shape.len()];
        for row in self.rows.iter().filter(|row| self.separates(row)) {
            row.moving().for_each(|(dim, _)| recovered[dim] = true);
        }
        !recovered.contains(&false)
    }

    /// Whether each step of the row clears all that the smaller ones can reach.
    fn separates(self, row: &Row) -> bool {
        let mut moving: Vec<_> =
            row.moving().map(|(dim, step)| (step.saturating_abs(), dim)).collect();
        moving.sort_unstable();
        let mut reach = 0_i64;
        moving.windows(2).all(|pair| {
            let last = self.shape[pair[0].1].upper_bound().unwrap_or(i64::MAX).saturating_sub(1);
            reach = reach.saturating_add(pair[0].0.saturating_mul(last));
            reach < pair[1].0
        })
    }

    /// Whether this is a forward slice, possibly rank-reduced.
    pub fn is_slice(self) -> bool {
        let moving = self.rows.iter().filter(|row| row.moving().next().is_some());
        let dims = moving.map(|row| row.single().filter(|(_, step)| *step > 0).map(|(dim, _)| dim));
        dims.eq((0..self.shape.len()).map(Some))
    }

    /// The dimensions that each of the source's becomes, if this only splits dimensions.
    pub fn groups(self) -> Option<Vec<Vec<usize>>> {
        let dims = |row: &Row| row.moving().map(|(dim, _)| dim).collect::<Vec<_>>();
        let groups: Vec<_> = self.rows.iter().map(dims).collect();
        let in_order = groups.concat().into_iter().eq(0..self.shape.len());
        (in_order && Self::splitting(&self.shape, &groups)? == self).then_some(groups)
    }

    /// The view that splits each dimension into a group of `sizes`. Inner sizes must be constant.
    pub fn splitting(sizes: &[Index], groups: &[Vec<usize>]) -> Option<Self> {
        let (mut source, mut rows) = (vec![], vec![]);
        for group in groups {
            let (mut row, mut count) = (Row::fixed(0.into(), sizes.len()), Index::from(1));
            for &dim in group.iter().rev().filter(|&&dim| !sizes[dim].is(1)) {
                row.steps[dim] = count.as_constant().filter(|&step| step > 0)?;
                count = count * sizes[dim];
            }
            source.push(count);
            rows.push(row);
        }
        Some(Self::new(&source, sizes, rows))
    }

    /// Given that `self` splits a tensor's dimensions, restates a view of that tensor as a view
    /// of the split one. It fails if a subscript would carry from one dimension into the next.
    pub fn unmerge(self, view: Self) -> Option<Self> {
        let mut rows = vec![];
        for (group, merged) in self.groups()?.iter().zip(&view.rows) {
            let mut rest = merged.clone();
            let mut digits = vec![];
            for &dim in group.iter().skip(1).rev() {
                let base = self.shape[dim].as_constant()?;
                let digit = Row {
                    offset: rest.offset.modulo(base),
                    steps: rest.steps.iter().map(|step| step % base).collect(),
                };
                let mut last = digit.offset;
                for (dim, step) in digit.moving() {
                    last = last + (view.shape[dim] + -1) * Some(step).filter(|&step| step > 0)?;
                }
                last.at_most((base - 1).into()).then_some(())?;
                digits.push(digit);
                rest.offset = rest.offset.floor_div(base);
                rest.steps.iter_mut().for_each(|step| *step /= base);
            }
            rows.extend(digits.into_iter().chain([rest]).rev());
        }
        (view.source == self.source).then(|| Self::new(&self.shape, &view.shape, rows))
    }

    /// How many elements of the source a subscript ranges over, unless it runs backwards or over
    /// a dimension that may be empty.
    pub fn span(self, row: &Row) -> Option<Index> {
        row.moving().try_fold(Index::from(1), |span, (dim, step)| {
            (step > 0 && self.shape[dim].lower_bound()? >= 1)
                .then(|| span + (self.shape[dim] + -1) * step)
        })
    }

    /// The source's sizes along which a load is sliced to the end, for want of a span.
    pub fn open_ends(self) -> Vec<Index> {
        let is_open = |row: &Row| !matches!(row.single(), Some((_, 1))) && self.span(row).is_none();
        let rows = self.rows.iter().zip(self.source.iter());
        rows.filter(|(row, _)| is_open(row)).map(|(_, &size)| size).collect()
    }

    /// Whether constants alone show that some subscript is out of bounds.
    pub fn leaves_source(self) -> bool {
        self.rows.iter().zip(self.source.iter()).any(|(row, size)| {
            let offset = row.offset.as_constant().map_or(0, i128::from);
            let reach = |(dim, step): (usize, i64)| {
                self.shape[dim]
                    .as_constant()
                    .map_or(0, |size| i128::from(size - 1) * i128::from(step))
            };
            let last = offset + row.moving().map(reach).filter(|&reach| reach > 0).sum::<i128>();
            offset < 0 || size.as_constant().is_some_and(|size| last >= size.into())
        })
    }

    /// The subscripts that are not proved to stay in the source.
    pub fn unproved_rows(self) -> Vec<usize> {
        let stays = |dim: usize| {
            let row = &self.rows[dim];
            Index::from(0).at_most(row.offset)
                && self.span(row).is_some_and(|span| (row.offset + span).at_most(self.source[dim]))
        };
        (0..self.rows.len()).filter(|&dim| !stays(dim)).collect()
    }

    /// If the source shows whole and in order in this view, the slice of the view where it does.
    pub fn inverse_slice(self) -> Option<Self> {
        let place = |(dim, row): (usize, &Row)| {
            let start = row.offset * -1;
            let fits = row.single() == Some((dim, 1))
                && Index::from(0).at_most(start)
                && (start + self.source[dim]).at_most(self.shape[dim]);
            fits.then(|| Row { offset: start, steps: row.steps.clone() })
        };
        let rows = self.rows.iter().enumerate().map(place).collect::<Option<_>>()?;
        (self.source.len() == self.shape.len()).then(|| Self::new(&self.shape, &self.source, rows))
    }

    /// Splits a view into the slice of the source that it touches, and a view of that slice.
    pub fn factor(self) -> Option<(Self, Self)> {
        let (rank, mut sizes, mut touched, mut within) = (self.rows.len(), vec![], vec![], vec![]);
        for (position, row) in self.rows.iter().enumerate() {
            if let Some((dim, step)) = row.single() {
                sizes.push(self.shape[dim]);
                touched.push(Row::along(position, step, row.offset, rank));
                within.push(Row::plain(dim, self.shape.len()));
                continue;
            }
            sizes.push(self.span(row)?);
            touched.push(Row::along(position, 1, row.offset, rank));
            within.push(Row { offset: 0.into(), steps: row.steps.clone() });
        }
        Some((Self::new(&self.source, &sizes, touched), Self::new(&sizes, &self.shape, within)))
    }

    /// Splits a broadcast into a panel of the dimensions that it uses, with `lane` last, and the
    /// broadcast of that panel.
    pub fn panel(self, lane: usize) -> Option<(Self, Self)> {
        let others = (0..self.shape.len()).filter(|&dim| dim != lane && self.uses(dim));
        let dims: Vec<usize> = others.chain([lane]).collect();
        if lane >= self.shape.len() || !self.uses(lane) || dims.len() == self.shape.len() {
            return None;
        }
        let sizes: Vec<Index> = dims.iter().map(|&dim| self.shape[dim]).collect();
        let restrict = |row: &Row| Row {
            offset: row.offset,
            steps: dims.iter().map(|&dim| row.steps[dim]).collect(),
        };
        let panel = Self::new(&self.source, &sizes, self.rows.iter().map(restrict).collect());
        Some((panel, Self::projection(&self.shape, &dims)))
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "(shape-of")?;
        self.iter().try_for_each(|size| write!(f, " {size}"))?;
        write!(f, ")")
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "(access-of {} {}", self.source, self.shape)?;
        for row in &self.rows {
            write!(f, " (row {}", row.offset)?;
            row.steps.iter().try_for_each(|step| write!(f, " {step}"))?;
            write!(f, ")")?;
        }
        write!(f, ")")
    }
}
