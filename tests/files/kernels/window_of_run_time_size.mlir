// A window that may be empty has no span, so its load needs the size of the image.
// SHAPES: 2x3x9 4x3x3 2x4x7 | 1x1x4 1x1x1 1x1x4
func.func @convolve(%image: tensor<?x?x?xf32>, %filter: tensor<?x?x?xf32>, %init: tensor<?x?x?xf32>) -> tensor<?x?x?xf32> {
  %0 = linalg.conv_1d_ncw_fcw ins(%image, %filter : tensor<?x?x?xf32>, tensor<?x?x?xf32>) outs(%init : tensor<?x?x?xf32>) -> tensor<?x?x?xf32>
  return %0 : tensor<?x?x?xf32>
}
