//! The programs that GPU targets are tested on.

/// The ops that fold each row of `%from` with `op`, and repeat the result along the row as `%NAME`.
fn row_fold(name: &str, op: &str, start: &str, from: &str) -> String {
    format!(
        "%{name}_0 = arith.constant dense<{start}> : ROWS
         %{name}_1 = linalg.reduce {{ arith.{op} }} ins(%{from} : ALL) outs(%{name}_0 : ROWS) dimensions = [1]
         %{name}_2 = tensor.empty() : ALL
         %{name} = linalg.broadcast ins(%{name}_1 : ROWS) outs(%{name}_2 : ALL) dimensions = [1]\n"
    )
}

fn over_rows(text: &str, rows: u32, columns: u32) -> String {
    text.replace("ALL", &format!("tensor<{rows}x{columns}xf32>"))
        .replace("ROWS", &format!("tensor<{rows}xf32>"))
}

/// From `%x` to `%p`.
fn softmax_ops() -> String {
    row_fold("most", "maximumf", "0xFF800000", "x")
        + "%below = arith.subf %x, %most : ALL\n%e = math.exp %below : ALL\n"
        + &row_fold("sum", "addf", "0.0", "e")
        + "%p = arith.divf %e, %sum : ALL\n"
}

pub fn softmax(rows: u32, columns: u32) -> String {
    over_rows(
        &format!("func.func @f(%x: ALL) -> ALL {{\n{}return %p : ALL\n}}", softmax_ops()),
        rows,
        columns,
    )
}

pub fn layer_norm(rows: u32, columns: u32) -> String {
    let text = format!(
        "func.func @f(%x: ALL) -> ALL {{
           %n = arith.constant dense<{columns}.0> : ALL
           {} %mean = arith.divf %sum, %n : ALL
           %d = arith.subf %x, %mean : ALL
           %dd = arith.mulf %d, %d : ALL
           {} %variance = arith.divf %squares, %n : ALL
           %deviation = math.sqrt %variance : ALL
           %r = arith.divf %d, %deviation : ALL
           return %r : ALL
         }}",
        row_fold("sum", "addf", "0.0", "x"),
        row_fold("squares", "addf", "0.0", "dd")
    );
    over_rows(&text, rows, columns)
}

pub fn attention(queries: u32, keys: u32, depth: u32) -> String {
    let [q, k, v] = [(queries, depth), (depth, keys), (keys, depth)]
        .map(|(a, b)| format!("tensor<{a}x{b}xf32>"));
    let text = format!(
        "func.func @f(%q: {q}, %k: {k}, %v: {v}) -> {q} {{
           %zeros = arith.constant dense<0.0> : ALL
           %x = linalg.matmul ins(%q, %k : {q}, {k}) outs(%zeros : ALL) -> ALL
           {} %start = arith.constant dense<0.0> : {q}
           %r = linalg.matmul ins(%p, %v : ALL, {v}) outs(%start : {q}) -> {q}
           return %r : {q}
         }}",
        softmax_ops()
    );
    over_rows(&text, queries, keys)
}

/// `maps` are those of the operands, over the loops `m`, `n` and `k`.
pub fn product(a: &str, b: &str, c: &str, maps: [&str; 2]) -> String {
    let [left, right, result] =
        [maps[0], maps[1], "m, n"].map(|it| format!("affine_map<(m, n, k) -> ({it})>"));
    format!(
        "func.func @f(%a: tensor<{a}>, %b: tensor<{b}>, %c: tensor<{c}>) -> tensor<{c}> {{
           %r = linalg.matmul indexing_maps = [{left}, {right}, {result}]
               ins(%a, %b : tensor<{a}>, tensor<{b}>) outs(%c : tensor<{c}>) -> tensor<{c}>
           return %r : tensor<{c}>
         }}"
    )
}

pub const PLAIN: [&str; 2] = ["m, k", "k, n"];

/// A product from zeros, and `relu(product + bias)` as f16. It returns `results`.
pub fn layer([m, k, n]: [u32; 3], results: &str, types: &str) -> String {
    let text = format!(
        "func.func @f(%a: tensor<{m}x{k}xf32>, %b: tensor<{k}x{n}xf32>, %bias: tensor<{n}xf32>) -> ({types}) {{
           %zeros = arith.constant dense<0.0> : ALL
           %sums = linalg.matmul ins(%a, %b : tensor<{m}x{k}xf32>, tensor<{k}x{n}xf32>) outs(%zeros : ALL) -> ALL
           %biases = linalg.broadcast ins(%bias : tensor<{n}xf32>) outs(%zeros : ALL) dimensions = [0]
           %biased = arith.addf %sums, %biases : ALL
           %relu = arith.maximumf %biased, %zeros : ALL
           %half = arith.truncf %relu : ALL to HALF
           return {results} : {types}
         }}"
    );
    over_rows(&text.replace("HALF", &format!("tensor<{m}x{n}xf16>")), m, n)
}

pub const DIFFERENCE: &str =
    "func.func @f(%a: tensor<300xf32>, %b: tensor<300xf32>) -> tensor<300xf32> {
  %r = arith.subf %a, %b : tensor<300xf32>
  return %r : tensor<300xf32>
}";
