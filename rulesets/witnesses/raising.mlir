// Three loops over ragged tiles are one product again.
// NOT tensor: scf.for
// OPT: --without loops --emit tensor
// COUNT 3: scf.for
// OPT: --without loop-of-tiles --emit tensor
// COUNT 2: scf.for
func.func @product(%a: tensor<7x9xf32>, %b: tensor<9x5xf32>, %c: tensor<7x5xf32>) -> tensor<7x5xf32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %c7 = arith.constant 7 : index
  %c9 = arith.constant 9 : index
  %r = scf.for %i = %c0 to %c7 step %c4 iter_args(%x = %c) -> tensor<7x5xf32> {
    %s = scf.for %j = %c0 to %c5 step %c4 iter_args(%y = %x) -> tensor<7x5xf32> {
      %t = scf.for %k = %c0 to %c9 step %c4 iter_args(%z = %y) -> tensor<7x5xf32> {
        %m = affine.min affine_map<(i) -> (7 - i, 4)>(%i)
        %n = affine.min affine_map<(j) -> (5 - j, 4)>(%j)
        %d = affine.min affine_map<(k) -> (9 - k, 4)>(%k)
        %left = tensor.extract_slice %a[%i, %k] [%m, %d] [1, 1] : tensor<7x9xf32> to tensor<?x?xf32>
        %right = tensor.extract_slice %b[%k, %j] [%d, %n] [1, 1] : tensor<9x5xf32> to tensor<?x?xf32>
        %old = tensor.extract_slice %z[%i, %j] [%m, %n] [1, 1] : tensor<7x5xf32> to tensor<?x?xf32>
        %new = linalg.matmul ins(%left, %right : tensor<?x?xf32>, tensor<?x?xf32>) outs(%old : tensor<?x?xf32>) -> tensor<?x?xf32>
        %next = tensor.insert_slice %new into %z[%i, %j] [%m, %n] [1, 1] : tensor<?x?xf32> into tensor<7x5xf32>
        scf.yield %next : tensor<7x5xf32>
      }
      scf.yield %t : tensor<7x5xf32>
    }
    scf.yield %s : tensor<7x5xf32>
  }
  return %r : tensor<7x5xf32>
}

// -----

// Each row is compared with its own sum. The rows before the second keep their values.
// NOT tensor: scf.for
func.func @rows(%x: tensor<5x6xf32>, %bias: tensor<6xf32>, %out: tensor<5x6xf32>) -> tensor<5x6xf32> {
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %r = scf.for %i = %c1 to %c5 step %c1 iter_args(%t = %out) -> tensor<5x6xf32> {
    %row = tensor.extract_slice %x[%i, 0] [1, 6] [1, 1] : tensor<5x6xf32> to tensor<6xf32>
    %zero = arith.constant dense<0.0> : tensor<f32>
    %sum = linalg.reduce { arith.addf } ins(%row : tensor<6xf32>) outs(%zero : tensor<f32>) dimensions = [0]
    %empty = tensor.empty() : tensor<6xf32>
    %sums = linalg.broadcast ins(%sum : tensor<f32>) outs(%empty : tensor<6xf32>) dimensions = [0]
    %above = arith.cmpf ogt, %row, %sums : tensor<6xf32>
    %negated = arith.negf %row : tensor<6xf32>
    %new = arith.select %above, %negated, %bias : tensor<6xi1>, tensor<6xf32>
    %next = tensor.insert_slice %new into %t[%i, 0] [1, 6] [1, 1] : tensor<6xf32> into tensor<5x6xf32>
    scf.yield %next : tensor<5x6xf32>
  }
  return %r : tensor<5x6xf32>
}

// -----

// A loop that adds up rows, or takes their maximum, is a reduction.
// NOT tensor: scf.for
func.func @sums(%x: tensor<5x6xf32>, %first: tensor<6xf32>) -> (tensor<6xf32>, tensor<6xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %r:2 = scf.for %i = %c0 to %c5 step %c1 iter_args(%sum = %first, %top = %first) -> (tensor<6xf32>, tensor<6xf32>) {
    %row = tensor.extract_slice %x[%i, 0] [1, 6] [1, 1] : tensor<5x6xf32> to tensor<6xf32>
    %more = arith.addf %sum, %row : tensor<6xf32>
    %higher = arith.maximumf %row, %top : tensor<6xf32>
    scf.yield %more, %higher : tensor<6xf32>, tensor<6xf32>
  }
  return %r#0, %r#1 : tensor<6xf32>, tensor<6xf32>
}

// -----

// Two levels of tiles: the inner loop carries the outer one's ragged tile. Only the inner loop of
// @kept is a map, since the outer one feeds each trip's result to the next.
// NOT tensor @levels: scf.for
// COUNT tensor @kept 1: scf.for
func.func @levels(%x: tensor<22xi32>) -> tensor<22xi32> {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c8 = arith.constant 8 : index
  %c22 = arith.constant 22 : index
  %r = scf.for %i = %c0 to %c22 step %c8 iter_args(%t = %x) -> tensor<22xi32> {
    %n = affine.min affine_map<(i) -> (22 - i, 8)>(%i)
    %tile = tensor.extract_slice %t[%i] [%n] [1] : tensor<22xi32> to tensor<?xi32>
    %done = scf.for %j = %c0 to %n step %c3 iter_args(%u = %tile) -> tensor<?xi32> {
      %m = affine.min affine_map<(j, n) -> (n - j, 3)>(%j, %n)
      %old = tensor.extract_slice %u[%j] [%m] [1] : tensor<?xi32> to tensor<?xi32>
      %new = arith.muli %old, %old : tensor<?xi32>
      %next = tensor.insert_slice %new into %u[%j] [%m] [1] : tensor<?xi32> into tensor<?xi32>
      scf.yield %next : tensor<?xi32>
    }
    %next = tensor.insert_slice %done into %t[%i] [%n] [1] : tensor<?xi32> into tensor<22xi32>
    scf.yield %next : tensor<22xi32>
  }
  return %r : tensor<22xi32>
}
func.func @kept(%x: tensor<24xi32>) -> tensor<24xi32> {
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c20 = arith.constant 20 : index
  %c0 = arith.constant 0 : index
  %r = scf.for %i = %c2 to %c20 step %c4 iter_args(%t = %x) -> tensor<24xi32> {
    %done = scf.for %j = %c0 to %c4 step %c2 iter_args(%u = %t) -> tensor<24xi32> {
      %at = arith.addi %i, %j : index
      %before = arith.subi %at, %c2 : index
      %old = tensor.extract_slice %t[%before] [2] [1] : tensor<24xi32> to tensor<2xi32>
      %new = arith.muli %old, %old : tensor<2xi32>
      %next = tensor.insert_slice %new into %u[%at] [2] [1] : tensor<2xi32> into tensor<24xi32>
      scf.yield %next : tensor<24xi32>
    }
    scf.yield %done : tensor<24xi32>
  }
  return %r : tensor<24xi32>
}

// -----

// NOT tensor @once: scf.for
// HAS tensor @twice: scf.for
func.func @once(%x: tensor<4xi32>) -> tensor<4xi32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %c4 step %c4 iter_args(%t = %x) -> tensor<4xi32> {
    %next = arith.muli %t, %t : tensor<4xi32>
    scf.yield %next : tensor<4xi32>
  }
  return %r : tensor<4xi32>
}
func.func @twice(%x: tensor<4xi32>) -> tensor<4xi32> {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %c4 step %c3 iter_args(%t = %x) -> tensor<4xi32> {
    %next = arith.muli %t, %t : tensor<4xi32>
    scf.yield %next : tensor<4xi32>
  }
  return %r : tensor<4xi32>
}

// -----

// None of these is a map or a fold, or else its author has stated its schedule.
// COUNT tensor 8: scf.for
func.func @overlapping(%x: tensor<16xi32>, %out: tensor<16xi32>) -> tensor<16xi32> {
  %c0 = arith.constant 0 : index
  %step = arith.constant 4 : index
  %end = arith.constant 12 : index
  %r = scf.for %i = %c0 to %end step %step iter_args(%t = %out) -> tensor<16xi32> {
    %a = tensor.extract_slice %x[%i] [5] [1] : tensor<16xi32> to tensor<5xi32>
    %b = tensor.extract_slice %t[%i] [5] [1] : tensor<16xi32> to tensor<5xi32>
    %new = arith.addi %a, %b : tensor<5xi32>
    %next = tensor.insert_slice %new into %t[%i] [5] [1] : tensor<5xi32> into tensor<16xi32>
    scf.yield %next : tensor<16xi32>
  }
  return %r : tensor<16xi32>
}
func.func @gaps(%x: tensor<16xi32>, %out: tensor<16xi32>) -> tensor<16xi32> {
  %c0 = arith.constant 0 : index
  %step = arith.constant 4 : index
  %end = arith.constant 12 : index
  %r = scf.for %i = %c0 to %end step %step iter_args(%t = %out) -> tensor<16xi32> {
    %a = tensor.extract_slice %x[%i] [3] [1] : tensor<16xi32> to tensor<3xi32>
    %new = arith.addi %a, %a : tensor<3xi32>
    %next = tensor.insert_slice %new into %t[%i] [3] [1] : tensor<3xi32> into tensor<16xi32>
    scf.yield %next : tensor<16xi32>
  }
  return %r : tensor<16xi32>
}
func.func @first_tile(%x: tensor<16xi32>, %out: tensor<16xi32>) -> tensor<16xi32> {
  %c0 = arith.constant 0 : index
  %step = arith.constant 4 : index
  %end = arith.constant 12 : index
  %r = scf.for %i = %c0 to %end step %step iter_args(%t = %out) -> tensor<16xi32> {
    %a = tensor.extract_slice %x[%i] [4] [1] : tensor<16xi32> to tensor<4xi32>
    %b = tensor.extract_slice %t[0] [4] [1] : tensor<16xi32> to tensor<4xi32>
    %new = arith.addi %a, %b : tensor<4xi32>
    %next = tensor.insert_slice %new into %t[%i] [4] [1] : tensor<4xi32> into tensor<16xi32>
    scf.yield %next : tensor<16xi32>
  }
  return %r : tensor<16xi32>
}
func.func @slower_operand(%x: tensor<16xi32>, %out: tensor<16xi32>) -> tensor<16xi32> {
  %c0 = arith.constant 0 : index
  %step = arith.constant 4 : index
  %end = arith.constant 12 : index
  %r = scf.for %i = %c0 to %end step %step iter_args(%t = %out) -> tensor<16xi32> {
    %half = affine.apply affine_map<(i) -> (i floordiv 2)>(%i)
    %a = tensor.extract_slice %x[%half] [4] [1] : tensor<16xi32> to tensor<4xi32>
    %new = arith.addi %a, %a : tensor<4xi32>
    %next = tensor.insert_slice %new into %t[%i] [4] [1] : tensor<4xi32> into tensor<16xi32>
    scf.yield %next : tensor<16xi32>
  }
  return %r : tensor<16xi32>
}
func.func @varying_scalar(%x: tensor<16xi32>, %out: tensor<16xi32>) -> tensor<16xi32> {
  %c0 = arith.constant 0 : index
  %step = arith.constant 4 : index
  %end = arith.constant 12 : index
  %r = scf.for %i = %c0 to %end step %step iter_args(%t = %out) -> tensor<16xi32> {
    %n = arith.index_cast %i : index to i32
    %b = tensor.splat %n : tensor<4xi32>
    %a = tensor.extract_slice %x[%i] [4] [1] : tensor<16xi32> to tensor<4xi32>
    %new = arith.addi %a, %b : tensor<4xi32>
    %next = tensor.insert_slice %new into %t[%i] [4] [1] : tensor<4xi32> into tensor<16xi32>
    scf.yield %next : tensor<16xi32>
  }
  return %r : tensor<16xi32>
}
func.func @stated(%x: tensor<16xi32>, %out: tensor<16xi32>) -> tensor<16xi32> {
  %c0 = arith.constant 0 : index
  %step = arith.constant 4 : index
  %end = arith.constant 12 : index
  %r = scf.for %i = %c0 to %end step %step iter_args(%t = %out) -> tensor<16xi32> {
    %a = tensor.extract_slice %x[%i] [4] [1] : tensor<16xi32> to tensor<4xi32>
    %new = arith.addi %a, %a : tensor<4xi32>
    %next = tensor.insert_slice %new into %t[%i] [4] [1] : tensor<4xi32> into tensor<16xi32>
    scf.yield %next : tensor<16xi32>
  } {nestegg.unroll = 2}
  return %r : tensor<16xi32>
}
func.func @triangle(%x: tensor<4x5xi32>, %out: tensor<4xi32>) -> tensor<4xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%t = %out) -> tensor<4xi32> {
    %n = affine.apply affine_map<(i) -> (i + 2)>(%i)
    %row = tensor.extract_slice %x[%i, 0] [1, %n] [1, 1] : tensor<4x5xi32> to tensor<?xi32>
    %old = tensor.extract_slice %t[%i] [1] [1] : tensor<4xi32> to tensor<i32>
    %new = linalg.reduce { arith.addi } ins(%row : tensor<?xi32>) outs(%old : tensor<i32>) dimensions = [0]
    %next = tensor.insert_slice %new into %t[%i] [1] [1] : tensor<i32> into tensor<4xi32>
    scf.yield %next : tensor<4xi32>
  }
  return %r : tensor<4xi32>
}
func.func @feeds_back(%x: tensor<4xi32>, %out: tensor<4xi32>) -> tensor<4xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%t = %out) -> tensor<4xi32> {
    %term = arith.xori %t, %x : tensor<4xi32>
    %next = arith.addi %t, %term : tensor<4xi32>
    scf.yield %next : tensor<4xi32>
  }
  return %r : tensor<4xi32>
}

// -----

// A load takes the value that was stored, unless a store that may alias comes between.
// SCALARS: 1 7
// COUNT tensor @forwarded 1: arith.addi %arg3, %
// COUNT tensor @clobbered 0: arith.addi %arg3, %
func.func @forwarded(%m: memref<4xi32>, %other: memref<4xi32>, %i: index, %v: i32) -> i32 {
  memref.store %v, %m[%i] : memref<4xi32>
  %between = memref.load %other[%i] : memref<4xi32>
  %again = memref.load %m[%i] : memref<4xi32>
  %r = arith.addi %again, %between : i32
  return %r : i32
}
func.func @clobbered(%m: memref<4xi32>, %other: memref<4xi32>, %i: index, %v: i32) -> i32 {
  %one = arith.constant 1 : i32
  memref.store %v, %m[%i] : memref<4xi32>
  memref.store %one, %other[%i] : memref<4xi32>
  %again = memref.load %m[%i] : memref<4xi32>
  %r = arith.addi %again, %one : i32
  return %r : i32
}

// -----

// The first loop stays, and reads one row in every trip beside its own. If its own were taken to be the
// same in every trip, the two would be equal. The second loop is there to make the function be decoded.
// COUNT tensor 1: scf.for
func.func @own_row(%x: tensor<3x4xi32>, %out: tensor<3x2xi32>, %first: tensor<2xi32>) -> (tensor<3x2xi32>, tensor<2xi32>, tensor<3x2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%t = %out, %mixed = %first) -> (tensor<3x2xi32>, tensor<2xi32>) {
    %row = tensor.extract_slice %x[%i, 0] [1, 4] [1, 1] : tensor<3x4xi32> to tensor<4xi32>
    %half = tensor.extract_slice %row[2] [2] [1] : tensor<4xi32> to tensor<2xi32>
    %new = tensor.insert_slice %half into %t[%i, 0] [1, 2] [1, 1] : tensor<2xi32> into tensor<3x2xi32>
    %block = tensor.extract_slice %x[0, 2] [3, 2] [1, 1] : tensor<3x4xi32> to tensor<3x2xi32>
    %top = tensor.extract_slice %block[0, 0] [1, 2] [1, 1] : tensor<3x2xi32> to tensor<2xi32>
    %scaled = arith.muli %mixed, %half : tensor<2xi32>
    %next = arith.subi %top, %scaled : tensor<2xi32>
    scf.yield %new, %next : tensor<3x2xi32>, tensor<2xi32>
  }
  %added = scf.for %i = %c0 to %c3 step %c1 iter_args(%t = %out) -> tensor<3x2xi32> {
    %row = tensor.extract_slice %out[%i, 0] [1, 2] [1, 1] : tensor<3x2xi32> to tensor<2xi32>
    %sum = arith.addi %row, %first : tensor<2xi32>
    %new = tensor.insert_slice %sum into %t[%i, 0] [1, 2] [1, 1] : tensor<2xi32> into tensor<3x2xi32>
    scf.yield %new : tensor<3x2xi32>
  }
  return %r#0, %r#1, %added : tensor<3x2xi32>, tensor<2xi32>, tensor<3x2xi32>
}
