//! Rewrites compound tensor ops as loop nests, fills, slices and reshapes with the same bits.

mod indexed;
mod layouts;
mod packing;

pub use layouts::{expand_shape, regroup};

use crate::ir::AffineBinary::Add;
use crate::ir::edit::rebuild;
use crate::ir::{
    AffineMap, Arith, Attr, Block, Builder, Builtin, IntPredicate, IteratorKind, Linalg, Math,
    Mixed, Op, OpKind, ShapeOp, Slice, Structured, Tensor, Type, Ub, Value, Vector,
};

pub fn decompose(function: &mut Op) {
    decompose_where(function, |_| true);
}

/// The e-graph has a term of its own for a pad whose body computes nothing.
pub fn decompose_for_terms(function: &mut Op) {
    let is_plain_pad = |op: &Op| {
        op.is(Tensor::Pad)
            && op.body().without_terminator().iter().all(|inner| inner.is(Arith::Constant))
    };
    decompose_where(function, |op| !is_plain_pad(op));
}

fn decompose_where(function: &mut Op, wanted: impl Fn(&Op) -> bool) {
    function.walk_mut(&mut |parent| {
        for block in parent.blocks_mut() {
            rebuild(block, |op, b| {
                if !(wanted(&op) && expand(b, &op)) {
                    b.ops.push(op);
                }
            });
        }
    });
}

/// Appends ops that define the same results, if the op is a compound one.
fn expand(b: &mut Builder, op: &Op) -> bool {
    if op.is(Vector::Mask) {
        return masked_transfer(op).map(|transfer| b.push(transfer)).is_some();
    }
    let ranked = |value: &Value| !value.ty().is_tensor() || value.ty().is_ranked_tensor();
    let Some(&result) = op.results.first().filter(|result| result.ty().is_ranked_tensor()) else {
        return false;
    };
    if !op.operands.iter().all(ranked) {
        return false;
    }
    let (ty, start) = (result.ty(), b.ops.len());
    let value = match op.kind {
        OpKind::Tensor(Tensor::Pad) => pad(b, op),
        OpKind::Tensor(Tensor::Concat) => concat(b, op),
        OpKind::Tensor(Tensor::Generate) => {
            generate(b, &Mixed::sizes(ty, &op.operands), ty.element(), |b, at| {
                b.inline(op.body(), at)[0]
            })
        }
        OpKind::Tensor(Tensor::Splat) => {
            filled(b, op.operands[0], &Mixed::sizes(ty, &op.operands[1..]))
        }
        OpKind::Tensor(Tensor::FromElements) => from_elements(b, op),
        OpKind::Tensor(Tensor::ExpandShape) if op.operands.len() > 1 => {
            layouts::with_inferred_sizes(b, op)
        }
        OpKind::Tensor(Tensor::Gather) => indexed::gather(b, op),
        OpKind::Tensor(Tensor::Scatter) => indexed::scatter(b, op, op.operands[1], &[]),
        OpKind::Tensor(Tensor::Reshape) => layouts::reshape(b, op),
        OpKind::ShapeOp(ShapeOp::ShapeOf) if op.has_only_tensors() => extents(b, op.operands[0]),
        OpKind::ShapeOp(ShapeOp::ToExtentTensor) if op.has_only_tensors() => op.operands[0],
        OpKind::Linalg(Linalg::Softmax) => softmax(b, op),
        OpKind::Linalg(Linalg::Pack) => packing::pack(b, op),
        OpKind::Linalg(Linalg::Unpack) => packing::unpack(b, op),
        OpKind::Ub(Ub::Poison) if ty.static_count().is_some() => {
            b.empty_tensor(&Mixed::sizes(ty, &[]), ty.element())
        }
        OpKind::Arith(Arith::Constant) => return false,
        OpKind::Arith(Arith::Select) if !op.operands[0].ty().is_tensor() => return false,
        OpKind::Arith(_) | OpKind::Math(_) => return elementwise(b, op, op.kind),
        OpKind::Builtin(Builtin::UnrealizedConversionCast) if op.only_changes_signs() => {
            return elementwise(b, op, op.kind);
        }
        OpKind::Tensor(Tensor::Bitcast) => {
            // `arith` knows no signed or unsigned types.
            let integers = ty.element().is_integer() && op.operands[0].ty().element().is_integer();
            let cast: OpKind = if integers {
                Builtin::UnrealizedConversionCast.into()
            } else {
                Arith::Bitcast.into()
            };
            return elementwise(b, op, cast);
        }
        _ => return false,
    };
    define(b, start, value, result);
    true
}

fn extents(b: &mut Builder, tensor: Value) -> Value {
    let sizes = Vec::from_iter(b.dims(tensor).into_iter().map(|size| b.materialise(size)));
    let ty = Type::tensor(&[Some(sizes.len() as i64)], Type::index());
    from_elements(b, &Op::new(Tensor::FromElements, &sizes, &[ty]))
}

/// Makes the ops from `start` on define `result` in the place of `value`.
fn define(b: &mut Builder, start: usize, value: Value, result: Value) {
    match b.ops[start..].last_mut() {
        Some(last) if last.results == [value] && value.ty() == result.ty() => {
            last.results[0] = result;
        }
        _ => drop(b.push(Op { results: vec![result], ..Op::new(Tensor::Cast, &[value], &[]) })),
    }
}

/// `reduced` is the loop that reduces, if one does. `body` gets the elements of all operands.
fn nest(
    b: &mut Builder,
    inputs: &[(Value, &AffineMap)],
    outputs: &[(Value, &AffineMap)],
    reduced: Option<usize>,
    body: impl FnOnce(&mut Builder, &[Value]) -> Vec<Value>,
) -> Op {
    let (operands, maps): (Vec<Value>, Vec<AffineMap>) =
        inputs.iter().chain(outputs).map(|&(value, map)| (value, map.clone())).unzip();
    let elements: Vec<Type> = operands.iter().map(|value| value.ty().element()).collect();
    let kind = |dim| match Some(dim) == reduced {
        true => IteratorKind::Reduction,
        false => IteratorKind::Parallel,
    };
    let iterators = (0..maps[0].dims).map(kind).collect();
    let (inputs, outputs) = operands.split_at(inputs.len());
    let body: &Block = &b.block(&elements, Linalg::Yield, body);
    Structured { inputs, outputs, maps, iterators, body }.to_generic()
}

fn elementwise(b: &mut Builder, op: &Op, scalar: OpKind) -> bool {
    let ty = op.results[0].ty();
    let sizes = match op.operands.iter().find(|operand| operand.ty().is_tensor()) {
        Some(&shaped) => {
            let sizes = b.dims(shaped);
            b.sizes_as_typed(ty, &sizes)
        }
        None => return false,
    };
    let (all, none) = (AffineMap::identity(ty.rank()), AffineMap::projection(ty.rank(), []));
    let map = |value: Value| (value, if value.ty().is_tensor() { &all } else { &none });
    let inputs: Vec<_> = op.operands.iter().copied().map(map).collect();
    let elements: Vec<Type> = op.results.iter().map(|result| result.ty().element()).collect();
    let outputs: Vec<_> = elements.iter().map(|&e| map(b.empty_tensor(&sizes, e))).collect();
    let generic = nest(b, &inputs, &outputs, None, |b, args| {
        let properties = op.properties.clone();
        b.push(Op { properties, ..Op::new(scalar, &args[..inputs.len()], &elements) })
    });
    b.push(Op { results: op.results.clone(), ..generic });
    true
}

fn filled(b: &mut Builder, scalar: Value, sizes: &[Mixed]) -> Value {
    let empty = b.empty_tensor(sizes, scalar.ty());
    let body = b.block(&[scalar.ty(); 2], Linalg::Yield, |_, args| vec![args[0]]);
    b.value(Op::segmented(Linalg::Fill, &[&[scalar], &[empty]], &[empty.ty()]).with_region(body))
}

fn generate(
    b: &mut Builder,
    sizes: &[Mixed],
    element: Type,
    at: impl FnOnce(&mut Builder, &[Value]) -> Value,
) -> Value {
    let empty = b.empty_tensor(sizes, element);
    let generic = nest(b, &[], &[(empty, &AffineMap::identity(sizes.len()))], None, |b, _| {
        let index = |dim| Op::new(Linalg::Index, &[], &[Type::index()]).with("dim", Attr::i64(dim));
        let position: Vec<Value> = (0..sizes.len() as i64).map(|d| b.value(index(d))).collect();
        vec![at(b, &position)]
    });
    b.value(generic)
}

fn insert(b: &mut Builder, part: Value, whole: Value, offsets: Vec<Mixed>) -> Value {
    let slice = Slice { offsets, ..Slice::whole(&b.dims(part)) };
    b.value(slice.op(Tensor::InsertSlice, &[part, whole], &[whole.ty()]))
}

fn pad(b: &mut Builder, op: &Op) -> Value {
    let (source, ty, body) = (op.operands[0], op.results[0].ty(), op.body());
    let mut values = op.operands[1..].iter().copied();
    let [low, high] = ["static_low", "static_high"].map(|l| Mixed::join(op.ints(l), &mut values));
    let inner = b.dims(source);
    let ends: Vec<Mixed> = low.iter().zip(inner).map(|(&l, n)| b.arithmetic(Add, l, n)).collect();
    let sizes: Vec<Mixed> = ends.iter().zip(high).map(|(&e, h)| b.arithmetic(Add, e, h)).collect();
    let sizes = b.sizes_as_typed(ty, &sizes);
    let traps = body.ops.iter().any(Op::may_trap);
    let positional = |op: &Op| op.operands.iter().any(|operand| body.args.contains(operand));
    let padding = if !traps && !body.ops.iter().any(|op| op.any(&positional)) {
        let scalar = b.inline(body, &[])[0];
        filled(b, scalar, &sizes)
    } else {
        generate(b, &sizes, ty.element(), |b, at| {
            if !traps {
                return b.inline(body, at)[0];
            }
            // The body is defined only outside the source.
            let mut inside = b.constant(1, Type::int(1));
            for ((&at, &low), &end) in at.iter().zip(&low).zip(&ends) {
                for (predicate, bound) in [(IntPredicate::Sge, low), (IntPredicate::Slt, end)] {
                    let bound = b.materialise(bound);
                    let within = b.compare(predicate, at, bound);
                    inside = b.apply(Arith::AndI, &[inside, within]);
                }
            }
            b.if_else(
                inside,
                |b| b.push(Op::new(Ub::Poison, &[], &[ty.element()])),
                |b| b.inline(body, at),
            )[0]
        })
    };
    insert(b, source, padding, low)
}

fn concat(b: &mut Builder, op: &Op) -> Value {
    let (ty, dim) = (op.results[0].ty(), op.int("dim").unwrap_or(0) as usize);
    let mut sizes = b.dims(op.operands[0]);
    let mut starts = vec![];
    sizes[dim] = op.operands.iter().fold(Mixed::Static(0), |start, &part| {
        starts.push(start);
        let length = b.dim(part, dim);
        b.arithmetic(Add, start, length)
    });
    let sizes = b.sizes_as_typed(ty, &sizes);
    let empty = b.empty_tensor(&sizes, ty.element());
    op.operands.iter().zip(starts).fold(empty, |whole, (&part, start)| {
        let mut offsets = vec![Mixed::Static(0); ty.rank()];
        offsets[dim] = start;
        insert(b, part, whole, offsets)
    })
}

fn from_elements(b: &mut Builder, op: &Op) -> Value {
    let ty = op.results[0].ty();
    let empty = b.empty_tensor(&Mixed::sizes(ty, &[]), ty.element());
    op.operands.iter().zip(0..).fold(empty, |tensor, (&element, mut position)| {
        let mut operands = vec![element, tensor];
        for size in ty.shape().iter().rev().flatten() {
            operands.insert(2, b.index(position % size));
            position /= size;
        }
        b.value(Op::new(Tensor::Insert, &operands, &[ty]))
    })
}

/// The `nth` number in one row of a tensor of integers.
fn listed_index(b: &mut Builder, list: Value, row: &[Value], nth: i64) -> Value {
    let operands = [&[list], row, &[b.index(nth)]].concat();
    let number = b.value(Op::new(Tensor::Extract, &operands, &[list.ty().element()]));
    match number.ty().is_index() {
        true => number,
        false => b.value(Op::new(Arith::IndexCast, &[number], &[Type::index()])),
    }
}

/// A transfer inside a `vector.mask`, with the mask as its own operand: MLIR lowers only that form.
fn masked_transfer(op: &Op) -> Option<Op> {
    let ([mask], [transfer, end]) = (&op.operands[..], &op.body().ops[..]) else { return None };
    let is_transfer = transfer.is(Vector::TransferRead) || transfer.is(Vector::TransferWrite);
    (is_transfer && transfer.segment(3).is_empty() && end.operands == transfer.results).then(|| {
        let groups = [transfer.segment(0), transfer.segment(1), transfer.segment(2), &[*mask]];
        let mut masked = Op::segmented(transfer.kind, &groups, &[]);
        let own = std::mem::replace(&mut masked.properties, transfer.properties.clone());
        masked.properties.extend(own);
        Op { results: op.results.clone(), ..masked }
    })
}

fn softmax(b: &mut Builder, op: &Op) -> Value {
    let (source, dim) = (op.operands[0], op.int("dimension").unwrap_or(0) as usize);
    let (rank, element) = (source.ty().rank(), source.ty().element());
    let all = &AffineMap::identity(rank);
    let rest = &AffineMap::projection(rank, (0..rank).filter(|&d| d != dim));
    let sizes = b.dims(source);
    let fold = |b: &mut Builder, kind: Arith, neutral: f64, terms: Value| {
        let bits = element.float_kind().map_or(0, |float| float.to_bits(neutral));
        let first = b.constant(bits, element);
        let init = filled(b, first, &[&sizes[..dim], &sizes[dim + 1..]].concat());
        let body = |b: &mut Builder, args: &[Value]| vec![b.apply(kind, &[args[1], args[0]])];
        let generic = nest(b, &[(terms, all)], &[(init, rest)], Some(dim), body);
        b.value(generic)
    };
    let map = |b: &mut Builder, whole, each, scalar: &dyn Fn(&mut Builder, &[Value]) -> Value| {
        let empty = b.empty_tensor(&sizes, element);
        let body = |b: &mut Builder, args: &[Value]| vec![scalar(b, &args[..2])];
        let generic = nest(b, &[(whole, all), (each, rest)], &[(empty, all)], None, body);
        b.value(generic)
    };
    let top = fold(b, Arith::MaxNumF, f64::NEG_INFINITY, source);
    let powers = map(b, source, top, &|b, args| {
        let shifted = b.apply(Arith::SubF, args);
        b.apply(Math::Exp, &[shifted])
    });
    let sum = fold(b, Arith::AddF, 0.0, powers);
    map(b, powers, sum, &|b, args| b.apply(Arith::DivF, args))
}
