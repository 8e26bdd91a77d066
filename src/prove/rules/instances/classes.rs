//! Makes two different terms equal, where a rule matches both in one class.

use super::Instance;
use super::goals::{Kind, TRUE, Task};
use super::values::Any;

/// With a constructor's name after it, the table of the pairs that built-in rules unite, of which it makes the second.
pub const UNION: &str = "union with ";

impl Instance<'_> {
    /// As `unify`, for two sides of a pattern.
    pub(super) fn match_up(&mut self, a: Any, b: Any) -> Option<()> {
        self.is_matching = true;
        let outcome = self.unify(a, b);
        self.is_matching = false;
        outcome
    }

    /// Either a rule unites them, or one takes the other for its operands, and happens to leave it as it is.
    pub(super) fn join(&mut self, mut terms: [usize; 2]) -> Option<()> {
        self.state.joins -= 1;
        self.random.shuffle(&mut terms);
        let is_value = |this: &Self, term: usize| {
            let signature = this.nodes[term].name.and_then(|name| this.signature(&name));
            signature.is_none_or(|it| it.output.as_deref() == Some("Value"))
        };
        terms.iter().all(|&term| is_value(self, term)).then_some(())?;
        let (sides, Some(name)) = (terms.map(Any::Term), self.nodes[terms[1]].name) else {
            return None;
        };
        if let Some((table, _)) = self.search.sources.get_key_value(&*format!("{UNION}{name}"))
            && self.chance(40)
        {
            self.facts.push((table, sides.into()));
            return Some(());
        }
        let mut operands = self.nodes[terms[1]].fields.clone();
        operands.retain(|&field| {
            matches!(self.resolved(field), Any::Free(it) if self.state.variables[it].kind == Kind::Term("Value".into()))
        });
        operands.first()?;
        operands.into_iter().try_for_each(|operand| self.unify(operand, sides[0]))?;
        self.ask(
            Task::Call(self.search.meanings.function("copies"), [sides[1], sides[0]].into()),
            TRUE,
        );
        Some(())
    }
}
