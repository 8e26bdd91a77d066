// Scaled dot-product attention, unfused.
// OPT:
// NATIVE
// OPT: --fast-math --emit cf
// NATIVE
func.func @attention(
    %q: tensor<3x29x20xf32> {bufferization.writable = false},
    %k: tensor<3x29x20xf32> {bufferization.writable = false},
    %v: tensor<3x29x20xf32> {bufferization.writable = false}) -> tensor<3x29x20xf32> {
  %0 = tensor.empty() : tensor<3x20x29xf32>
  %1 = linalg.generic {indexing_maps = [affine_map<(h, i, j) -> (h, j, i)>, affine_map<(h, i, j) -> (h, i, j)>], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%k : tensor<3x29x20xf32>) outs(%0 : tensor<3x20x29xf32>) {
  ^bb0(%a: f32, %o: f32):
    linalg.yield %a : f32
  } -> tensor<3x20x29xf32>
  %2 = arith.constant 0.0 : f32
  %3 = tensor.empty() : tensor<3x29x29xf32>
  %4 = linalg.fill ins(%2 : f32) outs(%3 : tensor<3x29x29xf32>) -> tensor<3x29x29xf32>
  %5 = linalg.batch_matmul ins(%q, %1 : tensor<3x29x20xf32>, tensor<3x20x29xf32>) outs(%4 : tensor<3x29x29xf32>) -> tensor<3x29x29xf32>
  %6 = arith.constant 0.125 : f32
  %7 = tensor.empty() : tensor<3x29x29xf32>
  %8 = linalg.generic {indexing_maps = [affine_map<(h, i, j) -> (h, i, j)>, affine_map<(h, i, j) -> (h, i, j)>], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%5 : tensor<3x29x29xf32>) outs(%7 : tensor<3x29x29xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.mulf %a, %6 : f32
    linalg.yield %r : f32
  } -> tensor<3x29x29xf32>
  %9 = arith.constant 0xFF800000 : f32
  %10 = tensor.empty() : tensor<3x29xf32>
  %11 = linalg.fill ins(%9 : f32) outs(%10 : tensor<3x29xf32>) -> tensor<3x29xf32>
  %12 = linalg.generic {indexing_maps = [affine_map<(h, i, j) -> (h, i, j)>, affine_map<(h, i, j) -> (h, i)>], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%8 : tensor<3x29x29xf32>) outs(%11 : tensor<3x29xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.maximumf %a, %o : f32
    linalg.yield %r : f32
  } -> tensor<3x29xf32>
  %13 = tensor.empty() : tensor<3x29x29xf32>
  %14 = linalg.generic {indexing_maps = [affine_map<(h, i, j) -> (h, i, j)>, affine_map<(h, i, j) -> (h, i)>, affine_map<(h, i, j) -> (h, i, j)>], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%8, %12 : tensor<3x29x29xf32>, tensor<3x29xf32>) outs(%13 : tensor<3x29x29xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %r = arith.subf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<3x29x29xf32>
  %15 = tensor.empty() : tensor<3x29x29xf32>
  %16 = linalg.generic {indexing_maps = [affine_map<(h, i, j) -> (h, i, j)>, affine_map<(h, i, j) -> (h, i, j)>], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%14 : tensor<3x29x29xf32>) outs(%15 : tensor<3x29x29xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = math.exp %a : f32
    linalg.yield %r : f32
  } -> tensor<3x29x29xf32>
  %17 = arith.constant 0.0 : f32
  %18 = tensor.empty() : tensor<3x29xf32>
  %19 = linalg.fill ins(%17 : f32) outs(%18 : tensor<3x29xf32>) -> tensor<3x29xf32>
  %20 = linalg.generic {indexing_maps = [affine_map<(h, i, j) -> (h, i, j)>, affine_map<(h, i, j) -> (h, i)>], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%16 : tensor<3x29x29xf32>) outs(%19 : tensor<3x29xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.addf %a, %o : f32
    linalg.yield %r : f32
  } -> tensor<3x29xf32>
  %21 = tensor.empty() : tensor<3x29x29xf32>
  %22 = linalg.generic {indexing_maps = [affine_map<(h, i, j) -> (h, i, j)>, affine_map<(h, i, j) -> (h, i)>, affine_map<(h, i, j) -> (h, i, j)>], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%16, %20 : tensor<3x29x29xf32>, tensor<3x29xf32>) outs(%21 : tensor<3x29x29xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %r = arith.divf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<3x29x29xf32>
  %23 = arith.constant 0.0 : f32
  %24 = tensor.empty() : tensor<3x29x20xf32>
  %25 = linalg.fill ins(%23 : f32) outs(%24 : tensor<3x29x20xf32>) -> tensor<3x29x20xf32>
  %26 = linalg.batch_matmul ins(%22, %v : tensor<3x29x29xf32>, tensor<3x29x20xf32>) outs(%25 : tensor<3x29x20xf32>) -> tensor<3x29x20xf32>
  return %26 : tensor<3x29x20xf32>
}
