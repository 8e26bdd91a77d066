// A consumer reads through the padding with masked loads, so nothing holds the padded tensor.
// OPT:
// COUNT tensor 1: tensor.empty
// HAS: vector.maskedload
// NATIVE
// OPT: --target ../tiny_caches.json
// OPT: --without fusion
// HAS tensor: tensor.insert_slice
func.func @negate(%x: tensor<9x21xf32>, %zero: f32) -> tensor<12x26xf32> {
  %p = tensor.pad %x low[1, 3] high[2, 2] {
  ^bb0(%i0: index, %i1: index):
    tensor.yield %zero : f32
  } : tensor<9x21xf32> to tensor<12x26xf32>
  %out = arith.negf %p : tensor<12x26xf32>
  return %out : tensor<12x26xf32>
}

// -----

// Sizes and margins that are known only at run time, with nothing inside too.
// SHAPES: 5x19 | 0x3 | 1x1
// SCALARS: 3 | 9 | 0
// OPT:
// NATIVE
// OPT: --target ../tiny_caches.json
func.func @run_time(%x: tensor<?x?xf32>, %n: index) -> tensor<?x?xf32> {
  %zero = arith.constant 0.0 : f32
  %p = tensor.pad %x low[2, %n] high[%n, 1] {
  ^bb0(%i0: index, %i1: index):
    tensor.yield %zero : f32
  } : tensor<?x?xf32> to tensor<?x?xf32>
  %out = arith.negf %p : tensor<?x?xf32>
  return %out : tensor<?x?xf32>
}

// -----

// Windows over padded rows and columns.
// OPT: --fast-math
// OPT: --target ../tiny_caches.json
// NATIVE
// OPT: --target ../tiny_caches.json --scramble 1
// OPT: --target ../tiny_caches.json --scramble 2
func.func @depthwise(%x: tensor<1x6x7x9xf32>, %w: tensor<3x3x9xf32>) -> tensor<1x6x7x9xf32> {
  %zero = arith.constant 0.0 : f32
  %p = tensor.pad %x low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%i0: index, %i1: index, %i2: index, %i3: index):
    tensor.yield %zero : f32
  } : tensor<1x6x7x9xf32> to tensor<1x8x9x9xf32>
  %z_value = arith.constant 0.0 : f32
  %z_empty = tensor.empty() : tensor<1x6x7x9xf32>
  %z = linalg.fill ins(%z_value : f32) outs(%z_empty : tensor<1x6x7x9xf32>) -> tensor<1x6x7x9xf32>
  %out = linalg.depthwise_conv_2d_nhwc_hwc {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>}
      ins(%p, %w : tensor<1x8x9x9xf32>, tensor<3x3x9xf32>) outs(%z : tensor<1x6x7x9xf32>) -> tensor<1x6x7x9xf32>
  return %out : tensor<1x6x7x9xf32>
}

// -----

// A padded operand of a product.
// OPT: --target ../tiny_caches.json
func.func @packed(%x: tensor<40x7xf32>, %y: tensor<5x13xf32>) -> tensor<40x16xf32> {
  %zero = arith.constant 0.0 : f32
  %p = tensor.pad %y low[0, 0] high[2, 3] {
  ^bb0(%i0: index, %i1: index):
    tensor.yield %zero : f32
  } : tensor<5x13xf32> to tensor<7x16xf32>
  %z_value = arith.constant 0.0 : f32
  %z_empty = tensor.empty() : tensor<40x16xf32>
  %z = linalg.fill ins(%z_value : f32) outs(%z_empty : tensor<40x16xf32>) -> tensor<40x16xf32>
  %out = linalg.matmul ins(%x, %p : tensor<40x7xf32>, tensor<7x16xf32>) outs(%z : tensor<40x16xf32>) -> tensor<40x16xf32>
  return %out : tensor<40x16xf32>
}

// -----

// The padding is made while a large product's panel is filled.
// NO-RUN: too large
// OPT: --emit tensor
// HAS: -> tensor<512x16xf32>
// NOT: tensor<512x1024xf32>
func.func @in_panels(%x: tensor<384x512xf32>, %y: tensor<500x1000xf32>) -> tensor<384x1024xf32> {
  %zero = arith.constant 0.0 : f32
  %p = tensor.pad %y low[0, 0] high[12, 24] {
  ^bb0(%i0: index, %i1: index):
    tensor.yield %zero : f32
  } : tensor<500x1000xf32> to tensor<512x1024xf32>
  %z_value = arith.constant 0.0 : f32
  %z_empty = tensor.empty() : tensor<384x1024xf32>
  %z = linalg.fill ins(%z_value : f32) outs(%z_empty : tensor<384x1024xf32>) -> tensor<384x1024xf32>
  %out = linalg.matmul ins(%x, %p : tensor<384x512xf32>, tensor<512x1024xf32>) outs(%z : tensor<384x1024xf32>) -> tensor<384x1024xf32>
  return %out : tensor<384x1024xf32>
}

// -----

// A padded dimension of size 1 has no subscript to test, so the pad is made whole.
// OPT:
// HAS tensor: tensor.pad
func.func @no_unit_dimension(%x: tensor<1x9xf32>) -> tensor<3x9xf32> {
  %zero = arith.constant 0.0 : f32
  %p = tensor.pad %x low[1, 0] high[1, 0] {
  ^bb0(%i0: index, %i1: index):
    tensor.yield %zero : f32
  } : tensor<1x9xf32> to tensor<3x9xf32>
  %out = arith.negf %p : tensor<3x9xf32>
  return %out : tensor<3x9xf32>
}

// -----

// Two pads with one value are one, and only the frame around what is computed is filled.
// OPT:
// HAS tensor: tensor<2x19xf32>
// NOT tensor: tensor<11x18xf32>
// NOT memref: copy
// NATIVE
func.func @frame(%x: tensor<9x16xf32>) -> tensor<12x19xf32> {
  %one = arith.constant 1.0 : f32
  %roots = math.sqrt %x : tensor<9x16xf32>
  %inner = tensor.pad %roots low[1, 1] high[1, 1] {
  ^bb0(%i: index, %j: index):
    tensor.yield %one : f32
  } : tensor<9x16xf32> to tensor<11x18xf32>
  %outer = tensor.pad %inner low[1, 0] high[0, 1] {
  ^bb0(%i: index, %j: index):
    tensor.yield %one : f32
  } : tensor<11x18xf32> to tensor<12x19xf32>
  return %outer : tensor<12x19xf32>
}

// -----

// What the inner pad cuts off must not show again in the outer one.
func.func @pad_of_part(%x: tensor<6xf32>) -> tensor<7xf32> {
  %one = arith.constant 1.0 : f32
  %inner = tensor.pad %x low[1] high[1] {
  ^bb0(%i: index):
    tensor.yield %one : f32
  } : tensor<6xf32> to tensor<8xf32>
  %part = tensor.extract_slice %inner[0] [5] [1] : tensor<8xf32> to tensor<5xf32>
  %outer = tensor.pad %part low[0] high[2] {
  ^bb0(%i: index):
    tensor.yield %one : f32
  } : tensor<5xf32> to tensor<7xf32>
  return %outer : tensor<7xf32>
}
