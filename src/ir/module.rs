//! A whole program.

use super::Op;

/// A verified MLIR program. `Display` prints it.
#[derive(Clone, Debug)]
pub struct Module {
    /// The `builtin.module`.
    pub(crate) root: Op,
}
