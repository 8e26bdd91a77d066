//! Puts a function's loops in an e-graph with their proved facts, and chooses among what the rules offer.

mod cost;

use crate::ir::loops::{
    Factor, Known, MAX_DEPTH, Policy, ReadAhead, Reshape, SCHEDULED, dead_carried, index_of,
    invariants, is_innermost, next_sibling, ragged_sizes, size,
};
use crate::ir::{Op, Scf, Value, ValueMap};
use crate::rules::Rules;
use crate::{Options, Result};
use cost::Profile;
use egglog::sort::S;
use egglog::{EGraph, Write};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::hash::{BuildHasher, Hash};
use strum::VariantArray;

struct Loop<'a> {
    op: &'a Op,
    /// The next loop of the block, if the two can be merged.
    sibling: Option<&'a Op>,
}

/// The saturated e-graph of one function's loops.
pub struct Offers<'a> {
    loops: Vec<Loop<'a>>,
    known: Known,
    graph: EGraph,
    positions: FxHashMap<egglog::Value, usize>,
    options: &'a Options,
}

impl<'a> Offers<'a> {
    /// `None` if no loop is left to choose for.
    pub fn of(function: &'a Op, rules: &Rules, options: &'a Options) -> Result<Option<Self>> {
        let is_open = |op: &Op| op.is(Scf::For) && op.attr(SCHEDULED).is_none();
        if !function.any(&is_open) {
            return Ok(None);
        }
        let (known, mut loops) = (Known::of(function), vec![]);
        function.walk(&mut |parent| {
            for ops in parent.blocks().map(|block| &block.ops) {
                for (position, op) in ops.iter().enumerate().filter(|(_, op)| is_open(op)) {
                    let sibling = next_sibling(&ops[position..], &known)
                        .map(|distance| &ops[position + distance]);
                    loops.push(Loop { op, sibling });
                }
            }
        });
        let mut offers =
            Self { loops, known, graph: rules.graph(), positions: FxHashMap::default(), options };
        offers.insert()?;
        rules.saturate(&mut offers.graph)?;
        Ok(Some(offers))
    }

    fn insert(&mut self) -> Result<()> {
        let Self { loops, known, positions, .. } = self;
        Ok(self.graph.update(|mut state| {
            let mut terms = ValueMap::default();
            for (position, Loop { op, .. }) in loops.iter().enumerate() {
                let term = state.add("For", position as i64)?;
                positions.insert(term, position);
                terms.insert(index_of(op), term);
            }
            for Loop { op, sibling } in loops.iter() {
                let term = terms[&index_of(op)];
                let (safe, guarded) = (invariants(op, known, false), invariants(op, known, true));
                let facts = [
                    ("Innermost", is_innermost(op)),
                    ("Unstated", !Policy::is_stated(op)),
                    ("HasInvariants", safe.contains(&true)),
                    ("HasGuardedInvariants", guarded != safe),
                    ("HasDeadValues", dead_carried(op, known).0.contains(&true)),
                    ("HasRaggedTile", !ragged_sizes(op, known).is_empty()),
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
                if let Some(sibling) = sibling {
                    state.add("Independent", (term, terms[&index_of(sibling)]))?;
                }
            }
            Ok(())
        })?)
    }

    /// For each loop, the other fields of its rows in a relation.
    fn rows(&self, relation: &str) -> Result<Vec<Vec<Vec<egglog::Value>>>> {
        let mut rows = vec![vec![]; self.loops.len()];
        self.graph.constructor_enodes(relation, |row| {
            if let Some(position) = self.positions.get(&row.children[0]) {
                rows[*position].push(row.children[1..].to_vec());
            }
        })?;
        Ok(rows)
    }

    /// The price as comparisons see it: itself, unless a test has asked for arbitrary choices.
    fn distorted(&self, choice: impl Hash, price: f64) -> f64 {
        self.options
            .scramble
            .map_or(price, |seed| (FxBuildHasher.hash_one((seed, choice)) >> 40) as f64)
    }

    fn profile(&self, op: &Op) -> Profile {
        Profile::of(op, &self.known, &self.options.target)
    }

    /// The changes of form that pay, each with its loop's index.
    pub fn reshapes(&self) -> Result<FxHashSet<(Value, Reshape)>> {
        let mut chosen = FxHashSet::default();
        for &reshape in Reshape::VARIANTS {
            let offered = self.loops.iter().zip(self.rows(reshape.into())?).enumerate();
            for (position, (Loop { op, sibling }, _)) in
                offered.filter(|(_, (_, rows))| !rows.is_empty())
            {
                let profile = self.profile(op);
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
                }
            }
        }
        Ok(chosen)
    }

    /// The cheapest schedule of each loop that has no policy, by the loop's index.
    pub fn schedules(&self) -> Result<ValueMap<Policy>> {
        let natural = |value| u64::try_from(self.graph.value_to_base::<i64>(value)).ok();
        let offers =
            self.loops.iter().zip(self.rows("Pipeline")?).zip(self.rows("Unroll")?).enumerate();
        let mut chosen = ValueMap::default();
        for (position, ((Loop { op, .. }, depths), unrolls)) in
            offers.filter(|(_, ((it, _), _))| !Policy::is_stated(it.op))
        {
            // A user's rule may offer anything.
            let width = ReadAhead::of(op, &self.known).map_or(0, |parts| parts.queued.len());
            let depths = depths
                .iter()
                .filter_map(|row| natural(row[0]))
                .filter(|depth| width > 0 && (2..=MAX_DEPTH).contains(depth));
            let unroll = |row: &Vec<_>| {
                Some((natural(row[0])?, self.graph.value_to_base::<S>(row[1]).0.parse().ok()?))
            };
            let mut depths: Vec<_> = depths.map(Some).chain([None]).collect();
            let mut unrolls: Vec<_> = unrolls.iter().map(unroll).chain([None]).collect();
            depths.sort();
            unrolls.sort();
            let profile = self.profile(op);
            let candidates =
                depths.iter().flat_map(|depth| unrolls.iter().map(move |unroll| (*depth, *unroll)));
            let price = |&(depth, unroll): &(Option<u64>, Option<_>)| {
                let (factor, order) = unroll.unwrap_or((1, Default::default()));
                self.distorted(
                    (position, depth, unroll),
                    profile.price(depth.unwrap_or(1), width, factor, order),
                )
            };
            let best = candidates.min_by(|a, b| price(a).total_cmp(&price(b)));
            chosen.extend(best.map(|(depth, unroll)| {
                let (factor, order) = unroll.unzip();
                (index_of(op), Policy { depth, factor: factor.map(Factor::Copies), order })
            }));
        }
        Ok(chosen)
    }
}

/// States `--unroll` and `--pipeline` on every innermost loop that has no policy, as far as they are legal.
pub fn force_policies(function: &mut Op, options: &Options) {
    if options.unroll.is_none() && options.pipeline.is_none() {
        return;
    }
    let known = Known::of(function);
    function.walk_mut(&mut |op| {
        if op.is(Scf::For) && is_innermost(op) && !Policy::is_stated(op) {
            let depth = options
                .pipeline
                .map(|depth| if ReadAhead::of(op, &known).is_ok() { depth.into() } else { 1 });
            Policy {
                depth,
                factor: options.unroll.map(|factor| Factor::Copies(factor.into())),
                order: None,
            }
            .attach(op);
        }
    });
}
