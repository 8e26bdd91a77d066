//! Iteration spaces: the names of the loops and blocks that a term can lie in.

use super::Index;
use internment::Intern;
use std::fmt;

/// A space is named by its parent and its trip counts, so equal tilings share their indices and
/// no rule renames or substitutes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Space(Intern<Fields>);

#[derive(Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Fields {
    depth: u32,
    origin: Origin,
    counts: Vec<Index>,
    threaded: bool,
    over_blocks: bool,
    parent: Option<Space>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Origin {
    /// A block of the input, by number. Its counts only estimate how often it runs.
    Block(u32),
    /// The body of a serial loop of the input, by number. Its index stays below its one count.
    Counted(u32, Trips),
    /// A parallel loop of the input, by number.
    Loop(u32),
    /// A loop that a rule made.
    Tiling,
}

/// What is proved of a serial loop's count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Trips {
    /// It is the number of trips if there are any, but may have wrapped if not.
    AtMost,
    /// It is the number of trips, or not positive.
    Exact,
    /// It is the number of trips, and there is one.
    Running,
}

impl Space {
    /// The space around a function's body.
    pub fn outermost() -> Self {
        let origin = Origin::Block(0);
        Self(Intern::new(Fields {
            depth: 0,
            origin,
            counts: vec![],
            threaded: false,
            over_blocks: false,
            parent: None,
        }))
    }

    pub fn child(self, origin: Origin, counts: Vec<Index>, threaded: bool) -> Self {
        let (depth, parent) = (self.depth() + 1, Some(self));
        Self(Intern::new(Fields { depth, origin, counts, threaded, over_blocks: false, parent }))
    }

    /// A loop over the blocks of a fold's terms.
    pub fn blocks(self, count: Index, threaded: bool) -> Self {
        let (depth, origin, parent) = (self.depth() + 1, Origin::Tiling, Some(self));
        let counts = vec![count];
        Self(Intern::new(Fields { depth, origin, counts, threaded, over_blocks: true, parent }))
    }

    pub fn is_over_blocks(self) -> bool {
        self.0.over_blocks
    }

    /// Like `tiling_depth`, but a block counts as a first tile wherever it lies.
    pub fn tilings(self) -> usize {
        let block = self.outwards().position(Self::is_over_blocks);
        block.map_or_else(|| self.tiling_depth(), |between| between + 1)
    }

    pub fn depth(self) -> u32 {
        self.0.depth
    }

    pub fn origin(self) -> Origin {
        self.0.origin
    }

    /// Of a parallel region that the input wrote; later ones have higher numbers.
    pub fn loop_number(self) -> Option<u32> {
        match self.origin() {
            Origin::Loop(number) => Some(number),
            _ => None,
        }
    }

    pub fn is_counted(self) -> bool {
        matches!(self.origin(), Origin::Counted(_, Trips::Exact | Trips::Running))
    }

    /// Whether it is a serial loop whose subscripts are in terms of its index.
    pub fn has_index(self) -> bool {
        matches!(self.origin(), Origin::Counted(..))
    }

    pub fn is_running(self) -> bool {
        matches!(self.origin(), Origin::Counted(_, Trips::Running))
    }

    pub fn counts(self) -> &'static [Index] {
        &self.0.as_ref().counts
    }

    pub fn parent(self) -> Option<Self> {
        self.0.parent
    }

    /// Whether this loop's iterations are shared among threads.
    pub fn is_threaded(self) -> bool {
        self.0.threaded
    }

    /// This space, then each one around it.
    pub fn outwards(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |space| space.parent())
    }

    pub fn encloses(self, inner: Self) -> bool {
        inner.outwards().find(|space| space.depth() <= self.depth()) == Some(self)
    }

    /// How many loops that rules made lie between here and the input's own block or loop.
    pub fn tiling_depth(self) -> usize {
        self.outwards().take_while(|space| space.origin() == Origin::Tiling).count()
    }
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({} {}", if self.is_threaded() { "threads" } else { "serial" }, self.depth())?;
        self.counts().iter().try_for_each(|count| write!(f, " {count}"))?;
        write!(f, ")")
    }
}

/// What must be in scope for something to be evaluated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Needs {
    /// The innermost space whose indices or values it mentions.
    pub space: Option<Space>,
    /// It mentions only terms of the input before this position.
    pub before: usize,
    /// It mentions spaces that do not nest, so it has no place.
    pub conflicting: bool,
}

impl Needs {
    pub fn space(space: Space) -> Self {
        Self { space: Some(space), ..Self::default() }
    }

    pub fn and(self, other: Self) -> Self {
        let (space, apart) = match (self.space, other.space) {
            (Some(a), Some(b)) if a.encloses(b) => (Some(b), false),
            (Some(a), Some(b)) => (Some(a), !b.encloses(a)),
            (a, b) => (a.or(b), false),
        };
        let conflicting = apart || self.conflicting || other.conflicting;
        Self { space, before: self.before.max(other.before), conflicting }
    }

    pub fn of(indices: impl IntoIterator<Item = Index>) -> Self {
        indices.into_iter().fold(Self::default(), |needs, index| needs.and(index.needs()))
    }

    pub fn met_at(self, space: Space, position: usize) -> bool {
        !self.conflicting
            && self.before <= position
            && self.space.is_none_or(|needed| needed.encloses(space))
    }
}
