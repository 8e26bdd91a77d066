//! A staged contraction in which each thread holds a tile of results in registers.

use super::Workgroup;
use super::indices::Indices;
use super::kernel::{Computed, Kernel, Point, with_indices};
use super::operands::Operand;
use super::staged::{Staged, Terms, Tile};
use super::threads::spread;
use crate::ir::{Builder, Mixed, Op, Schedule, Value};
use crate::target::CHUNK_BYTES;
use Mixed::Static;

/// The thread's row and column among all. Neighbours pair up on one column, since a wide load from
/// workgroup memory takes half as long if each pair of lanes, or of pairs, asks for the same.
fn own_place(group: &Workgroup, lanes: i64, b: &mut Builder) -> [Mixed; 2] {
    let partners = (group.threads() / lanes).min(2);
    let [pair, side] = b.divide(group.thread, Static(partners));
    let [rows, column] = b.divide(pair, Static(lanes));
    [b.scaled(rows, partners, side), column]
}

pub fn emit(staged: &Staged, kernel: &Kernel, group: &Workgroup, tile: &Tile, b: &mut Builder) {
    let Schedule { lanes, vectors, rows, block, .. } = kernel.schedule;
    let own = own_place(group, lanes, b);
    // Past the tile's edge, workgroup memory holds anything.
    let takes_anything = !kernel.op.body.without_terminator().iter().any(Op::may_trap);
    let mut points = vec![Point { indices: tile.first.clone(), exists: None }];
    // For each side, this thread's places in the tile, each with its index.
    let mut places: [Vec<(Mixed, Mixed)>; 2] = Default::default();
    for (side, count) in [rows, vectors].into_iter().enumerate() {
        let (dim, length, mut along) = (staged.dims[side], staged.lengths[side], vec![]);
        let widest =
            |it: &Operand| if it.terms_are_inner { 1 } else { CHUNK_BYTES / it.element_bytes() };
        let run = staged.operands.iter().filter(|it| it.side == side).map(widest).min();
        let run = run.unwrap_or(1).min(1 << count.trailing_zeros());
        for nth in 0..count {
            let place =
                b.scaled(own[side], run, Static(nth / run * run * (length / count) + nth % run));
            let (exists, mut inside) = (b.inside(place, tile.sizes[side], length), place);
            if exists.is_some() {
                let last = b.plus(tile.sizes[side], Static(-1));
                inside = b.least(place, last);
            }
            let index = b.plus(tile.first[dim], inside);
            places[side].push((if takes_anything { place } else { inside }, index));
            along.push((index, exists));
        }
        points = spread(b, &points, dim, &along);
    }
    let fold = |b: &mut Builder, terms: &Terms, count: Mixed, so_far: &[Value]| {
        b.unroll(count, so_far, |b, term, so_far| {
            let position = b.plus(terms.first, term);
            let (indices, mut known) =
                (kernel.at_term(b, &tile.first, position), Computed::default());
            for (operand, &(buffer, start)) in staged.operands.iter().zip(&terms.places) {
                for &(place, index) in &places[operand.side] {
                    let place = operand.place(b, start, [place, term]);
                    let indices = with_indices(&indices, &[staged.dims[operand.side]], &[index]);
                    known.insert(kernel.key(operand.value, &indices), b.load(buffer, &[place]));
                }
            }
            let trip: Vec<Mixed> = kernel.reduced.iter().map(|&dim| indices[dim]).collect();
            kernel.step(b, (&points, &trip), so_far, known)
        })
    };
    let start = kernel.start(b, &points);
    let totals = staged.over_blocks(kernel, group, tile, (b, &start), |b, terms, so_far| {
        // Only a loop of constant trips is unrolled, which joins the loads of neighbouring terms.
        let last = Static(block - 1);
        match terms.count.as_static().map_or_else(|| b.inside(last, terms.count, block), |_| None) {
            None => fold(b, terms, terms.count, so_far),
            Some(is_whole) => b.if_else(
                is_whole,
                |b| fold(b, terms, Static(block), so_far),
                |b| fold(b, terms, terms.count, so_far),
            ),
        }
    });
    kernel.finish(b, &points, &totals);
}
