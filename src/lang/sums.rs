//! The accesses that rearrange a reduction's terms.

use super::{Access, Atom, Index, Row, Shape, Space};

/// A reduction's first extent, cut into runs of one length and the rest.
pub struct Runs {
    /// Views the terms by run, then by result, then by the extents of one run.
    pub terms: Access,
    /// Views the runs' results, which are held by run, as terms.
    pub results: Access,
    /// The terms that no run takes.
    pub rest: Option<Access>,
}

impl Runs {
    pub fn of(shape: Shape, extents: Shape, runs: i64) -> Option<Self> {
        let (rank, whole) = (shape.len(), extents.first()?.as_constant()?);
        let length = whole.checked_div(runs).filter(|&length| runs > 1 && length > 1)?;
        let source = shape.followed_by(extents);
        let shortened = |length: i64| {
            let mut sizes = source.to_vec();
            sizes[rank] = length.into();
            sizes
        };
        let sizes = [vec![Index::from(runs)], shortened(length)].concat();
        let mut rows: Vec<Row> = (1..sizes.len()).map(|dim| Row::plain(dim, sizes.len())).collect();
        rows[rank].steps[0] = length;
        let by_result = [&shape[..], &[runs.into()]].concat();
        let run_first: Vec<usize> = [rank].into_iter().chain(0..rank).collect();
        let rest = (whole % runs > 0).then(|| {
            let mut rows = Access::identity(source).rows.clone();
            rows[rank].offset = (runs * length).into();
            Access::new(&source, &shortened(whole % runs), rows)
        });
        let results = Access::projection(&by_result, &run_first);
        Some(Self { terms: Access::new(&source, &sizes, rows), results, rest })
    }
}

/// A sum over `outer` of a sum over `inner`, taken the other way round. Its operands are all viewed
/// from the nest of the result's dimensions, then `outer`, then `inner`.
pub struct Regrouping {
    /// That nest as the new first sum sees it: the dimensions of its result, then `outer`.
    pub terms: Access,
    /// Its result, viewed from the nest without `outer`.
    pub result: Access,
}

impl Regrouping {
    /// The first sum takes the operands that are viewed by `a` and `b`.
    pub fn of(a: Access, b: Access, outer: Shape, inner: Shape) -> Option<Self> {
        let nest = Some(a.shape).filter(|&nest| nest == b.shape)?;
        let rank = nest.len().checked_sub(outer.len() + inner.len())?;
        let (summed, later) = (rank..rank + outer.len(), rank + outer.len()..nest.len());
        // Vectors run along the result's last dimension, so that stays last.
        let last = rank.saturating_sub(1);
        let order = (0..last).chain(later.clone()).chain(last..rank);
        let kept: Vec<usize> = order.filter(|&dim| a.uses(dim) || b.uses(dim)).collect();
        let rest: Vec<Index> = (0..rank).chain(later).map(|dim| nest[dim]).collect();
        let in_rest = |&dim: &usize| if dim < rank { dim } else { dim - outer.len() };
        Some(Self {
            result: Access::projection(&rest, &Vec::from_iter(kept.iter().map(in_rest))),
            terms: Access::section(nest, &Vec::from_iter(kept.into_iter().chain(summed))),
        })
    }
}

impl Access {
    /// These dimensions of a tensor, with the others at their first element.
    fn section(source: Shape, dims: &[usize]) -> Self {
        let row = |dim: usize| match dims.iter().position(|&kept| kept == dim) {
            Some(place) => Row::plain(place, dims.len()),
            None => Row::fixed(0.into(), dims.len()),
        };
        let sizes: Vec<Index> = dims.iter().map(|&dim| source[dim]).collect();
        Self::new(&source, &sizes, (0..source.len()).map(row).collect())
    }

    /// The same view without the `outer` dimensions before its last, `inner` ones, if it does not use them.
    pub fn without_outer(self, outer: Shape, inner: Shape) -> Option<Self> {
        let end = self.shape.len().checked_sub(inner.len())?;
        let dropped = end.checked_sub(outer.len())?..end;
        dropped.clone().all(|dim| !self.uses(dim)).then_some(())?;
        let kept = (0..self.shape.len()).filter(|dim| !dropped.contains(dim));
        self.then(Self::section(self.shape, &Vec::from_iter(kept)))
    }

    /// A fold's result, repeated for each of its terms.
    pub fn spread(shape: Shape, extents: Shape) -> Self {
        Self::projection(&shape.followed_by(extents), &Vec::from_iter(0..shape.len()))
    }

    /// One element in every `step` along the last dimension, from `first`, if that divides it more than once.
    pub fn every(shape: Shape, step: i64, first: i64) -> Option<Self> {
        let (last, whole) = (shape.len().checked_sub(1)?, shape.last()?.as_constant()?);
        ((0..step).contains(&first) && whole % step == 0 && whole > step).then_some(())?;
        let (mut sizes, mut rows) = (shape.to_vec(), Self::identity(shape).rows.clone());
        (sizes[last], rows[last]) =
            ((whole / step).into(), Row::along(last, step, first.into(), shape.len()));
        Some(Self::new(&shape, &sizes, rows))
    }

    /// For `Iota`: how many terms a fold takes before each.
    pub fn term_number(shape: Shape, extents: Shape) -> Option<Self> {
        let flat = Self::splitting(&extents, &[Vec::from_iter(0..extents.len())])?;
        let steps = [vec![0; shape.len()], flat.rows.first()?.steps.clone()].concat();
        let row = Row { offset: 0.into(), steps };
        Some(Self::new(&[0.into()], &shape.followed_by(extents), vec![row]))
    }

    /// The terms that one trip of a loop takes: `length` of the first extent, or what is left of it.
    pub fn block(shape: Shape, extents: Shape, space: Space, length: i64) -> Option<Self> {
        let (source, rank) = (shape.followed_by(extents), shape.len());
        (length > 0 && space.counts() == [extents.first()?.ceil_div(length)]).then_some(())?;
        let (mut sizes, mut rows) = (source.to_vec(), Self::identity(source).rows.clone());
        rows[rank].offset = Index::from(Atom::Var(space, 0)) * length;
        sizes[rank] = Index::from(length).minimum(source[rank] - rows[rank].offset);
        Some(Self::new(&source, &sizes, rows))
    }

    /// Where each trip of a loop leaves a tensor of this shape: one trip's slice of them all, and
    /// all of them as the terms of a fold.
    pub fn by_trip(shape: Shape, space: Space) -> Option<(Self, Self)> {
        let (&[trips], rank) = (space.counts(), shape.len()) else { return None };
        let own = [Row::fixed(Atom::Var(space, 0).into(), rank)].into_iter();
        let own = own.chain((0..rank).map(|dim| Row::plain(dim, rank))).collect();
        let trip_first: Vec<usize> = [rank].into_iter().chain(0..rank).collect();
        Some((
            Self::new(&[&[trips], &shape[..]].concat(), &shape, own),
            Self::projection(&[&shape[..], &[trips]].concat(), &trip_first),
        ))
    }

    /// The same view without its last dimensions, if it does not use them and they are not empty.
    pub fn unfolded(self, extents: Shape) -> Option<Self> {
        let rank = self.shape.len().checked_sub(extents.len())?;
        let is_idle = |dim: usize| !self.uses(dim) && Index::from(1).at_most(self.shape[dim]);
        let shorten = |row: &Row| Row { offset: row.offset, steps: row.steps[..rank].to_vec() };
        (rank..self.shape.len()).all(is_idle).then(|| {
            Self::new(&self.source, &self.shape[..rank], self.rows.iter().map(shorten).collect())
        })
    }
}
