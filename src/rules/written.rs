//! Shapes, accesses, spaces and indices in a user's rule, written as `--emit sexp` prints them.
//!
//! They are values and not terms, so egglog can compute them but cannot match their parts. Where a
//! rule would match one, it is given a variable, and facts that compare its printed form.

use super::plain::{call, fresh, text};
use crate::lang::{Access, Index, Row, Shape};
use crate::{Error, Result};
use egglog::ast::{self, Expr, Fact, Literal, Span};
use egglog::constraint::{self, Constraint, TypeConstraint};
use egglog::sort::BaseValues;
use egglog::{ArcSort, AtomTerm, Core, EGraph, Primitive, PurePrim, PureState, TypeInfo, Value};
use regex_lite::Regex;
use std::fmt::Display;
use std::sync::LazyLock;

/// Takes a template, a value, and `n`. It gives the n-th number that is read, or 0 if `n` is 0.
pub const READ: &str = "read written";
/// In a template, these stand for an integer to read and for anything.
const NUMBER: &str = "#";
const ANYTHING: &str = "_";
const MOST_RANK: usize = 64;

static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[()]|[^()\s]+").expect("it is valid"));
/// A run-time number, or a loop's index.
static UNKNOWN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(\$\d+|i\d+\.\d+)$").expect("it is valid"));

pub fn read(template: &str, value: impl Display, nth: i64) -> Option<i64> {
    let (printed, mut numbers) = (value.to_string(), vec![0]);
    let mut tokens = TOKEN.find_iter(&printed).map(|token| token.as_str());
    for wanted in TOKEN.find_iter(template) {
        let first = tokens.next()?;
        match wanted.as_str() {
            NUMBER => numbers.push(first.parse().ok()?),
            ANYTHING if first != ")" => {
                let mut depth = i32::from(first == "(");
                while depth > 0 {
                    let token = tokens.next()?;
                    depth += i32::from(token == "(") - i32::from(token == ")");
                }
            }
            word => (word == first).then_some(())?,
        }
    }
    numbers.get(usize::try_from(nth).ok()?).copied()
}

fn has_variable(expr: &Expr, test: impl Fn(&str) -> bool) -> bool {
    let mut found = false;
    expr.walk(&mut |_| {}, &mut |inner| found |= matches!(inner, Expr::Var(_, name) if test(name)));
    found
}

fn is_run_time(expr: &Expr) -> bool {
    has_variable(expr, |name| UNKNOWN.is_match(name))
}

/// The primitive takes the numbers of all rows, one after another.
pub fn without_rows(expr: Expr) -> Expr {
    let numbers = |field: Expr| match field {
        Expr::Call(_, name, numbers) if name == "row" => numbers,
        other => vec![other],
    };
    match expr {
        Expr::Call(span, name, fields) if name == "access-of" => {
            Expr::Call(span, name, fields.into_iter().flat_map(numbers).collect())
        }
        other => other,
    }
}

struct Matcher<'a> {
    graph: &'a EGraph,
    facts: Vec<Fact>,
    /// Each form that is matched, and its variable.
    forms: Vec<(String, Expr)>,
}

impl Matcher<'_> {
    fn is_table(&self, name: &str) -> bool {
        self.graph.get_function(name).is_some()
    }

    fn is_space(&self, name: &str) -> bool {
        matches!(name, "threads" | "serial") && !self.is_table(name)
    }

    /// Whether it cannot simply be computed first.
    fn is_pattern(&self, expr: &Expr) -> bool {
        let Expr::Call(_, name, _) = expr else { return false };
        let is_form = matches!(&**name, "shape-of" | "access-of" | "index-of");
        self.is_space(name) || is_form && has_variable(expr, |_| true)
    }

    /// `is_given` if a table or another side of an equation gives its value.
    fn expr(&mut self, expr: Expr, is_given: bool) -> Expr {
        let is_matched = is_given && self.is_pattern(&expr);
        let form = is_matched.then(|| expr.to_string());
        let Expr::Call(span, name, mut fields) = expr else { return expr };
        let Some(form) = form else {
            let is_table = self.is_table(&name);
            let fields = fields.into_iter().map(|field| self.expr(field, is_table)).collect();
            return without_rows(Expr::Call(span, name, fields));
        };
        let (variable, mut numbers) = (fresh(&span, "form", self.forms.len()), vec![]);
        self.forms.push((form, variable.clone()));
        let mut template = format!("({name}");
        for function in ["access-source", "access-shape"] {
            if name == "access-of" && !fields.is_empty() {
                let (shape, own) =
                    (fields.remove(0), call(&span, function, vec![variable.clone()]));
                let shape = self.expr(shape, true);
                self.facts.push(Fact::Eq(span.clone(), shape, own));
                template += " _";
            }
        }
        template.extend(fields.iter().map(|field| self.template(field, &mut numbers)));
        let template = match template.strip_prefix("(index-of") {
            Some(index) => index.into(),
            None => template + ")",
        };
        let integer = |number: usize| Expr::Lit(span.clone(), Literal::Int(number as i64));
        for (nth, number) in [integer(0)].into_iter().chain(numbers).enumerate() {
            let read =
                call(&span, READ, vec![text(&span, &template), variable.clone(), integer(nth)]);
            self.facts.push(Fact::Eq(span.clone(), number, read));
        }
        variable
    }

    fn template(&self, part: &Expr, numbers: &mut Vec<Expr>) -> String {
        match part {
            Expr::Var(_, name) if self.graph.parser.symbol_gen.is_reserved(name) => {
                format!(" {ANYTHING}")
            }
            Expr::Call(_, name, parts) if name == "row" || is_run_time(part) => {
                let parts: String = parts.iter().map(|it| self.template(it, numbers)).collect();
                format!(" ({name}{parts})")
            }
            _ if matches!(part, Expr::Lit(_, Literal::Int(_))) || is_run_time(part) => {
                format!(" {part}")
            }
            _ => {
                numbers.push(part.clone());
                format!(" {NUMBER}")
            }
        }
    }

    /// Whether the facts give a side of an equation its value, without the forms among them.
    fn is_given(&self, side: &Expr, body: &[Fact]) -> bool {
        let is_it = |expr: &Expr| expr.to_string() == side.to_string();
        let is_computed = |expr: &Expr| matches!(expr, Expr::Call(..)) && !self.is_pattern(expr);
        let mut calls = super::plain::matched(body).into_iter();
        is_computed(side)
            || calls.any(|it| self.is_table(&it.name) && it.arguments.iter().any(is_it))
            || body.iter().any(|fact| {
                matches!(fact, Fact::Eq(_, a, b) if is_it(a) && is_computed(b) || is_it(b) && is_computed(a))
            })
    }

    /// An action has only what the facts matched, and what can be computed from numbers.
    fn made(&mut self, expr: Expr) -> Result<Expr> {
        let Expr::Call(span, name, fields) = &expr else { return Ok(expr) };
        if self.is_pattern(&expr) && (self.is_space(name) || is_run_time(&expr)) {
            let form = expr.to_string();
            let mut same = self.forms.iter().filter(|(text, _)| *text == form).map(|it| &it.1);
            let first = same.next().ok_or_else(|| {
                Error::new(format!(
                    "{span}\nonly a rule that matches this too, written alike, can use it; or compute it with functions"
                ))
            })?;
            self.facts.extend(same.map(|it| Fact::Eq(span.clone(), first.clone(), it.clone())));
            return Ok(first.clone());
        }
        let fields = fields.iter().map(|field| self.made(field.clone())).collect::<Result<_>>()?;
        Ok(without_rows(call(span, name, fields)))
    }
}

pub fn match_forms(rule: &mut ast::Rule, graph: &EGraph) -> Result<()> {
    let (mut matcher, body) = (Matcher { graph, facts: vec![], forms: vec![] }, rule.body.clone());
    for fact in &mut rule.body {
        match fact {
            Fact::Fact(expr) => *expr = matcher.expr(expr.clone(), false),
            Fact::Eq(_, left, right) => {
                let is_given =
                    |own, other| matcher.is_pattern(own) && matcher.is_given(other, &body);
                let given = (is_given(left, right), is_given(right, left));
                *left = matcher.expr(left.clone(), given.0);
                *right = matcher.expr(right.clone(), given.1);
            }
        }
    }
    for action in &mut rule.head.0 {
        use ast::GenericAction::{Change, Let, Panic, Set, Union};
        let exprs = match action {
            Let(_, _, expr) | ast::Action::Expr(_, expr) => vec![expr],
            Union(_, left, right) => vec![left, right],
            Set(_, _, key, value) => key.iter_mut().chain([value]).collect(),
            Change(_, _, _, fields) => fields.iter_mut().collect(),
            Panic(..) => vec![],
        };
        for expr in exprs {
            *expr = matcher.made(expr.clone())?;
        }
    }
    rule.body.extend(matcher.facts);
    Ok(())
}

/// It takes some shapes, and then any number of integers.
#[derive(Clone)]
struct Variadic {
    name: &'static str,
    shapes: usize,
    /// Of a shape, an integer and the result.
    sorts: [ArcSort; 3],
    apply: fn(&BaseValues, &[Shape], &[i64]) -> Option<Value>,
}

fn shape_of(values: &BaseValues, _: &[Shape], sizes: &[i64]) -> Option<Value> {
    (sizes.len() <= MOST_RANK && sizes.iter().all(|&size| size >= 0))
        .then(|| values.get::<Shape>(sizes.iter().map(|&size| Index::from(size)).collect()))
}

fn access_of(values: &BaseValues, shapes: &[Shape], numbers: &[i64]) -> Option<Value> {
    let [source, shape] = shapes else { return None };
    let row = |row: &[i64]| Row { offset: row[0].into(), steps: row[1..].to_vec() };
    let rows = numbers.chunks(shape.len() + 1).map(row).collect();
    (numbers.len() == source.len() * (shape.len() + 1))
        .then(|| values.get(Access::new(source, shape, rows)))
}

pub fn register(graph: &mut EGraph) {
    let shape = graph.get_arcsort_for_value_type::<Shape>();
    let sorts = |result| [shape.clone(), graph.get_arcsort_for_value_type::<i64>(), result];
    let access = sorts(graph.get_arcsort_for_value_type::<Access>());
    for primitive in [
        Variadic { name: "shape-of", shapes: 0, sorts: sorts(shape.clone()), apply: shape_of },
        Variadic { name: "access-of", shapes: 2, sorts: access, apply: access_of },
    ] {
        graph.add_pure_primitive(primitive, None);
    }
}

impl Primitive for Variadic {
    fn name(&self) -> &str {
        self.name
    }

    fn get_type_constraints(&self, _: &Span) -> Box<dyn TypeConstraint> {
        Box::new(self.clone())
    }
}

impl TypeConstraint for Variadic {
    fn get(&self, terms: &[AtomTerm], _: &TypeInfo) -> Vec<Box<dyn Constraint<AtomTerm, ArcSort>>> {
        let sort =
            |nth: usize| if nth + 1 == terms.len() { 2 } else { usize::from(nth >= self.shapes) };
        let assigned = |(nth, term): (usize, &AtomTerm)| {
            constraint::assign(term.clone(), self.sorts[sort(nth)].clone())
        };
        terms.iter().enumerate().map(assigned).collect()
    }
}

impl PurePrim for Variadic {
    fn apply<'a, 'db>(&self, state: PureState<'a, 'db>, args: &[Value]) -> Option<Value> {
        let (values, (shapes, numbers)) =
            (state.base_values(), args.split_at_checked(self.shapes)?);
        let shapes: Vec<Shape> = shapes.iter().map(|&shape| values.unwrap(shape)).collect();
        let numbers: Vec<i64> = numbers.iter().map(|&number| values.unwrap(number)).collect();
        numbers.iter().all(|number| number.unsigned_abs() < 1 << 31).then_some(())?;
        (self.apply)(values, &shapes, &numbers)
    }
}
