//! The integer ops whose results follow from sizes.

use super::product::Product;
use super::{Comparison, Sizes};
use crate::ir::{Affine, AffineBinary, AffineExpr, Arith, IntPredicate, Op, OpKind, Tensor, Type};

fn is_number(ty: Type) -> bool {
    ty.is_index() || ty == Type::int(64) || ty == Type::int(1)
}

impl Sizes {
    /// The number that the op gives, if that is all it does.
    pub(super) fn evaluate(&self, op: &Op) -> Option<Product> {
        let &[result] = &op.results[..] else { return None };
        let is_flag = result.ty() == Type::int(1);
        is_number(result.ty()).then_some(())?;
        let number = |nth: usize| self.number(op.operands[nth]);
        let kind = match op.kind {
            OpKind::Arith(kind) => kind,
            OpKind::Tensor(Tensor::Dim) => {
                let dim = usize::try_from(number(1)?.as_constant()?).ok()?;
                return self.shape(op.operands[0])?.get(dim).cloned();
            }
            OpKind::Tensor(Tensor::Extract) if op.operands.len() == 2 => {
                let nth = usize::try_from(number(1)?.as_constant()?).ok()?;
                return self.number(*self.lists.get(&op.operands[0])?.get(nth)?);
            }
            OpKind::Affine(Affine::Apply) => return self.affine(op),
            _ => return None,
        };
        match kind {
            Arith::Constant => Some((op.int("value")? & if is_flag { 1 } else { -1 }).into()),
            Arith::Select => match number(0).and_then(|condition| condition.as_constant()) {
                Some(holds) => number(if holds == 0 { 2 } else { 1 }),
                None => None,
            },
            _ if op.operands.iter().any(|operand| operand.ty() == Type::int(1)) => None,
            Arith::CmpI => {
                let comparison = self.comparison(op)?;
                let holds = self.asserted.contains(&comparison) || compare(&comparison)?;
                Some(i64::from(holds).into())
            }
            Arith::IndexCast | Arith::IndexCastUI if !is_flag => number(0),
            _ if op.operands.len() == 2 => combine(kind, number(0)?, number(1)?),
            _ => None,
        }
    }

    pub(super) fn comparison(&self, op: &Op) -> Option<Comparison> {
        (op.is(Arith::CmpI) && op.operands[0].ty() != Type::int(1)).then_some(())?;
        let predicate = IntPredicate::from_repr(op.int("predicate")?.try_into().ok()?)?;
        Some((predicate, self.number(op.operands[0])?, self.number(op.operands[1])?))
    }

    fn affine(&self, op: &Op) -> Option<Product> {
        let map = op.attr("map")?.as_map()?;
        let leaf = |_: &mut (), leaf: &AffineExpr| match *leaf {
            AffineExpr::Dim(dim) => self.number(op.operands[dim]),
            AffineExpr::Symbol(symbol) => self.number(op.operands[map.dims + symbol]),
            AffineExpr::Const(number) => Some(number.into()),
            AffineExpr::Binary(..) => None,
        };
        let binary = |_: &mut (), kind, a: Option<Product>, b: Option<Product>| match kind {
            AffineBinary::Mul => a?.times(&b?),
            AffineBinary::FloorDiv | AffineBinary::CeilDiv => a?.over(&b?),
            AffineBinary::Add | AffineBinary::Mod => None,
        };
        map.results.first()?.fold(&mut (), &leaf, &binary)
    }
}

fn combine(kind: Arith, a: Product, b: Product) -> Option<Product> {
    let is_signed = matches!(kind, Arith::MinSI | Arith::MaxSI) || a.factor.min(b.factor) >= 0;
    match kind {
        Arith::MulI => a.times(&b),
        Arith::DivSI | Arith::DivUI | Arith::FloorDivSI => a.over(&b),
        Arith::AddI | Arith::SubI if b == 0.into() => Some(a),
        Arith::MinSI | Arith::MinUI | Arith::MaxSI | Arith::MaxUI if is_signed => {
            let is_first = a.at_most(&b) || { b.at_most(&a).then_some(false)? };
            Some(if is_first == matches!(kind, Arith::MinSI | Arith::MinUI) { a } else { b })
        }
        _ => None,
    }
}

fn compare((predicate, a, b): &Comparison) -> Option<bool> {
    use IntPredicate::*;
    let is_signed = matches!(predicate, Eq | Ne | Slt | Sle | Sgt | Sge);
    (is_signed || a.factor.min(b.factor) >= 0).then_some(())?;
    let decided = |holds: bool, fails: bool| (holds || fails).then_some(holds);
    match predicate {
        Eq => decided(a == b, a.is_below(b) || b.is_below(a)),
        Ne => decided(a.is_below(b) || b.is_below(a), a == b),
        Slt | Ult => decided(a.is_below(b), b.at_most(a)),
        Sle | Ule => decided(a.at_most(b), b.is_below(a)),
        Sgt | Ugt => decided(b.is_below(a), a.at_most(b)),
        Sge | Uge => decided(b.at_most(a), a.is_below(b)),
    }
}
