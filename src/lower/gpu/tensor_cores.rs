//! A staged product of f16 on tensor cores. Each subgroup sums a tile of fragments in f32.

use super::Workgroup;
use super::indices::Indices;
use super::kernel::{Kernel, Point, combine};
use super::staged::{Staged, Tile};
use super::threads::spread;
use crate::ir::{Arith, Attr, Builder, FRAGMENT, FloatKind, Gpu, Mixed, Op, Schedule, Type, Value};
use crate::target::SUBGROUP_SIZE;
use Mixed::Static;

/// The sum, and the factors that do not vary along the columns and along the rows.
pub fn factors<'a>(kernel: &Kernel<'a>, [row, column]: [usize; 2]) -> Option<(&'a Op, [Value; 2])> {
    let single = Type::float(FloatKind::F32);
    let (fold, term) =
        kernel.fold().filter(|(fold, term)| fold.is(Arith::AddF) && term.ty() == single)?;
    let made_by =
        |value: Value, kind: Arith| kernel.definitions.get(&value).filter(|op| op.is(kind));
    let narrow = |value: Value| made_by(value, Arith::ExtF).map_or(value, |op| op.operands[0]);
    let product = made_by(narrow(term), Arith::MulF)?;
    let [x, y] = [0, 1].map(|nth| narrow(product.operands[nth]));
    let fits = |&[a, b]: &[Value; 2]| {
        a.ty() == b.ty()
            && kernel.schedule.multiplies(a.ty())
            && kernel.varies(a) >> column & 1 == 0
            && kernel.varies(b) >> row & 1 == 0
    };
    Some((fold, [[x, y], [y, x]].into_iter().find(fits)?))
}

fn with_lead(op: Op, lead: i64) -> Op {
    op.with("leadDimension", Attr::Int(lead.into(), Type::index()))
}

fn flagged(op: Op, flag: &str, is_set: bool) -> Op {
    if is_set { op.with(flag, Attr::Unit) } else { op }
}

pub fn emit(
    staged: &Staged,
    (kernel, fold): (&Kernel, &Op),
    group: &Workgroup,
    tile: &Tile,
    b: &mut Builder,
) {
    let Schedule { lanes, vectors, rows, block, .. } = kernel.schedule;
    let [half, single] = [FloatKind::F16, FloatKind::F32].map(Type::float);
    let [subgroup, lane] = b.divide(group.thread, Static(SUBGROUP_SIZE));
    let own = b.divide(subgroup, Static(lanes / SUBGROUP_SIZE));
    // Where in the tile this subgroup's fragments start, along each side.
    let starts = [(own[0], rows), (own[1], vectors)].map(|(own, count)| {
        Vec::from_iter(
            (0..count).map(|nth| b.scaled(own, count * FRAGMENT, Static(nth * FRAGMENT))),
        )
    });
    let is_transposed = [!staged.operands[0].terms_are_inner, staged.operands[1].terms_are_inner];
    let zero = b.constant(FloatKind::F32.to_bits(-0.0), single);
    let zeros = b.value(Op::new(Gpu::MmaConstant, &[zero], &[Type::fragment(single, 'C')]));
    let start = vec![zeros; (rows * vectors) as usize];
    let sums = staged.over_blocks(kernel, group, tile, (b, &start), |b, terms, so_far| {
        let mut sums = so_far.to_vec();
        for term in (0..block).step_by(FRAGMENT as usize) {
            let [left, right] = [(0, 'A'), (1, 'B')].map(|(side, role)| {
                let (operand, (buffer, first)) = (&staged.operands[side], terms.places[side]);
                let load = |&along: &Mixed| {
                    let place = operand.place(b, first, [along, Static(term)]);
                    let load = Op::new(
                        Gpu::MmaLoad,
                        &[buffer, b.materialise(place)],
                        &[Type::fragment(half, role)],
                    );
                    b.value(flagged(
                        with_lead(load, operand.lead),
                        "transpose",
                        is_transposed[side],
                    ))
                };
                starts[side].iter().map(load).collect::<Vec<_>>()
            });
            for (nth, sum) in sums.iter_mut().enumerate() {
                let operands = [left[nth / right.len()], right[nth % right.len()], *sum];
                let product = flagged(
                    Op::new(Gpu::MmaCompute, &operands, &[sum.ty()]),
                    "a_transpose",
                    is_transposed[0],
                );
                *sum = b.value(flagged(product, "b_transpose", is_transposed[1]));
            }
        }
        sums
    });

    // Which lane holds which sum is not defined, so each fragment leaves through workgroup memory.
    let area = FRAGMENT * FRAGMENT;
    let (buffer, first) = (
        group.scratch(b, group.threads() / SUBGROUP_SIZE * area, single),
        b.times(subgroup, Static(area)),
    );
    for (nth, &sum) in sums.iter().enumerate() {
        let corner = [starts[0][nth / starts[1].len()], starts[1][nth % starts[1].len()]];
        let store = Op::new(Gpu::MmaStore, &[sum, buffer, b.materialise(first)], &[]);
        b.push(with_lead(store, FRAGMENT));
        b.barrier();
        b.repeat(Static(area / SUBGROUP_SIZE), &[], |b, round, _| {
            let position = b.scaled(round, SUBGROUP_SIZE, lane);
            let mut points = vec![Point { indices: tile.first.clone(), exists: None }];
            for (side, within) in b.divide(position, Static(FRAGMENT)).into_iter().enumerate() {
                let (dim, place) = (staged.dims[side], b.plus(corner[side], within));
                let along = (
                    b.plus(tile.first[dim], place),
                    b.inside(place, tile.sizes[side], staged.lengths[side]),
                );
                points = spread(b, &points, dim, &[along]);
            }
            let exists = points[0].exists.take();
            b.when(exists, |b| {
                let place = b.plus(first, position);
                let operands = [kernel.start(b, &points)[0], b.load(buffer, &[place])];
                let total = combine(b, fold, operands);
                kernel.finish(b, &points, &[total]);
            });
            vec![]
        });
        b.barrier();
    }
}
