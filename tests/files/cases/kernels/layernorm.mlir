// Residual add, then layer normalisation.
// OPT:
// NATIVE
// OPT: --fast-math --emit cf
// NATIVE
func.func @layernorm(
    %x: tensor<37x101xf32> {bufferization.writable = false},
    %skip: tensor<37x101xf32> {bufferization.writable = false},
    %gain: tensor<101xf32> {bufferization.writable = false},
    %bias: tensor<101xf32> {bufferization.writable = false}) -> tensor<37x101xf32> {
  %0 = tensor.empty() : tensor<37x101xf32>
  %1 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%x, %skip : tensor<37x101xf32>, tensor<37x101xf32>) outs(%0 : tensor<37x101xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %r = arith.addf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<37x101xf32>
  %2 = arith.constant 0.0 : f32
  %3 = tensor.empty() : tensor<37xf32>
  %4 = linalg.fill ins(%2 : f32) outs(%3 : tensor<37xf32>) -> tensor<37xf32>
  %5 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%1 : tensor<37x101xf32>) outs(%4 : tensor<37xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.addf %a, %o : f32
    linalg.yield %r : f32
  } -> tensor<37xf32>
  %6 = arith.constant 101.0 : f32
  %7 = tensor.empty() : tensor<37xf32>
  %8 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%5 : tensor<37xf32>) outs(%7 : tensor<37xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.divf %a, %6 : f32
    linalg.yield %r : f32
  } -> tensor<37xf32>
  %9 = tensor.empty() : tensor<37x101xf32>
  %10 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%1, %8 : tensor<37x101xf32>, tensor<37xf32>) outs(%9 : tensor<37x101xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %r = arith.subf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<37x101xf32>
  %11 = tensor.empty() : tensor<37x101xf32>
  %12 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%10, %10 : tensor<37x101xf32>, tensor<37x101xf32>) outs(%11 : tensor<37x101xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %r = arith.mulf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<37x101xf32>
  %13 = arith.constant 0.0 : f32
  %14 = tensor.empty() : tensor<37xf32>
  %15 = linalg.fill ins(%13 : f32) outs(%14 : tensor<37xf32>) -> tensor<37xf32>
  %16 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%12 : tensor<37x101xf32>) outs(%15 : tensor<37xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.addf %a, %o : f32
    linalg.yield %r : f32
  } -> tensor<37xf32>
  %17 = arith.constant 101.0 : f32
  %18 = tensor.empty() : tensor<37xf32>
  %19 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%16 : tensor<37xf32>) outs(%18 : tensor<37xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.divf %a, %17 : f32
    linalg.yield %r : f32
  } -> tensor<37xf32>
  %20 = arith.constant 1.0e-5 : f32
  %21 = tensor.empty() : tensor<37xf32>
  %22 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%19 : tensor<37xf32>) outs(%21 : tensor<37xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.addf %a, %20 : f32
    linalg.yield %r : f32
  } -> tensor<37xf32>
  %23 = tensor.empty() : tensor<37xf32>
  %24 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%22 : tensor<37xf32>) outs(%23 : tensor<37xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = math.sqrt %a : f32
    linalg.yield %r : f32
  } -> tensor<37xf32>
  %25 = tensor.empty() : tensor<37x101xf32>
  %26 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%10, %24 : tensor<37x101xf32>, tensor<37xf32>) outs(%25 : tensor<37x101xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %r = arith.divf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<37x101xf32>
  %27 = tensor.empty() : tensor<37x101xf32>
  %28 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%26, %gain : tensor<37x101xf32>, tensor<101xf32>) outs(%27 : tensor<37x101xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %r = arith.mulf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<37x101xf32>
  %29 = tensor.empty() : tensor<37x101xf32>
  %30 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%28, %bias : tensor<37x101xf32>, tensor<101xf32>) outs(%29 : tensor<37x101xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %r = arith.addf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<37x101xf32>
  return %30 : tensor<37x101xf32>
}
