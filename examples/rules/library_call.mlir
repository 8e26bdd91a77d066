// With library_call.egg, @layer calls @gemm. Its body stands in for a library's, so that `check` can run it;
// without one, the function is declared, and `build` gives its prototype.
func.func private @gemm(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>, %c: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x?xf32>) outs(%c : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

func.func @layer(%x: tensor<24x40xf32>, %w: tensor<40x24xf32>, %bias: tensor<24x24xf32>) -> tensor<24x24xf32> {
  %y = linalg.matmul ins(%x, %w : tensor<24x40xf32>, tensor<40x24xf32>) outs(%bias : tensor<24x24xf32>) -> tensor<24x24xf32>
  %r = math.absf %y : tensor<24x24xf32>
  return %r : tensor<24x24xf32>
}
