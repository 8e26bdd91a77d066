//! Changes that several stages need, and that keep a program at its level.

pub mod decompose;
pub mod reshape;
pub mod simplify;
pub mod tidy;
mod trim;
