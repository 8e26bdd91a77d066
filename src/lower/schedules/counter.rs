//! Numbers a loop's iterations from 0, so that no schedule computes an index outside the loop's range.
//!
//! Counts are unsigned and at least 64 bits wide. The distance between two bounds always fits one.

use crate::ir::loops::{Known, is_unsigned};
use crate::ir::{Arith, Attr, Builder, IntPredicate, Op, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Count {
    Exact(u64),
    RunTime(Value),
}

impl From<u64> for Count {
    fn from(count: u64) -> Self {
        Self::Exact(count)
    }
}

pub struct Counter<'a> {
    op: &'a Op,
    ty: Type,
    pub trips: Count,
}

fn convert(value: Value, to: Type, builder: &mut Builder) -> Value {
    if value.ty() == to {
        value
    } else {
        builder.value(Op::new(Arith::IndexCastUI, &[value], &[to]))
    }
}

impl<'a> Counter<'a> {
    pub fn new(op: &'a Op, known: &Known, builder: &mut Builder) -> Self {
        let [lower, upper, step] = [0, 1, 2].map(|position| op.operands[position]);
        let ty = if lower.ty().width() > Some(64) { lower.ty() } else { Type::index() };
        if let Some(trips) = known.trips(op) {
            return Self { op, ty, trips: trips.into() };
        }
        let (zero, one) = (builder.constant(0, ty), builder.constant(1, ty));
        let span = builder.apply(Arith::SubI, &[upper, lower]);
        let mut trips = convert(span, ty, builder);
        if known.bound(op, 2) != Some(1) {
            // A loop that does not run must not divide by zero, whatever its step.
            let step = convert(step, ty, builder);
            let step = builder.apply(Arith::MaxUI, &[step, one]);
            let last = builder.apply(Arith::SubI, &[trips, one]);
            let last = builder.apply(Arith::DivUI, &[last, step]);
            trips = builder.apply(Arith::AddI, &[last, one]);
        }
        let runs = builder.compare(
            if is_unsigned(op) { IntPredicate::Ult } else { IntPredicate::Slt },
            lower,
            upper,
        );
        Self { op, ty, trips: Count::RunTime(builder.apply(Arith::Select, &[runs, trips, zero])) }
    }

    pub fn value(&self, builder: &mut Builder, count: Count) -> Value {
        match count {
            Count::Exact(count) if self.ty.is_index() => builder.constant(count, self.ty),
            Count::Exact(count) => builder.value(
                Op::new(Arith::Constant, &[], &[self.ty])
                    .with("value", Attr::Int(count.into(), self.ty)),
            ),
            Count::RunTime(value) => value,
        }
    }

    /// `kind` is an addition, a subtraction or an unsigned remainder.
    pub fn apply(&self, builder: &mut Builder, kind: Arith, a: Count, b: Count) -> Count {
        match (kind, a, b) {
            (Arith::AddI | Arith::SubI, same, Count::Exact(0)) => same,
            (Arith::AddI, Count::Exact(a), Count::Exact(b)) => (a + b).into(),
            (Arith::SubI, Count::Exact(a), Count::Exact(b)) => (a - b).into(),
            (Arith::RemUI, Count::Exact(a), Count::Exact(b)) => (a % b).into(),
            _ => {
                let operands = [a, b].map(|count| self.value(builder, count));
                Count::RunTime(builder.apply(kind, &operands))
            }
        }
    }

    /// The original index in iteration `base + offset`, which must be one that runs.
    pub fn index(&self, builder: &mut Builder, base: Count, offset: u64) -> Value {
        let (lower, step) = (self.op.operands[0], self.op.operands[2]);
        let iteration = self.apply(builder, Arith::AddI, base, offset.into());
        if iteration == Count::Exact(0) {
            return lower;
        }
        let iteration = self.value(builder, iteration);
        let iteration = convert(iteration, lower.ty(), builder);
        let distance = builder.apply(Arith::MulI, &[iteration, step]);
        builder.apply(Arith::AddI, &[lower, distance])
    }

    /// A loop over iteration numbers, with the original's attributes. The stride must divide the distance.
    pub fn over(
        &self,
        builder: &mut Builder,
        [start, end]: [Count; 2],
        stride: u64,
        inits: &[Value],
        body: impl FnOnce(&mut Builder, Count, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        if start == end {
            return inits.to_vec();
        }
        let bounds = [start, end, stride.into()].map(|count| self.value(builder, count));
        let results = builder.for_loop(bounds, inits, |inner, iteration, carried| {
            body(inner, Count::RunTime(iteration), carried)
        });
        if let Some(made) = builder.ops.last_mut() {
            made.attributes = self.op.attributes.clone();
            made.attributes.remove("unsignedCmp");
            if !matches!(end, Count::Exact(end) if i64::try_from(end).is_ok()) {
                made.properties.insert("unsignedCmp".into(), Attr::Unit);
            }
        }
        results
    }

    /// One copy of the body.
    pub fn iteration(
        &self,
        builder: &mut Builder,
        base: Count,
        offset: u64,
        carried: &[Value],
    ) -> Vec<Value> {
        let index = self.index(builder, base, offset);
        builder.inline(self.op.body(), &[&[index], carried].concat())
    }

    /// The iterations from `start` on, one at a time.
    pub fn serial(&self, builder: &mut Builder, start: Count, inits: &[Value]) -> Vec<Value> {
        self.over(builder, [start, self.trips], 1, inits, |inner, iteration, carried| {
            self.iteration(inner, iteration, 0, carried)
        })
    }
}
