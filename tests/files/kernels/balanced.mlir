// Threads take over one another's trips only where the loop takes far longer than claiming them.
// NO-RUN: too large
// OPT: --fast-math
// HAS tensor @long_loop: nestegg.balanced
// HAS @long_loop: memref.atomic_rmw
// NOT @short_loop: memref.atomic_rmw
// HAS @short_loop: schedule(static)
// OPT: --fast-math --max-stack 255
// NOT tensor: nestegg.balanced
// OPT: --fast-math --threads 1
// NOT tensor: nestegg.balanced
func.func @long_loop(%x: tensor<600x900xf32>, %w: tensor<900x800xf32>, %y: tensor<600x800xf32>) -> tensor<600x800xf32> {
  %sums = linalg.matmul ins(%x, %w : tensor<600x900xf32>, tensor<900x800xf32>) outs(%y : tensor<600x800xf32>) -> tensor<600x800xf32>
  return %sums : tensor<600x800xf32>
}
func.func @short_loop(%x: tensor<60x900xf32>) -> tensor<60x900xf32> {
  %y = linalg.exp ins(%x : tensor<60x900xf32>) outs(%x : tensor<60x900xf32>) -> tensor<60x900xf32>
  return %y : tensor<60x900xf32>
}

// -----

// A rule can ask for it whatever it costs.
// SHAPES: 40x8 | 1x8 | 0x8 | 2090x8
// OPT: --rules balanced.egg --target ../../../rulesets/tiny_caches.json
// HAS: memref.atomic_rmw
// NATIVE
func.func @forced(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %y = linalg.square ins(%x : tensor<?x8xf32>) outs(%x : tensor<?x8xf32>) -> tensor<?x8xf32>
  return %y : tensor<?x8xf32>
}

// -----

// Each trip runs once, whatever the loop's bounds, and however few trips each thread has.
// SCALARS: 0 7 | -3 2 | 4 4 | 9 2 | 2 3 | -200 95
// OPT: --emit cf --threads 3
// COUNT 1: omp.parallel
// COUNT 4: memref.atomic_rmw
// NATIVE
func.func @stated(%from: index, %to: index) -> memref<300x5xi32> {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %shift = arith.constant 200 : index
  %visits = memref.alloc() : memref<300x5xi32>
  linalg.fill ins(%zero : i32) outs(%visits : memref<300x5xi32>)
  scf.forall (%i, %j) = (%from, 1) to (%to, 5) step (2, 3) {
    %row = arith.addi %i, %shift : index
    %before = memref.load %visits[%row, %j] : memref<300x5xi32>
    %after = arith.addi %before, %one : i32
    memref.store %after, %visits[%row, %j] : memref<300x5xi32>
  } {nestegg.threaded, nestegg.balanced}
  scf.forall (%i) in (299) {
    %column = arith.constant 1 : index
    %before = memref.load %visits[%i, %column] : memref<300x5xi32>
    %after = arith.addi %before, %one : i32
    memref.store %after, %visits[%i, %column] : memref<300x5xi32>
  } {nestegg.threaded, nestegg.balanced}
  return %visits : memref<300x5xi32>
}

// -----

// To force a loop's write is not to balance it.
// OPT: --rules forced_write.egg
// HAS: omp.parallel
// NOT: memref.atomic_rmw
func.func @forced_write(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %y = scf.forall (%i) in (4) shared_outs(%out = %x) -> tensor<4x8xf32> {
    %row = tensor.extract_slice %x[%i, 0] [1, 8] [1, 1] : tensor<4x8xf32> to tensor<8xf32>
    %square = arith.mulf %row, %row : tensor<8xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %square into %out[%i, 0] [1, 8] [1, 1] : tensor<8xf32> into tensor<4x8xf32>
    }
  } {nestegg.threaded}
  return %y : tensor<4x8xf32>
}
