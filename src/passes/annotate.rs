//! What `test-analysis-only` and `print-conflicts` write on the ops.

use crate::Options;
use crate::extract::places::{Access, Placement, Refusal, Transfer, accesses, is_delivery};
use crate::ir::{Attr, Op, Span, Value, ValueMap};
use rustc_hash::{FxHashMap, FxHashSet};

/// An operand is in place unless the op copies it, or writes its result somewhere else.
pub fn mark_operands(function: &mut Op, placement: &Placement, options: &Options) {
    let copied: FxHashSet<_> = placement.copies.values().map(|c| (c.source, c.span)).collect();
    function.walk_mut(&mut |op| {
        let accesses = accesses(op, &options.bufferizable_ops).unwrap_or_default();
        let verdict = |(nth, operand): (usize, &Value)| {
            let moves = match (accesses.get(nth), placement.homes.get(operand)) {
                (Some(&Access::Overwrite(result)), Some(home)) => {
                    placement.homes.get(&op.results[result]).is_some_and(|other| other != home)
                }
                _ => copied.contains(&(*operand, op.span)),
            };
            Attr::String(if operand.ty().is_tensor() {
                (!moves).to_string()
            } else {
                "none".into()
            })
        };
        if op.operands.iter().any(|operand| operand.ty().is_tensor()) {
            let verdicts = op.operands.iter().enumerate().map(verdict).collect();
            op.attributes.insert("__inplace_operands_attr__".into(), Attr::Array(verdicts));
        }
    });
}

/// The part that an op plays in a conflict, with the tensor that it plays it on.
#[derive(Clone, Copy)]
enum Part {
    Definition,
    Write(Value),
    Read(Value),
}

/// Numbers the conflicts that force a copy, in the order of the copies.
pub fn mark_conflicts(function: &mut Op, placement: &Placement, options: &Options) {
    let mut copies: Vec<&Transfer> =
        placement.copies.values().chain(placement.deliveries.values()).collect();
    copies.sort_by_key(|copy| copy.time);
    let conflicts = copies.into_iter().filter_map(|copy| match copy.refusal? {
        Refusal::Conflict { tensor, definition, write, read } => {
            Some((copy.source, tensor, definition, write, Some(read)))
        }
        Refusal::ReadOnly { tensor, definition, write } => {
            Some((copy.source, tensor, definition, write, None))
        }
        _ => None,
    });
    let written = function.defined_within();
    let mut definitions = ValueMap::<Vec<usize>>::default();
    let mut parts = FxHashMap::<Span, Vec<(usize, Part)>>::default();
    for (nth, (copied, tensor, definition, write, read)) in conflicts.enumerate() {
        let mut plays = |span, part| parts.entry(span).or_default().push((nth, part));
        match written.contains(&tensor) {
            true => definitions.entry(tensor).or_default().push(nth),
            false => plays(definition, Part::Definition),
        }
        plays(write, Part::Write(copied));
        read.into_iter().for_each(|read| plays(read, Part::Read(tensor)));
    }
    function.walk_mut(&mut |op| {
        let mut marks = vec![];
        let args = op.blocks().map(|block| ("bbArg", &block.args));
        for (kind, values) in args.chain([("result", &op.results)]) {
            for (position, value) in values.iter().enumerate() {
                let conflicts = definitions.get(value).into_iter().flatten();
                marks.extend(conflicts.map(|nth| format!("C_{nth}[DEF: {kind} {position}]")));
            }
        }
        for (nth, part) in parts.remove(&op.span).unwrap_or_default() {
            marks.push(format!("C_{nth}[{}]", describe(op, part, options)));
        }
        op.attributes.extend(marks.into_iter().map(|name| (name, Attr::Unit)));
    });
}

/// The op may reach the tensor through a view, and then the first operand that can be meant is.
fn describe(op: &Op, part: Part, options: &Options) -> String {
    let accesses = accesses(op, &options.bufferizable_ops);
    let is_written = |nth: usize| match &accesses {
        Some(accesses) => accesses[nth].result().is_some(),
        None => !is_delivery(op) || nth == 1,
    };
    let operand = |tensor: Value, can_be: &dyn Fn(usize) -> bool| {
        let all = (0..op.operands.len()).filter(|&n| op.operands[n].ty().is_tensor() && can_be(n));
        all.min_by_key(|&nth| op.operands[nth] != tensor).unwrap_or(0)
    };
    match part {
        Part::Definition => "DEF: result 0".into(),
        Part::Write(tensor) => format!("CONFL-WRITE: {}", operand(tensor, &is_written)),
        Part::Read(tensor) => format!("READ: {}", operand(tensor, &|_| true)),
    }
}
