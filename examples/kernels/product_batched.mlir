// Many small products, with the right operands transposed.
// Multiply-adds: 9105293
func.func @product_batched(
    %x: tensor<97x43x59xf32> {bufferization.writable = false},
    %y: tensor<97x37x59xf32> {bufferization.writable = false}) -> tensor<97x43x37xf32> {
  %zeros_value = arith.constant 0.0 : f32
  %zeros_empty = tensor.empty() : tensor<97x43x37xf32>
  %zeros = linalg.fill ins(%zeros_value : f32) outs(%zeros_empty : tensor<97x43x37xf32>) -> tensor<97x43x37xf32>
  %product = linalg.generic {
      indexing_maps = [affine_map<(n, i, j, k) -> (n, i, k)>, affine_map<(n, i, j, k) -> (n, j, k)>, affine_map<(n, i, j, k) -> (n, i, j)>],
      iterator_types = ["parallel", "parallel", "parallel", "reduction"]}
      ins(%x, %y : tensor<97x43x59xf32>, tensor<97x37x59xf32>)
      outs(%zeros : tensor<97x43x37xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %p = arith.mulf %a, %b : f32
    %r = arith.addf %o, %p : f32
    linalg.yield %r : f32
  } -> tensor<97x43x37xf32>
  return %product : tensor<97x43x37xf32>
}
