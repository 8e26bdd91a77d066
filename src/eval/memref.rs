//! The `memref` and `bufferization` ops.

use super::code::Code;
use super::layout::{Layout, Window, count};
use super::memory::{Origin, View};
use super::scalar::Scalar;
use super::tensor::shape_in;
use super::value::{Val, indices, lists, segment, sizes, window};
use super::worker::{Worker, unsupported};
use crate::Result;
use crate::ir::{AffineExpr, Arith, Attr, Bufferization, MemRef, Op, reassociation};

impl Worker<'_> {
    pub fn memref(&mut self, kind: MemRef, code: &Code, args: &[Val]) -> Result<Vec<Val>> {
        let (op, memory) = (code.op, &mut self.world.memory);
        let result = match kind {
            MemRef::Load => memory.load_at(args[0].view()?, &indices(&args[1..])?)?,
            MemRef::Store => {
                memory.store_at(args[1].view()?, &indices(&args[2..])?, &args[0])?;
                return Ok(vec![]);
            }
            MemRef::AllocaScope => {
                return self.scoped(|worker| worker.region(&code.regions[0], vec![]));
            }
            MemRef::DistinctObjects => return Ok(args.to_vec()),
            MemRef::AtomicRmw | MemRef::GenericAtomicRmw => self.atomic(code, args)?,
            MemRef::Dealloc => return memory.free(args[0].view()?).map(|()| vec![]),
            MemRef::Copy => {
                self.reserve(args[0].sizes())?;
                return self.world.memory.copy(args[0].view()?, args[1].view()?).map(|()| vec![]);
            }
            MemRef::Alloc | MemRef::Alloca => {
                let (ty, origin) = (
                    code.result_type(),
                    if kind == MemRef::Alloc { Origin::Heap } else { Origin::Stack },
                );
                self.allocate(ty, &sizes(ty, &mut args.iter())?, origin, op.int("alignment"))?
                    .into()
            }
            MemRef::Realloc => {
                let (ty, old) = (code.result_type(), self.duplicate(&args[0])?);
                let mut new = self.blank(ty, &args[1..])?;
                new.cells.iter_mut().zip(old.cells).for_each(|(new, old)| *new = old);
                self.world.memory.free(args[0].view()?)?;
                self.spill(ty, &new, Origin::Heap, op.int("alignment"))?.into()
            }
            MemRef::GetGlobal => match op.attr("name") {
                Some(Attr::Symbol(path)) => self.global(&path.concat())?.into(),
                _ => return Err(unsupported(op.kind)),
            },
            MemRef::Cast | MemRef::MemorySpaceCast => args[0].clone(),
            MemRef::AssumeAlignment => {
                let view = args[0].view()?;
                memory.check_alignment(view, view.layout.offset, op.int("alignment"))?;
                args[0].clone()
            }
            MemRef::Dim => args[0].dim(&args[1])?,
            MemRef::Rank => (args[0].sizes().len() as i64).into(),
            MemRef::ExtractAlignedPointerAsIndex => {
                Val::Scalar(Some(memory.address(args[0].view()?, 0)))
            }
            MemRef::ExtractStridedMetadata => {
                let view = args[0].view()?;
                let Layout { offset, sizes, strides } = &view.layout;
                let numbers =
                    [offset].into_iter().chain(sizes).chain(strides).map(|n| Val::from(*n));
                return Ok([view.with(Layout::row_major(&[])).into()]
                    .into_iter()
                    .chain(numbers)
                    .collect());
            }
            MemRef::View => {
                let (bytes, ty) = (args[0].view()?, code.result_type());
                let width = ty.element().bytes().ok_or_else(|| unsupported(op.kind))? as i64;
                let layout = Layout::row_major(&sizes(ty, &mut args[2..].iter())?);
                let base = bytes.base.wrapping_add(args[1].index()?);
                View { buffer: bytes.buffer, element: ty.element(), layout, base, width }.into()
            }
            _ => {
                let view = args.first().ok_or_else(|| unsupported(op.kind))?.view()?;
                view.with(self.rearrange(kind, op, &view.layout, &args[1..])?).into()
            }
        };
        Ok(vec![result])
    }

    /// Gives the old value. No race is looked for.
    fn atomic(&mut self, code: &Code, args: &[Val]) -> Result<Val> {
        use Arith::*;
        const KINDS: [Arith; 16] = [
            AddF, AddI, AndI, Select, MaximumF, MaxNumF, MaxSI, MaxUI, MinimumF, MinNumF, MinSI,
            MinUI, MulF, MulI, OrI, XOrI,
        ];
        let at = usize::from(code.regions.is_empty());
        let view = args[at].view()?;
        let position = view.layout.position(&indices(&args[at + 1..])?)?;
        let clock = std::mem::take(&mut self.world.memory.clock);
        let old = self.world.memory.load(view, position)?;
        let new = match code.op.int("kind").and_then(|kind| KINDS.get(kind as usize)) {
            // It stands for `assign`.
            Some(Select) => args[0].cell()?,
            Some(kind) => self.world.arithmetic.binary(
                &Scalar::new(*kind, view.element)?,
                old,
                args[0].cell()?,
            )?,
            None => self.region(&code.regions[0], vec![Val::Scalar(old)])?[0].cell()?,
        };
        self.world.memory.store(view, position, new)?;
        self.world.memory.clock = clock;
        Ok(Val::Scalar(old))
    }

    fn rearrange(
        &mut self,
        kind: MemRef,
        op: &Op,
        layout: &Layout,
        args: &[Val],
    ) -> Result<Layout> {
        match kind {
            MemRef::Subview => layout.reduced_slice(op, &window(op, args)?, op.results[0].ty()),
            MemRef::CollapseShape => layout.collapse(&reassociation(op)),
            MemRef::ExpandShape => {
                let [sizes] = lists(op, ["static_output_shape"], args)?;
                layout.expand(&reassociation(op), sizes)
            }
            MemRef::ReinterpretCast => {
                let Window { offsets, sizes, strides } = window(op, args)?;
                Ok(Layout { offset: offsets[0], sizes, strides })
            }
            MemRef::Reshape => {
                let sizes = shape_in(&self.duplicate(&args[0])?, count(&layout.sizes))?;
                Ok(Layout { offset: layout.offset, ..Layout::row_major(&sizes) })
            }
            MemRef::Transpose => {
                let order = op
                    .attr("permutation")
                    .and_then(Attr::as_map)
                    .into_iter()
                    .flat_map(|map| &map.results);
                let order = order.filter_map(|expr| {
                    if let AffineExpr::Dim(dim) = expr { Some(*dim) } else { None }
                });
                Ok(layout.pick(&order.collect::<Vec<_>>()))
            }
            _ => Err(unsupported(op.kind)),
        }
    }

    pub fn bufferization(
        &mut self,
        kind: Bufferization,
        code: &Code,
        args: &[Val],
    ) -> Result<Vec<Val>> {
        let op = code.op;
        Ok(match kind {
            Bufferization::AllocTensor => match segment(op, args, 1) {
                [copied] => vec![copied.clone()],
                _ => vec![self.blank(code.result_type(), args)?.into()],
            },
            Bufferization::ToTensor => vec![self.duplicate(&args[0])?.into()],
            Bufferization::ToBuffer => {
                let view =
                    self.spill(code.result_type(), args[0].dense()?, Origin::Global, None)?;
                self.world.memory.buffers[view.buffer].read_only = op.attr("read_only").is_some();
                vec![view.into()]
            }
            Bufferization::Clone => {
                let contents = self.duplicate(&args[0])?;
                self.world.memory.count_copy(args[0].view()?);
                vec![self.spill(code.result_type(), &contents, Origin::Heap, None)?.into()]
            }
            Bufferization::MaterializeInDestination => match &args[1] {
                Val::Ref(view) => {
                    self.world.memory.write(view, args[0].dense()?).map(|()| vec![])?
                }
                tensor => tensor
                    .dense()?
                    .layout()
                    .check_sizes(args[0].sizes())
                    .map(|()| vec![args[0].clone()])?,
            },
            Bufferization::Dealloc => {
                let mut owned: Vec<&View> = vec![];
                for (memref, condition) in segment(op, args, 0).iter().zip(segment(op, args, 1)) {
                    if condition.condition()? {
                        let view = memref.view()?;
                        owned.retain(|other| other.buffer != view.buffer);
                        owned.push(view);
                    }
                }
                let retained = segment(op, args, 2).iter().map(|memref| Ok(memref.view()?.buffer));
                let retained = retained.collect::<Result<Vec<_>>>()?;
                let mut dropped = owned.iter().filter(|view| !retained.contains(&view.buffer));
                dropped.try_for_each(|view| self.world.memory.free(view))?;
                let is_owned = |buffer: &usize| owned.iter().any(|view| view.buffer == *buffer);
                retained.iter().map(|buffer| i64::from(is_owned(buffer)).into()).collect()
            }
            Bufferization::DeallocTensor => vec![],
        })
    }
}
