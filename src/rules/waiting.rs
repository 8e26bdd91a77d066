//! Built-in rules join an e-graph only once they could match. Compiling all of them takes longer than most programs do.

use super::plain::matched;
use crate::Result;
use egglog::EGraph;
use egglog::ast::{self, Command};
use rustc_hash::{FxHashMap, FxHashSet};

/// By group.
#[derive(Default)]
pub struct Waiting(FxHashMap<String, Vec<Entry>>);

struct Entry {
    rule: ast::Rule,
    /// It matches nothing while one of these is empty.
    tables: Vec<String>,
}

/// The names of those that an e-graph has.
#[derive(Clone, Default)]
struct Joined(FxHashSet<String>);

impl Waiting {
    pub fn add(&mut self, rule: ast::Rule, graph: &EGraph) {
        let names = matched(&rule.body).into_iter().map(|call| call.name);
        let tables = names.filter(|name| graph.get_function(name).is_some()).collect();
        self.0.entry(rule.ruleset.clone()).or_default().push(Entry { rule, tables });
    }

    /// A rule that joins late still sees every row.
    pub fn admit(&self, group: &str, graph: &mut EGraph) -> Result<()> {
        for Entry { rule, tables } in self.0.get(group).into_iter().flatten() {
            let has_joined =
                graph.extension_state().is_some_and(|Joined(all)| all.contains(&rule.name));
            if !has_joined && tables.iter().all(|table| graph.get_size(table) > 0) {
                graph.extension_state_or_default::<Joined>().0.insert(rule.name.clone());
                // By now a user's file may have declared the name of a variable.
                let command = Command::Rule { rule: rule.clone() };
                graph
                    .run_program(vec![command.map_symbols(&mut |head| head, &mut |it| it + " ")])?;
            }
        }
        Ok(())
    }
}
