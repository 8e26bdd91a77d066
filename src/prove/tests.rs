//! Holds the formulas for scalar ops against the interpreter.

use super::scalars::{Cell, Floats, Scalars};
use super::solver::{Answer, Solver};
use crate::Module;
use crate::eval::{Number, Scalar};
use crate::ir::Op;
use fastrand::Rng;
use std::time::Duration;

/// Each has `%a`, `%b` and `%c` of the type `T`.
const OF_INTEGERS: &str = "addi %a, %b : T; subi %a, %b overflow<nsw> : T; addi %a, %b overflow<nuw> : T; muli %a, %b overflow<nsw, nuw> : T; \
    muli %a, %b : T; shli %a, %b overflow<nsw> : T; shli %a, %b overflow<nuw> : T; shrsi %a, %b : T; shrui %a, %b exact : T; divsi %a, %b exact : T; \
    divsi %a, %b : T; divui %a, %b : T; ceildivsi %a, %b : T; ceildivui %a, %b : T; floordivsi %a, %b : T; remsi %a, %b : T; remui %a, %b : T; \
    andi %a, %b : T; ori %a, %b : T; xori %a, %b : T; maxsi %a, %b : T; maxui %a, %b : T; minsi %a, %b : T; minui %a, %b : T; \
    mulsi_extended %a, %b : T; mului_extended %a, %b : T; addui_extended %a, %b : T, i1; cmpi sle, %a, %b : T; cmpi ugt, %a, %b : T; cmpi ne, %a, %b : T; \
    trunci %a overflow<nsw> : T to i3; trunci %a overflow<nuw> : T to i3; index_cast %a : T to index; index_castui %a : T to index; \
    sitofp %a : T to f16; uitofp %a : T to f32; sitofp %a : T to f64; .absi %a : T; .ctlz %a : T; .cttz %a : T; .ctpop %a : T";
const OF_FLOATS: &str = "addf %a, %b : T; subf %a, %b fastmath<nnan> : T; mulf %a, %b fastmath<ninf> : T; divf %a, %b : T; negf %a : T; \
    maximumf %a, %b : T; minimumf %a, %b : T; maxnumf %a, %b : T; minnumf %a, %b : T; extf %a : T to f64; truncf %a : T to f16; \
    truncf %a downward : T to f16; truncf %a upward : T to bf16; truncf %a toward_zero : T to f16; truncf %a to_nearest_away : T to f16; \
    fptosi %a : T to i8; fptoui %a : T to i64; cmpf oge, %a, %b : T; cmpf ult, %a, %b : T; cmpf one, %a, %b : T; cmpf ueq, %a, %b : T; \
    cmpf ord, %a, %b : T; cmpf uno, %a, %b : T; cmpf ole, %a, %b : T; cmpf ugt, %a, %b : T; .absf %a : T; .fma %a, %b, %c : T; \
    .clampf %a to [%b, %c] : T; .sqrt %a : T; .rsqrt %a : T; .ceil %a : T; .floor %a : T; .round %a : T; .roundeven %a : T; .trunc %a : T; \
    .isnan %a : T; .isinf %a : T; .isfinite %a : T; .isnormal %a : T; .copysign %a, %b : T; bitcast %a : T to i32";

fn parsed(op: &str, ty: &str) -> Option<Op> {
    let results = if op.contains("extended") { "%r:2" } else { "%r" };
    let op = if op.starts_with('.') { format!("math{op}") } else { format!("arith.{op}") };
    let text = format!("func.func @f(%a: T, %b: T, %c: T) {{\n{results} = {op}\nreturn\n}}")
        .replace('T', ty);
    Some(Module::parse("op.mlir", &text).ok()?.function(None).ok()?.op.body().ops[0].clone())
}

fn draw(number: Number, random: &mut Rng) -> Option<u64> {
    const FLOATS: [f64; 12] = [
        0.0,
        -0.0,
        0.5,
        2.5,
        -1.0,
        127.5,
        -128.5,
        2049.0,
        1e-40,
        65520.0,
        f64::NEG_INFINITY,
        f64::NAN,
    ];
    Some(match (random.u8(..16), number.float) {
        (0, _) => return None,
        (1..6, _) => number.wrap(random.i128(..)),
        (_, Some(kind)) => kind.to_bits(random.choice(FLOATS)?),
        (6..9, _) => number.wrap((1 << (number.width - 1)) - random.i128(0..2)),
        _ => number.wrap(random.i128(-4..9)),
    })
}

#[test]
fn each_scalar_op_is_encoded_as_it_is_interpreted() {
    let (mut random, mut scripts, mut names) = (Rng::with_seed(0), vec![], vec![]);
    for (ops, types) in [(OF_INTEGERS, &["i8", "i64"][..]), (OF_FLOATS, &["f16", "f32", "f64"])] {
        for text in ops.split("; ") {
            let typed = Vec::from_iter(types.iter().filter_map(|ty| parsed(text, ty)));
            assert!(!typed.is_empty(), "{text}");
            let (scalars, mut faults) = (Scalars::new(Floats::Ieee), vec![]);
            let t = &scalars.terms;
            for (op, nth) in
                typed.iter().flat_map(|op| (0..40).map(move |nth| (op, nth % op.results.len())))
            {
                let (input, output) = (op.operands[0].ty(), op.results[nth].ty());
                let bits = [0, 1, 2].map(|at| {
                    if at < op.operands.len() {
                        draw(Number::of(input).unwrap(), &mut random)
                    } else {
                        Some(0)
                    }
                });
                let cell = |ty, bits: Option<u64>| {
                    bits.map_or(scalars.undefined(ty), |bits| scalars.constant(ty, bits)).unwrap()
                };
                let cells: Vec<Cell> =
                    bits[..op.operands.len()].iter().map(|&bits| cell(input, bits)).collect();
                let (got, traps) = scalars.encode(op, &cells, nth).unwrap();
                let is_right = match Scalar::of(op).unwrap().apply(bits, nth) {
                    Err(_) => traps,
                    Ok(None) => t.not(t.any([traps, got.is_defined])),
                    Ok(want) => t.all([
                        t.not(traps),
                        got.is_defined,
                        t.equal(got.value, cell(output, want).value),
                    ]),
                };
                faults.push(t.not(t.any(scalars.nans_read.take().into_iter().chain([is_right]))));
            }
            scripts.push(t.script(t.any(faults), &[]));
            names.push(text);
        }
    }
    let answers =
        Solver::find(Duration::from_secs(600)).unwrap().run(&scripts.join("(reset)\n")).unwrap();
    let wrong =
        Vec::from_iter(names.iter().zip(answers).filter(|(_, answer)| *answer != Answer::Unsat));
    assert!(wrong.is_empty(), "{wrong:?}");
}
