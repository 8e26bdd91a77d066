//! What extraction sees of an e-graph, and the ways into egglog and out of it.

mod insert;
mod read;

pub use insert::{fields_of, insert};
pub use read::{input_classes, op_costs, read};

use super::directives::Verb;
use super::{Effects, Head, KernelKind, Node, Position, ScalarOp, Schedule, Shape, Space};
use crate::ir::Type;
use rustc_hash::FxHashMap;

const MAPS: [&str; 3] = ["Map1", "Map2", "Map3"];

/// A position in `Graph::classes`.
pub type ClassId = usize;

/// What users' rules say that an op with this result costs, in instructions for each vector.
pub type OpCosts = FxHashMap<(ScalarOp, Type), f64>;

/// A wrapper in the class of a loop that stays one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LoopOrder {
    Threaded(i64),
    Interchanged,
    /// After the store in this class.
    Split(ClassId),
}

/// Terms that are equal.
#[derive(Clone, Debug, Default)]
pub struct Class {
    /// All but the opaque ones.
    pub nodes: Vec<Node<ClassId>>,
    /// A constant or a number that needs no term of the input.
    pub literal: Option<Head>,
    /// Whether it holds a `Precomputed` of itself.
    pub is_precomputed: bool,
    /// Whether it holds a `Balanced` of itself, and whether a rule forces that.
    pub may_balance: bool,
    pub must_balance: bool,
    /// The same elements in another layout, in which they may be stored instead.
    pub relaid: Option<ClassId>,
    pub element: Option<Type>,
    pub shape: Option<Shape>,
    /// The input's terms that lie in this class, in order.
    pub positions: Vec<Position>,
    pub orders: Vec<LoopOrder>,
    /// The depth of the innermost loop for whose last trip it waits.
    pub waits: u32,
    /// Positions in `Graph::schedules`: one for each kind of nest that may compute it under a schedule.
    pub schedules: Vec<usize>,
    /// A rule forces one of its terms, so an op of the input gives way whatever that costs.
    pub is_forced: bool,
    /// The rule that forces it to be stored whole, or forbids that.
    pub stored: Option<(Verb, String)>,
}

/// What extraction sees of a saturated e-graph.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub classes: Vec<Class>,
    pub class_at: FxHashMap<Position, ClassId>,
    /// The distinct lists of schedules that classes hold for a kind of nest.
    pub schedules: Vec<(KernelKind, Vec<Schedule>)>,
    /// What each trip leaves in a `Running`.
    pub nexts: FxHashMap<ClassId, ClassId>,
    pub op_costs: OpCosts,
    /// What one trip of each loop does, where all of that is known.
    pub trip_effects: FxHashMap<Space, Effects>,
}
