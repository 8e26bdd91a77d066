// A bias and GELU on more than the caches hold.
func.func @gelu_large(
    %x: tensor<3067x4099xf32> {bufferization.writable = false},
    %bias: tensor<4099xf32> {bufferization.writable = false}) -> tensor<3067x4099xf32> {
  %half = arith.constant 0.5 : f32
  %root_half = arith.constant 0.707106769 : f32
  %empty = tensor.empty() : tensor<3067x4099xf32>
  %out = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%x, %bias : tensor<3067x4099xf32>, tensor<4099xf32>) outs(%empty : tensor<3067x4099xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %sum = arith.addf %a, %b : f32
    %scaled = arith.mulf %sum, %root_half : f32
    %erf = math.erf %scaled : f32
    %part = arith.mulf %erf, %half : f32
    %gate = arith.addf %part, %half : f32
    %r = arith.mulf %sum, %gate : f32
    linalg.yield %r : f32
  } -> tensor<3067x4099xf32>
  return %out : tensor<3067x4099xf32>
}
