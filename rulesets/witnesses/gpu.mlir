// A product of f16 may run on tensor cores.
func.func @product(%a: tensor<34x8xf16>, %b: tensor<8x3xf16>, %c: tensor<34x3xf32>) -> tensor<34x3xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<34x8xf16>, tensor<8x3xf16>) outs(%c : tensor<34x3xf32>) -> tensor<34x3xf32>
  return %r : tensor<34x3xf32>
}

// -----
// The filters of a planar convolution are the rows of a workgroup's tile.
func.func @planar(%x: tensor<1x2x4x4xf32>, %w: tensor<3x2x2x2xf32>, %c: tensor<1x3x3x3xf32>) -> tensor<1x3x3x3xf32> {
  %r = linalg.conv_2d_nchw_fchw ins(%x, %w : tensor<1x2x4x4xf32>, tensor<3x2x2x2xf32>) outs(%c : tensor<1x3x3x3xf32>) -> tensor<1x3x3x3xf32>
  return %r : tensor<1x3x3x3xf32>
}
