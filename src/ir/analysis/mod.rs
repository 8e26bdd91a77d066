//! What can be proved of values, buffers and calls.

pub mod arithmetic;
pub mod callees;
pub mod definitions;
pub mod flow;
pub mod origins;
