// Softmax down the columns.
func.func @column_softmax(
    %x: tensor<1021x1543xf32> {bufferization.writable = false}) -> tensor<1021x1543xf32> {
  %lowest_value = arith.constant 0xFF800000 : f32
  %lowest_empty = tensor.empty() : tensor<1543xf32>
  %lowest = linalg.fill ins(%lowest_value : f32) outs(%lowest_empty : tensor<1543xf32>) -> tensor<1543xf32>
  %peak = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>],
      iterator_types = ["reduction", "parallel"]}
      ins(%x : tensor<1021x1543xf32>)
      outs(%lowest : tensor<1543xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.maximumf %a, %o : f32
    linalg.yield %r : f32
  } -> tensor<1543xf32>
  %scratch = tensor.empty() : tensor<1021x1543xf32>
  %powers = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%x, %peak : tensor<1021x1543xf32>, tensor<1543xf32>)
      outs(%scratch : tensor<1021x1543xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %d = arith.subf %a, %b : f32
    %r = math.exp %d : f32
    linalg.yield %r : f32
  } -> tensor<1021x1543xf32>
  %zeros_value = arith.constant 0.0 : f32
  %zeros_empty = tensor.empty() : tensor<1543xf32>
  %zeros = linalg.fill ins(%zeros_value : f32) outs(%zeros_empty : tensor<1543xf32>) -> tensor<1543xf32>
  %total = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>],
      iterator_types = ["reduction", "parallel"]}
      ins(%powers : tensor<1021x1543xf32>)
      outs(%zeros : tensor<1543xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.addf %a, %o : f32
    linalg.yield %r : f32
  } -> tensor<1543xf32>
  %shares = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%powers, %total : tensor<1021x1543xf32>, tensor<1543xf32>)
      outs(%scratch : tensor<1021x1543xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %r = arith.divf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<1021x1543xf32>
  return %shares : tensor<1021x1543xf32>
}
