//! Proofs by an SMT solver, of rules and of pairs of programs.

pub mod programs;
pub mod rules;
mod scalars;
mod sexp;
mod solver;
mod terms;
#[cfg(test)]
mod tests;

pub use scalars::Floats;
pub use solver::Solver;

use std::fmt;

/// What a proof rests on, or is limited to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Assumption {
    /// The rule makes no claim: what acts on its facts and offers is right whatever they say.
    OnlyProposes,
    /// The rule's facts have no meaning of their own, and the proofs of these rules cover what it matches.
    PartOf(Vec<String>),
    /// Rounding, overflow, infinities and NaNs are left out.
    Reals,
    /// These functions, which come from Rust, keep their contracts. Those are tested, and not proved.
    Contracts(Vec<String>),
    /// Operands are defined, and integers have 1, 2, 3, 8, 16, 32 or 64 bits.
    UsualScalars,
    /// No run-time size of an argument is larger.
    Sizes(i64),
    /// No loop whose trips depend on the input runs more.
    Trips(usize),
    /// No `bitcast` or `copysign` reads the bits of a NaN, which are unspecified.
    NoBitsOfNan,
    /// Memref arguments do not overlap.
    NoOverlap,
    /// The proof of a rule holds only under this condition.
    Bound(String),
}

impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OnlyProposes => write!(f, "it only proposes"),
            Self::PartOf(rules) => write!(f, "as a part of {}", rules.join(", ")),
            Self::Reals => write!(f, "over the reals"),
            Self::Contracts(functions) => {
                write!(f, "given the contracts of {}", functions.join(", "))
            }
            Self::UsualScalars => {
                write!(f, "for defined operands, and integers of 1, 2, 3, 8, 16, 32 or 64 bits")
            }
            Self::Sizes(most) => write!(f, "for run-time sizes up to {most}"),
            Self::Trips(most) => {
                write!(f, "for up to {most} trips of each loop that depends on the input")
            }
            Self::NoBitsOfNan => write!(f, "where no op reads the bits of a NaN"),
            Self::NoOverlap => write!(f, "where memref arguments do not overlap"),
            Self::Bound(condition) => write!(f, "{condition}"),
        }
    }
}
