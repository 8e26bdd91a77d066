//! Rewrites staged functions onto the buffers that extraction chose. It frees nothing.

use super::globals::Globals;
use crate::extract::places::{
    Chosen, Home, Placement, Signature, Transfer, accesses, is_delivery, is_move,
};
use crate::ir::AffineBinary::{Add, Mul};
use crate::ir::memory::{self, ALIGNMENT, copy};
use crate::ir::{
    Attr, Block, Bufferization, Builder, Func, MemRef, Mixed, Op, OpKind, Pcf, Scf, Slice, Span,
    Strided, Tensor, Type, TypeKind, Value, ValueMap,
};
use crate::{Error, Objective, Options, Result};
use indexmap::IndexMap;
use rustc_hash::FxHashSet;

pub fn buffers(module: &mut Op, chosen: &[Chosen], options: &Options) -> Result<()> {
    let mut globals = Globals::of(module);
    buffers_with(module, chosen, options, &mut globals)?;
    globals.add_to(module);
    Ok(())
}

/// The same, but the caller adds the globals to the module that the functions belong in.
pub fn buffers_with(
    module: &mut Op,
    chosen: &[Chosen],
    options: &Options,
    globals: &mut Globals,
) -> Result<()> {
    for (op, chosen) in module.blocks_mut().flat_map(|block| &mut block.ops).zip(chosen) {
        if !chosen.nested.is_empty() {
            buffers(op, &chosen.nested, options)?;
        }
        let mut inferred = None;
        if let Some(placement) = &chosen.placement {
            let mut rewriter = Rewriter {
                placement,
                options,
                globals,
                bufferizes_calls: chosen.signature.is_some(),
                buffers: ValueMap::default(),
                roots: ValueMap::default(),
                views: IndexMap::default(),
                ops_seen: 0,
                allocated: 0,
            };
            rewriter.regions(op, chosen.signature.is_none())?;
            if chosen.signature.as_ref().is_some_and(|signature| signature.infers_results) {
                inferred = infer_results(op);
            }
            op.remove_unused(&FxHashSet::default());
        }
        if let Some(signature) = &chosen.signature {
            retype(op, signature, inferred);
        }
    }
    Ok(())
}

/// Takes the casts off the results of a function with one `return`, and gives their types.
fn infer_results(function: &mut Op) -> Option<Vec<Type>> {
    let mut sources = ValueMap::default();
    function.walk(&mut |op| {
        sources.extend(op.is(MemRef::Cast).then(|| (op.results[0], op.operands[0])))
    });
    let exits = function.blocks_mut().filter_map(|block| block.ops.last_mut());
    let [exit] = &mut exits.filter(|op| op.is(Func::Return)).collect::<Vec<_>>()[..] else {
        return None;
    };
    for result in &mut exit.operands {
        *result = *sources
            .get(result)
            .filter(|source| source.ty().shape() == result.ty().shape())
            .unwrap_or(result);
    }
    Some(exit.operands.iter().map(|result| result.ty()).collect())
}

fn retype(function: &mut Op, signature: &Signature, inferred: Option<Vec<Type>>) {
    let returned = signature.results.iter().zip(&signature.tied).filter(|(_, tied)| tied.is_none());
    let results = inferred.unwrap_or_else(|| returned.map(|(&ty, _)| ty).collect());
    let ty = TypeKind::Function { inputs: signature.inputs.clone(), results };
    function.properties.insert("function_type".into(), Attr::Type(ty.into()));
    if let Some(Attr::Array(all)) = function.properties.get_mut("arg_attrs") {
        for attrs in all.iter_mut() {
            if let Attr::Dict(attrs) = attrs {
                attrs.retain(|name, _| !name.starts_with("bufferization."));
            }
        }
        if all.iter().all(|attrs| matches!(attrs, Attr::Dict(attrs) if attrs.is_empty())) {
            function.properties.remove("arg_attrs");
        }
    }
}

struct Rewriter<'a> {
    placement: &'a Placement,
    options: &'a Options,
    globals: &'a mut Globals,
    bufferizes_calls: bool,
    /// The memref of each tensor.
    buffers: ValueMap,
    /// The memref that each root's place starts from.
    roots: ValueMap,
    /// The views that are in scope.
    views: IndexMap<Home, Value, rustc_hash::FxBuildHasher>,
    ops_seen: usize,
    /// How many of the placement's allocations are made.
    allocated: usize,
}

fn impossible(span: Span) -> Error {
    Error::at(span, "cannot take this view of a memref whose layout is not strided")
}

impl Rewriter<'_> {
    /// `fenced` says that the entry blocks keep their tensor arguments.
    fn regions(&mut self, op: &mut Op, fenced: bool) -> Result<()> {
        let (outer, span) = (self.views.len(), op.span);
        for region in &mut op.regions {
            let mut in_entry = None;
            for block in &mut region.blocks {
                self.block(block, fenced && in_entry.is_none(), span)?;
                self.views.truncate(*in_entry.get_or_insert(self.views.len()));
            }
            self.views.truncate(outer);
        }
        Ok(())
    }

    fn block(&mut self, block: &mut Block, fenced: bool, span: Span) -> Result<()> {
        let mut b = Builder::at(span);
        let args = block.args.clone();
        block.args = self.receive(&mut b, &args, fenced);
        self.define(&mut b, &args)?;
        for op in std::mem::take(&mut block.ops) {
            self.op(&mut b, op)?;
        }
        block.ops = b.ops;
        Ok(())
    }

    /// What stands for these results or block arguments: a memref for each tensor that arrives as
    /// one, and nothing for a tensor whose place is known.
    fn receive(&mut self, b: &mut Builder, values: &[Value], fenced: bool) -> Vec<Value> {
        let mut replace = |value: Value| {
            let Some(&ty) = self.placement.received.get(&value) else {
                return Some(value).filter(|value| !value.ty().is_tensor());
            };
            let read_only =
                Op::new(Bufferization::ToBuffer, &[value], &[ty]).with("read_only", Attr::Unit);
            let memref = if fenced { b.value(read_only) } else { Value::new(ty) };
            self.roots.insert(value, memref);
            Some(if fenced { value } else { memref })
        };
        values.iter().filter_map(|&value| replace(value)).collect()
    }

    /// Makes the memrefs of the tensors among `values`.
    fn define(&mut self, b: &mut Builder, values: &[Value]) -> Result<()> {
        for value in values {
            let Some(Home { root, views }) = self.placement.homes.get(value) else { continue };
            let mut memref = *self.roots.get(root).unwrap_or(root);
            for length in 1..=views.len() {
                let home = Home { root: *root, views: views[..length].to_vec() };
                memref = match self.views.get(&home) {
                    Some(&known) => known,
                    None => b.view(memref, &views[length - 1]).ok_or_else(|| impossible(b.span))?,
                };
                self.views.insert(home, memref);
            }
            let shaped = b.cast_memref(memref, memref.ty().with_shape(value.ty().shape()));
            self.buffers.insert(*value, shaped);
        }
        Ok(())
    }

    fn buffer(&self, value: Value) -> Value {
        *self.buffers.get(&value).unwrap_or(&value)
    }

    fn allocate(&self, b: &mut Builder, ty: Type, sizes: &[Mixed]) -> Value {
        let alloc = memory::alloc(ty, sizes, b);
        // Aligning costs that many more bytes.
        b.value(match self.options.objective {
            Objective::Time => alloc.with("alignment", Attr::i64(ALIGNMENT)),
            Objective::Memory => alloc,
        })
    }

    fn transfer(&self, b: &mut Builder, from: Value, to: Value, transfer: &Transfer) -> Result<()> {
        let [from, to] = [(from, &transfer.from), (to, &transfer.to)].map(|(value, view)| {
            view.as_ref().map_or(Some(self.buffer(value)), |view| b.view(self.buffer(value), view))
        });
        let (from, to) = from.zip(to).ok_or_else(|| impossible(b.span))?;
        copy(from, to, b);
        Ok(())
    }

    fn op(&mut self, b: &mut Builder, mut op: Op) -> Result<()> {
        let placement = self.placement;
        while let Some(due) =
            placement.allocations.get(self.allocated).filter(|a| a.before == self.ops_seen)
        {
            b.span = due.span;
            let memref = self.allocate(b, due.ty, &due.sizes);
            self.roots.insert(due.root, memref);
            self.allocated += 1;
        }
        self.ops_seen += 1;
        b.span = op.span;
        let results = op.results.clone();
        if is_move(&op) || op.is(Tensor::Empty) || op.is(Bufferization::AllocTensor) {
            self.define(b, &results)?;
            if let Some(transfer) = placement.copies.get(&results[0]) {
                let source = op.operands.iter().find(|value| !value.ty().is_index());
                self.transfer(b, *source.unwrap_or(&op.operands[0]), results[0], transfer)?;
            } else if op.is(Pcf::ReadSlice) && !placement.homes.contains_key(&op.operands[0]) {
                self.read_reference(b, &op);
            }
        } else if is_delivery(&op) {
            self.define(b, &results)?;
            let (part, whole) = (op.operands[0], *results.first().unwrap_or(&op.operands[1]));
            let transfer = placement.deliveries.get(&part);
            if op.is(Pcf::WriteSlice)
                && (transfer.is_some() || !placement.homes.contains_key(&whole))
            {
                op.operands[0] = self.buffer(part);
                b.ops.push(op);
            } else if let Some(transfer) = transfer {
                self.transfer(b, part, whole, transfer)?;
            }
        } else if let (OpKind::Arith(_), [result]) = (op.kind, &results[..])
            && let Some(&ty) = placement.received.get(result)
        {
            let global = self.globals.get(b, &op, ty);
            self.roots.insert(*result, global);
            self.define(b, &results)?;
        } else if op.is(Bufferization::ToBuffer) {
            let (memref, ty) = (self.buffer(op.operands[0]), results[0].ty());
            let memref = self.with_layout(b, memref, ty)?;
            b.push(Op { results, ..Op::new(MemRef::Cast, &[memref], &[]) });
        } else {
            self.rewrite(b, op)?;
            self.define(b, &results)?;
        }
        Ok(())
    }

    /// The memref itself if it has the layout; otherwise a copy in a buffer that does.
    fn with_layout(&self, b: &mut Builder, memref: Value, ty: Type) -> Result<Value> {
        if memref.ty().has_layout_of(ty) {
            return Ok(memref);
        }
        let refusal = || Error::at(b.span, format!("cannot allocate a buffer of type {ty}"));
        let Strided { strides, offset } = ty.strided().ok_or_else(refusal)?;
        let strides: Option<Vec<i64>> = strides.into_iter().map(|s| s.filter(|&s| s > 0)).collect();
        let (strides, offset) = (strides.ok_or_else(refusal)?, Mixed::Static(offset.unwrap_or(0)));
        let (sizes, mut length) = (b.dims(memref), offset);
        for (&size, &stride) in sizes.iter().zip(&strides) {
            let span = b.arithmetic(Mul, size, Mixed::Static(stride));
            length = b.arithmetic(Add, length, span);
        }
        let flat =
            Type::memref(&[length.as_static()], ty.element()).buffer(None, ty.memory_space());
        let (flat, sizes) = (self.allocate(b, flat, &[length]), b.sizes_as_typed(ty, &sizes));
        let strides = strides.into_iter().map(Mixed::Static).collect();
        let layout = Slice { offsets: vec![offset], sizes, strides };
        let laid_out = b.value(layout.op(MemRef::ReinterpretCast, &[flat], &[ty]));
        copy(memref, laid_out, b);
        Ok(laid_out)
    }

    /// Copies a slice out of a reference whose memory only PCF's lowering knows.
    fn read_reference(&self, b: &mut Builder, op: &Op) {
        let (slice, to) = (Slice::of(op), self.buffer(op.results[0]));
        let ty = Type::memref(&Mixed::shape(&slice.sizes), to.ty().element());
        let ty = ty.buffer(Some(Strided::dynamic(ty.rank())), None);
        let from = b.value(slice.op(Pcf::GetMemref, &op.operands[..1], &[ty]));
        copy(from, to, b);
    }

    /// Keeps the op, with memrefs for its tensors or with fences around it.
    fn rewrite(&mut self, b: &mut Builder, mut op: Op) -> Result<()> {
        use OpKind as K;
        let works_on_buffers =
            op.is(Tensor::Dim) || accesses(&op, &self.options.bufferizable_ops).is_some();
        let is_pcf = matches!(op.kind, K::Pcf(Pcf::Loop | Pcf::Generic));
        let fenced = match op.kind {
            K::Func(Func::Call | Func::Return) => !self.bufferizes_calls,
            K::Scf(Scf::Parallel | Scf::Reduce | Scf::ReduceReturn) => true,
            K::Scf(_) | K::Cf(_) | K::Pcf(_) => false,
            _ => !works_on_buffers,
        };
        let mut operands = vec![];
        for &operand in &op.operands {
            let memref = self.buffer(operand);
            match self.placement.passed.get(&operand) {
                _ if !operand.ty().is_tensor() => operands.push(operand),
                Some(&ty) => {
                    let memref = self.with_layout(b, memref, ty)?;
                    operands.push(b.cast_memref(memref, ty));
                }
                None if works_on_buffers || is_pcf => operands.push(memref),
                None if fenced => {
                    operands.push(b.value(Op::new(
                        Bufferization::ToTensor,
                        &[memref],
                        &[operand.ty()],
                    )));
                }
                None => {}
            }
        }
        let mut after = Builder::at(op.span);
        if is_pcf {
            let mut inits = op.operands.iter().filter(|init| init.ty().is_tensor());
            for result in op.results.iter_mut().filter(|result| result.ty().is_tensor()) {
                *result = inits.next().map_or(*result, |&init| Value::new(self.buffer(init).ty()));
            }
        } else {
            op.results = self.receive(&mut after, &op.results, fenced);
        }
        op.operands = operands;
        match op.kind {
            K::Tensor(Tensor::Extract) => op.kind = MemRef::Load.into(),
            K::Tensor(Tensor::Insert) => op.kind = MemRef::Store.into(),
            K::Tensor(Tensor::Dim) => op.kind = MemRef::Dim.into(),
            K::Scf(Scf::Forall) => {
                let groups = [op.segment(0), op.segment(1), op.segment(2), &[]];
                op.properties.extend(Op::segmented(op.kind, &groups, &[]).properties);
            }
            _ => {}
        }
        self.regions(&mut op, fenced)?;
        b.ops.push(op);
        b.ops.extend(after.ops);
        Ok(())
    }
}
