//! Proves rules, or finds programs that they change.

use super::{Checker, Counterexample, Proof};
use crate::prove::rules::instances::{EFFORT, Search};
use crate::prove::rules::{Attempt, Prover};
use crate::prove::{Assumption, Solver};
use crate::{Error, Result, Rule, RuleFile};
use egglog::ast;
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

/// The generated programs on which a file's unproved rules are tested.
const GENERATED: u64 = 20;
/// One part in so many of the search for a counterexample comes before the proof of a file's rule. A built-in rule gets no more.
const FIRST_SHARE: i64 = 20;

impl Checker {
    /// Proves the rules of `file`, or else the built-in ones, that pass the test. It takes z3.
    ///
    /// A rule that stays unproved is tried on small terms. A file's are also tested, as by [`Checker::rules`], in search
    /// of a counterexample that can be run.
    ///
    /// ```
    /// use nestegg::{Checker, Proof, RuleFile};
    ///
    /// let rules = RuleFile::new(
    ///     "mine.egg",
    ///     r#"(rewrite (Map2 "arith.addi" t x y) (Map2 "arith.addi" t y x) :name "swap-sum")
    ///        (rewrite (Map2 "arith.subi" t x y) (Map2 "arith.subi" t y x) :name "swap-difference")"#,
    /// );
    /// let proofs = Checker::default().prove_rules(Some(&rules), &|_| true)?;
    /// assert!(matches!(proofs[..], [(_, Proof::Proved(_)), (_, Proof::Refuted(_))]));
    /// # Ok::<(), nestegg::Error>(())
    /// ```
    pub fn prove_rules(
        &self,
        file: Option<&RuleFile>,
        is_wanted: &dyn Fn(&Rule) -> bool,
    ) -> Result<Vec<(Rule, Proof)>> {
        let mut proofs = self.decide_rules(file, is_wanted)?;
        let is_open = |(_, proof): &(Rule, Proof)| match proof {
            Proof::Proved(_) => false,
            Proof::Refuted(found) => found.programs.is_empty(),
            Proof::Unknown(_) => true,
        };
        if file.is_some() && proofs.iter().any(is_open) {
            let mut checker = self.clone();
            let closed = proofs.iter().filter(|it| !is_open(it));
            checker.options.without.extend(
                closed
                    .filter(|(_, proof)| matches!(proof, Proof::Refuted(_)))
                    .map(|(rule, _)| rule.name.clone()),
            );
            // A test that cannot be run leaves the verdicts as they are.
            if let Some(unsound) =
                checker.rules(file, &[], GENERATED).ok().and_then(|found| found.unsound)
            {
                let mut blamed = proofs.iter_mut().filter(|it| {
                    is_open(it) && unsound.rules.iter().any(|rule| rule.name == it.0.name)
                });
                if let (Some((_, proof)), None) = (blamed.next(), blamed.next()) {
                    *proof = Proof::Refuted(unsound.counterexample);
                }
            }
        }
        Ok(proofs)
    }

    /// The same, with no tests on programs.
    #[doc(hidden)]
    pub fn decide_rules(
        &self,
        file: Option<&RuleFile>,
        is_wanted: &dyn Fn(&Rule) -> bool,
    ) -> Result<Vec<(Rule, Proof)>> {
        self.verdicts(file, is_wanted, if file.is_some() { EFFORT } else { EFFORT / FIRST_SHARE })
    }

    /// The same, with no search on terms either.
    #[doc(hidden)]
    pub fn ask_solver(
        &self,
        file: Option<&RuleFile>,
        is_wanted: &dyn Fn(&Rule) -> bool,
    ) -> Result<Vec<(Rule, Proof)>> {
        self.verdicts(file, is_wanted, 0)
    }

    /// `effort` is that of each rule's search on terms.
    fn verdicts(
        &self,
        file: Option<&RuleFile>,
        is_wanted: &dyn Fn(&Rule) -> bool,
        effort: i64,
    ) -> Result<Vec<(Rule, Proof)>> {
        let (solver, mut options) = (Solver::find(self.solver_time)?, self.options.clone());
        options.rule_files.extend(file.cloned());
        let prover = Prover::new(&options)?;
        let rule = |number: usize| &prover.statements[number].rule;
        let is_in_file = |rule: &Rule| {
            file.map_or(rule.is_built_in, |file| !rule.is_built_in && rule.file == file.name)
        };
        let all = 0..prover.statements.len();
        let wanted: BTreeSet<usize> =
            all.clone().filter(|&it| is_in_file(rule(it)) && is_wanted(rule(it))).collect();
        if wanted.is_empty() {
            return Err(Error::new("there is no such rule to prove"));
        }
        let search = Search::new(&prover)?;
        let on_terms = |number: usize, effort: i64| {
            let cause = search.refute(number, effort, self.seed).counterexample?;
            Some(Proof::Refuted(Counterexample { cause, programs: vec![], call: None }.into()))
        };
        let by_elements = |number: usize| {
            self.prove_elementwise(&solver, &prover, &prover.statements[number].directions)
        };
        // Most wrong rules fail on terms much sooner than z3 gives up on them.
        let early = wanted.par_iter().filter(|_| file.is_some()).filter_map(|&number| {
            let refuted = on_terms(number, effort / FIRST_SHARE)?;
            let runnable = by_elements(number).filter(|it| matches!(it, Proof::Refuted(_)));
            Some((number, (runnable.unwrap_or(refuted), BTreeSet::new())))
        });
        let mut proofs: BTreeMap<_, _> = early.collect();
        let open =
            BTreeSet::from_iter(wanted.iter().copied().filter(|it| !proofs.contains_key(it)));
        let is_needed =
            |it: &usize| open.contains(it) || !prover.may_rest_on(*it).is_disjoint(&open);
        let needed = Vec::from_iter(all.filter(|it| !proofs.contains_key(it)).filter(is_needed));
        let attempts = needed
            .into_par_iter()
            .with_max_len(1)
            .map(|number| Ok((number, prover.attempt(&solver, number)?)));
        for (number, Attempt { outcome, mut rests_on }) in attempts.collect::<Result<Vec<_>>>()? {
            let proof = match outcome {
                Ok(assumptions) => Proof::Proved(Vec::from_iter(assumptions)),
                Err(reason) => by_elements(number)
                    .inspect(|it| rests_on.retain(|_| !matches!(it, Proof::Proved(_))))
                    .unwrap_or(Proof::Unknown(reason)),
            };
            proofs.insert(number, (proof, rests_on));
        }
        let readers = |number: usize, are_proved: bool| {
            let reads = |(_, (proof, rests_on)): &(_, &(Proof, BTreeSet<usize>))| {
                rests_on.contains(&number) && matches!(proof, Proof::Proved(_)) == are_proved
            };
            Vec::from_iter(
                proofs
                    .iter()
                    .filter(reads)
                    .filter(|it| *it.0 != number)
                    .map(|(&reader, _)| rule(reader).name.clone()),
            )
        };
        let readers = Vec::from_iter(
            wanted.iter().map(|&number| (number, readers(number, true), readers(number, false))),
        );
        let verdict = |(number, proved, unproved): (usize, Vec<String>, Vec<String>)| {
            let proof = match (proofs.remove(&number)?.0, unproved.first()) {
                (Proof::Proved(_), Some(reader)) => {
                    Proof::Unknown(format!("it is a part of `{reader}`, which is not proved"))
                }
                (Proof::Proved(mut assumptions), None) if !proved.is_empty() => {
                    assumptions.retain(|it| *it != Assumption::OnlyProposes);
                    Proof::Proved([vec![Assumption::PartOf(proved)], assumptions].concat())
                }
                (own, _) => own,
            };
            Some((number, proof))
        };
        let searched = |(number, proof)| {
            let is_open = matches!(proof, Proof::Unknown(_));
            (
                rule(number).clone(),
                is_open.then(|| on_terms(number, effort)).flatten().unwrap_or(proof),
            )
        };
        Ok(Vec::from_iter(readers.into_iter().filter_map(verdict))
            .into_par_iter()
            .map(searched)
            .collect())
    }

    /// Bit by bit, for each choice of types. `None` if the rule does more than to make elementwise terms equal.
    fn prove_elementwise(
        &self,
        solver: &Solver,
        prover: &Prover,
        directions: &[ast::Rule],
    ) -> Option<Proof> {
        let instances =
            directions.iter().map(|rule| prover.instances(rule).filter(|all| !all.is_empty()));
        let (mut assumptions, mut unknown) = (BTreeSet::from([Assumption::UsualScalars]), None);
        let instances =
            Vec::from_iter(instances.collect::<Option<Vec<_>>>()?.into_iter().flatten());
        instances.first()?;
        for instance in instances {
            let mut checker = self.clone();
            checker.options.fast_math = instance.is_fast;
            let (left, right) =
                (instance.sides[0].function(None).ok()?, instance.sides[1].function(None).ok()?);
            let types =
                Vec::from_iter(left.argument_types().iter().map(ToString::to_string)).join(", ");
            // Extraction may take either side for the other.
            for (original, other, is_forward) in [(left, right, true), (right, left, false)] {
                let reason = match checker.prove_function(solver, original, other) {
                    Proof::Proved(more) => {
                        assumptions.extend(more);
                        continue;
                    }
                    refuted @ Proof::Refuted(_) if is_forward && instance.is_whole => {
                        return Some(refuted);
                    }
                    Proof::Refuted(_) if is_forward => {
                        "its sides differ, unless a premise with no encoding prevents that".into()
                    }
                    Proof::Refuted(_) => {
                        "its left side may be undefined where its right is not".into()
                    }
                    Proof::Unknown(reason) => reason,
                };
                unknown.get_or_insert(format!("on ({types}), {reason}"));
                break;
            }
        }
        Some(unknown.map_or(Proof::Proved(Vec::from_iter(assumptions)), Proof::Unknown))
    }
}
