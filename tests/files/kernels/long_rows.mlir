// Passes over the same rows take as many at once as the first cache keeps.
// NO-RUN: too large
// OPT: --fast-math --emit tensor
// HAS: tensor<2x800xf32>
func.func @centre(%x: tensor<3000x800xf32>, %y: tensor<3000x800xf32>) -> tensor<3000x800xf32> {
  %zeros = arith.constant dense<0.0> : tensor<3000xf32>
  %empty = tensor.empty() : tensor<3000x800xf32>
  %both = linalg.add ins(%x, %y : tensor<3000x800xf32>, tensor<3000x800xf32>) outs(%empty : tensor<3000x800xf32>) -> tensor<3000x800xf32>
  %sums = linalg.reduce { arith.addf } ins(%both : tensor<3000x800xf32>) outs(%zeros : tensor<3000xf32>) dimensions = [1]
  %wide = linalg.broadcast ins(%sums : tensor<3000xf32>) outs(%empty : tensor<3000x800xf32>) dimensions = [1]
  %centred = linalg.sub ins(%both, %wide : tensor<3000x800xf32>, tensor<3000x800xf32>) outs(%empty : tensor<3000x800xf32>) -> tensor<3000x800xf32>
  return %centred : tensor<3000x800xf32>
}
