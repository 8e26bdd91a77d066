// Ragged panels of a packed operand, with overlapping or masked edges.
// OPT: --target ../tiny_caches.json
// NATIVE
// OPT: --target ../tiny_caches.json --without overlap-remainder
// HAS tensor: nestegg.threaded
// HAS: vector.maskedload
// HAS: omp.wsloop
// NOT: math.fma
// NATIVE
// OPT: --target ../tiny_caches.json --fast-math
// HAS: math.fma
// OPT: --target ../tiny_caches.json --without tiling
// NOT tensor: scf.forall
// OPT: --target ../tiny_caches.json --threads 1
// NOT: omp.
// OPT: --no-rules
// NOT: vector.load
func.func @product(%x: tensor<23x17xf32>, %y: tensor<17x21xf32>) -> tensor<23x21xf32> {
  %z_value = arith.constant 0.0 : f32
  %z_empty = tensor.empty() : tensor<23x21xf32>
  %z = linalg.fill ins(%z_value : f32) outs(%z_empty : tensor<23x21xf32>) -> tensor<23x21xf32>
  %p = linalg.matmul ins(%x, %y : tensor<23x17xf32>, tensor<17x21xf32>) outs(%z : tensor<23x21xf32>) -> tensor<23x21xf32>
  return %p : tensor<23x21xf32>
}

// -----

// The right operand is copied into panels, unless that group is left out.
// NO-RUN: too large
// OPT: --emit tensor --fast-math
// HAS: -> tensor<512x16xf32>
// OPT: --emit tensor --fast-math --without packing
// NOT: -> tensor<512x16xf32>
// OPT: --target avx512
// HAS: vector<16xf32>
// OPT: --target neon
// HAS: vector<4xf32>
// NOT: vector<8xf32>
func.func @packed(%x: tensor<384x512xf32>, %y: tensor<512x1024xf32>) -> tensor<384x1024xf32> {
  %z_value = arith.constant 0.0 : f32
  %z_empty = tensor.empty() : tensor<384x1024xf32>
  %z = linalg.fill ins(%z_value : f32) outs(%z_empty : tensor<384x1024xf32>) -> tensor<384x1024xf32>
  %p = linalg.matmul ins(%x, %y : tensor<384x512xf32>, tensor<512x1024xf32>) outs(%z : tensor<384x1024xf32>) -> tensor<384x1024xf32>
  return %p : tensor<384x1024xf32>
}

// -----

// Too little work to pay for threads.
// NOT tensor: scf.forall
func.func @no_tiles_when_small(%x: tensor<4x4xf32>, %y: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %z_value = arith.constant 0.0 : f32
  %z_empty = tensor.empty() : tensor<4x4xf32>
  %z = linalg.fill ins(%z_value : f32) outs(%z_empty : tensor<4x4xf32>) -> tensor<4x4xf32>
  %p = linalg.matmul ins(%x, %y : tensor<4x4xf32>, tensor<4x4xf32>) outs(%z : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %p : tensor<4x4xf32>
}

// -----

// A long reduction passes over its output in blocks.
// OPT: --target ../tiny_caches.json
// NATIVE
// OPT: --target ../tiny_caches.json --scramble 1
// OPT: --target ../tiny_caches.json --scramble 2
// OPT: --target ../tiny_caches.json --scramble 3
func.func @blocks(%x: tensor<3x150xi32>, %y: tensor<150x70xi32>) -> tensor<3x70xi32> {
  %z_value = arith.constant 0 : i32
  %z_empty = tensor.empty() : tensor<3x70xi32>
  %z = linalg.fill ins(%z_value : i32) outs(%z_empty : tensor<3x70xi32>) -> tensor<3x70xi32>
  %p = linalg.matmul ins(%x, %y : tensor<3x150xi32>, tensor<150x70xi32>) outs(%z : tensor<3x70xi32>) -> tensor<3x70xi32>
  return %p : tensor<3x70xi32>
}

// -----

// SHAPES: 13x9 9x22 13x22 | 1x1 1x1 1x1 | 0x3 3x2 0x2 | 5x0 0x9 5x9
// OPT: --target ../tiny_caches.json
// HAS tensor: affine.min
// NATIVE
// OPT: --fast-math
// NATIVE
func.func @run_time_sizes(%x: tensor<?x?xf32>, %y: tensor<?x?xf32>, %z: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %p = linalg.matmul ins(%x, %y : tensor<?x?xf32>, tensor<?x?xf32>) outs(%z : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %p : tensor<?x?xf32>
}

// -----

// All the passes over a row share one loop, and the row never reaches memory whole.
// OPT: --target ../tiny_caches.json
// COUNT tensor 1: scf.forall (
// ALLOCATES: <=1920
// OPT: --target ../tiny_caches.json --without fusion --max-stack 0
// ALLOCATES: >=2000
// OPT: --target ../tiny_caches.json --without in-place --max-stack 0
// ALLOCATES: >=3840
// OPT: --target ../tiny_caches.json --max-stack 0
// ALLOCATES: <=2400
// OPT: --target ../tiny_caches.json --fast-math
// NATIVE
func.func @softmax(%x: tensor<24x20xf32> {bufferization.writable = false}) -> tensor<24x20xf32> {
  %e = tensor.empty() : tensor<24x20xf32>
  %y = linalg.softmax dimension(1) ins(%x : tensor<24x20xf32>) outs(%e : tensor<24x20xf32>) -> tensor<24x20xf32>
  return %y : tensor<24x20xf32>
}

// -----

// A sum of floats keeps its order unless --fast-math allows another.
// OPT:
// NOT: vector.shuffle
// OPT: --fast-math
// HAS: vector.shuffle
func.func @ordered_sum(%x: tensor<300xf32>) -> tensor<f32> {
  %z0_value = arith.constant 0.0 : f32
  %z0_empty = tensor.empty() : tensor<f32>
  %z0 = linalg.fill ins(%z0_value : f32) outs(%z0_empty : tensor<f32>) -> tensor<f32>
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
      ins(%x : tensor<300xf32>) outs(%z0 : tensor<f32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.addf %o, %a : f32
    linalg.yield %r : f32
  } -> tensor<f32>
  return %y : tensor<f32>
}

// -----

// The order of a fold's operands is kept.
// HAS tensor: arith.subf %arg1, %arg2
// NATIVE
// OPT: --target ../tiny_caches.json
func.func @swapped(%x: tensor<19x7xf32>) -> tensor<19xf32> {
  %z_value = arith.constant 0.0 : f32
  %z_empty = tensor.empty() : tensor<19xf32>
  %z = linalg.fill ins(%z_value : f32) outs(%z_empty : tensor<19xf32>) -> tensor<19xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<19x7xf32>) outs(%z : tensor<19xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.subf %a, %o : f32
    linalg.yield %r : f32
  } -> tensor<19xf32>
  return %y : tensor<19xf32>
}

// -----

// One row of run-time length is a tile, and is still stored in vectors.
// SHAPES: 3x37 | 1x1
// HAS: vector.store
// NOT: memref.cast
// NATIVE
func.func @long_rows(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %y = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      outs(%x : tensor<?x?xf32>) {
  ^bb0(%o: f32):
    %i = linalg.index 0 : index
    %n = arith.index_cast %i : index to i64
    %r = arith.sitofp %n : i64 to f32
    linalg.yield %r : f32
  } -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// -----

// A sum of integers may always be reordered.
// HAS: vector.shuffle
// NATIVE
func.func @integer_sum(%x: tensor<301xi32>) -> tensor<i32> {
  %z0_value = arith.constant 5 : i32
  %z0_empty = tensor.empty() : tensor<i32>
  %z0 = linalg.fill ins(%z0_value : i32) outs(%z0_empty : tensor<i32>) -> tensor<i32>
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
      ins(%x : tensor<301xi32>) outs(%z0 : tensor<i32>) {
  ^bb0(%a: i32, %o: i32):
    %r = arith.addi %o, %a : i32
    linalg.yield %r : i32
  } -> tensor<i32>
  return %y : tensor<i32>
}

// -----

// A transpose moves squares of lanes through shuffles.
// HAS: vector.shuffle
// NATIVE
// OPT: --target avx512
// OPT: --target neon
// OPT: --target ../tiny_caches.json
func.func @transpose(%x: tensor<35x18xf32>) -> tensor<18x35xf32> {
  %e = tensor.empty() : tensor<18x35xf32>
  %y = linalg.transpose ins(%x : tensor<35x18xf32>) outs(%e : tensor<18x35xf32>) permutation = [1, 0]
  return %y : tensor<18x35xf32>
}

// -----

// A window reads a halo of its producer. The window of a pooling is only a shape.
// OPT: --target ../tiny_caches.json
// HAS tensor: scf.forall
// NATIVE
// OPT: --target ../tiny_caches.json --scramble 1
// OPT: --target ../tiny_caches.json --scramble 2
func.func @windows(%x: tensor<1x9x9x2xf32>, %w: tensor<3x3x2x9xf32>) -> tensor<1x3x3x9xf32> {
  %a = linalg.abs ins(%x : tensor<1x9x9x2xf32>) outs(%x : tensor<1x9x9x2xf32>) -> tensor<1x9x9x2xf32>
  %z_value = arith.constant 0.0 : f32
  %z_empty = tensor.empty() : tensor<1x7x7x9xf32>
  %z = linalg.fill ins(%z_value : f32) outs(%z_empty : tensor<1x7x7x9xf32>) -> tensor<1x7x7x9xf32>
  %c = linalg.conv_2d_nhwc_hwcf ins(%a, %w : tensor<1x9x9x2xf32>, tensor<3x3x2x9xf32>) outs(%z : tensor<1x7x7x9xf32>) -> tensor<1x7x7x9xf32>
  %k = tensor.empty() : tensor<3x3xf32>
  %m_value = arith.constant 0.0 : f32
  %m_empty = tensor.empty() : tensor<1x3x3x9xf32>
  %m = linalg.fill ins(%m_value : f32) outs(%m_empty : tensor<1x3x3x9xf32>) -> tensor<1x3x3x9xf32>
  %y = linalg.pooling_nhwc_max {strides = dense<2> : tensor<2xi64>} ins(%c, %k : tensor<1x7x7x9xf32>, tensor<3x3xf32>) outs(%m : tensor<1x3x3x9xf32>) -> tensor<1x3x3x9xf32>
  return %y : tensor<1x3x3x9xf32>
}

// -----

// Widening casts lie between the product and its operands.
// OPT: --target ../tiny_caches.json
// OPT: --target ../tiny_caches.json --scramble 4
func.func @widening(%x: tensor<9x11xi8>, %y: tensor<11x20xi8>) -> tensor<9x20xi32> {
  %z_value = arith.constant 0 : i32
  %z_empty = tensor.empty() : tensor<9x20xi32>
  %z = linalg.fill ins(%z_value : i32) outs(%z_empty : tensor<9x20xi32>) -> tensor<9x20xi32>
  %p = linalg.matmul ins(%x, %y : tensor<9x11xi8>, tensor<11x20xi8>) outs(%z : tensor<9x20xi32>) -> tensor<9x20xi32>
  return %p : tensor<9x20xi32>
}

// -----

// A matrix times a vector has tiles enough for threads to take over one another's.
// OPT: --target ../tiny_caches.json --fast-math
// NATIVE
func.func @few_results(%a: tensor<24x32xf32>, %x: tensor<32xf32>, %y: tensor<24xf32>) -> tensor<24xf32> {
  %out = linalg.matvec ins(%a, %x : tensor<24x32xf32>, tensor<32xf32>) outs(%y : tensor<24xf32>) -> tensor<24xf32>
  return %out : tensor<24xf32>
}
