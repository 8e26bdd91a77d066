// Small integer powers are products; others are left alone.
// NOT tensor: fpowi
func.func @powers(%x: tensor<37xf32>) -> tensor<37xf32> {
  %two = arith.constant 2 : i32
  %three = arith.constant 3 : i32
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<37xf32>) outs(%x : tensor<37xf32>) {
  ^bb0(%a: f32, %o: f32):
    %s = math.fpowi %a, %two : f32, i32
    %r = math.fpowi %s, %three : f32, i32
    linalg.yield %r : f32
  } -> tensor<37xf32>
  return %y : tensor<37xf32>
}

// -----

// HAS tensor: fpowi
func.func @no_fifth_power(%x: tensor<37xf32>) -> tensor<37xf32> {
  %five = arith.constant 5 : i32
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<37xf32>) outs(%x : tensor<37xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = math.fpowi %a, %five : f32, i32
    linalg.yield %r : f32
  } -> tensor<37xf32>
  return %y : tensor<37xf32>
}

// -----

// The exponential is computed for 9 elements and not for 360.
// ORDER tensor: math.exp ; -> tensor<9xf32> ; arith.addf
func.func @before_broadcast(%x: tensor<9xf32>, %y: tensor<9x40xf32>) -> tensor<9x40xf32> {
  %half = arith.constant 0.5 : f32
  %z = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<9xf32>) outs(%y : tensor<9x40xf32>) {
  ^bb0(%a: f32, %o: f32):
    %h = arith.mulf %a, %half : f32
    %e = math.exp %h : f32
    %r = arith.addf %e, %o : f32
    linalg.yield %r : f32
  } -> tensor<9x40xf32>
  return %z : tensor<9x40xf32>
}

// -----

// A division stays where the input has it.
// NOT tensor: -> tensor<9xi32>
func.func @no_division_before_broadcast(%x: tensor<9xi32>, %y: tensor<9x40xi32>) -> tensor<9x40xi32> {
  %three = arith.constant 3 : i32
  %z = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<9xi32>) outs(%y : tensor<9x40xi32>) {
  ^bb0(%a: i32, %o: i32):
    %q = arith.divsi %a, %three : i32
    %r = arith.addi %q, %o : i32
    linalg.yield %r : i32
  } -> tensor<9x40xi32>
  return %z : tensor<9x40xi32>
}

// -----

// Each of these changes bits, so each needs --fast-math.
// OPT: --fast-math
// COUNT tensor 2: math.fma
// NOT tensor: powf
// NOT tensor: divf
// NATIVE
// OPT:
// NOT: math.fma
// HAS: powf
// HAS: divf
func.func @rounding(%x: tensor<37xf32>) -> tensor<37xf32> {
  %two = arith.constant 2.0 : f32
  %three = arith.constant 3.0 : f32
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<37xf32>) outs(%x : tensor<37xf32>) {
  ^bb0(%a: f32, %o: f32):
    %s = math.powf %a, %two : f32
    %p = arith.addf %s, %a : f32
    %q = arith.divf %p, %three : f32
    %r = arith.addf %two, %q : f32
    linalg.yield %r : f32
  } -> tensor<37xf32>
  return %y : tensor<37xf32>
}

// -----

// The reciprocal of this divisor is not a normal number.
// OPT: --fast-math
// HAS: divf
func.func @no_reciprocal(%x: tensor<37xf32>) -> tensor<37xf32> {
  %huge = arith.constant 3.0e38 : f32
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<37xf32>) outs(%x : tensor<37xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.divf %a, %huge : f32
    linalg.yield %r : f32
  } -> tensor<37xf32>
  return %y : tensor<37xf32>
}

// -----

// OPT: --fast-math
// NOT: math.exp
// NOT: math.erf
// NOT: math.tanh
// NATIVE
// OPT:
// HAS: math.exp
// HAS: math.erf
// HAS: math.tanh
func.func @functions(%x: tensor<37xf32>) -> tensor<37xf32> {
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<37xf32>) outs(%x : tensor<37xf32>) {
  ^bb0(%a: f32, %o: f32):
    %e = math.exp %a : f32
    %f = math.erf %e : f32
    %r = math.tanh %f : f32
    linalg.yield %r : f32
  } -> tensor<37xf32>
  return %y : tensor<37xf32>
}

// -----

// There is no polynomial for f64.
// OPT: --fast-math
// HAS: math.exp
func.func @no_f64_function(%x: tensor<37xf64>) -> tensor<37xf64> {
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<37xf64>) outs(%x : tensor<37xf64>) {
  ^bb0(%a: f64, %o: f64):
    %r = math.exp %a : f64
    linalg.yield %r : f64
  } -> tensor<37xf64>
  return %y : tensor<37xf64>
}

// -----

// An exponent that is a term less its own row's maximum cannot overflow. Another row's says nothing of it.
// OPT: --fast-math
// HAS tensor @maximum: math.absf
// HAS tensor @maxnum: math.absf
// NOT tensor @other_row: math.absf
// NOT tensor @minimum: math.absf
// NATIVE
// OPT:
// NOT tensor: math.absf
func.func @maximum(%x: tensor<9x9xf32>) -> tensor<9x9xf32> {
  %lowest = arith.constant dense<0xFF800000> : tensor<9xf32>
  %top = linalg.reduce { arith.maximumf } ins(%x : tensor<9x9xf32>) outs(%lowest : tensor<9xf32>) dimensions = [1]
  %spread = linalg.broadcast ins(%top : tensor<9xf32>) outs(%x : tensor<9x9xf32>) dimensions = [1]
  %less = arith.subf %x, %spread : tensor<9x9xf32>
  %y = math.exp %less : tensor<9x9xf32>
  return %y : tensor<9x9xf32>
}

func.func @maxnum(%x: tensor<9x9xf32>) -> tensor<9x9xf32> {
  %lowest = arith.constant dense<0xFF800000> : tensor<9xf32>
  %top = linalg.reduce { arith.maxnumf } ins(%x : tensor<9x9xf32>) outs(%lowest : tensor<9xf32>) dimensions = [1]
  %spread = linalg.broadcast ins(%top : tensor<9xf32>) outs(%x : tensor<9x9xf32>) dimensions = [1]
  %less = arith.subf %x, %spread : tensor<9x9xf32>
  %y = math.exp %less : tensor<9x9xf32>
  return %y : tensor<9x9xf32>
}

func.func @other_row(%x: tensor<9x9xf32>) -> tensor<9x9xf32> {
  %lowest = arith.constant dense<0xFF800000> : tensor<9xf32>
  %top = linalg.reduce { arith.maximumf } ins(%x : tensor<9x9xf32>) outs(%lowest : tensor<9xf32>) dimensions = [1]
  %spread = linalg.broadcast ins(%top : tensor<9xf32>) outs(%x : tensor<9x9xf32>) dimensions = [0]
  %less = arith.subf %x, %spread : tensor<9x9xf32>
  %y = math.exp %less : tensor<9x9xf32>
  return %y : tensor<9x9xf32>
}

func.func @minimum(%x: tensor<9x9xf32>) -> tensor<9x9xf32> {
  %highest = arith.constant dense<0x7F800000> : tensor<9xf32>
  %top = linalg.reduce { arith.minimumf } ins(%x : tensor<9x9xf32>) outs(%highest : tensor<9xf32>) dimensions = [1]
  %spread = linalg.broadcast ins(%top : tensor<9xf32>) outs(%x : tensor<9x9xf32>) dimensions = [1]
  %less = arith.subf %x, %spread : tensor<9x9xf32>
  %y = math.exp %less : tensor<9x9xf32>
  return %y : tensor<9x9xf32>
}
