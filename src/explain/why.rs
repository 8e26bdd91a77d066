//! Shows how the terms and facts that fit a pattern came to be.

use super::terms::{Terms, pattern};
use super::{Studied, Study};
use crate::rules::Rule;
use crate::rules::trace::RowId;
use crate::{Error, Result};
use rustc_hash::FxHashSet;

const MOST_SHOWN: usize = 5;
/// Any term that is printed can be asked about in its turn.
const DEEPEST: usize = 4;

struct Tree<'a> {
    function: &'a Studied,
    terms: &'a Terms<'a>,
    rules: &'a [Rule],
    shown: FxHashSet<RowId>,
    text: String,
}

impl Study<'_> {
    /// `term` is an s-expression, in which `_` stands for anything.
    pub fn why(&self, term: &str) -> Result<String> {
        let (pattern, mut text) = (pattern(term)?, String::new());
        for function in &self.functions {
            let (terms, table) =
                (Terms::of(function), pattern.list_name().map_or("", String::as_str));
            if terms.tables.schema(table).is_none() {
                return Err(Error::new(format!(
                    "no constructor, relation or function is named `{table}`"
                )));
            }
            let fitting = terms.tables.rows().filter(|(_, row)| terms.fits(&pattern, *row));
            let (chosen, others): (Vec<_>, Vec<_>) =
                fitting.map(|(id, _)| id).partition(|id| function.derivation.rows.contains(id));
            let (name, count) = (&function.name, chosen.len() + others.len());
            text += &format!("@{name}: {count} in the e-graph, {} chosen\n\n", chosen.len());
            for &row in chosen.iter().chain(&others).take(MOST_SHOWN) {
                let (rules, shown) = (self.traced.all(), FxHashSet::default());
                let mut tree = Tree { function, terms: &terms, rules, shown, text: String::new() };
                tree.add(row, 0);
                text += &(tree.text + "\n");
            }
        }
        Ok(text)
    }
}

impl Tree<'_> {
    fn add(&mut self, id: RowId, depth: usize) {
        let (history, row) = (&self.function.history, self.terms.tables.row(id));
        let mut line = format!("{}{}", "  ".repeat(depth), self.terms.term(row));
        if row.is_term() || !row.is_constructor() {
            line += &format!(" = {}", self.terms.value(&row.schema.output, row.output));
        }
        let origin = history.maker(id).map_or("given".into(), |firing| {
            format!("by {}", self.rules[history.rule(firing)].name)
        });
        let chosen = if self.function.derivation.rows.contains(&id) { ", chosen" } else { "" };
        self.text += &format!("{line}  ; {origin}{chosen}\n");
        if let Some(firing) = history.maker(id).filter(|_| depth < DEEPEST && self.shown.insert(id))
        {
            for premise in history.premises(firing) {
                // Shapes, types and the target would crowd out the rest.
                if self.terms.tables.row(premise.row).is_constructor() {
                    self.add(premise.row, depth + 1);
                }
            }
        }
    }
}
