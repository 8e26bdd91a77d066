// A reduction in blocks starts from its fill in the first pass, and runs its epilogue in the last.
// The epilogue has no loops of its own, and there is one pass even over no terms.
// SHAPES: 2x7 7x16 | 2x4 4x16 | 2x0 0x16
// OPT: --emit cf
// COUNT 2: vector.store
// NATIVE
#all = affine_map<(i, j) -> (i, j)>
func.func @blocks(%a: memref<2x?xf32>, %b: memref<?x16xf32>) -> memref<2x16xf32> {
  %one = arith.constant 1.0 : f32
  %out = memref.alloc() : memref<2x16xf32>
  linalg.fill ins(%one : f32) outs(%out : memref<2x16xf32>)
  linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]} ins(%a, %b : memref<2x?xf32>, memref<?x16xf32>)
      outs(%out : memref<2x16xf32>) attrs = {nestegg.kernel = array<i64: 8, 1, 1, 0, 2, 4>} {
  ^bb0(%x: f32, %y: f32, %sum: f32):
    %term = arith.mulf %x, %y : f32
    %next = arith.addf %sum, %term : f32
    linalg.yield %next : f32
  }
  linalg.generic {indexing_maps = [#all], iterator_types = ["parallel", "parallel"]}
      outs(%out : memref<2x16xf32>) attrs = {nestegg.kernel = array<i64: 8, 1, 1, 1, 1, 0, 0, 0, 0, 0, 1>} {
  ^bb0(%sum: f32):
    %negated = arith.negf %sum : f32
    linalg.yield %negated : f32
  }
  return %out : memref<2x16xf32>
}

// -----

// An overlapping vector is right in place, and knows its own indices. One that is alone in its tile
// would read what the tile before has stored, so it keeps its mask.
// OPT: --emit cf
// NOT @overlapping: vector.maskedstore
// HAS @alone: vector.maskedstore
// NATIVE
#all = affine_map<(i, j) -> (i, j)>
func.func @overlapping(%x: memref<5x29xi64>) {
  linalg.generic {indexing_maps = [#all], iterator_types = ["parallel", "parallel"]}
      outs(%x : memref<5x29xi64>) attrs = {nestegg.kernel = array<i64: 8, 1, 2, 0, 2, 0, 0, 0, 1, 1>} {
  ^bb0(%old: i64):
    %j = linalg.index 1 : index
    %step = arith.index_cast %j : index to i64
    %new = arith.addi %old, %step : i64
    linalg.yield %new : i64
  }
  return
}

func.func @alone(%x: memref<5x21xf32>) {
  linalg.generic {indexing_maps = [#all], iterator_types = ["parallel", "parallel"]}
      outs(%x : memref<5x21xf32>) attrs = {nestegg.kernel = array<i64: 8, 1, 2, 0, 2, 0, 0, 0, 0, 1>} {
  ^bb0(%old: f32):
    %new = arith.negf %old : f32
    linalg.yield %new : f32
  }
  return
}
