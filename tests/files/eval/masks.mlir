// SCALARS: 2 | 1 | 4
// RETURNS: 13 ; [13, 10] ; [1, 2, 10, 10]
func.func @masked_reductions(%n: index) -> (i32, tensor<2xi32>, tensor<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ten = arith.constant 10 : i32
  %v = arith.constant dense<[1, 2, 3, 4]> : vector<4xi32>
  %rows = vector.broadcast %v : vector<4xi32> to vector<2x4xi32>
  %tens = arith.constant dense<10> : vector<2xi32>
  %first = vector.create_mask %n : vector<4xi1>
  %corner = vector.create_mask %c1, %n : vector<2x4xi1>
  %sum = vector.mask %first { vector.reduction <add>, %v, %ten : vector<4xi32> into i32 } : vector<4xi1> -> i32
  %sums = vector.mask %corner {
    vector.multi_reduction <add>, %rows, %tens [1] : vector<2x4xi32> to vector<2xi32>
  } : vector<2x4xi1> -> vector<2xi32>
  %two = tensor.empty() : tensor<2xi32>
  %a = vector.transfer_write %sums, %two[%c0] : vector<2xi32>, tensor<2xi32>
  %four = tensor.splat %ten : tensor<4xi32>
  %b = vector.mask %first { vector.transfer_write %v, %four[%c0] : vector<4xi32>, tensor<4xi32> } : vector<4xi1> -> tensor<4xi32>
  return %sum, %a, %b : i32, tensor<2xi32>, tensor<4xi32>
}

// -----

// SCALARS: 3 | 0
// RETURNS: [5, 6, 7, -1]
// NOT: vector.mask
// NATIVE
func.func @masked_read(%n: index) -> tensor<4xi32> {
  %c0 = arith.constant 0 : index
  %pad = arith.constant -1 : i32
  %t = arith.constant dense<[5, 6, 7, 8]> : tensor<4xi32>
  %first = vector.create_mask %n : vector<4xi1>
  %v = vector.mask %first { vector.transfer_read %t[%c0], %pad : tensor<4xi32>, vector<4xi32> } : vector<4xi1> -> vector<4xi32>
  %r = vector.transfer_write %v, %t[%c0] : vector<4xi32>, tensor<4xi32>
  return %r : tensor<4xi32>
}

// -----

// RETURNS: [1, 2, 3, 4]
// NATIVE
func.func @compress_and_expand() -> tensor<4xi32> {
  %c0 = arith.constant 0 : index
  %odd = arith.constant dense<[false, true, false, true]> : vector<4xi1>
  %v = arith.constant dense<[9, 2, 9, 4]> : vector<4xi32>
  %rest = arith.constant dense<[1, 0, 3, 0]> : vector<4xi32>
  %two = memref.alloca() : memref<2xi32>
  vector.compressstore %two[%c0], %odd, %v : memref<2xi32>, vector<4xi1>, vector<4xi32>
  %w = vector.expandload %two[%c0], %odd, %rest : memref<2xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  %t = tensor.empty() : tensor<4xi32>
  %r = vector.transfer_write %w, %t[%c0] : vector<4xi32>, tensor<4xi32>
  return %r : tensor<4xi32>
}

// -----

// RETURNS: 6 ; 13 ; 26
func.func @scans() -> (i32, i32, i32) {
  %v = arith.constant dense<[[1, 2, 3], [4, 2, 9]]> : vector<2x3xi32>
  %init = arith.constant dense<[10, 20]> : vector<2xi32>
  %a:2 = vector.scan <add>, %v, %init {inclusive = true, reduction_dim = 1} : vector<2x3xi32>, vector<2xi32>
  %b:2 = vector.scan <add>, %v, %init {inclusive = false, reduction_dim = 1} : vector<2x3xi32>, vector<2xi32>
  %0 = vector.extract %a#0[0, 2] : i32 from vector<2x3xi32>
  %1 = vector.extract %b#0[0, 2] : i32 from vector<2x3xi32>
  %2 = vector.extract %b#1[1] : i32 from vector<2xi32>
  return %0, %1, %2 : i32, i32, i32
}
