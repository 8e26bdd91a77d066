//! Picks for each class the one term that gives its value. Its other terms are compared with that.

use crate::ir::Op;
use crate::lang::graph::{ClassId, Graph};
use crate::lang::{Head, Needs, Node, Origin, Position, ScalarOp, Source, Space};
use std::collections::VecDeque;

pub enum Defined {
    /// A term of the input that rules cannot look into, and the space around all its occurrences.
    Arbitrary(Position, Space),
    As(Node<ClassId>),
}

pub struct Definition {
    pub defined: Defined,
    /// The loops on whose indices its value may depend.
    pub loops: Vec<Space>,
}

pub fn loops_around(space: Option<Space>) -> impl Iterator<Item = Space> {
    let around = space.into_iter().flat_map(Space::outwards);
    around.filter(|space| !matches!(space.origin(), Origin::Block(_)))
}

fn needs(head: Head) -> Needs {
    match head {
        Head::Write(access) | Head::Merge(access) => access.needs.and(access.source.needs()),
        _ => head.needs(),
    }
}

/// A `Provided` has a value only where its condition holds.
fn may_define(head: Head) -> bool {
    !needs(head).conflicting && head != Head::Provided
}

/// What the rules under test can know of the ops that are not terms.
pub struct Knowledge<'a> {
    pub source: &'a Source,
    pub graph: &'a Graph,
    /// Whether a rule looks at ops of this name. What any other gives is arbitrary.
    pub knows: &'a dyn Fn(&str) -> bool,
}

impl Knowledge<'_> {
    /// The op whose result this is, and its operands, if a rule looks at it.
    fn known_op(&self, position: Position) -> Option<(&Op, &[Position])> {
        let Node { head: Head::Get(_), operands } = &self.source.terms[position].node else {
            return None;
        };
        let node = &self.source.terms[operands[0]].node;
        let opcode = self.source.opcode_at(operands[0])?;
        (self.knows)(opcode.template.kind.name())
            .then(|| (&opcode.template, &node.operands[usize::from(opcode.ordered)..]))
    }

    /// A class's terms, and a `Map` for each of its scalar ops that a rule looks at.
    pub fn nodes(&self, class: ClassId) -> Vec<Node<ClassId>> {
        let as_map = |&position: &Position| {
            let (op, operands) = self.known_op(position)?;
            let head = Head::Map(ScalarOp::of(op)?, self.source.terms[position].element?);
            let operands = operands.iter().map(|operand| self.graph.class_at.get(operand).copied());
            Some(Node { head, operands: operands.collect::<Option<_>>()? })
        };
        let class = &self.graph.classes[class];
        class.nodes.iter().cloned().chain(class.positions.iter().filter_map(as_map)).collect()
    }

    fn leaf(&self, class: ClassId) -> Option<Definition> {
        let class = &self.graph.classes[class];
        if let Some(head) = class.literal {
            let loops = loops_around(head.needs().space).collect();
            return Some(Definition {
                defined: Defined::As(Node { head, operands: vec![] }),
                loops,
            });
        }
        let term = |position: &Position| &self.source.terms[*position];
        let is_arbitrary = |position: &&Position| {
            term(position).node.head.is_opaque() && self.known_op(**position).is_none()
        };
        let first = class.positions.iter().find(is_arbitrary)?;
        let is_around_all = |space: &Space| {
            class.positions.iter().all(|position| space.encloses(term(position).space))
        };
        let space = term(first).space.outwards().find(is_around_all)?;
        let loops = loops_around(Some(space)).collect();
        Some(Definition { defined: Defined::Arbitrary(*first, space), loops })
    }
}

/// The shallowest term of each class, so no definition has a cycle. A class has none if all its
/// terms rest on constructors that have no meaning of their own.
pub fn definitions(knowledge: &Knowledge, nodes: &[Vec<Node<ClassId>>]) -> Vec<Option<Definition>> {
    let classes = 0..nodes.len();
    let mut all: Vec<_> = classes.clone().map(|class| knowledge.leaf(class)).collect();
    let (mut users, mut ready) = (vec![vec![]; all.len()], VecDeque::new());
    for class in classes {
        for node in nodes[class].iter().filter(|node| may_define(node.head)) {
            node.operands.iter().for_each(|&operand| users[operand].push((class, node)));
            ready.push_back((class, node));
        }
    }
    while let Some((class, node)) = ready.pop_front() {
        if all[class].is_some() || node.operands.iter().any(|&operand| all[operand].is_none()) {
            continue;
        }
        let mut loops: Vec<Space> = loops_around(needs(node.head).space).collect();
        for (nth, operand) in node.operands.iter().flat_map(|&id| &all[id]).enumerate() {
            let bound = match node.head {
                Head::Par(space) if nth == 1 => Some(space),
                Head::Nest(space) | Head::Sweep(space) => Some(space),
                _ => None,
            };
            loops.extend(operand.loops.iter().filter(|&&space| Some(space) != bound));
        }
        loops.sort_unstable();
        loops.dedup();
        all[class] = Some(Definition { defined: Defined::As(node.clone()), loops });
        ready.extend(&users[class]);
    }
    all
}
