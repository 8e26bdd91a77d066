//! Several calls in a row, which show what a program keeps in its globals.

use super::compare::{Case, Output};
use super::spread::{Probed, Spread};
use crate::eval::{Globals, Probe, Tolerance};
use crate::{Array, Error, Function, Outcome, RunOptions};
use fastrand::Rng;

/// A NaN in a global hides all that follows, so most series are short.
const SHORT: usize = 4;

/// A case of one of the original's functions, and that function in the other program.
pub type Step<'a, 'm> = (&'a Case<'m>, Function<'m>);

/// Calls the functions in a random order, starting afresh every few calls, and then all in a row.
/// An error comes with the last call.
pub fn check_series<'a, 'm>(
    mut steps: Vec<Step<'a, 'm>>,
    tolerance: Tolerance,
    seed: u64,
) -> Result<(), (Step<'a, 'm>, Error)> {
    Rng::with_seed(seed).shuffle(&mut steps);
    // A function with no arguments has a single case.
    let length = steps.len().max(SHORT * SHORT);
    let steps: Vec<Step> = steps.iter().copied().cycle().take(length).collect();
    let repeated: Vec<Step> = steps.iter().take(SHORT).flat_map(|&step| [step; SHORT]).collect();
    let short = steps.chunks(SHORT).chain(repeated.chunks(SHORT));
    short.chain([&steps[..]]).try_for_each(|series| compare(series, tolerance))
}

/// What the globals hold between calls.
#[derive(Default)]
struct State(Globals);

impl State {
    /// `function` is the case's own, or a form of it.
    fn call(&mut self, case: &Case, function: Function) -> crate::Result<Outcome> {
        self.run(case, None, |options| function.interpret_as(&case.function, &case.inputs, options))
    }

    /// Only the original runs with noise.
    fn probe(&mut self, case: &Case, probe: Probe) -> crate::Result<Outcome> {
        self.run(case, Some(probe), |options| case.erring.interpret(&case.inputs, options))
    }

    fn run(
        &mut self,
        case: &Case,
        probe: Option<Probe>,
        interpret: impl FnOnce(&RunOptions) -> crate::Result<Outcome>,
    ) -> crate::Result<Outcome> {
        let options = RunOptions { globals: Some(self.0.clone()), probe, ..case.options.clone() };
        interpret(&options).inspect(|outcome| self.0.clone_from(&outcome.globals))
    }
}

/// A call on which the original is defined.
struct Made<'a, 'm> {
    step: Step<'a, 'm>,
    outputs: Vec<Output<'m>>,
}

impl Made<'_, '_> {
    fn arrays(&self, outcome: &Outcome) -> crate::Result<Vec<Array>> {
        Ok(Output::each(&self.outputs, outcome)?.into_iter().cloned().collect())
    }
}

fn compare<'a, 'm>(
    series: &[Step<'a, 'm>],
    tolerance: Tolerance,
) -> Result<(), (Step<'a, 'm>, Error)> {
    let (mut original, mut other) = (State::default(), State::default());
    let (mut calls, mut want, mut got) = (Vec::<Made>::new(), vec![], vec![]);
    let blame = |earlier: &[Made], step: Step<'a, 'm>, error: Error| {
        let names: Vec<_> =
            earlier.iter().map(|made| format!("@{}", made.step.0.function.name())).collect();
        let before = match names.len() {
            0 => return (step, step.0.blame(error)),
            1..SHORT => format!("after calling {}", names.join(", ")),
            count => format!("after {count} calls"),
        };
        let message = format!("{before}, {error}");
        let error = if error.undecided { Error::undecided(message) } else { Error::new(message) };
        (step, step.0.blame(error))
    };
    for &step @ (case, function) in series {
        let Ok(expected) = original.call(case, case.function) else { continue };
        let made = Made { step, outputs: Output::all(case.function, &expected) };
        let mut record = || {
            let outcome = other.call(case, function)?;
            case.check_leaks(&expected, &outcome)?;
            want.extend(made.arrays(&expected)?);
            made.arrays(&outcome).map(|arrays| got.extend(arrays))
        };
        record().map_err(|error| blame(&calls, step, error))?;
        calls.push(made);
    }
    let probe = |nth| {
        let (mut state, mut arrays, mut has_varied) = (State::default(), vec![], false);
        for (position, made @ Made { step: (case, _), .. }) in calls.iter().enumerate() {
            // The first two probes err one way throughout. The others err anew in each call.
            let nth = if nth < 2 { nth } else { nth << 32 | position as u64 };
            let noisy = state.probe(case, Probe { tolerance, nth });
            let Ok(noisy) = noisy else { return Probed::Failed };
            has_varied |= noisy.has_varied;
            arrays.extend(made.arrays(&noisy).unwrap_or_default());
        }
        if has_varied { Probed::Gave(arrays) } else { Probed::Same }
    };
    let [want, got] = [&want, &got].map(Vec::from_iter);
    let Err((mut nth, why)) = Spread::default().compare(&want, &got, probe) else { return Ok(()) };
    for (position, made) in calls.iter().enumerate() {
        if let Some(output) = made.outputs.get(nth) {
            return Err(blame(
                &calls[..position],
                made.step,
                Error::new(format!("{output} {why}")),
            ));
        }
        nth -= made.outputs.len();
    }
    unreachable!("each array is the output of a call")
}
