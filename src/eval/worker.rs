//! One thread of control: its values, and the dispatch of each op.

use super::RunOptions;
use super::array::{Array, Cell};
use super::code::{Body, Code, Form, Program, Slot, decode};
use super::gpu::GpuThread;
use super::layout::{Layout, count, fits};
use super::memory::{Memory, Origin, View};
use super::noise::Arithmetic;
use super::scalar::{Number, Scalar};
use super::team::Seat;
use super::tensor::extents;
use super::value::{Val, sizes};
use crate::ir::{Arith, Attr, Builtin, MemRef, OpKind, Type, TypeKind, Ub};
use crate::{Error, Result};
use rustc_hash::FxHashMap;

/// What all workers share. Only the one whose turn it is holds it.
#[derive(Default)]
pub struct World {
    pub memory: Memory,
    pub globals: FxHashMap<String, View>,
    pub arithmetic: Arithmetic,
    pub random: fastrand::Rng,
    pub steps: u64,
    /// An upper bound on the cells in tensors, made exact only when the limit is near.
    pub tensor_cells: u64,
}

pub struct Worker<'p> {
    pub program: &'p Program<'p>,
    pub options: &'p RunOptions,
    pub world: Box<World>,
    pub slots: Vec<Val>,
    /// Buffers to release when their scope ends.
    pub stack: Vec<usize>,
    /// The index of each enclosing linalg op, innermost last.
    pub nests: Vec<Vec<i64>>,
    pub calls: usize,
    pub seat: Seat,
    pub gpu_thread: Option<GpuThread>,
}

pub fn unsupported(kind: OpKind) -> Error {
    Error::undecided(format!("the interpreter cannot run this `{}`", kind.name()))
}

/// Checks what a shaped type promises, since lowered code relies on it.
fn conform(value: &Val, ty: Type) -> Result<()> {
    let found = match (value, ty.kind()) {
        (Val::Dense(array), TypeKind::Tensor { shape, .. }) if !fits(&array.shape, shape) => {
            format!("sizes {:?}", array.shape)
        }
        (Val::Ref(view), TypeKind::MemRef { .. } | TypeKind::Sref { .. })
            if !view.layout.conforms_to(ty) =>
        {
            let Layout { offset, sizes, strides } = &view.layout;
            format!("sizes {sizes:?}, strides {strides:?} and offset {offset}")
        }
        _ => return Ok(()),
    };
    Err(Error::new(format!("a value with {found} is given the type {ty}")))
}

impl Worker<'_> {
    pub fn spend(&mut self, steps: u64) -> Result<()> {
        self.world.steps = self.world.steps.saturating_add(steps);
        match self.world.steps > self.options.max_steps {
            true => Err(Error::undecided(format!(
                "stopped at the limit of {} steps",
                self.options.max_steps
            ))),
            false => Ok(()),
        }
    }

    /// Must come before anything of these sizes is made.
    pub fn reserve(&mut self, sizes: &[i64]) -> Result<()> {
        if sizes.iter().any(|size| *size < 0) {
            return Err(Error::new(format!("negative size in {sizes:?}")));
        }
        let (cells, world) = (count(sizes) as u64, &mut self.world);
        let room = (self.options.max_memory / size_of::<Cell>() as u64)
            .saturating_sub(world.memory.live_cells);
        if world.tensor_cells.saturating_add(cells) > room {
            let held = self.slots.iter().filter_map(|value| value.dense().ok());
            world.tensor_cells = held.map(|array| array.cells.len() as u64).sum();
        }
        world.tensor_cells = world.tensor_cells.saturating_add(cells);
        if world.tensor_cells > room {
            let limit = self.options.max_memory;
            return Err(Error::undecided(format!(
                "stopped at the limit of {limit} bytes of memory"
            )));
        }
        self.spend(cells / 16)
    }

    pub fn filled(&mut self, element: Type, shape: Vec<i64>, cell: Cell) -> Result<Array> {
        Number::of(element)?;
        (0..element.parts()).try_for_each(|_| self.reserve(&shape))?;
        Ok(Array { element, cells: vec![cell; count(&shape) as usize * element.parts()], shape })
    }

    /// A value of this type with every element undefined.
    pub fn blank(&mut self, ty: Type, dynamic: &[Val]) -> Result<Array> {
        self.filled(ty.element(), sizes(ty, &mut dynamic.iter())?, None)
    }

    pub fn duplicate(&mut self, value: &Val) -> Result<Array> {
        self.reserve(value.sizes())?;
        match value {
            Val::Ref(view) => self.world.memory.read(view),
            _ => value.dense().cloned(),
        }
    }

    pub fn allocate(
        &mut self,
        ty: Type,
        sizes: &[i64],
        origin: Origin,
        alignment: Option<i64>,
    ) -> Result<View> {
        self.reserve(sizes)?;
        let layout = Layout::of(ty, sizes);
        self.reserve(&[layout.extent()])?;
        let view = self.world.memory.allocate(
            ty.element(),
            layout,
            origin,
            alignment.unwrap_or(1) as u64,
        )?;
        if origin == Origin::Stack {
            self.stack.push(view.buffer);
        }
        Ok(view)
    }

    /// A new buffer with these contents.
    pub fn spill(
        &mut self,
        ty: Type,
        array: &Array,
        origin: Origin,
        alignment: Option<i64>,
    ) -> Result<View> {
        let view = self.allocate(ty, &array.shape, origin, alignment)?;
        let cells = &mut self.world.memory.buffers[view.buffer].cells;
        for (at, cell) in array.cells_of(&view.layout).zip(&array.cells) {
            *cells.get_mut(at).ok_or_else(|| Error::undecided(format!("cannot lay out {ty}")))? =
                *cell;
        }
        Ok(view)
    }

    /// Runs `job`, then releases what it put on the stack.
    pub fn scoped<T>(&mut self, job: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let height = self.stack.len();
        let result = job(self)?;
        self.stack.drain(height..).for_each(|buffer| self.world.memory.release(buffer));
        Ok(result)
    }

    pub fn values(&self, slots: &[Slot]) -> Vec<Val> {
        slots.iter().map(|slot| self.slots[*slot].clone()).collect()
    }

    pub fn bind(&mut self, slots: &[Slot], values: Vec<Val>) {
        for (slot, value) in slots.iter().zip(values) {
            self.slots[*slot] = value;
        }
    }

    /// Runs a block up to its terminator, and returns that.
    pub fn straight<'c>(&mut self, body: &'c Body<'c>) -> Result<&'c Code<'c>> {
        let [ops @ .., last] = &body.ops[..] else { return Err(Error::new("a block is empty")) };
        self.spend(body.ops.len() as u64)?;
        for code in ops {
            self.step(code)?;
        }
        self.world.memory.span = last.op.span;
        Ok(last)
    }

    pub fn step(&mut self, code: &Code) -> Result<()> {
        self.world.memory.span = code.op.span;
        let done = match &code.form {
            Form::Constant(value) => {
                self.slots[code.results[0]] = value.clone();
                Ok(())
            }
            Form::Elementwise(scalar) => self.elementwise(code, scalar),
            Form::Complex(formula) => formula
                .apply(&self.values(&code.operands), &mut self.world.arithmetic)
                .map(|result| self.slots[code.results[0]] = result),
            Form::Barrier => self.barrier(),
            Form::Collective if matches!(self.seat, Seat::Alone) && self.gpu_thread.is_none() => {
                self.bind(&code.results, self.values(&code.operands));
                Ok(())
            }
            Form::Collective => Err(unsupported(code.op.kind)),
            Form::Nothing => Ok(()),
            Form::Refused(error) => Err(error.clone()),
            Form::Nest { .. } | Form::General => self.general(code),
        };
        done.map_err(|error| error.or_at(code.op.span))
    }

    fn elementwise(&mut self, code: &Code, scalar: &Scalar) -> Result<()> {
        let mut cells = [Some(0); 3];
        if let Val::Scalar(_) = self.slots[code.operands[0]] {
            let mut nth = 0;
            while nth < code.operands.len() {
                cells[nth] = self.slots[code.operands[nth]].cell()?;
                nth += 1;
            }
            self.slots[code.results[0]] =
                Val::Scalar(self.world.arithmetic.apply(scalar, cells, 0)?);
            if let [_, second] = code.results[..] {
                self.slots[second] = Val::Scalar(self.world.arithmetic.apply(scalar, cells, 1)?);
            }
            return Ok(());
        }
        let args = self.values(&code.operands);
        let arrays = args.iter().map(Val::dense).collect::<Result<Vec<_>>>()?;
        if let Some(odd) = arrays.iter().find(|array| array.shape != arrays[0].shape) {
            arrays[0].layout().check_sizes(&odd.shape)?;
        }
        for (nth, (slot, result)) in code.results.iter().zip(&code.op.results).enumerate() {
            let mut output = self.filled(result.ty().element(), arrays[0].shape.clone(), None)?;
            for (position, output) in output.cells.iter_mut().enumerate() {
                for (cell, array) in cells.iter_mut().zip(&arrays) {
                    *cell = array.cells[position];
                }
                *output = self.world.arithmetic.apply(scalar, cells, nth)?;
            }
            self.slots[*slot] = output.into();
        }
        Ok(())
    }

    fn general(&mut self, code: &Code) -> Result<()> {
        let (op, args) = (code.op, &self.values(&code.operands)[..]);
        let results = match op.kind {
            OpKind::Affine(kind) => self.affine(kind, code, args)?,
            OpKind::Arith(Arith::Select) => match args[0].cell()? {
                None if args[1].cell().is_ok() => vec![Val::Scalar(None)],
                None if code.result_type().is_vector() || code.result_type().is_complex() => {
                    vec![self.blank(code.result_type(), &[])?.into()]
                }
                _ => vec![args[if args[0].condition()? { 1 } else { 2 }].clone()],
            },
            OpKind::Arith(Arith::Constant) => {
                vec![self.constant(code.result_type(), op.attr("value"))?.into()]
            }
            OpKind::Ub(Ub::Poison) => {
                let ty = code.result_type();
                let dense = (ty.is_vector() || ty.is_tensor() || ty.is_complex())
                    && ty.static_count().is_some();
                vec![if dense { self.blank(ty, &[])?.into() } else { Val::Scalar(None) }]
            }
            OpKind::Builtin(Builtin::UnrealizedConversionCast)
                if op.only_changes_signs() && args[0].dense().is_ok() =>
            {
                vec![
                    Array { element: code.result_type().element(), ..self.duplicate(&args[0])? }
                        .into(),
                ]
            }
            OpKind::Builtin(Builtin::UnrealizedConversionCast)
                if args.len() == op.results.len() =>
            {
                args.to_vec()
            }
            OpKind::Bufferization(kind) => self.bufferization(kind, code, args)?,
            OpKind::Func(_) | OpKind::Scf(_) | OpKind::Cf(_) => self.control(code, args)?,
            OpKind::Gpu(_) | OpKind::NvGpu(_) => self.gpu(code, args)?,
            OpKind::MemRef(MemRef::ExtractAlignedPointerAsIndex) if self.gpu_thread.is_some() => {
                self.gpu(code, args)?
            }
            OpKind::Linalg(kind) => self.linalg(kind, code, args)?,
            OpKind::MemRef(kind) => self.memref(kind, code, args)?,
            OpKind::MlProgram(_) => self.access_global(op, args)?,
            OpKind::Omp(kind) => self.omp(kind, code, args).map(|()| vec![])?,
            OpKind::Pcf(kind) => self.pcf(kind, code, args)?,
            OpKind::ShapeOp(kind) if op.has_only_tensors() => vec![extents(kind, &args[0])],
            OpKind::Tensor(kind) => vec![self.tensor(kind, code, args)?],
            OpKind::Vector(kind) => self.vector(kind, code, args, None)?,
            kind if kind.name() == "util.optimization_barrier" => args.to_vec(),
            kind if kind.name() == "llvm.call_intrinsic" => {
                vec![super::intrinsics::call(op, args)?]
            }
            _ => self.warpgroup(op, args)?,
        };
        for (value, result) in results.iter().zip(&op.results) {
            conform(value, result.ty())?;
        }
        self.bind(&code.results, results);
        Ok(())
    }

    /// A shaped constant; undefined where there is no value.
    pub fn constant(&mut self, ty: Type, value: Option<&Attr>) -> Result<Array> {
        let mut array = self.blank(ty, &[])?;
        if let Some(Attr::Elements(elements)) = value {
            decode(elements, &mut array)?;
        }
        Ok(array)
    }
}
