//! States a staged function's demands in an e-graph, and reads back what the rules offer.

use super::access::{Access, accesses, aligned_operands};
use super::stage::Staged;
use crate::Result;
use crate::ir::{Bufferization, Op, OpKind, Pcf, Structured, Tensor, Value, ValueMap};
use crate::rules::Rules;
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
    refill: FxHashSet<Value>,
}

/// Whether the op's result is a copy or a view of its first operand.
pub fn is_move(op: &Op) -> bool {
    use Tensor::{Cast, CollapseShape, ExpandShape, ExtractSlice};
    match op.kind {
        OpKind::Tensor(Cast | ExtractSlice | CollapseShape | ExpandShape)
        | OpKind::Bufferization(Bufferization::ToTensor) => true,
        OpKind::Pcf(Pcf::ReadSlice) => op.results[0].ty().is_tensor(),
        _ => false,
    }
}

/// Whether the op's first operand is a tensor that it copies into its second.
pub fn is_delivery(op: &Op) -> bool {
    let delivers = matches!(
        op.kind,
        OpKind::Tensor(Tensor::InsertSlice | Tensor::ParallelInsertSlice)
            | OpKind::Pcf(Pcf::WriteSlice)
            | OpKind::Bufferization(Bufferization::MaterializeInDestination)
    );
    delivers && op.operands[0].ty().is_tensor()
}

pub fn is_undefined(op: &Op) -> bool {
    op.is(Tensor::Empty) || op.is(Bufferization::AllocTensor) && op.segment(1).is_empty()
}

/// Whether the op makes a tensor of one scalar.
pub fn is_fill(op: &Op) -> bool {
    let fills = |nest: Structured| {
        op.results.len() == 1
            && nest.outputs.len() == 1
            && nest.inputs.iter().all(|input| input.ty() == input.ty().element())
            && nest.body.ops.len() == 1
    };
    Structured::of(op).is_some_and(fills)
        && accesses(op, &[]).is_some_and(|all| all.contains(&Access::Overwrite(0)))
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
        for (name, condition) in
            [("Arrive", true), ("Steady", join.steady), ("Acyclic", join.acyclic)]
        {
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
    rules.saturate(&mut graph)?;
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

/// The result that a structured op writes into one of its tensor operands.
pub fn result_in(op: &Op, output: usize) -> Value {
    let later = op.operands[output..].iter().filter(|value| value.ty().is_tensor()).count();
    op.results[op.results.len() - later]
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

/// Replaces copies of a fill by fills, where that is offered and `take` agrees. A fill reads
/// nothing, so it is never dearer than the copy, and the first one may be left with no use.
pub fn refill(
    function: &mut Op,
    staged: &mut Staged,
    offers: &Offers,
    take: &mut impl FnMut() -> bool,
) {
    let (mut empties, mut fills) = (ValueMap::default(), ValueMap::default());
    function.walk(&mut |op| {
        if op.is(Tensor::Empty) {
            empties.insert(op.results[0], op.clone());
        } else if is_fill(op)
            && let Some(empty) = empties.get(&op.operands[op.operands.len() - 1])
        {
            fills.insert(op.results[0], [empty.clone(), op.clone()]);
        }
    });
    function.walk_mut(&mut |parent| {
        for block in parent.blocks_mut() {
            for op in std::mem::take(&mut block.ops) {
                let offered = op.is(Tensor::Cast)
                    && op.results[0].ty() == op.operands[0].ty()
                    && offers.refill.contains(&op.results[0]);
                match offered.then(|| fills.get(&op.operands[0])).flatten().filter(|_| take()) {
                    Some(originals) => {
                        let mut mapping = ValueMap::default();
                        let [empty, fill] =
                            originals.each_ref().map(|op| op.duplicate(&mut mapping));
                        staged.inherit(empty.results[0], op.results[0]);
                        block.ops.extend([empty, Op { results: op.results, ..fill }]);
                    }
                    None => block.ops.push(op),
                }
            }
        }
    });
}
