//! What a term plainly depends on, by the terms below it and how their arbitrary tensors are filled.

use super::Instance;
use super::model::Node;
use super::values::Any;
use indexmap::IndexSet;

/// All fields but a recurrence's step.
fn outside_step(node: &Node) -> &[Any] {
    if node.is("Recurrence") { &node.fields[..3] } else { &node.fields }
}

impl Instance<'_> {
    /// A term and all below it. `fields` gives those of a term to look into.
    fn terms_in(&mut self, term: Any, fields: fn(&Node) -> &[Any]) -> IndexSet<usize> {
        let term_of =
            |it: &Any| if let Any::Term(it) = self.resolved(*it) { Some(it) } else { None };
        let (mut reached, mut nth) = (IndexSet::from_iter(term_of(&term)), 0);
        while let Some(&next) = reached.get_index(nth) {
            reached.extend(fields(&self.nodes[next]).iter().filter_map(term_of));
            nth += 1;
        }
        self.fuel -= 2 * nth as i64;
        reached
    }

    /// A recurrence's own do not count. For a premise, the term's arbitrary tensors are made to read none.
    pub(super) fn reads_no_accumulator(&mut self, term: Any) -> bool {
        self.terms_in(term, outside_step).into_iter().all(|term| {
            let name = self.nodes[term].name;
            if name.is_none() && self.fillings[term].reads_accumulators && self.reach(term) > 0 {
                self.fillings[term].reads_accumulators = self.is_claiming;
                self.is_stale |= !self.is_claiming && !self.steps.is_empty();
                return !self.is_claiming;
            }
            name.as_deref() != Some("Accumulator")
        })
    }

    /// Whether nothing in a term mentions or follows a loop that lies deeper, or at -1 anything at all.
    /// For a premise, its arbitrary tensors are made not to.
    pub(super) fn is_plainly_within(&mut self, term: Any, depth: i64) -> bool {
        let mut terms = self.terms_in(term, |node| &node.fields);
        let reach = u32::try_from(depth.saturating_add(1)).unwrap_or(0);
        let varies = |&term: &usize| {
            let node = &self.nodes[term];
            let mut spaces = node.fields.iter().filter_map(|&it| self.resolved(it).needs().space);
            spaces.any(|it| it.depth() >= reach) || reach == 0 && node.is("Accumulator")
        };
        if terms.iter().any(varies) {
            return false;
        }
        let depths = self.state.world.loops.iter().map(|it| it.depth()).chain([0]);
        let nearest = depths.filter(|&it| it >= reach).min().unwrap_or(u32::MAX);
        terms.retain(|&term| self.nodes[term].name.is_none() && nearest < self.reach(term));
        if !self.is_claiming {
            terms.iter().for_each(|&leaf| self.fillings[leaf].reach = reach);
            self.is_stale |= !terms.is_empty();
        }
        terms.is_empty() || !self.is_claiming
    }

    /// Whether each accumulator that a step reads is one that its recurrence has, and of that type.
    pub(super) fn has_accumulators(&mut self, inits: Any, nexts: Any) -> bool {
        let (mut all, mut rest) = (vec![], self.resolved(inits));
        while let Any::Term(term) = rest
            && self.nodes[term].is("Tuple")
        {
            all.push(self.nodes[term].fields[0]);
            rest = self.resolved(self.nodes[term].fields[1]);
        }
        all.push(rest);
        self.terms_in(nexts, outside_step).into_iter().all(|term| match self.nodes[term].fields[..]
        {
            [ty, nth, _] if self.nodes[term].is("Accumulator") => {
                let Any::Int(nth @ 0..) = self.resolved(nth) else { return false };
                let own = all
                    .get(nth as usize)
                    .and_then(|&it| self.declared("element".into(), &[it]).ok());
                own.map(|it| self.resolved(it)) == Some(self.resolved(ty))
            }
            _ => true,
        })
    }
}
