//! The e-graph language: its values, a function's encoding into terms, and their decoding.

mod access;
mod index;
mod node;
mod scalar;
mod space;
mod tiling;

pub use access::{Access, Row, Shape};
pub use index::{Atom, Index};
pub use node::{Head, Node};
pub use scalar::{ScalarOp, is_plain, type_named};
pub use space::{Needs, Origin, Space};
pub use tiling::{ASSUMED_SIZE, Tile, partitions};
