//! Compiles a lowered function with MLIR's conversions and clang, and runs it in a child process.

pub mod tools;

use crate::eval::Number;
use crate::ir::{Attr, Builder, Func, MemRef, Op, OpKind, Type, TypeKind, Value};
use crate::{Array, Error, Function, Outcome, Result};
use std::process::Command;
use std::time::Duration;
use std::{fs, io};
use tempfile::TempDir;

/// Conversions only: every optimisation before clang's is nestegg's own.
const TO_LLVM: &str = "--pass-pipeline=builtin.module(convert-vector-to-scf{full-unroll},\
    expand-strided-metadata,lower-affine,convert-scf-to-cf,arith-expand{include-bf16},\
    convert-math-to-llvm,convert-math-to-libm,convert-vector-to-llvm,\
    finalize-memref-to-llvm{use-generic-functions},convert-arith-to-llvm,convert-index-to-llvm,\
    convert-func-to-llvm,convert-cf-to-llvm,convert-ub-to-llvm,convert-openmp-to-llvm,\
    reconcile-unrealized-casts)";

/// A function compiled for this machine.
#[derive(Debug)]
pub struct Executable<'m> {
    original: Function<'m>,
    folder: TempDir,
}

fn failed(error: io::Error) -> Error {
    Error::new(format!("cannot use the temporary folder: {error}"))
}

impl<'m> Executable<'m> {
    /// `lowered` is `original` after the optimiser's last stage.
    pub fn compile(original: Function<'m>, lowered: Function) -> Result<Self> {
        let (arguments, results) = (original.argument_types(), original.result_types());
        let passable = |ty: &&Type| {
            let ranked = matches!(ty.kind(), TypeKind::Tensor { .. } | TypeKind::MemRef { .. });
            (ranked || **ty == ty.element()) && Number::of(ty.element()).is_ok()
        };
        if let Some(ty) = arguments.iter().chain(results).find(|ty| !passable(ty)) {
            return Err(original
                .refuse(format!("a value of type {ty} cannot be passed to or from native code")));
        }
        let folder = tempfile::tempdir().map_err(failed)?;
        let path = |name: &str| folder.path().join(name);
        fs::write(path("cf.mlir"), with_entry(lowered).to_string()).map_err(failed)?;
        fs::write(path("driver.c"), include_str!("driver.c")).map_err(failed)?;
        let run = |tool: &str, args: &[&str]| {
            tools::run(tools::find(tool)?.current_dir(&folder).args(args))
        };
        run("mlir-opt", &["cf.mlir", TO_LLVM, "-o", "llvm.mlir"])?;
        run("mlir-translate", &["llvm.mlir", "--mlir-to-llvmir", "-o", "program.ll"])?;
        let passed = (0..arguments.len()).map(|position| format!("a[{position}]"));
        let passed: Vec<String> =
            results.first().map(|_| "r".into()).into_iter().chain(passed).collect();
        let macros = [
            format!("-DARGUMENTS={}", passed.join(",")),
            format!("-DPARAMETERS={}", vec!["void*"; passed.len()].join(",")),
        ];
        let tuning = match cfg!(target_arch = "x86_64") {
            true => ["-march=native", "-mprefer-vector-width=512"].as_slice(),
            false => &["-mcpu=native"],
        };
        let common = [
            "-O3",
            "-w",
            "-fopenmp",
            &macros[0],
            &macros[1],
            "driver.c",
            "program.ll",
            "-lm",
            "-o",
            "program",
        ];
        run("clang", &[tuning, &common].concat())?;
        Ok(Self { original, folder })
    }

    /// Calls the function once, and times the call. Nothing is checked but leaks.
    pub fn run(&self, inputs: &[Array]) -> Result<(Outcome, Duration)> {
        let (inputs, results) = (self.original.accept(inputs)?, self.original.result_types());
        let scratch = tempfile::tempdir().map_err(failed)?;
        let [request, reply] = ["in", "out"].map(|name| scratch.path().join(name));
        fs::write(&request, encode(&inputs, results)).map_err(failed)?;
        tools::run(Command::new(self.folder.path().join("program")).args([&request, &reply]))?;
        let reply = fs::read(reply).map_err(failed)?;
        self.decode(&mut &reply[..])
            .ok_or_else(|| Error::new("the compiled program ended before its results"))
    }

    fn decode(&self, reply: &mut &[u8]) -> Option<(Outcome, Duration)> {
        let (time, bytes_allocated, live) = (take(reply, 8)?, take(reply, 8)?, take(reply, 8)?);
        let mut array = |ty: Type| {
            let (element, number) = (ty.element(), Number::of(ty.element()).ok()?);
            let shape: Vec<i64> =
                ty.shape().iter().map(|_| Some(take(reply, 8)? as i64)).collect::<Option<_>>()?;
            let cell = |_| take(reply, width(ty)).map(|bits| Some(number.wrap(bits.into())));
            let cells = (0..shape.iter().product::<i64>()).map(cell).collect::<Option<_>>()?;
            Some(Array { element, shape, cells })
        };
        let types = self.original.result_types();
        let results = types.iter().map(|ty| array(*ty)).collect::<Option<_>>()?;
        let boxes: usize =
            types.iter().filter(|ty| **ty == ty.element()).map(|ty| width(*ty)).sum();
        let bytes_allocated = bytes_allocated.saturating_sub(boxes as u64);
        let mut outcome = Outcome { results, bytes_allocated, ..Outcome::default() };
        for (position, ty) in self.original.argument_types().into_iter().enumerate() {
            let contents = array(ty)?;
            outcome.memrefs.extend(ty.is_memref().then_some((position, contents)));
        }
        let leaked = live.saturating_sub(types.len() as u64);
        outcome.leak = (leaked > 0)
            .then(|| Error::new(format!("leak: {leaked} buffers are neither freed nor returned")));
        Some((outcome, Duration::from_nanos(time)))
    }
}

fn width(ty: Type) -> usize {
    ty.element().bytes().unwrap_or(1) as usize
}

fn take(bytes: &mut &[u8], width: usize) -> Option<u64> {
    Some(bytes.split_off(..width)?.iter().rev().fold(0, |bits, byte| bits << 8 | u64::from(*byte)))
}

/// What `driver.c` reads.
fn encode(inputs: &[Array], results: &[Type]) -> Vec<u8> {
    let mut bytes = vec![];
    let mut put = |number: u64, width: usize| bytes.extend(&number.to_le_bytes()[..width]);
    put(inputs.len() as u64, 8);
    for Array { element, shape, cells } in inputs {
        put(width(*element) as u64, 8);
        put(shape.len() as u64, 8);
        shape.iter().for_each(|size| put(*size as u64, 8));
        cells.iter().for_each(|cell| put(cell.unwrap_or(0), width(*element)));
    }
    let words = results.iter().map(|ty| 3 + 2 * ty.rank()).sum();
    let described = results.iter().flat_map(|ty| [width(*ty), ty.rank()]);
    [results.len(), words].into_iter().chain(described).for_each(|number| put(number as u64, 8));
    bytes
}

/// The function's module, with an entry point that passes everything in memrefs.
fn with_entry(function: Function) -> Op {
    let mut module = function.parent.clone();
    let ops = &mut module.body_mut().ops;
    // Importers leave an unused global that no conversion takes.
    ops.retain(|op| op.kind != OpKind::named("ml_program.global"));
    // The program's names must not meet those of the driver or the C library.
    let defined = ops.iter().filter(|op| op.is(Func::Func) && op.blocks().next().is_some());
    let defined: Vec<String> =
        defined.filter_map(|op| Some(op.attr("sym_name")?.as_str()?.into())).collect();
    let rename = |name: &mut String| {
        if defined.contains(name) {
            name.insert_str(0, "program.");
        }
    };
    let types = function.argument_types();
    let boxed: Vec<Type> = types.iter().map(|ty| Type::memref(ty.shape(), ty.element())).collect();
    let body = Builder::default().block(&boxed, Func::Return, |builder, args| {
        let unbox = |(arg, ty): (&Value, Type)| {
            builder.value(Op::new(
                if ty.is_memref() { MemRef::Cast } else { MemRef::Load },
                &[*arg],
                &[ty],
            ))
        };
        let args: Vec<Value> = args.iter().zip(types).map(unbox).collect();
        let call = Op::new(Func::Call, &args, function.result_types());
        let results = builder.push(call.with("callee", Attr::Symbol(vec![function.name().into()])));
        let rebox = |result: Value| {
            if result.ty().is_memref() {
                return result;
            }
            let cell = builder.value(Op::segmented(
                MemRef::Alloc,
                &[&[], &[]],
                &[Type::memref(&[], result.ty())],
            ));
            builder.push(Op::new(MemRef::Store, &[result, cell], &[]));
            cell
        };
        results.into_iter().map(rebox).collect()
    });
    let results = body.yielded().iter().map(|value| value.ty()).collect();
    let signature = Attr::Type(TypeKind::Function { inputs: boxed, results }.into());
    ops.push(Op::new(Func::Func, &[], &[]).with("function_type", signature).with_region(body));
    module.walk_mut(&mut |op| {
        let is_function = op.is(Func::Func);
        for (key, attr) in &mut op.properties {
            match attr {
                Attr::Symbol(path) => path.iter_mut().for_each(rename),
                Attr::String(name) if is_function && key == "sym_name" => rename(name),
                _ => {}
            }
        }
    });
    if let Some(entry) = module.body_mut().ops.last_mut() {
        entry.properties.insert("sym_name".into(), Attr::String("nestegg_entry".into()));
        entry.attributes.insert("llvm.emit_c_interface".into(), Attr::Unit);
    }
    module
}
