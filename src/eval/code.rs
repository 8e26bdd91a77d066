//! A module prepared for running: values are numbered, and what each run would decode again is decoded.

use super::array::Array;
use super::complex::Formula;
use super::scalar::{Number, Scalar};
use super::value::Val;
use super::worker::unsupported;
use crate::ir::warpgroups::is_sums;
use crate::ir::{
    AffineMap, Arith, Attr, Block, Elements, Func, Gpu, Llvm, Math, Omp, Op, OpKind, Structured,
    Type, Value, ValueMap, Vector,
};
use crate::{Error, Result};
use rustc_hash::FxHashMap;

/// A value's position among those of its function.
pub type Slot = usize;

pub struct Program<'m> {
    pub functions: FxHashMap<&'m str, Routine<'m>>,
    pub symbols: FxHashMap<&'m str, &'m Op>,
}

pub struct Routine<'m> {
    pub code: Code<'m>,
    pub slots: usize,
}

pub struct Code<'m> {
    pub op: &'m Op,
    pub form: Form,
    pub operands: Vec<Slot>,
    pub results: Vec<Slot>,
    pub regions: Vec<Vec<Body<'m>>>,
    /// Whether a worker can meet a barrier in the op's regions.
    pub holds_barrier: bool,
}

pub struct Body<'m> {
    pub args: Vec<Slot>,
    pub ops: Vec<Code<'m>>,
}

pub enum Form {
    Constant(Val),
    Elementwise(Scalar),
    Complex(Formula),
    /// A linalg op: its maps, and whether the body reads each operand.
    Nest {
        maps: Vec<AffineMap>,
        inputs: usize,
        reads: Vec<bool>,
    },
    Barrier,
    /// A reduction over the workers, which is the identity where there is one.
    Collective,
    Nothing,
    /// Reported only if it is reached.
    Refused(Error),
    General,
}

impl<'m> Program<'m> {
    /// `module` is the op whose body holds the functions.
    pub fn new(module: &'m Op) -> Self {
        let named = |op: &'m Op| Some((op.symbol()?, op));
        let symbols: FxHashMap<_, _> = module.body().ops.iter().filter_map(named).collect();
        let defined = symbols.iter().filter(|(_, op)| op.is(Func::Func) && op.blocks().count() > 0);
        let routine = |op| {
            let mut slots = ValueMap::default();
            Routine { code: Code::new(op, &mut slots), slots: slots.len() }
        };
        Self { functions: defined.map(|(name, op)| (*name, routine(op))).collect(), symbols }
    }
}

fn number(values: &[Value], slots: &mut ValueMap<Slot>) -> Vec<Slot> {
    let slot = |value: &Value| {
        let next = slots.len();
        *slots.entry(*value).or_insert(next)
    };
    values.iter().map(slot).collect()
}

impl<'m> Code<'m> {
    fn new(op: &'m Op, slots: &mut ValueMap<Slot>) -> Self {
        let mut body = |block: &'m Block| Body {
            args: number(&block.args, slots),
            ops: block.ops.iter().map(|op| Self::new(op, slots)).collect(),
        };
        let regions: Vec<Vec<Body>> =
            op.regions.iter().map(|region| region.blocks.iter().map(&mut body).collect()).collect();
        let waits = |code: &Code| {
            matches!(code.form, Form::Barrier)
                || code.op.is(Omp::Wsloop)
                || code.op.is(Gpu::Shuffle)
                || code.holds_barrier && !code.op.is(Omp::Parallel) && !code.op.is(Gpu::Launch)
        };
        Self {
            op,
            form: Form::of(op).unwrap_or_else(Form::Refused),
            operands: number(&op.operands, slots),
            results: number(&op.results, slots),
            holds_barrier: regions.iter().flatten().flat_map(|body| &body.ops).any(waits),
            regions,
        }
    }

    pub fn result_type(&self) -> Type {
        self.op.results[0].ty()
    }
}

impl Form {
    fn of(op: &Op) -> Result<Self> {
        if let Some(nest) = Structured::of(op) {
            let reads = |arg: &Value| op.any(&|op| op.operands.contains(arg));
            let mut reads: Vec<bool> = nest.body.args.iter().map(reads).collect();
            reads.resize(nest.maps.len(), false);
            return Ok(Self::Nest { inputs: nest.inputs.len(), maps: nest.maps, reads });
        }
        let result = op.results.first().map(|result| result.ty());
        Ok(match op.kind {
            OpKind::Arith(Arith::Constant) => match (op.attr("value"), result) {
                (Some(Attr::Int(value, _)), Some(ty)) => {
                    Self::Constant(Val::Scalar(Some(Number::of(ty)?.wrap(*value))))
                }
                (Some(Attr::Float(bits, _)), _) => Self::Constant(Val::Scalar(Some(*bits))),
                (Some(Attr::Elements(_)), _) => Self::General,
                _ => return Err(unsupported(op.kind)),
            },
            OpKind::Arith(Arith::Select) if op.operands[0].ty() == Type::int(1) => Self::General,
            OpKind::Arith(_) | OpKind::Math(_) => Self::Elementwise(Scalar::of(op)?),
            OpKind::Complex(_) => Self::Complex(Formula::of(op)?),
            OpKind::Llvm(Llvm::Undef | Llvm::Poison)
                if op.in_arith().is_some() || result.is_some_and(is_sums) =>
            {
                Self::Constant(Val::Scalar(None))
            }
            OpKind::IndexOp(_) | OpKind::Llvm(_) => {
                Self::of(&op.in_arith().ok_or_else(|| unsupported(op.kind))?)?
            }
            OpKind::Request(_) => Self::Nothing,
            OpKind::TargetProperty(property) => {
                Self::Constant(crate::Target::host().property(property).into())
            }
            OpKind::Vector(Vector::Fma) => {
                Self::Elementwise(Scalar::new(Math::Fma, op.operands[0].ty().element())?)
            }
            _ => match op.kind.name() {
                "omp.barrier" | "gpu.barrier" => Self::Barrier,
                "gpu.subgroup_reduce" => Self::Collective,
                "scf.schedule.fence" | "memref.prefetch" => Self::Nothing,
                _ => Self::General,
            },
        })
    }
}

/// Fills an array of the constant's shape.
pub fn decode(elements: &Elements, array: &mut Array) -> Result<()> {
    let number = Number::of(array.element)?;
    for (position, cell) in array.cells.iter_mut().enumerate() {
        *cell = Some(number.wrap(elements.bits(position).into()));
    }
    Ok(())
}
