// One layer of a network, as a framework exports it: transpose, product, bias and ReLU.
#all = affine_map<(i, j) -> (i, j)>
#columns = affine_map<(i, j) -> (j)>
func.func @layer(
    %x: tensor<48x96xf32> {bufferization.writable = false},
    %weights: tensor<64x96xf32> {bufferization.writable = false},
    %bias: tensor<64xf32> {bufferization.writable = false}) -> tensor<48x64xf32> {
  %zero = arith.constant 0.0 : f32
  %flipped_empty = tensor.empty() : tensor<96x64xf32>
  %flipped = linalg.transpose ins(%weights : tensor<64x96xf32>)
      outs(%flipped_empty : tensor<96x64xf32>) permutation = [1, 0]
  %empty = tensor.empty() : tensor<48x64xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<48x64xf32>) -> tensor<48x64xf32>
  %product = linalg.matmul ins(%x, %flipped : tensor<48x96xf32>, tensor<96x64xf32>)
      outs(%zeros : tensor<48x64xf32>) -> tensor<48x64xf32>
  %active = linalg.generic {indexing_maps = [#all, #columns, #all], iterator_types = ["parallel", "parallel"]}
      ins(%product, %bias : tensor<48x64xf32>, tensor<64xf32>) outs(%empty : tensor<48x64xf32>) {
  ^bb0(%p: f32, %b: f32, %unused: f32):
    %sum = arith.addf %p, %b : f32
    %r = arith.maximumf %sum, %zero : f32
    linalg.yield %r : f32
  } -> tensor<48x64xf32>
  return %active : tensor<48x64xf32>
}
