// The thin matrix is taken first.
// NOT tensor: tensor.empty() : tensor<16x16xi32>
// OPT: --without products
// HAS tensor: tensor.empty() : tensor<16x16xi32>
func.func @right(%a: tensor<16x16xi32>, %b: tensor<16x16xi32>, %c: tensor<16x2xi32>) -> tensor<16x2xi32> {
  %square = arith.constant dense<0> : tensor<16x16xi32>
  %ab = linalg.matmul ins(%a, %b : tensor<16x16xi32>, tensor<16x16xi32>) outs(%square : tensor<16x16xi32>) -> tensor<16x16xi32>
  %thin = arith.constant dense<0> : tensor<16x2xi32>
  %abc = linalg.matmul ins(%ab, %c : tensor<16x16xi32>, tensor<16x2xi32>) outs(%thin : tensor<16x2xi32>) -> tensor<16x2xi32>
  return %abc : tensor<16x2xi32>
}

func.func @left(%a: tensor<16x16xi32>, %b: tensor<16x16xi32>, %c: tensor<2x16xi32>) -> tensor<2x16xi32> {
  %square = arith.constant dense<0> : tensor<16x16xi32>
  %ab = linalg.matmul ins(%a, %b : tensor<16x16xi32>, tensor<16x16xi32>) outs(%square : tensor<16x16xi32>) -> tensor<16x16xi32>
  %thin = arith.constant dense<0> : tensor<2x16xi32>
  %abc = linalg.matmul ins(%c, %ab : tensor<2x16xi32>, tensor<16x16xi32>) outs(%thin : tensor<2x16xi32>) -> tensor<2x16xi32>
  return %abc : tensor<2x16xi32>
}

// -----

// OPT:
// NOT tensor: scf.if
// OPT: --fast-math
// HAS tensor: scf.if
// NATIVE
func.func @floats(%a: tensor<24x24xf32>, %b: tensor<24x24xf32>, %c: tensor<24x2xf32>) -> tensor<24x2xf32> {
  %square = arith.constant dense<0.0> : tensor<24x24xf32>
  %ab = linalg.matmul ins(%a, %b : tensor<24x24xf32>, tensor<24x24xf32>) outs(%square : tensor<24x24xf32>) -> tensor<24x24xf32>
  %thin = arith.constant dense<0.0> : tensor<24x2xf32>
  %abc = linalg.matmul ins(%ab, %c : tensor<24x24xf32>, tensor<24x2xf32>) outs(%thin : tensor<24x2xf32>) -> tensor<24x2xf32>
  return %abc : tensor<24x2xf32>
}

// -----

// B C overflows and A B does not, so the result is computed again.
// OPT: --fast-math
// HAS tensor: scf.if
func.func @extreme(%x: tensor<24x24xf32>) -> tensor<24x2xf32> {
  %tiny = arith.constant dense<1.0e-30> : tensor<24x24xf32>
  %a = arith.mulf %x, %tiny : tensor<24x24xf32>
  %b = arith.constant dense<1.0e+25> : tensor<24x24xf32>
  %c = arith.constant dense<1.0e+25> : tensor<24x2xf32>
  %huge_b = arith.addf %b, %x : tensor<24x24xf32>
  %part = tensor.extract_slice %x[0, 0] [24, 2] [1, 1] : tensor<24x24xf32> to tensor<24x2xf32>
  %huge_c = arith.addf %c, %part : tensor<24x2xf32>
  %square = arith.constant dense<0.0> : tensor<24x24xf32>
  %ab = linalg.matmul ins(%a, %huge_b : tensor<24x24xf32>, tensor<24x24xf32>) outs(%square : tensor<24x24xf32>) -> tensor<24x24xf32>
  %thin = arith.constant dense<0.0> : tensor<24x2xf32>
  %abc = linalg.matmul ins(%ab, %huge_c : tensor<24x24xf32>, tensor<24x2xf32>) outs(%thin : tensor<24x2xf32>) -> tensor<24x2xf32>
  return %abc : tensor<24x2xf32>
}

// -----

// What the inner product starts from is multiplied too.
func.func @started(%a: tensor<12x12xi32>, %b: tensor<12x12xi32>, %c: tensor<12x2xi32>) -> tensor<12x2xi32> {
  %square = arith.constant dense<3> : tensor<12x12xi32>
  %ab = linalg.matmul ins(%a, %b : tensor<12x12xi32>, tensor<12x12xi32>) outs(%square : tensor<12x12xi32>) -> tensor<12x12xi32>
  %thin = arith.constant dense<0> : tensor<12x2xi32>
  %abc = linalg.matmul ins(%ab, %c : tensor<12x12xi32>, tensor<12x2xi32>) outs(%thin : tensor<12x2xi32>) -> tensor<12x2xi32>
  return %abc : tensor<12x2xi32>
}

// -----

// NOT tensor: tensor.empty() : tensor<6x7xi32>
func.func @rows(%x: tensor<6x5xi32>, %y: tensor<5x7xi32>, %z: tensor<6xi32>) -> tensor<6xi32> {
  %zeros = arith.constant dense<0> : tensor<6x7xi32>
  %xy = linalg.matmul ins(%x, %y : tensor<6x5xi32>, tensor<5x7xi32>) outs(%zeros : tensor<6x7xi32>) -> tensor<6x7xi32>
  %sum = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%xy : tensor<6x7xi32>) outs(%z : tensor<6xi32>) {
  ^bb0(%a: i32, %o: i32):
    %r = arith.addi %o, %a : i32
    linalg.yield %r : i32
  } -> tensor<6xi32>
  return %sum : tensor<6xi32>
}

func.func @columns(%x: tensor<6x5xi32>, %y: tensor<5x7xi32>, %z: tensor<7xi32>) -> tensor<7xi32> {
  %zeros = arith.constant dense<0> : tensor<6x7xi32>
  %xy = linalg.matmul ins(%x, %y : tensor<6x5xi32>, tensor<5x7xi32>) outs(%zeros : tensor<6x7xi32>) -> tensor<6x7xi32>
  %sum = linalg.generic {indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%xy : tensor<6x7xi32>) outs(%z : tensor<7xi32>) {
  ^bb0(%a: i32, %o: i32):
    %r = arith.addi %o, %a : i32
    linalg.yield %r : i32
  } -> tensor<7xi32>
  return %sum : tensor<7xi32>
}

// -----

// COUNT tensor 2: arith.muli
func.func @accumulated(%a: tensor<6x5xi32>, %b: tensor<5x7xi32>, %c: tensor<5x7xi32>) -> tensor<6x7xi32> {
  %zeros = arith.constant dense<0> : tensor<6x7xi32>
  %ab = linalg.matmul ins(%a, %b : tensor<6x5xi32>, tensor<5x7xi32>) outs(%zeros : tensor<6x7xi32>) -> tensor<6x7xi32>
  %sum = linalg.matmul ins(%a, %c : tensor<6x5xi32>, tensor<5x7xi32>) outs(%ab : tensor<6x7xi32>) -> tensor<6x7xi32>
  return %sum : tensor<6x7xi32>
}

func.func @added(%a: tensor<6x5xi32>, %b: tensor<5x7xi32>, %c: tensor<5x7xi32>) -> tensor<6x7xi32> {
  %zeros = arith.constant dense<0> : tensor<6x7xi32>
  %ab = linalg.matmul ins(%a, %b : tensor<6x5xi32>, tensor<5x7xi32>) outs(%zeros : tensor<6x7xi32>) -> tensor<6x7xi32>
  %ac = linalg.matmul ins(%a, %c : tensor<6x5xi32>, tensor<5x7xi32>) outs(%zeros : tensor<6x7xi32>) -> tensor<6x7xi32>
  %sum = arith.addi %ab, %ac : tensor<6x7xi32>
  return %sum : tensor<6x7xi32>
}

// -----

// A scalar between two products moves after them, and the thin matrix is then taken first.
// OPT: --fast-math
// HAS tensor @scaled_chain: tensor<2x2xf32>
// HAS tensor @scalar_last: tensor<2x2xi32>
// HAS tensor @scalar_first: tensor<2x2xi32>
// OPT:
// NOT tensor @scaled_chain: tensor<2x2xf32>
func.func @scaled_chain(%a: tensor<32x2xf32>, %b: tensor<2x32xf32>, %c: tensor<32x2xf32>, %k: f32) -> tensor<32x2xf32> {
  %wide = arith.constant dense<0.0> : tensor<32x32xf32>
  %narrow = arith.constant dense<0.0> : tensor<32x2xf32>
  %ab = linalg.matmul ins(%a, %b : tensor<32x2xf32>, tensor<2x32xf32>) outs(%wide : tensor<32x32xf32>) -> tensor<32x32xf32>
  %by = linalg.fill ins(%k : f32) outs(%wide : tensor<32x32xf32>) -> tensor<32x32xf32>
  %scaled = arith.divf %ab, %by : tensor<32x32xf32>
  %r = linalg.matmul ins(%scaled, %c : tensor<32x32xf32>, tensor<32x2xf32>) outs(%narrow : tensor<32x2xf32>) -> tensor<32x2xf32>
  return %r : tensor<32x2xf32>
}

func.func @scalar_last(%a: tensor<32x2xi32>, %b: tensor<2x32xi32>, %c: tensor<32x2xi32>, %k: i32) -> tensor<32x2xi32> {
  %wide = arith.constant dense<0> : tensor<32x32xi32>
  %narrow = arith.constant dense<0> : tensor<32x2xi32>
  %ab = linalg.matmul ins(%a, %b : tensor<32x2xi32>, tensor<2x32xi32>) outs(%wide : tensor<32x32xi32>) -> tensor<32x32xi32>
  %by = linalg.fill ins(%k : i32) outs(%wide : tensor<32x32xi32>) -> tensor<32x32xi32>
  %scaled = arith.muli %ab, %by : tensor<32x32xi32>
  %r = linalg.matmul ins(%scaled, %c : tensor<32x32xi32>, tensor<32x2xi32>) outs(%narrow : tensor<32x2xi32>) -> tensor<32x2xi32>
  return %r : tensor<32x2xi32>
}

func.func @scalar_first(%a: tensor<32x2xi32>, %b: tensor<2x32xi32>, %c: tensor<32x2xi32>, %k: i32) -> tensor<32x2xi32> {
  %wide = arith.constant dense<0> : tensor<32x32xi32>
  %narrow = arith.constant dense<0> : tensor<32x2xi32>
  %ab = linalg.matmul ins(%a, %b : tensor<32x2xi32>, tensor<2x32xi32>) outs(%wide : tensor<32x32xi32>) -> tensor<32x32xi32>
  %by = linalg.fill ins(%k : i32) outs(%wide : tensor<32x32xi32>) -> tensor<32x32xi32>
  %scaled = arith.muli %by, %ab : tensor<32x32xi32>
  %r = linalg.matmul ins(%scaled, %c : tensor<32x32xi32>, tensor<32x2xi32>) outs(%narrow : tensor<32x2xi32>) -> tensor<32x2xi32>
  return %r : tensor<32x2xi32>
}
