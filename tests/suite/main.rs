//! Every test in Rust, in one binary, since each binary costs a link.

mod aliasing;
mod approximations;
mod bench;
mod buffers;
mod check;
mod checker;
mod explain;
mod files_and_pipes;
mod keeping_files;
mod kernels;
mod libraries;
mod limits;
mod loop_schedules;
mod measuring;
mod models;
mod optimiser;
mod ownership;
mod pairs;
mod prices;
mod property;
mod random_programs;
mod rules_check;
mod run;
mod search;
mod shipping;
mod writer;
