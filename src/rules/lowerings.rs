//! `(Lowering constructor function)`: a user's own constructor is a call, at the cost that it declares.

use super::plain::{call, fresh, rule, text, two_texts};
use crate::{Error, Result};
use egglog::EGraph;
use egglog::ast::{Action, Command, Expr, Fact, Literal};
use rustc_hash::FxHashMap;

/// A call that lies inside another term needs these facts as any term does. No built-in rule makes one.
pub const TYPE_OF_CALL: &str = r#"(rule ((= v (Call f t s cycles arguments)) (> (shape-rank s) 0))
    ((set (shape v) s) (set (element v) t)) :ruleset facts :name "type of call")"#;

/// The `:cost` of each constructor that users' files have declared with one.
#[derive(Default)]
pub struct Lowerings(FxHashMap<String, i64>);

impl Lowerings {
    /// The rule that a `Lowering` stands for, or `None` for any other command.
    pub fn as_rule(&mut self, command: &Command, graph: &EGraph) -> Result<Option<Command>> {
        if let Command::Constructor { name, cost: Some(cost), .. } = command {
            self.0.insert(name.clone(), i64::try_from(*cost).unwrap_or(i64::MAX));
        }
        let Some((span, name, function)) = two_texts(command, "Lowering")? else { return Ok(None) };
        let declared = graph
            .get_function(name)
            .map(|table| table.func_type())
            .filter(|ty| ty.input.iter().chain([&ty.output]).all(|sort| sort.name() == "Value"));
        let Some((declared, &cycles)) = declared.zip(self.0.get(name)) else {
            return Err(Error::new(format!(
                "{span}\ndeclare it first, as `(constructor {name} (Value ...) Value :cost CYCLES)`"
            )));
        };
        let [term, element, shape] = ["term", "element", "shape"].map(|it| fresh(span, it, 0));
        let operands: Vec<_> =
            (0..declared.input.len()).map(|nth| fresh(span, "operand", nth)).collect();
        let cons = |list, operand: &Expr| call(span, "Cons", vec![operand.clone(), list]);
        let list = operands.iter().rfold(call(span, "Nil", vec![]), cons);
        let equation = |variable: &Expr, table, fields| {
            Fact::Eq(span.clone(), variable.clone(), call(span, table, fields))
        };
        let body = vec![
            equation(&term, name, operands),
            equation(&element, "element", vec![term.clone()]),
            equation(&shape, "shape", vec![term.clone()]),
        ];
        let cycles = Expr::Lit(span.clone(), Literal::Int(cycles));
        let called = call(span, "Call", vec![text(span, function), element, shape, cycles, list]);
        let mut rule = rule(span, body, vec![Action::Union(span.clone(), term, called)]);
        rule.name = format!("lowering-of-{name}");
        Ok(Some(Command::Rule { rule }))
    }
}
