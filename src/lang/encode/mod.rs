//! Encodes a function as terms. This file does blocks, state and the ops that stay opaque.

mod indices;
mod loops;
mod memory;
mod parallel;
mod places;
mod structured;
mod views;
mod windows;

use super::source::{Opcode, OpenBlock, Position, Range, Source, SourceTerm};
use super::{ASSUMED_SIZE, Atom, Head, Index, Node, Origin, Shape, Space, is_plain};
use crate::ir::loops::{Provenances, SCHEDULED, THREADED};
use crate::ir::scope::{Workers, scope_of};
use crate::ir::{
    Attrs, Block, Cf, Func, Linalg, Op, OpKind, Pcf, Region, Scf, Span, Tensor, Type, TypeKind,
    Value, ValueMap, types,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::num::NonZeroU32;

/// What is known of an SSA value.
#[derive(Clone, Debug)]
struct Known {
    term: Position,
    /// Every size, those of 1 too, of a tensor that rules may rewrite.
    sizes: Option<Vec<Index>>,
    /// The normal form of an index that has one.
    index: Option<Index>,
}

type OpcodeKey = (OpKind, Attrs, Attrs, Vec<Type>, Vec<Type>, Vec<usize>);

/// The stage whose e-graph the terms are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Choosing layouts and algorithms.
    Layouts,
    /// Replacing loops, loads and scalar ops.
    Control,
    /// Tiling and fusing tensor ops.
    Tensors,
    /// Scheduling the loops of a lowered function. These terms are never decoded.
    Schedules,
    /// Placing the tensors of a chosen program. Nor are these.
    Places,
}

struct Encoder {
    purpose: Purpose,
    source: Source,
    known: ValueMap<Known>,
    used: FxHashSet<Value>,
    provenances: Provenances,
    /// Parallel regions that cannot become `Par` terms.
    refused: FxHashSet<*const Op>,
    /// The latest term for each node. It serves again wherever its space is still open.
    terms: FxHashMap<Node<Position>, Position>,
    opcodes: FxHashMap<OpcodeKey, usize>,
    /// For each term, the weight of the views on the heaviest path to it from an opaque term.
    view_depths: Vec<u32>,
    space: Space,
    state: Position,
    span: Span,
    spaces: u32,
    /// For each dimension of each argument, and for every other run-time number.
    typical_sizes: ValueMap<Vec<Option<NonZeroU32>>>,
    typical_number: Option<NonZeroU32>,
    /// Whether the linalg op at hand runs only if none of its loops is empty.
    has_points: bool,
    /// Whether everything is allowed, so that an op's own flags say nothing more.
    fast_math: bool,
}

/// `None` for a function that has no body, or a block that cannot be reached.
pub fn encode(function: &Op, purpose: Purpose, fast_math: bool) -> Option<Source> {
    let mut used = FxHashSet::default();
    function.walk(&mut |op| used.extend(&op.operands));
    let arguments = function.blocks().take(1).flat_map(|entry| &entry.args);
    let typical_sizes = |(position, &value): (usize, &Value)| {
        let size = |dim| super::typical_size(function, position, dim);
        (value, (0..value.ty().rank()).map(size).collect())
    };
    let mut encoder = Encoder {
        purpose,
        source: Source {
            is_encoded_again: matches!(purpose, Purpose::Layouts | Purpose::Control),
            ..Source::default()
        },
        known: ValueMap::default(),
        used,
        provenances: Provenances::default(),
        refused: FxHashSet::default(),
        terms: FxHashMap::default(),
        opcodes: FxHashMap::default(),
        view_depths: vec![],
        space: Space::outermost(),
        state: 0,
        span: function.span,
        spaces: 0,
        typical_sizes: arguments.enumerate().map(typical_sizes).collect(),
        typical_number: super::typical_number(function),
        has_points: purpose == Purpose::Places,
        fast_math,
    };
    if matches!(purpose, Purpose::Control | Purpose::Schedules) {
        encoder.source.memory.is_followed = true;
        encoder.provenances = Provenances::of(function);
    }
    (is_open(function, purpose) && function.blocks().next().is_some()).then(|| {
        encoder.state = encoder.add(Head::Entry(encoder.space), &[], None, None);
        encoder.opaque(function);
        encoder.note_tensors();
        encoder.source
    })
}

/// Whether the op's blocks become terms. Other regions travel whole, in the opcode.
fn is_open(op: &Op, purpose: Purpose) -> bool {
    use Scf::{ExecuteRegion, For, Forall, If, IndexSwitch, While};
    let reachable =
        |region: &Region| region.immediate_dominators().iter().skip(1).all(Option::is_some);
    let is_known = matches!(
        op.kind,
        OpKind::Func(Func::Func)
            | OpKind::Scf(For | If | While | IndexSwitch | ExecuteRegion | Forall)
            | OpKind::Pcf(Pcf::Generic | Pcf::Loop)
    );
    let is_wanted = match purpose {
        Purpose::Schedules => {
            op.attr(SCHEDULED).is_none()
                && (is_known || matches!(op.kind, OpKind::Omp(_) | OpKind::Scf(_)))
        }
        Purpose::Places => is_known || places::computes_tensors_in_order(op),
        Purpose::Control => is_known || op.is(Linalg::Generic) && !op.involves_tensors(),
        _ => is_known,
    };
    is_wanted && op.regions.iter().all(reachable)
}

/// Whether the op keeps its place among the others that do.
fn is_ordered(op: &Op) -> bool {
    !op.effects().is_pure() || op.any(&|op| matches!(op.kind, OpKind::Bufferization(_)))
}

fn is_rewritable(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::Tensor { shape, element, encoding: None }
        if is_plain(*element) && !shape.contains(&Some(0)))
}

/// The values from outside that an op's regions use, in order of first use.
pub(super) fn captures(op: &Op) -> Vec<Value> {
    let (mut seen, mut captured) = (op.defined_within(), vec![]);
    for inner in op.blocks().flat_map(|block| &block.ops) {
        inner
            .walk(&mut |inner| captured.extend(inner.operands.iter().filter(|&&v| seen.insert(v))));
    }
    captured
}

impl Encoder {
    fn add(
        &mut self,
        head: Head,
        operands: &[Position],
        element: Option<Type>,
        shape: Option<Shape>,
    ) -> Position {
        let node = Node { head, operands: operands.to_vec() };
        if let Some(&earlier) = self.terms.get(&node)
            && self.source.terms[earlier].space.encloses(self.space)
        {
            return earlier;
        }
        self.terms.insert(node.clone(), self.source.terms.len());
        let deepest = operands.iter().map(|&operand| self.view_depths[operand]).max();
        self.view_depths.push(match head {
            Head::View(access) => deepest.unwrap_or(0) + views::weight(access),
            _ => deepest.filter(|_| !head.is_opaque()).unwrap_or(0),
        });
        self.source.terms.push(SourceTerm {
            node,
            space: self.space,
            span: self.span,
            element,
            shape,
        });
        self.source.terms.len() - 1
    }

    fn tensor(
        &mut self,
        head: Head,
        operands: &[Position],
        element: Type,
        shape: Shape,
    ) -> Position {
        self.add(head, operands, Some(element), Some(shape))
    }

    fn bind_tensor(&mut self, value: Value, term: Position, sizes: Vec<Index>) {
        self.known.insert(value, Known { term, sizes: Some(sizes), index: None });
    }

    /// The term and all the sizes of a tensor that rules may rewrite.
    fn sized(&self, value: Value) -> Option<(Position, Vec<Index>)> {
        let known = self.known.get(&value)?;
        Some((known.term, known.sizes.clone()?))
    }

    fn typical(&self, shaped: Value, dim: usize) -> Option<NonZeroU32> {
        self.typical_sizes.get(&shaped).map_or(self.typical_number, |sizes| sizes[dim])
    }

    /// Binds a value of which only the type is known. Each run-time size becomes a symbol.
    fn bind_opaque(&mut self, value: Value, head: Head, operands: &[Position]) {
        self.bind_sized(value, head, operands, None);
    }

    fn bind_sized(
        &mut self,
        value: Value,
        head: Head,
        operands: &[Position],
        known: Option<Vec<Index>>,
    ) {
        let ty = value.ty();
        let term = self.add(head, operands, Some(ty).filter(|&ty| is_plain(ty)), None);
        let sizes = is_rewritable(ty).then(|| {
            let space = self.source.terms[term].space;
            let mut sizes = known.unwrap_or_default();
            for size in &ty.shape()[sizes.len()..] {
                sizes.push(size.map(Index::from).unwrap_or_else(|| {
                    let position = self.add(
                        Head::Size(Shape::of(&sizes).len()),
                        &[term],
                        Some(Type::index()),
                        None,
                    );
                    let typical = self.typical(value, sizes.len());
                    Atom::Symbol { position, space, is_size: true, typical }.into()
                }));
            }
            self.source.terms[term].element = Some(ty.element());
            self.source.terms[term].shape = Some(Shape::of(&sizes));
            sizes
        });
        self.known.insert(value, Known { term, sizes, index: None });
    }

    fn op(&mut self, op: &Op) {
        self.span = op.span;
        let understood = match op.kind {
            OpKind::Linalg(_) => self.structured(op),
            OpKind::Pcf(Pcf::Loop | Pcf::Generic) | OpKind::Scf(Scf::Forall) => {
                self.parallel_region(op)
            }
            OpKind::Pcf(Pcf::WriteSlice) => self.commit(op),
            OpKind::Cf(Cf::Assert) => self.is_true(op.operands[0]).then_some(()),
            _ => self.view_or_constant(op).or_else(|| self.undefined(op)),
        };
        if understood.is_none() {
            self.opaque(op);
            self.note_index(op);
            self.note_equal_term(op);
        }
    }

    fn is_true(&self, condition: Value) -> bool {
        matches!(self.source.terms[self.known[&condition].term].node.head, Head::Const(_, 1))
    }

    fn opaque(&mut self, op: &Op) {
        let (contents, first) = (self.contents(op, false), self.source.terms.len());
        let term = self.opaque_term(op, is_ordered(op) || op.is(Linalg::Index));
        self.note_effects(op, term);
        self.note_speculable(op, first, term);
        for (position, &result) in op.results.iter().enumerate() {
            self.bind_sized(result, Head::Get(position), &[term], self.kept_sizes(op, position));
        }
        if let Some(before) = contents {
            self.note_nest(op, term, before);
        }
    }

    fn opaque_term(&mut self, op: &Op, ordered: bool) -> Position {
        let open = is_open(op, self.purpose);
        let captures = if open { vec![] } else { captures(op) };
        let mut operands = Vec::from_iter(ordered.then_some(self.state));
        operands.extend(
            op.operands
                .iter()
                .chain(&captures)
                .map(|&value| self.operand(value))
                .collect::<Vec<_>>(),
        );
        let mut blocks = vec![];
        for (number, region) in op.regions.iter().enumerate().filter(|_| open) {
            let dominators = region.immediate_dominators();
            if !region.blocks.is_empty() {
                self.open_block(op, (number, 0), &dominators, &mut blocks, &mut operands);
            }
        }
        self.span = op.span;
        let template = if open { op.without_nested_ops() } else { op.clone() };
        let opcode = self.opcode(Opcode { template, ordered, captures, blocks });
        let term = self.add(Head::Op(opcode), &operands, None, None);
        if ordered {
            self.state = term;
        }
        term
    }

    /// Ops without regions share an opcode when they are alike, so that their terms can merge.
    fn opcode(&mut self, opcode: Opcode) -> usize {
        let (op, fresh) = (&opcode.template, self.source.opcodes.len());
        let number = if op.regions.is_empty() {
            let (properties, attributes) = (op.properties.clone(), op.attributes.clone());
            let key = (
                op.kind,
                properties,
                attributes,
                types(&op.operands),
                types(&op.results),
                op.successors.clone(),
            );
            *self.opcodes.entry(key).or_insert(fresh)
        } else {
            fresh
        };
        if number == fresh {
            self.source.opcodes.push(opcode);
        }
        number
    }

    /// A term for an opaque op to take. Its type's dimensions must be its shape's, bar those of 1.
    fn operand(&mut self, value: Value) -> Position {
        let Known { term, sizes, .. } = self.known[&value].clone();
        let dims = sizes.iter().flatten().zip(value.ty().shape());
        let refined: Vec<_> =
            dims.map(|(size, &stated)| if size.is(1) { Some(1) } else { stated }).collect();
        if sizes.is_none() || refined == value.ty().shape() {
            return term;
        }
        let cast = self.cast(term, Type::tensor(&refined, value.ty().element()), value.ty());
        self.add(Head::Get(0), &[cast], None, None)
    }

    fn cast(&mut self, term: Position, from: Type, to: Type) -> Position {
        let template = Op::new(Tensor::Cast, &[Value::new(from)], &[to]);
        let opcode =
            self.opcode(Opcode { template, ordered: false, captures: vec![], blocks: vec![] });
        self.add(Head::Op(opcode), &[term], None, None)
    }

    /// Encodes a block, then those that it dominates, which see its values.
    fn open_block(
        &mut self,
        op: &Op,
        (region, block): (usize, usize),
        dominators: &[Option<usize>],
        blocks: &mut Vec<OpenBlock>,
        terminators: &mut Vec<Position>,
    ) {
        self.spaces += 1;
        let threaded = op.attr(THREADED).is_some()
            || scope_of(op).is_ok_and(|scope| scope.workers() != Workers::One);
        let counted = self.counted(op);
        let (origin, counts) = match counted {
            Some((_, trips, proof)) => (Origin::Counted(self.spaces, proof), vec![trips]),
            None if block == 0 => (Origin::Block(self.spaces), self.estimated_trips(op)),
            None => (Origin::Block(self.spaces), vec![]),
        };
        let space = self.space.child(origin, counts, threaded);
        if op.is(Scf::For) {
            self.source.serial_loops.insert(space, counted.map(|(range, ..)| range));
        }
        self.source.spelled_blocks.extend((op.is(Scf::For) || op.is(Scf::If)).then_some(space));
        let outer = (std::mem::replace(&mut self.space, space), self.state);
        self.state = self.add(Head::Entry(space), &[], None, None);
        let Block { args, ops } = &op.regions[region].blocks[block];
        for (position, &arg) in args.iter().enumerate() {
            let carried = position.checked_sub(1).filter(|_| op.is(Scf::For));
            let sizes = carried.and_then(|result| self.kept_sizes(op, result));
            self.bind_sized(arg, Head::Param(space, position), &[], sizes);
        }
        if let Some((Range { lower, step }, trips, _)) = counted
            && let Some(known) = self.known.get_mut(&args[0])
        {
            let index = if trips.is(1) { 0.into() } else { Index::from(Atom::Var(space, 0)) };
            known.index = Some(lower + index * step);
            let number = Node { head: Head::Number(lower + index * step), operands: vec![] };
            let is_rewritten = self.purpose == Purpose::Control;
            self.source.equal_terms.extend(is_rewritten.then_some((known.term, number)));
        }
        if let Some((terminator, ops)) = ops.split_last() {
            ops.iter().for_each(|op| self.op(op));
            self.note_movable(op, ops);
            self.opaque_term(terminator, true);
        }
        blocks.push(OpenBlock { region, block, space });
        terminators.push(self.state);
        for inner in (1..dominators.len()).filter(|&inner| dominators[inner] == Some(block)) {
            self.open_block(op, (region, inner), dominators, blocks, terminators);
        }
        (self.space, self.state) = outer;
    }

    fn estimated_trips(&self, op: &Op) -> Vec<Index> {
        let constant = |value: &Value| self.index(*value).as_constant();
        let trips = match op.kind {
            OpKind::Scf(Scf::For) => {
                match op.operands.iter().take(3).map(constant).collect::<Vec<_>>()[..] {
                    [Some(lower), Some(upper), Some(step @ 1..)] => {
                        upper.saturating_sub(lower) / step
                    }
                    _ => self.typical_number.map_or(ASSUMED_SIZE as i64, |it| it.get().into()),
                }
            }
            OpKind::Scf(Scf::Forall)
                if let &[count] = op.ints("staticUpperBound")
                    && op.attr(THREADED).is_some() =>
            {
                count
            }
            OpKind::Scf(Scf::While | Scf::Forall) | OpKind::Pcf(Pcf::Loop) => {
                ASSUMED_SIZE.sqrt() as i64
            }
            _ => 1,
        };
        vec![trips.max(1).into()]
    }
}
