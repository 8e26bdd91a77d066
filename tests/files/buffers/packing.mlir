// Each function allocates its result and nothing else, as when the tiles divide the sizes.
// OPT: --max-stack 0
// NATIVE @unpack
// NATIVE @pack_any_tile
// ALLOCATES @pack: 8192
// ALLOCATES @unpack: 7808
// ALLOCATES @pack_permuted: 576
// ALLOCATES @unpack_permuted: 420
// ALLOCATES @pack_any_size: 192
// ALLOCATES @unpack_any_size: 140
// ALLOCATES @pack_any_tile: 192
// ALLOCATES @unpack_any_tile: 140
// ALLOCATES @less_than_a_tile: 16
func.func @pack(%x: tensor<61x32xf32>) -> tensor<8x2x8x16xf32> {
  %c = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<8x2x8x16xf32>
  %z = linalg.pack %x padding_value(%c : f32) inner_dims_pos = [0, 1] inner_tiles = [8, 16] into %e : tensor<61x32xf32> -> tensor<8x2x8x16xf32>
  return %z : tensor<8x2x8x16xf32>
}

func.func @unpack(%x: tensor<8x2x8x16xf32>) -> tensor<61x32xf32> {
  %e = tensor.empty() : tensor<61x32xf32>
  %z = linalg.unpack %x inner_dims_pos = [0, 1] inner_tiles = [8, 16] into %e : tensor<8x2x8x16xf32> -> tensor<61x32xf32>
  return %z : tensor<61x32xf32>
}

func.func @pack_permuted(%t: tensor<5x7x3xf32>, %x: f32) -> tensor<2x3x3x4x2xf32> {
  %e = tensor.empty() : tensor<2x3x3x4x2xf32>
  %z = linalg.pack %t padding_value(%x : f32) outer_dims_perm = [1, 2, 0] inner_dims_pos = [1, 0] inner_tiles = [4, 2]
      into %e : tensor<5x7x3xf32> -> tensor<2x3x3x4x2xf32>
  return %z : tensor<2x3x3x4x2xf32>
}

func.func @unpack_permuted(%t: tensor<2x3x3x4x2xf32>) -> tensor<5x7x3xf32> {
  %e = tensor.empty() : tensor<5x7x3xf32>
  %z = linalg.unpack %t outer_dims_perm = [1, 2, 0] inner_dims_pos = [1, 0] inner_tiles = [4, 2]
      into %e : tensor<2x3x3x4x2xf32> -> tensor<5x7x3xf32>
  return %z : tensor<5x7x3xf32>
}

// SHAPES @pack_any_size: 5x7 | 4x8 | 1x3 | 0x5
func.func @pack_any_size(%t: tensor<?x?xf32>, %x: f32) -> tensor<?x?x2x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %t, %c0 : tensor<?x?xf32>
  %n = tensor.dim %t, %c1 : tensor<?x?xf32>
  %rows = affine.apply affine_map<(m) -> (m ceildiv 2)>(%m)
  %columns = affine.apply affine_map<(n) -> (n ceildiv 4)>(%n)
  %e = tensor.empty(%rows, %columns) : tensor<?x?x2x4xf32>
  %z = linalg.pack %t padding_value(%x : f32) inner_dims_pos = [0, 1] inner_tiles = [2, 4] into %e : tensor<?x?xf32> -> tensor<?x?x2x4xf32>
  return %z : tensor<?x?x2x4xf32>
}

// SHAPES @unpack_any_size: 3x2x2x4 5x7 | 2x2x2x4 4x8 | 1x1x2x4 1x3 | 0x2x2x4 0x5
func.func @unpack_any_size(%t: tensor<?x?x2x4xf32>, %e: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %z = linalg.unpack %t inner_dims_pos = [0, 1] inner_tiles = [2, 4] into %e : tensor<?x?x2x4xf32> -> tensor<?x?xf32>
  return %z : tensor<?x?xf32>
}

// SHAPES @pack_any_tile: 5x7 3x2x2x4 | 6x3 2x1x3x5
func.func @pack_any_tile(%t: tensor<?x?xf32>, %e: tensor<?x?x?x?xf32>, %x: f32) -> tensor<?x?x?x?xf32> {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %height = tensor.dim %e, %c2 : tensor<?x?x?x?xf32>
  %width = tensor.dim %e, %c3 : tensor<?x?x?x?xf32>
  %z = linalg.pack %t padding_value(%x : f32) inner_dims_pos = [0, 1] inner_tiles = [%height, %width] into %e : tensor<?x?xf32> -> tensor<?x?x?x?xf32>
  return %z : tensor<?x?x?x?xf32>
}

// SHAPES @unpack_any_tile: 3x2x2x4 5x7 | 2x1x3x5 6x3
func.func @unpack_any_tile(%t: tensor<?x?x?x?xf32>, %e: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %height = tensor.dim %t, %c2 : tensor<?x?x?x?xf32>
  %width = tensor.dim %t, %c3 : tensor<?x?x?x?xf32>
  %z = linalg.unpack %t inner_dims_pos = [0, 1] inner_tiles = [%height, %width] into %e : tensor<?x?x?x?xf32> -> tensor<?x?xf32>
  return %z : tensor<?x?xf32>
}

func.func @less_than_a_tile(%t: tensor<1xi32>) -> tensor<1x4xi32> {
  %x = arith.constant -1 : i32
  %e = tensor.empty() : tensor<1x4xi32>
  %z = linalg.pack %t padding_value(%x : i32) inner_dims_pos = [0] inner_tiles = [4] into %e : tensor<1xi32> -> tensor<1x4xi32>
  return %z : tensor<1x4xi32>
}
