// A strided 5 x 5 convolution over interleaved channels, whose sizes are primes.
// Multiply-adds: 76380950
func.func @conv_interleaved(
    %x: tensor<2x77x85x19xf32> {bufferization.writable = false},
    %w: tensor<5x5x19x53xf32> {bufferization.writable = false}) -> tensor<2x37x41x53xf32> {
  %zeros_value = arith.constant 0.0 : f32
  %zeros_empty = tensor.empty() : tensor<2x37x41x53xf32>
  %zeros = linalg.fill ins(%zeros_value : f32) outs(%zeros_empty : tensor<2x37x41x53xf32>) -> tensor<2x37x41x53xf32>
  %out = linalg.conv_2d_nhwc_hwcf {dilations = dense<1> : vector<2xi64>, strides = dense<2> : vector<2xi64>}
      ins(%x, %w : tensor<2x77x85x19xf32>, tensor<5x5x19x53xf32>) outs(%zeros : tensor<2x37x41x53xf32>) -> tensor<2x37x41x53xf32>
  return %out : tensor<2x37x41x53xf32>
}
