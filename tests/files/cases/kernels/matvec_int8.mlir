// Dequantise signed bytes, then a matrix-vector product.
// OPT:
// NATIVE
// OPT: --fast-math --emit cf
// NATIVE
func.func @matvec_int8(
    %w: tensor<35x203xi8> {bufferization.writable = false},
    %scale: tensor<35xf32> {bufferization.writable = false},
    %x: tensor<203xf32> {bufferization.writable = false}) -> tensor<35xf32> {
  %0 = tensor.empty() : tensor<35x203xf32>
  %1 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%w, %scale : tensor<35x203xi8>, tensor<35xf32>) outs(%0 : tensor<35x203xf32>) {
  ^bb0(%a: i8, %b: f32, %o: f32):
    %s = arith.sitofp %a : i8 to f32
    %r = arith.mulf %s, %b : f32
    linalg.yield %r : f32
  } -> tensor<35x203xf32>
  %2 = arith.constant 0.0 : f32
  %3 = tensor.empty() : tensor<35xf32>
  %4 = linalg.fill ins(%2 : f32) outs(%3 : tensor<35xf32>) -> tensor<35xf32>
  %5 = linalg.matvec ins(%1, %x : tensor<35x203xf32>, tensor<203xf32>) outs(%4 : tensor<35xf32>) -> tensor<35xf32>
  return %5 : tensor<35xf32>
}
