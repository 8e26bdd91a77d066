//! Offsets, sizes and strides that are partly constants and partly values.

use super::{Attr, Dim, Op, OpKind, Type, Value};

/// Stands in a static list where the next operand gives the number.
pub const DYNAMIC: i64 = i64::MIN;

/// An index known now, or at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mixed {
    Static(i64),
    Dynamic(Value),
}

impl Mixed {
    pub fn as_static(self) -> Dim {
        match self {
            Self::Static(number) => Some(number),
            Self::Dynamic(_) => None,
        }
    }

    /// Merges a static list with the values that fill its gaps.
    pub fn join(numbers: &[i64], values: &mut impl Iterator<Item = Value>) -> Vec<Self> {
        let item = |&number: &i64| match number {
            DYNAMIC => values.next().map(Self::Dynamic),
            _ => Some(Self::Static(number)),
        };
        numbers.iter().filter_map(item).collect()
    }

    /// The inverse of `join`.
    pub fn split(items: &[Self]) -> (Attr, Vec<Value>) {
        let numbers = items.iter().map(|item| item.as_static().unwrap_or(DYNAMIC));
        let values = items.iter().filter_map(|item| match item {
            Self::Static(_) => None,
            Self::Dynamic(value) => Some(*value),
        });
        (Attr::i64s(numbers), values.collect())
    }

    /// The sizes of a shaped type, given the values of its dynamic ones.
    pub fn sizes(ty: Type, dynamic: &[Value]) -> Vec<Self> {
        let mut values = dynamic.iter().copied().map(Self::Dynamic);
        ty.shape()
            .iter()
            .filter_map(|dim| dim.map(Self::Static).or_else(|| values.next()))
            .collect()
    }

    pub fn shape(sizes: &[Self]) -> Vec<Dim> {
        sizes.iter().map(|size| size.as_static()).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Slice {
    pub offsets: Vec<Mixed>,
    pub sizes: Vec<Mixed>,
    pub strides: Vec<Mixed>,
}

const LISTS: [&str; 3] = ["static_offsets", "static_sizes", "static_strides"];

impl Slice {
    /// The slice that an op such as `tensor.extract_slice` names with its last operands.
    pub fn of(op: &Op) -> Self {
        let dynamic =
            LISTS.iter().flat_map(|list| op.ints(list)).filter(|&&n| n == DYNAMIC).count();
        let mut values =
            op.operands.iter().copied().skip(op.operands.len().saturating_sub(dynamic));
        let [offsets, sizes, strides] = LISTS.map(|list| Mixed::join(op.ints(list), &mut values));
        Self { offsets, sizes, strides }
    }

    pub fn whole(sizes: &[Mixed]) -> Self {
        let all = |number| vec![Mixed::Static(number); sizes.len()];
        Self { offsets: all(0), sizes: sizes.to_vec(), strides: all(1) }
    }

    /// An op that takes the `leading` operands, then this slice.
    pub fn op(&self, kind: impl Into<OpKind>, leading: &[Value], results: &[Type]) -> Op {
        let lists = [&self.offsets, &self.sizes, &self.strides].map(|list| Mixed::split(list));
        let groups: Vec<&[Value]> =
            leading.chunks(1).chain(lists.iter().map(|(_, values)| &values[..])).collect();
        let op = Op::segmented(kind, &groups, results);
        LISTS.iter().zip(&lists).fold(op, |op, (name, (numbers, _))| op.with(name, numbers.clone()))
    }

    /// Whether its constants leave it within a dimension of this length.
    pub fn may_fit(&self, dim: usize, length: Dim) -> bool {
        let [offset, size, stride] = [(&self.offsets, 0), (&self.sizes, 1), (&self.strides, 1)]
            .map(|(list, least)| i128::from(list[dim].as_static().unwrap_or(least)));
        let is_inside = |at: i128| at >= 0 && length.is_none_or(|length| at < length.into());
        is_inside(offset) && is_inside(offset + (size - 1).max(0) * stride)
    }

    /// The dimensions that survive in a possibly rank-reduced `shape`, if it fits the sizes.
    pub fn kept_dims(&self, shape: &[Dim]) -> Option<Vec<usize>> {
        let mut kept = vec![];
        for (dim, size) in self.sizes.iter().enumerate() {
            if shape.get(kept.len()) == Some(&size.as_static()) {
                kept.push(dim);
            } else if *size != Mixed::Static(1) {
                return None;
            }
        }
        (kept.len() == shape.len()).then_some(kept)
    }
}
