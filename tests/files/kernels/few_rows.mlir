// A product with few rows reads a transposed operand where it lies, with lanes along its terms, if they may be reordered.
// OPT: --fast-math --threads 1
// HAS memref: nestegg.kernel = array<i64: 8, 2, 2, 0, 4, 0>
// NATIVE
// OPT: --threads 1
// NOT memref: nestegg.kernel = array<i64: 8, 2,
func.func @few_rows(%q: tensor<8x128xf32>, %k: tensor<9x128xf32>, %start: tensor<8x9xf32>) -> tensor<8x9xf32> {
  %scores = linalg.contract indexing_maps = [affine_map<(i, j, d) -> (i, d)>, affine_map<(i, j, d) -> (j, d)>, affine_map<(i, j, d) -> (i, j)>]
      ins(%q, %k : tensor<8x128xf32>, tensor<9x128xf32>) outs(%start : tensor<8x9xf32>) -> tensor<8x9xf32>
  return %scores : tensor<8x9xf32>
}
