//! Measures how many faults in a rule `nestegg rules prove` and `nestegg rules check` would find.
//!
//! `cargo run --release --example mutate_rules -- --help`. Each mutant replaces its rule, and is proved and then tested as a
//! user's rule is. It counts as equivalent only if it is proved.

mod ledger;
mod mutants;

use clap::Parser;
use ledger::Ledger;
use mutants::{Mutant, as_file, mutants, parsed};
use nestegg::testing::{Bench, Symptom, Trial, Witnesses, language, trials};
use nestegg::{Checker, Proof, Result, RuleFile, Target, catalogue};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::path::PathBuf;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const GENERATED: u64 = 40;
/// These witnesses were written for mutants that had survived.
const LEFT_OUT: &str = "rulesets/witnesses/guards.mlir";
/// One that is proved is tried in this many programs and settings, as a test of the prover.
const MOST_TRIALS_IF_PROVED: usize = 2;
/// A mutant that never stops growing must not take a minute to say so.
const MOST_NODES: usize = 30_000;
const MOST_TIME: std::time::Duration = std::time::Duration::from_secs(30);

type Matches = BTreeMap<String, usize>;

/// How often each mutant and each rule would match in each trial, from one pass with no actions.
fn census(checker: &Checker, all: &[&Mutant], trials: &[Trial]) -> Result<Vec<Matches>> {
    let (mut checker, mut probes) = (checker.clone(), vec![]);
    for (number, mutant) in all.iter().enumerate() {
        let original = parsed(&mutant.original).remove(0);
        for (mut rule, name) in [(mutant.rule.clone(), "mutant"), (original, "original")] {
            (rule.name, rule.head.0) = (format!("{name} {number}"), vec![]);
            probes.extend((name == "mutant" || mutant.drops_a_guard).then_some(rule));
        }
    }
    let suspects;
    (checker.options, suspects) = as_file(&probes, checker.options)?;
    let bench = Bench::new(&checker, &suspects, vec![]);
    // A trial that fails with the true rules can tell nothing of a mutant.
    Ok(trials.par_iter().map(|trial| bench.matches(trial).unwrap_or_default()).collect())
}

/// How the first difference shows.
fn hunt(checker: &Checker, mutant: &Mutant, trials: &[&Trial]) -> Result<Option<&'static str>> {
    let (options, suspects) = as_file(std::slice::from_ref(&mutant.rule), checker.options.clone())?;
    let mut checker = checker.clone();
    checker.options = options;
    (checker.options.limits.nodes, checker.options.limits.time) = (MOST_NODES, MOST_TIME);
    let bench = Bench::new(&checker, &suspects, vec![mutant.original.name.clone()]);
    let found = trials.iter().find_map(|trial| bench.test(trial).ok()?.difference);
    Ok(found.map(|(symptom, _)| match symptom {
        Symptom::Result => "by a wrong result",
        Symptom::Failure => "by the optimiser's failure",
        Symptom::Terms => "by unequal terms",
    }))
}

#[derive(Parser)]
struct Arguments {
    /// Only the rules that have one of these in their names
    parts: Vec<String>,
    /// Only this many mutants, drawn at random
    #[arg(long)]
    sample: Option<usize>,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Leave out the tests, which take most of the time
    #[arg(long)]
    only_prove: bool,
    /// Test a mutant in at most this many of the programs and settings in which it acts
    #[arg(long, default_value_t = 8)]
    trials: usize,
    /// Add each verdict to this file, and take those that it already has
    #[arg(long)]
    results: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Equivalent,
    Refuted,
    CaughtByTests,
    /// The proof's assumptions, such as the reals, hide the fault.
    CaughtByTestsThoughProved,
    /// Nothing shows it to be wrong, but its rule is proved and it is not.
    LosesItsProof,
    Missed,
}

const PROVED: &str = "proved";
const REFUTED: &str = "refuted";
const NO_DIFFERENCE: &str = "no difference";

fn verdict(proofs: Result<Vec<(nestegg::Rule, Proof)>>) -> (&'static str, String) {
    match proofs.map(|mut all| all.remove(0).1) {
        Ok(proof @ Proof::Proved(_)) => (PROVED, proof.to_string()),
        Ok(Proof::Refuted(found)) => (REFUTED, found.cause),
        Ok(Proof::Unknown(reason)) => ("unknown", reason),
        Err(error) => ("unknown", error.to_string()),
    }
}

/// Of the trials in which the n-th mutant of the census acts, the smallest and then some of each size.
fn chosen<'a>(
    number: usize,
    trials: &'a [Trial],
    census: &[Matches],
    most: usize,
) -> (Vec<&'a Trial>, usize) {
    let names = ["mutant", "original"].map(|name| format!("{name} {number}"));
    let acts = |matches: &Matches| matches.get(&names[0]) != matches.get(&names[1]);
    let mut acting = Vec::from_iter(trials.iter().zip(census).filter(|(_, it)| acts(it)));
    // The smallest e-graphs are the quickest, and hide a wrong term among the fewest others.
    acting.sort_by_cached_key(|(_, matches)| matches.values().sum::<usize>());
    let step = acting.len().div_ceil(most).max(1);
    (acting.iter().step_by(step).map(|(trial, _)| *trial).collect(), acting.len())
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let Arguments { parts, sample, seed, only_prove, trials: most_trials, results } =
        Arguments::parse();
    // A mutant may make the optimiser panic, which is one way to be caught.
    std::panic::set_hook(Box::new(|_| {}));
    let (mut checker, ledger) = (Checker::default(), Ledger::open(results.as_deref())?);
    checker.options.target = Target::named("avx2").ok_or("no such target")?;
    checker.options.threads = Some(2);
    let (mut rules, language) = (catalogue(&checker.options)?, language()?);
    rules.retain(|rule| parts.is_empty() || parts.iter().any(|part| rule.name.contains(part)));
    let mut all: Vec<Mutant> = rules.iter().flat_map(|rule| mutants(rule, &language)).collect();
    let population = all.len();
    fastrand::Rng::with_seed(seed).shuffle(&mut all);
    all.truncate(sample.unwrap_or(population));
    let prove = |mutant: &Mutant| {
        let file = RuleFile::new("mutant.egg", mutant.rule.to_string());
        ledger.or_else("proof", &mutant.name(), || {
            verdict(checker.decide_rules(Some(&file), &|_| true))
        })
    };
    let proofs: Vec<String> = all.par_iter().with_max_len(1).map(prove).collect();
    let is_to_test = |(mutant, proof): &(&Mutant, &String)| {
        !only_prove && *proof != REFUTED && ledger.verdict("test", &mutant.name()).is_none()
    };
    let untested = Vec::from_iter(all.iter().zip(&proofs).filter(is_to_test).map(|it| it.0));
    let trials = trials(&checker, &[], Witnesses::Fully, GENERATED)?;
    let trials = Vec::from_iter(trials.filter(|it| !untested.is_empty() && !it.is_from(LEFT_OUT)));
    let census = census(&checker, &untested, &trials)?;
    let judge = |(mutant, proof): (&Mutant, &String)| {
        let test = || {
            let number = untested
                .iter()
                .position(|it| std::ptr::eq(*it, mutant))
                .expect("it is to be tested");
            let most = if proof == PROVED { MOST_TRIALS_IF_PROVED } else { most_trials };
            let (tried, acting) = chosen(number, &trials, &census, most);
            let symptom = hunt(&checker, mutant, &tried).expect("the mutant loaded before");
            (symptom.unwrap_or(NO_DIFFERENCE), format!("{proof}; it acts in {acting} trials"))
        };
        let differs = !only_prove
            && proof != REFUTED
            && ledger.or_else("test", &mutant.name(), test) != NO_DIFFERENCE;
        match (proof.as_str(), differs) {
            (REFUTED, _) => Fate::Refuted,
            (PROVED, false) => Fate::Equivalent,
            (PROVED, true) => Fate::CaughtByTestsThoughProved,
            (_, true) => Fate::CaughtByTests,
            (_, false) => Fate::Missed,
        }
    };
    let fates: Vec<Fate> = all.par_iter().zip(&proofs).with_max_len(1).map(judge).collect();
    let missed = || {
        all.iter()
            .zip(&fates)
            .filter(|(_, fate)| **fate == Fate::Missed)
            .map(|it| &it.0.original.name)
    };
    let is_asked = |rule: &nestegg::Rule| {
        missed().any(|name| *name == rule.name) && ledger.verdict("rule", &rule.name).is_none()
    };
    let mut originals = BTreeMap::new();
    if rules.iter().any(is_asked) {
        for (rule, proof) in checker.ask_solver(None, &is_asked)? {
            let name = rule.name.clone();
            originals.insert(
                name.clone(),
                ledger.or_else("rule", &name, || verdict(Ok(vec![(rule, proof)]))),
            );
        }
    }
    let mut counts = BTreeMap::new();
    for (mutant, &fate) in all.iter().zip(&fates) {
        let name = &mutant.original.name;
        let was_proved = ledger.verdict("rule", name).or(originals.get(name).map(String::as_str))
            == Some(PROVED);
        *counts
            .entry(if fate == Fate::Missed && was_proved { Fate::LosesItsProof } else { fate })
            .or_insert(0) += 1;
    }
    let share = |last: Fate| {
        let up_to =
            |last: Fate| counts.range(Fate::Refuted..=last).map(|(_, count)| count).sum::<u32>();
        100.0 * f64::from(up_to(last)) / f64::from(up_to(Fate::Missed))
    };
    println!("{} of {population} mutants of {} rules: {counts:?}", all.len(), rules.len());
    println!(
        "of those not equivalent, {:.1}% are caught, and {:.1}% are caught or lose their proof",
        share(Fate::CaughtByTestsThoughProved),
        share(Fate::LosesItsProof)
    );
    Ok(())
}
