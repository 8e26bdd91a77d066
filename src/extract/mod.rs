//! Targets, the cost model, and the choice of terms and places.

pub mod cost;
pub mod decisions;
pub mod loops;
pub mod places;
mod target;
mod terms;

pub use target::Target;
pub use terms::{Extraction, Offer, Preference, Sites, Verdict, choose, replace_ops};
