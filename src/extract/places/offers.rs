//! States a staged function's demands in an e-graph, and reads back what the rules offer.

use super::access::{aligned_operands, is_delivery, is_fill, is_move, is_undefined, result_in};
use super::stage::Staged;
use crate::Result;
use crate::ir::{Op, Value, ValueMap};
use crate::rules::{Phase, Rules};
use egglog::{Core, EGraph, RawValues, Write};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

/// Each is named for its constructor in `rulesets/language.egg`. Lists are in program order.
#[derive(Default)]
pub struct Offers {
    pub share: FxHashSet<Value>,
    pub skip: FxHashSet<Value>,
    pub undefined: FxHashSet<Value>,
    pub inside: FxHashSet<Value>,
    pub overwrite: FxHashSet<(Value, Value)>,
    pub recycle: FxHashSet<Value>,
    pub stay: FxHashSet<Value>,
    pub lend: FxHashSet<Value>,
    pub alias: FxHashSet<Value>,
    pub read_first: ValueMap<Vec<Value>>,
    pub refill: FxHashSet<Value>,
}

type Numbers = IndexSet<Value, FxBuildHasher>;

pub fn gather(function: &Op, staged: &Staged, rules: &Rules) -> Result<Offers> {
    let (mut graph, mut numbers) = (rules.graph(), Numbers::default());
    let mut facts: Vec<(&str, Vec<Value>)> = vec![];
    let mut holds = |name, values: &[Value], condition: bool| {
        facts.extend(condition.then(|| (name, values.to_vec())));
    };
    function.walk(&mut |op| {
        if is_delivery(op) {
            holds("Deliver", &op.operands[..1], true);
        }
        for &result in op.results.iter().filter(|result| result.ty().is_tensor()) {
            if is_move(op) {
                holds("Need", &[op.operands[0], result], true);
                holds("Changed", &[result], staged.changed.contains(&result));
            }
            holds("Out", &[result], true);
            holds("Undefined", &[result], is_undefined(op));
            holds("Filled", &[result], is_fill(op));
        }
        for (input, output) in aligned_operands(op) {
            holds("Aligned", &[result_in(op, output), op.operands[input]], true);
        }
    });
    for join in &staged.joins {
        holds(
            "Either",
            &[&join.outputs[..1], &join.inputs].concat(),
            join.acyclic && join.inputs.len() == 2,
        );
        for (name, condition) in [("Arrive", true), ("Steady", join.steady)] {
            holds(name, &join.outputs[..1], condition);
        }
    }
    graph.update(|mut state| {
        for (name, values) in &facts {
            let row = values
                .iter()
                .map(|&value| state.base_to_value(numbers.insert_full(value).0 as i64));
            state.add(name, RawValues(row.collect()))?;
        }
        Ok(())
    })?;
    rules.saturate(&mut graph, Phase::Places)?;
    let rows = |name| rows(&graph, name, &numbers);
    let last =
        |name| Ok::<_, crate::Error>(rows(name)?.iter().map(|row| row[row.len() - 1]).collect());
    let mut read_first = ValueMap::<Vec<Value>>::default();
    rows("ReadFirst")?.iter().for_each(|row| read_first.entry(row[0]).or_default().push(row[1]));
    Ok(Offers {
        share: last("Share")?,
        skip: last("Skip")?,
        undefined: last("Undefined")?,
        refill: last("Refill")?,
        inside: last("Inside")?,
        overwrite: rows("Overwrite")?.iter().map(|row| (row[0], row[1])).collect(),
        recycle: last("Recycle")?,
        stay: last("Stay")?,
        lend: last("Lend")?,
        alias: last("Alias")?,
        read_first,
    })
}

/// Sorted by number. A row that names no tensor of the function is left out.
fn rows(graph: &EGraph, table: &str, numbers: &Numbers) -> Result<Vec<Vec<Value>>> {
    let mut rows: Vec<Vec<i64>> = vec![];
    graph.constructor_enodes(table, |node| {
        rows.push(node.children.iter().map(|&child| graph.value_to_base(child)).collect());
    })?;
    rows.sort_unstable();
    let value = |&number: &i64| numbers.get_index(number.try_into().ok()?).copied();
    Ok(rows.iter().filter_map(|row| row.iter().map(value).collect()).collect())
}
