// A vector times a matrix.
// Multiply-adds: 6011003
func.func @vector_matrix(
    %x: tensor<3001xf32> {bufferization.writable = false},
    %y: tensor<3001x2003xf32> {bufferization.writable = false}) -> tensor<2003xf32> {
  %zeros_value = arith.constant 0.0 : f32
  %zeros_empty = tensor.empty() : tensor<2003xf32>
  %zeros = linalg.fill ins(%zeros_value : f32) outs(%zeros_empty : tensor<2003xf32>) -> tensor<2003xf32>
  %product = linalg.vecmat ins(%x, %y : tensor<3001xf32>, tensor<3001x2003xf32>)
      outs(%zeros : tensor<2003xf32>) -> tensor<2003xf32>
  return %product : tensor<2003xf32>
}
