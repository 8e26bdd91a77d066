//! The memref ops that convert only for some layouts or elements, or not at all.

use crate::ir::AffineBinary::{Add, FloorDiv, Mod, Mul};
use crate::ir::Mixed::{Dynamic, Static};
use crate::ir::memory::{reinterpret, strided_metadata};
use crate::ir::{Arith, Attr, Builder, COMBINERS, MemRef, Mixed, Op, Slice, Strided, Type, Value};

pub fn expand(kind: MemRef, op: &Op, b: &mut Builder) -> Option<Vec<Value>> {
    let value = match kind {
        MemRef::Alloc | MemRef::Alloca => strided_allocation(op, b),
        MemRef::Reshape => reshape(op, b),
        MemRef::AtomicRmw => atomic_product(op, b),
        MemRef::DmaStart => return transfer(op, b),
        MemRef::DmaWait => return Some(vec![]),
        _ => None,
    };
    Some(vec![value?])
}

/// One row that reaches the last element, seen in the layout.
fn strided_allocation(op: &Op, b: &mut Builder) -> Option<Value> {
    let ty = op.results[0].ty();
    let layout = ty.strided().filter(|_| !ty.has_identity_layout())?;
    let (sizes, mut symbols) = (Mixed::sizes(ty, op.segment(0)), op.segment(1).iter().copied());
    let numbers = [layout.offset].into_iter().chain(layout.strides);
    let numbers = numbers.map(|known| known.map(Static).or_else(|| symbols.next().map(Dynamic)));
    let mut offsets: Vec<Mixed> = numbers.collect::<Option<_>>()?;
    let strides = offsets.split_off(1);
    let mut length = b.arithmetic(Add, offsets[0], Static(1));
    for (&size, &stride) in sizes.iter().zip(&strides) {
        let steps = b.arithmetic(Add, size, Static(-1));
        let reach = b.arithmetic(Mul, steps, stride);
        let reach = match reach {
            Static(reach) => Static(reach.max(0)),
            Dynamic(reach) => Dynamic(b.with_constant(Arith::MaxSI, reach, 0)),
        };
        length = b.arithmetic(Add, length, reach);
    }
    let row = ty.laid_out(&[length.as_static()], None);
    let mut storage = Op::segmented(op.kind, &[&Mixed::split(&[length]).1, &[]], &[row]);
    storage.properties.extend(op.attr("alignment").map(|it| ("alignment".into(), it.clone())));
    let storage = b.value(storage);
    Some(b.value(Slice { offsets, sizes, strides }.op(MemRef::ReinterpretCast, &[storage], &[ty])))
}

fn reshape(op: &Op, b: &mut Builder) -> Option<Value> {
    let (list, ty) =
        (op.operands[1], Some(op.results[0].ty()).filter(|ty| ty.has_identity_layout())?);
    let size = |(dim, known): (i64, &Option<i64>)| {
        known.map(Static).unwrap_or_else(|| {
            let address = [list, b.index(dim)];
            let size = b.value(Op::new(MemRef::Load, &address, &[list.ty().element()]));
            Dynamic(b.convert(Arith::IndexCast, size, Type::index()))
        })
    };
    let sizes: Vec<Mixed> = (0..).zip(ty.shape()).map(size).collect();
    let cast = reinterpret(op.operands[0], ty, &sizes, b);
    Some(b.value(cast))
}

fn atomic_product(op: &Op, b: &mut Builder) -> Option<Value> {
    let kind =
        COMBINERS.split(' ').nth(op.int("kind")? as usize).filter(|it| it.starts_with("mul"))?;
    let (times, ty): (Arith, _) = (format!("arith.{kind}").parse().ok()?, op.results[0].ty());
    let body = b.block(&[ty], MemRef::AtomicYield, |b, old| {
        vec![b.apply(times, &[old[0], op.operands[0]])]
    });
    Some(b.value(Op::new(MemRef::GenericAtomicRmw, &op.operands[1..], &[ty]).with_region(body)))
}

/// A DMA as a copy that is over before the next op. A stride applies to the slower memory, whose space is the lower.
fn transfer(op: &Op, b: &mut Builder) -> Option<Vec<Value>> {
    let [source, target, &[count], _tag, ref stride @ ..] = op.dma_groups()?[..] else {
        return None;
    };
    let space = |end: &[Value]| end[0].ty().memory_space().and_then(Attr::as_int).unwrap_or(0);
    let slower = usize::from(space(target) < space(source));
    source[0].ty().strided().and(target[0].ty().strided())?;
    let bounds = [b.index(0), count, b.index(1)];
    Some(b.for_loop(bounds, &[], |b, nth, _| {
        let mut steps = [Dynamic(nth); 2];
        if let [&[stride], &[run]] = *stride {
            let [runs, rest] =
                [FloorDiv, Mod].map(|kind| b.arithmetic(kind, Dynamic(nth), Dynamic(run)));
            let skipped = b.arithmetic(Mul, runs, Dynamic(stride));
            steps[slower] = b.arithmetic(Add, skipped, rest);
        }
        let (from, to) = (element_after(source, steps[0], b), element_after(target, steps[1], b));
        let element = b.value(Op::new(MemRef::Load, &[from], &[from.ty().element()]));
        b.push(Op::new(MemRef::Store, &[element, to], &[]))
    }))
}

/// A memref of rank 0 that lies `steps` elements after the one that a memref and its indices name.
fn element_after(address: &[Value], steps: Mixed, b: &mut Builder) -> Value {
    let (ty, metadata) = (address[0].ty(), strided_metadata(address[0], b));
    let mut offset = b.arithmetic(Add, Dynamic(metadata[1]), steps);
    for (&index, &stride) in address[1..].iter().zip(&metadata[2 + ty.rank()..]) {
        let distance = b.arithmetic(Mul, Dynamic(index), Dynamic(stride));
        offset = b.arithmetic(Add, offset, distance);
    }
    let cell = Slice { offsets: vec![offset], sizes: vec![], strides: vec![] };
    let ty = ty.laid_out(&[], Some(Strided::dynamic(0)));
    b.value(cell.op(MemRef::ReinterpretCast, &metadata[..1], &[ty]))
}
