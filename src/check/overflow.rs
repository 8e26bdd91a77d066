//! Holds rules to more than `--fast-math` asks of any compiler: a finite result stays finite.
//!
//! The checker excuses an element if some regrouping of its terms comes near overflow. So it would
//! never miss a guard that only rules such a regrouping out. A function that takes no arguments has
//! the numbers that its author chose to show one, and gets no such excuse.

use super::{Call, Checker, Counterexample};
use crate::{Array, Function, Module, RunOptions};

fn is_finite(array: &Array, at: usize) -> Option<bool> {
    Some(array.element.float_kind()?.value_of((*array.cells.get(at)?)?).is_finite())
}

pub fn overflow(
    original: &Module,
    other: &Module,
    checker: &Checker,
) -> Option<Box<Counterexample>> {
    let options = RunOptions { max_steps: checker.max_steps, ..RunOptions::default() };
    let is_closed =
        |function: &Function| function.is_public() && function.argument_types().is_empty();
    original.functions().into_iter().filter(is_closed).find_map(|function| {
        let name = function.name();
        let want = function.interpret(&[], &options).ok()?.results;
        let got =
            other.function(Some(name)).ok()?.interpret_as(&function, &[], &options).ok()?.results;
        let nth = want.iter().zip(&got).position(|(want, got)| {
            (0..want.cells.len())
                .any(|at| is_finite(want, at).zip(is_finite(got, at)) == Some((true, false)))
        })?;
        let (functions, &RunOptions { seed, workers, .. }) = ([name.into(), name.into()], &options);
        Some(Box::new(Counterexample {
            cause: format!("in {}, result {nth} of @{name}() overflows", other.source.0),
            programs: vec![(*original.source).clone(), (*other.source).clone()],
            call: Some(Call { functions, inputs: vec![], seed, workers }),
        }))
    })
}
