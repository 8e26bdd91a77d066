// A separable 3 x 3 sum over a tall, narrow image.
func.func @stencil_narrow(
    %x: tensor<100005x21xf32> {bufferization.writable = false}) -> tensor<100003x19xf32> {
  %x0 = tensor.extract_slice %x[0, 0] [100005, 19] [1, 1] : tensor<100005x21xf32> to tensor<100005x19xf32>
  %x1 = tensor.extract_slice %x[0, 1] [100005, 19] [1, 1] : tensor<100005x21xf32> to tensor<100005x19xf32>
  %x2 = tensor.extract_slice %x[0, 2] [100005, 19] [1, 1] : tensor<100005x21xf32> to tensor<100005x19xf32>
  %wide = tensor.empty() : tensor<100005x19xf32>
  %across = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%x0, %x1, %x2 : tensor<100005x19xf32>, tensor<100005x19xf32>, tensor<100005x19xf32>) outs(%wide : tensor<100005x19xf32>) {
  ^bb0(%a: f32, %b: f32, %c: f32, %o: f32):
    %two = arith.addf %a, %b : f32
    %r = arith.addf %two, %c : f32
    linalg.yield %r : f32
  } -> tensor<100005x19xf32>
  %y0 = tensor.extract_slice %across[0, 0] [100003, 19] [1, 1] : tensor<100005x19xf32> to tensor<100003x19xf32>
  %y1 = tensor.extract_slice %across[1, 0] [100003, 19] [1, 1] : tensor<100005x19xf32> to tensor<100003x19xf32>
  %y2 = tensor.extract_slice %across[2, 0] [100003, 19] [1, 1] : tensor<100005x19xf32> to tensor<100003x19xf32>
  %empty = tensor.empty() : tensor<100003x19xf32>
  %out = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%y0, %y1, %y2 : tensor<100003x19xf32>, tensor<100003x19xf32>, tensor<100003x19xf32>) outs(%empty : tensor<100003x19xf32>) {
  ^bb0(%a: f32, %b: f32, %c: f32, %o: f32):
    %two = arith.addf %a, %b : f32
    %r = arith.addf %two, %c : f32
    linalg.yield %r : f32
  } -> tensor<100003x19xf32>
  return %out : tensor<100003x19xf32>
}
