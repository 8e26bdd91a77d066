//! The constructors of `rulesets/language.egg`, as Rust sees them. That file says what they mean.

use super::{Access, Index, Needs, ScalarOp, Shape, Space, Table};
use crate::ir::{Arith, Type};
use internment::Intern;

/// A constructor and its own fields. Its operands stand beside it, in a `Node`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Head {
    Const(Type, u64),
    Number(Index),
    Size(usize),
    Param(Space, usize),
    Entry(Space),
    /// A position in the function's table of opcodes.
    Op(usize),
    Get(usize),
    Empty(Type, Shape),
    Splat(Shape),
    Table(Table),
    Iota(Access),
    View(Access),
    Merge(Access),
    Padded(Access),
    Map(ScalarOp, Type),
    Gather,
    Reduce(ScalarOp, Type, Shape),
    Recurrence(Type, Shape),
    Tuple,
    Accumulator(Type, usize, Shape),
    Running(Space),
    Sweep(Space),
    Blockwise,
    Provided,
    Stored,
    Pack,
    Prepacked(Access),
    Insert(Access),
    /// The function, the type and the shape of its result, and the cycles that it takes.
    Call(Intern<str>, Type, Shape, i64),
    Par(Space),
    Commit,
    Write(Access),
    Then,
    Balanced,
    When(Space, bool),
    Nest(Space),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node<Operand> {
    pub head: Head,
    pub operands: Vec<Operand>,
}

impl Head {
    /// What the constructor's own fields mention.
    pub fn needs(self) -> Needs {
        match self {
            Self::Number(index) => index.needs(),
            Self::Param(space, _) | Self::Entry(space) | Self::Running(space) => {
                Needs::space(space)
            }
            Self::Empty(_, shape)
            | Self::Splat(shape)
            | Self::Reduce(_, _, shape)
            | Self::Recurrence(_, shape)
            | Self::Accumulator(_, _, shape)
            | Self::Call(_, _, shape, _) => shape.needs(),
            Self::Iota(access)
            | Self::View(access)
            | Self::Merge(access)
            | Self::Padded(access)
            | Self::Prepacked(access)
            | Self::Insert(access)
            | Self::Write(access) => access.needs,
            Self::Par(space) | Self::Nest(space) | Self::Sweep(space) | Self::When(space, _) => {
                Needs::of(space.counts().iter().copied())
                    .and(space.parent().map(Needs::space).unwrap_or_default())
            }
            _ => Needs::default(),
        }
    }

    /// The op and the extents of the loop nest that a fold is.
    pub fn fold(self) -> Option<(ScalarOp, Shape)> {
        match self {
            Self::Reduce(op, _, extents) => Some((op, extents)),
            Self::Recurrence(_, extents) => Some((Self::RECURRENCE_OP.into(), extents)),
            _ => None,
        }
    }

    /// A recurrence's step lies in its body, so its nest's op only passes a value on. No `Reduce` has it.
    pub const RECURRENCE_OP: Arith = Arith::Select;

    /// Whether it is of the sort `Writes`, and not a value.
    pub fn is_writes(self) -> bool {
        matches!(
            self,
            Self::Write(_) | Self::Then | Self::Balanced | Self::When(..) | Self::Nest(_)
        )
    }

    /// The sizes and offsets that it takes to evaluate the constructor.
    pub fn indices(self) -> Vec<Index> {
        match self {
            Self::Number(index) => vec![index],
            Self::Empty(_, shape)
            | Self::Splat(shape)
            | Self::Reduce(_, _, shape)
            | Self::Recurrence(_, shape) => shape.to_vec(),
            Self::Iota(access)
            | Self::View(access)
            | Self::Padded(access)
            | Self::Insert(access)
            | Self::Write(access) => access
                .shape
                .iter()
                .copied()
                .chain(access.rows.iter().map(|row| row.offset))
                .chain(access.open_ends())
                .collect(),
            Self::Par(space) | Self::Nest(space) | Self::Sweep(space) => space.counts().to_vec(),
            _ => vec![],
        }
    }
}
