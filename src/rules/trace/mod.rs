//! Makes rules log each match: the rows that it rests on, those that it adds, and what it unites.

mod history;
mod tables;

pub use history::{Firing, History};
pub use tables::{Row, RowId, Tables};

use super::hooks::LOG;
use super::plain::{Call, call, calls, made, matched};
use egglog::ast::{self, Action, Expr, Fact, FunctionSubtype, Literal, Span};
use egglog::{EGraph, Value};
use std::cell::RefCell;

/// The order in which one rule logs values. A row is its fields and, if it is a constructor's, its class.
#[derive(Clone, Default)]
pub struct Layout {
    /// A position in `Rules::all`.
    rule: usize,
    /// The tables of the rows that it matches.
    premises: Vec<String>,
    /// Those of the rows that it adds. After them comes each pair of classes that it unites.
    conclusions: Vec<String>,
}

/// Matches in the order in which they were applied.
#[derive(Default)]
struct Log {
    /// Each one's layout, and where its values end.
    entries: Vec<(usize, usize)>,
    values: Vec<Value>,
}

thread_local! {
    static WRITTEN: RefCell<Log> = RefCell::default();
}

pub(super) fn log(layout: usize, values: &[Value]) {
    WRITTEN.with_borrow_mut(|log| {
        log.values.extend_from_slice(values);
        log.entries.push((layout, log.values.len()));
    });
}

impl Log {
    /// What rules log on this thread while the job runs.
    fn during(job: impl FnOnce() -> crate::Result<()>) -> crate::Result<Self> {
        let outcome = job();
        let log = WRITTEN.take();
        outcome.map(|()| log)
    }

    fn entry(&self, number: usize) -> (usize, &[Value]) {
        let start = number.checked_sub(1).map_or(0, |before| self.entries[before].1);
        let (layout, end) = self.entries[number];
        (layout, &self.values[start..end])
    }
}

/// The tables among these calls, with what to log of each appended to `logged`.
fn rows(all: Vec<Call>, span: &Span, graph: &EGraph, logged: &mut Vec<Expr>) -> Vec<String> {
    let subtype = |name: &str| graph.get_function(name).map(|table| table.func_type().subtype);
    let mut tables = vec![];
    for Call { name, arguments } in all {
        // An action may not look a function up, so a row whose fields do that goes unseen.
        let looks_up = |inner: &Call| subtype(&inner.name) == Some(FunctionSubtype::Custom);
        if subtype(&name).is_none() || calls(&arguments).iter().any(looks_up) {
            continue;
        }
        logged.extend(arguments.clone());
        if subtype(&name) == Some(FunctionSubtype::Constructor) {
            logged.push(call(span, &name, arguments));
        }
        tables.push(name);
    }
    tables
}

fn log_action(span: &Span, layout: usize, mut values: Vec<Expr>) -> Action {
    values.insert(0, Expr::Lit(span.clone(), Literal::Int(layout as i64)));
    Action::Expr(span.clone(), call(span, LOG, values))
}

/// `number` is the rule's position in `Rules::all`, and `layout` that of the result among the layouts.
pub(super) fn instrument(
    rule: &mut ast::Rule,
    number: usize,
    layout: usize,
    graph: &EGraph,
) -> Layout {
    let mut logged = vec![];
    let premises = rows(matched(&rule.body), &rule.span, graph, &mut logged);
    let conclusions = rows(made(&rule.head.0), &rule.span, graph, &mut logged);
    for action in &rule.head.0 {
        if let Action::Union(_, left, right) = action {
            logged.extend([left.clone(), right.clone()]);
        }
    }
    rule.head.0.push(log_action(&rule.span, layout, logged));
    Layout { rule: number, premises, conclusions }
}

/// One way in which some facts hold.
pub struct Match {
    /// The values of the variables that were asked for.
    pub bindings: Vec<Value>,
    pub rows: Vec<RowId>,
}

/// Every way in which the facts hold in a saturated e-graph, which stays as it is.
pub fn query(
    graph: &mut EGraph,
    tables: &Tables,
    facts: &[Fact],
    variables: &[Expr],
) -> crate::Result<Vec<Match>> {
    let (span, mut logged) = (egglog::span!(), variables.to_vec());
    let premises = rows(matched(facts), &span, graph, &mut logged);
    let queries: &mut Queries = graph.extension_state_or_default();
    queries.0 += 1;
    let name = format!("query {}", queries.0);
    let rule = ast::Rule {
        head: ast::Actions::singleton(log_action(&span, 0, logged)),
        body: facts.to_vec(),
        name: name.clone(),
        ruleset: name.clone(),
        span: span.clone(),
        eval_mode: Default::default(),
        no_decomp: false,
        include_subsumed: false,
    };
    graph.run_program(vec![
        ast::Command::AddRuleset(span, name.clone()),
        ast::Command::Rule { rule },
    ])?;
    let log = Log::during(|| Ok(graph.step_rules(&name).map(drop)?))?;
    let read = |number| {
        let (bindings, mut rest) = log.entry(number).1.split_at(variables.len());
        let rows =
            premises.iter().filter_map(|table| tables.take(table, &mut rest, &mut |class| class));
        Match { bindings: bindings.to_vec(), rows: rows.map(|seen| seen.row).collect() }
    };
    Ok((0..log.entries.len()).map(read).collect())
}

/// How many an e-graph has had: each needs a group of its own.
#[derive(Clone, Default)]
struct Queries(usize);
