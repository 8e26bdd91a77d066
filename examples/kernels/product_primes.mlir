// A matrix product whose sizes are primes.
// Multiply-adds: 253775383
func.func @product_primes(
    %x: tensor<769x331xf32> {bufferization.writable = false},
    %y: tensor<331x997xf32> {bufferization.writable = false}) -> tensor<769x997xf32> {
  %zeros_value = arith.constant 0.0 : f32
  %zeros_empty = tensor.empty() : tensor<769x997xf32>
  %zeros = linalg.fill ins(%zeros_value : f32) outs(%zeros_empty : tensor<769x997xf32>) -> tensor<769x997xf32>
  %out = linalg.matmul ins(%x, %y : tensor<769x331xf32>, tensor<331x997xf32>)
      outs(%zeros : tensor<769x997xf32>) -> tensor<769x997xf32>
  return %out : tensor<769x997xf32>
}
