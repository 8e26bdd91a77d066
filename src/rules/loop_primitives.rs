//! The functions on effects, and on the accesses of a loop's trips.

use super::primitives::{NamedSort, Primitive, holds, primitives};
use crate::lang::{Access, Effects, Index, Memory, Row, Shape, Space};
use egglog::prelude::add_base_sort;
use egglog::sort::BaseValues;
use egglog::{BaseValue, EGraph, TypeError, Value, span};
use std::marker::PhantomData;
use std::sync::Arc;

impl BaseValue for Effects {}
impl BaseValue for Memory {}

pub fn register(graph: &mut EGraph) -> Result<(), TypeError> {
    add_base_sort(graph, NamedSort::<Effects>("Effects", PhantomData), span!())?;
    add_base_sort(graph, NamedSort::<Memory>("Memory", PhantomData), span!())?;
    primitives! { graph;
        "effects-then"(first: Effects, next: Effects) -> Effects = first.then(next);
        "effects-space"(effects: Effects) -> Space = Some(effects.touches().last()?.space);
        "waiting-depth"(load: Effects, trip: Effects) -> i64 = load.touches().last().map(|load| match trip.feeds(load) {
            true => load.space.depth().into(),
            false => 0,
        });
        "is-unchanged"(reads: Effects, trip: Effects) -> () =
            holds(reads.touches().all(|read| !read.writes && !trip.may_write(read.memory)));
        "may-write"(effects: Effects, memory: Memory) -> () = holds(effects.may_write(memory));
        "never-writes"(effects: Effects, memory: Memory) -> () = holds(!effects.may_write(memory));
        "writes-first"(effects: Effects, memory: Memory) -> () = holds(effects.writes_first(memory));
        "writes-once"(effects: Effects, memory: Memory, space: Space) -> () = holds(effects.writes_once(memory, space));
        "is-unwritten"(effects: Effects, memory: Memory, at: Access, space: Space) -> () =
            holds(effects.is_unwritten(memory, at, space));
        "is-own"(effects: Effects, memory: Memory, at: Access, space: Space) -> () =
            holds(effects.is_own(memory, at, space));
        "is-independent"(effects: Effects, space: Space) -> () =
            holds(space.has_index() && effects.dependence(space, effects, space).is_none());
        "is-dependent"(effects: Effects, space: Space) -> () = holds(effects.dependence(space, effects, space).is_some());
        "effects-after"(trip: Effects, own: Effects) -> Effects = Some(trip.split_after(own)?.1);
        "may-overtake"(second: Effects, own: Space, first: Effects, space: Space) -> () =
            holds(second.dependence(own, first, space).is_none());
        "is-rectangular"(effects: Effects, space: Space) -> () = holds(effects.is_rectangular(space));
        "is-ragged"(effects: Effects, space: Space) -> () = holds(!effects.is_rectangular(space));
        "is-contiguous"(effects: Effects, space: Space) -> () = holds(effects.is_contiguous(space));
        "is-running"(space: Space) -> () = holds(space.is_running());

        "access-at"(index: Index) -> Access = Some(Access::new(&[0.into()], &[], vec![Row::fixed(index, 0)]));
        "access-everywhere"(shape: Shape) -> Access = Some(Access::projection(&shape, &[]));
        "access-inside"(access: Access, slice: Access) -> Access = access.inside(slice);
        "never-meet"(a: Access, b: Access) -> () = holds(a.source == b.source && a.is_apart_from(b));
        "access-over-trips"(slice: Access, space: Space) -> Access = Some(slice.over_trips(space)?.0);
        "access-trip-part"(slice: Access, space: Space) -> Access = Some(slice.over_trips(space)?.1);
        "access-stacked"(shape: Shape, space: Space) -> Access = Access::stacked(shape, 0, space);
        "access-last"(part: Access, space: Space) -> Access = Some(part.in_trip(space, *space.counts().first()? + -1));
        "access-of-stack"(view: Access, part: Access, space: Space) -> Access = view.of_stack(part, space);
    }
    Ok(())
}
