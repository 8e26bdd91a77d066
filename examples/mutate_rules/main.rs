//! Measures how many faults in a rule `nestegg rules check` would find.
//!
//! `cargo run --release --example mutate_rules [PART_OF_A_NAME...]`. Each mutant replaces its rule and
//! is tested as a user's rule is, until the first difference. A mutant that shows none counts as
//! missed, unless `harmless.txt` says why it cannot change a program's meaning.

mod mutants;

use mutants::{Mutant, as_file, mutants, parsed};
use nestegg::testing::{Bench, Symptom, Trial, Witnesses, language, trials};
use nestegg::{Checker, Result, Target, catalogue};
use rayon::prelude::*;
use std::collections::BTreeMap;

const LABELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/mutate_rules/harmless.txt");
const GENERATED: u64 = 40;
/// A mutant is tried wherever it acts. One that is labelled harmless is tried in at most this many
/// programs and settings, in case the label is wrong.
const MOST_TRIALS_IF_HARMLESS: usize = 12;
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

/// Lines are `RULE... [/ PART OF THE CHANGE]`, under a `#` comment that gives the reason.
fn is_harmless(mutant: &Mutant, labels: &str) -> bool {
    let mut labels = labels.lines().filter(|line| !line.starts_with('#'));
    labels.any(|line| {
        let (rules, change) = line.split_once(" / ").unwrap_or((line, ""));
        rules.split_whitespace().any(|rule| rule == mutant.original.name)
            && mutant.change.contains(change)
    })
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    // A mutant may make the optimiser panic, which is one way to be caught.
    std::panic::set_hook(Box::new(|_| {}));
    let mut checker = Checker::default();
    checker.options.target = Target::named("avx2").ok_or("no such target")?;
    checker.options.threads = Some(2);
    let (wanted, language) = (Vec::from_iter(std::env::args().skip(1)), language()?);
    let labels = std::fs::read_to_string(LABELS)?;
    let mut rules = catalogue(&checker.options)?;
    rules.retain(|rule| wanted.is_empty() || wanted.iter().any(|part| rule.name.contains(part)));
    let all: Vec<Mutant> = rules.iter().flat_map(|rule| mutants(rule, &language)).collect();
    let trials: Vec<Trial> = trials(&checker, &[], Witnesses::Fully, GENERATED)?.collect();
    let census = census(&checker, &all, &trials)?;
    let judge = |(number, mutant): (usize, &Mutant)| {
        let acts = |matches: &Matches| {
            matches.get(&format!("mutant {number}")) != matches.get(&format!("original {number}"))
        };
        let mut acting: Vec<_> = trials.iter().zip(&census).filter(|(_, it)| acts(it)).collect();
        // The smallest e-graphs are the quickest, and hide a wrong term among the fewest others.
        acting.sort_by_key(|(_, matches)| matches.values().sum::<usize>());
        let is_harmless = is_harmless(mutant, &labels);
        let most = if is_harmless { MOST_TRIALS_IF_HARMLESS } else { usize::MAX };
        let every = acting.len().div_ceil(most).max(1);
        let tried: Vec<&Trial> = acting.iter().step_by(every).map(|(trial, _)| *trial).collect();
        let fate = match (hunt(&checker, mutant, &tried)?, is_harmless) {
            (Some(how), false) => format!("caught {how}"),
            (Some(how), true) => format!("caught {how}, though labelled harmless"),
            (None, true) => "harmless".into(),
            (None, false) => "missed".into(),
        };
        println!(
            "{} {}: {fate} (it acts in {} trials)",
            mutant.original.name,
            mutant.change,
            acting.len()
        );
        Ok(fate)
    };
    let fates =
        all.par_iter().with_max_len(1).enumerate().map(judge).collect::<Result<Vec<String>>>()?;
    let count = |start: &str| fates.iter().filter(|fate| fate.starts_with(start)).count();
    let (caught, missed) = (count("caught"), count("missed"));
    println!(
        "{} mutants of {} rules: {} harmless, {missed} missed, {caught} caught ({} by a wrong result, {} by unequal terms): {:.1}%",
        all.len(),
        rules.len(),
        count("harmless"),
        count("caught by a wrong result"),
        count("caught by unequal terms"),
        100.0 * caught as f64 / (caught + missed) as f64,
    );
    Ok(())
}
