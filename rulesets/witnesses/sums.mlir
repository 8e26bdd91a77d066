// Each thread folds a run of the terms, and an odd one is left for the end.
// OPT: --target ../tiny_caches.json
// HAS @even: omp.wsloop
// HAS @odd: omp.wsloop
// NATIVE
// OPT: --target ../tiny_caches.json --without tiling-reductions
// NOT: omp.wsloop
func.func @even(%x: tensor<200xi32>) -> tensor<i32> {
  %z_value = arith.constant 1 : i32
  %z_empty = tensor.empty() : tensor<i32>
  %z = linalg.fill ins(%z_value : i32) outs(%z_empty : tensor<i32>) -> tensor<i32>
  %out = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>],
      iterator_types = ["reduction"]} ins(%x : tensor<200xi32>) outs(%z : tensor<i32>) {
  ^bb0(%a: i32, %o: i32):
    %r = arith.addi %o, %a : i32
    linalg.yield %r : i32
  } -> tensor<i32>
  return %out : tensor<i32>
}

func.func @odd(%x: tensor<203xi32>) -> tensor<i32> {
  %z_value = arith.constant 1 : i32
  %z_empty = tensor.empty() : tensor<i32>
  %z = linalg.fill ins(%z_value : i32) outs(%z_empty : tensor<i32>) -> tensor<i32>
  %out = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>],
      iterator_types = ["reduction"]} ins(%x : tensor<203xi32>) outs(%z : tensor<i32>) {
  ^bb0(%a: i32, %o: i32):
    %r = arith.addi %o, %a : i32
    linalg.yield %r : i32
  } -> tensor<i32>
  return %out : tensor<i32>
}

// -----

// Floats keep their order unless rounding may change.
// OPT: --target ../tiny_caches.json
// NOT: omp.wsloop
// OPT: --target ../tiny_caches.json --fast-math
// HAS: omp.wsloop
func.func @floats(%x: tensor<201xf32>) -> tensor<f32> {
  %z_value = arith.constant 1.0 : f32
  %z_empty = tensor.empty() : tensor<f32>
  %z = linalg.fill ins(%z_value : f32) outs(%z_empty : tensor<f32>) -> tensor<f32>
  %out = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>],
      iterator_types = ["reduction"]} ins(%x : tensor<201xf32>) outs(%z : tensor<f32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.addf %o, %a : f32
    linalg.yield %r : f32
  } -> tensor<f32>
  return %out : tensor<f32>
}

// -----

// A factor that is the same for every term is applied once, to the sum.
// OPT: --fast-math --emit tensor
// ORDER @left: "reduction" ; linalg.yield ; math.fma
// ORDER @right: "reduction" ; linalg.yield ; math.fma
// OPT: --fast-math
// OPT: --emit tensor
// COUNT 3: linalg.generic
func.func @left(%x: tensor<4x512xi8>, %s: tensor<4xf32>, %y: tensor<512xf32>) -> tensor<4xf32> {
  %z_value = arith.constant 2.0 : f32
  %z_empty = tensor.empty() : tensor<4xf32>
  %z = linalg.fill ins(%z_value : f32) outs(%z_empty : tensor<4xf32>) -> tensor<4xf32>
  %out = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x, %s, %y : tensor<4x512xi8>, tensor<4xf32>, tensor<512xf32>) outs(%z : tensor<4xf32>) {
  ^bb0(%byte: i8, %b: f32, %c: f32, %o: f32):
    %a = arith.sitofp %byte : i8 to f32
    %p = arith.mulf %a, %b : f32
    %t = arith.mulf %p, %c : f32
    %r = arith.addf %o, %t : f32
    linalg.yield %r : f32
  } -> tensor<4xf32>
  return %out : tensor<4xf32>
}

func.func @right(%x: tensor<4x512xi8>, %s: tensor<4xf32>, %y: tensor<512xf32>) -> tensor<4xf32> {
  %z_value = arith.constant 2.0 : f32
  %z_empty = tensor.empty() : tensor<4xf32>
  %z = linalg.fill ins(%z_value : f32) outs(%z_empty : tensor<4xf32>) -> tensor<4xf32>
  %out = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x, %s, %y : tensor<4x512xi8>, tensor<4xf32>, tensor<512xf32>) outs(%z : tensor<4xf32>) {
  ^bb0(%byte: i8, %b: f32, %c: f32, %o: f32):
    %a = arith.sitofp %byte : i8 to f32
    %p = arith.mulf %b, %a : f32
    %t = arith.mulf %c, %p : f32
    %r = arith.addf %o, %t : f32
    linalg.yield %r : f32
  } -> tensor<4xf32>
  return %out : tensor<4xf32>
}

func.func @alone(%x: tensor<4x512xf32>, %s: tensor<4xf32>, %y: tensor<512xf32>) -> tensor<4xf32> {
  %z_value = arith.constant 2.0 : f32
  %z_empty = tensor.empty() : tensor<4xf32>
  %z = linalg.fill ins(%z_value : f32) outs(%z_empty : tensor<4xf32>) -> tensor<4xf32>
  %out = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x, %s, %y : tensor<4x512xf32>, tensor<4xf32>, tensor<512xf32>) outs(%z : tensor<4xf32>) {
  ^bb0(%a: f32, %b: f32, %c: f32, %o: f32):
    %p = arith.subf %a, %c : f32
    %t = arith.mulf %b, %p : f32
    %r = arith.addf %o, %t : f32
    linalg.yield %r : f32
  } -> tensor<4xf32>
  return %out : tensor<4xf32>
}

// -----

// These factors change from term to term.
// OPT: --fast-math
// COUNT tensor 1: linalg.generic
func.func @no_common_factor(%x: tensor<4x512xf32>, %s: tensor<512xf32>, %y: tensor<512xf32>) -> tensor<4xf32> {
  %z_value = arith.constant 2.0 : f32
  %z_empty = tensor.empty() : tensor<4xf32>
  %z = linalg.fill ins(%z_value : f32) outs(%z_empty : tensor<4xf32>) -> tensor<4xf32>
  %out = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x, %s, %y : tensor<4x512xf32>, tensor<512xf32>, tensor<512xf32>) outs(%z : tensor<4xf32>) {
  ^bb0(%a: f32, %b: f32, %c: f32, %o: f32):
    %p = arith.mulf %a, %b : f32
    %t = arith.mulf %p, %c : f32
    %r = arith.addf %o, %t : f32
    linalg.yield %r : f32
  } -> tensor<4xf32>
  return %out : tensor<4xf32>
}

// -----

// A row is divided by multiplying, even by a divisor whose reciprocal is out of range.
// OPT: --fast-math
// HAS tensor: math.absf
// OPT:
// NOT: math.absf
func.func @reciprocal(%x: tensor<6x300xf32>) -> tensor<6x300xf32> {
  %d = arith.constant dense<[3.0, 1.0e-42, -3.0e+38, 0.0, 0x7F800000, 0x7FC00000]> : tensor<6xf32>
  %n = arith.constant dense<[1.0, 1.0e-40, 1.0e+36, 1.0, 1.0, 1.0]> : tensor<6xf32>
  %empty = tensor.empty() : tensor<6x300xf32>
  %out = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%x, %n, %d : tensor<6x300xf32>, tensor<6xf32>, tensor<6xf32>) outs(%empty : tensor<6x300xf32>) {
  ^bb0(%a: f32, %b: f32, %c: f32, %o: f32):
    %p = arith.mulf %a, %b : f32
    %r = arith.divf %p, %c : f32
    linalg.yield %r : f32
  } -> tensor<6x300xf32>
  return %out : tensor<6x300xf32>
}

// -----

// OPT: --fast-math
// NOT: math.powf
// NOT: math.fpowi
// NOT: math.log
// OPT:
// COUNT tensor 2: math.powf
// HAS tensor: math.fpowi
// HAS: math.log
func.func @small_powers(%x: tensor<37xf32>) -> tensor<37xf32> {
  %three = arith.constant dense<3.0> : tensor<37xf32>
  %four = arith.constant dense<4.0> : tensor<37xf32>
  %whole = arith.constant dense<4> : tensor<37xi32>
  %log = math.log %x : tensor<37xf32>
  %cube = math.powf %log, %three : tensor<37xf32>
  %fourth = math.powf %x, %four : tensor<37xf32>
  %sum = arith.addf %cube, %fourth : tensor<37xf32>
  %out = math.fpowi %sum, %whole : tensor<37xf32>, tensor<37xi32>
  return %out : tensor<37xf32>
}

// -----

// Without the factor these products might overflow, so it stays.
// OPT: --fast-math
// COUNT tensor 2: linalg.generic
func.func @wide_left(%x: tensor<4x512xf32>, %s: tensor<4xf32>, %y: tensor<512xf32>) -> tensor<4xf32> {
  %z_value = arith.constant 2.0 : f32
  %z_empty = tensor.empty() : tensor<4xf32>
  %z = linalg.fill ins(%z_value : f32) outs(%z_empty : tensor<4xf32>) -> tensor<4xf32>
  %out = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x, %s, %y : tensor<4x512xf32>, tensor<4xf32>, tensor<512xf32>) outs(%z : tensor<4xf32>) {
  ^bb0(%a: f32, %b: f32, %c: f32, %o: f32):
    %p = arith.mulf %a, %b : f32
    %t = arith.mulf %p, %c : f32
    %r = arith.addf %o, %t : f32
    linalg.yield %r : f32
  } -> tensor<4xf32>
  return %out : tensor<4xf32>
}

func.func @wide_right(%x: tensor<4x512xf32>, %s: tensor<4xf32>, %y: tensor<512xf32>) -> tensor<4xf32> {
  %z_value = arith.constant 2.0 : f32
  %z_empty = tensor.empty() : tensor<4xf32>
  %z = linalg.fill ins(%z_value : f32) outs(%z_empty : tensor<4xf32>) -> tensor<4xf32>
  %out = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x, %s, %y : tensor<4x512xf32>, tensor<4xf32>, tensor<512xf32>) outs(%z : tensor<4xf32>) {
  ^bb0(%a: f32, %b: f32, %c: f32, %o: f32):
    %p = arith.mulf %b, %a : f32
    %t = arith.mulf %c, %p : f32
    %r = arith.addf %o, %t : f32
    linalg.yield %r : f32
  } -> tensor<4xf32>
  return %out : tensor<4xf32>
}

// -----

// And these would: they are small multiples of 2^80 and 2^60, and the factor is near 2^-80.
// OPT: --fast-math
func.func @overflows_left() -> tensor<2xf32> {
  %x = arith.constant dense<[[0x67800000, 0x68000000, 0x68400000], [0x68800000, 0x68A00000, 0x68C00000]]> : tensor<2x3xf32>
  %s = arith.constant dense<[0x17800000, 0x18000000]> : tensor<2xf32>
  %y = arith.constant dense<[0x5D800000, 0x5E000000, 0x5E400000]> : tensor<3xf32>
  %z = arith.constant dense<0.0> : tensor<2xf32>
  %out = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x, %s, %y : tensor<2x3xf32>, tensor<2xf32>, tensor<3xf32>) outs(%z : tensor<2xf32>) {
  ^bb0(%a: f32, %b: f32, %c: f32, %o: f32):
    %p = arith.mulf %a, %b : f32
    %t = arith.mulf %p, %c : f32
    %r = arith.addf %o, %t : f32
    linalg.yield %r : f32
  } -> tensor<2xf32>
  return %out : tensor<2xf32>
}

func.func @overflows_right() -> tensor<2xf32> {
  %x = arith.constant dense<[[0x67800000, 0x68000000, 0x68400000], [0x68800000, 0x68A00000, 0x68C00000]]> : tensor<2x3xf32>
  %s = arith.constant dense<[0x17800000, 0x18000000]> : tensor<2xf32>
  %y = arith.constant dense<[0x5D800000, 0x5E000000, 0x5E400000]> : tensor<3xf32>
  %z = arith.constant dense<0.0> : tensor<2xf32>
  %out = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x, %s, %y : tensor<2x3xf32>, tensor<2xf32>, tensor<3xf32>) outs(%z : tensor<2xf32>) {
  ^bb0(%a: f32, %b: f32, %c: f32, %o: f32):
    %p = arith.mulf %b, %a : f32
    %t = arith.mulf %c, %p : f32
    %r = arith.addf %o, %t : f32
    linalg.yield %r : f32
  } -> tensor<2xf32>
  return %out : tensor<2xf32>
}

// -----

// Every other term would add up to infinity in f16.
// OPT: --fast-math
// HAS tensor: arith.extf
// NATIVE
// OPT:
// NOT tensor: arith.extf
func.func @half_sum() -> tensor<2xf16> {
  %s = arith.constant dense<0.0> : tensor<2xf16>
  %x = tensor.generate {
  ^bb0(%i: index, %j: index):
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    %bit = arith.andi %j, %c1 : index
    %even = arith.cmpi eq, %bit, %c0 : index
    %up = arith.constant 30000.0 : f16
    %down = arith.constant -30000.0 : f16
    %term = arith.select %even, %up, %down : f16
    tensor.yield %term : f16
  } : tensor<2x256xf16>
  %r = linalg.reduce { arith.addf } ins(%x : tensor<2x256xf16>) outs(%s : tensor<2xf16>) dimensions = [1]
  return %r : tensor<2xf16>
}

// -----

// Every other factor would multiply up to infinity, so a product keeps its order.
// OPT: --fast-math --target ../tiny_caches.json
// NOT: omp.wsloop
// NOT: vector.shuffle
func.func @product(%x: tensor<300xf32>, %one: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce { arith.mulf } ins(%x : tensor<300xf32>) outs(%one : tensor<f32>) dimensions = [0]
  return %r : tensor<f32>
}

// -----

// OPT: --fast-math
// HAS @largest: vector.shuffle
// HAS @smallest: vector.shuffle
// OPT:
// NOT: vector.shuffle
func.func @largest(%x: tensor<100xf32>, %first: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce { arith.maximumf } ins(%x : tensor<100xf32>) outs(%first : tensor<f32>) dimensions = [0]
  return %r : tensor<f32>
}
func.func @smallest(%x: tensor<100xf32>, %first: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce { arith.minimumf } ins(%x : tensor<100xf32>) outs(%first : tensor<f32>) dimensions = [0]
  return %r : tensor<f32>
}
