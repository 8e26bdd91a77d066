//! Every test in Rust, in one binary, since each binary costs a link.

mod aliasing;
mod approximations;
mod bench;
mod buffers;
mod check;
mod checker;
mod convolutions;
mod directives;
mod explain;
mod files_and_pipes;
mod gpus;
mod keeping_files;
mod kernels;
mod layout;
mod libraries;
mod limits;
mod loop_schedules;
mod measuring;
mod models;
mod optimiser;
mod ownership;
mod pairs;
mod patterns;
mod prices;
mod proofs;
mod property;
mod random_programs;
mod rules_check;
mod run;
mod search;
mod shipping;
mod tiled_loops;
mod user_rules;
mod writer;

// As in the command. The system's allocator makes the tests a tenth slower.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
