// A product whose rows share a packed panel asks for what the next panel is packed from.
// NO-RUN: too large
// OPT: --fast-math
// HAS @many_rows: memref.prefetch
// NOT @one_panel: memref.prefetch
func.func @many_rows(%x: tensor<256x256xf32>, %w: tensor<256x8000xf32>, %y: tensor<256x8000xf32>) -> tensor<256x8000xf32> {
  %sums = linalg.matmul ins(%x, %w : tensor<256x256xf32>, tensor<256x8000xf32>) outs(%y : tensor<256x8000xf32>) -> tensor<256x8000xf32>
  return %sums : tensor<256x8000xf32>
}
func.func @one_panel(%x: tensor<12x256xf32>, %w: tensor<256x16xf32>, %y: tensor<12x16xf32>) -> tensor<12x16xf32> {
  %sums = linalg.matmul ins(%x, %w : tensor<12x256xf32>, tensor<256x16xf32>) outs(%y : tensor<12x16xf32>) -> tensor<12x16xf32>
  return %sums : tensor<12x16xf32>
}

// -----

// It is the source that is asked for, past its end too, and whatever the sizes.
// SHAPES: 7x5 32x5 7x32 | 0x3 32x3 0x32 | 13x0 32x0 13x32 | 2x40 32x40 2x32
// OPT: --no-rules
// HAS: memref.prefetch
// NATIVE
func.func @transposed(%x: memref<?x?xf32> {llvm.noalias}, %w: memref<32x?xf32> {llvm.noalias}, %y: memref<?x32xf32> {llvm.noalias}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %rows = memref.dim %x, %c0 : memref<?x?xf32>
  %depth = memref.dim %x, %c1 : memref<?x?xf32>
  %panel = memref.alloc(%depth) : memref<?x16xf32>
  scf.for %column = %c0 to %c32 step %c16 {
    %source = memref.subview %w[%column, 0] [16, %depth] [1, 1] : memref<32x?xf32> to memref<16x?xf32, strided<[?, 1], offset: ?>>
    %sums = memref.subview %y[0, %column] [%rows, 16] [1, 1] : memref<?x32xf32> to memref<?x16xf32, strided<[32, 1], offset: ?>>
    linalg.generic {indexing_maps = [affine_map<(k, j) -> (j, k)>, affine_map<(k, j) -> (k, j)>], iterator_types = ["parallel", "parallel"]}
        ins(%source : memref<16x?xf32, strided<[?, 1], offset: ?>>) outs(%panel : memref<?x16xf32>) {
    ^bb0(%weight: f32, %old: f32):
      linalg.yield %weight : f32
    }
    linalg.matmul {nestegg.kernel = array<i64: 16, 1, 1, 0, 6, 0, 1>}
        ins(%x, %panel : memref<?x?xf32>, memref<?x16xf32>) outs(%sums : memref<?x16xf32, strided<[32, 1], offset: ?>>)
  }
  memref.dealloc %panel : memref<?x16xf32>
  return
}
