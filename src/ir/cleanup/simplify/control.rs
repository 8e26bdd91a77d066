//! Folds structured control flow.

use super::Definitions;
use crate::ir::loops::is_unsigned;
use crate::ir::{Block, Builder, Cf, Op, OpKind, Scf, Type, Value, ValueMap};
use rustc_hash::FxHashMap;

/// Replaces an op of which it is known what runs.
pub fn fold(op: &mut Op, known: &Definitions, builder: &mut Builder) -> Option<Vec<Value>> {
    let first = op.operands.first().and_then(|&value| known.constant(value));
    let region = match op.kind {
        OpKind::Cf(Cf::Assert) => return (first? == 1).then(Vec::new),
        OpKind::Scf(Scf::If) => usize::from(first? == 0),
        OpKind::Scf(Scf::IndexSwitch) => {
            let selector = first?;
            op.ints("cases").iter().position(|&case| case == selector).map_or(0, |case| case + 1)
        }
        OpKind::Scf(Scf::ExecuteRegion) if op.attr("no_inline").is_none() => 0,
        // A loop with attributes may have a schedule that is still to be carried out.
        OpKind::Scf(Scf::For) if op.attributes.is_empty() && !is_unsigned(op) => {
            let span = known.constant(op.operands[1])?.checked_sub(first?)?;
            if span <= 0 {
                return Some(op.operands[3..].to_vec());
            }
            let args = [&op.operands[..1], &op.operands[3..]].concat();
            return (span <= known.constant(op.operands[2])?)
                .then(|| splice(op.body_mut(), &args, builder));
        }
        _ => return None,
    };
    match &mut op.regions[region].blocks[..] {
        [] => Some(vec![]),
        [only] => Some(splice(only, &[], builder)),
        _ => None,
    }
}

fn splice(block: &mut Block, args: &[Value], builder: &mut Builder) -> Vec<Value> {
    let mapping: ValueMap = block.args.iter().copied().zip(args.iter().copied()).collect();
    if !mapping.is_empty() {
        block.ops.iter_mut().for_each(|op| op.substitute(&mapping));
    }
    let yielded = block.ops.pop().map_or(vec![], |last| last.operands);
    builder.ops.append(&mut block.ops);
    yielded
}

/// Bypasses an op for the results that do not depend on it, or that repeat an earlier one. Returns
/// whether its body changed.
pub fn forward_results(op: &mut Op, replacements: &mut ValueMap, known: &Definitions) -> bool {
    if !op.is(Scf::If) && !op.is(Scf::For) {
        return false;
    }
    let (mut firsts, mut carried) = (FxHashMap::default(), ValueMap::default());
    for (position, &result) in op.results.iter().enumerate() {
        let yielded = |region: usize| op.regions[region].blocks[0].yielded()[position];
        let arg = |position: usize| op.body().args[1 + position];
        let other = if op.is(Scf::If) { yielded(1) } else { op.operands[3 + position] };
        let first = *firsts.entry((yielded(0), other)).or_insert(position);
        let constants = [yielded(0), other].map(|value| known.constant(value));
        if yielded(0) == other || op.is(Scf::For) && yielded(0) == arg(position) {
            replacements.insert(result, other);
            carried.extend(op.is(Scf::For).then(|| (arg(position), other)));
        } else if op.is(Scf::If) && result.ty() == Type::int(1) && constants == [Some(1), Some(0)] {
            replacements.insert(result, op.operands[0]);
        } else if first != position {
            replacements.insert(result, op.results[first]);
            carried.extend(op.is(Scf::For).then(|| (arg(position), arg(first))));
        }
    }
    let uses = |inner: &Op| inner.operands.iter().any(|value| carried.contains_key(value));
    let changes = !carried.is_empty() && op.any(&uses);
    if changes {
        op.substitute(&carried);
    }
    changes
}
