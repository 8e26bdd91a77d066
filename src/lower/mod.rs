//! Carries out the chosen program, one file a stage. No stage here makes a trade-off.

pub mod kernels;
