//! Every test in Rust, in one binary, since each binary costs a link.

mod loop_schedules;
mod property;
mod random_programs;
