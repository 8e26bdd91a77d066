// Lanes run along the keys.
// OPT: --target avx2
// HAS tensor: arith.minsi
// HAS: vector.shuffle
// NATIVE
// OPT: --target avx2 --without selection
// NOT tensor: arith.minsi
func.func @argmax(%x: tensor<3x83xf32>, %first: tensor<3xf32>) -> (tensor<3xf32>, tensor<3xi32>) {
  %start = arith.constant dense<7> : tensor<3xi32>
  %found:2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x : tensor<3x83xf32>) outs(%first, %start : tensor<3xf32>, tensor<3xi32>) {
  ^bb0(%a: f32, %best: f32, %where: i32):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i32
    %better = arith.cmpf ogt, %a, %best : f32
    %value = arith.select %better, %a, %best : f32
    %place = arith.select %better, %here, %where : i32
    linalg.yield %value, %place : f32, i32
  } -> (tensor<3xf32>, tensor<3xi32>)
  return %found#0, %found#1 : tensor<3xf32>, tensor<3xi32>
}

// -----

// Ties, zeros and NaNs.
// RETURNS @first: [5.0, -0.0, -inf] ; [3, 0, 7]
// RETURNS @last: [5.0, -0.0, -inf] ; [4, 4, 3]
// RETURNS @until_nan: [1, 0, 7]
func.func @first() -> (tensor<3xf32>, tensor<3xi32>) {
  %x = arith.constant dense<[[1.0, 3.0, 0x7FC00000, 5.0, 5.0, 2.0], [-0.0, 0.0, -1.0, 0.0, -0.0, -2.0], [0x7FC00000, 0xFF800000, 0x7FC00000, 0xFF800000, 0x7FC00000, 0x7FC00000]]> : tensor<3x6xf32>
  %first = arith.constant dense<0xFF800000> : tensor<3xf32>
  %start = arith.constant dense<7> : tensor<3xi32>
  %found:2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x : tensor<3x6xf32>) outs(%first, %start : tensor<3xf32>, tensor<3xi32>) {
  ^bb0(%a: f32, %best: f32, %where: i32):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i32
    %better = arith.cmpf ogt, %a, %best : f32
    %value = arith.select %better, %a, %best : f32
    %place = arith.select %better, %here, %where : i32
    linalg.yield %value, %place : f32, i32
  } -> (tensor<3xf32>, tensor<3xi32>)
  return %found#0, %found#1 : tensor<3xf32>, tensor<3xi32>
}

func.func @last() -> (tensor<3xf32>, tensor<3xi32>) {
  %x = arith.constant dense<[[1.0, 3.0, 0x7FC00000, 5.0, 5.0, 2.0], [-0.0, 0.0, -1.0, 0.0, -0.0, -2.0], [0x7FC00000, 0xFF800000, 0x7FC00000, 0xFF800000, 0x7FC00000, 0x7FC00000]]> : tensor<3x6xf32>
  %first = arith.constant dense<0xFF800000> : tensor<3xf32>
  %start = arith.constant dense<7> : tensor<3xi32>
  %found:2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x : tensor<3x6xf32>) outs(%first, %start : tensor<3xf32>, tensor<3xi32>) {
  ^bb0(%a: f32, %best: f32, %where: i32):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i32
    %better = arith.cmpf oge, %a, %best : f32
    %value = arith.select %better, %a, %best : f32
    %place = arith.select %better, %here, %where : i32
    linalg.yield %value, %place : f32, i32
  } -> (tensor<3xf32>, tensor<3xi32>)
  return %found#0, %found#1 : tensor<3xf32>, tensor<3xi32>
}

func.func @until_nan() -> tensor<3xi32> {
  %x = arith.constant dense<[[1.0, 3.0, 0x7FC00000, 5.0, 5.0, 2.0], [-0.0, 0.0, -1.0, 0.0, -0.0, -2.0], [0x7FC00000, 0xFF800000, 0x7FC00000, 0xFF800000, 0x7FC00000, 0x7FC00000]]> : tensor<3x6xf32>
  %first = arith.constant dense<0xFF800000> : tensor<3xf32>
  %start = arith.constant dense<7> : tensor<3xi32>
  %found:2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x : tensor<3x6xf32>) outs(%first, %start : tensor<3xf32>, tensor<3xi32>) {
  ^bb0(%a: f32, %best: f32, %where: i32):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i32
    %better = arith.cmpf ogt, %a, %best : f32
    %value = arith.maximumf %a, %best : f32
    %place = arith.select %better, %here, %where : i32
    linalg.yield %value, %place : f32, i32
  } -> (tensor<3xf32>, tensor<3xi32>)
  return %found#1 : tensor<3xi32>
}

// -----

// Other spellings.
// OPT: --target ../tiny_caches.json
// NATIVE
func.func @mirrored(%x: tensor<3x21xf32>, %first: tensor<3xf32>) -> tensor<3xindex> {
  %start = arith.constant dense<7> : tensor<3xindex>
  %found:2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x : tensor<3x21xf32>) outs(%first, %start : tensor<3xf32>, tensor<3xindex>) {
  ^bb0(%a: f32, %best: f32, %where: index):
    %here = linalg.index 1 : index
    %better = arith.cmpf oge, %best, %a : f32
    %value = arith.select %better, %a, %best : f32
    %place = arith.select %better, %here, %where : index
    linalg.yield %value, %place : f32, index
  } -> (tensor<3xf32>, tensor<3xindex>)
  return %found#1 : tensor<3xindex>
}

func.func @negated(%x: tensor<3x21xi32>, %first: tensor<3xi32>) -> tensor<3xi64> {
  %start = arith.constant dense<7> : tensor<3xi64>
  %found:2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x : tensor<3x21xi32>) outs(%first, %start : tensor<3xi32>, tensor<3xi64>) {
  ^bb0(%a: i32, %best: i32, %where: i64):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i64
    %better = arith.cmpi sle, %a, %best : i32
    %value = arith.select %better, %best, %a : i32
    %place = arith.select %better, %where, %here : i64
    linalg.yield %value, %place : i32, i64
  } -> (tensor<3xi32>, tensor<3xi64>)
  return %found#1 : tensor<3xi64>
}

func.func @integers(%x: tensor<3x21xi8>, %first: tensor<3xi8>) -> tensor<3xi32> {
  %start = arith.constant dense<7> : tensor<3xi32>
  %found:2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x : tensor<3x21xi8>) outs(%first, %start : tensor<3xi8>, tensor<3xi32>) {
  ^bb0(%a: i8, %best: i8, %where: i32):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i32
    %better = arith.cmpi ult, %a, %best : i8
    %value = arith.minui %best, %a : i8
    %place = arith.select %better, %here, %where : i32
    linalg.yield %value, %place : i8, i32
  } -> (tensor<3xi8>, tensor<3xi32>)
  return %found#1 : tensor<3xi32>
}

func.func @propagating(%x: tensor<3x83xf32>, %first: tensor<3xf32>) -> tensor<3xi32> {
  %start = arith.constant dense<7> : tensor<3xi32>
  %found:2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x : tensor<3x83xf32>) outs(%first, %start : tensor<3xf32>, tensor<3xi32>) {
  ^bb0(%a: f32, %best: f32, %where: i32):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i32
    %better = arith.cmpf olt, %a, %best : f32
    %value = arith.minimumf %a, %best : f32
    %place = arith.select %better, %here, %where : i32
    linalg.yield %value, %place : f32, i32
  } -> (tensor<3xf32>, tensor<3xi32>)
  return %found#1 : tensor<3xi32>
}

func.func @payload(%x: tensor<3x21xf32>, %first: tensor<3xf32>, %y: tensor<3x21xf64>) -> tensor<3xf64> {
  %start = arith.constant dense<7.0> : tensor<3xf64>
  %found:2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x, %y : tensor<3x21xf32>, tensor<3x21xf64>) outs(%first, %start : tensor<3xf32>, tensor<3xf64>) {
  ^bb0(%a: f32, %here: f64, %best: f32, %where: f64):
    %better = arith.cmpf ogt, %a, %best : f32
    %value = arith.select %better, %a, %best : f32
    %place = arith.select %better, %here, %where : f64
    linalg.yield %value, %place : f32, f64
  } -> (tensor<3xf32>, tensor<3xf64>)
  return %found#1 : tensor<3xf64>
}

func.func @integer_payload(%x: tensor<3x21xi16>, %first: tensor<3xi16>, %y: tensor<3x21xi32>) -> tensor<3xi32> {
  %start = arith.constant dense<7> : tensor<3xi32>
  %found:2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x, %y : tensor<3x21xi16>, tensor<3x21xi32>) outs(%first, %start : tensor<3xi16>, tensor<3xi32>) {
  ^bb0(%a: i16, %here: i32, %best: i16, %where: i32):
    %better = arith.cmpi slt, %a, %best : i16
    %value = arith.select %better, %a, %best : i16
    %place = arith.select %better, %here, %where : i32
    linalg.yield %value, %place : i16, i32
  } -> (tensor<3xi16>, tensor<3xi32>)
  return %found#1 : tensor<3xi32>
}

// -----

// SHAPES: 3x19 | 3x0
func.func @run_time(%x: tensor<3x?xf32>, %first: tensor<3xf32>) -> tensor<3xi32> {
  %start = arith.constant dense<7> : tensor<3xi32>
  %found:2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x : tensor<3x?xf32>) outs(%first, %start : tensor<3xf32>, tensor<3xi32>) {
  ^bb0(%a: f32, %best: f32, %where: i32):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i32
    %better = arith.cmpf ogt, %a, %best : f32
    %value = arith.select %better, %a, %best : f32
    %place = arith.select %better, %here, %where : i32
    linalg.yield %value, %place : f32, i32
  } -> (tensor<3xf32>, tensor<3xi32>)
  return %found#1 : tensor<3xi32>
}

// -----

// The best that is kept is not the one that the comparison asks for.
// NOT tensor: arith.minsi
func.func @crossed(%x: tensor<3x21xf32>, %first: tensor<3xf32>) -> tensor<3xi32> {
  %start = arith.constant dense<7> : tensor<3xi32>
  %found:2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x : tensor<3x21xf32>) outs(%first, %start : tensor<3xf32>, tensor<3xi32>) {
  ^bb0(%a: f32, %best: f32, %where: i32):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i32
    %better = arith.cmpf ogt, %a, %best : f32
    %value = arith.minimumf %a, %best : f32
    %place = arith.select %better, %here, %where : i32
    linalg.yield %value, %place : f32, i32
  } -> (tensor<3xf32>, tensor<3xi32>)
  return %found#1 : tensor<3xi32>
}

func.func @unsigned(%x: tensor<3x21xi8>, %first: tensor<3xi8>) -> tensor<3xi32> {
  %start = arith.constant dense<7> : tensor<3xi32>
  %found:2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x : tensor<3x21xi8>) outs(%first, %start : tensor<3xi8>, tensor<3xi32>) {
  ^bb0(%a: i8, %best: i8, %where: i32):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i32
    %better = arith.cmpi sgt, %a, %best : i8
    %value = arith.maxui %a, %best : i8
    %place = arith.select %better, %here, %where : i32
    linalg.yield %value, %place : i8, i32
  } -> (tensor<3xi8>, tensor<3xi32>)
  return %found#1 : tensor<3xi32>
}

func.func @takes_nans(%x: tensor<3x21xf32>, %first: tensor<3xf32>) -> tensor<3xi32> {
  %start = arith.constant dense<7> : tensor<3xi32>
  %found:2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x : tensor<3x21xf32>) outs(%first, %start : tensor<3xf32>, tensor<3xi32>) {
  ^bb0(%a: f32, %best: f32, %where: i32):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i32
    %better = arith.cmpf ugt, %a, %best : f32
    %value = arith.select %better, %a, %best : f32
    %place = arith.select %better, %here, %where : i32
    linalg.yield %value, %place : f32, i32
  } -> (tensor<3xf32>, tensor<3xi32>)
  return %found#1 : tensor<3xi32>
}

func.func @moving_key(%x: tensor<3x21xi32>, %first: tensor<3xi32>) -> tensor<3xi32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x : tensor<3x21xi32>) outs(%first : tensor<3xi32>) {
  ^bb0(%a: i32, %best: i32):
    %key = arith.xori %a, %best : i32
    %better = arith.cmpi sgt, %key, %best : i32
    %value = arith.select %better, %key, %best : i32
    linalg.yield %value : i32
  } -> tensor<3xi32>
  return %r : tensor<3xi32>
}

// -----

// Any other step runs its lanes and its threads along the results.
// OPT: --target ../tiny_caches.json
// HAS: vector<4xf32>
// HAS: omp.wsloop
// NATIVE
func.func @compensated_sum(%x: tensor<9x70xf32>, %sum: tensor<70xf32>, %lost: tensor<70xf32>) -> (tensor<70xf32>, tensor<70xf32>) {
  %r:2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x : tensor<9x70xf32>) outs(%sum, %lost : tensor<70xf32>, tensor<70xf32>) {
  ^bb0(%a: f32, %s: f32, %c: f32):
    %y = arith.subf %a, %c : f32
    %t = arith.addf %s, %y : f32
    %gain = arith.subf %t, %s : f32
    %error = arith.subf %gain, %y : f32
    linalg.yield %t, %error : f32, f32
  } -> (tensor<70xf32>, tensor<70xf32>)
  return %r#0, %r#1 : tensor<70xf32>, tensor<70xf32>
}

// -----

// Accumulators that do not depend on each other are plain reductions.
// HAS: vector.shuffle
func.func @moments(%x: tensor<3x21xi32>, %sum: tensor<3xi32>, %squares: tensor<3xi32>) -> (tensor<3xi32>, tensor<3xi32>) {
  %r:2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x : tensor<3x21xi32>) outs(%sum, %squares : tensor<3xi32>, tensor<3xi32>) {
  ^bb0(%a: i32, %s: i32, %q: i32):
    %square = arith.muli %a, %a : i32
    %t = arith.addi %s, %a : i32
    %u = arith.addi %q, %square : i32
    linalg.yield %t, %u : i32, i32
  } -> (tensor<3xi32>, tensor<3xi32>)
  return %r#0, %r#1 : tensor<3xi32>, tensor<3xi32>
}
