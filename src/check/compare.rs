//! Whether a function refines another on one input.

use crate::ir::{Bufferization, FloatKind, Op};
use crate::{Array, Error, Executable, Function, Outcome, Result, RunOptions};

/// How far floats may differ, in units of the type's epsilon times one more than the value's size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tolerance {
    /// The same bits, except that any NaN stands for any other.
    Exact,
    /// The C library's functions against the interpreter's.
    Library,
    FastMath,
    /// As `FastMath`, with the array's median size added to the value's: in a long sum that cancels,
    /// the error follows the terms and not the result.
    Cancelling,
    /// As `Cancelling`, with the median of what is not zero: a rectifier hides half of the sums.
    Rectified,
}

impl Tolerance {
    fn epsilons(self) -> f64 {
        match self {
            Self::Exact => 0.0,
            Self::Library => 64.0,
            Self::FastMath | Self::Cancelling | Self::Rectified => 2048.0,
        }
    }
}

/// An input on which the original is defined, and what it does there.
#[derive(Clone, Debug)]
pub struct Case<'m> {
    pub(super) function: Function<'m>,
    pub(super) inputs: Vec<Array>,
    pub(super) options: RunOptions,
    pub(super) allow_leaks: bool,
    pub expected: Outcome,
}

impl Case<'_> {
    /// Interprets a form of the original that may be at a later stage.
    pub fn check(&self, other: Function, tolerance: Tolerance) -> Result<Outcome> {
        let outcome = other.interpret_as(&self.function, &self.inputs, &self.options);
        outcome
            .and_then(|outcome| self.compare(outcome, tolerance))
            .map_err(|error| self.blame(error))
    }

    /// Interprets another program on this input, whatever it returns and however it does.
    pub fn run(&self, other: Function) -> Result<Outcome> {
        other.interpret(&self.inputs, &self.options)
    }

    /// Passes at once where arguments alias, which a native run cannot arrange.
    pub fn check_native(&self, executable: &Executable, tolerance: Tolerance) -> Result<()> {
        if self.options.alias_memrefs {
            return Ok(());
        }
        let outcome =
            executable.run(&self.inputs).and_then(|(outcome, _)| self.compare(outcome, tolerance));
        outcome.map(drop).map_err(|error| self.blame(error))
    }

    fn blame(&self, error: Error) -> Error {
        let describe = |input: &Array| {
            if input.shape.is_empty() {
                input.to_string()
            } else {
                format!("sizes {:?}", input.shape)
            }
        };
        let inputs: Vec<String> = self.inputs.iter().map(describe).collect();
        let aliased = if self.options.alias_memrefs { ", memrefs aliased" } else { "" };
        let message = format!("@{}({}){aliased}: {error}", self.function.name(), inputs.join(", "));
        if error.undecided { Error::undecided(message) } else { Error::new(message) }
    }

    fn compare(&self, outcome: Outcome, tolerance: Tolerance) -> Result<Outcome> {
        let expected = &self.expected;
        if let (Some(leak), None, false) = (&outcome.leak, &expected.leak, self.allow_leaks) {
            return Err(leak.clone());
        }
        if outcome.results.len() != expected.results.len() {
            return Err(Error::new("the number of results differs"));
        }
        for (position, (want, got)) in expected.results.iter().zip(&outcome.results).enumerate() {
            compare(want, got, tolerance)
                .map_err(|why| Error::new(format!("result {position} {why}")))?;
        }
        // A writable `to_tensor` gives its buffer away, so what that holds afterwards is unspecified.
        let gives_away = |op: &Op| op.is(Bufferization::ToTensor) && op.attr("writable").is_some();
        if !self.function.parent.any(&gives_away) {
            for ((position, want), (_, got)) in expected.memrefs.iter().zip(&outcome.memrefs) {
                compare(want, got, tolerance)
                    .map_err(|why| Error::new(format!("argument {position} {why}")))?;
            }
        }
        match expected.reads.symmetric_difference(&outcome.reads).next() {
            Some((argument, element)) => Err(Error::new(format!(
                "only one of the two reads element {element} of argument {argument}"
            ))),
            None => Ok(outcome),
        }
    }
}

/// The memory that an array takes.
pub fn bytes_of(array: &Array) -> u64 {
    array.cells.len() as u64 * array.element.bytes().unwrap_or(0)
}

pub fn compare(want: &Array, got: &Array, tolerance: Tolerance) -> std::result::Result<(), String> {
    if want.shape != got.shape {
        return Err(format!("has sizes {:?}, not {:?}", got.shape, want.shape));
    }
    let float = want.element.float_kind();
    let floor = match float {
        Some(kind) if tolerance == Tolerance::Cancelling => 1.0 + median_size(kind, want, 0.0),
        Some(kind) if tolerance == Tolerance::Rectified => {
            1.0 + median_size(kind, want, f64::MIN_POSITIVE)
        }
        _ => 1.0,
    };
    let agrees = |position: &usize| match (want.cells[*position], got.cells[*position]) {
        (None, _) => true,
        (_, None) => false,
        (Some(a), Some(b)) => {
            a == b || float.is_some_and(|kind| close(kind, a, b, tolerance, floor))
        }
    };
    let mut wrong = (0..want.cells.len()).filter(|position| !agrees(position));
    let Some(first) = wrong.next() else { return Ok(()) };
    let (is, not) = (got.show(got.cells[first]), want.show(want.cells[first]));
    Err(format!(
        "has {is} for {not} at element {first} of sizes {:?}, and differs at {} more",
        want.shape,
        wrong.count()
    ))
}

fn median_size(kind: FloatKind, array: &Array, least: f64) -> f64 {
    let sizes = array.cells.iter().flatten().map(|bits| kind.value_of(*bits).abs());
    let mut sizes: Vec<f64> = sizes.filter(|size| size.is_finite() && *size >= least).collect();
    let Some(last) = sizes.len().checked_sub(1) else { return 0.0 };
    *sizes.select_nth_unstable_by(last / 2, f64::total_cmp).1
}

fn close(kind: FloatKind, a: u64, b: u64, tolerance: Tolerance, floor: f64) -> bool {
    let (x, y) = (kind.value_of(a), kind.value_of(b));
    let epsilon = kind.value_of(kind.to_bits(1.0) + 1) - 1.0;
    // The narrow types would otherwise be allowed to differ by more than their value.
    let slack = (tolerance.epsilons() * epsilon).min(0.125);
    x.is_nan() && y.is_nan()
        || slack > 0.0 && x.is_finite() && (x - y).abs() <= slack * (floor + x.abs())
}
