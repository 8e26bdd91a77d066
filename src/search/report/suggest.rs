//! The comparisons that a report makes worth running next.

use super::table::printable;
use super::{Candidate, Report, Sensitivity, seconds};
use crate::search::IN_PLACE;
use crate::{Error, Result};

const MOST_SUGGESTIONS: usize = 6;
const LEAST_SHARE: f64 = 0.02;
/// A prediction that is off by more than this factor points at the target's rates.
const MOST_ERROR: f64 = 2.0;
/// Differences of less than this share are ones that the model often gets wrong.
const NOISE: f64 = 0.05;

impl Sensitivity {
    /// The cliff that changing this policy could remove.
    fn cliff<'a>(&self, best: &'a Candidate) -> Option<&'a String> {
        let aspect = self.policy.rsplit(':').next()?;
        best.cliffs.iter().find(|cliff| match cliff.starts_with("spills") {
            true => aspect.ends_with("kernel") || aspect == "loop",
            false => aspect.ends_with("tiles") && !cliff.starts_with("exceeds L1"),
        })
    }

    /// Much depends on it, and the model can hardly tell its choices apart.
    fn weight(&self, best: &Candidate) -> f64 {
        let urgency = if self.cliff(best).is_some() { 4.0 } else { 1.0 };
        urgency * self.share / (NOISE + self.extra.map_or(2.0 * NOISE, |extra| extra.max(0.0)))
    }

    fn evidence(&self, best: &Candidate) -> String {
        let Self { chosen, alternative, share, .. } = self;
        let mut text = format!(
            "It is `{chosen}`, and about {:.0}% of the predicted time depends on it. ",
            100.0 * share
        );
        text += &match self.extra {
            Some(extra) => format!("`{alternative}` is predicted at {:+.1}%.", 100.0 * extra),
            None => format!("The cost of `{alternative}` is not known."),
        };
        text.extend(self.cliff(best).map(|cliff| format!(" The program has a cliff ({cliff}).")));
        text
    }
}

fn command(words: &[&str]) -> Result<String> {
    shlex::try_join(words.iter().copied())
        .map_err(|_| Error::new("a name in the report holds a zero byte"))
}

impl Report {
    /// What to compare next, one policy at a time, each with its evidence and its command. `path` is
    /// where this report is stored. The text is for people, and its form may change.
    pub fn suggestions(&self, path: &str) -> Result<String> {
        let best = self.best()?;
        let vary = |policy: &str, function: Option<&String>| {
            let (schedule, policy) = (format!("--schedule={path}"), format!("--vary={policy}"));
            let flags: Vec<&str> = self.flags.iter().map(String::as_str).collect();
            let function = function.map(|name| format!("--function={name}"));
            let function = Vec::from_iter(function.as_deref());
            command(
                &[
                    &["nestegg", "search", &schedule, &policy, "--top=4", "--measure"],
                    &function[..],
                    &flags,
                    &["--", &self.file],
                ]
                .concat(),
            )
        };
        let mut found = vec![];
        if let Some((predicted, measured)) = best.predicted_seconds.zip(best.measured_seconds)
            && (predicted / measured).max(measured / predicted) > MOST_ERROR
        {
            let evidence = format!(
                "{} was predicted and {} measured.",
                seconds(Some(predicted)),
                seconds(Some(measured))
            );
            found.push((
                "the target's rates".into(),
                evidence,
                "nestegg target --calibrate -o target.json".into(),
            ));
        }
        let mut leads: Vec<&Sensitivity> =
            best.sensitivities.iter().filter(|lead| lead.share >= LEAST_SHARE).collect();
        leads.sort_by(|a, b| b.weight(best).total_cmp(&a.weight(best)));
        for lead in leads.into_iter().take(MOST_SUGGESTIONS) {
            found.push((
                format!("{} ({})", lead.policy, lead.at),
                lead.evidence(best),
                vary(&lead.policy, lead.function.as_ref().or(self.function.as_ref()))?,
            ));
        }
        if !best.schedule.in_place || best.copies > 0 {
            let evidence = format!(
                "It is {}, and {} copies are left, which the predicted time leaves out.",
                best.schedule.in_place, best.copies
            );
            found.push((IN_PLACE.into(), evidence, vary(IN_PLACE, self.function.as_ref())?));
        }
        let numbered = found.iter().zip(1..).map(
            |((title, evidence, command), nth): (&(String, String, String), usize)| {
                format!(
                    "{nth}. {}\n   {}\n   {}\n",
                    printable(title),
                    printable(evidence),
                    printable(command)
                )
            },
        );
        let text = numbered.collect::<Vec<_>>().join("\n");
        Ok(if found.is_empty() {
            "No policy of this program has an alternative that matters.\n".into()
        } else {
            text
        })
    }
}
