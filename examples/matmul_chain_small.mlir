// Chains that are small enough to interpret many times.
func.func @floats(%a: tensor<7x2xf32>, %b: tensor<2x9xf32>, %c: tensor<9x3xf32>) -> tensor<7x3xf32> {
  %zero = arith.constant 0.0 : f32
  %ab_empty = tensor.empty() : tensor<7x9xf32>
  %ab_zero = linalg.fill ins(%zero : f32) outs(%ab_empty : tensor<7x9xf32>) -> tensor<7x9xf32>
  %ab = linalg.matmul ins(%a, %b : tensor<7x2xf32>, tensor<2x9xf32>)
                      outs(%ab_zero : tensor<7x9xf32>) -> tensor<7x9xf32>
  %abc_empty = tensor.empty() : tensor<7x3xf32>
  %abc_zero = linalg.fill ins(%zero : f32) outs(%abc_empty : tensor<7x3xf32>) -> tensor<7x3xf32>
  %abc = linalg.matmul ins(%ab, %c : tensor<7x9xf32>, tensor<9x3xf32>)
                       outs(%abc_zero : tensor<7x3xf32>) -> tensor<7x3xf32>
  return %abc : tensor<7x3xf32>
}

func.func @integers(%a: tensor<7x2xi32>, %b: tensor<2x9xi32>, %c: tensor<9x3xi32>) -> tensor<7x3xi32> {
  %zero = arith.constant 0 : i32
  %ab_empty = tensor.empty() : tensor<7x9xi32>
  %ab_zero = linalg.fill ins(%zero : i32) outs(%ab_empty : tensor<7x9xi32>) -> tensor<7x9xi32>
  %ab = linalg.matmul ins(%a, %b : tensor<7x2xi32>, tensor<2x9xi32>)
                      outs(%ab_zero : tensor<7x9xi32>) -> tensor<7x9xi32>
  %abc_empty = tensor.empty() : tensor<7x3xi32>
  %abc_zero = linalg.fill ins(%zero : i32) outs(%abc_empty : tensor<7x3xi32>) -> tensor<7x3xi32>
  %abc = linalg.matmul ins(%ab, %c : tensor<7x9xi32>, tensor<9x3xi32>)
                       outs(%abc_zero : tensor<7x3xi32>) -> tensor<7x3xi32>
  return %abc : tensor<7x3xi32>
}
