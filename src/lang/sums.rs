//! The accesses that rearrange a reduction's terms.

use super::{Access, Index, Row, Shape};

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

impl Access {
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
