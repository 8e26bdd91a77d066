// A bias and ReLU are applied to the accumulators, so each tile is stored once.
// OPT:
// ORDER: arith.mulf ; arith.maximumf ; vector.store ; arith.mulf ; arith.maximumf
// NATIVE
// OPT: --without overlap-remainder
// ORDER: arith.mulf ; arith.maximumf ; vector.maskedstore ; arith.mulf ; arith.maximumf
// NATIVE
func.func @bias_relu(%x: tensor<11x9xf32>, %w: tensor<9x21xf32>, %y: tensor<21xf32>) -> tensor<11x21xf32> {
  %z_value = arith.constant 0.0 : f32
  %z_empty = tensor.empty() : tensor<11x21xf32>
  %z = linalg.fill ins(%z_value : f32) outs(%z_empty : tensor<11x21xf32>) -> tensor<11x21xf32>
  %p = linalg.matmul ins(%x, %w : tensor<11x9xf32>, tensor<9x21xf32>) outs(%z : tensor<11x21xf32>) -> tensor<11x21xf32>
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<11x21xf32>
  %out = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%p, %y : tensor<11x21xf32>, tensor<21xf32>) outs(%empty : tensor<11x21xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %s = arith.addf %a, %b : f32
    %r = arith.maximumf %s, %zero : f32
    linalg.yield %r : f32
  } -> tensor<11x21xf32>
  return %out : tensor<11x21xf32>
}

// -----

// OPT:
// ORDER: arith.mulf ; arith.subf ; arith.mulf ; arith.subf
func.func @residual(%x: tensor<11x9xf32>, %w: tensor<9x21xf32>, %y: tensor<11x21xf32>) -> tensor<11x21xf32> {
  %z_value = arith.constant 0.0 : f32
  %z_empty = tensor.empty() : tensor<11x21xf32>
  %z = linalg.fill ins(%z_value : f32) outs(%z_empty : tensor<11x21xf32>) -> tensor<11x21xf32>
  %p = linalg.matmul ins(%x, %w : tensor<11x9xf32>, tensor<9x21xf32>) outs(%z : tensor<11x21xf32>) -> tensor<11x21xf32>
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<11x21xf32>
  %out = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%p, %y : tensor<11x21xf32>, tensor<11x21xf32>) outs(%empty : tensor<11x21xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %r = arith.subf %b, %a : f32
    linalg.yield %r : f32
  } -> tensor<11x21xf32>
  return %out : tensor<11x21xf32>
}

// -----

// A transposed operand needs a tile of its own.
// OPT:
// HAS: vector.shuffle
func.func @transposed(%x: tensor<11x9xf32>, %w: tensor<9x21xf32>, %y: tensor<21x11xf32>) -> tensor<11x21xf32> {
  %z_value = arith.constant 0.0 : f32
  %z_empty = tensor.empty() : tensor<11x21xf32>
  %z = linalg.fill ins(%z_value : f32) outs(%z_empty : tensor<11x21xf32>) -> tensor<11x21xf32>
  %p = linalg.matmul ins(%x, %w : tensor<11x9xf32>, tensor<9x21xf32>) outs(%z : tensor<11x21xf32>) -> tensor<11x21xf32>
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<11x21xf32>
  %out = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%p, %y : tensor<11x21xf32>, tensor<21x11xf32>) outs(%empty : tensor<11x21xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %r = arith.subf %b, %a : f32
    linalg.yield %r : f32
  } -> tensor<11x21xf32>
  return %out : tensor<11x21xf32>
}
