// Attention with three heads, whose sizes are primes.
// Multiply-adds: 131282142
func.func @attention_primes(
    %q: tensor<3x769x37xf32> {bufferization.writable = false},
    %k: tensor<3x769x37xf32> {bufferization.writable = false},
    %v: tensor<3x769x37xf32> {bufferization.writable = false}) -> tensor<3x769x37xf32> {
  %no_scores_value = arith.constant 0.0 : f32
  %no_scores_empty = tensor.empty() : tensor<3x769x769xf32>
  %no_scores = linalg.fill ins(%no_scores_value : f32) outs(%no_scores_empty : tensor<3x769x769xf32>) -> tensor<3x769x769xf32>
  %scores = linalg.generic {indexing_maps = [affine_map<(i, j, k, l) -> (i, j, l)>, affine_map<(i, j, k, l) -> (i, k, l)>, affine_map<(i, j, k, l) -> (i, j, k)>],
      iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%q, %k : tensor<3x769x37xf32>, tensor<3x769x37xf32>) outs(%no_scores : tensor<3x769x769xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %p = arith.mulf %a, %b : f32
    %r = arith.addf %o, %p : f32
    linalg.yield %r : f32
  } -> tensor<3x769x769xf32>
  %lowest_value = arith.constant 0xFF800000 : f32
  %lowest_empty = tensor.empty() : tensor<3x769xf32>
  %lowest = linalg.fill ins(%lowest_value : f32) outs(%lowest_empty : tensor<3x769xf32>) -> tensor<3x769xf32>
  %top = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i, j, k)>, affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]} ins(%scores : tensor<3x769x769xf32>) outs(%lowest : tensor<3x769xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.maximumf %a, %o : f32
    linalg.yield %r : f32
  } -> tensor<3x769xf32>
  %empty = tensor.empty() : tensor<3x769x769xf32>
  %powers = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i, j, k)>, affine_map<(i, j, k) -> (i, j)>, affine_map<(i, j, k) -> (i, j, k)>],
      iterator_types = ["parallel", "parallel", "parallel"]} ins(%scores, %top : tensor<3x769x769xf32>, tensor<3x769xf32>) outs(%empty : tensor<3x769x769xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %shifted = arith.subf %a, %b : f32
    %r = math.exp %shifted : f32
    linalg.yield %r : f32
  } -> tensor<3x769x769xf32>
  %nothing_value = arith.constant 0.0 : f32
  %nothing_empty = tensor.empty() : tensor<3x769xf32>
  %nothing = linalg.fill ins(%nothing_value : f32) outs(%nothing_empty : tensor<3x769xf32>) -> tensor<3x769xf32>
  %sum = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i, j, k)>, affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]} ins(%powers : tensor<3x769x769xf32>) outs(%nothing : tensor<3x769xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.addf %a, %o : f32
    linalg.yield %r : f32
  } -> tensor<3x769xf32>
  %shares = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i, j, k)>, affine_map<(i, j, k) -> (i, j)>, affine_map<(i, j, k) -> (i, j, k)>],
      iterator_types = ["parallel", "parallel", "parallel"]} ins(%powers, %sum : tensor<3x769x769xf32>, tensor<3x769xf32>) outs(%empty : tensor<3x769x769xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %r = arith.divf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<3x769x769xf32>
  %zeros_value = arith.constant 0.0 : f32
  %zeros_empty = tensor.empty() : tensor<3x769x37xf32>
  %zeros = linalg.fill ins(%zeros_value : f32) outs(%zeros_empty : tensor<3x769x37xf32>) -> tensor<3x769x37xf32>
  %out = linalg.batch_matmul ins(%shares, %v : tensor<3x769x769xf32>, tensor<3x769x37xf32>)
      outs(%zeros : tensor<3x769x37xf32>) -> tensor<3x769x37xf32>
  return %out : tensor<3x769x37xf32>
}
