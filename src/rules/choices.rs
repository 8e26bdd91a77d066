//! `(Force OFFER)` and `(Forbid OFFER)`. Both take offers away from extraction, by subsuming them.

use super::plain::{call, fresh, text};
use crate::lang::directives::{Directive, Verb, in_use};
use crate::{Error, Result};
use egglog::ast::{self, Action, Command, Expr, Fact, FunctionSubtype, Literal, Span};
use egglog::{EGraph, RawValues, Value, Write};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// The ways to compute a value. The other terms of a class only say where it lies or how it is cut.
const COMPUTING: [&str; 11] = [
    "Map1",
    "Map2",
    "Map3",
    "Reduce",
    "Recurrence",
    "Blockwise",
    "Provided",
    "Gather",
    "Padded",
    "Insert",
    "Call",
];
/// They stand as the input wrote them.
const NO_CHOICES: [&str; 12] = [
    "Const", "Number", "Size", "Op", "Get", "Param", "Entry", "For", "Carried", "If", "Load",
    "Store",
];
/// Each stands for a `KernelSchedule` whose other fields are 0.
const KERNEL_SCHEDULES: [&str; 2] = ["Schedule", "HintedSchedule"];
/// Each takes last what it schedules.
const WRAPPERS: [&str; 4] = ["Unrolled", "Pipelined", "Scheduled", "Balanced"];

/// By the rule, its verb and the constructor: how many offers it named.
pub type Counts = BTreeMap<(String, Verb, String), usize>;

fn directive(action: &Action) -> Option<(&Span, Verb, &[Expr])> {
    let Action::Expr(_, Expr::Call(span, verb, arguments)) = action else { return None };
    Some((span, verb.parse().ok()?, arguments))
}

pub fn only_directs(rule: &ast::Rule) -> bool {
    rule.head.0.iter().all(|action| directive(action).is_some())
}

/// A directive outside any rule concerns all that fits its pattern.
pub fn as_rule(command: &Command) -> Option<Command> {
    let Command::Action(action) = command else { return None };
    let (span, verb, [pattern]) = directive(action)? else { return None };
    let offer = fresh(span, "offer", 0);
    let action = Action::Expr(span.clone(), call(span, &verb.to_string(), vec![offer.clone()]));
    let body = vec![Fact::Eq(span.clone(), offer, pattern.clone())];
    Some(Command::Rule { rule: super::plain::rule(span, body, vec![action]) })
}

/// The call that an expression is or names, and whether the rule matched it.
fn offer<'a>(expr: &'a Expr, rule: &'a ast::Rule) -> Option<(&'a str, &'a [Expr], bool)> {
    let name = match expr {
        Expr::Call(_, table, fields) => return Some((table, fields, false)),
        Expr::Var(_, name) => name,
        Expr::Lit(..) => return None,
    };
    let made = rule.head.0.iter().find_map(|action| match action {
        Action::Let(_, own, Expr::Call(_, table, fields)) if own == name => {
            Some((&**table, &**fields, false))
        }
        _ => None,
    });
    let equal = |name: &str| {
        rule.body.iter().find_map(|fact| match fact {
            Fact::Eq(_, Expr::Var(_, own), other) | Fact::Eq(_, other, Expr::Var(_, own))
                if own == name && matches!(other, Expr::Call(..)) =>
            {
                Some(other)
            }
            _ => None,
        })
    };
    // `with_any_flags` may have put a variable in the call's place.
    let renamed = rule.body.iter().find_map(|fact| match fact {
        Fact::Eq(_, Expr::Var(_, a), Expr::Var(_, b)) if a == name => equal(b),
        Fact::Eq(_, Expr::Var(_, a), Expr::Var(_, b)) if b == name => equal(a),
        _ => None,
    });
    match renamed.or(equal(name)) {
        Some(Expr::Call(_, table, fields)) => Some((table, fields, true)),
        _ => made,
    }
}

fn is_choice(table: &str, graph: &EGraph) -> bool {
    let subtype = graph.get_function(table).map(|table| table.func_type().subtype);
    subtype == Some(FunctionSubtype::Constructor) && !NO_CHOICES.contains(&table)
}

/// Makes a rule force whatever it offers, so that `explain` can price that.
pub fn force_offers(rule: &mut ast::Rule, graph: &EGraph) {
    let offered = rule.head.0.iter().filter_map(|action| match action {
        Action::Union(_, _, term) => Some(term),
        Action::Expr(_, Expr::Call(_, table, fields)) if table == "OfferedSchedule" => {
            fields.last()
        }
        Action::Expr(_, fact @ Expr::Call(_, table, _)) => {
            KERNEL_SCHEDULES.contains(&&**table).then_some(fact)
        }
        _ => None,
    });
    let forced = offered
        .filter(|term| offer(term, rule).is_some_and(|(table, ..)| is_choice(table, graph)))
        .map(|term| call(&rule.span, &Verb::Force.to_string(), vec![term.clone()]));
    let forced: Vec<_> = forced.map(|it| Action::Expr(rule.span.clone(), it)).collect();
    rule.head.0.extend(forced);
}

/// Makes each of a rule's directives a row of a table. `name` is the one that users know it by.
pub fn record_directives(rule: &mut ast::Rule, name: &str, graph: &mut EGraph) -> Result<()> {
    let stated = rule.clone();
    for action in std::mem::take(&mut rule.head.0) {
        let Some((span, verb, arguments)) = directive(&action) else {
            rule.head.0.push(action);
            continue;
        };
        let named = if let [only] = arguments { offer(only, &stated) } else { None };
        let Some((constructor, fields, is_matched)) = named.filter(|it| is_choice(it.0, graph))
        else {
            return Err(Error::new(format!(
                "{span}\n`{verb}` takes one term, schedule or place that rules offer, or a variable that the rule equates with one"
            )));
        };
        let mut row = vec![text(span, name)];
        for field in fields {
            // An action cannot look a function up, as a fact can.
            if is_matched {
                let variable = fresh(span, "field", rule.body.len());
                rule.body.push(Fact::Eq(span.clone(), variable.clone(), field.clone()));
                row.push(variable);
            } else {
                row.push(field.clone());
            }
        }
        if verb == Verb::Force && !is_matched {
            rule.head.0.push(Action::Expr(span.clone(), call(span, constructor, fields.to_vec())));
        }
        let mut constructor = constructor;
        if KERNEL_SCHEDULES.contains(&constructor) {
            constructor = "KernelSchedule";
            let fields = graph.get_function(constructor).map_or(0, |it| it.func_type().input.len());
            row.resize(1 + fields, Expr::Lit(span.clone(), Literal::Int(0)));
        }
        let table = verb.table(constructor);
        if let (None, Some(own)) = (graph.get_function(&table), graph.get_function(constructor)) {
            let sorts = own.func_type().input.iter().map(|sort| sort.name());
            let inputs = ["String"].into_iter().chain(sorts).map(String::from).collect();
            let (span, name) = (span.clone(), table.clone());
            graph.run_program(vec![Command::Relation { span, name, inputs }])?;
        }
        rule.head.0.push(Action::Expr(span.clone(), call(span, &table, row)));
    }
    Ok(())
}

/// The rows of a table that are still on offer, each with its class.
fn rows(graph: &EGraph, table: &str) -> Result<Vec<(Vec<Value>, Value)>> {
    let mut rows = vec![];
    graph.constructor_enodes(table, |row| {
        rows.extend((!row.subsumed).then(|| (row.children.to_vec(), row.eclass)));
    })?;
    Ok(rows)
}

/// What the rows that compete with each other have in common.
type Subject = fn(&[Value], Value) -> Option<Value>;

/// The tables whose rows compete with one of this.
fn rivals(table: &str, graph: &EGraph, is_built_in: bool) -> (Vec<String>, Subject) {
    let sort_of = |name: &str| graph.get_function(name).map(|it| it.func_type().output.name());
    if WRAPPERS.contains(&table) {
        return (vec![table.into()], |fields, _| fields.last().copied());
    } else if table == "KernelSchedule" {
        return (vec![table.into()], |fields, _| fields.first().copied());
    } else if sort_of(table) == Some("Value") {
        // A user's constructor is lowered to a call.
        let ways = COMPUTING.into_iter().filter(|&way| is_built_in || way != "Call");
        return (ways.chain([table]).map(String::from).collect(), |_, class| Some(class));
    }
    let names = graph.functions_iter().map(|(name, _)| name);
    let alike = names.filter(|name| is_choice(name, graph) && sort_of(name) == sort_of(table));
    match alike.cloned().collect::<Vec<_>>() {
        // Each relation has a sort to itself.
        own if own.len() == 1 => (own, |fields, _| fields.first().copied()),
        all => (all, |_, class| Some(class)),
    }
}

/// Subsumes what is forbidden, and the rivals of what is forced. Extraction reads the directives
/// on `Stored` itself, since that names a way to share a tensor and not to compute it.
pub fn enforce(graph: &mut EGraph, is_built_in: impl Fn(&str) -> bool) -> Result<()> {
    let mut losers = vec![];
    for (verb, table) in in_use(graph).into_iter().filter(|(_, table)| table != "Stored") {
        let (fields, mut own) = (verb.offers(graph, &table)?, rows(graph, &table)?);
        own.retain(|(row, _)| fields.contains(row));
        if verb == Verb::Forbid {
            losers.extend(own.into_iter().map(|(row, _)| (table.clone(), row)));
            continue;
        }
        let (rivals, subject) = rivals(&table, graph, is_built_in(&table));
        let decided: FxHashSet<_> = own.iter().map(|(row, class)| subject(row, *class)).collect();
        for rival in rivals {
            let forced = Verb::Force.offers(graph, &rival)?;
            for (row, class) in rows(graph, &rival)? {
                if decided.contains(&subject(&row, class)) && !forced.contains(&row) {
                    losers.push((rival.clone(), row));
                }
            }
        }
    }
    if losers.is_empty() {
        return Ok(());
    }
    Ok(graph.update(|mut state| {
        losers.into_iter().try_for_each(|(table, row)| state.subsume(&table, RawValues(row)))
    })?)
}

pub fn count(graph: &EGraph) -> Result<Counts> {
    let mut counts = Counts::new();
    for (verb, table) in in_use(graph) {
        for Directive { rule, .. } in verb.directives(graph, &table)? {
            *counts.entry((rule, verb, table.clone())).or_default() += 1;
        }
    }
    Ok(counts)
}
