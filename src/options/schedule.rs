//! What a schedule file holds. `replay` gives its entries their meaning.

use crate::Target;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

/// How each op of a program is tiled, fused and vectorised, and how each loop is unrolled and
/// pipelined. [`Options::follow`](crate::Options::follow) replays it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Schedule {
    pub(crate) version: u32,
    #[serde(default)]
    pub(crate) fast_math: bool,
    pub(crate) threads: Option<u32>,
    pub(crate) target: Option<Target>,
    #[serde(default = "yes")]
    pub(crate) in_place: bool,
    pub(crate) functions: Vec<FunctionEntry>,
}

fn yes() -> bool {
    true
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FunctionEntry {
    pub name: String,
    pub fingerprint: String,
    /// By an argument's position, what it counts as in the amounts of loops' policies.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub amounts: BTreeMap<usize, u16>,
    pub ops: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub op: usize,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub instance: usize,
    /// The op's name and line.
    #[serde(default)]
    pub at: String,
    /// Finds the op again once its function is edited.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub key: String,
    /// By the aspect's name. They are checked on use, when an error can name the entry.
    #[serde(flatten)]
    pub choices: BTreeMap<String, Value>,
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}
