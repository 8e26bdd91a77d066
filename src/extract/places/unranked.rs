//! Turns tensors of unknown rank into memrefs. No op writes one, so there is nothing to choose: each
//! is the buffer that it was cast from, which nothing may write from then on.

use crate::error::Result;
use crate::extract::places::{Layouts, Signature};
use crate::ir::memory::unranked_buffer;
use crate::ir::{
    Arith, Attr, Bufferization, Builder, Func, MemRef, Op, OpKind, Scf, Tensor, Type, Value,
    ValueMap,
};
use rustc_hash::FxHashSet;

/// Their buffers have the same `layouts` as the function's ranked arguments.
pub fn bufferize_unranked<'a>(
    function: &mut Op,
    signature: &Signature,
    layouts: Layouts,
    callee: &impl Fn(&Op) -> Option<&'a Signature>,
) -> Result<()> {
    let converted = retype(function);
    if converted.is_empty() {
        return Ok(());
    }
    function.rewrite(&mut |mut op, b| {
        use {Bufferization::*, OpKind as K};
        if !op.operands.iter().chain(&op.results).any(|value| converted.contains(value)) {
            return Ok(b.push(op));
        }
        let in_default_space = |value: &Value| value.ty().memory_space().is_none();
        match op.kind {
            K::Tensor(Tensor::Dim) => op.kind = MemRef::Dim.into(),
            K::Tensor(Tensor::Rank) => op.kind = MemRef::Rank.into(),
            K::Tensor(Tensor::Cast) => return Ok(view(MemRef::Cast, &op, layouts, b)),
            K::Tensor(Tensor::Reshape) => {
                if layouts != Layouts::Identity && converted.contains(&op.operands[0]) {
                    op.operands[0] = b.apply(Clone, &op.operands[..1]);
                }
                return Ok(view(MemRef::Reshape, &op, Layouts::Identity, b));
            }
            K::Bufferization(DeallocTensor) => return Ok(vec![]),
            K::Bufferization(ToTensor | ToBuffer)
                if op.operands.iter().chain(&op.results).all(in_default_space) =>
            {
                let is_shared = op.attr("read_only").is_some();
                return Ok(vec![if is_shared {
                    op.operands[0]
                } else {
                    b.apply(Clone, &op.operands)
                }]);
            }
            K::Func(Func::Call | Func::Return) => {
                let callee = callee(&op);
                for (nth, value) in op.operands.iter_mut().enumerate() {
                    let given_away = callee.map_or(signature.fresh_results, |c| c.writable[nth]);
                    if given_away && converted.contains(value) {
                        *value = b.apply(Clone, &[*value]);
                    }
                }
            }
            K::Arith(Arith::Select) if op.operands[0].ty() == Type::int(1) => {}
            K::Scf(Scf::For | Scf::While | Scf::If | Scf::IndexSwitch | Scf::ExecuteRegion)
            | K::Scf(Scf::Yield | Scf::Condition)
            | K::Cf(_) => {}
            _ => return Err(op.error("cannot be bufferized on a tensor of unknown rank")),
        }
        Ok(b.push(op))
    })
}

/// Makes each tensor of unknown rank a memref where it stands, and returns these.
fn retype(function: &mut Op) -> FxHashSet<Value> {
    let mut buffers = ValueMap::default();
    let mut retype = |value: &mut Value| {
        if value.ty().is_tensor() && !value.ty().is_ranked() {
            let ty = unranked_buffer(value.ty());
            *value = *buffers.entry(*value).or_insert_with(|| Value::new(ty));
        }
    };
    function.walk_mut(&mut |op| {
        op.operands.iter_mut().chain(&mut op.results).for_each(&mut retype);
        op.blocks_mut().flat_map(|block| &mut block.args).for_each(&mut retype);
    });
    buffers.into_values().collect()
}

/// The same op on memrefs, between fences for its ranked tensors.
fn view(kind: MemRef, op: &Op, layouts: Layouts, b: &mut Builder) -> Vec<Value> {
    let buffer = |ty: Type| ty.buffer(layouts.layout(ty.rank()), None);
    let mut fence = |&value: &Value| {
        if !value.ty().is_tensor() {
            return value;
        }
        let fence = Op::new(Bufferization::ToBuffer, &[value], &[buffer(value.ty())]);
        b.value(fence.with("read_only", Attr::Unit))
    };
    let (operands, ty): (Vec<Value>, _) =
        (op.operands.iter().map(&mut fence).collect(), op.results[0].ty());
    if kind == MemRef::Cast && operands[0].ty() == ty {
        return operands;
    }
    if !ty.is_tensor() {
        return b.push(Op::new(kind, &operands, &[ty]));
    }
    let memref = b.value(Op::new(kind, &operands, &[buffer(ty)]));
    b.push(Op::new(Bufferization::ToTensor, &[memref], &[ty]))
}
