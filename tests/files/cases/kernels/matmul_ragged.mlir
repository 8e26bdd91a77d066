// A 67x131 by 131x83 matrix product.
// OPT:
// NATIVE
// OPT: --fast-math --emit cf
// NATIVE
func.func @matmul_ragged(
    %lhs: tensor<67x131xf32> {bufferization.writable = false},
    %rhs: tensor<131x83xf32> {bufferization.writable = false}) -> tensor<67x83xf32> {
  %0 = arith.constant 0.0 : f32
  %1 = tensor.empty() : tensor<67x83xf32>
  %2 = linalg.fill ins(%0 : f32) outs(%1 : tensor<67x83xf32>) -> tensor<67x83xf32>
  %3 = linalg.matmul ins(%lhs, %rhs : tensor<67x131xf32>, tensor<131x83xf32>) outs(%2 : tensor<67x83xf32>) -> tensor<67x83xf32>
  return %3 : tensor<67x83xf32>
}
