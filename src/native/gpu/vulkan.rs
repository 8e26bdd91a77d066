//! SPIR-V for Vulkan, by MLIR's conversions. Vulkan allows floats more error than MLIR does, so some are spelled out.

use super::functions::Numbers;
use super::kernel::{Kernel, from_word};
use super::{convert, foreign, lacks, opaque};
use crate::ir::FloatPredicate::{Oeq, Oge, Ogt, Olt, Uno};
use crate::ir::{
    Arith, Attr, Block, Builder, FloatKind, Gpu, IntPredicate, Math, MemRef, Op, OpKind, Type,
    Value, ValueMap,
};
use crate::native::{failed, tools};
use crate::target::Device;
use crate::{Error, Result};
use std::time::Instant;

const PASSES: &str = "gpu.module(convert-math-to-spirv),convert-gpu-to-spirv{use-64bit-index=true},\
    spirv.module(spirv-lower-abi-attrs,spirv-update-vce)";

/// What a kernel may use. Its SPIR-V names what it does use, and the runtime looks for a device that has that.
const ENVIRONMENT: &str = "#spirv.target_env<#spirv.vce<v1.3, [Shader, Int8, Int16, Int64, Float16, Float64, \
    StorageBuffer8BitAccess, StorageBuffer16BitAccess, GroupNonUniformShuffle], \
    [SPV_KHR_storage_buffer_storage_class, SPV_KHR_8bit_storage, SPV_KHR_16bit_storage]>, \
    #spirv.resource_limits<subgroup_size = LANES>>";

pub fn compile(kernels: Vec<Kernel>, deadline: Option<Instant>) -> Result<Vec<u8>> {
    let ops: Vec<Op> = kernels.into_iter().map(function).collect::<Result<_>>()?;
    let module = foreign("gpu.module").with_region(Block { args: vec![], ops });
    // MLIR converts only a shuffle that is as wide as the subgroup.
    let (definitions, mut lanes) =
        (crate::ir::analysis::definitions::Definitions::within(&module), None);
    module.walk(&mut |op| {
        lanes =
            lanes.or(op.is(Gpu::Shuffle).then(|| definitions.constant(op.operands[2])).flatten())
    });
    let environment =
        opaque("spirv.target_env", ENVIRONMENT.replace("LANES", &lanes.unwrap_or(1).to_string()));
    let text = convert(module, &[environment], PASSES, deadline)?;
    let start = text.find("  spirv.module").ok_or_else(|| Error::new("mlir-opt gave no SPIR-V"))?;
    let file = tempfile::NamedTempFile::new().map_err(failed)?;
    std::fs::write(&file, text[start..].split("\n  gpu.module").next().unwrap_or_default())
        .map_err(failed)?;
    let mut command = tools::find("mlir-translate")?;
    let bytes = tools::run_until(
        command.args(["--serialize-spirv", "--no-implicit-module"]).arg(file.path()),
        deadline,
    )?;
    let words: Vec<u32> =
        bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    Ok(made_strict(&words).into_iter().flat_map(u32::to_le_bytes).collect())
}

fn in_storage(class: &str, ty: Type) -> Type {
    ty.buffer(None, Some(&Attr::Opaque(format!("#spirv.storage_class<{class}>"))))
}

/// Its first buffer holds the words. That of a buffer is the place of its first element, since a binding must be aligned.
fn function(kernel: Kernel) -> Result<Op> {
    let bf16 = |it: &Value| it.ty().element().float_kind() == Some(FloatKind::BF16);
    let mut refused = None;
    kernel.launch.walk(&mut |op| {
        refused = refused.or(op.operands.iter().chain(&op.results).any(bf16).then_some(op))
    });
    refused.map_or(Ok(()), |op| Err(lacks(op, Device::Vulkan)))?;
    let mut b = Builder::at(kernel.launch.span);
    let binding =
        |element: Type| Value::new(in_storage("StorageBuffer", Type::memref(&[None], element)));
    let elements =
        [Type::int(64)].into_iter().chain(kernel.buffers.iter().map(|it| it.ty().element()));
    let args: Vec<Value> = elements.map(binding).collect();
    let word = |nth| {
        let load = Op::new(MemRef::Load, &[args[0], b.index(nth as i64)], &[Type::int(64)]);
        b.value(load)
    };
    let words: Vec<Value> = (0..kernel.buffers.len() + kernel.scalars.len()).map(word).collect();
    let starts = args[1..]
        .iter()
        .zip(&words)
        .map(|(&it, &word)| (it, from_word(&mut b, word, Type::index())));
    let starts: ValueMap = starts.collect();
    let mut moved: ValueMap =
        kernel.buffers.iter().copied().zip(args[1..].iter().copied()).collect();
    for &buffer in kernel.shared() {
        let alloc =
            Op::segmented(MemRef::Alloc, &[&[], &[]], &[in_storage("Workgroup", buffer.ty())]);
        moved.insert(buffer, b.value(alloc));
    }
    let ([x, y, z], scalars) = (kernel.threads, &words[starts.len()..]);
    let (place, last) = (b.index(words.len() as i64), args[0]);
    let mut function = kernel.into_function(args, b, scalars, moved)?;
    end_with_trial_loop(&mut function, [last, place]);
    function.attributes.extend([opaque(
        "spirv.entry_point_abi",
        format!("#spirv.entry_point_abi<workgroup_size = [{x}, {y}, {z}]>"),
    )]);
    function.rewrite(&mut |mut op, b| {
        if let Some((at, &start)) =
            op.operands.iter().enumerate().find_map(|(at, it)| Some((at, starts.get(it)?)))
        {
            op.operands[at + 1] = b.apply(Arith::AddI, &[op.operands[at + 1], start]);
        }
        if op.is(Gpu::Barrier) {
            // MLIR's barrier would order only workgroup memory.
            let mut barrier = foreign("spirv.ControlBarrier");
            barrier.properties.extend([
                opaque("execution_scope", "#spirv.scope<Workgroup>"),
                opaque("memory_scope", "#spirv.scope<Workgroup>"),
                opaque(
                    "memory_semantics",
                    "#spirv.memory_semantics<AcquireRelease|UniformMemory|WorkgroupMemory>",
                ),
            ]);
            return Ok(b.push(barrier));
        }
        Ok(exactly(&op, &mut Numbers(b))?.map_or_else(|| b.push(op), |value| vec![value]))
    })?;
    Ok(function)
}

/// Mesa's software driver silently leaves every loop after its first trip, once a thread has made 65,535 trips in all.
/// So a last loop runs as often as a last word says, and clears that word if it is cut short.
fn end_with_trial_loop(function: &mut Op, address: [Value; 2]) {
    let mut b = Builder::at(function.span);
    let wanted = b.value(Op::new(MemRef::Load, &address, &[Type::int(64)]));
    let [zero, one] = [0, 1].map(|it| b.constant(it, wanted.ty()));
    let made = b.for_loop([zero, wanted, one], &[zero], |b, _, made| {
        vec![b.apply(Arith::AddI, &[made[0], one])]
    });
    let is_short = b.compare(IntPredicate::Ne, made[0], wanted);
    b.if_else(
        is_short,
        |b| b.push(Op::new(MemRef::Store, &[zero, address[0], address[1]], &[])),
        |_| vec![],
    );
    let ops = &mut function.body_mut().ops;
    ops.splice(ops.len() - 1..ops.len() - 1, b.ops);
}

/// The ops that Vulkan lacks, or may get wrong in the last bits, in zeros or in NaNs.
fn exactly(op: &Op, n: &mut Numbers) -> Result<Option<Value>> {
    let double = Type::float(FloatKind::F64);
    let ty = op.results.first().map_or(double, |it| it.ty());
    Ok(Some(match (op.kind, &op.operands[..]) {
        (OpKind::Arith(Arith::DivF) | OpKind::Math(Math::Sqrt), operands) if ty != double => {
            let operands: Vec<Value> = operands.iter().map(|&it| n.widened(it)).collect();
            let wide = n.0.apply(op.kind, &operands);
            n.narrowed(wide, ty)
        }
        (OpKind::Math(Math::Fma), _) if op.has_fast_math_flag("contract") => return Ok(None),
        (OpKind::Math(Math::Fma), &[x, y, z]) if ty == Type::float(FloatKind::F32) => {
            fused(n, [x, y, z])
        }
        (
            OpKind::Arith(
                kind @ (Arith::MaximumF | Arith::MinimumF | Arith::MaxNumF | Arith::MinNumF),
            ),
            &[x, y],
        ) => extreme(n, kind, x, y),
        (OpKind::Math(Math::CopySign), &[x, y]) => n.with_sign_of(x, y),
        (OpKind::Math(kind @ (Math::Trunc | Math::Round)), &[x]) => {
            let size = n.0.apply(Math::AbsF, &[x]);
            let whole = n.0.apply(Math::Floor, &[size]);
            let (rest, next) = (n.0.apply(Arith::SubF, &[size, whole]), n.plus(whole, 1.0));
            let goes_up = n.compare(Oge, rest, if kind == Math::Round { 0.5 } else { 1.0 });
            let rounded = n.0.select(goes_up, next, whole);
            n.with_sign_of(rounded, x)
        }
        (OpKind::Math(Math::Fma | Math::Ctpop | Math::Ctlz | Math::Cttz) | OpKind::NvGpu(_), _)
        | (OpKind::Gpu(Gpu::MmaConstant | Gpu::MmaLoad | Gpu::MmaStore | Gpu::MmaCompute), _) => {
            return Err(lacks(op, Device::Vulkan));
        }
        _ => return Ok(None),
    }))
}

fn extreme(n: &mut Numbers, kind: Arith, x: Value, y: Value) -> Value {
    let is_maximum = matches!(kind, Arith::MaximumF | Arith::MaxNumF);
    let bits = [n.bits(x), n.bits(y)];
    let tie = n.0.apply(if is_maximum { Arith::AndI } else { Arith::OrI }, &bits);
    let (tie, b) = (n.0.convert(Arith::Bitcast, tie, x.ty()), &mut *n.0);
    let (wins, ties) =
        (b.compare_floats(if is_maximum { Ogt } else { Olt }, x, y), b.compare_floats(Oeq, x, y));
    // Unless it is that of a NaN which decides, the result is `y`.
    let decider = if matches!(kind, Arith::MaximumF | Arith::MinimumF) { x } else { y };
    let is_nan = b.compare_floats(Uno, decider, decider);
    let takes_x = b.apply(Arith::OrI, &[wins, is_nan]);
    let chosen = b.select(takes_x, x, y);
    b.select(ties, tie, chosen)
}

/// The product is exact in f64. The sum is rounded to odd, so that rounding it again is the same as rounding once.
fn fused(n: &mut Numbers, operands: [Value; 3]) -> Value {
    let [x, y, z] = operands.map(|it| n.widened(it));
    let b = &mut *n.0;
    let product = b.apply(Arith::MulF, &[x, y]);
    let sum = b.apply(Arith::AddF, &[product, z]);
    let of_z = b.apply(Arith::SubF, &[sum, product]);
    let of_product = b.apply(Arith::SubF, &[sum, of_z]);
    let errors = [b.apply(Arith::SubF, &[product, of_product]), b.apply(Arith::SubF, &[z, of_z])];
    let error = b.apply(Arith::AddF, &errors);
    let size = b.apply(Math::AbsF, &[error]);
    let (is_inexact, bits, signs) = (n.compare(Ogt, size, 0.0), n.bits(sum), n.bits(error));
    let b = &mut *n.0;
    let [zero, one] = [0, 1].map(|it| b.constant(it, bits.ty()));
    let (signs, nearer_zero) =
        (b.apply(Arith::XOrI, &[bits, signs]), b.apply(Arith::SubI, &[bits, one]));
    let is_too_large = b.compare(IntPredicate::Slt, signs, zero);
    let truncated = b.select(is_too_large, nearer_zero, bits);
    let odd = b.apply(Arith::OrI, &[truncated, one]);
    let bits = b.select(is_inexact, odd, bits);
    let sum = b.convert(Arith::Bitcast, bits, sum.ty());
    n.narrowed(sum, operands[0].ty())
}

/// SPIR-V's numbers for what `made_strict` reads and adds.
mod spirv {
    pub const HEADER_WORDS: usize = 5;
    pub const EXTENSION: u32 = 10;
    pub const ENTRY_POINT: u32 = 15;
    pub const EXECUTION_MODE: u32 = 16;
    pub const CAPABILITY: u32 = 17;
    pub const TYPE_FLOAT: u32 = 22;
    pub const VARIABLE: u32 = 59;
    pub const DECORATE: u32 = 71;
    /// Negation, addition, subtraction, multiplication and division.
    pub const FLOAT_ARITHMETIC: [u32; 5] = [127, 129, 131, 133, 136];
    pub const STORAGE_BUFFER: u32 = 12;
    pub const ALIASED: u32 = 20;
    pub const COHERENT: u32 = 23;
    pub const NO_CONTRACTION: u32 = 42;
    /// As a mode and as a capability: zeros keep their sign, and infinities and NaNs work; rounding is to nearest even.
    pub const FLOAT_CONTROLS: [(u32, u32); 2] = [(4461, 4466), (4462, 4467)];
}

/// Adds what MLIR cannot say: floats behave as IEEE's do, and buffers may overlap and pass data between threads.
fn made_strict(words: &[u32]) -> Vec<u32> {
    use spirv::*;
    let (header, mut rest) = words.split_at(HEADER_WORDS.min(words.len()));
    let length = |rest: &[u32]| rest.first().map(|first| (first >> 16).max(1) as usize);
    let all: Vec<&[u32]> = std::iter::from_fn(|| rest.split_off(..length(rest)?)).collect();
    let code = |instruction: &[u32]| instruction[0] & 0xFFFF;
    let having = |wanted: u32| all.iter().filter(move |it| code(it) == wanted);
    let made = |code: u32, operands: &[u32]| {
        [&[(operands.len() as u32 + 1) << 16 | code], operands].concat()
    };

    let name =
        b"SPV_KHR_float_controls\0\0".as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
    let mut capabilities: Vec<u32> =
        FLOAT_CONTROLS.iter().flat_map(|&(_, it)| made(CAPABILITY, &[it])).collect();
    capabilities.extend(made(EXTENSION, &name.collect::<Vec<_>>()));
    let (mut modes, mut decorations) = (vec![], vec![]);
    for (entry, float) in
        having(ENTRY_POINT).flat_map(|it| having(TYPE_FLOAT).map(move |float| (it[2], float[2])))
    {
        modes.extend(
            FLOAT_CONTROLS
                .iter()
                .flat_map(|&(mode, _)| made(EXECUTION_MODE, &[entry, mode, float])),
        );
    }
    for variable in having(VARIABLE).filter(|it| it[3] == STORAGE_BUFFER) {
        decorations
            .extend([ALIASED, COHERENT].iter().flat_map(|&it| made(DECORATE, &[variable[2], it])));
    }
    let arithmetic = all.iter().filter(|it| FLOAT_ARITHMETIC.contains(&code(it)));
    decorations.extend(arithmetic.flat_map(|it| made(DECORATE, &[it[2], NO_CONTRACTION])));

    let last = |wanted: u32| all.iter().rposition(|it| code(it) == wanted);
    let additions = [
        (last(CAPABILITY), capabilities),
        (last(EXECUTION_MODE), modes),
        (last(DECORATE), decorations),
    ];
    let mut strict = header.to_vec();
    for (nth, instruction) in all.iter().enumerate() {
        strict.extend(*instruction);
        strict.extend(
            additions.iter().filter(|(after, _)| *after == Some(nth)).flat_map(|(_, words)| words),
        );
    }
    strict
}
