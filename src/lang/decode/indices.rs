//! Decodes index arithmetic into affine ops.

use super::Decoder;
use crate::ir::{Affine, AffineBinary, AffineExpr, AffineMap, Arith, Attr, Mixed, Op, Type, Value};
use crate::lang::{Atom, Index};

impl Decoder<'_> {
    pub(super) fn index_value(&mut self, index: Index) -> Value {
        let item = self.index(index);
        self.builder().materialise(item)
    }

    pub(super) fn indices(&mut self, indices: &[Index]) -> Vec<Mixed> {
        indices.iter().map(|&index| self.index(index)).collect()
    }

    /// Computed as far out as it can be: index arithmetic cannot trap.
    pub(super) fn index(&mut self, index: Index) -> Mixed {
        let Some(space) = index.needs().space else { return Mixed::Static(index.constant_part()) };
        let depth = space.depth() as usize;
        if let Some(&known) = self.frames[depth].indices.get(&index) {
            return known;
        }
        let inner = self.frames.split_off(depth + 1);
        let value = match *index.terms() {
            [(Atom::Symbol { position, .. }, 1)] if index.constant_part() == 0 => {
                self.input(position)[0]
            }
            [(Atom::Var(_, dim), 1)] if index.constant_part() == 0 => self.frame().args[dim],
            [(Atom::Min(a, b), 1)] if index.constant_part() == 0 => {
                self.affine(Affine::Min, &[a, b])
            }
            [(Atom::Max(a, b), 1)] if index.constant_part() == 0 => {
                self.affine(Affine::Max, &[a, b])
            }
            [(Atom::Product(a, b), 1)] if index.constant_part() == 0 => {
                let factors = [self.index_value(a), self.index_value(b)];
                self.builder().apply(Arith::MulI, &factors)
            }
            _ => self.affine(Affine::Apply, &[index]),
        };
        self.frame().indices.insert(index, Mixed::Dynamic(value));
        self.frames.extend(inner);
        Mixed::Dynamic(value)
    }

    fn affine(&mut self, kind: Affine, results: &[Index]) -> Value {
        let mut operands = vec![];
        let results = results.iter().map(|&index| self.expression(index, &mut operands)).collect();
        let map = AffineMap { dims: operands.len(), symbols: 0, results };
        self.builder().value(Op::new(kind, &operands, &[Type::index()]).with("map", Attr::Map(map)))
    }

    fn expression(&mut self, index: Index, operands: &mut Vec<Value>) -> AffineExpr {
        let mut terms = vec![];
        for &(atom, weight) in index.terms() {
            let term = if let Atom::FloorDiv(dividend, divisor) = atom {
                let dividend = self.expression(dividend, operands);
                AffineExpr::binary(AffineBinary::FloorDiv, dividend, AffineExpr::Const(divisor))
            } else {
                let value = self.index_value(atom.into());
                AffineExpr::Dim(operands.iter().position(|&known| known == value).unwrap_or_else(
                    || {
                        operands.push(value);
                        operands.len() - 1
                    },
                ))
            };
            terms.push(match weight {
                1 => term,
                _ => AffineExpr::binary(AffineBinary::Mul, term, AffineExpr::Const(weight)),
            });
        }
        let constant =
            Some(index.constant_part()).filter(|&constant| constant != 0).map(AffineExpr::Const);
        let sum = terms
            .into_iter()
            .chain(constant)
            .reduce(|a, b| AffineExpr::binary(AffineBinary::Add, a, b));
        sum.unwrap_or(AffineExpr::Const(0))
    }
}
