//! Prices what users' rules offered in vain, by optimising again with each rule's offers forced.

use super::Study;
use crate::extract::Verdict;
use crate::extract::decisions::Pins;
use crate::replay::SearchSpace;
use crate::rules::{Rule, Rules};
use crate::{Options, Result, Stage};
use std::collections::BTreeSet;

/// Each takes a run of the whole optimiser.
const MOST_RULES: usize = 8;

impl Study<'_> {
    /// The price of the program's terms and loops, and what became of the offers for its ops.
    fn priced(&self, forced_rule: Option<&str>) -> Result<(f64, Vec<Verdict>)> {
        let options =
            Options { forced_rule: forced_rule.map(String::from), ..self.options.clone() };
        let rules = Rules::load(&options)?;
        let space = SearchSpace::new(&self.input, &options, &rules)?;
        let pins = vec![Pins::default(); space.functions.len()];
        let terms = space.extract(&pins)?;
        let lowered = space.lower(space.decode(&terms)?, &pins, (&rules, &options), Stage::Cf)?;
        let loops: f64 = lowered.functions.iter().map(|function| function.loops.cycles).sum();
        let saturated = space.functions.iter().flat_map(|function| &function.saturated);
        let verdicts = saturated.flat_map(|it| &it.offers).map(|offer| offer.verdict).collect();
        Ok((space.price(&terms) + loops, verdicts))
    }

    /// One line for each user's rule among `unused` whose offers would change the program.
    pub(super) fn lost_offers(&self, unused: &BTreeSet<&String>) -> Vec<String> {
        let is_asked = |rule: &&Rule| !rule.is_built_in && unused.contains(&rule.name);
        let rules: Vec<_> = self.plain.all().iter().filter(is_asked).take(MOST_RULES).collect();
        let Some(Ok((chosen, verdicts))) = rules.first().map(|_| self.priced(None)) else {
            return vec![];
        };
        let line = |Rule { name, .. }: &Rule| {
            Some(match self.priced(Some(name)) {
                // An offer for a loop, a load or a scalar op has a line of its own.
                Ok((price, own)) if price == chosen || own != verdicts => return None,
                Ok((price, _)) => {
                    let missed =
                        if price < chosen { ", so the greedy search missed it" } else { "" };
                    format!(
                        "`{name}`: with them the program costs {price:.0}, against {chosen:.0} as chosen{missed}"
                    )
                }
                Err(error) => {
                    let error = error.to_string();
                    let cause = error.lines().next().unwrap_or_default();
                    format!("`{name}`: no program can be made with them: {cause}")
                }
            })
        };
        rules.into_iter().filter_map(line).collect()
    }
}
