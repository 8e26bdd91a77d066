//! The choice of terms, places and loop schedules.

pub mod decisions;
pub mod loops;
pub mod places;
mod terms;

pub use terms::{Extraction, Offer, Preference, Sites, Verdict, choose, replace_ops};
