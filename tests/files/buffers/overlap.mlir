// OPT:
// NATIVE
// The views overlap. Copying element by element, as MLIR's loops do, fills the buffer with its first element.
func.func @f(%m: memref<40xi32>) {
  %a = memref.subview %m[0] [39] [1] : memref<40xi32> to memref<39xi32, strided<[1]>>
  %b = memref.subview %m[1] [39] [1] : memref<40xi32> to memref<39xi32, strided<[1], offset: 1>>
  linalg.copy ins(%a : memref<39xi32, strided<[1]>>) outs(%b : memref<39xi32, strided<[1], offset: 1>>)
  return
}

// -----

// The ends of a `memref.copy` may not overlap, so it moves whole vectors.
// HAS: vector.store
func.func @apart(%from: memref<4x39xi32, strided<[40, 1]>>, %to: memref<4x39xi32>) {
  memref.copy %from, %to : memref<4x39xi32, strided<[40, 1]>> to memref<4x39xi32>
  return
}
