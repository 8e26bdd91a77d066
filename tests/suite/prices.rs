//! Choices of the cost model that measurement has borne out.

use crate::bench::{Bench, candidates};
use serde_json::Value;

/// The decisions on the last op of the cheapest program.
fn choice(program: &str, threads: u32) -> Value {
    let report = Bench::with(program)
        .json(&format!("search f.mlir --fast-math --target avx512 --threads {threads} --top 1"));
    let ops = candidates(&report)[0]["schedule"]["functions"][0]["ops"].as_array().unwrap();
    ops.last().unwrap().clone()
}

fn deep_product(columns: u32) -> String {
    let (left, right, result) = (
        "tensor<128x1536xf32>",
        format!("tensor<1536x{columns}xf32>"),
        format!("tensor<128x{columns}xf32>"),
    );
    format!(
        "func.func @f(%a: {left}, %b: {right}, %c: {result}) -> {result} {{
          %r = linalg.matmul ins(%a, %b : {left}, {right}) outs(%c : {result}) -> {result}
          return %r : {result}
        }}"
    )
}

#[test]
fn an_operand_is_packed_if_its_rows_crowd_the_second_cache() {
    assert_eq!(choice(&deep_product(384), 2)["pack"], true);
    assert_eq!(choice(&deep_product(400), 2)["pack"], false);
}

#[test]
fn a_tile_leaves_registers_for_a_window_of_vectors() {
    let kernel = &choice(include_str!("../../examples/kernels/conv_depthwise.mlir"), 1)["kernel"];
    assert_eq!([&kernel["row_dim"], &kernel["vectors"], &kernel["rows"]], [1, 4, 4]);
}
