//! The rules for fast code keep the meaning of ragged shapes on each built-in target, whichever of
//! their alternatives is taken.

use crate::property::{caught, holds};
use nestegg::testing::{Pins, Tolerance, cases};
use nestegg::{Module, Options, RunOptions, Stage, Target};
use proptest::prelude::*;
use std::cell::RefCell;
use std::collections::BTreeSet;

fn tensor(sizes: &[usize]) -> String {
    format!("tensor<{}f32>", sizes.iter().map(|size| format!("{size}x")).collect::<String>())
}

fn constant(sizes: &[usize]) -> String {
    let value = |n: usize| ((n * 7 % 11) as f32 / 4.0 - 1.0).to_le_bytes();
    let data: Vec<u8> = (0..sizes.iter().product()).flat_map(value).collect();
    format!("arith.constant dense<\"0x{}\"> : {}", hex::encode(data), tensor(sizes))
}

fn convolution([filters, rows, columns, stride]: [usize; 4]) -> String {
    let (filters, stride) = (filters + 1, 1 + stride % 2);
    let (rows, columns) = (2 + rows % 4, 2 + columns);
    let (image, padded) = (tensor(&[1, 2, rows, columns]), tensor(&[1, 2, rows + 2, columns + 2]));
    let result = tensor(&[1, filters, (rows - 1) / stride + 1, (columns - 1) / stride + 1]);
    let (weights, bias) = ([filters, 2, 3, 3], tensor(&[filters]));
    format!(
        "func.func @f(%x: {image}, %bias: {bias}, %outside: f32) -> {result} {{
           %w = {}
           %p = tensor.pad %x low[0, 0, 1, 1] high[0, 0, 1, 1] {{
           ^bb0(%n: index, %c: index, %i: index, %j: index):
             tensor.yield %outside : f32
           }} : {image} to {padded}
           %e = tensor.empty() : {result}
           %b = linalg.broadcast ins(%bias : {bias}) outs(%e : {result}) dimensions = [0, 2, 3]
           %r = linalg.conv_2d_nchw_fchw {{strides = dense<{stride}> : vector<2xi64>}}
               ins(%p, %w : {padded}, {}) outs(%b : {result}) -> {result}
           return %r : {result}
         }}",
        constant(&weights),
        tensor(&weights)
    )
}

/// Sums of scaled powers, and each row divided by its sum.
fn shares([columns, rows, form, _]: [usize; 4]) -> String {
    let (all, each) = (tensor(&[rows + 1, columns + 1]), tensor(&[rows + 1]));
    let terms = [
        "%t = arith.mulf %s, %q : f32",
        "%u = arith.mulf %q, %s : f32\n %t = arith.mulf %u, %q : f32",
        "%u = arith.mulf %s, %q : f32\n %t = arith.mulf %q, %u : f32",
    ][form % 3];
    format!(
        "func.func @f(%x: {all}) -> ({all}, {all}, {all}) {{
           %signed = {}
           %scale = math.absf %signed : {each}
           %ones = arith.constant dense<1.0> : {each}
           %sum = linalg.generic {{iterator_types = [\"parallel\", \"reduction\"], indexing_maps = [
               affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>]}}
               ins(%x, %scale : {all}, {each}) outs(%ones : {each}) {{
           ^bb0(%a: f32, %s: f32, %o: f32):
             %four = arith.constant 4 : i32
             %q = math.fpowi %a, %four : f32, i32
             {terms}
             %r = arith.addf %o, %t : f32
             linalg.yield %r : f32
           }} -> {each}
           %e = tensor.empty() : {all}
           %spread = linalg.broadcast ins(%sum : {each}) outs(%e : {all}) dimensions = [1]
           %share = arith.divf %x, %spread : {all}
           %three = arith.constant dense<3.0> : {all}
           %cube = math.powf %x, %three : {all}
           %log = math.log %x : {all}
           return %share, %cube, %log : {all}, {all}, {all}
         }}",
        constant(&[rows + 1])
    )
}

fn long_maximum([extra, ..]: [usize; 4]) -> String {
    let all = tensor(&[66_000 + extra]);
    format!(
        "func.func @f(%x: {all}, %first: tensor<f32>) -> tensor<f32> {{
           %r = linalg.reduce {{ arith.maximumf }} ins(%x : {all}) outs(%first : tensor<f32>) dimensions = [0]
           return %r : tensor<f32>
         }}"
    )
}

/// Returns the rules that matched.
fn check(text: &str, options: &Options) -> nestegg::Result<Vec<String>> {
    let module = Module::parse("kernel.mlir", text)?;
    let optimised = module.optimise(options, Stage::Cf)?;
    let lowered = Module::parse("output.mlir", &optimised.program.to_string())?;
    let tolerance = if options.fast_math { Tolerance::FastMath } else { Tolerance::Exact };
    for case in cases(module.function(None)?, &Pins::default(), 1, &RunOptions::default())? {
        case.check(lowered.function(None)?, tolerance)?.leak.map_or(Ok(()), Err)?;
    }
    Ok(optimised.matches.into_keys().collect())
}

fn keeps_its_meaning(program: fn([usize; 4]) -> String, count: u32, rules: &[&str]) {
    for target in ["avx2", "avx512", "neon"] {
        let matched = RefCell::new(BTreeSet::new());
        let settings = (any::<u16>().no_shrink(), prop::bool::weighted(0.8), 2..=3_u32);
        let sizes = [1..36_usize, 1..20, 1..20, 0..6];
        holds(count, (sizes, settings), |(sizes, (seed, fast_math, threads))| {
            let (text, mut options) = (program(sizes), Options::default());
            (options.target, options.threads) = (Target::named(target).unwrap(), Some(threads));
            options.fast_math = fast_math;
            nestegg::testing::scramble(&mut options, Some(seed.into()));
            let flags = format!("--target {target} --threads {threads} --scramble {seed}");
            let flags = flags + if fast_math { " --fast-math" } else { "" };
            let run = || check(&text, &options).map(|names| matched.borrow_mut().extend(names));
            caught(run).map_err(|error| format!("// {error}\n// OPT: {flags}\n{text}"))
        });
        let idle: Vec<_> = rules.iter().filter(|&&rule| !matched.borrow().contains(rule)).collect();
        assert!(idle.is_empty(), "{idle:?} never matched on {target}");
    }
}

#[test]
fn padded_convolutions_with_constant_filters() {
    let rules = ["view-of-padded", "filters", "prepack-weights", "bias-out-of-sum", "stream"];
    keeps_its_meaning(convolution, 6, &rules);
}

#[test]
fn scaled_sums_and_quotients() {
    let rules = ["factor-out-of-sum", "broadcast-reciprocal", "fourth-power", "approximate-log"];
    keeps_its_meaning(shares, 6, &rules);
}

#[test]
fn long_reductions() {
    keeps_its_meaning(long_maximum, 2, &["cut-into-runs"]);
}
