//! What an op reads and writes of its tensor operands.

use crate::ir::{
    AffineExpr, AffineMap, BufferizableOp, Bufferization, Op, OpKind, Pcf, Structured, Tensor,
    Value, Vector,
};
use std::sync::Arc;

pub use crate::ir::Access;

/// One access for each operand, if the op works on buffers just as it does on tensors.
pub fn accesses(op: &Op, declared: &[Arc<dyn BufferizableOp>]) -> Option<Vec<Access>> {
    let each = |access: &dyn Fn(usize) -> Access| {
        let on_tensor =
            |(nth, v): (_, &Value)| if v.ty().is_tensor() { access(nth) } else { Access::Read };
        Some(op.operands.iter().enumerate().map(on_tensor).collect())
    };
    match op.kind {
        OpKind::Tensor(Tensor::Extract) | OpKind::Vector(Vector::TransferRead) => {
            each(&|_| Access::Read)
        }
        OpKind::Tensor(Tensor::Insert) | OpKind::Vector(Vector::TransferWrite) => {
            each(&|_| Access::Update(0))
        }
        _ => match Structured::of(op) {
            Some(nest) => each(&|nth| structured_access(&nest, nth)),
            None => {
                let declaration = declared.iter().find(|known| known.name() == op.kind.name())?;
                each(&|nth| declaration.access(nth))
            }
        },
    }
}

fn structured_access(nest: &Structured, nth: usize) -> Access {
    let Some(output) = nth.checked_sub(nest.inputs.len()) else { return Access::Read };
    let result = nest.outputs[..output].iter().filter(|v| v.ty().is_tensor()).count();
    let element = nest.body.args[nth];
    let is_read = nest.body.ops.iter().any(|op| op.any(&|op| op.operands.contains(&element)));
    match is_read || !is_permutation(&nest.maps[nth]) {
        true => Access::Update(result),
        false => Access::Overwrite(result),
    }
}

fn is_permutation(map: &AffineMap) -> bool {
    map.results.len() == map.dims
        && (0..map.dims).all(|d| map.results.contains(&AffineExpr::Dim(d)))
}

/// Pairs of an input and an output where each element is read only to compute that same element.
/// This is the certifier's own proof, so that no rule can make an op overwrite any other operand.
pub fn aligned_operands(op: &Op) -> Vec<(usize, usize)> {
    let Some(nest) = Structured::of(op) else { return vec![] };
    let inputs = 0..nest.inputs.len();
    let pairs = (inputs.end..nest.maps.len()).flat_map(|out| inputs.clone().map(move |i| (i, out)));
    let aligned = |&(input, output): &(usize, usize)| {
        let [from, to] = [input, output].map(|nth| op.operands[nth].ty());
        from.is_tensor()
            && to.is_tensor()
            && from.element() == to.element()
            && nest.maps[input] == nest.maps[output]
            && is_permutation(&nest.maps[output])
    };
    pairs.filter(aligned).collect()
}

/// The result that a structured op writes into one of its tensor operands.
pub fn result_in(op: &Op, output: usize) -> Value {
    let later = op.operands[output..].iter().filter(|value| value.ty().is_tensor()).count();
    op.results[op.results.len() - later]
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
