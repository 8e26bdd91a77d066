// Matrix product plus bias, all sizes unknown until run time.
// SHAPES: 13x13 13x13 13
// OPT:
// NATIVE
// OPT: --fast-math --emit cf
// NATIVE
func.func @matmul_dynamic(
    %lhs: tensor<?x?xf32> {bufferization.writable = false},
    %rhs: tensor<?x?xf32> {bufferization.writable = false},
    %bias: tensor<?xf32> {bufferization.writable = false}) -> tensor<?x?xf32> {
  %0 = arith.constant 0 : index
  %1 = tensor.dim %lhs, %0 : tensor<?x?xf32>
  %2 = arith.constant 1 : index
  %3 = tensor.dim %rhs, %2 : tensor<?x?xf32>
  %4 = arith.constant 0.0 : f32
  %5 = tensor.empty(%1, %3) : tensor<?x?xf32>
  %6 = linalg.fill ins(%4 : f32) outs(%5 : tensor<?x?xf32>) -> tensor<?x?xf32>
  %7 = linalg.matmul ins(%lhs, %rhs : tensor<?x?xf32>, tensor<?x?xf32>) outs(%6 : tensor<?x?xf32>) -> tensor<?x?xf32>
  %8 = tensor.empty(%1, %3) : tensor<?x?xf32>
  %9 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%7, %bias : tensor<?x?xf32>, tensor<?xf32>) outs(%8 : tensor<?x?xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %r = arith.addf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<?x?xf32>
  return %9 : tensor<?x?xf32>
}
