//! What a staged function reads and writes, and when: all that certifying places looks at.

use super::flow::Point;
use super::paths::{Step, Views};
use crate::ir::{Span, Type, Value};
use std::ops::Range;

/// A position in `Model::nodes`.
pub type NodeId = usize;

/// Wherever a node comes to lie, or a part of that.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub node: NodeId,
    pub part: Option<Step>,
}

impl From<NodeId> for Place {
    fn from(node: NodeId) -> Self {
        Self { node, part: None }
    }
}

/// Where a node's buffer comes from, unless it shares another's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    Fresh,
    /// An `alloc_tensor`: others may lie in its buffer, but it lies in no other.
    Anchored,
    /// A memref that the program has anyway. One that is owned may be returned.
    Given {
        ty: Type,
        writable: bool,
        owned: bool,
    },
}

/// A tensor, or memory that tensors are read from and written to.
#[derive(Clone, Debug)]
pub struct Node {
    pub value: Value,
    pub span: Span,
    /// Its contents are there from this point on.
    pub defined: Point,
    /// Its buffer has to be there from this point on.
    pub needed: Point,
    pub origin: Origin,
    /// By time.
    pub reads: Vec<Read>,
    pub memory: Option<Memory>,
}

impl Node {
    pub fn reads_during(&self, times: Range<usize>) -> &[Read] {
        let first_from = |time| self.reads.partition_point(|read| read.at.time < time);
        &self.reads[first_from(times.start)..first_from(times.end)]
    }
}

/// Contents that the program's own writes change, and that all matter until `end`.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    pub end: usize,
    /// The writes that replace all of their slice, so that nothing in it matters just before.
    pub covers: Vec<usize>,
    /// Any op that touches memory may see it.
    pub is_external: bool,
}

#[derive(Clone, Debug)]
pub struct Read {
    pub at: Point,
    pub span: Span,
    pub part: Option<Step>,
    /// Slices whose contents do not matter to the reader.
    pub holes: Vec<Step>,
    /// The node that these contents become.
    pub feeds: Option<NodeId>,
    /// The nodes that the op writes, each element after it has read the same element here.
    pub aligned: Vec<NodeId>,
}

#[derive(Clone, Debug)]
pub struct Write {
    pub at: Point,
    pub span: Span,
    pub target: Place,
    /// For a copy. It writes nothing once its two ends are one place.
    pub source: Option<Place>,
}

/// A buffer escapes under another name, so nothing may write to it from here on.
#[derive(Clone, Copy, Debug)]
pub struct Hold {
    pub node: NodeId,
    pub at: Point,
    pub span: Span,
}

/// What a node's place must be like.
#[derive(Clone, Copy, Debug)]
pub enum Need {
    /// Every view on the way to it is possible.
    Viewable,
    Layout(Type),
    /// The whole of an allocation that the function owns.
    Owned,
    /// That, or all of an argument, as the result at this position.
    Result(usize),
}

/// How a value that control flow merges gets its buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Own,
    Lend,
    Alias { strided: bool },
    Stay,
}

/// Names a proposal, in whatever order the ops stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    /// The copy that defines this value.
    Need(Value),
    /// The copy of this value into its destination.
    Deliver(Value),
    /// A result and an operand.
    Overwrite(Value, Value),
    /// The result of `materialize_in_destination` lies where its destination does.
    Materialise(Value),
}

/// That two places be the same.
#[derive(Clone, Debug)]
pub struct Proposal {
    pub key: Key,
    pub from: Place,
    pub to: Place,
    pub site: Point,
    pub span: Span,
    /// The copy that it saves.
    pub write: Option<usize>,
    pub offered: bool,
}

#[derive(Default)]
pub struct Model {
    pub nodes: Vec<Node>,
    pub writes: Vec<Write>,
    pub holds: Vec<Hold>,
    pub needs: Vec<(NodeId, Need)>,
    /// Pairs of nodes that have one place by construction. The second has the sizes to allocate.
    pub ties: Vec<(NodeId, NodeId)>,
    pub proposals: Vec<Proposal>,
    pub views: Views,
    /// The ops that read or write memory other than tensors', in order.
    pub touches: Vec<Point>,
    /// Operands that an op takes as a memref of this type.
    pub passed: Vec<(Value, Type)>,
}
