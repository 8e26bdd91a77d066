// Between the argument and the result all has its channels last, the tensor with two users too.
// OPT: --target ../tiny_caches.json
// HAS tensor: tensor<3x3x4xf32>
// NOT tensor: tensor<4x3x3xf32>
// NOT tensor: tensor<4x5x5xf32>
// NATIVE
// OPT: --target ../tiny_caches.json --fast-math
// NOT tensor: tensor<4x3x3xf32>
// OPT: --target ../tiny_caches.json --without layouts
// HAS tensor: tensor<4x3x3xf32>
func.func @residual_block(%x: tensor<1x2x6x6xf32>, %bias: tensor<4xf32>) -> tensor<4xf32> {
  %w = arith.constant dense<[[[[-5.0, 2.0], [-2.0, 5.0]], [[1.0, -3.0], [4.0, 0.0]]], [[[-4.0, 3.0], [-1.0, -5.0]], [[2.0, -2.0],
    [5.0, 1.0]]], [[[-3.0, 4.0], [0.0, -4.0]], [[3.0, -1.0], [-5.0, 2.0]]], [[[-2.0, 5.0], [1.0, -3.0]], [[4.0, 0.0], [-4.0,
    3.0]]]]> : tensor<4x2x2x2xf32>
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<1x4x3x3xf32>
  %start = linalg.broadcast ins(%bias : tensor<4xf32>) outs(%empty : tensor<1x4x3x3xf32>) dimensions = [0, 2, 3]
  %sums = linalg.conv_2d_nchw_fchw {dilations = dense<1> : vector<2xi64>, strides = dense<2> : vector<2xi64>}
      ins(%x, %w : tensor<1x2x6x6xf32>, tensor<4x2x2x2xf32>) outs(%start : tensor<1x4x3x3xf32>) -> tensor<1x4x3x3xf32>
  %active = linalg.map ins(%sums : tensor<1x4x3x3xf32>) outs(%empty : tensor<1x4x3x3xf32>) (%a: f32, %o: f32) {
    %size = math.absf %a : f32
    %positive = arith.cmpf ugt, %a, %zero : f32
    %r = arith.select %positive, %size, %zero : f32
    linalg.yield %r : f32
  }
  %padded = tensor.pad %active low[0, 0, 1, 1] high[0, 0, 1, 1] {
  ^bb0(%i: index, %j: index, %k: index, %l: index):
    tensor.yield %zero : f32
  } : tensor<1x4x3x3xf32> to tensor<1x4x5x5xf32>
  %window = tensor.empty() : tensor<3x3xf32>
  %pooled = linalg.pooling_nchw_sum {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>}
      ins(%padded, %window : tensor<1x4x5x5xf32>, tensor<3x3xf32>) outs(%active : tensor<1x4x3x3xf32>) -> tensor<1x4x3x3xf32>
  %total = linalg.reduce { arith.addf } ins(%pooled : tensor<1x4x3x3xf32>) outs(%bias : tensor<4xf32>) dimensions = [0, 2, 3]
  return %total : tensor<4xf32>
}

// -----

// The pad of an argument is transposed for a depthwise convolution, in a batch of any size.
// SHAPES: 2x4x4x4 2x4x2x2 | 0x4x4x4 0x4x2x2
// OPT: --target ../tiny_caches.json
// NATIVE
// OPT: --scramble 1
// OPT: --scramble 2
func.func @depthwise(%x: tensor<?x4x4x4xf32>, %start: tensor<?x4x2x2xf32>) -> tensor<?x4x2x2xf32> {
  %w = arith.constant dense<[[[-5.0, 2.0, -2.0], [5.0, 1.0, -3.0], [4.0, 0.0, -4.0]], [[3.0, -1.0, -5.0], [2.0, -2.0, 5.0], [1.0,
    -3.0, 4.0]], [[0.0, -4.0, 3.0], [-1.0, -5.0, 2.0], [-2.0, 5.0, 1.0]], [[-3.0, 4.0, 0.0], [-4.0, 3.0, -1.0], [-5.0, 2.0,
    -2.0]]]> : tensor<4x3x3xf32>
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 0, 1, 1] high[0, 0, 1, 1] {
  ^bb0(%i: index, %j: index, %k: index, %l: index):
    tensor.yield %zero : f32
  } : tensor<?x4x4x4xf32> to tensor<?x4x6x6xf32>
  %sums = linalg.depthwise_conv_2d_nchw_chw {dilations = dense<1> : vector<2xi64>, strides = dense<2> : vector<2xi64>}
      ins(%padded, %w : tensor<?x4x6x6xf32>, tensor<4x3x3xf32>) outs(%start : tensor<?x4x2x2xf32>) -> tensor<?x4x2x2xf32>
  return %sums : tensor<?x4x2x2xf32>
}

// -----

// Winograd's tiles are offered, and cost more than they save with so few channels.
// OPT: --fast-math
// NOT tensor: scf.if
func.func @few_channels(%x: tensor<1x6x6x2xf32>, %start: tensor<1x6x6x2xf32>) -> tensor<1x6x6x2xf32> {
  %w = arith.constant dense<[[[[-5.0, 2.0], [-2.0, 5.0]], [[1.0, -3.0], [4.0, 0.0]], [[-4.0, 3.0], [-1.0, -5.0]]], [[[2.0, -2.0],
    [5.0, 1.0]], [[-3.0, 4.0], [0.0, -4.0]], [[3.0, -1.0], [-5.0, 2.0]]], [[[-2.0, 5.0], [1.0, -3.0]], [[4.0, 0.0], [-4.0, 3.0]],
    [[-1.0, -5.0], [2.0, -2.0]]]]> : tensor<3x3x2x2xf32>
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%i: index, %j: index, %k: index, %l: index):
    tensor.yield %zero : f32
  } : tensor<1x6x6x2xf32> to tensor<1x8x8x2xf32>
  %sums = linalg.conv_2d_nhwc_hwcf {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>}
      ins(%padded, %w : tensor<1x8x8x2xf32>, tensor<3x3x2x2xf32>) outs(%start : tensor<1x6x6x2xf32>) -> tensor<1x6x6x2xf32>
  return %sums : tensor<1x6x6x2xf32>
}

// -----

// Filters that are not constants are transformed when the program runs.
// OPT: --fast-math
func.func @given_filters(%x: tensor<1x6x6x2xf32>, %w: tensor<3x3x2x2xf32>, %start: tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32> {
  %sums = linalg.conv_2d_nhwc_hwcf ins(%x, %w : tensor<1x6x6x2xf32>, tensor<3x3x2x2xf32>) outs(%start : tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
  return %sums : tensor<1x4x4x2xf32>
}

// -----

// They are not offered under a stride.
// OPT: --fast-math --scramble 1
// NOT tensor: scf.if
func.func @strided(%x: tensor<1x7x7x2xf32>, %start: tensor<1x3x3x2xf32>) -> tensor<1x3x3x2xf32> {
  %w = arith.constant dense<[[[[-5.0, 2.0], [-2.0, 5.0]], [[1.0, -3.0], [4.0, 0.0]], [[-4.0, 3.0], [-1.0, -5.0]]], [[[2.0, -2.0],
    [5.0, 1.0]], [[-3.0, 4.0], [0.0, -4.0]], [[3.0, -1.0], [-5.0, 2.0]]], [[[-2.0, 5.0], [1.0, -3.0]], [[4.0, 0.0], [-4.0, 3.0]],
    [[-1.0, -5.0], [2.0, -2.0]]]]> : tensor<3x3x2x2xf32>
  %sums = linalg.conv_2d_nhwc_hwcf {dilations = dense<1> : vector<2xi64>, strides = dense<2> : vector<2xi64>}
      ins(%x, %w : tensor<1x7x7x2xf32>, tensor<3x3x2x2xf32>) outs(%start : tensor<1x3x3x2xf32>) -> tensor<1x3x3x2xf32>
  return %sums : tensor<1x3x3x2xf32>
}

// -----

// The parts of a concatenation are computed inside it, with their channels last.
// OPT: --target ../tiny_caches.json
// HAS tensor: tensor<3x3x8xf32>
// NOT tensor: tensor<8x3x3xf32>
func.func @concatenation(%x: tensor<1x2x6x6xf32>, %bias: tensor<4xf32>, %start: tensor<8xf32>) -> tensor<8xf32> {
  %w = arith.constant dense<[[[[-5.0, 2.0], [-2.0, 5.0]], [[1.0, -3.0], [4.0, 0.0]]], [[[-4.0, 3.0], [-1.0, -5.0]], [[2.0, -2.0],
    [5.0, 1.0]]], [[[-3.0, 4.0], [0.0, -4.0]], [[3.0, -1.0], [-5.0, 2.0]]], [[[-2.0, 5.0], [1.0, -3.0]], [[4.0, 0.0], [-4.0,
    3.0]]]]> : tensor<4x2x2x2xf32>
  %empty = tensor.empty() : tensor<1x4x3x3xf32>
  %biases = linalg.broadcast ins(%bias : tensor<4xf32>) outs(%empty : tensor<1x4x3x3xf32>) dimensions = [0, 2, 3]
  %sums = linalg.conv_2d_nchw_fchw {dilations = dense<1> : vector<2xi64>, strides = dense<2> : vector<2xi64>}
      ins(%x, %w : tensor<1x2x6x6xf32>, tensor<4x2x2x2xf32>) outs(%biases : tensor<1x4x3x3xf32>) -> tensor<1x4x3x3xf32>
  %sizes = math.absf %sums : tensor<1x4x3x3xf32>
  %both = tensor.concat dim(1) %sums, %sizes : (tensor<1x4x3x3xf32>, tensor<1x4x3x3xf32>) -> tensor<1x8x3x3xf32>
  %total = linalg.reduce { arith.addf } ins(%both : tensor<1x8x3x3xf32>) outs(%start : tensor<8xf32>) dimensions = [0, 2, 3]
  return %total : tensor<8xf32>
}
