//! A whole program.

use super::Op;
use crate::Error;
use std::sync::Arc;

/// A verified MLIR program. `Display` prints it.
#[derive(Clone, Debug)]
pub struct Module {
    /// The `builtin.module`.
    pub(crate) root: Op,
    /// The name and the text that the ops' spans refer to.
    pub(crate) source: Arc<(String, String)>,
}

impl Module {
    /// Quotes the source line that an error points at.
    pub(crate) fn locate(&self, error: Error) -> Error {
        error.located_in(&self.source.0, &self.source.1)
    }
}
