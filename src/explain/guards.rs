//! Finds where a fusion rule would match but for one of its guards.

use crate::rules::Rule;
use crate::rules::plain::{matched, plain_rules};
use crate::rules::trace::{Match, RowId, Tables, query};
use egglog::EGraph;
use egglog::ast::{Expr, Fact};
use rustc_hash::FxHashSet;

pub struct Refusal {
    /// The rule, the guard and its reason.
    pub text: String,
    /// What the rule had matched, in all the places where the guard fails.
    pub rows: FxHashSet<RowId>,
}

/// `rules` are those that ran.
pub fn refusals(graph: &mut EGraph, tables: &Tables, rules: &[&Rule]) -> Vec<Refusal> {
    let mut found = vec![];
    let is_fusing = |it: &&&Rule| it.is_in("fusion") || it.is_in("views") || !it.is_built_in;
    for rule in rules.iter().filter(is_fusing) {
        let commands = graph.parse_program(None, &rule.text).unwrap_or_default();
        for plain in commands.into_iter().flat_map(plain_rules) {
            for (position, guard) in plain.body.iter().enumerate().skip(1) {
                let Some(reason) = reason(rule, guard) else { continue };
                let rows = failures(graph, tables, &plain.body[..=position]).unwrap_or_default();
                found.push(Refusal {
                    text: format!("`{}` needs {guard}: {reason}", rule.name),
                    rows,
                });
            }
        }
    }
    found
}

fn reason<'a>(rule: &'a Rule, fact: &Fact) -> Option<&'a str> {
    let calls = matched(std::slice::from_ref(fact));
    let mut guards = rule.guards.iter();
    guards.find(|(name, _)| calls.iter().any(|call| call.name == *name)).map(|(_, why)| &**why)
}

/// The rows of each match of all the facts but the last, where that one fails. `None` if they
/// cannot be asked without the rule's later facts.
fn failures(graph: &mut EGraph, tables: &Tables, facts: &[Fact]) -> Option<FxHashSet<RowId>> {
    let (before, mut variables) = (&facts[..facts.len() - 1], vec![]);
    for fact in before {
        fact.visit_vars(&mut |span, name| variables.push(Expr::Var(span.clone(), name.clone())));
    }
    let passed = query(graph, tables, facts, &variables).ok()?;
    let passed: FxHashSet<_> = passed.into_iter().map(|found| found.bindings).collect();
    let reached = query(graph, tables, before, &variables).ok()?;
    let failed = reached.into_iter().filter(|found| !passed.contains(&found.bindings));
    Some(failed.flat_map(|Match { rows, .. }| rows).collect())
}
