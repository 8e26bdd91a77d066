// Affine division rounds down, and its remainder is never negative.
// SCALARS: -7 | 7 | 0 | -8
// NOT: affine.
// NATIVE
func.func @affine(%i: index) -> (index, index, index) {
  %a = affine.apply affine_map<(i) -> (i floordiv 4 + (i mod 4) * 100 + (i ceildiv 4) * 10000)>(%i)
  %b = affine.min affine_map<(i)[s] -> (3, i, s - 1)>(%i)[%a]
  %c = affine.max affine_map<(i) -> (-i, i - 2)>(%i)
  return %a, %b, %c : index, index, index
}

// -----

// SCALARS: 120 -126 | 3 3
// NOT: scf.
// NATIVE
func.func @unsigned_bounds(%from: i8, %to: i8) -> i8 {
  %one = arith.constant 1 : i8
  %r = scf.for unsigned %i = %from to %to step %one iter_args(%count = %one) -> i8 : i8 {
    %next = arith.addi %count, %one : i8
    scf.yield %next : i8
  }
  return %r : i8
}

// -----

// A copy of a view is a vector loop, and a copy of a whole buffer stays.
// HAS: vector.store
// COUNT 1: memref.copy
func.func @copies(%a: memref<4x32xf32>, %b: memref<4x16xf32>, %c: memref<4x16xf32>) {
  %half = memref.subview %a[0, 16] [4, 16] [1, 1] : memref<4x32xf32> to memref<4x16xf32, strided<[32, 1], offset: 16>>
  memref.copy %half, %b : memref<4x16xf32, strided<[32, 1], offset: 16>> to memref<4x16xf32>
  memref.copy %b, %c : memref<4x16xf32> to memref<4x16xf32>
  return
}

// -----

// SCALARS: 5 | 0 | 9
// NOT: affine.
// NATIVE
func.func @affine_loops(%m: memref<4x6xindex>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %sum = affine.for %i = max affine_map<()[n] -> (1, n - 6)>()[%n] to min affine_map<()[n] -> (n, 6)>()[%n] step 2 iter_args(%acc = %c0) -> index {
    %parts:3 = affine.delinearize_index %i into (2, 2) : index, index, index
    %swapped = affine.linearize_index [%parts#2, %parts#1, %parts#0] by (2, 2, %n) : index
    affine.store %swapped, %m[2, %i] : memref<4x6xindex>
    %x = affine.load %m[%i floordiv 2, %i - 1] : memref<4x6xindex>
    %next = arith.addi %acc, %x : index
    affine.yield %next : index
  }
  return %sum : index
}
