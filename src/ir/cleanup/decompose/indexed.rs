//! `tensor.gather` and `tensor.scatter`, an element at a time.

use super::{generate, listed_index};
use crate::ir::{Builder, Mixed, Op, Tensor, Value};

/// Where in `whole` a gather finds, or a scatter puts, the element `at` of its stacked parts.
fn selected(b: &mut Builder, op: &Op, dims: &str, whole: Value, at: &[Value]) -> Vec<Value> {
    let (indices, dims) = (op.group("indices")[0], op.ints(dims));
    let (row, within) = at.split_at(indices.ty().rank() - 1);
    let (mut position, keeps_units) = (within.to_vec(), within.len() == whole.ty().rank());
    for (nth, &dim) in (0..).zip(dims) {
        let replaced = dim as usize..dim as usize + usize::from(keeps_units);
        position.splice(replaced, [listed_index(b, indices, row, nth)]);
    }
    position
}

pub fn gather(b: &mut Builder, op: &Op) -> Value {
    let (source, ty) = (op.operands[0], op.results[0].ty());
    let mut sizes = b.dims(op.operands[1]);
    sizes.pop();
    let unit = (sizes.len() + source.ty().rank() == ty.rank()).then_some(Mixed::Static(1));
    for (dim, size) in (0..).zip(b.dims(source)) {
        sizes.extend(if op.ints("gather_dims").contains(&dim) { unit } else { Some(size) });
    }
    generate(b, &sizes, ty.element(), |b, at| {
        let operands = [vec![source], selected(b, op, "gather_dims", source, at)].concat();
        b.value(Op::new(Tensor::Extract, &operands, &[ty.element()]))
    })
}

/// One loop for each dimension of the source after the first `at.len()`.
pub fn scatter(b: &mut Builder, op: &Op, whole: Value, at: &[Value]) -> Value {
    let source = op.operands[0];
    if at.len() < source.ty().rank() {
        let bounds = [Mixed::Static(0), b.dim(source, at.len()), Mixed::Static(1)];
        let bounds = bounds.map(|bound| b.materialise(bound));
        return b.for_loop(bounds, &[whole], |b, index, carried| {
            vec![scatter(b, op, carried[0], &[at, &[index]].concat())]
        })[0];
    }
    let element = Op::new(Tensor::Extract, &[&[source], at].concat(), &[source.ty().element()]);
    let operands = [vec![b.value(element), whole], selected(b, op, "scatter_dims", whole, at)];
    b.value(Op::new(Tensor::Insert, &operands.concat(), &[whole.ty()]))
}
