// A transpose feeding an add.
// OPT:
// NATIVE
// OPT: --fast-math --emit cf
// NATIVE
func.func @transpose_add(
    %x: tensor<45x71xf32> {bufferization.writable = false},
    %y: tensor<71x45xf32> {bufferization.writable = false}) -> tensor<71x45xf32> {
  %0 = tensor.empty() : tensor<71x45xf32>
  %1 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<45x71xf32>) outs(%0 : tensor<71x45xf32>) {
  ^bb0(%a: f32, %o: f32):
    linalg.yield %a : f32
  } -> tensor<71x45xf32>
  %2 = tensor.empty() : tensor<71x45xf32>
  %3 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%1, %y : tensor<71x45xf32>, tensor<71x45xf32>) outs(%2 : tensor<71x45xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %r = arith.addf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<71x45xf32>
  return %3 : tensor<71x45xf32>
}
