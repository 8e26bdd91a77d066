// One long inner product.
// Multiply-adds: 1000003
func.func @dot(
    %x: tensor<1000003xf32> {bufferization.writable = false},
    %y: tensor<1000003xf32> {bufferization.writable = false}) -> tensor<f32> {
  %zeros_value = arith.constant 0.0 : f32
  %zeros_empty = tensor.empty() : tensor<f32>
  %zeros = linalg.fill ins(%zeros_value : f32) outs(%zeros_empty : tensor<f32>) -> tensor<f32>
  %sum = linalg.dot ins(%x, %y : tensor<1000003xf32>, tensor<1000003xf32>)
      outs(%zeros : tensor<f32>) -> tensor<f32>
  return %sum : tensor<f32>
}
