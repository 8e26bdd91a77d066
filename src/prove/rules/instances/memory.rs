//! A small program of loops, branches, loads and stores, with the rows that the encoder would state of it.
//!
//! A state is one tensor that holds every array, and `memory.smt2` has the terms for that.

use super::Instance;
use super::draws::maybe_no_trips;
use super::goals::Kind;
use super::values::{Any, Env, Numbers};
use crate::Module;
use crate::ir::Span;
use crate::ir::loops::Provenances;
use crate::lang::{Access, Atom, Effects, Index, Memory, Origin, Row, Shape, Space, Touch, Trips};
use std::sync::LazyLock;

/// Only a program has rows in these. A constructor's row ends with its term, and a function's with its value.
pub const TABLES: [&str; 21] = [
    "Op",
    "Get",
    "Entry",
    "For",
    "If",
    "Load",
    "Store",
    "Touches",
    "Repeats",
    "Branches",
    "Enters",
    "Buffer",
    "Within",
    "Speculable",
    "Precedes",
    "address",
    "effects",
    "trip-effects",
    "trip-count",
    "state",
    "memref",
];
const ARRAYS: i64 = 3;
const LENGTH: i64 = 4;
/// Choices of rows for one rule, before the instance is given up.
const TRIES: usize = 10;

/// Two that nothing else may alias, and three that may be the same.
static MEMORIES: LazyLock<Vec<Memory>> = LazyLock::new(|| {
    let argument =
        |nth| format!("%m{nth}: memref<4xi32> {}", if nth < 2 { "{llvm.noalias}" } else { "" });
    let text =
        format!("func.func @f({}) {{ return }}", Vec::from_iter((0..5).map(argument)).join(", "));
    let module = Module::parse("memories.mlir", &text).expect("it is valid");
    let function = module.functions()[0].op;
    let (provenances, space) = (Provenances::of(function), Space::outermost());
    function
        .body()
        .args
        .iter()
        .map(|&value| Memory { value, provenance: provenances.get(value), space })
        .collect()
});

#[derive(Clone, Copy)]
struct Buffer {
    term: Any,
    memory: Memory,
    /// From a state to its contents.
    array: Access,
}

/// A block, as far as it is written.
struct Block {
    space: Space,
    state: Any,
    touches: Vec<Touch>,
    scalars: Vec<Any>,
    /// Each store of its own: what it writes, where, and the state before it.
    stores: Vec<(Any, Touch, Any)>,
}

/// One read or write in a trip of a loop.
pub struct Event {
    pub trip: i64,
    /// Of its op among those of the loop's body.
    pub nth: i64,
    pub place: Numbers,
    pub writes: bool,
}

fn text(text: &str) -> Any {
    Any::Text(text.into())
}

impl<'a> Instance<'a> {
    /// Makes each of these rows one that the program has, so that no goal fails.
    pub(super) fn pick_rows(&mut self, facts: &[(&str, Vec<Any>)]) -> Option<()> {
        if facts.is_empty() {
            return Some(());
        }
        if self.stated.is_empty() {
            // Few programs have a branch, unless one is asked for.
            let has_branch = facts.iter().any(|it| matches!(it.0, "If" | "Branches" | "Enters"));
            self.style.branches = if has_branch { 12 } else { 2 };
            self.write_program()?;
        }
        let saved = self.state.clone();
        (0..TRIES).find_map(|_| {
            let picked = facts.iter().try_for_each(|(table, fields)| self.pick_row(table, fields));
            picked.and_then(|()| self.propagate()).or_else(|| {
                self.state = saved.clone();
                None
            })
        })
    }

    pub(super) fn pick_row(&mut self, table: &str, fields: &[Any]) -> Option<()> {
        let mut rows =
            Vec::from_iter((0..self.stated.len()).filter(|&nth| self.stated[nth].0 == table));
        self.random.shuffle(&mut rows);
        self.spend(8).ok()?;
        // A program's classes hold only the terms that it gives them.
        self.is_matching = false;
        let saved = self.state.clone();
        rows.into_iter().find_map(|nth| {
            (0..fields.len())
                .try_for_each(|it| self.unify(fields[it], self.stated[nth].1[it]))
                .or_else(|| {
                    if self.state.bound != saved.bound {
                        self.state = saved.clone();
                    }
                    None
                })
        })
    }

    /// The rest of the row that starts so.
    pub(super) fn stated_row(&self, table: &str, keys: &[Any]) -> Option<&[Any]> {
        self.stated.iter().filter(|row| row.0 == table).find_map(|row| row.1.strip_prefix(keys))
    }

    /// What the trips of one run of a loop may do.
    pub(super) fn events(&self, space: Space, around: Env) -> Option<Vec<Event>> {
        let &[Any::Effects(effects)] = self.stated_row("trip-effects", &[Any::Space(space)])?
        else {
            return None;
        };
        let (world, mut events) = (&self.state.world, vec![]);
        let first = world.enter(space, around, 0)?;
        for &env in world.envs.iter().filter(|&&env| world.enter(space, env, 0) == Some(first)) {
            let trip = world.trip(space, env)?;
            for (nth, touch) in
                (0..).zip(effects.touches()).filter(|_| Some(trip) < world.trips(space, env))
            {
                let &[Any::Access(array)] =
                    self.stated_row("array", &[Any::Memory(touch.memory.into())])?
                else {
                    return None;
                };
                let place = world.at(array.then(touch.at?)?, env, Numbers::default())?;
                events.push(Event { trip, nth, place, writes: touch.writes });
            }
        }
        Some(events)
    }

    fn state_row(&mut self, table: &'static str, fields: &[Any]) {
        self.stated.push((table, fields.into()));
    }

    fn named_node(&mut self, name: &str, fields: &[Any]) -> Any {
        self.node(Some(name.into()), fields.into())
    }

    /// A term that equals no other.
    fn op(&mut self, name: &str, fields: &[Any]) -> Any {
        self.named_node(name, &[fields, &[Any::Int(self.nodes.len() as i64)]].concat())
    }

    fn list(&mut self, items: &[Any]) -> Any {
        let end = self.named_node("Nil", &[]);
        items.iter().rfold(end, |rest, &item| self.named_node("Cons", &[item, rest]))
    }

    /// It depends on no loop that lies deeper than those around the space.
    fn input(&mut self, ty: &str, shape: &[Index], space: Space) -> Any {
        let loops = space.outwards().filter(|it| it.has_index()).count();
        let reach = self.random.i64(0..=loops as i64) + 1;
        self.node(None, vec![text(ty), Any::Shape(Shape::of(shape)), Any::Int(reach)])
    }

    fn counted(&mut self, parent: Space, number: u32) -> Option<Space> {
        let (trips, count) = match self.random.u8(..4) {
            _ if parent.depth() > 0 => (Trips::Running, 2.into()),
            0 | 1 if self.style.is_dynamic => (Trips::Exact, maybe_no_trips(&mut self.random)),
            nth => (Trips::Running, (2 + i64::from(nth == 3)).into()),
        };
        let space = parent.child(Origin::Counted(number, trips), vec![count], false);
        self.state.world.notice(Any::Space(space)).map(|()| space)
    }

    fn write_program(&mut self) -> Option<()> {
        let (top, heap) = (Space::outermost(), [ARRAYS.into(), LENGTH.into()]);
        let space = self.counted(top, 1)?;
        self.style.spaces = [top, space, space];
        let (may_alias, mut buffers) = (self.chance(40), vec![]);
        for nth in 0..2 + usize::from(may_alias && self.chance(40)) {
            let mut memory = MEMORIES[nth + 2 * usize::from(may_alias)];
            let number = match nth {
                2 => {
                    memory.space = space;
                    Atom::Var(space, 0).into()
                }
                _ => Index::from(nth as i64 * i64::from(!may_alias || self.random.bool())),
            };
            let array =
                Access::new(&heap, &heap[1..], vec![Row::fixed(number, 1), Row::plain(0, 1)]);
            let (term, own) = (
                self.op("memref", &[Any::Access(array), Any::Index(number)]),
                Any::Memory(memory.into()),
            );
            self.state_row("memref", &[term]);
            self.state_row("array", &[own, Any::Access(array)]);
            self.state_row("Buffer", &[term, own, text("i32"), Any::Shape(array.shape)]);
            buffers.push(Buffer { term, memory, array });
        }
        let start = self.input("i32", &heap, top);
        let mut block = self.block(top, start, &[])?;
        if self.chance(10) {
            self.add_pure_loop(top)?;
        }
        let first = self.add_loop(&mut block, space, &buffers)?;
        if self.chance(25) {
            let space = self.counted(top, 2)?;
            let next = self.add_loop(&mut block, space, &buffers)?;
            self.state_row("Precedes", &[first, next]);
        }
        self.spend(self.stated.len() as i64 * 2).ok()
    }

    fn block(&mut self, space: Space, entry: Any, scalars: &[Any]) -> Option<Block> {
        let mut block =
            Block { space, state: entry, touches: vec![], scalars: scalars.into(), stores: vec![] };
        block.scalars.push(self.input("i32", &[], space));
        self.state_row("Entry", &[Any::Space(space), entry]);
        self.go_on(&mut block, entry, &[]).map(|()| block)
    }

    fn go_on(&mut self, block: &mut Block, state: Any, touches: &[Touch]) -> Option<()> {
        block.state = state;
        block.touches.extend(touches);
        self.state_row("state", &[state]);
        self.state_row("effects", &[state, Any::Effects(Effects::of(block.touches.clone())?)]);
        self.state_row("ops-before", &[state, Any::Int(block.touches.len() as i64)]);
        Some(())
    }

    fn add_loop(&mut self, around: &mut Block, space: Space, buffers: &[Buffer]) -> Option<Any> {
        let (own, before, last) = (Any::Space(space), around.state, self.fresh(Kind::Computed));
        let entry = self.named_node("carried-in", &[own, before, last]);
        let mut body = self.block(space, entry, &around.scalars)?;
        for _ in 0..self.random.usize(1..5) {
            match self.random.u8(..20) {
                0 if space.depth() == 1 => {
                    let inner = self.counted(space, 3 + body.touches.len() as u32)?;
                    self.add_loop(&mut body, inner, buffers)?;
                }
                nth if (1..=self.style.branches).contains(&nth) => {
                    self.add_branch(&mut body, buffers)?
                }
                _ => self.add_op(&mut body, buffers)?,
            }
        }
        self.unify(last, body.state)?;
        let (end, after) = (body.state, self.named_node("carried-out", &[own, before, body.state]));
        let scalar = Vec::from_iter(body.scalars.last().copied().filter(|_| self.chance(20)));
        let [inits, nexts] =
            [before, end].map(|state| self.list(&[&scalar[..], &[state]].concat()));
        let bounds = self.named_node("bounds", &[Any::Index(space.counts()[0])]);
        self.state_row("For", &[own, bounds, inits, nexts, after]);
        self.state_row("Repeats", &[after, own, before, end]);
        self.state_row("trip-effects", &[own, Any::Effects(Effects::of(body.touches.clone())?)]);
        self.state_row("body", &[after, own]);
        self.state_row("before", &[own, before]);
        self.state_row("carries-scalar", &[after, Any::Bool(!scalar.is_empty())]);
        space.counts()[0]
            .as_constant()
            .into_iter()
            .for_each(|count| self.state_row("trip-count", &[after, Any::Int(count)]));
        for buffer in buffers.iter().filter(|it| it.memory.space.depth() == 0) {
            let [carried, init, next, result] = [entry, before, end, after]
                .map(|state| self.named_node("Contents", &[state, buffer.term]));
            self.state_row("Carries", &[own, carried, init, next, result]);
            self.state_row("contents-in-trip", &[own, buffer.term, next]);
            for &(stored, touch, state) in
                body.stores.iter().filter(|it| it.1.memory == buffer.memory)
            {
                let old = self.named_node("Contents", &[state, buffer.term]);
                let new = self.named_node("Insert", &[stored, old, Any::Access(touch.at?)]);
                self.state_row("contents-in-trip", &[own, buffer.term, new]);
            }
            // Rules find that its one store is an `Insert`.
            let mut writes = body
                .touches
                .iter()
                .filter(|it| it.writes && !it.memory.is_disjoint_from(buffer.memory));
            if let (Some(only), None) = (writes.next(), writes.next())
                && let Some(&(stored, ..)) =
                    body.stores.iter().find(|it| it.1 == *only && only.memory == buffer.memory)
            {
                let next = self.named_node("Insert", &[stored, carried, Any::Access(only.at?)]);
                self.state_row("Carries", &[own, carried, init, next, result]);
            }
        }
        self.go_on(around, after, &body.touches).map(|()| after)
    }

    /// It carries one scalar, and no state.
    fn add_pure_loop(&mut self, around: Space) -> Option<()> {
        let space = self.counted(around, 0)?;
        let (own, init, next) =
            (Any::Space(space), self.input("i32", &[], around), self.input("i32", &[], space));
        let (after, bounds) = (
            self.named_node("carried-out", &[own, init, next]),
            self.named_node("bounds", &[Any::Index(space.counts()[0])]),
        );
        let [inits, nexts] = [init, next].map(|it| self.list(&[it]));
        self.state_row("For", &[own, bounds, inits, nexts, after]);
        self.state_row("trip-effects", &[own, Any::Effects(Effects::of(vec![])?)]);
        self.state_row("body", &[after, own]);
        self.state_row("carries-scalar", &[after, Any::Bool(true)]);
        Some(())
    }

    fn add_branch(&mut self, around: &mut Block, buffers: &[Buffer]) -> Option<()> {
        let (before, condition, mut sides) =
            (around.state, self.input("i1", &[], around.space), vec![]);
        let is_speculable = self.chance(70);
        for holds in [true, false] {
            let space = around.space.child(Origin::Block(self.nodes.len() as u32), vec![], false);
            let entry = self.op("same-state", &[before]);
            let mut side = self.block(space, entry, &around.scalars)?;
            if !is_speculable {
                let guarded = self
                    .named_node("only-if", &[condition, Any::Bool(holds), *side.scalars.last()?]);
                side.scalars.push(guarded);
            }
            self.state_row("Enters", &[Any::Space(space), before]);
            (0..self.random.usize(..3)).try_for_each(|_| self.add_op(&mut side, buffers))?;
            sides.push(side);
        }
        let [then, otherwise] = &sides[..] else { return None };
        let (space, results) =
            (Any::Space(then.space), [*then.scalars.last()?, *otherwise.scalars.last()?]);
        let after = self.op("either", &[condition, then.state, otherwise.state]);
        let result = self.op("either", &[condition, results[0], results[1]]);
        let lists = [&[before][..], &[results[0], then.state], &[results[1], otherwise.state]]
            .map(|items| self.list(items));
        self.state_row("If", &[space, condition, lists[0], lists[1], lists[2], after]);
        self.state_row("Branches", &[after, space, before, then.state, otherwise.state]);
        self.state_row("Get", &[after, Any::Int(0), result]);
        if is_speculable {
            self.state_row("Speculable", &[after]);
        }
        around.scalars.push(result);
        self.go_on(around, after, &[&then.touches[..], &otherwise.touches].concat())
    }

    /// A store, a load, another op that reads, or one with no effects.
    fn add_op(&mut self, block: &mut Block, buffers: &[Buffer]) -> Option<()> {
        let (space, before, kind) = (block.space, block.state, self.random.u8(..12));
        let buffer = *self.random.choice(buffers).filter(|it| it.memory.space.encloses(space))?;
        let indices =
            space.outwards().filter(|it| it.has_index()).map(|it| Index::from(Atom::Var(it, 0)));
        let moving = self.random.choice(Vec::from_iter(indices)).filter(|_| self.chance(65));
        let offset = moving.unwrap_or(0.into()) + self.random.i64(0..2);
        let at = Access::new(&[LENGTH.into()], &[], vec![Row::fixed(offset, 0)]);
        let (place, index) =
            (Any::Access(buffer.array.then(at)?), self.named_node("addressed", &[Any::Access(at)]));
        let (scalar, span) = (
            *self.random.choice(&block.scalars)?,
            Span { start: self.nodes.len() as u32, end: u32::MAX },
        );
        let subscripts = self.list(&[index]);
        let touch = Touch { memory: buffer.memory, writes: kind < 5, at: Some(at), space, span };
        let result = match kind {
            ..10 => self.named_node("loaded", &[before, place]),
            _ => self.named_node("Map2", &[text("arith.muli"), text("i32"), scalar, scalar]),
        };
        let op = match kind {
            ..5 => self.op("after-store", &[scalar, before, place]),
            5..10 => self.op("same-state", &[before]),
            _ => self.op("same-state", &[result]),
        };
        match kind {
            ..5 => self.state_row("Store", &[before, scalar, buffer.term, subscripts, op]),
            5..9 => self.state_row("Load", &[before, buffer.term, subscripts, op]),
            _ => {
                let operands = if kind == 9 {
                    self.list(&[before, buffer.term, index])
                } else {
                    self.list(&[scalar])
                };
                self.state_row("Op", &[text("any.op"), Any::Int(kind.into()), operands, op]);
            }
        }
        if touch.writes {
            block.stores.push((scalar, touch, before));
        } else {
            self.state_row("Get", &[op, Any::Int(0), result]);
            block.scalars.push(result);
        }
        if space.has_index() {
            self.state_row("Within", &[op, Any::Space(space)]);
        }
        match kind {
            11 => self.state_row("Speculable", &[op]),
            10 => {}
            _ => {
                (kind < 9).then(|| self.state_row("address", &[op, Any::Access(at)]));
                self.state_row("Touches", &[op, before, Any::Effects(Effects::of(vec![touch])?)]);
                self.go_on(block, op, &[touch])?;
            }
        }
        Some(())
    }
}
