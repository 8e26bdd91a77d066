// Softmax over three rows that are larger than the second cache.
func.func @softmax_long_rows(
    %x: tensor<3x500009xf32> {bufferization.writable = false}) -> tensor<3x500009xf32> {
  %lowest_value = arith.constant 0xFF800000 : f32
  %lowest_empty = tensor.empty() : tensor<3xf32>
  %lowest = linalg.fill ins(%lowest_value : f32) outs(%lowest_empty : tensor<3xf32>) -> tensor<3xf32>
  %top = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x : tensor<3x500009xf32>) outs(%lowest : tensor<3xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.maximumf %a, %o : f32
    linalg.yield %r : f32
  } -> tensor<3xf32>
  %empty = tensor.empty() : tensor<3x500009xf32>
  %powers = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%x, %top : tensor<3x500009xf32>, tensor<3xf32>) outs(%empty : tensor<3x500009xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %shifted = arith.subf %a, %b : f32
    %r = math.exp %shifted : f32
    linalg.yield %r : f32
  } -> tensor<3x500009xf32>
  %nothing_value = arith.constant 0.0 : f32
  %nothing_empty = tensor.empty() : tensor<3xf32>
  %nothing = linalg.fill ins(%nothing_value : f32) outs(%nothing_empty : tensor<3xf32>) -> tensor<3xf32>
  %sum = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%powers : tensor<3x500009xf32>) outs(%nothing : tensor<3xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.addf %a, %o : f32
    linalg.yield %r : f32
  } -> tensor<3xf32>
  %out = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%powers, %sum : tensor<3x500009xf32>, tensor<3xf32>) outs(%empty : tensor<3x500009xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %r = arith.divf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<3x500009xf32>
  return %out : tensor<3x500009xf32>
}
