//! Arithmetic on indices that are never negative, and loops and guards over them. What is known now is folded.

use crate::ir::loops::SCHEDULED;
use crate::ir::{AffineBinary, Arith, Attr, Builder, Gpu, IntPredicate, MemRef, Mixed, Op, Value};
use Mixed::{Dynamic, Static};

pub trait Indices {
    fn plus(&mut self, a: Mixed, b: Mixed) -> Mixed;
    fn minus(&mut self, a: Mixed, b: Mixed) -> Mixed;
    fn times(&mut self, a: Mixed, b: Mixed) -> Mixed;
    fn least(&mut self, a: Mixed, b: Mixed) -> Mixed;
    fn most(&mut self, a: Mixed, b: Mixed) -> Mixed;
    fn xor(&mut self, a: Mixed, b: Mixed) -> Mixed;
    fn product(&mut self, factors: &[Mixed]) -> Mixed;
    /// `a * factor + b`.
    fn scaled(&mut self, a: Mixed, factor: i64, b: Mixed) -> Mixed;
    /// The quotient and the remainder.
    fn divide(&mut self, a: Mixed, b: Mixed) -> [Mixed; 2];
    /// How many pieces of this length cover `count`.
    fn pieces(&mut self, count: Mixed, length: i64) -> Mixed;
    /// The length of the piece that starts at `first`.
    fn piece_length(&mut self, count: Mixed, first: Mixed, length: i64) -> Mixed;
    /// The subscripts of a row-major position.
    fn delinearise(&mut self, position: Mixed, sizes: &[Mixed]) -> Vec<Mixed>;
    /// Whether an index is below `count`. `None` if it must be, since the two are in pieces of `length`.
    fn inside(&mut self, index: Mixed, count: Mixed, length: i64) -> Option<Value>;
    fn both(&mut self, a: Option<Value>, b: Option<Value>) -> Option<Value>;
    fn when(&mut self, condition: Option<Value>, then: impl FnOnce(&mut Self));
    /// What `then` gives, or the `old` values if the condition fails.
    fn update_when(
        &mut self,
        condition: Option<Value>,
        old: &[Value],
        then: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value>;
    /// A loop up to `count`, or only its body if it has one trip. The device's compiler may unroll it.
    fn repeat(
        &mut self,
        count: Mixed,
        inits: &[Value],
        body: impl FnOnce(&mut Self, Mixed, &[Value]) -> Vec<Value>,
    ) -> Vec<Value>;
    /// The same, but unrolled in full if `count` is known, whatever size that makes. LLVM can then join neighbouring accesses.
    fn unroll(
        &mut self,
        count: Mixed,
        inits: &[Value],
        body: impl FnOnce(&mut Self, Mixed, &[Value]) -> Vec<Value>,
    ) -> Vec<Value>;
    fn mark_last(&mut self, mark: &str);
    fn load(&mut self, memref: Value, subscripts: &[Mixed]) -> Value;
    fn store(&mut self, value: Value, memref: Value, subscripts: &[Mixed]);
    fn barrier(&mut self);
}

fn binary(
    b: &mut Builder,
    kind: Arith,
    pair: [Mixed; 2],
    fold: fn(i64, i64) -> Option<i64>,
) -> Mixed {
    if let [Static(x), Static(y)] = pair
        && let Some(folded) = fold(x, y)
    {
        return Static(folded);
    }
    let operands = pair.map(|it| b.materialise(it));
    Dynamic(b.apply(kind, &operands))
}

fn address(b: &mut Builder, memref: Value, subscripts: &[Mixed]) -> Vec<Value> {
    [memref].into_iter().chain(subscripts.iter().map(|&it| b.materialise(it))).collect()
}

impl Indices for Builder {
    fn plus(&mut self, a: Mixed, b: Mixed) -> Mixed {
        self.arithmetic(AffineBinary::Add, a, b)
    }

    fn minus(&mut self, a: Mixed, b: Mixed) -> Mixed {
        binary(self, Arith::SubI, [a, b], i64::checked_sub)
    }

    fn times(&mut self, a: Mixed, b: Mixed) -> Mixed {
        self.arithmetic(AffineBinary::Mul, a, b)
    }

    fn least(&mut self, a: Mixed, b: Mixed) -> Mixed {
        binary(self, Arith::MinSI, [a, b], |a, b| Some(a.min(b)))
    }

    fn most(&mut self, a: Mixed, b: Mixed) -> Mixed {
        binary(self, Arith::MaxSI, [a, b], |a, b| Some(a.max(b)))
    }

    fn xor(&mut self, a: Mixed, b: Mixed) -> Mixed {
        binary(self, Arith::XOrI, [a, b], |a, b| Some(a ^ b))
    }

    fn product(&mut self, factors: &[Mixed]) -> Mixed {
        factors.iter().fold(Static(1), |product, &factor| self.times(product, factor))
    }

    fn scaled(&mut self, a: Mixed, factor: i64, b: Mixed) -> Mixed {
        let product = self.times(a, Static(factor));
        self.plus(product, b)
    }

    fn divide(&mut self, a: Mixed, b: Mixed) -> [Mixed; 2] {
        // Code that divides by a size of 0 never runs.
        if matches!(b, Static(0 | 1)) {
            return [a, Static(0)];
        }
        [
            binary(self, Arith::DivUI, [a, b], i64::checked_div),
            binary(self, Arith::RemUI, [a, b], i64::checked_rem),
        ]
    }

    fn pieces(&mut self, count: Mixed, length: i64) -> Mixed {
        let padded = self.plus(count, Static(length - 1));
        self.divide(padded, Static(length))[0]
    }

    fn piece_length(&mut self, count: Mixed, first: Mixed, length: i64) -> Mixed {
        if count.as_static().is_some_and(|count| count > 0 && count % length == 0) {
            return Static(length);
        }
        let left = self.minus(count, first);
        self.least(left, Static(length))
    }

    fn delinearise(&mut self, mut position: Mixed, sizes: &[Mixed]) -> Vec<Mixed> {
        let mut subscripts = vec![Static(0); sizes.len()];
        let first = sizes.iter().position(|&size| size != Static(1)).unwrap_or(sizes.len());
        for dim in (first + 1..sizes.len()).rev() {
            [position, subscripts[dim]] = self.divide(position, sizes[dim]);
        }
        subscripts.get_mut(first).into_iter().for_each(|outermost| *outermost = position);
        subscripts
    }

    fn inside(&mut self, index: Mixed, count: Mixed, length: i64) -> Option<Value> {
        if count.as_static().is_some_and(|count| count > 0 && count % length == 0) {
            return None;
        }
        let [index, count] = [index, count].map(|it| self.materialise(it));
        Some(self.compare(IntPredicate::Slt, index, count))
    }

    fn both(&mut self, a: Option<Value>, b: Option<Value>) -> Option<Value> {
        a.zip(b).map(|(a, b)| self.apply(Arith::AndI, &[a, b])).or(a).or(b)
    }

    fn when(&mut self, condition: Option<Value>, then: impl FnOnce(&mut Self)) {
        let Some(condition) = condition else { return then(self) };
        let then = |inner: &mut Self| {
            then(inner);
            vec![]
        };
        self.if_else(condition, then, |_| vec![]);
        self.ops.last_mut().into_iter().for_each(|branch| branch.regions[1].blocks.clear());
    }

    fn update_when(
        &mut self,
        condition: Option<Value>,
        old: &[Value],
        then: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        match condition {
            Some(condition) => self.if_else(condition, then, |_| old.to_vec()),
            None => then(self),
        }
    }

    fn repeat(
        &mut self,
        count: Mixed,
        inits: &[Value],
        body: impl FnOnce(&mut Self, Mixed, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        if count == Static(1) {
            return body(self, Static(0), inits);
        }
        let bounds = [self.index(0), self.materialise(count), self.index(1)];
        let results = self
            .for_loop(bounds, inits, |inner, index, carried| body(inner, Dynamic(index), carried));
        self.mark_last(SCHEDULED);
        results
    }

    fn unroll(
        &mut self,
        count: Mixed,
        inits: &[Value],
        body: impl FnOnce(&mut Self, Mixed, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let results = self.repeat(count, inits, body);
        if let (Static(2..), Some(made)) = (count, self.ops.last_mut()) {
            let full = Attr::Opaque("#llvm.loop_annotation<unroll = <full = true>>".into());
            made.attributes.insert("loop_annotation".into(), full);
        }
        results
    }

    fn mark_last(&mut self, mark: &str) {
        self.ops
            .last_mut()
            .into_iter()
            .for_each(|op| drop(op.attributes.insert(mark.into(), Attr::Unit)));
    }

    fn load(&mut self, memref: Value, subscripts: &[Mixed]) -> Value {
        let address = address(self, memref, subscripts);
        self.value(Op::new(MemRef::Load, &address, &[memref.ty().element()]))
    }

    fn store(&mut self, value: Value, memref: Value, subscripts: &[Mixed]) {
        let operands = [vec![value], address(self, memref, subscripts)].concat();
        self.push(Op::new(MemRef::Store, &operands, &[]));
    }

    fn barrier(&mut self) {
        self.push(Op::new(Gpu::Barrier, &[], &[]));
    }
}
