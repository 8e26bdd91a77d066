// A long computation asks early for the next tile's rows, and a short one does not.
// NO-RUN: too large
// OPT: --fast-math
// HAS @prefetch: memref.prefetch
// NOT @no_prefetch: memref.prefetch
func.func @prefetch(%x: tensor<4096x1024xf32>) -> tensor<4096x1024xf32> {
  %out = math.erf %x : tensor<4096x1024xf32>
  return %out : tensor<4096x1024xf32>
}

func.func @no_prefetch(%x: tensor<4096x1024xf32>) -> tensor<4096x1024xf32> {
  %out = arith.negf %x : tensor<4096x1024xf32>
  return %out : tensor<4096x1024xf32>
}

// -----

// A transpose of more than the caches hold stores past them, unless its rows end inside cache lines.
// NO-RUN: too large
// OPT:
// HAS @stream: nontemporal = true
// NOT @no_stream: nontemporal
func.func @stream(%x: tensor<2048x3072xf32>) -> tensor<3072x2048xf32> {
  %empty = tensor.empty() : tensor<3072x2048xf32>
  %out = linalg.transpose ins(%x : tensor<2048x3072xf32>) outs(%empty : tensor<3072x2048xf32>) permutation = [1, 0]
  return %out : tensor<3072x2048xf32>
}

func.func @no_stream(%x: tensor<2047x3072xf32>) -> tensor<3072x2047xf32> {
  %empty = tensor.empty() : tensor<3072x2047xf32>
  %out = linalg.transpose ins(%x : tensor<2047x3072xf32>) outs(%empty : tensor<3072x2047xf32>) permutation = [1, 0]
  return %out : tensor<3072x2047xf32>
}

// -----

// Prefetches run past the end of the buffer, and stores are streamed only if they turn out aligned.
// OPT:
// HAS: memref.prefetch
// HAS: nontemporal = true
// NATIVE
func.func @aligned(%x: memref<5x48xf32>) -> memref<5x48xf32> {
  %first = arith.constant 8 : index
  %out = memref.alloc() {alignment = 64} : memref<5x48xf32>
  memref.copy %x, %out : memref<5x48xf32> to memref<5x48xf32>
  %from = memref.subview %x[2, %first] [3, 40] [1, 1] : memref<5x48xf32> to memref<3x40xf32, strided<[48, 1], offset: ?>>
  %to = memref.subview %out[2, %first] [3, 40] [1, 1] : memref<5x48xf32> to memref<3x40xf32, strided<[48, 1], offset: ?>>
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%from : memref<3x40xf32, strided<[48, 1], offset: ?>>)
      outs(%to : memref<3x40xf32, strided<[48, 1], offset: ?>>) attrs = {nestegg.kernel = array<i64: 8, 1, 2, 1, 1, 0, 1, 1>} {
  ^bb0(%a: f32, %o: f32):
    %r = arith.negf %a : f32
    linalg.yield %r : f32
  }
  return %out : memref<5x48xf32>
}

func.func @unaligned(%x: memref<5x48xf32>) -> memref<5x48xf32> {
  %first = arith.constant 3 : index
  %out = memref.alloc() {alignment = 64} : memref<5x48xf32>
  memref.copy %x, %out : memref<5x48xf32> to memref<5x48xf32>
  %from = memref.subview %x[2, %first] [3, 40] [1, 1] : memref<5x48xf32> to memref<3x40xf32, strided<[48, 1], offset: ?>>
  %to = memref.subview %out[2, %first] [3, 40] [1, 1] : memref<5x48xf32> to memref<3x40xf32, strided<[48, 1], offset: ?>>
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%from : memref<3x40xf32, strided<[48, 1], offset: ?>>)
      outs(%to : memref<3x40xf32, strided<[48, 1], offset: ?>>) attrs = {nestegg.kernel = array<i64: 8, 1, 2, 1, 1, 0, 1, 1>} {
  ^bb0(%a: f32, %o: f32):
    %r = arith.negf %a : f32
    linalg.yield %r : f32
  }
  return %out : memref<5x48xf32>
}

// -----

// A product asks early for the next panel of its weights, unless no row reads a panel again.
// OPT: --fast-math
// HAS @prefetch_panel: memref.prefetch
// NOT @no_prefetch_panel: memref.prefetch
// NATIVE
func.func @prefetch_panel(%x: tensor<13x80xf32>, %w: tensor<3x80x16xf32>, %init: tensor<3x13x16xf32>) -> tensor<3x13x16xf32> {
  %out = linalg.generic {indexing_maps = [affine_map<(p, i, j, k) -> (i, k)>, affine_map<(p, i, j, k) -> (p, k, j)>, affine_map<(p, i, j, k) -> (p, i, j)>],
      iterator_types = ["parallel", "parallel", "parallel", "reduction"]}
      ins(%x, %w : tensor<13x80xf32>, tensor<3x80x16xf32>) outs(%init : tensor<3x13x16xf32>) {
  ^bb0(%a: f32, %b: f32, %so_far: f32):
    %product = arith.mulf %a, %b : f32
    %sum = arith.addf %so_far, %product : f32
    linalg.yield %sum : f32
  } -> tensor<3x13x16xf32>
  return %out : tensor<3x13x16xf32>
}

func.func @no_prefetch_panel(%x: tensor<2x80xf32>, %w: tensor<80x16xf32>, %init: tensor<2x16xf32>) -> tensor<2x16xf32> {
  %out = linalg.matmul ins(%x, %w : tensor<2x80xf32>, tensor<80x16xf32>) outs(%init : tensor<2x16xf32>) -> tensor<2x16xf32>
  return %out : tensor<2x16xf32>
}

// -----

// A block of what the caches cannot hold is transposed by itself. Both kernels ask for the next block.
// NO-RUN: too large
// OPT:
// COUNT memref @apart 2: linalg.generic
// COUNT memref @cached 1: linalg.generic
// HAS memref @apart: memref<128x128xf32>
// ORDER @apart: memref.prefetch ; vector.shuffle ; memref.prefetch ; nontemporal = true
func.func @apart(%x: tensor<3072x1280xf32>, %y: tensor<1280x3072xf32>) -> tensor<1280x3072xf32> {
  %across = linalg.transpose ins(%x : tensor<3072x1280xf32>) outs(%y : tensor<1280x3072xf32>) permutation = [1, 0]
  %out = arith.subf %across, %y : tensor<1280x3072xf32>
  return %out : tensor<1280x3072xf32>
}

func.func @cached(%x: tensor<320x256xf32>, %y: tensor<256x320xf32>) -> tensor<256x320xf32> {
  %across = linalg.transpose ins(%x : tensor<320x256xf32>) outs(%y : tensor<256x320xf32>) permutation = [1, 0]
  %out = arith.subf %across, %y : tensor<256x320xf32>
  return %out : tensor<256x320xf32>
}

// -----

// OPT: --target ../tiny_caches.json
// NATIVE
// OPT:
func.func @squares(%x: tensor<128x64xf32>, %y: tensor<64x128xf32>) -> tensor<64x128xf32> {
  %across = linalg.transpose ins(%x : tensor<128x64xf32>) outs(%y : tensor<64x128xf32>) permutation = [1, 0]
  %out = arith.subf %across, %y : tensor<64x128xf32>
  return %out : tensor<64x128xf32>
}
