//! Finds where a fusion rule would match but for one of its guards.
//!
//! A guard is a fact that a comment explains, as `;; never-traps: why` does, above its rule or an
//! earlier one of the same file.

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
    for (nth, rule) in
        rules.iter().enumerate().filter(|(_, it)| it.is_in("fusion") || it.is_in("views"))
    {
        let commands = graph.parse_program(None, &rule.text).unwrap_or_default();
        for plain in commands.into_iter().flat_map(plain_rules) {
            for (position, guard) in plain.body.iter().enumerate().skip(1) {
                let mut earlier =
                    rules[..=nth].iter().rev().filter(|other| other.file == rule.file);
                let Some(reason) = earlier.find_map(|other| reason(&other.text, guard)) else {
                    continue;
                };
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

fn reason<'a>(text: &'a str, guard: &Fact) -> Option<&'a str> {
    let names = matched(std::slice::from_ref(guard));
    let comments = text.lines().filter_map(|line| line.strip_prefix(";; ")?.split_once(": "));
    comments
        .filter(|(name, _)| names.iter().any(|call| call.name == *name))
        .map(|(_, why)| why)
        .next()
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
