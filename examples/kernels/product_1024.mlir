// A square matrix product.
// Multiply-adds: 1073741824
func.func @product_1024(
    %x: tensor<1024x1024xf32> {bufferization.writable = false},
    %y: tensor<1024x1024xf32> {bufferization.writable = false}) -> tensor<1024x1024xf32> {
  %zeros_value = arith.constant 0.0 : f32
  %zeros_empty = tensor.empty() : tensor<1024x1024xf32>
  %zeros = linalg.fill ins(%zeros_value : f32) outs(%zeros_empty : tensor<1024x1024xf32>) -> tensor<1024x1024xf32>
  %out = linalg.matmul ins(%x, %y : tensor<1024x1024xf32>, tensor<1024x1024xf32>)
      outs(%zeros : tensor<1024x1024xf32>) -> tensor<1024x1024xf32>
  return %out : tensor<1024x1024xf32>
}
