// Ops that MLIR's conversions do not take as they are. `src/native/tests.rs` has the elementwise ones.

// OPT: --emit cf
// NOT: linalg.
// NATIVE
// SHAPES: 3x5 3x5 | 0x2 0x2
func.func @softmax(%x: memref<?x?xf32>, %y: memref<?x?xf32, strided<[?, 2], offset: 3>>) {
  linalg.softmax dimension(0) ins(%x : memref<?x?xf32>) outs(%y : memref<?x?xf32, strided<[?, 2], offset: 3>>)
  linalg.softmax dimension(1) ins(%x : memref<?x?xf32>) outs(%x : memref<?x?xf32>)
  return
}

// -----
// OPT: --emit cf
// NOT: vector.scan
// NOT: vector.contract
// NATIVE
// SCALARS: 0 | 1 | 2
func.func @vectors(%m: memref<4x4xi32>, %out: memref<12x3x4xi32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %c6 = arith.constant 6 : index
  %c7 = arith.constant 7 : index
  %c8 = arith.constant 8 : index
  %zero = arith.constant 0 : i32
  %w = vector.load %m[%c1, %c0] : memref<4x4xi32>, vector<3x4xi32>
  %v = vector.extract %w[%n] : vector<4xi32> from vector<3x4xi32>
  %x = vector.extract %w[%n, %n] : i32 from vector<3x4xi32>
  %0 = vector.insert %x, %w[%n, 3] : i32 into vector<3x4xi32>
  vector.store %0, %out[%c0, %c0, %c0] : memref<12x3x4xi32>, vector<3x4xi32>

  %mask = vector.create_mask %n, %c3 : vector<3x4xi1>
  %1 = vector.maskedload %m[%c0, %c1], %mask, %w : memref<4x4xi32>, vector<3x4xi1>, vector<3x4xi32> into vector<3x4xi32>
  vector.store %1, %out[%c1, %c0, %c0] : memref<12x3x4xi32>, vector<3x4xi32>
  vector.maskedstore %out[%c2, %c0, %c1], %mask, %w : memref<12x3x4xi32>, vector<3x4xi1>, vector<3x4xi32>
  %offsets = arith.constant dense<[[11, 10, 9, 8], [0, 1, 2, 3], [7, 5, 6, 4]]> : vector<3x4xindex>
  vector.scatter %out[%c3, %c0, %c0] [%offsets], %mask, %w : memref<12x3x4xi32>, vector<3x4xindex>, vector<3x4xi1>, vector<3x4xi32>

  %2:2 = vector.scan <add>, %w, %v {inclusive = false, reduction_dim = 0} : vector<3x4xi32>, vector<4xi32>
  vector.store %2#0, %out[%c4, %c0, %c0] : memref<12x3x4xi32>, vector<3x4xi32>
  vector.store %2#1, %out[%c5, %c0, %c0] : memref<12x3x4xi32>, vector<4xi32>
  %3:2 = vector.scan <maxsi>, %w, %v {inclusive = true, reduction_dim = 0} : vector<3x4xi32>, vector<4xi32>
  vector.store %3#0, %out[%c6, %c0, %c0] : memref<12x3x4xi32>, vector<3x4xi32>
  %4 = vector.contract {indexing_maps = [affine_map<(j, k) -> (k, j)>, affine_map<(j, k) -> (k, j)>, affine_map<(j, k) -> (j)>],
    iterator_types = ["parallel", "reduction"], kind = #vector.kind<minsi>} %w, %0, %v : vector<3x4xi32>, vector<3x4xi32> into vector<4xi32>
  vector.store %4, %out[%c5, %c1, %c0] : memref<12x3x4xi32>, vector<4xi32>
  %5 = vector.multi_reduction <xor>, %w, %v [0] : vector<3x4xi32> to vector<4xi32>
  vector.store %5, %out[%c5, %c2, %c0] : memref<12x3x4xi32>, vector<4xi32>

  %some = vector.create_mask %n : vector<4xi1>
  %all = vector.constant_mask [4] : vector<4xi1>
  %row = vector.extract %offsets[0] : vector<4xindex> from vector<3x4xindex>
  %6 = vector.mask %some, %v { vector.transfer_read %m[%c0, %c0], %zero : memref<4x4xi32>, vector<4xi32> } : vector<4xi1> -> vector<4xi32>
  vector.store %6, %out[%c7, %c0, %c0] : memref<12x3x4xi32>, vector<4xi32>
  %7 = vector.mask %some { vector.gather %m[%c0, %c0] [%row], %all, %v : memref<4x4xi32>, vector<4xindex>, vector<4xi1>, vector<4xi32> into vector<4xi32> } : vector<4xi1> -> vector<4xi32>
  vector.store %7, %out[%c8, %c0, %c0] : memref<12x3x4xi32>, vector<4xi32>
  return
}

// -----
// OPT: --emit cf
// NOT: memref.reshape
// NATIVE
func.func @memrefs(%m: memref<2x3xf32>, %k: memref<i32>, %x: f32) -> (f32, i32, f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %six = arith.constant 6 : i32
  %spread = memref.alloc() : memref<2x3xf32, strided<[1, 4], offset: 2>>
  memref.copy %m, %spread : memref<2x3xf32> to memref<2x3xf32, strided<[1, 4], offset: 2>>
  %old = memref.atomic_rmw mulf %x, %spread[%c1, %c1] : (f32, memref<2x3xf32, strided<[1, 4], offset: 2>>) -> f32
  %was = memref.atomic_rmw muli %six, %k[] : (i32, memref<i32>) -> i32
  memref.copy %spread, %m : memref<2x3xf32, strided<[1, 4], offset: 2>> to memref<2x3xf32>
  memref.dealloc %spread : memref<2x3xf32, strided<[1, 4], offset: 2>>
  %shape = memref.alloca() : memref<1xi32>
  memref.store %six, %shape[%c0] : memref<1xi32>
  %flat = memref.reshape %m(%shape) : (memref<2x3xf32>, memref<1xi32>) -> memref<?xf32>
  %last = memref.load %flat[%c5] : memref<?xf32>
  return %old, %was, %last : f32, i32, f32
}

// -----
// OPT: --emit cf
// NATIVE
func.func @passed(%v: vector<2x3xf32>, %k: vector<2x3xi1>) -> (vector<2x3xf32>, vector<2x3xi1>) {
  %negated = arith.negf %v : vector<2x3xf32>
  %chosen = arith.select %k, %v, %negated : vector<2x3xi1>, vector<2x3xf32>
  %is_normal = math.isnormal %v : vector<2x3xf32>
  return %chosen, %is_normal : vector<2x3xf32>, vector<2x3xi1>
}

// -----
// A rounding mode holds on tensors too, as do the roundings of a power.
// OPT: --emit cf
// NOT: toward_zero
// NATIVE
func.func @tensors(%x: tensor<67xf32>, %n: tensor<67xi8>) -> (tensor<67xbf16>, tensor<67xf16>, tensor<67xf32>, tensor<67xf32>) {
  %cut = arith.truncf %x toward_zero : tensor<67xf32> to tensor<67xbf16>
  %up = arith.truncf %x upward : tensor<67xf32> to tensor<67xf16>
  %power = math.fpowi %x, %n : tensor<67xf32>, tensor<67xi8>
  %three = arith.constant dense<-3> : tensor<67xi64>
  %inverse_cube = math.fpowi %x, %three : tensor<67xf32>, tensor<67xi64>
  return %cut, %up, %power, %inverse_cube : tensor<67xbf16>, tensor<67xf16>, tensor<67xf32>, tensor<67xf32>
}

// -----
// No running total overflows, but the total of the even terms, which one lane would hold, does.
// OPT: --emit cf
// NOT: overflow<nsw>
// NATIVE
// RETURNS: 0
func.func @regrouped() -> tensor<i8> {
  %terms = tensor.generate {
  ^bb0(%i: index):
    %low = arith.index_cast %i : index to i1
    %plus = arith.constant 100 : i8
    %minus = arith.constant -100 : i8
    %term = arith.select %low, %minus, %plus : i8
    tensor.yield %term : i8
  } : tensor<1024xi8>
  %zero = arith.constant dense<0> : tensor<i8>
  %sum = linalg.reduce ins(%terms : tensor<1024xi8>) outs(%zero : tensor<i8>) dimensions = [0]
    (%term: i8, %total: i8) {
      %next = arith.addi %total, %term overflow<nsw> : i8
      linalg.yield %next : i8
    }
  return %sum : tensor<i8>
}
