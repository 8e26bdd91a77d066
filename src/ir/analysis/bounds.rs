//! Constant upper bounds of indices.

use super::definitions::{Definitions, MOST_STEPS};
use crate::ir::{Affine, AffineBinary, AffineExpr, Arith, Attr, OpKind, Value};

pub fn upper_bound(value: Value, known: &Definitions) -> Option<i64> {
    bound(value, known, MOST_STEPS).map(|bound| bound.most)
}

#[derive(Clone, Copy)]
struct Bound {
    most: i64,
    exact: bool,
}

fn at_most(most: i64) -> Bound {
    Bound { most, exact: false }
}

fn bound(value: Value, known: &Definitions, steps: u32) -> Option<Bound> {
    if let Some(most) = known.constant(value) {
        return Some(Bound { most, exact: true });
    }
    let (op, steps) = (known.of(value)?, steps.checked_sub(1)?);
    let operand = |position: usize| bound(op.operands[position], known, steps);
    let candidates: Vec<Option<Bound>> = match op.kind {
        OpKind::Arith(Arith::AddI) => return combine(AffineBinary::Add, operand(0), operand(1)),
        OpKind::Arith(Arith::MulI) => return combine(AffineBinary::Mul, operand(0), operand(1)),
        OpKind::Arith(Arith::MinSI | Arith::MaxSI) => vec![operand(0), operand(1)],
        OpKind::Arith(Arith::MinUI) => {
            let constants = op.operands.iter().map(|&value| known.constant(value));
            constants.map(|most| most.filter(|&most| most >= 0).map(at_most)).collect()
        }
        OpKind::Arith(Arith::Select) => vec![operand(1), operand(2)],
        OpKind::Affine(Affine::Apply | Affine::Min | Affine::Max) => {
            let map = op.attr("map").and_then(Attr::as_map)?;
            let leaf = |(): &mut (), leaf: &AffineExpr| match *leaf {
                AffineExpr::Dim(position) => operand(position),
                AffineExpr::Symbol(position) => operand(map.dims + position),
                AffineExpr::Const(most) => Some(Bound { most, exact: true }),
                AffineExpr::Binary(..) => None,
            };
            let binary = |(): &mut (), kind, a, b| combine(kind, a, b);
            map.results.iter().map(|expr| expr.fold(&mut (), &leaf, &binary)).collect()
        }
        _ => return None,
    };
    let candidates = candidates.into_iter().map(|bound| Some(bound?.most));
    let most = match op.is(Affine::Min) || op.is(Arith::MinSI) || op.is(Arith::MinUI) {
        true => candidates.flatten().min(),
        false => candidates.collect::<Option<Vec<i64>>>()?.into_iter().max(),
    };
    most.map(at_most)
}

/// Each case grows with its inexact operand.
fn combine(kind: AffineBinary, a: Option<Bound>, b: Option<Bound>) -> Option<Bound> {
    let scales = |bound: Bound| bound.exact && bound.most >= 0;
    if kind == AffineBinary::Mod {
        return b.filter(|&b| scales(b)).map(|b| at_most(b.most - 1));
    }
    let (a, b) = (a?, b?);
    let grows = match kind {
        AffineBinary::Add => true,
        AffineBinary::Mul => scales(a) || scales(b),
        _ => scales(b),
    };
    let most = kind.apply(a.most, b.most).filter(|_| grows)?;
    Some(Bound { most, exact: a.exact && b.exact })
}
