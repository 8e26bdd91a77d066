//! The chain of rules that led from the input to the chosen program.

use super::{Studied, Study};
use crate::rules::Rule;
use indexmap::IndexMap;
use rustc_hash::FxHashSet;

impl Study<'_> {
    /// The rules that made or united terms on the way, in the order in which each first did.
    pub fn chain(&self) -> String {
        self.functions.iter().map(|function| self.chain_of(function)).collect()
    }

    fn chain_of(&self, Studied { name, history, derivation, .. }: &Studied) -> String {
        let terms = history.tables.rows().filter(|(_, row)| row.is_term());
        let makers: FxHashSet<_> = terms.filter_map(|(row, _)| history.maker(row)).collect();
        let mut uses = IndexMap::<usize, usize>::new();
        for &firing in &derivation.firings {
            if makers.contains(&firing) || history.unites(firing) {
                *uses.entry(history.rule(firing)).or_default() += 1;
            }
        }
        if uses.is_empty() {
            return format!("@{name} is computed as the input has it\n\n");
        }
        let rules = self.traced.all();
        let widest =
            |text: fn(&Rule) -> &String| uses.keys().map(|&rule| text(&rules[rule]).len()).max();
        let (names, groups) =
            (widest(|rule| &rule.name).unwrap_or(0), widest(|rule| &rule.group).unwrap_or(0));
        let mut text =
            format!("@{name}: the chain of rules from the input to the chosen program\n");
        for (step, (&rule, count)) in (1..).zip(&uses) {
            let (Rule { name, group, .. }, equation) = (&rules[rule], equation(&rules[rule]));
            let line = format!("{step:4}. {name:names$}  {group:groups$} {count:4}x  {equation}");
            text += line.trim_end();
            text += "\n";
        }
        text + "\n"
    }
}

/// The line of the comment above a rule that states its equation, if there is one.
fn equation(rule: &Rule) -> &str {
    let mut comments = rule.text.lines().filter_map(|line| line.strip_prefix(";; "));
    comments.find(|line| line.contains(" == ")).unwrap_or_default()
}
