// A matrix product with three rows.
// Multiply-adds: 25184256
func.func @product_few_rows(
    %x: tensor<3x2048xf32> {bufferization.writable = false},
    %y: tensor<2048x4099xf32> {bufferization.writable = false}) -> tensor<3x4099xf32> {
  %zeros_value = arith.constant 0.0 : f32
  %zeros_empty = tensor.empty() : tensor<3x4099xf32>
  %zeros = linalg.fill ins(%zeros_value : f32) outs(%zeros_empty : tensor<3x4099xf32>) -> tensor<3x4099xf32>
  %product = linalg.matmul ins(%x, %y : tensor<3x2048xf32>, tensor<2048x4099xf32>)
      outs(%zeros : tensor<3x4099xf32>) -> tensor<3x4099xf32>
  return %product : tensor<3x4099xf32>
}
