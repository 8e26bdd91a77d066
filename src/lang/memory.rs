//! What a function's terms say of memory, and how that reaches the rules.

use super::source::{Position, Source};
use super::{Access, Effects, Head, Memory, Shape, Space, Step, Term};
use crate::ir::{Scf, Type, ValueMap};
use egglog::{Core, FullState, RawValues, Value, Write};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// Stands for a nest that was raised: it gives the nest's results, and stores what the nest would have.
pub const WRITE_BACK: &str = "nestegg.write_back";

/// A memref whose contents can be a tensor.
#[derive(Clone, Copy, Debug)]
pub struct Buffer {
    pub memory: Memory,
    pub element: Type,
    pub shape: Shape,
}

/// A loop whose only effects are loads and stores.
#[derive(Debug)]
pub struct Nest {
    /// The `Contents` of each memref before it, and of those that it writes after it.
    pub before: Vec<Position>,
    pub after: Vec<Position>,
    /// Its results, `Boxed`.
    pub results: Vec<Position>,
    /// The opcode that takes its place: on the state, the results, and each written memref with its new contents.
    pub write_back: usize,
}

/// An op without regions, directly in a loop's body, that no fence holds back and that every trip reaches.
#[derive(Clone, Copy, Debug)]
pub struct Movable {
    pub result: crate::ir::Value,
    pub space: Space,
}

#[derive(Debug, Default)]
pub struct MemoryFacts {
    pub movable: FxHashMap<Position, Vec<Movable>>,
    /// By a loop's index, the values of its body that are its step in all but a ragged last trip.
    pub ragged: ValueMap<Vec<crate::ir::Value>>,
    pub buffers: FxHashMap<Position, Buffer>,
    /// The element that each load and store of a loop names.
    pub addresses: FxHashMap<Position, Access>,
    pub own_effects: FxHashMap<Position, Effects>,
    /// `Contents` and `Boxed` terms, which no op of the input takes.
    pub asides: FxHashSet<Position>,
    pub nests: FxHashMap<Position, Nest>,
    /// The ops that are harmless where they would not have run; of a branch, both sides.
    pub speculable: FxHashSet<Position>,
    /// The bodies of the loops whose trips are to be shared among threads.
    pub threaded: FxHashSet<Space>,
    /// Whether the rules get these facts.
    pub is_followed: bool,
}

type Added = Result<(), egglog::Error>;

impl Source {
    /// The state at the end of each of an op's blocks.
    fn last_states(&self, position: Position, blocks: usize) -> impl Iterator<Item = Position> {
        let operands = &self.terms[position].node.operands;
        operands[operands.len() - blocks..].iter().map(|&end| self.terms[end].node.operands[0])
    }

    pub(super) fn add_memory_facts(
        &self,
        state: &mut FullState,
        position: Position,
        values: &FxHashMap<Position, Value>,
    ) -> Added {
        let (term, value, facts) = (&self.terms[position], values[&position], &self.memory);
        if !facts.is_followed {
            return Ok(());
        }
        if let Some(Buffer { memory, element, shape }) = facts.buffers.get(&position) {
            let (memory, shape) = (state.base_to_value(*memory), state.base_to_value(*shape));
            state.add("Buffer", (value, memory, element.to_string(), shape))?;
        }
        if let Some(&at) = facts.addresses.get(&position) {
            let at = state.base_to_value(at);
            state.set("address", value, at)?;
        }
        if let Some(&effects) = facts.own_effects.get(&position) {
            let effects = state.base_to_value(effects);
            state.add("Touches", (value, values[&term.node.operands[0]], effects))?;
        }
        if facts.speculable.contains(&position) {
            state.add("Speculable", value)?;
        }
        for Movable { space, .. } in facts.movable.get(&position).into_iter().flatten() {
            let space = state.base_to_value(*space);
            state.add("Within", (value, space))?;
        }
        let is_loop = |space: Space| self.serial_loops.contains_key(&space);
        if let Head::Entry(space) = term.node.head
            && let Some(none) = Effects::of(vec![]).filter(|_| space.outwards().any(is_loop))
        {
            let none = state.base_to_value(none);
            state.set("effects", value, none)?;
        }
        let Some(opcode) = self.opcode_at(position) else { return Ok(()) };
        let (op, Some(block)) = (&opcode.template, opcode.blocks.first()) else { return Ok(()) };
        let space = state.base_to_value(block.space);
        if !opcode.ordered {
            let none = Effects::of(vec![]).filter(|_| op.is(Scf::For));
            let none = none.map(|none| state.base_to_value(none));
            return none.map_or(Ok(()), |none| state.set("trip-effects", space, none));
        }
        let before = values[&term.node.operands[0]];
        let mut ends = self.last_states(position, opcode.blocks.len()).map(|end| values[&end]);
        let mut row = vec![value, space, before];
        row.extend(ends.next());
        if op.is(Scf::For) {
            state.add("Repeats", RawValues(row))?;
        } else if op.is(Scf::If) {
            row.push(ends.next().unwrap_or(before));
            state.add("Branches", RawValues(row))?;
            for block in &opcode.blocks {
                let space = state.base_to_value(block.space);
                state.add("Enters", (space, before))?;
            }
        }
        Ok(())
    }
}

impl Source {
    /// The memref whose contents a chosen term reads.
    pub fn contents_of(&self, term: &Term) -> Option<Position> {
        let Step::Input(position) = term.step else { return None };
        let is_aside = self.memory.asides.contains(&position);
        self.terms[position].node.operands.get(1).copied().filter(|_| is_aside)
    }

    /// The stores, in order, that give a memref these contents.
    pub fn stores(
        &self,
        memref: Position,
        contents: &Arc<Term>,
    ) -> Option<Vec<(Access, Arc<Term>)>> {
        Some(match contents.step {
            Step::Node(Head::Insert(slice)) => {
                let mut earlier = self.stores(memref, &contents.operands[1])?;
                earlier.push((slice, contents.operands[0].clone()));
                earlier
            }
            _ if self.contents_of(contents) == Some(memref) => vec![],
            _ => {
                vec![(Access::identity(self.memory.buffers.get(&memref)?.shape), contents.clone())]
            }
        })
    }
}
