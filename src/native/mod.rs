//! Compiles a lowered function with MLIR's conversions and clang, and runs it in a child process.

mod c_text;
mod calibrate;
mod constants;
mod entries;
mod exact;
mod failures;
mod gpu;
mod library;
mod processor;
mod samples;
mod sizes;
#[cfg(test)]
mod tests;
pub mod tools;

pub use calibrate::cpu_name;
pub use library::{Format, Library};
pub use samples::random_bits;

use crate::eval::{Layout, Number};
use crate::ir::{Op, Type};
use crate::{Array, Error, Function, Module, Optimised, Options, Outcome, Result, Stage};
use entries::with_entries;
use failures::{Places, report_failures};
use sizes::{SizeCheck, with_late_checks};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, io};
use tempfile::{NamedTempFile, TempDir};

/// Conversions only: every optimisation before clang's is nestegg's own.
const TO_LLVM: &str = "--pass-pipeline=builtin.module(func.func(lower-vector-multi-reduction),\
    convert-vector-to-scf{full-unroll},expand-strided-metadata,lower-affine,convert-scf-to-cf,arith-expand{include-bf16},\
    convert-math-to-llvm,convert-math-to-libm,convert-vector-to-llvm,\
    finalize-memref-to-llvm{use-generic-functions},convert-arith-to-llvm,convert-index-to-llvm,\
    convert-func-to-llvm,convert-cf-to-llvm,convert-ub-to-llvm,convert-openmp-to-llvm,\
    reconcile-unrealized-casts)";

const RUNTIME: &str = concat!(include_str!("status.h"), include_str!("runtime.c"));

/// How a reply starts that holds only the message of a failure.
const FAILURE: [u8; 8] = [0xFF; 8];

/// The same, where the program is not at fault.
const NO_DEVICE: [u8; 8] = (-2_i64).to_le_bytes();

const HOST_FLAGS: &[&str] = match cfg!(target_arch = "x86_64") {
    true => &["-march=native", "-mprefer-vector-width=512"],
    false => &["-mcpu=native"],
};

/// Inputs in a file, ready for any number of calls.
pub struct Request(NamedTempFile);

/// What `driver.c` writes: a time and, after a single call, the bytes allocated and all the rest.
pub struct Reply(Vec<u8>);

#[derive(Clone, Copy, Default)]
pub struct Call {
    /// The byte that new buffers hold.
    pub fill: Option<u8>,
    /// Calls again and again, and gives only the median time.
    pub repeat_for: Option<Duration>,
    /// When the program counts as hanging.
    pub limit: Option<Duration>,
    /// When to give up without a verdict.
    pub deadline: Option<Instant>,
}

/// A function compiled for this machine.
#[derive(Debug)]
pub struct Executable<'m> {
    original: Function<'m>,
    folder: TempDir,
}

fn failed(error: io::Error) -> Error {
    Error::new(format!("cannot use the temporary folder: {error}"))
}

fn cut_short() -> Error {
    Error::new("the compiled program ended before its results")
}

impl Reply {
    pub fn time(&self) -> Result<Duration> {
        take(&mut &self.0[..], 8).map(Duration::from_nanos).ok_or_else(cut_short)
    }

    /// Whether two calls gave the same bits, and left as many buffers.
    pub fn agrees_with(&self, other: &Self) -> bool {
        self.0.get(16..) == other.0.get(16..)
    }
}

impl Request {
    pub fn new(function: Function, inputs: &[Array]) -> Result<Self> {
        let file = NamedTempFile::new().map_err(failed)?;
        let inputs = function.accept(inputs)?;
        let mut bytes = encode(&inputs, function.result_types());
        for (input, ty) in inputs.iter().zip(function.argument_types()) {
            let layout = Layout::of(ty, &input.shape);
            let numbers = [layout.extent(), layout.offset].into_iter().chain(layout.strides);
            bytes.extend(numbers.flat_map(i64::to_le_bytes));
        }
        fs::write(&file, bytes).map_err(failed)?;
        Ok(Self(file))
    }
}

/// A new folder with the module in `program.ll`, `constants.c` and `failures.h`.
fn to_llvm(mut module: Op, source: &Module, deadline: Option<Instant>) -> Result<TempDir> {
    let folder = tempfile::tempdir().map_err(failed)?;
    constants::move_out(&mut module, folder.path()).map_err(failed)?;
    gpu::move_out(&mut module, folder.path(), deadline).map_err(|error| source.locate(error))?;
    processor::fit(&mut module).map_err(|error| source.locate(error))?;
    exact::mend(&mut module)?;
    let failures = report_failures(&mut module, &Places::in_source_of(source))?;
    fs::write(folder.path().join("failures.h"), failures).map_err(failed)?;
    fs::write(folder.path().join("cf.mlir"), module.to_string()).map_err(failed)?;
    let run = |tool: &str, args: &[&str]| {
        tools::run_until(tools::find(tool)?.current_dir(&folder).args(args), deadline)
    };
    // Each tool verifies what it reads. Doing so after every pass too takes a third of the time.
    run(
        "mlir-opt",
        &["cf.mlir", TO_LLVM, "--verify-each=0", "--emit-bytecode", "-o", "llvm.mlir"],
    )?;
    run("mlir-translate", &["llvm.mlir", "--mlir-to-llvmir", "-o", "program.ll"])?;
    Ok(folder)
}

impl<'m> Executable<'m> {
    /// Optimises and compiles a function, with the checks on sizes that a library has.
    pub fn build(function: Function<'m>, options: &Options) -> Result<Optimised<Self>> {
        let guarded = with_late_checks(function.module, &SizeCheck::of_all(&[function])?);
        let optimised =
            guarded.optimise(&Options { out_params: false, ..options.clone() }, Stage::Cf)?;
        let executable =
            Self::compile(function, optimised.program.function(Some(function.name()))?)?;
        Ok(optimised.with(executable))
    }

    /// `lowered` is `original` after the optimiser's last stage.
    pub fn compile(original: Function<'m>, lowered: Function) -> Result<Self> {
        Self::compile_until(original, lowered, None)
    }

    pub(crate) fn compile_until(
        original: Function<'m>,
        lowered: Function,
        deadline: Option<Instant>,
    ) -> Result<Self> {
        let (arguments, results) = (original.argument_types(), original.result_types());
        let passable = |ty: &&Type| {
            let ranked = ty.is_ranked() && !ty.is_sref();
            (ranked || **ty == ty.element()) && Number::of(ty.element()).is_ok()
        };
        if let Some(ty) = arguments.iter().chain(results).find(|ty| !passable(ty)) {
            return Err(original
                .refuse(format!("a value of type {ty} cannot be passed to or from native code")));
        }
        let folder = to_llvm(
            with_entries(&[lowered], &SizeCheck::of_all(&[original])?)?,
            lowered.module,
            deadline,
        )?;
        let driver = [RUNTIME, include_str!("driver.c")].concat();
        fs::write(folder.path().join("driver.c"), driver).map_err(failed)?;
        let passed = (0..arguments.len()).map(|position| format!("a[{position}]"));
        let passed: Vec<String> =
            results.first().map(|_| "r".into()).into_iter().chain(passed).collect();
        let macros = [
            format!("-DARGUMENTS={}", passed.join(",")),
            format!("-DPARAMETERS={}", vec!["void*"; passed.len()].join(",")),
        ];
        let flags = ["-O3", "-w", "-fopenmp", "driver.c", "program.ll", "-lm", "-o", "program"];
        let mut clang = tools::find("clang")?;
        tools::run_until(
            clang.current_dir(&folder).args(HOST_FLAGS).args(macros).args(flags),
            deadline,
        )?;
        Ok(Self { original, folder })
    }

    /// Calls the function once, and times the call. A failed assertion is an error.
    pub fn run(&self, inputs: &[Array]) -> Result<(Outcome, Duration)> {
        self.outcome(&self.call(&Request::new(self.original, inputs)?, Call::default())?)
    }

    pub(crate) fn call(&self, request: &Request, call: Call) -> Result<Reply> {
        let reply = NamedTempFile::new().map_err(failed)?;
        let mut program = Command::new(self.folder.path().join("program"));
        program.args([request.0.path(), reply.path()]).args([
            call.fill.map_or(-1, i32::from).to_string(),
            call.repeat_for.map_or(0, |time| time.as_nanos()).to_string(),
            // It ends itself in case this process is killed.
            call.limit.map_or(0, |limit| limit.as_secs().min(1 << 30) + 2).to_string(),
        ]);
        if call.repeat_for.is_some() && std::env::var_os("OMP_PROC_BIND").is_none() {
            program.env("OMP_PROC_BIND", "true");
        }
        let hung = call.limit.and_then(|limit| Instant::now().checked_add(limit));
        let end = hung.into_iter().chain(call.deadline).min();
        tools::run_until(&mut program, end).map_err(|error| match call.limit {
            Some(limit) if error.undecided && end == hung => {
                Error::new(format!("hung: no result after {limit:.1?}"))
            }
            _ => error,
        })?;
        let reply = fs::read(reply.path()).map_err(failed)?;
        match reply.strip_prefix(&FAILURE) {
            Some(message) => Err(Error::new(String::from_utf8_lossy(message))),
            None => match reply.strip_prefix(&NO_DEVICE) {
                Some(message) => Err(Error::undecided(String::from_utf8_lossy(message))),
                None => Ok(Reply(reply)),
            },
        }
    }

    /// The reply must be that of a single call.
    pub(crate) fn outcome(&self, reply: &Reply) -> Result<(Outcome, Duration)> {
        self.decode(&mut &reply.0[..]).ok_or_else(cut_short)
    }

    fn decode(&self, reply: &mut &[u8]) -> Option<(Outcome, Duration)> {
        let (time, bytes_allocated, live) = (take(reply, 8)?, take(reply, 8)?, take(reply, 8)?);
        let mut array = |ty: Type| {
            let (element, number) = (ty.element(), Number::of(ty.element()).ok()?);
            let shape: Vec<i64> =
                ty.shape().iter().map(|_| Some(take(reply, 8)? as i64)).collect::<Option<_>>()?;
            let cell =
                |_| take(reply, width(element.part())).map(|bits| Some(number.wrap(bits.into())));
            let cells = (0..shape.iter().product::<i64>() * element.parts() as i64)
                .map(cell)
                .collect::<Option<_>>()?;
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
            outcome.tensors.extend(ty.is_tensor().then(|| (position, contents.fingerprint())));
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
pub fn encode(inputs: &[Array], results: &[Type]) -> Vec<u8> {
    let mut bytes = vec![];
    let mut put = |number: u64, width: usize| bytes.extend(&number.to_le_bytes()[..width]);
    put(inputs.len() as u64, 8);
    for Array { element, shape, cells } in inputs {
        put(width(*element) as u64, 8);
        put(shape.len() as u64, 8);
        shape.iter().for_each(|size| put(*size as u64, 8));
        cells.iter().for_each(|cell| put(cell.unwrap_or(0), width(element.part())));
    }
    let words = results.iter().map(|ty| 3 + 2 * ty.rank()).sum();
    let described =
        results.iter().flat_map(|ty| [width(*ty), ty.rank(), usize::from(!ty.is_memref())]);
    [results.len(), words].into_iter().chain(described).for_each(|number| put(number as u64, 8));
    bytes
}
