//! Rules as facts and actions, whichever way they were written, and the calls in them.

use egglog::ast::{self, Action, Actions, Change, Command, Expr, Fact, Rewrite, Span};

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
    ast::Rule {
        body: [Fact::Eq(span.clone(), matched, lhs)].into_iter().chain(conditions).collect(),
        head: Actions::new(head),
        span,
        name,
        ruleset,
        eval_mode: Default::default(),
        no_decomp: false,
        include_subsumed: false,
    }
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
