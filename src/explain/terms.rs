//! An e-graph's rows as s-expressions, and patterns over them.

use super::Studied;
use crate::lang::{Access, Index, Shape, Space, Tile};
use crate::rules::trace::{Row, RowId, Tables};
use crate::{Error, Result};
use egglog::sort::{F, S};
use egglog::{ArcSort, EGraph, Value};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use symbolic_expressions::Sexp;
use symbolic_expressions::parser::parse_str;

/// Reading a pattern recurses into it.
const LONGEST_PATTERN: usize = 4096;
const WILDCARD: &str = "_";

pub struct Terms<'a> {
    egraph: &'a EGraph,
    pub tables: &'a Tables,
    pub classes: IndexMap<Value, Class, FxBuildHasher>,
}

pub struct Class {
    /// `$n` if the input's n-th term is the first in it, and else `c` and a number.
    pub name: String,
    pub rows: Vec<RowId>,
}

/// Reads `(Constructor field ...)`.
pub fn pattern(text: &str) -> Result<Sexp> {
    if text.len() > LONGEST_PATTERN {
        return Err(Error::new(format!("a term may have at most {LONGEST_PATTERN} bytes")));
    }
    // The parser stops after one expression, so the last word shows that nothing was left over.
    match parse_str(&format!("({text} end)")).and_then(|mut all| all.take_list()).as_deref() {
        Ok([term @ Sexp::List(parts), Sexp::String(end)])
            if end == "end" && parts.first().is_some_and(Sexp::is_string) =>
        {
            Ok(term.clone())
        }
        _ => Err(Error::new(format!(
            "`{text}` is not one term, such as `(Map2 arith.addf f32 _ _)`"
        ))),
    }
}

impl<'a> Terms<'a> {
    pub(super) fn of(function: &'a Studied) -> Self {
        let (egraph, tables) = (&function.egraph, &function.history.tables);
        let mut classes = IndexMap::<Value, Class, _>::default();
        for (id, row) in tables.rows().filter(|(_, row)| row.is_constructor()) {
            let name = format!("c{}", classes.len());
            classes.entry(row.output).or_insert(Class { name, rows: vec![] }).rows.push(id);
        }
        let mut terms = Self { egraph, tables, classes };
        for position in (0..function.saturated.source.terms.len()).rev() {
            if let Some(class) = terms.input(position) {
                terms.classes[&class].name = format!("${position}");
            }
        }
        terms
    }

    /// The class of one of the input's terms, unless that is dead or a write.
    pub fn input(&self, position: usize) -> Option<Value> {
        self.entry("input-term", self.egraph.base_to_value(position as i64)).map(|row| row.output)
    }

    pub fn entry(&self, function: &str, argument: Value) -> Option<Row<'a>> {
        self.tables.find(function, &[argument]).map(|row| self.tables.row(row))
    }

    pub fn value(&self, sort: &ArcSort, value: Value) -> Sexp {
        let graph = self.egraph;
        let text = match sort.name() {
            "String" => return graph.value_to_base::<S>(value).0.into(),
            "Tile" => return format!("{:?}", graph.value_to_base::<Tile>(value)).into(),
            "i64" => graph.value_to_base::<i64>(value).to_string(),
            "f64" => graph.value_to_base::<F>(value).0.to_string(),
            "bool" => graph.value_to_base::<bool>(value).to_string(),
            "Index" => format!("(index-of {})", graph.value_to_base::<Index>(value)),
            "Shape" => graph.value_to_base::<Shape>(value).to_string(),
            "Access" => graph.value_to_base::<Access>(value).to_string(),
            "Space" => graph.value_to_base::<Space>(value).to_string(),
            _ => self
                .classes
                .get(&value)
                .filter(|_| sort.is_eq_sort())
                .map_or(WILDCARD, |class| &class.name)
                .into(),
        };
        parse_str(&text).unwrap_or_else(|_| text.into())
    }

    /// As `value`, but a record such as a kernel's schedule is written out.
    pub fn spelled(&self, sort: &ArcSort, value: Value) -> Sexp {
        match self.classes.get(&value).filter(|_| sort.is_eq_sort()) {
            Some(class) => self.term(self.tables.row(class.rows[0])),
            None => self.value(sort, value),
        }
    }

    /// Its operands are named by their classes.
    pub fn term(&self, row: Row) -> Sexp {
        let mut term = Sexp::start(&row.schema.name);
        row.typed_fields().for_each(|(sort, field)| term.push(self.value(sort, field)));
        term
    }

    /// An operand's pattern is its class's name, or one of that class's terms. Last fields may be left out.
    pub fn fits(&self, pattern: &Sexp, row: Row) -> bool {
        let Some((Sexp::String(table), wanted)) =
            pattern.list().ok().and_then(|parts| parts.split_first())
        else {
            return false;
        };
        let field_fits =
            |(wanted, (sort, field)): (&Sexp, (&ArcSort, Value))| match self.classes.get(&field) {
                Some(class) if sort.is_eq_sort() && wanted.is_list() => {
                    class.rows.iter().any(|&row| self.fits(wanted, self.tables.row(row)))
                }
                _ => is_like(wanted, &self.value(sort, field)),
            };
        *table == row.schema.name
            && wanted.len() <= row.fields.len()
            && wanted.iter().zip(row.typed_fields()).all(field_fits)
    }
}

fn is_like(pattern: &Sexp, value: &Sexp) -> bool {
    match (pattern, value) {
        (Sexp::String(word), _) if word == WILDCARD => true,
        (Sexp::List(wanted), Sexp::List(parts)) => {
            wanted.len() == parts.len() && wanted.iter().zip(parts).all(|(a, b)| is_like(a, b))
        }
        _ => pattern == value,
    }
}
