//! Decodes index arithmetic into affine ops.

use super::Decoder;
use crate::ir::{Affine, AffineBinary, AffineExpr, AffineMap, Arith, Attr, Mixed, Op, Type, Value};
use crate::lang::source::Range;
use crate::lang::{Atom, Index, Space};

/// The value as an operand of a map, which takes each only once.
fn dimension(value: Value, operands: &mut Vec<Value>) -> AffineExpr {
    AffineExpr::Dim(operands.iter().position(|&known| known == value).unwrap_or_else(|| {
        operands.push(value);
        operands.len() - 1
    }))
}

fn scaled(term: AffineExpr, weight: i64) -> AffineExpr {
    match weight {
        1 => term,
        _ => AffineExpr::binary(AffineBinary::Mul, term, AffineExpr::Const(weight)),
    }
}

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
            [(Atom::Var(_, dim), 1)]
                if index.constant_part() == 0 && self.stepped(space).is_none() =>
            {
                self.frame().args[dim]
            }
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
        let results: Vec<_> =
            results.iter().map(|&index| self.expression(index, &mut operands)).collect();
        if let [AffineExpr::Dim(only)] = results[..] {
            return operands[only];
        }
        let map = AffineMap { dims: operands.len(), symbols: 0, results };
        self.builder().value(Op::new(kind, &operands, &[Type::index()]).with("map", Attr::Map(map)))
    }

    /// The range of a serial loop whose induction variable is not its space's index.
    fn stepped(&self, space: Space) -> Option<Range> {
        let range = (*self.source.serial_loops.get(&space)?)?;
        (!range.lower.is(0) || range.step != 1).then_some(range)
    }

    /// Takes out of the sum the index of each such loop, innermost first, and gives it in terms of
    /// the induction variable.
    fn induction_terms(&mut self, sum: &mut Index, operands: &mut Vec<Value>) -> Vec<AffineExpr> {
        use AffineBinary::{Add, FloorDiv, Mul};
        let mut terms = vec![];
        while let Some((space, weight, Range { lower, step })) =
            sum.terms().iter().rev().find_map(|&(atom, weight)| match atom {
                Atom::Var(space, _) => Some((space, weight, self.stepped(space)?)),
                _ => None,
            })
        {
            let variable = dimension(self.frames[space.depth() as usize].args[0], operands);
            *sum = *sum - Index::from(Atom::Var(space, 0)) * weight;
            terms.push(if weight % step == 0 {
                *sum = *sum - lower * (weight / step);
                scaled(variable, weight / step)
            } else {
                let distance =
                    AffineExpr::binary(Add, variable, self.expression(lower * -1, operands));
                let trips = AffineExpr::binary(FloorDiv, distance, AffineExpr::Const(step));
                AffineExpr::binary(Mul, trips, AffineExpr::Const(weight))
            });
        }
        terms
    }

    fn expression(&mut self, mut index: Index, operands: &mut Vec<Value>) -> AffineExpr {
        let mut terms = self.induction_terms(&mut index, operands);
        for &(atom, weight) in index.terms() {
            let term = if let Atom::FloorDiv(dividend, divisor) = atom {
                let dividend = self.expression(dividend, operands);
                AffineExpr::binary(AffineBinary::FloorDiv, dividend, AffineExpr::Const(divisor))
            } else {
                dimension(self.index_value(atom.into()), operands)
            };
            terms.push(scaled(term, weight));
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
