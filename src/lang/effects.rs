//! What a stretch of a loop's body reads and writes, and which of its trips depend on which.

use super::{Access, Atom, Index, Origin, Space};
use crate::ir::loops::Provenance;
use crate::ir::{Span, Value};
use internment::Intern;
use rustc_hash::FxHashMap;

/// Every pair of them is tested.
const MOST_TOUCHES: usize = 128;

/// A memref, and the space in which it is the same one throughout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Memory {
    pub value: Value,
    pub provenance: Provenance,
    pub space: Space,
}

/// One op's use of one memref.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Touch {
    pub memory: Memory,
    pub writes: bool,
    /// The elements, if they are known.
    pub at: Option<Access>,
    pub space: Space,
    pub span: Span,
}

/// Touches in the order in which they run. Whatever has another effect has no `Effects`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Effects(Intern<Vec<Touch>>);

impl Memory {
    pub fn is_disjoint_from(self, other: Self) -> bool {
        self.provenance.is_disjoint_from(other.provenance)
    }
}

/// Renames the indices of a loop, and of all inside it, to those of a later trip of another with as many.
struct LaterTrip {
    own: Space,
    index: Index,
    spaces: FxHashMap<Space, Space>,
}

impl LaterTrip {
    fn of(own: Space, earlier: Space) -> Option<Self> {
        let (count, index) = (*earlier.counts().first()?, Index::from(Atom::Var(earlier, 0)));
        (own.has_index() && earlier.has_index() && own.counts() == [count]).then_some(())?;
        let gap = earlier.child(Origin::Tiling, vec![count - index + -1], false);
        let index = index + 1 + Index::from(Atom::Var(gap, 0));
        Some(Self { own, index, spaces: FxHashMap::from_iter([(own, gap)]) })
    }

    fn space(&mut self, space: Space) -> Option<Space> {
        if let Some(&renamed) = self.spaces.get(&space) {
            return Some(renamed);
        }
        let counts = space.counts().iter().map(|&count| self.rename(count));
        let counts = counts.collect::<Option<_>>()?;
        let renamed = self.space(space.parent()?)?.child(space.origin(), counts, false);
        self.spaces.insert(space, renamed);
        Some(renamed)
    }

    /// `None` if it mentions a value that the loop computes in another way.
    fn rename(&mut self, index: Index) -> Option<Index> {
        index.terms().iter().try_fold(
            index.constant_part().into(),
            |sum: Index, &(atom, weight)| {
                let renamed = match atom {
                    Atom::Var(space, _) if space == self.own => self.index,
                    Atom::Var(space, dim) if self.own.encloses(space) => {
                        Atom::Var(self.space(space)?, dim).into()
                    }
                    Atom::Symbol { space, .. } if self.own.encloses(space) => return None,
                    Atom::Var(..) | Atom::Symbol { .. } => atom.into(),
                    Atom::Product(a, b) => self.rename(a)? * self.rename(b)?,
                    Atom::FloorDiv(a, divisor) => self.rename(a)?.floor_div(divisor),
                    Atom::Min(a, b) => self.rename(a)?.minimum(self.rename(b)?),
                    Atom::Max(a, b) => self.rename(a)?.maximum(self.rename(b)?),
                };
                Some(sum + renamed * weight)
            },
        )
    }
}

impl Access {
    /// The subscripts of any one element, with an index of their own for each dimension.
    pub(super) fn subscripts(self, within: Space) -> Vec<Index> {
        let parent = self.needs.space.filter(|&own| within.encloses(own)).unwrap_or(within);
        let points = parent.child(Origin::Tiling, self.shape.to_vec(), false);
        let step = |sum: Index, (dim, step)| sum + Index::from(Atom::Var(points, dim)) * step;
        self.rows.iter().map(|row| row.moving().fold(row.offset, step)).collect()
    }
}

impl Touch {
    /// Whether this, in a trip of its loop, may conflict with `later` in any later trip of that one's.
    fn may_precede(self, own: Space, later: Self, later_loop: Space) -> bool {
        let is_separate = || {
            let is_one_array = self.memory == later.memory
                && self.memory.provenance.is_injective
                && !own.encloses(self.memory.space);
            is_one_array.then_some(())?;
            let mut trip = LaterTrip::of(later_loop, own)?;
            let rows = self.at?.subscripts(own).into_iter().zip(later.at?.subscripts(later_loop));
            let differ = |(a, b): (Index, Index)| {
                trip.rename(b).is_some_and(|b| (a + 1).at_most(b) || (b + 1).at_most(a))
            };
            Some({ rows }.any(differ))
        };
        (self.writes || later.writes)
            && !self.memory.is_disjoint_from(later.memory)
            && is_separate() != Some(true)
    }
}

impl Effects {
    pub fn of(touches: Vec<Touch>) -> Option<Self> {
        (touches.len() <= MOST_TOUCHES).then(|| Self(Intern::new(touches)))
    }

    pub fn touches(self) -> impl Iterator<Item = Touch> + Clone {
        self.0.as_ref().iter().copied()
    }

    pub fn then(self, next: Self) -> Option<Self> {
        Self::of(self.touches().chain(next.touches()).collect())
    }

    /// The touches up to those of one op, and those after it, if there are any and that op is not one of several alike.
    pub fn split_after(self, own: Self) -> Option<(Self, Self)> {
        let last = own.touches().last()?;
        let mut places = self.touches().enumerate().filter(|(_, touch)| *touch == last);
        let (nth, _) = places.next().filter(|_| places.next().is_none())?;
        let (first, rest) = self.0.split_at(nth + 1);
        Self::of(first.to_vec()).zip(Self::of(rest.to_vec())).filter(|_| !rest.is_empty())
    }

    pub fn may_write(self, memory: Memory) -> bool {
        self.touches().any(|touch| touch.writes && !touch.memory.is_disjoint_from(memory))
    }

    /// Whether the first thing that happens to the memref is a write.
    pub fn writes_first(self, memory: Memory) -> bool {
        self.touches().find(|touch| touch.memory == memory).is_some_and(|touch| touch.writes)
    }

    /// A touch of these in one trip of their loop, and one of `later` in a later trip of its own, that may conflict.
    pub fn dependence(self, own: Space, later: Self, later_loop: Space) -> Option<(Touch, Touch)> {
        let pairs = self.touches().flat_map(|a| later.touches().map(move |b| (a, b)));
        // A value that is passed on is the plainest reason.
        let (flows, others): (Vec<_>, _) = pairs.partition(|(a, b)| a.writes && !b.writes);
        flows.into_iter().chain(others).find(|&(a, b)| a.may_precede(own, b, later_loop))
    }

    fn reading(memory: Memory, at: Access, space: Space) -> Touch {
        Touch { memory, writes: false, at: Some(at), space, span: Span::default() }
    }

    /// Whether no earlier trip of the loop writes what this trip finds there.
    pub fn is_unwritten(self, memory: Memory, at: Access, space: Space) -> bool {
        let read = Self::reading(memory, at, space);
        !self.touches().any(|touch| touch.may_precede(space, read, space))
    }

    /// Whether no other trip of the loop writes there.
    pub fn is_own(self, memory: Memory, at: Access, space: Space) -> bool {
        let read = Self::reading(memory, at, space);
        self.is_unwritten(memory, at, space)
            && !self.touches().any(|touch| read.may_precede(space, touch, space))
    }

    /// Whether a load of the loop's own body finds what the trip before stored.
    pub fn feeds(self, load: Touch) -> bool {
        let stores = self.touches().filter(|it| it.writes && it.memory == load.memory);
        let next = Index::from(Atom::Var(load.space, 0)) + 1;
        let found =
            load.at.filter(|_| load.space.has_index()).map(|at| at.in_trip(load.space, next));
        stores.filter_map(|store| store.at).any(|at| Some(at) == found)
    }

    /// Whether no two trips of the loop write one element of the memref.
    pub fn writes_once(self, memory: Memory, space: Space) -> bool {
        let mut writes =
            self.touches().filter(|it| it.writes && !it.memory.is_disjoint_from(memory));
        writes
            .all(|it| it.memory == memory && it.at.is_some_and(|at| self.is_own(memory, at, space)))
    }

    /// Whether the loops inside this one run as many trips in each of its own.
    pub fn is_rectangular(self, space: Space) -> bool {
        let inner = self.touches().flat_map(|touch| touch.space.outwards());
        let mut counts = inner.filter(|&inner| space.encloses(inner)).flat_map(Space::counts);
        !counts.any(|count| count.mentions(&mut |atom| atom == Atom::Var(space, 0)))
    }

    /// Whether something lies in an inner loop, and from trip to trip all of that moves by one element at most.
    pub fn is_contiguous(self, space: Space) -> bool {
        let index = Index::from(Atom::Var(space, 0));
        let is_fixed = |offset: Index| !offset.mentions(&mut |atom| atom == Atom::Var(space, 0));
        let steps_once = |at: Access| {
            at.rows.split_last().is_none_or(|(last, others)| {
                others.iter().all(|row| is_fixed(row.offset))
                    && (is_fixed(last.offset) || is_fixed(last.offset - index))
            })
        };
        let is_nested = |touch: &Touch| {
            touch.space.outwards().take_while(|&inner| inner != space).any(Space::has_index)
        };
        let mut nested = self.touches().filter(is_nested).peekable();
        nested.peek().is_some() && nested.all(|touch| touch.at.is_some_and(steps_once))
    }
}
