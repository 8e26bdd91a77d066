//! Measures how many faults in a rule `nestegg rules prove` and `nestegg rules check` would find.
//!
//! `cargo run --release --example mutate_rules -- --help`. Each mutant replaces its rule, and is proved and then tested as a
//! user's rule is. It counts as equivalent only if it is proved.

mod mutants;

use clap::Parser;
use mutants::{Mutant, as_file, mutants, parsed};
use nestegg::testing::{Bench, Symptom, Trial, Witnesses, language, trials};
use nestegg::{Checker, Proof, Result, RuleFile, Target, catalogue};
use rayon::prelude::*;
use std::collections::BTreeMap;

const GENERATED: u64 = 40;
/// These witnesses were written for mutants that had survived.
const LEFT_OUT: &str = "rulesets/witnesses/guards.mlir";
/// A mutant is tried wherever it acts. One that is proved is tried in at most this many programs and settings, as a test of the prover.
const MOST_TRIALS_IF_PROVED: usize = 4;
/// A mutant that never stops growing must not take a minute to say so.
const MOST_NODES: usize = 30_000;

type Matches = BTreeMap<String, usize>;

/// How often each mutant and each rule would match in each trial, from one pass with no actions.
fn census(checker: &Checker, all: &[Mutant], trials: &[Trial]) -> Result<Vec<Matches>> {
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
    checker.options.limits.nodes = MOST_NODES;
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

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let Arguments { parts, sample, seed, only_prove } = Arguments::parse();
    // A mutant may make the optimiser panic, which is one way to be caught.
    std::panic::set_hook(Box::new(|_| {}));
    let mut checker = Checker::default();
    checker.options.target = Target::named("avx2").ok_or("no such target")?;
    checker.options.threads = Some(2);
    let (mut rules, language) = (catalogue(&checker.options)?, language()?);
    rules.retain(|rule| parts.is_empty() || parts.iter().any(|part| rule.name.contains(part)));
    let mut all: Vec<Mutant> = rules.iter().flat_map(|rule| mutants(rule, &language)).collect();
    let population = all.len();
    fastrand::Rng::with_seed(seed).shuffle(&mut all);
    all.truncate(sample.unwrap_or(population));
    let originals =
        checker.ask_solver(None, &|rule| all.iter().any(|it| it.original.name == rule.name))?;
    let trials = trials(&checker, &[], Witnesses::Fully, GENERATED)?;
    let trials: Vec<Trial> =
        trials.filter(|trial| !only_prove && !trial.is_from(LEFT_OUT)).collect();
    let census = census(&checker, &all, &trials)?;
    let judge = |(number, mutant): (usize, &Mutant)| {
        let file = RuleFile::new("mutant.egg", mutant.rule.to_string());
        let proof = checker
            .ask_solver(Some(&file), &|_| true)
            .map_or_else(|error| Proof::Unknown(error.to_string()), |mut all| all.remove(0).1);
        let acts = |matches: &Matches| {
            matches.get(&format!("mutant {number}")) != matches.get(&format!("original {number}"))
        };
        let mut acting: Vec<_> = trials.iter().zip(&census).filter(|(_, it)| acts(it)).collect();
        // The smallest e-graphs are the quickest, and hide a wrong term among the fewest others.
        acting.sort_by_key(|(_, matches)| matches.values().sum::<usize>());
        let most = if let Proof::Proved(_) = proof { MOST_TRIALS_IF_PROVED } else { usize::MAX };
        let tried =
            acting.iter().step_by(acting.len().div_ceil(most).max(1)).map(|(trial, _)| *trial);
        let symptom = match proof {
            Proof::Refuted(_) => None,
            _ => hunt(&checker, mutant, &Vec::from_iter(tried))?,
        };
        let was_proved = originals
            .iter()
            .any(|(rule, it)| rule.name == mutant.original.name && matches!(it, Proof::Proved(_)));
        let fate = match (&proof, symptom) {
            (Proof::Refuted(_), _) => Fate::Refuted,
            (Proof::Proved(_), None) => Fate::Equivalent,
            (Proof::Proved(_), Some(_)) => Fate::CaughtByTestsThoughProved,
            (Proof::Unknown(_), Some(_)) => Fate::CaughtByTests,
            (Proof::Unknown(_), None) if was_proved => Fate::LosesItsProof,
            (Proof::Unknown(_), None) => Fate::Missed,
        };
        let (name, change, how) =
            (&mutant.original.name, &mutant.change, symptom.unwrap_or("with no difference"));
        println!(
            "{name} {change}: {fate:?}, {how} where it acts ({} trials); {proof}",
            acting.len()
        );
        Ok(fate)
    };
    let mut counts = BTreeMap::new();
    for fate in
        all.par_iter().with_max_len(1).enumerate().map(judge).collect::<Result<Vec<Fate>>>()?
    {
        *counts.entry(fate).or_insert(0) += 1;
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
