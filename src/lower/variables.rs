//! Turns the globals of `ml_program` into constants and `memref.global` ops.

use crate::Result;
use crate::ir::memory::{alloc, copy};
use crate::ir::{
    Arith, Attr, Bufferization, Builder, Builtin, MemRef, MlProgram, Op, OpKind, Tensor, Value,
};
use rustc_hash::FxHashMap;

/// A private global that never changes is a constant, which rules can see through.
pub fn inline_constants(root: &mut Op) -> Result<()> {
    let constant = |global: &Op| {
        let is_fixed = global.attr("is_mutable").is_none()
            && global.attr("sym_visibility").and_then(Attr::as_str) == Some("private");
        let value = global.attr("value").filter(|_| is_fixed)?;
        let (&Attr::Type(ty), own) = (global.attr("type")?, value.ty()?) else { return None };
        let constant = Op::new(Arith::Constant, &[], &[own]).with("value", value.clone());
        let cast = Op::new(Tensor::Cast, &constant.results, &[ty]);
        (own == ty || cast.verify_alone().is_ok()).then_some(constant)
    };
    replace_globals(root, &constant, &|access, constant, b| {
        let (value, ty) =
            (b.value(constant.duplicate(&mut Default::default())), access.results[0].ty());
        vec![if value.ty() == ty { value } else { b.value(Op::new(Tensor::Cast, &[value], &[ty])) }]
    })
}

pub fn give_buffers(root: &mut Op) -> Result<()> {
    replace_globals(root, &Op::as_memref_global, &access_buffer)
}

fn access_buffer(access: &Op, global: &Op, b: &mut Builder) -> Vec<Value> {
    let Some(&Attr::Type(memref)) = global.attr("type") else {
        unreachable!("a global has a type")
    };
    let name = access.properties["global"].clone();
    let buffer = b.value(Op::new(MemRef::GetGlobal, &[], &[memref]).with("name", name));
    let to_tensor = |buffer, ty| {
        Op::new(Bufferization::ToTensor, &[buffer], &[ty]).with("restrict", Attr::Unit)
    };
    let op = match (access.operands.first(), access.results.first().map(|result| result.ty())) {
        (Some(&value), _) if value.ty().is_tensor() => {
            Op::new(Bufferization::MaterializeInDestination, &[value, buffer], &[])
                .with("writable", Attr::Unit)
        }
        (Some(&value), _) => Op::new(MemRef::Store, &[value, buffer], &[]),
        (_, Some(ty)) if ty.is_tensor() && global.attr("constant").is_some() => {
            to_tensor(buffer, ty)
        }
        // A later store, here or in a callee, must not change what was loaded.
        (_, Some(ty)) if ty.is_tensor() => {
            let snapshot = alloc(memref, &[], b);
            let snapshot = b.value(snapshot);
            copy(buffer, snapshot, b);
            to_tensor(snapshot, ty).with("writable", Attr::Unit)
        }
        _ => Op::new(MemRef::Load, &[buffer], &[memref.element()]),
    };
    b.push(op)
}

/// `convert` gives what a global becomes, which stays in the module if it has a name.
/// `access` gets each load or store of such a global, and that op.
fn replace_globals(
    module: &mut Op,
    convert: &impl Fn(&Op) -> Option<Op>,
    access: &impl Fn(&Op, &Op, &mut Builder) -> Vec<Value>,
) -> Result<()> {
    let mut globals = FxHashMap::default();
    for op in module.blocks().flat_map(|block| &block.ops).filter(|op| op.is(MlProgram::Global)) {
        let name = Attr::Symbol(op.symbol().into_iter().map(String::from).collect());
        globals.extend(convert(op).map(|new| (name, new)));
    }
    for block in module.blocks_mut() {
        for mut member in std::mem::take(&mut block.ops) {
            if member.is(Builtin::Module) {
                replace_globals(&mut member, convert, access)?;
            } else if member.is(MlProgram::Global)
                && let Some(new) = convert(&member)
            {
                block.ops.extend(new.symbol().is_some().then_some(new));
                continue;
            } else if !globals.is_empty() {
                member.rewrite(&mut |op, b| {
                    let name =
                        op.attr("global").filter(|_| matches!(op.kind, OpKind::MlProgram(_)));
                    match name.and_then(|name| globals.get(name)) {
                        Some(new) => Ok(access(&op, new, b)),
                        None => Ok(b.push(op)),
                    }
                })?;
            }
            block.ops.push(member);
        }
    }
    Ok(())
}
