//! Replaces copies of a fill by fills. A fill reads nothing, so it is never dearer than the copy,
//! and the first one may be left with no use.

use super::access::is_fill;
use super::offers::Offers;
use super::stage::Staged;
use crate::ir::{Op, Tensor, ValueMap};

/// Replaces those that are offered and that `take` agrees to.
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
