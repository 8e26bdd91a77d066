//! Compiles each `gpu.launch` for its device, and leaves calls of the runtime in its place.

mod cuda;
mod functions;
mod host;
mod kernel;
mod plan;
mod vulkan;

use super::{exact, failed, tools};
use crate::ir::{Attr, Block, Builtin, Op, OpKind};
use crate::target::Device;
use crate::{Error, Module, Result};
use kernel::Kernel;
use std::fs;
use std::path::Path;
use std::time::Instant;

/// Writes `gpu.h`, which is empty for a module that launches nothing.
pub fn move_out(module: &mut Op, folder: &Path, deadline: Option<Instant>) -> Result<()> {
    let kernels = Kernel::all_in(module)?;
    let Some(device) = kernels.first().map(|kernel| kernel.device) else {
        return fs::write(folder.join("gpu.h"), "").map_err(failed);
    };
    host::call_runtime(module, &kernels)?;
    let row = |it: &Kernel| {
        let [x, y, z] = it.threads;
        format!("  {{\"{}\", {{{x}, {y}, {z}}}, {}}},\n", it.name, it.shared_bytes())
    };
    let rows: String = kernels.iter().map(row).collect();
    let (code, driver) = match device {
        Device::Vulkan => (vulkan::compile(kernels, deadline)?, include_str!("vulkan.c")),
        _ => (cuda::compile(kernels, device, deadline)?.into_bytes(), include_str!("cuda.c")),
    };
    fs::write(folder.join("kernels"), code).map_err(failed)?;
    fs::write(folder.join("kernels.h"), rows).map_err(failed)?;
    fs::write(folder.join("gpu.h"), [include_str!("mirrors.c"), driver].concat()).map_err(failed)
}

impl Module {
    /// The PTX of a program that is lowered for a CUDA target. It takes `mlir-opt` 22.
    pub fn to_ptx(&self) -> Result<String> {
        let compile =
            || {
                let kernels = Kernel::all_in(&self.root)?;
                match kernels.first().map(|kernel| kernel.device) {
                    None => Err(Error::new(
                        "the program has no GPU kernel; PTX needs --target sm_80, sm_90 or sm_90a",
                    )),
                    Some(Device::Vulkan) => {
                        Err(Error::new("PTX needs --target sm_80, sm_90 or sm_90a, not vulkan"))
                    }
                    Some(device) => Ok(plan::describe(&self.root, &kernels)
                        + &cuda::compile(kernels, device, None)?),
                }
            };
        compile().map_err(|error| self.locate(error))
    }
}

/// An op that only MLIR needs to know.
fn foreign(name: &str) -> Op {
    Op::new(OpKind::named(name), &[], &[])
}

fn opaque(name: &str, text: impl Into<String>) -> (String, Attr) {
    (name.into(), Attr::Opaque(text.into()))
}

/// What MLIR's passes make of a `gpu.module`, in a module with these attributes.
fn convert(
    kernels: Op,
    attributes: &[(String, Attr)],
    passes: &str,
    deadline: Option<Instant>,
) -> Result<String> {
    let kernels = kernels.with("sym_name", Attr::String("kernels".into()));
    let mut module =
        Op::new(Builtin::Module, &[], &[]).with_region(Block { args: vec![], ops: vec![kernels] });
    module
        .attributes
        .extend(attributes.iter().cloned().chain([("gpu.container_module".into(), Attr::Unit)]));
    let file = tempfile::NamedTempFile::new().map_err(failed)?;
    fs::write(&file, module.to_string()).map_err(failed)?;
    let mut command = tools::find("mlir-opt")?;
    command.arg(file.path()).arg(format!("--pass-pipeline=builtin.module({passes})"));
    Ok(String::from_utf8_lossy(&tools::run_until(&mut command, deadline)?).into_owned())
}

fn lacks(op: &Op, device: Device) -> Error {
    let types = op.operands.iter().chain(&op.results).map(|it| it.ty().element());
    let ty = types.max_by_key(|ty| (ty.float_kind().is_some(), ty.to_string() == "bf16"));
    let on = ty.map(|ty| format!(" on {ty}")).unwrap_or_default();
    op.error(format_args!("is not supported{on} in a kernel for {device}"))
}

/// Spells out what a device has no instruction for, or none that is right to the last bit.
fn mend(function: &mut Op, device: Device) -> Result<()> {
    function.rewrite(&mut |op, b| {
        Ok(exact::in_single_precision(&op, b).unwrap_or_else(|| b.push(op)))
    })?;
    function.rewrite(&mut |op, b| match functions::expand(&op, b) {
        Some(value) => Ok(vec![value]),
        None if functions::is_instruction(&op) => Ok(b.push(op)),
        None => Err(lacks(&op, device)),
    })
}
