// (A B) C, where A B is large and B C is small.
func.func @chain(%a: tensor<2048x32xf32>, %b: tensor<32x2048xf32>, %c: tensor<2048x32xf32>) -> tensor<2048x32xf32> {
  %zero = arith.constant 0.0 : f32
  %ab_empty = tensor.empty() : tensor<2048x2048xf32>
  %ab_zero = linalg.fill ins(%zero : f32) outs(%ab_empty : tensor<2048x2048xf32>) -> tensor<2048x2048xf32>
  %ab = linalg.matmul ins(%a, %b : tensor<2048x32xf32>, tensor<32x2048xf32>)
                      outs(%ab_zero : tensor<2048x2048xf32>) -> tensor<2048x2048xf32>
  %abc_empty = tensor.empty() : tensor<2048x32xf32>
  %abc_zero = linalg.fill ins(%zero : f32) outs(%abc_empty : tensor<2048x32xf32>) -> tensor<2048x32xf32>
  %abc = linalg.matmul ins(%ab, %c : tensor<2048x2048xf32>, tensor<2048x32xf32>)
                       outs(%abc_zero : tensor<2048x32xf32>) -> tensor<2048x32xf32>
  return %abc : tensor<2048x32xf32>
}
