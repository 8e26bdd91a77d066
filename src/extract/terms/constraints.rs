//! Makes the planner obey pins and say what it decided.
//!
//! A decision is an item of no price in a plan's cost set, so those of plans that lose are lost with
//! them. Without `Constraints` every function here lets everything pass.

use super::plan::{CostSet, Item, Plan};
use super::planner::Planner;
use super::sites::{Role, Sites, packed};
use super::{Problem, Search, Sharing};
use crate::cost::{live_registers, tensor_bytes};
use crate::extract::decisions::{Aspect, Choice, Decision, Decisions, Pins, Site, Storage};
use crate::ir::Schedule;
use crate::lang::directives::Verb;
use crate::lang::graph::ClassId;
use crate::lang::{Atom, Head, KernelKind, Node, Origin, Position, Program, Row, Step, Term};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub struct Constraints<'a> {
    pub pins: &'a Pins,
    pub sites: Sites,
}

pub type Recorded = Vec<(Item, Site, Decision)>;

/// The lengths of the tiles of a loop that a rule made, or none for any other term.
fn tiles(term: &Term) -> Vec<i64> {
    let Step::Node(Head::Par(space) | Head::Nest(space)) = term.step else { return vec![] };
    let is_own = |(atom, _): &&(Atom, i64)| matches!(atom, Atom::Var(of, _) if *of == space);
    let length = |row: &Row| row.offset.terms().iter().find(is_own).map_or(0, |(_, step)| *step);
    let lengths = term.last_slice().map(|slice| slice.rows.iter().map(length).collect());
    lengths.filter(|_| space.origin() == Origin::Tiling).unwrap_or_default()
}

fn storage_aspect(role: Role) -> Option<Aspect> {
    (role != Role::Helper).then_some(Aspect::Storage)
}

impl Planner<'_, '_> {
    fn site(&self, class: ClassId, aspect: impl FnOnce(Role) -> Option<Aspect>) -> Option<Site> {
        self.problem.constraints?.sites.site(class, aspect)
    }

    fn allows(&self, site: Site, choice: &Choice) -> bool {
        self.problem.constraints.is_none_or(|constraints| constraints.pins.allow(site, choice))
    }

    /// `priced` is every choice that there was, this one among them.
    fn record(
        &mut self,
        site: Site,
        choice: Choice,
        priced: &[(Choice, f64)],
        stake: f64,
        costs: &mut CostSet,
    ) {
        let mut least: BTreeMap<&Choice, f64> = BTreeMap::new();
        for (choice, price) in priced {
            least.entry(choice).and_modify(|least| *least = least.min(*price)).or_insert(*price);
        }
        let own = least.remove(&choice).unwrap_or_default();
        let alternatives = least.into_iter().map(|(other, price)| (other.clone(), price - own));
        let decision =
            Decision { choice, alternatives: alternatives.collect(), stake, root: Some(self.root) };
        let item = self.item();
        costs.charge(item, 0.0);
        self.recorded.push((item, site, decision));
    }

    fn decide(
        &mut self,
        site: Site,
        choice: Choice,
        priced: &[(Choice, f64)],
        costs: &mut CostSet,
    ) -> Option<()> {
        self.allows(site, &choice).then(|| self.record(site, choice, priced, costs.total(), costs))
    }

    pub(super) fn decisions_on(&mut self, costs: &CostSet) -> Vec<(Site, Decision)> {
        let recorded = self.recorded.drain(..).filter(|(item, ..)| costs.has(*item));
        recorded.map(|(_, site, decision)| (site, decision)).collect()
    }

    fn tiles_site(&self, class: ClassId) -> Option<Site> {
        self.site(class, |role| match (role, self.space().tiling_depth()) {
            (Role::Helper, _) => Some(Aspect::HelperTiles),
            (_, 0) => Some(Aspect::Tiles),
            (_, 1) => Some(Aspect::InnerTiles),
            _ => None,
        })
    }

    /// Of the plans for one class, those whose tiles are allowed.
    pub(super) fn constrain_tiles(&mut self, class: ClassId, plans: &mut Vec<Plan>) {
        let Some(site) = self.tiles_site(class) else { return };
        let is_tiling = |head| matches!(head, Head::Par(space) if space.origin() == Origin::Tiling);
        if !self.scoped(class).nodes.iter().any(|&node| is_tiling(self.node(class, node).head)) {
            return;
        }
        let choice = |plan: &Plan| Choice::Tiles(tiles(&plan.term));
        let computes =
            |plan: &Plan| matches!(plan.term.step, Step::Kernel(..) | Step::Node(Head::Par(_)));
        let computing = plans.iter().filter(|plan| computes(plan));
        let priced: Vec<_> = computing.map(|plan| (choice(plan), plan.costs.total())).collect();
        plans.retain_mut(|plan| {
            !computes(plan) || self.decide(site, choice(plan), &priced, &mut plan.costs).is_some()
        });
    }

    /// Inner tiles that write straight to the outer loop's result are still the inner tensor's.
    pub(super) fn constrain_writes(
        &mut self,
        class: ClassId,
        term: &Arc<Term>,
        costs: &mut CostSet,
    ) -> Option<()> {
        let nodes = self.problem.graph.classes[class].nodes.iter();
        let mut written = nodes.filter(|node| matches!(node.head, Head::Write(_)));
        let Some(site) = written.find_map(|node| self.tiles_site(node.operands[0])) else {
            return Some(());
        };
        match tiles(term) {
            lengths if lengths.is_empty() => Some(()),
            lengths => {
                self.decide(site, Choice::Tiles(lengths), &[(Choice::Tiles(vec![]), 0.0)], costs)
            }
        }
    }

    /// A plan that puts an op's result, or a part of it, in memory for its users.
    pub(super) fn constrain_storage(&mut self, class: ClassId, mut plan: Plan) -> Option<Plan> {
        let is_root = self.problem.graph.class_at[&self.root] == class;
        if !is_root && matches!(self.problem.graph.classes[class].stored, Some((Verb::Forbid, _))) {
            return None;
        }
        // A kernel may also reach a packed copy through a view that is planned apart from it.
        let is_pack = |_| {
            self.problem.graph.classes[class]
                .nodes
                .iter()
                .any(|node| node.head == Head::Pack)
                .then_some(Aspect::Pack)
        };
        if let (Some(site), Step::Kernel(..)) = (self.site(class, is_pack), plan.term.step) {
            self.decide(site, Choice::Pack(true), &[(Choice::Pack(false), 0.0)], &mut plan.costs)?;
        }
        let Some(site) = self.site(class, storage_aspect) else { return Some(plan) };
        if !is_root && matches!(plan.term.step, Step::Kernel(..) | Step::Node(Head::Par(_))) {
            let is_tile = plan.term.space.tiling_depth() > 0;
            let storage = if is_tile { Storage::Tile } else { Storage::Whole };
            self.decide(site, Choice::Storage(storage), &[], &mut plan.costs)?;
        }
        Some(plan)
    }

    /// One way to have a class in a kernel's registers.
    pub(super) fn constrain_candidate(
        &mut self,
        class: ClassId,
        node: &Node<ClassId>,
        defines: bool,
        costs: &mut CostSet,
    ) -> Option<()> {
        if self.problem.constraints.is_none() {
            return Some(());
        }
        if !defines
            && matches!(node.head, Head::Map(..) | Head::Gather)
            && let Some(site) = self.site(class, storage_aspect)
        {
            self.decide(site, Choice::Storage(Storage::Registers), &[], costs)?;
        }
        let packs: Vec<_> = packed(self.problem.graph, class).collect();
        let Some(site) = packs.iter().find_map(|&pack| self.site(pack, |_| Some(Aspect::Pack)))
        else {
            return Some(());
        };
        let is_packed = node.operands.first().is_some_and(|source| packs.contains(source));
        self.decide(site, Choice::Pack(is_packed), &[(Choice::Pack(!is_packed), 0.0)], costs)
    }

    pub(super) fn kernel_site(&self, class: ClassId, is_copy: bool) -> Option<Site> {
        self.site(class, |role| match role {
            _ if is_copy => Some(Aspect::CopyKernel),
            Role::Helper => Some(Aspect::HelperKernel),
            _ => Some(Aspect::Kernel),
        })
    }

    /// Adds a schedule to those that were `priced`, and says whether it may be chosen.
    pub(super) fn constrain_schedule(
        &self,
        site: Option<Site>,
        (kind, schedule, price): (KernelKind, Schedule, f64),
        priced: &mut Vec<(Choice, f64)>,
    ) -> bool {
        let Some(Constraints { pins, .. }) = self.problem.constraints else { return true };
        let registers = live_registers(self.problem.model.target(), kind, schedule);
        if pins.most_registers.is_some_and(|most| registers > most) {
            return false;
        }
        priced.push((schedule.into(), price));
        site.is_none_or(|site| pins.allow(site, &schedule.into()))
    }

    pub(super) fn record_schedule(
        &mut self,
        site: Option<Site>,
        schedule: Schedule,
        priced: &[(Choice, f64)],
        own: f64,
        costs: &mut CostSet,
    ) {
        site.into_iter().for_each(|site| self.record(site, schedule.into(), priced, own, costs));
    }
}

impl Problem<'_> {
    /// Whether a rule forces or forbids that one of the input's results be stored whole.
    pub(super) fn directive_on(&self, position: Position) -> Option<Verb> {
        let class =
            self.graph.class_at.get(&position).filter(|_| self.head(position) == Head::Stored)?;
        self.graph.classes[*class].stored.as_ref().map(|(verb, _)| *verb)
    }

    /// Sets the sharings that are pinned, and leaves in `shared` those that are open.
    pub(super) fn pin_sharings(&mut self, shared: &mut Vec<Position>) {
        let Some(Constraints { pins, sites }) = self.constraints else { return };
        for &(position, site) in &sites.results {
            let Some(&Choice::Storage(storage)) = pins.choices.get(&site) else { continue };
            let open = shared.binary_search(&position).map(|place| shared.remove(place));
            match (storage, self.sharing[position]) {
                (_, Sharing::Whole) if open.is_err() => {}
                (Storage::Whole, _) => self.boundaries[position] |= open.is_err(),
                // Its one user has to load it anyway, and may be its epilogue.
                (Storage::Tile, _) if open.is_err() && self.is_fold(position) => {}
                (Storage::Tile, _) => self.sharing[position] = Sharing::Tile,
                _ => self.sharing[position] = Sharing::Recomputed,
            }
        }
    }

    fn is_fold(&self, result: Position) -> bool {
        let operands = &self.source.terms[result].node.operands;
        operands.iter().any(|&operand| self.head(operand).fold().is_some())
    }

    /// The other storages of a result, guessed to cost a part of moving it out and in again.
    fn storage_decision(
        &self,
        position: Position,
        storage: Storage,
        root: Option<Position>,
    ) -> Decision {
        let term = &self.source.terms[position];
        let bytes = term.element.zip(term.shape).map_or(0.0, |(ty, shape)| tensor_bytes(ty, shape));
        let stake =
            2.0 * bytes * self.model.repeats(term.space) / self.model.target().bytes_per_cycle[1];
        let others = [(Storage::Whole, 0.25), (Storage::Tile, 0.05), (Storage::Registers, 0.05)];
        let others = others.into_iter().filter(|(other, _)| *other != storage);
        let alternatives = others.map(|(other, share)| (Choice::Storage(other), share * stake));
        Decision {
            choice: Choice::Storage(storage),
            alternatives: alternatives.collect(),
            stake,
            root,
        }
    }
}

impl Search {
    /// `shared` holds the positions that had a choice of sharing.
    pub(super) fn decisions(
        &self,
        problem: &Problem,
        program: &Program,
        shared: &[Position],
    ) -> Decisions {
        let (mut decisions, mut disputed) = (Decisions::new(), BTreeSet::new());
        let Some(Constraints { sites, pins }) = problem.constraints else { return decisions };
        let solutions = program.terms.keys().filter_map(|position| self.solutions.get(position));
        for (site, decision) in solutions.flat_map(|solution| &solution.decisions) {
            if decisions.entry(*site).or_insert_with(|| decision.clone()).choice != decision.choice
            {
                disputed.insert(*site);
            }
        }
        for &(position, site) in &sites.results {
            let is_shared = shared.binary_search(&position).is_ok();
            let noted = decisions.remove(&site);
            let root = noted.as_ref().and_then(|decision| decision.root);
            let noted = noted.filter(|_| !disputed.remove(&site)).map(|decision| decision.choice);
            let (storage, root) = match (problem.sharing[position], noted) {
                (Sharing::Whole, _) if is_shared => (Storage::Whole, Some(position)),
                (Sharing::Whole, _) if pins.choices.contains_key(&site) => (Storage::Whole, None),
                (Sharing::Whole, _) => continue,
                // It only rearranges elements, and its users read them where they were.
                (_, None)
                    if pins.choices.get(&site) == Some(&Choice::Storage(Storage::Registers)) =>
                {
                    (Storage::Registers, None)
                }
                (_, Some(Choice::Storage(Storage::Whole)) | None) if is_shared => {
                    (Storage::Mixed, root)
                }
                (_, Some(Choice::Storage(storage))) => (storage, root),
                _ => continue,
            };
            decisions.insert(site, problem.storage_decision(position, storage, root));
        }
        decisions.retain(|site, _| !disputed.contains(site));
        decisions
    }
}
