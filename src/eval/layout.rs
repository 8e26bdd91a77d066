//! Where the elements of a shaped value lie, with every size known.

use crate::ir::{Dim, Op, Slice, Type, TypeKind};
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub offset: i64,
    pub sizes: Vec<i64>,
    pub strides: Vec<i64>,
}

/// A slice with every number known.
pub struct Window {
    pub offsets: Vec<i64>,
    pub sizes: Vec<i64>,
    pub strides: Vec<i64>,
}

pub fn count(sizes: &[i64]) -> i64 {
    sizes.iter().fold(1, |count: i64, &size| count.saturating_mul(size))
}

pub fn check_bounds(point: &[i64], sizes: &[i64]) -> Result<()> {
    let mut dim = 0;
    while dim < sizes.len() && dim < point.len() && 0 <= point[dim] && point[dim] < sizes[dim] {
        dim += 1;
    }
    match dim == sizes.len() {
        true => Ok(()),
        false => Err(Error::new(format!("out of bounds: index {point:?} in sizes {sizes:?}"))),
    }
}

/// Whether run-time sizes are those that a type states.
pub fn fits(sizes: &[i64], shape: &[Dim]) -> bool {
    sizes.len() == shape.len()
        && sizes.iter().zip(shape).all(|(size, dim)| dim.is_none_or(|dim| dim == *size))
}

/// Visits every index of a shape, in row-major order.
pub fn for_each_point(sizes: &[i64], visit: impl FnMut(&[i64]) -> Result<()>) -> Result<()> {
    try_each_point(sizes, visit)
}

/// The same, for any type of error.
pub fn try_each_point<E>(
    sizes: &[i64],
    mut visit: impl FnMut(&[i64]) -> std::result::Result<(), E>,
) -> std::result::Result<(), E> {
    let mut point = vec![0; sizes.len()];
    for _ in 0..count(sizes) {
        visit(&point)?;
        let mut dim = sizes.len();
        while dim > 0 {
            dim -= 1;
            point[dim] += 1;
            if point[dim] < sizes[dim] {
                break;
            }
            point[dim] = 0;
        }
    }
    Ok(())
}

/// The index at a row-major position.
pub fn point_at(mut position: i64, sizes: &[i64]) -> Vec<i64> {
    let mut point = vec![0; sizes.len()];
    for (index, size) in point.iter_mut().zip(sizes).rev() {
        (*index, position) = (position % size, position / size);
    }
    point
}

impl Layout {
    pub fn row_major(sizes: &[i64]) -> Self {
        let strides = (1..=sizes.len()).map(|dim| count(&sizes[dim..])).collect();
        Self { offset: 0, sizes: sizes.to_vec(), strides }
    }

    /// The most compact layout that a memref type allows.
    pub fn of(ty: Type, sizes: &[i64]) -> Self {
        let mut layout = Self::row_major(sizes);
        let Some(stated) = ty.strided() else { return layout };
        layout.offset = stated.offset.unwrap_or(0);
        let mut next = 1_i64;
        for dim in (0..sizes.len()).rev() {
            layout.strides[dim] = stated.strides[dim].unwrap_or(next);
            next = next.max(layout.strides[dim].saturating_mul(sizes[dim]));
        }
        layout
    }

    /// How many elements a buffer needs to hold this layout.
    pub fn extent(&self) -> i64 {
        if count(&self.sizes) == 0 {
            return 0;
        }
        let reach = self.sizes.iter().zip(&self.strides);
        let reach = reach.map(|(size, stride)| (size - 1).saturating_mul(*stride).max(0));
        reach.fold(self.offset.saturating_add(1), i64::saturating_add)
    }

    pub fn position(&self, point: &[i64]) -> Result<i64> {
        check_bounds(point, &self.sizes)?;
        let (mut position, mut dim) = (self.offset, 0);
        while dim < self.strides.len() {
            position = position.wrapping_add(point[dim].wrapping_mul(self.strides[dim]));
            dim += 1;
        }
        Ok(position)
    }

    /// The position of every element, in row-major order.
    pub fn positions(&self) -> Vec<i64> {
        if count(&self.sizes) == 0 {
            return vec![];
        }
        self.sizes.iter().zip(&self.strides).fold(vec![self.offset], |rows, (&size, &stride)| {
            let row =
                |start: i64| (0..size).map(move |i| start.wrapping_add(i.wrapping_mul(stride)));
            rows.into_iter().flat_map(row).collect()
        })
    }

    pub fn check_sizes(&self, sizes: &[i64]) -> Result<()> {
        match self.sizes == sizes {
            true => Ok(()),
            false => Err(Error::new(format!("sizes {sizes:?} do not match {:?}", self.sizes))),
        }
    }

    /// Whether this is a layout that the type describes. A stride that is never taken is free.
    pub fn conforms_to(&self, ty: Type) -> bool {
        if !fits(&self.sizes, ty.shape()) {
            return false;
        }
        let Some(stated) = ty.strided().filter(|_| count(&self.sizes) > 0) else { return true };
        let identity = matches!(ty.kind(), TypeKind::MemRef { layout: None, .. });
        let stride = |dim: usize| match identity {
            true => Some(count(&self.sizes[dim + 1..])),
            false => stated.strides[dim],
        };
        stated.offset.is_none_or(|offset| offset == self.offset)
            && (0..self.sizes.len()).all(|dim| {
                self.sizes[dim] == 1 || stride(dim).is_none_or(|s| s == self.strides[dim])
            })
    }

    pub fn slice(&self, window: &Window) -> Result<Self> {
        let Window { offsets, sizes, strides } = window;
        let mut slice = Self { offset: self.offset, sizes: sizes.clone(), strides: vec![] };
        for (dim, (&whole, &step)) in self.sizes.iter().zip(&self.strides).enumerate() {
            let last =
                i128::from(offsets[dim]) + (i128::from(sizes[dim]) - 1) * i128::from(strides[dim]);
            let inside = (0..whole).contains(&offsets[dim]) && (0..whole.into()).contains(&last);
            if sizes[dim] < 0 || sizes[dim] > 0 && !inside {
                return Err(Error::new(format!(
                    "out of bounds: slice {offsets:?} {sizes:?} {strides:?} of sizes {:?}",
                    self.sizes
                )));
            }
            slice.offset = slice.offset.wrapping_add(offsets[dim].wrapping_mul(step));
            slice.strides.push(strides[dim].wrapping_mul(step));
        }
        Ok(slice)
    }

    /// The slice that `op` names, without the unit dimensions that the type of its small end drops.
    pub fn reduced_slice(&self, op: &Op, window: &Window, small: Type) -> Result<Self> {
        let slice = self.slice(window)?;
        if small.rank() == slice.sizes.len() {
            return Ok(slice);
        }
        let kept = Slice::of(op).kept_dims(small.shape());
        let kept = kept.ok_or_else(|| Error::new(format!("the slice does not fit {small}")))?;
        Ok(slice.pick(&kept))
    }

    /// The listed dimensions, in that order.
    pub fn pick(&self, dims: &[usize]) -> Self {
        let pick = |list: &[i64]| dims.iter().map(|&dim| list[dim]).collect();
        Self { offset: self.offset, sizes: pick(&self.sizes), strides: pick(&self.strides) }
    }

    /// Joins each group of dimensions into one.
    pub fn collapse(&self, groups: &[Vec<usize>]) -> Result<Self> {
        let mut joined = Self { offset: self.offset, sizes: vec![], strides: vec![] };
        for group in groups {
            let (mut size, mut stride) = (1_i64, group.last().map_or(1, |&dim| self.strides[dim]));
            for &dim in group.iter().rev().filter(|&&dim| self.sizes[dim] != 1) {
                if size == 1 {
                    stride = self.strides[dim];
                } else if self.strides[dim] != stride.wrapping_mul(size) && count(&self.sizes) > 0 {
                    return Err(Error::new("the dimensions to collapse are not contiguous"));
                }
                size = size.saturating_mul(self.sizes[dim]);
            }
            joined.sizes.push(size);
            joined.strides.push(stride);
        }
        Ok(joined)
    }

    /// The inverse of `collapse`.
    pub fn expand(&self, groups: &[Vec<usize>], sizes: Vec<i64>) -> Result<Self> {
        let mut split = Self::row_major(&sizes);
        if sizes.iter().any(|size| *size < 0) || split.collapse(groups)?.sizes != self.sizes {
            return Err(Error::new(format!("sizes {:?} do not expand to {sizes:?}", self.sizes)));
        }
        split.offset = self.offset;
        for (group, mut stride) in groups.iter().zip(self.strides.iter().copied()) {
            for &dim in group.iter().rev() {
                split.strides[dim] = stride;
                stride = stride.wrapping_mul(sizes[dim]);
            }
        }
        Ok(split)
    }
}
