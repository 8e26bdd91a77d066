//! The constructors for loops, branches, loads and stores, as rules and `--emit sexp` see them.
//!
//! Extraction keeps or replaces such an op whole, so to it they are all `Head::Op`.

use super::source::{Opcode, Position, Source};
use super::{Head, Space};
use crate::ir::loops::{Factor, Policy, index_of};
use crate::ir::{MemRef, OpKind, Scf, Value};
use rustc_hash::FxHashSet;

#[derive(Clone, Debug)]
pub enum Field {
    Term(Position),
    List(Vec<Position>),
    Space(Space),
    Number(i64),
    Text(String),
}

/// A constructor and its fields.
pub type Spelling = (&'static str, Vec<Field>);

/// The parts of an `scf.for`. One with effects carries the state last.
pub struct SerialLoop {
    pub space: Space,
    pub bounds: Vec<Position>,
    pub inits: Vec<Position>,
    pub nexts: Vec<Position>,
}

impl Source {
    pub fn opcode_at(&self, position: Position) -> Option<&Opcode> {
        match self.terms[position].node.head {
            Head::Op(opcode) => Some(&self.opcodes[opcode]),
            _ => None,
        }
    }

    /// What a block's terminator passes on, and then the state if that matters.
    fn yielded(&self, terminator: Position, with_state: bool) -> Vec<Position> {
        let (state, values) = self.terms[terminator].node.operands.split_at(1);
        [values, if with_state { state } else { &[] }].concat()
    }

    pub fn serial_loop(&self, position: Position) -> Option<SerialLoop> {
        let opcode = self.opcode_at(position).filter(|opcode| opcode.template.is(Scf::For))?;
        let space = opcode.blocks.first()?.space;
        let (&terminator, operands) = self.terms[position].node.operands.split_last()?;
        let (state, operands) = operands.split_at(opcode.ordered.into());
        let (bounds, inits) = operands.split_at(3);
        let (inits, nexts) = ([inits, state].concat(), self.yielded(terminator, opcode.ordered));
        Some(SerialLoop { space, bounds: bounds.to_vec(), inits, nexts })
    }

    /// `None` unless the term is an op or a block's argument.
    pub fn spelling(&self, position: Position) -> Option<Spelling> {
        use Field::{List, Number, Term, Text};
        let node = &self.terms[position].node;
        let number = match node.head {
            Head::Param(space, nth @ 1..) if self.serial_loops.contains_key(&space) => {
                return Some(("Carried", vec![Field::Space(space), Number(nth as i64 - 1)]));
            }
            Head::Op(number) => number,
            _ => return None,
        };
        if let Some(SerialLoop { space, bounds, inits, nexts }) = self.serial_loop(position) {
            return Some((
                "For",
                vec![Field::Space(space), List(bounds), List(inits), List(nexts)],
            ));
        }
        let opcode = &self.opcodes[number];
        let name = opcode.template.kind.name();
        Some(match (opcode.template.kind, &node.operands[..]) {
            (_, operands) if self.memory.asides.contains(&position) => {
                let name = if operands.len() == 1 { "Boxed" } else { "Contents" };
                (name, operands.iter().copied().map(Term).collect())
            }
            (OpKind::MemRef(MemRef::Load), [state, memref, at @ ..]) => {
                ("Load", vec![Term(*state), Term(*memref), List(at.to_vec())])
            }
            (OpKind::MemRef(MemRef::Store), [state, value, memref, at @ ..]) => {
                ("Store", vec![Term(*state), Term(*value), Term(*memref), List(at.to_vec())])
            }
            (OpKind::Scf(Scf::If), operands) if let [then, ..] = opcode.blocks[..] => {
                let (state, rest) = operands.split_at(opcode.ordered.into());
                let branch = |nth: usize| {
                    List(
                        rest.get(nth)
                            .map_or(state.to_vec(), |&end| self.yielded(end, opcode.ordered)),
                    )
                };
                let before = List(state.to_vec());
                ("If", vec![Field::Space(then.space), Term(rest[0]), before, branch(1), branch(2)])
            }
            (kind, operands) => {
                // The only loop that is not open is a kernel's.
                let name = if kind == Scf::For.into() { "nestegg.kernel" } else { name };
                ("Op", vec![Text(name.into()), Number(number as i64), List(operands.to_vec())])
            }
        })
    }

    /// The wrappers for a loop's stated policy, innermost first. Each takes the loop last.
    pub fn stated_schedule(&self, position: Position) -> Vec<Spelling> {
        let opcode = self.opcode_at(position).filter(|opcode| opcode.template.is(Scf::For));
        let policy = opcode.and_then(|it| Policy::of(&it.template).ok()).unwrap_or_default();
        let pipelined = policy.depth.map(|depth| ("Pipelined", vec![Field::Number(depth as i64)]));
        let unrolled = policy.factor.map(|factor| {
            let copies = match factor {
                Factor::Copies(copies) => copies.max(1) as i64,
                Factor::Full => 0,
            };
            let order = policy.order.unwrap_or_default().to_string();
            ("Unrolled", vec![Field::Number(copies), Field::Text(order)])
        });
        pipelined.into_iter().chain(unrolled).collect()
    }

    /// The index of each loop that is not proved to run.
    pub fn unsure_loops(&self) -> FxHashSet<Value> {
        let is_unsure =
            |it: &&Opcode| it.blocks.first().is_some_and(|body| !body.space.is_running());
        let loops = self.opcodes.iter().filter(|it| it.template.is(Scf::For)).filter(is_unsure);
        let counted = loops.filter(|it| it.blocks[0].space.has_index());
        counted.map(|it| index_of(&it.template)).collect()
    }

    /// Whether only its loop or branch uses it, which shows what it passes on.
    pub fn is_spelled_by_parent(&self, position: Position) -> bool {
        let is_yield = self.opcode_at(position).is_some_and(|it| it.template.is(Scf::Yield));
        is_yield && self.spelled_blocks.contains(&self.terms[position].space)
    }
}
