//! Proves that one program refines another, or finds an input that sampling misses.

use super::explore::Explorer;
use super::refinement::{counterpart, differs, entry_points};
use super::{Checker, Counterexample, Verdict};
use crate::eval::Number;
use crate::prove::programs::{Attempt, Finding, Pair};
use crate::prove::{Assumption, Floats, Solver};
use crate::{Array, Function, Module, Result};
use std::collections::BTreeSet;
use std::fmt;

/// The bounds on run-time sizes and on trips, from the widest.
const BOUNDS: [(Option<i64>, usize); 3] = [(None, 16), (Some(256), 8), (Some(4), 4)];

/// A pair has the time of this many questions, from when its sampling starts.
const MOST_QUESTIONS: u32 = 4;

/// What the solver made of a claim.
#[derive(Debug)]
pub enum Proof {
    Proved(Vec<Assumption>),
    /// The interpreter has confirmed it.
    Refuted(Box<Counterexample>),
    /// With the reason.
    Unknown(String),
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Proved(assumptions) => {
                f.write_str("proved")?;
                assumptions.iter().try_for_each(|assumption| write!(f, "; {assumption}"))
            }
            Self::Refuted(found) => write!(f, "refuted: {}", found.cause),
            Self::Unknown(reason) => write!(f, "unknown: {reason}"),
        }
    }
}

impl Checker {
    /// As [`Checker::pair`], and then for every input. It takes z3.
    ///
    /// ```
    /// use nestegg::{Checker, Module, Proof};
    ///
    /// let doubled = |op: &str, by: &str| {
    ///     let text = format!(
    ///         "func.func @f(%x: i32) -> i32 {{
    ///            %by = arith.constant {by} : i32
    ///            %r = arith.{op} %x, %by : i32
    ///            return %r : i32
    ///          }}"
    ///     );
    ///     Module::parse("f.mlir", &text)
    /// };
    /// let proof = Checker::default().prove_pair(&doubled("muli", "2")?, &doubled("shli", "1")?)?;
    /// assert!(matches!(proof, Proof::Proved(assumptions) if assumptions.is_empty()));
    /// # Ok::<(), nestegg::Error>(())
    /// ```
    pub fn prove_pair(&self, original: &Module, other: &Module) -> Result<Proof> {
        let time = self.solver_time.saturating_mul(MOST_QUESTIONS);
        let solver = Solver::find(self.solver_time)?.within(time);
        // The samples also hold the two to what no formula says: the calling convention, aliases and overflow.
        let cases = match self.pair(original, other)? {
            Verdict::Agrees(cases) => cases,
            Verdict::Differs(found) => return Ok(Proof::Refuted(found)),
        };
        let (functions, mut assumptions, mut unknown) =
            (entry_points(original), BTreeSet::new(), None);
        for &function in &functions {
            match self.prove_function(
                &solver,
                function,
                counterpart(function, functions.len() == 1, other)?,
            ) {
                Proof::Proved(more) => assumptions.extend(more),
                Proof::Unknown(why) => {
                    _ = unknown.get_or_insert(format!(
                        "@{}: {why}; {cases} valid cases agree",
                        function.name()
                    ))
                }
                refuted => return Ok(refuted),
            }
        }
        Ok(unknown.map_or(Proof::Proved(Vec::from_iter(assumptions)), Proof::Unknown))
    }

    pub(super) fn prove_function(
        &self,
        solver: &Solver,
        original: Function,
        other: Function,
    ) -> Proof {
        let pair =
            Pair { original, other, donate: self.options.donate, allow_leaks: self.allow_leaks };
        let has_floats = |function: Function| {
            function
                .parent
                .any(&|op| op.results.iter().any(|it| it.ty().element().float_kind().is_some()))
        };
        let views: &[Floats] = match has_floats(original) || has_floats(other) {
            true if self.options.fast_math => &[Floats::Reals, Floats::Opaque],
            true => &[Floats::Opaque, Floats::Ieee],
            false => &[Floats::Ieee],
        };
        let mut reason = None;
        for (most_size, most_trips) in BOUNDS {
            for &floats in views {
                if solver.is_out_of_time() {
                    return Proof::Unknown(
                        reason.unwrap_or("the time for the pair ran out".into()),
                    );
                }
                let why = match pair.ask(solver, Attempt { floats, most_size, most_trips }) {
                    Ok(Finding::Refines(assumptions)) => {
                        return Proof::Proved(Vec::from_iter(assumptions));
                    }
                    Ok(Finding::Suspect(inputs)) => {
                        match self.confirmed(original, other, &inputs) {
                            Some(found) => return Proof::Refuted(found),
                            None => {
                                "the interpreter finds no difference on the input that z3 suspects"
                                    .into()
                            }
                        }
                    }
                    Ok(Finding::Nothing(why)) => why.into(),
                    Err(error) => error.to_string(),
                };
                // That opaque floats prove nothing is no news.
                reason = reason.filter(|_| floats == Floats::Opaque).or(Some(why));
            }
            if !pair.has_bounds() {
                break;
            }
        }
        Proof::Unknown(reason.unwrap_or_default())
    }

    /// The elements that the solver left open are tried as zeros, and as ones.
    fn confirmed(
        &self,
        original: Function,
        other: Function,
        inputs: &[Array],
    ) -> Option<Box<Counterexample>> {
        let mut explorer = Explorer::new(self, original, &[]);
        explorer.run.any_results = true;
        [0, 1].into_iter().find_map(|filler: u8| {
            let mut inputs = inputs.to_vec();
            for Array { element, cells, .. } in &mut inputs {
                let bits = Number::of(*element)
                    .ok()?
                    .float
                    .map_or(filler.into(), |kind| kind.to_bits(filler.into()));
                cells.iter_mut().for_each(|cell| *cell = cell.or(Some(bits)));
            }
            let case = explorer.case(inputs, explorer.run.clone()).ok()?;
            let cause =
                case.check(other, self.tolerance()).err().filter(|cause| !cause.undecided)?;
            Some(differs(case, other, &cause))
        })
    }
}
