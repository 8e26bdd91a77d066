//! Folds structured control flow.

use super::Definitions;
use crate::ir::{Block, Builder, Cf, Op, OpKind, Scf, Type, Value, ValueMap};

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
        OpKind::Scf(Scf::For) if op.attributes.is_empty() && op.attr("unsignedCmp").is_none() => {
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

/// Bypasses an op for the results that do not depend on it. Returns whether its body changed.
pub fn forward_results(op: &mut Op, replacements: &mut ValueMap, known: &Definitions) -> bool {
    let mut invariant = ValueMap::default();
    for (position, &result) in op.results.iter().enumerate() {
        let yielded = |region: usize| op.regions[region].blocks[0].yielded()[position];
        match op.kind {
            OpKind::Scf(Scf::If) if yielded(0) == yielded(1) => {
                replacements.insert(result, yielded(0));
            }
            OpKind::Scf(Scf::If)
                if result.ty() == Type::int(1)
                    && [0, 1].map(|region| known.constant(yielded(region)))
                        == [Some(1), Some(0)] =>
            {
                replacements.insert(result, op.operands[0]);
            }
            OpKind::Scf(Scf::For) => {
                let (init, arg) = (op.operands[3 + position], op.body().args[1 + position]);
                if yielded(0) == arg || yielded(0) == init {
                    replacements.insert(result, init);
                    invariant.insert(arg, init);
                }
            }
            _ => {}
        }
    }
    if !invariant.is_empty() {
        op.substitute(&invariant);
    }
    !invariant.is_empty()
}
