//! Shares the trips of a loop among threads, splits a loop, and moves one inside those that it holds. Rules have
//! proved that no dependence is reversed.

use crate::ir::loops::{FALLBACK, Policy, RESHAPED, RUNS, THREADED, index_of, is_speculable, uses};
use crate::ir::memory::{alloc, free};
use crate::ir::{
    Arith, Attr, Builder, MemRef, Mixed, Op, Scf, Type, Value, ValueMap, edit::rebuild,
};
use crate::lang::is_plain;
use crate::lower::forall::{Range, forall};
use rustc_hash::FxHashSet;

/// On a loop: the trips that a thread takes at a time, or 0 for its whole share.
pub const STRIP: &str = "nestegg.strip";
/// On a loop that is to be moved inwards.
pub const INTERCHANGE: &str = "nestegg.interchange";

/// On a loop: how many of its ops with effects go into the first of two.
pub const SPLIT: &str = "nestegg.split";

/// Carries out the marks. Of two loops that are marked for threads, the outer one gets them.
pub fn reshape_nests(parent: &mut Op, threads: u32) {
    for block in parent.blocks_mut() {
        rebuild(block, |mut op, builder| {
            let strip = op.attributes.remove(STRIP).and_then(|strip| strip.as_int());
            let strip = strip.filter(|_| threads > 1);
            let sinks = op.attributes.remove(INTERCHANGE).is_some();
            let split = op.attributes.remove(SPLIT).and_then(|effects| effects.as_int());
            reshape_nests(&mut op, if strip.is_some() { 1 } else { threads });
            let place = |op: Op, builder: &mut Builder| match sinks || split.is_some() {
                true => sink(op, split, builder),
                false => builder.ops.push(op),
            };
            match strip {
                Some(strip) => share(op, strip, threads, builder, place),
                None => place(op, builder),
            }
        });
    }
}

fn span(lower: Value, upper: Value, builder: &mut Builder) -> Value {
    let end = builder.apply(Arith::MaxSI, &[lower, upper]);
    builder.apply(Arith::SubI, &[end, lower])
}

fn trips([lower, upper, step]: [Value; 3], builder: &mut Builder) -> Value {
    let span = span(lower, upper, builder);
    builder.apply(Arith::CeilDivSI, &[span, step])
}

fn bounds_of(op: &Op) -> [Value; 3] {
    [0, 1, 2].map(|nth| op.operands[nth])
}

/// Deals strips of trips to the threads in turn. `place` gets the loop over one strip.
fn share(
    mut op: Op,
    strip: i64,
    threads: u32,
    builder: &mut Builder,
    place: impl FnOnce(Op, &mut Builder),
) {
    let ([lower, upper, step], workers) = (bounds_of(&op), builder.index(threads.into()));
    let strip = if strip > 0 {
        builder.index(strip)
    } else {
        let (all, one) = (trips([lower, upper, step], builder), builder.index(1));
        let share = builder.apply(Arith::CeilDivSI, &[all, workers]);
        builder.apply(Arith::MaxSI, &[share, one])
    };
    let length = builder.apply(Arith::MulI, &[strip, step]);
    let round = builder.apply(Arith::MulI, &[length, workers]);
    let (thread, mut own) = (Value::new(Type::index()), Builder::at(builder.span));
    let skipped = own.apply(Arith::MulI, &[thread, length]);
    // Strips are counted from zero, since an index past the range may not fit the type.
    let all = span(lower, upper, builder);
    own.for_loop([skipped, all, round], &[], |inner, done, _| {
        let start = inner.apply(Arith::AddI, &[lower, done]);
        let left = inner.apply(Arith::SubI, &[all, done]);
        let taken = inner.apply(Arith::MinSI, &[length, left]);
        [op.operands[0], op.operands[1]] = [start, inner.apply(Arith::AddI, &[start, taken])];
        op.attributes.insert(RUNS.into(), Attr::Unit);
        place(op, inner);
        vec![]
    });
    own.ops
        .last_mut()
        .into_iter()
        .for_each(|op| _ = op.attributes.insert(FALLBACK.into(), Attr::Unit));
    let mut region = forall(&[Range::up_to(Mixed::Static(threads.into()))], vec![thread], own.ops);
    region.attributes.extend([THREADED, RESHAPED].map(|mark| (mark.into(), Attr::Unit)));
    builder.push(region);
}

/// A loop whose body is cut at each inner loop, and put inside it.
struct Sinker {
    /// The loop, without its body.
    model: Op,
    /// What differs from trip to trip.
    varying: FxHashSet<Value>,
    /// The ops that only compute from the index, in order. Each piece repeats them.
    repeated: Vec<Op>,
    /// Any other value that outlives its piece has an element for each trip in one of these.
    arrays: ValueMap,
    trips: Value,
    allocations: Builder,
    /// The ops with effects that are still to come before the one cut, if there is only one.
    split: Option<i64>,
}

/// With `split`, the body is cut only there.
fn sink(mut op: Op, split: Option<i64>, builder: &mut Builder) {
    let body = op.body().without_terminator().to_vec();
    let is_scalar = |op: &Op| op.results.iter().all(|result| is_plain(result.ty()));
    if body.iter().any(|op| op.any(&|op| !is_scalar(op))) {
        return builder.ops.push(op);
    }
    op.body_mut().ops.drain(..body.len());
    op.attributes.insert(RESHAPED.into(), Attr::Unit);
    let mut sinker = Sinker {
        varying: FxHashSet::from_iter([index_of(&op)]),
        trips: trips(bounds_of(&op), builder),
        model: op,
        repeated: vec![],
        split,
        arrays: ValueMap::default(),
        allocations: Builder::at(builder.span),
    };
    let mut inner = Builder::at(builder.span);
    sinker.block(body, &[], &mut inner);
    let frees: Vec<Op> = sinker.allocations.ops.iter().map(|op| free(op.results[0])).collect();
    builder.ops.extend(sinker.allocations.ops.into_iter().chain(inner.ops).chain(frees));
}

impl Sinker {
    fn array(&mut self, value: Value) -> Value {
        let (trips, builder) = (Mixed::Dynamic(self.trips), &mut self.allocations);
        *self.arrays.entry(value).or_insert_with(|| {
            let op = alloc(Type::memref(&[None], value.ty()), &[trips], builder);
            builder.value(op)
        })
    }

    /// At the end, each first value of `moves` is stored in the array of the second.
    fn block(&mut self, ops: Vec<Op>, moves: &[(Value, Value)], builder: &mut Builder) {
        let mut last_uses = ValueMap::default();
        for (position, op) in ops.iter().enumerate() {
            last_uses.extend(uses(op).into_iter().map(|value| (value, position)));
        }
        last_uses.extend(moves.iter().map(|&(from, _)| (from, ops.len())));
        let outliving = |piece: &[Op], position: usize| {
            let is_used = |value: &&Value| last_uses.get(value).is_some_and(|&at| at >= position);
            Vec::from_iter(
                piece.iter().flat_map(|op| &op.results).filter(is_used).map(|&it| (it, it)),
            )
        };
        let mut piece: Vec<Op> = vec![];
        for (position, mut op) in ops.into_iter().enumerate() {
            let is_repeated = |value: &Value| {
                *value == index_of(&self.model)
                    || self.repeated.iter().any(|op| op.results.contains(value))
            };
            let is_fixed = |value: &Value| !self.varying.contains(value);
            if is_speculable(&op) && op.operands.iter().all(is_fixed) {
                builder.ops.push(op);
            } else if is_speculable(&op)
                && op.operands.iter().all(|v| is_fixed(v) || is_repeated(v))
            {
                self.varying.extend(&op.results);
                self.repeated.push(op);
            } else if self.split.is_none()
                && op.is(Scf::For)
                && !Policy::is_stated(&op)
                && op.operands[..3].iter().all(is_fixed)
            {
                let carried = op.body_mut().args.split_off(1);
                let kept = outliving(&piece, position).into_iter();
                let inits = op.operands.split_off(3).into_iter().zip(carried.iter().copied());
                let moves: Vec<_> = kept.chain(inits).collect();
                self.piece(std::mem::take(&mut piece), &moves, builder);
                self.varying.extend(carried.iter().chain(&op.results));
                for (result, &value) in std::mem::take(&mut op.results).into_iter().zip(&carried) {
                    let array = self.array(value);
                    self.arrays.insert(result, array);
                }
                let mut body = std::mem::take(&mut op.body_mut().ops);
                let nexts = body.pop().map(|last| last.operands).unwrap_or_default();
                let (mut inner, in_scope) = (Builder::at(op.span), self.repeated.len());
                self.block(body, &Vec::from_iter(nexts.into_iter().zip(carried)), &mut inner);
                self.repeated.truncate(in_scope);
                inner.push(Op::new(Scf::Yield, &[], &[]));
                op.body_mut().ops = inner.ops;
                builder.ops.push(op);
            } else {
                self.varying.extend(&op.results);
                let has_effects = !op.effects().is_pure();
                piece.push(op);
                self.split.iter_mut().for_each(|left| *left -= i64::from(has_effects));
                if has_effects && self.split == Some(0) {
                    let kept = outliving(&piece, position + 1);
                    self.piece(std::mem::take(&mut piece), &kept, builder);
                }
            }
        }
        self.piece(piece, moves, builder);
    }

    /// One loop over all trips.
    fn piece(&mut self, ops: Vec<Op>, moves: &[(Value, Value)], builder: &mut Builder) {
        if ops.is_empty() && moves.is_empty() {
            return;
        }
        let mut mapping = ValueMap::default();
        let mut op = self.model.duplicate(&mut mapping);
        let ([lower, _, step], mut body) = (bounds_of(&op), Builder::at(op.span));
        let distance = body.apply(Arith::SubI, &[index_of(&op), lower]);
        let trip = body.apply(Arith::FloorDivSI, &[distance, step]);
        body.ops.extend(self.repeated.iter().map(|op| op.duplicate(&mut mapping)));
        let own: FxHashSet<&Value> = ops.iter().flat_map(|op| &op.results).collect();
        for value in ops.iter().flat_map(uses).chain(moves.iter().map(|&(from, _)| from)) {
            if let Some(&array) = self.arrays.get(&value).filter(|_| !own.contains(&value)) {
                let load = || body.value(Op::new(MemRef::Load, &[array, trip], &[value.ty()]));
                mapping.entry(value).or_insert_with(load);
            }
        }
        body.ops.extend(ops.iter().map(|op| op.duplicate(&mut mapping)));
        for &(from, to) in moves {
            let (value, array) = (*mapping.get(&from).unwrap_or(&from), self.array(to));
            body.push(Op::new(MemRef::Store, &[value, array, trip], &[]));
        }
        op.body_mut().ops.splice(0..0, body.ops);
        builder.ops.push(op);
    }
}
