// One test for the whole nest compares the memrefs' addresses, unless the program says that they differ.
// COUNT tensor @may_alias 1: scf.if
// COUNT tensor @may_alias 2: extract_aligned_pointer_as_index
// COUNT tensor @may_alias 2: scf.for %
// NOT tensor @noalias: scf.if
// COUNT tensor 2: materialize_in_destination
// OPT: --without loops
// NOT tensor: scf.if
// NOT tensor: tensor<
// NOT: omp.
// NOT: vector<
func.func @may_alias(%x: memref<16x16xi32>, %y: memref<16x16xi32>) {
  affine.for %i = 0 to 16 {
    affine.for %j = 1 to 16 {
      %v = affine.load %x[%i, %j - 1] : memref<16x16xi32>
      %w = arith.muli %v, %v : i32
      affine.store %w, %y[%i, %j] : memref<16x16xi32>
    }
  }
  return
}
func.func @noalias(%x: memref<16x16xi32> {llvm.noalias}, %y: memref<16x16xi32>) {
  affine.for %i = 0 to 16 {
    affine.for %j = 1 to 16 {
      %v = affine.load %x[%i, %j - 1] : memref<16x16xi32>
      %w = arith.muli %v, %v : i32
      affine.store %w, %y[%i, %j] : memref<16x16xi32>
    }
  }
  return
}

// -----

// Views of one memref may lie apart, meet in one element, or be the same.
// SCALARS: 0 64 | 64 0 | 0 63 | 63 0 | 1 2 | 2 1 | 5 5
// COUNT tensor 1: scf.if
// HAS tensor: materialize_in_destination
// NATIVE
func.func @views(%m: memref<128xi32>, %from: index, %to: index) {
  %x = memref.subview %m[%from] [64] [1] : memref<128xi32> to memref<64xi32, strided<[1], offset: ?>>
  %y = memref.subview %m[%to] [64] [1] : memref<128xi32> to memref<64xi32, strided<[1], offset: ?>>
  affine.for %i = 0 to 64 {
    %v = affine.load %x[%i] : memref<64xi32, strided<[1], offset: ?>>
    %w = arith.muli %v, %v : i32
    affine.store %w, %y[%i] : memref<64xi32, strided<[1], offset: ?>>
  }
  return
}

// -----

// NOT tensor: scf.if
// HAS tensor: materialize_in_destination
func.func @distinct(%first: memref<65xi32>, %second: memref<65xi32>) {
  %x, %y = memref.distinct_objects %first, %second : memref<65xi32>, memref<65xi32>
  affine.for %i = 0 to 64 {
    %v = affine.load %x[%i] : memref<65xi32>
    %w = arith.muli %v, %v : i32
    affine.store %w, %y[%i + 1] : memref<65xi32>
  }
  return
}

// -----

// Without fast math each sum keeps its order, and so its bits. Its neighbours fill the lanes and the threads.
// SHAPES: 9x19 19 | 0x3 3 | 2x0 0 | 1x1 1
// HAS: omp.parallel
// HAS: vector<8xf32>
// NOT: vector.reduction
// NATIVE
func.func @column_sums(%x: memref<?x?xf32>, %sums: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %rows = memref.dim %x, %c0 : memref<?x?xf32>
  %columns = memref.dim %x, %c1 : memref<?x?xf32>
  scf.for %j = %c0 to %columns step %c1 {
    %sum = scf.for %i = %c0 to %rows step %c1 iter_args(%acc = %zero) -> f32 {
      %v = memref.load %x[%i, %j] : memref<?x?xf32>
      %e = arith.mulf %v, %v : f32
      %next = arith.addf %acc, %e : f32
      scf.yield %next : f32
    }
    memref.store %sum, %sums[%j] : memref<?xf32>
  }
  return
}

// -----

// Threads take their trips properly at the very top of the index type.
// SCALARS: 9223372036854775804 9223372036854775807 | 0 3 | 9223372036854775807 0
// OPT: --target ../../../rulesets/tiny_caches.json --threads 3
// HAS tensor: scf.forall
func.func @last_indices(%m: memref<4x4xi32>, %lower: index, %upper: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %at = %lower to %upper step %c1 {
    %i = arith.subi %at, %lower : index
    scf.for %j = %c0 to %i step %c1 {
      %next = arith.addi %j, %c1 : index
      %v = memref.load %m[%i, %j] : memref<4x4xi32>
      memref.store %v, %m[%i, %next] : memref<4x4xi32>
    }
  }
  return
}

// -----

// No loop moves into one whose policy is stated, where its stores would rule out the pipeline.
// COUNT 2: memref.load
func.func @stated(%x: memref<8x64xf32> {llvm.noalias}, %sums: memref<64xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32
  scf.for %j = %c0 to %c64 step %c1 {
    %sum = scf.for %i = %c0 to %c8 step %c1 iter_args(%acc = %zero) -> f32 {
      %v = memref.load %x[%i, %j] : memref<8x64xf32>
      %next = arith.addf %acc, %v : f32
      scf.yield %next : f32
    } {nestegg.pipeline = 2}
    memref.store %sum, %sums[%j] : memref<64xf32>
  }
  return
}

// -----

// Nothing else needs the size of a memref that is read whole.
// SHAPES: 1x64
// OPT: --threads 1
// HAS tensor: materialize_in_destination
func.func @one_row(%x: memref<1x?xi32> {llvm.noalias}, %y: memref<64xi32>) {
  affine.for %i = 0 to 64 {
    %v = affine.load %x[0, %i] : memref<1x?xi32>
    %w = arith.muli %v, %v : i32
    affine.store %w, %y[%i] : memref<64xi32>
  }
  return
}

// -----

// A run-time stride makes a matrix where the columns stay below it. The other cases take the loops as written.
// SHAPES: 96 96 | 96 96 | 97 97 | 96 96 | 4 4
// SCALARS: 4 24 24 | 4 20 24 | 4 24 24 | 3 24 8 | 0 -1 0
// HAS tensor: memref<?x?xf32>
// HAS tensor: materialize_in_destination
func.func @flattened(%in: memref<?xf32>, %out: memref<?xf32>, %rows: index, %columns: index, %stride: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %rows step %c1 {
    %start = arith.muli %i, %stride : index
    scf.for %j = %c0 to %columns step %c1 {
      %at = arith.addi %start, %j : index
      %x = memref.load %in[%at] : memref<?xf32>
      %old = memref.load %out[%at] : memref<?xf32>
      %new = arith.subf %x, %old : f32
      memref.store %new, %out[%at] : memref<?xf32>
    }
  }
  return
}

// -----

// The value that passes from the recurrence to the map gets one array, and the loop is split once.
// OPT: --threads 1
// COUNT tensor 1: memref.alloc
// HAS tensor: materialize_in_destination
func.func @crosses(%x: memref<64xf32> {llvm.noalias}, %m: memref<65xf32>) {
  affine.for %i = 0 to 64 {
    %before = affine.load %m[%i] : memref<65xf32>
    %next = arith.negf %before : f32
    affine.store %next, %m[%i + 1] : memref<65xf32>
    %root = math.sqrt %next : f32
    affine.store %root, %x[%i] : memref<64xf32>
  }
  return
}

// -----

// A product of run-time sizes, tiled by hand, is one reduction wherever its loops run.
// SHAPES: 5x7 7x6 5x6 | 0x3 3x2 0x2 | 2x0 0x2 2x2
// COUNT tensor 1: scf.if
func.func @tiled_by_hand(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>, %c: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %m = tensor.dim %a, %c0 : tensor<?x?xf32>
  %k = tensor.dim %a, %c1 : tensor<?x?xf32>
  %n = tensor.dim %b, %c1 : tensor<?x?xf32>
  %r = scf.for %i = %c0 to %m step %c2 iter_args(%acc = %c) -> tensor<?x?xf32> {
    %rows = affine.min affine_map<(i)[m] -> (2, m - i)>(%i)[%m]
    %left = tensor.extract_slice %a[%i, 0] [%rows, %k] [1, 1] : tensor<?x?xf32> to tensor<?x?xf32>
    %right = tensor.extract_slice %b[0, 0] [%k, %n] [1, 1] : tensor<?x?xf32> to tensor<?x?xf32>
    %old = tensor.extract_slice %acc[%i, 0] [%rows, %n] [1, 1] : tensor<?x?xf32> to tensor<?x?xf32>
    %new = linalg.matmul ins(%left, %right : tensor<?x?xf32>, tensor<?x?xf32>) outs(%old : tensor<?x?xf32>) -> tensor<?x?xf32>
    %next = tensor.insert_slice %new into %acc[%i, 0] [%rows, %n] [1, 1] : tensor<?x?xf32> into tensor<?x?xf32>
    scf.yield %next : tensor<?x?xf32>
  }
  return %r : tensor<?x?xf32>
}

// -----

// Two nests in one block, each with terms of its own.
// OPT: --target ../../../rulesets/tiny_caches.json --threads 1 --max-nodes 20000 --scramble 62016
// SHAPES: 9x4 | 1x4 | 8x4
// SCALARS: 2 0 9 5 | 0 1 1 2 | 3 0 8 2
func.func @two_nests(%trips: index, %flag: i1, %size0: i32, %size1: i32, %v1: memref<?x4xi32> {llvm.noalias}, %v3: memref<4xi32> {llvm.noalias}, %v5: memref<4xi32> {llvm.noalias}, %v11: memref<4xi32> {llvm.noalias}, %v12: memref<4xi32> {llvm.noalias}, %v14: memref<4xi32> {llvm.noalias}) -> () {
  %n0 = arith.index_cast %size0 : i32 to index
  %n1 = arith.constant 4 : index
  affine.for %v2 = 0 to %n1 step 1 {
    %v4 = affine.load %v3[%v2] : memref<4xi32>
    %v6 = affine.load %v5[%v2] : memref<4xi32>
    %v7 = arith.addi %v4, %v6 : i32
    affine.store %v7, %v3[%v2] : memref<4xi32>
  }
  %v9 = arith.constant 0 : index
  %v10 = arith.constant 1 : index
  scf.parallel (%v8) = (%v9) to (%n1) step (%v10) {
    %v13 = memref.load %v12[%v8] : memref<4xi32>
    %v15 = memref.load %v14[%v8] : memref<4xi32>
    %v16 = arith.addi %v13, %v15 : i32
    memref.store %v16, %v11[%v8] : memref<4xi32>
  }
  return
}

// -----

// A raised loop borrows only its own row of a memref whose other rows other threads write.
// OPT: --without in-place
// HAS: omp.parallel
// HAS: vector.store
func.func @row_of_own_thread(%a: memref<32x96xf32> {llvm.noalias}, %b: memref<32x96xf32> {llvm.noalias}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = arith.constant 32 : index
  %columns = arith.constant 96 : index
  scf.for %i = %c0 to %rows step %c1 {
    scf.for %j = %c1 to %columns step %c1 {
      %before = arith.subi %j, %c1 : index
      %x = memref.load %a[%i, %before] : memref<32x96xf32>
      %y = arith.negf %x : f32
      memref.store %y, %a[%i, %j] : memref<32x96xf32>
    }
    scf.for %j = %c0 to %columns step %c1 {
      %x = memref.load %a[%i, %j] : memref<32x96xf32>
      %y = arith.divf %x, %x : f32
      %z = arith.divf %y, %x : f32
      memref.store %z, %b[%i, %j] : memref<32x96xf32>
    }
  }
  return
}
