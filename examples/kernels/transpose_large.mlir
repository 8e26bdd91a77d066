// A transpose and a product on more than the caches hold.
func.func @transpose_large(
    %x: tensor<4099x3067xf32> {bufferization.writable = false},
    %y: tensor<3067x4099xf32> {bufferization.writable = false}) -> tensor<3067x4099xf32> {
  %empty = tensor.empty() : tensor<3067x4099xf32>
  %turned = linalg.transpose ins(%x : tensor<4099x3067xf32>) outs(%empty : tensor<3067x4099xf32>) permutation = [1, 0]
  %out = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%turned, %y : tensor<3067x4099xf32>, tensor<3067x4099xf32>) outs(%empty : tensor<3067x4099xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %r = arith.mulf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<3067x4099xf32>
  return %out : tensor<3067x4099xf32>
}
