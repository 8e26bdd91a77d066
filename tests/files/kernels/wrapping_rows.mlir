// The rows of a small image run through both its dimensions, unless those of one fill whole tiles.
// OPT: --fast-math --threads 1
// HAS memref @seven: nestegg.kernel = array<i64: 8, 2, 2, 1, 6, 0, 0, 0, 0, 0, 0, 0, 1>
// NOT memref @six: 0, 0, 0, 0, 0, 0, 1>
// HAS cf @seven: loop_annotation = #llvm.loop_annotation<unroll = <disable = true>>
// NATIVE
func.func @seven(%x: tensor<7x7x64xf32>, %w: tensor<64x16xf32>, %y: tensor<7x7x16xf32>) -> tensor<7x7x16xf32> {
  %sums = linalg.contract indexing_maps = [affine_map<(y, x, f, c) -> (y, x, c)>, affine_map<(y, x, f, c) -> (c, f)>, affine_map<(y, x, f, c) -> (y, x, f)>]
      ins(%x, %w : tensor<7x7x64xf32>, tensor<64x16xf32>) outs(%y : tensor<7x7x16xf32>) -> tensor<7x7x16xf32>
  return %sums : tensor<7x7x16xf32>
}
func.func @six(%x: tensor<2x6x64xf32>, %w: tensor<64x16xf32>, %y: tensor<2x6x16xf32>) -> tensor<2x6x16xf32> {
  %sums = linalg.contract indexing_maps = [affine_map<(y, x, f, c) -> (y, x, c)>, affine_map<(y, x, f, c) -> (c, f)>, affine_map<(y, x, f, c) -> (y, x, f)>]
      ins(%x, %w : tensor<2x6x64xf32>, tensor<64x16xf32>) outs(%y : tensor<2x6x16xf32>) -> tensor<2x6x16xf32>
  return %sums : tensor<2x6x16xf32>
}

// -----

// A row finds its own indices, window and weights, also in an epilogue and under a mask. Run-time sizes do not wrap.
// SHAPES @run_time: 3x5x2 3x5x6 | 0x2x2 0x2x6 | 2x0x1 2x0x6
// OPT: --no-rules
// NATIVE
func.func @stated(%x: memref<3x7xf32> {llvm.noalias}, %w: memref<3x3x6xf32> {llvm.noalias}, %bias: memref<3xf32> {llvm.noalias},
                  %y: memref<3x5x6xf32> {llvm.noalias}) {
  linalg.generic {indexing_maps = [affine_map<(y, x, f, k) -> (y, x + k)>, affine_map<(y, x, f, k) -> (y, k, f)>, affine_map<(y, x, f, k) -> (y, x, f)>],
                  iterator_types = ["parallel", "parallel", "parallel", "reduction"]}
      ins(%x, %w : memref<3x7xf32>, memref<3x3x6xf32>) outs(%y : memref<3x5x6xf32>)
      attrs = {nestegg.kernel = array<i64: 4, 2, 2, 1, 4, 0, 1, 0, 0, 0, 0, 0, 1>} {
  ^bb0(%pixel: f32, %weight: f32, %sum: f32):
    %row = linalg.index 0 : index
    %integer = arith.index_cast %row : index to i32
    %float = arith.sitofp %integer : i32 to f32
    %shifted = arith.addf %pixel, %float : f32
    %term = arith.mulf %shifted, %weight : f32
    %next = arith.addf %sum, %term : f32
    linalg.yield %next : f32
  }
  linalg.generic {indexing_maps = [affine_map<(y, x, f) -> (y)>, affine_map<(y, x, f) -> (y, x, f)>], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%bias : memref<3xf32>) outs(%y : memref<3x5x6xf32>) attrs = {nestegg.kernel = array<i64: 4, 2, 1, 2, 1, 0, 0, 0, 0, 0, 1>} {
  ^bb0(%shift: f32, %sum: f32):
    %column = linalg.index 1 : index
    %integer = arith.index_cast %column : index to i32
    %float = arith.sitofp %integer : i32 to f32
    %scaled = arith.mulf %sum, %float : f32
    %next = arith.addf %scaled, %shift : f32
    linalg.yield %next : f32
  }
  return
}
func.func @run_time(%x: memref<?x?x?xf32> {llvm.noalias}, %y: memref<?x?x6xf32> {llvm.noalias}) {
  linalg.generic {indexing_maps = [affine_map<(y, x, f, k) -> (y, x, k)>, affine_map<(y, x, f, k) -> (y, x, f)>],
                  iterator_types = ["parallel", "parallel", "parallel", "reduction"]}
      ins(%x : memref<?x?x?xf32>) outs(%y : memref<?x?x6xf32>) attrs = {nestegg.kernel = array<i64: 4, 2, 2, 1, 4, 0, 0, 0, 0, 0, 0, 0, 1>} {
  ^bb0(%pixel: f32, %sum: f32):
    %next = arith.addf %sum, %pixel : f32
    linalg.yield %next : f32
  }
  return
}
