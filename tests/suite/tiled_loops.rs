//! Random nests of tiles keep their meaning, whether they are a product or only look like one.

use crate::property::{caught, holds};
use nestegg::testing::{Pins, Tolerance, cases};
use nestegg::{Module, Options, RunOptions, Stage, Stop};
use proptest::prelude::*;
use proptest::sample::select;

const WHOLE: &str = "tensor<16x16xf32>";
const TILE: &str = "tensor<?x?xf32>";

#[derive(Clone, Copy, Debug)]
struct Axis {
    lower: i64,
    length: i64,
    step: i64,
    /// By how much a tile is longer than the step.
    overlap: i64,
    /// By how much the operands' tiles lie past the result's.
    shift: i64,
}

fn axis() -> impl Strategy<Value = Axis> {
    (0..3_i64, 1..10_i64, 1..5_i64, select(vec![0, 0, 0, 0, 0, 0, 1, -1]), 0..3_i64).prop_map(
        |(lower, length, step, overlap, shift)| Axis { lower, length, step, overlap, shift },
    )
}

/// Rows, columns and depth; their order; and where the operands and the old tile come from.
fn program(axes: &[Axis; 3], order: &[usize], sources: &[&str; 3], old_at: &str) -> String {
    let mut text = format!("func.func @f(%a: {WHOLE}, %b: {WHOLE}, %t0: {WHOLE}) -> {WHOLE} {{\n");
    for (depth, &nth) in order.iter().enumerate() {
        let Axis { lower, length, step, overlap, shift } = axes[nth];
        let (upper, size, next) = (lower + length, (step + overlap).max(1), depth + 1);
        for (name, number) in [("lower", lower), ("upper", upper), ("step", step)] {
            text += &format!("%{name}{nth} = arith.constant {number} : index\n");
        }
        text += &format!(
            "%r{depth} = scf.for %i{nth} = %lower{nth} to %upper{nth} step %step{nth} iter_args(%t{next} = %t{depth}) -> {WHOLE} {{
            %n{nth} = affine.min affine_map<(i) -> ({upper} - i, {size})>(%i{nth})
            %s{nth} = affine.apply affine_map<(i) -> (i + {shift})>(%i{nth})\n"
        );
    }
    let [left, right, old] = sources;
    text += &format!(
        "%left = tensor.extract_slice {left}[%s0, %i2] [%n0, %n2] [1, 1] : {WHOLE} to {TILE}
        %right = tensor.extract_slice {right}[%s2, %s1] [%n2, %n1] [1, 1] : {WHOLE} to {TILE}
        %old = tensor.extract_slice {old}[{old_at}] [%n0, %n1] [1, 1] : {WHOLE} to {TILE}
        %new = linalg.matmul ins(%left, %right : {TILE}, {TILE}) outs(%old : {TILE}) -> {TILE}
        %r3 = tensor.insert_slice %new into %t3[%i0, %i1] [%n0, %n1] [1, 1] : {TILE} into {WHOLE}\n"
    );
    for depth in [3, 2, 1] {
        text += &format!("scf.yield %r{depth} : {WHOLE}\n}}\n");
    }
    text + &format!("return %r0 : {WHOLE}\n}}\n")
}

/// How many loops are left.
fn check(text: &str) -> nestegg::Result<usize> {
    let module = Module::parse("tiled.mlir", text)?;
    let mut options = Options::default();
    options.without = ["tiling", "packing", "kernels"].map(String::from).into();
    options.limits.nodes = 20_000;
    let optimised = module.optimise(&options, Stage::Tensor)?;
    assert_eq!(optimised.stop, Stop::Finished);
    let output = optimised.program.to_string();
    let raised = Module::parse("output.mlir", &output)?;
    for case in cases(module.function(None)?, &Pins::default(), 1, &RunOptions::default())? {
        case.check(raised.function(None)?, Tolerance::Exact)?;
    }
    Ok(output.matches("scf.for ").count())
}

#[test]
fn a_tiled_product_is_raised_in_any_order_of_its_loops() {
    let axis = Axis { lower: 1, length: 7, step: 3, overlap: 0, shift: 2 };
    for order in [[0, 1, 2], [0, 2, 1], [2, 1, 0]] {
        let text = program(&[axis; 3], &order, &["%a", "%b", "%t3"], "%i0, %i1");
        assert_eq!(check(&text).unwrap(), 0, "{text}");
    }
}

#[test]
fn nests_of_tiles_keep_their_meaning() {
    let operand = |own| select(vec![own, own, own, own, "%t0", "%t1", "%t2", "%t3"]);
    let sources = [operand("%a"), operand("%b"), operand("%t3")];
    let old_at = select(vec!["%i0, %i1", "%i0, %i1", "%i0, %i1", "%s0, %i1", "0, %i1"]);
    let nests = ([axis(), axis(), axis()], Just(vec![0, 1, 2]).prop_shuffle(), sources, old_at);
    holds(40, nests, |(axes, order, sources, old_at)| {
        let text = program(&axes, &order, &sources, old_at);
        caught(|| check(&text).map(drop)).map_err(|error| format!("{error}\n{text}"))
    });
}
