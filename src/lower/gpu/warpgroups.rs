//! A staged product on an H100's tensor cores, which read both operands from workgroup memory while the threads go on.

use super::Workgroup;
use super::indices::Indices;
use super::kernel::{Kernel, Point};
use super::operands::Operand;
use super::staged::{Staged, Tile};
use super::threads::spread;
use crate::ir::memory::aligned_pointer;
use crate::ir::warpgroups::{
    Product, SWIZZLE_PERIOD, SWIZZLED_LINE, WARPGROUP_ROWS, WARPGROUP_SIZE, Warpgroup, descriptor,
};
use crate::ir::{
    Arith, Attr, Builder, FRAGMENT, FloatKind, Llvm, Mixed, Op, Schedule, Type, Value,
};
use crate::target::CHUNK_BYTES;
use crate::target::SUBGROUP_SIZE;
use Mixed::{Dynamic, Static};

/// Until at most so many groups of products are under way.
pub fn wait(b: &mut Builder, left: i64) {
    b.push(Warpgroup::Wait.op(&[], &[]).with("group", Attr::i64(left)));
}

/// One descriptor for each 16 terms of a block, from this row or column on.
fn descriptors(
    operand: &Operand,
    (buffer, start): (Value, Mixed),
    along: Mixed,
    b: &mut Builder,
) -> Vec<Value> {
    let line = SWIZZLED_LINE / SWIZZLE_PERIOD;
    let strides = (SWIZZLED_LINE * line) << descriptor::PANEL_STRIDE
        | (SWIZZLE_PERIOD * line) << descriptor::PERIOD_STRIDE;
    let (place, address) =
        (operand.place(b, start, [along, Static(0)]), aligned_pointer(buffer, b));
    let address = b.scaled(place, operand.element_bytes(), Dynamic(address));
    let first = b.divide(address, Static(CHUNK_BYTES))[0];
    let first = b.plus(first, Static(strides | descriptor::IS_SWIZZLED as i64));
    let from_term = |term| {
        let skipped = operand.place(b, Static(0), [Static(0), Static(term)]);
        let skipped = b.divide(skipped, Static(SWIZZLE_PERIOD))[0];
        let descriptor = b.plus(first, skipped);
        let descriptor = b.materialise(descriptor);
        b.convert(Arith::IndexCast, descriptor, Type::int(64))
    };
    (0..SWIZZLED_LINE).step_by(FRAGMENT as usize).map(from_term).collect()
}

/// The thread's results of the product whose rows start at `top`, in the order of its sums:
/// two neighbours in each of two rows, and that again for every eight columns.
fn points(
    staged: &Staged,
    group: &Workgroup,
    tile: &Tile,
    top: Mixed,
    b: &mut Builder,
) -> Vec<Point> {
    let member = b.divide(group.thread, Static(WARPGROUP_SIZE))[1];
    let [subgroup, lane] = b.divide(member, Static(SUBGROUP_SIZE));
    let [row, pair] = b.divide(lane, Static(4));
    let (row, column) = (b.scaled(subgroup, FRAGMENT, row), b.times(pair, Static(2)));
    let firsts = [b.plus(top, row), column];
    let mut along = |points: &[Point], side: usize, offsets: [i64; 2]| {
        let (dim, size, length) = (staged.dims[side], tile.sizes[side], staged.lengths[side]);
        let indices = offsets.map(|offset| {
            let place = b.plus(firsts[side], Static(offset));
            (b.plus(tile.first[dim], place), b.inside(place, size, length))
        });
        spread(b, points, dim, &indices)
    };
    let rows = along(&[Point { indices: tile.first.clone(), exists: None }], 0, [0, 8]);
    (0..staged.lengths[1]).step_by(8).flat_map(|left| along(&rows, 1, [left, left + 1])).collect()
}

pub fn emit(staged: &Staged, kernel: &Kernel, group: &Workgroup, tile: &Tile, b: &mut Builder) {
    let (Schedule { rows, .. }, [left, right]) =
        (kernel.schedule, [0, 1].map(|it| &staged.operands[it]));
    let product = Product {
        element: left.value.ty().float_kind().unwrap_or(FloatKind::F16),
        columns: staged.lengths[1],
        terms_are_inner: [left, right].map(|it| it.terms_are_inner),
    };
    let warpgroup = b.divide(group.thread, Static(WARPGROUP_SIZE))[0];
    let tops = (0..rows)
        .map(|nth| b.scaled(warpgroup, rows * WARPGROUP_ROWS, Static(nth * WARPGROUP_ROWS)));
    let tops: Vec<Mixed> = tops.collect();
    let points: Vec<_> = tops.iter().map(|&top| points(staged, group, tile, top, b)).collect();
    let at = |op: Op, nth: i64| op.with("position", Attr::i64s([nth]));
    let start = |points: &Vec<Point>| {
        let (values, none) =
            (kernel.start(b, points), b.value(Op::new(Llvm::Poison, &[], &[product.sums()])));
        values.into_iter().zip(0..).fold(none, |sums, (value, nth)| {
            b.value(at(Warpgroup::Insert.op(&[sums, value], &[sums.ty()]), nth))
        })
    };
    let start: Vec<Value> = points.iter().map(start).collect();
    let totals = staged.over_blocks(kernel, group, tile, (b, &start), |b, terms, so_far| {
        let rights = descriptors(right, terms.places[1], Static(0), b);
        let lefts: Vec<_> =
            tops.iter().map(|&top| descriptors(left, terms.places[0], top, b)).collect();
        b.push(Warpgroup::PublishSums.op(&[], &[]));
        let mut sums = so_far.to_vec();
        for (nth, &right) in rights.iter().enumerate() {
            for (sums, left) in sums.iter_mut().zip(&lefts) {
                *sums = b.value(product.op(&[*sums, left[nth], right]));
            }
        }
        b.push(Warpgroup::CreateGroup.op(&[], &[]));
        sums
    });
    for (points, sums) in points.iter().zip(totals) {
        let value =
            |nth| b.value(at(Warpgroup::Extract.op(&[sums], &[Type::float(FloatKind::F32)]), nth));
        let values: Vec<Value> = (0..product.share()).map(value).collect();
        kernel.finish(b, points, &values);
    }
}
