//! What an SSA value holds at run time, and the decoding of an op's operands.

use super::array::{Array, Cell};
use super::layout::Window;
use super::memory::View;
use crate::ir::{DYNAMIC, Op, Type};
use crate::{Error, Result};
use std::sync::Arc;

#[derive(Clone, Debug)]
pub enum Val {
    Scalar(Cell),
    /// A tensor, a vector or a complex number.
    Dense(Arc<Array>),
    /// A memref or a `pcf.sref`.
    Ref(Arc<View>),
    Function(Arc<str>),
}

impl From<Array> for Val {
    fn from(array: Array) -> Self {
        Self::Dense(Arc::new(array))
    }
}

impl From<View> for Val {
    fn from(view: View) -> Self {
        Self::Ref(Arc::new(view))
    }
}

impl From<i64> for Val {
    fn from(index: i64) -> Self {
        Self::Scalar(Some(index as u64))
    }
}

impl Val {
    /// A number, which may be complex.
    pub fn element(ty: Type, parts: &[Cell]) -> Self {
        match *parts {
            [cell] => Self::Scalar(cell),
            _ => Array { element: ty, shape: vec![], cells: parts.to_vec() }.into(),
        }
    }

    /// The inverse of `element`.
    pub fn cells(&self) -> Result<&[Cell]> {
        match self {
            Self::Scalar(cell) => Ok(std::slice::from_ref(cell)),
            _ => Ok(&self.dense()?.cells),
        }
    }

    pub fn cell(&self) -> Result<Cell> {
        match self {
            Self::Scalar(cell) => Ok(*cell),
            _ => Err(Error::new("expected a scalar")),
        }
    }

    /// A scalar that decides what runs or what is addressed, and so must be defined.
    pub fn index(&self) -> Result<i64> {
        match self {
            Self::Scalar(Some(bits)) => Ok(*bits as i64),
            _ => Err(Error::new("an undefined value is used as an address, a size or a bound")),
        }
    }

    pub fn condition(&self) -> Result<bool> {
        truth(self.cell()?)
    }

    pub fn dense(&self) -> Result<&Array> {
        match self {
            Self::Dense(array) => Ok(array),
            _ => Err(Error::new("an undefined tensor or vector is used")),
        }
    }

    pub fn view(&self) -> Result<&View> {
        match self {
            Self::Ref(view) => Ok(view),
            _ => Err(Error::new("an undefined memref is used")),
        }
    }

    /// Empty for a scalar.
    pub fn sizes(&self) -> &[i64] {
        match self {
            Self::Dense(array) => &array.shape,
            Self::Ref(view) => &view.layout.sizes,
            _ => &[],
        }
    }

    pub fn dim(&self, dim: &Self) -> Result<Self> {
        let (dim, sizes) = (dim.index()?, self.sizes());
        let size = sizes.get(dim as usize).map(|size| Self::from(*size));
        size.ok_or_else(|| Error::new(format!("out of bounds: dimension {dim} of sizes {sizes:?}")))
    }
}

pub fn truth(cell: Cell) -> Result<bool> {
    cell.map(|bits| bits != 0)
        .ok_or_else(|| Error::new("an undefined value is used as a condition"))
}

pub fn indices(values: &[Val]) -> Result<Vec<i64>> {
    values.iter().map(Val::index).collect()
}

/// One group of a segmented op's operands.
pub fn segment<'a>(op: &Op, args: &'a [Val], group: usize) -> &'a [Val] {
    let start: usize = (0..group).map(|earlier| op.segment(earlier).len()).sum();
    &args[start..][..op.segment(group).len()]
}

fn fill_gaps(
    stated: impl Iterator<Item = Option<i64>>,
    values: &mut std::slice::Iter<Val>,
) -> Result<Vec<i64>> {
    let mut next = || values.next().ok_or_else(|| Error::new("an operand is missing"))?.index();
    stated.map(|number| number.map_or_else(&mut next, Ok)).collect()
}

/// Static lists of `op`, with their gaps filled in order from `values`.
pub fn lists<const N: usize>(op: &Op, names: [&str; N], values: &[Val]) -> Result<[Vec<i64>; N]> {
    let mut values = values.iter();
    let mut lists = [const { vec![] }; N];
    for (list, name) in lists.iter_mut().zip(names) {
        *list = fill_gaps(op.ints(name).iter().map(|&n| (n != DYNAMIC).then_some(n)), &mut values)?;
    }
    Ok(lists)
}

pub fn window(op: &Op, values: &[Val]) -> Result<Window> {
    let [offsets, sizes, strides] =
        lists(op, ["static_offsets", "static_sizes", "static_strides"], values)?;
    Ok(Window { offsets, sizes, strides })
}

/// A type's sizes, taking those that it leaves open from `values`.
pub fn sizes(ty: Type, values: &mut std::slice::Iter<Val>) -> Result<Vec<i64>> {
    fill_gaps(ty.shape().iter().copied(), values)
}
