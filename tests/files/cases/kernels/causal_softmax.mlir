// Softmax under a mask of minus infinity.
// OPT:
// NATIVE
// OPT: --fast-math --emit cf
// NATIVE
func.func @causal_softmax(
    %x: tensor<53x53xf32> {bufferization.writable = false}) -> tensor<53x53xf32> {
  %0 = arith.constant 0xFF800000 : f32
  %1 = tensor.empty() : tensor<53x53xf32>
  %2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<53x53xf32>) outs(%1 : tensor<53x53xf32>) {
  ^bb0(%a: f32, %o: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %past = arith.cmpi ule, %j, %i : index
    %r = arith.select %past, %a, %0 : f32
    linalg.yield %r : f32
  } -> tensor<53x53xf32>
  %3 = arith.constant 0xFF800000 : f32
  %4 = tensor.empty() : tensor<53xf32>
  %5 = linalg.fill ins(%3 : f32) outs(%4 : tensor<53xf32>) -> tensor<53xf32>
  %6 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%2 : tensor<53x53xf32>) outs(%5 : tensor<53xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.maximumf %a, %o : f32
    linalg.yield %r : f32
  } -> tensor<53xf32>
  %7 = tensor.empty() : tensor<53x53xf32>
  %8 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%2, %6 : tensor<53x53xf32>, tensor<53xf32>) outs(%7 : tensor<53x53xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %r = arith.subf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<53x53xf32>
  %9 = tensor.empty() : tensor<53x53xf32>
  %10 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%8 : tensor<53x53xf32>) outs(%9 : tensor<53x53xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = math.exp %a : f32
    linalg.yield %r : f32
  } -> tensor<53x53xf32>
  %11 = arith.constant 0.0 : f32
  %12 = tensor.empty() : tensor<53xf32>
  %13 = linalg.fill ins(%11 : f32) outs(%12 : tensor<53xf32>) -> tensor<53xf32>
  %14 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%10 : tensor<53x53xf32>) outs(%13 : tensor<53xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.addf %a, %o : f32
    linalg.yield %r : f32
  } -> tensor<53xf32>
  %15 = tensor.empty() : tensor<53x53xf32>
  %16 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%10, %14 : tensor<53x53xf32>, tensor<53xf32>) outs(%15 : tensor<53x53xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %r = arith.divf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<53x53xf32>
  return %16 : tensor<53x53xf32>
}
