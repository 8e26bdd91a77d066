//! What the rule files state, as facts and actions, before anything is added to run them.

use super::literals::with_sign_of_zero;
use super::load::{USER, load};
use super::plain::{plain_rules, rule};
use super::{Rule, choices, guards::Guard, written};
use crate::text::without_mark;
use crate::{Options, Result};
use egglog::EGraph;
use egglog::ast::{self, Action, Command};

pub struct Statement {
    pub rule: Rule,
    /// None for a `Lowering`.
    pub directions: Vec<ast::Rule>,
}

/// Every rule, then each fact that a user's file states outright. The e-graph has the files' declarations.
pub fn statements(options: &Options) -> Result<(EGraph, Vec<Statement>)> {
    let loaded = load(&|rule| !rule.is_built_in, false, options)?;
    let (mut graph, mut all) = (loaded.graph, vec![]);
    let mut parse = |name: &str, text: &str| {
        let commands = graph.parse_program(Some(name.into()), text)?.into_iter();
        let plain =
            |it: Command| choices::as_rule(&it).unwrap_or(it).visit_exprs(&mut with_sign_of_zero);
        Result::Ok(Vec::from_iter(
            commands.map(|it| plain(it).visit_exprs(&mut written::without_rows)),
        ))
    };
    for rule in loaded.rules {
        let directions = parse(&rule.file, &rule.text)?.into_iter().flat_map(plain_rules).collect();
        all.push(Statement { rule, directions });
    }
    for file in &options.rule_files {
        for command in
            parse(&file.name, &without_mark(&file.text).replace("\r\n", "\n").replace('\r', "\n"))?
        {
            let is_guard = Guard::of(&command)?.is_some();
            let Command::Action(action) = command else { continue };
            let (Action::Let(span, ..)
            | Action::Set(span, ..)
            | Action::Change(span, ..)
            | Action::Union(span, ..)
            | Action::Panic(span, _)
            | Action::Expr(span, _)) = &action;
            let own = Rule::at(span, "", USER, false);
            if !is_guard
                && !all.iter().any(|it| {
                    it.rule.file == own.file && it.rule.text == own.text && it.directions.is_empty()
                })
            {
                all.push(Statement {
                    rule: own,
                    directions: vec![rule(span, vec![], vec![action.clone()])],
                });
            }
        }
    }
    Ok((graph, all))
}
