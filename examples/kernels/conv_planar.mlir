// A padded, strided convolution over planar channels, and ReLU.
// Multiply-adds: 57802752
func.func @conv_planar(
    %image: tensor<1x64x56x56xf32> {bufferization.writable = false},
    %weights: tensor<128x64x3x3xf32> {bufferization.writable = false}) -> tensor<1x128x28x28xf32> {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %image low[0, 0, 1, 1] high[0, 0, 1, 1] {
  ^bb0(%n: index, %c: index, %h: index, %w: index):
    tensor.yield %zero : f32
  } : tensor<1x64x56x56xf32> to tensor<1x64x58x58xf32>
  %zeros_value = arith.constant 0.0 : f32
  %zeros_empty = tensor.empty() : tensor<1x128x28x28xf32>
  %zeros = linalg.fill ins(%zeros_value : f32) outs(%zeros_empty : tensor<1x128x28x28xf32>) -> tensor<1x128x28x28xf32>
  %sums = linalg.conv_2d_nchw_fchw {dilations = dense<1> : tensor<2xi64>, strides = dense<2> : tensor<2xi64>}
      ins(%padded, %weights : tensor<1x64x58x58xf32>, tensor<128x64x3x3xf32>)
      outs(%zeros : tensor<1x128x28x28xf32>) -> tensor<1x128x28x28xf32>
  %result = tensor.empty() : tensor<1x128x28x28xf32>
  %active = linalg.generic {
      indexing_maps = [affine_map<(n, c, h, w) -> (n, c, h, w)>, affine_map<(n, c, h, w) -> (n, c, h, w)>],
      iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%sums : tensor<1x128x28x28xf32>)
      outs(%result : tensor<1x128x28x28xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.maximumf %a, %zero : f32
    linalg.yield %r : f32
  } -> tensor<1x128x28x28xf32>
  return %active : tensor<1x128x28x28xf32>
}
