//! Rules as facts and actions, whichever way they were written, and the calls in them.

use crate::{Error, Result};
use egglog::EGraph;
use egglog::ast::{self, Action, Actions, Change, Command, Expr, Fact, Literal, Rewrite, Span};
use rustc_hash::FxHashSet;

/// Names what a rewrite matches.
const MATCHED: &str = "left--side";

/// A call of a constructor, a relation or a function.
#[derive(Clone)]
pub struct Call {
    pub name: String,
    pub arguments: Vec<Expr>,
}

pub fn call(span: &Span, name: &str, arguments: Vec<Expr>) -> Expr {
    Expr::Call(span.clone(), name.into(), arguments)
}

pub fn text(span: &Span, text: &str) -> Expr {
    Expr::Lit(span.clone(), Literal::String(text.into()))
}

/// A variable whose name holds a space, so that no rule file has it.
pub fn fresh(span: &Span, role: &str, number: usize) -> Expr {
    Expr::Var(span.clone(), format!("{role} {number}"))
}

/// The fields of a command `(name "first" "second")`, or `None` for a command of another name.
pub fn two_texts<'a>(
    command: &'a Command,
    name: &str,
) -> Result<Option<(&'a Span, &'a str, &'a str)>> {
    let Command::Action(Action::Expr(_, Expr::Call(span, head, fields))) = command else {
        return Ok(None);
    };
    match &fields[..] {
        _ if head != name => Ok(None),
        [Expr::Lit(_, Literal::String(first)), Expr::Lit(_, Literal::String(second))] => {
            Ok(Some((span, first, second)))
        }
        _ => Err(Error::new(format!("{span}\n`{name}` takes two strings"))),
    }
}

/// With no name, and in no group.
pub fn rule(span: &Span, body: Vec<Fact>, head: Vec<Action>) -> ast::Rule {
    ast::Rule {
        span: span.clone(),
        body,
        head: Actions::new(head),
        name: String::new(),
        ruleset: String::new(),
        eval_mode: Default::default(),
        no_decomp: false,
        include_subsumed: false,
    }
}

/// One for a `rule` or a `rewrite`, two for a `birewrite`, and none for any other command.
pub fn plain_rules(command: Command) -> Vec<ast::Rule> {
    match command {
        Command::Rule { rule } => vec![rule],
        Command::Rewrite(group, rewrite, subsumes) => vec![plain(group, rewrite, subsumes)],
        Command::BiRewrite(group, rewrite) => {
            let Rewrite { lhs, rhs, name, .. } = rewrite.clone();
            let back = Rewrite { lhs: rhs, rhs: lhs, name: format!("{name}<="), ..rewrite.clone() };
            let forth = Rewrite { name: format!("{name}=>"), ..rewrite };
            vec![plain(group.clone(), forth, false), plain(group, back, false)]
        }
        _ => vec![],
    }
}

fn plain(ruleset: String, rewrite: Rewrite, subsumes: bool) -> ast::Rule {
    let Rewrite { span, lhs, rhs, conditions, name } = rewrite;
    let matched = Expr::Var(span.clone(), MATCHED.into());
    let mut head = vec![Action::Union(span.clone(), matched.clone(), rhs)];
    if let (true, Expr::Call(_, table, arguments)) = (subsumes, &lhs) {
        head.push(Action::Change(span.clone(), Change::Subsume, table.clone(), arguments.clone()));
    }
    let body = [Fact::Eq(span.clone(), matched, lhs)].into_iter().chain(conditions).collect();
    ast::Rule { name, ruleset, ..rule(&span, body, head) }
}

/// Inner calls come first.
pub fn calls<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Vec<Call> {
    let mut found = vec![];
    for expr in exprs {
        expr.walk(&mut |_| {}, &mut |inner| {
            if let Expr::Call(_, name, arguments) = inner {
                found.push(Call { name: name.clone(), arguments: arguments.clone() });
            }
        });
    }
    found
}

pub fn matched(facts: &[Fact]) -> Vec<Call> {
    calls(facts.iter().flat_map(|fact| match fact {
        Fact::Eq(_, left, right) => vec![left, right],
        Fact::Fact(expr) => vec![expr],
    }))
}

pub fn made(actions: &[Action]) -> Vec<Call> {
    let of = |action: &Action| match action {
        Action::Let(_, _, expr) | Action::Expr(_, expr) => calls([expr]),
        Action::Union(_, left, right) => calls([left, right]),
        Action::Set(span, table, arguments, value) => {
            calls([value, &call(span, table, arguments.clone())])
        }
        Action::Change(..) | Action::Panic(..) => vec![],
    };
    actions.iter().flat_map(of).collect()
}

/// egglog computes primitives in the order in which they are written, and panics at an argument that
/// has no value yet. This keeps that order, but makes a fact wait for the variables that it needs.
pub fn in_dependency_order(mut facts: Vec<Fact>, graph: &EGraph) -> Vec<Fact> {
    let variables = |fact: &Fact, of_tables: bool| {
        let calls = matched(std::slice::from_ref(fact)).into_iter();
        let fields = calls.filter(|it| graph.get_function(&it.name).is_some() == of_tables);
        Vec::from_iter(fields.flat_map(|it| it.arguments).filter_map(|field| match field {
            Expr::Var(_, name) => Some(name),
            _ => None,
        }))
    };
    let mut known: FxHashSet<String> = facts.iter().flat_map(|it| variables(it, true)).collect();
    let mut ordered = vec![];
    while !facts.is_empty() {
        let is_ready = |fact: &Fact| match fact {
            Fact::Eq(_, Expr::Var(_, a), Expr::Var(_, b)) => known.contains(a) || known.contains(b),
            _ => variables(fact, false)
                .iter()
                .all(|name| known.contains(name) || graph.get_function(name).is_some()),
        };
        let next = facts.remove(facts.iter().position(is_ready).unwrap_or(0));
        next.visit_vars(&mut |_, name| _ = known.insert(name.clone()));
        ordered.push(next);
    }
    ordered
}
