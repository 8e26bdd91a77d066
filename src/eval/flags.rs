//! What an op's flags promise, and how it rounds. A broken promise gives an undefined value.

use crate::ir::{Attr, FloatKind, Op, Rounding};

#[derive(Clone, Copy, Debug, Default)]
pub struct Flags {
    pub no_signed_wrap: bool,
    pub no_unsigned_wrap: bool,
    /// A division or a shift drops no bit that is set.
    pub exact: bool,
    pub non_negative: bool,
    pub no_nans: bool,
    pub no_infinities: bool,
    /// It may be regrouped, contracted or approximated.
    pub may_round_otherwise: bool,
    pub rounding: Rounding,
}

impl Flags {
    pub fn of(op: &Op) -> Self {
        let lists = |property, flag| {
            let flags = op.attr(property).and_then(Attr::parameters);
            flags.is_some_and(|flags| flags.split(',').any(|stated| stated == flag))
        };
        let assumes = |flag| lists("fastmath", flag) || lists("fastmath", "fast");
        Self {
            no_signed_wrap: lists("overflowFlags", "nsw"),
            no_unsigned_wrap: lists("overflowFlags", "nuw"),
            exact: op.attr("isExact").is_some(),
            non_negative: op.attr("nonNeg").is_some(),
            no_nans: assumes("nnan"),
            no_infinities: assumes("ninf"),
            may_round_otherwise: ["reassoc", "contract", "afn", "arcp"].into_iter().any(assumes),
            rounding: Rounding::of(op),
        }
    }

    /// Whether the op promises to meet no such operand or result.
    pub fn rules_out(self, value: f64) -> bool {
        self.no_nans && value.is_nan() || self.no_infinities && value.is_infinite()
    }
}

impl Rounding {
    pub fn to_bits(self, kind: FloatKind, value: f64) -> u64 {
        let nearest = kind.to_bits(value);
        if value.is_nan() || kind.value_of(nearest) == value {
            return nearest;
        }
        // Floats of one sign are numbered in the order of their sizes, up to infinity.
        let inner = nearest - u64::from(kind.value_of(nearest).abs() > value.abs());
        let is_tie = kind.value_of(inner).midpoint(kind.value_of(inner + 1)) == value;
        match self {
            Self::Downward => inner + u64::from(value < 0.0),
            Self::Upward => inner + u64::from(value > 0.0),
            Self::TowardZero => inner,
            Self::ToNearestAway if is_tie => inner + 1,
            Self::ToNearestAway | Self::ToNearestEven => nearest,
        }
    }
}
