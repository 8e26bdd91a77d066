// NOT tensor: arith.muli
// NATIVE
// OPT: --without constants
// HAS tensor: arith.muli
func.func @folded(%x: tensor<4xi32>) -> tensor<4xi32> {
  %c = arith.constant dense<[[[-5, 9, -7], [-1, -6, 6]], [[5, 6, 3], [-3, -6, 6]]]> : tensor<2x2x3xi32>
  %flat = tensor.collapse_shape %c [[0, 1], [2]] : tensor<2x2x3xi32> into tensor<4x3xi32>
  %zeros = arith.constant dense<0> : tensor<4xi32>
  %sum = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%flat : tensor<4x3xi32>) outs(%zeros : tensor<4xi32>) {
  ^bb0(%a: i32, %o: i32):
    %zero = arith.constant 0 : i32
    %size = math.absi %a : i32
    %square = arith.muli %size, %size : i32
    %negative = arith.cmpi slt, %a, %zero : i32
    %term = arith.select %negative, %square, %a : i32
    %r = arith.addi %o, %term : i32
    linalg.yield %r : i32
  } -> tensor<4xi32>
  %out = arith.xori %x, %sum : tensor<4xi32>
  return %out : tensor<4xi32>
}

// -----

// The product is larger than its constants.
// HAS tensor: arith.muli
func.func @outer(%x: tensor<4x5xi32>) -> tensor<4x5xi32> {
  %rows = arith.constant dense<[1, 7, 7, 1]> : tensor<4xi32>
  %columns = arith.constant dense<[8, 5, 4, 2, 6]> : tensor<5xi32>
  %out = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%x, %rows, %columns : tensor<4x5xi32>, tensor<4xi32>, tensor<5xi32>) outs(%x : tensor<4x5xi32>) {
  ^bb0(%a: i32, %b: i32, %c: i32, %o: i32):
    %m = arith.muli %b, %c : i32
    %r = arith.xori %a, %m : i32
    linalg.yield %r : i32
  } -> tensor<4x5xi32>
  return %out : tensor<4x5xi32>
}

// -----

// A library may round otherwise than the interpreter.
// HAS tensor: math.exp
// OPT: --fast-math
// NOT tensor: math.exp
func.func @exponential(%x: tensor<4xf32>) -> tensor<4xf32> {
  %c = arith.constant dense<[-0.94, -0.95, 0.08, 0.88]> : tensor<4xf32>
  %e = math.exp %c : tensor<4xf32>
  %out = arith.addf %x, %e : tensor<4xf32>
  return %out : tensor<4xf32>
}

// -----

// Batch normalisation vanishes into the weights and a bias.
// OPT: --fast-math
// COUNT tensor 4: arith.mulf
// NOT tensor: sqrt
// NOT tensor: arith.subf
// NOT tensor: arith.divf
// NATIVE
// OPT:
// HAS tensor: arith.subf
func.func @multiplied(%x: tensor<4x3xf32>) -> tensor<4x4xf32> {
  %w = arith.constant dense<[[-0.24, -0.57, -0.16, -0.94], [-0.56, -0.12, -0.01, -0.53], [-0.54, -0.56, -0.08, -0.42]]> : tensor<3x4xf32>
  %mean = arith.constant dense<[-0.96, 0.68, 0.11, 0.28]> : tensor<4xf32>
  %variance = arith.constant dense<[0.45, 1.99, 1.73, 0.33]> : tensor<4xf32>
  %gain = arith.constant dense<[-0.33, 0.44, 0.42, 0.87]> : tensor<4xf32>
  %bias = arith.constant dense<[-0.16, 0.66, 0.34, -0.39]> : tensor<4xf32>
  %zeros = arith.constant dense<0.0> : tensor<4x4xf32>
  %y = linalg.matmul ins(%x, %w : tensor<4x3xf32>, tensor<3x4xf32>) outs(%zeros : tensor<4x4xf32>) -> tensor<4x4xf32>
  %out = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%y, %mean, %variance, %gain, %bias : tensor<4x4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) outs(%zeros : tensor<4x4xf32>) {
  ^bb0(%a: f32, %m: f32, %v: f32, %g: f32, %b: f32, %o: f32):
    %small = arith.constant 1.0e-5 : f32
    %wide = arith.addf %v, %small : f32
    %root = math.rsqrt %wide : f32
    %centred = arith.subf %a, %m : f32
    %unit = arith.mulf %centred, %root : f32
    %scaled = arith.mulf %unit, %g : f32
    %r = arith.addf %scaled, %b : f32
    linalg.yield %r : f32
  } -> tensor<4x4xf32>
  return %out : tensor<4x4xf32>
}

func.func @divided(%x: tensor<4x3xf32>) -> tensor<4x4xf32> {
  %w = arith.constant dense<[[0.18, 0.76, 0.69, 0.01], [0.18, -0.93, -0.51, 0.59], [-0.17, -0.65, 0.10, 0.41]]> : tensor<3x4xf32>
  %mean = arith.constant dense<[0.35, -0.25, -0.12, 0.02]> : tensor<4xf32>
  %variance = arith.constant dense<[1.58, 1.09, 0.85, 1.03]> : tensor<4xf32>
  %gain = arith.constant dense<[-0.94, -0.91, 0.41, 0.97]> : tensor<4xf32>
  %bias = arith.constant dense<[0.19, -0.21, -0.66, 0.00]> : tensor<4xf32>
  %zeros = arith.constant dense<0.0> : tensor<4x4xf32>
  %y = linalg.matmul ins(%x, %w : tensor<4x3xf32>, tensor<3x4xf32>) outs(%zeros : tensor<4x4xf32>) -> tensor<4x4xf32>
  %out = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%y, %mean, %variance, %gain, %bias : tensor<4x4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) outs(%zeros : tensor<4x4xf32>) {
  ^bb0(%a: f32, %m: f32, %v: f32, %g: f32, %b: f32, %o: f32):
    %small = arith.constant 1.0e-5 : f32
    %wide = arith.addf %v, %small : f32
    %root = math.sqrt %wide : f32
    %centred = arith.subf %a, %m : f32
    %unit = arith.divf %centred, %root : f32
    %scaled = arith.mulf %unit, %g : f32
    %r = arith.addf %scaled, %b : f32
    linalg.yield %r : f32
  } -> tensor<4x4xf32>
  return %out : tensor<4x4xf32>
}

func.func @combined(%x: tensor<4x3xf32>) -> tensor<4x4xf32> {
  %w = arith.constant dense<[[0.96, 0.54, 0.08, 0.72], [-0.54, 0.03, 0.90, 0.16], [-0.08, -0.46, 0.10, 0.91]]> : tensor<3x4xf32>
  %mean = arith.constant dense<[-0.99, 0.57, 0.64, 0.77]> : tensor<4xf32>
  %variance = arith.constant dense<[1.51, 1.64, 1.09, 1.17]> : tensor<4xf32>
  %gain = arith.constant dense<[-0.15, -0.89, 0.74, 0.14]> : tensor<4xf32>
  %bias = arith.constant dense<[-0.60, 0.01, -0.03, -0.29]> : tensor<4xf32>
  %zeros = arith.constant dense<0.0> : tensor<4x4xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]} ins(%w, %x : tensor<3x4xf32>, tensor<4x3xf32>) outs(%zeros : tensor<4x4xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %m = arith.mulf %a, %b : f32
    %r = arith.addf %o, %m : f32
    linalg.yield %r : f32
  } -> tensor<4x4xf32>
  %out = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%y, %mean, %variance, %gain, %bias : tensor<4x4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) outs(%zeros : tensor<4x4xf32>) {
  ^bb0(%a: f32, %m: f32, %v: f32, %g: f32, %b: f32, %o: f32):
    %small = arith.constant 1.0e-5 : f32
    %wide = arith.addf %v, %small : f32
    %root = math.sqrt %wide : f32
    %centred = arith.subf %a, %m : f32
    %one = arith.constant 1.0 : f32
    %inverse = arith.divf %one, %root : f32
    %k = arith.mulf %inverse, %g : f32
    %scaled = arith.mulf %k, %centred : f32
    %r = arith.addf %scaled, %b : f32
    linalg.yield %r : f32
  } -> tensor<4x4xf32>
  return %out : tensor<4x4xf32>
}

func.func @halved(%x: tensor<4x3xf32>) -> tensor<4x4xf32> {
  %w = arith.constant dense<[[-0.31, 0.08, 0.25, 0.22], [-0.08, -0.94, -0.54, -0.65], [0.17, 0.72, 0.60, 0.59]]> : tensor<3x4xf32>
  %zeros = arith.constant dense<0.0> : tensor<4x4xf32>
  %y = linalg.matmul ins(%x, %w : tensor<4x3xf32>, tensor<3x4xf32>) outs(%zeros : tensor<4x4xf32>) -> tensor<4x4xf32>
  %half = arith.constant dense<0.5> : tensor<4x4xf32>
  %out = arith.mulf %y, %half : tensor<4x4xf32>
  return %out : tensor<4x4xf32>
}

// -----

// An infinite gain would make NaN of products of either sign, and one for each row is none of the weights'.
// OPT: --fast-math
// HAS tensor @infinite: dense<[0x7F800000, 1.0
// HAS tensor @by_row: arith.subf
func.func @infinite(%x: tensor<4x3xf32>) -> tensor<4x4xf32> {
  %w = arith.constant dense<[[0.63, -0.49, 0.68, 0.35], [-0.83, -0.97, -0.97, 0.51], [-0.50, -0.78, 0.25, -0.31]]> : tensor<3x4xf32>
  %mean = arith.constant dense<[-0.86, -0.68, 0.05, -0.66]> : tensor<4xf32>
  %variance = arith.constant dense<[0.62, 1.45, 0.96, 0.71]> : tensor<4xf32>
  %gain = arith.constant dense<[0x7F800000, 1.0, 0xFF800000, 2.0]> : tensor<4xf32>
  %bias = arith.constant dense<[-0.05, -0.95, -0.23, -0.16]> : tensor<4xf32>
  %zeros = arith.constant dense<0.0> : tensor<4x4xf32>
  %y = linalg.matmul ins(%x, %w : tensor<4x3xf32>, tensor<3x4xf32>) outs(%zeros : tensor<4x4xf32>) -> tensor<4x4xf32>
  %out = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%y, %mean, %variance, %gain, %bias : tensor<4x4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) outs(%zeros : tensor<4x4xf32>) {
  ^bb0(%a: f32, %m: f32, %v: f32, %g: f32, %b: f32, %o: f32):
    %small = arith.constant 1.0e-5 : f32
    %wide = arith.addf %v, %small : f32
    %root = math.rsqrt %wide : f32
    %centred = arith.subf %a, %m : f32
    %unit = arith.mulf %centred, %root : f32
    %scaled = arith.mulf %unit, %g : f32
    %r = arith.addf %scaled, %b : f32
    linalg.yield %r : f32
  } -> tensor<4x4xf32>
  return %out : tensor<4x4xf32>
}

func.func @by_row(%x: tensor<4x3xf32>) -> tensor<4x4xf32> {
  %w = arith.constant dense<[[-0.62, -0.78, 0.80, 0.02], [-0.58, 0.21, 0.63, -0.96], [-0.96, -0.71, 0.44, -0.68]]> : tensor<3x4xf32>
  %mean = arith.constant dense<[0.41, 0.36, 0.09, -0.56]> : tensor<4xf32>
  %variance = arith.constant dense<[1.95, 1.62, 1.08, 0.52]> : tensor<4xf32>
  %gain = arith.constant dense<[0.30, -0.21, 0.15, -0.36]> : tensor<4xf32>
  %bias = arith.constant dense<[0.26, -0.88, -0.40, 0.94]> : tensor<4xf32>
  %zeros = arith.constant dense<0.0> : tensor<4x4xf32>
  %y = linalg.matmul ins(%x, %w : tensor<4x3xf32>, tensor<3x4xf32>) outs(%zeros : tensor<4x4xf32>) -> tensor<4x4xf32>
  %out = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%y, %mean, %variance, %gain, %bias : tensor<4x4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) outs(%zeros : tensor<4x4xf32>) {
  ^bb0(%a: f32, %m: f32, %v: f32, %g: f32, %b: f32, %o: f32):
    %small = arith.constant 1.0e-5 : f32
    %wide = arith.addf %v, %small : f32
    %root = math.rsqrt %wide : f32
    %centred = arith.subf %a, %m : f32
    %unit = arith.mulf %centred, %root : f32
    %scaled = arith.mulf %unit, %g : f32
    %r = arith.addf %scaled, %b : f32
    linalg.yield %r : f32
  } -> tensor<4x4xf32>
  return %out : tensor<4x4xf32>
}

// -----

// A look-up of constant positions in a constant table.
// NOT tensor: linalg.generic
// HAS tensor: dense<[40, 10, 20]>
func.func @look_up(%init: tensor<3xi32>) -> tensor<3xi32> {
  %table = arith.constant dense<[10, 20, 30, 40]> : tensor<4xi32>
  %positions = arith.constant dense<[3, 0, 1]> : tensor<3xindex>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%positions : tensor<3xindex>) outs(%init : tensor<3xi32>) {
  ^bb0(%at: index, %unused: i32):
    %element = tensor.extract %table[%at] : tensor<4xi32>
    linalg.yield %element : i32
  } -> tensor<3xi32>
  return %r : tensor<3xi32>
}
