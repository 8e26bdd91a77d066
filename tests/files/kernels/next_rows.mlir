// A product asks for its next rows if the second cache cannot keep them.
// NO-RUN: too large
// OPT: --fast-math
// HAS @far: memref.prefetch
// NOT @near: memref.prefetch
func.func @far(%w: tensor<3000x2000xf32>, %x: tensor<2000xf32>, %y: tensor<3000xf32>) -> tensor<3000xf32> {
  %sums = linalg.matvec ins(%w, %x : tensor<3000x2000xf32>, tensor<2000xf32>) outs(%y : tensor<3000xf32>) -> tensor<3000xf32>
  return %sums : tensor<3000xf32>
}
func.func @near(%w: tensor<16x2000xf32>, %x: tensor<2000xf32>, %y: tensor<16xf32>) -> tensor<16xf32> {
  %sums = linalg.matvec ins(%w, %x : tensor<16x2000xf32>, tensor<2000xf32>) outs(%y : tensor<16xf32>) -> tensor<16xf32>
  return %sums : tensor<16xf32>
}

// -----

// It asks past the last row too, whatever the sizes.
// SHAPES: 7x5 5x16 7x16 | 0x3 3x16 0x16 | 13x0 0x16 13x16 | 4x40 40x16 4x16
// OPT: --no-rules
// HAS: memref.prefetch
// NATIVE
func.func @stated(%x: memref<?x?xf32> {llvm.noalias}, %w: memref<?x16xf32> {llvm.noalias}, %y: memref<?x16xf32> {llvm.noalias}) {
  linalg.matmul {nestegg.kernel = array<i64: 8, 1, 2, 0, 4, 0, 0, 0, 0, 0, 0, 0, 0, 1>}
      ins(%x, %w : memref<?x?xf32>, memref<?x16xf32>) outs(%y : memref<?x16xf32>)
  return
}
