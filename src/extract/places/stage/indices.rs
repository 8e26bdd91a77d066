//! Finds index arithmetic that is already computed, so that equal slices have equal operands.

use crate::ir::analysis::arithmetic::Arithmetic;
use crate::ir::{Attrs, Linear, Op, OpKind, Value};
use egg::Id;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

#[derive(PartialEq, Eq, Hash)]
enum Meaning {
    Form(Linear<Id>),
    Op(OpKind, Vec<Value>, Attrs),
}

#[derive(Default)]
pub struct Indices {
    in_scope: IndexMap<Meaning, Value, FxBuildHasher>,
    pub arithmetic: Arithmetic,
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

    fn value_of(&self, atom: Id) -> Option<Value> {
        let computed = || self.in_scope.get(&Meaning::Form(Linear::atom(atom))).copied();
        self.arithmetic.unknown(atom).or_else(computed).filter(|value| value.ty().is_index())
    }

    /// The multiples of values in scope that, with a constant, add up to this one.
    pub fn terms(&self, value: Value) -> Option<Vec<(Value, i64)>> {
        let terms = self.arithmetic.form(value)?.terms().iter();
        terms.map(|&(atom, times)| Some((self.value_of(atom)?, times))).collect()
    }

    /// The first value in scope that equals the op's result, if the op is index arithmetic.
    pub fn first_equal(&mut self, op: &Op) -> Option<Value> {
        let &[result] = &op.results[..] else { return None };
        if !result.ty().is_index() || !matches!(op.kind, OpKind::Arith(_) | OpKind::Affine(_)) {
            return None;
        }
        self.arithmetic.record(op);
        let form = self.arithmetic.form(result);
        if let Some(same) = form.and_then(Linear::as_atom).and_then(|atom| self.value_of(atom)) {
            return Some(same);
        }
        let as_written = || Meaning::Op(op.kind, op.operands.clone(), op.properties.clone());
        let meaning = form.cloned().map_or_else(as_written, Meaning::Form);
        Some(*self.in_scope.entry(meaning).or_insert(result))
    }
}
