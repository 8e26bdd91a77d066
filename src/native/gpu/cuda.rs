//! PTX, by MLIR's conversions and LLVM's back end.

use super::kernel::Kernel;
use super::{convert, foreign};
use crate::ir::scope::WORKGROUP_MEMORY;
use crate::ir::warpgroups::Warpgroup;
use crate::ir::{
    Attr, Attrs, Block, Builder, Math, MemRef, Op, OpKind, Type, Value, ValueMap,
    WORKGROUP_MEMORY_ALIGNMENT, types,
};
use crate::target::Device;
use crate::{Error, Result};
use std::time::Instant;

/// `arith` and `math` go first, or they would become calls of NVIDIA's library.
const PASSES: &str = "convert-scf-to-cf,convert-nvgpu-to-nvvm,convert-math-to-llvm,convert-arith-to-llvm,\
    gpu.module(convert-gpu-to-nvvm{use-bare-ptr-memref-call-conv}),convert-nvvm-to-llvm,\
    reconcile-unrealized-casts,gpu-module-to-binary{format=isa}";

/// All of a launch's workgroup memory, which may pass 48 KiB only if its size is given at the launch.
const SHARED: &str = "workgroup_memory";
/// Only a memref of static size is passed as a bare pointer.
const ANY_LENGTH: i64 = 1 << 40;

fn shared_type() -> Type {
    Type::memref(&[Some(0)], Type::int(8))
        .buffer(None, Some(&Attr::Opaque(WORKGROUP_MEMORY.into())))
}

pub fn compile(kernels: Vec<Kernel>, device: Device, deadline: Option<Instant>) -> Result<String> {
    let shared = Op::new(MemRef::Global, &[], &[])
        .with("sym_name", Attr::String(SHARED.into()))
        .with("type", Attr::Type(shared_type()))
        .with("alignment", Attr::i64(WORKGROUP_MEMORY_ALIGNMENT as i64));
    let ops =
        [Ok(shared)].into_iter().chain(kernels.into_iter().map(function)).collect::<Result<_>>()?;
    let target =
        Attr::Opaque(format!("#nvvm.target<O = 3, chip = \"{device}\", features = \"+ptx80\">"));
    let module = foreign("gpu.module")
        .with("targets", Attr::Array(vec![target]))
        .with_region(Block { args: vec![], ops });
    let text = convert(module, &[], PASSES, deadline)?;
    let quoted = text.split_once("assembly = \"").and_then(|(_, rest)| rest.split_once('"'));
    quoted.and_then(|(ptx, _)| unescaped(ptx)).ok_or_else(|| Error::new("mlir-opt gave no PTX"))
}

fn unescaped(text: &str) -> Option<String> {
    let mut parts = text.split('\\');
    let first = parts.next()?.to_owned();
    parts.try_fold(first, |all, part| {
        let (code, rest) = part.split_at_checked(2)?;
        Some(all + &String::from(char::from(u8::from_str_radix(code, 16).ok()?)) + rest)
    })
}

fn function(kernel: Kernel) -> Result<Op> {
    let mut b = Builder::at(kernel.launch.span);
    let pointer = |it: &Value| Value::new(Type::memref(&[Some(ANY_LENGTH)], it.ty().element()));
    let pointers: Vec<Value> = kernel.buffers.iter().map(pointer).collect();
    let words: Vec<Value> = kernel.scalars.iter().map(|_| Value::new(Type::int(64))).collect();
    let mut moved: ValueMap =
        kernel.buffers.iter().copied().zip(pointers.iter().copied()).collect();
    let shared = b.value(
        Op::new(MemRef::GetGlobal, &[], &[shared_type()])
            .with("name", Attr::Symbol(vec![SHARED.into()])),
    );
    for (&buffer, offset) in kernel.shared().iter().zip(kernel.launch.workgroup_offsets()) {
        let ty = shared_type().with_element(buffer.ty().element()).with_shape(buffer.ty().shape());
        let view = Op::new(MemRef::View, &[shared, b.index(offset)], &[ty]);
        moved.insert(buffer, b.value(view));
    }
    let promises = kernel.buffers.iter().map(|&it| promises(&kernel, it));
    let promises = promises.chain(words.iter().map(|_| Attrs::default())).map(Attr::Dict).collect();
    let mut function =
        kernel.into_function([pointers, words.clone()].concat(), b, &words, moved)?;
    // Unless it is told that one resident workgroup will do, ptxas spills registers to fit one more.
    function.attributes.insert("nvvm.minctasm".into(), Attr::Int(1, Type::int(32)));
    function.properties.insert("arg_attrs".into(), Attr::Array(promises));
    function.rewrite(&mut |op, b| match Warpgroup::of(&op) {
        Some(Warpgroup::Extract) => Ok(vec![after_waiting(op, b)]),
        _ => Ok(b.push(as_intrinsic(&op).unwrap_or(op))),
    })?;
    Ok(function)
}

/// They let LLVM join neighbouring accesses, and keep what was loaded across a barrier.
fn promises(kernel: &Kernel, buffer: Value) -> Attrs {
    let usage = kernel.usages[&buffer];
    let aligned = usage.needs_alignment.then(|| ("llvm.align".into(), Attr::i64(16)));
    let constant = ["llvm.noalias", "llvm.readonly"].map(|name| (name.into(), Attr::Unit));
    aligned.into_iter().chain(constant.into_iter().filter(|_| usage.is_constant)).collect()
}

/// LLVM does not know that a warpgroup's sums arrive late. An empty statement with side effects keeps their use below the wait.
fn after_waiting(extract: Op, b: &mut Builder) -> Value {
    let sum = b.value(extract.duplicate(&mut ValueMap::default()));
    let nothing = Op::new(OpKind::named("llvm.inline_asm"), &[sum], &[sum.ty()])
        .with("asm_string", Attr::String(String::new()))
        .with("constraints", Attr::String("=f,0".into()));
    b.value(nothing.with("has_side_effects", Attr::Unit))
}

/// MLIR refuses its own ops for these in a kernel, in favour of NVIDIA's library.
fn as_intrinsic(op: &Op) -> Option<Op> {
    use Math::*;
    let name = match op.kind {
        OpKind::Math(AbsF) => "fabs",
        OpKind::Math(Ceil | CopySign | Floor | Fma | Round | RoundEven | Sqrt | Trunc) => {
            op.kind.name().strip_prefix("math.")?
        }
        _ => return None,
    };
    let call = Op::segmented(
        OpKind::named("llvm.call_intrinsic"),
        &[&op.operands, &[]],
        &types(&op.results),
    );
    let call = call.with("intrin", Attr::String(format!("llvm.{name}")));
    Some(call.with("op_bundle_sizes", Attr::Ints(vec![], Type::int(32))))
}
