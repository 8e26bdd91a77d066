// Loops whose bounds break unrollers and pipeliners.

// Empty, reversed, shorter than any depth, and a step that overshoots the bound.
// SCALARS @any_bounds: 0 0 1 | 9 2 1 | 3 4 2 | 0 1 1 | 0 2 1 | 0 3 1 | 1 64 1 | 3 10 4 | 5 64 7 | 63 64 9
// OPT:
// OPT: --unroll 3
// OPT: --pipeline 4
// OPT: --unroll 4 --pipeline 3
func.func @any_bounds(%in: memref<64xf32>, %lb: index, %ub: index, %step: index) -> f32 {
  %one = arith.constant 1.0 : f32
  %half = arith.constant 0.5 : f32
  %r = scf.for %i = %lb to %ub step %step iter_args(%acc = %one) -> f32 {
    %v = memref.load %in[%i] : memref<64xf32>
    %decayed = arith.mulf %acc, %half : f32
    %next = arith.addf %decayed, %v : f32
    scf.yield %next : f32
  }
  return %r : f32
}

// -----

// The bound is the type's largest value: a scaled step or a rounded-up bound would wrap.
// SCALARS @top_of_range: 120 | 121 | 126 | 127 | 0 | -128
// OPT:
// OPT: --unroll 3
// OPT: --pipeline 4
// OPT: --unroll 4 --pipeline 3
func.func @top_of_range(%lb: i8) -> i32 {
  %ub = arith.constant 127 : i8
  %step = arith.constant 1 : i8
  %zero = arith.constant 0 : i32
  %three = arith.constant 3 : i32
  %r = scf.for %i = %lb to %ub step %step iter_args(%acc = %zero) -> i32 : i8 {
    %wide = arith.extsi %i : i8 to i32
    %scaled = arith.muli %acc, %three : i32
    %next = arith.addi %scaled, %wide : i32
    scf.yield %next : i32
  }
  return %r : i32
}

// -----

// Unsigned bounds with the top bit set.
// SCALARS @unsigned_bounds: 0 -56 | 100 -2 | -6 -1 | -1 3
// OPT:
// OPT: --unroll 3
// OPT: --pipeline 4
// OPT: --unroll 4 --pipeline 3
func.func @unsigned_bounds(%lb: i8, %ub: i8) -> i32 {
  %step = arith.constant 1 : i8
  %zero = arith.constant 0 : i32
  %r = scf.for unsigned %i = %lb to %ub step %step iter_args(%acc = %zero) -> i32 : i8 {
    %wide = arith.extui %i : i8 to i32
    %next = arith.addi %acc, %wide : i32
    scf.yield %next : i32
  }
  return %r : i32
}

// -----

// Each iteration reads what the last one stored: nothing may be read ahead.
// SCALARS @prefix_sum: 1 | 2 | 5 | 64
// OPT:
// OPT: --unroll 3
// OPT: --pipeline 4
// OPT: --unroll 4 --pipeline 3
func.func @prefix_sum(%data: memref<64xf32>, %n: index) {
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {
    %before = arith.subi %i, %c1 : index
    %a = memref.load %data[%before] : memref<64xf32>
    %b = memref.load %data[%i] : memref<64xf32>
    %s = arith.addf %a, %b : f32
    memref.store %s, %data[%i] : memref<64xf32>
  }
  return
}

// -----

// The address comes from carried state.
// SCALARS @pointer_chase: 0 | 1 | 3 | 20
// OPT:
// OPT: --unroll 3
// OPT: --pipeline 4
// OPT: --unroll 4 --pipeline 3
func.func @pointer_chase(%next: memref<128xindex>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%at = %c0) -> index {
    %to = memref.load %next[%at] : memref<128xindex>
    scf.yield %to : index
  }
  return %r : index
}

// -----

// A division that is invariant, and undefined unless the loop runs: it may not be hoisted.
// SCALARS @guarded_by_trip_count: 0 0 | 3 2 | 1 7
// OPT:
// OPT: --unroll 3
// OPT: --pipeline 4
// OPT: --unroll 4 --pipeline 3
func.func @guarded_by_trip_count(%n: index, %d: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k = arith.constant 1000 : i32
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %k) -> i32 {
    %q = arith.divsi %k, %d : i32
    %next = arith.xori %acc, %q : i32
    scf.yield %next : i32
  }
  return %r : i32
}

// -----

// The first loop reads element 1 throughout and the second overwrites it: they may not be fused.
// OPT:
// OPT: --unroll 3
// OPT: --pipeline 4
// OPT: --unroll 4 --pipeline 3
func.func @write_after_read(%a: memref<32xf32>, %b: memref<32xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  scf.for %i = %c0 to %c32 step %c1 {
    %v = memref.load %a[%c1] : memref<32xf32>
    memref.store %v, %b[%i] : memref<32xf32>
  }
  scf.for %i = %c0 to %c32 step %c1 {
    %v = memref.load %b[%i] : memref<32xf32>
    %w = arith.addf %v, %v : f32
    memref.store %w, %a[%i] : memref<32xf32>
  }
  return
}
