//! Lets a thread that has run its own share of a loop's trips take over what is left of the others'.
//!
//! Each share is cut into chunks, which a counter hands out. An OpenMP runtime's own dynamic schedule
//! can take microseconds for a claim, which is too long for most loops.

use super::forall::{Range, forall};
use super::kernels::stepping;
use crate::ir::AffineBinary::{Add, CeilDiv, Mul};
use crate::ir::loops::{CHUNKS, COUNTER_BYTES};
use crate::ir::memory::{alloc, atomic_add};
use crate::ir::{Arith, Block, Builder, IntPredicate, MemRef, Mixed, Op, Scf, Type, Value};

/// The trips of a loop, numbered from 0 with the last index innermost.
struct Trips {
    ranges: Vec<Range>,
    counts: Vec<Mixed>,
    body: Block,
}

impl Trips {
    fn of(mut parallel: Op, b: &mut Builder) -> Self {
        let ranges = Range::all_of(&parallel);
        let count = |range: &Range| {
            let [lower, upper, step] = range.parts().map(|part| b.materialise(part));
            let upper = b.apply(Arith::MaxSI, &[upper, lower]);
            let length = b.apply(Arith::SubI, &[upper, lower]);
            Mixed::Dynamic(b.apply(Arith::CeilDivUI, &[length, step]))
        };
        let counts = ranges.iter().map(count).collect();
        Self { ranges, counts, body: std::mem::take(parallel.body_mut()) }
    }

    fn run(&self, number: Mixed, b: &mut Builder) {
        let (mut rest, mut indices) = (b.materialise(number), vec![]);
        for (dim, (range, &count)) in self.ranges.iter().zip(&self.counts).enumerate().rev() {
            let count = b.materialise(count);
            let nth = if dim == 0 { rest } else { b.apply(Arith::RemUI, &[rest, count]) };
            rest = if dim == 0 { rest } else { b.apply(Arith::DivUI, &[rest, count]) };
            let offset = b.arithmetic(Mul, Mixed::Dynamic(nth), range.step);
            let index = b.arithmetic(Add, range.lower, offset);
            indices.insert(0, b.materialise(index));
        }
        b.inline(&self.body, &indices);
    }
}

/// A loop with one trip for each thread, and the counters that it needs, for the caller to free.
pub fn balance(parallel: Op, threads: i64, b: &mut Builder) -> (Op, Value) {
    let (span, trips) = (parallel.span, Trips::of(parallel, b));
    let total = trips.counts.iter().fold(Mixed::Static(1), |all, &it| b.arithmetic(Mul, all, it));
    let share = b.arithmetic(CeilDiv, total, Mixed::Static(threads));
    let chunk = b.arithmetic(CeilDiv, share, Mixed::Static(CHUNKS));
    let [total, share, chunk] = [total, share, chunk].map(|it| b.materialise(it));
    let (counters, all) = (counters(threads, b), (Mixed::Static(0), Mixed::Static(threads), 1));
    let (thread, mut inner) = (Value::new(Type::index()), Builder::at(span));
    stepping(&mut inner, all, &[], |b, further, _| {
        let [further, zero, threads] = [b.materialise(further), b.index(0), b.index(threads)];
        let owner = b.apply(Arith::AddI, &[thread, further]);
        let owner = b.apply(Arith::RemUI, &[owner, threads]);
        let begin = b.apply(Arith::MulI, &[owner, share]);
        let end = at_most([begin, share], total, b);
        let claim = |b: &mut Builder| {
            let one = b.constant(1, Type::int(64));
            let nth = b.value(atomic_add(one, counters, &[owner, zero]));
            let nth = b.value(Op::new(Arith::IndexCast, &[nth], &[Type::index()]));
            let offset = b.apply(Arith::MulI, &[nth, chunk]);
            vec![b.apply(Arith::AddI, &[begin, offset])]
        };
        let is_own = b.compare(IntPredicate::Eq, further, zero);
        let first = b.if_else(is_own, |_| vec![begin], claim);
        let test = b.block(&[Type::index()], Scf::Condition, |b, start| {
            vec![b.compare(IntPredicate::Slt, start[0], end), start[0]]
        });
        let step = b.block(&[Type::index()], Scf::Yield, |b, start| {
            let stop = at_most([start[0], chunk], end, b);
            stepping(b, (Mixed::Dynamic(start[0]), Mixed::Dynamic(stop), 1), &[], |b, trip, _| {
                trips.run(trip, b);
                vec![]
            });
            claim(b)
        });
        b.push(Op::new(Scf::While, &first, &[Type::index()]).with_region(test).with_region(step));
        vec![]
    });
    (Op { span, ..forall(&[Range::up_to(all.1)], vec![thread], inner.ops) }, counters)
}

fn at_most(terms: [Value; 2], most: Value, b: &mut Builder) -> Value {
    let sum = b.apply(Arith::AddI, &terms);
    b.apply(Arith::MinSI, &[sum, most])
}

/// For each share, the next chunk. Its owner takes chunk 0 without asking.
fn counters(threads: i64, b: &mut Builder) -> Value {
    let sizes = [threads, COUNTER_BYTES / 8].map(Mixed::Static);
    let counters = alloc(Type::memref(&Mixed::shape(&sizes), Type::int(64)), &sizes, b);
    let counters = b.value(counters);
    stepping(b, (Mixed::Static(0), sizes[0], 1), &[], |b, owner, _| {
        let operands = [b.constant(1, Type::int(64)), counters, b.materialise(owner), b.index(0)];
        b.push(Op::new(MemRef::Store, &operands, &[]))
    });
    counters
}
