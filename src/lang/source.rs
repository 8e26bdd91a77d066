//! A function as terms, in the order in which the input computes them.

use super::memory::MemoryFacts;
use super::weights::takes_weights;
use super::{Atom, Head, Index, Node, Shape, Space};
use crate::ir::{Arith, Op, Span, Type, Value, ValueMap};
use rustc_hash::{FxHashMap, FxHashSet};

/// Ranges serve scales, which have one element for each channel. Weights are not read for them.
const LONGEST_RANGED: i64 = 1 << 16;

/// A term's place in `Source::terms`. Its operands and symbols all come before it.
pub type Position = usize;

#[derive(Debug, Default)]
pub struct Source {
    /// The last one is the function itself.
    pub terms: Vec<SourceTerm>,
    pub opcodes: Vec<Opcode>,
    /// The op, without its body, of each parallel region that became `Par` terms.
    pub loops: FxHashMap<Space, Op>,
    /// The body of each `scf.for`, with its range if its space is counted.
    pub serial_loops: FxHashMap<Space, Option<Range>>,
    /// The blocks of `scf.for` and `scf.if`.
    pub spelled_blocks: FxHashSet<Space>,
    /// For an op's result, the term that says what it is.
    pub equal_terms: FxHashMap<Position, Node<Position>>,
    /// The term of each tensor, in the stage for places.
    pub tensors: ValueMap<Position>,
    pub memory: MemoryFacts,
    /// Decoding must then keep the flags that no rule used, and write pads as pads.
    pub is_encoded_again: bool,
}

/// A loop's induction variable is `lower` plus `step` times its space's index.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    pub lower: Index,
    pub step: i64,
}

#[derive(Debug)]
pub struct SourceTerm {
    pub node: Node<Position>,
    pub space: Space,
    pub span: Span,
    /// Of a plain scalar, or of a tensor that rules may rewrite.
    pub element: Option<Type>,
    /// Of a tensor that rules may rewrite.
    pub shape: Option<Shape>,
}

/// All of an op that is not a term. Attributes, weights among them, never enter the e-graph.
#[derive(Debug)]
pub struct Opcode {
    /// The op, without the ops of the blocks listed in `blocks`.
    pub template: Op,
    /// Whether the first operand of its term is the state.
    pub ordered: bool,
    /// Values from outside that the template's regions use. Their terms follow the operands'.
    pub captures: Vec<Value>,
    /// Blocks that are terms too, each after the one that dominates it. Their terminators come last.
    pub blocks: Vec<OpenBlock>,
}

#[derive(Clone, Copy, Debug)]
pub struct OpenBlock {
    pub region: usize,
    pub block: usize,
    pub space: Space,
}

impl Head {
    /// Whether rules know nothing of it, so that it stands in the result as it did in the input.
    pub fn is_opaque(self) -> bool {
        use Head::{Const, Entry, Get, Number, Op, Param, Size};
        matches!(self, Const(..) | Number(_) | Size(_) | Param(..) | Entry(_) | Op(_) | Get(_))
    }

    /// The terms whose values its sizes and offsets mention.
    pub fn symbols(self) -> Vec<Position> {
        let mut positions = vec![];
        for index in self.indices() {
            index.mentions(&mut |atom| {
                if let Atom::Symbol { position, .. } = atom {
                    positions.push(position);
                }
                false
            });
        }
        positions
    }
}

impl Source {
    /// An op's first result, which is the next term, if another term says what that is.
    pub fn stated_result(&self, op: Position) -> Option<(Position, &Node<Position>)> {
        Some((op + 1, self.equal_terms.get(&(op + 1))?))
    }

    pub fn function_name(&self) -> Option<&str> {
        self.opcode_at(self.terms.len().checked_sub(1)?)?.template.symbol()
    }

    /// Whether a tensor's elements are known at compile time.
    pub fn holds_weights(&self, position: Position) -> bool {
        let opcode = |position: Position| self.opcode_at(position);
        let node = &self.terms[position].node;
        match node.head {
            Head::Get(_) => {
                opcode(node.operands[0]).is_some_and(|op| op.template.is(Arith::Constant))
            }
            Head::Param(space, number) => opcode(self.terms.len() - 1).is_some_and(|function| {
                function.blocks[0].space == space && takes_weights(&function.template, number)
            }),
            _ => false,
        }
    }

    /// The least and the greatest element of a short constant of floats, if none is NaN.
    pub fn range(&self, position: Position) -> Option<(f64, f64)> {
        let Node { head: Head::Get(_), operands } = &self.terms[position].node else { return None };
        let constant = &self.opcode_at(operands[0])?.template;
        let elements =
            constant.attr("value")?.as_elements().filter(|_| constant.is(Arith::Constant))?;
        let kind = elements.ty.element().float_kind()?;
        let count = elements.ty.static_count().filter(|&count| count <= LONGEST_RANGED)?;
        let mut values = (0..count as usize).map(|nth| kind.value_of(elements.bits(nth)));
        values.try_fold((f64::INFINITY, f64::NEG_INFINITY), |(least, most), value| {
            (!value.is_nan()).then(|| (least.min(value), most.max(value)))
        })
    }

    /// For each term that the function needs, the terms that take it as an operand.
    pub fn users(&self) -> Vec<Option<Vec<Position>>> {
        let mut users: Vec<Option<Vec<Position>>> = vec![None; self.terms.len()];
        if let Some(function) = users.last_mut() {
            *function = Some(vec![]);
        }
        self.memory.asides.iter().for_each(|&aside| users[aside] = Some(vec![]));
        for (position, term) in self.terms.iter().enumerate().rev() {
            if users[position].is_none() {
                continue;
            }
            for &operand in &term.node.operands {
                let users = users[operand].get_or_insert_default();
                if users.last() != Some(&position) {
                    users.push(position);
                }
            }
            for symbol in term.node.head.symbols() {
                users[symbol].get_or_insert_default();
            }
        }
        users
    }
}
