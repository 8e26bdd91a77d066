use super::core::overlapped;
use super::*;
use crate::ir::{Arith, Schedule};
use crate::lang::{Access, Head, KernelKind, Origin, Row, ScalarOp};

fn model_with(change: impl FnOnce(&mut Target)) -> CostModel {
    let mut options = Options { target: Target::named("avx2").unwrap(), ..Options::default() };
    change(&mut options.target);
    CostModel::new(&options, &OpCosts::default())
}

fn model() -> CostModel {
    model_with(|_| {})
}

fn f32() -> Type {
    crate::lang::type_named("f32").unwrap()
}

fn shape(sizes: &[i64]) -> Shape {
    sizes.iter().map(|&size| size.into()).collect()
}

/// The cycles of a contracted product of row-major matrices, under a schedule.
fn product(model: &CostModel, [rows, columns, depth]: [i64; 3], numbers: &[i64]) -> f64 {
    let sum = ScalarOp::named("arith.addf contract").unwrap();
    let kind = KernelKind {
        element: f32(),
        shape: shape(&[rows, columns]),
        fold: Some((sum, shape(&[depth]))),
    };
    let nests = ScheduledNests::new(model, kind, &[Schedule::from_numbers(numbers, 2, 3).unwrap()]);
    let operand = |dims: &[usize]| {
        let access = Access::projection(&kind.sizes(), dims);
        let layout = Layout::row_major(f32(), access.source, 0.0).through(access);
        nests.instruction(Head::View(access), Some(&layout), false)
    };
    let body = [
        operand(&[0, 2]),
        operand(&[2, 1]),
        nests.instruction(Head::Map(Arith::MulF.into(), f32()), None, true),
    ];
    let nest = &nests.nests[0];
    nest.cycles(body.iter().fold(Work::default(), |all, step| all + nest.work(step)))
}

#[test]
fn overlapped_work_takes_between_its_bottleneck_and_its_sum() {
    let demands = [6.0, 4.0, 2.0];
    assert_eq!(
        [0.5, 1.0, 3.0, f64::INFINITY].map(|n| overlapped(&demands, n)),
        [12.0, 12.0, 8.0, 6.0]
    );
}

#[test]
fn a_full_register_tile_is_near_the_peak_and_others_are_not() {
    let price = |vectors, rows| product(&model(), [168, 16, 128], &[8, 1, vectors, 0, rows, 0]);
    let peak = (168 * 16 * 128 / 8 / 2) as f64;
    assert!((peak..1.4 * peak).contains(&price(2, 6)));
    assert!(price(1, 8) > 1.1 * price(2, 6), "a broadcast for each multiply-add");
    assert!(price(2, 2) > 1.5 * price(2, 6), "too few accumulators to hide their latency");
    assert!(price(2, 8) > price(2, 6), "spilled accumulators");
    let roomy = model_with(|target| target.vector_registers = 32);
    assert!(product(&roomy, [168, 16, 128], &[8, 1, 2, 0, 8, 0]) < price(2, 6));
}

#[test]
fn prices_follow_the_core() {
    let price = |model: &CostModel| product(model, [168, 16, 128], &[8, 1, 2, 0, 6, 0]);
    assert!(
        price(&model_with(|target| target.core.arithmetic_per_cycle = 1.0)) > 1.7 * price(&model())
    );
}

#[test]
fn overlapping_saves_a_mask_only_beside_another_vector() {
    let model = model();
    let price = |columns, overlaps| {
        product(&model, [12, columns, 64], &[8, 1, 2, 0, 6, 0, 0, 0, 0, overlaps])
    };
    assert!(price(13, 1) < price(13, 0));
    assert_eq!(price(21, 1), price(21, 0));
}

#[test]
fn the_larger_operand_belongs_in_the_outer_loop() {
    let model = model();
    let price =
        |sizes, interchanged| product(&model, sizes, &[8, 1, 2, 0, 6, 0, 0, 0, interchanged]);
    assert!(price([48, 4000, 24], 1) < price([48, 4000, 24], 0));
    assert!(price([4002, 48, 24], 0) < price([4002, 48, 24], 1));
}

#[test]
fn a_transfer_pays_for_whole_lines_from_their_level_and_for_jumps() {
    let (model, matrix) = (model(), shape(&[64, 80]));
    let price = |access, distance| {
        model.transfer(&Layout::row_major(f32(), matrix, distance), access, Space::outermost())
    };
    let whole = [1e3, 1e5, 1e6, 1e8].map(|distance| price(Access::identity(matrix), distance));
    assert_eq!(whole, [0.0, 20480.0 / 32.0, 20480.0 / 14.0, 20480.0 / 5.0]);
    let column =
        Access::new(&matrix, &shape(&[64]), vec![Row::plain(0, 1), Row::fixed(0.into(), 1)]);
    assert!((price(column, 1e8) - (64.0 * 64.0 / 5.0 + 63.0 * 2.0 * 300.0 / 12.0)).abs() < 1e-6);
}

#[test]
fn threads_share_trips_unevenly_and_cost_a_fork() {
    let model = model();
    let [serial, threaded] = [false, true]
        .map(|threaded| Space::outermost().child(Origin::Tiling, vec![17.into()], threaded));
    assert_eq!([model.repeats(serial), model.repeats(threaded)], [17.0, 3.0]);
    assert!(model.loop_overhead(serial) < model.target.fork_cycles);
    assert!(model.loop_overhead(threaded) > model.target.fork_cycles);
}

#[test]
fn balancing_pays_only_for_many_long_trips() {
    let model = model();
    let pays = |trips: i64, each: f64| {
        let space = Space::outermost().child(Origin::Tiling, vec![trips.into()], true);
        let cycles = model.repeats(space) * each;
        model.waiting(space, cycles, true) < model.waiting(space, cycles, false)
    };
    assert!(pays(64, 1e6));
    assert!(!pays(64, 1e4));
    assert!(!pays(4, 1e9));
}

#[test]
fn a_stated_cost_replaces_the_models_own() {
    let (divide, space) = (ScalarOp::from(Arith::DivF), Space::outermost());
    let stated = CostModel { op_costs: [((divide, f32()), 22.0)].into_iter().collect(), ..model() };
    assert_eq!([model(), stated].map(|model| model.scalar_op(divide, f32(), space)), [4.5, 11.0]);
}
