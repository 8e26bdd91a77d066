//! Evaluates a sum of products of two f32 constants, with the interpreter's bits. That would take
//! minutes over the weights of a model.

use crate::ir::{AffineMap, Arith, Attr, Elements, Linalg, Op, Structured, Type, Value, ValueMap};

/// One operand's elements, and its position as a step for each loop and a constant.
struct Operand {
    elements: Vec<f32>,
    steps: Vec<i64>,
    first: i64,
}

impl Operand {
    fn of(constant: &Elements, map: &AffineMap) -> Option<Self> {
        let (mut steps, mut first) = (vec![0; map.dims], 0);
        for (expr, size) in map.results.iter().zip(constant.ty.shape()) {
            let ((own, offset), size) = (expr.as_linear(map.dims)?, (*size)?);
            first = first * size + offset;
            steps.iter_mut().zip(own).for_each(|(step, own)| *step = *step * size + own);
        }
        let elements = constant.data.as_chunks().0.iter().map(|&it| f32::from_le_bytes(it));
        (!constant.is_splat()).then(|| Self { elements: elements.collect(), steps, first })
    }
}

/// `None` unless the last op adds such products to a fill of zeros that the others make.
pub fn evaluate_contraction(ops: &[Op], known: &ValueMap<Elements>) -> Option<Elements> {
    let nest = Structured::of(ops.last()?)?;
    let (&[a, b], &[output]) = (nest.inputs, nest.outputs) else { return None };
    let (args, [product, sum]) = (&nest.body.args, nest.body.without_terminator()) else {
        return None;
    };
    let defining = |value: Value| ops.iter().find(|op| op.results.contains(&value));
    let start = defining(defining(output).filter(|op| op.is(Linalg::Fill))?.operands[0])?;
    let (f32, rank) = (output.ty().element(), output.ty().rank());
    let fits = f32 == Type::float(crate::ir::FloatKind::F32)
        && product.is(Arith::MulF)
        && product.operands == args[..2]
        && sum.is(Arith::AddF)
        && sum.operands == [args[2], product.results[0]]
        && nest.body.yielded() == sum.results
        && start.is(Arith::Constant)
        && start.attr("value") == Some(&Attr::Float(0, f32))
        && nest.maps[2] == AffineMap::projection(nest.iterators.len(), 0..rank);
    let innermost = rank.checked_sub(1).filter(|_| fits)?;
    let count = |dim| nest.extent_sources(dim).find_map(|(of, dim)| of.ty().shape()[dim]);
    let counts: Vec<i64> = (0..nest.iterators.len()).map(count).collect::<Option<_>>()?;
    let a = Operand::of(known.get(&a)?, &nest.maps[0])?;
    let b = Operand::of(known.get(&b)?, &nest.maps[1])?;
    let mut sums = vec![0_f32; usize::try_from(output.ty().static_count()?).ok()?];
    let terms: i64 = counts[rank..].iter().product();
    let length = usize::try_from(counts[innermost]).ok().filter(|&length| length > 0)?;
    for (row, sums) in (0..).zip(sums.chunks_mut(length)) {
        for term in 0..terms {
            let (mut rest, mut i, mut j) = (row * terms + term, a.first, b.first);
            for dim in (0..counts.len()).rev().filter(|&dim| dim != innermost) {
                let index = rest % counts[dim];
                (rest, i, j) =
                    (rest / counts[dim], i + index * a.steps[dim], j + index * b.steps[dim]);
            }
            let (a_step, b_step) = (a.steps[innermost], b.steps[innermost]);
            for sum in sums.iter_mut() {
                *sum += a.elements.get(i as usize)? * b.elements.get(j as usize)?;
                (i, j) = (i + a_step, j + b_step);
            }
        }
    }
    Some(Elements::new(output.ty(), sums.into_iter().flat_map(f32::to_le_bytes).collect()))
}
