//! Random programs mean the same after the optimiser, at every stage. A failure prints as a file test.

use crate::property::{caught, holds};
use nestegg::testing::{Tolerance, bufferized, cases};
use nestegg::{Generated, Module, Objective, Options, RunOptions, Stage, Target, programs};
use proptest::prelude::*;

/// Its caches are so small, and its threads so cheap, that small shapes are tiled.
const TINY: &str = "../tiny_caches.json";

/// Keeps the slowest case quick. The program must be right wherever saturation stops.
const MAX_NODES: usize = 20_000;

/// The options, and the flags that say the same.
fn settings() -> impl Strategy<Value = (Options, String)> {
    let target = prop::sample::select(&["avx2", TINY, TINY, TINY, "avx512", "neon"][..]);
    let scramble = prop::option::of(any::<u16>().no_shrink());
    let rarely = || prop::bool::weighted(0.2);
    (target, 1..=2_u32, scramble, rarely(), rarely()).prop_map(
        |(target, threads, scramble, fast_math, frugal)| {
            let mut options = Options::default();
            let tiny = || {
                Target::from_json(include_str!("../../rulesets/tiny_caches.json"))
                    .expect("a valid target")
            };
            options.target = Target::named(target).unwrap_or_else(tiny);
            (options.threads, options.fast_math) = (Some(threads), fast_math);
            nestegg::testing::scramble(&mut options, scramble.map(u64::from));
            options.limits.nodes = MAX_NODES;
            let mut flags =
                format!("--target {target} --threads {threads} --max-nodes {MAX_NODES}");
            flags.extend(fast_math.then_some(" --fast-math"));
            if frugal {
                (options.objective, options.max_stack) = (Objective::Memory, 0);
                flags += " --objective memory --max-stack 0";
            }
            flags.extend(scramble.map(|seed| format!(" --scramble {seed}")));
            (options, flags)
        },
    )
}

fn check(program: &Generated, options: &Options) -> Result<(), String> {
    let show = |error: nestegg::Error| error.to_string();
    let module = Module::parse("random.mlir", &program.text).map_err(show)?;
    let original = module.function(None).map_err(show)?;
    let cases = cases(original, &program.pins, 1, &RunOptions::default()).map_err(show)?;
    let tolerance = if options.fast_math { Tolerance::FastMath } else { Tolerance::Exact };
    for stage in [Stage::Tensor, Stage::Memref, Stage::Cf] {
        let check_stage = || {
            let text = module.optimise(options, stage)?.program.to_string();
            let optimised = Module::parse("output.mlir", &text)?;
            cases.iter().try_for_each(|case| {
                let outcome = case.check(optimised.function(None)?, tolerance)?;
                outcome.leak.filter(|_| stage == Stage::Cf).map_or(Ok(()), Err)
            })
        };
        caught(check_stage).map_err(|error| format!("after {stage:?}: {error}"))?;
    }
    Ok(())
}

fn as_file_test(program: &Generated, flags: &str, error: &str) -> String {
    let shape = |sizes: &Vec<i64>| sizes.iter().map(i64::to_string).collect::<Vec<_>>().join("x");
    let shapes: Vec<_> = program
        .pins
        .shapes
        .iter()
        .map(|case| case.iter().map(shape).collect::<Vec<_>>().join(" "))
        .collect();
    let scalars: Vec<_> = program.pins.scalars.iter().map(|case| case.join(" ")).collect();
    let error: String = error.lines().map(|line| format!("//  {line}\n")).collect();
    format!(
        "{error}// OPT: {flags}\n// SHAPES: {}\n// SCALARS: {}\n{}",
        shapes.join(" | "),
        scalars.join(" | "),
        program.text
    )
}

fn programs_keep_their_meaning(cases: u32, most_steps: usize) {
    let in_setting =
        |setting: (Options, String)| (programs(most_steps, setting.0.fast_math), Just(setting));
    holds(
        cases,
        settings().no_shrink().prop_flat_map(in_setting),
        |(program, (options, flags))| {
            check(&program, &options).map_err(|error| as_file_test(&program, &flags, &error))
        },
    );
}

#[test]
fn short_programs_keep_their_meaning() {
    programs_keep_their_meaning(60, 3);
}

#[test]
fn long_programs_keep_their_meaning() {
    programs_keep_their_meaning(40, 11);
}

/// Without the tensor rules, each op keeps the destination that it was written with.
#[test]
fn any_legal_buffers_keep_the_meaning() {
    holds(
        200,
        (programs(9, false), prop::option::weighted(0.7, any::<u16>().no_shrink())),
        |(program, scramble)| {
            let mut options = Options::default();
            nestegg::testing::scramble(&mut options, scramble.map(u64::from));
            let run = || {
                let module = Module::parse("random.mlir", &program.text)?;
                let buffers =
                    Module::parse("output.mlir", &bufferized(&module, &options)?.to_string())?;
                let cases =
                    cases(module.function(None)?, &program.pins, 1, &RunOptions::default())?;
                cases.iter().try_for_each(|case| {
                    case.check(buffers.function(None)?, Tolerance::Exact).map(drop)
                })
            };
            let flags = scramble.map(|seed| format!("--scramble {seed}")).unwrap_or_default();
            caught(run).map_err(|error| as_file_test(&program, &flags, &error))
        },
    );
}

#[test]
fn generated_programs_are_valid_and_defined() {
    holds(300, programs(11, false), |program| {
        let run = |module: Module| {
            cases(module.function(None)?, &program.pins, 1, &RunOptions::default()).map(drop)
        };
        let outcome = Module::parse("random.mlir", &program.text).and_then(run);
        outcome.map_err(|error| as_file_test(&program, "", &error.to_string()))
    });
}
