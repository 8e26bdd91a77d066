//! Cutting a shape into tiles.

use super::{Access, Atom, Index, Origin, Row, Shape, Space};

/// The size that a run-time dimension is assumed to have, when tiles are proposed or priced.
pub const ASSUMED_SIZE: f64 = 512.0;

/// A tile length for each dimension; zero keeps it whole.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tile(Vec<i64>);

impl Tile {
    pub fn whole(shape: Shape) -> Self {
        Self(vec![0; shape.len()])
    }

    /// Cuts one dimension into pieces of `length`, unless it is no longer than that.
    pub fn cut(mut self, shape: Shape, dim: usize, length: i64) -> Option<Self> {
        let fits = shape.get(dim)?.upper_bound().is_some_and(|size| size <= length);
        *self.0.get_mut(dim)? = if fits { 0 } else { Some(length).filter(|&n| n > 0)? };
        Some(self)
    }

    /// Cuts the dimensions before `end`, outermost first, until they hold about `count` points.
    /// The last one cut stays a multiple of `grain` where it can.
    pub fn cut_outer(mut self, shape: Shape, end: usize, count: i64, grain: i64) -> Option<Self> {
        let mut room = count.max(1);
        for dim in (0..end).rev() {
            let size = shape.get(dim)?.estimate(ASSUMED_SIZE).max(1.0) as i64;
            let outermost_unknown = dim == 0 && shape[dim].upper_bound().is_none();
            if size > room || outermost_unknown {
                self = self.cut(shape, dim, even_length(shape[dim], room, grain))?;
            }
            room = (room / size).max(1);
        }
        Some(self)
    }

    /// The loop over the tiles, inside `parent`, and the slice that each iteration takes.
    pub fn apply(&self, shape: Shape, parent: Space, threads: i64) -> Option<(Space, Access)> {
        let cuts = || shape.iter().zip(&self.0).filter(|(_, length)| **length > 0);
        let counts: Vec<Index> = cuts().map(|(size, &length)| size.ceil_div(length)).collect();
        if counts.is_empty() || shape.len() != self.0.len() {
            return None;
        }
        let threaded = threads > 1 && !parent.outwards().any(Space::is_threaded);
        let space = parent.child(Origin::Tiling, counts, threaded);
        let mut vars = (0..).map(|dim| Index::from(Atom::Var(space, dim)));
        let (mut sizes, mut rows) = (vec![], vec![]);
        for (dim, (&size, &length)) in shape.iter().zip(&self.0).enumerate() {
            let offset = if length > 0 { vars.next()? * length } else { 0.into() };
            sizes.push(if length > 0 { Index::from(length).minimum(size - offset) } else { size });
            rows.push(Row::along(dim, 1, offset, shape.len()));
        }
        Some((space, Access::new(&shape, &sizes, rows)))
    }
}

/// A length of at most about `most` that cuts `size` into equal pieces, or nearly.
fn even_length(size: Index, most: i64, grain: i64) -> i64 {
    let grain = if most >= grain { grain.max(1) } else { 1 };
    let Some(size) = size.as_constant() else { return most / grain * grain };
    let pieces = (size + most - 1) / most;
    // An even number of pieces keeps an even number of threads equally busy.
    let pieces = if pieces > 1 { pieces + pieces % 2 } else { 1 };
    let divides = |&length: &i64| size % length == 0 && size / length % 2 == 0;
    let mut shorter =
        (0..64).map(|fewer| (most / grain - fewer) * grain).take_while(|&length| 2 * length > most);
    let exact = shorter.find(divides).filter(|_| size % (pieces * grain) != 0);
    exact.unwrap_or(((size + pieces - 1) / pieces + grain - 1) / grain * grain)
}
