// A planar convolution runs its lanes along the filters.
// OPT: --fast-math
// HAS tensor: nestegg.kernel = array<i64: 8, 1, 2, 3,
// NATIVE
// OPT: --target ../tiny_caches.json
// NOT: math.fma
func.func @planar(%x: tensor<2x6x9x11xf32>, %w: tensor<16x6x3x3xf32>, %bias: tensor<16xf32>) -> tensor<2x16x4x5xf32> {
  %empty = tensor.empty() : tensor<2x16x4x5xf32>
  %start = linalg.broadcast ins(%bias : tensor<16xf32>) outs(%empty : tensor<2x16x4x5xf32>) dimensions = [0, 2, 3]
  %out = linalg.conv_2d_nchw_fchw {dilations = dense<1> : vector<2xi64>, strides = dense<2> : vector<2xi64>}
      ins(%x, %w : tensor<2x6x9x11xf32>, tensor<16x6x3x3xf32>) outs(%start : tensor<2x16x4x5xf32>) -> tensor<2x16x4x5xf32>
  return %out : tensor<2x16x4x5xf32>
}

// -----

// Constant filters are laid out for that at compile time.
// OPT: --fast-math
// NOT tensor: tensor<8x3x2x2xf32>
// HAS tensor: > : tensor<3x2x2x8xf32>
func.func @constant_filters(%x: tensor<1x3x10x10xf32>, %bias: tensor<8xf32>) -> tensor<1x8x5x5xf32> {
  %w = arith.constant dense<[[[[-5.0, 2.0], [-2.0, 5.0]], [[1.0, -3.0], [4.0, 0.0]], [[-4.0, 3.0], [-1.0, -5.0]]],
    [[[2.0, -2.0], [5.0, 1.0]], [[-3.0, 4.0], [0.0, -4.0]], [[3.0, -1.0], [-5.0, 2.0]]], [[[-2.0, 5.0], [1.0, -3.0]],
    [[4.0, 0.0], [-4.0, 3.0]], [[-1.0, -5.0], [2.0, -2.0]]], [[[5.0, 1.0], [-3.0, 4.0]], [[0.0, -4.0], [3.0, -1.0]],
    [[-5.0, 2.0], [-2.0, 5.0]]], [[[1.0, -3.0], [4.0, 0.0]], [[-4.0, 3.0], [-1.0, -5.0]], [[2.0, -2.0], [5.0, 1.0]]],
    [[[-3.0, 4.0], [0.0, -4.0]], [[3.0, -1.0], [-5.0, 2.0]], [[-2.0, 5.0], [1.0, -3.0]]], [[[4.0, 0.0], [-4.0, 3.0]],
    [[-1.0, -5.0], [2.0, -2.0]], [[5.0, 1.0], [-3.0, 4.0]]], [[[0.0, -4.0], [3.0, -1.0]], [[-5.0, 2.0], [-2.0, 5.0]],
    [[1.0, -3.0], [4.0, 0.0]]]]> : tensor<8x3x2x2xf32>
  %empty = tensor.empty() : tensor<1x8x5x5xf32>
  %start = linalg.broadcast ins(%bias : tensor<8xf32>) outs(%empty : tensor<1x8x5x5xf32>) dimensions = [0, 2, 3]
  %out = linalg.conv_2d_nchw_fchw {dilations = dense<1> : vector<2xi64>, strides = dense<2> : vector<2xi64>}
      ins(%x, %w : tensor<1x3x10x10xf32>, tensor<8x3x2x2xf32>) outs(%start : tensor<1x8x5x5xf32>) -> tensor<1x8x5x5xf32>
  return %out : tensor<1x8x5x5xf32>
}

// -----

// The transposed constant becomes one panel after another.
// OPT: --target ../tiny_caches.json
// HAS tensor: > : tensor<4x5x4xf32>
// NOT tensor: tensor<16x5xf32>
// NATIVE
// OPT: --target ../tiny_caches.json --without packing
// HAS tensor: tensor<16x5xf32>
func.func @constant_panels(%x: tensor<13x5xf32>) -> tensor<13x16xf32> {
  %w = arith.constant dense<[[-5.0, 2.0, -2.0, 5.0, 1.0], [-3.0, 4.0, 0.0, -4.0, 3.0], [-1.0, -5.0, 2.0, -2.0, 5.0],
    [1.0, -3.0, 4.0, 0.0, -4.0], [3.0, -1.0, -5.0, 2.0, -2.0], [5.0, 1.0, -3.0, 4.0, 0.0], [-4.0, 3.0, -1.0, -5.0,
    2.0], [-2.0, 5.0, 1.0, -3.0, 4.0], [0.0, -4.0, 3.0, -1.0, -5.0], [2.0, -2.0, 5.0, 1.0, -3.0], [4.0, 0.0, -4.0,
    3.0, -1.0], [-5.0, 2.0, -2.0, 5.0, 1.0], [-3.0, 4.0, 0.0, -4.0, 3.0], [-1.0, -5.0, 2.0, -2.0, 5.0], [1.0, -3.0,
    4.0, 0.0, -4.0], [3.0, -1.0, -5.0, 2.0, -2.0]]> : tensor<16x5xf32>
  %empty = tensor.empty() : tensor<5x16xf32>
  %t = linalg.transpose ins(%w : tensor<16x5xf32>) outs(%empty : tensor<5x16xf32>) permutation = [1, 0]
  %z_value = arith.constant 0.0 : f32
  %z_empty = tensor.empty() : tensor<13x16xf32>
  %z = linalg.fill ins(%z_value : f32) outs(%z_empty : tensor<13x16xf32>) -> tensor<13x16xf32>
  %out = linalg.matmul ins(%x, %t : tensor<13x5xf32>, tensor<5x16xf32>) outs(%z : tensor<13x16xf32>) -> tensor<13x16xf32>
  return %out : tensor<13x16xf32>
}

// -----

// An argument's panels are filled when the program runs.
// OPT: --target ../tiny_caches.json
// NOT tensor: tensor<4x5x4xf32>
func.func @no_constant_panels(%x: tensor<13x5xf32>, %w: tensor<5x16xf32>) -> tensor<13x16xf32> {
  %z_value = arith.constant 0.0 : f32
  %z_empty = tensor.empty() : tensor<13x16xf32>
  %z = linalg.fill ins(%z_value : f32) outs(%z_empty : tensor<13x16xf32>) -> tensor<13x16xf32>
  %out = linalg.matmul ins(%x, %w : tensor<13x5xf32>, tensor<5x16xf32>) outs(%z : tensor<13x16xf32>) -> tensor<13x16xf32>
  return %out : tensor<13x16xf32>
}

// -----

// Every other element is loaded as two vectors, the second of which ends at the row's end.
// OPT:
// HAS: vector.shuffle
// NATIVE
func.func @pool(%x: tensor<1x2x5x33xf32>) -> tensor<1x2x2x16xf32> {
  %z_value = arith.constant 0xFF800000 : f32
  %z_empty = tensor.empty() : tensor<1x2x2x16xf32>
  %z = linalg.fill ins(%z_value : f32) outs(%z_empty : tensor<1x2x2x16xf32>) -> tensor<1x2x2x16xf32>
  %window = tensor.empty() : tensor<3x3xf32>
  %out = linalg.pooling_nchw_max {dilations = dense<1> : vector<2xi64>, strides = dense<2> : vector<2xi64>}
      ins(%x, %window : tensor<1x2x5x33xf32>, tensor<3x3xf32>) outs(%z : tensor<1x2x2x16xf32>) -> tensor<1x2x2x16xf32>
  return %out : tensor<1x2x2x16xf32>
}
