// Each of the nine loads for one row lies across two cache lines, so rows share theirs.
// NO-RUN: too large
// OPT: --target avx512 --emit tensor
// HAS: nestegg.kernel = array<i64: 16, 1, 1, 0, 16, 0>
!wide = tensor<256x8192xf32>
!result = tensor<254x8192xf32>
func.func @split_loads(%x: tensor<256x8194xf32>) -> !result {
  %left = tensor.extract_slice %x[0, 0] [256, 8192] [1, 1] : tensor<256x8194xf32> to !wide
  %middle = tensor.extract_slice %x[0, 1] [256, 8192] [1, 1] : tensor<256x8194xf32> to !wide
  %right = tensor.extract_slice %x[0, 2] [256, 8192] [1, 1] : tensor<256x8194xf32> to !wide
  %pair = arith.addf %left, %middle : !wide
  %across = arith.addf %pair, %right : !wide
  %above = tensor.extract_slice %across[0, 0] [254, 8192] [1, 1] : !wide to !result
  %level = tensor.extract_slice %across[1, 0] [254, 8192] [1, 1] : !wide to !result
  %below = tensor.extract_slice %across[2, 0] [254, 8192] [1, 1] : !wide to !result
  %two = arith.addf %above, %level : !result
  %three = arith.addf %two, %below : !result
  return %three : !result
}
