//! How a user describes an op over tensors that nestegg does not know.

use std::fmt::Debug;

/// What an op does with one tensor operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Access {
    /// Reads any of its elements and writes none.
    Read,
    /// The result at this position is the operand with some elements changed.
    Update(usize),
    /// The result at this position takes only its sizes from the operand.
    Overwrite(usize),
}

/// Declares an op that nestegg does not know, so that it is bufferized and not refused.
///
/// On buffers the op keeps its name and attributes. It takes a memref of any strided layout for
/// each tensor, and writes each tensor result into the operand that [`Access`] ties it to, so every
/// tensor result needs such an operand. It keeps no operand once it has run.
///
/// ```
/// use nestegg::{Access, BufferizableOp, Options};
///
/// #[derive(Debug)]
/// struct Sort;
///
/// impl BufferizableOp for Sort {
///     fn name(&self) -> &str {
///         "my.sort"
///     }
///
///     fn access(&self, _operand: usize) -> Access {
///         Access::Update(0)
///     }
/// }
///
/// let mut options = Options::default();
/// options.bufferizable_ops.push(std::sync::Arc::new(Sort));
/// ```
pub trait BufferizableOp: Debug + Send + Sync {
    /// The op's full name, with its dialect.
    fn name(&self) -> &str;

    /// Asked only about operands that are tensors.
    fn access(&self, operand: usize) -> Access;
}

impl Access {
    pub(crate) fn result(self) -> Option<usize> {
        match self {
            Self::Read => None,
            Self::Update(result) | Self::Overwrite(result) => Some(result),
        }
    }
}
