// Separable 3x3 box blur: each stage reads a halo of the last.
// OPT:
// NATIVE
// OPT: --fast-math --emit cf
// NATIVE
func.func @blur(
    %x: tensor<45x79xf32> {bufferization.writable = false}) -> tensor<43x77xf32> {
  %0 = arith.constant 0.333333343 : f32
  %1 = tensor.extract_slice %x[0, 0] [45, 77] [1, 1] : tensor<45x79xf32> to tensor<45x77xf32>
  %2 = tensor.extract_slice %x[0, 1] [45, 77] [1, 1] : tensor<45x79xf32> to tensor<45x77xf32>
  %3 = tensor.extract_slice %x[0, 2] [45, 77] [1, 1] : tensor<45x79xf32> to tensor<45x77xf32>
  %4 = tensor.empty() : tensor<45x77xf32>
  %5 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%1, %2, %3 : tensor<45x77xf32>, tensor<45x77xf32>, tensor<45x77xf32>) outs(%4 : tensor<45x77xf32>) {
  ^bb0(%a: f32, %b: f32, %c: f32, %o: f32):
    %s = arith.addf %a, %b : f32
    %t = arith.addf %s, %c : f32
    %r = arith.mulf %t, %0 : f32
    linalg.yield %r : f32
  } -> tensor<45x77xf32>
  %6 = tensor.extract_slice %5[0, 0] [43, 77] [1, 1] : tensor<45x77xf32> to tensor<43x77xf32>
  %7 = tensor.extract_slice %5[1, 0] [43, 77] [1, 1] : tensor<45x77xf32> to tensor<43x77xf32>
  %8 = tensor.extract_slice %5[2, 0] [43, 77] [1, 1] : tensor<45x77xf32> to tensor<43x77xf32>
  %9 = tensor.empty() : tensor<43x77xf32>
  %10 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%6, %7, %8 : tensor<43x77xf32>, tensor<43x77xf32>, tensor<43x77xf32>) outs(%9 : tensor<43x77xf32>) {
  ^bb0(%a: f32, %b: f32, %c: f32, %o: f32):
    %s = arith.addf %a, %b : f32
    %t = arith.addf %s, %c : f32
    %r = arith.mulf %t, %0 : f32
    linalg.yield %r : f32
  } -> tensor<43x77xf32>
  return %10 : tensor<43x77xf32>
}
