//! The choice of terms, places and loop schedules.

pub mod decisions;
pub mod loops;
pub mod places;
mod terms;

pub use terms::{
    Extraction, Obstacle, Offer, Preference, Replacement, Sites, Verdict, choose, choose_layouts,
    replace_ops,
};
