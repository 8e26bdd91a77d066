//! Spells out the ops that MLIR 22's conversions to LLVM refuse, crash on or get wrong.

mod flags;
mod math;
mod memory;
mod narrow_floats;
mod rounding;
mod softmax;
mod vectors;

pub use vectors::points;

use crate::Result;
use crate::ir::cleanup::decompose::decompose;
use crate::ir::{
    Arith, Attr, Builder, FloatPredicate, IntPredicate, Linalg, Op, OpKind, Type, Value, ValueMap,
    Vector,
};

/// For the ops that must go before linalg ops become loops.
pub fn compound_ops(function: &mut Op) -> Result<()> {
    function.rewrite(&mut |mut op, b| {
        let results = match op.kind {
            OpKind::Linalg(Linalg::Softmax) => softmax::as_loops(&op, b),
            OpKind::Vector(Vector::Mask) => vectors::unmask(&op, b),
            _ => None,
        };
        flags::drop_promises_of_reduction(&mut op);
        Ok(results.unwrap_or_else(|| b.push(op)))
    })?;
    if function.any(&|op| op.is(Vector::Mask)) {
        decompose(function);
    }
    Ok(())
}

/// An expansion may use ops that need one themselves, so this goes on until none is left.
pub fn simple_ops(function: &mut Op) -> Result<()> {
    loop {
        let (mut constants, mut has_changed) = (ValueMap::<i64>::default(), false);
        function.rewrite(&mut |op, b| {
            constants.extend(splat(&op, &constants).map(|number| (op.results[0], number)));
            let results = match op.kind {
                OpKind::Arith(_) | OpKind::Math(_) => vectors::in_one_row(&op, b)
                    .or_else(|| narrow_floats::expand(&op, b))
                    .or_else(|| rounding::expand(&op, b))
                    .or_else(|| math::expand(&op, &constants, b)),
                OpKind::Vector(kind) => vectors::expand(kind, &op, b),
                OpKind::MemRef(kind) => memory::expand(kind, &op, b),
                _ => None,
            };
            has_changed |= results.is_some();
            Ok(results.unwrap_or_else(|| b.push(op)))
        })?;
        if !has_changed {
            return Ok(());
        }
    }
}

/// The integer that every lane of the op's result holds.
fn splat(op: &Op, constants: &ValueMap<i64>) -> Option<i64> {
    match op.kind {
        OpKind::Arith(Arith::Constant) => op.int("value").or_else(|| {
            let lanes = op.attr("value")?.as_elements().filter(|it| it.is_splat())?;
            Attr::from_bits(lanes.bits(0), lanes.ty.element()).as_int()
        }),
        OpKind::Vector(Vector::Broadcast) => constants.get(&op.operands[0]).copied(),
        _ => None,
    }
}

/// Builders that work alike on scalars and on vectors.
impl Builder {
    fn compare_lanes(&mut self, kind: Arith, predicate: i64, x: Value, y: Value) -> Value {
        let op = Op::new(kind, &[x, y], &[x.ty().with_element(Type::int(1))]);
        self.value(op.with("predicate", Attr::i64(predicate)))
    }

    pub fn compare_integers(&mut self, predicate: IntPredicate, x: Value, y: Value) -> Value {
        self.compare_lanes(Arith::CmpI, predicate as i64, x, y)
    }

    pub fn compare_floats(&mut self, predicate: FloatPredicate, x: Value, y: Value) -> Value {
        self.compare_lanes(Arith::CmpF, predicate as i64, x, y)
    }

    /// Converts to another element type, unless it has that already.
    pub fn convert(&mut self, kind: Arith, value: Value, element: Type) -> Value {
        match value.ty().with_element(element) {
            ty if ty == value.ty() => value,
            ty => self.value(Op::new(kind, &[value], &[ty])),
        }
    }

    fn float(&mut self, number: f64, ty: Type) -> Value {
        self.constant(ty.element().float_kind().map_or(0, |kind| kind.to_bits(number)), ty)
    }

    /// Applies an op to an integer and a constant.
    fn with_constant(&mut self, kind: Arith, value: Value, bits: u64) -> Value {
        let constant = self.constant(bits, value.ty());
        self.apply(kind, &[value, constant])
    }

    fn compare_with_constant(&mut self, predicate: IntPredicate, value: Value, bits: u64) -> Value {
        let constant = self.constant(bits, value.ty());
        self.compare_integers(predicate, value, constant)
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.apply(Arith::Select, &[condition, then, otherwise])
    }

    fn shape_cast(&mut self, vector: Value, ty: Type) -> Value {
        if vector.ty() == ty {
            vector
        } else {
            self.value(Op::new(Vector::ShapeCast, &[vector], &[ty]))
        }
    }

    /// Whether a flag, or every lane of a vector of flags, is set.
    pub fn all_lanes(&mut self, flags: Value) -> Value {
        if !flags.ty().is_vector() {
            return flags;
        }
        let (row, all) =
            (self.shape_cast(flags, vectors::row_type(flags.ty())), "#vector.kind<and>");
        self.value(
            Op::new(Vector::Reduction, &[row], &[Type::int(1)])
                .with("kind", Attr::Opaque(all.into())),
        )
    }
}
