// Overlapping max pooling over planar channels.
func.func @max_pool(
    %image: tensor<1x64x113x113xf32> {bufferization.writable = false}) -> tensor<1x64x56x56xf32> {
  %window = tensor.empty() : tensor<3x3xf32>
  %lowest_value = arith.constant 0xFF800000 : f32
  %lowest_empty = tensor.empty() : tensor<1x64x56x56xf32>
  %lowest = linalg.fill ins(%lowest_value : f32) outs(%lowest_empty : tensor<1x64x56x56xf32>) -> tensor<1x64x56x56xf32>
  %peaks = linalg.pooling_nchw_max {dilations = dense<1> : tensor<2xi64>, strides = dense<2> : tensor<2xi64>}
      ins(%image, %window : tensor<1x64x113x113xf32>, tensor<3x3xf32>)
      outs(%lowest : tensor<1x64x56x56xf32>) -> tensor<1x64x56x56xf32>
  return %peaks : tensor<1x64x56x56xf32>
}
