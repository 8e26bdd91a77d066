// A small matrix product with a long reduction.
// Multiply-adds: 133845163
func.func @product_deep(
    %x: tensor<61x32749xf32> {bufferization.writable = false},
    %y: tensor<32749x67xf32> {bufferization.writable = false}) -> tensor<61x67xf32> {
  %zeros_value = arith.constant 0.0 : f32
  %zeros_empty = tensor.empty() : tensor<61x67xf32>
  %zeros = linalg.fill ins(%zeros_value : f32) outs(%zeros_empty : tensor<61x67xf32>) -> tensor<61x67xf32>
  %product = linalg.matmul ins(%x, %y : tensor<61x32749xf32>, tensor<32749x67xf32>)
      outs(%zeros : tensor<61x67xf32>) -> tensor<61x67xf32>
  return %product : tensor<61x67xf32>
}
