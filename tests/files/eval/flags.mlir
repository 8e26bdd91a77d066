// A broken promise gives an undefined value, and a kept one changes nothing.

// SCALARS @exact: -7 2
// RETURNS @exact: ? ; ? ; ? ; ? ; -2 ; 62 ; -1 ; 63
func.func @exact(%a: i8, %b: i8) -> (i8, i8, i8, i8, i8, i8, i8, i8) {
  %0 = arith.divsi %a, %b exact : i8
  %1 = arith.divui %a, %b exact : i8
  %2 = arith.shrsi %a, %b exact : i8
  %3 = arith.shrui %a, %b exact : i8
  %multiple = arith.constant -4 : i8
  %even = arith.constant 124 : i8
  %4 = arith.divsi %multiple, %b exact : i8
  %5 = arith.divui %even, %b exact : i8
  %6 = arith.shrsi %multiple, %b exact : i8
  %7 = arith.shrui %multiple, %b exact : i8
  return %0, %1, %2, %3, %4, %5, %6, %7 : i8, i8, i8, i8, i8, i8, i8, i8
}

// RETURNS @non_negative: [?, 5] ; [?, 5.0] ; [?, 5] ; [255, 5]
func.func @non_negative() -> (tensor<2xi32>, tensor<2xf32>, tensor<2xindex>, tensor<2xi32>) {
  %x = arith.constant dense<[-1, 5]> : tensor<2xi8>
  %0 = arith.extui %x nneg : tensor<2xi8> to tensor<2xi32>
  %1 = arith.uitofp %x nneg : tensor<2xi8> to tensor<2xf32>
  %2 = arith.index_castui %x nneg : tensor<2xi8> to tensor<2xindex>
  %3 = arith.extui %x : tensor<2xi8> to tensor<2xi32>
  return %0, %1, %2, %3 : tensor<2xi32>, tensor<2xf32>, tensor<2xindex>, tensor<2xi32>
}

// RETURNS @finite: [?, inf, inf, 4.0] ; [NaN, ?, ?, 4.0] ; [?, ?, true, true] ; ? ; [NaN, inf, inf, 4.0]
func.func @finite() -> (vector<4xf32>, vector<4xf32>, vector<4xi1>, f32, vector<4xf32>) {
  %x = arith.constant dense<[0x7FC00000, 0x7F800000, 1.0e30, 2.0]> : vector<4xf32>
  %0 = arith.mulf %x, %x fastmath<nnan> : vector<4xf32>
  %1 = arith.mulf %x, %x fastmath<ninf> : vector<4xf32>
  %2 = arith.cmpf oeq, %x, %x fastmath<fast> : vector<4xf32>
  %3 = vector.reduction <maxnumf>, %x fastmath<nnan> : vector<4xf32> into f32
  %4 = arith.mulf %x, %x : vector<4xf32>
  return %0, %1, %2, %3, %4 : vector<4xf32>, vector<4xf32>, vector<4xi1>, f32, vector<4xf32>
}

// RETURNS @in_a_body: [?, 2.0]
func.func @in_a_body() -> tensor<2xf32> {
  %x = arith.constant dense<[-1.0, 4.0]> : tensor<2xf32>
  %e = tensor.empty() : tensor<2xf32>
  %r = linalg.map ins(%x : tensor<2xf32>) outs(%e : tensor<2xf32>) (%v: f32, %unused: f32) {
    %root = math.sqrt %v fastmath<nnan> : f32
    linalg.yield %root : f32
  }
  return %r : tensor<2xf32>
}

// -----

// Ops that differ only in a flag or a mode are not shared.
// SCALARS: 7 2 2049.0
// RETURNS: ? ; 3 ; 2050.0 ; 2048.0
func.func @unshared(%a: index, %b: index, %x: f32) -> (index, index, f16, f16) {
  %0 = arith.divui %a, %b exact : index
  %1 = arith.divui %a, %b : index
  %2 = arith.truncf %x upward : f32 to f16
  %3 = arith.truncf %x : f32 to f16
  return %0, %1, %2, %3 : index, index, f16, f16
}

// -----

// Ties on each side of zero, a number past the largest, and one below the smallest.
// RETURNS @downward: [2048.0, -2050.0, 65504.0, -inf, 0.0, -5.9604645e-8, 1.0]
// RETURNS @upward: [2050.0, -2048.0, inf, -65504.0, 5.9604645e-8, -0.0, 1.0]
// RETURNS @toward_zero: [2048.0, -2048.0, 65504.0, -65504.0, 0.0, -0.0, 1.0]
// RETURNS @away: [2050.0, -2050.0, inf, -inf, 0.0, -0.0, 1.0]
func.func private @samples() -> tensor<7xf64> {
  %x = arith.constant dense<[2049.0, -2049.0, 1.0e300, -1.0e6, 1.0e-300, -1.0e-9, 1.0]> : tensor<7xf64>
  return %x : tensor<7xf64>
}

func.func @downward() -> tensor<7xf16> {
  %x = call @samples() : () -> tensor<7xf64>
  %r = arith.truncf %x downward : tensor<7xf64> to tensor<7xf16>
  return %r : tensor<7xf16>
}

func.func @upward() -> tensor<7xf16> {
  %x = call @samples() : () -> tensor<7xf64>
  %r = arith.truncf %x upward : tensor<7xf64> to tensor<7xf16>
  return %r : tensor<7xf16>
}

func.func @toward_zero() -> tensor<7xf16> {
  %x = call @samples() : () -> tensor<7xf64>
  %r = arith.truncf %x toward_zero : tensor<7xf64> to tensor<7xf16>
  return %r : tensor<7xf16>
}

func.func @away() -> tensor<7xf16> {
  %x = call @samples() : () -> tensor<7xf64>
  %r = arith.truncf %x to_nearest_away : tensor<7xf64> to tensor<7xf16>
  return %r : tensor<7xf16>
}

// -----

// A function sees nothing of an argument that it promises not to read.
// RETURNS: 1.0 ; ? ; ?
func.func private @firsts(%r: tensor<f32> {bufferization.access = "read"}, %w: tensor<f32> {bufferization.access = "write"},
    %n: tensor<f32> {bufferization.access = "none"}) -> (f32, f32, f32) {
  %0 = tensor.extract %r[] : tensor<f32>
  %1 = tensor.extract %w[] : tensor<f32>
  %2 = tensor.extract %n[] : tensor<f32>
  return %0, %1, %2 : f32, f32, f32
}

func.func @access() -> (f32, f32, f32) {
  %x = arith.constant dense<1.0> : tensor<f32>
  %r:3 = call @firsts(%x, %x, %x) : (tensor<f32>, tensor<f32>, tensor<f32>) -> (f32, f32, f32)
  return %r#0, %r#1, %r#2 : f32, f32, f32
}

// -----

// NATIVE
// SCALARS: -30000 | -1e9 | -inf | 0.5 | 1 | 1e300
// RETURNS: NaN
func.func @outside_the_domain(%x: f64) -> f64 {
  %r = math.acosh %x : f64
  return %r : f64
}
