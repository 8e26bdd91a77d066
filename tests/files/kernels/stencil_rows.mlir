// Rows of a register tile share the sums of the first pass, so the stencil takes several at once.
// NO-RUN: too large
// OPT: --emit tensor
// HAS @shared: nestegg.kernel = array<i64: 8, 1, 1, 0, 8, 0>
func.func @shared(%x: tensor<1026x1026xf32>) -> tensor<1024x1024xf32> {
  %left = tensor.extract_slice %x[0, 0] [1026, 1024] [1, 1] : tensor<1026x1026xf32> to tensor<1026x1024xf32>
  %right = tensor.extract_slice %x[0, 2] [1026, 1024] [1, 1] : tensor<1026x1026xf32> to tensor<1026x1024xf32>
  %across = arith.addf %left, %right : tensor<1026x1024xf32>
  %above = tensor.extract_slice %across[0, 0] [1024, 1024] [1, 1] : tensor<1026x1024xf32> to tensor<1024x1024xf32>
  %level = tensor.extract_slice %across[1, 0] [1024, 1024] [1, 1] : tensor<1026x1024xf32> to tensor<1024x1024xf32>
  %below = tensor.extract_slice %across[2, 0] [1024, 1024] [1, 1] : tensor<1026x1024xf32> to tensor<1024x1024xf32>
  %two = arith.addf %above, %level : tensor<1024x1024xf32>
  %three = arith.addf %two, %below : tensor<1024x1024xf32>
  return %three : tensor<1024x1024xf32>
}
