//! Compares arrays, within what rounding can do to them.

use crate::Array;
use crate::ir::FloatKind;

/// The noisy runs after which what none of them explains is a difference. Each is at least as
/// likely as not to explain a given element of a right program.
const PROBES: u64 = 24;
/// How much farther than any noisy run a right program may stray.
const MARGIN: f64 = 2.0;

/// What a comparison that found no difference is worth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agreement {
    Shown,
    /// Rounding or overflow could have made anything of every element.
    Vacuous,
}

/// What a noisy run gave.
pub enum Probed<T = Vec<Array>> {
    Gave(T),
    /// It met nothing that may go otherwise.
    Same,
    /// Noise took it where it is undefined.
    Failed,
}

impl<T> Probed<T> {
    pub fn and_then<U>(self, convert: impl FnOnce(T) -> Option<U>) -> Probed<U> {
        match self {
            Self::Gave(value) => convert(value).map_or(Probed::Failed, Probed::Gave),
            Self::Same => Probed::Same,
            Self::Failed => Probed::Failed,
        }
    }
}

/// How far the noisy runs so far have strayed from the exact one.
#[derive(Clone, Debug, Default)]
pub struct Spread {
    /// For each element of each array; `None` where all have given the same bits.
    reaches: Vec<Vec<Option<f64>>>,
    runs: u64,
    is_complete: bool,
    has_failed: bool,
}

fn is_same(float: Option<FloatKind>, a: u64, b: u64) -> bool {
    a == b || float.is_some_and(|kind| kind.value_of(a).is_nan() && kind.value_of(b).is_nan())
}

/// An infinity is at no distance from a NaN, but only a probe that shows one lets it stand for that.
fn distance(float: Option<FloatKind>, want: u64, got: u64) -> f64 {
    match float.map(|kind| (kind.value_of(want), kind.value_of(got))) {
        Some((want, got)) if want.is_finite() && got.is_finite() => (want - got).abs(),
        Some((want, got)) if want.is_nan() && got.is_infinite() => 0.0,
        _ => f64::INFINITY,
    }
}

impl Spread {
    /// Makes noisy runs only while some element needs them. An error has the position of the array.
    pub fn compare(
        &mut self,
        want: &[&Array],
        got: &[&Array],
        mut probe: impl FnMut(u64) -> Probed,
    ) -> Result<Agreement, (usize, String)> {
        let pairs = || want.iter().zip(got).enumerate();
        for (nth, (want, got)) in pairs() {
            want.check_sizes_of(got).map_err(|why| (nth, why))?;
        }
        while pairs().any(|(nth, (want, got))| self.unexplained(nth, want, got).next().is_some()) {
            if self.has_failed {
                return Ok(Agreement::Vacuous);
            }
            if self.is_complete {
                let describe = |(nth, (want, got)): (usize, (&&Array, &&Array))| {
                    let wrong = self.unexplained(nth, want, got);
                    Some((nth, want.describe_difference(got, wrong, |at| self.allowance(nth, at))?))
                };
                return pairs().find_map(describe).map_or(Ok(Agreement::Vacuous), Err);
            }
            match probe(self.runs) {
                Probed::Gave(arrays) => self.widen(want, &arrays),
                Probed::Same => self.is_complete = true,
                Probed::Failed => self.has_failed = true,
            }
            self.runs += 1;
            self.is_complete |= self.runs == PROBES;
        }
        let is_empty = want.iter().all(|want| want.cells.iter().all(Option::is_none));
        let is_shown = is_empty || pairs().any(|(nth, (want, got))| self.pins(nth, want, got));
        Ok(if is_shown { Agreement::Shown } else { Agreement::Vacuous })
    }

    pub fn runs(&self) -> u64 {
        self.runs
    }

    fn reach(&self, nth: usize, at: usize) -> Option<f64> {
        self.reaches.get(nth)?[at]
    }

    fn widen(&mut self, want: &[&Array], noisy: &[Array]) {
        if self.runs == 0 {
            self.reaches = want.iter().map(|want| vec![None; want.cells.len()]).collect();
        }
        for ((reaches, want), noisy) in self.reaches.iter_mut().zip(want).zip(noisy) {
            self.has_failed |= want.shape != noisy.shape;
            let float = want.element.part().float_kind();
            for ((reach, want), noisy) in reaches.iter_mut().zip(&want.cells).zip(&noisy.cells) {
                let strayed = match (*want, *noisy) {
                    (Some(a), Some(b)) if is_same(float, a, b) => continue,
                    (Some(a), Some(b)) => distance(float, a, b),
                    _ => f64::INFINITY,
                };
                *reach = Some(strayed.max(reach.unwrap_or(0.0)));
            }
        }
    }

    /// The positions at which the arrays differ by more than the noisy runs explain.
    fn unexplained(&self, nth: usize, want: &Array, got: &Array) -> impl Iterator<Item = usize> {
        let float = want.element.part().float_kind();
        (0..want.cells.len()).filter(move |&at| match (want.cells[at], got.cells[at]) {
            (None, _) => false,
            (Some(a), Some(b)) if is_same(float, a, b) => false,
            (Some(a), b) => self.reach(nth, at).is_none_or(|reach| {
                b.map_or(f64::INFINITY, |b| distance(float, a, b)) > MARGIN * reach
            }),
        })
    }

    /// Whether some element is the same in both, or could not have been zero.
    fn pins(&self, nth: usize, want: &Array, got: &Array) -> bool {
        let float = want.element.part().float_kind();
        (0..want.cells.len()).any(|at| {
            let (Some(a), Some(b)) = (want.cells[at], got.cells[at]) else { return false };
            let size = float.map_or(0.0, |kind| kind.value_of(a).abs());
            is_same(float, a, b) || self.reach(nth, at).is_some_and(|reach| MARGIN * reach < size)
        })
    }

    fn allowance(&self, nth: usize, at: usize) -> String {
        let reach = self.reach(nth, at).filter(|reach| *reach > 0.0);
        reach.map(|reach| format!(" ± {:.1e}", MARGIN * reach)).unwrap_or_default()
    }
}
