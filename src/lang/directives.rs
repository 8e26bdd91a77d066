//! What users' rules force and forbid. Each verb has a table for each constructor that it is used
//! with, whose rows are the rule's name and then that constructor's fields.

use crate::Result;
use egglog::sort::S;
use egglog::{EGraph, Value};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
pub enum Verb {
    Force,
    Forbid,
}

pub struct Directive {
    pub rule: String,
    pub fields: Vec<Value>,
}

impl Verb {
    /// It holds a space, so that no rule file can clash with it.
    pub fn table(self, constructor: &str) -> String {
        format!("{self} {constructor}")
    }

    pub fn directives(self, graph: &EGraph, constructor: &str) -> Result<Vec<Directive>> {
        let (table, mut found) = (self.table(constructor), vec![]);
        if graph.get_function(&table).is_some() {
            graph.constructor_enodes(&table, |row| {
                let rule = graph.value_to_base::<S>(row.children[0]).0;
                found.push(Directive { rule, fields: row.children[1..].to_vec() });
            })?;
        }
        Ok(found)
    }

    /// The fields of the offers that it is used with.
    pub fn offers(self, graph: &EGraph, constructor: &str) -> Result<FxHashSet<Vec<Value>>> {
        Ok(self.directives(graph, constructor)?.into_iter().map(|it| it.fields).collect())
    }
}

/// Each verb and constructor that some rule uses.
pub fn in_use(graph: &EGraph) -> Vec<(Verb, String)> {
    let split = |name: &str| {
        let (verb, constructor) = name.split_once(' ')?;
        Some((verb.parse().ok()?, constructor.into()))
    };
    graph.functions_iter().filter_map(|(name, _)| split(name)).collect()
}
