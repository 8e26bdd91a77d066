// Compound ops are rewritten as nests, slices and reshapes with the same bits.

// SHAPES: 3x5 | 0x2
// SCALARS: 1.5 2 | -0.0 0
func.func @pad_and_concat(%t: tensor<?x?xi32>, %x: f32, %n: index) -> (tensor<?x?xi32>, tensor<?xf32>) {
  %padded = tensor.pad %t low[1, %n] high[%n, 0] {
  ^bb0(%i: index, %j: index):
    %sum = arith.addi %i, %j : index
    %v = arith.index_cast %sum : index to i32
    tensor.yield %v : i32
  } : tensor<?x?xi32> to tensor<?x?xi32>
  %splat = tensor.splat %x[%n] : tensor<?xf32>
  %listed = tensor.from_elements %x, %x : tensor<2xf32>
  %joined = tensor.concat dim(0) %splat, %listed, %splat : (tensor<?xf32>, tensor<2xf32>, tensor<?xf32>) -> tensor<?xf32>
  return %padded, %joined : tensor<?x?xi32>, tensor<?xf32>
}

// -----

// The body would divide by zero inside the source.
func.func @pad_that_divides(%t: tensor<2xindex>) -> tensor<5xindex> {
  %c60 = arith.constant 60 : index
  %r = tensor.pad %t low[0] high[3] {
  ^bb0(%i: index):
    %v = arith.divui %c60, %i : index
    tensor.yield %v : index
  } : tensor<2xindex> to tensor<5xindex>
  return %r : tensor<5xindex>
}

// -----

func.func @generate_and_reshape(%c: tensor<2x6xi1>, %t: tensor<2x6xf32>) -> (tensor<?x?xi32>, tensor<2x2xindex>) {
  %made = tensor.generate {
  ^bb0(%i: index, %j: index):
    %n = arith.subi %i, %j : index
    %k = arith.index_cast %n : index to i32
    tensor.yield %k : i32
  } : tensor<2x6xi32>
  %bits = tensor.bitcast %t : tensor<2x6xf32> to tensor<2x6xi32>
  %picked = arith.select %c, %made, %bits : tensor<2x6xi1>, tensor<2x6xi32>
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %shape = tensor.from_elements %c4, %c3 : tensor<2xindex>
  %r = tensor.reshape %picked(%shape) : (tensor<2x6xi32>, tensor<2xindex>) -> tensor<?x?xi32>
  %square = tensor.from_elements %c4, %c3, %c3, %c3 : tensor<2x2xindex>
  return %r, %square : tensor<?x?xi32>, tensor<2x2xindex>
}

// -----

func.func @softmax(%t: tensor<3x?x4xf32>) -> tensor<3x?x4xf32> {
  %r = linalg.softmax dimension(1) ins(%t : tensor<3x?x4xf32>) outs(%t : tensor<3x?x4xf32>) -> tensor<3x?x4xf32>
  return %r : tensor<3x?x4xf32>
}

// -----

func.func @pack_and_unpack(%t: tensor<5x7x3xf32>, %x: f32) -> (tensor<2x3x3x4x2xf32>, tensor<5x7x3xf32>) {
  %e = tensor.empty() : tensor<2x3x3x4x2xf32>
  %packed = linalg.pack %t padding_value(%x : f32) outer_dims_perm = [1, 2, 0] inner_dims_pos = [1, 0] inner_tiles = [4, 2]
      into %e : tensor<5x7x3xf32> -> tensor<2x3x3x4x2xf32>
  %negated = arith.negf %packed : tensor<2x3x3x4x2xf32>
  %plain = linalg.unpack %negated outer_dims_perm = [1, 2, 0] inner_dims_pos = [1, 0] inner_tiles = [4, 2]
      into %t : tensor<2x3x3x4x2xf32> -> tensor<5x7x3xf32>
  return %packed, %plain : tensor<2x3x3x4x2xf32>, tensor<5x7x3xf32>
}
