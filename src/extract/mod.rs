//! Targets, the cost model, and the choice of terms and places.

mod cost;
pub mod loops;
pub mod places;
mod target;
mod terms;

pub use target::Target;
pub use terms::{Preference, choose};
