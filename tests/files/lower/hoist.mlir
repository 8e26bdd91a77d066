// One buffer serves every iteration: on the stack, or else on the heap.
// SCALARS: 5 | 0
// OPT:
// COUNT 1: memref.alloca() {alignment = 64
// ALLOCATES: 0
// OPT: --max-stack 0
// NOT: memref.alloca
// ALLOCATES: 16
// OPT: --max-stack 63
// NOT: memref.alloca
func.func @scratch(%m: memref<4xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %n step %c1 {
      %t = memref.alloc() : memref<4xf32>
      memref.copy %m, %t : memref<4xf32> to memref<4xf32>
      %x = memref.load %t[%c1] : memref<4xf32>
      memref.store %x, %m[%c0] : memref<4xf32>
    }
  }
  return
}

// -----

// A ragged tile gets the storage of a whole one.
// OPT: --max-stack 0
// SHAPES: 19x3 | 8x3 | 2x3
// ALLOCATES: 96
// HAS: memref<8x3xf32>
func.func @ragged(%m: memref<?x3xf32>) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %n = memref.dim %m, %c0 : memref<?x3xf32>
  scf.for %i = %c0 to %n step %c8 {
    %size = affine.min affine_map<(i)[n] -> (8, n - i)>(%i)[%n]
    %t = memref.alloc(%size) : memref<?x3xf32>
    %rows = memref.subview %m[%i, 0] [%size, 3] [1, 1] : memref<?x3xf32> to memref<?x3xf32, strided<[3, 1], offset: ?>>
    memref.copy %rows, %t : memref<?x3xf32, strided<[3, 1], offset: ?>> to memref<?x3xf32>
    %x = memref.load %t[%c0, %c2] : memref<?x3xf32>
    memref.store %x, %m[%i, %c0] : memref<?x3xf32>
  }
  return
}

// -----

// The size is the same in every iteration, and negative when there is none.
// SCALARS: 4 | 0
// ALLOCATES: 28
// NATIVE
func.func @invariant_size(%m: memref<1xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %size = affine.apply affine_map<()[n] -> (2 * n - 1)>()[%n]
    %t = memref.alloc(%size) : memref<?xf32>
    %x = memref.load %m[%c0] : memref<1xf32>
    memref.store %x, %t[%i] : memref<?xf32>
    %y = memref.load %t[%i] : memref<?xf32>
    %z = arith.addf %x, %y : f32
    memref.store %z, %m[%c0] : memref<1xf32>
  }
  return
}

// -----

// The next iteration reads this one's buffer after writing its own, so they cannot be one.
// SCALARS: 3 1.5
// NOT: memref.alloca
// ALLOCATES: 12
func.func @carried(%m: memref<1xf32>, %n: index, %x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%old = %m) -> memref<1xf32> {
    %new = memref.alloc() : memref<1xf32>
    memref.store %x, %new[%c0] : memref<1xf32>
    %y = memref.load %old[%c0] : memref<1xf32>
    %z = arith.addf %x, %y : f32
    memref.store %z, %new[%c0] : memref<1xf32>
    scf.yield %new : memref<1xf32>
  }
  %y = memref.load %r[%c0] : memref<1xf32>
  return %y : f32
}

// -----

// Under `--objective memory` a branch that is never taken allocates nothing.
// SCALARS: false | true
// OPT: --max-stack 0
// ALLOCATES: 16
// OPT: --max-stack 0 --objective memory
// ALLOCATES: 0
func.func @conditional(%m: memref<4xf32>, %go: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  scf.for %i = %c0 to %c3 step %c1 {
    scf.if %go {
      %t = memref.alloc() : memref<4xf32>
      memref.copy %m, %t : memref<4xf32> to memref<4xf32>
      %x = memref.load %t[%c3] : memref<4xf32>
      memref.store %x, %m[%i] : memref<4xf32>
    }
  }
  return
}

// -----

// The branch guards against a size that could not be allocated.
// SCALARS: 1000000000000 | 3
// ALLOCATES: 0
func.func @guarded_size(%m: memref<4xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %small = arith.cmpi ult, %n, %c4 : index
  scf.for %i = %c0 to %c4 step %c1 {
    scf.if %small {
      %t = memref.alloc(%n) : memref<?xf32>
      %x = memref.load %m[%c0] : memref<4xf32>
      memref.store %x, %t[%c1] : memref<?xf32>
      %y = memref.load %t[%c1] : memref<?xf32>
      memref.store %y, %m[%i] : memref<4xf32>
    }
  }
  return
}

// -----

// NO-RUN
// NOT: alloca_scope
// NOT: scf.
// ORDER: memref.alloca() ; cf.br
func.func @scoped(%m: memref<4xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    memref.alloca_scope {
      %t = memref.alloca() : memref<4xf32>
      scf.for %j = %c0 to %n step %c1 {
        memref.copy %m, %t : memref<4xf32> to memref<4xf32>
      }
    }
  }
  return
}
