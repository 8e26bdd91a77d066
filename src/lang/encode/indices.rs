//! Finds the normal form of the input's index arithmetic.

use super::Encoder;
use crate::ir::{Affine, AffineBinary, AffineExpr, Arith, Mixed, Op, OpKind, Value};
use crate::lang::{Atom, Index};

impl Encoder {
    /// A value without a normal form stands for itself.
    pub(super) fn index(&self, value: Value) -> Index {
        let known = &self.known[&value];
        let (position, space) = (known.term, self.source.terms[known.term].space);
        known.index.unwrap_or_else(|| {
            Atom::Symbol { position, space, is_size: false, typical: self.typical_number }.into()
        })
    }

    pub(super) fn mixed(&self, items: &[Mixed]) -> Vec<Index> {
        let index = |item: &Mixed| match *item {
            Mixed::Static(number) => number.into(),
            Mixed::Dynamic(value) => self.index(value),
        };
        items.iter().map(index).collect()
    }

    pub(super) fn note_index(&mut self, op: &Op) {
        if let [result] = op.results[..]
            && op.operands.iter().chain([&result]).all(|value| value.ty().is_index())
            && let Some(index) = self.normal_form(op).filter(|index| index.is_small())
            && let Some(known) = self.known.get_mut(&result)
        {
            known.index = Some(index);
        }
    }

    fn normal_form(&self, op: &Op) -> Option<Index> {
        let operands: Vec<Index> = op.operands.iter().map(|&value| self.index(value)).collect();
        operands.iter().all(|index| index.is_small()).then_some(())?;
        match (op.kind, &operands[..]) {
            (OpKind::Arith(kind), &[a, b]) => match kind {
                Arith::AddI => Some(a + b),
                Arith::SubI => Some(a - b),
                Arith::MulI => Some(a * b),
                Arith::MinSI => Some(a.minimum(b)),
                Arith::MinUI if [a, b].iter().all(|&it| Index::from(0).at_most(it)) => {
                    Some(a.minimum(b))
                }
                Arith::MaxSI => Some(a.maximum(b)),
                Arith::FloorDivSI => combine(AffineBinary::FloorDiv, a, b),
                Arith::CeilDivSI => combine(AffineBinary::CeilDiv, a, b),
                _ => None,
            },
            (OpKind::Affine(kind @ (Affine::Apply | Affine::Min | Affine::Max)), _) => {
                let map = op.attr("map")?.as_map()?;
                let leaf = |_: &mut (), leaf: &AffineExpr| match *leaf {
                    AffineExpr::Dim(dim) => operands.get(dim).copied(),
                    AffineExpr::Symbol(symbol) => operands.get(map.dims + symbol).copied(),
                    AffineExpr::Const(number) => Some(Index::from(number)).filter(|n| n.is_small()),
                    AffineExpr::Binary(..) => None,
                };
                let binary = |_: &mut (), kind, a: Option<Index>, b: Option<Index>| {
                    combine(kind, a?, b?).filter(|index| index.is_small())
                };
                let results = map.results.iter().map(|expr| expr.fold(&mut (), &leaf, &binary));
                let pick = if kind == Affine::Min { Index::minimum } else { Index::maximum };
                results.collect::<Option<Vec<_>>>()?.into_iter().reduce(pick)
            }
            _ => None,
        }
    }
}

fn combine(kind: AffineBinary, a: Index, b: Index) -> Option<Index> {
    let divisor = b.as_constant().filter(|&divisor| divisor > 0);
    Some(match kind {
        AffineBinary::Add => a + b,
        AffineBinary::Mul => a * b,
        AffineBinary::Mod => a.modulo(divisor?),
        AffineBinary::FloorDiv => a.floor_div(divisor?),
        AffineBinary::CeilDiv => a.ceil_div(divisor?),
    })
}
