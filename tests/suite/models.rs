//! Whole models: layers that repeat are searched and emitted once, and keep their meaning.

use nestegg::testing::{Pins, Tolerance, cases};
use nestegg::{Module, Objective, Options, RunOptions, Stage, Target};
use std::fmt::Write;

const ACTIVATIONS: &str = "tensor<9x8xf32>";
const WEIGHTS: &str = "tensor<8x8xf32>";

/// Layers of three products, each with weights of its own and a residual. `tweak` may change one.
fn model(layers: usize, tweak: impl Fn(usize, &str) -> String) -> String {
    let mut text = format!(
        "func.func @model(%x0: {ACTIVATIONS}) -> {ACTIVATIONS} {{
           %zeros = arith.constant dense<0.0> : {ACTIVATIONS}\n"
    );
    for n in 0..3 * layers {
        let weights = (0..64).flat_map(|k| (((k * 7 + n * 3) % 11) as f32 / 32.0).to_le_bytes());
        let weights = hex::encode(weights.collect::<Vec<u8>>());
        let residual = if n % 3 == 2 { n - 2 } else { n };
        let ops = format!(
            "%w{n} = arith.constant dense<\"0x{weights}\"> : {WEIGHTS}
             %e{n} = tensor.empty() : {WEIGHTS}
             %t{n} = linalg.transpose ins(%w{n} : {WEIGHTS}) outs(%e{n} : {WEIGHTS}) permutation = [1, 0]
             %p{n} = linalg.matmul ins(%x{n}, %t{n} : {ACTIVATIONS}, {WEIGHTS}) outs(%zeros : {ACTIVATIONS}) -> {ACTIVATIONS}
             %r{n} = arith.negf %p{n} : {ACTIVATIONS}
             %x{} = arith.addf %r{n}, %x{residual} : {ACTIVATIONS}",
            n + 1
        );
        writeln!(text, "{}", tweak(n, &ops)).unwrap();
    }
    text + &format!("return %x{} : {ACTIVATIONS} }}", 3 * layers)
}

/// The program on tensors, once it is shown to mean the same when it is lowered.
fn optimised(text: &str, objective: Objective) -> String {
    let mut options = Options::default();
    (options.target, options.objective) = (Target::named("avx2").unwrap(), objective);
    let module = Module::parse("model.mlir", text).unwrap();
    let [chosen, lowered] = [Stage::Tensor, Stage::Cf]
        .map(|stage| module.optimise(&options, stage).unwrap().program.to_string());
    let (lowered, name) = (Module::parse("output.mlir", &lowered).unwrap(), Some("model"));
    let original = module.function(name).unwrap();
    for case in cases(original, &Pins::default(), 1, &RunOptions::default()).unwrap() {
        let outcome = case.check(lowered.function(name).unwrap(), Tolerance::Exact).unwrap();
        assert!(outcome.leak.is_none());
    }
    chosen
}

#[test]
fn equal_layers_become_one_function_whose_weights_are_packed_in_the_caller() {
    let chosen = optimised(&model(6, |_, ops| ops.into()), Objective::Time);
    assert_eq!(chosen.matches("call @model.layer0(").count(), 6);
    assert_eq!(chosen.matches("\"reduction\"").count(), 3);
    assert_eq!(chosen.matches("dense<").count(), 18);
    assert!(!chosen.contains("nestegg.prepacked") && !chosen.contains("nestegg.weights"));
    // A transpose that was left to run would be a kernel of its own.
    assert_eq!(chosen.matches("linalg.generic").count(), 6);
}

#[test]
fn a_layer_that_is_wired_differently_keeps_its_own_code() {
    let rewire = |n: usize, ops: &str| match n {
        8 => ops.replace("%r8, %x6", "%r8, %x7"),
        _ => ops.into(),
    };
    let chosen = optimised(&model(6, rewire), Objective::Time);
    assert_eq!(chosen.matches("call @model.layer0(").count(), 5);
}

#[test]
fn a_short_model_and_the_least_memory_are_searched_whole() {
    assert!(!optimised(&model(2, |_, ops| ops.into()), Objective::Time).contains("call"));
    assert!(!optimised(&model(6, |_, ops| ops.into()), Objective::Memory).contains("call"));
}

#[test]
fn layers_of_a_run_time_size_repeat_however_each_finds_it() {
    let own_zeros = |n: usize, ops: &str| {
        let zeros = format!(
            "%rows{n} = tensor.dim %x{n}, %c0 : {ACTIVATIONS}
             %empty{n} = tensor.empty(%rows{n}) : {ACTIVATIONS}
             %zeros{n} = linalg.fill ins(%zero : f32) outs(%empty{n} : {ACTIVATIONS}) -> {ACTIVATIONS}\n"
        );
        zeros + &ops.replace("%zeros", &format!("%zeros{n}"))
    };
    let constants = "%c0 = arith.constant 0 : index\n%zero = arith.constant 0.0 : f32\n//";
    let text = model(6, own_zeros).replacen("%zeros = ", constants, 1).replace("9x8", "?x8");
    let chosen = optimised(&text, Objective::Time);
    assert_eq!(chosen.matches("call @model.layer0(").count(), 6);
    assert_eq!(chosen.matches("\"reduction\"").count(), 3);
}
