//! Loom text: read into a tree of its own, which is printed back or translated to MLIR's ops.

mod control;
mod inline;
mod kernels;
mod plain;
mod print;
mod read;
mod translate;
mod tree;

pub use read::program as read;
pub use translate::program as translate;

use super::cursor::Cursor;

/// By the file's name or, as standard input has none, by its first word.
pub fn is_loom(name: &str, text: &str) -> bool {
    name.ends_with(".loom")
        || matches!(Cursor::new(text).peek_word(), "func.def" | "func.decl" | "kernel.def")
}
