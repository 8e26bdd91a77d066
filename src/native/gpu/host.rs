//! The host's side of a program that launches kernels: the calls of `mirrors.c`.

use super::kernel::{Kernel, to_word};
use crate::Result;
use crate::ir::IntPredicate::{Eq, Ne};
use crate::ir::analysis::callees::{callee, function_name, is_call};
use crate::ir::edit::rebuild;
use crate::ir::memory::{aligned_pointer, strided_metadata};
use crate::ir::{AffineBinary, Builder, Cf, Func, Gpu, MemRef, Mixed, Omp, Op, Type, Value};
use crate::native::entries::{ENTRY, is_defined};
use crate::native::failures::{Status, assertion, call, declaration};
use crate::target::Device;
use rustc_hash::FxHashSet;

/// What a launch gives if no device can run it. Any other result but 0 is the driver's own code.
const NO_DEVICE: i64 = -1 << 32;
const CUT_SHORT: i64 = NO_DEVICE - 1;

#[derive(Clone, Copy, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "snake_case", prefix = "nestegg_gpu_")]
enum Runtime {
    Begin,
    Allocated,
    Freed,
    Buffer,
    Scalar,
    Launch,
    Synchronise,
}

impl Runtime {
    fn inputs(self) -> usize {
        match self {
            Self::Begin => 0,
            Self::Freed | Self::Scalar | Self::Synchronise => 1,
            Self::Allocated => 2,
            Self::Launch => 4,
            Self::Buffer => 5,
        }
    }
}

struct Caller<'a> {
    device: Device,
    kernels: std::iter::Enumerate<std::slice::Iter<'a, Kernel>>,
    defined: FxHashSet<String>,
}

pub fn call_runtime(module: &mut Op, kernels: &[Kernel]) -> Result<()> {
    let members = &mut module.body_mut().ops;
    let defined =
        members.iter().filter(|op| is_defined(op)).map(|op| function_name(op).into()).collect();
    let mut caller =
        Caller { device: kernels[0].device, kernels: kernels.iter().enumerate(), defined };
    for function in members.iter_mut() {
        if function.any(&|op| op.is(Omp::Parallel)) {
            return Err(function.error("starts OpenMP threads, which a program for a GPU cannot"));
        }
        let is_entry = function_name(function).starts_with(ENTRY);
        let ends_lives = is_entry || function.any(&|op| op.is(MemRef::Alloca));
        caller.calls_in(function, ends_lives);
        if is_entry {
            let mut b = Builder::at(function.span);
            caller.call(Runtime::Begin, &[], &mut b);
            function.body_mut().ops.splice(0..0, b.ops);
        }
    }
    let word = Type::int(64);
    let functions = <Runtime as strum::IntoEnumIterator>::iter();
    members.extend(
        functions.map(|it| declaration(&it.to_string(), vec![word; it.inputs()], vec![word])),
    );
    Ok(())
}

/// The address of a memref's first element, and the bytes of all that follow it.
fn extent(b: &mut Builder, memref: Value) -> [Mixed; 2] {
    let width = Mixed::Static(memref.ty().element().bytes().unwrap_or(0) as i64);
    let offset = match memref.ty().has_identity_layout() {
        true => Mixed::Static(0),
        false => Mixed::Dynamic(strided_metadata(memref, b)[1]),
    };
    let (start, skipped) =
        (aligned_pointer(memref, b), b.arithmetic(AffineBinary::Mul, offset, width));
    let bytes = b
        .dims(memref)
        .into_iter()
        .fold(width, |all, size| b.arithmetic(AffineBinary::Mul, all, size));
    [b.arithmetic(AffineBinary::Add, Mixed::Dynamic(start), skipped), bytes]
}

impl Caller<'_> {
    fn call(&self, function: Runtime, args: &[Mixed], b: &mut Builder) {
        let word = |&arg: &Mixed| {
            let scalar = b.materialise(arg);
            to_word(b, scalar)
        };
        let args: Vec<Value> = args.iter().map(word).collect();
        let status = call(&function.to_string(), &args, &[Type::int(64)], b)[0];
        if let Runtime::Launch = function {
            let missing = match self.device {
                Device::Vulkan => {
                    "no Vulkan 1.2 device was found that has the number types and the workgroup memory which the kernels need"
                }
                Device::Sm80 => "no CUDA device of compute capability 8.0 or later was found",
                Device::Sm90 => "no CUDA device of compute capability 9.0 or later was found",
                Device::Sm90a => "no CUDA device of compute capability 9.0 was found",
            };
            let too_long = "the driver cut a kernel's loops short; Mesa's software driver allows a thread 65535 trips";
            for (code, message) in [(NO_DEVICE, missing), (CUT_SHORT, too_long)] {
                let code = b.constant(code as u64, status.ty());
                let holds = b.compare(Ne, status, code);
                b.push(assertion(holds, Status::NoDevice, message, ("", &[])));
            }
        }
        if let Runtime::Launch | Runtime::Synchronise | Runtime::Freed = function {
            let success = b.constant(0, status.ty());
            let (holds, code) = (
                b.compare(Eq, status, success),
                super::kernel::from_word(b, status, Type::index()),
            );
            b.push(assertion(
                holds,
                Status::DeviceFailed,
                "the GPU failed",
                ("its driver gave the code {}", &[code]),
            ));
        }
    }

    /// `ends_lives` says that buffers may be gone, or be read by others, once the function returns.
    fn calls_in(&mut self, parent: &mut Op, ends_lives: bool) {
        for block in parent.blocks_mut() {
            let mut is_current = false;
            rebuild(block, |mut op, b| {
                if op.is(Gpu::Launch) {
                    is_current = false;
                    return self.launch(&op, b);
                }
                let is_own_call =
                    is_call(&op) && callee(&op).is_some_and(|it| self.defined.contains(it));
                let leaves = is_call(&op) && !is_own_call || ends_lives && op.is(Func::Return);
                let manages =
                    [MemRef::Alloc, MemRef::Alloca, MemRef::Dealloc].iter().any(|&it| op.is(it));
                let touches =
                    !(manages || is_own_call || op.is(Cf::Assert) || op.effects().is_pure());
                if leaves || touches && !is_current {
                    self.call(Runtime::Synchronise, &[Mixed::Static(leaves.into())], b);
                    is_current = true;
                }
                if op.is(MemRef::Dealloc) {
                    let start = aligned_pointer(op.operands[0], b);
                    self.call(Runtime::Freed, &[Mixed::Dynamic(start)], b);
                }
                self.calls_in(&mut op, false);
                is_current &= !is_call(&op) && op.regions.is_empty() && !op.is(MemRef::Alloc);
                let made = op
                    .results
                    .first()
                    .copied()
                    .filter(|it| op.is(MemRef::Alloc) && it.ty().has_identity_layout());
                b.push(op);
                if let Some(buffer) = made {
                    let range = extent(b, buffer);
                    self.call(Runtime::Allocated, &range, b);
                }
            });
        }
    }

    fn launch(&mut self, op: &Op, b: &mut Builder) {
        let Some((nth, kernel)) = self.kernels.next() else { return };
        for &buffer in &kernel.buffers {
            let width = buffer.ty().element().bytes().unwrap_or(1) as i64;
            let usage = kernel.usages[&buffer];
            let facts = [width, usage.is_written.into(), usage.needs_alignment.into()];
            let args = [&extent(b, buffer)[..], &facts.map(Mixed::Static)].concat();
            self.call(Runtime::Buffer, &args, b);
        }
        kernel.scalars.iter().for_each(|&it| self.call(Runtime::Scalar, &[Mixed::Dynamic(it)], b));
        let grid = op.operands[..3].iter().copied().map(Mixed::Dynamic);
        self.call(
            Runtime::Launch,
            &Vec::from_iter([Mixed::Static(nth as i64)].into_iter().chain(grid)),
            b,
        );
    }
}
