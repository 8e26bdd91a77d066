//! Puts a staged function's terms and demands in an e-graph, and reads back what the rules offer.

use super::access::{is_delivery, is_move};
use super::stage::Staged;
use crate::Result;
use crate::ir::{Op, Schedule, Structured, Value, ValueMap};
use crate::lang::{self, Purpose, graph};
use crate::rules::{Phase, Rules};
use egglog::{Core, EGraph, RawValues, Write};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

/// Each is named for its constructor in `rulesets/language.egg`. Lists are in program order.
#[derive(Default)]
pub struct Offers {
    /// A rule that forces another way takes `Need` or `Arrive` itself away.
    pub need: FxHashSet<Value>,
    pub arrive: FxHashSet<Value>,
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

/// The tensors, by the numbers that rules know them by.
type Numbers = IndexSet<Value, FxBuildHasher>;

fn streams(op: &Op, kernel: &Structured) -> bool {
    let loops = kernel.iterators.len();
    Schedule::of(op, loops, loops).is_some_and(|schedule| schedule.streams)
}

/// States the demands, and how their tensors are connected.
fn insert_demands(graph: &mut EGraph, function: &Op, staged: &Staged) -> Result<Numbers> {
    let mut numbers = Numbers::default();
    let mut number = |tensor: Value| numbers.insert_full(tensor).0 as i64;
    let mut facts: Vec<(&str, Vec<i64>)> = vec![];
    let mut computed = FxHashSet::<Value>::default();
    let is_tensor = |value: &&Value| value.ty().is_tensor();
    function.walk(&mut |op| {
        if is_delivery(op) {
            facts.push(("Deliver", vec![number(op.operands[0])]));
        }
        let kernel = Structured::of(op);
        let inputs = kernel.as_ref().map_or(&[][..], |kernel| kernel.inputs);
        let is_cached = !kernel.as_ref().is_some_and(|kernel| streams(op, kernel));
        for &input in inputs.iter().filter(is_tensor).filter(|it| !computed.contains(it)) {
            facts.push(("Given", vec![number(input)]));
        }
        computed.extend(op.results.iter().filter(|_| kernel.is_some()));
        for &result in op.results.iter().filter(is_tensor) {
            if is_move(op) {
                facts.push(("Need", vec![number(op.operands[0]), number(result)]));
                facts.extend(staged.changed.get(&result).map(|&it| ("Changed", vec![number(it)])));
            }
            facts.push(("Out", vec![number(result)]));
            facts.extend(is_cached.then(|| ("Cached", vec![number(result)])));
            for &input in inputs.iter().filter(is_tensor) {
                facts.push(("KernelInput", vec![number(result), number(input)]));
            }
        }
    });
    for join in &staged.joins {
        let value = number(join.outputs[0]);
        facts.push(("Arrive", vec![value]));
        for (&input, way) in join.inputs.iter().zip(0..) {
            facts.push(("Incoming", vec![value, way, number(input)]));
        }
    }
    graph.update(|mut state| {
        facts.iter().try_for_each(|(name, fields)| {
            let row = fields.iter().map(|&field| state.base_to_value(field)).collect();
            state.add(name, RawValues(row)).map(drop)
        })
    })?;
    Ok(numbers)
}

/// Adds the function's terms, and ties each numbered tensor to its own.
fn insert_terms(
    graph: &mut EGraph,
    function: &Op,
    numbers: &Numbers,
    fast_math: bool,
) -> Result<()> {
    let Some(source) = lang::encode(function, Purpose::Places, fast_math) else { return Ok(()) };
    graph::insert(graph, &source, &Vec::from_iter(0..source.terms.len()))?;
    let classes: FxHashMap<_, _> = graph::input_classes(graph)?.into_iter().collect();
    Ok(graph.update(|mut state| {
        for (tensor, number) in numbers.iter().zip(0_i64..) {
            if let Some(position) = source.tensors.get(tensor) {
                state.set("term-of", number, classes[position])?;
            }
        }
        Ok(())
    })?)
}

pub fn gather(function: &Op, staged: &Staged, rules: &Rules) -> Result<Offers> {
    let mut graph = rules.graph();
    let numbers = insert_demands(&mut graph, function, staged)?;
    insert_terms(&mut graph, function, &numbers, rules.options().fast_math)?;
    rules.saturate(&mut graph, Phase::Places)?;
    let rows = |name| rows(&graph, name, &numbers);
    let last =
        |name| Ok::<_, crate::Error>(rows(name)?.iter().map(|row| row[row.len() - 1]).collect());
    let mut read_first = ValueMap::<Vec<Value>>::default();
    rows("ReadFirst")?.iter().for_each(|row| read_first.entry(row[0]).or_default().push(row[1]));
    Ok(Offers {
        need: last("Need")?,
        arrive: last("Arrive")?,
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
        let numbers = node.children.iter().map(|&child| graph.value_to_base(child));
        rows.extend((!node.subsumed).then(|| numbers.collect()));
    })?;
    rows.sort_unstable();
    let value = |&number: &i64| numbers.get_index(number.try_into().ok()?).copied();
    Ok(rows.iter().filter_map(|row| row.iter().map(value).collect()).collect())
}
