//! Prints a counterexample.

use super::Instance;
use super::claims::Claim;
use super::model::Node;
use super::patterns::Scope;
use super::values::Any;
use crate::lang::Touch;

/// Operands below this depth print as `_`.
const DEEPEST_PRINTED: usize = 4;

impl Instance<'_> {
    pub(super) fn describe(&self, claim: &Claim, scope: &Scope) -> String {
        let (before, name, after) = claim.what;
        let mut text = format!("{before}`{name}`{after}");
        if let Some(sides @ [Any::Cell(..) | Any::Real(_) | Any::Shape(_) | Any::Text(_), _]) =
            self.difference
        {
            text +=
                &format!(": {} is not {}", self.printed(sides[0], 0), self.printed(sides[1], 0));
        }
        text += if self.is_ideal() {
            ", under --fast-math, where"
        } else {
            ", without --fast-math, where"
        };
        for (name, value) in scope {
            let name = if name.contains("--") { "its left side" } else { name };
            text += &format!("\n  {name} = {}", self.printed(*value, 0));
        }
        for (number, &tensor) in self.state.tensors.iter().enumerate() {
            text += &format!("\n  (term-of {number}) = {}", self.printed(tensor, 0));
        }
        text
    }

    pub(super) fn printed(&self, value: Any, depth: usize) -> String {
        match self.resolved(value) {
            Any::Bool(it) => it.to_string(),
            Any::Int(it) => it.to_string(),
            Any::Real(it) => format!("{it:?}"),
            Any::Text(it) => format!("{:?}", &*it),
            Any::Cell(_, None) => "undefined".into(),
            Any::Cell(ty, Some(bits)) => {
                ty.float_kind().map_or(bits.to_string(), |it| format!("{:?}", it.value_of(bits)))
            }
            Any::Index(it) => it.to_string(),
            Any::Shape(it) => it.to_string(),
            Any::Access(it) => it.to_string(),
            Any::Space(it) => it.to_string(),
            Any::Tile(it) => format!("{:?}", *it),
            Any::Effects(it) => {
                let shown = |touch: Touch| {
                    let verb = if touch.writes { "writes" } else { "reads" };
                    format!("({verb} {})", touch.at.map_or("_".into(), |at| at.to_string()))
                };
                Vec::from_iter(it.touches().map(shown)).join(" ")
            }
            Any::Term(term) if depth < DEEPEST_PRINTED => {
                let Node { name, fields } = &self.nodes[term];
                let fields: String =
                    fields.iter().map(|&it| format!(" {}", self.printed(it, depth + 1))).collect();
                format!(
                    "({}{fields})",
                    name.map_or(format!("tensor{term}"), |name| name.to_string())
                )
            }
            _ => "_".into(),
        }
    }
}
