//! The `(check ...)` and `(fail (check ...))` commands of rule files.

use super::Rules;
use crate::Result;
use egglog::EGraph;
use egglog::ast::{Action, Command, Expr, Fact, Span};

pub struct Example {
    span: Span,
    facts: Vec<Fact>,
    holds: bool,
}

impl Example {
    pub fn of(command: &Command) -> Option<Self> {
        match command {
            Command::Check(span, facts) => {
                Some(Self { span: span.clone(), facts: facts.clone(), holds: true })
            }
            Command::Fail(span, inner) => Self::of(inner).map(|inner| Self {
                span: span.clone(),
                holds: !inner.holds,
                ..inner
            }),
            _ => None,
        }
    }

    /// Each example has an e-graph of its own, which starts with the terms that it asks about.
    fn passes(&self, rules: &Rules) -> Result<bool> {
        let mut graph = rules.graph();
        self.facts_hold(&mut graph.clone())?;
        for fact in &self.facts {
            match fact {
                Fact::Eq(_, left, _) => self.add(left, &mut graph),
                Fact::Fact(call @ Expr::Call(_, name, _)) if name == "FastMath" => {
                    self.add(call, &mut graph);
                }
                Fact::Fact(call) => self.add_operands(call, &mut graph),
            }
        }
        rules.saturate(&mut graph, super::Phase::Examples)?;
        Ok(self.facts_hold(&mut graph)? == self.holds)
    }

    /// Facts that do not type-check are an error, even under `fail`.
    fn facts_hold(&self, graph: &mut EGraph) -> Result<bool> {
        match graph.run_program(vec![Command::Check(self.span.clone(), self.facts.clone())]) {
            Ok(_) => Ok(true),
            Err(egglog::Error::CheckError(..)) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    /// A pattern or a lookup such as `(shape x)` is no term, but may hold some.
    fn add(&self, expr: &Expr, graph: &mut EGraph) {
        let action = Command::Action(Action::Expr(self.span.clone(), expr.clone()));
        let mut extended = graph.clone();
        match extended.run_program(vec![action]) {
            Ok(_) => *graph = extended,
            Err(_) => self.add_operands(expr, graph),
        }
    }

    fn add_operands(&self, expr: &Expr, graph: &mut EGraph) {
        if let Expr::Call(_, _, operands) = expr {
            operands.iter().for_each(|operand| self.add(operand, graph));
        }
    }
}

impl Rules {
    /// How many examples the files hold, and a located message for each that fails.
    pub fn run_examples(&self) -> Result<(usize, Vec<String>)> {
        let mut failures = vec![];
        for example in &self.shared.loaded.examples {
            if !example.passes(self)? {
                let what = if example.holds { "does not hold" } else { "holds, but must not" };
                failures.push(format!("{}\nthis example {what}", example.span));
            }
        }
        Ok((self.shared.loaded.examples.len(), failures))
    }
}
