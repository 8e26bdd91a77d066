// Linear layers (transposed weights) with bias and ReLU.
// OPT:
// NATIVE
// OPT: --fast-math --emit cf
// NATIVE
func.func @mlp(
    %x: tensor<19x70xf32> {bufferization.writable = false},
    %w0: tensor<45x70xf32> {bufferization.writable = false},
    %b0: tensor<45xf32> {bufferization.writable = false},
    %w1: tensor<33x45xf32> {bufferization.writable = false},
    %b1: tensor<33xf32> {bufferization.writable = false}) -> tensor<19x33xf32> {
  %0 = tensor.empty() : tensor<70x45xf32>
  %1 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%w0 : tensor<45x70xf32>) outs(%0 : tensor<70x45xf32>) {
  ^bb0(%a: f32, %o: f32):
    linalg.yield %a : f32
  } -> tensor<70x45xf32>
  %2 = arith.constant 0.0 : f32
  %3 = tensor.empty() : tensor<19x45xf32>
  %4 = linalg.fill ins(%2 : f32) outs(%3 : tensor<19x45xf32>) -> tensor<19x45xf32>
  %5 = linalg.matmul ins(%x, %1 : tensor<19x70xf32>, tensor<70x45xf32>) outs(%4 : tensor<19x45xf32>) -> tensor<19x45xf32>
  %6 = tensor.empty() : tensor<19x45xf32>
  %7 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%5, %b0 : tensor<19x45xf32>, tensor<45xf32>) outs(%6 : tensor<19x45xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %r = arith.addf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<19x45xf32>
  %8 = arith.constant 0.0 : f32
  %9 = tensor.empty() : tensor<19x45xf32>
  %10 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%7 : tensor<19x45xf32>) outs(%9 : tensor<19x45xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.maximumf %a, %8 : f32
    linalg.yield %r : f32
  } -> tensor<19x45xf32>
  %11 = tensor.empty() : tensor<45x33xf32>
  %12 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%w1 : tensor<33x45xf32>) outs(%11 : tensor<45x33xf32>) {
  ^bb0(%a: f32, %o: f32):
    linalg.yield %a : f32
  } -> tensor<45x33xf32>
  %13 = arith.constant 0.0 : f32
  %14 = tensor.empty() : tensor<19x33xf32>
  %15 = linalg.fill ins(%13 : f32) outs(%14 : tensor<19x33xf32>) -> tensor<19x33xf32>
  %16 = linalg.matmul ins(%10, %12 : tensor<19x45xf32>, tensor<45x33xf32>) outs(%15 : tensor<19x33xf32>) -> tensor<19x33xf32>
  %17 = tensor.empty() : tensor<19x33xf32>
  %18 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%16, %b1 : tensor<19x33xf32>, tensor<33xf32>) outs(%17 : tensor<19x33xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %r = arith.addf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<19x33xf32>
  %19 = arith.constant 0.0 : f32
  %20 = tensor.empty() : tensor<19x33xf32>
  %21 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%18 : tensor<19x33xf32>) outs(%20 : tensor<19x33xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.maximumf %a, %19 : f32
    linalg.yield %r : f32
  } -> tensor<19x33xf32>
  return %21 : tensor<19x33xf32>
}
