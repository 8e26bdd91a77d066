// A depthwise convolution.
// Multiply-adds: 10838016
func.func @conv_depthwise(
    %image: tensor<1x114x114x96xf32> {bufferization.writable = false},
    %weights: tensor<3x3x96xf32> {bufferization.writable = false}) -> tensor<1x112x112x96xf32> {
  %zeros_value = arith.constant 0.0 : f32
  %zeros_empty = tensor.empty() : tensor<1x112x112x96xf32>
  %zeros = linalg.fill ins(%zeros_value : f32) outs(%zeros_empty : tensor<1x112x112x96xf32>) -> tensor<1x112x112x96xf32>
  %sums = linalg.depthwise_conv_2d_nhwc_hwc {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>}
      ins(%image, %weights : tensor<1x114x114x96xf32>, tensor<3x3x96xf32>)
      outs(%zeros : tensor<1x112x112x96xf32>) -> tensor<1x112x112x96xf32>
  return %sums : tensor<1x112x112x96xf32>
}
