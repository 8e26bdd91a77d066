//! Ops, regions, types and attributes, laid out as in MLIR's generic form, with the analyses and clean-ups on them.

/// Refuses `op`, by name, unless the condition holds.
macro_rules! ensure {
    ($op:expr, $condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($op.error(format_args!($($message)*)));
        }
    };
}

mod affine;
pub mod analysis;
mod attr;
mod branches;
mod bufferizable;
mod builder;
pub mod cleanup;
pub mod dead;
mod dialects;
mod dominance;
pub mod edit;
mod effects;
pub mod form;
mod front_ends;
pub mod functions;
mod layout;
mod linear;
pub mod loops;
pub mod memory;
mod module;
mod op;
pub mod ownership;
mod schedule;
pub mod scope;
pub mod signatures;
mod slice;
pub mod spec;
mod specialise;
mod structured;
mod types;
mod union_find;
mod verify;
mod view;
pub mod warpgroups;
pub(crate) mod word;

pub use crate::text::Span;
pub use affine::{AffineBinary, AffineExpr, AffineMap, AffineSet};
pub use attr::{Attr, Attrs, Elements, Spelling, stride};
pub use branches::Edge;
pub use bufferizable::{Access, BufferizableOp};
pub use builder::Builder;
pub use dialects::*;
pub use edit::resolve;
pub use layout::Strided;
pub use linear::Linear;
pub use module::{Lines, Module};
pub use op::{ADDED_CHECK, Block, Op, Region, SEGMENTS, Value, ValueMap, with_stack};
pub use schedule::Schedule;
pub use slice::{DYNAMIC, Mixed, Slice};
pub use structured::{IteratorKind, Structured};
pub use types::{Dim, FloatKind, Signedness, Type, TypeKind};
pub use union_find::UnionFind;
pub use view::{Extent, View, ViewKind, reassociation, reassociation_attr};
