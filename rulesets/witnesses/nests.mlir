// A scaled product that accumulates through memory, and a sum of its rows in `iter_args`.
// OPT: --threads 1
// COUNT tensor 1: scf.if
// COUNT tensor >=1: materialize_in_destination
func.func @product(%a: memref<8x4xi32>, %b: memref<4x16xi32>, %c: memref<8x16xi32>, %alpha: i32) {
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to 16 {
      affine.store %alpha, %c[%i, %j] : memref<8x16xi32>
      affine.for %k = 0 to 4 {
        %x = affine.load %a[%i, %k] : memref<8x4xi32>
        %y = affine.load %b[%k, %j] : memref<4x16xi32>
        %old = affine.load %c[%i, %j] : memref<8x16xi32>
        %term = arith.muli %x, %y : i32
        %new = arith.addi %old, %term : i32
        affine.store %new, %c[%i, %j] : memref<8x16xi32>
      }
    }
  }
  return
}

// -----

// Each row goes through a scratch array, which ends with the last. Its sum is a scalar of the outer loop.
// OPT: --threads 1 --without loops-order
// HAS tensor: materialize_in_destination
func.func @scratch(%x: memref<4x16xi32> {llvm.noalias}, %t: memref<16xi32> {llvm.noalias}, %y: memref<4x15xi32>) {
  %zero = arith.constant 0 : i32
  affine.for %i = 0 to 4 {
    %sum = affine.for %j = 0 to 16 iter_args(%acc = %zero) -> i32 {
      %v = affine.load %x[%i, %j] : memref<4x16xi32>
      %n = arith.index_cast %j : index to i32
      %w = arith.muli %v, %n : i32
      affine.store %w, %t[%j] : memref<16xi32>
      %next = arith.addi %acc, %v : i32
      affine.yield %next : i32
    }
    affine.for %j = 0 to 15 {
      %v = affine.load %t[%j + 1] : memref<16xi32>
      %w = arith.subi %v, %sum : i32
      affine.store %w, %y[%i, %j] : memref<4x15xi32>
    }
  }
  return
}

// -----

// Two loops carry one sum.
// OPT: --threads 1
// NOT tensor: scf.for
func.func @total(%x: memref<4x32xi32>, %first: i32) -> i32 {
  %r = affine.for %i = 0 to 4 iter_args(%outer = %first) -> i32 {
    %row = affine.for %j = 0 to 32 iter_args(%acc = %outer) -> i32 {
      %v = affine.load %x[%i, %j] : memref<4x32xi32>
      %next = arith.addi %acc, %v : i32
      affine.yield %next : i32
    }
    affine.yield %row : i32
  }
  return %r : i32
}

// -----

// A vector is read before a loop that runs, unless the loop may write it.
// ORDER @unchanged: vector.load ; cf.br
// ORDER @changed: cf.br ; vector.load
func.func @unchanged(%x: memref<4xi32> {llvm.noalias}, %y: memref<8x4xi32>) {
  %c0 = arith.constant 0 : index
  affine.for %i = 0 to 8 {
    %v = vector.load %x[%c0] : memref<4xi32>, vector<4xi32>
    %w = arith.muli %v, %v : vector<4xi32>
    vector.store %w, %y[%i, %c0] : memref<8x4xi32>, vector<4xi32>
  }
  return
}
func.func @changed(%x: memref<8x4xi32>, %y: memref<8x4xi32>) {
  %c0 = arith.constant 0 : index
  affine.for %i = 0 to 8 {
    %v = vector.load %x[%c0, %c0] : memref<8x4xi32>, vector<4xi32>
    %w = arith.muli %v, %v : vector<4xi32>
    vector.store %w, %y[%i, %c0] : memref<8x4xi32>, vector<4xi32>
  }
  return
}

// -----

// Two stores to one memref. The load between them is of an element that only a later trip writes.
// OPT: --threads 1
// NOT tensor: scf.for
func.func @two_rows(%m: memref<2x65xi32>, %top: i32) {
  affine.for %i = 0 to 64 {
    affine.store %top, %m[0, %i] : memref<2x65xi32>
    %v = affine.load %m[1, %i + 1] : memref<2x65xi32>
    %above = arith.cmpi sgt, %v, %top : i32
    %w = arith.select %above, %top, %v : i32
    affine.store %w, %m[1, %i] : memref<2x65xi32>
  }
  return
}

// -----

// A branch is a select if both sides store, or neither does.
// OPT: --threads 1
// NOT tensor: scf.if
func.func @branches(%x: memref<64xi32> {llvm.noalias}, %y: memref<64xi32> {llvm.noalias}, %top: i32) {
  affine.for %i = 0 to 64 {
    %v = affine.load %x[%i] : memref<64xi32>
    %above = arith.cmpi sgt, %v, %top : i32
    %w = scf.if %above -> i32 {
      %old = affine.load %y[%i] : memref<64xi32>
      scf.yield %old : i32
    } else {
      scf.yield %top : i32
    }
    scf.if %above {
      affine.store %v, %y[%i] : memref<64xi32>
    } else {
      affine.store %w, %y[%i] : memref<64xi32>
    }
  }
  return
}

// -----

// Only the branch keeps the load in bounds, or the divisor from zero.
// OPT: --threads 1
// COUNT tensor 2: scf.if
func.func @guarded_load(%x: memref<64xi32> {llvm.noalias}, %y: memref<64xi32>, %edge: i32) {
  affine.for %i = 0 to 64 {
    %w = affine.if affine_set<(i) : (i - 1 >= 0)>(%i) -> i32 {
      %v = affine.load %x[%i - 1] : memref<64xi32>
      affine.yield %v : i32
    } else {
      affine.yield %edge : i32
    }
    affine.store %w, %y[%i] : memref<64xi32>
  }
  return
}
func.func @guarded_division(%x: memref<64xi32>, %top: i32) {
  %zero = arith.constant 0 : i32
  affine.for %i = 0 to 64 {
    %v = affine.load %x[%i] : memref<64xi32>
    %divides = arith.cmpi sgt, %v, %zero : i32
    %w = scf.if %divides -> i32 {
      %q = arith.divui %top, %v : i32
      scf.yield %q : i32
    } else {
      scf.yield %zero : i32
    }
    affine.store %w, %x[%i] : memref<64xi32>
  }
  return
}

// -----

// Each thread stores only its own elements, so the others must not be written back.
// HAS tensor: scf.if
func.func @own_elements(%owners: memref<64xi8> {llvm.noalias}, %y: memref<64xi8>) {
  scf.forall (%thread) in (2) {
    %me = arith.index_cast %thread : index to i8
    affine.for %i = 0 to 64 {
      %owner = affine.load %owners[%i] : memref<64xi8>
      %is_mine = arith.cmpi eq, %owner, %me : i8
      scf.if %is_mine {
        affine.store %me, %y[%i] : memref<64xi8>
      }
    }
  }
  return
}

// -----

// In each of these a trip depends on another, so none is a map, and none runs on threads.
// OPT: --target ../tiny_caches.json
// COUNT tensor 4: scf.for %
// NOT tensor: scf.forall
// NOT tensor: materialize_in_destination
func.func @reads_earlier_trip(%m: memref<65xi32>) {
  affine.for %i = 0 to 64 {
    %v = affine.load %m[%i] : memref<65xi32>
    %w = arith.muli %v, %v : i32
    affine.store %w, %m[%i + 1] : memref<65xi32>
  }
  return
}
func.func @stores_meet(%m: memref<65xi32>, %first: i32, %second: i32) {
  affine.for %i = 0 to 64 {
    affine.store %first, %m[%i] : memref<65xi32>
    affine.store %second, %m[%i + 1] : memref<65xi32>
  }
  return
}
func.func @may_read_own_store(%m: memref<64x2xi32> {llvm.noalias}, %y: memref<64xi32>, %v: i32, %flag: i1) {
  %c0 = arith.constant 0 : index
  %k = arith.index_castui %flag : i1 to index
  affine.for %i = 0 to 63 {
    affine.store %v, %m[%i + 1, 0] : memref<64x2xi32>
    %w = affine.load %m[%i, symbol(%k)] : memref<64x2xi32>
    affine.store %w, %y[%i] : memref<64xi32>
  }
  return
}
func.func @reads_scratch_first(%t: memref<i32> {llvm.noalias}, %x: memref<64xi32>) {
  affine.for %i = 0 to 64 {
    %before = affine.load %t[] : memref<i32>
    %v = affine.load %x[%i] : memref<64xi32>
    affine.store %before, %x[%i] : memref<64xi32>
    affine.store %v, %t[] : memref<i32>
  }
  return
}

// -----

// Whether the load finds what its own trip stored is known only at run time.
// SCALARS: 7 0 | 7 1
func.func @may_meet(%m: memref<64x2xi32> {llvm.noalias}, %y: memref<64xi32>, %v: i32, %k: index) {
  affine.for %i = 0 to 64 {
    affine.store %v, %m[%i, 0] : memref<64x2xi32>
    %w = affine.load %m[%i, symbol(%k)] : memref<64x2xi32>
    affine.store %w, %y[%i] : memref<64xi32>
  }
  return
}

// -----

// A loop of no trips leaves the scratch element as it was, and folds into no element.
// SCALARS: 0 | 5
func.func @may_not_run(%x: memref<8xi32> {llvm.noalias}, %last: memref<i32> {llvm.noalias}, %y: memref<8xi32>, %n: index) {
  affine.for %i = 0 to %n {
    %v = affine.load %x[%i] : memref<8xi32>
    affine.store %v, %last[] : memref<i32>
  }
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to affine_map<(i) -> (i)>(%i) {
      %v = affine.load %x[%i - 1] : memref<8xi32>
      %old = affine.load %y[%i - 1] : memref<8xi32>
      %new = arith.addi %old, %v : i32
      affine.store %new, %y[%i - 1] : memref<8xi32>
    }
  }
  return
}

// -----

// Columns are independent recurrences, so their loop moves inwards. The rows of a triangle are dealt in strips.
// OPT: --target ../tiny_caches.json
// HAS tensor @columns: scf.forall
// HAS tensor @triangle: scf.forall
func.func @columns(%m: memref<6x32xi32>, %first: i32) {
  affine.for %j = 0 to 32 {
    %last = affine.for %i = 0 to 6 iter_args(%above = %first) -> i32 {
      %v = affine.load %m[%i, %j] : memref<6x32xi32>
      %w = arith.subi %v, %above : i32
      affine.store %w, %m[%i, %j] : memref<6x32xi32>
      affine.yield %w : i32
    }
  }
  return
}
func.func @triangle(%m: memref<11x12xi32>) {
  affine.for %i = 0 to 11 {
    affine.for %j = 0 to affine_map<(i) -> (i + 1)>(%i) {
      %v = affine.load %m[%i, %j] : memref<11x12xi32>
      %w = arith.muli %v, %v : i32
      affine.store %w, %m[%i, %j + 1] : memref<11x12xi32>
    }
  }
  return
}

// -----

// A map is split from the recurrence before or after it, but not from one whose last trip it reads.
// OPT: --threads 1
// HAS tensor @map_first: materialize_in_destination
// HAS tensor @map_last: materialize_in_destination
// COUNT tensor @fed_back 1: scf.for
// NOT tensor @fed_back: materialize_in_destination
func.func @map_first(%x: memref<64xf32> {llvm.noalias}, %m: memref<65xf32>) {
  affine.for %i = 0 to 64 {
    %v = affine.load %x[%i] : memref<64xf32>
    %root = math.sqrt %v : f32
    affine.store %root, %x[%i] : memref<64xf32>
    %before = affine.load %m[%i] : memref<65xf32>
    %next = arith.negf %before : f32
    affine.store %next, %m[%i + 1] : memref<65xf32>
  }
  return
}
func.func @map_last(%x: memref<64xf32> {llvm.noalias}, %m: memref<65xf32>) {
  affine.for %i = 0 to 64 {
    %before = affine.load %m[%i] : memref<65xf32>
    %next = arith.negf %before : f32
    affine.store %next, %m[%i + 1] : memref<65xf32>
    %v = affine.load %x[%i] : memref<64xf32>
    %root = math.sqrt %v : f32
    affine.store %root, %x[%i] : memref<64xf32>
  }
  return
}
func.func @fed_back(%x: memref<64xf32> {llvm.noalias}, %m: memref<65xf32>) {
  affine.for %i = 0 to 64 {
    %v = affine.load %m[%i] : memref<65xf32>
    %root = math.sqrt %v : f32
    affine.store %root, %x[%i] : memref<64xf32>
    %before = affine.load %m[%i + 1] : memref<65xf32>
    %next = arith.negf %before : f32
    affine.store %next, %m[%i + 1] : memref<65xf32>
    affine.store %next, %m[0] : memref<65xf32>
  }
  return
}

// -----

// What a trip waits for, in memory or in `iter_args`, is added last. An f16 sum keeps its order.
// OPT: --fast-math --emit tensor
// COUNT @awaited 3: arith.addf
// ORDER @narrow: scf.for ; arith.addf %arg1 ; arith.addf ; arith.minimumf
func.func @awaited(%m: memref<17xf32>, %bias: f32) -> f32 {
  %half = arith.constant 0.5 : f32
  %r = affine.for %i = 1 to 17 iter_args(%acc = %bias) -> f32 {
    %before = affine.load %m[%i - 1] : memref<17xf32>
    %own = affine.load %m[%i] : memref<17xf32>
    %a = arith.addf %before, %own : f32
    %b = arith.addf %bias, %a : f32
    %c = arith.mulf %b, %half : f32
    affine.store %c, %m[%i] : memref<17xf32>
    %negated = arith.negf %acc : f32
    %d = arith.addf %negated, %own : f32
    %e = arith.addf %d, %bias : f32
    affine.yield %e : f32
  }
  return %r : f32
}
func.func @narrow() -> f16 {
  %low = arith.constant -60000.0 : f16
  %large = arith.constant 40000.0 : f16
  %r = affine.for %i = 0 to 2 iter_args(%acc = %low) -> f16 {
    %a = arith.addf %acc, %large : f16
    %b = arith.addf %a, %large : f16
    %c = arith.minimumf %b, %low : f16
    %d = arith.subf %b, %b : f16
    %e = arith.addf %c, %d : f16
    affine.yield %e : f16
  }
  return %r : f16
}
