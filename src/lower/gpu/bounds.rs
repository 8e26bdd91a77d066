//! Bounds the size of a kernel's own buffer by something that the host can work out.

use super::facts::Facts;
use super::indices::Indices;
use crate::ir::{Arith, Builder, Mixed, Op, OpKind, Value};
use Mixed::{Dynamic, Static};
use rustc_hash::FxHashSet;

/// A larger bound is more likely a limit on the input than a tile's size.
const MOST_PADDED_SIZE: i64 = 1 << 16;
/// How many definitions are followed. Each minimum or maximum among them may double the work.
const MOST_STEPS: u32 = 12;

/// Values, each with its factor.
type Sum = Vec<(Value, i64)>;

struct Bounds<'a> {
    facts: &'a Facts,
    inside: &'a FxHashSet<Value>,
    host: &'a mut Builder,
}

pub fn largest(
    facts: &Facts,
    size: Mixed,
    inside: &FxHashSet<Value>,
    host: &mut Builder,
) -> Option<Mixed> {
    let Dynamic(size) = size else { return Some(size) };
    let bound =
        facts.arithmetic.largest_size(size).filter(|&most| most <= MOST_PADDED_SIZE).map(Static);
    let bound = bound.or_else(|| Bounds { facts, inside, host }.of(vec![(size, 1)], MOST_STEPS))?;
    Some(host.most(bound, Static(0)))
}

fn with(sum: &Sum, terms: &[(Value, i64)]) -> Sum {
    let mut factors = indexmap::IndexMap::<Value, i64>::new();
    sum.iter()
        .chain(terms)
        .for_each(|&(value, factor)| *factors.entry(value).or_default() += factor);
    factors.into_iter().filter(|&(_, factor)| factor != 0).collect()
}

impl<'a> Bounds<'a> {
    fn spelled_out(&self, value: Value) -> Option<&'a Op> {
        use Arith::{AddI, MaxSI, MinSI, SubI};
        let op = self.facts.definitions.of(value).filter(|_| self.inside.contains(&value));
        op.filter(|op| {
            matches!(op.kind, OpKind::Arith(AddI | SubI | MinSI | MaxSI))
                || self.scale(op).is_some()
        })
    }

    /// The constant that the op multiplies by, if so small that no sum's factor can overflow.
    fn scale(&self, op: &Op) -> Option<i64> {
        let factor = op.is(Arith::MulI).then(|| self.facts.definitions.constant(op.operands[1]))?;
        factor.filter(|it| it.unsigned_abs() <= 16)
    }

    fn on_host(&mut self, sum: &Sum) -> Option<Mixed> {
        sum.iter().try_fold(Static(0), |total, &(value, factor)| {
            let value = self.facts.definitions.recompute(value, self.inside, self.host)?;
            Some(self.host.scaled(Dynamic(value), factor, total))
        })
    }

    /// With one loop's index at the end of its range.
    fn over_range(&mut self, mut sum: Sum, steps: u32) -> Option<Mixed> {
        let nth = sum
            .iter()
            .rposition(|(it, _)| self.inside.contains(it) && self.facts.ranges.contains_key(it))?;
        let (index, factor) = sum.remove(nth);
        let end = self.host.materialise(self.facts.ranges[&index][usize::from(factor > 0)]);
        self.of(with(&sum, &[(end, factor)]), steps)
    }

    /// A tile's size is often its end less its start. What the host cannot know cancels once both are spelled out.
    fn of(&mut self, mut sum: Sum, steps: u32) -> Option<Mixed> {
        if let known @ Some(_) = self.on_host(&sum) {
            return known;
        }
        let steps = steps.checked_sub(1)?;
        let spelled =
            sum.iter().enumerate().rev().find_map(|(nth, it)| Some((nth, self.spelled_out(it.0)?)));
        let Some((nth, op)) = spelled else { return self.over_range(sum, steps) };
        let factor = sum.remove(nth).1;
        let [a, b] = [0, 1].map(|nth| (op.operands[nth], factor));
        let scaled = (a.0, factor * self.scale(op).unwrap_or(1));
        let mut bound = |terms: &[(Value, i64)]| self.of(with(&sum, terms), steps);
        match op.kind {
            OpKind::Arith(Arith::AddI) => bound(&[a, b]),
            OpKind::Arith(Arith::SubI) => bound(&[a, (b.0, -factor)]),
            OpKind::Arith(Arith::MulI) => bound(&[scaled]),
            _ if op.is(Arith::MinSI) == (factor > 0) => bound(&[a]).or_else(|| bound(&[b])),
            _ => {
                let both = (bound(&[a])?, bound(&[b])?);
                Some(self.host.most(both.0, both.1))
            }
        }
    }
}
