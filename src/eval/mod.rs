//! The interpreter. It runs every stage, and shares no logic with `lower`, which it judges.

mod affine;
mod array;
mod call;
mod code;
mod complex;
mod control;
mod flags;
mod globals;
mod gpu;
mod intrinsics;
mod lanes;
mod layout;
mod linalg;
mod memory;
mod memref;
mod noise;
mod npy;
mod pcf;
mod races;
mod scalar;
mod team;
mod tensor;
mod value;
mod vector;
mod warpgroups;
mod worker;

pub use array::{Array, Cell};
pub use flags::Flags;
pub use globals::{Globals, is_variable};
pub use layout::{Layout, try_each_point};
pub use noise::{Arithmetic, Format, Probe, Tolerance, is_approximate, is_fast};
pub use scalar::{Number, Scalar};

use crate::ir::{Attr, Func, Module, Op, Type, TypeKind, ownership};
use crate::{Error, Result};
use layout::fits;
use std::collections::BTreeSet;

/// The interpreter's settings. Start from `RunOptions::default()`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunOptions {
    /// A step is one op, or 16 elements of a tensor or a buffer that an op makes.
    pub max_steps: u64,
    /// The interpreter's own memory: it spends 16 bytes on an element.
    pub max_memory: u64,
    /// Chooses the order in which workers run.
    pub seed: u64,
    /// The workers of a parallel region that does not state how many it has.
    pub workers: u32,
    /// As in `Options`: a lowered form may write the buffers that stand for tensor arguments.
    pub(crate) donate: bool,
    pub(crate) record_reads: bool,
    /// Passes one buffer for all memref arguments of one type and size.
    pub(crate) alias_memrefs: bool,
    /// A buffer that stands for a tensor result need not be an allocation of its own.
    pub(crate) any_results: bool,
    /// Puts noise into float ops.
    pub(crate) probe: Option<Probe>,
    /// If the outcome is to hold the globals: what earlier calls left in them.
    pub(crate) globals: Option<Globals>,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            max_steps: 10_000_000_000,
            max_memory: crate::memory_cap::memory_cap()
                .map_or(u64::MAX, |cap| cap as u64 / 2)
                .min(4 << 30),
            seed: 0,
            workers: 2,
            donate: false,
            record_reads: false,
            alias_memrefs: false,
            any_results: false,
            probe: None,
            globals: None,
        }
    }
}

/// What a call did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    pub results: Vec<Array>,
    /// The position and the final contents of each memref argument.
    pub memrefs: Vec<(usize, Array)>,
    /// Bytes taken from the heap, the results' among them.
    pub bytes_allocated: u64,
    /// Bytes moved by copy ops. Only the interpreter counts them.
    pub bytes_copied: u64,
    /// Says which allocation was neither freed nor returned, if one was.
    pub leak: Option<Error>,
    pub(crate) steps: u64,
    pub(crate) globals: Globals,
    /// Of a native run: the position of each tensor argument, and a hash of what is left in it.
    pub(crate) tensors: Vec<(usize, u64)>,
    /// Whether a probe met anything that may go otherwise.
    pub(crate) has_varied: bool,
    /// The argument and the element of each read, when they are recorded.
    pub(crate) reads: BTreeSet<(usize, usize)>,
}

/// A function with a body, ready to run.
#[derive(Clone, Copy, Debug)]
pub struct Function<'m> {
    pub(crate) module: &'m Module,
    /// The innermost `builtin.module` around it.
    pub(crate) parent: &'m Op,
    pub(crate) op: &'m Op,
}

impl Module {
    /// Every function that has a body, in order.
    pub fn functions(&self) -> Vec<Function<'_>> {
        let mut functions = vec![];
        self.root.walk(&mut |parent| {
            let ops = parent.blocks().flat_map(|block| &block.ops);
            let defined = ops.filter(|op| op.is(Func::Func) && op.blocks().next().is_some());
            functions.extend(defined.map(|op| Function { module: self, parent, op }));
        });
        functions
    }

    /// The function of this name or, with no name, the only public one.
    pub fn function(&self, name: Option<&str>) -> Result<Function<'_>> {
        let all = self.functions();
        let wanted = |function: &&Function| {
            name.map_or(function.is_public(), |name| function.name() == name)
        };
        let found: Vec<_> = all.iter().filter(wanted).collect();
        let names = all.iter().map(|function| function.name()).collect::<Vec<_>>().join(", ");
        match (&found[..], name) {
            ([only], _) => Ok(**only),
            _ if all.is_empty() => Err(Error::new("the program defines no function")),
            ([], Some(name)) => {
                Err(Error::new(format!("no function is named `{name}`; there are: {names}")))
            }
            _ => Err(Error::new(format!("name one function to run: {names}"))),
        }
    }
}

impl<'m> Function<'m> {
    pub fn name(&self) -> &'m str {
        self.op.symbol().unwrap_or_default()
    }

    pub fn is_public(&self) -> bool {
        self.op.is_public()
    }

    pub(crate) fn argument_types(&self) -> Vec<Type> {
        self.op.body().args.iter().map(|arg| arg.ty()).collect()
    }

    pub(crate) fn result_types(&self) -> &'static [Type] {
        match self.op.attr("function_type") {
            Some(Attr::Type(ty)) if let TypeKind::Function { results, .. } = ty.kind() => results,
            _ => &[],
        }
    }

    /// For each argument, whether it is a tensor that must be left as it was.
    pub(crate) fn kept_tensors(&self, donate: bool) -> Vec<bool> {
        let arguments = self.argument_types().into_iter().zip(ownership::given_up(self.op, donate));
        arguments.map(|(ty, is_given_up)| ty.is_tensor() && !is_given_up).collect()
    }

    /// Reads a literal such as `-3`, `2.5`, `nan` or `true` as the argument at `position`.
    pub fn literal(&self, position: usize, text: &str) -> Result<Array> {
        let types = self.argument_types();
        let ty = types.get(position).ok_or_else(|| self.wrong_count(position + 1))?;
        Array::literal(ty.element(), text)
    }

    fn wrong_count(&self, given: usize) -> Error {
        let (name, wanted) = (self.name(), self.op.body().args.len());
        self.refuse(format!("@{name} takes {wanted} arguments, but the inputs are {given}"))
    }

    pub(crate) fn refuse(&self, message: String) -> Error {
        self.module.locate(Error::at(self.op.span, message))
    }

    /// The inputs, in the element types of the arguments.
    pub(crate) fn accept(&self, inputs: &[Array]) -> Result<Vec<Array>> {
        let types = self.argument_types();
        if types.len() != inputs.len() {
            return Err(self.wrong_count(inputs.len()));
        }
        let accept = |(position, (input, ty)): (usize, (&Array, Type))| {
            let unranked = matches!(
                ty.kind(),
                TypeKind::UnrankedTensor { .. } | TypeKind::UnrankedMemRef { .. }
            );
            let fitting = Some(input).filter(|input| unranked || fits(&input.shape, ty.shape()));
            if let Some(value) = input.first_outside(ty.element()) {
                let cause =
                    format!("argument {position} is {ty}, which cannot hold its input's {value}");
                return Err(self.refuse(cause));
            }
            fitting.and_then(|input| input.converted_to(ty.element())).ok_or_else(|| {
                let Array { element, shape, .. } = input;
                self.refuse(format!(
                    "argument {position} is {ty}, but its input holds {element} in sizes {shape:?}"
                ))
            })
        };
        inputs.iter().zip(types).enumerate().map(accept).collect()
    }

    /// Runs the function, checking every access. Undefined behaviour is a located error.
    pub fn interpret(&self, inputs: &[Array], options: &RunOptions) -> Result<Outcome> {
        self.interpret_as(self, inputs, options)
    }
}
