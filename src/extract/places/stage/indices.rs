//! Finds index arithmetic that is already computed, so that equal slices have equal operands.

use crate::ir::{Affine, Arith, Attr, Attrs, Op, OpKind, Value, ValueMap};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use std::collections::BTreeMap;

/// Longer sums are taken as they are written, so that a chain of additions stays linear.
const MOST_TERMS: usize = 8;

/// Multiples of atoms, by their number, plus a constant. It wraps, as indices do.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Sum {
    terms: BTreeMap<usize, i64>,
    constant: i64,
}

impl Sum {
    fn plus(mut self, factor: i64, other: &Self) -> Self {
        for (&atom, &times) in &other.terms {
            let term = self.terms.entry(atom).or_default();
            *term = term.wrapping_add(times.wrapping_mul(factor));
        }
        self.terms.retain(|_, times| *times != 0);
        Self { constant: self.constant.wrapping_add(other.constant.wrapping_mul(factor)), ..self }
    }

    fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Meaning {
    Sum(Sum),
    Op(OpKind, Vec<Value>, Attrs),
}

#[derive(Default)]
pub struct Indices {
    in_scope: IndexMap<Meaning, Value, FxBuildHasher>,
    sums: ValueMap<Sum>,
    atoms: IndexSet<Value, FxBuildHasher>,
}

impl Indices {
    /// A mark for `leave`.
    pub fn enter(&self) -> usize {
        self.in_scope.len()
    }

    /// Forgets what was computed since the mark.
    pub fn leave(&mut self, mark: usize) {
        self.in_scope.truncate(mark);
    }

    pub fn constant(&self, value: Value) -> Option<i64> {
        self.sums.get(&value)?.as_constant()
    }

    pub fn terms(&self, value: Value) -> Option<Vec<(Value, i64)>> {
        Some(
            self.sums
                .get(&value)?
                .terms
                .iter()
                .map(|(&atom, &times)| (self.atoms[atom], times))
                .collect(),
        )
    }

    /// The least constant that the op takes a minimum with.
    pub fn bound(&self, op: &Op) -> Option<i64> {
        match op.kind {
            OpKind::Arith(Arith::MinSI) => {
                op.operands.iter().filter_map(|&value| self.constant(value)).min()
            }
            OpKind::Affine(Affine::Min) => op
                .attr("map")?
                .as_map()?
                .results
                .iter()
                .filter_map(|expr| Some(expr.as_linear(0)?.1))
                .min(),
            _ => None,
        }
    }

    /// The first value in scope that equals the op's result, if the op is index arithmetic.
    pub fn first_equal(&mut self, op: &Op) -> Option<Value> {
        let &[result] = &op.results[..] else { return None };
        if !result.ty().is_index() || !matches!(op.kind, OpKind::Arith(_) | OpKind::Affine(_)) {
            return None;
        }
        let meaning = match self.sum_of(op).filter(|sum| sum.terms.len() <= MOST_TERMS) {
            Some(sum) => {
                if let (Some((&atom, 1)), 1, 0) =
                    (sum.terms.first_key_value(), sum.terms.len(), sum.constant)
                {
                    return Some(self.atoms[atom]);
                }
                self.sums.insert(result, sum.clone());
                Meaning::Sum(sum)
            }
            None => Meaning::Op(op.kind, op.operands.clone(), op.properties.clone()),
        };
        Some(*self.in_scope.entry(meaning).or_insert(result))
    }

    fn sum_of(&mut self, op: &Op) -> Option<Sum> {
        let mut sum = |&value: &Value| {
            let atom = || Sum { terms: [(self.atoms.insert_full(value).0, 1)].into(), constant: 0 };
            self.sums.get(&value).cloned().unwrap_or_else(atom)
        };
        let operands: Vec<Sum> = op.operands.iter().map(&mut sum).collect();
        let (factors, constant) = match (op.kind, &operands[..]) {
            (OpKind::Arith(Arith::Constant), _) => (vec![], op.int("value")?),
            (OpKind::Arith(Arith::AddI), _) => (vec![1, 1], 0),
            (OpKind::Arith(Arith::SubI), _) => (vec![1, -1], 0),
            (OpKind::Arith(Arith::MulI), [a, b]) => match a.as_constant() {
                Some(factor) => (vec![0, factor], 0),
                None => (vec![b.as_constant()?, 0], 0),
            },
            (OpKind::Affine(Affine::Apply), _) => {
                let map = op.attr("map").and_then(Attr::as_map)?;
                map.results.first()?.with_symbols_as_dims(map.dims).as_linear(operands.len())?
            }
            _ => return None,
        };
        let start = Sum { constant, ..Sum::default() };
        Some(
            factors
                .into_iter()
                .zip(&operands)
                .fold(start, |sum, (factor, term)| sum.plus(factor, term)),
        )
    }
}
