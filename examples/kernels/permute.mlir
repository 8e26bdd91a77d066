// Channels moved from last to first, and scaled.
func.func @permute(
    %x: tensor<7x131x127x35xf32> {bufferization.writable = false}) -> tensor<7x35x131x127xf32> {
  %half = arith.constant 0.5 : f32
  %result = tensor.empty() : tensor<7x35x131x127xf32>
  %moved = linalg.generic {
      indexing_maps = [affine_map<(n, c, h, w) -> (n, h, w, c)>, affine_map<(n, c, h, w) -> (n, c, h, w)>],
      iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%x : tensor<7x131x127x35xf32>)
      outs(%result : tensor<7x35x131x127xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.mulf %a, %half : f32
    linalg.yield %r : f32
  } -> tensor<7x35x131x127xf32>
  return %moved : tensor<7x35x131x127xf32>
}
