//! Any schedule of any loop gives the same bits, and reads exactly the same addresses.

use crate::property::{caught, holds};
use nestegg::testing::{Pins, Tolerance, cases};
use nestegg::{Module, Options, RunOptions, Stage};
use proptest::prelude::*;
use proptest::sample::select;

/// Bodies that use `%at`, the iteration's distance from the lower bound, and give `%next` and `%other`.
const BODIES: [&str; 5] = [
    "%v = memref.load %in[%at] : memref<256xf32>
     %decayed = arith.mulf %acc, %half : f32
     %next = arith.addf %decayed, %v : f32
     %other = arith.subf %old, %number : f32",
    // The guard must travel with the read, and the carried values trade places.
    "%inside = arith.cmpi ult, %at, %c9 : index
     %v = scf.if %inside -> f32 {
       %loaded = memref.load %short[%at] : memref<9xf32>
       scf.yield %loaded : f32
     } else {
       scf.yield %number : f32
     }
     %next = arith.subf %old, %v : f32
     %other = arith.negf %acc : f32",
    "%to = memref.load %table[%at] : memref<256xindex>
     %v = memref.load %in[%to] : memref<256xf32>
     %next = arith.subf %v, %acc : f32
     %other = arith.maximumf %old, %v : f32",
    "%v = scf.for %j = %c0 to %c9 step %c1 iter_args(%sum = %number) -> f32 {
       %w = memref.load %short[%j] : memref<9xf32>
       %more = arith.subf %w, %sum : f32
       scf.yield %more : f32
     } {nestegg.unroll = 2, nestegg.pipeline = 3}
     %next = arith.subf %v, %acc : f32
     %other = arith.addf %old, %next : f32",
    // Each iteration reads what the last one stored, so this one cannot be pipelined.
    "%v = memref.load %short[%c1] : memref<9xf32>
     %next = arith.subf %v, %acc : f32
     memref.store %next, %short[%c1] : memref<9xf32>
     memref.store %number, %in[%at] : memref<256xf32>
     %other = arith.addf %old, %v : f32",
];

#[derive(Clone, Debug)]
struct Range {
    ty: &'static str,
    unsigned: bool,
    bounds: [i128; 3],
    /// Which of the bounds are constants.
    exact: [bool; 3],
}

/// Empty, reversed and short ranges, around zero and at both ends of the type.
fn ranges() -> impl Strategy<Value = Range> {
    let types = select(&[("index", 64), ("i8", 8), ("i32", 32), ("i64", 64)][..]);
    let steps = select(&[1, 1, 2, 3, 7, 100][..]);
    (types, any::<bool>(), 0..4, -3..40_i128, 0..3_i128, steps, any::<[bool; 3]>()).prop_map(
        |((ty, width), unsigned, end, length, gap, step, exact)| {
            let (least, most) = if unsigned {
                (0, (1_i128 << width) - 1)
            } else {
                (-1 << (width - 1), (1 << (width - 1)) - 1)
            };
            let (lower, upper) = match end {
                0 => (gap - 1, length),
                1 => (least + gap, least + length),
                2 => (most - length, most - gap),
                _ if width == 8 => (least + gap, most),
                _ => (most / 2 - gap, most / 2 + length),
            };
            let signed = |bound: i128| bound.clamp(least, most) << (128 - width) >> (128 - width);
            Range { ty, unsigned, bounds: [signed(lower), signed(upper), step], exact }
        },
    )
}

fn text(Range { ty, unsigned, bounds, exact }: &Range, body: &str, policy: &str) -> String {
    let [lower, upper, step] =
        [0, 1, 2].map(|nth| format!("%{}{nth}", if exact[nth] { "k" } else { "a" }));
    let [k0, k1, k2] = bounds;
    let (at, sign) = (
        if *ty == "index" {
            "arith.addi %distance, %c0 : index".into()
        } else {
            format!("arith.index_castui %distance : {ty} to index")
        },
        if *unsigned { "unsigned" } else { "" },
    );
    let low_bits = match *ty {
        "i8" => "arith.extsi %i : i8 to i32",
        "i32" => "arith.xori %i, %k2 : i32",
        "i64" => "arith.trunci %i : i64 to i32",
        _ => "arith.index_cast %i : index to i32",
    };
    format!(
        "func.func @f(%in: memref<256xf32>, %short: memref<9xf32>, %table: memref<256xindex>, %a0: {ty}, %a1: {ty}, %a2: {ty}) -> (f32, f32) {{
  %k0 = arith.constant {k0} : {ty}
  %k1 = arith.constant {k1} : {ty}
  %k2 = arith.constant {k2} : {ty}
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %half = arith.constant 0.5 : f32
  %r:2 = scf.for {sign} %i = {lower} to {upper} step {step} iter_args(%acc = %half, %old = %half) -> (f32, f32) : {ty} {{
     %distance = arith.subi %i, {lower} : {ty}
     %at = {at}
     %low = {low_bits}
     %number = arith.sitofp %low : i32 to f32
     {body}
     scf.yield %next, %other : f32, f32
  }} {policy}
  return %r#0, %r#1 : f32, f32
}}"
    )
}

/// A policy that is legal for this loop. A factor of 9 stands for `full` where the bounds allow it.
fn attributes((factor, depth, order): (u32, u32, &str), range: &Range, body: &str) -> String {
    let is_full = factor == 9 && range.exact == [true; 3];
    let factor = if is_full { "\"full\"".into() } else { factor.to_string() };
    let depth = if body.contains("store") { 1 } else { depth };
    format!(
        "{{nestegg.unroll = {factor}, nestegg.pipeline = {depth}, nestegg.schedule = \"{order}\"}}"
    )
}

fn check(text: &str, range: &Range, scramble: Option<u64>) -> nestegg::Result<()> {
    let (module, mut options) = (Module::parse("loop.mlir", text)?, Options::default());
    nestegg::testing::scramble(&mut options, scramble);
    let lowered =
        Module::parse("output.mlir", &module.optimise(&options, Stage::Cf)?.program.to_string())?;
    let pins = Pins {
        scalars: vec![range.bounds.map(|bound| bound.to_string()).into()],
        same_reads: true,
        ..Pins::default()
    };
    let mut limits = RunOptions::default();
    limits.max_steps = 1_000_000;
    let cases = cases(module.function(None)?, &pins, 1, &limits)?;
    cases
        .iter()
        .try_for_each(|case| case.check(lowered.function(None)?, Tolerance::Exact).map(drop))
}

#[test]
fn schedules_keep_results_and_addresses() {
    let order = select(&["linear", "interleaved", "recurrence"][..]);
    let policy = prop::option::weighted(0.85, (0..10_u32, 1..7_u32, order));
    holds(
        300,
        (ranges(), 0..BODIES.len(), policy, any::<u64>().no_shrink()),
        |(range, body, policy, seed)| {
            let stated =
                policy.map_or(String::new(), |policy| attributes(policy, &range, BODIES[body]));
            let (text, scramble) =
                (text(&range, BODIES[body], &stated), policy.is_none().then_some(seed));
            caught(|| check(&text, &range, scramble))
                .map_err(|error| format!("{error}\nwith scramble {scramble:?} in\n{text}"))
        },
    );
}
