//! Turns each `!pcf.sref` into a memref, and the ops on it into memref and vector ops.
//!
//! A reference takes the exact type of the buffer behind it. Only where it passes through another
//! dialect's op (a loop, a branch, a call) is it cast to a layout that any buffer has.

use super::tokens::has_sync;
use super::{convert_signature, is_parallel_op, types_of};
use crate::error::{Error, Result};
use crate::ir::scope::{scope, scope_of};
use crate::ir::{
    AffineMap, Attr, Block, Bufferization, Builder, MemRef, Mixed, Op, OpKind, Pcf, Slice, Strided,
    Type, TypeKind, Value, ValueMap, Vector, memory, resolve,
};

pub fn convert_references(root: &mut Op) -> Result<()> {
    let mut converter = Converter::default();
    converter.regions(root)?;
    root.resolve_operands(&converter.replacements);
    Ok(())
}

#[derive(Default)]
struct Converter {
    replacements: ValueMap,
}

impl Converter {
    fn regions(&mut self, op: &mut Op) -> Result<()> {
        for region in &mut op.regions {
            if region.blocks.iter().flat_map(|block| &block.ops).any(|op| op.any(&has_reference)) {
                region.sort_blocks();
            }
            for block in &mut region.blocks {
                block.args.iter_mut().for_each(|arg| self.generalise(arg));
                let mut builder = Builder::default();
                for op in std::mem::take(&mut block.ops) {
                    self.op(op, &mut builder)?;
                }
                block.ops = builder.ops;
            }
        }
        Ok(())
    }

    fn generalise(&mut self, value: &mut Value) {
        if value.ty().is_sref() {
            let old = std::mem::replace(value, Value::new(general_type(value.ty())));
            self.replacements.insert(old, *value);
        }
    }

    fn op(&mut self, mut op: Op, builder: &mut Builder) -> Result<()> {
        builder.span = op.span;
        if types_of(&op).any(has_sync) {
            let message = "a reference is still synchronised: run iree-pcf-resolve-tokens first";
            return Err(Error::at(op.span, message));
        }
        let operand = |position: usize| resolve(&self.replacements, op.operands[position]);
        let result = match op.kind {
            _ if is_parallel_op(&op) => return self.parallel_op(op, builder),
            OpKind::Pcf(Pcf::WriteSlice) => return write(&op, operand(0), operand(1), builder),
            OpKind::Pcf(Pcf::ReadSlice) => read(&op, operand(0), builder)?,
            OpKind::Pcf(Pcf::Alloc) => allocate(&op, builder)?,
            OpKind::Pcf(Pcf::GetMemref) => {
                let ty = op.results[0].ty();
                memory::cast(view(&op, operand(0), ty, builder)?, ty, builder)
            }
            _ => {
                for value in op.operands.iter_mut().filter(|value| value.ty().is_sref()) {
                    let buffer = resolve(&self.replacements, *value);
                    *value = memory::cast(buffer, general_type(value.ty()), builder);
                }
                op.results.iter_mut().for_each(|result| self.generalise(result));
                convert_signature(&mut op, general_type);
                self.regions(&mut op)?;
                builder.push(op);
                return Ok(());
            }
        };
        self.replacements.insert(op.results[0], result);
        Ok(())
    }

    /// Leaves an op with no results, references or initializer.
    fn parallel_op(&mut self, mut op: Op, builder: &mut Builder) -> Result<()> {
        if op.results.iter().any(|result| result.ty().is_tensor()) {
            let message = "a result is still a tensor: run one-shot-bufferize first";
            return Err(Error::at(op.span, message));
        }
        let buffers = result_buffers(&op, builder)?;
        let mut bound = vec![];
        if op.is(Pcf::Generic) {
            // The initializer runs once, so what it makes is shared by the workers.
            match <[Block; 1]>::try_from(std::mem::take(&mut op.regions[0].blocks)) {
                Ok([mut initializer]) => {
                    bound = initializer.ops.pop().map_or(vec![], |last| last.operands);
                    initializer.ops.into_iter().try_for_each(|op| self.op(op, builder))?;
                }
                Err(blocks) if blocks.is_empty() => {}
                Err(_) => return Err(Error::at(op.span, "an initializer must be one block")),
            }
            op.properties.insert("num_leading_args".into(), Attr::i64(0));
        }
        bound.extend(&buffers);
        let execute = op.regions.len() - 1;
        self.replacements
            .extend(op.regions[execute].blocks[0].args.drain(..bound.len()).zip(bound));
        self.replacements.extend(op.results.drain(..).zip(buffers));

        let groups: &[&[Value]] =
            if op.is(Pcf::Loop) { &[op.segment(0), &[], &[]] } else { &[&[], &[]] };
        let bare = Op::segmented(op.kind, groups, &[]).with("is_tied", Attr::Array(vec![]));
        op.operands = bare.operands;
        op.properties.extend(bare.properties);
        self.regions(&mut op)?;
        builder.push(op);
        Ok(())
    }
}

fn has_reference(op: &Op) -> bool {
    op.operands.iter().any(|value| value.ty().is_sref())
}

fn general_type(ty: Type) -> Type {
    let TypeKind::Sref { shape, element, scope: attr, .. } = ty.kind().clone() else { return ty };
    let space = scope(&attr).and_then(|scope| scope.memory_space(&Builder::default()).ok()?);
    let layout = Some(Attr::Strided(Strided::dynamic(shape.len())));
    TypeKind::MemRef { shape, element, layout, space }.into()
}

/// For each result, its tied buffer or a new one.
fn result_buffers(op: &Op, builder: &mut Builder) -> Result<Vec<Value>> {
    let first = usize::from(op.is(Pcf::Loop));
    let (mut inits, mut sizes) = (op.segment(first).iter(), op.segment(first + 1));
    let tied = op.attr("is_tied").and_then(Attr::as_array).unwrap_or_default();
    let mut buffers = vec![];
    for (result, tied) in op.results.iter().zip(tied) {
        if let Some(&init) = (*tied == Attr::bool(true)).then(|| inits.next()).flatten() {
            buffers.push(init);
            continue;
        }
        let Some(ty) = memory::plain_type(result.ty()) else {
            return Err(Error::at(op.span, "a result with this layout must be tied to a buffer"));
        };
        let dynamic = ty.dynamic_dims();
        let own = sizes.split_off(..dynamic).unwrap_or_default();
        let alloc = memory::alloc(ty, &Mixed::sizes(ty, own), builder);
        let buffer = builder.value(alloc.with("alignment", Attr::i64(scope_of(op)?.alignment())));
        buffers.push(memory::cast(buffer, result.ty(), builder));
    }
    Ok(buffers)
}

fn allocate(op: &Op, builder: &mut Builder) -> Result<Value> {
    if let TypeKind::Sref { shape, element, scope: attr, .. } = op.results[0].ty().kind().clone()
        && let Some(scope) = scope(&attr)
    {
        let space = scope.memory_space(builder)?;
        let ty = TypeKind::MemRef { shape, element, layout: None, space }.into();
        let alloc = Op::segmented(MemRef::Alloc, &[&op.operands, &[]], &[ty]);
        return Ok(builder.value(alloc.with("alignment", Attr::i64(scope.alignment()))));
    }
    Err(Error::at(op.span, "cannot allocate in an unknown scope"))
}

/// The slice that `op` names, with the rank of `data`.
fn view(op: &Op, buffer: Value, data: Type, builder: &mut Builder) -> Result<Value> {
    let mut slice = Slice::of(op);
    memory::disguise_overflow(&mut slice, buffer.ty(), builder);
    let kept = match data.rank() == slice.sizes.len() {
        true => Some((0..data.rank()).collect()),
        false => slice.kept_dims(data.shape()),
    };
    let ty = kept.and_then(|kept| memory::subview_type(buffer.ty(), &slice, kept));
    let ty = ty.ok_or_else(|| Error::at(op.span, "cannot take this slice of the buffer"))?;
    Ok(builder.value(slice.op(MemRef::Subview, &[buffer], &[ty])))
}

fn write(op: &Op, data: Value, buffer: Value, builder: &mut Builder) -> Result<()> {
    let view = view(op, buffer, data.ty(), builder)?;
    if data.ty().is_vector() {
        let origin = origin(view, builder);
        let write = Op::segmented(Vector::TransferWrite, &[&[data], &[view], &origin, &[]], &[]);
        builder.push(transfer(write, view, data.ty()));
    } else if data.ty().is_tensor() {
        let write = Op::new(Bufferization::MaterializeInDestination, &[data, view], &[]);
        builder.push(write.with("writable", Attr::Unit));
    } else {
        memory::copy(data, view, builder);
    }
    Ok(())
}

fn read(op: &Op, buffer: Value, builder: &mut Builder) -> Result<Value> {
    let ty = op.results[0].ty();
    let view = view(op, buffer, ty, builder)?;
    if ty.is_vector() {
        let (origin, padding) = (origin(view, builder), builder.constant(0, ty.element()));
        let read = Op::segmented(Vector::TransferRead, &[&[view], &origin, &[padding], &[]], &[ty]);
        return Ok(builder.value(transfer(read, view, ty)));
    }
    let shaped = view.ty().with_shape(ty.shape());
    let view = memory::cast(view, shaped, builder);
    let live = Op::new(Bufferization::ToTensor, &[view], &[ty]).with("restrict", Attr::Unit);
    let live = builder.value(live);
    // A later write to the reference must not change what was read.
    Ok(builder.value(Op::segmented(Bufferization::AllocTensor, &[&[], &[live], &[]], &[ty])))
}

fn origin(view: Value, builder: &mut Builder) -> Vec<Value> {
    vec![builder.materialise(Mixed::Static(0)); view.ty().rank()]
}

fn transfer(op: Op, view: Value, vector: Type) -> Op {
    let sizes = view.ty().shape().iter().zip(vector.shape());
    let in_bounds = sizes.map(|(size, lanes)| Attr::bool(size >= lanes)).collect();
    op.with("in_bounds", Attr::Array(in_bounds))
        .with("permutation_map", Attr::Map(AffineMap::identity(vector.rank())))
}
