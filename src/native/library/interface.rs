//! What a library's header declares, as JSON, for callers that do not read C.

use super::passing::Passed;
use crate::ir::{Dim, Type};
use serde::Serialize;

#[derive(Serialize)]
pub struct Interface<'a> {
    version: u32,
    last_error: &'a str,
    functions: Vec<Prototype<'a>>,
}

#[derive(Serialize)]
pub struct Prototype<'a> {
    pub name: &'a str,
    pub symbol: &'a str,
    pub parameters: &'a [Parameter],
}

/// One value of the function, which may take several parameters in C.
#[derive(Serialize)]
pub struct Parameter {
    name: String,
    role: Role,
    element: String,
    /// `None` for a scalar.
    shape: Option<Vec<Dim>>,
    /// `None` if it is row-major.
    layout: Option<Layout>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Read,
    /// A tensor that the function may overwrite with anything.
    GivenUp,
    /// A memref that may be written, or a buffer for a result.
    Written,
    Returned,
}

#[derive(Serialize)]
struct Layout {
    offset: Dim,
    strides: Vec<Dim>,
}

impl Parameter {
    /// `written` is its type in the original.
    pub fn new(Passed { name, ty, .. }: &Passed, written: Type, role: Role) -> Self {
        let layout = ty.strided().filter(|_| !ty.has_identity_layout());
        Self {
            name: name.clone(),
            role,
            element: written.element().to_string(),
            shape: ty.is_memref().then(|| ty.shape().to_vec()),
            layout: layout.map(|it| Layout { offset: it.offset, strides: it.strides }),
        }
    }
}

impl<'a> Interface<'a> {
    pub fn new(last_error: &'a str, functions: Vec<Prototype<'a>>) -> Self {
        Self { version: 1, last_error, functions }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }
}
