//! The analysis of each class: its interval and its linear form. Terms with one form are one class.

use super::interval::Interval;
use super::{Term, is_flag};
use crate::ir::{Linear, Value};
use egg::{Analysis, DidMerge, EGraph, Id, Language};
use rustc_hash::FxHashMap;

/// A longer sum is an atom, so that a chain of additions takes linear time.
const MOST_TERMS: usize = 8;

#[derive(Default)]
pub struct Facts {
    pub unknowns: Vec<Value>,
    classes: FxHashMap<Linear<Id>, Id>,
}

#[derive(Debug)]
pub struct Data {
    pub form: Linear<Id>,
    pub range: Interval,
    pub range_unless_it_wraps: Interval,
}

impl Data {
    fn of_constant(number: i64) -> Self {
        let range = Interval::point(number);
        Self { form: number.into(), range, range_unless_it_wraps: range }
    }

    pub fn constant(&self) -> Option<i64> {
        self.form.as_constant()
    }
}

impl Analysis<Term> for Facts {
    type Data = Data;

    fn make(graph: &mut EGraph<Term, Self>, term: &Term, class: Id) -> Data {
        let term = &term.clone().map_children(|child| graph.find(child));
        let form = |class: Id| &graph[class].data.form;
        let form = match *term {
            Term::Add([a, b]) => Some(form(a).plus(1, form(b))),
            Term::Sub([a, b]) => Some(form(a).plus(-1, form(b))),
            Term::Mul([a, b]) => form(a).product(form(b)),
            _ => None,
        };
        let form = form.filter(|form| form.terms().len() <= MOST_TERMS);
        let any = match *term {
            Term::Unknown(nth) if is_flag(graph.analysis.unknowns[nth].ty()) => Interval::FLAG,
            _ => Interval::ANY,
        };
        let range =
            Interval::of(term, |class| graph[class].data.range).map_or(any, Interval::wrapped);
        let constant = range.as_point().map(|number| number as i64);
        if let Some(number) = constant.or(form.as_ref().and_then(Linear::as_constant)) {
            return Data::of_constant(number);
        }
        let unwrapped = Interval::of(term, |class| graph[class].data.range_unless_it_wraps);
        Data {
            form: form.unwrap_or_else(|| Linear::atom(class)),
            range,
            range_unless_it_wraps: unwrapped.map_or(any, Interval::clamped),
        }
    }

    /// The first is the older class, whose form later terms are made of, unless the other is a new constant.
    fn merge(&mut self, older: &mut Data, newer: Data) -> DidMerge {
        let is_constant = older.constant().is_none() && newer.constant().is_some();
        if is_constant {
            *older = newer;
        }
        DidMerge(is_constant, !is_constant)
    }

    fn modify(graph: &mut EGraph<Term, Self>, class: Id) {
        let form = graph[class].data.form.clone();
        let (equal, is_constant) = match form.as_constant() {
            Some(number) => (graph.add(Term::Number(number)), true),
            None => (*graph.analysis.classes.entry(form).or_insert(class), false),
        };
        graph.union(equal, class);
        // The oldest term is the simplest, and the only one that rules need.
        let terms = &mut graph[class].nodes;
        terms.retain(|term| !is_constant || matches!(term, Term::Number(_)));
        terms.truncate(1);
    }
}
