//! Looks for the cheapest places over the orders of the ops, the modes of the joins and the order
//! of the proposals. Whatever it tries is legal, so it can stop at any time.

use super::flow::Flow;
use super::model::{Key, Mode};
use super::offers::{self, Offers};
use super::order::{Order, reorder};
use super::placement::Placement;
use super::refill::refill;
use super::solve::{Priorities, solve};
use super::stage::{self, Join, Staged};
use super::survey::{Subject, survey};
use super::unranked::bufferize_unranked;
use super::{Context, Signature};
use crate::Result;
use crate::ir::Op;
use fastrand::Rng;
use indexmap::IndexSet;

/// Each attempt takes time in proportion to the ops; these bound the attempts for one function.
const MOST_ATTEMPTS: usize = 64;
const MOST_OPS_VISITED: usize = 24_000;

const OTHER_ORDERS: [Order; 3] =
    [Order::ReadersFirst, Order::OnDemand { reversed: false }, Order::OnDemand { reversed: true }];

#[derive(Clone)]
struct Choice {
    /// A position in `Search::orders`.
    order: usize,
    modes: Vec<Mode>,
    priorities: Priorities,
}

struct Best {
    choice: Choice,
    price: f64,
    placement: Placement,
    refused: Vec<Key>,
}

struct Search<'a> {
    orders: Vec<Subject<'a>>,
    best: Result<Best>,
    attempts_left: usize,
}

/// Stages the function, leaves its ops in the best order, and says where its tensors lie.
pub fn place(
    function: &mut Op,
    signature: Option<&Signature>,
    context: &Context,
) -> Result<Placement> {
    let mut random = context.options.scramble.map(Rng::with_seed);
    if let (Some(signature), Some(layouts)) = (signature, context.convention.boundary) {
        bufferize_unranked(function, signature, layouts, &|call| context.callee(call))?;
    }
    let mut staged = stage::stage(function, context)?;
    stage::remove_dead(function, &mut staged);
    let args = function.body().args.iter().enumerate();
    let read_only = args.filter(|&(nth, _)| signature.is_none_or(|known| !known.writable[nth]));
    staged.read_only = read_only.map(|(_, &arg)| arg).collect();
    let offers = offers::gather(function, &staged, context.rules)?;
    let mut take = || random.as_mut().is_none_or(|random| random.usize(..2) == 0);
    refill(function, &mut staged, &offers, &context.costs, &mut take);
    stage::remove_dead(function, &mut staged);
    reorder(function, &staged, &offers, Order::Written);
    let mut ops = 0;
    function.walk(&mut |_| ops += 1);
    let most = if context.options.is_out_of_time() { 1 } else { MOST_ATTEMPTS };
    let attempts_left = (MOST_OPS_VISITED / ops).clamp(1, most);
    let reordered = |&how: &Order| {
        let mut function = function.clone();
        reorder(&mut function, &staged, &offers, how).then_some(function)
    };
    let mut functions: Vec<Op> =
        OTHER_ORDERS.iter().take(attempts_left.div_ceil(4)).filter_map(reordered).collect();
    functions.insert(0, function.clone());
    let flows: Vec<Flow> = functions.iter().map(|f| Flow::new(f, &staged.constants)).collect();
    let (staged, offers) = (&staged, &offers);
    let subject = |(function, flow)| Subject { function, flow, staged, offers, context, signature };
    let orders: Vec<Subject> = functions.iter().zip(&flows).map(subject).collect();
    let modes = staged.joins.iter().map(|join| modes(join, offers)[0]).collect();
    let first = Choice { order: 0, modes, priorities: Priorities::default() };
    let best = attempt(orders[0], &first, f64::INFINITY, None).map(Option::unwrap);
    let mut search = Search { orders, best, attempts_left };
    match &mut random {
        Some(random) => search.scramble(first, random),
        None => search.improve(first, staged, offers),
    }
    let best = search.best?;
    *function = functions.swap_remove(best.choice.order);
    Ok(best.placement)
}

/// The modes that are on offer, the likeliest first.
fn modes(join: &Join, offers: &Offers) -> Vec<Mode> {
    if join.confined {
        return vec![Mode::Stay];
    }
    let value = &join.outputs[0];
    let alias = offers.alias.contains(value);
    let all = [
        (Mode::Stay, join.steady && offers.stay.contains(value)),
        (Mode::Lend, offers.lend.contains(value)),
        (Mode::Own, offers.arrive.contains(value)),
        (Mode::Alias { strided: false }, alias),
        (Mode::Alias { strided: true }, alias),
    ];
    let offered: Vec<Mode> =
        all.into_iter().filter_map(|(mode, offered)| offered.then_some(mode)).collect();
    if offered.is_empty() { vec![Mode::Own] } else { offered }
}

/// `None` unless it is cheaper than `limit`.
fn attempt(
    subject: Subject,
    choice: &Choice,
    limit: f64,
    random: Option<&mut Rng>,
) -> Result<Option<Best>> {
    let model = survey(subject, &choice.modes);
    let solution = solve(subject, &model, &choice.priorities, random)?;
    let price = solution.price().min(f64::MAX);
    Ok((price < limit * (1.0 - 1e-12)).then(|| Best {
        choice: choice.clone(),
        price,
        placement: Placement::of(&solution),
        refused: solution.refused,
    }))
}

impl Search<'_> {
    fn scramble(&mut self, mut choice: Choice, random: &mut Rng) {
        let Subject { staged, offers, .. } = self.orders[0];
        choice.order = random.usize(..self.orders.len());
        for (mode, join) in choice.modes.iter_mut().zip(&staged.joins) {
            let offered = modes(join, offers);
            *mode = offered[random.usize(..offered.len())];
        }
        if let Ok(Some(best)) =
            attempt(self.orders[choice.order], &choice, f64::INFINITY, Some(random))
        {
            self.best = Ok(best);
        }
    }

    /// Keeps the changed choice if it is cheaper.
    fn try_change(&mut self, start: &Choice, change: impl FnOnce(&mut Choice)) -> bool {
        let (mut choice, limit) = match &self.best {
            Ok(best) => (best.choice.clone(), best.price),
            Err(_) => (start.clone(), f64::INFINITY),
        };
        if self.attempts_left == 0 || limit == 0.0 {
            return false;
        }
        self.attempts_left -= 1;
        change(&mut choice);
        let better = attempt(self.orders[choice.order], &choice, limit, None).ok().flatten();
        better.map(|best| self.best = Ok(best)).is_some()
    }

    fn improve(&mut self, start: Choice, staged: &Staged, offers: &Offers) {
        let mut improved = true;
        while std::mem::take(&mut improved) {
            let current = self.best.as_ref().map_or(0, |best| best.choice.order);
            for order in (0..self.orders.len()).filter(|&order| order != current) {
                improved |= self.try_change(&start, |choice| choice.order = order);
            }
            improved |= self.try_change(&start, |choice| choice.priorities.backwards ^= true);
            let mut first = 0;
            for group in staged.joins.chunk_by(|a, b| a.group == b.group) {
                improved |= self.change_modes(&start, first, group, offers);
                first += group.len();
            }
            let refused = self.best.as_ref().map(|best| best.refused.clone()).unwrap_or_default();
            for key in refused {
                improved |=
                    self.try_change(&start, |choice| choice.priorities.first.insert(0, key));
            }
        }
    }

    /// Changes the modes of one op's joins: of those that still cost a copy, of all, and of each lane.
    fn change_modes(
        &mut self,
        start: &Choice,
        first: usize,
        group: &[Join],
        offers: &Offers,
    ) -> bool {
        let (Ok(best), 1..) = (&self.best, self.attempts_left) else { return false };
        let current = best.choice.modes.clone();
        let copied = |join: &Join| join.inputs.iter().any(|input| best.placement.is_copied(*input));
        let costly: Vec<usize> = (0..group.len()).filter(|&nth| copied(&group[nth])).collect();
        let all: Vec<usize> = (0..group.len()).collect();
        let lanes = (0..group.len()).map(|lane| {
            all.iter().copied().filter(|&nth| group[nth].lane == lane).collect::<Vec<_>>()
        });
        let subsets = [costly, all.clone()].into_iter().chain(lanes);
        let subsets: IndexSet<Vec<usize>> = subsets.filter(|subset| !subset.is_empty()).collect();
        let mut improved = false;
        for subset in subsets {
            for mode in modes(&group[subset[0]], offers) {
                let offered = |&&nth: &&usize| modes(&group[nth], offers).contains(&mode);
                if subset.iter().any(|nth| current[first + nth] != mode) {
                    improved |= self.try_change(start, |choice| {
                        subset
                            .iter()
                            .filter(offered)
                            .for_each(|nth| choice.modes[first + nth] = mode);
                    });
                }
            }
        }
        improved
    }
}
