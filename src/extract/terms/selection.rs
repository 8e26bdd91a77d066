//! Selects one candidate for each class of a kernel's body, under one schedule after another.

use super::kernel::Candidate;
use super::overlap::own_shares;
use super::plan::CostSet;
use crate::cost::{Instruction, LoopNest, ScheduledNests, Work};
use smallvec::SmallVec;

/// A position in `Selection::cost_sets`. The first is empty.
type CostSetId = usize;

/// What is known of a candidate before any schedule is.
struct Prepared<'a> {
    candidate: &'a Candidate,
    instruction: Instruction,
    /// Its cost set with each combination of its operands' that has been met. Most schedules select
    /// the same candidates, so there are few.
    unions: SmallVec<[([CostSetId; 3], CostSetId); 2]>,
}

/// The cheapest candidate for one class under the current schedule.
#[derive(Clone, Copy, Default)]
struct Best {
    candidate: usize,
    work: Work,
    /// The rough cycles of this and its operands, as a tree.
    cycles: f64,
    costs: CostSetId,
    is_needed: bool,
}

/// Its classes are in the body's order: operands first, the result last.
pub(super) struct Selection<'a> {
    classes: Vec<Vec<Prepared<'a>>>,
    best: Vec<Best>,
    /// What parts of the body need from outside the kernel, each with its total.
    cost_sets: Vec<(CostSet, f64)>,
}

impl<'a> Prepared<'a> {
    fn costs(&mut self, best: &[Best], cost_sets: &mut Vec<(CostSet, f64)>) -> CostSetId {
        let Candidate { operands, costs, .. } = self.candidate;
        let key = std::array::from_fn(|k| operands.get(k).map_or(0, |&it| best[it].costs));
        let last = key.into_iter().fold(0, usize::max);
        if costs.is_empty() && key.iter().all(|&id| id == 0 || id == last) {
            return last;
        }
        if let Some(&(_, known)) = self.unions.iter().find(|(met, _)| *met == key) {
            return known;
        }
        let mut union = costs.clone();
        key.iter().for_each(|&id| union.include(&cost_sets[id].0));
        let total = union.total();
        self.unions.push((key, cost_sets.len()));
        cost_sets.push((union, total));
        cost_sets.len() - 1
    }
}

impl<'a> Selection<'a> {
    pub fn new(body: &'a [Vec<Candidate>], nests: &ScheduledNests) -> Self {
        let prepare = |(place, candidates): (usize, &'a Vec<Candidate>)| {
            let prepare = |candidate: &'a Candidate| Prepared {
                candidate,
                instruction: nests.instruction(
                    candidate.head,
                    candidate.load.as_ref(),
                    place + 1 == body.len(),
                ),
                unions: SmallVec::new(),
            };
            candidates.iter().map(prepare).collect()
        };
        Self {
            classes: body.iter().enumerate().map(prepare).collect(),
            best: vec![Best::default(); body.len()],
            cost_sets: vec![Default::default()],
        }
    }

    /// Selects for a nest that runs `repeats` times. `compared` is how a price counts in a comparison.
    pub fn select(&mut self, nest: &LoopNest, repeats: f64, mut compared: impl FnMut(f64) -> f64) {
        for (place, candidates) in self.classes.iter_mut().enumerate() {
            let mut least = f64::INFINITY;
            for (number, prepared) in candidates.iter_mut().enumerate() {
                let (operands, work) =
                    (&prepared.candidate.operands, nest.work(&prepared.instruction));
                let distinct =
                    operands.iter().enumerate().filter(|&(k, it)| !operands[..k].contains(it));
                // An epilogue neither loads nor fetches its host's result.
                let host = prepared.candidate.host.filter(|_| nest.schedule.epilogue);
                let rough =
                    || nest.rough_gpu_cycles(work).unwrap_or_else(|| nest.rough_cycles(work));
                let cycles = host.map_or_else(rough, |host| -host.fetch.1 / repeats)
                    + distinct.map(|(_, &it)| self.best[it].cycles).sum::<f64>();
                let costs = prepared.costs(&self.best, &mut self.cost_sets);
                let price = compared(cycles * repeats + self.cost_sets[costs].1);
                if number == 0 || price < least {
                    least = price;
                    self.best[place] =
                        Best { candidate: number, work, cycles, costs, is_needed: false };
                }
            }
        }
        for place in (0..self.best.len()).rev() {
            self.best[place].is_needed |= place + 1 == self.best.len();
            for &operand in self.at(place).iter().flat_map(|candidate| &candidate.operands) {
                self.best[operand].is_needed = true;
            }
        }
    }

    fn at(&self, place: usize) -> Option<&'a Candidate> {
        let Best { candidate, is_needed, .. } = self.best[place];
        is_needed.then(|| self.classes[place][candidate].candidate)
    }

    /// For each class, the candidate that computes it, or `None` if the result does not need it.
    pub fn selected(&self) -> impl Iterator<Item = Option<&'a Candidate>> {
        (0..self.best.len()).map(|place| self.at(place))
    }

    fn loads_a_buffer_twice(&self) -> bool {
        let mut buffers: SmallVec<[_; 8]> = self.selected().filter_map(|it| it?.buffer).collect();
        buffers.sort_unstable();
        buffers.windows(2).any(|pair| pair[0] == pair[1])
    }

    /// The work of the selected candidates, each counted once, apart from the one at `free`.
    pub fn work(&self, nest: &LoopNest, free: Option<usize>) -> Work {
        let rows = nest.rows().filter(|_| self.loads_a_buffer_twice());
        let shares = rows.map(|(dim, length)| own_shares(self.selected(), dim, length));
        let needed = self
            .best
            .iter()
            .enumerate()
            .rev()
            .filter(|&(place, best)| best.is_needed && Some(place) != free);
        needed.fold(Work::default(), |all, (place, best)| {
            all + shares.as_ref().map_or(best.work, |shares| best.work * shares[place])
        })
    }

    /// What the selected candidates need from outside the kernel, and its total.
    pub fn costs(&self) -> &(CostSet, f64) {
        &self.cost_sets[self.best.last().map_or(0, |result| result.costs)]
    }
}
