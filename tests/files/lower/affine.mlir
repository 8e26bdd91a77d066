// SCALARS: 3 | 0 | 9 | -2
// RETURNS: 2
// NOT: affine.
// NATIVE
func.func @conditions(%n: index) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %count = affine.for %i = 0 to 10 iter_args(%so_far = %zero) -> i32 {
    %next = affine.if affine_set<(i)[n] : (i >= n, i <= 7, i mod 2 == 0)>(%i)[%n] -> i32 {
      %more = arith.addi %so_far, %one : i32
      affine.yield %more : i32
    } else {
      affine.yield %so_far : i32
    }
    affine.yield %next : i32
  }
  return %count : i32
}

// -----

// A loop with no trips gives each reduction's neutral element.
// SCALARS: 7 | 0 | 20
// RETURNS: 42 ; 10 ; 4
// NOT: affine.
// NATIVE
func.func @reductions(%n: index) -> (i8, i8, i8) {
  %r:3 = affine.parallel (%i, %j) = (max(1, 2), 2) to (min(symbol(%n), 9), 5) step (2, 2)
      reduce ("addi", "maxs", "minu") -> (i8, i8, i8) {
    %k = arith.addi %i, %j : index
    %x = arith.index_cast %k : index to i8
    affine.yield %x, %x, %x : i8, i8, i8
  }
  return %r#0, %r#1, %r#2 : i8, i8, i8
}

// -----

// NOT: affine.
// NATIVE
func.func @rows(%from: memref<4x8xf32>) -> f32 {
  %to = memref.alloca() : memref<8x4xf32>
  affine.parallel (%i, %j) = (0, 0) to (4, 2) {
    affine.prefetch %from[%i, 0], read, locality<3>, data : memref<4x8xf32>
    %v = affine.vector_load %from[%i, %j * 4] : memref<4x8xf32>, vector<4xf32>
    affine.vector_store %v, %to[%j * 4 + %i, 0] : memref<8x4xf32>, vector<4xf32>
  }
  %x = affine.parallel () = () to () reduce ("mulf") -> f32 {
    %y = affine.load %to[6, 1] : memref<8x4xf32>
    affine.yield %y : f32
  }
  return %x : f32
}

// -----

// NO-RUN: the interpreter has no DMA engine.
// NOT: affine.
// NOT: dma_
// ORDER memref: memref.dma_start %arg0[ ; ], %arg1[ ; ], %arg3, %arg2[ ; memref.dma_wait %arg2[
func.func @dma(%from: memref<8x8xf32>, %to: memref<8xf32, 1>, %tag: memref<1xi32>, %n: index) {
  affine.for %i = 0 to 7 {
    affine.dma_start %from[%i + 1, 0], %to[0], %tag[0], %n : memref<8x8xf32>, memref<8xf32, 1>, memref<1xi32>
    affine.dma_wait %tag[0], %n : memref<1xi32>
  }
  return
}
