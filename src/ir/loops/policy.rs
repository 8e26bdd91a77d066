//! The attributes that say how a loop is to be unrolled and pipelined.

use crate::ir::{Attr, Op};
use crate::{Error, Result};

/// Marks loops whose schedule is already chosen.
pub const SCHEDULED: &str = "nestegg.scheduled";
/// Marks a scheduled loop that LLVM should not unroll either.
pub const ROLLED: &str = "nestegg.rolled";
/// Marks an `scf.forall` whose iterations are shared among threads.
pub const THREADED: &str = "nestegg.threaded";
/// Marks a threaded loop in which a thread that is done takes over the iterations of others.
pub const BALANCED: &str = "nestegg.balanced";
/// The most pieces in which a balanced loop hands out one thread's share. The last holds the rest up by under 2%.
pub const CHUNKS: i64 = 64;
/// The counter that hands them out has two cache lines to itself, since a core may fetch lines in pairs.
pub const COUNTER_BYTES: i64 = 128;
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
