// Transposes, slices and reshapes are never stored.
// OPT: --threads 1
// COUNT tensor 1: linalg.generic
func.func @views_of_views(%x: tensor<12x10xf32>) -> tensor<5xf32> {
  %e = tensor.empty() : tensor<10x12xf32>
  %t = linalg.transpose ins(%x : tensor<12x10xf32>) outs(%e : tensor<10x12xf32>) permutation = [1, 0]
  %n = linalg.negf ins(%t : tensor<10x12xf32>) outs(%e : tensor<10x12xf32>) -> tensor<10x12xf32>
  %flat = tensor.collapse_shape %n [[0, 1]] : tensor<10x12xf32> into tensor<120xf32>
  %s = tensor.extract_slice %flat[25] [5] [2] : tensor<120xf32> to tensor<5xf32>
  %y = linalg.abs ins(%s : tensor<5xf32>) outs(%s : tensor<5xf32>) -> tensor<5xf32>
  return %y : tensor<5xf32>
}

// -----

// This slice runs from one row into the next, which no linear view does.
// HAS tensor: tensor.collapse_shape
func.func @no_view_across_rows(%x: tensor<12x10xf32>) -> tensor<6xf32> {
  %n = linalg.negf ins(%x : tensor<12x10xf32>) outs(%x : tensor<12x10xf32>) -> tensor<12x10xf32>
  %flat = tensor.collapse_shape %n [[0, 1]] : tensor<12x10xf32> into tensor<120xf32>
  %s = tensor.extract_slice %flat[25] [6] [1] : tensor<120xf32> to tensor<6xf32>
  %y = linalg.abs ins(%s : tensor<6xf32>) outs(%s : tensor<6xf32>) -> tensor<6xf32>
  return %y : tensor<6xf32>
}

// -----

// NOT tensor: _shape
func.func @reshapes_cancel(%x: tensor<120xf32>) -> tensor<120xf32> {
  %m = tensor.expand_shape %x [[0, 1]] output_shape [12, 10] : tensor<120xf32> into tensor<12x10xf32>
  %flat = tensor.collapse_shape %m [[0, 1]] : tensor<12x10xf32> into tensor<120xf32>
  %z_value = arith.constant 2.0 : f32
  %z_empty = tensor.empty() : tensor<12x10xf32>
  %z = linalg.fill ins(%z_value : f32) outs(%z_empty : tensor<12x10xf32>) -> tensor<12x10xf32>
  %twos = tensor.collapse_shape %z [[0, 1]] : tensor<12x10xf32> into tensor<120xf32>
  %y = linalg.mul ins(%flat, %twos : tensor<120xf32>, tensor<120xf32>) outs(%x : tensor<120xf32>) -> tensor<120xf32>
  return %y : tensor<120xf32>
}

// -----

// Positions, gathers and selects in ragged tiles. Lanes past the edge must not divide by zero.
// OPT: --target ../tiny_caches.json
// HAS tensor: scf.forall
// NATIVE
func.func @positions(%table: tensor<7x3xi32>) -> tensor<21x19xi32> {
  %c3 = arith.constant 3 : index
  %c7 = arith.constant 7 : index
  %e = tensor.empty() : tensor<21x19xi32>
  %part = tensor.empty() : tensor<30x19xi32>
  %undefined = tensor.extract_slice %part[0, 0] [21, 19] [1, 1] : tensor<30x19xi32> to tensor<21x19xi32>
  %y = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%undefined : tensor<21x19xi32>) outs(%e : tensor<21x19xi32>) {
  ^bb0(%a: i32, %o: i32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %row = arith.remui %i, %c7 : index
    %column = arith.remui %j, %c3 : index
    %v = tensor.extract %table[%row, %column] : tensor<7x3xi32>
    %sum = arith.addi %j, %c3 : index
    %d = arith.index_cast %sum : index to i32
    %q = arith.divsi %v, %d : i32
    %below = arith.cmpi ule, %j, %i : index
    %r = arith.select %below, %q, %d : i32
    linalg.yield %r : i32
  } -> tensor<21x19xi32>
  return %y : tensor<21x19xi32>
}

// -----

// Slices of undefined tensors are one class, whose views must not be composed without end.
// OPT: --target ../tiny_caches.json --max-nodes 20000
// NOT tensor: tensor.extract_slice
func.func @undefined(%x: tensor<4xf32>, %i: index) -> tensor<4xf32> {
  %e = tensor.empty() : tensor<4xf32>
  %c2 = arith.constant 2 : index
  %at = arith.remui %i, %c2 : index
  %half = tensor.extract_slice %e[%at] [2] [1] : tensor<4xf32> to tensor<2xf32>
  %y = tensor.insert_slice %half into %x[0] [2] [1] : tensor<2xf32> into tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

// A copy of a result, or of a reshape, is a kernel that only loads.
// OPT: --without fusion
// OPT: --no-rules
// OPT:
// COUNT tensor 1: linalg.generic
func.func @copies(%x: tensor<12x10xf32>) -> tensor<120xf32> {
  %n = linalg.negf ins(%x : tensor<12x10xf32>) outs(%x : tensor<12x10xf32>) -> tensor<12x10xf32>
  %c = linalg.copy ins(%n : tensor<12x10xf32>) outs(%x : tensor<12x10xf32>) -> tensor<12x10xf32>
  %flat = tensor.collapse_shape %c [[0, 1]] : tensor<12x10xf32> into tensor<120xf32>
  %e = tensor.empty() : tensor<120xf32>
  %y = linalg.copy ins(%flat : tensor<120xf32>) outs(%e : tensor<120xf32>) -> tensor<120xf32>
  return %y : tensor<120xf32>
}

// -----

// A producer under a broadcast is stored, and not computed again for each row.
// OPT: --threads 1
// COUNT tensor 2: linalg.generic
func.func @no_producer_under_broadcast(%x: tensor<10xf32>, %y: tensor<12x10xf32>) -> tensor<12x10xf32> {
  %e = linalg.exp ins(%x : tensor<10xf32>) outs(%x : tensor<10xf32>) -> tensor<10xf32>
  %z = linalg.generic {indexing_maps = [affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%e : tensor<10xf32>) outs(%y : tensor<12x10xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.addf %a, %o : f32
    linalg.yield %r : f32
  } -> tensor<12x10xf32>
  return %z : tensor<12x10xf32>
}

// -----

// The loop's tensor equals one that was computed before it, and so is made out there.
// SCALARS: 0 | 2
func.func @equal_outside(%x: tensor<4xf32>, %n: index) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %sum = linalg.map ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) (%v: f32, %o: f32) {
    %e = math.exp %v : f32
    %s = arith.addf %e, %v : f32
    linalg.yield %s : f32
  }
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %sum, %b = %sum) -> (tensor<4xf32>, tensor<4xf32>) {
    %again = math.exp %x : tensor<4xf32>
    scf.yield %b, %again : tensor<4xf32>, tensor<4xf32>
  }
  return %r#0 : tensor<4xf32>
}
