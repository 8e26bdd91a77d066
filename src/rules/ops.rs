//! Lets the name of an op in a user's pattern stand for that op in either operand order, and with any flags.

use super::choices::only_directs;
use super::plain::{call, fresh, matched, text};
use crate::Result;
use crate::lang::ScalarOp;
use egglog::ast::{self, Action, Command, Expr, Fact, Literal, Span};
use egglog::sort::S;
use egglog::{EGraph, Value};

/// Each doubles the rule.
const MOST_COMMUTED: usize = 6;
/// The terms that were matched by their ops' names, with those ops.
const MATCHED: &str = "matched by name";
pub const WITHOUT_PERMISSIONS: &str = "without permissions";

pub fn declaration() -> Command {
    let inputs = vec!["Value".into(), "String".into()];
    Command::Relation { span: egglog::span!(), name: MATCHED.into(), inputs }
}

fn stated_op<'a>(table: &str, fields: &'a [Expr]) -> Option<(&'a Span, ScalarOp)> {
    match (table, fields) {
        ("Map1" | "Map2" | "Map3" | "Reduce", [Expr::Lit(span, Literal::String(op)), ..]) => {
            Some((span, ScalarOp::named(op)?))
        }
        _ => None,
    }
}

/// The rule as it is written, then with each other order of its commutative ops' operands.
pub fn in_any_order(rule: ast::Rule) -> Vec<ast::Rule> {
    let mut variables = vec![];
    rule.body.iter().for_each(|fact| fact.visit_vars(&mut |_, name| variables.push(name.clone())));
    let is_free = |operand: &Expr| matches!(operand, Expr::Var(_, name) if variables.iter().filter(|it| *it == name).count() == 1);
    let commuted = |it: &super::plain::Call| {
        let ("Map2", [_, _, left, right]) = (&*it.name, &it.arguments[..]) else { return None };
        let (span, op) = stated_op(&it.name, &it.arguments)?;
        let is_symmetric = is_free(left) && is_free(right) || left.to_string() == right.to_string();
        (op.commutes() && !is_symmetric).then(|| span.clone())
    };
    let ops: Vec<Span> =
        matched(&rule.body).iter().rev().filter_map(commuted).take(MOST_COMMUTED).collect();
    let variant = |order: usize| {
        let swap = |table: &str, fields: &mut [Expr]| {
            let nth =
                stated_op(table, fields).and_then(|(at, _)| ops.iter().position(|it| it == at));
            if nth.is_some_and(|nth| order >> nth & 1 == 1) {
                fields.swap(2, 3);
            }
        };
        let mut rule = rule.clone().visit_exprs(&mut |mut expr| {
            if let Expr::Call(_, table, fields) = &mut expr {
                swap(table, fields);
            }
            expr
        });
        for action in &mut rule.head.0 {
            if let Action::Change(_, _, table, fields) = action {
                swap(table, fields);
            }
        }
        rule.name.extend((order > 0).then(|| format!(" in order {order}")));
        rule
    };
    (0..1 << ops.len()).map(variant).collect()
}

/// Makes the ops of a rule's facts match whatever the input permits them. Returns the actions
/// that tell `matched_with_flags`, unless the rule cannot make anything equal.
pub fn with_any_flags(rule: &mut ast::Rule) -> Vec<Action> {
    let (mut facts, mut actions) = (vec![], vec![]);
    let mut open = |mut expr: Expr| {
        let Expr::Call(span, table, fields) = &mut expr else { return expr };
        let Some((_, op)) = stated_op(table, fields).filter(|(_, op)| !op.has_permissions()) else {
            return expr;
        };
        let (span, number) = (span.clone(), actions.len());
        let (flagged, term) = (fresh(&span, "op", number), fresh(&span, "term", number));
        fields[0] = flagged.clone();
        let plain = call(&span, WITHOUT_PERMISSIONS, vec![flagged.clone()]);
        facts.push(Fact::Eq(span.clone(), text(&span, &op.to_string()), plain));
        actions.push(Action::Expr(span.clone(), call(&span, MATCHED, vec![term.clone(), flagged])));
        facts.push(Fact::Eq(span, term.clone(), expr));
        term
    };
    let body = std::mem::take(&mut rule.body).into_iter().map(|fact| fact.visit_exprs(&mut open));
    rule.body = body.filter(|fact| !matches!(fact, Fact::Fact(Expr::Var(..)))).collect();
    rule.body.extend(facts);
    if only_directs(rule) { vec![] } else { actions }
}

/// The classes in which a rule took an op that has flags for the one that has none.
pub fn matched_with_flags(graph: &EGraph) -> Result<Vec<(Value, ScalarOp)>> {
    let mut found = vec![];
    if graph.get_function(MATCHED).is_some() {
        graph.constructor_enodes(MATCHED, |row| {
            let op = ScalarOp::named(&graph.value_to_base::<S>(row.children[1]));
            found.extend(op.filter(|op| op.has_permissions()).map(|op| (row.children[0], op)));
        })?;
    }
    Ok(found)
}
