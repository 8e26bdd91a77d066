//! Targets, the cost model, and the choice of terms and places.

mod target;

pub use target::Target;
