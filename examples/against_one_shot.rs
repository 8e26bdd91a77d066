//! Compares the bytes that nestegg and MLIR's One-Shot Bufferize allocate and copy, as the
//! interpreter counts them on generated programs.
//!
//! `cargo run --release --example against_one_shot [PROGRAMS [FOLDER]]`. The folder gets
//! each program with its counts.

use nestegg::testing::{Pins, Tolerance, bytes_of, cases, find_tool, program, run_tool};
use nestegg::{Module, Options, Outcome, RunOptions, Stage, Target};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use rayon::prelude::*;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// MLIR's best effort at few buffers.
const UPSTREAM: &str = "--pass-pipeline=builtin.module(canonicalize,eliminate-empty-tensors,\
    one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops \
    function-boundary-type-conversion=identity-layout-map},canonicalize,cse,\
    func.func(buffer-hoisting,buffer-loop-hoisting),buffer-deallocation-pipeline,\
    convert-bufferization-to-memref,convert-linalg-to-loops,scf-forall-to-for)";
const MOST_STEPS: usize = 12;

#[derive(Clone, Copy, Debug, Default)]
struct Bytes {
    allocated: u64,
    copied: u64,
}

struct Comparison {
    text: String,
    ours: Bytes,
    theirs: Bytes,
    /// What the calling convention makes both allocate.
    returned: u64,
}

fn upstream(text: &str) -> Result<String> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, text)?;
    let output = run_tool(find_tool("mlir-opt")?.arg(file.path()).arg(UPSTREAM))?;
    Ok(String::from_utf8(output)?)
}

/// MLIR returns one buffer for equal results, which a caller that frees each would have to copy.
fn repeated_bytes(text: &str, outcome: &Outcome) -> u64 {
    let last =
        text.rsplit("return ").next().and_then(|line| line.lines().next()?.split_once(" : "));
    let names: Vec<&str> = last.map_or(vec![], |(names, _)| names.split(", ").collect());
    let repeats = (0..names.len()).filter(|&nth| names[..nth].contains(&names[nth]));
    repeats.map(|nth| bytes_of(&outcome.results[nth])).sum()
}

/// `None` where MLIR refuses the program, or its output does not run.
fn compare(steps: &[Vec<u8>], options: &Options) -> Result<Option<Comparison>> {
    let program = program(steps, false);
    if program.text.contains("pcf.") {
        return Ok(None);
    }
    let Ok(printed) = upstream(&program.text) else { return Ok(None) };
    let theirs = Module::parse("upstream.mlir", &printed)?;
    let module = Module::parse("generated.mlir", &program.text)?;
    let optimised = module.optimise(options, Stage::Memref);
    let ours = optimised.map_err(|error| format!("{error}\n{}", program.text))?.program;
    let (mut totals, mut returned) = ([Bytes::default(); 2], 0);
    let pins = Pins { donate: options.donate, ..program.pins.clone() };
    for case in cases(module.function(None)?, &pins, 1, &RunOptions::default())? {
        let checked = case.check(ours.function(None)?, Tolerance::Exact);
        let ours = checked.map_err(|error| format!("{error}\n{}", program.text))?;
        let Ok(mut theirs) = case.run(theirs.function(None)?) else { return Ok(None) };
        returned += ours.results.iter().map(bytes_of).sum::<u64>();
        let repeated = repeated_bytes(&printed, &theirs);
        theirs.bytes_allocated += repeated;
        theirs.bytes_copied += repeated;
        for (total, outcome) in totals.iter_mut().zip([ours, theirs]) {
            total.allocated += outcome.bytes_allocated;
            total.copied += outcome.bytes_copied;
        }
    }
    let [ours, theirs] = totals;
    Ok(Some(Comparison { text: program.text, ours, theirs, returned }))
}

fn report(what: &str, all: &[Comparison], count: fn(Bytes) -> u64) {
    let pairs = || all.iter().map(|each| (count(each.ours), count(each.theirs)));
    let (ours, theirs) = pairs().fold((0, 0), |sum, pair| (sum.0 + pair.0, sum.1 + pair.1));
    println!(
        "{what}: {ours} bytes against {theirs}, {:.1}% fewer; fewer on {} programs, more on {}",
        100.0 * (1.0 - ours as f64 / theirs as f64),
        pairs().filter(|(ours, theirs)| ours < theirs).count(),
        pairs().filter(|(ours, theirs)| ours > theirs).count(),
    );
}

fn main() -> Result<()> {
    let wanted: usize = env::args().nth(1).map_or(Ok(1000), |count| count.parse())?;
    find_tool("mlir-opt")?;
    let mut options = Options::default();
    // One-Shot Bufferize may overwrite any argument.
    options.donate = true;
    options.without = vec!["fusion".into()];
    (options.target, options.threads) = (Target::named("avx2").ok_or("no such target")?, Some(2));
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[0; 32]);
    let mut steps = || -> Vec<Vec<u8>> {
        (0..random.random_range(2..=MOST_STEPS))
            .map(|_| random.random::<[u8; 32]>().to_vec())
            .collect()
    };
    let (mut all, mut tried, mut faults) = (vec![], 0, 0);
    while all.len() < wanted && tried < 10 * wanted {
        let batch: Vec<_> = (all.len()..wanted).map(|_| steps()).collect();
        let compared = batch.par_iter().map(|steps| compare(steps, &options));
        for outcome in compared.collect::<Vec<_>>() {
            match outcome {
                Ok(comparison) => all.extend(comparison),
                Err(fault) => {
                    eprintln!("{fault}");
                    faults += 1;
                }
            }
        }
        tried += batch.len();
    }
    println!(
        "{} programs; MLIR could not bufferize {} more",
        all.len(),
        tried - all.len() - faults
    );
    report("allocated", &all, |bytes| bytes.allocated);
    println!("of which results: {} bytes", all.iter().map(|each| each.returned).sum::<u64>());
    report("copied", &all, |bytes| bytes.copied);
    if let Some(folder) = env::args().nth(2) {
        for (nth, Comparison { text, ours, theirs, returned }) in all.iter().enumerate() {
            let note = format!("// {ours:?} against {theirs:?}, {returned} returned\n");
            fs::write(format!("{folder}/{nth}.mlir"), note + text)?;
        }
    }
    if faults > 0 {
        return Err(format!("nestegg failed on {faults} more programs").into());
    }
    Ok(())
}
