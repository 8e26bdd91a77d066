// RMS normalisation of many short rows.
func.func @rms_norm(
    %x: tensor<100003x13xf32> {bufferization.writable = false},
    %gain: tensor<13xf32> {bufferization.writable = false}) -> tensor<100003x13xf32> {
  %length = arith.constant 13.0 : f32
  %epsilon = arith.constant 1.0e-6 : f32
  %zeros_value = arith.constant 0.0 : f32
  %zeros_empty = tensor.empty() : tensor<100003xf32>
  %zeros = linalg.fill ins(%zeros_value : f32) outs(%zeros_empty : tensor<100003xf32>) -> tensor<100003xf32>
  %squares = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<100003x13xf32>)
      outs(%zeros : tensor<100003xf32>) {
  ^bb0(%a: f32, %o: f32):
    %p = arith.mulf %a, %a : f32
    %r = arith.addf %o, %p : f32
    linalg.yield %r : f32
  } -> tensor<100003xf32>
  %result = tensor.empty() : tensor<100003x13xf32>
  %scaled = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%x, %squares, %gain : tensor<100003x13xf32>, tensor<100003xf32>, tensor<13xf32>)
      outs(%result : tensor<100003x13xf32>) {
  ^bb0(%a: f32, %b: f32, %c: f32, %o: f32):
    %mean = arith.divf %b, %length : f32
    %safe = arith.addf %mean, %epsilon : f32
    %scale = math.rsqrt %safe : f32
    %unit = arith.mulf %a, %scale : f32
    %r = arith.mulf %unit, %c : f32
    linalg.yield %r : f32
  } -> tensor<100003x13xf32>
  return %scaled : tensor<100003x13xf32>
}
