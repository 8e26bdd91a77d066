// Attention of 1,024 queries over 16,384 keys, as a textbook has it.
func.func @attention(%q: tensor<1024x64xf32>, %k: tensor<64x16384xf32>, %v: tensor<16384x64xf32>) -> tensor<1024x64xf32> {
  %none = arith.constant dense<0.0> : tensor<1024x16384xf32>
  %x = linalg.matmul ins(%q, %k : tensor<1024x64xf32>, tensor<64x16384xf32>) outs(%none : tensor<1024x16384xf32>) -> tensor<1024x16384xf32>
  %lowest = arith.constant dense<0xFF800000> : tensor<1024xf32>
  %top = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x : tensor<1024x16384xf32>) outs(%lowest : tensor<1024xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.maximumf %a, %o : f32
    linalg.yield %r : f32
  } -> tensor<1024xf32>
  %scores = tensor.empty() : tensor<1024x16384xf32>
  %e = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%x, %top : tensor<1024x16384xf32>, tensor<1024xf32>) outs(%scores : tensor<1024x16384xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %d = arith.subf %a, %b : f32
    %r = math.exp %d : f32
    linalg.yield %r : f32
  } -> tensor<1024x16384xf32>
  %zeros = arith.constant dense<0.0> : tensor<1024xf32>
  %total = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%e : tensor<1024x16384xf32>) outs(%zeros : tensor<1024xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.addf %o, %a : f32
    linalg.yield %r : f32
  } -> tensor<1024xf32>
  %p = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%e, %total : tensor<1024x16384xf32>, tensor<1024xf32>) outs(%scores : tensor<1024x16384xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %r = arith.divf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<1024x16384xf32>
  %start = arith.constant dense<0.0> : tensor<1024x64xf32>
  %out = linalg.matmul ins(%p, %v : tensor<1024x16384xf32>, tensor<16384x64xf32>) outs(%start : tensor<1024x64xf32>) -> tensor<1024x64xf32>
  return %out : tensor<1024x64xf32>
}
