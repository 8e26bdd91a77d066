// An importer's broadcast of a run-time size is a view.
// SHAPES: 1 1x8 | 2 2x8 | 5 5x8 | 0 0x8
// OPT: --emit tensor
// NOT: tensor.extract %
func.func @same_size(%x: tensor<?xf32>, %y: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %rows = tensor.dim %x, %c0 : tensor<?xf32>
  %empty = tensor.empty(%rows) : tensor<?x8xf32>
  %spread = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]} outs(%empty : tensor<?x8xf32>) {
  ^bb0(%old: f32):
    %row = linalg.index 0 : index
    %is_one = arith.cmpi eq, %rows, %c1 : index
    %at = arith.select %is_one, %c0, %row : index
    %element = tensor.extract %x[%at] : tensor<?xf32>
    linalg.yield %element : f32
  } -> tensor<?x8xf32>
  return %spread : tensor<?x8xf32>
}

// -----

// It is not if the subscript may be 0 in a later trip.
// SHAPES: 1 1x8 | 2 2x8 | 5 5x8
// OPT: --emit tensor
// HAS @other_number: tensor.extract %
// HAS @other_test: tensor.extract %
func.func @other_number(%x: tensor<?xf32>, %y: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %rows = tensor.dim %x, %c0 : tensor<?xf32>
  %empty = tensor.empty(%rows) : tensor<?x8xf32>
  %spread = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]} outs(%empty : tensor<?x8xf32>) {
  ^bb0(%old: f32):
    %row = linalg.index 0 : index
    %is_one = arith.cmpi eq, %rows, %c2 : index
    %at = arith.select %is_one, %c0, %row : index
    %element = tensor.extract %x[%at] : tensor<?xf32>
    linalg.yield %element : f32
  } -> tensor<?x8xf32>
  return %spread : tensor<?x8xf32>
}
func.func @other_test(%x: tensor<?xf32>, %y: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %rows = tensor.dim %x, %c0 : tensor<?xf32>
  %empty = tensor.empty(%rows) : tensor<?x8xf32>
  %spread = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]} outs(%empty : tensor<?x8xf32>) {
  ^bb0(%old: f32):
    %row = linalg.index 0 : index
    %is_one = arith.cmpi ne, %rows, %c1 : index
    %at = arith.select %is_one, %c0, %row : index
    %element = tensor.extract %x[%at] : tensor<?xf32>
    linalg.yield %element : f32
  } -> tensor<?x8xf32>
  return %spread : tensor<?x8xf32>
}

// -----

// Nor if the loop has another size.
// SHAPES: 1 4x8 | 4 4x8
// OPT: --emit tensor
// HAS: tensor.extract %
func.func @other_size(%x: tensor<?xf32>, %y: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %rows = tensor.dim %x, %c0 : tensor<?xf32>
  %empty = tensor.empty(%rows) : tensor<?x8xf32>
  %spread = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]} outs(%y : tensor<?x8xf32>) {
  ^bb0(%old: f32):
    %row = linalg.index 0 : index
    %is_one = arith.cmpi eq, %rows, %c1 : index
    %at = arith.select %is_one, %c0, %row : index
    %element = tensor.extract %x[%at] : tensor<?xf32>
    linalg.yield %element : f32
  } -> tensor<?x8xf32>
  return %spread : tensor<?x8xf32>
}
