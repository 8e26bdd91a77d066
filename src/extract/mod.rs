//! The choice of terms, places and loop schedules.

pub mod decisions;
pub mod loops;
pub mod places;
mod terms;

pub use terms::{
    Extraction, Obstacle, Offer, Preference, Replacement, Sites, Verdict, choose, choose_layouts,
    replace_ops,
};

use rustc_hash::FxBuildHasher;
use std::hash::{BuildHasher, Hash};

/// What stands for a choice's price where a test has asked for arbitrary choices.
fn arbitrary_price(seed_and_choice: impl Hash) -> f64 {
    (FxBuildHasher.hash_one(seed_and_choice) >> 40) as f64
}
