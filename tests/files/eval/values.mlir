// What ops compute: stated here, and checked against the code that MLIR and clang make.

// NATIVE
// SCALARS @divisions: -7 2 | 7 -2 | -128 3 | 127 127 | -1 -128
// RETURNS @divisions: -3 ; 124 ; -3 ; 125 ; -4 ; -1 ; 1
func.func @divisions(%a: i8, %b: i8) -> (i8, i8, i8, i8, i8, i8, i8) {
  %0 = arith.divsi %a, %b : i8
  %1 = arith.divui %a, %b : i8
  %2 = arith.ceildivsi %a, %b : i8
  %3 = arith.ceildivui %a, %b : i8
  %4 = arith.floordivsi %a, %b : i8
  %5 = arith.remsi %a, %b : i8
  %6 = arith.remui %a, %b : i8
  return %0, %1, %2, %3, %4, %5, %6 : i8, i8, i8, i8, i8, i8, i8
}

// SCALARS @wide_products: -1 -1 | -9223372036854775808 3 | 5 7
// RETURNS @wide_products: -2 ; true ; 0 ; -2 ; 0 ; 64
func.func @wide_products(%a: i64, %b: i64) -> (i64, i1, i64, i64, i64, i64) {
  %sum, %carry = arith.addui_extended %a, %b : i64, i1
  %0, %signed = arith.mulsi_extended %a, %b : i64
  %1, %unsigned = arith.mului_extended %a, %b : i64
  %zeros = math.ctlz %a : i64
  %ones = math.ctpop %b : i64
  return %sum, %carry, %signed, %unsigned, %zeros, %ones : i64, i1, i64, i64, i64, i64
}

// SCALARS @extremes: nan 1 | -0.0 0.0 | inf -inf | 2.5 -3.5
// RETURNS @extremes: NaN ; NaN ; false ; true ; NaN
func.func @extremes(%a: f32, %b: f32) -> (f32, f32, i1, i1, f32) {
  %0 = arith.maximumf %a, %b : f32
  %1 = arith.minimumf %a, %b : f32
  %2 = arith.cmpf one, %a, %b : f32
  %3 = arith.cmpf ule, %a, %b : f32
  %4 = math.roundeven %a : f32
  return %0, %1, %2, %3, %4 : f32, f32, i1, i1, f32
}

// SCALARS @narrow_floats: 2049 1 | 0.1 0.3 | 65504 32
// RETURNS @narrow_floats: 2048.0 ; 2048.0
func.func @narrow_floats(%a: f32, %b: f16) -> (f16, f32) {
  %half = arith.truncf %a : f32 to f16
  %sum = arith.addf %half, %b : f16
  %brain = arith.truncf %a : f32 to bf16
  %back = arith.extf %brain : bf16 to f32
  return %sum, %back : f16, f32
}

// RETURNS @undefined_elements: [?, 3.0, ?] ; ? ; ? ; 1.5
// SCALARS @undefined_elements: 1.5 100
func.func @undefined_elements(%x: f32, %n: i8) -> (tensor<3xf32>, i8, i8, f32) {
  %c1 = arith.constant 1 : index
  %true = arith.constant true
  %e = tensor.empty() : tensor<3xf32>
  %t = tensor.insert %x into %e[%c1] : tensor<3xf32>
  %twice = arith.addf %t, %t : tensor<3xf32>
  %shifted = arith.shli %n, %n : i8
  %wrapped = arith.addi %n, %n overflow<nsw> : i8
  %nothing = ub.poison : f32
  %chosen = arith.select %true, %x, %nothing : f32
  return %twice, %shifted, %wrapped, %chosen : tensor<3xf32>, i8, i8, f32
}

// -----

// NATIVE
// RETURNS @padded: [[9, 1, 2], [9, 3, 4], [9, 9, 9]] ; [[1, 2, 1, 2], [3, 4, 3, 4]] ; [2, 4]
func.func @padded() -> (tensor<3x3xi32>, tensor<2x4xi32>, tensor<2xi32>) {
  %t = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %nine = arith.constant 9 : i32
  %p = tensor.pad %t low[0, 1] high[1, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %nine : i32
  } : tensor<2x2xi32> to tensor<3x3xi32>
  %c = tensor.concat dim(1) %t, %t : (tensor<2x2xi32>, tensor<2x2xi32>) -> tensor<2x4xi32>
  %column = tensor.extract_slice %t[0, 1] [2, 1] [1, 1] : tensor<2x2xi32> to tensor<2xi32>
  return %p, %c, %column : tensor<3x3xi32>, tensor<2x4xi32>, tensor<2xi32>
}

// RETURNS @packed: [[[1, 2], [4, 5]], [[3, 0], [6, 0]]] ; [[1, 2, 3], [4, 5, 6]]
func.func @packed() -> (tensor<2x2x2xi32>, tensor<2x3xi32>) {
  %t = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %zero = arith.constant 0 : i32
  %e = tensor.empty() : tensor<2x2x2xi32>
  %p = linalg.pack %t padding_value(%zero : i32) outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [2]
    into %e : tensor<2x3xi32> -> tensor<2x2x2xi32>
  %f = tensor.empty() : tensor<2x3xi32>
  %u = linalg.unpack %p outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [2]
    into %f : tensor<2x2x2xi32> -> tensor<2x3xi32>
  return %p, %u : tensor<2x2x2xi32>, tensor<2x3xi32>
}

// RETURNS @masked_softmax: [[0.5, 0.0, 0.5]]
func.func @masked_softmax() -> tensor<1x3xf32> {
  %t = arith.constant dense<[[2.0, 0xFF800000, 2.0]]> : tensor<1x3xf32>
  %e = tensor.empty() : tensor<1x3xf32>
  %s = linalg.softmax dimension(1) ins(%t : tensor<1x3xf32>) outs(%e : tensor<1x3xf32>) -> tensor<1x3xf32>
  return %s : tensor<1x3xf32>
}

// -----

memref.global "private" constant @table : memref<2x3xi32> = dense<[[1, 2, 3], [4, 5, 6]]>

// NATIVE
// RETURNS: [6, 7, 7, 7] ; [4, 7, 2, 5] ; 25
func.func @lanes() -> (memref<4xi32>, memref<4xi32>, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %seven = arith.constant 7 : i32
  %table = memref.get_global @table : memref<2x3xi32>
  %mask = vector.create_mask %c1 : vector<4xi1>
  %rest = vector.broadcast %seven : i32 to vector<4xi32>
  %tail = vector.maskedload %table[%c1, %c2], %mask, %rest : memref<2x3xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  %column = vector.transfer_read %table[%c0, %c1], %seven {permutation_map = affine_map<(i, j) -> (i)>} : memref<2x3xi32>, vector<3xi32>
  %row = vector.load %table[%c1, %c0] : memref<2x3xi32>, vector<3xi32>
  %mixed = vector.shuffle %column, %row [3, 2, 0, 1] : vector<3xi32>, vector<3xi32>
  %sum = vector.reduction <add>, %mixed, %seven : vector<4xi32> into i32
  %a = memref.alloc() : memref<4xi32>
  %b = memref.alloc() : memref<4xi32>
  vector.store %tail, %a[%c0] : memref<4xi32>, vector<4xi32>
  vector.store %mixed, %b[%c0] : memref<4xi32>, vector<4xi32>
  return %a, %b, %sum : memref<4xi32>, memref<4xi32>, i32
}

// -----

// The names of the native driver and of the C library are the program's to use.
// NATIVE
// SCALARS: 2 | 0 | 9
// RETURNS: 30
func.func private @free(%n: i32) -> i32 {
  %ten = arith.constant 10 : i32
  cf.switch %n : i32, [default: ^end(%n : i32), 0: ^end(%ten : i32), 2: ^thrice]
^thrice:
  %thirty = arith.constant 30 : i32
  cf.br ^end(%thirty : i32)
^end(%r: i32):
  return %r : i32
}

func.func @main(%n: i32) -> i32 {
  %r = func.call @free(%n) : (i32) -> i32
  return %r : i32
}

// -----

// NATIVE
// RETURNS: [1, 4, 2, 5, 3, 6] ; [1, 2, 3, 4, 2, 3] ; [4, 5, 6, 1, 2, 3] ; [4, 7, 6, 7, 7, 1]
func.func @rearranged() -> (memref<6xi16>, memref<6xi16>, memref<6xi16>, memref<6xi16>) {
  %c0 = arith.constant 0 : index
  %m = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : vector<2x3xi16>
  %a = memref.alloc() : memref<6xi16>
  %b = memref.alloc() : memref<6xi16>
  %c = memref.alloc() : memref<6xi16>
  %d = memref.alloc() : memref<6xi16>
  %t = vector.transpose %m, [1, 0] : vector<2x3xi16> to vector<3x2xi16>
  %flat = vector.shape_cast %t : vector<3x2xi16> to vector<6xi16>
  vector.store %flat, %a[%c0] : memref<6xi16>, vector<6xi16>
  %part = vector.extract_strided_slice %m {offsets = [0, 1], sizes = [1, 2], strides = [1, 1]} : vector<2x3xi16> to vector<1x2xi16>
  %moved = vector.insert_strided_slice %part, %m {offsets = [1, 1], strides = [1, 1]} : vector<1x2xi16> into vector<2x3xi16>
  %row = vector.shape_cast %moved : vector<2x3xi16> to vector<6xi16>
  vector.store %row, %b[%c0] : memref<6xi16>, vector<6xi16>
  %wide = vector.bitcast %flat : vector<6xi16> to vector<3xi32>
  %back = vector.bitcast %wide : vector<3xi32> to vector<6xi16>
  %even, %odd = vector.deinterleave %back : vector<6xi16> -> vector<3xi16>
  %zipped = vector.interleave %odd, %even : vector<3xi16> -> vector<6xi16>
  %to = arith.constant dense<[0, 3, 1, 4, 2, 5]> : vector<6xi32>
  %all = vector.constant_mask [6] : vector<6xi1>
  vector.scatter %c[%c0] [%to], %all, %zipped : memref<6xi16>, vector<6xi32>, vector<6xi1>, vector<6xi16>
  %from = arith.constant dense<[1, 99, 5, -99, 99, 0]> : vector<6xi32>
  %some = arith.constant dense<[true, false, true, false, false, true]> : vector<6xi1>
  %sevens = arith.constant dense<7> : vector<6xi16>
  %got = vector.gather %a[%c0] [%from], %some, %sevens : memref<6xi16>, vector<6xi32>, vector<6xi1>, vector<6xi16> into vector<6xi16>
  vector.store %got, %d[%c0] : memref<6xi16>, vector<6xi16>
  return %a, %b, %c, %d : memref<6xi16>, memref<6xi16>, memref<6xi16>, memref<6xi16>
}

// -----

// RETURNS: [15, 33] ; [3, 6] ; [[2, 4, 6], [6, 9, 12]] ; 6
func.func @contracted() -> (vector<2xi32>, vector<2xi32>, vector<2x3xi32>, index) {
  %m = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : vector<2x3xi32>
  %x = arith.constant dense<[1, 2, 3]> : vector<3xi32>
  %ones = arith.constant dense<1> : vector<2xi32>
  %y = arith.constant dense<[1, 2]> : vector<2xi32>
  %product = vector.contract {indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>],
    iterator_types = ["parallel", "reduction"]} %m, %x, %ones : vector<2x3xi32>, vector<3xi32> into vector<2xi32>
  %tops = vector.multi_reduction <maxsi>, %m, %ones [1] : vector<2x3xi32> to vector<2xi32>
  %outer = vector.outerproduct %y, %x, %m : vector<2xi32>, vector<3xi32>
  %c0 = arith.constant 0 : index
  %total = memref.alloca() : memref<index>
  memref.store %c0, %total[] : memref<index>
  scf.forall (%i) in (4) {
    %old = memref.atomic_rmw addi %i, %total[] : (index, memref<index>) -> index
  }
  %sum = memref.load %total[] : memref<index>
  return %product, %tops, %outer, %sum : vector<2xi32>, vector<2xi32>, vector<2x3xi32>, index
}
