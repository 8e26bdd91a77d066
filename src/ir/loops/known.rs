//! The constants, trip counts and aliasing that a function's ops prove.

use super::{Provenances, is_unsigned};
use crate::ir::{Arith, Op, Value, ValueMap};

#[derive(Default)]
pub struct Known {
    constants: ValueMap<i64>,
    pub provenances: Provenances,
}

impl Known {
    pub fn of(function: &Op) -> Self {
        let mut known = Self { provenances: Provenances::of(function), ..Self::default() };
        function.walk(&mut |op| {
            let number = op.is(Arith::Constant).then(|| op.int("value")).flatten();
            known.constants.extend(number.map(|number| (op.results[0], number)));
        });
        known
    }

    pub fn constant(&self, value: Value) -> Option<i64> {
        self.constants.get(&value).copied()
    }

    /// A loop's lower bound, upper bound or step, as the loop reads it.
    pub fn bound(&self, op: &Op, position: usize) -> Option<i128> {
        let value = op.operands[position];
        let number = i128::from(self.constant(value)?);
        let width = value.ty().width().filter(|width| (1..=64).contains(width))?;
        let unused = 128 - width;
        Some(if is_unsigned(op) { number & ((1 << width) - 1) } else { number << unused >> unused })
    }

    pub fn trips(&self, op: &Op) -> Option<u64> {
        let span = (self.bound(op, 1)? - self.bound(op, 0)?).max(0) as u64;
        Some(span.div_ceil(self.bound(op, 2).filter(|step| *step > 0)? as u64))
    }

    pub fn are_disjoint(&self, a: Value, b: Value) -> bool {
        self.provenances.get(a).is_disjoint_from(self.provenances.get(b))
    }
}

#[cfg(test)]
mod tests {
    use super::Known;
    use crate::Module;

    #[test]
    fn a_loop_over_integers_without_bits_has_no_trip_count() {
        let text = "func.func @f() {
          %zero = arith.constant 0 : i0
          scf.for %i = %zero to %zero step %zero : i0 {}
          return
        }";
        let module = Module::parse("test", text).unwrap();
        let function = &module.root.body().ops[0];
        assert_eq!(Known::of(function).trips(&function.body().ops[1]), None);
    }
}
