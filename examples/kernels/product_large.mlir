// A matrix product whose operands are larger than the caches.
// Multiply-adds: 12884901888
func.func @product_large(
    %x: tensor<2048x3072xf32> {bufferization.writable = false},
    %y: tensor<3072x2048xf32> {bufferization.writable = false}) -> tensor<2048x2048xf32> {
  %zeros_value = arith.constant 0.0 : f32
  %zeros_empty = tensor.empty() : tensor<2048x2048xf32>
  %zeros = linalg.fill ins(%zeros_value : f32) outs(%zeros_empty : tensor<2048x2048xf32>) -> tensor<2048x2048xf32>
  %product = linalg.matmul ins(%x, %y : tensor<2048x3072xf32>, tensor<3072x2048xf32>)
      outs(%zeros : tensor<2048x2048xf32>) -> tensor<2048x2048xf32>
  return %product : tensor<2048x2048xf32>
}
