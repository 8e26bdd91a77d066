//! The program that a saved schedule describes, and the pins by which a search describes others.

mod buffers;
mod names;
mod pins;
mod schedule;
mod space;

pub use buffers::{Buffer, peak};
pub use names::digest;
pub use pins::{replay, replayed_terms, unmet};
pub use schedule::versioned;
pub use space::{SearchSpace, Terms, without_loops};
