//! Computes a tensor again in place of copying it, where its kernel reads no tensor and is no dearer
//! than the copy. The first one may then be left with no use.

use super::access::{Access, accesses};
use super::offers::Offers;
use super::stage::Staged;
use crate::cost::CostModel;
use crate::ir::{Op, Structured, Tensor, ValueMap};

/// Whether the op is a kernel that makes its one result from scalars and positions alone.
fn generates(op: &Op) -> bool {
    let reads_tensor = |inner: &Op| inner.any(&Op::involves_tensors);
    Structured::of(op).is_some_and(|kernel| {
        op.results.len() == 1
            && kernel.outputs.len() == 1
            && kernel.inputs.iter().all(|input| input.ty() == input.ty().element())
            && !kernel.body.ops.iter().any(reads_tensor)
            && op.effects().is_pure()
            && accesses(op, &[]).is_some_and(|all| all.contains(&Access::Overwrite(0)))
    })
}

/// Replaces the copies that are offered and that `take` agrees to.
pub fn refill(
    function: &mut Op,
    staged: &mut Staged,
    offers: &Offers,
    costs: &CostModel,
    take: &mut impl FnMut() -> bool,
) {
    let (mut empties, mut fills) = (ValueMap::default(), ValueMap::default());
    function.walk(&mut |op| {
        if op.is(Tensor::Empty) {
            empties.insert(op.results[0], op.clone());
        } else if generates(op)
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
                let is_chosen = |[_, kernel]: &&[Op; 2]| {
                    let (result, body) = (kernel.results[0], kernel.body().without_terminator());
                    let bytes = staged.bytes(result);
                    let is_cheap = costs.generating(body, result.ty().element(), bytes)
                        <= costs.copying(bytes);
                    (is_cheap || !offers.need.contains(&op.results[0])) && take()
                };
                match offered.then(|| fills.get(&op.operands[0])).flatten().filter(is_chosen) {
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
