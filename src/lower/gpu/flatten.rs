//! Leaves a kernel only buffers of one dimension, and refuses the ops that it cannot hold.

use super::bounds::largest;
use super::indices::Indices;
use super::memory::Local;
use super::{PINNED, SHARERS, Workgroup, unsupported};
use crate::Result;
use crate::ir::analysis::origins::Origin;
use crate::ir::memory::{reinterpret, strided_metadata};
use crate::ir::warpgroups::{Warpgroup, is_sums};
use crate::ir::{
    Builder, Gpu, Llvm, MemRef, Mixed, NvGpu, Op, OpKind, Scf, Slice, Strided, Type, Value,
    ValueMap, reassociation,
};
use Mixed::{Dynamic, Static};
use rustc_hash::FxHashSet;

#[derive(Clone)]
struct View {
    buffer: Value,
    /// Where its allocation starts, which may be before the buffer.
    start: Mixed,
    offset: Mixed,
    sizes: Vec<Mixed>,
    strides: Vec<Mixed>,
}

/// A kernel's buffers.
#[derive(Default)]
pub struct Buffers {
    /// Those that the host passes.
    pub passed: ValueMap<Origin>,
    pub locals: Vec<Local>,
}

struct Flattener<'a> {
    group: &'a Workgroup<'a>,
    host: &'a mut Builder,
    inside: FxHashSet<Value>,
    views: ValueMap<View>,
    buffers: Buffers,
}

pub fn flatten(launch: &mut Op, group: &Workgroup, host: &mut Builder) -> Result<Buffers> {
    let (inside, views, buffers) =
        (&launch.defined_within() | group.inside, ValueMap::default(), Buffers::default());
    let mut flattener = Flattener { group, host, inside, views, buffers };
    launch.rewrite(&mut |op, b| flattener.op(op, b))?;
    Ok(flattener.buffers)
}

fn row_major(b: &mut Builder, sizes: &[Mixed]) -> Vec<Mixed> {
    (0..sizes.len()).map(|dim| b.product(&sizes[dim + 1..])).collect()
}

fn is_number(ty: Type) -> bool {
    ty.width().is_some_and(|width| [1, 8, 16, 32, 64].contains(&width))
}

impl Flattener<'_> {
    fn op(&mut self, mut op: Op, b: &mut Builder) -> Result<Vec<Value>> {
        let view = match op.kind {
            OpKind::MemRef(MemRef::Alloc | MemRef::Alloca) => self.local(&op, b)?,
            OpKind::MemRef(MemRef::Load | MemRef::Store)
            | OpKind::Gpu(Gpu::MmaLoad | Gpu::MmaStore) => {
                let at = usize::from(op.results.is_empty());
                let address = self.address(&op, &op.operands[at..], b)?;
                op.operands.splice(at.., address);
                op.properties.retain(|name, _| name != "alignment" && name != "nontemporal");
                return Ok(b.push(op));
            }
            OpKind::NvGpu(NvGpu::AsyncCopy) if op.segment(4).is_empty() => {
                let (to, from) = op.operands.split_at(1 + op.segment(1).len());
                let (to, from) = (self.address(&op, to, b)?, self.address(&op, from, b)?);
                let flat =
                    Op::segmented(op.kind, &[&to[..1], &to[1..], &from[..1], &from[1..], &[]], &[]);
                op.properties.extend(flat.properties);
                return Ok(b.push(Op { operands: flat.operands, ..op }));
            }
            OpKind::MemRef(MemRef::ExtractAlignedPointerAsIndex)
                if self.is_scratch(op.operands[0]) =>
            {
                op.operands[0] = self.views[&op.operands[0]].buffer;
                return Ok(b.push(op));
            }
            OpKind::MemRef(MemRef::ExtractStridedMetadata) => {
                let view = self.view(&op, op.operands[0])?;
                let layout =
                    [&[b.minus(view.offset, view.start)], &view.sizes[..], &view.strides].concat();
                let base = View { offset: view.start, sizes: vec![], strides: vec![], ..view };
                self.views.insert(op.results[0], base);
                return Ok([op.results[0]]
                    .into_iter()
                    .chain(layout.into_iter().map(|it| b.materialise(it)))
                    .collect());
            }
            OpKind::MemRef(MemRef::Dim) => {
                let dim = self.group.facts.definitions.constant(op.operands[1]);
                let dim = dim.or_else(|| {
                    b.ops.iter().rev().find(|it| it.results == op.operands[1..])?.int("value")
                });
                let sizes = self.view(&op, op.operands[0])?.sizes;
                let size = dim.and_then(|dim| sizes.get(dim as usize));
                return Ok(vec![b.materialise(
                    *size.ok_or_else(|| unsupported(&op, "has no constant dimension"))?,
                )]);
            }
            OpKind::MemRef(MemRef::Dealloc | MemRef::Prefetch) => return Ok(vec![]),
            OpKind::MemRef(MemRef::GetGlobal) => {
                self.inside.remove(&op.results[0]);
                return Ok(self.host.push(op));
            }
            OpKind::MemRef(kind) => self.derived(kind, &op, b)?,
            _ => return keep(op, b),
        };
        self.views.insert(op.results[0], view);
        Ok(op.results)
    }

    fn is_scratch(&self, memref: Value) -> bool {
        let buffer = self.views.get(&memref).map(|view| view.buffer);
        self.buffers.locals.iter().any(|it| it.is_pinned && Some(it.buffer) == buffer)
    }

    /// The buffer and the place in it, of a memref and its subscripts.
    fn address(&mut self, op: &Op, operands: &[Value], b: &mut Builder) -> Result<[Value; 2]> {
        let view = self.view(op, operands[0])?;
        let subscripts: Vec<Mixed> = operands[1..].iter().copied().map(Dynamic).collect();
        let place = place(b, &view, &subscripts);
        Ok([view.buffer, b.materialise(place)])
    }

    fn view(&mut self, user: &Op, memref: Value) -> Result<View> {
        if let Some(view) = self.views.get(&memref) {
            return Ok(view.clone());
        }
        let (ty, b) = (memref.ty(), &mut *self.host);
        let layout =
            ty.strided().filter(|_| !self.inside.contains(&memref) && is_number(ty.element()));
        let layout = layout.ok_or_else(|| unsupported(user, &format!("uses this {ty}")))?;
        let sizes = b.dims(memref);
        let count = b.product(&sizes);
        let view = if ty.has_identity_layout() {
            let flat = reinterpret(memref, ty.laid_out(&[count.as_static()], None), &[count], b);
            View {
                buffer: b.value(flat),
                start: Static(0),
                offset: Static(0),
                strides: row_major(b, &sizes),
                sizes,
            }
        } else {
            let metadata = strided_metadata(memref, b);
            let stride =
                |(known, &value): (&Option<i64>, &Value)| known.map_or(Dynamic(value), Static);
            let strides: Vec<Mixed> =
                layout.strides.iter().zip(&metadata[2 + sizes.len()..]).map(stride).collect();
            let (mut lowest, mut highest) = (Static(0), Static(0));
            for (&size, &stride) in sizes.iter().zip(&strides) {
                let last = b.plus(size, Static(-1));
                let reach = b.times(last, stride);
                let ends = [b.least(reach, Static(0)), b.most(reach, Static(0))];
                (lowest, highest) = (b.plus(lowest, ends[0]), b.plus(highest, ends[1]));
            }
            let (span, is_filled) = (b.minus(highest, lowest), b.least(count, Static(1)));
            let span = b.plus(span, Static(1));
            let (extent, first) = (b.times(span, is_filled), b.plus(Dynamic(metadata[1]), lowest));
            let flat = ty.laid_out(
                &[extent.as_static()],
                Some(Strided { strides: vec![Some(1)], offset: None }),
            );
            let slice = Slice { offsets: vec![first], ..Slice::whole(&[extent]) };
            let buffer = b.value(slice.op(MemRef::ReinterpretCast, &[metadata[0]], &[flat]));
            View {
                buffer,
                start: b.minus(Static(0), first),
                offset: b.minus(Static(0), lowest),
                sizes,
                strides,
            }
        };
        self.buffers.passed.insert(view.buffer, self.group.facts.origins.of(memref));
        self.views.insert(memref, view.clone());
        Ok(view)
    }

    /// Room for the largest that it can be, once for each set of threads that shares it. The op that is left marks its scope.
    fn local(&mut self, op: &Op, b: &mut Builder) -> Result<View> {
        let ty = op.results[0].ty();
        if !ty.has_identity_layout() || !is_number(ty.element()) {
            return Err(unsupported(op, &format!("allocates a {ty}")));
        }
        let sizes = Mixed::sizes(ty, &op.operands);
        let bounds =
            sizes.iter().map(|&size| largest(self.group.facts, size, &self.inside, self.host));
        let bounds = bounds
            .collect::<Option<Vec<_>>>()
            .ok_or_else(|| unsupported(op, "has a size without a known bound"))?;
        let (each, sharers) = (self.host.product(&bounds), op.int(SHARERS).unwrap_or(1));
        let copies = self.group.threads() / sharers;
        let own =
            if copies == 1 { Static(0) } else { b.divide(self.group.thread, Static(sharers))[0] };
        let (offset, elements) = (b.times(own, each), self.host.times(each, Static(copies)));
        let buffer = b.value(Op::segmented(
            MemRef::Alloca,
            &[&[], &[]],
            &[Type::memref(&[None], ty.element())],
        ));
        self.buffers.locals.push(Local { buffer, elements, is_pinned: op.attr(PINNED).is_some() });
        Ok(View { buffer, start: offset, offset, strides: row_major(b, &sizes), sizes })
    }

    fn derived(&mut self, kind: MemRef, op: &Op, b: &mut Builder) -> Result<View> {
        let refused = || unsupported(op, "is needed");
        let ty = op
            .results
            .first()
            .map(|it| it.ty())
            .filter(|it| it.is_memref() && it.is_ranked())
            .ok_or_else(refused)?;
        let source = *op.operands.first().ok_or_else(refused)?;
        // It may reach past its operand, which is often a base buffer of one element.
        let source = if kind == MemRef::ReinterpretCast {
            self.group.facts.origins.root(source)
        } else {
            source
        };
        let source = self.view(op, source)?;
        let mut view = match kind {
            MemRef::Cast | MemRef::MemorySpaceCast | MemRef::AssumeAlignment => source,
            MemRef::Subview => {
                let slice = Slice::of(op);
                let kept = slice.kept_dims(ty.shape()).ok_or_else(refused)?;
                View {
                    offset: place(b, &source, &slice.offsets),
                    sizes: kept.iter().map(|&dim| slice.sizes[dim]).collect(),
                    strides: kept
                        .iter()
                        .map(|&dim| b.times(source.strides[dim], slice.strides[dim]))
                        .collect(),
                    ..source
                }
            }
            MemRef::ReinterpretCast => {
                let Slice { offsets, sizes, strides } = Slice::of(op);
                View { offset: b.plus(source.start, offsets[0]), sizes, strides, ..source }
            }
            MemRef::CollapseShape => {
                let (mut sizes, mut strides) = (vec![], vec![]);
                for group in reassociation(op) {
                    sizes.push(
                        b.product(&group.iter().map(|&dim| source.sizes[dim]).collect::<Vec<_>>()),
                    );
                    let innermost = group.iter().rfind(|&&dim| source.sizes[dim] != Static(1));
                    strides.push(innermost.map_or(Static(1), |&dim| source.strides[dim]));
                }
                View { sizes, strides, ..source }
            }
            MemRef::ExpandShape => {
                let sizes = op.mixed("shape");
                let mut strides = vec![Static(1); sizes.len()];
                for (group, mut stride) in
                    reassociation(op).into_iter().zip(source.strides.iter().copied())
                {
                    for dim in group.into_iter().rev() {
                        (strides[dim], stride) = (stride, b.times(stride, sizes[dim]));
                    }
                }
                View { sizes, strides, ..source }
            }
            _ => return Err(refused()),
        };
        let known = ty
            .shape()
            .iter()
            .chain(ty.strided().iter().flat_map(|it| &it.strides))
            .copied()
            .collect::<Vec<_>>();
        for (number, known) in view.sizes.iter_mut().chain(&mut view.strides).zip(known) {
            *number = known.map_or(*number, Static);
        }
        Ok(view)
    }
}

fn place(b: &mut Builder, view: &View, subscripts: &[Mixed]) -> Mixed {
    subscripts.iter().zip(&view.strides).fold(view.offset, |sum, (&subscript, &stride)| {
        let skipped = b.times(subscript, stride);
        b.plus(sum, skipped)
    })
}

fn keep(op: Op, b: &mut Builder) -> Result<Vec<Value>> {
    let is_matrix = matches!(
        op.kind,
        OpKind::Gpu(Gpu::MmaConstant | Gpu::MmaCompute)
            | OpKind::NvGpu(_)
            | OpKind::Llvm(Llvm::Poison)
    ) || Warpgroup::of(&op).is_some();
    let is_known = match op.kind {
        OpKind::Arith(_) | OpKind::Math(_) | OpKind::Ub(crate::ir::Ub::Poison) => true,
        OpKind::Scf(Scf::For | Scf::If | Scf::While | Scf::Condition | Scf::Yield) => true,
        OpKind::Scf(Scf::ExecuteRegion) => op.attr(super::STEP).is_some(),
        OpKind::Gpu(kind) => {
            matches!(kind, Gpu::Barrier | Gpu::Shuffle | Gpu::Terminator) || is_matrix
        }
        _ => is_matrix,
    };
    let is_plain = |ty: Type| is_number(ty) || ty.is_fragment() || is_sums(ty) || is_matrix;
    match op.operands.iter().chain(&op.results).map(|it| it.ty()).find(|&ty| !is_plain(ty)) {
        _ if !is_known => Err(unsupported(&op, "is needed")),
        Some(ty) => Err(unsupported(&op, &format!("works on {ty}"))),
        None => Ok(b.push(op)),
    }
}
