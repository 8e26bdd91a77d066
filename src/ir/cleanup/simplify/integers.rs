//! Folds arithmetic on indices and flags.

use super::Definitions;
use crate::ir::{
    Affine, AffineBinary, AffineExpr, Arith, Attr, Builder, IntPredicate, Op, OpKind, Type, Value,
};

pub fn fold(op: &Op, known: &Definitions, builder: &mut Builder) -> Option<Value> {
    let constant = |position: usize| known.constant(*op.operands.get(position)?);
    let ty = op.results[0].ty();
    match (op.kind, &op.operands[..]) {
        (OpKind::Affine(kind), _) => affine(kind, op, known, builder),
        (OpKind::Arith(Arith::Select), &[condition, a, b]) => match [0, 1, 2].map(constant) {
            [Some(chosen), ..] => Some(if chosen == 0 { b } else { a }),
            [_, Some(1), Some(0)] if ty == condition.ty() => Some(condition),
            _ => (a == b).then_some(a),
        },
        (OpKind::Arith(Arith::CmpI), &[a, b]) if a.ty().is_index() => {
            let predicate = IntPredicate::from_repr(op.int("predicate")?.try_into().ok()?)?;
            let (a, b) = if a == b { (0, 0) } else { (constant(0)?, constant(1)?) };
            Some(builder.constant(predicate.holds(a, b).into(), ty))
        }
        (OpKind::Arith(kind), &[a, b]) if ty.is_index() => {
            index(kind, (a, constant(0)), (b, constant(1)), builder)
        }
        (OpKind::Arith(kind), &[a, b]) if ty == Type::int(1) => {
            logic(kind, a, b, known, builder).or_else(|| logic(kind, b, a, known, builder))
        }
        _ => None,
    }
}

type Operand = (Value, Option<i64>);

fn index(kind: Arith, a: Operand, b: Operand, builder: &mut Builder) -> Option<Value> {
    use Arith::*;
    let number = match (kind, a, b) {
        (AddI | SubI, (same, _), (_, Some(0)))
        | (AddI, (_, Some(0)), (same, _))
        | (MulI, (_, Some(1)), (same, _))
        | (MulI | DivSI | DivUI | FloorDivSI | CeilDivSI | CeilDivUI, (same, _), (_, Some(1))) => {
            return Some(same);
        }
        (MinSI | MaxSI | MinUI | MaxUI, (a, _), (b, _)) if a == b => return Some(a),
        (MulI, (_, Some(0)), _) | (MulI, _, (_, Some(0))) => 0,
        (SubI, (a, _), (b, _)) if a == b => 0,
        (_, (_, Some(a)), (_, Some(b))) => match kind {
            AddI => a.checked_add(b)?,
            SubI => a.checked_sub(b)?,
            MulI => a.checked_mul(b)?,
            MinSI => a.min(b),
            MaxSI => a.max(b),
            FloorDivSI => AffineBinary::FloorDiv.apply(a, b)?,
            CeilDivSI => AffineBinary::CeilDiv.apply(a, b)?,
            _ if a < 0 || b <= 0 => return None,
            DivSI | DivUI => a / b,
            RemSI | RemUI => a % b,
            CeilDivUI => AffineBinary::CeilDiv.apply(a, b)?,
            _ => return None,
        },
        _ => return None,
    };
    Some(builder.index(number))
}

fn logic(
    kind: Arith,
    a: Value,
    b: Value,
    known: &Definitions,
    builder: &mut Builder,
) -> Option<Value> {
    let negated = |value| {
        let xor = known.made_by(value, Arith::XOrI)?;
        (known.constant(xor.operands[1]) == Some(1)).then_some(xor.operands[0])
    };
    match (kind, known.constant(b)) {
        (Arith::AndI, Some(1)) | (Arith::OrI | Arith::XOrI, Some(0)) => Some(a),
        (Arith::AndI, Some(0)) | (Arith::OrI, Some(1)) => Some(b),
        (Arith::XOrI, Some(1)) if known.constant(a) == Some(1) => Some(builder.constant(0, a.ty())),
        (Arith::XOrI, Some(1)) => negated(a),
        (Arith::AndI | Arith::OrI, _) if a == b => Some(a),
        (Arith::AndI | Arith::OrI, _) if negated(b) == Some(a) => {
            Some(builder.constant((kind == Arith::OrI).into(), a.ty()))
        }
        _ => None,
    }
}

fn affine(kind: Affine, op: &Op, known: &Definitions, builder: &mut Builder) -> Option<Value> {
    let map = op.attr("map").and_then(Attr::as_map)?;
    let operand = |expr: &AffineExpr| match *expr {
        AffineExpr::Dim(position) => Some(op.operands[position]),
        AffineExpr::Symbol(position) => Some(op.operands[map.dims + position]),
        _ => None,
    };
    if let [only] = &map.results[..]
        && let Some(same) = operand(only)
    {
        return Some(same);
    }
    let leaf = |(): &mut (), leaf: &AffineExpr| match *leaf {
        AffineExpr::Const(number) => Some(number),
        _ => known.constant(operand(leaf)?),
    };
    let values =
        map.results.iter().map(|e| e.fold(&mut (), &leaf, &|(), op, a, b| op.apply(a?, b?)));
    let values = values.collect::<Option<Vec<i64>>>()?.into_iter();
    Some(builder.index(if kind == Affine::Min { values.min() } else { values.max() }?))
}
