// A matrix product with five columns.
// Multiply-adds: 20894765
func.func @product_few_columns(
    %x: tensor<4093x1021xf32> {bufferization.writable = false},
    %y: tensor<1021x5xf32> {bufferization.writable = false}) -> tensor<4093x5xf32> {
  %zeros_value = arith.constant 0.0 : f32
  %zeros_empty = tensor.empty() : tensor<4093x5xf32>
  %zeros = linalg.fill ins(%zeros_value : f32) outs(%zeros_empty : tensor<4093x5xf32>) -> tensor<4093x5xf32>
  %product = linalg.matmul ins(%x, %y : tensor<4093x1021xf32>, tensor<1021x5xf32>)
      outs(%zeros : tensor<4093x5xf32>) -> tensor<4093x5xf32>
  return %product : tensor<4093x5xf32>
}
