// RETURNS: [[5, 6], [1, 2]] ; [[[5, 6]], [[1, 2]]] ; [[5, 6], [3, 4], [1, 2]]
// NATIVE
func.func @gather_and_scatter() -> (tensor<2x2xi32>, tensor<2x1x2xi32>, tensor<3x2xi32>) {
  %t = arith.constant dense<[[1, 2], [3, 4], [5, 6]]> : tensor<3x2xi32>
  %rows = arith.constant dense<[[2], [0]]> : tensor<2x1xi32>
  %swapped = arith.constant dense<[[0], [2]]> : tensor<2x1xindex>
  %a = tensor.gather %t[%rows] gather_dims([0]) : (tensor<3x2xi32>, tensor<2x1xi32>) -> tensor<2x2xi32>
  %b = tensor.gather %t[%rows] gather_dims([0]) : (tensor<3x2xi32>, tensor<2x1xi32>) -> tensor<2x1x2xi32>
  %c = tensor.scatter %a into %t[%swapped] scatter_dims([0]) unique
      : (tensor<2x2xi32>, tensor<3x2xi32>, tensor<2x1xindex>) -> tensor<3x2xi32>
  return %a, %b, %c : tensor<2x2xi32>, tensor<2x1x2xi32>, tensor<3x2xi32>
}

// -----

// A dump whose weights were left out is still optimised.
// NO-RUN: the weights are unknown.
// HAS: memref<64xf32> = dense_resource<__elided__>
// HAS: vector.load
func.func @elided(%x: tensor<64xf32>) -> tensor<64xf32> {
  %w = arith.constant dense_resource<__elided__> : tensor<64xf32>
  %r = arith.addf %x, %w : tensor<64xf32>
  return %r : tensor<64xf32>
}

// -----

// SCALARS: 1 0.0
// RETURNS: [0.0, 1.0]
// HAS: ub.unreachable
// NATIVE
func.func @unreachable(%fine: i1, %x: f32) -> tensor<2xf32> {
  %sin, %cos = math.sincos %x : f32
  %t = tensor.from_elements %sin, %cos : tensor<2xf32>
  cf.cond_br %fine, ^on, ^off
^on:
  return %t : tensor<2xf32>
^off:
  ub.unreachable
}

// -----

// MLIR 22 cannot lower an expansion into two run-time sizes.
// SHAPES: 6x8 | 6x8
// SCALARS: 2 3 | 6 1
// NOT: memref.expand_shape
// NATIVE
func.func @two_sizes_of_one(%t: tensor<?x?xf32>, %a: index, %b: index) -> tensor<?x?x4xf32> {
  %part = tensor.extract_slice %t[0, 1] [6, 4] [1, 1] : tensor<?x?xf32> to tensor<6x4xf32>
  %rows = tensor.cast %part : tensor<6x4xf32> to tensor<?x4xf32>
  %r = tensor.expand_shape %rows [[0, 1], [2]] output_shape [%a, %b, 4] : tensor<?x4xf32> into tensor<?x?x4xf32>
  return %r : tensor<?x?x4xf32>
}

// -----

// MLIR gives an expansion of `strided<[1]>` the identity layout.
// SHAPES: 12
// SCALARS: 4
// NATIVE
func.func @expanded_prefix(%t: tensor<?xf32>, %n: index) -> tensor<?x3xf32> {
  %r = tensor.expand_shape %t [[0, 1]] output_shape [%n, 3] : tensor<?xf32> into tensor<?x3xf32>
  return %r : tensor<?x3xf32>
}

// -----

// NATIVE
func.func @signs(%t: tensor<4xi32>) -> tensor<4xi32> {
  %u = tensor.bitcast %t : tensor<4xi32> to tensor<4xui32>
  %r = tensor.bitcast %u : tensor<4xui32> to tensor<4xi32>
  return %r : tensor<4xi32>
}

// -----

// NO-RUN: the casts can never both hold, but the output must still verify.
// HAS: memref.cast
func.func @impossible(%t: tensor<4x8xi32>) -> tensor<8x4xi32> {
  %0 = tensor.cast %t : tensor<4x8xi32> to tensor<?x?xi32>
  %1 = tensor.cast %0 : tensor<?x?xi32> to tensor<8x4xi32>
  return %1 : tensor<8x4xi32>
}

// -----

// ERROR: must be lowered first: `stablehlo-opt
func.func @generic_front_end(%t: tensor<4xf32>) -> tensor<4xf32> {
  %r = "stablehlo.add"(%t, %t) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

// NO-RUN: it holds an unknown op.
// HAS: "other.note"
// HAS: vector.store
// COUNT 1: memref.alloc(
func.func @around_an_unknown_op(%t: tensor<64xf32>, %x: f32) -> tensor<64xf32> {
  %a = arith.addf %t, %t : tensor<64xf32>
  "other.note"(%x) : (f32) -> ()
  %b = arith.mulf %a, %t : tensor<64xf32>
  return %b : tensor<64xf32>
}

// -----

// The size that it states is not trusted where the source gives it.
// SHAPES: 8x3
// SCALARS: 4
// NOT: (%arg1)
// NATIVE
func.func @inferred_size(%t: tensor<?x3xf32>, %n: index) -> tensor<2x?x3xf32> {
  %r = tensor.expand_shape %t [[0, 1], [2]] output_shape [2, %n, 3] : tensor<?x3xf32> into tensor<2x?x3xf32>
  return %r : tensor<2x?x3xf32>
}
