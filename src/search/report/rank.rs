//! Orders a report's candidates by their timings, and judges the cost model by them.

use super::{Candidate, Report, Timing};

/// Rounds may agree closely and still be off by this share, through where code and data happen to lie.
const LEAST_NOISE: f64 = 0.02;

impl Candidate {
    /// Whether the ranges that the table gives for the two times overlap, or the times all but agree.
    fn is_within_noise_of(&self, fastest: &Self) -> bool {
        let measured = |one: &Self| one.measured_seconds.zip(one.spread_seconds);
        measured(self).zip(measured(fastest)).is_some_and(|((time, spread), (least, other))| {
            time - least <= ((spread + other) / 2.0).max(LEAST_NOISE * least)
        })
    }
}

impl Timing {
    /// The median, and the distance between the quartiles.
    fn summary(&self) -> Option<(f64, f64)> {
        let mut rounds = self.rounds.clone();
        rounds.sort_by(f64::total_cmp);
        let last = rounds.len().checked_sub(1).filter(|_| self.failure.is_none())?;
        Some((
            (rounds[last / 2] + rounds[last.div_ceil(2)]) / 2.0,
            rounds[last - last / 4] - rounds[last / 4],
        ))
    }
}

impl Report {
    /// Gives each candidate the sum of its parts' times, and sorts them.
    pub(crate) fn rank(&mut self) {
        for candidate in &mut self.candidates {
            let parts = || {
                candidate.parts.iter().map(|(key, &count)| (self.timings.get(key), count as f64))
            };
            let total = parts().try_fold((0.0, 0.0), |sums, (timing, count)| {
                let (median, spread) = timing?.summary()?;
                Some((sums.0 + count * median, sums.1 + count * spread))
            });
            candidate.failure = parts().find_map(|(timing, _)| timing?.failure.clone());
            (candidate.measured_seconds, candidate.spread_seconds) =
                total.filter(|_| !candidate.parts.is_empty()).unzip();
        }
        let time = |candidate: &Candidate| candidate.measured_seconds.unwrap_or(f64::INFINITY);
        self.candidates.sort_by(|a, b| {
            let by_failure = a.failure.is_some().cmp(&b.failure.is_some());
            by_failure.then(time(a).total_cmp(&time(b))).then(a.model_rank.cmp(&b.model_rank))
        });
        self.let_the_model_break_a_tie();
        self.rank_correlation = self.correlation();
    }

    fn let_the_model_break_a_tie(&mut self) {
        let all = &mut self.candidates;
        let mut tied: Vec<usize> =
            (0..all.len()).filter(|&nth| all[nth].is_within_noise_of(&all[0])).collect();
        tied.sort_by_key(|&nth| all[nth].model_rank);
        self.within_noise.clear();
        if let [chosen, _, ..] = tied[..] {
            self.within_noise.extend(tied.iter().map(|&nth| all[nth].model_rank));
            all[..=chosen].rotate_right(1);
        }
    }

    fn correlation(&self) -> Option<f64> {
        let both = self
            .candidates
            .iter()
            .filter_map(|one| one.predicted_seconds.zip(one.measured_seconds));
        let (predicted, measured): (Vec<f64>, Vec<f64>) = both.unzip();
        // Each value's rank, less the mean rank. Equal values share theirs.
        let ranks = |values: &[f64]| -> Vec<f64> {
            let rank = |value: &f64| {
                values.iter().map(|other| f64::from(value.total_cmp(other) as i8)).sum()
            };
            values.iter().map(rank).collect()
        };
        let (x, y) = (ranks(&predicted), ranks(&measured));
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        Some(dot(&x, &y) / (dot(&x, &x) * dot(&y, &y)).sqrt())
            .filter(|rho| x.len() >= 3 && rho.is_finite())
    }
}
