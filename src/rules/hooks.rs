//! Functions that nestegg adds to rules as it loads them, to limit or to watch their matches.
//! Their names hold a space, so that no rule file can call them or clash with them.

use super::{run, trace};
use egglog::ast::Span;
use egglog::constraint::{self, Constraint, TypeConstraint};
use egglog::{ArcSort, AtomTerm, Core, EGraph, Primitive, PurePrim, PureState, TypeInfo, Value};

/// Takes a number of matches.
pub const SPEND: &str = "spend matches";
/// Takes a layout's number, then what that layout says.
pub const LOG: &str = "log match";

/// It takes a number and then values of any sorts, and gives nothing.
#[derive(Clone)]
struct Hook {
    name: &'static str,
    unit: ArcSort,
    run: fn(&PureState, usize, &[Value]),
}

pub fn register(graph: &mut EGraph) {
    let unit = graph.get_arcsort_for_value_type::<()>();
    let spend = Hook { name: SPEND, unit, run: |state, matches, _| run::spend(state, matches) };
    let log =
        Hook { name: LOG, run: |_, layout, values| trace::log(layout, values), ..spend.clone() };
    graph.add_pure_primitive(spend, None);
    graph.add_pure_primitive(log, None);
}

impl Primitive for Hook {
    fn name(&self) -> &str {
        self.name
    }

    fn get_type_constraints(&self, _: &Span) -> Box<dyn TypeConstraint> {
        Box::new(self.clone())
    }
}

impl TypeConstraint for Hook {
    fn get(&self, terms: &[AtomTerm], _: &TypeInfo) -> Vec<Box<dyn Constraint<AtomTerm, ArcSort>>> {
        Vec::from_iter(
            terms.last().map(|result| constraint::assign(result.clone(), self.unit.clone())),
        )
    }
}

impl PurePrim for Hook {
    fn apply<'a, 'db>(&self, state: PureState<'a, 'db>, args: &[Value]) -> Option<Value> {
        let (number, values) = args.split_first()?;
        (self.run)(&state, state.value_to_base::<i64>(*number) as usize, values);
        Some(state.base_to_value(()))
    }
}
