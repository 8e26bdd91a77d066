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

// -----

// What is left of a product's row at run time takes one tile, of one, two or three vectors.
// SHAPES: 5x3 3x24 5x24 | 5x3 3x25 5x25 | 4x3 3x8 4x8 | 4x3 3x9 4x9 | 5x2 2x40 5x40 | 5x2 2x47 5x47 | 4x2 2x0 4x0
// OPT: --emit cf
// NATIVE
func.func @remainders(%a: memref<?x?xi32>, %b: memref<?x?xi32>, %out: memref<?x?xi32>) {
  %own:3 = memref.distinct_objects %a, %b, %out : memref<?x?xi32>, memref<?x?xi32>, memref<?x?xi32>
  linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]} ins(%own#0, %own#1 : memref<?x?xi32>, memref<?x?xi32>)
      outs(%own#2 : memref<?x?xi32>) attrs = {nestegg.kernel = array<i64: 8, 1, 3, 0, 4, 0>} {
  ^bb0(%x: i32, %y: i32, %sum: i32):
    %term = arith.muli %x, %y : i32
    %next = arith.addi %sum, %term : i32
    linalg.yield %next : i32
  }
  return
}

// -----

// A NaN reaches a maximum and a minimum from each vector of a tile, and from its remainder.
// SCALARS: 0 | 5 | 9 | 13 | 23 | 24 | 26 | 27
// OPT: --emit cf
// HAS: arith.cmpf uno
// NATIVE
#terms = affine_map<(i) -> (i)>
#result = affine_map<(i) -> ()>
func.func @nan_among_extremes(%at: index) -> (f32, f32) {
  %nan = arith.constant 0x7FC00000 : f32
  %one = arith.constant 1.0 : f32
  %terms = memref.alloca() : memref<28xf32>
  linalg.generic {indexing_maps = [#terms], iterator_types = ["parallel"]} outs(%terms : memref<28xf32>) {
  ^bb0(%unused: f32):
    %i = linalg.index 0 : index
    %n = arith.index_cast %i : index to i32
    %number = arith.sitofp %n : i32 to f32
    linalg.yield %number : f32
  }
  memref.store %nan, %terms[%at] : memref<28xf32>
  %seen = memref.subview %terms[0] [27] [1] : memref<28xf32> to memref<27xf32, strided<[1]>>
  %most = memref.alloca() : memref<f32>
  %least = memref.alloca() : memref<f32>
  memref.store %one, %most[] : memref<f32>
  memref.store %one, %least[] : memref<f32>
  linalg.generic {indexing_maps = [#terms, #result], iterator_types = ["reduction"]} ins(%seen : memref<27xf32, strided<[1]>>)
      outs(%most : memref<f32>) attrs = {nestegg.kernel = array<i64: 4, 0, 3, 0, 1, 0>} {
  ^bb0(%x: f32, %so_far: f32):
    %next = arith.maximumf %x, %so_far : f32
    linalg.yield %next : f32
  }
  linalg.generic {indexing_maps = [#terms, #result], iterator_types = ["reduction"]} ins(%seen : memref<27xf32, strided<[1]>>)
      outs(%least : memref<f32>) attrs = {nestegg.kernel = array<i64: 4, 0, 2, 0, 1, 0>} {
  ^bb0(%x: f32, %so_far: f32):
    %next = arith.minimumf %so_far, %x : f32
    linalg.yield %next : f32
  }
  %a = memref.load %most[] : memref<f32>
  %b = memref.load %least[] : memref<f32>
  return %a, %b : f32, f32
}
