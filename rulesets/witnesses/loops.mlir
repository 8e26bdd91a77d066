// The product leaves the loop. The division does only if the loop is sure to run.
// SCALARS @may_not_run: 0 0 | 3 2
// SCALARS @runs: 0 3
// ORDER @may_not_run: arith.muli ; cf.cond_br ; arith.divui
// ORDER @runs: arith.muli ; arith.divui ; cf.br
// OPT: --without loops
// ORDER @runs: cf.br ; arith.muli
func.func @may_not_run(%in: memref<16xindex>, %n: index, %d: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %c0) -> index {
    %square = arith.muli %d, %d : index
    %q = arith.divui %square, %d : index
    %next = arith.subi %q, %acc : index
    scf.yield %next : index
  }
  return %r : index
}
func.func @runs(%in: memref<16xindex>, %n: index, %d: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %r = scf.for %i = %c0 to %c8 step %c1 iter_args(%acc = %c0) -> index {
    %square = arith.muli %d, %d : index
    %q = arith.divui %square, %d : index
    %next = arith.subi %q, %acc : index
    scf.yield %next : index
  }
  return %r : index
}

// -----

// A load leaves a loop that runs, unless the loop writes.
// ORDER @reads: memref.load ; cf.br
// ORDER @writes: cf.br ; memref.load
func.func @reads(%in: memref<16xindex>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %r = scf.for %i = %c0 to %c8 step %c1 iter_args(%acc = %c0) -> index {
    %v = memref.load %in[%c1] : memref<16xindex>
    %next = arith.subi %v, %acc : index
    scf.yield %next : index
  }
  return %r : index
}
func.func @writes(%in: memref<16xindex>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %r = scf.for %i = %c0 to %c8 step %c1 iter_args(%acc = %c0) -> index {
    %v = memref.load %in[%c1] : memref<16xindex>
    %next = arith.subi %v, %acc : index
    memref.store %i, %in[%i] : memref<16xindex>
    scf.yield %next : index
  }
  return %r : index
}

// -----

// A carried value whose result is unused is dead, unless it feeds one that is used.
// NOT @dead: arith.mulf
// HAS @feeds: arith.mulf
func.func @dead(%x: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x, %b = %x) -> (f32, f32) {
    %sum = arith.addf %a, %x : f32
    %product = arith.mulf %b, %a : f32
    scf.yield %sum, %product : f32, f32
  }
  return %r#0 : f32
}
func.func @feeds(%x: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x, %b = %x) -> (f32, f32) {
    %sum = arith.addf %a, %b : f32
    %product = arith.mulf %b, %a : f32
    scf.yield %sum, %product : f32, f32
  }
  return %r#0 : f32
}

// -----

// Whole tiles get a loop with no minimum. The twin's size is not that of what is left.
// SCALARS: -3 | 0 | 3 | 4 | 9 | 64
// COUNT @ragged 2: memref.store
// COUNT @other 1: memref.store
// OPT: --without loops
// COUNT 2: memref.store
func.func @ragged(%out: memref<?xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  scf.for %i = %c0 to %n step %c4 {
    %size = affine.min affine_map<(i)[n] -> (4, n - i)>(%i)[%n]
    memref.store %size, %out[%i] : memref<?xindex>
  }
  return
}
func.func @other(%out: memref<?xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  scf.for %i = %c0 to %n step %c4 {
    %size = affine.min affine_map<(i)[n] -> (4, n - i - 1)>(%i)[%n]
    memref.store %size, %out[%i] : memref<?xindex>
  }
  return
}

// -----

// Loops merge where each element is finished before the second loop reads it, and no argument may alias another.
// COUNT @in_step 1: cf.cond_br
// COUNT @reads_ahead 2: cf.cond_br
// COUNT @may_alias 2: cf.cond_br
func.func @in_step(%a: memref<9xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  scf.for %i = %c0 to %c8 step %c1 {
    memref.store %x, %a[%i] : memref<9xf32>
  }
  scf.for %i = %c0 to %c8 step %c1 {
    %v = memref.load %a[%i] : memref<9xf32>
    %w = arith.mulf %v, %v : f32
    memref.store %w, %a[%i] : memref<9xf32>
  }
  return
}
func.func @reads_ahead(%a: memref<9xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  scf.for %i = %c0 to %c8 step %c1 {
    memref.store %x, %a[%i] : memref<9xf32>
  }
  scf.for %i = %c0 to %c8 step %c1 {
    %j = arith.addi %i, %c1 : index
    %v = memref.load %a[%j] : memref<9xf32>
    %w = arith.mulf %v, %v : f32
    memref.store %w, %a[%i] : memref<9xf32>
  }
  return
}
func.func @may_alias(%a: memref<9xf32>, %x: f32, %b: memref<9xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  scf.for %i = %c0 to %c8 step %c1 {
    memref.store %x, %a[%i] : memref<9xf32>
  }
  scf.for %i = %c0 to %c8 step %c1 {
    %v = memref.load %b[%i] : memref<9xf32>
    %w = arith.mulf %v, %v : f32
    memref.store %w, %b[%i] : memref<9xf32>
  }
  return
}

// -----

// An iteration that is one long chain is interleaved with others. A short one is left to the core.
// COUNT @long_chain >=3: memref.load
// ORDER @long_chain: load ; load ; mulf
// COUNT @short_chain 1: memref.load
// NATIVE
// OPT: --without schedules
// COUNT 2: memref.load
func.func @long_chain(%in: memref<?xf32>, %x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %in, %c0 : memref<?xf32>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %x) -> f32 {
    %v = memref.load %in[%i] : memref<?xf32>
    %p0 = arith.mulf %v, %x : f32
    %q0 = arith.addf %p0, %x : f32
    %p1 = arith.mulf %q0, %v : f32
    %q1 = arith.addf %p1, %x : f32
    %p2 = arith.mulf %q1, %v : f32
    %q2 = arith.addf %p2, %x : f32
    %p3 = arith.mulf %q2, %v : f32
    %q3 = arith.addf %p3, %x : f32
    %p4 = arith.mulf %q3, %v : f32
    %q4 = arith.addf %p4, %x : f32
    %p5 = arith.mulf %q4, %v : f32
    %q5 = arith.addf %p5, %x : f32
    %p6 = arith.mulf %q5, %v : f32
    %q6 = arith.addf %p6, %x : f32
    %p7 = arith.mulf %q6, %v : f32
    %q7 = arith.addf %p7, %x : f32
    %p8 = arith.mulf %q7, %v : f32
    %q8 = arith.addf %p8, %x : f32
    %p9 = arith.mulf %q8, %v : f32
    %q9 = arith.addf %p9, %x : f32
    %p10 = arith.mulf %q9, %v : f32
    %q10 = arith.addf %p10, %x : f32
    %p11 = arith.mulf %q10, %v : f32
    %q11 = arith.addf %p11, %x : f32
    %p12 = arith.mulf %q11, %v : f32
    %next = arith.addf %acc, %p12 : f32
    scf.yield %next : f32
  }
  return %r : f32
}
func.func @short_chain(%in: memref<?xf32>, %x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %in, %c0 : memref<?xf32>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %x) -> f32 {
    %v = memref.load %in[%i] : memref<?xf32>
    %next = arith.addf %acc, %v : f32
    scf.yield %next : f32
  }
  return %r : f32
}

// -----

// With prices scrambled, the rules' offer of a queue is taken. None is made to a loop that writes.
// SCALARS: 0 | 1 | 2 | 3 | 4 | 16
// OPT: --scramble 1
// HAS @offered: arith.cmpi uge
// NOT @stores: arith.cmpi uge
func.func @offered(%in: memref<16xindex>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %c0) -> index {
    %v = memref.load %in[%i] : memref<16xindex>
    %next = arith.subi %v, %acc : index
    scf.yield %next : index
  }
  return %r : index
}
func.func @stores(%in: memref<16xindex>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %c0) -> index {
    %v = memref.load %in[%i] : memref<16xindex>
    %next = arith.subi %v, %acc : index
    memref.store %next, %in[%i] : memref<16xindex>
    scf.yield %next : index
  }
  return %r : index
}

// -----

// A load leaves the inner loop, which does not write it, and stays in the outer one, which does.
// A division leaves the inner loop, which runs, and stays in the outer one, which may not.
// SCALARS: 3 2 | 0 0
// OPT: --without loops-nests --without loops-order --without loops-memory
func.func @one_loop_at_a_time(%cell: memref<i32> {llvm.noalias}, %out: memref<4x8xi32> {llvm.noalias}, %rows: index, %by: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %hundred = arith.constant 100 : i32
  scf.for %i = %c0 to %rows step %c1 {
    %square = arith.muli %by, %by : i32
    %row = arith.index_cast %i : index to i32
    %next = arith.addi %row, %square : i32
    memref.store %next, %cell[] : memref<i32>
    scf.for %j = %c0 to %c8 step %c1 {
      %found = memref.load %cell[] : memref<i32>
      %share = arith.divsi %hundred, %by : i32
      %sum = arith.addi %found, %share : i32
      memref.store %sum, %out[%i, %j] : memref<4x8xi32>
    }
  }
  return
}
