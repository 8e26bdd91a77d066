//! What can be taken out of a loop: harmless ops, dead carried values, and a ragged last tile.

use super::{Known, index_of, is_unsigned, needed};
use crate::ir::{Affine, AffineBinary, AffineExpr, Arith, Attr, Math, Op, OpKind, Scf, Value};

/// A change to a loop's form, made before its schedule is chosen. Each is a relation in the
/// rules' language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr, strum::VariantArray)]
pub enum Reshape {
    Hoist,
    HoistGuarded,
    DropDeadValues,
    PeelLast,
    MergeWithNext,
}

fn divides_by_variable(expr: &AffineExpr) -> bool {
    let AffineExpr::Binary(kind, a, b) = expr else { return false };
    let divides = !matches!(kind, AffineBinary::Add | AffineBinary::Mul);
    divides && !matches!(**b, AffineExpr::Const(1..))
        || divides_by_variable(a)
        || divides_by_variable(b)
}

/// Whether the op is harmless where it would not have run.
pub fn is_speculable(op: &Op) -> bool {
    match op.kind {
        OpKind::Math(Math::IPowI) => false,
        OpKind::Affine(Affine::Apply | Affine::Min | Affine::Max) => op
            .attr("map")
            .and_then(Attr::as_map)
            .is_some_and(|map| !map.results.iter().any(divides_by_variable)),
        OpKind::Arith(_) | OpKind::Math(_) | OpKind::Vector(_) => {
            !op.may_trap() && op.operands.iter().all(|value| !value.ty().is_tensor())
        }
        _ => false,
    }
}

/// Whether each carried value is dead, though it may feed itself; and whether each op of the body
/// is live.
pub fn dead_carried(op: &Op, known: &Known) -> (Vec<bool>, Vec<bool>) {
    let (body, ops) = (op.body(), op.body().without_terminator());
    // A loop without a count might never end.
    let matters = |op: &Op| {
        op.any(&|op| op.own_effects().writes || op.is(Scf::While) || !op.successors.is_empty())
    };
    let roots: Vec<bool> = ops.iter().map(matters).collect();
    let mut dead: Vec<bool> =
        op.results.iter().map(|result| !known.used.contains(result)).collect();
    loop {
        let wanted: Vec<Value> = body
            .yielded()
            .iter()
            .zip(&dead)
            .filter(|(_, dead)| !**dead)
            .map(|(value, _)| *value)
            .collect();
        let (live_ops, live) = needed(ops, &wanted, |position| roots[position], |_| false);
        let still: Vec<bool> = dead
            .iter()
            .zip(&body.args[1..])
            .map(|(dead, arg)| *dead && !live.contains(arg))
            .collect();
        if still == dead {
            return (dead, live_ops);
        }
        dead = still;
    }
}

/// The body's values of the form `min(step, upper - index)`. They are the step in all but a ragged
/// last iteration.
pub fn ragged_sizes(op: &Op, known: &Known) -> Vec<Value> {
    let (ops, upper, index) = (op.body().without_terminator(), op.operands[1], index_of(op));
    let Some(step) = known.constant(op.operands[2]).filter(|step| *step > 1) else { return vec![] };
    // With a lower bound that may be negative, `upper - index` could wrap.
    if is_unsigned(op)
        || !index.ty().is_index()
        || known.constant(op.operands[0]).is_none_or(|lower| lower < 0)
    {
        return vec![];
    }
    // A value as `a * upper + b * index + c`, where a constant upper bound counts under `c`.
    let form = |value: Value| match known.constant(value) {
        Some(constant) => Some([0, 0, constant]),
        None => (value == upper).then_some([1, 0, 0]).or((value == index).then_some([0, 1, 0])),
    };
    let combine = |(): &mut (), kind, a: Option<[i64; 3]>, b: Option<[i64; 3]>| match (kind, a?, b?)
    {
        (AffineBinary::Add, a, b) => {
            Some([a[0].checked_add(b[0])?, a[1].checked_add(b[1])?, a[2].checked_add(b[2])?])
        }
        (AffineBinary::Mul, a, [0, 0, by]) => {
            Some([a[0].checked_mul(by)?, a[1].checked_mul(by)?, a[2].checked_mul(by)?])
        }
        _ => None,
    };
    let (whole, left) = (Some([0, 0, step]), form(upper).map(|[a, _, c]| [a, -1, c]));
    let is_left = |value: &Value| {
        ops.iter()
            .any(|op| op.is(Arith::SubI) && op.results == [*value] && op.operands == [upper, index])
    };
    let is_ragged = |op: &&Op| {
        let candidates: Vec<_> = match op.attr("map").and_then(Attr::as_map) {
            Some(map) if op.is(Affine::Min) => {
                let leaf = |(): &mut (), leaf: &AffineExpr| match *leaf {
                    AffineExpr::Dim(position) => form(op.operands[position]),
                    AffineExpr::Symbol(position) => form(op.operands[map.dims + position]),
                    AffineExpr::Const(constant) => Some([0, 0, constant]),
                    AffineExpr::Binary(..) => None,
                };
                map.results.iter().map(|expr| expr.fold(&mut (), &leaf, &combine)).collect()
            }
            _ if op.is(Arith::MinSI) || op.is(Arith::MinUI) => op
                .operands
                .iter()
                .map(|value| if is_left(value) { left } else { form(*value) })
                .collect(),
            _ => return false,
        };
        candidates == [whole, left] || candidates == [left, whole]
    };
    ops.iter().filter(is_ragged).map(|op| op.results[0]).collect()
}
