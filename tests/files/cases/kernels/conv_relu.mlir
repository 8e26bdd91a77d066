// 3x3 convolution, bias and ReLU.
// OPT:
// NATIVE
// OPT: --fast-math --emit cf
// NATIVE
func.func @conv_relu(
    %x: tensor<1x23x23x5xf32> {bufferization.writable = false},
    %w: tensor<3x3x5x19xf32> {bufferization.writable = false},
    %bias: tensor<19xf32> {bufferization.writable = false}) -> tensor<1x11x11x19xf32> {
  %0 = arith.constant 0.0 : f32
  %1 = tensor.empty() : tensor<1x11x11x19xf32>
  %2 = linalg.fill ins(%0 : f32) outs(%1 : tensor<1x11x11x19xf32>) -> tensor<1x11x11x19xf32>
  %3 = linalg.conv_2d_nhwc_hwcf {dilations = dense<1> : tensor<2xi64>, strides = dense<2> : tensor<2xi64>} ins(%x, %w : tensor<1x23x23x5xf32>, tensor<3x3x5x19xf32>) outs(%2 : tensor<1x11x11x19xf32>) -> tensor<1x11x11x19xf32>
  %4 = tensor.empty() : tensor<1x11x11x19xf32>
  %5 = linalg.generic {indexing_maps = [affine_map<(n, h, w, c) -> (n, h, w, c)>, affine_map<(n, h, w, c) -> (c)>, affine_map<(n, h, w, c) -> (n, h, w, c)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%3, %bias : tensor<1x11x11x19xf32>, tensor<19xf32>) outs(%4 : tensor<1x11x11x19xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %r = arith.addf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<1x11x11x19xf32>
  %6 = arith.constant 0.0 : f32
  %7 = tensor.empty() : tensor<1x11x11x19xf32>
  %8 = linalg.generic {indexing_maps = [affine_map<(n, h, w, c) -> (n, h, w, c)>, affine_map<(n, h, w, c) -> (n, h, w, c)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%5 : tensor<1x11x11x19xf32>) outs(%7 : tensor<1x11x11x19xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.maximumf %a, %6 : f32
    linalg.yield %r : f32
  } -> tensor<1x11x11x19xf32>
  return %8 : tensor<1x11x11x19xf32>
}
