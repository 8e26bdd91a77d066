//! Shares a kernel's results among threads, as its schedule says. A workgroup does one piece of them at a time.

use super::Workgroup;
use super::indices::Indices;
use super::kernel::{Computed, Kernel, Point, combine, with_indices};
use super::staged::Staged;
use crate::ir::{Attr, Builder, Gpu, IntPredicate, Mixed, Op, Schedule, Type, Value};
use crate::lang::ScalarOp;
use Mixed::{Dynamic, Static};

pub enum Mapping<'a> {
    /// Each thread has a register tile, and reads its operands where they are.
    Tiles,
    /// So many threads share the terms of each result: the op that folds them, and its identity.
    Shared(i64, &'a Op, u64),
    Staged(Staged<'a>),
}

impl<'a> Mapping<'a> {
    /// A schedule that does not fit the body leaves each result to one thread.
    pub fn of(kernel: &Kernel<'a>, group: &Workgroup) -> Self {
        let Schedule { lanes, lane_dim, .. } = kernel.schedule;
        if kernel.reduced.contains(&lane_dim)
            && let Some((fold, term)) = kernel.fold()
            && let Some(identity) =
                (ScalarOp { kind: fold.kind, qualifier: None }).identity(term.ty())
        {
            return Self::Shared(lanes.min(group.threads()), fold, identity);
        }
        Staged::of(kernel, group).map_or(Self::Tiles, Self::Staged)
    }

    pub fn pieces(&self, kernel: &Kernel, group: &Workgroup, b: &mut Builder) -> Mixed {
        let (counts, at_once) = match self {
            Self::Tiles => (tile_counts(kernel, b).1, group.threads()),
            Self::Shared(lanes, ..) => {
                (kernel.counts_of(&kernel.parallel), group.threads() / lanes)
            }
            Self::Staged(staged) => (staged.tile_counts(kernel, b), 1),
        };
        let all = b.product(&counts);
        b.pieces(all, at_once)
    }

    pub fn emit(&self, kernel: &Kernel, group: &Workgroup, piece: Mixed, b: &mut Builder) {
        match self {
            Self::Tiles => register_tiles(kernel, group, piece, b),
            &Self::Shared(lanes, fold, identity) => {
                shared_fold(kernel, group, (lanes, piece), (fold, identity), b);
            }
            Self::Staged(staged) => staged.emit(kernel, group, piece, b),
        }
    }
}

/// The results in one register tile along a loop.
fn tile_length(schedule: Schedule, dim: usize) -> i64 {
    match dim {
        _ if dim == schedule.lane_dim => schedule.vectors,
        _ if dim == schedule.row_dim => schedule.rows,
        _ => 1,
    }
}

/// The parallel loops, with the one along which threads are neighbours last, and the tiles along each.
fn tile_counts(kernel: &Kernel, b: &mut Builder) -> (Vec<usize>, Vec<Mixed>) {
    let mut dims = kernel.parallel.clone();
    dims.sort_by_key(|&dim| dim == kernel.schedule.lane_dim);
    let count = |&dim: &usize| b.pieces(kernel.counts[dim], tile_length(kernel.schedule, dim));
    let counts = dims.iter().map(count).collect();
    (dims, counts)
}

fn register_tiles(kernel: &Kernel, group: &Workgroup, piece: Mixed, b: &mut Builder) {
    let (dims, counts) = tile_counts(kernel, b);
    let (position, all) = (b.scaled(piece, group.threads(), group.thread), b.product(&counts));
    let has_tile = b.inside(position, all, group.threads());
    b.when(has_tile, |b| {
        let firsts = b.delinearise(position, &counts);
        let indices = with_indices(&vec![Static(0); kernel.counts.len()], &dims, &firsts);
        let mut points = vec![Point { indices, exists: None }];
        for ((&dim, &first), &tiles) in dims.iter().zip(&firsts).zip(&counts) {
            let run = kernel.run_along(dim);
            let first = b.times(first, Static(run));
            let (length, mut along) = (tile_length(kernel.schedule, dim), vec![(first, None)]);
            // A tile's runs lie as far apart as there are tiles, so that neighbouring threads touch neighbouring elements.
            for nth in 1..length {
                let start = b.scaled(tiles, nth / run * run, first);
                let index = b.plus(start, Static(nth % run));
                let exists = b.inside(index, kernel.counts[dim], length);
                let [index, first] = [index, first].map(|it| b.materialise(it));
                along
                    .push((Dynamic(exists.map_or(index, |it| b.select(it, index, first))), exists));
            }
            points = spread(b, &points, dim, &along);
        }
        let values = match kernel.reduced.is_empty() {
            true => vec![],
            false => kernel.start(b, &points),
        };
        let values = reduce(kernel, b, &points, &[], &values);
        kernel.finish(b, &points, &values);
    });
}

/// Each point at each of these indices along a loop.
pub fn spread(
    b: &mut Builder,
    points: &[Point],
    dim: usize,
    along: &[(Mixed, Option<Value>)],
) -> Vec<Point> {
    let pairs = points.iter().flat_map(|point| along.iter().map(move |it| (point, it)));
    let point = |(point, &(index, exists)): (&Point, _)| Point {
        indices: with_indices(&point.indices, &[dim], &[index]),
        exists: b.both(point.exists, exists),
    };
    pairs.map(point).collect()
}

fn reduce(
    kernel: &Kernel,
    b: &mut Builder,
    points: &[Point],
    trip: &[Mixed],
    so_far: &[Value],
) -> Vec<Value> {
    match kernel.reduced.get(trip.len()) {
        Some(&dim) => b.repeat(kernel.counts[dim], so_far, |b, index, so_far| {
            reduce(kernel, b, points, &[trip, &[index]].concat(), so_far)
        }),
        None => kernel.step(b, (points, trip), so_far, Computed::default()),
    }
}

fn shared_fold(
    kernel: &Kernel,
    group: &Workgroup,
    (lanes, piece): (i64, Mixed),
    (fold, identity): (&Op, u64),
    b: &mut Builder,
) {
    let (at_once, counts) = (group.threads() / lanes, kernel.counts_of(&kernel.parallel));
    let [slot, lane] = b.divide(group.thread, Static(lanes));
    let (position, all) = (b.scaled(piece, at_once, slot), b.product(&counts));
    let exists = b.inside(position, all, at_once);
    let subscripts = b.delinearise(position, &counts);
    let indices =
        with_indices(&vec![Static(0); kernel.counts.len()], &kernel.parallel, &subscripts);
    let none = b.constant(identity, fold.results[0].ty());
    let run = kernel.reduced.last().map_or(1, |&dim| kernel.run_along(dim));
    let terms = b.product(&kernel.counts_of(&kernel.reduced));
    let runs = b.divide(terms, Static(run))[0];
    let own_terms = |b: &mut Builder| {
        let trips = b.pieces(runs, lanes);
        b.repeat(trips, &[none], |b, trip, so_far| {
            let nth = b.scaled(trip, lanes, lane);
            let has_run = b.inside(nth, runs, lanes);
            b.update_when(has_run, so_far, |b| {
                let next = (0..run).fold(so_far[0], |so_far, within| {
                    let position = b.scaled(nth, run, Static(within));
                    let indices = kernel.at_term(b, &indices, position);
                    let trip: Vec<Mixed> = kernel.reduced.iter().map(|&dim| indices[dim]).collect();
                    let point = [Point { indices, exists: None }];
                    kernel.step(b, (&point, &trip), &[so_far], Computed::default())[0]
                });
                vec![next]
            })
        })
    };
    let mut own = b.update_when(exists, &[none], own_terms)[0];

    let is_word = own.ty().width() == Some(32);
    let shuffled = if is_word { group.gpu.shuffle_lanes.min(lanes) } else { 1 };
    for bit in 0..shuffled.trailing_zeros() {
        let [offset, width] =
            [1 << bit, group.gpu.shuffle_lanes as u64].map(|it| b.constant(it, Type::int(32)));
        let shuffle = Op::new(Gpu::Shuffle, &[own, offset, width], &[own.ty(), Type::int(1)]);
        let other = b.value(shuffle.with("mode", Attr::Opaque("#gpu<shuffle_mode xor>".into())));
        own = combine(b, fold, [own, other]);
    }
    let parts = (lanes > shuffled).then(|| group.scratch(b, group.threads(), own.ty()));
    if let Some(parts) = parts {
        b.store(own, parts, &[group.thread]);
        b.barrier();
    }
    let [lane, zero] = [lane, Static(0)].map(|it| b.materialise(it));
    let is_first = b.compare(IntPredicate::Eq, lane, zero);
    let stores = b.both(exists, Some(is_first));
    b.when(stores, |b| {
        if let Some(parts) = parts {
            own = b.repeat(Static(lanes / shuffled), &[none], |b, nth, so_far| {
                let place = b.scaled(nth, shuffled, group.thread);
                let part = b.load(parts, &[place]);
                vec![combine(b, fold, [so_far[0], part])]
            })[0];
        }
        let point = [Point { indices, exists: None }];
        let start = kernel.start(b, &point)[0];
        let total = combine(b, fold, [start, own]);
        kernel.finish(b, &point, &[total]);
    });
    parts.into_iter().for_each(|_| b.barrier());
}
