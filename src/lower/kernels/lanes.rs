//! Operations across the lanes of vectors.

use crate::ir::{Arith, Attr, Builder, Elements, FloatPredicate, Op, Type, Value, Vector};
use crate::lang::ScalarOp;

/// What the lanes of one value hold.
#[derive(Clone, Copy)]
pub enum Lanes {
    Same(Value),
    /// An index that rises by one from this.
    Consecutive(Value),
    Vector(Value),
}

impl Lanes {
    pub fn value(self) -> Value {
        let (Self::Same(value) | Self::Consecutive(value) | Self::Vector(value)) = self;
        value
    }

    /// One lane is a scalar.
    pub fn type_of(width: i64, element: Type) -> Type {
        if width == 1 { element } else { Type::vector(width, element) }
    }
}

/// The same op on other operands.
pub fn retyped(op: &Op, operands: &[Value], result: Type) -> Op {
    Op { properties: op.properties.clone(), ..Op::new(op.kind, operands, &[result]) }
}

pub fn broadcast(builder: &mut Builder, scalar: Value, width: i64) -> Value {
    builder.value(Op::new(Vector::Broadcast, &[scalar], &[Type::vector(width, scalar.ty())]))
}

/// The indices 0, 1, 2 and so on.
pub fn steps(builder: &mut Builder, width: i64) -> Value {
    let ty = Type::vector(width, Type::index());
    builder.elements(Elements::from_bits(ty, 0..width as u64))
}

pub fn lane(builder: &mut Builder, vector: Value, number: i64) -> Value {
    builder.value(
        Op::new(Vector::Extract, &[vector], &[vector.ty().element()])
            .with("static_position", Attr::i64s([number])),
    )
}

/// Lanes are numbered through `a` and then through `b`.
pub fn shuffle(
    builder: &mut Builder,
    a: Value,
    b: Value,
    lanes: impl Iterator<Item = usize>,
) -> Value {
    let lanes: Vec<i64> = lanes.map(|lane| lane as i64).collect();
    let ty = Type::vector(lanes.len() as i64, a.ty().element());
    builder.value(Op::new(Vector::Shuffle, &[a, b], &[ty]).with("mask", Attr::i64s(lanes)))
}

/// Transposes a square. Interleaving is cheap only within 16 bytes, so beyond that it swaps blocks.
pub fn transpose(builder: &mut Builder, mut vectors: Vec<Value>) -> Vec<Value> {
    let width = vectors.len();
    let group = width.min(16 / vectors[0].ty().element().bytes().unwrap_or(16) as usize).max(1);
    for _ in 0..group.ilog2() {
        let interleave = |row: usize| {
            let (first, half) = (row / group * group + row % group / 2, row % 2 * group / 2);
            let source =
                |lane: usize| lane % 2 * width + lane / group * group + half + lane % group / 2;
            shuffle(builder, vectors[first], vectors[first + group / 2], (0..width).map(source))
        };
        vectors = (0..width).map(interleave).collect();
    }
    for block in (group.ilog2()..width.ilog2()).map(|power| 1 << power) {
        let swap = |row: usize| {
            let source = |lane: usize| {
                usize::from(lane & block != 0) * width + (lane & !block) + (row & block)
            };
            shuffle(builder, vectors[row & !block], vectors[row | block], (0..width).map(source))
        };
        vectors = (0..width).map(swap).collect();
    }
    vectors
}

/// The bits of the term that leaves a reduction as it was.
pub fn identity(fold: &Op) -> Option<u64> {
    ScalarOp { kind: fold.kind, qualifier: None }.identity(fold.results[0].ty())
}

fn is_extreme(fold: &Op) -> bool {
    fold.is(Arith::MaximumF) || fold.is(Arith::MinimumF)
}

/// Whether it is a maximum or a minimum that may meet a NaN or must tell the zeros apart.
pub fn keeps_nans(fold: &Op) -> bool {
    is_extreme(fold) && !(fold.has_fast_math_flag("nnan") && fold.has_fast_math_flag("nsz"))
}

/// A reduction's op on other operands. MLIR expands a maximum whatever its flags, so one that
/// meets no NaN and may give either zero is written as the selection that takes one instruction.
pub fn combine(builder: &mut Builder, fold: &Op, operands: [Value; 2]) -> Value {
    match is_extreme(fold) && !keeps_nans(fold) {
        true => plain_extreme(builder, fold, operands),
        false => builder.value(retyped(fold, &operands, operands[0].ty())),
    }
}

/// It gives `b` if either is a NaN.
pub fn plain_extreme(builder: &mut Builder, fold: &Op, [a, b]: [Value; 2]) -> Value {
    let beats = if fold.is(Arith::MaximumF) { FloatPredicate::Ogt } else { FloatPredicate::Olt };
    select_if(builder, (a, beats, b), [a, b])
}

/// The first choice where `a` compares so with `b`, and the second elsewhere.
pub fn select_if(
    builder: &mut Builder,
    (a, predicate, b): (Value, FloatPredicate, Value),
    [then, otherwise]: [Value; 2],
) -> Value {
    let truths = a.ty().static_count().filter(|_| a.ty().is_vector());
    let truths = truths.map_or(Type::int(1), |width| Type::vector(width, Type::int(1)));
    let compare = Op::new(Arith::CmpF, &[a, b], &[truths]);
    let holds = builder.value(compare.with("predicate", Attr::i64(predicate as i64)));
    builder.apply(Arith::Select, &[holds, then, otherwise])
}

/// Folds every lane of the accumulators into the scalar `first`.
pub fn fold_lanes(builder: &mut Builder, fold: &Op, first: Value, accumulators: &[Value]) -> Value {
    let mut sums = accumulators.to_vec();
    while sums.len() > 1 {
        sums = sums
            .chunks(2)
            .map(|pair| pair.get(1).map_or(pair[0], |&b| combine(builder, fold, [pair[0], b])))
            .collect();
    }
    let mut sum = sums[0];
    while let Some(half @ 1..) = sum.ty().static_count().map(|width| width as usize / 2) {
        let [low, high] = [0, half].map(|start| shuffle(builder, sum, sum, start..start + half));
        sum = combine(builder, fold, [low, high]);
    }
    let total = if sum.ty().is_vector() { lane(builder, sum, 0) } else { sum };
    combine(builder, fold, [first, total])
}
