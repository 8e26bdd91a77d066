//! The e-graph language: its values, a function's encoding into terms, and their decoding.

mod access;
mod calls;
mod constants;
mod contraction;
mod control;
mod decode;
pub mod directives;
mod effects;
mod encode;
pub mod graph;
mod images;
mod index;
mod memory;
mod node;
mod program;
mod repeats;
mod scalar;
mod sizes;
mod source;
mod space;
mod sums;
mod sweep;
mod table;
mod tiling;
mod weights;
mod writes;

pub use access::{Access, Row, Shape};
pub use calls::link_calls;
pub use decode::{decode, decode_region};
pub use effects::{Effects, Memory, Touch};
pub use encode::{Purpose, encode};
pub use index::{Atom, Index};
pub use memory::Nest;
pub use node::{Head, Node};
pub use program::{KernelKind, Program, Step, Term, spell};
pub use repeats::outline_repeats;
pub use scalar::{ScalarOp, is_plain, type_named};
pub use sizes::{
    state_typical_sizes, state_typical_sizes_of, typical_number, typical_size, unify_sizes,
};
pub use source::{Opcode, Position, Source};
pub use space::{Needs, Origin, Space, Trips};
pub use sums::{Regrouping, Runs};
pub use table::Table;
pub use tiling::{ASSUMED_SIZE, Tile};
pub use weights::prepack_weights;
pub use writes::{never_overlaps, partitions};

use crate::ir::Schedule;
