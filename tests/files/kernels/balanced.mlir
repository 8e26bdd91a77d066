// Threads take over one another's trips only where a trip takes far longer than claiming it.
// NO-RUN: too large
// OPT: --fast-math
// HAS tensor @long_trips: nestegg.balanced
// HAS @long_trips: schedule(dynamic)
// NOT @short_trips: schedule(dynamic)
// HAS @short_trips: schedule(static)
// OPT: --fast-math --threads 1
// NOT tensor: nestegg.balanced
func.func @long_trips(%x: tensor<600x900xf32>, %w: tensor<900x800xf32>, %y: tensor<600x800xf32>) -> tensor<600x800xf32> {
  %sums = linalg.matmul ins(%x, %w : tensor<600x900xf32>, tensor<900x800xf32>) outs(%y : tensor<600x800xf32>) -> tensor<600x800xf32>
  return %sums : tensor<600x800xf32>
}
func.func @short_trips(%x: tensor<600x900xf32>) -> tensor<600x900xf32> {
  %y = linalg.exp ins(%x : tensor<600x900xf32>) outs(%x : tensor<600x900xf32>) -> tensor<600x900xf32>
  return %y : tensor<600x900xf32>
}

// -----

// A rule can ask for it whatever it costs.
// SHAPES: 40x8 | 1x8 | 0x8
// OPT: --rules balanced.egg --target ../../../rulesets/tiny_caches.json
// HAS: schedule(dynamic)
// NOT: schedule(static)
// NATIVE
func.func @forced(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %y = linalg.square ins(%x : tensor<?x8xf32>) outs(%x : tensor<?x8xf32>) -> tensor<?x8xf32>
  return %y : tensor<?x8xf32>
}
