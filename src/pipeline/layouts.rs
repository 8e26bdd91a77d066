//! The layouts stage: a network's images move to the layout, and its convolutions to the algorithm, that cost least.

use super::saturated::{Saturated, saturate_function};
use crate::ir::cleanup::decompose::decompose_for_terms;
use crate::ir::functions::each_function;
use crate::ir::{Arith, Op, Structured};
use crate::lang::{self, Purpose};
use crate::rules::{Phase, Rules};
use crate::{Result, extract};

/// It comes before layers are cut out, since their calls would fix the layouts between them.
pub fn choose_layouts(root: &mut Op, rules: &Rules) -> Result<()> {
    if !rules.runs_any(|rule| Phase::Layouts.is_home_of(&rule.group)) {
        return Ok(());
    }
    if each_function(root, |function| replace(function, rules))?.contains(&true) {
        lang::prepack_weights(root);
    }
    Ok(())
}

/// Returns whether the function changed.
fn replace(function: &mut Op, rules: &Rules) -> Result<bool> {
    let has_weights = |op: &Op| {
        op.is(Arith::Constant) && op.attr("value").is_some_and(|it| it.as_elements().is_some())
    };
    let has_window = |op: &Op| Structured::of(op).is_some_and(|op| op.has_window());
    if !(function.any(&has_window) && (rules.options().fast_math || function.any(&has_weights))) {
        return Ok(false);
    }
    let mut copy = function.clone();
    decompose_for_terms(&mut copy);
    let Some(Saturated { source, users, graph, .. }) =
        saturate_function(&mut copy, rules, Purpose::Layouts, |_, _| Ok(()))?
    else {
        return Ok(false);
    };
    let program = extract::choose_layouts(&source, &users, &graph, rules.options())?;
    Ok(program.map(|program| *function = lang::decode(&source, &program)).is_some())
}
