//! A whole program.

use super::{Op, Span};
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

/// Finds the line of an offset in the input.
pub struct Lines(Vec<usize>);

impl Lines {
    pub fn of(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(offset, _)| offset).collect())
    }

    pub fn at(&self, span: Span) -> usize {
        1 + self.0.partition_point(|&end| end < span.start as usize)
    }
}
