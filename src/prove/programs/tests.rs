//! Holds the formulas for programs against the interpreter.

use super::*;
use crate::check::{Pins, cases, witnesses};
use crate::eval::is_approximate;
use crate::{RunOptions, Stage};
use std::time::Duration;

/// Asks whether the formula can go wrong, or differ from the interpreter at some elements, on one valid input.
fn question(function: Function, seed: u64) -> Option<String> {
    let options = RunOptions { seed, max_steps: 4000, ..RunOptions::default() };
    let case = cases(function, &Pins::default(), 1, &options)
        .ok()?
        .into_iter()
        .find(|it| !it.options.alias_memrefs)?;
    case.inputs.iter().all(|input| input.cells.len() <= 256).then_some(())?;
    let (scalars, mut random) = (Scalars::new(Floats::Ieee), fastrand::Rng::with_seed(seed));
    let t = &scalars.terms;
    let indices = |numbers: &[i64]| Vec::from_iter(numbers.iter().map(|&number| t.index(number)));
    let sizes = Vec::from_iter(case.inputs.iter().map(|input| indices(&input.shape)));
    let contents = |position: usize, point: &[Term]| {
        let Array { element, shape, cells } = &case.inputs[position];
        let mut all = vec![];
        // A point that is not constant may be any.
        crate::eval::try_each_point(shape, |own| {
            all.push(t.are_equal(point, &indices(own)));
            Ok::<_, Error>(())
        })?;
        let choose = |rest, (&is_here, bits): (&Term, &Option<u64>)| {
            Ok(t.choose(is_here, scalars.constant(*element, bits.unwrap())?.value, rest))
        };
        all.iter().zip(cells).try_fold(scalars.constant(*element, 0)?.value, choose)
    };
    let pair = Pair { original: function, other: function, donate: false, allow_leaks: true };
    let Run { mut machine, outputs, .. } =
        pair.run(function, &scalars, &sizes, &contents, 4).ok()?;
    let mut faults = vec![];
    for (got, want) in outputs.iter().zip(
        case.expected.results.iter().chain(case.expected.memrefs.iter().map(|(_, array)| array)),
    ) {
        faults.push(t.not(t.are_equal(&got.sizes, &indices(&want.shape))));
        for _ in 0..want.cells.len().min(3) {
            let point = Vec::from_iter(want.shape.iter().map(|&size| random.i64(0..size)));
            let got = machine.element(got, &indices(&point)).ok()?;
            faults.push(
                match want.cells[point
                    .iter()
                    .zip(&want.shape)
                    .fold(0, |outer, (at, size)| outer * size + at)
                    as usize]
                {
                    None => got.is_defined,
                    Some(bits) => t.any([
                        t.not(got.is_defined),
                        t.differ(got.value, scalars.constant(want.element, bits).ok()?.value),
                    ]),
                },
            );
        }
    }
    // One point stands for all that an op's body may meet.
    let points = (0..3)
        .flat_map(|depth| any_point(t, depth, 5))
        .map(|at| t.equal(at, t.index(seed as i64 / 2 % 2)));
    let claim = t.all(
        points.chain([t.not(t.any(machine.overruns)), t.any([faults, machine.faults].concat())]),
    );
    (t.count() < 1500).then(|| t.script(claim, &[]))
}

#[test]
fn programs_are_encoded_as_they_are_interpreted() {
    let plain = crate::Options { no_rules: true, threads: Some(1), ..crate::Options::default() };
    let (mut scripts, mut names) = (vec![], vec![]);
    for (seed, module) in (0..).zip(witnesses().unwrap()).step_by(2) {
        let Some(script) = module
            .functions()
            .into_iter()
            .filter(|it| !it.parent.any(&|op| is_approximate(op.kind)))
            .find_map(|it| question(it, seed))
        else {
            continue;
        };
        scripts.push(script);
        names.push(module.source.0.clone());
        let lowered = (seed % 16 == 0).then(|| module.optimise(&plain, Stage::Cf).unwrap().program);
        scripts.extend(lowered.and_then(|lowered| question(lowered.functions().pop()?, seed)));
        names.resize(scripts.len(), format!("{}, lowered", module.source.0));
    }
    assert!(scripts.len() >= 15, "{}", scripts.len());
    let answers =
        Solver::find(Duration::from_secs(600)).unwrap().run(&scripts.join("(reset)\n")).unwrap();
    let wrong =
        Vec::from_iter(names.iter().zip(answers).filter(|(_, answer)| *answer != Answer::Unsat));
    assert!(wrong.is_empty(), "{wrong:?}");
}
