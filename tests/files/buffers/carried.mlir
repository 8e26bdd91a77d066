// Tensors that trade places keep a run-time size that they both start with.
// SHAPES: 8 | 0
// SCALARS: 3 | 2
// OPT: --emit memref --without fusion
// ALLOCATES @f: 64
func.func @f(%t: tensor<?xf32> {bufferization.writable = false}, %n: index) -> (tensor<?xf32>, tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %double = arith.addf %t, %t : tensor<?xf32>
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %t, %b = %double) -> (tensor<?xf32>, tensor<?xf32>) {
    %sum = arith.addf %a, %b : tensor<?xf32>
    scf.yield %b, %sum : tensor<?xf32>, tensor<?xf32>
  }
  return %r#0, %r#1 : tensor<?xf32>, tensor<?xf32>
}

// -----

// A size changes only in the second iteration, by way of the other tensor.
// SHAPES: 8 | 5
// SCALARS: 3 | 1
func.func @f(%t: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %t, %b = %t) -> (tensor<?xf32>, tensor<?xf32>) {
    %longer = tensor.concat dim(0) %a, %b : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    scf.yield %b, %longer : tensor<?xf32>, tensor<?xf32>
  }
  return %r#0 : tensor<?xf32>
}

// -----

// A loop that only reads what it carries copies nothing, and equal tensors are carried once.
// SCALARS: 3 | 0
// OPT: --emit memref --without fusion,tiling --donate
// ALLOCATES @f: 0
// COPIES @f: 0
func.func @f(%first: tensor<8xf32> {bufferization.writable = false}, %later: tensor<8xf32> {bufferization.writable = false},
             %sums: tensor<8xf32>, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:3 = scf.for %i = %c0 to %n step %c1 iter_args(%term = %first, %a = %sums, %b = %sums) -> (tensor<8xf32>, tensor<8xf32>, tensor<8xf32>) {
    %sum = arith.addf %term, %b : tensor<8xf32>
    scf.yield %later, %sum, %sum : tensor<8xf32>, tensor<8xf32>, tensor<8xf32>
  }
  %x = tensor.extract %r#1[%c1] : tensor<8xf32>
  return %x : f32
}

// -----

// A result is computed last, so that its buffer is scratch until then.
// OPT: --emit memref --without fusion,tiling
// ALLOCATES @f: 288
func.func @f(%t: tensor<8x8xf32> {bufferization.writable = false}, %v: tensor<8xf32> {bufferization.writable = false})
    -> (tensor<8xf32>, tensor<8x8xf32>) {
  %double = arith.addf %t, %t : tensor<8x8xf32>
  %square = arith.mulf %t, %t : tensor<8x8xf32>
  %product = linalg.matvec ins(%square, %v : tensor<8x8xf32>, tensor<8xf32>) outs(%v : tensor<8xf32>) -> tensor<8xf32>
  return %product, %double : tensor<8xf32>, tensor<8x8xf32>
}

// -----

// Each worker reads both old slices before it writes either. MLIR 22 loses one of the two results.
// RETURNS @in_order: [-0.0, -0.0] ; [1.0, 2.0]
// RETURNS @out_of_order: [-0.0, -0.0] ; [1.0, 2.0]
func.func @in_order() -> (tensor<2xf32>, tensor<2xf32>) {
  %a = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %b = arith.constant dense<[3.0, 4.0]> : tensor<2xf32>
  %zero = arith.constant -0.0 : f32
  %r:2 = scf.forall (%i) in (2) shared_outs(%x = %a, %y = %b) -> (tensor<2xf32>, tensor<2xf32>) {
    %old = tensor.extract_slice %x[%i] [1] [1] : tensor<2xf32> to tensor<1xf32>
    %other = tensor.extract_slice %y[%i] [1] [1] : tensor<2xf32> to tensor<1xf32>
    %new = linalg.fill ins(%zero : f32) outs(%other : tensor<1xf32>) -> tensor<1xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %old into %y[%i] [1] [1] : tensor<1xf32> into tensor<2xf32>
      tensor.parallel_insert_slice %new into %x[%i] [1] [1] : tensor<1xf32> into tensor<2xf32>
    }
  }
  return %r#0, %r#1 : tensor<2xf32>, tensor<2xf32>
}
func.func @out_of_order() -> (tensor<2xf32>, tensor<2xf32>) {
  %a = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %b = arith.constant dense<[3.0, 4.0]> : tensor<2xf32>
  %zero = arith.constant -0.0 : f32
  %r:2 = scf.forall (%i) in (2) shared_outs(%x = %a, %y = %b) -> (tensor<2xf32>, tensor<2xf32>) {
    %old = tensor.extract_slice %x[%i] [1] [1] : tensor<2xf32> to tensor<1xf32>
    %new = linalg.fill ins(%zero : f32) outs(%old : tensor<1xf32>) -> tensor<1xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %new into %x[%i] [1] [1] : tensor<1xf32> into tensor<2xf32>
      tensor.parallel_insert_slice %old into %y[%i] [1] [1] : tensor<1xf32> into tensor<2xf32>
    }
  }
  return %r#0, %r#1 : tensor<2xf32>, tensor<2xf32>
}

// -----

// A write that is out of bounds never runs, so nothing may be computed in its slice beforehand.
// SCALARS: 0
// OPT: --without fusion,tiling
// NATIVE
func.func @f(%t: tensor<4xf32>, %init: tensor<8xf32>, %never: i1) -> tensor<8xf32> {
  %c1 = arith.constant 1 : index
  %r = pcf.loop scope(#pcf.sequential) count(%c1) execute(%ref = %init)[%id: index]
      : (!pcf.sref<8xf32, sync(#pcf.sequential)>) -> (tensor<8xf32>) {
    %double = arith.addf %t, %t : tensor<4xf32>
    scf.if %never {
      %far = pcf.read_slice %ref[20] [4] [1] : !pcf.sref<8xf32, sync(#pcf.sequential)> to tensor<4xf32>
      pcf.write_slice %far into %ref[0] [4] [1] : tensor<4xf32> into !pcf.sref<8xf32, sync(#pcf.sequential)>
      pcf.write_slice %double into %ref[6] [4] [1] : tensor<4xf32> into !pcf.sref<8xf32, sync(#pcf.sequential)>
    }
    pcf.return
  }
  return %r : tensor<8xf32>
}

// -----

// A tiled loop overwrites the tensor that it reads, though it reads it through a reshape.
// OPT: --emit memref --without fusion,tiling --donate
// ALLOCATES @f: 0
func.func @f(%t: tensor<2x4xf32>, %i: index) -> f32 {
  %empty = tensor.empty() : tensor<8xf32>
  %r = scf.forall (%at) = (0) to (8) step (4) shared_outs(%out = %empty) -> (tensor<8xf32>) {
    %flat = tensor.collapse_shape %t [[0, 1]] : tensor<2x4xf32> into tensor<8xf32>
    %tile = tensor.extract_slice %flat[%at] [4] [1] : tensor<8xf32> to tensor<4xf32>
    %double = arith.addf %tile, %tile : tensor<4xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %double into %out[%at] [4] [1] : tensor<4xf32> into tensor<8xf32>
    }
  }
  %x = tensor.extract %r[%i] : tensor<8xf32>
  return %x : f32
}

// -----

// Each iteration replaces another slice of the same tensor, so it must not see the last one's.
// SCALARS: 3
// OPT: --emit memref --without fusion,tiling
func.func @f(%t: tensor<8xi32>, %part: tensor<2xi32>, %n: index) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> i32 {
    %u = tensor.insert_slice %part into %t[%i] [2] [1] : tensor<2xi32> into tensor<8xi32>
    %x = tensor.extract %u[%c0] : tensor<8xi32>
    %next = arith.addi %sum, %x : i32
    scf.yield %next : i32
  }
  return %r : i32
}
