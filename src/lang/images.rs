//! The accesses that move an image's channels, and that take a convolution or a pad apart.

use super::{Access, Index, Row, Shape};

impl Access {
    /// The transpose that puts one dimension last.
    pub fn moving_last(shape: Shape, dim: usize) -> Option<Self> {
        let order: Vec<usize> = (0..shape.len()).filter(|&it| it != dim).chain([dim]).collect();
        let sizes = order.iter().map(|&it| shape.get(it).copied()).collect::<Option<Vec<_>>>()?;
        let place = |dim| order.iter().position(|&it| it == dim);
        Some(Self::projection(&sizes, &(0..shape.len()).map(place).collect::<Option<Vec<_>>>()?))
    }

    /// The transpose that undoes this one.
    pub fn untransposed(self) -> Option<Self> {
        let place = |dim| self.rows.iter().position(|row| row.single() == Some((dim, 1)));
        let dims: Vec<usize> = (0..self.shape.len()).map(place).collect::<Option<_>>()?;
        let back = Self::projection(&self.source, &dims);
        self.then(back)?.is_identity().then_some(back)
    }

    /// The one dimension before `end` that a subscript moves with.
    pub fn dim_of_subscript(self, subscript: usize, end: usize) -> Option<usize> {
        let mut dims = self.rows.get(subscript)?.moving().filter(|&(dim, _)| dim < end);
        Some(dims.next().filter(|_| dims.next().is_none())?.0)
    }

    /// The one subscript that moves with a dimension.
    pub fn subscript_of_dim(self, dim: usize) -> Option<usize> {
        let moves = |&nth: &usize| self.rows[nth].steps.get(dim).is_some_and(|&step| step != 0);
        let mut subscripts = (0..self.rows.len()).filter(moves);
        subscripts.next().filter(|_| subscripts.next().is_none())
    }

    /// Where a nest over `(batch.., y, x, filter, i, j, channel)` reads `image[batch.., y + i, x + j, channel]`
    /// through this access, the view that is that image.
    pub fn image(self) -> Option<Self> {
        let y = self.shape.len().checked_sub(6)?;
        let [x, filter, i, j, channel] = [1, 2, 3, 4, 5].map(|after| y + after);
        let slides = |row: &Row| row.steps[y] == row.steps[i] && row.steps[x] == row.steps[j];
        let is_inhabited = (y..channel).all(|dim| Index::from(1).at_most(self.shape[dim]));
        (self.rows.iter().all(slides) && !self.uses(filter) && is_inhabited).then_some(())?;
        let span = |a: usize, b: usize| self.shape[a] + self.shape[b] + -1;
        let sizes = [&self.shape[..y], &[span(y, i), span(x, j), self.shape[channel]]].concat();
        let restrict = |row: &Row| Row {
            offset: row.offset,
            steps: [&row.steps[..filter], &[row.steps[channel]]].concat(),
        };
        Some(Self::new(&self.source, &sizes, self.rows.iter().map(restrict).collect()))
    }

    /// The same view of each tensor of a batch, whose dimensions come first.
    pub fn batched(self, batch: Shape) -> Self {
        let sizes = batch.followed_by(self.shape);
        let shift = |row: &Row| Row {
            offset: row.offset,
            steps: [&vec![0; batch.len()][..], &row.steps].concat(),
        };
        let leading = (0..batch.len()).map(|dim| Row::plain(dim, sizes.len()));
        let rows = leading.chain(self.rows.iter().map(shift)).collect();
        Self::new(&batch.followed_by(self.source), &sizes, rows)
    }

    /// The same view, repeated for each point of a batch.
    pub fn repeated(self, batch: Shape) -> Option<Self> {
        let sizes = batch.followed_by(self.shape);
        self.then(Self::projection(&sizes, &Vec::from_iter(batch.len()..sizes.len())))
    }

    /// Slices that cover, once, what a slice of unit steps and full rank leaves of its source.
    pub fn frame(self) -> Option<Vec<Self>> {
        let is_plain = |(dim, row): (usize, &Row)| row.single() == Some((dim, 1));
        self.rows.iter().enumerate().all(is_plain).then_some(())?;
        let (mut sizes, mut rows) =
            (self.source.to_vec(), Self::identity(self.source).rows.clone());
        let mut strips = vec![];
        for (dim, row) in self.rows.iter().enumerate() {
            let end = row.offset + self.shape[dim];
            for (first, size) in [(0.into(), row.offset), (end, self.source[dim] - end)] {
                (rows[dim].offset, sizes[dim]) = (first, size);
                strips.extend((!size.is(0)).then(|| Self::new(&self.source, &sizes, rows.clone())));
            }
            (rows[dim].offset, sizes[dim]) = (row.offset, self.shape[dim]);
        }
        Some(strips)
    }
}
