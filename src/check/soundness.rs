//! Tests the rules of a file, or the built-in ones.

use super::bench::{Bench, Tested, Witnesses, trials};
use super::generate::in_batches;
use super::{Checker, Counterexample};
use crate::rules::{Rule, Rules};
use crate::{Module, Result, RuleFile};
use std::collections::BTreeMap;

/// What testing some rules found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Soundness {
    /// How many `(check ...)` and `(fail (check ...))` commands the files hold.
    pub examples: usize,
    /// A located message for each of those that fails.
    pub failed_examples: Vec<String>,
    /// Each rule under test, and the number of e-graphs in which it matched and nothing differed.
    pub rules: Vec<(Rule, usize)>,
    /// The names of those of a file's rules that made terms equal, none of which was ever compared.
    pub untested: Vec<String>,
    pub unsound: Option<Unsound>,
}

/// A program that rules change.
#[derive(Debug)]
#[non_exhaustive]
pub struct Unsound {
    /// Without any one of these the difference goes away. If there are none, no rule under test causes it.
    pub rules: Vec<Rule>,
    pub counterexample: Box<Counterexample>,
}

impl Checker {
    /// Tests the rules of `file`, or else all, with and without fast math. It optimises the `given`
    /// programs and `count` generated ones. The programs on which the built-in rules fire join them,
    /// unless there is a file and `count` is 0.
    ///
    /// ```
    /// use nestegg::{Checker, Module, RuleFile};
    ///
    /// let rules = RuleFile::new(
    ///     "mine.egg",
    ///     r#"(rewrite (Map2 "arith.addi" t x y) (Map2 "arith.addi" t y x) :name "swap-sum")
    ///        (rewrite (Map2 "arith.subi" t x y) (Map2 "arith.subi" t y x) :name "swap-difference")"#,
    /// );
    /// let text = "func.func @f(%a: tensor<4xi8>, %b: tensor<4xi8>) -> tensor<4xi8> {
    ///   %sum = arith.addi %a, %b : tensor<4xi8>
    ///   %difference = arith.subi %sum, %b : tensor<4xi8>
    ///   return %difference : tensor<4xi8>
    /// }";
    /// let found = Checker::default().rules(Some(&rules), &[Module::parse("f.mlir", text)?], 0)?;
    /// let blamed = found.unsound.expect("one rule is wrong").rules;
    /// assert_eq!(Vec::from_iter(blamed.iter().map(|rule| &rule.name)), ["swap-difference"]);
    /// # Ok::<(), nestegg::Error>(())
    /// ```
    pub fn rules(
        &self,
        file: Option<&RuleFile>,
        given: &[Module],
        count: u64,
    ) -> Result<Soundness> {
        let mut checker = self.clone();
        checker.options.rule_files.extend(file.cloned());
        let loaded = Rules::load(&checker.options)?;
        let (examples, failed_examples) = loaded.run_examples()?;
        let mut suspects = loaded.all().to_vec();
        suspects.retain(|rule| {
            file.is_none_or(|file| rule.file == file.name) && rule.is_enabled(&self.options)
        });
        let bench = Bench::new(&checker, &suspects, vec![]);
        let (mut graphs, mut unsound) = (BTreeMap::new(), None);
        let has_right_side = |rule: &&Rule| {
            rule.words().any(|word| ["rewrite", "birewrite", "union"].contains(&word))
        };
        let mut untested: Vec<&Rule> =
            suspects.iter().filter(|rule| !rule.is_built_in).filter(has_right_side).collect();
        let witnesses = match (file, count) {
            (None, _) => Witnesses::Quickly,
            (_, 0) => Witnesses::None,
            _ => Witnesses::Fully,
        };
        let trials = trials(&checker, given, witnesses, count)?;
        for (trial, tested) in in_batches(trials, |trial| bench.test(trial)) {
            let Tested { difference, matches } = tested?;
            if let Some((symptom, _)) = difference {
                let (rules, counterexample) = bench.blame(trial, symptom)?;
                unsound = Some(Unsound { rules, counterexample });
                break;
            }
            for rule in std::mem::take(&mut untested) {
                let is_tested = matches.contains_key(&rule.name) && bench.compares(&trial, rule)?;
                untested.extend((!is_tested).then_some(rule));
            }
            matches.into_keys().for_each(|name| *graphs.entry(name).or_insert(0) += 1);
        }
        let count = |rule: &Rule| (rule.clone(), graphs.get(&rule.name).copied().unwrap_or(0));
        Ok(Soundness {
            examples,
            failed_examples,
            rules: suspects.iter().map(count).collect(),
            untested: untested
                .iter()
                .map(|rule| rule.name.clone())
                .filter(|name| graphs.contains_key(name))
                .collect(),
            unsound,
        })
    }
}
