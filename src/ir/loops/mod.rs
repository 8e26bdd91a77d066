//! What is stated about an `scf.for`, and what can be proved of it.

mod read_ahead;
mod reshape;
mod siblings;

pub use read_ahead::ReadAhead;
pub use reshape::{Reshape, dead_carried, invariants, ragged_sizes};
pub use siblings::next_sibling;

use super::{Arith, Attr, MemRef, Op, OpKind, Scf, Value, ValueMap};
use crate::{Error, Result};
use rustc_hash::FxHashSet;

/// Marks loops whose schedule is already chosen.
pub const SCHEDULED: &str = "nestegg.scheduled";
const UNROLL: &str = "nestegg.unroll";
const PIPELINE: &str = "nestegg.pipeline";
const SCHEDULE: &str = "nestegg.schedule";
pub const MAX_DEPTH: u64 = 65_535;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Factor {
    Copies(u64),
    Full,
}

/// How the ops of unrolled copies are ordered.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::EnumString,
    strum::Display,
)]
#[strum(serialize_all = "lowercase")]
pub enum Order {
    #[default]
    Linear,
    Interleaved,
    Recurrence,
}

/// The default states nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Policy {
    pub depth: Option<u64>,
    pub factor: Option<Factor>,
    pub order: Option<Order>,
}

impl Policy {
    pub fn of(op: &Op) -> Result<Self> {
        fn read<T>(
            op: &Op,
            name: &str,
            wanted: &str,
            decode: impl Fn(&Attr) -> Option<T>,
        ) -> Result<Option<T>> {
            let refused = || Error::at(op.span, format!("`{name}` must be {wanted}"));
            op.attr(name).map(|attr| decode(attr).ok_or_else(refused)).transpose()
        }
        let natural = |attr: &Attr| u64::try_from(attr.as_int()?).ok();
        Ok(Self {
            depth: read(op, PIPELINE, "a depth from 1 to 65535", |attr| {
                natural(attr).filter(|depth| (1..=MAX_DEPTH).contains(depth))
            })?,
            factor: read(
                op,
                UNROLL,
                "\"full\" or a factor that is not negative",
                |attr| match attr.as_str() {
                    Some("full") => Some(Factor::Full),
                    _ => natural(attr).map(Factor::Copies),
                },
            )?,
            order: read(op, SCHEDULE, "\"linear\", \"interleaved\" or \"recurrence\"", |attr| {
                attr.as_str()?.parse().ok()
            })?,
        })
    }

    pub fn is_stated(op: &Op) -> bool {
        [UNROLL, PIPELINE, SCHEDULE].iter().any(|name| op.attr(name).is_some())
    }

    /// Replaces the loop's policy.
    pub fn attach(self, op: &mut Op) {
        let factor = self.factor.map(|factor| match factor {
            Factor::Copies(copies) => Attr::i64(copies as i64),
            Factor::Full => Attr::String("full".into()),
        });
        let depth = self.depth.map(|depth| Attr::i64(depth as i64));
        let order = self.order.map(|order| Attr::String(order.to_string()));
        for (name, attr) in [(UNROLL, factor), (PIPELINE, depth), (SCHEDULE, order)] {
            match attr {
                Some(attr) => op.attributes.insert(name.into(), attr),
                None => op.attributes.remove(name),
            };
        }
    }
}

pub fn is_fence(op: &Op) -> bool {
    op.kind.name() == "scf.schedule.fence"
}

pub fn is_unsigned(op: &Op) -> bool {
    op.attr("unsignedCmp").is_some()
}

/// A loop's induction variable, which also identifies the loop.
pub fn index_of(op: &Op) -> Value {
    op.body().args[0]
}

pub fn is_innermost(op: &Op) -> bool {
    !op.body().ops.iter().any(|op| op.any(&|op| op.is(Scf::For) || op.is(Scf::While)))
}

/// The op and all that are nested in it.
pub fn size(op: &Op) -> u64 {
    let mut count = 0;
    op.walk(&mut |_| count += 1);
    count
}

/// The operands of the op and of all that are nested in it.
pub fn uses(op: &Op) -> Vec<Value> {
    let mut values = vec![];
    op.walk(&mut |op| values.extend(&op.operands));
    values
}

/// Whether each op of the block depends on the seeds.
pub fn dependents(ops: &[Op], seeds: &[Value]) -> Vec<bool> {
    let mut tainted: FxHashSet<Value> = seeds.iter().copied().collect();
    let depends = |op: &Op| {
        let depends = uses(op).iter().any(|value| tainted.contains(value));
        tainted.extend(op.results.iter().filter(|_| depends));
        depends
    };
    ops.iter().map(depends).collect()
}

/// Whether each op of the block is a root, or computes something that a root or `wanted` needs.
/// What an op needs in turn is not followed where `stops` holds.
pub fn needed(
    ops: &[Op],
    wanted: &[Value],
    is_root: impl Fn(usize) -> bool,
    stops: impl Fn(usize) -> bool,
) -> (Vec<bool>, FxHashSet<Value>) {
    let (mut flags, mut live) =
        (vec![false; ops.len()], wanted.iter().copied().collect::<FxHashSet<_>>());
    for (position, op) in ops.iter().enumerate().rev().filter(|(position, _)| !stops(*position)) {
        flags[position] =
            is_root(position) || op.results.iter().any(|result| live.contains(result));
        if flags[position] {
            live.extend(uses(op));
        }
    }
    (flags, live)
}

/// What a function's ops say about its values.
#[derive(Default)]
pub struct Known {
    constants: ValueMap<i64>,
    /// The allocation or the function's argument that a memref is a view of.
    roots: ValueMap,
    arguments: Vec<Value>,
    used: FxHashSet<Value>,
}

impl Known {
    pub fn of(function: &Op) -> Self {
        let entry = function.blocks().next().filter(|_| function.attr("function_type").is_some());
        let arguments = entry.map_or(vec![], |entry| entry.args.clone());
        let mut known = Self {
            roots: arguments.iter().map(|arg| (*arg, *arg)).collect(),
            arguments,
            ..Self::default()
        };
        function.walk(&mut |op| {
            use MemRef::*;
            known.used.extend(&op.operands);
            match op.kind {
                OpKind::Arith(Arith::Constant) => {
                    known.constants.extend(op.int("value").map(|value| (op.results[0], value)))
                }
                OpKind::MemRef(Alloc | Alloca) => {
                    known.roots.extend([(op.results[0], op.results[0])])
                }
                OpKind::MemRef(Subview | Cast | ExpandShape | CollapseShape | ReinterpretCast) => {
                    known.roots.extend(
                        known.roots.get(&op.operands[0]).map(|root| (op.results[0], *root)),
                    );
                }
                _ => {}
            }
        });
        known
    }

    pub fn constant(&self, value: Value) -> Option<i64> {
        self.constants.get(&value).copied()
    }

    /// A loop's lower bound, upper bound or step, as the loop reads it.
    pub fn bound(&self, op: &Op, position: usize) -> Option<i128> {
        let value = op.operands[position];
        let (number, width) =
            (i128::from(self.constant(value)?), value.ty().width().filter(|width| *width <= 64)?);
        let unused = 128 - width;
        Some(if is_unsigned(op) { number & ((1 << width) - 1) } else { number << unused >> unused })
    }

    pub fn trips(&self, op: &Op) -> Option<u64> {
        let span = (self.bound(op, 1)? - self.bound(op, 0)?).max(0) as u64;
        Some(span.div_ceil(self.bound(op, 2).filter(|step| *step > 0)? as u64))
    }

    /// Arguments may alias one another, but not what the function allocates.
    pub fn are_disjoint(&self, a: Value, b: Value) -> bool {
        let (Some(a), Some(b)) = (self.roots.get(&a), self.roots.get(&b)) else { return false };
        a != b && !(self.arguments.contains(a) && self.arguments.contains(b))
    }
}
