//! A launch's body as a function of its own. Each argument is one 64-bit word: a buffer's place, or a scalar's bits.

use super::foreign;
use crate::Result;
use crate::ir::analysis::definitions::Definitions;
use crate::ir::analysis::origins::{Origin, Origins};
use crate::ir::loops::uses;
use crate::ir::{
    Arith, Attr, Block, Builder, DEVICE, Gpu, LAUNCH_ARGUMENTS, MemRef, NvGpu, Op, OpKind, Type,
    TypeKind, Ub, Value, ValueMap, types,
};
use crate::target::Device;
use indexmap::IndexSet;

pub struct Kernel {
    pub name: String,
    pub device: Device,
    pub threads: [i64; 3],
    /// What the host passes.
    pub buffers: Vec<Value>,
    pub scalars: Vec<Value>,
    pub usages: ValueMap<Usage>,
    /// With copies of the constants that it uses.
    pub launch: Op,
}

/// What a kernel does with one of the host's buffers.
#[derive(Clone, Copy)]
pub struct Usage {
    pub is_written: bool,
    /// Nothing that the kernel writes can be part of it.
    pub is_constant: bool,
    /// The kernel counts on 16-byte alignment. An allocation has that, and the runtime copies a constant buffer that lacks it.
    pub needs_alignment: bool,
}

impl Usage {
    fn of_all(buffers: &[Value], launch: &Op, origins: &Origins) -> ValueMap<Self> {
        let (mut written, mut copied) = (IndexSet::new(), IndexSet::<Value>::new());
        launch.walk(&mut |op| match op.kind {
            OpKind::MemRef(MemRef::Store) | OpKind::Gpu(Gpu::MmaStore) => {
                written.insert(op.operands[1]);
            }
            OpKind::NvGpu(NvGpu::AsyncCopy) => copied.extend(&op.operands),
            _ => {}
        });
        written.retain(|it| buffers.contains(it));
        let usage = |buffer: Value| {
            let origin = origins.of(buffer);
            let is_constant = !written.iter().any(|&other| origins.of(other).may_meet(origin));
            let is_aligned = is_constant || matches!(origin, Origin::Allocation(_));
            let needs_alignment =
                is_aligned && buffer.ty().has_identity_layout() || copied.contains(&buffer);
            Self { is_written: written.contains(&buffer), is_constant, needs_alignment }
        };
        buffers.iter().map(|&buffer| (buffer, usage(buffer))).collect()
    }
}

impl Kernel {
    /// In the order in which `Op::walk` meets their launches.
    pub fn all_in(module: &Op) -> Result<Vec<Self>> {
        let (mut launches, mut constants) = (vec![], ValueMap::default());
        module.walk(&mut |op| {
            launches.extend(op.is(Gpu::Launch).then_some(op));
            constants.extend(op.is(Arith::Constant).then(|| (op.results[0], op)));
        });
        if launches.is_empty() {
            return Ok(vec![]);
        }
        let (definitions, origins) = (Definitions::within(module), Origins::within(module));
        let mut kernels: Vec<Self> = vec![];
        for launch in launches {
            let device = launch.attr(DEVICE).and_then(|it| it.as_str()?.parse().ok());
            let device =
                device.ok_or_else(|| launch.error("can be compiled only for a GPU target"))?;
            if kernels.first().is_some_and(|first| first.device != device) {
                return Err(launch.error("is for another device than the launches before it"));
            }
            let [Some(x), Some(y), Some(z)] =
                [3, 4, 5].map(|nth| definitions.constant(launch.operands[nth]))
            else {
                return Err(launch.error("needs a constant number of threads"));
            };
            let inside = launch.defined_within();
            let used = launch.body().ops.iter().flat_map(uses).filter(|it| !inside.contains(it));
            let (known, passed): (Vec<_>, Vec<_>) = IndexSet::<_>::from_iter(used)
                .into_iter()
                .partition(|it| constants.contains_key(it));
            let (buffers, scalars): (Vec<_>, _) =
                passed.into_iter().partition(|it| it.ty().is_memref());
            let mut launch = launch.clone();
            launch.body_mut().ops.splice(0..0, known.iter().map(|it| constants[it].clone()));
            let kernel = Self {
                name: format!("kernel{}", kernels.len()),
                device,
                threads: [x, y, z],
                usages: Usage::of_all(&buffers, &launch, &origins),
                buffers,
                scalars,
                launch,
            };
            kernel.check_is_flat()?;
            kernels.push(kernel);
        }
        Ok(kernels)
    }

    /// A launch that was written by hand may state a device too.
    fn check_is_flat(&self) -> Result<()> {
        let is_row =
            |it: &Value| it.ty().strided().is_some_and(|layout| layout.strides == [Some(1)]);
        let is_flat = self.buffers.iter().chain(self.shared()).all(is_row)
            && self.scalars.iter().all(|it| it.ty().width().is_some_and(|width| width <= 64))
            && !self
                .launch
                .any(&|op| op.is(MemRef::Dim) || op.results.iter().any(|it| it.ty().is_memref()));
        if is_flat {
            Ok(())
        } else {
            Err(self.launch.error("states a device, but is not lowered for it"))
        }
    }

    pub fn shared(&self) -> &[Value] {
        &self.launch.body().args[LAUNCH_ARGUMENTS..]
    }

    pub fn shared_bytes(&self) -> i64 {
        self.launch.workgroup_offsets()[self.shared().len()]
    }

    /// A `gpu.func` with these arguments. `b` holds its first ops, `words` the scalars' bits, and `moved` what stands for each buffer.
    pub fn into_function(
        mut self,
        args: Vec<Value>,
        mut b: Builder,
        words: &[Value],
        mut moved: ValueMap,
    ) -> Result<Op> {
        moved.extend(
            self.scalars
                .iter()
                .zip(words)
                .map(|(&it, &word)| (it, from_word(&mut b, word, it.ty()))),
        );
        let Block { args: indices, mut ops } = std::mem::take(self.launch.body_mut());
        moved.extend(
            indices
                .into_iter()
                .zip((0..LAUNCH_ARGUMENTS).map(|nth| b.value(Op::launch_query(nth)))),
        );
        ops.pop();
        b.ops.extend(ops.into_iter().chain([foreign("gpu.return")]));
        let signature =
            Attr::Type(TypeKind::Function { inputs: types(&args), results: vec![] }.into());
        let mut function = foreign("gpu.func")
            .with("function_type", signature)
            .with("known_block_size", Attr::Ints(self.threads.into(), Type::int(32)))
            .with_region(Block { args, ops: b.ops });
        function.attributes.extend([
            ("sym_name".into(), Attr::String(self.name)),
            ("gpu.kernel".into(), Attr::Unit),
        ]);
        function.substitute(&moved);
        function.rewrite(&mut |op, b| match op.kind {
            OpKind::Ub(Ub::Poison) => Ok(vec![b.constant(0, op.results[0].ty())]),
            _ => Ok(b.push(op)),
        })?;
        super::mend(&mut function, self.device)?;
        Ok(function)
    }
}

pub fn to_word(b: &mut Builder, scalar: Value) -> Value {
    let (ty, word) = (scalar.ty(), Type::int(64));
    if ty.is_index() {
        return b.convert(Arith::IndexCast, scalar, word);
    }
    let bits = b.convert(Arith::Bitcast, scalar, Type::int(ty.width().unwrap_or(64)));
    b.convert(Arith::ExtUI, bits, word)
}

pub fn from_word(b: &mut Builder, word: Value, ty: Type) -> Value {
    if ty.is_index() {
        return b.convert(Arith::IndexCast, word, ty);
    }
    let bits = b.convert(Arith::TruncI, word, Type::int(ty.width().unwrap_or(64)));
    b.convert(Arith::Bitcast, bits, ty)
}
