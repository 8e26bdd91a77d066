// One loop takes each row of tiles through both transforms and the product, so no transformed image is stored whole.
// NO-RUN: too large
// OPT: --fast-math --emit memref
// HAS: memref<6x6x12x48xf32>
// NOT: memref<6x6x12x12x48xf32>
func.func @rows(%image: tensor<1x50x50x48xf32>, %filters: tensor<3x3x48x48xf32>) -> tensor<1x48x48x48xf32> {
  %zeros = arith.constant dense<0.0> : tensor<1x48x48x48xf32>
  %sums = linalg.conv_2d_nhwc_hwcf ins(%image, %filters : tensor<1x50x50x48xf32>, tensor<3x3x48x48xf32>)
      outs(%zeros : tensor<1x48x48x48xf32>) -> tensor<1x48x48x48xf32>
  return %sums : tensor<1x48x48x48xf32>
}
