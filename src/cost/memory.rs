//! Prices memory traffic by the cache level that serves it.

use super::{CostModel, element_bytes, estimate, tensor_bytes};
use crate::ir::Type;
use crate::lang::{Access, Atom, Shape, Space};
use smallvec::SmallVec;

/// Addresses that are a multiple of this apart compete for the same sets of the first cache, which
/// is indexed by the offset in a page. No target has smaller pages.
pub(super) const SET_PERIOD: f64 = 4096.0;
/// Past the first level, physical addresses choose the sets, so the pages in a set follow Poisson's
/// law. Of sets of eight ways, 41% overflow when the cache is just large enough, and 2% at twice that.
const UNEVEN_PAGES: f64 = 2.0;
/// A prefetcher needs two lines to see where a stream goes, so both are waited for.
const MISSES_A_JUMP: f64 = 2.0;
/// A kernel of a tile moves about so many operands of one size: two that it reads, and its result.
const OPERANDS_AT_ONCE: f64 = 3.0;

/// How a tensor lies in memory.
#[derive(Clone, Debug)]
pub struct Layout {
    pub element: Type,
    /// In bytes.
    pub strides: SmallVec<[f64; 8]>,
    /// A power of two that divides the offset of its first element in its buffer, in bytes.
    pub alignment: f64,
    /// The bytes touched between its writing and its reading, which decide the level it is in.
    pub distance: f64,
}

/// The memory that part of a loop nest touches in one tensor.
#[derive(Clone, Copy)]
pub struct Footprint {
    /// In whole cache lines.
    pub bytes: f64,
    /// Stretches of consecutive lines, beyond the first.
    pub jumps: f64,
    /// Those that a prefetcher must follow apart: stretches within one page are one stream.
    pub streams: f64,
    /// The cache that it takes to hold this while other operands stream by.
    pub occupancy: f64,
}

/// A kernel's read of a tensor through an access.
pub struct Fetch {
    pub viewed: Layout,
    /// Of its `transfer`.
    pub price: f64,
    /// The part of that which each kernel of a tile pays, as a nearer cache cannot keep so much.
    pub again: f64,
    pub has_gaps: bool,
}

/// The greatest power of two that divides a number of bytes, up to the period of the cache sets.
pub fn alignment(bytes: f64) -> f64 {
    (1_u64 << (bytes.abs() as u64 | SET_PERIOD as u64).trailing_zeros()) as f64
}

impl Layout {
    pub fn row_major(element: Type, shape: Shape, distance: f64) -> Self {
        let after = |dim: usize| shape[dim + 1..].iter().map(|&size| estimate(size));
        let stride = |dim: usize| element_bytes(element) * after(dim).product::<f64>();
        let strides = (0..shape.len()).map(stride).collect();
        Self { element, strides, alignment: alignment(0.0), distance }
    }

    pub fn through(&self, access: Access) -> Self {
        let stride = |dim: usize| {
            access
                .rows
                .iter()
                .zip(&self.strides)
                .map(|(row, stride)| row.steps[dim] as f64 * stride)
                .sum()
        };
        let offsets = access.rows.iter().zip(&self.strides).flat_map(|(row, stride)| {
            let factors = row.offset.terms().iter().map(|&(_, factor)| factor);
            factors.chain([row.offset.constant_part()]).map(move |factor| factor as f64 * stride)
        });
        Self {
            strides: (0..access.shape.len()).map(stride).collect(),
            alignment: offsets.map(alignment).fold(self.alignment, f64::min),
            ..*self
        }
    }

    pub fn is_contiguous_along(&self, dim: usize) -> bool {
        self.strides.get(dim) == Some(&element_bytes(self.element))
    }
}

impl CostModel {
    /// A tensor computed in `space`. Outside a tile, another core may have written it.
    pub fn layout(&self, element: Type, shape: Shape, space: Space) -> Layout {
        let beyond_own_caches = if space.tiling_depth() == 0 && !self.is_untiled {
            self.target.cache_bytes[1] + 1
        } else {
            0
        };
        let distance = (2.0 * tensor_bytes(element, shape)).max(beyond_own_caches as f64);
        Layout::row_major(element, shape, distance * self.copies_in_last_cache(distance, space))
    }

    /// Moving a footprint from the level that is left holding it after `distance` other bytes.
    pub(super) fn moving(&self, footprint: Footprint, distance: f64) -> f64 {
        let missed =
            self.target.cache_bytes.iter().filter(|&&bytes| distance > bytes as f64).count();
        missed.checked_sub(1).map_or(0.0, |level| {
            let core = &self.target.core;
            let jump = MISSES_A_JUMP * core.load_latency[level + 1] / core.outstanding_misses;
            footprint.bytes / self.target.bytes_per_cycle[level] + footprint.jumps * jump
        })
    }

    /// The same, of what a kernel has read before.
    pub(super) fn moving_again(&self, footprint: Footprint, distance: f64) -> f64 {
        if self.is_untiled { 0.0 } else { self.moving(footprint, distance) }
    }

    pub(super) fn footprint(&self, layout: &Layout, extents: &[f64]) -> Footprint {
        let line = f64::from(self.target.cache_line);
        let mut dims: SmallVec<[(f64, f64); 8]> =
            layout.strides.iter().map(|stride| stride.abs()).zip(extents.iter().copied()).collect();
        dims.retain(|&mut (stride, extent)| stride > 0.0 && extent > 1.0);
        dims.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut run, mut runs, mut span, mut gap) = (element_bytes(layout.element), 1.0, 0.0, 0.0);
        for (stride, extent) in dims {
            if runs == 1.0 && stride <= run.max(line) {
                run += (extent - 1.0) * stride;
            } else {
                // Windows that overlap add only their new rows.
                runs *= if stride < span { 1.0 + (extent - 1.0) * stride / span } else { extent };
                span = span.max(stride) + (extent - 1.0) * stride;
                gap = if gap == 0.0 { stride } else { gap };
            }
        }
        let lines = (run / line).ceil() * line;
        let mut crowded = if gap > 0.0 { runs * alignment(gap) } else { 0.0 };
        if crowded > self.target.cache_bytes[0] as f64 {
            crowded *= UNEVEN_PAGES;
        }
        Footprint {
            bytes: runs * lines,
            jumps: runs - 1.0,
            streams: (runs - 1.0).min(span / SET_PERIOD),
            occupancy: (2.0 * runs * lines).max(crowded),
        }
    }

    fn footprint_of(&self, viewed: &Layout, shape: Shape) -> Footprint {
        let extents: SmallVec<[f64; 8]> = shape.iter().map(|&size| estimate(size)).collect();
        self.footprint(viewed, &extents)
    }

    /// Bringing in, or writing out, all that an access touches, each time `space` runs.
    pub fn transfer(&self, layout: &Layout, access: Access, space: Space) -> f64 {
        let footprint = self.footprint_of(&layout.through(access), access.shape);
        self.transferring(footprint, layout.distance, access, space)
    }

    fn transferring(
        &self,
        footprint: Footprint,
        distance: f64,
        access: Access,
        space: Space,
    ) -> f64 {
        let innermost = space.counts().len().saturating_sub(1);
        let mut is_innermost = |atom: Atom| atom == Atom::Var(space, innermost);
        let moves = access.rows.iter().any(|row| row.offset.mentions(&mut is_innermost));
        // What the last iteration touched too is still near.
        let visits = space.counts().last().filter(|_| !moves).map_or(1.0, |&count| estimate(count));
        let far = self.moving(footprint, distance);
        let near = self.moving(footprint, footprint.occupancy).min(far);
        self.repeats(space) * (near + (far - near) / visits)
    }

    pub fn fetch(&self, layout: &Layout, access: Access, space: Space) -> Fetch {
        let viewed = layout.through(access);
        let footprint = self.footprint_of(&viewed, access.shape);
        let price = self.transferring(footprint, layout.distance, access, space);
        let is_far = footprint.bytes > self.target.cache_bytes[1] as f64;
        let beside = (OPERANDS_AT_ONCE * footprint.bytes).min(self.target.cache_bytes[1] as f64);
        let again = self.moving_again(footprint, if is_far { footprint.bytes } else { beside });
        let again = (self.repeats(space) * again).min(price);
        Fetch { viewed, price, again, has_gaps: footprint.jumps > 0.0 }
    }

    /// Writing a slice past the caches, each time `space` runs. Nothing is fetched, so a jump is free.
    /// `None` unless its rows are whole cache lines, and the caches could not keep the tensor for its reader.
    pub fn streaming(&self, layout: &Layout, slice: Access, space: Space) -> Option<f64> {
        let fills_lines = |shape: Shape| {
            let row = shape.last().and_then(|size| size.as_constant());
            row.is_some_and(|row| {
                row as f64 * element_bytes(layout.element) % f64::from(self.target.cache_line)
                    == 0.0
            })
        };
        (fills_lines(slice.shape)
            && fills_lines(slice.source)
            && layout.distance > self.target.cache_bytes[2] as f64)
            .then(|| {
                self.repeats(space) * tensor_bytes(layout.element, slice.shape)
                    / self.target.bytes_per_cycle[2]
            })
    }

    /// What a kernel that computes for so long saves by asking early for the next tile's `bytes`.
    /// The fetch runs beside it, for one more load a line.
    pub fn prefetching(&self, computing: f64, fetching: f64, bytes: f64) -> f64 {
        let asking = bytes / f64::from(self.target.cache_line) / self.target.core.loads_per_cycle;
        computing + fetching - self.computing_while_fetching(computing, fetching) - asking
    }

    /// What it saves of `fetching` to ask early for streams that start anew every so many bytes.
    pub fn starting_early(&self, fetching: f64, bytes: f64) -> f64 {
        let waited = MISSES_A_JUMP * self.target.core.load_latency[2];
        let unhidden = self.computing_while_fetching(fetching, fetching) - fetching;
        (fetching * waited * self.target.bytes_per_cycle[1] / bytes).min(unhidden)
    }

    /// Reading a whole tensor only to write it again, each time `space` runs.
    pub fn copy(&self, layout: &Layout, shape: Shape, space: Space) -> f64 {
        let at_once = match layout.is_contiguous_along(shape.len().saturating_sub(1)) {
            true => f64::from(self.target.vector_bytes),
            false => element_bytes(layout.element),
        };
        let moves = tensor_bytes(layout.element, shape) / at_once;
        self.transfer(layout, Access::identity(shape), space) + self.repeats(space) * moves
    }
}
