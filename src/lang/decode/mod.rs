//! Turns a chosen program back into ops. This file places each term in its block.

mod blocks;
mod indices;
mod kernel;
mod memory;
mod pads;
mod parallel;
mod tensors;

use super::memory::WRITE_BACK;
use super::program::{Program, Step, Term};
use super::source::{Opcode, OpenBlock, Position, Source, SourceTerm};
use super::{Head, Index, ScalarOp, Shape, Space};
use crate::ir::{Block, Builder, Func, Mixed, Op, Tensor, Type, Value, ValueMap, with_stack};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::sync::Arc;

/// A block that is being filled.
struct Frame {
    space: Space,
    builder: Builder,
    /// A block's arguments, or a loop's indices.
    args: Vec<Value>,
    terms: FxHashMap<*const Term, Vec<Value>>,
    indices: FxHashMap<Index, Mixed>,
    unwritten: Vec<parallel::Unwritten>,
}

struct Decoder<'a> {
    source: &'a Source,
    program: &'a Program,
    /// The input's terms in each space, in the input's order.
    residents: FxHashMap<Space, Vec<Position>>,
    /// From the outermost block to the one being filled.
    frames: Vec<Frame>,
    /// Frames know terms by their addresses, so those that decoding makes must outlive them.
    made: Vec<Arc<Term>>,
    /// The plans that are being decoded, of which each needs the next.
    roots: Vec<&'a Arc<Term>>,
}

pub fn decode(source: &Source, program: &Program) -> Op {
    let mut decoder = decoder(source, program);
    decoder.input(source.terms.len() - 1);
    decoder.close().pop().expect("the last term is the function")
}

/// The body of a function that computes one tensor from others. `None` unless all of them lie in
/// the function's first block, and have static sizes.
pub fn decode_region(
    source: &Source,
    program: &Program,
    root: Position,
    inputs: &BTreeSet<Position>,
) -> Option<Block> {
    let space = Some(source.terms[root].space).filter(|space| space.depth() == 1)?;
    let type_of = |position: Position| {
        let SourceTerm { element, shape, .. } = source.terms[position];
        let ty = shape.map_or(element, |shape| Some(tensors::tensor_type(&shape, element?)))?;
        (!ty.shape().contains(&None) && !ty.is_index()).then_some(ty)
    };
    let (mut decoder, mut args, result_type) = (decoder(source, program), vec![], type_of(root)?);
    decoder.open(space, vec![]);
    for &input in inputs {
        let (term, arg) = (&program.terms[&input], Value::new(type_of(input)?));
        decoder.frames[term.space.depth() as usize].terms.insert(Arc::as_ptr(term), vec![arg]);
        args.push(arg);
    }
    let result = decoder.input(root)[0];
    let result = decoder.coerce(result, result_type);
    decoder.builder().push(Op::new(Func::Return, &[result], &[]));
    let inner = decoder.close();
    Some(Block { args, ops: [decoder.close(), inner].concat() })
}

fn decoder<'a>(source: &'a Source, program: &'a Program) -> Decoder<'a> {
    let mut residents: FxHashMap<Space, Vec<Position>> = FxHashMap::default();
    for (&position, term) in &program.terms {
        // Anything else is pure and cheap, and is made where it is first needed.
        let cheap = source.memory.asides.contains(&position)
            || matches!(
                term.step,
                Step::Input(_) | Step::Node(Head::Const(..) | Head::Number(_) | Head::Size(_))
            );
        residents.entry(term.space).or_default().extend((!cheap).then_some(position));
    }
    let mut decoder =
        Decoder { source, program, residents, frames: vec![], made: vec![], roots: vec![] };
    decoder.open(Space::outermost(), vec![]);
    decoder
}

impl Decoder<'_> {
    fn open(&mut self, space: Space, args: Vec<Value>) {
        let builder =
            Builder::at(self.frames.last().map(|frame| frame.builder.span).unwrap_or_default());
        self.frames.push(Frame {
            space,
            builder,
            args,
            terms: FxHashMap::default(),
            indices: FxHashMap::default(),
            unwritten: vec![],
        });
    }

    fn close(&mut self) -> Vec<Op> {
        self.frames.pop().map(|frame| frame.builder.ops).unwrap_or_default()
    }

    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a block is open")
    }

    fn builder(&mut self) -> &mut Builder {
        &mut self.frame().builder
    }

    fn input(&mut self, position: Position) -> Vec<Value> {
        // An equal term further out may have taken it out of the block in which the input had it.
        let term = &self.program.terms[&position];
        let depth = term.space.depth() as usize;
        let outer_span = std::mem::replace(
            &mut self.frames[depth].builder.span,
            self.source.terms[position].span,
        );
        self.roots.push(term);
        let values = self.values(term);
        self.roots.pop();
        self.frames[depth].builder.span = outer_span;
        values
    }

    fn value(&mut self, term: &Arc<Term>) -> Value {
        self.values(term)[0]
    }

    /// Computes a term once, in its own block, which may lie around the current one.
    fn values(&mut self, term: &Arc<Term>) -> Vec<Value> {
        let depth = term.space.depth() as usize;
        if let Some(values) = self.frames[depth].terms.get(&Arc::as_ptr(term)) {
            return values.clone();
        }
        let inner = self.frames.split_off(depth + 1);
        let values = with_stack(|| self.compute(term));
        self.frame().terms.insert(Arc::as_ptr(term), values.clone());
        self.frames.extend(inner);
        values
    }

    fn compute(&mut self, term: &Term) -> Vec<Value> {
        let head = match term.step {
            Step::Input(position) => return self.input(position),
            Step::Kernel(kind, schedule) => {
                return vec![self.kernel(kind, schedule, &term.operands)];
            }
            Step::Node(head) => head,
        };
        vec![match head {
            Head::Entry(_) => return vec![],
            Head::Op(opcode) => return self.opaque(&self.source.opcodes[opcode], &term.operands),
            Head::Commit => {
                self.values(&term.operands[0]);
                let reference = self.value(&term.operands[1]);
                self.writes(reference, &term.operands[2]);
                return vec![];
            }
            Head::Par(space) | Head::Sweep(space) if space.is_over_blocks() => {
                self.loop_over_blocks(term, space)
            }
            Head::Blockwise => self.value(&term.operands[0]),
            Head::Provided => self.provided(&term.operands),
            Head::Par(space) => return self.parallel_region(space, &[&term.operands]),
            Head::Const(ty, bits) => self.builder().constant(bits, ty),
            Head::Number(index) => self.index_value(index),
            Head::Param(_, position) => self.frame().args[position],
            Head::Map(op, ty) => {
                let operands: Vec<Value> = term.operands.iter().map(|it| self.value(it)).collect();
                let op = self.scalar_op(op, &operands, ty);
                self.builder().value(op)
            }
            Head::Get(position) => self.values(&term.operands[0])[position],
            _ => self.tensor(head, &term.operands),
        }]
    }

    /// What the fallback computes is not at hand after its branch.
    fn provided(&mut self, operands: &[Arc<Term>]) -> Value {
        let (offer, holds) = (self.value(&operands[1]), self.shaped(&operands[0], Shape::of(&[])));
        let holds = self.builder().value(Op::new(Tensor::Extract, &[holds], &[Type::int(1)]));
        // Constants stay outside, where a repeated layer can take them as arguments.
        operands[2].walk(&mut FxHashMap::default(), &mut |term| {
            let is_at_hand = |space: Space| self.frames.iter().any(|frame| frame.space == space);
            if matches!(term.step, Step::Node(Head::Prepacked(_))) && is_at_hand(term.space) {
                self.values(term);
            }
        });
        let frame = self.frame();
        let (branch, terms) = (Builder::at(frame.builder.span), frame.terms.clone());
        let outer = (std::mem::replace(&mut frame.builder, branch), terms, frame.indices.clone());
        let fallback = self.value(&operands[2]);
        let fallback = self.coerce(fallback, offer.ty());
        let frame = self.frame();
        let ops = std::mem::take(&mut frame.builder.ops);
        (frame.builder, frame.terms, frame.indices) = outer;
        let otherwise = |inner: &mut Builder| {
            inner.ops = ops;
            vec![fallback]
        };
        frame.builder.if_else(holds, |_| vec![offer], otherwise)[0]
    }

    fn scalar_op(&self, op: ScalarOp, operands: &[Value], result: Type) -> Op {
        match self.source.is_encoded_again {
            true => op.apply_as_stated(operands, result),
            false => op.apply(operands, result),
        }
    }

    fn opaque(&mut self, opcode: &Opcode, operands: &[Arc<Term>]) -> Vec<Value> {
        if opcode.template.kind.name() == WRITE_BACK {
            return self.write_back(operands, opcode.template.results.len());
        }
        let (state, operands) = operands.split_at(opcode.ordered.into());
        state.iter().for_each(|state| drop(self.values(state)));
        let expected = opcode.template.operands.iter().chain(&opcode.captures);
        let mut inputs = vec![];
        for (expected, term) in expected.zip(operands) {
            let value = self.value(term);
            inputs.push(self.coerce(value, expected.ty()));
        }
        let captured = inputs.split_off(opcode.template.operands.len());
        let mut mapping: ValueMap = opcode.captures.iter().copied().zip(captured).collect();
        let mut op = opcode.template.duplicate(&mut mapping);
        (op.operands, op.span) = (inputs, self.builder().span);
        let terminators = &operands[operands.len() - opcode.blocks.len()..];
        let mut pending = opcode.blocks.iter().copied().zip(terminators).peekable();
        while let Some((block, terminator)) = pending.next() {
            self.block(&mut op, block, terminator, &mut pending);
        }
        self.builder().push(op)
    }

    /// Fills a block, and then those that it dominates, which may still add to it.
    fn block<'t>(
        &mut self,
        op: &mut Op,
        open: OpenBlock,
        terminator: &Arc<Term>,
        pending: &mut std::iter::Peekable<impl Iterator<Item = (OpenBlock, &'t Arc<Term>)>>,
    ) {
        self.open(open.space, op.regions[open.region].blocks[open.block].args.clone());
        let residents = self.residents.get(&open.space).cloned().unwrap_or_default();
        for (number, &position) in residents.iter().enumerate() {
            self.merge_siblings(&residents[number..]);
            self.input(position);
        }
        self.values(terminator);
        let last = self.builder().ops.pop();
        while let Some((inner, terminator)) =
            pending.next_if(|(inner, _)| inner.space.parent() == Some(open.space))
        {
            self.block(op, inner, terminator, pending);
        }
        self.builder().ops.extend(last);
        op.regions[open.region].blocks[open.block].ops = self.close();
    }
}
