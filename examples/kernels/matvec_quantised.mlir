// Signed bytes with a scale for each long row, times a vector.
// Multiply-adds: 16669241
func.func @matvec_quantised(
    %w: tensor<509x32749xi8> {bufferization.writable = false},
    %scale: tensor<509xf32> {bufferization.writable = false},
    %x: tensor<32749xf32> {bufferization.writable = false}) -> tensor<509xf32> {
  %empty = tensor.empty() : tensor<509x32749xf32>
  %real = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%w, %scale : tensor<509x32749xi8>, tensor<509xf32>) outs(%empty : tensor<509x32749xf32>) {
  ^bb0(%a: i8, %b: f32, %o: f32):
    %n = arith.sitofp %a : i8 to f32
    %r = arith.mulf %n, %b : f32
    linalg.yield %r : f32
  } -> tensor<509x32749xf32>
  %zeros_value = arith.constant 0.0 : f32
  %zeros_empty = tensor.empty() : tensor<509xf32>
  %zeros = linalg.fill ins(%zeros_value : f32) outs(%zeros_empty : tensor<509xf32>) -> tensor<509xf32>
  %out = linalg.matvec ins(%real, %x : tensor<509x32749xf32>, tensor<32749xf32>) outs(%zeros : tensor<509xf32>) -> tensor<509xf32>
  return %out : tensor<509xf32>
}
