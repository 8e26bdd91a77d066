// A padded convolution over many channels of a 7x7 image, and ReLU.
// Multiply-adds: 28901376
func.func @conv_small_image(
    %image: tensor<1x256x7x7xf32> {bufferization.writable = false},
    %weights: tensor<256x256x3x3xf32> {bufferization.writable = false}) -> tensor<1x256x7x7xf32> {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %image low[0, 0, 1, 1] high[0, 0, 1, 1] {
  ^bb0(%n: index, %c: index, %h: index, %w: index):
    tensor.yield %zero : f32
  } : tensor<1x256x7x7xf32> to tensor<1x256x9x9xf32>
  %zeros_value = arith.constant 0.0 : f32
  %zeros_empty = tensor.empty() : tensor<1x256x7x7xf32>
  %zeros = linalg.fill ins(%zeros_value : f32) outs(%zeros_empty : tensor<1x256x7x7xf32>) -> tensor<1x256x7x7xf32>
  %sums = linalg.conv_2d_nchw_fchw {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>}
      ins(%padded, %weights : tensor<1x256x9x9xf32>, tensor<256x256x3x3xf32>)
      outs(%zeros : tensor<1x256x7x7xf32>) -> tensor<1x256x7x7xf32>
  %result = tensor.empty() : tensor<1x256x7x7xf32>
  %active = linalg.generic {
      indexing_maps = [affine_map<(n, c, h, w) -> (n, c, h, w)>, affine_map<(n, c, h, w) -> (n, c, h, w)>],
      iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%sums : tensor<1x256x7x7xf32>)
      outs(%result : tensor<1x256x7x7xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.maximumf %a, %zero : f32
    linalg.yield %r : f32
  } -> tensor<1x256x7x7xf32>
  return %active : tensor<1x256x7x7xf32>
}
