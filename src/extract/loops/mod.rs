//! Puts a lowered function in an e-graph with what is proved of its loops, and chooses among what the rules offer.

mod schedules;

pub use schedules::{Scheduled, choose_schedules};

use super::decisions::LoopChoice;
use crate::cost::CostModel;
use crate::cost::loops::Profile;
use crate::ir::cleanup::reshape::Reshapes;
use crate::ir::dead::Liveness;
use crate::ir::loops::{
    Known, MAX_DEPTH, Order, Policy, ReadAhead, Reshape, SCHEDULED, index_of, is_innermost,
    next_sibling, size,
};
use crate::ir::{Op, Scf, Value, ValueMap};
use crate::lang::directives::Verb;
use crate::lang::{Purpose, Source, encode, graph};
use crate::rules::{Phase, Rules};
use crate::{Options, Result};
use egglog::sort::S;
use egglog::{EGraph, Write};
use rustc_hash::{FxHashMap, FxHashSet};
use std::hash::Hash;
use strum::VariantArray;

struct Loop<'a> {
    op: &'a Op,
    /// The next loop of the block, if it needs no result of this one.
    sibling: Option<&'a Op>,
}

/// The saturated e-graph of one function's loops.
struct Offers<'a> {
    loops: Vec<Loop<'a>>,
    known: Known,
    graph: EGraph,
    positions: FxHashMap<egglog::Value, usize>,
    /// The first results of the ops in each class that a loop's body may give up.
    movable: FxHashMap<egglog::Value, Vec<Value>>,
    ragged: ValueMap<Vec<Value>>,
    options: &'a Options,
    model: CostModel,
}

/// The class of each loop, by its induction variable.
fn loop_classes(source: &Source, graph: &EGraph) -> Result<ValueMap<egglog::Value>> {
    let of_loop = |(position, class)| {
        let op = &source.opcode_at(position)?.template;
        op.is(Scf::For).then(|| (index_of(op), class))
    };
    Ok(graph::input_classes(graph)?.into_iter().filter_map(of_loop).collect())
}

impl<'a> Offers<'a> {
    /// `None` if no loop is left to choose for.
    fn of(function: &'a Op, rules: &Rules, options: &'a Options) -> Result<Option<Self>> {
        let is_open = |op: &Op| op.is(Scf::For) && op.attr(SCHEDULED).is_none();
        if !function.any(&is_open) {
            return Ok(None);
        }
        let (known, mut loops) = (Known::of(function), vec![]);
        function.walk(&mut |parent| {
            for ops in parent.blocks().map(|block| &block.ops) {
                for (position, op) in ops.iter().enumerate().filter(|(_, op)| is_open(op)) {
                    let sibling =
                        next_sibling(&ops[position..]).map(|distance| &ops[position + distance]);
                    loops.push(Loop { op, sibling });
                }
            }
        });
        let mut offers = Self {
            loops,
            known,
            graph: rules.graph(),
            positions: FxHashMap::default(),
            movable: FxHashMap::default(),
            ragged: ValueMap::default(),
            options,
            model: CostModel::new(options, &Default::default()),
        };
        let Some(source) = encode(function, Purpose::Schedules, options.fast_math) else {
            return Ok(None);
        };
        let live = source.users().into_iter().enumerate().filter(|(_, users)| users.is_some());
        graph::insert(&mut offers.graph, &source, &Vec::from_iter(live.map(|(at, _)| at)))?;
        offers.ragged = source.memory.ragged.clone();
        offers.state_facts(function, &loop_classes(&source, &offers.graph)?)?;
        rules.saturate(&mut offers.graph, Phase::Schedules)?;
        offers.model = CostModel::new(options, &graph::op_costs(&offers.graph)?);
        let classes = loop_classes(&source, &offers.graph)?;
        let class_of =
            |(position, it): (usize, &Loop)| Some((*classes.get(&index_of(it.op))?, position));
        offers.positions = offers.loops.iter().enumerate().filter_map(class_of).collect();
        for (position, class) in graph::input_classes(&offers.graph)? {
            let ops = source.memory.movable.get(&position).into_iter().flatten();
            offers.movable.entry(class).or_default().extend(ops.map(|op| op.result));
        }
        Ok(Some(offers))
    }

    fn state_facts(&mut self, function: &Op, terms: &ValueMap<egglog::Value>) -> Result<()> {
        let Self { loops, known, ragged, .. } = self;
        let liveness =
            Liveness::pruning(function, loops.iter().map(|it| index_of(it.op)).collect());
        Ok(self.graph.update(|mut state| {
            for Loop { op, sibling } in loops.iter() {
                let Some(&term) = terms.get(&index_of(op)) else { continue };
                let facts = [
                    ("Innermost", is_innermost(op)),
                    ("Unstated", !Policy::is_stated(op)),
                    ("HasDeadValues", op.body().args[1..].iter().any(|&it| !liveness.is_live(it))),
                    ("HasRaggedTile", ragged.contains_key(&index_of(op))),
                ];
                for (name, _) in facts.iter().filter(|(_, holds)| *holds) {
                    state.add(name, term)?;
                }
                let numbers = [
                    ("body-size", Some(size(op) - 2)),
                    ("trip-count", known.trips(op)),
                    (
                        "queue-width",
                        ReadAhead::of(op, known).ok().map(|parts| parts.queued.len() as u64),
                    ),
                ];
                for (name, number) in numbers {
                    number
                        .and_then(|number| i64::try_from(number).ok())
                        .map_or(Ok(()), |number| state.set(name, term, number))?;
                }
                if let Some(&next) = sibling.and_then(|sibling| terms.get(&index_of(sibling))) {
                    state.add("Precedes", (term, next))?;
                }
            }
            Ok(())
        })?)
    }

    /// For each loop, the fields before it in its rows of a table.
    fn rows(&self, table: &str) -> Result<Vec<Vec<Vec<egglog::Value>>>> {
        let mut rows = vec![vec![]; self.loops.len()];
        self.graph.constructor_enodes(table, |row| {
            if let Some((last, fields)) = row.children.split_last().filter(|_| !row.subsumed)
                && let Some(position) = self.positions.get(last)
            {
                rows[*position].push(fields.to_vec());
            }
        })?;
        Ok(rows)
    }

    /// The loops that a rule forces to take a row of this table.
    fn forced(&self, table: &str) -> Result<FxHashSet<usize>> {
        let forced = Verb::Force.offers(&self.graph, table)?;
        Ok(forced.iter().filter_map(|row| self.positions.get(row.last()?).copied()).collect())
    }

    /// The price as comparisons see it: itself, unless a test has asked for arbitrary choices.
    fn distorted(&self, choice: impl Hash, price: f64) -> f64 {
        self.options.scramble.map_or(price, |seed| super::arbitrary_price((seed, choice)))
    }

    fn profile(&self, op: &Op) -> Profile<'_> {
        Profile::of(op, &self.known, &self.model)
    }

    /// The changes of form that pay.
    fn reshapes(&self) -> Result<Reshapes> {
        let Reshapes { mut chosen, mut hoisted, .. } = Reshapes::default();
        let (joined, mut merged) = (self.rows("Joined")?, FxHashSet::default());
        for &reshape in Reshape::VARIANTS {
            let offered = self.loops.iter().zip(self.rows(reshape.into())?).enumerate();
            for (position, (Loop { op, sibling }, _)) in
                offered.filter(|(_, (_, rows))| !rows.is_empty())
            {
                let profile = self.profile(op);
                // Rules have proved only that the two are independent, so neither joins a third yet.
                let sibling = sibling.filter(|next| {
                    !joined[position].is_empty()
                        && [op, next].iter().all(|it| !merged.contains(&index_of(it)))
                });
                let (before, after) = match (reshape, sibling.map(|sibling| self.profile(sibling)))
                {
                    (Reshape::MergeWithNext, None) => continue,
                    (Reshape::MergeWithNext, Some(next)) => {
                        (profile.serial() + next.serial(), profile.beside(&next).serial())
                    }
                    (Reshape::PeelLast, _) => (profile.serial(), profile.peeled()),
                    // These only take work out of the body.
                    _ => (profile.serial(), profile.without_an_op().serial()),
                };
                if self.distorted((position, reshape, true), after)
                    < self.distorted((position, reshape, false), before)
                {
                    chosen.insert((index_of(op), reshape));
                    let pair = sibling
                        .filter(|_| reshape == Reshape::MergeWithNext)
                        .map(|next| [*op, next]);
                    merged.extend(pair.into_iter().flatten().map(index_of));
                }
            }
        }
        // What was proved of a loop's body does not hold of two bodies together.
        chosen.retain(|(index, reshape)| {
            *reshape == Reshape::MergeWithNext || !merged.contains(index)
        });
        for (table, reshape) in
            [("Invariant", Reshape::Hoist), ("GuardedInvariant", Reshape::HoistGuarded)]
        {
            for (Loop { op, .. }, rows) in self.loops.iter().zip(self.rows(table)?) {
                let results = rows.iter().filter_map(|row| self.movable.get(&row[0])).flatten();
                let is_own =
                    |result: &&Value| op.body().ops.iter().any(|it| it.results.contains(result));
                if chosen.contains(&(index_of(op), reshape)) {
                    hoisted.extend(results.filter(is_own).map(|&result| (result, index_of(op))));
                }
            }
        }
        Ok(Reshapes { chosen, hoisted, ragged: self.ragged.clone() })
    }

    /// The schedules that rules offer for each loop, the serial one first.
    fn offered(&self) -> Result<Vec<Vec<LoopChoice>>> {
        let natural = |value| u64::try_from(self.graph.value_to_base::<i64>(value)).ok();
        let unroll = |row: &Vec<_>| {
            Some((natural(row[0])?, self.graph.value_to_base::<S>(row[1]).0.parse().ok()?))
        };
        let offers = self.loops.iter().zip(self.rows("Pipelined")?).zip(self.rows("Unrolled")?);
        let mut all = vec![];
        let (pipelined, unrolled) = (self.forced("Pipelined")?, self.forced("Unrolled")?);
        for (position, ((Loop { op, .. }, depths), unrolls)) in offers.enumerate() {
            // A user's rule may offer anything.
            let may_pipeline = self.queue_width(op) > 0;
            let depths = depths.iter().filter_map(|row| natural(row[0]));
            let depths = depths.filter(|depth| may_pipeline && (2..=MAX_DEPTH).contains(depth));
            let unrolls: Vec<_> = unrolls
                .iter()
                .filter_map(unroll)
                .filter(|(factor, _)| *factor > 1)
                .chain([(1, Order::Linear)])
                .collect();
            let both = |depth| {
                unrolls.iter().map(move |&(factor, order)| LoopChoice { depth, factor, order })
            };
            let mut choices: Vec<_> = depths.chain([1]).flat_map(both).collect();
            choices.sort_unstable();
            // The rivals of what is forced are gone, but for the plain loop.
            let is_plain = |it: &LoopChoice| {
                it.depth == 1 && pipelined.contains(&position)
                    || it.factor == 1 && unrolled.contains(&position)
            };
            if !choices.iter().all(is_plain) {
                choices.retain(|it| !is_plain(it));
            }
            all.push(choices);
        }
        Ok(all)
    }

    fn queue_width(&self, op: &Op) -> usize {
        ReadAhead::of(op, &self.known).map_or(0, |parts| parts.queued.len())
    }
}
